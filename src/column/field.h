/* Types and schemas. A field is a named type; a schema is a struct field. Fields live in arenas
 * and do not change once shared.
 *
 * A field of a table's schema also says where its values are found. That travels with it through
 * every layer, so none needs a second tree of the same shape. A computed column leaves it zero. */
#ifndef LKS_COLUMN_FIELD_H
#define LKS_COLUMN_FIELD_H

#include "base/arena.h"
#include "base/text.h"
#include "lakesift/value.h"

/* Each is laid out as the Arrow type of that name. */
typedef enum {
    TYPE_NULL,
    TYPE_BOOL,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_UINT8,
    TYPE_UINT16,
    TYPE_UINT32,
    TYPE_UINT64,
    TYPE_FLOAT16,
    TYPE_FLOAT32,
    TYPE_FLOAT64,
    TYPE_DECIMAL128, /* precision up to 38 */
    TYPE_DECIMAL256,
    TYPE_DATE,   /* int32 days */
    TYPE_TIME32, /* seconds or milliseconds */
    TYPE_TIME64, /* microseconds or nanoseconds */
    TYPE_TIMESTAMP,
    TYPE_DURATION,
    TYPE_INTERVAL, /* int32 months, int32 days, int64 nanoseconds */
    TYPE_STRING,
    TYPE_BINARY,
    TYPE_FIXED_BINARY,
    TYPE_UUID,
    TYPE_STRUCT,
    TYPE_LIST,    /* one child */
    TYPE_MAP,     /* one child: a struct of key and value */
    TYPE_CONFLICT /* files disagree: using the column is an error */
} type_id;

typedef enum { UNIT_SECOND, UNIT_MILLI, UNIT_MICRO, UNIT_NANO } time_unit;

/* Where a top-level column's values come from. */
typedef enum {
    ORIGIN_DATA,
    ORIGIN_PARTITION,
    ORIGIN_FILE_PATH,  /* the string `_file` */
    ORIGIN_FILE_INDEX, /* uint32: the file's place in the scan's list */
    ORIGIN_ROW_NUMBER  /* uint64: the row's place in its file */
} column_origin;

enum { MAX_SCHEMA_DEPTH = 100 };

typedef struct metadata_entry {
    lks_bytes key, value;
} metadata_entry;

typedef struct field {
    const char *name;
    type_id type;
    bool nullable;
    bool is_json;    /* of a string */
    bool is_variant; /* a file or a log calls this struct one, or this is the JSON of such */
    int32_t precision, scale; /* of a decimal */
    int32_t byte_width;       /* of fixed binary */
    time_unit unit;           /* of a time, timestamp or duration */
    const char *timezone;     /* of a timestamp; NULL is local time */
    bool takes_any_zone;      /* INT96 does not say whether it is an instant */
    struct field *children;
    size_t child_count;
    struct child_index *index; /* optional; see field_with_index */

    const char *conflict;                  /* the message of TYPE_CONFLICT */
    const struct lks_collation *collation; /* NULL is byte order */

    /* How files store it. */
    const char *stored_name; /* its name there, when that differs */
    bool has_id;
    int32_t id;                          /* the field id, by which Delta and Iceberg may find it */
    const struct annotation *annotation; /* for writing, in place of the one that `type` implies */

    /* Where a table gets its values. */
    column_origin origin;
    bool in_some_files;     /* some file lacks it */
    size_t partition_index; /* with ORIGIN_PARTITION: its place in a file's partition values */
} field;

static inline const char *field_stored_name(const field *column)
{
    return column->stored_name ? column->stored_name : column->name;
}

/* The bytes per value; 0 for null, bool, string, binary and nested types. */
size_t field_width(const field *column);

static inline bool type_is_nested(type_id type)
{
    return type == TYPE_STRUCT || type == TYPE_LIST || type == TYPE_MAP;
}

/* Whether values are offsets into bytes. */
static inline bool type_is_variable(type_id type)
{
    return type == TYPE_STRING || type == TYPE_BINARY;
}

static inline bool type_is_float(type_id type)
{
    return type >= TYPE_FLOAT16 && type <= TYPE_FLOAT64;
}

static inline bool type_is_signed(type_id type)
{
    return type >= TYPE_INT8 && type <= TYPE_INT64;
}

static inline bool type_is_unsigned(type_id type)
{
    return type >= TYPE_UINT8 && type <= TYPE_UINT64;
}

static inline bool type_is_decimal(type_id type)
{
    return type == TYPE_DECIMAL128 || type == TYPE_DECIMAL256;
}

int64_t units_per_second(time_unit unit);

/* Whether the types are the same, children's names included; the fields' own names, nullability
 * and the names of time zones aside. */
bool field_same_type(const field *a, const field *b);

/* Copies all that `from` points to, except its collation. */
lks_status field_copy(field *to, const field *from, arena *memory, lks_error *error);

/* The type as messages and `schema` spell it: `decimal(10,2)`, `list<string>`. Cut to fit. */
typedef struct type_name {
    char text[160];
} type_name;
type_name field_type_name(const field *column);
void field_add_type_name(text_builder *text, const field *column);

/* Fails with the message of the first TYPE_CONFLICT in `column`. */
lks_status field_check_readable(const field *column, lks_error *error);

#endif
