/* Intervals, and the sums and differences of times. An interval has months, days and a time of its
 * own. The difference of two timestamps is a duration, which has an order and can be summed. */
#include "column/value_text.h"
#include "expr/function/moment.h"

#include <math.h>

lks_status give_moment(kernel_call *call, size_t row, int128 nanos)
{
    const field *type = call->node->type;
    int64_t unit = field_unit_nanos(type);
    int128 number = nanos == (int64_t)nanos ? floor_divide((int64_t)nanos, unit)
                                            : floor_divide_wide(nanos, unit);
    if (type->type == TYPE_DATE ? number != (int32_t)number : number != (int64_t)number)
        return fail_overflow(call, row);
    if (type->type == TYPE_DATE)
        RESULT_AT(int32_t, call, row) = (int32_t)number;
    else
        RESULT_AT(int64_t, call, row) = (int64_t)number;
    return LKS_OK;
}

/* The setting is the period. */
static lks_status make_interval(kernel_call *call, size_t row)
{
    calendar_interval *span = &RESULT_AT(calendar_interval, call, row);
    lks_period unit = (lks_period)call->node->setting;
    double amount = ARGUMENT_AT(double, call, 0, row);
    bool keeps_fraction = unit == LKS_PERIOD_SECOND || unit == LKS_PERIOD_MILLISECOND;
    *span = (calendar_interval){0};
    return interval_add(span, keeps_fraction ? amount : trunc(amount), unit)
               ? LKS_OK
               : fail_overflow(call, row);
}

/* What is not known may be anything, and so is taken to have months. */
static calendar_interval constant_interval_or_month(const bound_expression *amount)
{
    calendar_interval span = {.months = 1};
    if (amount->kind == BOUND_CONSTANT && amount->constant.kind == VALUE_BYTES)
        memcpy(&span, amount->constant.bytes.data, sizeof span);
    return span;
}

/* A day that the new month lacks becomes its last. */
static int64_t add_months(int64_t days, int64_t months)
{
    civil_date date = civil_from_days(days);
    int64_t month = month_number(date) + months;
    return MIN(first_day_of_month(month) + date.day, first_day_of_month(month + 1)) - 1;
}

/* In the next four, the setting is 1 to add and -1 to subtract. */
static lks_status shift(kernel_call *call, size_t row)
{
    moment when = moment_at(call, 0, row);
    calendar_interval span = ARGUMENT_AT(calendar_interval, call, 1, row);
    int64_t sign = call->node->setting;
    if (span.months != 0)
        when.days = add_months(when.days, sign * span.months);
    when.days += sign * span.days;
    int128 nanos = moment_nanos(when) + (int128)sign * span.nanos;
    if (call->node->type->type == TYPE_TIME64)
        nanos -= floor_divide_wide(nanos, NANOS_PER_DAY) * NANOS_PER_DAY;
    return give_moment(call, row, nanos);
}

/* Months and days follow the zone's clocks, and the rest is time that passes. As in DuckDB, that
 * is added last but taken away first, and days that end in a repeated hour keep their offset. */
static lks_status shift_in_zone(kernel_call *call, size_t row)
{
    const time_zone *zone = call->node->prepared;
    calendar_interval span = ARGUMENT_AT(calendar_interval, call, 1, row);
    int64_t sign = call->node->setting;
    int128 passing = (int128)sign * span.nanos;
    bool goes_back = sign * span.months < 0 || sign * span.days < 0 || passing < 0;
    int128 nanos = moment_nanos(moment_at(call, 0, row)) + (goes_back ? passing : 0);
    if (span.months != 0 || span.days != 0) {
        int64_t offset = time_zone_offset_nanos(zone, nanos, false);
        nanos += offset;
        int64_t day = (int64_t)floor_divide_wide(nanos, NANOS_PER_DAY);
        int64_t moved = span.months != 0 ? add_months(day, sign * span.months) : day;
        nanos += (int128)(moved - day + sign * span.days) * NANOS_PER_DAY;
        bool keeps_offset =
            span.days != 0 && time_zone_offset_nanos(zone, nanos - offset, false) == offset;
        nanos -= keeps_offset ? offset : time_zone_offset_nanos(zone, nanos, true);
    }
    return give_moment(call, row, nanos + (goes_back ? 0 : passing));
}

/* No two offsets are two days apart. */
static bounds bounds_of_shift_in_zone(const bound_expression *call, const bounds *arguments)
{
    calendar_interval span = constant_interval_or_month(call->arguments[1]);
    if (span.months != 0 || call->arguments[0]->type->unit != call->type->unit)
        return bounds_unknown();
    int64_t unit = field_unit_nanos(call->type);
    int128 amount = call->setting * interval_nanos(span) / unit;
    int64_t slack = 2 * NANOS_PER_DAY / unit;
    return bounds_moved(arguments, amount - slack, amount + slack);
}

static lks_status shift_days(kernel_call *call, size_t row)
{
    int128 days = moment_at(call, 0, row).days +
                  (int128)call->node->setting * ARGUMENT_AT(int64_t, call, 1, row);
    return give_moment(call, row, days * NANOS_PER_DAY);
}

static lks_status combine_intervals(kernel_call *call, size_t row)
{
    calendar_interval a = ARGUMENT_AT(calendar_interval, call, 0, row);
    calendar_interval b = ARGUMENT_AT(calendar_interval, call, 1, row);
    calendar_interval *sum = &RESULT_AT(calendar_interval, call, row);
    int64_t sign = call->node->setting;
    bool overflows = ADD_OVERFLOWS(a.months, sign * b.months, &sum->months) ||
                     ADD_OVERFLOWS(a.days, sign * b.days, &sum->days) ||
                     ADD_OVERFLOWS(a.nanos, (int128)sign * b.nanos, &sum->nanos);
    return overflows ? fail_overflow(call, row) : LKS_OK;
}

static lks_status scale_interval(kernel_call *call, size_t row)
{
    calendar_interval span = ARGUMENT_AT(calendar_interval, call, 0, row);
    double factor = ARGUMENT_AT(double, call, 1, row);
    double divisor = call->node->setting < 0 ? factor : 1;
    calendar_interval *result = &RESULT_AT(calendar_interval, call, row);
    factor = call->node->setting < 0 ? 1 : factor;
    *result = (calendar_interval){0};
    bool fits =
        interval_add(result, span.months * factor / divisor, LKS_PERIOD_MONTH) &&
        interval_add(result, span.days * factor / divisor, LKS_PERIOD_DAY) &&
        interval_add(result, (double)span.nanos / 1000 * factor / divisor, LKS_PERIOD_MICROSECOND);
    return fits ? LKS_OK : fail_overflow(call, row);
}

static lks_status subtract(kernel_call *call, size_t row)
{
    moment a = moment_at(call, 0, row);
    moment b = moment_at(call, 1, row);
    if (call->node->type->type == TYPE_DURATION)
        return give_moment(call, row, moment_nanos(a) - moment_nanos(b));
    RESULT_AT(int64_t, call, row) = a.days - b.days;
    return LKS_OK;
}

static time_unit finest_unit(const call_binding *call)
{
    time_unit unit = UNIT_MICRO;
    for (size_t i = 0; i < call->count; i++)
        unit = MAX(unit, call->arguments[i]->type->unit);
    return unit;
}

static lks_status resolve_difference(call_binding *call)
{
    TRY(bind_as_instants(call->binder, call->arguments, call->count));
    bool are_dates =
        call->arguments[0]->type->type == TYPE_DATE && call->arguments[1]->type->type == TYPE_DATE;
    call->type = (field){.type = are_dates ? TYPE_INT64 : TYPE_DURATION, .unit = finest_unit(call)};
    return LKS_OK;
}

static lks_status resolve_shift(call_binding *call)
{
    static const function zoned[] = {
        {"+", .each_row = shift_in_zone, .widen = bounds_of_shift_in_zone, .may_fail = true},
        {"-", .each_row = shift_in_zone, .widen = bounds_of_shift_in_zone, .may_fail = true}};
    call->type.unit = finest_unit(call);
    call->type.timezone = call->arguments[0]->type->timezone;
    calendar_interval span = constant_interval_or_month(call->arguments[1]);
    if (bound_is_zoned(call->binder, call->arguments[0]) && (span.months != 0 || span.days != 0) &&
        call->given[1]->type->type != TYPE_DURATION) {
        call->function = &zoned[call->setting < 0];
        call->prepared = call->binder->options->clock.zone;
    }
    return LKS_OK;
}

static lks_status resolve_days(call_binding *call)
{
    if (call->arguments[0]->type->type == TYPE_DATE)
        return LKS_OK;
    return FAIL(
        call->binder->error, LKS_ERROR_QUERY,
        "a number can be added to a date, but a timestamp needs a unit, as in INTERVAL 1 DAY");
}

static lks_status resolve_swapped(call_binding *call)
{
    const bound_expression *sides[] = {call->arguments[1], call->arguments[0]};
    if (call->given[0]->type->type == TYPE_DURATION)
        sides[1] = call->given[0];
    return bind_call(call->binder, call->setting ? "+" : "*", sides, 2, &call->replacement);
}

static lks_status resolve_negation(call_binding *call)
{
    TRY(bind_literal(call->binder, &(lks_value){LKS_VALUE_INT, .as.integer = -1}, false,
                     &call->arguments[1]));
    return bind_call(call->binder, "*", call->arguments, 2, &call->replacement);
}

/* The last days of a month can all become one day, and then their times are out of order. */
static int shift_direction(const bound_expression *call, size_t argument)
{
    calendar_interval span = constant_interval_or_month(call->arguments[1]);
    return argument == 0 && (span.months == 0 || call->arguments[0]->type->type == TYPE_DATE);
}

static int sum_direction(const bound_expression *call, size_t argument)
{
    return argument == 0 ? 1 : (int)call->setting;
}

/* The number of the period that holds it. */
static int128 period_number(lks_period period, moment when)
{
    if (period <= LKS_PERIOD_DAY)
        return (int128)when.days * (NANOS_PER_DAY / period_nanos(period)) +
               when.nanos / period_nanos(period);
    int64_t month = month_number(civil_from_days(when.days));
    return floor_divide(month, period == LKS_PERIOD_YEAR      ? 12
                               : period == LKS_PERIOD_QUARTER ? 3
                                                              : 1);
}

static lks_status give_count(kernel_call *call, size_t row, int128 count)
{
    RESULT_AT(int64_t, call, row) = (int64_t)count;
    return count == (int64_t)count ? LKS_OK : fail_overflow(call, row);
}

/* The starts of periods between the two; but for weeks, as in DuckDB, the whole ones. */
static lks_status count_boundaries(kernel_call *call, size_t row)
{
    lks_period period = (lks_period)call->node->setting;
    moment from = moment_at(call, 1, row);
    moment to = moment_at(call, 2, row);
    if (period == LKS_PERIOD_WEEK)
        return give_count(call, row, (to.days - from.days) / 7);
    return give_count(call, row, period_number(period, to) - period_number(period, from));
}

static int64_t whole_months(moment from, moment to)
{
    if (moment_nanos(from) > moment_nanos(to))
        return -whole_months(to, from);
    int64_t months =
        month_number(civil_from_days(to.days)) - month_number(civil_from_days(from.days));
    from.days = add_months(from.days, months);
    return months - (moment_nanos(from) > moment_nanos(to));
}

static lks_status count_whole_periods(kernel_call *call, size_t row)
{
    lks_period period = (lks_period)call->node->setting;
    moment from = moment_at(call, 1, row);
    moment to = moment_at(call, 2, row);
    if (period >= LKS_PERIOD_MONTH)
        return give_count(call, row,
                          whole_months(from, to) / (period == LKS_PERIOD_YEAR      ? 12
                                                    : period == LKS_PERIOD_QUARTER ? 3
                                                                                   : 1));
    int64_t size = period == LKS_PERIOD_WEEK ? 7 * NANOS_PER_DAY : period_nanos(period);
    return give_count(call, row, (moment_nanos(to) - moment_nanos(from)) / size);
}

static lks_status resolve_counting(call_binding *call)
{
    lks_period period;
    TRY(resolve_period(call, &period));
    call->setting = period;
    const bound_expression **ends = call->arguments + 1;
    if (period >= LKS_PERIOD_DAY)
        return bind_as_local_times(call->binder, ends, 2);
    TRY(bind_as_instants(call->binder, ends, 2));
    /* A zone's hours need not start when UTC's do. */
    for (size_t i = 0; call->function->each_row == count_boundaries && i < 2; i++) {
        if (bound_is_zoned(call->binder, ends[i]))
            TRY(bind_period_start(call->binder, &ends[i], period));
    }
    return LKS_OK;
}

static int counting_direction(const bound_expression *call, size_t argument)
{
    bool has_month_ends =
        call->function->each_row == count_whole_periods && call->setting >= LKS_PERIOD_MONTH;
    return has_month_ends ? 0 : argument == 2 ? 1 : -1;
}

/* Without an origin, buckets count from Monday 3 January 2000, or from the start of that year. */
static lks_status bucket(kernel_call *call, size_t row)
{
    enum { FIRST_MONDAY = 10959 };
    calendar_interval width = ARGUMENT_AT(calendar_interval, call, 0, row);
    moment when = moment_at(call, 1, row);
    moment origin =
        call->node->argument_count > 2 ? moment_at(call, 2, row) : (moment){FIRST_MONDAY, 0};
    int128 size = interval_nanos(width);
    if (size <= 0 || (width.months != 0 && (width.days != 0 || width.nanos != 0)))
        return fail_row(call, row, LKS_ERROR_QUERY,
                        "a bucket is some months, or else some time, above zero");
    if (width.months > 0) {
        int64_t first = month_number(civil_from_days(origin.days));
        int64_t months = month_number(civil_from_days(when.days)) - first;
        when = (moment){
            first_day_of_month(first + floor_divide(months, width.months) * width.months), 0};
        return give_moment(call, row, moment_nanos(when));
    }
    int128 since = moment_nanos(when) - moment_nanos(origin);
    int128 rest = since == (int64_t)since && size == (int64_t)size ? (int64_t)since % (int64_t)size
                                                                   : since % size;
    return give_moment(call, row, moment_nanos(when) - rest - (rest < 0 ? size : 0));
}

static lks_status resolve_bucket(call_binding *call)
{
    call->type = *call->arguments[1]->type;
    call->type.unit = finest_unit(call);
    binder *self = call->binder;
    const bound_expression *source = call->arguments[1];
    TRY(bind_as_local_times(self, call->arguments, call->count));
    if (!bound_is_zoned(self, source))
        return LKS_OK;
    const bound_expression *width = call->arguments[0];
    bool has_time = width->kind != BOUND_CONSTANT || constant_interval_or_month(width).nanos != 0;
    zone_change_options back = {self->options->clock.zone, .source = has_time ? source : NULL};
    TRY(bind_call(self, "time_bucket", call->arguments, call->count, &call->replacement));
    return bind_zone_change(self, back, &call->replacement);
}

static int rises_with_second(const bound_expression *call, size_t argument)
{
    (void)call;
    return argument == 1;
}

#define FAILS .may_fail = true
#define INSTANTS .takes_instants = true
#define TO_INTERVAL(name, period)                                          \
    {                                                                      \
        name, "d", TYPE_INTERVAL, period, .each_row = make_interval, FAILS \
    }
#define SUMS(names, sign)                                                         \
    {names,                                                                       \
     "tv",                                                                        \
     TYPE_TIMESTAMP,                                                              \
     sign,                                                                        \
     shift,                                                                       \
     .resolve = resolve_shift,                                                    \
     .direction = shift_direction,                                                \
     INSTANTS,                                                                    \
     FAILS},                                                                      \
        {names, "hv", TYPE_TIME64, sign, shift, .resolve = resolve_shift, FAILS}, \
        {names,                                                                   \
         "ti",                                                                    \
         TYPE_DATE,                                                               \
         sign,                                                                    \
         shift_days,                                                              \
         .resolve = resolve_days,                                                 \
         .direction = sum_direction,                                              \
         FAILS},                                                                  \
    {                                                                             \
        names, "vv", TYPE_INTERVAL, sign, .each_row = combine_intervals, FAILS    \
    }

const function time_span_functions[] = {
    TO_INTERVAL("to_years", LKS_PERIOD_YEAR),
    TO_INTERVAL("to_quarters", LKS_PERIOD_QUARTER),
    TO_INTERVAL("to_months", LKS_PERIOD_MONTH),
    TO_INTERVAL("to_weeks", LKS_PERIOD_WEEK),
    TO_INTERVAL("to_days", LKS_PERIOD_DAY),
    TO_INTERVAL("to_hours", LKS_PERIOD_HOUR),
    TO_INTERVAL("to_minutes", LKS_PERIOD_MINUTE),
    TO_INTERVAL("to_seconds", LKS_PERIOD_SECOND),
    TO_INTERVAL("to_milliseconds", LKS_PERIOD_MILLISECOND),
    TO_INTERVAL("to_microseconds", LKS_PERIOD_MICROSECOND),
    {"-", "tt", .variant = -1, subtract, .resolve = resolve_difference, INSTANTS,
     .direction = sum_direction, FAILS},
    SUMS("+ date_add", 1),
    SUMS("-", -1),
    {"+", "vt", .variant = 1, INSTANTS, .resolve = resolve_swapped},
    {"+", "it", .variant = 1, .resolve = resolve_swapped},
    {"*", "dv", .variant = 0, .resolve = resolve_swapped},
    {"*", "vd", TYPE_INTERVAL, 1, .each_row = scale_interval, FAILS},
    {"/", "vd", TYPE_INTERVAL, -1, .each_row = scale_interval, FAILS},
    {"-", "v", .resolve = resolve_negation},
    {"date_diff datediff", "ctt", TYPE_INT64, 0, count_boundaries, INSTANTS,
     .resolve = resolve_counting, .direction = counting_direction, FAILS},
    {"date_sub datesub", "ctt", TYPE_INT64, 0, count_whole_periods, INSTANTS,
     .resolve = resolve_counting, .direction = counting_direction, FAILS},
    {"time_bucket", "vt?t", .each_row = bucket, INSTANTS, .resolve = resolve_bucket,
     .direction = rises_with_second, FAILS},
    {0}};
