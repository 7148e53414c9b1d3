/* A summary of each column. Each row comes from a run of aggregates over one column, so the values
 * that exact quartiles need are held for only one at a time. */
#include "column/arrow/stream.h"
#include "column/value_text.h"
#include "expr/syntax/parser.h"
#include "query/inspect.h"
#include "query/plan.h"

#include <stdlib.h>

static const field summary_columns[] = {
    TEXT_COLUMN("name"),       TEXT_COLUMN("type"),
    NUMBER_COLUMN("count"),    NUMBER_COLUMN("nulls"),
    NUMBER_COLUMN("distinct"), TEXT_COLUMN("min"),
    TEXT_COLUMN("max"),        {.name = "mean", .type = TYPE_FLOAT64, .nullable = true},
    TEXT_COLUMN("q25"),        TEXT_COLUMN("median"),
    TEXT_COLUMN("q75")};
static const field summary = {.type = TYPE_STRUCT,
                              .children = (field *)summary_columns,
                              .child_count = COUNT_OF(summary_columns)};

typedef struct summary_stream {
    batch_source source;
    query_run *whole; /* planned for its columns, and never started */
    size_t next;
} summary_stream;

/* The select list for the summary's columns after the first two. */
static void add_figures(text_builder *text, const field *column)
{
    type_id type = column->type;
    bool is_plain = type != TYPE_NULL && type <= TYPE_UUID;
    bool is_ordered = is_plain && type != TYPE_INTERVAL;
    bool has_quartiles = type >= TYPE_INT8 && type <= TYPE_DURATION;
    const struct {
        bool applies;
        const char *before, *after, *type;
    } figures[] = {{true, "count(", ")", "BIGINT"},
                   {true, "count(*) - count(", ")", "BIGINT"},
                   {is_plain, "count(DISTINCT ", ")", "BIGINT"},
                   {is_ordered, "min(", ")", "VARCHAR"},
                   {is_ordered, "max(", ")", "VARCHAR"},
                   {type_is_number(type), "avg(", ")", "DOUBLE"},
                   {has_quartiles, "quantile_cont(", ", [0.25, 0.5, 0.75])[1]", "VARCHAR"},
                   {has_quartiles, "quantile_cont(", ", [0.25, 0.5, 0.75])[2]", "VARCHAR"},
                   {has_quartiles, "quantile_cont(", ", [0.25, 0.5, 0.75])[3]", "VARCHAR"}};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        text_format(text, "CAST(%s", figures[i].applies ? figures[i].before : "NULL");
        if (figures[i].applies) {
            text_add_name(text, column->name);
            text_add_string(text, figures[i].after);
        }
        text_format(text, " AS %s), ", figures[i].type);
    }
}

static lks_status add_row(const field *column, const batch *figures, batch *rows, lks_error *error)
{
    report out = {.rows = *rows};
    text_builder type = {0};
    report_text(&out, column->name);
    field_add_type_name(&type, column);
    report_built(&out, &type);
    vector *rest = rows->columns + out.next_column;
    rows->row_count = 1;
    TRY(report_end_row(&out, error));
    for (size_t i = 0; i < figures->column_count; i++)
        TRY(vector_append_range(&rest[i], &figures->columns[i], 0, 1, error));
    return LKS_OK;
}

static lks_status summarize(query_run *run, const field *column, batch *rows, lks_error *error)
{
    text_builder text = {0};
    add_figures(&text, column);
    const char **select = ARENA_NEW(&run->memory, const char *, 1);
    if (select && !text.failed)
        *select = arena_string(&run->memory, text_view(&text));
    text_free(&text);
    TRY_ALLOC(select ? *select : NULL, error);
    run->spec.select = (text_list){select, 1};
    TRY(query_run_plan(run, NULL, error));
    batch figures;
    TRY(query_run_next(run, &figures, error));
    lks_status status = add_row(column, &figures, rows, error);
    batch_free(&figures);
    return status;
}

static lks_status next_row(batch_source *source, batch *rows, lks_error *error)
{
    summary_stream *self = CONTAINER_OF(source, summary_stream, source);
    const field *schema = query_run_schema(self->whole);
    if (self->next == schema->child_count)
        return LKS_OK;
    const field *column = &schema->children[self->next++];
    query_run *run;
    TRY(query_run_new_unseen(&run, self->whole->query, error));
    run->spec = self->whole->spec;
    lks_status status =
        batch_init(rows, summary.children, summary.child_count, run->setting.context, error);
    if (status == LKS_OK)
        status = summarize(run, column, rows, error);
    query_run_close(run);
    return error_prefix(error, status, "column \"%s\"", column->name);
}

static void destroy(batch_source *source)
{
    summary_stream *self = CONTAINER_OF(source, summary_stream, source);
    query_run_close(self->whole);
    free(self);
}

static lks_status plan_columns(summary_stream *self, lks_query *query, lks_error *error)
{
    TRY(query_run_new(&self->whole, query, error));
    TRY(query_run_keep_filters_only(self->whole, "describe", error));
    return query_run_plan(self->whole, NULL, error);
}

lks_status lks_query_describe(lks_query *query, struct ArrowArrayStream *stream, lks_error *error)
{
    TRY_GIVEN(stream, error);
    summary_stream *self = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    self->source = (batch_source){.schema = &summary, .next = next_row, .destroy = destroy};
    lks_status status = plan_columns(self, query, error);
    if (status == LKS_OK)
        arrow_stream_open(stream, &self->source);
    else
        destroy(&self->source);
    return status;
}
