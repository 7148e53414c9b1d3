/* 256-bit two's complement arithmetic, and powers of ten. */
#ifndef LKS_COLUMN_WIDE_H
#define LKS_COLUMN_WIDE_H

#include "column/value.h"

enum { MAX_DECIMAL128_DIGITS = 38, MAX_DECIMAL256_DIGITS = 76 };

/* For an exponent from 0 to MAX_DECIMAL128_DIGITS. */
int128 power_of_ten(int exponent);

static inline int256 wide_from(int128 number)
{
    return (int256){(uint128)number, number < 0 ? -1 : 0};
}

/* Returns false when `number` does not fit. */
static inline bool wide_narrow(int256 number, int128 *result)
{
    *result = (int128)number.low;
    return number.high == (*result < 0 ? -1 : 0);
}

static inline int wide_compare(int256 a, int256 b)
{
    if (a.high != b.high)
        return a.high < b.high ? -1 : 1;
    return (a.low > b.low) - (a.low < b.low);
}

static inline int256 wide_negate(int256 number)
{
    return (int256){-number.low, (int128)(~(uint128)number.high + (number.low == 0))};
}

/* Each of these three returns false when the exact result does not fit. */
bool wide_add(int256 a, int256 b, int256 *sum);
bool wide_multiply(int256 number, uint64_t factor, int256 *product);
bool wide_scale_up(int256 number, int digits, int256 *product); /* by 10 to that power */

/* Drops that many decimal digits, and says whether any of them was not zero. */
int256 wide_scale_down(int256 number, int64_t digits, bool *inexact);

/* Moves an unscaled decimal to another scale. False if it would overflow or lose a digit. */
bool wide_rescale(int256 number, int from_scale, int to_scale, int256 *result);

/* Whether `number` has no more than that many decimal digits. */
bool wide_fits_digits(int256 number, int digits);

/* The nearest double to an unscaled decimal. */
double wide_to_double(int256 number, int scale);

/* Writes an unscaled decimal in full, as `-12.50`. */
void wide_add_text(text_builder *text, int256 number, int scale);

/* Between a VALUE_INTEGER or VALUE_WIDE and its number. The number must fit `kind`. */
static inline int256 wide_of_value(const value *scalar)
{
    return scalar->kind == VALUE_WIDE ? scalar->wide : wide_from(scalar->integer);
}

static inline value value_of_wide(value_kind kind, int256 number)
{
    if (kind == VALUE_WIDE)
        return (value){.kind = VALUE_WIDE, .wide = number};
    return (value){.kind = VALUE_INTEGER, .integer = (int128)number.low};
}

#endif
