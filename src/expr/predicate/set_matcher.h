/* Testing rows against a set of values, in the quickest way that the set allows. */
#ifndef LKS_EXPR_PREDICATE_SET_MATCHER_H
#define LKS_EXPR_PREDICATE_SET_MATCHER_H

#include "column/vector.h"
#include "expr/predicate/value_set.h"

typedef struct set_matcher {
    value_set values;

    /* When they are few: the set's values or, if it `starts_inside`, all the others. */
    const value *points;
    size_t point_count;

    /* When they are not very few, and integers close together: a bit for each number from the first
     * point on. The last of those bits is clear. */
    const uint8_t *dense;
    uint64_t last_dense_bit;

    /* Otherwise, when they are not very few: a bit for each point's hash, and a table of them by
     * hash. */
    const uint8_t *prefilter;
    const struct hashed_point *table;
    unsigned table_bits;
} set_matcher;

lks_status set_matcher_init(set_matcher *matcher, const value_set *values, arena *memory,
                            lks_error *error);

/* Sets a bit for each row of a vector that is not coded. Those of null rows are unspecified.
 * `scratch` is another bitmap of that size. */
void set_match_rows(const set_matcher *matcher, const vector *values, size_t count,
                    uint8_t *scratch, uint8_t *matches);

/* The first eight bytes, padded with zeros, as a number that is ordered as they are. It reads eight
 * bytes whatever the size. */
static inline uint64_t leading_key(const uint8_t *data, size_t size)
{
    size_t half = 4 * MIN(size, 8); /* two shifts, since one of 64 bits would need a branch */
    return __builtin_bswap64(load_u64(data)) & ~(UINT64_MAX >> half >> half);
}

/* The same for bytes that have no slack after them. */
static inline uint64_t leading_key_of(lks_bytes bytes)
{
    uint8_t padded[8] = {0};
    if (bytes.size > 0)
        memcpy(padded, bytes.data, MIN(bytes.size, sizeof padded));
    return leading_key(padded, sizeof padded);
}

#endif
