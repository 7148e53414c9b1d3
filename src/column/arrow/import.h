/* Taking schemas and arrays from the caller's Arrow, in any layout. Nothing here releases them. */
#ifndef LKS_COLUMN_ARROW_IMPORT_H
#define LKS_COLUMN_ARROW_IMPORT_H

#include "column/vector.h"
#include "lakesift/arrow.h"

/* How an array holds the values of its field. */
typedef enum {
    LAYOUT_PLAIN, /* as a vector does */
    LAYOUT_LARGE, /* with 64-bit offsets */
    LAYOUT_VIEW,
    LAYOUT_LARGE_VIEW,
    LAYOUT_FIXED_LIST,
    LAYOUT_DATE64,
    LAYOUT_NARROW_DECIMAL,
    LAYOUT_MONTHS,
    LAYOUT_DAY_TIME,
    LAYOUT_DICTIONARY,
    LAYOUT_RUN_ENDS,
    /* Polars stores these as 16 bytes. A copy declares them again, but no array has them. */
    LAYOUT_INT128,
    LAYOUT_UINT128
} layout_kind;

typedef struct arrow_layout {
    layout_kind kind;
    size_t size;        /* a fixed list's items, or a narrow decimal's bytes */
    type_id index_type; /* of a dictionary's codes, or of run ends */
    bool is_ordered;    /* of a dictionary: the order of its entries has a meaning */
    lks_bytes metadata; /* the schema's, as Arrow encodes it */
    shared *attachment; /* see arrow_schema_attach; valid only until the schema is released */
    /* One for each of the field's children. A dictionary or runs have one, for their values. */
    struct arrow_layout *children;
} arrow_layout;

/* The layout behind any dictionary or runs. Accepts NULL. */
static inline const arrow_layout *layout_of_values(const arrow_layout *layout)
{
    while (layout && (layout->kind == LAYOUT_DICTIONARY || layout->kind == LAYOUT_RUN_ENDS))
        layout = layout->children;
    return layout;
}

/* The items in each row of a fixed-size list, and 0 for any other layout. Accepts NULL. */
static inline size_t layout_fixed_items(const arrow_layout *layout)
{
    layout = layout_of_values(layout);
    return layout && layout->kind == LAYOUT_FIXED_LIST ? layout->size : 0;
}

/* Converts a schema of any type: a struct of columns, or one column. Dictionaries, runs, views and
 * large types become their plain type. `layout` may be NULL. The results live in `memory` and
 * borrow nothing. A union is LKS_ERROR_UNSUPPORTED. */
lks_status arrow_import_schema(const struct ArrowSchema *schema, arena *memory, field *result,
                               arrow_layout *layout, lks_error *error);

/* Steps through a layout's metadata. `*position` starts at 0. Returns false at the end. */
bool arrow_metadata_next(lks_bytes metadata, size_t *position, metadata_entry *entry);

/* Fails unless the array has the buffers and children that its layout needs. The calls below
 * require this, and check offsets and codes as they meet them. */
lks_status arrow_import_check(const field *column, const arrow_layout *layout,
                              const struct ArrowArray *array, lks_error *error);

/* Some rows of an array. `first` does not include the array's own offset. */
typedef struct arrow_slice {
    const arrow_layout *layout;
    const struct ArrowArray *array;
    size_t first, count;
} arrow_slice;

/* The same rows of a struct's child. */
static inline arrow_slice arrow_slice_child(arrow_slice rows, size_t index)
{
    return (arrow_slice){&rows.layout->children[index], rows.array->children[index],
                         rows.first + (size_t)rows.array->offset, rows.count};
}

/* Appends a copy of the rows to a vector of their field. */
lks_status arrow_import_append(vector *values, arrow_slice rows, lks_error *error);

/* Replaces the contents of `values`, borrowing the array's values and bytes where the layout
 * allows. Borrowed buffers have no slack and may be unaligned, and their null slots hold anything:
 * such a vector is not for kernels, nor for appending to or from. Only this call, vector_get and
 * vector_free may be given it. */
lks_status arrow_import_borrow(vector *values, arrow_slice rows, lks_error *error);

/* Writes `base` plus the code of each row of a dictionary array that is valid in `imported`, which
 * holds just these rows. `out` has room for all of them. */
void arrow_import_codes(uint32_t *out, arrow_slice rows, const vector *imported, uint32_t base);

/* About how many bytes the rows would take in a vector. */
size_t arrow_import_size(const field *column, arrow_slice rows);

#endif
