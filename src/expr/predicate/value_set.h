/* Sets of a column's values, as the places in their order where membership changes. One form serves
 * =, !=, ranges, IN and prefixes, and stays that form under AND, OR and NOT. */
#ifndef LKS_EXPR_PREDICATE_VALUE_SET_H
#define LKS_EXPR_PREDICATE_VALUE_SET_H

#include "column/value_text.h"
#include "expr/predicate/collation.h"

/* The place just before a value, or just after it. Among integers it is always before one. */
typedef struct cut {
    value at;
    bool after;
} cut;

/* Values before the first cut are in the set if `starts_inside`, and each cut switches that. */
typedef struct value_set {
    const field *column;
    const lks_collation *collation; /* the order of the cuts; NULL is that of value_compare */
    bool starts_inside;
    cut *cuts; /* strictly ascending */
    size_t count;
} value_set;

/* The functions that fill a set take its column and collation from it, and borrow bytes. */

/* The values that stand in one of `orders` to a literal, which falls at `place`. */
lks_status value_set_compare(value_set *set, unsigned orders, placement place, const value *literal,
                             arena *memory, lks_error *error);

/* Just these values, which it sorts. They may repeat. */
lks_status value_set_of_points(value_set *set, value *points, size_t count, arena *memory,
                               lks_error *error);

/* The values that start with these bytes. The set has no collation. */
lks_status value_set_of_prefix(value_set *set, lks_bytes prefix, arena *memory, lks_error *error);

/* The values that at least `needed` of the parts hold: 1 for a union, all for an intersection. */
lks_status value_set_merge(value_set *set, const value_set *const *parts, size_t count,
                           size_t needed, arena *memory, lks_error *error);

/* Turns a set of dates or timestamps into that of the values whose period starts at one of them. */
void value_set_untruncate(value_set *set, lks_period period);

/* The number of cuts before a value that is not null. */
size_t value_set_rank(const value_set *set, const value *scalar);

/* Whether the values that have this many cuts before them are in the set. */
static inline bool value_set_holds_rank(const value_set *set, size_t rank)
{
    return set->starts_inside != (rank % 2 == 1);
}

static inline bool value_set_contains(const value_set *set, const value *scalar)
{
    return value_set_holds_rank(set, value_set_rank(set, scalar));
}

/* Lists, in order, the values between the first cut and the second, the third and the fourth, and
 * so on, if they are few. Otherwise the count is 0. */
lks_status value_set_list_points(const value_set *set, arena *memory, const value **points,
                                 size_t *count, lks_error *error);

#endif
