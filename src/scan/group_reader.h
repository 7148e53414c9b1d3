/* Turning a range of one row group into rows of a batch: the filter runs window by window, and the
 * other columns are then read for the rows that passed. */
#ifndef LKS_SCAN_GROUP_READER_H
#define LKS_SCAN_GROUP_READER_H

#include "scan/row_filter.h"

/* A batch being filled. */
typedef struct filling {
    batch rows;
    uint64_t most_rows; /* it is full at this many, and may hold a window more */
    uint64_t row_limit; /* no more are wanted by the query */
    size_t window_rows;
    uint64_t to_skip; /* matches to drop first */
    uint64_t rows_seen;
    size_t size_limit; /* see `vector.size_limit` */
    workspace *scratch;
    lks_stats stats;
} filling;

/* A zeroed one is closed. It serves the row groups of one file in turn. */
typedef struct group_reader {
    const group_plan *plan;
    row_range left; /* within the row group */
    arena memory;
    group_columns columns;
    row_filter *filter;
    bool is_filtering, has_fetched;
    size_t *late_slots;
    size_t late_count;
    buffer window_picks, batch_picks;
} group_reader;

lks_status group_reader_open(group_reader *reader, const group_plan *plan, row_range rows,
                             prefetch *fetched, lks_error *error);

/* Leaves the row group, and keeps what the next can reuse. */
void group_reader_close(group_reader *reader);
void group_reader_free(group_reader *reader);

/* Appends some rows, perhaps none, and advances `left`. After a failure it can only be freed. */
lks_status group_reader_fill(group_reader *reader, filling *target, lks_error *error);

#endif
