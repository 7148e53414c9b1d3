/* One value of a known field. The field gives it its meaning: scale, unit, signedness. */
#ifndef LKS_COLUMN_VALUE_H
#define LKS_COLUMN_VALUE_H

#include "base/half.h"
#include "column/field.h"
#include "lakesift/value.h"

typedef struct int256 {
    uint128 low;
    int128 high;
} int256;

typedef enum {
    VALUE_NULL,
    VALUE_INTEGER, /* bool, integers, decimal128 unscaled, and dates and times in their unit */
    VALUE_WIDE,    /* decimal256 unscaled */
    VALUE_REAL,    /* floats of every width, exactly */
    VALUE_BYTES    /* strings, binary, fixed binary, UUIDs and intervals; borrowed */
} value_kind;

typedef struct value {
    value_kind kind;
    union {
        int128 integer;
        int256 wide;
        double real;
        lks_bytes bytes;
    };
} value;

/* The kind of a non-null value of this type; VALUE_NULL for nested types. */
value_kind value_kind_of(type_id type);

/* Orders two non-null values of one kind. NaN equals NaN and is above all else, -0.0 equals 0.0,
 * and bytes are unsigned. */
int value_compare(const value *a, const value *b);

/* To and from a fixed-width value as a vector holds it. */
value value_load(const field *column, const void *stored);
void value_store(const field *column, const value *scalar, void *stored);

/* Makes `scalar` point to a copy of its bytes. */
lks_status value_keep(value *scalar, arena *memory, lks_error *error);

enum { COUNT_UNKNOWN = -1 };

/* A string's maximum that may have been cut short ends in this byte, which is above any in UTF-8.
 */
enum { OPEN_ENDED = 0xff };

/* What is known of a column over some rows: a partition, a file, a row group or a page. */
typedef struct bounds {
    /* No value other than null or NaN lies outside these, in byte order. VALUE_NULL is unknown. */
    value min, max;
    bool min_is_exact, max_is_exact; /* some row holds that very value */
    bool no_nulls, all_nulls;        /* false is unknown */
    bool no_nans;                    /* false is unknown; ignored unless the column is a float */
    int64_t null_count;              /* or COUNT_UNKNOWN */

    /* Optional, as from a bloom filter: false proves that no row equals `candidate`. */
    bool (*may_contain)(void *argument, const value *candidate);
    void *argument;
} bounds;

/* Bounds that say nothing. */
bounds bounds_unknown(void);

/* The bounds of rows that all hold `constant`, which may be null. For NaN, min and max are NaN,
 * which no other bounds may be. */
bounds bounds_of_constant(const value *constant);

#endif
