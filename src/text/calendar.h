/* The proleptic Gregorian calendar, and dates and times as people write them. */
#ifndef LKS_TEXT_CALENDAR_H
#define LKS_TEXT_CALENDAR_H

#include "base/text.h"
#include "base/util.h"
#include "lakesift/field.h"
#include "lakesift/filter.h"

enum { SECONDS_PER_DAY = 86400, NANOS_PER_SECOND = 1000000000 };
#define NANOS_PER_DAY ((int64_t)SECONDS_PER_DAY * NANOS_PER_SECOND)

typedef struct civil_date {
    int64_t year;
    int month, day; /* from 1 */
} civil_date;

/* A span of the calendar, as Arrow stores it. */
typedef struct calendar_interval {
    int32_t months, days;
    int64_t nanos;
} calendar_interval;

/* Days count from 1970-01-01. Both serve any day that a 64-bit count of seconds reaches. */
int64_t days_from_civil(civil_date date);
civil_date civil_from_days(int64_t days);

/* What the Julian calendar calls that day. Its year 0 is 1 BC too. */
civil_date civil_from_julian_days(int64_t days);

/* Rounds down, for a positive divisor. */
static inline int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static inline int128 floor_divide_wide(int128 number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* All the nanoseconds of an lks_timestamp or an lks_duration. */
static inline int128 join_nanos(int64_t seconds, int32_t nanos)
{
    return (int128)seconds * NANOS_PER_SECOND + nanos;
}

/* 0 for what is not a unit. */
int64_t nanos_in_unit(lks_time_unit unit);

/* The nanoseconds in a period of up to a day, else 0. */
int64_t period_nanos(lks_period period);

/* For a period of a day or more: the first day of the one that holds `days`, and of the next. */
int64_t period_first_day(lks_period period, int64_t days);
int64_t period_next_day(lks_period period, int64_t days);

/* "day", "month" and so on. */
const char *period_name(lks_period period);

/* Reads `2024-03-09`, `2024/3/9`, `20240309`, `9 March 2024` or `Mar 9, 2024`, then optionally a
 * time and an offset, as nanoseconds since 1970 in UTC. `*inexact`, which may be NULL, says that
 * digits past the nanosecond were dropped; if it is NULL they are refused. */
bool calendar_parse_instant(lks_str text, int128 *nanos, bool *inexact);

/* The same, which also says whether the text has an offset, or names UTC. */
bool calendar_parse_timestamp(lks_str text, int128 *nanos, bool *inexact, bool *has_offset);

/* The same, as the time that is written, whatever its offset. */
bool calendar_parse_local(lks_str text, int128 *nanos, bool *inexact);

/* Whether `text` starts with a date such as `03/09/2024`, which could be either of two days. */
bool calendar_is_ambiguous(lks_str text);

/* Reads `14:05`, `14:05:09.25` or `2:05 pm` as nanoseconds since midnight. */
bool calendar_parse_time(lks_str text, int128 *nanos, bool *inexact);

/* `2024-03-09`, `14:05:09.250` and `2024-03-09 14:05:09.250`. A fraction has 3, 6 or 9 digits, and
 * is left out when it is zero. */
void calendar_add_date(text_builder *text, int64_t days);
void calendar_add_time(text_builder *text, int128 nanos);
void calendar_add_instant(text_builder *text, int128 nanos);

#endif
