#include "text/zone_rules.h"

#include <cctz/time_zone.h>
#include <new>

static cctz::time_point<cctz::seconds> point_at(int64_t seconds)
{
    return cctz::time_point<cctz::seconds>(cctz::seconds(seconds));
}

rules_outcome zone_rules_read(const char *name, zone_change *changes, size_t *count)
try {
    /* A wholly static program may lack cctz; see cmake/features/zones.cmake. */
    auto *volatile load = &cctz::load_time_zone;
    cctz::time_zone zone;
    if (!load)
        return RULES_NO_LIBRARY;
    if (!load(name, &zone))
        return RULES_UNKNOWN;
    int64_t at = -(INT64_C(1) << 40);
    for (size_t used = 0; used < *count;) {
        int32_t offset = zone.lookup(point_at(at)).offset;
        changes[used++] = {at, offset};
        cctz::time_zone::civil_transition next;
        if (!zone.next_transition(point_at(at), &next)) {
            *count = used;
            return RULES_READ;
        }
        at = next.from - cctz::civil_second(1970) - offset;
    }
    return RULES_UNKNOWN;
} catch (const std::bad_alloc &) {
    return RULES_NO_MEMORY;
}
