/* Indexes in memory: finding them in the cache, and building those that are missing. */
#ifndef LKS_INDEX_RESIDENT_H
#define LKS_INDEX_RESIDENT_H

#include "index/file_index.h"
#include "index/identity.h"

typedef struct resident {
    shared head;
    digest content; /* of the file that it was built from */
    bool is_too_large;
    file_index index;
    size_t size;
    table_indexes *owner;
} resident;

typedef struct resident_set {
    /* Set by the caller. */
    column_ref column;
    const lks_collation *collation;
    const bool *not_needed; /* by file; optional */

    resident **by_file; /* references, or NULL for a file that has no index */
    size_t file_count, built_count;
    lks_error failure; /* of some file that could not be indexed, or LKS_OK */
} resident_set;

/* Of threads that need the same indexes at once, one builds them, on all the context's threads.
 * Release the set even when this fails. */
lks_status resident_set_acquire(resident_set *set, const index_scope *scope,
                                const known_files *files, lks_error *error);
void resident_set_release(resident_set *set);

/* A file's index, or NULL. */
static inline const file_index *resident_index(const resident_set *set, size_t file)
{
    const resident *held = set->by_file ? set->by_file[file] : NULL;
    return held && !held->is_too_large ? &held->index : NULL;
}

#endif
