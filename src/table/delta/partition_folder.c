#include "table/delta/partition_folder.h"

#include "table/delta/partition_values.h"
#include "table/listed/path.h"
#include "table/partition.h"

typedef struct named_value {
    size_t partition_index;
    value scalar;
} named_value;

typedef struct named_values {
    named_value *items;
    size_t count;
} named_values;

static const field *find_partition_column(const field *schema, const char *key)
{
    for (size_t i = 0; key && i < schema->child_count; i++) {
        const field *column = &schema->children[i];
        bool is_named = names_match_any_case(column->name, key) ||
                        (column->stored_name && strcmp(column->stored_name, key) == 0);
        if (is_named && column->origin == ORIGIN_PARTITION)
            return column;
    }
    return NULL;
}

static lks_status read_name(listed_snapshot *state, lks_str name, const time_zone *zone,
                            named_value *result, lks_error *error)
{
    partition_name parts;
    TRY(partition_name_split(name, &state->memory, &parts, error));
    const field *column = find_partition_column(state->state.schema, parts.key);
    if (!column)
        return FAIL(
            error, LKS_ERROR_ARGUMENT,
            "it lies in a Delta table, of which %.*s is no partition; open the table itself",
            (int)name.size, name.data);
    *result = (named_value){.partition_index = column->partition_index};
    if (!parts.text.data || parts.text.size == 0)
        return LKS_OK;
    return error_prefix(
        error, parse_logged_value(column, parts.text, zone, &state->memory, &result->scalar, error),
        "partition column \"%s\" of the Delta table", column->name);
}

static lks_status read_names(listed_snapshot *state, const char *names, const time_zone *zone,
                             named_values *wanted, lks_error *error)
{
    while (*names) {
        lks_str name = {names, strcspn(names, "/")};
        named_value next;
        TRY(read_name(state, name, zone, &next, error));
        TRY_PUSH(&state->memory, wanted->items, wanted->count, next, error);
        names += name.size + strspn(names + name.size, "/");
    }
    return LKS_OK;
}

static bool has_values(const value *partition, const named_values *wanted)
{
    for (size_t i = 0; i < wanted->count; i++) {
        const value *own = &partition[wanted->items[i].partition_index];
        const value *named = &wanted->items[i].scalar;
        if (own->kind != named->kind || (own->kind != VALUE_NULL && value_compare(own, named) != 0))
            return false;
    }
    return true;
}

/* A writer may spell a value one way in the folder's name and another in the log, as Spark does a
 * time in its session's zone. The folder then has no one meaning. */
static lks_status check_left_out(const listed_snapshot *state, size_t layer, lks_error *error)
{
    const file_layer *files = &state->layers[layer];
    const char *folder = state->state.root;
    size_t size = strlen(folder);
    for (size_t i = 0; i < files->files->count; i++) {
        const listed_file *file = file_set_at(files->files, i);
        if (layer_holds(files, i) && !state->is_selected[layer][file->partition] &&
            strncmp(file->path, folder, size) == 0 && file->path[size] == '/')
            return FAIL(error, LKS_ERROR_ARGUMENT,
                        "the Delta log gives its file %s other partition values than the folder's "
                        "name does; open the table itself, and filter it",
                        file->path + size + 1);
    }
    return LKS_OK;
}

static lks_status select_partitions(listed_snapshot *state, const char *names,
                                    const time_zone *zone, lks_error *error)
{
    named_values wanted = {0};
    TRY(read_names(state, names, zone, &wanted, error));
    for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
        const file_layer *files = &state->layers[layer];
        if (!files->files)
            continue;
        bool *is_selected = ARENA_NEW(&state->memory, bool, files->files->partitions.count);
        TRY_ALLOC(state->is_selected[layer] = is_selected, error);
        for (size_t i = 0; i < files->files->partitions.count; i++)
            is_selected[i] =
                has_values(files->partition_values + i * state->partition_count, &wanted);
        TRY(check_left_out(state, layer, error));
    }
    return LKS_OK;
}

lks_status partition_folder_select(const lks_table *table, listed_snapshot *state, lks_error *error)
{
    const char *names = table->partition_names;
    if (!names)
        return LKS_OK;
    state->state.root =
        path_in_folder(table->path, (lks_str){names, strlen(names)}, &state->memory);
    TRY_ALLOC(state->state.root, error);
    return error_prefix(error, select_partitions(state, names, table->zone, error), "%s",
                        table->uri);
}
