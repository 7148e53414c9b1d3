#include "text/time_zone.h"

#include "text/reader.h"
#include "text/zone_rules.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_CHANGES = 4096 };

/* The calendar repeats itself after this long, weekdays included. */
#define FOUR_CENTURIES (INT64_C(146097) * SECONDS_PER_DAY)

struct time_zone {
    char name[MAX_ZONE_NAME + 1];
    const zone_change *changes;
    size_t count;
    const time_zone *next;
};

static const time_zone utc = {"UTC", &(const zone_change){0}, 1, NULL};

/* Two threads may each add the same zone, which does no harm. */
static _Atomic(const time_zone *) known_zones = &utc;

const time_zone *time_zone_utc(void)
{
    return &utc;
}

const char *time_zone_name(const time_zone *zone)
{
    return zone->name;
}

/* With no dot, colon or leading slash, a name stays within tzdata's folder. Its one link to
 * elsewhere is `localtime`. */
static bool is_safe_name(lks_str name)
{
    bool starts_part = true;
    for (size_t i = 0; i < MIN(name.size, MAX_ZONE_NAME); i++) {
        char next = name.data[i];
        bool may_follow = ascii_is_digit(next) || (next && strchr("/_+-", next));
        if (!ascii_is_letter(next) && (starts_part || !may_follow))
            return false;
        starts_part = next == '/';
    }
    return !starts_part && name.size <= MAX_ZONE_NAME && !ascii_equals(name, "localtime");
}

static rules_outcome read_rules(const char *name, zone_change *changes, size_t *count)
{
    *count = MAX_CHANGES;
#ifdef LKS_TIME_ZONES
    return zone_rules_read(name, changes, count);
#else
    (void)name;
    memset(changes, 0, sizeof *changes);
    return RULES_NO_LIBRARY;
#endif
}

/* `America/New_York`, or with `is_all` `EST`. */
static void capitalize(char *name, bool is_all)
{
    for (char *at = name; *at; at++) {
        bool is_capital = is_all || at == name || !ascii_is_letter(at[-1]);
        *at = (char)(ascii_lower(*at) - (is_capital && ascii_is_letter(*at) ? 'a' - 'A' : 0));
    }
}

static rules_outcome read_zone(lks_str name, time_zone *zone, zone_change *changes)
{
    memcpy(zone->name, name.data, name.size);
    rules_outcome outcome = read_rules(zone->name, changes, &zone->count);
    for (int attempt = 0; outcome == RULES_UNKNOWN && attempt < 2; attempt++) {
        capitalize(zone->name, attempt == 1);
        outcome = read_rules(zone->name, changes, &zone->count);
    }
    return outcome;
}

static rules_outcome add_zone(lks_str name, const time_zone **result)
{
    time_zone found = {0};
    zone_change *changes = malloc(MAX_CHANGES * sizeof *changes);
    rules_outcome outcome = changes ? read_zone(name, &found, changes) : RULES_NO_MEMORY;
    size_t size = found.count * sizeof *changes;
    time_zone *zone = outcome == RULES_READ ? malloc(sizeof *zone + size) : NULL;
    if (zone) {
        *zone = found;
        zone->changes = memcpy(zone + 1, changes, size);
        while (!atomic_compare_exchange_weak(&known_zones, &zone->next, zone))
            continue;
    }
    free(changes);
    *result = zone;
    return outcome == RULES_READ && !zone ? RULES_NO_MEMORY : outcome;
}

lks_status time_zone_find(lks_str name, const time_zone **zone, lks_error *error)
{
    for (*zone = atomic_load(&known_zones); *zone; *zone = (*zone)->next) {
        if (ascii_equals(name, (*zone)->name))
            return LKS_OK;
    }
    int shown = (int)MIN(name.size, MAX_ZONE_NAME);
    switch (is_safe_name(name) ? add_zone(name, zone) : RULES_UNKNOWN) {
    case RULES_READ:
        return LKS_OK;
    case RULES_UNKNOWN:
        return FAIL(error, LKS_ERROR_QUERY,
                    "no time zone \"%.*s\" in the system's tzdata; a name is like Europe/Paris",
                    shown, shown ? name.data : "");
    case RULES_NO_LIBRARY:
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "the time zone \"%.*s\" needs cctz, which this program was built without",
                    shown, name.data);
    default:
        return FAIL_MEMORY(error);
    }
}

static int64_t start_of(const time_zone *zone, size_t index, bool is_local)
{
    return zone->changes[index].at + (is_local ? zone->changes[index].offset : 0);
}

zone_span time_zone_span(const time_zone *zone, int64_t seconds, bool is_local)
{
    /* Only a yearly rule has changes listed as far as 2370, and it goes on for ever. */
    int64_t last = start_of(zone, zone->count - 1, is_local);
    if (last > FOUR_CENTURIES && seconds >= last) {
        int64_t alike = last - FOUR_CENTURIES + (seconds - last) % FOUR_CENTURIES;
        return (zone_span){seconds, seconds, time_zone_span(zone, alike, is_local).offset};
    }
    size_t low = 0;
    for (size_t size = zone->count; size > 1; size -= size / 2)
        low += start_of(zone, low + size / 2, is_local) <= seconds ? size / 2 : 0;
    return (zone_span){low > 0 ? start_of(zone, low, is_local) : INT64_MIN,
                       low + 1 < zone->count ? start_of(zone, low + 1, is_local) : INT64_MAX,
                       zone->changes[low].offset};
}

int64_t time_zone_offset_nanos(const time_zone *zone, int128 nanos, bool is_local)
{
    int128 seconds = floor_divide_wide(nanos, NANOS_PER_SECOND);
    int64_t nearest = (int64_t)MAX(MIN(seconds, INT64_MAX), INT64_MIN);
    return (int64_t)time_zone_span(zone, nearest, is_local).offset * NANOS_PER_SECOND;
}

bool time_zone_parse_instant(const time_zone *zone, lks_str text, int128 *nanos, bool *inexact)
{
    bool has_offset;
    if (!calendar_parse_timestamp(text, nanos, inexact, &has_offset))
        return false;
    *nanos -= has_offset ? 0 : time_zone_offset_nanos(zone, *nanos, true);
    return true;
}

char *write_zone_offset(char *out, int32_t seconds)
{
    int32_t rest = abs(seconds);
    for (int32_t unit = 3600; unit == 3600 || rest > 0; unit /= 60) {
        *out++ = (char)(unit < 3600 ? ':' : seconds < 0 ? '-' : '+');
        *out++ = (char)('0' + rest / unit / 10);
        *out++ = (char)('0' + rest / unit % 10);
        rest %= unit;
    }
    return out;
}
