/* The shortest decimal digits of floats, which a C++ library finds. */
#ifndef LKS_TEXT_SHORTEST_H
#define LKS_TEXT_SHORTEST_H

#include "lakesift/status.h"

/* `digits`, which may end in zeros, times 10 to the power of `exponent`. */
typedef struct real_digits {
    uint64_t digits;
    int exponent;
} real_digits;

/* The fewest digits that read back as the magnitude of each number. Zero, NaN and the infinities
 * get a `digits` of 0. `numbers` need not be aligned. */
LKS_LINKAGE void shortest_of_doubles(const void *numbers, size_t count, real_digits *results);
LKS_LINKAGE void shortest_of_floats(const void *numbers, size_t count, real_digits *results);

#endif
