/* A stable sort of any number of rows, which spills to temporary files past its share of memory. */
#ifndef LKS_OPERATOR_SORT_SORT_H
#define LKS_OPERATOR_SORT_SORT_H

#include "operator/sort/row_order.h"
#include "operator/source.h"

typedef struct sorter sorter;

/* Only the first `limit` rows, one or more, are wanted. The sorter lives in the setting's arena. */
lks_status sorter_new(sorter **result, row_order order, uint64_t limit,
                      const operator_setting *setting, lks_error *error);
void sorter_free(sorter *state); /* accepts NULL */

/* Adds all that the source gives. Its vectors are not coded. */
lks_status sorter_add(sorter *state, row_source *source, lks_error *error);

/* Points to the last row within the limit so far. `*rows` is NULL while that is not known. */
lks_status sorter_cutoff(sorter *state, const batch **rows, size_t *row, lks_error *error);

/* As a batch source's `next`; after it, no more can be added. It may give more than the limit. */
lks_status sorter_next(sorter *state, batch *rows, lks_error *error);

lks_status source_sort(row_source **source, row_order order, uint64_t limit,
                       const operator_setting *setting, lks_error *error);

/* Lets a sort that has not started leave out its last `count` columns, which are not all of them.
 */
void source_sort_hide(row_source *sort, size_t count);

#endif
