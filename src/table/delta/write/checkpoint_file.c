#include "table/delta/write/checkpoint_file.h"

#include "column/json_rows.h"
#include "parquet/write/file_writer.h"
#include "table/delta/write/reconcile.h"

#include <inttypes.h>
#include <stdlib.h>

enum { GROUP_ROWS = 1 << 15 };
#define GROUP_SIZE (16 * MIB)

typedef struct checkpoint_writer {
    const table_settings *settings;
    const store_access *access;
    lks_context *context;
    lks_store *store;
    const char *path;
    arena memory;
    json_reader statistics;
    int64_t expired_millis; /* tombstones up to then are left out */

    field columns[ACTION_KIND_COUNT], schema, read_add;
    write_plan plan;
    compressor_pool compressors;
    file_writer file;
    void *upload;
    bool is_uploading;
    batch rows;
    output_group group;
    uint64_t add_count;
} checkpoint_writer;

static lks_status upload(void *argument, lks_bytes bytes, lks_error *error)
{
    checkpoint_writer *self = argument;
    const lks_store *store = self->store;
    if (!self->is_uploading)
        TRY(store_upload_create(store, self->path, self->access, &self->upload, error));
    self->is_uploading = true;
    return store->operations.append(store->self, self->upload, bytes.data, bytes.size, error);
}

static lks_status encode_column(void *argument, size_t column, size_t worker, lks_error *error)
{
    (void)worker;
    checkpoint_writer *self = argument;
    return output_group_encode_column(&self->group, column, &self->compressors, error);
}

static void free_group(checkpoint_writer *self)
{
    for (size_t i = 0; self->group.chunks && i < self->plan.leaf_count; i++)
        encoded_chunk_free(&self->group.chunks[i]);
    free(self->group.chunks);
    output_group_free_rows(&self->group);
    self->group = (output_group){0};
}

/* Each column has had only its own kind of action so far, and nulls for the rows before those. */
static lks_status pad_column(checkpoint_writer *self, size_t index, lks_error *error)
{
    vector *column = &self->rows.columns[index];
    size_t missing = self->rows.row_count - column->length;
    return missing > 0 ? vector_append_nulls(column, missing, error) : LKS_OK;
}

static lks_status flush(checkpoint_writer *self, lks_error *error)
{
    for (size_t i = 0; i < self->rows.column_count; i++)
        TRY(pad_column(self, i, error));
    output_group *group = &self->group;
    *group = (output_group){.pieces = calloc(1, sizeof *group->pieces),
                            .row_count = self->rows.row_count,
                            .size = batch_memory(&self->rows),
                            .chunks = calloc(self->plan.leaf_count, sizeof *group->chunks)};
    if (!group->pieces || !group->chunks)
        return FAIL_MEMORY(error);
    group->pieces[group->piece_count++].rows = self->rows;
    self->rows = (batch){0};
    TRY(output_group_make_leaves(group, &self->plan, error));
    TRY(parallel_for(self->context->threads, self->plan.column_count, self->context->thread_count,
                     encode_column, self, NULL, error));
    TRY(file_writer_add(&self->file, group, error));
    free_group(self);
    return LKS_OK;
}

static lks_status add_row(checkpoint_writer *self, action_kind kind, const json *members,
                          lks_error *error)
{
    enum { ROWS_BETWEEN_LOOKS = 256 };
    if (!self->rows.columns)
        TRY(batch_init(&self->rows, self->columns, self->schema.child_count, self->context, error));
    TRY(pad_column(self, kind, error));
    TRY(vector_append_json(&self->rows.columns[kind], members, error));
    size_t count = ++self->rows.row_count;
    bool is_full = count == GROUP_ROWS ||
                   (count % ROWS_BETWEEN_LOOKS == 0 && batch_memory(&self->rows) > GROUP_SIZE);
    return is_full ? flush(self, error) : LKS_OK;
}

/* Makes `member`, whose value is that of `from`, the first of `object`, where it hides any other.
 */
static void put_first(json *object, json *member, const char *key, json from)
{
    *member = (json){from.kind, str_of(key), from.text, from.first, object->first};
    object->first = member;
}

/* Each form of its statistics is made from the other where it is missing. */
static lks_status add_file(checkpoint_writer *self, const json *add, lks_error *error)
{
    json whole = *add, extras[3];
    char count[64];
    const json *typed = json_get(add, "stats_parsed"), *row_count = json_get(typed, "numRecords");
    const json *partition = json_get(add, "partitionValues");
    lks_str text = json_get_string(add, "stats");
    if (row_count && !text.data) {
        (void)snprintf(count, sizeof count, "{\"numRecords\":%.*s}",
                       (int)MIN(row_count->text.size, 20), row_count->text.data);
        put_first(&whole, &extras[0], "stats", (json){JSON_STRING, .text = str_of(count)});
    }
    if (self->settings->has_typed_statistics && partition)
        put_first(&whole, &extras[1], "partitionValues_parsed", *partition);
    if (self->settings->has_typed_statistics && text.data &&
        json_parse(&self->statistics, text, NULL, &typed, NULL) == LKS_OK)
        put_first(&whole, &extras[2], "stats_parsed", *typed);
    self->add_count++;
    return add_row(self, ACTION_ADD, &whole, error);
}

static lks_status add_action(void *argument, const reconciled_action *action, lks_error *error)
{
    checkpoint_writer *self = argument;
    int64_t removed_millis = 0;
    if (action->kind == ACTION_ADD)
        return add_file(self, action->members, error);
    json_to_integer(json_get(action->members, "deletionTimestamp"), &removed_millis);
    if (action->kind == ACTION_REMOVE && removed_millis <= self->expired_millis)
        return LKS_OK;
    return add_row(self, action->kind, action->members, error);
}

static lks_status choose_columns(checkpoint_writer *self, const delta_snapshot *state,
                                 lks_error *error)
{
    const table_settings *settings = self->settings;
    table_definition definition;
    const table_definition *typed = settings->has_typed_statistics ? &definition : NULL;
    memcpy(self->columns, ACTION_COLUMNS, sizeof self->columns);
    if (typed) {
        TRY(definition_read(state->protocol, state->metadata, DEFINED_FOR_READING, &self->memory,
                            &definition, error));
        TRY(action_column_of_typed_add(typed, settings->has_json_statistics, &self->memory,
                                       &self->columns[ACTION_ADD], error));
    }
    TRY(action_column_of_typed_add(typed, true, &self->memory, &self->read_add, error));
    self->schema = (field){"", TYPE_STRUCT, .children = self->columns,
                           .child_count = settings->has_v2_checkpoints ? ACTION_KIND_COUNT
                                                                       : ACTION_CHECKPOINT};
    return write_plan_init(&self->plan, &self->schema,
                           &(lks_write_options){.compression = settings->compression},
                           self->context, &self->memory, error);
}

static lks_status write_rows(checkpoint_writer *self, const delta_snapshot *state, lks_error *error)
{
    if (self->settings->has_v2_checkpoints) {
        const char *number = arena_format(&self->memory, "%" PRId64, state->listed.state.version);
        TRY_ALLOC(number, error);
        json version = {JSON_NUMBER, str_of("version"), .text = str_of(number)};
        TRY(add_row(self, ACTION_CHECKPOINT, &(json){JSON_OBJECT, .first = &version}, error));
    }
    reconcile_request request = {state, {&self->read_add}, add_action, .argument = self};
    for (action_kind kind = ACTION_REMOVE; kind < ACTION_CHECKPOINT; kind++)
        request.columns[kind] = &ACTION_COLUMNS[kind];
    TRY(reconcile_actions(&request, error));
    if (self->rows.row_count > 0)
        TRY(flush(self, error));
    TRY(file_writer_finish(&self->file, (lks_bytes){0}, error));
    self->is_uploading = false;
    return self->store->operations.publish(self->store->self, self->upload, false, error);
}

static lks_status write_hint(checkpoint_writer *self, const delta_snapshot *state, lks_error *error)
{
    const char *path = path_join(state->table->path, LOG_FOLDER "/_last_checkpoint", &self->memory);
    const char *text = arena_format(&self->memory,
                                    "{\"version\":%" PRId64 ",\"size\":%" PRIu64
                                    ",\"sizeInBytes\":%" PRIu64 ",\"numOfAddFiles\":%" PRIu64 "}\n",
                                    state->listed.state.version, self->file.row_count,
                                    self->file.size, self->add_count);
    if (!path || !text)
        return FAIL_MEMORY(error);
    return store_write_all(self->store, path, bytes_of(text), true, self->access, error);
}

static lks_status write_file(checkpoint_writer *self, const delta_snapshot *state, lks_error *error)
{
    compressor_pool_init(&self->compressors, &self->plan, NULL);
    file_writer_init(&self->file, &self->plan, upload, self);
    lks_status status = store_blame(self->store, self->path, write_rows(self, state, error), error);
    if (status == LKS_OK)
        status = write_hint(self, state, error);
    if (self->is_uploading)
        self->store->operations.discard(self->store->self, self->upload);
    free_group(self);
    batch_free(&self->rows);
    file_writer_free(&self->file);
    compressor_pool_destroy(&self->compressors);
    return status == LKS_ERROR_EXISTS ? LKS_OK : status;
}

lks_status checkpoint_write(const delta_snapshot *state, const table_settings *settings,
                            const store_access *access, lks_error *error)
{
    const lks_table *table = state->table;
    checkpoint_writer self = {settings, access, table->source.context,
                              .store = table->source.store};
    /* Without its tombstone, a vacuum would take a file for that of a running write. */
    self.expired_millis =
        settings->file_retention < 0
            ? -1
            : os_wall_micros() / 1000 - MAX(settings->file_retention, USUAL_FILE_RETENTION);
    self.path = log_path(table, state->listed.state.version, "checkpoint.parquet", &self.memory);
    lks_status status = self.path ? choose_columns(&self, state, error) : FAIL_MEMORY(error);
    if (status == LKS_OK)
        status = write_file(&self, state, error);
    json_reader_free(&self.statistics);
    arena_free(&self.memory);
    return status;
}
