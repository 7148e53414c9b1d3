/* The fewest decimal digits that read back as the same float. */
#ifndef LKS_CLI_PRINT_SHORTEST_H
#define LKS_CLI_PRINT_SHORTEST_H

#include "lakesift/status.h"

/* `digits` times 10 to the power of `exponent`. */
typedef struct shortest {
    uint64_t digits;
    int exponent;
} shortest;

/* Of the magnitude of a finite number that is not zero. */
LKS_LINKAGE shortest shortest_of_double(double number);
LKS_LINKAGE shortest shortest_of_float(float number);

#endif
