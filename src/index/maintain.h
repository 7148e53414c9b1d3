/* Building and removing indexes on request. */
#ifndef LKS_INDEX_MAINTAIN_H
#define LKS_INDEX_MAINTAIN_H

#include "index/identity.h"
#include "lakesift/index.h"

/* One public call, on all of the table's files. */
typedef struct index_call {
    index_scope scope;
    const char *name;
    const lks_index_options *options;
    table_files all;
    known_files files;
    column_ref column;
    lks_index_stats stats;

    /* Of a stored index. */
    index_folder *folder;  /* a reference, or NULL */
    segment_prefix prefix; /* of the column */
    store_access access;   /* of what is written */
} index_call;

/* Looks at every file as it is now, and finds the column. */
lks_status index_call_find_column(index_call *call, lks_error *error);

lks_status index_call_store(index_call *call, lks_error *error);
lks_status index_call_purge_stored(index_call *call, lks_error *error);
lks_status index_call_remove(index_call *call, lks_error *error);

/* Sets `access` to those who can read all of the files. */
lks_status index_call_find_access(index_call *call, lks_error *error);

/* Leaves in the folder no value, of any column, that is not in the files as they are now. */
lks_status index_call_purge(index_call *call, lks_error *error);

/* Each writes one segment for the files with these numbers: from their rows, or from those that
 * `old` has for them. If one of the files has changed meanwhile, it leaves nothing, and fails with
 * LKS_ERROR_CHANGED. */
lks_status segment_write(index_call *call, const size_t *numbers, size_t count, lks_error *error);
lks_status segment_copy(index_call *call, const segment_prefix *prefix, const segment *old,
                        const size_t *numbers, size_t count, lks_error *error);

/* Removes both objects of the segment that `entry` is one of. */
lks_status segment_remove(const index_call *call, const folder_entry *entry, lks_error *error);

#endif
