/* Reading any of a scan's columns from one row group: stored, absent, or the file's own constants.
 */
#ifndef LKS_SCAN_GROUP_COLUMNS_H
#define LKS_SCAN_GROUP_COLUMNS_H

#include "parquet/read/leaf_reader.h"
#include "scan/group_plan.h"

typedef struct group_columns {
    const group_plan *plan;
    prefetch *fetched;
    leaf_reader *leaves; /* by part */
    vector *staged;      /* by slot, if any needs one; see `projection.staged` */
    size_t size_limit;   /* see `vector.size_limit` */
} group_columns;

/* Reads nothing yet. Free it even when this fails. */
lks_status group_columns_init(group_columns *columns, const group_plan *plan, row_range morsel,
                              prefetch *fetched, arena *memory, lks_error *error);
void group_columns_free(group_columns *columns);

/* Appends rows that come after those read before from that slot. */
lks_status group_columns_read(group_columns *columns, size_t slot, const row_request *rows,
                              bool allow_codes, workspace *scratch, vector *values,
                              lks_error *error);

/* The same for several of the scan's output slots, into their vectors in `result`, on any threads
 * that are idle. With `is_last`, each leaf's memory is freed for the next to reuse. */
lks_status group_columns_read_outputs(group_columns *columns, const size_t *slots, size_t count,
                                      const row_request *rows, bool is_last, workspace *scratch,
                                      batch *result, lks_error *error);

/* Asks for the bytes that those rows of a slot need. */
lks_status group_columns_want(group_columns *columns, size_t slot, const row_request *rows,
                              lks_error *error);

/* Fetches what was asked for if a batch of requests beats reading page by page. */
lks_status group_columns_fetch(group_columns *columns, lks_error *error);

#endif
