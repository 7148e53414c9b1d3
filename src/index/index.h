/* Value indexes. Bounds rule out nothing when a column's values are scattered over all the
 * files, so an index maps each value to its files and rows. One is either *resident*, built in
 * memory for one file (file_index.h), or stored beside the table in *segments* (segment.h).
 *
 * A *probe* is a leaf of the filter that an index can answer. An answer counts only for the very
 * version of the file that was indexed, its *identity*; any other file is scanned as usual. This
 * header is what the planner calls. */
#ifndef LKS_INDEX_INDEX_H
#define LKS_INDEX_INDEX_H

#include "table/table.h"

typedef struct index_request {
    table_files *chosen;
    const expression *filter; /* NULL is all rows */
    unsigned disabled_stages;
    bool wants_one_count; /* all that the query asks is how many rows pass */
    monitor *watch;
    arena *memory; /* of the query's run */
    query_clock clock;
} index_request;

typedef struct index_result {
    /* What table_files_schema would give for the chosen files, or NULL when no index applies. */
    const field *schema;
    /* In place of the chosen ones, for the filter as it binds to that schema and no other. Files
     * with no match are gone, and others may have `only_rows` and `all_match`. For one count, the
     * `row_count` of a file with `all_match` may be just that of its matches. */
    file_list files;
    size_t dropped_count;
} index_result;

/* Takes out of the table's stored indexes the values that its current files do not hold. */
lks_status index_purge_stored(lks_table *table, lks_error *error);

/* Call it in place of table_files_schema: indexes know their files' schemas, and spare it most of
 * the footers. It is quick when the table has no index. */
lks_status index_apply(const index_request *request, index_result *result, lks_error *error);

#endif
