/* Comparing one column with another, whose type may differ. */
#ifndef LKS_EXPR_PREDICATE_PAIR_H
#define LKS_EXPR_PREDICATE_PAIR_H

#include "column/vector.h"
#include "lakesift/filter.h"

typedef struct column_pair {
    const field *columns[2];
    const lks_collation *collation;
    unsigned orders; /* of the first to the second, that pass */
} column_pair;

bool types_are_comparable(const field *a, const field *b);

/* Orders a value of the first column and one of the second, exactly. Neither is null. */
int pair_compare(const column_pair *pair, const value *a, const value *b);

/* The orders in which two values within these bounds may stand. */
unsigned pair_possible_orders(const column_pair *pair, const bounds *a, const bounds *b);

/* Sets a bit for each row. Those of rows with a null are unspecified. */
void pair_match_rows(const column_pair *pair, const vector *a, const vector *b, size_t count,
                     uint8_t *matches);

/* Whether every value within the bounds that is not null is one and the same: `min`. */
bool bounds_are_one_value(const bounds *known, const field *column);

#endif
