/* Between the public lks_value, which carries its type, and a value of a known field. */
#ifndef LKS_COLUMN_VALUE_PUBLIC_H
#define LKS_COLUMN_VALUE_PUBLIC_H

#include "column/value_text.h"
#include "column/vector.h"

/* Bytes stay borrowed. A duration is an integer in the column's unit, and an interval its 16 bytes.
 * Returns false for a decimal256 that needs more than 128 bits. */
bool value_to_public(const field *column, const value *scalar, lks_value *result);

/* A row of any vector. The items of a nested value go to `memory`, as does the text that stands for
 * a decimal too wide for lks_decimal. */
lks_status vector_get_public(const vector *values, size_t row, arena *memory, lks_value *result,
                             lks_error *error);

/* As value_place_text, for a value that is not null. A string is read as text, a number suits any
 * numeric column, and a date is its midnight. A double that is not whole counts as its shortest
 * decimal, so 19.99 is 19.99 to a decimal column. Bytes are borrowed from `scalar`. */
placement value_place_public(const field *column, const lks_value *scalar, uint8_t scratch[16],
                             value *result);

/* As value_parse: it must fit exactly, though a float column rounds. Null gives null. Bytes are
 * borrowed from `scalar` or `scratch`. */
lks_status value_from_public(const field *column, const lks_value *scalar, uint8_t scratch[16],
                             value *result, lks_error *error);

/* A copy of all that `from` points to. */
lks_status public_value_copy(lks_value *to, const lks_value *from, arena *memory, lks_error *error);

/* Writes it as a literal of the filter language. */
void public_value_add_text(text_builder *text, const lks_value *scalar);

/* The same cut to fit, for a message. */
typedef struct literal_excerpt {
    char text[80];
} literal_excerpt;
literal_excerpt public_value_excerpt(const lks_value *scalar);

/* Writes `content` between quotes, doubling those within it. */
void text_add_quoted(text_builder *text, lks_str content, char quote);

/* Says why a literal is no value of `column`, which may lack a name, and how to write one. */
lks_status fail_unsuitable_literal(const lks_value *literal, const field *column, lks_error *error);

/* "a string", "a date" and so on. */
const char *public_kind_name(lks_value_kind kind);

#endif
