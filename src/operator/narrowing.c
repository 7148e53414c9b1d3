#include "operator/narrowing.h"

#include <stdlib.h>

static int compare_ranges(const void *left, const void *right)
{
    const file_range *a = left, *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->rows.begin > b->rows.begin) - (a->rows.begin < b->rows.begin);
}

void file_ranges_sort(file_range *ranges, size_t count)
{
    qsort(ranges, count, sizeof *ranges, compare_ranges);
}

static lks_status append_allowed(row_ranges *rows, row_range wanted, const row_ranges *allowed,
                                 arena *memory, lks_error *error)
{
    if (rows->count)
        wanted.begin = MAX(wanted.begin, rows->items[rows->count - 1].end);
    if (wanted.begin >= wanted.end)
        return LKS_OK;
    if (!allowed)
        return row_ranges_append(rows, wanted.begin, wanted.end, memory, error);
    for (size_t i = row_ranges_find(allowed, wanted.begin);
         i < allowed->count && allowed->items[i].begin < wanted.end; i++)
        TRY(row_ranges_append(rows, MAX(wanted.begin, allowed->items[i].begin),
                              MIN(wanted.end, allowed->items[i].end), memory, error));
    return LKS_OK;
}

lks_status request_keep_ranges(scan_request *request, const file_range *ranges, size_t count,
                               arena *memory, const size_t **origins, lks_error *error)
{
    size_t room = MIN(count, request->file_count), kept = 0;
    scan_file *files = ARENA_NEW(memory, scan_file, room);
    row_ranges *rows = ARENA_NEW(memory, row_ranges, room);
    size_t *indexes = ARENA_NEW(memory, size_t, room);
    if (!files || !rows || !indexes)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count;) {
        size_t index = ranges[i].file;
        const scan_file *file = &request->files[index];
        for (; i < count && ranges[i].file == index; i++)
            TRY(append_allowed(&rows[kept], ranges[i].rows, file->only_rows, memory, error));
        files[kept] = *file;
        files[kept].only_rows = &rows[kept];
        indexes[kept] = index;
        kept += rows[kept].count > 0;
    }
    request->files = files;
    request->file_count = kept;
    request->totals_are_counted = true;
    if (origins)
        *origins = indexes;
    return LKS_OK;
}

lks_status request_add_filter(scan_request *request, const predicate *filter, arena *memory,
                              lks_error *error)
{
    scan_file *files = ARENA_NEW(memory, scan_file, request->file_count);
    TRY_ALLOC(files, error);
    for (size_t i = 0; i < request->file_count; i++) {
        files[i] = request->files[i];
        files[i].all_match = false;
    }
    request->files = files;
    const predicate *parts[] = {filter, request->filter};
    return predicate_combine(PREDICATE_AND, parts, request->filter ? 2 : 1, memory,
                             &request->filter, error);
}

lks_status request_keep_outputs(scan_request *request, const bool *is_kept, arena *memory,
                                const size_t **places, lks_error *error)
{
    scan_output *outputs = ARENA_NEW(memory, scan_output, request->output_count);
    size_t *indexes = ARENA_NEW(memory, size_t, request->output_count), kept = 0;
    if (!outputs || !indexes)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < request->output_count; i++) {
        outputs[kept] = request->outputs[i];
        indexes[i] = kept;
        kept += is_kept[i];
    }
    request->outputs = outputs;
    request->output_count = kept;
    *places = indexes;
    return LKS_OK;
}
