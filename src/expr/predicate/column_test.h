/* The leaves of a bound filter. */
#ifndef LKS_EXPR_PREDICATE_COLUMN_TEST_H
#define LKS_EXPR_PREDICATE_COLUMN_TEST_H

#include "expr/function/bound.h"
#include "expr/predicate/pair.h"
#include "expr/predicate/pattern.h"
#include "expr/predicate/predicate.h"
#include "expr/predicate/set_matcher.h"

typedef enum { TEST_SET, TEST_PATTERN, TEST_PAIR, TEST_CALLBACK, TEST_COMPUTED } test_kind;

typedef struct column_test {
    test_kind kind;
    bool matches_null; /* the answer when a column, or the computed value, is null, unless a
                          callback gives it */
    bool negated;      /* of all but a set or a pair */

    /* The columns that it reads, in order. One may come twice. */
    const size_t *slots;
    const field *const *columns;
    size_t column_count;

    union {
        set_matcher set;
        pattern like;
        column_pair pair;
        lks_filter_callback callback;
        const bound_expression *computed; /* a boolean, whose inputs are slots */
    };
} column_test;

/* A leaf for `test`. It copies the test and its lists of slots and columns. */
lks_status predicate_of_test(const column_test *test, arena *memory, const predicate **result,
                             lks_error *error);

/* A leaf for a set, or a constant if the set leaves no doubt. */
lks_status predicate_of_set(size_t slot, const value_set *set, bool matches_null, arena *memory,
                            const predicate **result, lks_error *error);

/* A node of `kind` over `parts`, flattened and folded, but with its leaves left as they are. */
lks_status predicate_join(predicate_kind kind, const predicate *const *parts, size_t count,
                          arena *memory, const predicate **result, lks_error *error);

#endif
