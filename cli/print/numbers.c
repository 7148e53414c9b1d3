/* Integers, floats, decimals and UUIDs as text. */
#include "print/shortest.h"
#include "print/writers.h"

#include <math.h>

DEFINE_WRITER(write_int8, int8_t, put_signed(out, value))
DEFINE_WRITER(write_int16, int16_t, put_signed(out, value))
DEFINE_WRITER(write_int32, int32_t, put_signed(out, value))
DEFINE_WRITER(write_int64, int64_t, put_signed(out, value))
DEFINE_WRITER(write_uint8, uint8_t, put_small(out, value))
DEFINE_WRITER(write_uint16, uint16_t, put_small(out, value))
DEFINE_WRITER(write_uint32, uint32_t, put_unsigned(out, value))
DEFINE_WRITER(write_uint64, uint64_t, put_unsigned(out, value))

static const uint64_t powers_of_ten[] = {1,
                                         10,
                                         100,
                                         1000,
                                         10000,
                                         100000,
                                         1000000,
                                         10000000,
                                         100000000,
                                         1000000000,
                                         10000000000,
                                         100000000000,
                                         1000000000000,
                                         10000000000000,
                                         100000000000000,
                                         1000000000000000,
                                         10000000000000000,
                                         100000000000000000,
                                         1000000000000000000,
                                         10000000000000000000U};

/* For a number that is not zero. 1233 / 4096 is just below the logarithm of 2. */
static inline int count_digits(uint64_t number)
{
    int guess = (64 - __builtin_clzll(number)) * 1233 >> 12;
    return guess + (number >= powers_of_ten[guess]);
}

/* Puts a point after the first `whole` of at most 17 digits that are already at `out`. */
static inline void insert_point(char *out, int whole)
{
    char tail[16];
    memcpy(tail, out + whole, sizeof tail);
    out[whole] = '.';
    memcpy(out + whole + 1, tail, sizeof tail);
}

/* It always has a point or an exponent, so that it reads back as a float. */
static inline char *put_shortest(char *out, shortest number)
{
    enum { FIRST_PLAIN = -3, LAST_PLAIN = 16 };
    int count = count_digits(number.digits), whole = count + number.exponent;
    if (whole < FIRST_PLAIN || whole > LAST_PLAIN) {
        put_unsigned(out, number.digits);
        insert_point(out, 1);
        return put_signed(PUT_LITERAL(out + count + (count > 1), "e"), whole - 1);
    }
    if (whole <= 0) {
        PUT_LITERAL(out, "0.000000");
        return put_unsigned(out + 2 - whole, number.digits);
    }
    if (number.exponent >= 0)
        return PUT_LITERAL(put_unsigned(out, number.digits * powers_of_ten[number.exponent]), ".0");
    put_unsigned(out, number.digits);
    insert_point(out, whole);
    return out + count + 1;
}

static char *put_special(char *out, double number)
{
    if (isnan(number))
        return PUT_LITERAL(out, "NaN");
    out = put_sign(out, signbit(number));
    return number == 0 ? PUT_LITERAL(out, "0.0") : PUT_LITERAL(out, "Infinity");
}

static inline char *put_double(char *out, double number)
{
    if (number == 0 || !isfinite(number))
        return put_special(out, number);
    return put_shortest(put_sign(out, number < 0), shortest_of_double(number));
}

static inline char *put_float(char *out, float number)
{
    if (number == 0 || !isfinite(number))
        return put_special(out, number);
    return put_shortest(put_sign(out, number < 0), shortest_of_float(number));
}

static float widen_half(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float size = exponent == 0 ? ldexpf((float)fraction, -24)
                               : ldexpf((float)(fraction + 1024), exponent - 25);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return half >> 15 ? -size : size;
}

DEFINE_WRITER(write_float16, uint16_t, put_float(out, widen_half(value)))
DEFINE_WRITER(write_float32, float, put_float(out, value))
DEFINE_WRITER(write_float64, double, put_double(out, value))

/* Two's complement integers, lowest limb first. */
typedef struct {
    uint32_t limbs[4];
} stored128;
typedef struct {
    uint32_t limbs[8];
} stored256;

static void negate(uint32_t *limbs, size_t count)
{
    bool carry = true;
    for (size_t index = 0; index < count; index++) {
        limbs[index] = ~limbs[index] + carry;
        carry = carry && limbs[index] == 0;
    }
}

/* Divides the limbs by 10^8, and returns the remainder. */
static uint32_t take_eight_digits(uint32_t *limbs, size_t count)
{
    uint64_t remainder = 0;
    while (count-- > 0) {
        uint64_t part = remainder << 32 | limbs[count];
        limbs[count] = (uint32_t)(part / EIGHT_DIGITS);
        remainder = part % EIGHT_DIGITS;
    }
    return (uint32_t)remainder;
}

static char *put_any_decimal(char *out, uint32_t *limbs, size_t count, int scale)
{
    enum { ALL_DIGITS = 80 };
    bool is_negative = limbs[count - 1] >> 31;
    if (is_negative)
        negate(limbs, count);
    char digits[ALL_DIGITS];
    memset(digits, '0', sizeof digits);
    for (char *next = digits + ALL_DIGITS; count > 0; count -= limbs[count - 1] == 0)
        put_padded(next -= 8, take_eight_digits(limbs, count), 8);

    bool is_plain = scale >= 0 && scale <= LARGEST_PLAIN_SCALE;
    size_t point = ALL_DIGITS - (is_plain ? (size_t)scale : 0), first = 0;
    while (first + 1 < point && digits[first] == '0')
        first++;
    out = put_bytes(put_sign(out, is_negative), digits + first, point - first);
    if (!is_plain)
        return put_signed(PUT_LITERAL(out, "e"), -(int64_t)scale);
    return scale ? put_bytes(PUT_LITERAL(out, "."), digits + point, (size_t)scale) : out;
}

static inline char *put_decimal128(char *out, stored128 value, int scale)
{
    enum { LARGEST_QUICK_SCALE = 18 };
    int64_t halves[2];
    memcpy(halves, &value, sizeof halves);
    if (halves[1] != halves[0] >> 63 || scale < 0 || scale > LARGEST_QUICK_SCALE)
        return put_any_decimal(out, value.limbs, COUNT_OF(value.limbs), scale);
    if (scale == 0)
        return put_signed(out, halves[0]);

    /* A leading 1 keeps the fraction's zeros, and then gives its place to the point. */
    uint64_t size = magnitude_of(halves[0]), unit = powers_of_ten[scale];
    char *point = put_unsigned(put_sign(out, halves[0] < 0), size / unit);
    out = put_unsigned(point, size % unit + unit);
    *point = '.';
    return out;
}

DEFINE_WRITER(write_decimal128, stored128, put_decimal128(out, value, type->scale))
DEFINE_WRITER(write_decimal256, stored256,
              put_any_decimal(out, value.limbs, COUNT_OF(value.limbs), type->scale))

static char *put_uuid(char *out, const lks_uuid *uuid)
{
    for (size_t index = 0; index < sizeof uuid->bytes; index++) {
        if (index == 4 || index == 6 || index == 8 || index == 10)
            *out++ = '-';
        out = put_hex(out, uuid->bytes[index]);
    }
    return out;
}

DEFINE_WRITER(write_uuid, lks_uuid, put_uuid(out, &value))
