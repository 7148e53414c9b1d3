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
} index_call;

/* Looks at every file as it is now, and finds the column. */
lks_status index_call_find_column(index_call *call, lks_error *error);

lks_status index_call_store(index_call *call, lks_error *error);
lks_status index_call_remove(index_call *call, lks_error *error);

/* Writes one segment for the files with these numbers. */
lks_status segment_write(index_call *call, const index_folder *folder, const segment_prefix *prefix,
                         const size_t *numbers, size_t count, lks_error *error);

#endif
