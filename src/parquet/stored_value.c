#include "parquet/stored_value.h"

#include "parquet/stored_time.h"
#include "parquet/thrift.h"

#include <math.h>

bool stored_as_is(const parquet_leaf *leaf)
{
    return leaf->width == field_width(leaf->field) && !type_is_decimal(leaf->field->type) &&
           leaf->calendar == CALENDAR_GREGORIAN;
}

bool stored_decodes_as(const parquet_leaf *leaf, const field *target)
{
    return field_same_type(leaf->field, target) ||
           (leaf->field->type == TYPE_STRING && target->type == TYPE_BINARY) ||
           (leaf->physical == PHYSICAL_INT96 && leaf->field->type == TYPE_TIMESTAMP &&
            target->type == TYPE_TIMESTAMP);
}

bool stored_decimal(uint8_t *out, size_t width, lks_bytes stored)
{
    uint8_t sign = stored.size > 0 && stored.data[0] >= 128 ? 0xff : 0;
    for (size_t i = 0; i < width; i++)
        out[i] = i < stored.size ? stored.data[stored.size - 1 - i] : sign;
    for (size_t i = 0; i + width < stored.size; i++) {
        if (stored.data[i] != sign)
            return false;
    }
    return (out[width - 1] ^ sign) < 128;
}

static inline void store_extended(uint8_t *out, int64_t number)
{
    store_u64(out, (uint64_t)number);
    store_u64(out + 8, (uint64_t)(number >> 63));
}

static bool convert_decimals(const parquet_leaf *leaf, uint8_t *restrict out,
                             const uint8_t *restrict stored, size_t count)
{
    size_t width = leaf->width;
    size_t out_width = field_width(leaf->field);
    bool fits = true;
    if (leaf->physical == PHYSICAL_INT32) {
        for (size_t i = 0; i < count; i++)
            store_extended(out + 16 * i, (int32_t)load_u32(stored + 4 * i));
    } else if (leaf->physical == PHYSICAL_INT64) {
        for (size_t i = 0; i < count; i++)
            store_extended(out + 16 * i, (int64_t)load_u64(stored + 8 * i));
    } else if (out_width == 16 && width <= 8) {
        for (size_t i = 0; i < count; i++)
            store_extended(out + 16 * i, (int64_t)__builtin_bswap64(load_u64(stored + width * i)) >>
                                             (64 - 8 * width));
    } else if (out_width == 16 && width <= 16) {
        for (size_t i = 0; i < count; i++, stored += width) {
            store_u64(out + 16 * i, __builtin_bswap64(load_u64(stored + width - 8)));
            store_u64(out + 16 * i + 8, (uint64_t)((int64_t)__builtin_bswap64(load_u64(stored)) >>
                                                   (128 - 8 * width)));
        }
    } else {
        for (size_t i = 0; i < count; i++)
            fits &= stored_decimal(out + out_width * i, out_width,
                                   (lks_bytes){stored + width * i, width});
    }
    return fits;
}

static bool convert_intervals(uint8_t *out, const uint8_t *stored, size_t count)
{
    for (size_t i = 0; i < count; i++, out += 16, stored += 12) {
        memcpy(out, stored, 8);
        store_u64(out + 8, (uint64_t)load_u32(stored + 8) * 1000000);
    }
    return true;
}

/* parquet-mr has stored the upper half of an unsigned type as negative numbers, so those pass. */
ALWAYS_INLINE bool narrow(uint8_t *restrict out, const uint8_t *restrict stored, size_t count,
                          size_t width, bool is_unsigned)
{
    uint32_t half = 1U << (8 * width - 1);
    uint32_t farthest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t number = load_u32(stored + 4 * i);
        farthest = MAX(farthest, number + half);
        if (width == 2)
            ((uint16_t *)out)[i] = (uint16_t)number;
        else
            out[i] = (uint8_t)number;
    }
    return farthest < (is_unsigned ? 3 : 2) * half;
}

static bool convert_numbers(const parquet_leaf *leaf, uint8_t *restrict out,
                            const uint8_t *restrict stored, size_t count)
{
    size_t out_width = field_width(leaf->field);
    if (type_is_decimal(leaf->field->type))
        return convert_decimals(leaf, out, stored, count);
    if (leaf->field->type == TYPE_INTERVAL)
        return convert_intervals(out, stored, count);
    if (out_width == leaf->width) {
        memcpy(out, stored, count * out_width);
        return true;
    }
    bool is_unsigned = type_is_unsigned(leaf->field->type);
    return out_width == 2 ? narrow(out, stored, count, 2, is_unsigned)
                          : narrow(out, stored, count, 1, is_unsigned);
}

lks_status stored_convert(const parquet_leaf *leaf, const field *target, uint8_t *out,
                          const uint8_t *stored, size_t count, lks_error *error)
{
    if (leaf->physical == PHYSICAL_INT96 || leaf->calendar != CALENDAR_GREGORIAN)
        return stored_times_convert(leaf, target, out, stored, count, error);
    return convert_numbers(leaf, out, stored, count) ? LKS_OK : stored_fail_too_wide(error);
}

lks_status stored_fail_too_wide(lks_error *error)
{
    return FAIL_CORRUPT(error, "a stored number is too large for its type");
}

static value read_integer(const field *column, lks_bytes stored)
{
    type_id as_stored = stored.size == 4 ? TYPE_INT32 : TYPE_INT64;
    if (type_is_unsigned(column->type))
        as_stored = stored.size == 4 ? TYPE_UINT32 : TYPE_UINT64;
    value number = value_load(&(field){.type = as_stored}, stored.data);
    if (field_width(column) < stored.size &&
        value_load(column, stored.data).integer != number.integer)
        return (value){.kind = VALUE_NULL};
    return number;
}

value stored_value_read(const parquet_leaf *leaf, lks_bytes stored)
{
    const field *column = leaf->field;
    value invalid = {.kind = VALUE_NULL};
    if (!stored.data)
        return invalid;
    if (value_kind_of(column->type) == VALUE_BYTES) /* a bound may be shorter than a fixed length */
        return (value){.kind = VALUE_BYTES, .bytes = stored};
    if (leaf->physical == PHYSICAL_BOOLEAN)
        return stored.size == 1 && stored.data[0] <= 1
                   ? (value){.kind = VALUE_INTEGER, .integer = stored.data[0]}
                   : invalid;
    if (stored.size == 0 || (leaf->width > 0 && stored.size != leaf->width))
        return invalid;
    uint8_t number[STORED_SCALAR_SIZE];
    if (leaf->calendar != CALENDAR_GREGORIAN)
        return stored_times_convert(leaf, column, number, stored.data, 1, NULL) == LKS_OK
                   ? value_load(column, number)
                   : invalid;
    if (leaf->physical == PHYSICAL_INT32 || leaf->physical == PHYSICAL_INT64)
        return read_integer(column, stored);
    if (type_is_float(column->type))
        return value_load(column, stored.data);
    bool is_valid =
        type_is_decimal(column->type) && stored_decimal(number, field_width(column), stored);
    return is_valid ? value_load(column, number) : invalid;
}

bool stored_value_write(const parquet_leaf *leaf, const value *scalar,
                        uint8_t room[STORED_SCALAR_SIZE], lks_bytes *stored)
{
    const field *column = leaf->field;
    if (scalar->kind == VALUE_BYTES) {
        *stored = scalar->bytes;
        return column->type != TYPE_INTERVAL;
    }
    if (leaf->width == 0 || leaf->width > STORED_SCALAR_SIZE || leaf->physical == PHYSICAL_INT96)
        return false;
    if (leaf->calendar != CALENDAR_GREGORIAN && scalar->integer < stored_times_agree_from(leaf))
        return false;
    *stored = (lks_bytes){room, leaf->width};
    if (scalar->kind == VALUE_REAL) {
        value_store(column, scalar, room);
        return !isnan(scalar->real) && scalar->real != 0;
    }
    if (type_is_unsigned(column->type) && field_width(column) < 4 &&
        scalar->integer >> (8 * field_width(column) - 1))
        return false; /* see `narrow` */
    int256 number = scalar->wide;
    if (scalar->kind == VALUE_INTEGER)
        number = (int256){(uint128)scalar->integer, scalar->integer < 0 ? -1 : 0};
    for (size_t i = 0; i < leaf->width; i++)
        room[leaf->physical == PHYSICAL_FIXED ? leaf->width - 1 - i : i] =
            ((const uint8_t *)&number)[i];
    return true;
}
