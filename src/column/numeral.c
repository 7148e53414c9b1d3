/* The C library rounds digits to floats. It is only ever given digits and an exponent, and only
 * digits and an exponent are taken from it, so the locale's decimal point does not matter. */
#include "column/numeral.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_EXPONENT = 1000000000 };

static void add_digit(numeral *number, char digit)
{
    if (number->digit_count == 0 && digit == '0')
        return;
    if (number->digit_count < NUMERAL_DIGITS) {
        number->digits[number->digit_count++] = digit;
        return;
    }
    number->exponent++;
    if (digit != '0')
        number->digits[NUMERAL_DIGITS - 1] = '1';
}

static int64_t take_digit_run(text_reader *input, numeral *number)
{
    int64_t count = 0;
    for (; ascii_is_digit(text_peek(input)); count++) {
        add_digit(number, *input->at++);
        if (input->end - input->at > 1 && input->at[0] == '_' && ascii_is_digit(input->at[1]))
            input->at++;
    }
    return count;
}

static int64_t take_exponent(text_reader *input)
{
    text_reader ahead = *input;
    if (!text_take(&ahead, "eE"))
        return 0;
    bool negative = text_take(&ahead, "+-") == '-';
    if (!ascii_is_digit(text_peek(&ahead)))
        return 0;
    int64_t exponent = 0;
    for (; ascii_is_digit(text_peek(&ahead)); ahead.at++)
        exponent = MIN(exponent * 10 + (*ahead.at - '0'), MAX_EXPONENT);
    *input = ahead;
    return negative ? -exponent : exponent;
}

static void start_numeral(numeral *number, bool negative)
{
    number->kind = NUMERAL_FINITE;
    number->negative = negative;
    number->digit_count = 0;
    number->exponent = 0;
}

bool numeral_take(text_reader *input, numeral *number)
{
    start_numeral(number, text_take(input, "+-") == '-');
    lks_str word = text_take_letters(input);
    if (word.size > 0) {
        number->kind = ascii_equals(word, "nan") ? NUMERAL_NAN : NUMERAL_INFINITE;
        return number->kind == NUMERAL_NAN || ascii_equals(word, "inf") ||
               ascii_equals(word, "infinity");
    }
    int64_t whole = take_digit_run(input, number);
    int64_t fraction = text_take(input, ".") ? take_digit_run(input, number) : 0;
    number->exponent += take_exponent(input) - fraction;
    return whole + fraction > 0;
}

double numeral_to_real(const numeral *number, type_id type)
{
    if (number->kind == NUMERAL_NAN)
        return NAN;
    double size = INFINITY;
    if (number->kind == NUMERAL_FINITE) {
        char text[sizeof number->digits];
        (void)snprintf(text, sizeof text, "0%.*se%lld", MIN(number->digit_count, NUMERAL_DIGITS),
                       number->digits, (long long)number->exponent);
        size = type == TYPE_FLOAT32 ? strtof(text, NULL) : strtod(text, NULL);
    }
    if (type == TYPE_FLOAT16)
        size = half_to_double(half_from_double(size));
    return number->negative ? -size : size;
}

static void drop_last_zeros(numeral *number)
{
    for (; number->digit_count > 0 && number->digits[number->digit_count - 1] == '0';
         number->digit_count--)
        number->exponent++;
}

static void round_to_digits(numeral *number, double real, int digit_count)
{
    char text[sizeof number->digits];
    (void)snprintf(text, sizeof text, "%.*e", digit_count - 1, fabs(real));
    text_reader input = text_reader_of((lks_str){text, strlen(text)});
    start_numeral(number, signbit(real));
    for (; *input.at != 'e'; input.at++) {
        if (ascii_is_digit(*input.at))
            add_digit(number, *input.at);
    }
    number->exponent = take_exponent(&input) - (digit_count - 1);
    drop_last_zeros(number);
}

void numeral_of_double(numeral *number, double real)
{
    if (!isfinite(real)) {
        start_numeral(number, real < 0);
        number->kind = isnan(real) ? NUMERAL_NAN : NUMERAL_INFINITE;
        return;
    }
    real_digits found;
    shortest_of_doubles(&real, 1, &found);
    start_numeral(number, signbit(real));
    char *end = number->digits + sizeof number->digits;
    const char *first = spell_backwards(end, found.digits, 0);
    number->digit_count = (int)(end - first);
    number->exponent = found.exponent;
    memcpy(number->digits, first, (size_t)number->digit_count);
    drop_last_zeros(number);
}

void numeral_of_real_in_full(numeral *number, double real)
{
    round_to_digits(number, real, NUMERAL_DIGITS);
}

/* Dragonbox has no halves, and five digits always serve. */
static real_digits shortest_of_half(double real)
{
    numeral number;
    int digit_count = 1;
    do
        round_to_digits(&number, real, digit_count);
    while (numeral_to_real(&number, TYPE_FLOAT16) != real && ++digit_count <= 5);
    int64_t digits;
    text_take_digits(&(text_reader){number.digits, number.digits + number.digit_count}, 5, &digits);
    return (real_digits){(uint64_t)digits, (int)number.exponent};
}

void real_add_text(text_builder *text, double real, type_id type, notation style)
{
    real_digits found = {0};
    if (type == TYPE_FLOAT32)
        shortest_of_floats(&(float){(float)real}, 1, &found);
    else if (type != TYPE_FLOAT16)
        shortest_of_doubles(&real, 1, &found);
    else if (isfinite(real))
        found = shortest_of_half(real);
    char room[PRINT_ROOM];
    text_add(text, room, (size_t)(print_real(room, real, found, style) - room));
}

void value_limits(const field *column, value *lowest, value *highest)
{
    value_kind kind = value_kind_of(column->type);
    size_t bits = MIN(8 * field_width(column), 128);
    int128 top = column->type == TYPE_BOOL ? 1 : (int128)(~(uint128)0 >> (129 - MAX(bits, 8)));
    int256 low = wide_from(-top - 1), high = wide_from(top);
    if (kind == VALUE_WIDE) {
        low = (int256){0, -top - 1};
        high = (int256){~(uint128)0, top};
    } else if (type_is_unsigned(column->type)) {
        low = wide_from(0);
        high = wide_from(2 * top + 1);
    } else if (column->type == TYPE_BOOL) {
        low = wide_from(0);
    }
    *lowest = value_of_wide(kind, low);
    *highest = value_of_wide(kind, high);
}

placement place_integer(int256 floor, bool inexact, const field *column, value *result)
{
    value lowest, highest;
    value_limits(column, &lowest, &highest);
    if (wide_compare(floor, wide_of_value(&lowest)) < 0)
        return PLACE_BELOW;
    int order = wide_compare(floor, wide_of_value(&highest));
    if (order > 0 || (order == 0 && inexact))
        return PLACE_ABOVE;
    *result = value_of_wide(lowest.kind, floor);
    return inexact ? PLACE_AFTER : PLACE_EXACT;
}

placement place_nanos(int128 nanos, bool inexact, const field *column, value *result)
{
    int64_t unit = field_unit_nanos(column);
    int128 floor = floor_divide_wide(nanos, unit);
    return place_integer(wide_from(floor), inexact || floor * unit != nanos, column, result);
}

/* The first `count` digits, as a number. They are few enough to fit. */
static int256 leading_digits(const numeral *number, int count)
{
    int256 total = wide_from(0);
    text_reader input = {number->digits, number->digits + count};
    while (input.at < input.end) {
        int64_t part;
        int taken = text_take_digits(&input, 18, &part);
        wide_scale_up(total, taken, &total);
        wide_add(total, wide_from(part), &total);
    }
    return total;
}

placement numeral_place(const numeral *number, int64_t scale, const field *column, value *result)
{
    placement beyond = number->negative && number->kind != NUMERAL_NAN ? PLACE_BELOW : PLACE_ABOVE;
    int64_t whole = number->digit_count ? number->digit_count + number->exponent + scale : 0;
    if (number->kind != NUMERAL_FINITE || whole > MAX_DECIMAL256_DIGITS)
        return beyond;

    int kept = (int)MAX(MIN(whole, number->digit_count), 0);
    int256 floor;
    wide_scale_up(leading_digits(number, kept), (int)MAX(whole - kept, 0), &floor);
    bool inexact = false;
    for (int i = kept; i < number->digit_count; i++)
        inexact |= number->digits[i] != '0';
    if (number->negative)
        wide_add(wide_negate(floor), wide_from(inexact ? -1 : 0), &floor);
    return place_integer(floor, inexact, column, result);
}
