/* Checking UTF-8, and stepping through it. */
#ifndef LKS_TEXT_UTF8_H
#define LKS_TEXT_UTF8_H

#include "base/bytes.h"

/* Whether the byte is a later one of a character, so that text may not be cut before it. */
static inline bool utf8_continues(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* For one short text. A column's values go through the `is_utf8` of its kernels. */
bool utf8_is_valid(lks_bytes text);

/* The size of the longest start of `text` that is UTF-8. */
size_t utf8_valid_prefix(lks_bytes text);

/* Moves past one character of a string that ends in a NUL, and returns it. A byte that is not UTF-8
 * stands for itself, negated. */
int32_t utf8_take(const char **text);

#endif
