/* Patterns of paths, matched one name at a time while folders are listed. `*`, `?` and `[a-z]`
 * match within a name, and a part that is just two stars matches any number of folders. */
#ifndef LKS_TABLE_GLOB_H
#define LKS_TABLE_GLOB_H

#include "base/arena.h"
#include "lakesift/value.h"

/* A zeroed pattern matches all that is in a folder. */
typedef struct glob_pattern {
    const char **parts;
    size_t part_count;
} glob_pattern;

/* Bit i is set when the names so far match the first i parts. With the bit for all of the parts
 * set, whatever lies below matches. 0 is no match. */
typedef uint64_t glob_state;

bool path_is_glob(const char *path);

/* Splits a path into the folder before its first wildcard, and the pattern of the rest. */
lks_status glob_parse(const char *path, arena *memory, const char **folder, glob_pattern *pattern,
                      lks_error *error);

glob_state glob_start(const glob_pattern *pattern);

/* A hidden name matches only a part that starts with the same character. */
glob_state glob_step(const glob_pattern *pattern, glob_state state, lks_str name, bool is_hidden);

static inline bool glob_is_match(const glob_pattern *pattern, glob_state state)
{
    return state >> pattern->part_count & 1;
}

/* Whether the last part spells out that ending, as `*.pqt` does `.pqt`. */
bool glob_ends_with(const glob_pattern *pattern, const char *ending);

#endif
