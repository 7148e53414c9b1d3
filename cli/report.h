/* Phrases for saying what a write has done. */
#ifndef LKS_CLI_REPORT_H
#define LKS_CLI_REPORT_H

#include "common.h"

typedef struct phrase {
    char text[64];
} phrase;

/* Such as "1 file" and "2 files". */
static inline phrase counted(uint64_t count, const char *noun)
{
    phrase result;
    (void)snprintf(result.text, sizeof result.text, "%" PRIu64 " %.24s%s", count, noun,
                   count == 1 ? "" : "s");
    return result;
}

/* These two are empty where they have nothing to say. */
static inline phrase in_partitions(uint64_t count)
{
    phrase result = {""};
    if (count > 0)
        (void)snprintf(result.text, sizeof result.text, " in %.48s",
                       counted(count, "partition").text);
    return result;
}

static inline phrase as_version(const lks_write_stats *stats, bool is_dry_run)
{
    phrase result = {""};
    if (stats->version >= 0 && !is_dry_run)
        (void)snprintf(result.text, sizeof result.text, "; the table is at version %" PRId64,
                       stats->version);
    return result;
}

#endif
