#include "expr/function/json_text.h"

#include "column/value_text.h"

#include <math.h>
#include <stdlib.h>

void json_add_string(text_builder *text, lks_str string)
{
    static const char escaped[] = "\"\\\b\f\n\r\t";
    size_t copied = 0;
    text_add(text, "\"", 1);
    for (size_t at = 0; at < string.size; at++) {
        uint8_t byte = (uint8_t)string.data[at];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        text_add(text, string.data + copied, at - copied);
        const char *known = memchr(escaped, byte, sizeof escaped - 1);
        if (known)
            text_format(text, "\\%c", "\"\\bfnrt"[known - escaped]);
        else
            text_format(text, "\\u%04X", byte);
        copied = at + 1;
    }
    text_add(text, string.data + copied, string.size - copied);
    text_add(text, "\"", 1);
}

/* The shortest digits of a number above 0, which is `0.digits` times ten to the `point`. */
typedef struct decimal_digits {
    char digits[32];
    int count, point;
} decimal_digits;

static const field float_type = {.type = TYPE_FLOAT64};

/* The end of `text` serves as scratch. */
static decimal_digits shortest_digits(text_builder *text, double real)
{
    decimal_digits result = {0};
    size_t start = text->size;
    value_add_text(text, &float_type, &(value){.kind = VALUE_REAL, .real = real});
    const char *at = text->failed ? "1" : text->data + start;
    for (bool is_whole = true; *at && *at != 'e' && *at != 'E'; at++) {
        is_whole &= *at != '.';
        result.point += is_whole;
        if (*at == '0' && result.count == 0)
            result.point--;
        else if (*at != '.' && result.count < (int)sizeof result.digits)
            result.digits[result.count++] = *at;
    }
    result.point += *at ? (int)strtol(at + 1, NULL, 10) : 0;
    while (result.count > 1 && result.digits[result.count - 1] == '0')
        result.count--;
    text->size = start;
    return result;
}

void json_add_real(text_builder *text, double real)
{
    enum { MOST_WHOLE_DIGITS = 21, MOST_LEADING_ZEROS = 5 };
    static const char zeros[] = "000000000000000000000";
    if (!isfinite(real)) {
        text_add_string(text, isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
        return;
    }
    text_add(text, "-", signbit(real) != 0);
    decimal_digits number =
        real == 0 ? (decimal_digits){"0", 1, 1} : shortest_digits(text, fabs(real));
    const char *digits = number.digits;
    int count = number.count;
    int point = number.point;
    if (point > MOST_WHOLE_DIGITS || -point > MOST_LEADING_ZEROS)
        text_format(text, "%c%s%.*se%d", *digits, count > 1 ? "." : "", count - 1, digits + 1,
                    point - 1);
    else if (point <= 0)
        text_format(text, "0.%.*s%.*s", -point, zeros, count, digits);
    else if (point >= count)
        text_format(text, "%.*s%.*s.0", count, digits, point - count, zeros);
    else
        text_format(text, "%.*s.%.*s", point, digits, count - point, digits + point);
}

/* Integers, and numbers that no double holds, stay as they were written. */
static void add_number(text_builder *text, lks_str number)
{
    bool is_integer = true;
    for (size_t i = 0; i < number.size; i++)
        is_integer &= number.data[i] != '.' && (number.data[i] | 0x20) != 'e';
    uint8_t unused[16];
    value parsed;
    if (!is_integer && value_place_text(&float_type, number, unused, &parsed) == PLACE_EXACT &&
        isfinite(parsed.real))
        json_add_real(text, parsed.real);
    else if (str_is(number, "-0"))
        text_add(text, "0", 1);
    else
        text_add(text, number.data, number.size);
}

static void add_container(text_builder *text, const json *node)
{
    bool is_object = node->kind == JSON_OBJECT;
    text_add(text, is_object ? "{" : "[", 1);
    for (const json *child = node->first; child; child = child->next) {
        if (is_object) {
            json_add_string(text, child->key);
            text_add(text, ":", 1);
        }
        json_add_compact(text, child);
        text_add(text, ",", child->next != NULL);
    }
    text_add(text, is_object ? "}" : "]", 1);
}

void json_add_compact(text_builder *text, const json *node)
{
    if (node->kind == JSON_NULL)
        text_add_string(text, "null");
    else if (node->kind == JSON_BOOL)
        text_add(text, node->text.data, node->text.size);
    else if (node->kind == JSON_NUMBER)
        add_number(text, node->text);
    else if (node->kind == JSON_STRING)
        json_add_string(text, node->text);
    else
        add_container(text, node);
}
