#include "table/iceberg/transform.h"

#include "column/value_text.h"
#include "table/iceberg/values.h"

#include <murmurhash.h>

enum { EPOCH_YEAR = 1970, SECONDS_PER_HOUR = 3600 };

/* Reads `name[number]`. */
static bool read_parameter(lks_str text, const char *name, int32_t *parameter)
{
    size_t start = strlen(name) + 1;
    if (text.size <= start || !str_starts_with(text, name) || text.data[start - 1] != '[' ||
        text.data[text.size - 1] != ']')
        return false;
    int64_t number = 0;
    json digits = {JSON_NUMBER, .text = {text.data + start, text.size - start - 1}};
    if (!json_to_integer(&digits, &number) || number < 1 || number > INT32_MAX)
        return false;
    *parameter = (int32_t)number;
    return true;
}

static transform_kind kind_of(lks_str text, type_id source, int32_t *parameter)
{
    bool is_dated = source == TYPE_DATE || source == TYPE_TIMESTAMP;
    bool is_exact = type_is_signed(source) || source == TYPE_DECIMAL128;
    if (value_kind_of(source) == VALUE_NULL)
        return TRANSFORM_UNKNOWN;
    if (str_is(text, "identity"))
        return TRANSFORM_IDENTITY;
    if (read_parameter(text, "bucket", parameter) && !type_is_float(source))
        return TRANSFORM_BUCKET;
    if (read_parameter(text, "truncate", parameter) && (is_exact || type_is_variable(source)))
        return TRANSFORM_TRUNCATE;
    return is_dated && str_is(text, "year")                   ? TRANSFORM_YEAR
           : is_dated && str_is(text, "month")                ? TRANSFORM_MONTH
           : is_dated && str_is(text, "day")                  ? TRANSFORM_DAY
           : source == TYPE_TIMESTAMP && str_is(text, "hour") ? TRANSFORM_HOUR
                                                              : TRANSFORM_UNKNOWN;
}

void transform_parse(lks_str text, const field *source, partition_field *result)
{
    transform_kind kind = result->kind =
        str_is(text, "void") ? TRANSFORM_VOID
                             : kind_of(text, source ? source->type : TYPE_NULL, &result->parameter);
    if (kind == TRANSFORM_UNKNOWN || kind == TRANSFORM_VOID)
        return;
    result->source = source;
    result->type = kind == TRANSFORM_IDENTITY || kind == TRANSFORM_TRUNCATE
                       ? *source
                       : (field){.type = kind == TRANSFORM_DAY ? TYPE_DATE : TYPE_INT32};
    result->type.has_id = false;
    result->type.nullable = true;
}

bool spec_is_partitioned(const partition_spec *spec)
{
    for (size_t i = 0; i < spec->count; i++) {
        if (spec->fields[i].kind != TRANSFORM_VOID)
            return true;
    }
    return false;
}

void bounds_narrow(bounds *known, const bounds *more)
{
    if (known->min_is_exact || known->all_nulls)
        return; /* a constant */
    if (more->min.kind != VALUE_NULL &&
        (known->min.kind == VALUE_NULL || value_compare(&more->min, &known->min) > 0))
        known->min = more->min;
    if (more->max.kind != VALUE_NULL &&
        (known->max.kind == VALUE_NULL || value_compare(&more->max, &known->max) < 0))
        known->max = more->max;
    if (known->min.kind != VALUE_NULL && known->max.kind != VALUE_NULL &&
        value_compare(&known->min, &known->max) > 0)
        known->min.kind = known->max.kind = VALUE_NULL;
    known->all_nulls = more->all_nulls && !known->no_nulls;
    known->no_nulls |= more->no_nulls;
    known->no_nans |= more->no_nans;
}

lks_status bound_above_prefix(const field *column, value *bound, arena *memory, lks_error *error)
{
    size_t size = bound->bytes.size;
    uint8_t *bytes = arena_copy(memory, bound->bytes.data, size);
    TRY_ALLOC(bytes, error);
    if (column->type == TYPE_STRING) {
        bytes[size++] = OPEN_ENDED;
    } else {
        while (size > 0 && ++bytes[size - 1] == 0)
            size--;
    }
    *bound = (value){.kind = size > 0 ? VALUE_BYTES : VALUE_NULL, .bytes = {bytes, size}};
    return LKS_OK;
}

/* One bucket field of a column, and through `next` its others. */
typedef struct bucket_range {
    const partition_field *key;
    int128 first, last;
    const struct bucket_range *next;
} bucket_range;

static int32_t bucket_of(const partition_field *key, const value *scalar)
{
    const field *source = key->source;
    uint8_t room[16];
    lks_bytes bytes = {room, sizeof(int64_t)};
    if (scalar->kind == VALUE_BYTES)
        bytes = scalar->bytes;
    else if (source->type == TYPE_DECIMAL128)
        bytes = decimal_to_binary(scalar->integer, room);
    else /* nanoseconds are hashed as microseconds */
        store_u64(room, (uint64_t)floor_divide((int64_t)scalar->integer,
                                               source->unit == UNIT_NANO ? 1000 : 1));
    uint32_t hash = 0;
    lmmh_x86_32(bytes.size ? bytes.data : room, (unsigned)bytes.size, 0, &hash);
    return (int32_t)(hash & INT32_MAX) % key->parameter;
}

static bool may_be_in_buckets(void *argument, const value *candidate)
{
    for (const bucket_range *range = argument; range; range = range->next) {
        int32_t bucket = bucket_of(range->key, candidate);
        if (bucket < range->first || bucket > range->last)
            return false;
    }
    return true;
}

static lks_status narrow_to_buckets(const partition_field *key, const bounds *values, arena *memory,
                                    bounds *known, lks_error *error)
{
    bucket_range *range = ARENA_NEW(memory, bucket_range, 1);
    TRY_ALLOC(range, error);
    *range = (bucket_range){key, values->min.integer, values->max.integer, known->argument};
    known->may_contain = may_be_in_buckets;
    known->argument = range;
    return LKS_OK;
}

/* Where a year, month, day or hour starts, in the source's unit. */
static int128 period_start(const partition_field *key, int64_t period)
{
    int64_t per_second = units_per_second(key->source->unit);
    if (key->kind == TRANSFORM_HOUR)
        return (int128)period * SECONDS_PER_HOUR * per_second;
    int64_t months = key->kind == TRANSFORM_YEAR ? period * 12 : period;
    int64_t years = floor_divide(months, 12);
    int128 days =
        key->kind == TRANSFORM_DAY
            ? period
            : days_from_civil((civil_date){EPOCH_YEAR + years, (int)(months - 12 * years) + 1, 1});
    return key->source->type == TYPE_DATE ? days : days * SECONDS_PER_DAY * per_second;
}

/* Iceberg before 0.11 rounded towards 1970, and so put earlier times one period late. */
static void widen_periods(const partition_field *key, bounds *range)
{
    int64_t first = (int64_t)range->min.integer, last = (int64_t)range->max.integer;
    range->min.integer = period_start(key, first - (first <= 0));
    range->max.integer = period_start(key, last + 1) - 1;
}

/* Java's truncation of the lowest integers wraps round to the highest, and may have done so before
 * the column was promoted. */
static void widen_integers(const partition_field *key, bounds *range)
{
    int128 start = range->max.integer;
    if (ADD_OVERFLOWS(start, key->parameter - 1, &range->max.integer))
        range->max.kind = VALUE_NULL;
    int128 end = range->max.integer;
    bool may_have_wrapped = (range->min.integer <= INT32_MAX && end > INT32_MAX) || end > INT64_MAX;
    if (may_have_wrapped && key->source->type != TYPE_DECIMAL128)
        range->min.kind = VALUE_NULL;
}

static void drop_if_out_of_range(const field *column, value *bound)
{
    value lowest, highest;
    value_limits(column, &lowest, &highest);
    if (bound->integer < lowest.integer || bound->integer > highest.integer)
        bound->kind = VALUE_NULL;
}

lks_status transform_narrow(const partition_field *key, const bounds *values, arena *memory,
                            bounds *known, lks_error *error)
{
    if (key->kind == TRANSFORM_IDENTITY && values->min_is_exact) {
        *known = *values;
        return LKS_OK;
    }
    bounds range = *values;
    bool has_range = range.min.kind != VALUE_NULL && range.max.kind != VALUE_NULL;
    if (!has_range || key->kind == TRANSFORM_BUCKET) {
        range.min.kind = range.max.kind = VALUE_NULL;
        if (has_range)
            TRY(narrow_to_buckets(key, values, memory, known, error));
    } else if (key->kind == TRANSFORM_TRUNCATE && range.max.kind == VALUE_BYTES) {
        TRY(bound_above_prefix(key->source, &range.max, memory, error));
    } else if (key->kind != TRANSFORM_IDENTITY) {
        (key->kind == TRANSFORM_TRUNCATE ? widen_integers : widen_periods)(key, &range);
        drop_if_out_of_range(key->source, &range.min);
        drop_if_out_of_range(key->source, &range.max);
    }
    bounds_narrow(known, &range);
    return LKS_OK;
}
