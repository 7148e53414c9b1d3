/* The state of shape_bind, shared by its parts. */
#ifndef LKS_QUERY_BINDER_H
#define LKS_QUERY_BINDER_H

#include "expr/bind/binder.h"
#include "query/items.h"
#include "query/shape.h"

typedef struct shape_binder {
    binder base;
    const query_spec *spec;
    query_shape *shape;
    item_list select, group_by, order_by;
    const field *names;       /* select_names, once they are needed */
    bool prefers_aliases;     /* to columns that are not keys */
    size_t *output_of_column; /* for each of the schema's columns: its output plus one, or 0 */
} shape_binder;

binder shape_base_binder(const bind_options *options, arena *memory, lks_error *error);

/* A schema that has the names of the select list, with each item's number as `id`. An item that
 * only repeats another is left out, so that their name is not ambiguous. */
lks_status select_names(const shape_binder *state, const field **result, lks_error *error);

/* The item in terms of the groups' columns, or without grouping of the scan's outputs. */
lks_status bind_item(shape_binder *state, item *entry, const bound_expression **result,
                     lks_error *error);

lks_status bind_group_keys(shape_binder *state, lks_error *error);
lks_status bind_having(shape_binder *state, lks_error *error);

/* Adds an output that costs no reading. */
lks_status bind_row_numbers(shape_binder *state, lks_error *error);

#endif
