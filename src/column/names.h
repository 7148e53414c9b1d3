/* Finding columns by name, and the set of columns that a query reads. */
#ifndef LKS_COLUMN_NAMES_H
#define LKS_COLUMN_NAMES_H

#include "column/child_index.h"

/* Whether two UTF-8 names are equal under Unicode case folding. */
bool names_match_any_case(const char *a, const char *b);

/* Equal for names that match in any case. */
uint64_t name_hash_any_case(const char *name);

/* The child of `parent` called `name`: the exact spelling wins, else a match in any case. Sets
 * `*child` to NULL when there is none. Several that match equally well are an error. */
lks_status field_find_child(const field *parent, const char *name, const field **child,
                            lks_error *error);

/* field_find_child for one step of a path. `*index` is NULL for the first, and is moved on to the
 * child. */
lks_status field_find_on_path(const field *parent, child_index **index, const char *name,
                              const field **child, lks_error *error);

/* A copy of `parent` in which those two take constant time, for one thread that has many
 * names to look up. The children are shared, and must not change. */
lks_status field_with_index(const field *parent, arena *memory, const field **result,
                            lks_error *error);

/* The name of the child that `name` is likeliest to be a misspelling of, or NULL. */
const char *field_nearest_name(const field *parent, const char *name);

/* Fails with `no column "regoin"; did you mean "region"?`. */
lks_status fail_unknown_column(const field *parent, const char *name, lks_error *error);

/* A column, or a field within structs: `path[0]` is a child of the schema. */
typedef struct column_ref {
    const field **path;
    size_t depth;
} column_ref;

static inline const field *column_ref_field(const column_ref *column)
{
    return column->path[column->depth - 1];
}

/* Distinct columns. Filters and outputs name them by their index here, their *slot*. */
typedef struct column_set {
    column_ref *items;
    size_t count;
    struct text_index *index; /* of the fields' addresses, made once there are many */
} column_set;

/* The column's slot, or `count` if it has none. `memory` is that of the items. */
size_t column_set_find(column_set *columns, const field *column, arena *memory);

/* Finds or adds the column. `column.path` is copied. */
lks_status column_set_add(column_set *columns, column_ref column, arena *memory, size_t *slot,
                          lks_error *error);

#endif
