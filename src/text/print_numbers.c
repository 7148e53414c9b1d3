/* Integers, floats, decimals and UUIDs as text. */
#include "text/print_runs.h"

#include "base/half.h"

#include <math.h>

DEFINE_PRINTER(print_int8s, int8_t, put_signed(out, value))
DEFINE_PRINTER(print_int16s, int16_t, put_signed(out, value))
DEFINE_PRINTER(print_int32s, int32_t, put_signed(out, value))
DEFINE_PRINTER(print_int64s, int64_t, put_signed(out, value))
DEFINE_PRINTER(print_uint8s, uint8_t, put_small(out, value))
DEFINE_PRINTER(print_uint16s, uint16_t, put_small(out, value))
DEFINE_PRINTER(print_uint32s, uint32_t, put_unsigned(out, value))
DEFINE_PRINTER(print_uint64s, uint64_t, put_unsigned(out, value))

/* For a number that is not zero. 1233 / 4096 is just below the logarithm of 2. */
static inline int count_digits(uint64_t number)
{
    int guess = (64 - __builtin_clzll(number)) * 1233 >> 12;
    return guess + (number >= powers_of_ten[guess]);
}

/* A float's digits, with zeros after them. */
typedef struct figures {
    char first;
    uint64_t high, low; /* the next eight each, the first one lowest */
    int count;          /* without the zeros */
    int whole;          /* how many come before the point */
} figures;

/* How many of eight digits come before their trailing zeros. */
static inline int count_before_zeros(uint64_t digits)
{
    return (70 - __builtin_clzll(digits << 1 | 1)) / 8;
}

/* A float has at most 9 digits and a double 17. Padding to that many takes no branch. */
static inline figures figures_of(real_digits number, int most)
{
    int count = count_digits(number.digits);
    uint64_t padded = number.digits * powers_of_ten[most - count];
    uint32_t front = (uint32_t)(most == 9 ? padded : padded / EIGHT_DIGITS);
    uint64_t high = spread_digits(front % EIGHT_DIGITS);
    uint64_t low = most == 9 ? 0 : spread_digits((uint32_t)(padded % EIGHT_DIGITS));
    return (figures){(char)('0' + front / EIGHT_DIGITS), high | ZERO_DIGITS, low | ZERO_DIGITS,
                     (low ? 9 : 1) + count_before_zeros(low ? low : high), count + number.exponent};
}

static inline void put_figures(char *out, figures number)
{
    *out = number.first;
    put_word(put_word(out + 1, number.high), number.low);
}

/* Puts a point after the first `whole` figures, from 1 to 16. */
static inline void put_with_point(char *out, figures number, int whole)
{
    unsigned passed = (unsigned)whole - 1;
    put_figures(out, number);
    out[whole] = '.';
    if (passed < 8) {
        put_word(out + whole + 1, number.high >> 8 * passed);
        put_word(out + 10, number.low);
    } else {
        put_word(out + whole + 1, number.low >> 8 * (passed - 8));
    }
}

/* SQL gives an exponent a sign and two digits. */
static char *put_exponent(char *out, int exponent, notation style)
{
    *out++ = 'e';
    if (style != NOTATION_SQL)
        return put_signed(out, exponent);
    *out++ = exponent < 0 ? '-' : '+';
    uint32_t size = (uint32_t)magnitude_of(exponent);
    return put_padded(out, size, size < 100 ? 2 : 3);
}

/* It always has a point or an exponent, so that it reads back as a float. */
ALWAYS_INLINE char *put_shortest(char *out, figures number, notation style)
{
    enum { MOST_BEFORE_POINT = 16 }; /* that put_with_point takes */
    const int first_plain = style == NOTATION_JSON ? -5 : -3;
    const int last_plain = style == NOTATION_JSON ? 21 : MOST_BEFORE_POINT;
    int count = number.count, whole = number.whole;
    if (whole < first_plain || whole > last_plain) {
        put_with_point(out, number, 1);
        return put_exponent(out + count + (count > 1), whole - 1, style);
    }
    if (whole <= 0) {
        PUT_LITERAL(out, "0.000000");
        put_figures(out + 2 - whole, number);
        return out + 2 - whole + count;
    }
    if (whole > MOST_BEFORE_POINT) {
        put_figures(out, number);
        put_word(out + MOST_BEFORE_POINT + 1, ZERO_DIGITS);
        return PUT_LITERAL(out + whole, ".0");
    }
    put_with_point(out, number, whole);
    return out + MAX(count, whole + 1) + 1;
}

static char *put_special(char *out, double number)
{
    if (isnan(number))
        return PUT_LITERAL(out, "NaN");
    out = put_sign(out, signbit(number));
    return number == 0 ? PUT_LITERAL(out, "0.0") : PUT_LITERAL(out, "Infinity");
}

char *print_real(char *out, double real, real_digits shortest, notation style)
{
    if (shortest.digits == 0)
        return put_special(out, real);
    return put_shortest(put_sign(out, signbit(real)), figures_of(shortest, 17), style);
}

static inline double load_real(bool is_double, const uint8_t *bytes)
{
    double wide = 0;
    float narrow = 0;
    memcpy(is_double ? (void *)&wide : &narrow, bytes, is_double ? sizeof wide : sizeof narrow);
    return is_double ? wide : narrow;
}

/* Finding digits takes branches that cannot be guessed, and writing them long chains of steps.
 * Kept apart, the chains of several numbers overlap. */
ALWAYS_INLINE char *put_floats(bool are_doubles, const uint8_t *values, size_t count, char *text,
                               size_t *ends)
{
    enum { AT_ONCE = 128 };
    char *out = text;
    const size_t width = are_doubles ? sizeof(double) : sizeof(float);
    real_digits found[AT_ONCE];
    for (size_t row = 0; row < count; row++, values += width) {
        if (row % AT_ONCE == 0)
            (are_doubles ? shortest_of_doubles
                         : shortest_of_floats)(values, MIN(AT_ONCE, count - row), found);
        real_digits number = found[row % AT_ONCE];
        if (number.digits)
            out = put_shortest(put_sign(out, values[width - 1] >> 7),
                               figures_of(number, are_doubles ? 17 : 9), NOTATION_USUAL);
        else
            out = put_special(out, load_real(are_doubles, values));
        ends[row] = (size_t)(out - text);
    }
    return out;
}

void print_float64s(const run_style *style, const uint8_t *values, size_t count, char *text,
                    size_t *ends)
{
    (void)style;
    put_floats(true, values, count, text, ends);
}

void print_float32s(const run_style *style, const uint8_t *values, size_t count, char *text,
                    size_t *ends)
{
    (void)style;
    put_floats(false, values, count, text, ends);
}

static char *put_half(char *out, uint16_t half)
{
    float number = (float)half_to_double(half);
    size_t end;
    return put_floats(false, (const uint8_t *)&number, 1, out, &end);
}

DEFINE_PRINTER(print_float16s, uint16_t, put_half(out, value))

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
    enum { ALL_DIGITS = 80, LARGEST_PLAIN_SCALE = 76 };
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

static inline char *put_small_decimal(char *out, uint32_t size, unsigned scale)
{
    uint64_t digits = spread_digits(size), whole = digits << 8 * scale;
    out = PUT_LITERAL(put_last_digits(out, whole, count_significant(whole)), ".");
    return put_last_digits(out, digits, scale);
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

    uint64_t size = magnitude_of(halves[0]), unit = powers_of_ten[scale];
    out = put_sign(out, halves[0] < 0);
    if (size < EIGHT_DIGITS && scale < 8)
        return put_small_decimal(out, (uint32_t)size, (unsigned)scale);

    /* A leading 1 keeps the fraction's zeros, and then gives its place to the point. */
    char *point = put_unsigned(out, size / unit);
    out = put_unsigned(point, size % unit + unit);
    *point = '.';
    return out;
}

DEFINE_PRINTER(print_decimal128s, stored128, put_decimal128(out, value, style->scale))
DEFINE_PRINTER(print_decimal256s, stored256,
               put_any_decimal(out, value.limbs, COUNT_OF(value.limbs), style->scale))

char *print_decimal(char *out, const void *unscaled, size_t width, int scale)
{
    size_t end;
    (width == sizeof(stored128) ? print_decimal128s : print_decimal256s)(
        &(run_style){.scale = scale}, unscaled, 1, out, &end);
    return out + end;
}

char *print_uuid(char *out, const uint8_t bytes[16])
{
    static const char hex_digits[] = "0123456789abcdef";
    for (size_t index = 0; index < sizeof(lks_uuid); index++) {
        if (index == 4 || index == 6 || index == 8 || index == 10)
            *out++ = '-';
        *out++ = hex_digits[bytes[index] >> 4];
        *out++ = hex_digits[bytes[index] & 15];
    }
    return out;
}

DEFINE_PRINTER(print_uuids, lks_uuid, print_uuid(out, value.bytes))
