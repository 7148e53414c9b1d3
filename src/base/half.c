#include "base/half.h"

#include <math.h>

double half_to_double(uint16_t half)
{
    int exponent = half >> 10 & 31;
    int fraction = half & 1023;
    double magnitude = ldexp(exponent > 0 ? fraction + 1024 : fraction, MAX(exponent, 1) - 25);
    if (exponent == 31)
        magnitude = fraction ? NAN : INFINITY;
    return half >> 15 ? -magnitude : magnitude;
}

uint16_t half_from_double(double real)
{
    unsigned sign = signbit(real) ? 0x8000 : 0;
    double magnitude = fabs(real);
    if (isnan(real))
        return (uint16_t)(sign | 0x7e00);
    if (magnitude >= 65520)
        return (uint16_t)(sign | 0x7c00);
    /* Rounding up out of the fraction carries into the exponent, as it should. */
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    unsigned steps = (unsigned)nearbyint(ldexp(magnitude, 10 - exponent));
    return (uint16_t)(sign | (((unsigned)(exponent + 14) << 10) + steps));
}
