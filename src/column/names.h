/* Finding columns by name, and the set of columns that a query reads. */
#ifndef LKS_COLUMN_NAMES_H
#define LKS_COLUMN_NAMES_H

#include "column/field.h"

/* Whether two UTF-8 names are equal under Unicode case folding. */
bool names_match_any_case(const char *a, const char *b);

/* The child of `parent` called `name`: the exact spelling wins, else the only match in any case.
 * Sets `*child` to NULL when there is none. Several inexact matches are an error. */
lks_status field_find_child(const field *parent, const char *name, const field **child,
                            lks_error *error);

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
} column_set;

/* Finds or adds the column. `column.path` is copied. */
lks_status column_set_add(column_set *columns, column_ref column, arena *memory, size_t *slot,
                          lks_error *error);

#endif
