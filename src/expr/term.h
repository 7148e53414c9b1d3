/* What stands on either side of an operator in a filter's text: a column or a literal. */
#ifndef LKS_EXPR_TERM_H
#define LKS_EXPR_TERM_H

#include "expr/filter.h"

typedef struct parser {
    lexer tokens;
    parse_options options;
    size_t params_used, node_count;
    int depth;
    lks_error *error;
} parser;

typedef struct term {
    bool is_column;
    bool ignore_case; /* it has COLLATE NOCASE */
    uint32_t at;
    lks_operand column;
    lks_value literal;
} term;

lks_status parse_term(parser *input, term *result);

/* Counts one more level of nesting, or fails. */
lks_status parser_descend(parser *input);

/* Fails with a message that points at `offset` in the text. */
#define FAIL_AT(input, offset, status, ...)               \
    (error_format((input)->error, (status), __VA_ARGS__), \
     error_point_at((input)->error, (status), (input)->tokens.text, (offset)), (status))

/* Orders two literals that are not null. Returns false when they cannot be compared. */
bool literals_compare(const lks_value *a, const lks_value *b, int *order);

/* Says why a literal is no value of `column`, which may lack a name, and how to write one. */
lks_status fail_unsuitable_literal(const lks_value *literal, const field *column, lks_error *error);

#endif
