/* From an expression as it was written to one that is bound. One binder serves every clause:
 * each says, through two callbacks, what a column and an aggregate stand for there.
 *
 * *Binding* finds each name in a schema, gives each node a type, adds conversions and folds
 * constants. Equal nodes become one, so what expressions share is computed once. A filter goes
 * on to become a predicate (filter.c). */
#ifndef LKS_EXPR_BIND_BINDER_H
#define LKS_EXPR_BIND_BINDER_H

#include "base/text_index.h"
#include "expr/function/function.h"
#include "expr/predicate/predicate.h"

/* Inputs from this number on stand for aggregates. */
#define FIRST_AGGREGATE (SIZE_MAX / 2)

typedef struct binder binder;

struct binder {
    const bind_options *options;
    arena *memory;
    lks_error *error;
    lks_status (*bind_column)(binder *self, const expression *node,
                              const bound_expression **result);
    /* NULL where there can be none. A FILTER has been folded into the call's first argument. */
    lks_status (*bind_aggregate)(binder *self, const function *row, const expression *call,
                                 const bound_expression **result);

    /* The binder's own; zero at first. */
    const expression *written; /* the innermost node being bound that has a place in a text */
    text_index signatures;
    struct made_node *made; /* by number in `signatures` */
    size_t visits, depth;
};

/* A failure points at its place in the text. */
lks_status bind_expression(binder *self, const expression *node, const bound_expression **result);

/* The same for one that must be boolean. */
lks_status bind_condition(binder *self, const expression *node, const bound_expression **result);

/* Whether a call of an aggregate stands anywhere in it. */
bool expression_has_aggregate(const expression *node);

/* The rest makes nodes directly, for callbacks and for functions' `resolve`. */

/* The node that equals `model`, or a constant if that is what it comes to. `detail` is whatever
 * else tells it from others, and may be NULL. */
lks_status bind_node(binder *self, bound_expression *model, const text_builder *detail,
                     const bound_expression **result);

lks_status bind_input(binder *self, size_t index, const field *type,
                      const bound_expression **result);
lks_status bind_constant(binder *self, const field *type, value constant,
                         const bound_expression **result);

/* A literal in the type that it has by itself. */
lks_status bind_literal(binder *self, const lks_value *literal, bool is_float,
                        const bound_expression **result);

lks_status bind_call(binder *self, const char *name, const bound_expression *const *arguments,
                     size_t count, const bound_expression **result);

/* A call of that very row, whose arguments have their types already. */
lks_status bind_resolved(call_binding *call, const bound_expression **result);

/* CAST, or with `is_try` TRY_CAST, in place. */
lks_status bind_cast(binder *self, const bound_expression **node, const field *type, bool is_try);

static inline lks_status bind_cast_to(binder *self, const bound_expression **node, type_id type)
{
    return bind_cast(self, node, &(field){.type = type, .unit = UNIT_MICRO}, false);
}

/* Converts the nodes, in place, to a type that suits them all. */
lks_status bind_common_type(binder *self, const bound_expression **nodes, size_t count,
                            field *type);

/* The type alone, without what tells one column from another. */
field field_of_type(const field *column);

/* The decimal that holds any value of an integer or decimal type. */
field decimal_holding(const field *number);

static inline bool bound_is_string_constant(const bound_expression *node)
{
    return node->kind == BOUND_CONSTANT && node->type->type == TYPE_STRING;
}

lks_status bind_written_call(binder *self, const expression *call, const bound_expression **result);

/* A test as a value that may be null. */
lks_status bind_test_value(binder *self, const expression *node, const bound_expression **result);

/* date_trunc, or with `as_date` a cast to DATE, of a date or timestamp, in place. */
lks_status bind_truncation(binder *self, const bound_expression **node, lks_period period,
                           bool as_date);

/* The period, if the node is such a call. A test of it is a test of a range of its argument. */
lks_period bound_truncation(const bound_expression *node);

#endif
