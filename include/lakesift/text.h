/* Decimals, dates and times: as text, from text, and as one another. No call depends on the locale
 * or on the machine's time zone.
 *
 *     printf("%s on %s\n", lks_format_decimal(row->total).text, lks_format_date(row->day).text);
 *
 * A conversion is exact, or fails with LKS_ERROR_SCHEMA, unless it says that it rounds. */
#ifndef LAKESIFT_TEXT_H
#define LAKESIFT_TEXT_H

#include "lakesift/field.h"

/* NUL-terminated. That of a call's result lasts until the end of the statement. */
typedef struct lks_text {
    char text[128];
} lks_text;

LKS_API lks_text lks_format_decimal(lks_decimal number);     /* -12.50 */
LKS_API lks_text lks_format_double(double number);           /* the fewest digits that read back */
LKS_API lks_text lks_format_date(lks_date date);             /* 2024-03-09 */
LKS_API lks_text lks_format_time(lks_time elapsed);          /* 14:05:09.250 */
LKS_API lks_text lks_format_timestamp(lks_timestamp moment); /* 2024-03-09 14:05:09.250 */
LKS_API lks_text lks_format_duration(lks_duration span);     /* -PT90.500S */
LKS_API lks_text lks_format_uuid(lks_uuid uuid);

/* Each reads what the call above writes, and all that a filter takes, such as `9 March 2024` or
 * `1.5 h`. A decimal gets the scale that it is written with, and has up to 38 digits. A timestamp
 * that has an offset is moved to UTC. */
LKS_API lks_status lks_parse_decimal(const char *text, lks_decimal *number, lks_error *error);
LKS_API lks_status lks_parse_date(const char *text, lks_date *date, lks_error *error);
LKS_API lks_status lks_parse_time(const char *text, lks_time *elapsed, lks_error *error);
LKS_API lks_status lks_parse_timestamp(const char *text, lks_timestamp *moment, lks_error *error);
LKS_API lks_status lks_parse_duration(const char *text, lks_duration *span, lks_error *error);
LKS_API lks_status lks_parse_uuid(const char *text, lks_uuid *uuid, lks_error *error);

/* Between a decimal and a count of its `scale`th decimal place: 1999 at the scale 2 is 19.99. */
LKS_API lks_decimal lks_decimal_from_int(int64_t count, int32_t scale);
LKS_API lks_status lks_decimal_to_int(lks_decimal number, int32_t scale, int64_t *count,
                                      lks_error *error);

/* The first gives the nearest double. The second rounds the digits that lks_format_double writes,
 * with halves away from zero, so 1.005 at the scale 2 is 1.01. */
LKS_API double lks_decimal_to_double(lks_decimal number);
LKS_API lks_status lks_decimal_from_double(double real, int32_t scale, lks_decimal *number,
                                           lks_error *error);

LKS_API lks_status lks_decimal_rescale(lks_decimal number, int32_t scale, lks_decimal *result,
                                       lks_error *error);

/* Negative, zero or positive, whatever the scales. */
LKS_API int lks_decimal_compare(lks_decimal a, lks_decimal b);

LKS_API lks_ymd lks_date_to_ymd(lks_date date);
LKS_API lks_status lks_date_from_ymd(lks_ymd given, lks_date *date, lks_error *error);
LKS_API lks_status lks_time_to_hms(lks_time elapsed, lks_hms *result, lks_error *error);
LKS_API lks_status lks_time_from_hms(lks_hms given, lks_time *elapsed, lks_error *error);

/* Between a timestamp and its date and time of day. */
LKS_API lks_timestamp lks_timestamp_join(lks_date date, lks_time elapsed);
LKS_API lks_status lks_timestamp_split(lks_timestamp moment, lks_date *date, lks_time *elapsed,
                                       lks_error *error);

/* Between an instant and what the clocks of a zone such as "Europe/Paris" show then. A reading that
 * came twice has the later offset, and one that was skipped has the earlier. */
LKS_API lks_status lks_timestamp_to_local(lks_timestamp instant, const char *zone,
                                          lks_timestamp *local, lks_error *error);
LKS_API lks_status lks_timestamp_from_local(lks_timestamp local, const char *zone,
                                            lks_timestamp *instant, lks_error *error);

/* Between these types and a count of units, which for a timestamp starts at 1970. */
LKS_API lks_timestamp lks_timestamp_from_units(int64_t count, lks_time_unit unit);
LKS_API lks_status lks_timestamp_to_units(lks_timestamp moment, lks_time_unit unit, int64_t *count,
                                          lks_error *error);
LKS_API lks_duration lks_duration_from_units(int64_t count, lks_time_unit unit);
LKS_API lks_status lks_duration_to_units(lks_duration span, lks_time_unit unit, int64_t *count,
                                         lks_error *error);

/* Whole columns, at the speed and in the forms of the command line. */

enum { LKS_FORMAT_SLACK = 32 };

/* The most text that one value of a type makes. It is 0 unless the type is a number, a date, a
 * time, a timestamp, a duration, an interval or a UUID. */
LKS_API size_t lks_format_longest(const lks_column_type *type);

/* Writes values of such a type, which lie as they do in Arrow, one after another, and sets `ends`
 * to where the text of each ends. `text` needs LKS_FORMAT_SLACK bytes more than the longest text.
 * A decimal has 32 bytes if `byte_width` says so or it has over 38 digits, and otherwise 16. A
 * timestamp has `separator` after its date, and ends in `Z` unless it is local. */
LKS_API void lks_format_values(const lks_column_type *type, char separator, const void *values,
                               size_t count, char *text, size_t *ends);

#endif
