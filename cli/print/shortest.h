/* The fewest decimal digits that read back as the same float. */
#ifndef LKS_CLI_PRINT_SHORTEST_H
#define LKS_CLI_PRINT_SHORTEST_H

#include "lakesift/status.h"

/* `digits`, which may end in zeros, times 10 to the power of `exponent`. */
typedef struct shortest {
    uint64_t digits;
    int exponent;
} shortest;

/* Of the magnitudes of `count` numbers. The result for zero, NaN or an infinity has no digits. */
LKS_LINKAGE void shortest_of_doubles(const uint8_t *numbers, size_t count, shortest *results);
LKS_LINKAGE void shortest_of_floats(const uint8_t *numbers, size_t count, shortest *results);

#endif
