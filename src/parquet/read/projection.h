/* How a column of a query is found in one file's schema, and which leaves build it. */
#ifndef LKS_PARQUET_READ_PROJECTION_H
#define LKS_PARQUET_READ_PROJECTION_H

#include "column/field_rules.h"
#include "column/names.h"
#include "parquet/schema.h"

/* One vector on the way from a column down to a leaf. */
typedef struct path_step {
    const parquet_node *stored;
    size_t child;     /* of the vector above */
    bool is_built;    /* by this leaf, which is the first below it */
    uint8_t valid_at; /* the definition level from which its slots are not null */
} path_step;

typedef struct leaf_projection {
    size_t leaf;
    const path_step *steps;
    size_t step_count;
    const field *target; /* of the values; NULL when the leaf is read for its levels alone */
    bool needs_cast;

    /* For a field below the last step whose type the table's cannot hold. It reads as nulls, and
     * this is the failure for a row in which it is not null. */
    const parquet_node *misfit;
    const char *misfit_message;
} leaf_projection;

typedef struct projection {
    const field *target;
    /* Set if the file shreds a variant that `target` has unshredded, or is the `value` of. The
     * leaves then build this type, which variant_convert turns into the target. */
    const field *staged;
    leaf_projection *leaves; /* none when the file lacks the column */
    size_t leaf_count;

    /* What the column is if the file lacks it. Unless that is null, a field of a struct that the
     * file does have is staged as that struct with no fields, which shows where both are null. */
    nested_value absent;
    const field_rules *rules; /* for the fields within it */
} projection;

/* Pairs the children of a struct of the table with those of a stored one. */
typedef struct child_matcher {
    const parquet_node *stored;
    const field *wanted; /* optional */
    child_index stored_names, stored_ids, wanted_names;
    struct child_matcher *inner; /* of the child that a path last went through */
} child_matcher;

/* Zero it, then set the first four members. */
typedef struct projector {
    const parquet_schema *schema;
    const field *table_schema; /* optional; a name that one of its columns spells is no other's */
    bool match_by_id;
    arena *memory;
    child_matcher columns;
    const field_rules *rules; /* optional */
} projector;

child_matcher match_children(const parquet_node *stored, const field *wanted, arena *memory);

/* Finds `wanted` among the children of the stored struct, or gives NULL. */
lks_status project_child(const projector *finder, child_matcher *pairs, const field *wanted,
                         const parquet_node **found, lks_error *error);

lks_status project_column(projector *finder, const column_ref *column, projection *result,
                          lks_error *error);

/* Once its leaves are read, fills the fields that the file lacks, and checks that the
 * leaves agree on the shape of `rows` rows. */
lks_status projection_complete(const projection *column, vector *values, size_t rows,
                               lks_error *error);

#endif
