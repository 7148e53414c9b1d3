#include "column/row_ranges.h"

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
