/* The stream of a view. Each batch describes the next few files, which are read in parallel. */
#include "query/inspect.h"

#include "column/arrow/import.h"
#include "column/arrow/stream.h"
#include "expr/syntax/parser.h"

#include <stdlib.h>

enum { FILES_PER_THREAD = 4 };

static const view *const views[] = {
    [LKS_VIEW_COLUMNS] = &columns_view,   [LKS_VIEW_PARTITIONS] = &partitions_view,
    [LKS_VIEW_FILES] = &files_view,       [LKS_VIEW_ROW_GROUPS] = &row_groups_view,
    [LKS_VIEW_CHUNKS] = &chunks_view,     [LKS_VIEW_PAGES] = &pages_view,
    [LKS_VIEW_METADATA] = &metadata_view, [LKS_VIEW_PROBLEMS] = &problems_view,
};

typedef struct view_stream {
    batch_source source;
    const view *shape;
    field schema;
    lks_table *table;
    lks_inspect_options options;
    inspection look;
    arena memory;
    size_t next; /* file, or for a view of the whole table 0 and then 1 */
    report *reports;
    size_t width, report_count;
} view_stream;

const char *lks_view_name(lks_view which)
{
    return (size_t)which < COUNT_OF(views) ? views[which]->name : NULL;
}

/* With several files, the scans know too little of the whole to measure progress. */
static bool report_progress(void *argument, const lks_stats *stats)
{
    view_stream *self = argument;
    lks_stats whole = *stats;
    if (self->look.chosen.files.count > 1) {
        whole.work_done = self->next;
        whole.work_total = self->look.chosen.files.count;
    }
    return self->options.on_progress(self->options.argument, &whole);
}

static lks_status start_rows(view_stream *self, batch *rows, lks_error *error)
{
    return batch_init(rows, self->shape->columns, self->shape->column_count,
                      self->table->source.context, error);
}

static lks_status describe_file(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    view_stream *self = argument;
    report *out = &self->reports[index];
    TRY(start_rows(self, &out->rows, error));
    const scan_file *file = &self->look.chosen.files.items[self->next + index];
    return self->shape->describe_file(&self->look, file, out, error);
}

static lks_status append_rows(batch *rows, const batch *more, lks_error *error)
{
    for (size_t column = 0; column < more->column_count; column++)
        TRY(vector_append_range(&rows->columns[column], &more->columns[column], 0, more->row_count,
                                error));
    rows->row_count += more->row_count;
    return LKS_OK;
}

static lks_status describe_next_files(view_stream *self, batch *rows, lks_error *error)
{
    size_t count = MIN(self->report_count, self->look.chosen.files.count - self->next);
    lks_status status = parallel_for(self->table->source.context->threads, count, self->width,
                                     describe_file, self, &self->look.watch, error);
    for (size_t index = 0; index < count; index++) {
        if (status == LKS_OK)
            status = append_rows(rows, &self->reports[index].rows, error);
        batch_free(&self->reports[index].rows);
        self->reports[index] = (report){0};
    }
    self->next += count;
    return status;
}

static lks_status describe_table(view_stream *self, batch *rows, lks_error *error)
{
    report out = {.rows = *rows};
    lks_status status = self->shape->describe_table(&self->look, &self->memory, &out, error);
    *rows = out.rows;
    return status;
}

static lks_status next_rows(batch_source *source, batch *rows, lks_error *error)
{
    view_stream *self = CONTAINER_OF(source, view_stream, source);
    context_enter(self->table->source.context);
    monitor_claim(&self->look.watch);
    TRY(start_rows(self, rows, error));
    if (self->shape->describe_table)
        return self->next++ == 0 ? describe_table(self, rows, error) : LKS_OK;
    while (rows->row_count == 0 && self->next < self->look.chosen.files.count)
        TRY(describe_next_files(self, rows, error));
    return LKS_OK;
}

static void destroy(batch_source *source)
{
    view_stream *self = CONTAINER_OF(source, view_stream, source);
    table_files_release(&self->look.chosen);
    monitor_destroy(&self->look.watch);
    arena_free(&self->memory);
    lks_table_close(self->table);
    free(self);
}

static lks_status choose_files(view_stream *self, lks_error *error)
{
    table_request request = {.clock = query_clock_now(self->table->zone),
                             .watch = &self->look.watch};
    if (self->options.where)
        TRY(filter_parse(self->options.where, NULL, &self->memory, &request.filter, error));
    TRY(table_choose_files(self->table, &request, &self->memory, &self->look.chosen, error));
    monitor_tell_warnings(&self->look.watch, self->options.on_warning, self->options.argument);

    const file_source *source = &self->look.chosen.state->source;
    self->width = store_parallelism(source->store, source->context);
    self->report_count = self->width * FILES_PER_THREAD;
    TRY_ALLOC(self->reports = ARENA_NEW(&self->memory, report, self->report_count), error);
    return LKS_OK;
}

lks_status lks_table_inspect(lks_table *table, lks_view which, const lks_inspect_options *options,
                             struct ArrowArrayStream *stream, lks_error *error)
{
    TRY_GIVEN(stream, error);
    TRY_GIVEN(table, error);
    TRY(CHECK_RESERVED(lks_inspect_options, options, error));
    if (!lks_view_name(which))
        return FAIL(error, LKS_ERROR_ARGUMENT, "there is no view %d", (int)which);
    view_stream *self = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    context_enter(table->source.context);

    self->shape = views[which];
    self->schema = (field){.type = TYPE_STRUCT,
                           .children = (field *)self->shape->columns,
                           .child_count = self->shape->column_count};
    self->source = (batch_source){.schema = &self->schema, .next = next_rows, .destroy = destroy};
    self->table = table_retain(table);
    self->options = options ? *options : (lks_inspect_options){0};
    monitor_init(&self->look.watch);
    self->look.watch.on_progress = self->options.on_progress ? report_progress : NULL;
    self->look.watch.progress_argument = self;

    lks_status status = choose_files(self, error);
    if (status == LKS_OK)
        arrow_stream_open(stream, &self->source);
    else
        destroy(&self->source);
    return status;
}

lks_status lks_arrow_type_name(const struct ArrowSchema *column, char **name, lks_error *error)
{
    TRY_GIVEN(name, error);
    arena memory = {0};
    field type;
    lks_status status = arrow_import_schema(column, &memory, &type, NULL, error);
    if (status == LKS_OK) {
        text_builder text = {0};
        field_add_type_name(&text, &type);
        status = text_finish(&text, name, error);
    }
    arena_free(&memory);
    return status;
}
