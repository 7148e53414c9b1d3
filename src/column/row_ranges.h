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

/* Adds rows. Unless they lie after all those in the set, it needs row_ranges_normalize. */
lks_status row_ranges_append(row_ranges *rows, uint64_t begin, uint64_t end, arena *memory,
                             lks_error *error);

lks_status row_ranges_append_all(row_ranges *rows, const row_ranges *more, arena *memory,
                                 lks_error *error);

/* Makes a set of ranges that are in any order, and may overlap. */
void row_ranges_normalize(row_ranges *rows);

/* The index of the first range that ends after `row`, or the count. */
size_t row_ranges_find(const row_ranges *rows, uint64_t row);

/* How many rows of the set lie in [begin, end). */
uint64_t row_ranges_count_within(const row_ranges *rows, uint64_t begin, uint64_t end);

#endif
