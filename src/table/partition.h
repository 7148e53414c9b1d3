/* Hive's `key=value` folder names, and lists of their types. */
#ifndef LKS_TABLE_PARTITION_H
#define LKS_TABLE_PARTITION_H

#include "column/value.h"
#include "table/paths.h"

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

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

/* Whether the text is `NULL`, which DuckDB wrote for null up to 1.4. It is null in any column but
 * one of text or bytes. */
bool partition_text_may_be_null(lks_str text);

/* The narrowest of int64, date, string and binary that the text of a folder's value can be. */
type_id partition_text_type(lks_str text);

/* Parses a list such as `year:int32, "unit price":decimal(10,2)` into the children of a struct.
 * Types are spelled as field_type_name spells them. */
lks_status partition_types_parse(const char *text, arena *memory, const field **columns,
                                 lks_error *error);

/* Adds the children of `columns`, which may be NULL, as such a list. */
void partition_types_add(text_builder *text, const field *columns, const char *separator);

#endif
