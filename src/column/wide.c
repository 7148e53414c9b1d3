#include "column/wide.h"

#include "text/print.h"

#include <stdio.h>
#include <stdlib.h>

enum { WORD_DIGITS = 19 };

/* A magnitude, lowest word first. */
typedef struct words {
    uint64_t at[4];
} words;

static words magnitude_of(int256 number)
{
    if (number.high < 0)
        number = wide_negate(number);
    return (words){{(uint64_t)number.low, (uint64_t)(number.low >> 64), (uint64_t)number.high,
                    (uint64_t)((uint128)number.high >> 64)}};
}

static int256 with_sign(words size, bool negative)
{
    int256 number = {(uint128)size.at[1] << 64 | size.at[0],
                     (int128)((uint128)size.at[3] << 64 | size.at[2])};
    return negative ? wide_negate(number) : number;
}

static uint64_t divide_words(words *size, uint64_t divisor)
{
    uint64_t remainder = 0;
    for (int i = 3; i >= 0; i--) {
        if (remainder == 0 && size->at[i] == 0)
            continue;
        uint128 part = (uint128)remainder << 64 | size->at[i];
        size->at[i] = (uint64_t)(part / divisor);
        remainder = (uint64_t)part - size->at[i] * divisor;
    }
    return remainder;
}

static bool is_zero(words size)
{
    return (size.at[0] | size.at[1] | size.at[2] | size.at[3]) == 0;
}

int128 power_of_ten(int exponent)
{
    if (exponent <= WORD_DIGITS)
        return powers_of_ten[exponent];
    return (int128)powers_of_ten[WORD_DIGITS] * powers_of_ten[exponent - WORD_DIGITS];
}

bool wide_add(int256 a, int256 b, int256 *sum)
{
    uint128 low = a.low + b.low;
    *sum = (int256){low, (int128)((uint128)a.high + (uint128)b.high + (low < a.low))};
    return (a.high < 0) != (b.high < 0) || (sum->high < 0) == (a.high < 0);
}

bool wide_multiply(int256 number, uint64_t factor, int256 *product)
{
    words size = magnitude_of(number);
    uint128 carry = 0;
    for (int i = 0; i < 4; i++) {
        carry += (uint128)size.at[i] * factor;
        size.at[i] = (uint64_t)carry;
        carry >>= 64;
    }
    *product = with_sign(size, number.high < 0);
    return carry == 0 && (is_zero(size) || (product->high < 0) == (number.high < 0));
}

bool wide_scale_up(int256 number, int digits, int256 *product)
{
    *product = number;
    for (; digits > 0 && (number.low || number.high); digits -= WORD_DIGITS) {
        if (!wide_multiply(*product, (uint64_t)power_of_ten(MIN(digits, WORD_DIGITS)), product))
            return false;
    }
    return true;
}

int256 wide_scale_down(int256 number, int64_t digits, bool *inexact)
{
    words size = magnitude_of(number);
    *inexact = false;
    for (; digits > 0 && !is_zero(size); digits -= WORD_DIGITS)
        *inexact |= divide_words(&size, (uint64_t)power_of_ten((int)MIN(digits, WORD_DIGITS))) != 0;
    return with_sign(size, number.high < 0);
}

bool wide_rescale(int256 number, int from_scale, int to_scale, int256 *result)
{
    int64_t shift = (int64_t)to_scale - from_scale;
    if (shift >= 0)
        return wide_scale_up(number, (int)MIN(shift, INT32_MAX), result);
    bool inexact;
    *result = wide_scale_down(number, -shift, &inexact);
    return !inexact;
}

bool wide_fits_digits(int256 number, int digits)
{
    int128 narrow;
    if (digits >= 0 && digits <= MAX_DECIMAL128_DIGITS)
        return wide_narrow(number, &narrow) && narrow < power_of_ten(digits) &&
               narrow > -power_of_ten(digits);
    bool inexact;
    return is_zero(magnitude_of(wide_scale_down(number, digits, &inexact)));
}

double wide_to_double(int256 number, int scale)
{
    /* When both are exact as doubles, one division rounds correctly. */
    const int128 exact_limit = (int128)1 << 53;
    int128 narrow;
    if (wide_narrow(number, &narrow) && narrow <= exact_limit && narrow >= -exact_limit &&
        scale >= 0 && scale <= WORD_DIGITS)
        return (double)(int64_t)narrow / (double)(uint64_t)power_of_ten(scale);

    char text[PRINT_ROOM], *end = print_decimal(text, &number, sizeof number, 0);
    (void)snprintf(end, sizeof text - (size_t)(end - text), "e%lld", -(long long)scale);
    return strtod(text, NULL);
}

void wide_add_text(text_builder *text, int256 number, int scale)
{
    char room[PRINT_ROOM];
    int128 narrow;
    size_t width = wide_narrow(number, &narrow) ? sizeof narrow : sizeof number;
    text_add(text, room, (size_t)(print_decimal(room, &number, width, scale) - room));
}
