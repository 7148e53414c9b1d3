#include "table/listed/statistics.h"

#include <math.h>
#include <stdlib.h>

enum {
    ENTRIES_PER_TASK = 256,
    EFFORT_TO_START = 1000 /* what finding any statistics costs, in files' worth of parsing */
};

bool column_has_statistics(const column_ref *column)
{
    value_kind kind = value_kind_of(column_ref_field(column)->type);
    return column->path[0]->origin == ORIGIN_DATA && kind != VALUE_NULL && kind != VALUE_WIDE;
}

lks_status file_bounds_set(file_bounds *cell, bool is_max, value bound, arena *texts,
                           lks_error *error)
{
    compact_value *kept = is_max ? &cell->max : &cell->min;
    if (bound.kind == VALUE_INTEGER) {
        kept->integer = bound.integer;
    } else if (bound.kind == VALUE_REAL && !isnan(bound.real)) {
        kept->real = bound.real;
    } else if (bound.kind == VALUE_BYTES) {
        TRY(value_keep(&bound, texts, error));
        kept->bytes = bound.bytes;
    } else {
        return LKS_OK;
    }
    *(is_max ? &cell->has_max : &cell->has_min) = true;
    return LKS_OK;
}

static value expand(const compact_value *kept, value_kind kind)
{
    if (kind == VALUE_INTEGER)
        return (value){.kind = kind, .integer = kept->integer};
    if (kind == VALUE_REAL)
        return (value){.kind = kind, .real = kept->real};
    return (value){.kind = kind, .bytes = kept->bytes};
}

bounds file_bounds_expand(const file_bounds *cell, const field *type, int64_t row_count,
                          const deletions *deleted)
{
    bounds result = bounds_unknown();
    value_kind kind = value_kind_of(type->type);
    if (cell->has_min)
        result.min = expand(&cell->min, kind);
    if (cell->has_max)
        result.max = expand(&cell->max, kind);
    if (cell->has_min && cell->has_max && value_compare(&result.min, &result.max) > 0)
        result.min.kind = result.max.kind = VALUE_NULL;
    if (cell->has_null_count && cell->null_count >= 0) {
        result.no_nulls = cell->null_count == 0;
        result.all_nulls = !result.no_nulls && cell->null_count == row_count;
        result.null_count = deleted ? COUNT_UNKNOWN : cell->null_count;
    }
    result.no_nans = cell->has_no_nans;
    return result;
}

bounds statistics_cell_bounds(const file_statistics *known, size_t entry, size_t column,
                              const field *type, const listed_file *file)
{
    return file_bounds_expand(statistics_cell(known, entry, column), type,
                              *statistics_row_count(known, entry), file->deleted);
}

typedef struct entry_loop {
    statistics_work *work;
    size_t count;
    entry_reader read;
    const void *argument;
} entry_loop;

static lks_status read_entries(void *argument, size_t task, size_t worker, lks_error *error)
{
    const entry_loop *loop = argument;
    size_t end = MIN(loop->count, (task + 1) * ENTRIES_PER_TASK);
    for (size_t i = task * ENTRIES_PER_TASK; i < end; i++)
        TRY(loop->read(loop->argument, loop->work, i, &loop->work->workers[worker], error));
    return LKS_OK;
}

lks_status statistics_read_each(statistics_work *work, size_t count, entry_reader read,
                                const void *argument, lks_error *error)
{
    entry_loop loop = {work, count, read, argument};
    return parallel_for(work->context->threads, divide_up(count, ENTRIES_PER_TASK),
                        work->context->thread_count, read_entries, &loop, work->request.watch,
                        error);
}

static void destroy(shared *head)
{
    file_statistics *known = CONTAINER_OF(head, file_statistics, head);
    memory_refund(known->pool, known->charged);
    buffer_free(&known->row_counts);
    buffer_free(&known->cells);
    arena_free(&known->texts);
    free(known);
}

static lks_status start_unknown(file_statistics *known, size_t file_count, lks_error *error)
{
    size_t cells_size = file_count * known->column_count * sizeof(file_bounds);
    TRY(buffer_reserve(&known->row_counts, known->pool, file_count * sizeof(int64_t), 0, error));
    TRY(buffer_reserve(&known->cells, known->pool, cells_size, 0, error));
    memset(known->cells.data, 0, cells_size);
    for (size_t entry = 0; entry < file_count; entry++)
        *statistics_row_count(known, entry) = COUNT_UNKNOWN;
    return LKS_OK;
}

static lks_status fill(file_set *files, const statistics_request *request, file_statistics *known,
                       lks_error *error)
{
    TRY(start_unknown(known, request->file_count, error));
    statistics_work work = {*request, known, files->source.context, NULL};
    work.workers = calloc(work.context->thread_count, sizeof *work.workers);
    TRY_ALLOC(work.workers, error);
    lks_status status = files->read_statistics(files, &work, error);
    for (size_t i = 0; i < work.context->thread_count; i++) {
        arena_absorb(&known->texts, &work.workers[i].texts);
        json_reader_free(&work.workers[i].json);
    }
    free(work.workers);
    TRY(status);
    TRY(memory_charge(known->pool, known->texts.size, error));
    known->charged = known->texts.size;
    return LKS_OK;
}

static lks_status read_statistics(file_set *files, const statistics_request *request,
                                  file_statistics **result, lks_error *error)
{
    file_statistics *known = calloc(1, sizeof *known);
    TRY_ALLOC(known, error);
    shared_init(&known->head, destroy);
    known->has_every_file = request->files == NULL;
    known->column_count = request->column_count;
    known->pool = files->source.context->memory;
    lks_status status = fill(files, request, known, error);
    if (status == LKS_OK)
        *result = known;
    else
        shared_release(&known->head);
    return status;
}

static void describe(text_builder *name, const file_set *files, const statistics_request *request)
{
    text_add(name, &files->identity, sizeof files->identity);
    for (size_t i = 0; i < request->column_count; i++) {
        const column_ref *column = &request->columns[i];
        text_add(name, &column->depth, sizeof column->depth);
        for (size_t level = 0; level < column->depth; level++) {
            const field *step = column->path[level];
            text_format(name, "%s%c", field_stored_name(step), '\0');
        }
        field_add_type_name(name, column_ref_field(column));
        text_add(name, "", 1);
    }
}

/* Queries read just their own files' statistics, until that has cost as much as reading them all
 * for the cache would. So neither one query nor a long series does twice the work that it needs. */
static bool is_time_to_read_all(file_set *files, size_t wanted)
{
    size_t cost = wanted + EFFORT_TO_START;
    if (atomic_fetch_add(&files->effort, cost) + cost < files->count)
        return false;
    atomic_store(&files->effort, 0);
    return true;
}

static lks_status find_or_read(file_set *files, statistics_request request, cache_key key,
                               file_statistics **result, lks_error *error)
{
    cache *items = files->source.context->cache;
    shared *cached = key.owner ? cache_get(items, key) : NULL;
    if (cached) {
        *result = CONTAINER_OF(cached, file_statistics, head);
        return LKS_OK;
    }
    if (request.files && !is_time_to_read_all(files, request.file_count))
        return read_statistics(files, &request, result, error);
    request.files = NULL;
    request.file_count = files->count;
    TRY(read_statistics(files, &request, result, error));
    size_t size = (*result)->row_counts.capacity + (*result)->cells.capacity + (*result)->charged;
    if (key.owner)
        cache_put(items, key, &(*result)->head, size);
    return LKS_OK;
}

lks_status file_set_statistics(file_set *files, const statistics_request *request,
                               file_statistics **result, lks_error *error)
{
    text_builder name = {0};
    describe(&name, files, request);
    cache_key key = {files->source.cache_owner, CACHE_FILE_STATISTICS, name.data, name.size};
    lks_status status =
        name.failed ? FAIL_MEMORY(error) : find_or_read(files, *request, key, result, error);
    text_free(&name);
    return status;
}
