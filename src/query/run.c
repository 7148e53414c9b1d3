#include "query/plan.h"
#include "writer/metadata/provenance.h"

#include <stdlib.h>

lks_status query_run_new_unseen(query_run **result, lks_query *query, lks_error *error)
{
    run_record *record;
    *result = NULL;
    TRY(query_begin_record(query, &record, error));
    query_run *run = *result = calloc(1, sizeof *run);
    if (!run) {
        shared_release(&record->head);
        return FAIL_MEMORY(error);
    }
    shared_retain(&query->head);
    run->query = query;
    run->record = record;
    run->spec = query->spec;
    run->spec.clock.zone = query->table->zone;
    if (run->spec.clock.now_micros == 0)
        run->spec.clock.now_micros = os_wall_micros();
    run->setting = (operator_setting){query->table->source.context, &record->watch, &run->memory};
    context_enter(run->setting.context);
    return LKS_OK;
}

lks_status query_run_new(query_run **result, lks_query *query, lks_error *error)
{
    TRY(query_run_new_unseen(result, query, error));
    query_show_record(query, (*result)->record);
    (*result)->is_seen = true;
    return LKS_OK;
}

lks_status query_run_open(query_run **result, lks_query *query, const run_options *options,
                          lks_error *error)
{
    *result = NULL;
    if (options && (unsigned)options->pick > LKS_PICK_SINGLE_OR_NONE)
        return FAIL(error, LKS_ERROR_ARGUMENT, "there is no pick %u", (unsigned)options->pick);
    query_run *run;
    TRY(query_run_new(&run, query, error));
    run->pick = options ? options->pick : 0;
    run->spec.strings = LKS_STRINGS_PLAIN;
    lks_status status = query_run_plan(run, options, error);
    if (status == LKS_OK)
        *result = run;
    else
        query_run_close(run);
    return status;
}

/* The stop keeps the scan from waiting for the remote reads that it started ahead. */
static void end_run(query_run *run)
{
    bool was_stopped = atomic_exchange(&run->setting.watch->stopped, true);
    source_close(run->source);
    run->setting.watch->stopped = was_stopped;
    run->source = NULL;
    run->phase = RUN_ENDED;
}

void query_run_close(query_run *run)
{
    if (!run)
        return;
    provenance_end(run->provenance);
    end_run(run);
    table_files_release(&run->chosen);
    text_free(&run->file_name);
    arena_free(&run->memory);
    shared_release(&run->record->head);
    shared_release(&run->query->head);
    free(run);
}

static lks_status advance(query_run *run, batch *rows, void (*on_ready)(void *), void *argument)
{
    TRY(monitor_check(run->setting.watch, &run->failure));
    if (run->phase == RUN_WAITING) {
        run->phase = RUN_STARTED;
        TRY(pipeline_start(run, &run->failure));
    }
    run->scanned.on_ready = on_ready;
    run->scanned.argument = argument;
    run->scanned.is_ready = true;
    return run->source->next(run->source, rows, &run->failure);
}

lks_status query_run_try_next(query_run *run, batch *rows, bool *ready, void (*on_ready)(void *),
                              void *argument, lks_error *error)
{
    *rows = (batch){0};
    *ready = true;
    TRY(query_run_plan(run, NULL, error));
    if (run->phase != RUN_ENDED) {
        run->failure.status =
            table_note_outcome(run->query->table, advance(run, rows, on_ready, argument));
        *ready = run->failure.status != LKS_OK || run->scanned.is_ready;
        run->latest_file = rows->file;
        if (run->failure.status != LKS_OK || rows->row_count == 0) {
            batch_free(rows);
            if (*ready)
                end_run(run);
        }
    }
    return run->failure.status == LKS_OK ? LKS_OK : error_copy(error, &run->failure);
}

lks_status query_run_pull(query_run *run, batch *rows, lks_error *error)
{
    bool ready;
    return query_run_try_next(run, rows, &ready, NULL, NULL, error);
}

lks_status query_run_next(query_run *run, batch *rows, lks_error *error)
{
    monitor_claim(run->setting.watch);
    return query_run_pull(run, rows, error);
}

lks_status query_run_drain(query_run *run, uint64_t *count, lks_error *error)
{
    for (*count = 0;;) {
        batch rows;
        TRY(query_run_next(run, &rows, error));
        if (rows.row_count == 0)
            return LKS_OK;
        *count += rows.row_count;
        batch_free(&rows);
    }
}

const field *query_run_schema(const query_run *run)
{
    return &run->shape.result;
}

const char *query_run_file(query_run *run)
{
    const scan_request *request = &run->request;
    bool is_mixed = run->shape.is_grouped || run->shape.order_count;
    if (is_mixed || run->phase == RUN_WAITING || run->latest_file >= request->file_count)
        return NULL;
    run->file_name.size = 0;
    text_add_string(&run->file_name, request->source.store->label);
    text_add_string(&run->file_name, request->files[run->latest_file].path);
    return run->file_name.failed ? NULL : text_view(&run->file_name);
}

const scan_file *query_run_files(const query_run *run, size_t *count, const file_source **source)
{
    *source = &run->request.source;
    *count = run->request.file_count;
    return run->request.files;
}

monitor *query_run_monitor(const query_run *run)
{
    return run->setting.watch;
}
