/* Finding rows in a stored index: an ordinary scan of its values, under the query's own leaf. */
#ifndef LKS_INDEX_SEGMENT_SEARCH_H
#define LKS_INDEX_SEGMENT_SEARCH_H

#include "expr/predicate/column_test.h"
#include "index/segment.h"

/* The rows of one file that pass. */
typedef struct found_rows {
    uint64_t count;
    uint64_t *rows; /* in no order; NULL if they were only counted */
} found_rows;

/* For scanning the values of segments in `store`. */
file_source source_of_segments(const index_scope *scope, lks_store *store);

/* Whether `part` has the values of `column`. One that 0.1 made of dates or timestamps has, provided
 * that its unit is the column's and that it has none before 1900. */
bool segment_is_of_column(const index_scope *scope, lks_store *store, const segment *part,
                          column_ref column);

/* Gives one item for each of the segment's files, by number. With `most` 0 it only counts, and
 * otherwise it gives NULL if more rows than that pass. */
lks_status segment_search(const index_scope *scope, lks_store *store, const segment *part,
                          const column_test *test, uint64_t most, found_rows **by_number,
                          lks_error *error);

#endif
