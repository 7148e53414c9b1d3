/* How a schema is laid out in Parquet under a writer's options. It does not change once the writer
 * has rows. */
#ifndef LKS_PARQUET_WRITE_PLAN_H
#define LKS_PARQUET_WRITE_PLAN_H

#include "column/vector.h"
#include "lakesift/write.h"
#include "parquet/format.h"

/* How a leaf's values compare, once they are in their physical type. */
typedef enum {
    SORT_SIGNED,
    SORT_UNSIGNED,
    SORT_FLOAT,
    SORT_BYTES,
    SORT_SIGNED_BYTES, /* big-endian two's complement */
    SORT_UNDEFINED     /* bytes that get no bounds */
} sort_order;

typedef struct leaf_plan {
    const field **path; /* in the stored schema, from the top-level column down */
    size_t depth;
    const field *field; /* the last of the path */
    physical_type physical;
    size_t width; /* bytes per value, a boolean taking one; 0 for BYTE_ARRAY */
    sort_order order;
    uint8_t max_definition, max_repetition;

    /* The encoding without a dictionary, and whether one is tried or demanded. */
    encoding fallback;
    encoding rival; /* replaces `fallback` where samples show that it pays; may be the same */
    bool tries_dictionary, needs_dictionary;
    bool has_bloom;
    bool has_unknown_order;           /* its logical type does not sort as the stored values do */
    struct category_list *categories; /* if not NULL, the dictionary of every chunk */
} leaf_plan;

/* Whether values are numbers of 1, 2, 4 or 8 bytes, and not strings of bytes. */
static inline bool leaf_is_numeric(const leaf_plan *leaf)
{
    return leaf->order <= SORT_FLOAT;
}

/* A top-level column that files hold. */
typedef struct column_plan {
    size_t index; /* among the children of the schema */
    size_t first_leaf, leaf_count;
} column_plan;

typedef struct sorting_key {
    size_t column, leaf; /* in the plan */
    bool descending, nulls_first;
} sorting_key;

typedef struct write_plan {
    lks_context *context;
    const kernels *kernels;
    const field *schema; /* as it is given */
    field stored;        /* the same, with the names, units and nullability that Parquet requires */
    column_plan *columns;
    size_t column_count;
    leaf_plan *leaves;
    size_t leaf_count;
    sorting_key *sorted_by;
    size_t sorted_by_count;

    codec codec;
    int level;
    bool adapts_effort; /* no level was asked for, and the codec can be hurried */
    size_t page_rows;
    double bloom_false_positives;
} write_plan;

/* Children of `schema` with ORIGIN_PARTITION stay out of the files. `schema` and `context` must
 * outlive the plan, which lives in `memory`. */
lks_status write_plan_init(write_plan *plan, const field *schema, const lks_write_options *options,
                           lks_context *context, arena *memory, lks_error *error);

/* The part of write_plan_init that follows the options. */
lks_status write_plan_configure(write_plan *plan, const lks_write_options *options, arena *memory,
                                lks_error *error);

/* The physical type of a field that is not nested, with its width and order. */
leaf_plan leaf_plan_of(const field *column);

#endif
