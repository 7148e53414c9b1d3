/* The order of rows under sort keys. A row's keys are a series of 64-bit digits, which are made
 * only as far as it takes to tell the row from others. */
#ifndef LKS_OPERATOR_SORT_ROW_ORDER_H
#define LKS_OPERATOR_SORT_ROW_ORDER_H

#include "operator/words.h"

typedef struct sort_key {
    size_t column; /* not nested, and not coded */
    bool descending, nulls_first;
} sort_key;

typedef struct row_order {
    const sort_key *keys;
    size_t key_count;
} row_order;

/* A row of one of several batches, and one of its digits. */
typedef struct sort_entry {
    uint64_t word;
    uint32_t batch, row;
} sort_entry;

/* Which digit: a key's first says whether it is null. `key` is the number of keys past the last. */
typedef struct digit_place {
    uint32_t key, depth;
} digit_place;

void digits_load(const row_order *order, digit_place place, const batch *batches,
                 sort_entry *entries, size_t count);

/* The same into an array: for consecutive rows, and for entries still in their rows' order. */
void digits_of_rows(const row_order *order, digit_place place, const batch *rows, size_t first,
                    size_t count, uint64_t *digits);
void digits_copy(const row_order *order, digit_place place, const batch *batches,
                 const sort_entry *entries, size_t count, uint64_t *digits);

/* Fetches ahead the next digits of those among up to BLOCK_ROWS entries, sorted at `place`, that
 * tie with a neighbour. */
void digits_fetch_ties(const row_order *order, digit_place place, const batch *batches,
                       const sort_entry *entries, size_t count);

/* The digit that orders rows which all have `word` at `place`. */
digit_place digit_after(const row_order *order, digit_place place, const batch *model,
                        uint64_t word);

/* Negative when row `i` of `a` comes first, zero for a tie. */
int rows_compare(const row_order *order, const batch *a, size_t i, const batch *b, size_t j);

#endif
