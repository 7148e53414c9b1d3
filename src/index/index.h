/* What value indexes offer the planner. Both calls are quick when a table has none. */
#ifndef LKS_INDEX_INDEX_H
#define LKS_INDEX_INDEX_H

#include "table/table.h"

typedef struct index_request {
    table_files *chosen;
    const lks_filter *filter; /* NULL is all rows */
    unsigned disabled_stages;
    monitor *watch;
    arena *memory; /* of the query's run */
} index_request;

/* Counts the rows of the chosen files that pass the filter, if indexes alone can. It needs no
 * schema and opens no file, so it goes before table_files_schema. */
lks_status index_try_count(const index_request *request, bool *answered, uint64_t *count,
                           lks_error *error);

/* Drops the chosen files that hold no match, and gives others `only_rows` and `all_match`. `bound`
 * is the request's filter as the scan will run it. A file that has `only_rows` keeps within them.
 */
lks_status index_narrow(const index_request *request, const predicate *bound,
                        const column_set *columns, lks_error *error);

#endif
