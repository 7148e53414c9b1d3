/* Expressions as they were written, before they meet a schema. One tree serves every clause, and
 * a caller's lks_filter is converted to it. Nodes do not change once made, and may be shared.
 *
 * The lexer and the parser make one from text, and render.c writes it back. No name or type is
 * checked here: expr/bind/ does that. */
#ifndef LKS_EXPR_SYNTAX_TREE_H
#define LKS_EXPR_SYNTAX_TREE_H

#include "base/text.h"
#include "column/names.h"
#include "lakesift/filter.h"

enum {
    MAX_NESTING = 256,        /* of parentheses, calls and NOT */
    MAX_TREE_DEPTH = 1290,    /* a chain of ANDs or ORs is one level, and any other operator one */
    MAX_TREE_NODES = 200000,  /* not counting columns and literals */
    MAX_LIST_VALUES = 2000000 /* in one IN list */
};

typedef enum {
    EXPRESSION_LITERAL,
    EXPRESSION_COLUMN,
    EXPRESSION_CALL, /* of a function, an aggregate, or an operator such as `+` */
    EXPRESSION_CAST,
    EXPRESSION_CASE, /* pairs of a condition and a result, and perhaps one more result */
    EXPRESSION_AND,  /* of no arguments, it is true */
    EXPRESSION_OR,
    EXPRESSION_NOT,
    EXPRESSION_IS_TRUE,

    /* The *tests*, which can become a predicate's leaves. The first argument is the *subject*. */
    EXPRESSION_COMPARE,
    EXPRESSION_BETWEEN,
    EXPRESSION_IN,
    EXPRESSION_IS_NULL,
    EXPRESSION_LIKE, /* with a pattern, and perhaps an escape */
    EXPRESSION_STARTS_WITH,
    EXPRESSION_CALLBACK /* its arguments are columns */
} expression_kind;

/* How one value can stand to another. A comparison accepts a set of these. */
enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_ANY = 7 };

typedef struct expression {
    expression_kind kind;
    uint32_t offset;  /* in `text` */
    const char *text; /* where it was written, or NULL */
    const struct expression *const *arguments;
    size_t argument_count;
    uint32_t size, depth; /* set by expression_make; a shared node counts each time */

    bool ignore_case;               /* of a test */
    const lks_collation *collation; /* of a test; NULL is the subject's own */
    union {
        struct {
            lks_value literal;
            bool is_float; /* a number with an exponent, or with too many digits for a decimal */
        };
        lks_operand column; /* never truncated */
        struct {
            const char *name; /* in lower case */
            bool is_distinct;
            bool has_filter; /* the last argument is that of FILTER (WHERE ...) */
        };
        struct {
            const field *type;
            bool is_try;
        };
        unsigned orders;
        struct {
            const lks_value *values; /* of IN */
            const uint32_t *value_offsets;
            size_t value_count;
        };
        lks_filter_callback callback;
    };
} expression;

static inline unsigned order_bit(int order)
{
    return order < 0 ? ORDER_LESS : order > 0 ? ORDER_GREATER : ORDER_EQUAL;
}

static inline bool kind_is_comparison(lks_filter_kind kind)
{
    return kind >= LKS_FILTER_EQ && kind <= LKS_FILTER_GE;
}

/* For a kind from LKS_FILTER_EQ to LKS_FILTER_GE. */
unsigned comparison_orders(lks_filter_kind kind);
const char *comparison_symbol(unsigned orders);

/* How tightly each form binds, from the loosest. */
typedef enum {
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_IS,
    BINDS_COMPARISON,
    BINDS_TEST,
    BINDS_OTHER,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_POWER,
    BINDS_ZONE,
    BINDS_SIGN,
    BINDS_ATOM
} precedence;

/* An operator that stands between the two arguments of a call of that name. */
typedef struct infix {
    const char *symbol;
    precedence binds;
} infix;

const infix *infix_named(lks_str symbol); /* or NULL */

/* The type that SQL calls `name`, such as `bigint`, or NULL; and the reverse for such a type. */
const field *sql_type_named(lks_str name);
const char *sql_type_name(const field *type);

/* A copy of `model` and of its list of arguments. It fails past the limits above. */
lks_status expression_make(const expression *model, arena *memory, const expression **result,
                           lks_error *error);

/* Converts a caller's tree, after checking its shape. It borrows only collations and callbacks. */
lks_status expression_of_filter(const lks_filter *filter, arena *memory, const expression **result,
                                lks_error *error);

/* Both of two filters, either of which may be NULL. */
lks_status filter_and(const expression *a, const expression *b, arena *memory,
                      const expression **result, lks_error *error);

/* The rows that `filter` does not pass, those of which it is null included. */
lks_status filter_not_true(const expression *filter, arena *memory, const expression **result,
                           lks_error *error);

/* Calls `visit` for each mention of a column, until it fails. Accepts NULL. */
typedef lks_status (*operand_visitor)(void *argument, const lks_operand *column, lks_error *error);
lks_status expression_visit_columns(const expression *node, operand_visitor visit, void *argument,
                                    lks_error *error);

/* Points a failure's message at the node, unless it points somewhere already. Returns `status`. */
lks_status expression_blame(const expression *node, lks_status status, lks_error *error);

/* Gives an operand that has only a `name` its path: that name, if `schema` has such a column or it
 * reads as nothing else, or else the parts of `who.city`. `schema` may be NULL. */
lks_status operand_split(const lks_operand *column, const field *schema, arena *memory,
                         lks_operand *result, lks_error *error);

/* Finds a column in `schema`. When there is none, it fails and suggests the nearest name, or with
 * `allow_unknown` gives a depth of 0. */
lks_status operand_resolve(const lks_operand *column, const field *schema, bool allow_unknown,
                           arena *memory, column_ref *result, lks_error *error);

/* Whether its text says all of it: it has no callback and no collation of the caller's. */
bool expression_is_serializable(const expression *node);

/* Writes text that, if the expression is serializable, parses to the same. NULL is `TRUE`. */
void expression_render(text_builder *text, const expression *node);

/* The same as a name for people, with columns unquoted and spelled as in `schema`, which may be
 * NULL. Returns NULL when out of memory. */
const char *expression_name(const expression *node, const field *schema, arena *memory);

#endif
