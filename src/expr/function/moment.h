/* Dates and timestamps of any unit, as the functions of time see them. */
#ifndef LKS_EXPR_FUNCTION_MOMENT_H
#define LKS_EXPR_FUNCTION_MOMENT_H

#include "expr/bind/binder.h"
#include "expr/function/cast.h"
#include "expr/function/time_setting.h"
#include "expr/syntax/lexer.h"
#include "text/reader.h"

typedef struct moment {
    int64_t days;  /* since 1970 */
    int64_t nanos; /* since that day's midnight */
} moment;

ALWAYS_INLINE moment moment_in_units(int64_t number, int64_t unit_nanos)
{
    int64_t per_day = NANOS_PER_DAY / unit_nanos;
    int64_t rest = number % per_day;
    return (moment){number / per_day - (rest < 0), (rest < 0 ? rest + per_day : rest) * unit_nanos};
}

/* Of a date, a time or a timestamp. Each unit divides by a constant. */
ALWAYS_INLINE moment moment_at(const kernel_call *call, size_t argument, size_t row)
{
    const field *type = call->arguments[argument].values->field;
    if (type->type == TYPE_DATE)
        return (moment){ARGUMENT_AT(int32_t, call, argument, row), 0};
    int64_t number = type->type == TYPE_TIME32 ? ARGUMENT_AT(int32_t, call, argument, row)
                                               : ARGUMENT_AT(int64_t, call, argument, row);
    if (type->unit == UNIT_MICRO)
        return moment_in_units(number, 1000);
    if (type->unit == UNIT_NANO)
        return moment_in_units(number, 1);
    return type->unit == UNIT_MILLI ? moment_in_units(number, 1000000)
                                    : moment_in_units(number, NANOS_PER_SECOND);
}

static inline int128 moment_nanos(moment when)
{
    return (int128)when.days * NANOS_PER_DAY + when.nanos;
}

/* From 1 for Monday to 7. */
static inline int64_t iso_day(int64_t days)
{
    return days + 3 - 7 * floor_divide(days + 3, 7) + 1;
}

extern const char *const day_names[7]; /* from Sunday */
extern const char *const month_names[12];

/* Months since the start of the year 0. */
static inline int64_t month_number(civil_date date)
{
    return 12 * date.year + date.month - 1;
}

static inline int64_t first_day_of_month(int64_t number)
{
    int64_t year = floor_divide(number, 12);
    return days_from_civil((civil_date){year, (int)(number - 12 * year) + 1, 1});
}

/* Writes a date, time, timestamp or duration, rounded down to its unit. */
lks_status give_moment(kernel_call *call, size_t row, int128 nanos);

/* date_trunc, in the query's zone, in place. */
lks_status bind_period_start(binder *self, const bound_expression **node, lks_period period);

/* The period that a constant string names. */
lks_status resolve_period(const call_binding *call, lks_period *period);

static inline bool bounds_have_both_ends(const bounds *known)
{
    return known->min.kind != VALUE_NULL && known->max.kind != VALUE_NULL;
}

/* The bounds of a timestamp after from `least` to `most` of its units are added. */
bounds bounds_moved(const bounds *known, int128 least, int128 most);

typedef struct zone_change_options {
    const time_zone *zone;
    /* Optional: the instant that a local time was cut from, whose offset it then prefers. */
    const bound_expression *source;
    bool is_try;
} zone_change_options;

/* Turns an instant into the zone's local time, or a date or local time into an instant, in place.
 */
lks_status bind_zone_change(binder *self, zone_change_options how, const bound_expression **node);

#endif
