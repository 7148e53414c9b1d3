/* Working out bound expressions over vectors.
 *
 * A node is given a bitmap of the rows that are *needed*. Its result has every row, but the others
 * hold anything, and raise no error. That is how CASE, AND and OR guard what follows them without
 * moving any values. A function of one coded vector runs once for each entry of its dictionary. */
#ifndef LKS_EXPR_FUNCTION_CALCULATOR_H
#define LKS_EXPR_FUNCTION_CALCULATOR_H

#include "expr/function/bound.h"

/* One thread's working memory. It remembers what it made of the last dictionary that each node
 * met, and holds a reference to that dictionary. */
typedef struct calculator calculator;

lks_status calculator_new(calculator **result, lks_context *context, lks_error *error);
void calculator_free(calculator *state); /* accepts NULL */

/* Gives it the inputs, which may be coded, and have `count` rows and a buffer's slack. */
void calculator_start(calculator *state, const vector *const *inputs, size_t count);
void calculator_start_batch(calculator *state, const batch *rows);

/* A node's values. It may point into itself, so it must not be moved. A zeroed one can be freed. */
typedef struct operand {
    const vector *values; /* an input, one that the calculator keeps for now, or `owned` */
    bool is_constant;     /* its one row stands for all */
    vector owned;
} operand;

static inline void operand_free(operand *result)
{
    vector_free(&result->owned);
    *result = (operand){0};
}

/* `needed` is NULL for all rows. `result` starts zeroed, and must be freed even when this fails. */
lks_status calculate(calculator *state, const bound_expression *node, const uint8_t *needed,
                     operand *result, lks_error *error);

/* The same for all rows, into a vector that has a row for each, and is coded only if allowed. */
lks_status calculate_column(calculator *state, const bound_expression *node, bool allow_codes,
                            operand *result, lks_error *error);

/* Replaces codes by their values. */
lks_status operand_flatten(const calculator *state, operand *result, lks_error *error);

/* Sets a bit for each needed row in which a boolean node is `wanted`, or with `or_null` is null. */
lks_status calculate_matches(calculator *state, const bound_expression *node, const uint8_t *needed,
                             bool wanted, bool or_null, uint8_t *matches, lks_error *error);

#endif
