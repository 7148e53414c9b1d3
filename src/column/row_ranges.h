/* A set of row numbers, as ascending ranges that do not touch. */
#ifndef LKS_COLUMN_ROW_RANGES_H
#define LKS_COLUMN_ROW_RANGES_H

#include "base/arena.h"

typedef struct row_range {
    uint64_t begin, end;
} row_range;

typedef struct row_ranges {
    row_range *items;
    size_t count;
} row_ranges;

/* Adds rows that lie after all those in the set. */
lks_status row_ranges_append(row_ranges *rows, uint64_t begin, uint64_t end, arena *memory,
                             lks_error *error);

/* The index of the first range that ends after `row`, or the count. */
size_t row_ranges_find(const row_ranges *rows, uint64_t row);

/* How many rows of the set lie in [begin, end). */
uint64_t row_ranges_count_within(const row_ranges *rows, uint64_t begin, uint64_t end);

#endif
