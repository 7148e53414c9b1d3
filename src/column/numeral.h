/* Decimal numbers on their way between text and a column's values. */
#ifndef LKS_COLUMN_NUMERAL_H
#define LKS_COLUMN_NUMERAL_H

#include "column/value_text.h"
#include "column/wide.h"
#include "text/print.h"
#include "text/reader.h"

/* Digits past this many cannot change the rounding of a double, beyond being zero or not. */
enum { NUMERAL_DIGITS = 780 };

typedef enum { NUMERAL_FINITE, NUMERAL_INFINITE, NUMERAL_NAN } numeral_kind;

/* The integer `digits`, which has no leading zeros, times 10 to the power of `exponent`. */
typedef struct numeral {
    numeral_kind kind;
    bool negative;
    int digit_count;
    int64_t exponent;
    char digits[NUMERAL_DIGITS + 32];
} numeral;

/* Takes `-12.5e3`, `1_000`, `NaN` or `Infinity`. */
bool numeral_take(text_reader *input, numeral *number);

/* The fewest digits that round to `real` as a double. */
void numeral_of_double(numeral *number, double real);

/* Every digit of a finite double. */
void numeral_of_real_in_full(numeral *number, double real);

/* Rounds to the nearest float of this type. */
double numeral_to_real(const numeral *number, type_id type);

/* Places the number, times 10 to the power of `scale`, among the integers that `column` stores. */
placement numeral_place(const numeral *number, int64_t scale, const field *column, value *result);

/* Places an integer or, when `inexact`, a number between it and the next. */
placement place_integer(int256 floor, bool inexact, const field *column, value *result);

/* Places a count of nanoseconds in a date, time, timestamp or duration column. */
placement place_nanos(int128 nanos, bool inexact, const field *column, value *result);

/* Writes the fewest digits that round to `real` in a float of this type. */
void real_add_text(text_builder *text, double real, type_id type, notation style);

#endif
