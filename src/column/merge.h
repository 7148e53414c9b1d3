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

/* Adds a schema. Names match in any case, the exact spelling first; lossless widenings apply, at
 * any depth; and an irreconcilable pair becomes TYPE_CONFLICT, whose message names both sources.
 * `source`, such as a file's path, must outlive the calls. */
lks_status schema_union_add(schema_union *all, const field *schema, const char *source,
                            lks_error *error);

#endif
