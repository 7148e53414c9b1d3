/* Parsing expressions, by precedence climbing. Clauses and statements are built on this. */
#ifndef LKS_EXPR_SYNTAX_PARSER_H
#define LKS_EXPR_SYNTAX_PARSER_H

#include "expr/syntax/lexer.h"
#include "expr/syntax/tree.h"

typedef struct parse_options {
    const lks_value *params; /* one for each `?`; they are copied */
    size_t param_count;
    const char *table_name; /* optional: it may stand before a column, as in `t.price` */
    const expression *const *macro_arguments; /* optional: what `?1`, `?2`... stand for */
} parse_options;

typedef struct parser {
    lexer tokens;
    parse_options options;
    size_t params_used, node_count;
    int depth;
    lks_error *error;
} parser;

/* What it makes borrows nothing from `text` or `options`, which may be NULL. */
lks_status parser_start(parser *input, const char *text, const parse_options *options,
                        arena *memory, lks_error *error);

/* Fails unless the text has ended, but for a semicolon, and every parameter was used. */
lks_status parser_finish(parser *input, const char *expected);

/* Takes as much as makes an expression whose operators bind at least that tightly. */
lks_status parse_binding(parser *input, precedence least, const expression **result);

static inline lks_status parse_expression(parser *input, const expression **result)
{
    return parse_binding(input, BINDS_OR, result);
}

/* A whole text that is one condition. */
lks_status filter_parse(const char *text, const parse_options *options, arena *memory,
                        const expression **result, lks_error *error);

/* Fails with a message that points at `offset` in the text. */
#define FAIL_AT(input, offset, status, ...)               \
    (error_format((input)->error, (status), __VA_ARGS__), \
     (void)error_point_at((input)->error, (status), (input)->tokens.text, (offset)), (status))

/* The end of a message about a join, a window or a subquery. */
#define ADVICE_ON_ENGINES                                                                     \
    "; hand the query's Arrow stream to DuckDB for that, as in duckdb.sql(\"SELECT ... FROM " \
    "query\")"

/* The rest is for the parser's own files. */

/* expression_make, for a node that was written at its `offset`. */
lks_status parser_make(parser *input, expression *model, const expression **result);
lks_status parser_make_call(parser *input, uint32_t offset, const char *name,
                            const expression *const *arguments, size_t count,
                            const expression **result);
lks_status parser_make_string(parser *input, uint32_t offset, const char *text,
                              const expression **result);

/* Makes a test, which takes over any COLLATE NOCASE of its arguments. */
lks_status parser_make_test(parser *input, expression *model, const expression **result);
#define NOCASE_CALL "collate nocase"

static inline uint32_t parser_offset(const parser *input)
{
    return (uint32_t)input->tokens.current.begin;
}

/* Takes a literal or a parameter into `*node`, or else nothing. */
lks_status parse_literal(parser *input, expression *node, bool *found);

/* Takes the name of a type, and casts `*operand` to it. */
lks_status parse_cast(parser *input, bool is_try, const expression **operand);

/* Takes what no operator has to: a literal, a column, a call, a CASE or a parenthesis. */
lks_status parse_primary(parser *input, const expression **result);

#endif
