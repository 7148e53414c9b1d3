/* LIKE patterns. Matching never backtracks, so it takes at most a value's length times the
 * pattern's. */
#ifndef LKS_EXPR_PREDICATE_PATTERN_H
#define LKS_EXPR_PREDICATE_PATTERN_H

#include "column/vector.h"

/* So many `_`, and then bytes that mean themselves. */
typedef struct pattern_piece {
    size_t skip;
    lks_bytes literal;
} pattern_piece;

/* What stands between two `%`. */
typedef struct pattern_segment {
    pattern_piece *pieces;
    size_t count;
    size_t characters; /* that it matches */
} pattern_segment;

typedef struct pattern {
    pattern_segment *segments; /* one more than there are runs of `%` */
    size_t count;
    bool is_text;     /* `_` is a UTF-8 character, not a byte */
    bool ignore_case; /* the literals have been mapped to one case */
    lks_bytes needle; /* the longest literal that may stand anywhere, if any */
} pattern;

typedef struct pattern_syntax {
    lks_bytes escape; /* one character, or none */
    bool is_prefix;   /* nothing in the text is special, and anything may follow it */
    bool is_text, ignore_case;
} pattern_syntax;

lks_status pattern_compile(pattern *result, lks_bytes text, const pattern_syntax *syntax,
                           arena *memory, lks_error *error);

typedef enum { PATTERN_EXACT, PATTERN_PREFIX, PATTERN_OTHER } pattern_shape;

/* Gives the literal with which the pattern starts, and says whether that is all there is to it. */
pattern_shape pattern_head(const pattern *shape, lks_bytes *head);

bool pattern_matches(const pattern *shape, lks_bytes text);

/* Sets a bit for each row of a vector that is not coded. Those of null rows are unspecified. */
lks_status pattern_match_rows(const pattern *shape, const vector *values, size_t count,
                              buffer *scratch, uint8_t *matches, lks_error *error);

#endif
