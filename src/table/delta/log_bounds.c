#include "table/delta/log_bounds.h"

#include "column/value_text.h"
#include "column/wide.h"
#include "table/delta/conversion.h"

#include <float.h>
#include <math.h>

/* A decimal of fewer digits than this comes back from a double unchanged, provided that the power
 * of ten that scaled it is a double too. */
#define DECIMAL_EXACT_BELOW 100000000000000
enum { LAST_EXACT_POWER_OF_TEN = 22 };

enum { DAYS_BEFORE_1973 = 1096 };

/* Writers cut a long maximum, and some then add one of these to lift it above the real one, which
 * fails when the next character was higher still. `?` is what half a surrogate pair becomes. */
static size_t without_fillers(lks_bytes text)
{
    static const char *const FILLERS[] = {"\x7f", "?", "\xef\xbf\xbd", "\xf4\x8f\xbf\xbf"};
    for (size_t i = 0; i < COUNT_OF(FILLERS);) {
        size_t size = strlen(FILLERS[i]);
        bool ends_so =
            text.size >= size && memcmp(text.data + text.size - size, FILLERS[i], size) == 0;
        text.size -= ends_so ? size : 0;
        i = ends_so ? 0 : i + 1;
    }
    return text.size;
}

static lks_status set_string_max(file_bounds *cell, lks_bytes text, arena *texts, lks_error *error)
{
    size_t size = without_fillers(text);
    uint8_t *kept = arena_copy(texts, text.data, size);
    TRY_ALLOC(kept, error);
    kept[size] = OPEN_ENDED;
    cell->max.bytes = (lks_bytes){kept, size + 1};
    cell->has_max = cell->is_widened[true] = true;
    return LKS_OK;
}

/* Bounds may be cut to milliseconds. Spark writes them with the zone's offset, cut to minutes, and
 * zones had offsets with seconds until 1972. */
static int128 timestamp_slack(int128 bound, time_unit unit, bool is_max)
{
    int64_t second = units_per_second(unit);
    if ((int64_t)bound % (second / 1000) != 0)
        return is_max ? second / 1000000 - 1 : 0;
    if (bound < (int128)DAYS_BEFORE_1973 * SECONDS_PER_DAY * second)
        return (int128)60 * second;
    return is_max ? second / 1000 - 1 : 0;
}

static int128 decimal_slack(int128 unscaled, int scale)
{
    int128 magnitude = unscaled < 0 ? -unscaled : unscaled;
    bool is_exact = magnitude < DECIMAL_EXACT_BELOW && scale <= LAST_EXACT_POWER_OF_TEN;
    return is_exact ? 0 : (magnitude >> 48) + 1;
}

/* Some releases of delta-rs write a decimal with no fraction as an int64, which saturates. */
static bool is_usable_decimal(int128 unscaled, int scale, bool is_max)
{
    int128 limit = power_of_ten(MAX_DECIMAL128_DIGITS);
    if (unscaled > limit || unscaled < -limit)
        return false;
    bool is_large = is_max ? unscaled >= INT64_MAX : unscaled <= INT64_MIN;
    return !is_large || unscaled / power_of_ten(scale) != (is_max ? INT64_MAX : INT64_MIN);
}

/* The column may have been a float when the bound was written: "1.1" then stands for 1.1f. */
static double widen_double(double bound, bool is_max)
{
    if (isinf(bound) || (double)(float)bound == bound)
        return bound;
    double slack = fabs(bound) * FLT_EPSILON + FLT_TRUE_MIN;
    return is_max ? bound + slack : bound - slack;
}

lks_status log_bounds_set(file_bounds *cell, const field *column, bool is_max, value bound,
                          arena *texts, lks_error *error)
{
    int direction = is_max ? 1 : -1;
    const value recorded = bound;
    if (bound.kind == VALUE_NULL || column->type == TYPE_BINARY) /* no two writers spell it alike */
        return LKS_OK;
    if (column->type == TYPE_STRING && is_max)
        return set_string_max(cell, bound.bytes, texts, error);
    if (column->type == TYPE_TIMESTAMP)
        bound.integer += direction * timestamp_slack(bound.integer, column->unit, is_max);
    if (column->type == TYPE_FLOAT64)
        bound.real = widen_double(bound.real, is_max);
    if (column->type == TYPE_DECIMAL128) {
        if (!is_usable_decimal(bound.integer, MAX(column->scale, 0), is_max))
            return LKS_OK;
        bound.integer += direction * decimal_slack(bound.integer, column->scale);
    }
    cell->is_widened[is_max] |= value_compare(&bound, &recorded) != 0;
    return file_bounds_set(cell, is_max, bound, texts, error);
}

static bool is_spelled_as(const json *node, type_id type)
{
    if (type == TYPE_STRING || type == TYPE_DATE || type == TYPE_TIMESTAMP)
        return node->kind == JSON_STRING;
    return node->kind == JSON_NUMBER || node->kind == JSON_BOOL || node->kind == JSON_STRING;
}

/* A bound between two of the column's values moves outwards. */
static value read_bound(const json *node, const field *column, bool is_max, bool *is_widened)
{
    uint8_t scratch[16];
    value bound = {0};
    if (!node || !is_spelled_as(node, column->type))
        return bound;
    int64_t integer = 0;
    bool is_integer = json_to_integer(node, &integer);
    /* delta-rs leaves some decimals unscaled, so 250 may be 2.50. The outer reading is taken. */
    bool may_be_unscaled = column->type == TYPE_DECIMAL128 && (integer < 0) == is_max;
    if (is_integer && (type_is_signed(column->type) || may_be_unscaled)) {
        *is_widened = may_be_unscaled && column->scale != 0 && integer != 0;
        return (value){.kind = VALUE_INTEGER, .integer = integer};
    }
    placement place = value_place_text(column, node->text, scratch, &bound);
    *is_widened = place == PLACE_AFTER;
    if (place == PLACE_AFTER && bound.kind == VALUE_INTEGER)
        return ADD_OVERFLOWS(bound.integer, (int)is_max, &bound.integer) ? (value){0} : bound;
    return place == PLACE_EXACT ? bound : (value){0};
}

static const json *find_column(const json *values, const column_ref *column)
{
    for (size_t level = 0; level < column->depth; level++) {
        const field *step = column->path[level];
        values = json_get(values, field_stored_name(step));
    }
    return values;
}

static lks_status parse(json_reader *reader, lks_str text, bool wants_bounds, const json **stats,
                        int64_t *row_count, lks_error *error)
{
    *stats = NULL;
    if (text.size > 0 && json_parse(reader, text, wants_bounds ? NULL : "numRecords", stats,
                                    NULL) == LKS_ERROR_MEMORY)
        return FAIL_MEMORY(error);
    if (!json_to_integer(json_get(*stats, "numRecords"), row_count) || *row_count < 0)
        *row_count = COUNT_UNKNOWN;
    return LKS_OK;
}

lks_status log_row_count(json_reader *reader, lks_str text, int64_t *count, lks_error *error)
{
    const json *stats = NULL;
    return parse(reader, text, false, &stats, count, error);
}

lks_status log_bounds_parse(statistics_work *work, size_t entry, lks_str text,
                            statistics_worker *worker, lks_error *error)
{
    const json *stats = NULL;
    TRY(parse(&worker->json, text, work->request.column_count > 0, &stats,
              statistics_row_count(work->result, entry), error));
    if (work->request.column_count == 0)
        return LKS_OK;
    const json *mins = json_get(stats, "minValues"), *maxes = json_get(stats, "maxValues");
    const json *nulls = json_get(stats, "nullCount");
    for (size_t i = 0; i < work->request.column_count; i++) {
        const column_ref *column = &work->request.columns[i];
        const field *type = column_ref_field(column);
        file_bounds *cell = statistics_cell(work->result, entry, i);
        value min = read_bound(find_column(mins, column), type, false, &cell->is_widened[false]);
        value max = read_bound(find_column(maxes, column), type, true, &cell->is_widened[true]);
        TRY(log_bounds_set(cell, type, false, min, &worker->texts, error));
        TRY(log_bounds_set(cell, type, true, max, &worker->texts, error));
        cell->has_null_count = json_to_integer(find_column(nulls, column), &cell->null_count);
    }
    return LKS_OK;
}

static lks_status parse_listed(const void *files, statistics_work *work, size_t place,
                               statistics_worker *worker, lks_error *error)
{
    const listed_file *file = file_set_at(files, statistics_file_index(&work->request, place));
    TRY(log_bounds_parse(work, place, file->json, worker, error));
    return distrust_if_adopted(file_set_origin(files), file, file->is_in_window, work, place,
                               error);
}

lks_status log_bounds_parse_all(file_set *files, statistics_work *work, lks_error *error)
{
    TRY(table_origin_prepare(file_set_origin(files), &work->request, error));
    return statistics_read_each(work, work->request.file_count, parse_listed, files, error);
}
