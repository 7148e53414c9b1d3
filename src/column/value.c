#include "column/value.h"

#include <math.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

value_kind value_kind_of(type_id type)
{
    if (type_is_float(type))
        return VALUE_REAL;
    if (type == TYPE_DECIMAL256)
        return VALUE_WIDE;
    if (type >= TYPE_BOOL && type <= TYPE_DURATION)
        return VALUE_INTEGER;
    return type >= TYPE_INTERVAL && type <= TYPE_UUID ? VALUE_BYTES : VALUE_NULL;
}

static int compare_bytes(lks_bytes a, lks_bytes b)
{
    size_t common = MIN(a.size, b.size);
    int order = common > 0 ? memcmp(a.data, b.data, common) : 0;
    return order != 0 ? ORDER(order, 0) : ORDER(a.size, b.size);
}

int value_compare(const value *a, const value *b)
{
    switch (a->kind) {
    case VALUE_INTEGER:
        return ORDER(a->integer, b->integer);
    case VALUE_WIDE:
        return a->wide.high != b->wide.high ? ORDER(a->wide.high, b->wide.high)
                                            : ORDER(a->wide.low, b->wide.low);
    case VALUE_REAL:
        if (isnan(a->real) || isnan(b->real))
            return !isnan(b->real) - !isnan(a->real);
        return ORDER(a->real, b->real);
    case VALUE_BYTES:
        return compare_bytes(a->bytes, b->bytes);
    default:
        return 0;
    }
}

static int128 load_integer(const uint8_t *stored, size_t width, bool is_unsigned)
{
    uint128 bits = 0;
    if (width == 8)
        bits = load_u64(stored);
    else if (width == 4)
        bits = load_u32(stored);
    else
        memcpy(&bits, stored, width);
    size_t unused = 128 - 8 * width;
    return is_unsigned ? (int128)bits : (int128)(bits << unused) >> unused;
}

static double load_real(const void *stored, size_t width)
{
    union {
        uint16_t half;
        float single;
        double real;
    } number;
    memcpy(&number, stored, width);
    if (width == 2)
        return half_to_double(number.half);
    return width == 4 ? number.single : number.real;
}

value value_load(const field *column, const void *stored)
{
    value result = {.kind = value_kind_of(column->type)};
    size_t width = field_width(column);
    if (result.kind == VALUE_INTEGER)
        result.integer = load_integer(stored, MAX(width, 1), type_is_unsigned(column->type));
    else if (result.kind == VALUE_WIDE)
        memcpy(&result.wide, stored, sizeof result.wide);
    else if (result.kind == VALUE_REAL)
        result.real = load_real(stored, width);
    else
        result.bytes = (lks_bytes){stored, width};
    return result;
}

void value_store(const field *column, const value *scalar, void *stored)
{
    size_t width = field_width(column);
    if (scalar->kind == VALUE_NULL)
        memset(stored, 0, width);
    else if (scalar->kind == VALUE_BYTES)
        memcpy(stored, width > 0 ? scalar->bytes.data : stored, width);
    else if (column->type == TYPE_FLOAT16)
        memcpy(stored, &(uint16_t){half_from_double(scalar->real)}, width);
    else if (column->type == TYPE_FLOAT32)
        memcpy(stored, &(float){(float)scalar->real}, width);
    else
        memcpy(stored, &scalar->wide, width);
}

lks_status value_keep(value *scalar, arena *memory, lks_error *error)
{
    if (scalar->kind == VALUE_BYTES)
        TRY_ALLOC(scalar->bytes.data = arena_copy(memory, scalar->bytes.data, scalar->bytes.size),
                  error);
    return LKS_OK;
}

bounds bounds_unknown(void)
{
    return (bounds){.null_count = COUNT_UNKNOWN};
}

bounds bounds_of_constant(const value *constant)
{
    bool is_null = constant->kind == VALUE_NULL;
    return (bounds){.min = *constant,
                    .max = *constant,
                    .min_is_exact = !is_null,
                    .max_is_exact = !is_null,
                    .no_nulls = !is_null,
                    .all_nulls = is_null,
                    .no_nans = constant->kind != VALUE_REAL || !isnan(constant->real),
                    .null_count = is_null ? COUNT_UNKNOWN : 0};
}
