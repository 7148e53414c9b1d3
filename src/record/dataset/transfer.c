/* Loading, saving and exporting a DataSet. */
#include "record/dataset/dataset.h"

#include "base/bytes.h"
#include "column/arrow/export.h"
#include "record/source.h"
#include "scan/footers.h"
#include "table/table.h"
#include "writer/metadata/metadata.h"
#include "writer/writer.h"

#include <errno.h>
#include <stdlib.h>

static bool is_text(lks_bytes bytes)
{
    return bytes.size == 0 || !memchr(bytes.data, 0, bytes.size);
}

/* The Arrow schema describes the file, and whoever saves the rows writes their own. */
static lks_status copy_metadata(lks_dataset *self, const parquet_footer *footer, lks_error *error)
{
    for (size_t i = 0; i < footer->entry_count; i++) {
        metadata_entry entry = footer->entries[i];
        if (!is_text(entry.key) || !is_text(entry.value))
            continue;
        arena_reset(&self->lent);
        const char *key = arena_copy(&self->lent, entry.key.data, entry.key.size);
        const char *text = arena_copy(&self->lent, entry.value.data, entry.value.size);
        if (!key || !text)
            return FAIL_MEMORY(error);
        if (strcmp(key, "ARROW:schema") != 0)
            TRY(lks_dataset_set_metadata(self, key, text, error));
    }
    return LKS_OK;
}

static lks_status load_metadata(lks_dataset *self, const query_run *run, lks_error *error)
{
    const file_source *place;
    size_t count;
    const scan_file *first = query_run_files(run, &count, &place);
    if (count == 0)
        return LKS_OK;
    parquet_footer *footer;
    store_object object = {0};
    lks_status status = footer_find(place, first, query_run_monitor(run), &object, &footer, error);
    store_object_close(&object);
    TRY(status);
    status = copy_metadata(self, footer, error);
    shared_release(&footer->head);
    return status;
}

/* Makes a vector of the query's one of the DataSet's, without copying its values. */
static void adopt(vector *values, const field *column, memory_pool *memory)
{
    values->field = column;
    values->memory = memory;
    for (size_t i = 0; i < values->child_count; i++)
        adopt(&values->children[i], &column->children[i], memory);
}

static lks_status load_rows(lks_dataset *self, query_run *run, lks_error *error)
{
    for (;;) {
        batch rows = {0};
        lks_status status = query_run_next(run, &rows, error);
        if (status != LKS_OK || rows.row_count == 0) {
            batch_free(&rows);
            return status;
        }
        for (size_t i = 0; i < rows.column_count; i++) {
            vector_shrink(&rows.columns[i]);
            vector_leave_budget(&rows.columns[i]);
            adopt(&rows.columns[i], &self->schema.children[i], self->context->memory);
        }
        TRY(dataset_push(self, &rows, error));
    }
}

/* Counting a folder's rows may take the footers of files that the query ruled out, so it waits
 * until the count is wanted. A lone file may be overwritten by then, or its memory freed. */
static lks_status note_source(lks_dataset *self, lks_table *table, lks_error *error)
{
    snapshot *state;
    TRY(table_snapshot(table, NULL, &state, error));
    bool is_folder = state->root != NULL;
    shared_release(&state->head);
    self->source = table_retain(table);
    uint64_t count;
    return is_folder ? LKS_OK : lks_dataset_source_row_count(self, &count, error);
}

lks_status lks_dataset_source_row_count(lks_dataset *dataset, uint64_t *count, lks_error *error)
{
    TRY_GIVEN(dataset, error);
    TRY_GIVEN(count, error);
    if (dataset->source) {
        lks_query *everything = lks_query_new(dataset->source);
        lks_status status = lks_query_count(everything, &dataset->source_row_count, error);
        lks_query_free(everything);
        TRY(status);
        lks_table_close(dataset->source);
        dataset->source = NULL;
    }
    *count = dataset->source_row_count;
    return LKS_OK;
}

static lks_status load(lks_dataset **result, lks_query *query, query_run *run,
                       const lks_registry *registry, lks_error *error)
{
    TRY(dataset_new(result, query_run_schema(run), registry, error));
    TRY(load_metadata(*result, run, error));
    TRY(load_rows(*result, run, error));
    return note_source(*result, query_table(query), error);
}

lks_status lks_dataset_load(lks_dataset **dataset, lks_query *query, const lks_registry *registry,
                            lks_error *error)
{
    TRY_GIVEN(dataset, error);
    *dataset = NULL;
    query_run *run;
    TRY(query_run_open(&run, query, NULL, error));
    lks_status status = load(dataset, query, run, registry, error);
    query_run_close(run);
    if (status != LKS_OK) {
        lks_dataset_free(*dataset);
        *dataset = NULL;
    }
    return status;
}

static bool has_key(const lks_write_options *options, const char *key)
{
    for (size_t i = 0; options && i < options->metadata_count; i++) {
        if (strcmp(options->metadata[i].key, key) == 0)
            return true;
    }
    return false;
}

/* The entries may come from a file that was stored in another way, or had other columns. */
static lks_status carry_metadata(const lks_dataset *self, lks_writer *writer,
                                 const lks_write_options *options, lks_error *error)
{
    metadata_entry *entries = calloc(self->metadata_count + 1, sizeof *entries);
    TRY_ALLOC(entries, error);
    size_t count = 0;
    for (size_t i = 0; i < self->metadata_count; i++) {
        lks_key_value entry = self->metadata[i];
        if (!has_key(options, entry.key))
            entries[count++] = (metadata_entry){bytes_of(entry.key), bytes_of(entry.value)};
    }
    lks_status status = metadata_carry(writer, entries, count, error);
    free(entries);
    return status;
}

static lks_status write_all(const lks_dataset *self, lks_writer *writer,
                            const lks_write_options *options, lks_error *error)
{
    TRY(carry_metadata(self, writer, options, error));
    for (size_t i = 0; i < self->chunk_count; i++)
        TRY(writer_write_batch(writer, &self->chunks[i].rows, error));
    return lks_writer_finish(writer, error);
}

lks_status lks_dataset_save(const lks_dataset *dataset, const char *uri,
                            const lks_write_options *options, lks_error *error)
{
    TRY_GIVEN(dataset, error);
    lks_writer *writer;
    TRY(writer_open(&writer, uri, &dataset->schema, options, error));
    lks_status status = write_all(dataset, writer, options, error);
    lks_writer_close(writer);
    return status;
}

static lks_status save_and_copy(const lks_dataset *self, const lks_write_options *options,
                                void **data, size_t *size, lks_error *error)
{
    const char *path = "dataset.parquet";
    const void *stored;
    if (options->partition_by_count > 0 || options->mode == LKS_WRITE_APPEND)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a buffer cannot be partitioned or appended to");
    TRY(lks_dataset_save(self, path, options, error));
    TRY(lks_memory_store_get(options->store, path, &stored, size, error));
    TRY_ALLOC(*data = malloc(*size), error);
    memcpy(*data, stored, *size);
    return LKS_OK;
}

lks_status lks_dataset_save_memory(const lks_dataset *dataset, void **data, size_t *size,
                                   const lks_write_options *options, lks_error *error)
{
    TRY_GIVEN(data, error);
    TRY_GIVEN(size, error);
    *data = NULL;
    *size = 0;
    TRY_GIVEN(dataset, error);
    lks_write_options chosen = options ? *options : (lks_write_options){0};
    TRY(lks_store_open_memory(&chosen.store, error));
    lks_status status = save_and_copy(dataset, &chosen, data, size, error);
    lks_store_close(chosen.store);
    return status;
}

/* A stream gives away the chunks of a copy of the DataSet. */
typedef struct exporter {
    lks_dataset *copy;
    size_t next;
    lks_error failure;
} exporter;

static int export_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    exporter *self = stream->private_data;
    return arrow_export_schema(&self->copy->schema, schema, &self->failure) ? ENOMEM : 0;
}

static int export_next(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    exporter *self = stream->private_data;
    *array = (struct ArrowArray){0};
    if (self->failure.status == LKS_OK && self->next < self->copy->chunk_count)
        (void)arrow_export_batch(&self->copy->chunks[self->next++].rows, array, &self->failure);
    return self->failure.status == LKS_OK ? 0 : ENOMEM;
}

static const char *export_error(struct ArrowArrayStream *stream)
{
    exporter *self = stream->private_data;
    return self->failure.status == LKS_OK ? NULL : self->failure.message;
}

static void export_release(struct ArrowArrayStream *stream)
{
    exporter *self = stream->private_data;
    lks_dataset_free(self->copy);
    free(self);
    stream->release = NULL;
}

lks_status lks_dataset_arrow(const lks_dataset *dataset, struct ArrowArrayStream *stream,
                             lks_error *error)
{
    TRY_GIVEN(stream, error);
    *stream = (struct ArrowArrayStream){0};
    TRY_GIVEN(dataset, error);
    exporter *self = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    *stream =
        (struct ArrowArrayStream){export_schema, export_next, export_error, export_release, self};
    lks_status status = dataset_new(&self->copy, &dataset->schema, NULL, error);
    if (status == LKS_OK)
        status = lks_dataset_merge(self->copy, dataset, error);
    if (status != LKS_OK)
        export_release(stream);
    return status;
}
