/* The value_writer of each fixed-width type. */
#ifndef LKS_CLI_PRINT_WRITERS_H
#define LKS_CLI_PRINT_WRITERS_H

#include "print/column.h"

/* Defines a value_writer from an expression that puts `value` at `out`. */
#define DEFINE_WRITER(name, stored, expression)                                                  \
    void name(const column *type, const uint8_t *values, size_t count, char *text, size_t *ends) \
    {                                                                                            \
        (void)type;                                                                              \
        char *out = text;                                                                        \
        for (size_t row = 0; row < count; row++) {                                               \
            stored value;                                                                        \
            memcpy(&value, values + row * sizeof value, sizeof value);                           \
            out = (expression);                                                                  \
            ends[row] = (size_t)(out - text);                                                    \
        }                                                                                        \
    }

typedef void writer(const column *type, const uint8_t *values, size_t count, char *text,
                    size_t *ends);

writer write_int8, write_int16, write_int32, write_int64;
writer write_uint8, write_uint16, write_uint32, write_uint64;
writer write_float16, write_float32, write_float64;
writer write_decimal128, write_decimal256, write_uuid;
writer write_date, write_time32, write_time64, write_timestamp, write_duration, write_interval;

/* A decimal with a scale beyond this, or below zero, is written with an exponent. */
enum { LARGEST_PLAIN_SCALE = 76 };

#endif
