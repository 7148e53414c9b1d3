/* A file's schema: its columns as fields, and how each is stored. */
#ifndef LKS_PARQUET_SCHEMA_H
#define LKS_PARQUET_SCHEMA_H

#include "base/cache.h"
#include "column/field.h"
#include "lakesift/value.h"
#include "parquet/format.h"

/* A Parquet logical type. */
typedef struct annotation {
    logical_type logical;
    converted_type converted; /* for readers that predate logical types */
    bool is_opaque;           /* its values are read as the bare physical type or struct */
    bool is_utc;              /* of a time or a timestamp */
    int32_t precision, scale; /* of a decimal */
    lks_bytes encoded;        /* of an opaque one: the LogicalType, if its file has one */
} annotation;

/* A field and the levels that describe it. It has a slot for each level entry whose repetition is
 * at most `repeats` and whose definition is at least `exists_at`. */
typedef struct parquet_node {
    const field *field;
    struct parquet_node *children; /* one for each of the field's */
    const annotation *annotation;  /* NULL if the type of the field implies it */
    uint32_t first_leaf, leaf_count;
    uint8_t repeats, exists_at;
    uint8_t defined_at; /* from this definition level on, the slot is not null */
} parquet_node;

/* How a date or a timestamp counts its days; see stored_time.h. */
typedef enum {
    CALENDAR_GREGORIAN,
    CALENDAR_LEGACY,
    CALENDAR_LEGACY_IN_ZONE /* a timestamp, whose writer is not known to have been in UTC */
} stored_calendar;

typedef struct parquet_leaf {
    const field *field;
    const char *path; /* the stored names, joined by dots */
    physical_type physical;
    size_t width; /* of a stored value; 0 for booleans and byte arrays */
    uint8_t max_definition, max_repetition;
    bool has_order; /* its statistics are in the order of its type */
    stored_calendar calendar;
} parquet_leaf;

typedef struct parquet_schema {
    shared head;
    arena memory;
    memory_pool *budget; /* charged with `memory` */
    field root;
    parquet_node tree;
    parquet_leaf *leaves;
    size_t leaf_count;
} parquet_schema;

/* What a footer's keys and the table's options say of dates and timestamps. */
typedef struct time_hints {
    bool is_from_spark, zone_is_utc;
    bool has_legacy_dates; /* and INT64 timestamps */
    bool has_legacy_int96;
    bool int96_nanoseconds;
} time_hints;

/* The parts of a footer that a schema is made from. The first two are Thrift lists. */
typedef struct schema_parts {
    lks_bytes elements, column_orders, arrow_schema;
    lks_bytes pandas; /* empty unless it may change a type */
    time_hints times;
} schema_parts;

lks_status parquet_schema_parse(const schema_parts *parts, memory_pool *budget,
                                parquet_schema **result, lks_error *error);

#endif
