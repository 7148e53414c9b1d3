/* Regular expressions, written as for RE2 and run by PCRE2. A compiled one serves many threads, of
 * which each has its own matcher. */
#ifndef LKS_EXPR_FUNCTION_REGEX_H
#define LKS_EXPR_FUNCTION_REGEX_H

#include "base/arena.h"
#include "lakesift/value.h"

typedef struct regex regex;

typedef struct regex_options {
    bool ignores_case, is_literal, dot_matches_newline, matches_whole_text;
} regex_options;

/* The result lives as long as `memory`. */
lks_status regex_compile(lks_bytes pattern, regex_options options, arena *memory,
                         const regex **result, lks_error *error);

/* Without group 0, which is the whole match. */
size_t regex_group_count(const regex *pattern);

typedef struct regex_matcher regex_matcher;

/* `is_ascii` promises that of every text. Free it even when this fails. */
lks_status regex_matcher_new(const regex *pattern, bool is_ascii, regex_matcher **result,
                             lks_error *error);
void regex_matcher_free(regex_matcher *matcher);

/* Looks for the first match from byte `first` on, which must start a character, and be 0 the first
 * time for each text. Too much work is LKS_ERROR_LIMIT. */
lks_status regex_find(regex_matcher *matcher, lks_bytes text, size_t first, bool *is_found,
                      lks_error *error);

/* A part of the text that last matched. `data` is NULL if the group took no part in the match. */
lks_bytes regex_group(const regex_matcher *matcher, size_t group);

#endif
