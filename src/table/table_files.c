/* Binds a query's filter to what is known before any file is opened, and has the snapshot choose.
 */
#include "table/table.h"

#include "column/value_text.h"

#define FILE_PATH_COLUMN "_file"

static bool has_file_path_column(const field *schema)
{
    const field *found;
    return field_find_child(schema, FILE_PATH_COLUMN, &found, NULL) != LKS_OK || found;
}

lks_status schema_with_file_path(const field *schema, arena *memory, const field **result,
                                 lks_error *error)
{
    *result = schema;
    if (has_file_path_column(schema))
        return LKS_OK;
    field *fields = ARENA_NEW(memory, field, schema->child_count + 2);
    TRY_ALLOC(*result = fields, error);
    fields[0] = *schema;
    fields[0].children = fields + 1;
    for (size_t i = 0; i < schema->child_count; i++)
        fields[0].children[i] = schema->children[i];
    fields[0].children[fields[0].child_count++] =
        (field){.name = FILE_PATH_COLUMN, .type = TYPE_STRING, .origin = ORIGIN_FILE_PATH};
    return LKS_OK;
}

static bool is_text_key(const field *column)
{
    return column->origin == ORIGIN_PARTITION && column->type == TYPE_STRING;
}

void file_choice_note_case(const file_choice *choice, const bounds *by_slot)
{
    if (!choice->filter_in_any_case ||
        predicate_test_bounds(choice->filter_in_any_case, by_slot) == MATCHES_NONE)
        return;
    text_builder values = {0};
    for (size_t slot = 0; slot < choice->columns->count; slot++) {
        const field *column = column_ref_field(&choice->columns->items[slot]);
        if (!is_text_key(column) || by_slot[slot].min.kind != VALUE_BYTES)
            continue;
        text_format(&values, "%s%s=", values.size > 0 ? "/" : "", column->name);
        value_add_text(&values, column, &by_slot[slot].min);
    }
    monitor_remark(choice->watch, TOPIC_WARNING,
                   "the filter misses the partition %s by letter case alone; use ILIKE or the "
                   "ignore-case option to match it",
                   text_view(&values));
    text_free(&values);
}

static lks_status bind_to(const field *schema, const lks_table *table, const snapshot *state,
                          const table_request *request, arena *memory, file_choice *choice,
                          lks_error *error)
{
    column_set *columns = ARENA_NEW(memory, column_set, 1);
    TRY_ALLOC(columns, error);
    *choice = (file_choice){.columns = columns,
                            .disabled_stages = request->disabled_stages,
                            .wants_row_counts = request->wants_row_counts,
                            .watch = request->watch};
    bind_options options = {table->source.context, request->clock, schema,
                            .allow_unknown =
                                !state->schema_is_complete || state->operations->explore,
                            .partitions_ignore_case = table->options.ignore_case};
    TRY(predicate_bind(request->filter, &options, columns, memory, &choice->filter, error));

    bool tests_text_key = false;
    for (size_t slot = 0; slot < columns->count; slot++)
        tests_text_key |= is_text_key(column_ref_field(&columns->items[slot]));
    if (!tests_text_key || options.partitions_ignore_case || !request->watch)
        return LKS_OK;
    options.partitions_ignore_case = true;
    return predicate_bind(request->filter, &options, columns, memory, &choice->filter_in_any_case,
                          error);
}

lks_status file_choice_bind(const lks_table *table, const snapshot *state,
                            const table_request *request, arena *memory, file_choice *choice,
                            lks_error *error)
{
    const field *schema = state->schema;
    if (request->filter && !request->files_store_path)
        TRY(schema_with_file_path(schema, memory, &schema, error));
    return bind_to(schema, table, state, request, memory, choice, error);
}

lks_status table_first_file(const table_files *chosen, arena *memory, file_list *first,
                            lks_error *error)
{
    snapshot *state = chosen->state;
    file_choice choice;
    TRY(file_choice_bind(chosen->table, state, &(table_request){0}, memory, &choice, error));
    choice.only_first = true;
    TRY(state->operations->choose_files(state, &choice, memory, first, error));
    first->count = MIN(first->count, 1);
    return LKS_OK;
}

/* A table that was written with `_file` selected has a column of that name, which wins. */
static lks_status check_stored_path(const table_files *chosen, file_choice choice, arena *memory,
                                    bool *is_stored, lks_error *error)
{
    snapshot *state = chosen->state;
    bool tests_path = false;
    for (size_t slot = 0; slot < choice.columns->count; slot++)
        tests_path |= choice.columns->items[slot].path[0]->origin == ORIGIN_FILE_PATH;
    if (!tests_path || state->schema_is_complete)
        return LKS_OK;
    monitor *watch = choice.watch;
    file_list first;
    choice.watch = NULL;
    choice.only_first = true;
    TRY(state->operations->choose_files(state, &choice, memory, &first, error));
    if (first.count == 0)
        TRY(table_first_file(chosen, memory, &first, error));
    if (first.count == 0)
        return LKS_OK;
    file_schema own;
    TRY(scan_file_schema(&state->source, first.items, watch, &own, error));
    *is_stored = has_file_path_column(own.root);
    shared_release(own.holder);
    return LKS_OK;
}

lks_status snapshot_choose_files(lks_table *table, snapshot *state, const table_request *request,
                                 arena *memory, table_files *chosen, lks_error *error)
{
    *chosen = (table_files){.table = table};
    if (state->operations->explore) {
        TRY(state->operations->explore(state, request, &chosen->state, error));
    } else {
        shared_retain(&state->head);
        chosen->state = state;
    }
    file_choice choice;
    TRY(file_choice_bind(table, chosen->state, request, memory, &choice, error));
    table_request again = *request;
    again.files_store_path = false;
    TRY(check_stored_path(chosen, choice, memory, &again.files_store_path, error));
    if (again.files_store_path) {
        table_files_release(chosen);
        return snapshot_choose_files(table, state, &again, memory, chosen, error);
    }
    return state->operations->choose_files(chosen->state, &choice, memory, &chosen->files, error);
}

/* A table that lists its folders late cannot keep to a state that a write has since ended. */
lks_status table_choose_files(lks_table *table, const table_request *request, arena *memory,
                              table_files *chosen, lks_error *error)
{
    *chosen = (table_files){.table = table};
    for (int attempt = 0;; attempt++) {
        snapshot *current;
        TRY(table_snapshot(table, request->watch, &current, error));
        lks_status status = snapshot_choose_files(table, current, request, memory, chosen, error);
        shared_release(&current->head);
        if (status == LKS_OK)
            table->restarts = 0;
        if (status != LKS_ERROR_CHANGED || chosen->state || attempt == MAX_RESTARTS)
            return status;
        TRY(table_refresh(table, request->watch, error));
    }
}

void table_files_release(table_files *chosen)
{
    shared_release(chosen->schema_holder);
    if (chosen->state)
        shared_release(&chosen->state->head);
    *chosen = (table_files){0};
}
