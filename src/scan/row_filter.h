/* Running a row group's filter on a window of rows. Each conjunct decodes its columns only for the
 * rows that the ones before it passed, and the order adapts to their cost and effect. */
#ifndef LKS_SCAN_ROW_FILTER_H
#define LKS_SCAN_ROW_FILTER_H

#include "scan/group_columns.h"

/* The filter works on this many rows at a time, so that their values stay in a core's cache. */
enum { WINDOW_ROWS = 2 * KERNEL_BLOCK };

typedef struct row_filter row_filter;

/* One serves the row groups of a file in turn. */
lks_status row_filter_new(row_filter **result, scan_setup *setup, lks_error *error);
void row_filter_free(row_filter *filter);
lks_status row_filter_start(row_filter *filter, group_columns *columns, lks_error *error);

/* The rows that are best taken at a time, at most WINDOW_ROWS. */
size_t row_filter_window_rows(const row_filter *filter);

/* Whether the slot is read window by window, and so must be output through this filter. */
bool row_filter_reads(const row_filter *filter, size_t slot);

/* Narrows `rows`, which span at most WINDOW_ROWS, to those that match. Unless `needs_picks`, only
 * their count is valid. `*is_hopeless` is set when a dictionary shows that no row of the row group
 * can match. `undecided` is the row group's filter, or what is left of it for these rows, which may
 * be TRUE. */
lks_status row_filter_run(row_filter *filter, row_request *rows, const predicate *undecided,
                          bool needs_picks, workspace *scratch, bool *is_hopeless,
                          lks_error *error);

/* Appends `count` of the rows that the last run left, from the `first` on, to the outputs that the
 * filter reads. */
lks_status row_filter_output(row_filter *filter, const row_request *rows, size_t first,
                             size_t count, workspace *scratch, batch *result, lks_error *error);

#endif
