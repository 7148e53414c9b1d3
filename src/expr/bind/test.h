/* A test, such as a comparison, on its way to being bound. In a filter, one of a plain column
 * becomes a leaf on that column's slot. Any other becomes a value, whose predicates have its
 * arguments as their slots. */
#ifndef LKS_EXPR_BIND_TEST_H
#define LKS_EXPR_BIND_TEST_H

#include "expr/bind/binder.h"
#include "expr/syntax/tree.h"

/* The rows that a predicate is to pass: those of which its test is true, or else false, and
 * perhaps those of which it is null. */
typedef struct goal {
    bool is_false, or_null;
} goal;

typedef struct test_side {
    const expression *written;
    const bound_expression *bound; /* NULL for a literal */
    lks_value literal;
    size_t slot;
} test_side;

typedef struct prepared_test {
    binder *binder;
    const expression *node;
    test_side sides[3]; /* the subject is never a literal */
    unsigned orders;
    lks_period truncate; /* the subject stands for the start of its period */
} prepared_test;

/* Binds the arguments. A BETWEEN whose ends are not constants is left to `*split`, an AND. */
lks_status test_prepare(binder *self, const expression *node, prepared_test *test,
                        const expression **split);

static inline bool test_is_pair(const prepared_test *test)
{
    return test->node->kind == EXPRESSION_COMPARE && test->sides[1].bound;
}

/* The predicate over its sides' slots. */
lks_status test_predicate(const prepared_test *test, goal wanted, const predicate **result);

lks_status test_value(prepared_test *test, const bound_expression **result);

#endif
