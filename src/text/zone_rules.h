/* What cctz reads from the system's tzdata. */
#ifndef LKS_TEXT_ZONE_RULES_H
#define LKS_TEXT_ZONE_RULES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct zone_change {
    int64_t at;     /* seconds since 1970 in UTC */
    int32_t offset; /* from then on */
} zone_change;

typedef enum { RULES_READ, RULES_UNKNOWN, RULES_NO_LIBRARY, RULES_NO_MEMORY } rules_outcome;

/* Lists up to `*count` changes, and sets it to their number. The first stands for the beginning of
 * time. A yearly rule is listed for 400 years. `name` is opened as a path, so check it first. */
rules_outcome zone_rules_read(const char *name, zone_change *changes, size_t *count);

#ifdef __cplusplus
}
#endif

#endif
