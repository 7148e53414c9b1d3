#ifndef LKS_PARQUET_READ_SELECTION_H
#define LKS_PARQUET_READ_SELECTION_H

#include "base/util.h"

/* Of the next `span` items, take `count`. Unless that is all or none of them, `picks` has their
 * ascending positions. */
typedef struct selection {
    size_t span, count;
    const uint32_t *picks;
} selection;

static inline selection select_all(size_t span)
{
    return (selection){span, span, NULL};
}

static inline selection select_none(size_t span)
{
    return (selection){span, 0, NULL};
}

static inline selection select_picks(size_t span, const uint32_t *picks, size_t count)
{
    return (selection){span, count, count == span || count == 0 ? NULL : picks};
}

/* The position of the `index`th item taken. */
static inline size_t selected(const selection *items, size_t index)
{
    return items->picks ? items->picks[index] : index;
}

/* How many of the items taken lie before `position`. */
static inline size_t selected_before(const selection *items, size_t position)
{
    if (!items->picks)
        return MIN(position, items->count);
    size_t low = 0;
    for (size_t high = items->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (items->picks[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
