#include "operator/term.h"

#include "column/calendar.h"

enum { REMEMBERED_DAYS = 4096 };

typedef struct truncation {
    lks_period period;
    int64_t units_in, units_out; /* per day */
    int64_t step;                /* the units in a period shorter than a day, else 0 */
    bool from_date, to_date;
} truncation;

static int64_t units_per_day(const field *column)
{
    return column->type == TYPE_DATE ? 1 : SECONDS_PER_DAY * units_per_second(column->unit);
}

static truncation truncation_of(const term *computed)
{
    truncation cut = {.period = computed->period,
                      .units_in = units_per_day(computed->source),
                      .units_out = units_per_day(computed->field),
                      .from_date = computed->source->type == TYPE_DATE,
                      .to_date = computed->field->type == TYPE_DATE};
    if (cut.period < LKS_PERIOD_DAY) {
        int64_t unit_nanos = period_nanos(LKS_PERIOD_DAY) / cut.units_in;
        cut.step = MAX(1, period_nanos(cut.period) / unit_nanos);
    }
    return cut;
}

/* Divides by constants, which the compiler turns into multiplications. */
static inline int64_t day_of(const truncation *cut, int64_t number)
{
    const int64_t millis = SECONDS_PER_DAY * INT64_C(1000);
    if (cut->units_in == millis * 1000)
        return floor_divide(number, millis * 1000);
    if (cut->units_in == millis * 1000000)
        return floor_divide(number, millis * 1000000);
    return cut->from_date ? number : floor_divide(number, cut->units_in);
}

/* The calendar is slow, and a column holds few distinct days. Entries are zeroed at first. */
typedef struct known_day {
    int32_t day, offset; /* the period began `offset - 1` days earlier */
} known_day;

static inline int64_t first_day(lks_period period, int64_t day, known_day *known)
{
    if (period == LKS_PERIOD_DAY)
        return day;
    if (!known)
        return period_first_day(period, day);
    known_day *entry = &known[(uint64_t)day % REMEMBERED_DAYS];
    if (UNLIKELY(entry->day != day || entry->offset == 0))
        *entry = (known_day){(int32_t)day, (int32_t)(day - period_first_day(period, day) + 1)};
    return day - entry->offset + 1;
}

/* Returns false when the result does not fit. */
static inline bool truncate_number(const truncation *cut, int64_t number, known_day *known,
                                   int64_t *result)
{
    if (cut->step)
        return !MUL_OVERFLOWS(floor_divide(number, cut->step), cut->step, result);
    int64_t day = first_day(cut->period, day_of(cut, number), known);
    return !MUL_OVERFLOWS(day, cut->units_out, result) &&
           (!cut->to_date || *result == (int32_t)*result);
}

static lks_status truncate_vector(const term *computed, const vector *from, vector *values,
                                  lks_error *error)
{
    const truncation cut = truncation_of(computed);
    known_day known[REMEMBERED_DAYS];
    if (cut.period > LKS_PERIOD_DAY)
        memset(known, 0, sizeof known);
    TRY(vector_reserve(values, from->length, error));
    const void *in = from->values.data;
    void *out = values->values.data;
    for (size_t row = 0; row < from->length; row++) {
        int64_t number = cut.from_date ? ((const int32_t *)in)[row] : ((const int64_t *)in)[row];
        int64_t start = 0;
        if (vector_is_valid(from, row) && UNLIKELY(!truncate_number(&cut, number, known, &start)))
            return FAIL(error, LKS_ERROR_OVERFLOW,
                        "column \"%s\" has a value whose %s starts outside the range of %s",
                        computed->source->name, period_name(cut.period),
                        field_type_name(computed->field).text);
        if (cut.to_date)
            ((int32_t *)out)[row] = (int32_t)start;
        else
            ((int64_t *)out)[row] = start;
    }
    return vector_commit(values, from->length, from->null_count ? from->validity.data : NULL, 0,
                         error);
}

lks_status term_evaluate(const term *computed, const batch *rows, vector *scratch,
                         lks_context *context, const vector **result, lks_error *error)
{
    const vector *from = &rows->columns[computed->column];
    *result = from;
    if (computed->period == LKS_PERIOD_NONE)
        return LKS_OK;
    if (scratch->field)
        vector_clear(scratch);
    else
        TRY(vector_init(scratch, computed->field, context, error));
    *result = scratch;
    if (from->null_count == from->length)
        return vector_append_nulls(scratch, from->length, error);
    return truncate_vector(computed, from, scratch, error);
}

static value truncate_bound(const truncation *cut, value bound)
{
    int64_t start;
    if (bound.kind == VALUE_NULL || !truncate_number(cut, (int64_t)bound.integer, NULL, &start))
        return (value){.kind = VALUE_NULL};
    return (value){.kind = VALUE_INTEGER, .integer = start};
}

bounds term_bounds(const term *computed, const bounds *of_column)
{
    bounds result = *of_column;
    if (computed->period != LKS_PERIOD_NONE) {
        truncation cut = truncation_of(computed);
        result.min = truncate_bound(&cut, result.min);
        result.max = truncate_bound(&cut, result.max);
        result.may_contain = NULL;
    }
    return result;
}
