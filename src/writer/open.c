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

/* An overwrite keeps the table's keys as far as the rows have them, and have other columns. */
static lks_status find_kept_keys(lks_writer *writer, path_list *names, lks_error *error)
{
    const committer *place = writer->destination;
    for (size_t i = 0; place->keys && i < place->keys->child_count; i++) {
        const field *column;
        TRY(field_find_child(&writer->schema, place->keys->children[i].name, &column, error));
        if (column && partition_type_is_supported(column) &&
            names->count + 1 < writer->schema.child_count)
            TRY(path_list_add(names, column->name, &writer->memory, error));
    }
    return LKS_OK;
}

static lks_status choose_keys(lks_writer *writer, const lks_write_options *options,
                              lks_error *error)
{
    field *schema = &writer->schema;
    for (size_t i = 0; i < schema->child_count; i++)
        schema->children[i].origin = ORIGIN_DATA;
    path_list names = {(const char **)options->partition_by, options->partition_by_count};
    if (!names.items && names.count > 0)
        return FAIL(error, LKS_ERROR_ARGUMENT, "partition_by has a count without its items");
    if (!names.items)
        TRY(find_kept_keys(writer, &names, error));
    size_t count = names.count;
    if (count == 0)
        return LKS_OK;
    field *keys = ARENA_NEW(&writer->memory, field, count);
    TRY_ALLOC(keys, error);
    TRY_ALLOC(writer->key_columns = ARENA_NEW(&writer->memory, size_t, count), error);
    for (size_t i = 0; i < count; i++) {
        TRY(error_prefix(error, find_key(writer, names.items[i], &writer->key_columns[i], error),
                         "partition_by"));
        schema->children[writer->key_columns[i]].origin = ORIGIN_PARTITION;
        keys[i] = schema->children[writer->key_columns[i]];
    }
    writer->written.keys = keys;
    writer->written.key_count = count;
    return batch_init(&writer->keys, keys, count, writer->context, error);
}

static lks_status offer_columns(lks_writer *writer, lks_error *error)
{
    committer *place = writer->destination;
    const file_plan *plan = &writer->plan;
    field *stored = &writer->written.stored;
    *stored = (field){.name = "", .type = TYPE_STRUCT, .child_count = plan->column_count};
    TRY_ALLOC(stored->children = ARENA_NEW(&writer->memory, field, stored->child_count), error);
    for (size_t i = 0; i < stored->child_count; i++)
        stored->children[i] = plan->stored.children[plan->columns[i].index];
    return place->operations->accept ? place->operations->accept(place, &writer->written, error)
                                     : LKS_OK;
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

static lks_status open_at(lks_writer *writer, write_target target, const char *uri,
                          lks_error *error)
{
    char *path = arena_string(&writer->memory, target.path);
    TRY_ALLOC(target.path = path, error);
    if (store_is_local(target.store)) {
        if (!*path)
            return FAIL(error, LKS_ERROR_ARGUMENT, "the destination is empty");
        local_path_normalize(path);
    }
    target.is_folder |= !*path || ends_in_slash(uri) || ends_in_slash(path);
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
        path[--size] = '\0';
    return committer_open(&writer->destination, &target, error);
}

static lks_status open_destination(lks_writer *writer, const char *uri,
                                   const lks_write_options *options, lks_error *error)
{
    write_target target = {writer->context, options->store, uri, options->mode,
                           options->partition_by_count > 0 || options->mode == LKS_WRITE_APPEND};
    store_location found = {0};
    if (!options->store) {
        TRY(store_resolve(&found, uri, options->storage_options, options->storage_option_count,
                          writer->context, error));
        target.store = found.store;
        target.path = found.path;
    }
    lks_status status = open_at(writer, target, uri, error);
    store_location_free(&found);
    return status;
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
    writer->on_warning = options->on_warning;
    writer->warning_argument = options->warning_argument;

    TRY(open_destination(writer, uri, options, error));
    TRY(choose_keys(writer, options, error));
    TRY(file_plan_init(&writer->plan, &writer->schema, options, writer->context, &writer->memory,
                       error));
    TRY(batch_init(&writer->columns, writer->schema.children, writer->schema.child_count,
                   writer->context, error));
    TRY(metadata_start(writer, error));
    choose_sizes(writer, options);
    TRY(offer_columns(writer, error));
    size_t in_flight = MIN((writer->context->thread_count + 1) * writer->group_size,
                           memory_budget(writer->context->memory) / 8);
    pipeline_settings settings = {&writer->plan,
                                  writer->destination->target.store,
                                  &writer->destination->access,
                                  in_flight,
                                  writer_poll,
                                  writer};
    TRY(pipeline_new(&writer->pipeline, &settings, error));
    return add_metadata(writer, options, error);
}

/* `status` is that of setting the schema. */
static lks_status start_or_close(lks_writer **writer, lks_status status, const char *uri,
                                 const lks_write_options *options, lks_error *error)
{
    (*writer)->process_id = os_process_id();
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

bool writer_is_inherited(const lks_writer *writer)
{
    return writer->process_id != os_process_id();
}

void writer_stop(lks_writer *writer)
{
    if (writer_is_inherited(writer))
        return;
    lks_write_stats stats;
    lks_writer_stats(writer, &stats);
    writer->stats = stats;
    pipeline_free(writer->pipeline);
    writer->pipeline = NULL;
    committer *place = writer->destination;
    if (place && place->operations && place->operations->roll_back)
        place->operations->roll_back(place);
    partitions_clear(&writer->partitions);
    batch_free(&writer->keys);
    batch_free(&writer->columns);
    grouping_free(&writer->groups);
}

void lks_writer_close(lks_writer *writer)
{
    if (!writer || writer_is_inherited(writer))
        return;
    writer_stop(writer);
    metadata_free(&writer->metadata);
    committer_close(writer->destination);
    arena_free(&writer->memory);
    lks_context_close(writer->context);
    free(writer);
}
