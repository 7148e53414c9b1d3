/* Named time zones. A zone is a list of *changes* of its offset from UTC, which cut time into
 * *spans*. An *instant* counts from 1970 in UTC, and a *local* time is what the zone's clocks show.
 * A zone is read once, never changes, and lasts as long as the process. */
#ifndef LKS_TEXT_TIME_ZONE_H
#define LKS_TEXT_TIME_ZONE_H

#include "text/calendar.h"

enum { MAX_ZONE_NAME = 64 };

typedef struct time_zone time_zone;

/* Finds a name of tzdata, such as `Europe/Paris`. An unknown one is LKS_ERROR_QUERY. */
lks_status time_zone_find(lks_str name, const time_zone **zone, lks_error *error);

const time_zone *time_zone_utc(void);
const char *time_zone_name(const time_zone *zone);

/* The seconds from `first` to just before `end` have this offset. A zeroed span is empty. */
typedef struct zone_span {
    int64_t first, end;
    int32_t offset; /* seconds east of UTC */
} zone_span;

/* A local time that came twice has the later offset, and one that was skipped has the earlier. The
 * span may be cut short, even to nothing. */
zone_span time_zone_span(const time_zone *zone, int64_t seconds, bool is_local);

/* For many times in turn. `last` starts zeroed, and serves one zone in one direction. */
static inline int32_t time_zone_offset(const time_zone *zone, int64_t seconds, bool is_local,
                                       zone_span *last)
{
    if (UNLIKELY(seconds < last->first || seconds >= last->end))
        *last = time_zone_span(zone, seconds, is_local);
    return last->offset;
}

/* The same for one time, in nanoseconds both ways. */
int64_t time_zone_offset_nanos(const time_zone *zone, int128 nanos, bool is_local);

/* calendar_parse_instant, for which a text without an offset is a local time. */
bool time_zone_parse_instant(const time_zone *zone, lks_str text, int128 *nanos, bool *inexact);

/* Writes `+05`, `-03:30` or `-04:56:02`, and returns the end. */
enum { MAX_OFFSET_TEXT = 9 };
char *write_zone_offset(char *out, int32_t seconds);

#endif
