/* Rows of batches in memory, given out in sorted order as new batches. */
#ifndef LKS_OPERATOR_SORT_ORDERING_H
#define LKS_OPERATOR_SORT_ORDERING_H

#include "operator/sort/radix.h"

enum { MAX_BATCHES_AT_ONCE = 16 };

/* The memory that it takes to sort a row. */
#define ROOM_PER_ROW (2 * sizeof(sort_entry))

/* Zero it, then set the first three members. */
typedef struct ordering {
    const row_order *order;
    const operator_setting *setting;
    size_t batch_bytes;  /* about the size of a batch that it makes */
    size_t hidden_count; /* optional: the last columns, which its batches leave out */

    const batch *batches;
    size_t batch_count;
    buffer entries, arrays;
    size_t count, next, batch_rows;
    batch ready[MAX_BATCHES_AT_ONCE];
    size_t ready_count, next_ready;
} ordering;

/* Sorts the rows in `ranges[i]` of each of `batches`, or all of them without ranges, and keeps the
 * first `limit`. Ties stay in order. The batches must all have columns, and stay as they are until
 * the rows are all given out. */
lks_status ordering_start(ordering *sorted, const batch *batches, const row_range *ranges,
                          size_t batch_count, uint64_t limit, lks_error *error);

/* Fills `rows`, which is zeroed, or leaves it so at the end. */
lks_status ordering_next(ordering *sorted, batch *rows, lks_error *error);
void ordering_free(ordering *sorted);

#endif
