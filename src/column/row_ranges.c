#include "column/row_ranges.h"

#include <stdlib.h>

lks_status row_ranges_append(row_ranges *rows, uint64_t begin, uint64_t end, arena *memory,
                             lks_error *error)
{
    if (begin >= end)
        return LKS_OK;
    if (rows->count > 0 && rows->items[rows->count - 1].end == begin)
        rows->items[rows->count - 1].end = end;
    else
        TRY_PUSH(memory, rows->items, rows->count, ((row_range){begin, end}), error);
    return LKS_OK;
}

lks_status row_ranges_append_all(row_ranges *rows, const row_ranges *more, arena *memory,
                                 lks_error *error)
{
    for (size_t i = 0; i < more->count; i++)
        TRY(row_ranges_append(rows, more->items[i].begin, more->items[i].end, memory, error));
    return LKS_OK;
}

static int compare_begins(const void *left, const void *right)
{
    const row_range *a = left, *b = right;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

void row_ranges_normalize(row_ranges *rows)
{
    size_t last = 0;
    while (last + 1 < rows->count && rows->items[last].end < rows->items[last + 1].begin)
        last++;
    if (last + 1 >= rows->count)
        return;
    qsort(rows->items, rows->count, sizeof *rows->items, compare_begins);
    last = 0;
    for (size_t i = 1; i < rows->count; i++) {
        if (rows->items[i].begin <= rows->items[last].end)
            rows->items[last].end = MAX(rows->items[last].end, rows->items[i].end);
        else
            rows->items[++last] = rows->items[i];
    }
    rows->count = last + 1;
}

size_t row_ranges_find(const row_ranges *rows, uint64_t row)
{
    size_t low = 0;
    size_t high = rows->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (rows->items[middle].end <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t row_ranges_count_within(const row_ranges *rows, uint64_t begin, uint64_t end)
{
    uint64_t count = 0;
    for (size_t i = row_ranges_find(rows, begin); i < rows->count && rows->items[i].begin < end;
         i++)
        count += MIN(rows->items[i].end, end) - MAX(rows->items[i].begin, begin);
    return count;
}
