/* The tokens of expressions and statements. */
#ifndef LKS_EXPR_SYNTAX_LEXER_H
#define LKS_EXPR_SYNTAX_LEXER_H

#include "base/arena.h"
#include "base/text.h"
#include "lakesift/filter.h"

enum { MAX_EXPRESSION_SIZE = 16 << 20 };

typedef enum {
    TOKEN_END,
    TOKEN_WORD,   /* a keyword or a bare name */
    TOKEN_QUOTED, /* a "name" or a `name` */
    TOKEN_STRING,
    TOKEN_NUMBER, /* without its sign */
    TOKEN_SYMBOL,
    TOKEN_BAD /* a stray character or an unclosed quote, which lexer_expected explains */
} token_kind;

typedef struct token {
    token_kind kind;
    size_t begin, end; /* in the text, quotes included */
} token;

/* Plain data: copy it to look ahead or to go back. */
typedef struct lexer {
    const char *text;
    token current;
    size_t previous_end; /* of the last token taken */
    arena *memory;       /* for the names and strings that it returns */
} lexer;

/* Fails on text that is too long or is not UTF-8. `text` must outlive the lexer. */
lks_status lexer_start(lexer *tokens, const char *text, arena *memory, lks_error *error);
void lexer_advance(lexer *tokens);

/* A lexer that is one token further on. */
lexer lexer_next(const lexer *tokens);

/* The current token as it is written. */
lks_str lexer_spelling(const lexer *tokens);

/* Whether the current token is this symbol, or this word in any case. */
bool lexer_at(const lexer *tokens, const char *spelling);
/* Takes the current token if it is. */
bool lexer_accept(lexer *tokens, const char *spelling);
/* Takes all of these words, which have a space between them, or none. */
bool lexer_accept_words(lexer *tokens, const char *words);
/* Takes DISTINCT, unless it is a column's name because nothing follows it. */
bool lexer_accept_distinct(lexer *tokens);
lks_status lexer_expect(lexer *tokens, const char *spelling, lks_error *error);

/* Whether a word and `(` come next. */
bool lexer_at_call(const lexer *tokens);
/* Whether a FROM comes before the parenthesis that it stands in is closed. */
bool lexer_at_subquery(const lexer *tokens);

/* Takes a bare or quoted name. The filter language's own words (AND, NOT, NULL...) need quotes. */
lks_status lexer_name(lexer *tokens, const char **name, lks_error *error);
/* Takes `a` or `a.b.c` into `path` and `depth`, and zeroes the rest. */
lks_status lexer_path(lexer *tokens, lks_operand *column, lks_error *error);
/* Takes a 'string'. The result is also NUL-terminated. */
lks_status lexer_string(lexer *tokens, lks_str *string, lks_error *error);
/* Takes a whole number that has no sign. */
lks_status lexer_count(lexer *tokens, uint64_t *count, lks_error *error);
/* Takes a unit of time, such as `days`, quoted or not. */
bool lexer_accept_period(lexer *tokens, lks_period *period);

/* The period that `day`, `Days` or `d` names, or LKS_PERIOD_NONE. */
lks_period period_named(lks_str word);

/* Fails with "expected <what>, but found ...", pointing at the current token. */
lks_status lexer_expected(const lexer *tokens, const char *what, lks_error *error);

/* Adds two lines to a failure's message: the part of `text` around `offset`, and a caret under it.
 * Returns `status`, and does nothing when that is LKS_OK or the message has a caret already. */
lks_status error_point_at(lks_error *error, lks_status status, const char *text, size_t offset);

/* Writes a name so that lexer_name reads it back, in quotes only if it needs them. */
void text_add_name(text_builder *text, const char *name);

#endif
