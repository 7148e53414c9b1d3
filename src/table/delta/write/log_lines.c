#include "table/delta/write/log_lines.h"

#include "table/delta/actions.h"

enum { FILES_AT_ONCE = 32 };

static lks_status visit_line(void *argument, const json *line, lks_error *error)
{
    const action_visitor *visitor = argument;
    if (line->kind != JSON_OBJECT)
        return FAIL(error, LKS_ERROR_CORRUPT, "a line is not a JSON object");
    for (const json *action = line->first; action; action = action->next) {
        if (action->kind == JSON_OBJECT)
            TRY(visitor->visit(visitor->argument, action, error));
    }
    return LKS_OK;
}

lks_status log_lines_visit_text(lks_str text, action_visitor *visitor, lks_error *error)
{
    json_reader reader = {0};
    lks_status status =
        json_parse_each(&reader, text, action_member_is_dispensable, visit_line, visitor, error);
    json_reader_free(&reader);
    TRY(status);
    return visitor->end_file ? visitor->end_file(visitor->argument, error) : LKS_OK;
}

typedef struct fetched_files {
    const file_source *source;
    const log_file *const *files;
    buffer bytes[FILES_AT_ONCE];
    size_t sizes[FILES_AT_ONCE];
} fetched_files;

static lks_status fetch(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    fetched_files *all = argument;
    const log_file *file = all->files[index];
    return store_read_all(all->source->store, file->path, &file->info, all->source->context->memory,
                          &all->bytes[index], &all->sizes[index], NULL, error);
}

static lks_status visit_some(fetched_files *all, size_t count, action_visitor *visitor,
                             lks_error *error)
{
    const file_source *source = all->source;
    TRY(parallel_for(source->context->threads, count, count, fetch, all, NULL, error));
    for (size_t i = 0; i < count; i++) {
        lks_str text = {(const char *)all->bytes[i].data, all->sizes[i]};
        TRY(store_blame(source->store, all->files[i]->path,
                        log_lines_visit_text(text, visitor, error), error));
    }
    return LKS_OK;
}

lks_status log_lines_visit(const lks_table *table, const log_file *const *files, size_t count,
                           action_visitor *visitor, lks_error *error)
{
    size_t step = table->source.store->costs.has_latency ? FILES_AT_ONCE : 1;
    fetched_files all = {.source = &table->source};
    lks_status status = LKS_OK;
    for (size_t first = 0; first < count && status == LKS_OK; first += step) {
        all.files = files + first;
        status = visit_some(&all, MIN(step, count - first), visitor, error);
    }
    for (size_t i = 0; i < step; i++)
        buffer_free(&all.bytes[i]);
    return status;
}
