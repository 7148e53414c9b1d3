/* Opening and closing a writer. */
#include "writer/state.h"

#include "column/names.h"
#include "table/partition.h"

#include <stdlib.h>

enum { DEFAULT_GROUP_ROWS = 1 << 20 };
#define DEFAULT_GROUP_SIZE (48 * MIB)
#define LEAST_CHUNK_SIZE (256 * KIB) /* on average, so that wide tables get larger row groups */
#define LARGEST_DEFAULT_GROUP (512 * MIB)
#define USUAL_LOGGED_FILE (256 * MIB) /* so that deleting a row never rewrites much more */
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
    return LKS_OK;
}

static lks_status offer_columns(lks_writer *writer, lks_error *error)
{
    committer *place = writer->destination;
    const write_plan *plan = &writer->plan;
    field *stored = &writer->written.stored;
    writer->written.all = &plan->stored;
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
    bool has_log = writer->destination->has_log;
    writer->file_size = options->file_size ? options->file_size : has_log ? USUAL_LOGGED_FILE : 0;
    if (options->file_size && !options->row_group_bytes)
        writer->group_size = MIN(writer->group_size, options->file_size);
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

/* A table that the rows were read from may store them under other names. */
static void forget_stored_names(field *column)
{
    column->stored_name = NULL;
    for (size_t i = 0; i < column->child_count; i++)
        forget_stored_names(&column->children[i]);
}

static lks_status settle_schema(lks_writer *writer, const lks_write_options *options,
                                lks_error *error)
{
    forget_stored_names(&writer->given);
    writer->schema = writer->given;
    writer->layout = writer->given_layout;
    TRY(choose_keys(writer, options, error));
    TRY(write_plan_init(&writer->plan, &writer->schema, options, writer->context, &writer->memory,
                        error));
    TRY(metadata_start(writer, error));
    TRY(offer_columns(writer, error));
    if (writer->written.conformed)
        TRY(writer_conform(writer, options, error));
    if (writer->written.key_count > 0)
        TRY(batch_init(&writer->keys, writer->written.keys, writer->written.key_count,
                       writer->context, error));
    return batch_init(&writer->columns, writer->schema.children, writer->schema.child_count,
                      writer->context, error);
}

static lks_status start_pipeline(lks_writer *writer, lks_error *error)
{
    committer *place = writer->destination;
    size_t in_flight = MIN((writer->context->thread_count + 1) * writer->group_size,
                           memory_budget(writer->context->memory) / 8);
    pipeline_settings settings = {&writer->plan, place, in_flight, writer_poll, writer};
    return pipeline_new(&writer->pipeline, &settings, error);
}

static lks_status start(lks_writer *writer, const char *uri, const lks_write_options *options,
                        lks_error *error)
{
    TRY(CHECK_RESERVED(lks_write_options, options, error));
    if (writer->given.type != TYPE_STRUCT ||
        (writer->given_layout && writer->given_layout->kind != LAYOUT_PLAIN))
        return FAIL(error, LKS_ERROR_ARGUMENT, "the rows must be a table, not one column of %s",
                    field_type_name(&writer->given).text);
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

    if (!writer->destination)
        TRY(writer_open_destination(writer, uri, options, error));
    TRY(settle_schema(writer, options, error));
    choose_sizes(writer, options);
    TRY(writer_prepare_removal(writer, options, error));
    TRY(writer_note_source(writer, writer->given_layout, error));
    if (writer->old_rows.is_active && !writer->copies_itself)
        TRY(removal_choose(&writer->old_rows, error));
    TRY(start_pipeline(writer, error));
    return add_metadata(writer, options, error);
}

/* `status` is that of setting the schema. */
static lks_status start_or_close(lks_writer **writer, lks_status status, const char *uri,
                                 const lks_write_options *options, lks_error *error)
{
    (*writer)->process_id = os_process_id();
    monitor_init(&(*writer)->watch);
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
    return start_or_close(writer, field_copy(&self->given, schema, &self->memory, error), uri,
                          options, error);
}

static lks_status open_arrow(lks_writer **writer, const char *uri, committer *destination,
                             const struct ArrowSchema *schema, const lks_write_options *options,
                             lks_error *error)
{
    lks_writer *self = *writer = calloc(1, sizeof *self);
    if (!self) {
        committer_close(destination);
        return FAIL_MEMORY(error);
    }
    arrow_layout *layout = ARENA_NEW(&self->memory, arrow_layout, 1);
    self->given_layout = layout;
    self->destination = destination;
    lks_status status =
        layout ? arrow_import_schema(schema, &self->memory, &self->given, layout, error)
               : FAIL_MEMORY(error);
    return start_or_close(writer, status, uri, options, error);
}

lks_status writer_open_at(lks_writer **writer, committer *destination,
                          const struct ArrowSchema *schema, const lks_write_options *options,
                          lks_error *error)
{
    return open_arrow(writer, NULL, destination, schema, options, error);
}

lks_status lks_writer_open(lks_writer **writer, const char *uri, const struct ArrowSchema *schema,
                           const lks_write_options *options, lks_error *error)
{
    TRY_GIVEN(writer, error);
    return open_arrow(writer, uri, NULL, schema, options, error);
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
    if (writer->pipeline)
        pipeline_stats(writer->pipeline, &writer->stats);
    pipeline_free(writer->pipeline);
    writer->pipeline = NULL;
    committer_roll_back(writer->destination);
    removal_free(&writer->old_rows);
    rule_checker_free(&writer->rules);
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
    monitor_destroy(&writer->watch);
    arena_free(&writer->memory);
    lks_context_close(writer->context);
    free(writer);
}
