/* Scanning chosen parts of a request's files. */
#ifndef LKS_OPERATOR_NARROWING_H
#define LKS_OPERATOR_NARROWING_H

#include "scan/scan.h"

typedef struct file_range {
    size_t file;
    row_range rows;
} file_range;

/* Narrows `request`, which has been summarized, to the rows that lie in `ranges`. These are in
 * order, and may overlap. `*origins`, which is optional, gets each remaining file's former index.
 */
lks_status request_keep_ranges(scan_request *request, const file_range *ranges, size_t count,
                               arena *memory, const size_t **origins, lks_error *error);

/* Narrows `request` to the rows that also pass `filter`, which must be pure. */
lks_status request_add_filter(scan_request *request, const predicate *filter, arena *memory,
                              lks_error *error);

/* Drops the outputs that are not `is_kept`. `*places` gets the new index of each one that is. */
lks_status request_keep_outputs(scan_request *request, const bool *is_kept, arena *memory,
                                const size_t **places, lks_error *error);

/* Puts ranges in the order of files and rows. */
void file_ranges_sort(file_range *ranges, size_t count);

/* A number that orders a table's rows, for the first 2^24 files and 2^40 rows of each. */
static inline uint64_t row_position(size_t file, uint64_t row)
{
    return ((uint64_t)file << 40) + row;
}

#endif
