/* An expression that has met a schema. Names have become *inputs*, which are the vectors that it is
 * given by number; each node has a type, conversions are spelled out as calls, and constants are
 * folded. Equal nodes of one binder are one node. They do not change, and serve many threads. */
#ifndef LKS_EXPR_FUNCTION_BOUND_H
#define LKS_EXPR_FUNCTION_BOUND_H

#include "column/vector.h"

typedef enum {
    BOUND_INPUT,
    BOUND_CONSTANT, /* of a nested type, it can only be null */
    BOUND_CALL,
    BOUND_TEST, /* a predicate, whose slots are the arguments */

    /* These work out each argument only for the rows that those before it leave undecided. */
    BOUND_CASE, /* pairs of a condition and a result, and one more result */
    BOUND_COALESCE,
    BOUND_AND,
    BOUND_OR
} bound_kind;

typedef struct bound_expression {
    bound_kind kind;
    const field *type;
    const struct bound_expression *const *arguments;
    size_t argument_count;

    size_t input;
    value constant;
    const struct function *function;
    int64_t setting;      /* the function's own: its row's `variant`, unless that was changed */
    const void *prepared; /* likewise; it must follow from the arguments and the setting */
    bool is_try;          /* a row that would fail is null */
    const struct predicate *if_true, *if_false;
    bool has_null_literal; /* a test can be null although its arguments are not */

    bool reads_input, may_fail;       /* it, or a node below it */
    bool is_shared;                   /* it is used twice, so its values are kept */
    const void *identity;             /* the same for its copies */
    const struct expression *written; /* optional: for messages to point at */
    lks_context *context;
} bound_expression;

/* Input `index` as it is, and a null. These return NULL when out of memory. */
const bound_expression *bound_input(size_t index, const field *type, arena *memory);
const bound_expression *bound_null(const field *type, arena *memory);

/* For nodes of one binder, or copies of them over the same inputs. */
static inline bool bound_is_same(const bound_expression *a, const bound_expression *b)
{
    return a->kind == b->kind &&
           (a->kind == BOUND_INPUT ? a->input == b->input : a->identity == b->identity);
}

/* Calls `visit` for each mention of an input. */
typedef void (*input_visitor)(void *argument, const bound_expression *input);
void bound_visit_inputs(const bound_expression *node, input_visitor visit, void *argument);

/* Sets the flag of each input that it reads. */
void bound_mark_inputs(const bound_expression *node, bool *is_read);

/* Copies a tree. `replace` is offered each node from the top, and may set `*replacement`. */
typedef lks_status (*node_replacer)(void *argument, const bound_expression *node,
                                    const bound_expression **replacement, lks_error *error);
lks_status bound_rewrite(const bound_expression *node, node_replacer replace, void *argument,
                         arena *memory, const bound_expression **result, lks_error *error);

/* A copy that reads input `places[i]` where this one reads input `i`. */
lks_status bound_move_inputs(const bound_expression *node, const size_t *places, arena *memory,
                             const bound_expression **result, lks_error *error);

/* The value of a node that reads no input and is not nested. Its bytes go to `memory`. */
lks_status bound_fold(const bound_expression *node, arena *memory, value *result, lks_error *error);

/* What the bounds of its inputs say of a node. Bytes may go to `memory`. Whatever goes wrong only
 * leaves something unknown. */
bounds bound_bounds(const bound_expression *node, const bounds *inputs, arena *memory);

/* The first node that is not monotone, and so stops the bounds of what it reads; or NULL. */
const bound_expression *bound_find_opaque(const bound_expression *node);

#endif
