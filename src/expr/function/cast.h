/* CAST of one value, which rounds and reads text as DuckDB does. column/cast.h, by contrast, has
 * the conversions that lose nothing. */
#ifndef LKS_EXPR_FUNCTION_CAST_H
#define LKS_EXPR_FUNCTION_CAST_H

#include "column/value.h"
#include "text/calendar.h"

/* With 30 days to a month. */
static inline int128 interval_nanos(calendar_interval span)
{
    return ((int128)span.months * 30 + span.days) * NANOS_PER_DAY + span.nanos;
}

/* Adds an amount of periods, whose fraction goes to the shorter ones. False if it does not fit. */
bool interval_add(calendar_interval *span, double amount, lks_period period);

/* Rounds half away from zero, for a positive divisor. */
static inline int128 divide_rounding(int128 number, int64_t divisor)
{
    return (number + (number < 0 ? -(divisor / 2) : divisor / 2)) / divisor;
}

typedef enum { CAST_DONE, CAST_INVALID, CAST_OUT_OF_RANGE } cast_outcome;

/* Bytes of the result are borrowed from `scalar` or `scratch`. */
cast_outcome cast_value(const field *from, const value *scalar, const field *to,
                        uint8_t scratch[16], value *result);

/* The same to a string. */
void cast_to_text(text_builder *text, const field *from, const value *scalar);

#endif
