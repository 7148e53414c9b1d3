/* A writer's calls between opening and closing. Any failure stops it for good. */
#include "writer/state.h"

#include "column/arrow/export.h"
#include "writer/metadata/provenance.h"

#include <errno.h>
#include <stdlib.h>

enum { PROGRESS_NANOS = 50 * 1000 * 1000, CHECKED_ROWS = 1 << 16 };

/* Calls `step`, which reports to the writer's own error, unless the writer has stopped. */
#define RUN(writer, step, error) \
    settle((writer), has_stopped(writer) ? (writer)->failure.status : (step), (error))

static bool has_failed(lks_writer *writer)
{
    return !writer->pipeline || pipeline_check(writer->pipeline, &writer->failure) != LKS_OK;
}

static bool has_stopped(lks_writer *writer)
{
    if (!writer_is_inherited(writer))
        return has_failed(writer);
    error_format(&writer->failure, LKS_ERROR_ARGUMENT,
                 "this writer is the parent process's; a forked child must open its own");
    return true;
}

static lks_status settle(lks_writer *writer, lks_status status, lks_error *error)
{
    if (status == LKS_OK)
        return LKS_OK;
    writer->failure.status = status;
    writer_stop(writer);
    return error_copy(error, &writer->failure);
}

void writer_limit_access(lks_writer *writer, const store_access *access)
{
    writer->destination->access = *access;
}

/* It is called for each row, so it does not ask the system which process this is. */
lks_status writer_check(lks_writer *writer, lks_error *error)
{
    return has_failed(writer) ? settle(writer, writer->failure.status, error) : LKS_OK;
}

void lks_writer_stats(lks_writer *writer, lks_write_stats *stats)
{
    if (!stats)
        return;
    *stats = writer ? writer->stats : (lks_write_stats){.version = -1, .app_version = -1};
    if (!writer)
        return;
    if (writer->pipeline)
        pipeline_stats(writer->pipeline, stats);
    const lks_write_stats *old = &writer->old_rows.totals;
    stats->bytes += old->bytes;
    stats->files += old->files;
    stats->row_groups += old->row_groups;
    stats->rows_removed = old->rows_removed;
    stats->files_removed = old->files_removed;
    stats->partitions_changed = old->partitions_changed;
    stats->version = writer->destination->version;
    stats->app_version = writer->destination->app_version;
    stats->repeats = writer->destination->repeats;
}

lks_status writer_poll(void *writer, lks_error *error)
{
    lks_writer *self = writer;
    if (!self->on_progress || os_monotonic_nanos() < self->next_progress_nanos)
        return LKS_OK;
    self->next_progress_nanos = os_monotonic_nanos() + PROGRESS_NANOS;
    lks_write_stats stats;
    lks_writer_stats(self, &stats);
    if (!self->on_progress(self->progress_argument, &stats))
        return FAIL(error, LKS_ERROR_CANCELLED, "the write was cancelled");
    return LKS_OK;
}

static lks_status take_rows(lks_writer *writer, incoming_rows source, lks_error *error)
{
    arrow_slice *rows = &source.slice;
    for (size_t end = rows->count; rows->first < end; rows->first += rows->count) {
        rows->count = end - rows->first;
        TRY(writer->written.key_count > 0 ? take_partitioned(writer, &source, error)
                                          : take_unpartitioned(writer, &source, error));
        writer->stats.rows += rows->count;
        pipeline_tidy_up(writer->pipeline);
        TRY(writer_poll(writer, error));
    }
    return LKS_OK;
}

static lks_status fill_column(vector *values, const void *source, size_t column, lks_error *error)
{
    return source_append(values, source, column, error);
}

static lks_status check_and_take(lks_writer *writer, incoming_rows source, lks_error *error)
{
    if (writer->rules.rule_count > 0)
        TRY(rule_checker_run(&writer->rules, source.slice.count, fill_column, &source, error));
    source.slice.count += source.slice.first;
    return take_rows(writer, source, error);
}

static lks_status convert_and_take(lks_writer *writer, incoming_rows source, lks_error *error)
{
    batch converted = {0};
    lks_status status = convert_rows(writer, &source, &converted, error);
    if (status == LKS_OK)
        status = check_and_take(
            writer, (incoming_rows){.slice.count = converted.row_count, .rows = &converted}, error);
    batch_free(&converted);
    return status;
}

/* Rows that must be looked at on their way go a few at a time. */
static lks_status add_rows(lks_writer *writer, incoming_rows source, lks_error *error)
{
    if (!writer->converts && writer->rules.rule_count == 0)
        return take_rows(writer, source, error);
    arrow_slice *rows = &source.slice;
    for (size_t end = rows->count; rows->first < end; rows->first += rows->count) {
        rows->count = MIN(end - rows->first, (size_t)CHECKED_ROWS);
        source_fit(writer, &source, writer->group_size / 4);
        TRY((writer->converts ? convert_and_take : check_and_take)(writer, source, error));
    }
    return LKS_OK;
}

lks_status writer_write_batch(lks_writer *writer, const batch *rows, lks_error *error)
{
    incoming_rows source = {.slice.count = rows->row_count, .rows = rows};
    return RUN(writer, add_rows(writer, source, &writer->failure), error);
}

typedef struct held_array {
    shared head;
    struct ArrowArray array;
} held_array;

static void release_held(shared *head)
{
    held_array *held = CONTAINER_OF(head, held_array, head);
    held->array.release(&held->array);
    free(held);
}

static lks_status check_array(const lks_writer *writer, const arrow_layout *layout,
                              const struct ArrowArray *rows, lks_error *error)
{
    if (!layout)
        return FAIL(error, LKS_ERROR_ARGUMENT, "this writer was not opened with an Arrow schema");
    if (!rows->release)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the Arrow array was released");
    TRY(arrow_import_check(&writer->given, layout, rows, error));
    const uint8_t *validity = rows->null_count != 0 ? rows->buffers[0] : NULL;
    for (int64_t row = 0; validity && row < rows->length; row++) {
        if (!bit_get(validity, (size_t)(rows->offset + row)))
            return FAIL(error, LKS_ERROR_ARGUMENT,
                        "a whole row is null, which Parquet cannot hold");
    }
    return LKS_OK;
}

/* Moves `rows` if it succeeds so far, and else leaves it to the caller. */
static lks_status add_array(lks_writer *writer, const arrow_layout *layout, struct ArrowArray *rows,
                            lks_error *error)
{
    TRY(check_array(writer, layout, rows, error));
    TRY(metadata_note_array(writer, layout, rows, error));
    held_array *held = malloc(sizeof *held);
    TRY_ALLOC(held, error);
    shared_init(&held->head, release_held);
    held->array = *rows;
    rows->release = NULL;
    incoming_rows source = {{layout, &held->array, 0, (size_t)rows->length}, &held->head, NULL};
    lks_status status = add_rows(writer, source, error);
    shared_release(&held->head);
    return status;
}

static lks_status write_array(lks_writer *writer, const arrow_layout *layout,
                              struct ArrowArray *rows, lks_error *error)
{
    lks_status status = RUN(writer, add_array(writer, layout, rows, &writer->failure), error);
    if (rows->release)
        rows->release(rows);
    return status;
}

lks_status lks_writer_write(lks_writer *writer, struct ArrowArray *rows, lks_error *error)
{
    if (!writer && rows && rows->release)
        rows->release(rows);
    TRY_GIVEN(writer, error);
    TRY_GIVEN(rows, error);
    return write_array(writer, writer->given_layout, rows, error);
}

static lks_status check_stream(struct ArrowArrayStream *stream, int code, lks_error *error)
{
    if (code == 0)
        return LKS_OK;
    const char *message = stream->get_last_error(stream);
    lks_status status = code == ENOMEM      ? LKS_ERROR_MEMORY
                        : code == ECANCELED ? LKS_ERROR_CANCELLED
                                            : LKS_ERROR_IO;
    return FAIL(error, status, "the rows could not be read: %s",
                message ? message : "no cause was given");
}

static lks_status schema_of_stream(struct ArrowArrayStream *stream, struct ArrowSchema *schema,
                                   lks_error *error)
{
    if (!stream || !stream->release)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the Arrow stream is missing or was released");
    return check_stream(stream, stream->get_schema(stream, schema), error);
}

static lks_status check_same_columns(const field *wanted, const field *given, lks_error *error)
{
    if (given->type != TYPE_STRUCT || given->child_count != wanted->child_count)
        return FAIL(error, LKS_ERROR_SCHEMA, "the rows have %zu columns, but the writer has %zu",
                    given->child_count, wanted->child_count);
    for (size_t i = 0; i < wanted->child_count; i++) {
        const field *a = &given->children[i];
        const field *b = &wanted->children[i];
        if (strcmp(a->name, b->name) != 0 || !field_same_type(a, b))
            return FAIL(error, LKS_ERROR_SCHEMA,
                        "column %zu is \"%s\" %s here, but \"%s\" %s in the writer", i + 1, a->name,
                        field_type_name(a).text, b->name, field_type_name(b).text);
    }
    return LKS_OK;
}

static bool same_layout(const field *column, const arrow_layout *a, const arrow_layout *b)
{
    if (a->kind != b->kind || a->size != b->size || a->index_type != b->index_type)
        return false;
    if (a->kind == LAYOUT_DICTIONARY || a->kind == LAYOUT_RUN_ENDS)
        return same_layout(column, a->children, b->children);
    for (size_t i = 0; i < column->child_count; i++) {
        if (!same_layout(&column->children[i], &a->children[i], &b->children[i]))
            return false;
    }
    return true;
}

/* The footer promises readers the sizes of the fixed-size lists in the writer's own schema. */
static lks_status check_list_sizes(const field *parent, const arrow_layout *promised,
                                   const arrow_layout *given, lks_error *error)
{
    for (size_t i = 0; promised && i < parent->child_count; i++) {
        const arrow_layout *own = &layout_of_values(promised)->children[i];
        const arrow_layout *other = &layout_of_values(given)->children[i];
        size_t items = layout_fixed_items(own);
        if (items > 0 && layout_fixed_items(other) != items)
            return FAIL(error, LKS_ERROR_SCHEMA,
                        "\"%s\" is a fixed-size list of %zu in the writer, but not here",
                        parent->children[i].name, items);
        TRY(check_list_sizes(&parent->children[i], own, other, error));
    }
    return LKS_OK;
}

/* A layout must outlive its rows, so the writer keeps each distinct one that it meets. */
static lks_status keep_layout(lks_writer *writer, const struct ArrowSchema *schema, arena *memory,
                              const arrow_layout **kept, lks_error *error)
{
    field given;
    arrow_layout *layout = ARENA_NEW(memory, arrow_layout, 1);
    TRY_ALLOC(layout, error);
    TRY(arrow_import_schema(schema, memory, &given, layout, error));
    TRY(check_same_columns(&writer->given, &given, error));
    if (layout->kind != LAYOUT_PLAIN)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the rows must be a plain struct array");
    TRY(check_list_sizes(&given, writer->layout, layout, error));
    TRY(writer_note_source(writer, layout, error));
    TRY(metadata_note_stream(writer, layout, error));
    for (size_t i = 0; i < writer->stream_layout_count; i++) {
        *kept = writer->stream_layouts[i];
        if (same_layout(&given, layout, *kept))
            return LKS_OK;
    }
    arena_absorb(&writer->memory, memory);
    *kept = layout;
    TRY_PUSH(&writer->memory, writer->stream_layouts, writer->stream_layout_count, layout, error);
    return LKS_OK;
}

static lks_status layout_of_stream(lks_writer *writer, struct ArrowArrayStream *stream,
                                   const arrow_layout **layout, lks_error *error)
{
    struct ArrowSchema schema = {0};
    TRY(schema_of_stream(stream, &schema, error));
    arena memory = {0};
    lks_status status = keep_layout(writer, &schema, &memory, layout, error);
    arena_free(&memory);
    if (schema.release)
        schema.release(&schema);
    return status;
}

static lks_status write_rest(lks_writer *writer, const arrow_layout *layout,
                             struct ArrowArrayStream *stream, lks_error *error)
{
    for (;;) {
        struct ArrowArray rows = {0};
        TRY(RUN(writer, check_stream(stream, stream->get_next(stream, &rows), &writer->failure),
                error));
        if (!rows.release)
            return LKS_OK;
        TRY(write_array(writer, layout, &rows, error));
    }
}

lks_status lks_writer_write_stream(lks_writer *writer, struct ArrowArrayStream *stream,
                                   lks_error *error)
{
    TRY_GIVEN(writer, error);
    const arrow_layout *layout = NULL;
    TRY(RUN(writer, layout_of_stream(writer, stream, &layout, &writer->failure), error));
    return write_rest(writer, layout, stream, error);
}

lks_status lks_writer_end_row_group(lks_writer *writer, lks_error *error)
{
    TRY_GIVEN(writer, error);
    return RUN(writer, partitions_flush(writer, false, &writer->failure), error);
}

static lks_status set_metadata(lks_writer *writer, const char *key, const char *text,
                               lks_error *error)
{
    if (!key || !text)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a key or value of the metadata is NULL");
    metadata_entry entry = {{(const uint8_t *)key, strlen(key)},
                            {(const uint8_t *)text, strlen(text)}};
    return metadata_set(&writer->metadata, entry, error);
}

lks_status lks_writer_set_metadata(lks_writer *writer, const char *key, const char *text,
                                   lks_error *error)
{
    TRY_GIVEN(writer, error);
    return RUN(writer, set_metadata(writer, key, text, &writer->failure), error);
}

lks_status lks_writer_set_app_version(lks_writer *writer, int64_t version, lks_error *error)
{
    TRY_GIVEN(writer, error);
    TRY(RUN(writer, LKS_OK, error));
    if (!writer->destination->has_app_id)
        return FAIL(error, LKS_ERROR_ARGUMENT, "an app_version needs an app_id among the options");
    writer->destination->next_app_version = version;
    return LKS_OK;
}

lks_status lks_writer_commit(lks_writer *writer, lks_error *error)
{
    TRY_GIVEN(writer, error);
    return RUN(writer, writer_commit(writer, false, &writer->failure), error);
}

lks_status lks_writer_finish(lks_writer *writer, lks_error *error)
{
    TRY_GIVEN(writer, error);
    TRY(RUN(writer, writer_commit(writer, true, &writer->failure), error));
    writer_stop(writer);
    error_format(&writer->failure, LKS_ERROR_ARGUMENT, "the writer has finished");
    return LKS_OK;
}

lks_status lks_write(const char *uri, struct ArrowArrayStream *stream,
                     const lks_write_options *options, lks_write_stats *stats, lks_error *error)
{
    struct ArrowSchema schema = {0};
    TRY(schema_of_stream(stream, &schema, error));
    lks_writer *writer;
    lks_status status = lks_writer_open(&writer, uri, &schema, options, error);
    if (schema.release)
        schema.release(&schema);
    TRY(status);
    status = write_rest(writer, writer->given_layout, stream, error);
    if (status == LKS_OK)
        status = lks_writer_finish(writer, error);
    if (stats)
        lks_writer_stats(writer, stats);
    lks_writer_close(writer);
    return status;
}
