#include "expr/function/json_text.h"

#include "column/numeral.h"

#include <math.h>

static const field float_type = {.type = TYPE_FLOAT64};

void json_add_real(text_builder *text, double real)
{
    real_add_text(text, real, TYPE_FLOAT64, NOTATION_JSON);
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
