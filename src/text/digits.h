/* Writing whole numbers and bytes. Each `put_` function returns the end of what it wrote. Those for
 * numbers may overwrite up to LKS_FORMAT_SLACK bytes past that end. */
#ifndef LKS_TEXT_DIGITS_H
#define LKS_TEXT_DIGITS_H

#include "text/print.h"

enum { EIGHT_DIGITS = 100000000 };

static inline char *put_bytes(char *out, const void *bytes, size_t size)
{
    memcpy(out, bytes, size);
    return out + size;
}

#define PUT_LITERAL(out, text) put_bytes((out), (text), sizeof(text) - 1)

static inline char *put_word(char *out, uint64_t bytes)
{
    return put_bytes(out, &bytes, sizeof bytes);
}

/* The four decimal digits of each number below 10,000, one to a byte and the first one lowest. */
extern const uint32_t four_digits[10000];

/* Likewise the eight digits of a number. */
static inline uint64_t spread_digits(uint32_t number)
{
    return four_digits[number / 10000] | (uint64_t)four_digits[number % 10000] << 32;
}

#define ZERO_DIGITS 0x3030303030303030U

static inline char *put_last_digits(char *out, uint64_t digits, unsigned count)
{
    uint64_t text = (digits | ZERO_DIGITS) >> (64 - 8 * count);
    memcpy(out, &text, sizeof text);
    return out + count;
}

/* Exactly `count` digits, from 1 to 8, of a number that has no more. */
static inline char *put_padded(char *out, uint32_t number, unsigned count)
{
    return put_last_digits(out, spread_digits(number), count);
}

/* Without leading zeros, but at least one. */
static inline unsigned count_significant(uint64_t digits)
{
    return 8 - (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
}

static inline char *put_small(char *out, uint32_t number)
{
    uint64_t digits = spread_digits(number);
    return put_last_digits(out, digits, count_significant(digits));
}

static inline char *put_unsigned(char *out, uint64_t number)
{
    if (number < EIGHT_DIGITS)
        return put_small(out, (uint32_t)number);
    uint64_t high = number / EIGHT_DIGITS;
    if (high < EIGHT_DIGITS) {
        out = put_small(out, (uint32_t)high);
    } else {
        out = put_small(out, (uint32_t)(high / EIGHT_DIGITS));
        out = put_padded(out, (uint32_t)(high % EIGHT_DIGITS), 8);
    }
    return put_padded(out, (uint32_t)(number % EIGHT_DIGITS), 8);
}

static inline uint64_t magnitude_of(int64_t number)
{
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

static inline char *put_sign(char *out, bool is_negative)
{
    *out = '-';
    return out + is_negative;
}

static inline char *put_signed(char *out, int64_t number)
{
    return put_unsigned(put_sign(out, number < 0), magnitude_of(number));
}

#endif
