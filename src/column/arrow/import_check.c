/* Checking an Arrow array's shape, and estimating its size, before it is imported. */
#include "column/arrow/import_access.h"

enum { MOST_SAMPLES = 1024 };

static lks_status fail_shape(const field *column, const char *fault, lks_error *error)
{
    return FAIL(error, LKS_ERROR_ARGUMENT, "the Arrow array for \"%s\" does not match %s: %s",
                column->name, field_type_name(column).text, fault);
}

static int64_t buffers_needed(const field *column, const arrow_layout *layout)
{
    if (layout->kind == LAYOUT_DICTIONARY)
        return 2;
    if (layout->kind == LAYOUT_RUN_ENDS || column->type == TYPE_NULL)
        return 0;
    if (column->type == TYPE_STRUCT || layout->kind == LAYOUT_FIXED_LIST)
        return 1;
    bool is_view = layout->kind == LAYOUT_VIEW || layout->kind == LAYOUT_LARGE_VIEW;
    return is_view || type_is_variable(column->type) ? 3 : 2;
}

static bool buffers_are_right(const field *column, const arrow_layout *layout,
                              const struct ArrowArray *array)
{
    int64_t needed = buffers_needed(column, layout);
    /* Polars gives a null array one buffer. */
    if (needed == 0)
        return true;
    bool is_text_view = layout->kind == LAYOUT_VIEW && type_is_variable(column->type);
    if (!array->buffers || (is_text_view ? array->n_buffers < needed : array->n_buffers != needed))
        return false;
    if (array->length == 0)
        return true;
    /* The last buffer of a view holds sizes: of each list, or of each buffer of text. */
    bool has_sizes = is_text_view ? array->n_buffers > 3 : needed == 3 && column->type == TYPE_LIST;
    return (array->null_count <= 0 || array->buffers[0]) && (needed < 2 || array->buffers[1]) &&
           (!has_sizes || array->buffers[array->n_buffers - 1]);
}

static lks_status check_runs(const field *column, const arrow_layout *layout,
                             const struct ArrowArray *array, lks_error *error)
{
    const field ends = {.name = column->name, .type = layout->index_type};
    TRY(arrow_import_check(&ends, &(arrow_layout){0}, array->children[0], error));
    return arrow_import_check(column, layout->children, array->children[1], error);
}

lks_status arrow_import_check(const field *column, const arrow_layout *layout,
                              const struct ArrowArray *array, lks_error *error)
{
    if (!array || array->length < 0 || array->offset < 0 ||
        array->length > INT64_MAX / 64 - array->offset)
        return fail_shape(column, "it is missing, or its length or offset is wrong", error);
    if (!buffers_are_right(column, layout, array))
        return fail_shape(column, "its buffers differ", error);
    if ((layout->kind == LAYOUT_DICTIONARY) != (array->dictionary != NULL))
        return fail_shape(column, "only one of the two has a dictionary", error);
    if (array->dictionary)
        return arrow_import_check(column, layout->children, array->dictionary, error);

    size_t children = layout->kind == LAYOUT_RUN_ENDS ? 2 : column->child_count;
    if (array->n_children != (int64_t)children || (children > 0 && !array->children))
        return fail_shape(column, "its children differ", error);
    if (layout->kind == LAYOUT_RUN_ENDS)
        return check_runs(column, layout, array, error);
    for (size_t i = 0; i < children; i++) {
        const field *child = &column->children[i];
        TRY(arrow_import_check(child, &layout->children[i], array->children[i], error));
        if (column->type == TYPE_STRUCT &&
            array->children[i]->length < array->offset + array->length)
            return fail_shape(child, "it is shorter than its parent", error);
    }
    return LKS_OK;
}

size_t arrow_find_run(const arrow_layout *layout, const struct ArrowArray *array, size_t slot)
{
    const struct ArrowArray *ends = array->children[0];
    size_t low = 0;
    for (size_t high = (size_t)ends->length; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index_at(array_buffer(ends, 1), (size_t)ends->offset + middle, layout->index_type) >
            slot)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static size_t entry_size(const field *column, const arrow_layout *layout,
                         const struct ArrowArray *entries, uint64_t index)
{
    if (index >= (uint64_t)entries->length)
        return 0;
    return arrow_import_size(column, (arrow_slice){layout->children, entries, index, 1});
}

/* One slot of a layout that has no running total of sizes. */
static size_t slot_size(const field *column, arrow_slice rows, size_t slot)
{
    const arrow_layout *layout = rows.layout;
    const struct ArrowArray *array = rows.array;
    if (layout->kind == LAYOUT_RUN_ENDS)
        return entry_size(column, layout, array->children[1], arrow_find_run(layout, array, slot));
    if (array_validity(array) && !bit_get(array_validity(array), slot))
        return 4;
    if (layout->kind == LAYOUT_DICTIONARY)
        return entry_size(column, layout, array->dictionary,
                          index_at(array_buffer(array, 1), slot, layout->index_type));
    if (type_is_variable(column->type))
        return 4 + (size_t)load_u32(array_buffer(array, 1) + slot * VIEW_SIZE);
    arrow_slice items;
    return 4 + (list_items_at(layout, array, slot, &items)
                    ? arrow_import_size(column->children, items)
                    : 0);
}

/* Whether views may reach so many bytes that a few values missed by a sample could matter. */
static bool views_may_be_huge(const field *column, arrow_slice rows)
{
    if (rows.layout->kind != LAYOUT_VIEW || !type_is_variable(column->type))
        return false;
    size_t buffers = (size_t)rows.array->n_buffers - 3;
    uint64_t total = 0;
    for (size_t i = 0; i < buffers; i++)
        total += load_u64(array_buffer(rows.array, 2 + buffers) + 8 * i);
    return total > GIB;
}

static size_t sampled_size(const field *column, arrow_slice rows)
{
    bool is_sampled = rows.count > MOST_SAMPLES && !views_may_be_huge(column, rows);
    size_t step = is_sampled ? (rows.count / MOST_SAMPLES) | 1 : 1;
    size_t total = 0;
    for (size_t row = 0; row < rows.count; row += step)
        total += slot_size(column, rows, slice_start(rows) + row) * MIN(step, rows.count - row);
    return total;
}

static size_t list_size(const field *column, arrow_slice rows)
{
    arrow_slice items;
    arrow_slice last;
    size_t start = slice_start(rows);
    if (!list_items_at(rows.layout, rows.array, start, &items) ||
        !list_items_at(rows.layout, rows.array, start + rows.count - 1, &last) ||
        last.first < items.first)
        return 0;
    items.count = last.first + last.count - items.first;
    return 4 * rows.count + arrow_import_size(column->children, items);
}

static size_t text_size(arrow_slice rows)
{
    const uint8_t *offsets = array_buffer(rows.array, 1);
    bool is_large = layout_is_large(rows.layout);
    int64_t begin = offset_at(offsets, slice_start(rows), is_large);
    int64_t end = offset_at(offsets, slice_start(rows) + rows.count, is_large);
    return 4 * rows.count + (begin >= 0 && end > begin ? (size_t)(end - begin) : 0);
}

size_t arrow_import_size(const field *column, arrow_slice rows)
{
    layout_kind kind = rows.layout->kind;
    if (rows.count == 0 || field_width(column) > 0)
        return rows.count * field_width(column);
    if (kind == LAYOUT_VIEW || kind == LAYOUT_LARGE_VIEW || kind == LAYOUT_DICTIONARY ||
        kind == LAYOUT_RUN_ENDS)
        return sampled_size(column, rows);
    if (type_is_variable(column->type))
        return text_size(rows);
    if (column->type == TYPE_LIST || column->type == TYPE_MAP)
        return list_size(column, rows);

    size_t total = column->child_count == 0 ? rows.count : 0;
    for (size_t i = 0; i < column->child_count; i++)
        total += arrow_import_size(&column->children[i], arrow_slice_child(rows, i));
    return total;
}
