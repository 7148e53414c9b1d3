#include "index/maintain.h"

#include "index/index.h"
#include "index/resident.h"

typedef lks_status (*call_body)(index_call *call, lks_error *error);

lks_status index_call_find_column(index_call *call, lks_error *error)
{
    const index_scope *scope = &call->scope;

    bool changed;
    TRY(identify_files(scope, call->all.files, NULL, true, &call->files, error));
    TRY(known_files_schema(scope, &call->files, &call->all, &call->scope.schema, &changed, error));
    if (changed)
        return FAIL(error, LKS_ERROR_CHANGED, "%s: a file changed while it was being indexed",
                    scope->table->uri);
    TRY(operand_resolve(&(lks_operand){.name = call->name}, scope->schema, false, scope->memory,
                        &call->column, error));
    const field *column = column_ref_field(&call->column);
    TRY(field_check_readable(column, error));
    if (call->column.path[0]->origin != ORIGIN_DATA)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "column \"%s\" is a partition key, which prunes without an index",
                    column->name);
    if (type_is_nested(column->type) || column->type == TYPE_NULL)
        return FAIL(error, LKS_ERROR_ARGUMENT, "column \"%s\" is %s, which cannot be indexed%s",
                    column->name, field_type_name(column).text,
                    column->type == TYPE_STRUCT ? "; name one of its fields" : "");
    return LKS_OK;
}

static lks_status build_in_memory(index_call *call, lks_error *error)
{
    TRY(index_call_find_column(call, error));
    const field *column = column_ref_field(&call->column);
    const lks_collation *collation = call->options->collation;
    TRY(CHECK_RESERVED(lks_collation, collation, error));
    if (collation && (!collation->name || !collation->compare ||
                      (!type_is_variable(column->type) && column->type != TYPE_FIXED_BINARY)))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a collation needs a name, a comparer, and a column of strings or binary");
    TRY(index_declare(call->scope.indexes, call->name, error));

    resident_set set = {call->column, .collation = collation};
    lks_status status = resident_set_acquire(&set, &call->scope, &call->files, error);
    call->stats.files_read = set.built_count;
    for (size_t file = 0; file < set.file_count; file++) {
        const file_index *index = resident_index(&set, file);
        call->stats.files += index != NULL;
        call->stats.rows += index ? index->row_count : 0;
        call->stats.bytes += index ? file_index_size(index) : 0;
    }
    resident_set_release(&set);
    if (status == LKS_OK && set.failure.status != LKS_OK && set.failure.status != LKS_ERROR_BUDGET)
        return error_copy(error, &set.failure);
    return status;
}

static lks_status run_call(lks_table *table, const char *column, const lks_index_options *options,
                           call_body body, lks_index_stats *stats, lks_error *error)
{
    static const lks_index_options defaults = {0};
    if (!table || !column)
        return FAIL(error, LKS_ERROR_ARGUMENT, "an index needs a table and a column");
    TRY(CHECK_RESERVED(lks_index_options, options, error));
    index_call call = {.name = column, .options = options ? options : &defaults};
    arena memory = {0};
    monitor watch;
    monitor_init(&watch);
    watch.on_progress = call.options->on_progress;
    watch.progress_argument = call.options->progress_argument;

    lks_status status =
        table_choose_files(table, &(table_request){.watch = &watch}, &memory, &call.all, error);
    if (status == LKS_OK)
        status = index_scope_init(&call.scope, &call.all, &watch, &memory, error);
    if (status == LKS_OK)
        status = body(&call, error);
    if (stats)
        *stats = status == LKS_OK ? call.stats : (lks_index_stats){0};
    table_files_release(&call.all);
    monitor_destroy(&watch);
    arena_free(&memory);
    return status;
}

lks_status lks_table_build_index(lks_table *table, const char *column,
                                 const lks_index_options *options, lks_index_stats *stats,
                                 lks_error *error)
{
    return run_call(table, column, options, build_in_memory, stats, error);
}

lks_status lks_table_store_index(lks_table *table, const char *column,
                                 const lks_index_options *options, lks_index_stats *stats,
                                 lks_error *error)
{
    return run_call(table, column, options, index_call_store, stats, error);
}

lks_status index_purge_stored(lks_table *table, lks_error *error)
{
    return run_call(table, "", NULL, index_call_purge_stored, NULL, error);
}

lks_status lks_table_remove_index(lks_table *table, const char *column, lks_error *error)
{
    return run_call(table, column, NULL, index_call_remove, NULL, error);
}
