/* Finding the item of some rank without sorting them all. */
#ifndef LKS_OPERATOR_SELECTION_H
#define LKS_OPERATOR_SELECTION_H

#include "operator/words.h"

/* Puts at `rank` the item that a sort would, with none larger before it and none smaller after.
 * Items are words, or with `values` the numbers of its rows, which are not null. */
void select_rank(uint64_t *items, size_t count, size_t rank, const vector *values);

#endif
