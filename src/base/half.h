/* IEEE 754 floats of 16 bits. */
#ifndef LKS_BASE_HALF_H
#define LKS_BASE_HALF_H

#include "base/util.h"

double half_to_double(uint16_t half);
uint16_t half_from_double(double real); /* to nearest, ties to even */

#endif
