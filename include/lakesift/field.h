/* The types of columns, as plain data. */
#ifndef LAKESIFT_FIELD_H
#define LAKESIFT_FIELD_H

#include "lakesift/value.h"

typedef enum lks_type_id {
    LKS_TYPE_DEFAULT = 0, /* not given: the registry decides */
    LKS_TYPE_NULL,
    LKS_TYPE_BOOL,
    LKS_TYPE_INT8,
    LKS_TYPE_INT16,
    LKS_TYPE_INT32,
    LKS_TYPE_INT64,
    LKS_TYPE_UINT8,
    LKS_TYPE_UINT16,
    LKS_TYPE_UINT32,
    LKS_TYPE_UINT64,
    LKS_TYPE_FLOAT16,
    LKS_TYPE_FLOAT,
    LKS_TYPE_DOUBLE,
    LKS_TYPE_DECIMAL,
    LKS_TYPE_DATE,
    LKS_TYPE_TIME,
    LKS_TYPE_TIMESTAMP,
    LKS_TYPE_DURATION,
    LKS_TYPE_INTERVAL, /* 16 bytes: int32 months, int32 days, int64 nanoseconds */
    LKS_TYPE_STRING,
    LKS_TYPE_JSON,
    LKS_TYPE_BINARY,
    LKS_TYPE_FIXED_BINARY,
    LKS_TYPE_UUID,
    LKS_TYPE_STRUCT,
    LKS_TYPE_LIST, /* one child */
    LKS_TYPE_MAP   /* one child: a struct of a key, which is never null, and a value */
} lks_type_id;

typedef enum lks_time_unit { LKS_MICROS = 0, LKS_SECONDS, LKS_MILLIS, LKS_NANOS } lks_time_unit;

typedef struct lks_column_type {
    lks_type_id id;
    int32_t precision, scale; /* of a decimal: up to 76 digits */
    int32_t byte_width;       /* of fixed binary */
    lks_time_unit unit;       /* of a time, timestamp or duration */
    bool is_local;            /* of a timestamp: a clock's reading, not an instant in UTC */
    void *reserved[2];
} lks_column_type;

typedef struct lks_c_type lks_c_type;

/* A column, or a part of a nested one. */
typedef struct lks_field {
    const char *name;
    lks_column_type type;
    bool nullable;
    const struct lks_field *children;
    size_t child_count;
    const lks_c_type *c_type; /* if set, the column is what that C type is written as */
    void *reserved[4];
} lks_field;

#endif
