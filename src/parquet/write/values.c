/* From a vector's values to a leaf's physical type. */
#include "parquet/write/values.h"

#include "column/wide.h"

enum { NANOS_PER_MILLI = 1000000, MILLIS_PER_SECOND = 1000 };

leaf_values leaf_values_new(const leaf_plan *leaf, memory_pool *memory)
{
    return (leaf_values){
        .leaf = leaf, .bytes.memory = memory, .offsets.memory = memory, .hints.memory = memory};
}

void leaf_values_free(leaf_values *values)
{
    sink_free(&values->bytes);
    sink_free(&values->offsets);
    sink_free(&values->hints);
    values->count = 0;
}

/* What to convert: row i is at `in + (picks ? picks[i] : i) * width`. */
typedef struct plain_conversion {
    const uint8_t *in;
    const uint32_t *picks;
    size_t count;
    uint8_t *out;
} plain_conversion;

ALWAYS_INLINE const uint8_t *source_at(plain_conversion rows, size_t index, size_t width)
{
    return rows.in + (rows.picks ? rows.picks[index] : index) * width;
}

ALWAYS_INLINE void copy_values(plain_conversion rows, size_t width)
{
    if (!rows.picks) {
        memcpy(rows.out, rows.in, rows.count * width);
        return;
    }
    for (size_t i = 0; i < rows.count; i++)
        memcpy(rows.out + i * width, source_at(rows, i, width), width);
}

ALWAYS_INLINE void widen_integers(plain_conversion rows, size_t width, bool is_signed)
{
    uint32_t sign = is_signed ? 1u << (8 * width - 1) : 0;
    for (size_t i = 0; i < rows.count; i++) {
        uint32_t bits = (uint32_t)load_number(source_at(rows, i, width), width);
        store_u32(rows.out + 4 * i, (bits ^ sign) - sign);
    }
}

ALWAYS_INLINE bool narrow_decimals(plain_conversion rows, size_t width, int32_t precision)
{
    uint64_t largest = (uint64_t)power_of_ten(precision) - 1;
    uint64_t misfits = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const uint8_t *in = source_at(rows, i, sizeof(int128));
        uint64_t low = load_u64(in);
        /* Once shifted, a number that fits lies from 0 to twice the largest. */
        uint64_t shifted = low + largest;
        misfits |= (load_u64(in + 8) + (low >> 63)) | (shifted | (2 * largest - shifted)) >> 63;
        memcpy(rows.out + i * width, &low, width);
    }
    return misfits == 0;
}

static bool reverse_decimals(plain_conversion rows, size_t width, int32_t precision)
{
    uint128 largest = (uint128)power_of_ten(precision) - 1;
    bool all_fit = true;
    for (size_t i = 0; i < rows.count; i++) {
        uint128 number;
        memcpy(&number, source_at(rows, i, sizeof number), sizeof number);
        all_fit &= number + largest <= 2 * largest;
        number <<= 8 * (sizeof number - width);
        store_u64(rows.out + i * width, __builtin_bswap64((uint64_t)(number >> 64)));
        store_u64(rows.out + i * width + 8, __builtin_bswap64((uint64_t)number));
    }
    return all_fit;
}

static bool convert_wide_decimals(plain_conversion rows, const leaf_plan *leaf)
{
    int256 limit;
    wide_scale_up(wide_from(1), leaf->field->precision, &limit);
    int256 negative_limit = wide_negate(limit);
    for (size_t i = 0; i < rows.count; i++) {
        int256 number;
        const uint8_t *in = source_at(rows, i, sizeof number);
        memcpy(&number, in, sizeof number);
        if (wide_compare(number, limit) >= 0 || wide_compare(number, negative_limit) <= 0)
            return false;
        uint8_t *out = rows.out + i * leaf->width;
        for (size_t byte = 0; byte < leaf->width; byte++)
            out[byte] = in[leaf->physical == PHYSICAL_FIXED ? leaf->width - 1 - byte : byte];
    }
    return true;
}

static bool convert_decimals(plain_conversion rows, const field *column, const leaf_plan *leaf)
{
    if (column->type == TYPE_DECIMAL256)
        return convert_wide_decimals(rows, leaf);
    if (leaf->physical == PHYSICAL_FIXED)
        return reverse_decimals(rows, leaf->width, column->precision);
    return leaf->width == 8 ? narrow_decimals(rows, 8, column->precision)
                            : narrow_decimals(rows, 4, column->precision);
}

static bool convert_seconds(plain_conversion rows, size_t width)
{
    for (size_t i = 0; i < rows.count; i++) {
        const uint8_t *in = source_at(rows, i, width);
        int64_t millis = width == 8 ? (int64_t)load_u64(in) : (int32_t)load_u32(in);
        if (MUL_OVERFLOWS(millis, MILLIS_PER_SECOND, &millis) ||
            (width == 4 && millis != (int32_t)millis))
            return false;
        memcpy(rows.out + i * width, &millis, width);
    }
    return true;
}

static bool convert_intervals(plain_conversion rows, size_t width)
{
    for (size_t i = 0; i < rows.count; i++) {
        const uint8_t *in = source_at(rows, i, 16);
        uint64_t nanos = load_u64(in + 8);
        if ((load_u32(in) | load_u32(in + 4)) > INT32_MAX || nanos % NANOS_PER_MILLI != 0 ||
            nanos / NANOS_PER_MILLI > UINT32_MAX)
            return false;
        memcpy(rows.out + i * width, in, 8);
        store_u32(rows.out + i * width + 8, (uint32_t)(nanos / NANOS_PER_MILLI));
    }
    return true;
}

static void convert_integers(plain_conversion rows, type_id type, size_t width)
{
    if (type == TYPE_INT8 || type == TYPE_UINT8)
        widen_integers(rows, 1, type == TYPE_INT8);
    else if (type == TYPE_INT16 || type == TYPE_UINT16)
        widen_integers(rows, 2, type == TYPE_INT16);
    else if (width == 4)
        copy_values(rows, 4);
    else if (width == 8)
        copy_values(rows, 8);
    else
        copy_values(rows, width);
}

static lks_status convert_fixed(plain_conversion rows, const field *column, const leaf_plan *leaf,
                                lks_error *error)
{
    if (type_is_decimal(column->type)) {
        if (!convert_decimals(rows, column, leaf))
            return FAIL(error, LKS_ERROR_SCHEMA, "a value has more digits than %s allows",
                        field_type_name(column).text);
    } else if (column->type == TYPE_INTERVAL) {
        if (!convert_intervals(rows, leaf->width))
            return FAIL(error, LKS_ERROR_SCHEMA,
                        "Parquet's intervals cannot be negative, finer than a millisecond, or hold "
                        "more than 49 days as time");
    } else if (column->unit != leaf->field->unit) {
        if (!convert_seconds(rows, leaf->width))
            return FAIL(error, LKS_ERROR_SCHEMA,
                        "a value in seconds is too large for Parquet, which stores milliseconds");
    } else {
        convert_integers(rows, column->type, leaf->width);
    }
    return LKS_OK;
}

static lks_status add_variable(leaf_values *values, const vector *from, span rows,
                               const uint32_t *picks, lks_error *error)
{
    const int32_t *ends = vector_offsets(from) + rows.first + 1;
    size_t begin = (size_t)ends[-1];
    size_t size = (size_t)ends[picks ? picks[rows.count - 1] : rows.count - 1] - begin;
    if (size > VECTOR_MAX_SIZE - values->bytes.size)
        return FAIL(error, LKS_ERROR_LIMIT,
                    "a row group holds more than 2 GiB of it; ask for smaller row groups");
    TRY(sink_reserve(&values->offsets, 4 * (rows.count + 1), error));
    TRY(sink_reserve(&values->bytes, size, error));

    uint32_t *out = (uint32_t *)values->offsets.bytes.data + values->count;
    uint32_t shift = (uint32_t)(values->bytes.size - begin);
    *out++ = (uint32_t)values->bytes.size;
    for (size_t i = 0; i < rows.count; i++)
        out[i] = (uint32_t)ends[picks ? picks[i] : i] + shift;
    values->offsets.size = 4 * (values->count + rows.count + 1);
    if (size > 0)
        sink_add(&values->bytes, from->bytes.data + begin, size);
    return LKS_OK;
}

static lks_status add_fixed(leaf_values *values, const vector *from, span rows,
                            const uint32_t *picks, lks_error *error)
{
    size_t size = rows.count * values->leaf->width;
    TRY(sink_reserve(&values->bytes, size, error));
    uint8_t *out = sink_end(&values->bytes);
    values->bytes.size += size;
    const uint8_t *in = from->values.data;
    if (from->field->type != TYPE_BOOL) {
        plain_conversion some = {in + rows.first * field_width(from->field), picks, rows.count,
                                 out};
        return convert_fixed(some, from->field, values->leaf, error);
    }
    if (!picks)
        bitmap_to_bytes(out, in, rows.first, rows.count);
    for (size_t i = 0; picks && i < rows.count; i++)
        out[i] = bit_get(in, rows.first + picks[i]);
    return LKS_OK;
}

lks_status leaf_values_add(leaf_values *values, const vector *from, span rows,
                           const uint32_t *picks, lks_error *error)
{
    if (rows.count == 0)
        return LKS_OK;
    TRY(values->leaf->width == 0 ? add_variable(values, from, rows, picks, error)
                                 : add_fixed(values, from, rows, picks, error));
    values->count += rows.count;
    return LKS_OK;
}

lks_status leaf_values_check_text(const leaf_values *values, span some, const kernels *tier,
                                  lks_error *error)
{
    lks_bytes text = leaf_bytes(values, some);
    if (values->leaf->field->type != TYPE_STRING || tier->is_ascii(text.data, text.size))
        return LKS_OK;
    bool is_valid = tier->is_utf8(text.data, text.size);
    const uint32_t *offsets = leaf_offsets(values) + some.first;
    for (size_t i = 0; offsets[i] < offsets[some.count]; i++)
        is_valid &= (values->bytes.bytes.data[offsets[i]] & 0xC0) != 0x80;
    if (!is_valid)
        return FAIL(error, LKS_ERROR_SCHEMA, "a string is not UTF-8; write the column as binary");
    return LKS_OK;
}
