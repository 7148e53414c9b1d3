/* Opening and closing a writer. */
#include "writer/state.h"

#include "column/names.h"
#include "store/local.h"
#include "store/resolve.h"
#include "table/partition.h"

#include <stdlib.h>

enum { DEFAULT_GROUP_ROWS = 1 << 20 };
#define DEFAULT_GROUP_SIZE (48 * MIB)
#define LEAST_CHUNK_SIZE (256 * KIB) /* on average, so that wide tables get larger row groups */
#define LARGEST_DEFAULT_GROUP (512 * MIB)
#define USUAL_WAITING (96 * MIB)

static lks_status find_key(lks_writer *writer, const char *name, size_t *index, lks_error *error)
{
    const field *column = NULL;
    if (!name)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a column's name is NULL");
    TRY(field_find_child(&writer->schema, name, &column, error));
    if (!column)
        return fail_unknown_column(&writer->schema, name, error);
    if (column->origin == ORIGIN_PARTITION)
        return FAIL(error, LKS_ERROR_ARGUMENT, "\"%s\" is named twice", name);
    if (!partition_type_is_supported(column))
        return FAIL(error, LKS_ERROR_ARGUMENT, "\"%s\" is %s, which a folder's name cannot hold",
                    name, field_type_name(column).text);
    /* A reader takes a stored column of the key's name, in any case, for the key itself. */
    for (size_t i = 0; i < writer->schema.child_count; i++) {
        const field *other = &writer->schema.children[i];
        if (other != column && names_match_any_case(other->name, column->name))
            return FAIL(error, LKS_ERROR_ARGUMENT,
                        "the folders of \"%s\" would hide the column \"%s\"; rename one of them",
                        column->name, other->name);
    }
    *index = (size_t)(column - writer->schema.children);
    return LKS_OK;
}

static lks_status choose_keys(lks_writer *writer, const lks_write_options *options,
                              lks_error *error)
{
    field *schema = &writer->schema;
    for (size_t i = 0; i < schema->child_count; i++)
        schema->children[i].origin = ORIGIN_DATA;
    size_t count = options->partition_by_count;
    if (count == 0)
        return LKS_OK;
    field *keys = ARENA_NEW(&writer->memory, field, count);
    TRY_ALLOC(keys, error);
    TRY_ALLOC(writer->key_columns = ARENA_NEW(&writer->memory, size_t, count), error);
    for (size_t i = 0; i < count; i++) {
        TRY(error_prefix(error,
                         find_key(writer, options->partition_by[i], &writer->key_columns[i], error),
                         "partition_by"));
        schema->children[writer->key_columns[i]].origin = ORIGIN_PARTITION;
        keys[i] = schema->children[writer->key_columns[i]];
    }
    writer->place.keys = keys;
    writer->place.key_count = count;
    return batch_init(&writer->keys, keys, count, writer->context, error);
}

/* Rows that wait and rows in flight get a quarter of the budget each, and encoding needs about as
 * much again as the rows that it works on. */
static void choose_sizes(lks_writer *writer, const lks_write_options *options)
{
    size_t budget = memory_budget(writer->context->memory);
    size_t usual = MIN(MAX(DEFAULT_GROUP_SIZE, writer->plan.leaf_count * LEAST_CHUNK_SIZE),
                       LARGEST_DEFAULT_GROUP);
    writer->group_rows =
        options->row_group_rows ? MIN(options->row_group_rows, INT32_MAX) : DEFAULT_GROUP_ROWS;
    writer->group_size =
        options->row_group_bytes ? MIN(options->row_group_bytes, SIZE_MAX / 4096) : usual;
    /* Whoever asks for so many rows expects to get them. */
    if (options->row_group_rows && !options->row_group_bytes)
        writer->group_size = GIB;
    if (!options->row_group_bytes)
        writer->group_size = MAX(MIN(writer->group_size, budget / 16), 1);
    writer->most_waiting = MIN(MAX(USUAL_WAITING, 2 * writer->group_size), budget / 4);
}

static lks_status add_metadata(lks_writer *writer, const lks_write_options *options,
                               lks_error *error)
{
    for (size_t i = 0; i < options->metadata_count; i++)
        TRY(lks_writer_set_metadata(writer, options->metadata[i].key, options->metadata[i].value,
                                    error));
    return LKS_OK;
}

static bool ends_in_slash(const char *uri)
{
    size_t size = uri_is_absolute(uri) ? strcspn(uri, "?") : strlen(uri);
    return size > 0 && uri[size - 1] == '/';
}

static lks_status locate(lks_writer *writer, const char *uri, const lks_write_options *options,
                         lks_error *error)
{
    destination *place = &writer->place;
    store_location found = {0};
    if (!options->store)
        TRY(store_resolve(&found, uri, options->storage_options, options->storage_option_count,
                          writer->context, error));
    place->store = store_retain(options->store ? options->store : found.store);
    char *path = arena_string(&writer->memory, options->store ? uri : found.path);
    store_location_free(&found);
    TRY_ALLOC(path, error);
    if (store_is_local(place->store)) {
        if (!*path)
            return FAIL(error, LKS_ERROR_ARGUMENT, "the destination is empty");
        local_path_normalize(path);
    }
    place->is_folder = !*path || ends_in_slash(uri) || ends_in_slash(path) ||
                       place->key_count > 0 || options->mode == LKS_WRITE_APPEND;
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
        path[--size] = '\0';
    place->path = path;
    place->context = writer->context;
    place->mode = options->mode;
    return LKS_OK;
}

static lks_status start(lks_writer *writer, const char *uri, const lks_write_options *options,
                        lks_error *error)
{
    TRY(CHECK_RESERVED(lks_write_options, options, error));
    if (!uri || (unsigned)options->mode > LKS_WRITE_APPEND)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the destination is NULL, or the mode is unknown");
    if (writer->schema.type != TYPE_STRUCT ||
        (writer->layout && writer->layout->kind != LAYOUT_PLAIN))
        return FAIL(error, LKS_ERROR_ARGUMENT, "the rows must be a table, not one column of %s",
                    field_type_name(&writer->schema).text);
    if (options->context)
        writer->context = context_retain(options->context);
    else
        TRY(lks_context_open(&writer->context, NULL, error));
    context_enter(writer->context);
    writer->copies_input = options->copies_input;
    writer->on_progress = options->on_progress;
    writer->progress_argument = options->progress_argument;

    TRY(choose_keys(writer, options, error));
    TRY(file_plan_init(&writer->plan, &writer->schema, options, writer->context, &writer->memory,
                       error));
    TRY(batch_init(&writer->columns, writer->schema.children, writer->schema.child_count,
                   writer->context, error));
    TRY(metadata_start(writer, error));
    choose_sizes(writer, options);
    TRY(locate(writer, uri, options, error));
    TRY(destination_survey(&writer->place, &writer->plan, error));
    size_t in_flight = MIN((writer->context->thread_count + 1) * writer->group_size,
                           memory_budget(writer->context->memory) / 8);
    pipeline_settings settings = {&writer->plan, writer->place.store, in_flight, writer_poll,
                                  writer};
    TRY(pipeline_new(&writer->pipeline, &settings, error));
    return add_metadata(writer, options, error);
}

/* `status` is that of setting the schema. */
static lks_status start_or_close(lks_writer **writer, lks_status status, const char *uri,
                                 const lks_write_options *options, lks_error *error)
{
    if (status == LKS_OK)
        status = start(*writer, uri, options ? options : &(lks_write_options){0}, error);
    if (status != LKS_OK) {
        lks_writer_close(*writer);
        *writer = NULL;
    }
    return status;
}

lks_status writer_open(lks_writer **writer, const char *uri, const field *schema,
                       const lks_write_options *options, lks_error *error)
{
    lks_writer *self = *writer = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    return start_or_close(writer, field_copy(&self->schema, schema, &self->memory, error), uri,
                          options, error);
}

lks_status lks_writer_open(lks_writer **writer, const char *uri, const struct ArrowSchema *schema,
                           const lks_write_options *options, lks_error *error)
{
    TRY_GIVEN(writer, error);
    lks_writer *self = *writer = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    arrow_layout *layout = ARENA_NEW(&self->memory, arrow_layout, 1);
    self->layout = layout;
    lks_status status =
        layout ? arrow_import_schema(schema, &self->memory, &self->schema, layout, error)
               : FAIL_MEMORY(error);
    return start_or_close(writer, status, uri, options, error);
}

lks_context *writer_context(const lks_writer *writer)
{
    return writer->context;
}

void writer_stop(lks_writer *writer)
{
    lks_write_stats stats;
    lks_writer_stats(writer, &stats);
    writer->stats = stats;
    pipeline_free(writer->pipeline);
    writer->pipeline = NULL;
    destination_roll_back(&writer->place);
    partitions_clear(&writer->partitions);
    batch_free(&writer->keys);
    batch_free(&writer->columns);
    grouping_free(&writer->groups);
}

void lks_writer_close(lks_writer *writer)
{
    if (!writer)
        return;
    writer_stop(writer);
    metadata_free(&writer->metadata);
    destination_free(&writer->place);
    arena_free(&writer->memory);
    lks_context_close(writer->context);
    free(writer);
}
