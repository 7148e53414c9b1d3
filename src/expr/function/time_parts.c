/* The parts of dates, times and intervals, and putting them together again. */
#include "column/value_text.h"
#include "expr/function/moment.h"
#include "text/reader.h"

#include <math.h>

typedef enum {
    /* These rise with time. */
    PART_CENTURY,
    PART_DECADE,
    PART_YEAR,
    PART_ISO_YEAR,
    PART_YEAR_WEEK,
    /* These start again each year, */
    PART_QUARTER,
    PART_MONTH,
    PART_DAY_OF_YEAR,
    /* and these more often. */
    PART_WEEK,
    PART_DAY,
    PART_DAY_OF_WEEK,
    PART_ISO_DAY,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_MILLISECOND,
    PART_MICROSECOND
} time_part;

const char *const day_names[7] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                  "Thursday", "Friday", "Saturday"};
const char *const month_names[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};

static int64_t part_of_day(time_part wanted, int64_t days)
{
    bool is_iso = wanted == PART_ISO_YEAR || wanted == PART_YEAR_WEEK || wanted == PART_WEEK;
    if (wanted == PART_DAY_OF_WEEK || wanted == PART_ISO_DAY)
        return wanted == PART_ISO_DAY ? iso_day(days) : iso_day(days) % 7;
    days += is_iso ? 4 - iso_day(days) : 0; /* a week belongs to the year of its Thursday */
    civil_date date = civil_from_days(days);
    switch (wanted) {
    case PART_CENTURY:
        return date.year > 0 ? (date.year - 1) / 100 + 1 : date.year / 100 - 1;
    case PART_DECADE:
        return date.year / 10;
    case PART_YEAR:
    case PART_ISO_YEAR:
        return date.year;
    case PART_QUARTER:
        return (date.month + 2) / 3;
    case PART_MONTH:
        return date.month;
    case PART_DAY:
        return date.day;
    default:
        break;
    }
    int64_t earlier = days - days_from_civil((civil_date){date.year, 1, 1});
    if (wanted == PART_YEAR_WEEK)
        return 100 * date.year + (date.year > 0 ? 1 : -1) * (earlier / 7 + 1);
    return (wanted == PART_WEEK ? earlier / 7 : earlier) + 1;
}

ALWAYS_INLINE int64_t part_of_nanos(time_part wanted, int64_t nanos)
{
    const int64_t minute = INT64_C(60) * NANOS_PER_SECOND;
    if (wanted <= PART_MINUTE)
        return wanted == PART_HOUR ? nanos / (60 * minute) : nanos / minute % 60;
    int64_t micros = nanos % minute / 1000;
    return wanted == PART_SECOND        ? micros / 1000000
           : wanted == PART_MILLISECOND ? micros / 1000
                                        : micros;
}

/* The calendar is slow, and a column holds few distinct days. */
static lks_status find_parts(kernel_call *call)
{
    enum { REMEMBERED = 4096 };
    struct {
        int32_t day, answer;
    } known[REMEMBERED];
    time_part wanted = (time_part)call->node->setting;
    bool remembers = wanted < PART_HOUR && call->count > REMEMBERED / 16;
    for (int32_t i = 0; remembers && i < REMEMBERED; i++)
        known[i].day = i + 1;
    int64_t *restrict out = &RESULT_AT(int64_t, call, 0);
    for (size_t row = 0, count = call->count; row < count; row++) {
        moment when = moment_at(call, 0, row);
        size_t place = (uint64_t)when.days % REMEMBERED;
        if (wanted >= PART_HOUR) {
            out[row] = part_of_nanos(wanted, when.nanos);
        } else if (LIKELY(remembers && known[place].day == when.days)) {
            out[row] = known[place].answer;
        } else {
            out[row] = part_of_day(wanted, when.days);
            if (when.days == (int32_t)when.days) {
                known[place].day = (int32_t)when.days;
                known[place].answer = (int32_t)out[row];
            }
        }
    }
    return LKS_OK;
}

/* A part rises within the period after which it starts again. */
static bounds bounds_of_part(const bound_expression *call, const bounds *arguments)
{
    static const lks_period cycles[] = {
        [PART_QUARTER] = LKS_PERIOD_YEAR,     [PART_MONTH] = LKS_PERIOD_YEAR,
        [PART_DAY_OF_YEAR] = LKS_PERIOD_YEAR, [PART_WEEK] = LKS_PERIOD_WEEK,
        [PART_DAY] = LKS_PERIOD_MONTH,        [PART_DAY_OF_WEEK] = LKS_PERIOD_DAY,
        [PART_ISO_DAY] = LKS_PERIOD_WEEK,     [PART_HOUR] = LKS_PERIOD_DAY};
    time_part wanted = (time_part)call->setting;
    bounds result = bounds_unknown();
    result.no_nulls = arguments->no_nulls;
    if (wanted > PART_HOUR || arguments->min.kind == VALUE_NULL ||
        arguments->max.kind == VALUE_NULL)
        return result;
    int64_t unit = field_unit_nanos(call->arguments[0]->type);
    moment low = moment_in_units((int64_t)arguments->min.integer, unit);
    moment high = moment_in_units((int64_t)arguments->max.integer, unit);
    lks_period cycle = cycles[wanted];
    bool is_before_year_one = wanted == PART_YEAR_WEEK && part_of_day(PART_ISO_YEAR, low.days) < 1;
    if (is_before_year_one ||
        (cycle && period_first_day(cycle, low.days) != period_first_day(cycle, high.days)))
        return result;
    result.min =
        (value){VALUE_INTEGER, .integer = wanted == PART_HOUR ? part_of_nanos(wanted, low.nanos)
                                                              : part_of_day(wanted, low.days)};
    result.max =
        (value){VALUE_INTEGER, .integer = wanted == PART_HOUR ? part_of_nanos(wanted, high.nanos)
                                                              : part_of_day(wanted, high.days)};
    result.min_is_exact = arguments->min_is_exact;
    result.max_is_exact = arguments->max_is_exact;
    return result;
}

static lks_status part_of_interval(kernel_call *call, size_t row)
{
    calendar_interval span = ARGUMENT_AT(calendar_interval, call, 0, row);
    time_part wanted = (time_part)call->node->setting;
    RESULT_AT(int64_t, call, row) = wanted == PART_YEAR    ? span.months / 12
                                    : wanted == PART_MONTH ? span.months % 12
                                    : wanted == PART_DAY   ? span.days
                                                           : part_of_nanos(wanted, span.nanos);
    return LKS_OK;
}

static lks_status resolve_named_part(call_binding *call)
{
    static const char *const names[] = {
        "century", "decade",  "isoyear", "yearweek", "dayofyear",  "doy",      "dayofmonth",
        "dow",     "weekday", "isodow",  "epoch",    "weekofyear", "dayofweek"};
    lks_str word = {(const char *)call->arguments[0]->constant.bytes.data,
                    call->arguments[0]->constant.bytes.size};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (ascii_equals(word, names[i]))
            return bind_call(call->binder, names[i], call->arguments + 1, 1, &call->replacement);
    }
    lks_period period;
    TRY(resolve_period(call, &period));
    return bind_call(call->binder, period_name(period), call->arguments + 1, 1, &call->replacement);
}

static lks_status name_part(kernel_call *call, size_t row)
{
    int64_t number = part_of_day((time_part)call->node->setting, moment_at(call, 0, row).days);
    const char *name =
        call->node->setting == PART_MONTH ? month_names[number - 1] : day_names[number];
    return add_text(call, name, strlen(name));
}

static lks_status last_day(kernel_call *call, size_t row)
{
    int64_t next = period_next_day(LKS_PERIOD_MONTH, moment_at(call, 0, row).days);
    return give_moment(call, row, moment_nanos((moment){next - 1, 0}));
}

/* DuckDB gives a year of an interval 365.25 days here, and a month 30. */
static int128 nanos_at(const kernel_call *call, size_t row)
{
    if (call->arguments[0].values->field->type != TYPE_INTERVAL)
        return moment_nanos(moment_at(call, 0, row));
    calendar_interval span = ARGUMENT_AT(calendar_interval, call, 0, row);
    return interval_nanos(span) + (int128)(span.months / 12) * (21 * NANOS_PER_DAY / 4);
}

static lks_status epoch_seconds(kernel_call *call, size_t row)
{
    int128 nanos = nanos_at(call, row);
    RESULT_AT(double, call, row) = (double)floor_divide_wide(nanos, 1000) / 1e6;
    return LKS_OK;
}

/* The setting is the nanoseconds in a unit. */
static lks_status epoch_units(kernel_call *call, size_t row)
{
    int128 count = divide_rounding(nanos_at(call, row), call->node->setting);
    RESULT_AT(int64_t, call, row) = (int64_t)count;
    return count == (int64_t)count ? LKS_OK : fail_overflow(call, row);
}

static lks_status from_epoch_units(kernel_call *call, size_t row)
{
    return give_moment(call, row, (int128)ARGUMENT_AT(int64_t, call, 0, row) * call->node->setting);
}

static lks_status from_epoch_seconds(kernel_call *call, size_t row)
{
    double micros = nearbyint(ARGUMENT_AT(double, call, 0, row) * 1e6);
    return fabs(micros) < 0x1p63 ? give_moment(call, row, (int128)(int64_t)micros * 1000)
                                 : fail_overflow(call, row);
}

static lks_status resolve_instant(call_binding *call)
{
    call->type.timezone = "UTC";
    return LKS_OK;
}

/* From a year, a month and a day, and perhaps hours, minutes and seconds. */
static lks_status assemble(kernel_call *call, size_t row)
{
    int64_t parts[5] = {0};
    for (size_t i = 0; i < MIN(call->node->argument_count, COUNT_OF(parts)); i++)
        parts[i] = ARGUMENT_AT(int64_t, call, i, row);
    double seconds = call->node->argument_count > 5 ? ARGUMENT_AT(double, call, 5, row) : 0;
    bool is_valid = parts[0] == (int32_t)parts[0] && parts[1] >= 1 && parts[1] <= 12 &&
                    parts[2] >= 1 && parts[3] >= 0 && parts[3] < 24 && parts[4] >= 0 &&
                    parts[4] < 60 && seconds >= 0 && seconds <= 60;
    int64_t month = is_valid ? 12 * parts[0] + parts[1] - 1 : 0;
    if (!is_valid || parts[2] > first_day_of_month(month + 1) - first_day_of_month(month))
        return fail_row(call, row, LKS_ERROR_QUERY, "there is no such date or time");
    moment when = {first_day_of_month(month) + parts[2] - 1,
                   (60 * parts[3] + parts[4]) * 60 * NANOS_PER_SECOND +
                       1000 * llround(seconds * 1e6)};
    return give_moment(call, row, moment_nanos(when));
}

#define PART_OF(types, names, time_part)                                                     \
    {                                                                                        \
        names, types, TYPE_INT64, time_part, .all_rows = find_parts, .widen = bounds_of_part \
    }
#define DATE_PART(names, time_part) PART_OF("t", names, time_part)
#define SPAN_PART(names, time_part)                                     \
    DATE_PART(names, time_part),                                        \
    {                                                                   \
        names, "v", TYPE_INT64, time_part, .each_row = part_of_interval \
    }
#define TIME_PART(names, time_part) SPAN_PART(names, time_part), PART_OF("h", names, time_part)
#define EPOCH(names, type, nanos, kernel, fails)                           \
    {names,                                                                \
     "t",                                                                  \
     type,                                                                 \
     nanos,                                                                \
     .takes_instants = true,                                               \
     .each_row = (kernel),                                                 \
     .direction = rises_with_first,                                        \
     .may_fail = (fails)},                                                 \
        {names,                                                            \
         "h",                                                              \
         type,                                                             \
         nanos,                                                            \
         .each_row = (kernel),                                             \
         .direction = rises_with_first,                                    \
         .may_fail = (fails)},                                             \
    {                                                                      \
        names, "v", type, nanos, .each_row = (kernel), .may_fail = (fails) \
    }
#define FROM_EPOCH .direction = rises_with_first, .may_fail = true

const function time_part_functions[] = {
    {"date_part datepart", "ca", .resolve = resolve_named_part},
    DATE_PART("century", PART_CENTURY),
    DATE_PART("decade", PART_DECADE),
    SPAN_PART("year", PART_YEAR),
    DATE_PART("isoyear", PART_ISO_YEAR),
    DATE_PART("yearweek", PART_YEAR_WEEK),
    DATE_PART("quarter", PART_QUARTER),
    SPAN_PART("month", PART_MONTH),
    DATE_PART("week weekofyear", PART_WEEK),
    DATE_PART("dayofyear doy", PART_DAY_OF_YEAR),
    SPAN_PART("day dayofmonth", PART_DAY),
    DATE_PART("dayofweek weekday dow", PART_DAY_OF_WEEK),
    DATE_PART("isodow", PART_ISO_DAY),
    TIME_PART("hour", PART_HOUR),
    TIME_PART("minute", PART_MINUTE),
    TIME_PART("second", PART_SECOND),
    TIME_PART("millisecond", PART_MILLISECOND),
    TIME_PART("microsecond", PART_MICROSECOND),
    {"dayname", "t", TYPE_STRING, PART_DAY_OF_WEEK, .each_row = name_part},
    {"monthname", "t", TYPE_STRING, PART_MONTH, .each_row = name_part},
    {"last_day", "t", TYPE_DATE, .each_row = last_day, .direction = rises_with_first,
     .may_fail = true},
    EPOCH("epoch", TYPE_FLOAT64, 0, epoch_seconds, false),
    EPOCH("epoch_ms", TYPE_INT64, 1000000, epoch_units, true),
    EPOCH("epoch_us", TYPE_INT64, 1000, epoch_units, true),
    EPOCH("epoch_ns", TYPE_INT64, 1, epoch_units, true),
    {"epoch_ms make_timestamp_ms", "i", TYPE_TIMESTAMP, 1000000, .each_row = from_epoch_units,
     FROM_EPOCH},
    {"make_timestamp", "i", TYPE_TIMESTAMP, 1000, .each_row = from_epoch_units, FROM_EPOCH},
    {"to_timestamp", "d", TYPE_TIMESTAMP, .each_row = from_epoch_seconds,
     .resolve = resolve_instant, FROM_EPOCH},
    {"make_date", "iii", TYPE_DATE, .each_row = assemble, .may_fail = true},
    {"make_timestamp", "iiiiid", TYPE_TIMESTAMP, .each_row = assemble, .may_fail = true},
    {0}};
