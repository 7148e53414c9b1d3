/* Hive's `key=value` folder names, and the record of partition types that our writer leaves. */
#ifndef LKS_TABLE_PARTITION_H
#define LKS_TABLE_PARTITION_H

#include "column/value.h"
#include "store/store.h"

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

/* The folder, under a table's own, for what lakesift keeps beside the data. */
#define LAKESIFT_FOLDER "_lakesift"
#define PARTITION_RECORD "partitions-" /* how the names of the record's files start */

/* `name` within `folder`, which may be "" or end in a slash. NULL when out of memory. */
char *path_join(const char *folder, const char *name, arena *memory);

/* Whether folder names can hold values of this type. */
bool partition_type_is_supported(const field *column);

/* Adds `key=value`, escaped so that it is one harmless name on any file system, and reads back as
 * the same value. `scalar` may be null. */
void partition_add_folder_name(text_builder *path, const field *column, const value *scalar);

typedef struct partition_name {
    const char *key; /* NULL if the name is not `key=value` */
    lks_str text;    /* NUL-terminated; `data` is NULL for a null value */
} partition_name;

/* Splits one name at its first `=`, and percent-decodes each side once. */
lks_status partition_name_split(lks_str name, arena *memory, partition_name *result,
                                lks_error *error);

/* Reads decoded text as a value of `column`, or fails with LKS_ERROR_SCHEMA. The result may borrow
 * from `text` and `memory`. */
lks_status partition_value_parse(lks_str text, const field *column, arena *memory, value *result,
                                 lks_error *error);

/* The narrowest of int64, date, string and binary that the text of a folder's value can be. */
type_id partition_text_type(lks_str text);

/* Parses a list such as `year:int32, "unit price":decimal(10,2)` into the children of a struct.
 * Types are spelled as field_type_name spells them. */
lks_status partition_types_parse(const char *text, arena *memory, const field **columns,
                                 lks_error *error);

/* The columns recorded for the table at `root`, outermost first, as the children of a struct; NULL
 * if it has no record. */
lks_status partition_record_read(const lks_context *context, lks_store *store, const char *root,
                                 monitor *watch, arena *memory, const field **columns,
                                 lks_error *error);

/* Records the partition columns of the table at `root`; call it before publishing data files. With
 * `replace`, this record stands, and a `count` of 0 removes it. Without, the first writer's record
 * stands, among any number of processes: LKS_ERROR_SCHEMA says how `columns` differ from it. */
lks_status partition_record_write(const lks_context *context, lks_store *store, const char *root,
                                  const field *columns, size_t count, bool replace,
                                  lks_error *error);

#endif
