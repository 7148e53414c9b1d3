/* The state of shape_bind, shared by its parts. */
#ifndef LKS_QUERY_BINDER_H
#define LKS_QUERY_BINDER_H

#include "query/items.h"
#include "query/shape.h"

typedef struct binder {
    const query_spec *spec;
    const field *schema;
    arena *memory;
    query_shape *shape;
    item_list select, group_by, order_by;
    size_t *output_of_column; /* for each of the schema's columns: its output plus one, or 0 */
} binder;

/* A schema that has the names of the select list, with each item's number as `id`. An item that
 * only repeats another is left out, so that their name is not ambiguous. */
lks_status select_names(const binder *state, const field **result, lks_error *error);

/* The term of the scan's outputs that the item reads, its aggregate aside. */
lks_status bind_input(binder *state, const item *entry, term *result, lks_error *error);

/* The term of the groups' columns, or without grouping of the outputs, that gives the item. */
lks_status bind_item(binder *state, const item *entry, term *result, lks_error *error);

lks_status bind_group_keys(binder *state, lks_error *error);
lks_status bind_having(binder *state, lks_error *error);

#endif
