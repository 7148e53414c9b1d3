/* The digits of floats, for programs that print them as lakesift does. */
#ifndef LAKESIFT_TEXT_H
#define LAKESIFT_TEXT_H

#include "lakesift/status.h"

/* `digits`, which may end in zeros, times 10 to the power of `exponent`. */
typedef struct lks_digits {
    uint64_t digits;
    int exponent;
} lks_digits;

/* The fewest decimal digits that read back as the magnitude of each number. Zero, NaN and the
 * infinities get a `digits` of 0. `numbers` need not be aligned. */
LKS_API void lks_digits_of_doubles(const void *numbers, size_t count, lks_digits *results);
LKS_API void lks_digits_of_floats(const void *numbers, size_t count, lks_digits *results);

#endif
