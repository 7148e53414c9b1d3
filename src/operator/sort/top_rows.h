/* The rows that a top-k has chosen. Their keys are at hand, so only their other columns are read.
 */
#ifndef LKS_OPERATOR_SORT_TOP_ROWS_H
#define LKS_OPERATOR_SORT_TOP_ROWS_H

#include "operator/sort/sort.h"

typedef struct top_rows_spec {
    sorter *best;          /* its columns are the keys, then the rows' positions */
    uint64_t count;        /* the most that are wanted */
    const size_t *outputs; /* for each key: the request's output that it is, or NO_COLUMN */
    size_t key_count;
} top_rows_spec;

/* Narrows `request` to the top rows, and counts them. With `joiner` it may also take outputs away;
 * `*joiner` then gets a source that puts them back, whose input is to be the request's scan. Close
 * it even when this fails. */
lks_status request_keep_top_rows(scan_request *request, const top_rows_spec *spec,
                                 const operator_setting *setting, row_source **joiner,
                                 size_t *count, lks_error *error);

#endif
