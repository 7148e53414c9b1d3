/* The least and greatest of a leaf's values, and their forms in the footer and the page index. */
#ifndef LKS_PARQUET_WRITE_STATISTICS_H
#define LKS_PARQUET_WRITE_STATISTICS_H

#include "parquet/write/values.h"

/* Of the values that are not NaN. A zeroed one is that of no values. */
typedef struct extremes {
    bool found;
    uint64_t low, high; /* of numbers: their ranks */
    lks_bytes min, max; /* of other values; borrowed */
    size_t nan_count;
} extremes;

/* A number's rank is an unsigned integer of the same width that orders as the number does. */
ALWAYS_INLINE uint64_t rank_of(uint64_t bits, size_t width, sort_order order)
{
    uint64_t sign = (uint64_t)1 << (8 * width - 1);
    if (order == SORT_FLOAT)
        return bits ^ (sign | ((sign - 1) & -(bits >> (8 * width - 1))));
    return order == SORT_SIGNED ? bits ^ sign : bits;
}

uint64_t number_of_rank(uint64_t rank, const leaf_plan *leaf);
bool number_is_nan(uint64_t bits, const leaf_plan *leaf);
int leaf_compare_bytes(const leaf_plan *leaf, lks_bytes a, lks_bytes b);

extremes extremes_of(const leaf_values *values, span some, cpu_tier tier);
void extremes_add_bytes(extremes *ends, const leaf_plan *leaf, lks_bytes candidate);
void extremes_merge(extremes *ends, const leaf_plan *leaf, const extremes *other);

/* One data page of a chunk. */
typedef struct page_plan {
    size_t first_row;
    span levels, values;
    extremes ends;
    size_t stored_size, raw_size; /* with the header: after and before compression */
} page_plan;

/* Adds a Statistics struct. `distinct_count` is 0 when it is not known. */
void statistics_encode(sink *out, const leaf_plan *leaf, const extremes *ends, size_t null_count,
                       size_t distinct_count);

enum { SUMMARY_BOUND_SIZE = 64 };

/* A leaf over one or more chunks, for a table's log. It borrows nothing, and a zeroed one is that
 * of no rows. */
typedef struct leaf_summary {
    uint64_t null_count;
    bool has_values, lacks_bounds;
    uint64_t low, high;                      /* of numbers: their ranks */
    uint8_t sizes[2];                        /* of the minimum and maximum of other values, */
    uint8_t ends[2][SUMMARY_BOUND_SIZE + 4]; /* which are shortened outwards */
} leaf_summary;

leaf_summary leaf_summary_of(const leaf_plan *leaf, const extremes *ends, size_t value_count,
                             size_t null_count);
void leaf_summary_merge(leaf_summary *summary, const leaf_plan *leaf, const leaf_summary *other);

/* Its null count and, where there are any, its bounds, which borrow from it. */
bounds leaf_summary_bounds(const leaf_summary *summary, const leaf_plan *leaf);

/* Adds a ColumnIndex struct, or nothing if a page with values can state no bounds. */
void column_index_encode(sink *out, const leaf_plan *leaf, const page_plan *pages, size_t count);

#endif
