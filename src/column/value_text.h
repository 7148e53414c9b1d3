/* Text to a value of a field and back, exactly, and whatever the locale. */
#ifndef LKS_COLUMN_VALUE_TEXT_H
#define LKS_COLUMN_VALUE_TEXT_H

#include "column/value.h"
#include "text/calendar.h"

/* Where something falls among the values that a column's storage can hold. */
typedef enum {
    PLACE_INVALID, /* it is not that sort of thing */
    PLACE_BELOW,   /* below them all */
    PLACE_EXACT,   /* it is the result */
    PLACE_AFTER,   /* between the result and the next value */
    PLACE_ABOVE
} placement;

static inline bool type_is_number(type_id type)
{
    return type >= TYPE_INT8 && type <= TYPE_DECIMAL256;
}

/* The nanoseconds in one unit of a date, time, timestamp or duration. */
static inline int64_t field_unit_nanos(const field *column)
{
    return column->type == TYPE_DATE ? NANOS_PER_DAY
                                     : NANOS_PER_SECOND / units_per_second(column->unit);
}

/* Reads text as a value of `column`, which is not nested. A float is rounded to the column's type,
 * and is always exact. Strings and binary are the text itself, borrowed; a UUID, or an interval
 * written `P1M2DT3.5S`, goes to `scratch`. A decimal is not held to its precision, nor fixed binary
 * to its width. A date may have a time, and a timestamp is UTC unless it has an offset. A duration
 * is a number of the column's unit, or `1.5s`, `250 ms`, `2 hours` and so on. */
placement value_place_text(const field *column, lks_str text, uint8_t scratch[16], value *result);

/* The same for a value that must fit exactly, precision and width included: otherwise
 * LKS_ERROR_SCHEMA. A string must be UTF-8. Bytes are copied to `memory`. */
lks_status value_parse(const field *column, lks_str text, arena *memory, value *result,
                       lks_error *error);

/* Whether a placed value also keeps to its column's precision or width, and a string is UTF-8. */
bool value_fits(const field *column, const value *scalar);

void text_add_hex(text_builder *text, lks_bytes bytes);

/* Writes what value_parse reads back: `NULL` aside, which it does not. Floats are as short as
 * possible, or `NaN`, `Infinity` and `-Infinity`. A timestamp has no zone. Strings and binary are
 * written as they are. */
void value_add_text(text_builder *text, const field *column, const value *scalar);

/* For people: like value_add_text, but binary is `\x00ff` unless it is printable ASCII. */
void value_add_display(text_builder *text, const field *column, const value *scalar);

/* The smallest and largest numbers that a column of VALUE_INTEGER or VALUE_WIDE can store. */
void value_limits(const field *column, value *lowest, value *highest);

/* Sets the type of `column`, and nothing else, from a name that is not nested: one that
 * field_type_name gives, or a usual one in SQL, such as `bigint`, `varchar` or `double`. Fails with
 * LKS_ERROR_ARGUMENT. */
lks_status field_parse_type(field *column, lks_str name, arena *memory, lks_error *error);

#endif
