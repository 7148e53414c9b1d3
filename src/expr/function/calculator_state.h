/* What the calculator's own files share. */
#ifndef LKS_EXPR_FUNCTION_CALCULATOR_STATE_H
#define LKS_EXPR_FUNCTION_CALCULATOR_STATE_H

#include "expr/function/calculator.h"

/* What is kept for a node. */
typedef struct memo {
    struct memo *next;
    const void *identity;
    operand values; /* of a shared node, for the present inputs */

    dictionary *source; /* the last one met */
    dictionary *mapped; /* the function of its entries; NULL if one of them fails */
    bool maps_to_nulls; /* some entries stand for null, as their validity says */
} memo;

struct calculator {
    lks_context *context;
    const vector *const *inputs;
    const vector *columns; /* the inputs, if the above is NULL */
    size_t count;
    memo *memos;
    struct evaluator *tests;
};

lks_status calculator_memo(calculator *state, const bound_expression *node, memo **result,
                           lks_error *error);

/* A bitmap with a bit for each row: a copy of `model`, or for NULL all set. */
lks_status calculator_bitmap(const calculator *state, const uint8_t *model, buffer *bits,
                             lks_error *error);

/* Starts `result->owned` as an empty vector. */
lks_status operand_start(const calculator *state, operand *result, const field *type,
                         lks_error *error);

/* Clears the bits of the rows that are null. */
void operand_keep_valid(const operand *from, uint8_t *bits, size_t count);

/* Commits values that were written in place, and zeroes those of the rows that are not valid. */
lks_status vector_commit_valid(vector *values, size_t count, const uint8_t *valid,
                               lks_error *error);

lks_status calculate_call(calculator *state, const bound_expression *node, operand *arguments,
                          const uint8_t *needed, operand *result, lks_error *error);
lks_status calculate_choice(calculator *state, const bound_expression *node, operand *arguments,
                            const uint8_t *needed, operand *result, lks_error *error);

#endif
