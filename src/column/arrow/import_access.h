/* Reading single slots of a checked Arrow array. A `slot` includes the array's offset. Arrow does
 * not promise alignment. */
#ifndef LKS_COLUMN_ARROW_IMPORT_ACCESS_H
#define LKS_COLUMN_ARROW_IMPORT_ACCESS_H

#include "column/arrow/import.h"

enum { VIEW_SIZE = 16, VIEW_INLINE_SIZE = 12 };

static inline const uint8_t *array_buffer(const struct ArrowArray *array, size_t index)
{
    return array->buffers[index];
}

/* NULL when every slot is valid. Not for null arrays or runs, which have no such buffer. */
static inline const uint8_t *array_validity(const struct ArrowArray *array)
{
    return array->null_count == 0 ? NULL : array_buffer(array, 0);
}

static inline size_t slice_start(arrow_slice rows)
{
    return (size_t)rows.array->offset + rows.first;
}

static inline bool layout_is_large(const arrow_layout *layout)
{
    return layout->kind == LAYOUT_LARGE || layout->kind == LAYOUT_LARGE_VIEW;
}

ALWAYS_INLINE int64_t offset_at(const uint8_t *offsets, size_t slot, bool is_large)
{
    return is_large ? (int64_t)load_u64(offsets + 8 * slot) : (int32_t)load_u32(offsets + 4 * slot);
}

/* A code or a run's end. A negative one comes out too large for any array. */
ALWAYS_INLINE uint64_t index_at(const uint8_t *indexes, size_t slot, type_id type)
{
    switch (type) {
    case TYPE_INT8:
        return (uint64_t)(int64_t)(int8_t)indexes[slot];
    case TYPE_UINT8:
        return indexes[slot];
    case TYPE_INT16:
        return (uint64_t)(int64_t)(int16_t)(indexes[2 * slot] | indexes[2 * slot + 1] << 8);
    case TYPE_UINT16:
        return (uint64_t)(indexes[2 * slot] | indexes[2 * slot + 1] << 8);
    case TYPE_INT32:
        return (uint64_t)offset_at(indexes, slot, false);
    case TYPE_UINT32:
        return load_u32(indexes + 4 * slot);
    default:
        return load_u64(indexes + 8 * slot);
    }
}

/* The child's rows that a slot of a list holds. Returns false when they are out of bounds. */
static inline bool list_items_at(const arrow_layout *layout, const struct ArrowArray *array,
                                 size_t slot, arrow_slice *items)
{
    uint64_t first = slot * layout->size;
    uint64_t count = layout->size;
    if (layout->kind != LAYOUT_FIXED_LIST) {
        bool is_large = layout_is_large(layout);
        bool is_view = layout->kind == LAYOUT_VIEW || layout->kind == LAYOUT_LARGE_VIEW;
        first = (uint64_t)offset_at(array_buffer(array, 1), slot, is_large);
        count = is_view ? (uint64_t)offset_at(array_buffer(array, 2), slot, is_large)
                        : (uint64_t)offset_at(array_buffer(array, 1), slot + 1, is_large) - first;
    }
    uint64_t length = (uint64_t)array->children[0]->length;
    *items = (arrow_slice){layout->children, array->children[0], first, count};
    return first <= length && count <= length - first;
}

/* The index of the run that holds `slot`, or the number of runs. */
size_t arrow_find_run(const arrow_layout *layout, const struct ArrowArray *array, size_t slot);

#endif
