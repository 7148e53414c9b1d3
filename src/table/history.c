#include "table/history.h"

#include "column/arrow/stream.h"
#include "lakesift/delta.h"
#include "table/call.h"

#include <stdlib.h>

static const field COLUMNS[] = {
    {.name = "version", .type = TYPE_INT64},
    {.name = "timestamp", .type = TYPE_TIMESTAMP, .unit = UNIT_MILLI, .timezone = "UTC"},
    {.name = "operation", .type = TYPE_STRING, .nullable = true},
    {.name = "parameters", .type = TYPE_STRING, .nullable = true},
    {.name = "files_added", .type = TYPE_INT64},
    {.name = "files_removed", .type = TYPE_INT64},
    {.name = "rows_added", .type = TYPE_INT64, .nullable = true},
    {.name = "rows_removed", .type = TYPE_INT64, .nullable = true}};
static const field SCHEMA = {.name = "",
                             .type = TYPE_STRUCT,
                             .children = (field *)COLUMNS,
                             .child_count = COUNT_OF(COLUMNS)};

typedef struct history_stream {
    batch_source source;
    batch rows;
} history_stream;

static value number_value(int64_t number)
{
    return (value){.kind = VALUE_INTEGER, .integer = number};
}

static value count_value(int64_t count)
{
    return count < 0 ? (value){0} : number_value(count);
}

static value text_value(lks_str text, const kernels *routines)
{
    if (!text.data || !routines->is_utf8((const uint8_t *)text.data, text.size))
        return (value){0};
    return (value){.kind = VALUE_BYTES, .bytes = {(const uint8_t *)text.data, text.size}};
}

lks_status history_add_row(batch *rows, const history_row *commit, lks_error *error)
{
    value row[COUNT_OF(COLUMNS)] = {number_value(commit->version),
                                    number_value(commit->millis),
                                    text_value(commit->operation, rows->columns->kernels),
                                    text_value(commit->parameters, rows->columns->kernels),
                                    number_value(commit->files_added),
                                    number_value(commit->files_removed),
                                    count_value(commit->rows_added),
                                    count_value(commit->rows_removed)};
    for (size_t column = 0; column < COUNT_OF(COLUMNS); column++)
        TRY(vector_append_repeated(&rows->columns[column], &row[column], 1, error));
    rows->row_count++;
    return LKS_OK;
}

static lks_status next_batch(batch_source *source, batch *rows, lks_error *error)
{
    (void)error;
    history_stream *self = CONTAINER_OF(source, history_stream, source);
    *rows = self->rows;
    self->rows = (batch){0};
    return LKS_OK;
}

static void destroy(batch_source *source)
{
    history_stream *self = CONTAINER_OF(source, history_stream, source);
    batch_free(&self->rows);
    free(self);
}

static lks_status read_history(lks_table *table, uint64_t limit, monitor *watch, batch *rows,
                               lks_error *error)
{
    TRY(batch_init(rows, COLUMNS, COUNT_OF(COLUMNS), table->source.context, error));
    snapshot *state = NULL;
    TRY(table_snapshot(table, watch, &state, error));
    lks_status status =
        state->operations->history
            ? state->operations->history(state, limit, watch, rows, error)
            : FAIL(error, LKS_ERROR_ARGUMENT,
                   "%s is not a Delta table or an Iceberg table, so it has no history", table->uri);
    shared_release(&state->head);
    return status;
}

lks_status lks_table_history(lks_table *table, uint64_t limit, struct ArrowArrayStream *stream,
                             lks_error *error)
{
    TRY_GIVEN(stream, error);
    stream->release = NULL;
    TRY_GIVEN(table, error);
    context_enter(table->source.context);
    history_stream *self = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    self->source = (batch_source){.schema = &SCHEMA, .next = next_batch, .destroy = destroy};
    table_call call;
    monitor *watch = table_call_begin(&call, table, NULL);
    lks_status status =
        table_call_end(&call, read_history(table, limit, watch, &self->rows, error), error);
    if (status == LKS_OK)
        arrow_stream_open(stream, &self->source);
    else
        destroy(&self->source);
    return status;
}

int64_t lks_table_version(lks_table *table)
{
    if (!table)
        return -1;
    mutex_lock(&table->lock);
    int64_t version = table->current->has_version ? table->current->version : -1;
    mutex_unlock(&table->lock);
    return version;
}
