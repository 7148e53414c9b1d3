/* Printing a run of one column's values, which lie as they do in Arrow. */
#ifndef LKS_TEXT_PRINT_RUNS_H
#define LKS_TEXT_PRINT_RUNS_H

#include "text/digits.h"

typedef struct run_style {
    int scale;          /* of a decimal */
    int64_t per_second; /* units of a time, timestamp or duration */
    char separator;     /* between a timestamp's date and time */
    bool has_zone;
} run_style;

/* Writes the values one after another, and in `ends` the offset of the end of each. */
typedef void run_printer(const run_style *style, const uint8_t *values, size_t count, char *text,
                         size_t *ends);

/* Defines a run_printer from an expression that puts `value` at `out`. */
#define DEFINE_PRINTER(name, stored, expression)                                       \
    void name(const run_style *style, const uint8_t *values, size_t count, char *text, \
              size_t *ends)                                                            \
    {                                                                                  \
        (void)style;                                                                   \
        char *out = text;                                                              \
        for (size_t row = 0; row < count; row++) {                                     \
            stored value;                                                              \
            memcpy(&value, values + row * sizeof value, sizeof value);                 \
            out = (expression);                                                        \
            ends[row] = (size_t)(out - text);                                          \
        }                                                                              \
    }

run_printer print_int8s, print_int16s, print_int32s, print_int64s;
run_printer print_uint8s, print_uint16s, print_uint32s, print_uint64s;
run_printer print_float16s, print_float32s, print_float64s;
run_printer print_decimal128s, print_decimal256s, print_uuids;
run_printer print_dates, print_time32s, print_time64s, print_timestamps, print_durations,
    print_intervals;

#endif
