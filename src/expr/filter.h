/* Filter trees before they are bound: parsing, copying, and their text form. */
#ifndef LKS_EXPR_FILTER_H
#define LKS_EXPR_FILTER_H

#include "column/names.h"
#include "expr/lexer.h"

enum {
    MAX_FILTER_DEPTH = 256, /* of parentheses and NOT; a chain of ANDs or ORs is one level */
    MAX_FILTER_NODES = 200000,
    MAX_FILTER_VALUES = 2000000 /* in one IN list */
};

/* Where a leaf's parts stand in the text that it came from. */
struct lks_filter_source {
    const char *text;
    uint32_t column_at, other_at;
    const uint32_t *values_at;
};

/* How one value can stand to another. A comparison accepts a set of these. */
enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_ANY = 7 };

static inline unsigned order_bit(int order)
{
    return order < 0 ? ORDER_LESS : order > 0 ? ORDER_GREATER : ORDER_EQUAL;
}

static inline bool kind_is_comparison(lks_filter_kind kind)
{
    return kind >= LKS_FILTER_EQ && kind <= LKS_FILTER_GE;
}

unsigned comparison_orders(lks_filter_kind kind);
const char *comparison_symbol(lks_filter_kind kind);

typedef struct parse_options {
    const lks_value *params; /* one for each `?`; they are copied */
    size_t param_count;

    /* Optional, for HAVING. Called wherever lexer_at_call holds and a column could stand. It either
     * takes the whole call and gives the exact name of a column that stands for it, or takes
     * nothing and leaves `*column` NULL. */
    lks_status (*on_call)(void *argument, lexer *tokens, const char **column, lks_error *error);
    void *argument;
} parse_options;

/* The result borrows nothing from `text` or `options`, which may be NULL. */
lks_status filter_parse(const char *text, const parse_options *options, arena *memory,
                        const lks_filter **result, lks_error *error);

/* A deep copy. It checks the shape of a caller's tree, which all else here takes for granted. */
lks_status filter_copy(const lks_filter *filter, arena *memory, const lks_filter **result,
                       lks_error *error);

/* Both of two filters, either of which may be NULL. The result shares them. */
lks_status filter_and(const lks_filter *a, const lks_filter *b, arena *memory,
                      const lks_filter **result, lks_error *error);

lks_status filter_not(const lks_filter *filter, arena *memory, const lks_filter **result,
                      lks_error *error);

/* The rows that `filter` does not pass, those of which it is null included. */
lks_status filter_not_true(const lks_filter *filter, arena *memory, const lks_filter **result,
                           lks_error *error);

/* Calls `visit` for each mention of a column, until it fails. Accepts NULL. */
typedef lks_status (*operand_visitor)(void *argument, const lks_operand *column, lks_error *error);
lks_status filter_visit_columns(const lks_filter *filter, operand_visitor visit, void *argument,
                                lks_error *error);

/* Gives an operand that has only a `name` its path: that name, if `schema` has such a column or it
 * reads as nothing else, or else the parts of `who.city`. `schema` may be NULL. */
lks_status operand_split(const lks_operand *column, const field *schema, arena *memory,
                         lks_operand *result, lks_error *error);

/* Finds a column in `schema`. When there is none, it fails and suggests the nearest name, or with
 * `allow_unknown` gives a depth of 0. */
lks_status operand_resolve(const lks_operand *column, const field *schema, bool allow_unknown,
                           arena *memory, column_ref *result, lks_error *error);

/* Whether its text says all of it: it has no callback and no collation of the caller's. */
bool filter_is_serializable(const lks_filter *filter);

/* Writes text that, if the filter is serializable, parses to the same filter. NULL is `TRUE`. */
void filter_render(text_builder *text, const lks_filter *filter);

#endif
