/* Conversion of vectors. A quick loop takes the common pairs; any other pair, and any run in which
 * that loop is unsure of a value, goes through value_cast. Null slots hold zeros, which always fit.
 */
#include "column/cast.h"

#include "column/value_text.h"
#include "column/wide.h"

enum { RUN_LENGTH = 1024, SHOWN_VALUE_SIZE = 60 };

#define LARGEST_EXACT_DOUBLE ((int64_t)1 << 53)

/* Multiplies numbers from `lowest` to `highest` by `factor`. */
typedef struct integer_plan {
    int64_t lowest, highest, factor;
} integer_plan;

static bool plan_factor(const field *from, const field *to, int64_t *factor)
{
    if (from->type >= TYPE_DATE) {
        *factor = cast_nanos_per_unit(from) / cast_nanos_per_unit(to);
        return *factor > 0;
    }
    int digits = (type_is_decimal(to->type) ? to->scale : 0) -
                 (type_is_decimal(from->type) ? from->scale : 0);
    if (digits < 0 || digits > 18)
        return false;
    *factor = (int64_t)power_of_ten(digits);
    return true;
}

static bool plan_integers(const field *from, const field *to, integer_plan *plan)
{
    if (value_kind_of(from->type) != VALUE_INTEGER || !plan_factor(from, to, &plan->factor))
        return false;
    int128 highest = LARGEST_EXACT_DOUBLE;
    if (to->type == TYPE_DECIMAL128)
        highest = power_of_ten(to->precision) - 1;
    else if (value_kind_of(to->type) == VALUE_INTEGER)
        highest = ((int128)1 << (8 * field_width(to) - !type_is_unsigned(to->type))) - 1;
    else if (to->type != TYPE_FLOAT64)
        return false;
    plan->highest = (int64_t)MIN(highest / plan->factor, INT64_MAX);
    plan->lowest = type_is_unsigned(to->type) ? 0 : -plan->highest;
    return true;
}

#define CONVERT_EACH(to_type, to, from_type, from, count)               \
    for (size_t i = 0; i < (count); i++) {                              \
        ((to_type *)(to))[i] = (to_type)((const from_type *)(from))[i]; \
    }

/* Returns false when a number needs more than 64 bits. */
static bool load_wide_run(const field *column, const void *stored, size_t count,
                          int64_t *restrict numbers)
{
    const int64_t *words = stored;
    int64_t excess = 0;
    for (size_t i = 0; column->type == TYPE_DECIMAL128 && i < count; i++) {
        numbers[i] = words[2 * i];
        excess |= words[2 * i + 1] ^ (words[2 * i] >> 63);
    }
    for (size_t i = 0; column->type == TYPE_UINT64 && i < count; i++) {
        numbers[i] = words[i];
        excess |= words[i] >> 63;
    }
    return excess == 0;
}

static bool load_run(const field *column, const void *stored, size_t count,
                     int64_t *restrict numbers)
{
    size_t width = field_width(column);
    if (column->type == TYPE_DECIMAL128 || column->type == TYPE_UINT64)
        return load_wide_run(column, stored, count, numbers);
    if (column->type == TYPE_UINT8) {
        CONVERT_EACH(int64_t, numbers, uint8_t, stored, count)
    } else if (column->type == TYPE_UINT16) {
        CONVERT_EACH(int64_t, numbers, uint16_t, stored, count)
    } else if (column->type == TYPE_UINT32) {
        CONVERT_EACH(int64_t, numbers, uint32_t, stored, count)
    } else if (width == 1) {
        CONVERT_EACH(int64_t, numbers, int8_t, stored, count)
    } else if (width == 2) {
        CONVERT_EACH(int64_t, numbers, int16_t, stored, count)
    } else if (width == 4) {
        CONVERT_EACH(int64_t, numbers, int32_t, stored, count)
    } else {
        memcpy(numbers, stored, count * sizeof *numbers);
    }
    return true;
}

/* Without branches or 64-bit comparisons, so that it vectorizes on any CPU. */
static bool run_is_within(const int64_t *numbers, size_t count, const integer_plan *plan)
{
    uint64_t lowest = (uint64_t)plan->lowest;
    uint64_t highest = (uint64_t)plan->highest;
    uint64_t signs = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t number = (uint64_t)numbers[i];
        signs |= (number & (number - lowest)) | (~number & (highest - number));
    }
    return signs >> 63 == 0;
}

static void store_run(const field *column, int64_t *restrict numbers, size_t count, int64_t factor,
                      void *stored)
{
    size_t width = field_width(column);
    if (width == 16) {
        for (size_t i = 0; i < count; i++)
            ((int128 *)stored)[i] = (int128)numbers[i] * factor;
        return;
    }
    for (size_t i = 0; factor != 1 && i < count; i++)
        numbers[i] *= factor;
    if (column->type == TYPE_FLOAT64) {
        CONVERT_EACH(double, stored, int64_t, numbers, count)
    } else if (width == 1) {
        CONVERT_EACH(uint8_t, stored, int64_t, numbers, count)
    } else if (width == 2) {
        CONVERT_EACH(uint16_t, stored, int64_t, numbers, count)
    } else if (width == 4) {
        CONVERT_EACH(uint32_t, stored, int64_t, numbers, count)
    } else {
        memcpy(stored, numbers, count * sizeof *numbers);
    }
}

static bool convert_quickly(const field *from, const void *stored, size_t count, const field *to,
                            void *converted)
{
    if (from->type == TYPE_FLOAT32 && to->type == TYPE_FLOAT64) {
        CONVERT_EACH(double, converted, float, stored, count)
        return true;
    }
    integer_plan plan;
    int64_t numbers[RUN_LENGTH];
    if (!plan_integers(from, to, &plan) || !load_run(from, stored, count, numbers) ||
        !run_is_within(numbers, count, &plan))
        return false;
    store_run(to, numbers, count, plan.factor, converted);
    return true;
}

static lks_status fail_misfit(const value *scalar, const field *from, const field *to,
                              lks_error *error)
{
    text_builder shown = {0};
    value_add_display(&shown, from, scalar);
    error_format(error, LKS_ERROR_SCHEMA, "the %s value %.*s%s does not fit %s",
                 field_type_name(from).text, SHOWN_VALUE_SIZE, text_view(&shown),
                 shown.size > SHOWN_VALUE_SIZE ? "..." : "", field_type_name(to).text);
    text_free(&shown);
    return LKS_ERROR_SCHEMA;
}

static lks_status convert_row(const vector *from, size_t row, const field *to, value *result,
                              lks_error *error)
{
    value scalar = vector_get(from, row);
    if (!value_cast(&scalar, from->field, to, result))
        return fail_misfit(&scalar, from->field, to, error);
    return LKS_OK;
}

static lks_status convert_to_fixed(vector *values, const vector *from, lks_error *error)
{
    const field *to = values->field;
    size_t width = field_width(to);
    uint8_t *converted = values->values.data + values->length * width;
    for (size_t first = 0; first < from->length; first += RUN_LENGTH) {
        size_t count = MIN(from->length - first, (size_t)RUN_LENGTH);
        const uint8_t *stored = from->values.data + first * field_width(from->field);
        if (convert_quickly(from->field, stored, count, to, converted + first * width))
            continue;
        for (size_t row = first; row < first + count; row++) {
            value scalar;
            TRY(convert_row(from, row, to, &scalar, error));
            value_store(to, &scalar, converted + row * width);
        }
    }
    return LKS_OK;
}

static lks_status convert_to_variable(vector *values, const vector *from, lks_error *error)
{
    bool is_variable = type_is_variable(from->field->type);
    size_t size = is_variable ? (size_t)vector_offsets(from)[from->length]
                              : from->length * field_width(from->field);
    const uint8_t *bytes = is_variable ? from->bytes.data : from->values.data;
    bool needs_check =
        values->field->type == TYPE_STRING && size > 0 && !values->kernels->is_ascii(bytes, size);
    TRY(vector_reserve_bytes(values, size, error));
    int32_t *offsets = vector_offsets(values) + values->length;
    for (size_t row = 0; row < from->length; row++) {
        value scalar = vector_get(from, row);
        if (needs_check)
            TRY(convert_row(from, row, values->field, &scalar, error));
        size_t length = scalar.kind == VALUE_NULL ? 0 : scalar.bytes.size;
        if (length > 0)
            memcpy(values->bytes.data + offsets[row], scalar.bytes.data, length);
        offsets[row + 1] = offsets[row] + (int32_t)length;
    }
    return LKS_OK;
}

lks_status vector_append_cast(vector *values, const vector *from, lks_error *error)
{
    if (!cast_is_possible(from->field, values->field))
        return FAIL(error, LKS_ERROR_SCHEMA, "%s cannot be read as %s",
                    field_type_name(from->field).text, field_type_name(values->field).text);
    if (from->null_count == from->length)
        return vector_append_nulls(values, from->length, error);
    if (field_same_type(from->field, values->field))
        return vector_append_range(values, from, 0, from->length, error);
    TRY(vector_reserve(values, from->length, error));
    TRY(type_is_variable(values->field->type) ? convert_to_variable(values, from, error)
                                              : convert_to_fixed(values, from, error));
    return vector_commit(values, from->length, from->null_count > 0 ? from->validity.data : NULL, 0,
                         error);
}
