/* The union by name of files' schemas. */
#ifndef LKS_COLUMN_MERGE_H
#define LKS_COLUMN_MERGE_H

#include "column/field.h"

/* Zero it, then set `memory`, which holds the result. */
typedef struct schema_union {
    arena *memory;
    field root; /* the union so far; it points into none of the schemas that were added */
    struct merge_node *notes;
} schema_union;

/* Which fields of a schema have no value in some file. It has the shape of the schema. */
typedef struct null_map {
    bool only_nulls;           /* every leaf at or below this field is null in all rows */
    struct null_map *children; /* NULL when they are all as this field is */
} null_map;

/* Adds a schema. Names match in any case, the exact spelling first; lossless widenings apply, at
 * any depth; and an irreconcilable pair becomes TYPE_CONFLICT, whose message names both sources.
 * `source`, such as a file's path, must outlive the calls. */
lks_status schema_union_add(schema_union *all, const field *schema, const char *source,
                            lks_error *error);

/* Writers guess a type for a column that has no values. With `nulls`, such a field's type gives way
 * to a disputed one, whether that was added earlier or comes later. */
lks_status schema_union_add_file(schema_union *all, const field *schema, const null_map *nulls,
                                 const char *source, lks_error *error);

/* Whether the schemas gave the union's column at `place`, or a field within it, types that differ
 * by more than the width of a number. */
bool schema_union_is_disputed(const schema_union *all, size_t place);

#endif
