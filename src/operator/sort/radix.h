/* A stable, parallel radix sort of rows, most significant digit first. */
#ifndef LKS_OPERATOR_SORT_RADIX_H
#define LKS_OPERATOR_SORT_RADIX_H

#include "operator/sort/row_order.h"
#include "operator/source.h"

/* Sorts fewer than 2^32 entries, which name rows of `batches`. Their words are scratch, and so
 * are `count` more entries after them. Only the first `wanted` are sure to be in order. */
lks_status radix_sort(const row_order *order, const batch *batches, size_t batch_count,
                      sort_entry *entries, size_t count, size_t wanted,
                      const operator_setting *setting, lks_error *error);

#endif
