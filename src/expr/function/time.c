/* The present, and the starts of periods. */
#include "expr/function/moment.h"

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

static truncation truncation_of(const bound_expression *call)
{
    truncation cut = {.period = (lks_period)call->setting,
                      .units_in = units_per_day(call->arguments[0]->type),
                      .units_out = units_per_day(call->type),
                      .from_date = call->arguments[0]->type->type == TYPE_DATE,
                      .to_date = call->type->type == TYPE_DATE};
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

static lks_status truncate_rows(kernel_call *call)
{
    const truncation cut = truncation_of(call->node);
    known_day known[REMEMBERED_DAYS];
    bool remembers = cut.period > LKS_PERIOD_DAY && call->count > REMEMBERED_DAYS / 64;
    if (remembers)
        memset(known, 0, sizeof known);
    const void *in = call->arguments[0].values->values.data;
    void *out = call->result->values.data;
    for (size_t row = 0, count = call->count; row < count; row++) {
        int64_t number = cut.from_date ? ((const int32_t *)in)[row] : ((const int64_t *)in)[row];
        int64_t start = 0;
        if (UNLIKELY(!truncate_number(&cut, number, remembers ? known : NULL, &start)) &&
            bit_get(call->active, row))
            TRY(fail_row(call, row, LKS_ERROR_OVERFLOW,
                         "its period starts outside the range of its type"));
        if (cut.to_date)
            ((int32_t *)out)[row] = (int32_t)start;
        else
            ((int64_t *)out)[row] = start;
    }
    return LKS_OK;
}

static const function truncating = {"date_trunc", .all_rows = truncate_rows,
                                    .direction = rises_with_first, .may_fail = true};

lks_status bind_truncation(binder *self, const bound_expression **node, lks_period period,
                           bool as_date)
{
    const bound_expression *argument = *node;
    if (argument->type->type == TYPE_DATE && period <= LKS_PERIOD_DAY)
        return LKS_OK;
    call_binding call = {self,
                         &truncating,
                         &argument,
                         1,
                         as_date ? (field){.type = TYPE_DATE} : *argument->type,
                         .setting = period};
    return bind_resolved(&call, node);
}

lks_period bound_truncation(const bound_expression *node)
{
    return node->function == &truncating ? (lks_period)node->setting : LKS_PERIOD_NONE;
}

lks_status resolve_period(const call_binding *call, lks_period *period)
{
    lks_bytes word = call->arguments[0]->constant.bytes;
    *period = period_named((lks_str){(const char *)word.data, word.size});
    if (*period == LKS_PERIOD_NONE)
        return FAIL(
            call->binder->error, LKS_ERROR_QUERY,
            "expected 'year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second', "
            "'millisecond' or 'microsecond'");
    return LKS_OK;
}

lks_status bind_period_start(binder *self, const bound_expression **node, lks_period period)
{
    if (!bound_is_zoned(self, *node) || period < LKS_PERIOD_MINUTE)
        return bind_truncation(self, node, period, false);
    /* An hour that came twice is two hours, but its day is one. */
    zone_change_options back = {self->options->clock.zone,
                                .source = period < LKS_PERIOD_DAY ? *node : NULL};
    TRY(bind_as_local_times(self, node, 1));
    TRY(bind_truncation(self, node, period, false));
    return bind_zone_change(self, back, node);
}

static lks_status resolve_truncation(call_binding *call)
{
    lks_period period;
    TRY(resolve_period(call, &period));
    call->replacement = call->arguments[1];
    return bind_period_start(call->binder, &call->replacement, period);
}

static lks_status resolve_now(call_binding *call)
{
    field instant = {.type = TYPE_TIMESTAMP, .unit = UNIT_MICRO, .timezone = "UTC"};
    value now = {VALUE_INTEGER, .integer = call->binder->options->clock.now_micros};
    return bind_constant(call->binder, &instant, now, &call->replacement);
}

const function time_functions[] = {
    {"now current_timestamp", "", .resolve = resolve_now},
    {"today current_date", "", .definition = "now()::DATE"},
    {"date", "a", .definition = "?1::DATE"},
    {"date_trunc datetrunc", "ct", .resolve = resolve_truncation, .takes_instants = true},
    {0}};
