/* Scalar values, as they appear in filters, parameters, structs and statistics. */
#ifndef LAKESIFT_VALUE_H
#define LAKESIFT_VALUE_H

#include "lakesift/status.h"

/* UTF-8 text. It is not NUL-terminated. */
typedef struct lks_str {
    const char *data;
    size_t size;
} lks_str;

typedef struct lks_bytes {
    const uint8_t *data;
    size_t size;
} lks_bytes;

/* The 128-bit two's complement integer `high:low`, divided by 10 to the power of `scale`. */
typedef struct lks_decimal {
    uint64_t low;
    int64_t high;
    int32_t scale;
} lks_decimal;

typedef struct lks_date {
    int32_t days; /* since 1970-01-01 */
} lks_date;

typedef struct lks_time {
    int64_t nanos; /* since midnight */
} lks_time;

/* Wide enough for a column of any unit. */
typedef struct lks_timestamp {
    int64_t seconds; /* since 1970-01-01 00:00:00 */
    int32_t nanos;   /* 0 to 999,999,999, counted forwards */
} lks_timestamp;

/* A date on the Gregorian calendar, where lks_date is a count of days. */
typedef struct lks_ymd {
    int32_t year;
    uint8_t month, day; /* from 1 */
} lks_ymd;

/* A time of day, where lks_time is the time elapsed since midnight. */
typedef struct lks_hms {
    uint8_t hour, minute, second;
    int32_t nanos;
} lks_hms;

typedef struct lks_duration {
    int64_t seconds;
    int32_t nanos; /* 0 to 999,999,999, counted forwards */
} lks_duration;

typedef struct lks_uuid {
    uint8_t bytes[16];
} lks_uuid;

typedef enum lks_value_kind {
    LKS_VALUE_NULL = 0,
    LKS_VALUE_BOOL,
    LKS_VALUE_INT,
    LKS_VALUE_UINT,
    LKS_VALUE_DOUBLE,
    LKS_VALUE_DECIMAL,
    LKS_VALUE_STRING,
    LKS_VALUE_BYTES,
    LKS_VALUE_DATE,
    LKS_VALUE_TIME,
    LKS_VALUE_TIMESTAMP,
    LKS_VALUE_UUID,
    LKS_VALUE_LIST, /* the items of `IN ?`, of a list, or of a struct in field order */

    /* The rest are only given, never returned. */

    /* `as.timestamp` is the time on the clocks of the table's `time_zone`, where that of
     * LKS_VALUE_TIMESTAMP is UTC. */
    LKS_VALUE_LOCAL_TIMESTAMP,
    LKS_VALUE_DURATION,
    LKS_VALUE_INVALID /* a conversion failed: the call that gets it fails with `as.string` */
} lks_value_kind;

typedef struct lks_value lks_value;

typedef struct lks_value_list {
    const lks_value *items;
    size_t count;
} lks_value_list;

/* A dynamically typed value. It borrows what it points to. */
struct lks_value {
    lks_value_kind kind;
    union {
        bool boolean;
        int64_t integer;
        uint64_t unsigned_integer;
        double real;
        lks_decimal decimal;
        lks_str string;
        lks_bytes bytes;
        lks_date date;
        lks_time time;
        lks_timestamp timestamp;
        lks_duration duration;
        lks_uuid uuid;
        lks_value_list list;
    } as;
};

/* A setting, or an entry of a file's metadata. */
typedef struct lks_key_value {
    const char *key;
    const char *value;
} lks_key_value;

#endif
