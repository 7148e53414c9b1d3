/* Letter case, and ordering values under a collation. */
#ifndef LKS_EXPR_PREDICATE_COLLATION_H
#define LKS_EXPR_PREDICATE_COLLATION_H

#include "column/value.h"
#include "lakesift/filter.h"

/* Takes one character from a text that is not empty, and maps it to one case. A byte that is not
 * UTF-8 gives a number above every character. */
int32_t take_folded(const uint8_t **at, const uint8_t *end);

/* Maps a text to one case, and returns the end of the result, which is at most twice as long. */
uint8_t *fold_text(uint8_t *out, lks_bytes text);

/* The same for ASCII letters alone, which keeps every byte in its place. */
void fold_ascii(uint8_t *restrict out, const uint8_t *restrict text, size_t size);

/* Maps the other characters of a text, which has slack, in their places. Returns false, having
 * mapped only some, on meeting one that would change its size. */
bool fold_beyond_ascii(uint8_t *text, size_t size);

/* value_compare, under a collation if there is one. */
static inline int collated_compare(const lks_collation *collation, const value *a, const value *b)
{
    if (a->kind == VALUE_INTEGER)
        return (a->integer > b->integer) - (a->integer < b->integer);
    return collation ? collation->compare(collation->argument, a->bytes, b->bytes)
                     : value_compare(a, b);
}

/* Whether both are the same order. NULL is byte order. */
bool collations_agree(const lks_collation *a, const lks_collation *b);

#endif
