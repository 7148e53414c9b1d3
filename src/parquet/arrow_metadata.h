/* The footer's `ARROW:schema` entry: an Arrow IPC schema message in base64, in which Arrow-based
 * writers keep what Parquet's types cannot say. */
#ifndef LKS_PARQUET_ARROW_METADATA_H
#define LKS_PARQUET_ARROW_METADATA_H

#include "column/arrow/import.h"

#define ARROW_SCHEMA_KEY "ARROW:schema"
#define ARROW_EXTENSION "ARROW:extension:"
#define ARROW_EXTENSION_NAME ARROW_EXTENSION "name"

/* Restores time zones, durations, and times and timestamps in seconds, in the schema read from the
 * same footer, and the unit of INT96. No value's width changes. `encoded` is untrusted: whatever is
 * malformed or does not match is ignored, so only a lack of memory fails. */
lks_status arrow_metadata_apply(lks_bytes encoded, field *root, arena *memory, lks_error *error);

/* What the entry says of a field that does not change how its values are read. */
typedef struct arrow_description {
    layout_kind kind;   /* of the values; never a dictionary or runs */
    size_t size;        /* a fixed list's items */
    type_id index_type; /* of its dictionary; TYPE_NULL if it has none */
    bool is_ordered;
    bool is_categorical; /* never set here: pandas says that its entries are categories */
    metadata_entry *entries;
    size_t entry_count;
    struct arrow_description *children; /* one for each of the field's; NULL if nothing is said */
} arrow_description;

static inline bool layout_is_wide_integer(layout_kind kind)
{
    return kind == LAYOUT_INT128 || kind == LAYOUT_UINT128;
}

/* Describes the schema read from the same footer, as leniently as arrow_metadata_apply. */
lks_status arrow_metadata_describe(lks_bytes encoded, const field *root, arena *memory,
                                   arrow_description *result, lks_error *error);

/* Adds the entry's value to `text`, or nothing if Parquet's own types say it all. `root` has the
 * types as they are stored, and its partition columns are left out. `layout`, which may be NULL,
 * gives the layouts and field metadata that the columns came with. */
lks_status arrow_metadata_encode(const field *root, const arrow_layout *layout,
                                 bool allows_dictionaries, const metadata_entry *entries,
                                 size_t entry_count, text_builder *text, lks_error *error);

/* The numbers that Arrow's Schema.fbs and Message.fbs give to types and to tables' members. */
typedef enum {
    IPC_NULL = 1,
    IPC_INT,
    IPC_FLOAT,
    IPC_BINARY,
    IPC_UTF8,
    IPC_BOOL,
    IPC_DECIMAL,
    IPC_DATE,
    IPC_TIME,
    IPC_TIMESTAMP,
    IPC_INTERVAL,
    IPC_LIST,
    IPC_STRUCT,
    IPC_UNION,
    IPC_FIXED_BINARY,
    IPC_FIXED_LIST,
    IPC_MAP,
    IPC_DURATION,
    IPC_LARGE_BINARY,
    IPC_LARGE_UTF8,
    IPC_LARGE_LIST,
    IPC_RUN_ENDS,
    IPC_BINARY_VIEW,
    IPC_UTF8_VIEW,
    IPC_LIST_VIEW,
    IPC_LARGE_LIST_VIEW
} ipc_type;

enum { IPC_MESSAGE_VERSION, IPC_MESSAGE_HEADER_TYPE, IPC_MESSAGE_HEADER };
enum { IPC_HEADER_IS_SCHEMA = 1 };
enum { IPC_SCHEMA_FIELDS = 1, IPC_SCHEMA_METADATA };
enum {
    IPC_FIELD_NAME,
    IPC_FIELD_NULLABLE,
    IPC_FIELD_TYPE_TAG,
    IPC_FIELD_TYPE,
    IPC_FIELD_DICTIONARY,
    IPC_FIELD_CHILDREN,
    IPC_FIELD_METADATA
};
enum { IPC_DICTIONARY_INDEX = 1, IPC_DICTIONARY_IS_ORDERED };
enum { IPC_TYPE_UNIT, IPC_TYPE_TIMEZONE };

#endif
