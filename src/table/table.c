#include "table/table.h"

#include "column/arrow/export.h"
#include "column/arrow/import.h"
#include "store/local.h"
#include "store/resolve.h"
#include "table/call.h"
#include "table/hive/hive.h"
#include "table/iceberg/iceberg.h"

#include <stdlib.h>

#define MEMORY_FILE "(memory)"

enum { CANCEL_POLL_MS = 20 };

static void destroy_table(shared *head)
{
    lks_table *table = CONTAINER_OF(head, lks_table, head);
    shared_release(table->attachment);
    if (table->current)
        shared_release(&table->current->head);
    if (table->source.cache_owner)
        cache_drop_owner(table->source.context->cache, table->source.cache_owner);
    lks_store_close(table->source.store);
    if (table->source.context)
        lks_context_close(table->source.context);
    mutex_destroy(&table->lock);
    condition_destroy(&table->refreshed);
    arena_free(&table->memory);
    free(table);
}

lks_table *table_retain(lks_table *table)
{
    shared_retain(&table->head);
    return table;
}

void lks_table_close(lks_table *table)
{
    if (table)
        shared_release(&table->head);
}

static lks_status keep_text(const char **text, arena *memory, lks_error *error)
{
    if (*text)
        TRY_ALLOC(*text = arena_string(memory, *text), error);
    return LKS_OK;
}

static lks_status keep_options(lks_table_options *options, arena *memory, lks_error *error)
{
    if ((options->storage_option_count > 0 && !options->storage_options) ||
        (options->index_column_count > 0 && !options->index_columns))
        return FAIL(error, LKS_ERROR_ARGUMENT, "a table's options have a count without its items");
    lks_key_value *settings = arena_copy(memory, options->storage_options,
                                         options->storage_option_count * sizeof *settings);
    TRY_ALLOC(options->storage_options = settings, error);
    for (size_t i = 0; i < options->storage_option_count; i++) {
        TRY(keep_text(&settings[i].key, memory, error));
        TRY(keep_text(&settings[i].value, memory, error));
    }
    const char **names = arena_copy(memory, (const void *)options->index_columns,
                                    options->index_column_count * sizeof *names);
    TRY_ALLOC(options->index_columns = names, error);
    for (size_t i = 0; i < options->index_column_count; i++)
        TRY(keep_text(&names[i], memory, error));
    TRY(keep_text(&options->partition_types, memory, error));
    TRY(keep_text(&options->as_of, memory, error));
    TRY(keep_text(&options->ref, memory, error));
    return keep_text(&options->index_folder, memory, error);
}

static lks_status keep_schema(lks_table *table, lks_error *error)
{
    const struct ArrowSchema *given = table->options.schema;
    if (!given)
        return LKS_OK;
    field *schema = ARENA_NEW(&table->memory, field, 1);
    TRY_ALLOC(table->declared_schema = schema, error);
    table->options.schema = NULL;
    TRY(arrow_import_schema(given, &table->memory, schema, NULL, error));
    if (schema->type != TYPE_STRUCT)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a table's schema must be a struct of its columns");
    /* Any file may lack any of them. */
    for (size_t i = 0; i < schema->child_count; i++)
        schema->children[i].nullable = true;
    return LKS_OK;
}

static lks_status keep_path(lks_table *table, const char *given, const char **result,
                            lks_error *error)
{
    char *path = arena_string(&table->memory, given);
    TRY_ALLOC(*result = path, error);
    if (store_is_local(table->source.store))
        local_path_normalize(path);
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/' && !(size == 3 && path[1] == ':'))
        path[--size] = '\0';
    return LKS_OK;
}

static lks_status locate(lks_table *table, const char *uri, lks_error *error)
{
    lks_table_options *options = &table->options;
    if (!uri || (!*uri && !options->store))
        return FAIL(error, LKS_ERROR_ARGUMENT, "a table needs a path or a URI");
    store_location location = {0};
    if (!options->store) {
        TRY(store_resolve(&location, uri, options->storage_options, options->storage_option_count,
                          options->context, error));
        options->store = location.store;
    }
    table->source.store = store_retain(options->store);
    lks_status status = keep_path(table, location.path ? location.path : uri, &table->path, error);
    store_location_free(&location);
    TRY(status);
    table->uri = arena_format(&table->memory, "%s%s", options->store->label, table->path);
    TRY_ALLOC(table->uri, error);
    return LKS_OK;
}

static lks_status find_zone(lks_table *table, lks_error *error)
{
    const char *name = table->options.time_zone;
    lks_error cause;
    lks_status status =
        name ? time_zone_find((lks_str){name, strlen(name)}, &table->zone, &cause) : LKS_OK;
    if (status != LKS_OK)
        return FAIL(error, status == LKS_ERROR_QUERY ? LKS_ERROR_ARGUMENT : status, "%s",
                    cause.message);
    table->zone = table->zone == time_zone_utc() ? NULL : table->zone;
    table->options.time_zone = table->zone ? time_zone_name(table->zone) : NULL;
    return LKS_OK;
}

/* Sets all but the snapshot. Close the result even when this fails. */
static lks_status new_table(lks_table **result, const char *uri, const lks_table_options *options,
                            lks_error *error)
{
    lks_table *table = calloc(1, sizeof *table);
    TRY_ALLOC(*result = table, error);
    shared_init(&table->head, destroy_table);
    mutex_init(&table->lock);
    condition_init(&table->refreshed);
    TRY(CHECK_RESERVED(lks_table_options, options, error));
    if (options)
        table->options = *options;
    if (table->options.version && !table->options.has_version)
        return FAIL(error, LKS_ERROR_ARGUMENT, "`version` is set, so set `has_version` too");
    if (table->options.catalog)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a catalog needs the name of one table");
    if (table->options.context)
        context_retain(table->options.context);
    else
        TRY(lks_context_open(&table->options.context, NULL, error));
    table->source.context = table->options.context;
    context_enter(table->source.context);
    table->source.int96_nanoseconds = table->options.int96_nanoseconds;
    table->source.cache_owner = cache_new_owner(table->source.context->cache);
    TRY(keep_options(&table->options, &table->memory, error));
    TRY(keep_schema(table, error));
    TRY(find_zone(table, error));
    return locate(table, uri, error);
}

static lks_status finish_opening(lks_table **table, lks_status status, snapshot_opener open,
                                 void *argument, lks_error *error)
{
    if (status == LKS_OK) {
        table_call call;
        snapshot *first = NULL;
        (*table)->is_found_by_path = open == snapshot_open_path;
        (*table)->read_nanos = os_monotonic_nanos();
        status = open(*table, argument, table_call_begin(&call, *table, NULL), &first, error);
        (*table)->current = status == LKS_OK ? first : NULL;
        status = table_call_end(&call, status, error);
    }
    if (status != LKS_OK) {
        lks_table_close(*table);
        *table = NULL;
    }
    return status;
}

lks_status table_open_with(lks_table **table, const char *uri, const lks_table_options *options,
                           snapshot_opener open, void *argument, lks_error *error)
{
    return finish_opening(table, new_table(table, uri, options, error), open, argument, error);
}

lks_status lks_table_open(lks_table **table, const char *uri, const lks_table_options *options,
                          lks_error *error)
{
    TRY_GIVEN(table, error);
    *table = NULL;
    if (options && options->catalog)
        return iceberg_open_in_catalog(table, uri, options, error);
    return table_open_with(table, uri, options, snapshot_open_path, NULL, error);
}

static lks_status locate_files(lks_table *table, const char *const *uris, size_t count,
                               bool are_paths, const char ***paths, lks_error *error)
{
    lks_store *store = table->source.store;
    TRY_ALLOC(*paths = ARENA_NEW(&table->memory, const char *, count + 1), error);
    for (size_t i = 0; i < count; i++) {
        const char *path = uris[i];
        if (!path || !*path)
            return FAIL(error, LKS_ERROR_ARGUMENT, "file %zu of the list has no path", i + 1);
        if (!are_paths && (store->traits.is_named_by_uri || uri_is_absolute(path)))
            TRY(error_prefix(error,
                             store_locate(store, path, URI_AS_TYPED, &table->memory, &path, error),
                             "file %zu of the list", i + 1));
        TRY(keep_path(table, path, &(*paths)[i], error));
    }
    return LKS_OK;
}

lks_status lks_table_open_files(lks_table **table, const char *const *uris, size_t count,
                                const lks_table_options *options, lks_error *error)
{
    TRY_GIVEN(table, error);
    *table = NULL;
    if (count == 0 || !uris)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the list of files is empty");
    const char **paths = NULL;
    lks_status status = new_table(table, uris[0], options, error);
    if (status == LKS_OK)
        status = locate_files(*table, uris, count, options && options->store, &paths, error);
    return finish_opening(table, status, snapshot_open_paths, (void *)paths, error);
}

lks_status lks_table_open_memory(lks_table **table, const void *data, size_t size,
                                 const lks_table_options *options, lks_error *error)
{
    TRY_GIVEN(table, error);
    lks_table_options own = options ? *options : (lks_table_options){0};
    *table = NULL;
    TRY(lks_store_open_memory(&own.store, error));
    lks_status status = lks_memory_store_put(own.store, MEMORY_FILE, data, size, NULL, NULL, error);
    if (status == LKS_OK)
        status = lks_table_open(table, MEMORY_FILE, &own, error);
    lks_store_close(own.store);
    return status;
}

static snapshot *acquire_current(lks_table *table, int64_t *read_nanos)
{
    mutex_lock(&table->lock);
    snapshot *current = table->current;
    shared_retain(&current->head);
    *read_nanos = table->read_nanos;
    mutex_unlock(&table->lock);
    return current;
}

/* Waits until the table has been read since `since`, or it is this thread's turn to read it. */
static lks_status await_turn(lks_table *table, int64_t since, monitor *watch, bool *has_turn,
                             lks_error *error)
{
    for (;;) {
        mutex_lock(&table->lock);
        if (table->is_refreshing && table->read_nanos <= since)
            condition_wait_for(&table->refreshed, &table->lock, CANCEL_POLL_MS);
        bool is_fresh = table->read_nanos > since;
        *has_turn = !is_fresh && !table->is_refreshing;
        table->is_refreshing |= *has_turn;
        mutex_unlock(&table->lock);
        if (is_fresh || *has_turn)
            return LKS_OK;
        TRY(monitor_check(watch, error));
    }
}

/* Of threads that ask at once, one does the work. A failure leaves the table as it was, and the
 * next thread tries. */
static lks_status refresh_unless_read_since(lks_table *table, int64_t since, monitor *watch,
                                            lks_error *error)
{
    bool has_turn;
    TRY(await_turn(table, since, watch, &has_turn, error));
    if (!has_turn)
        return LKS_OK;
    snapshot *old = table->current, *fresh = NULL; /* only the thread whose turn it is changes it */
    int64_t now = os_monotonic_nanos();
    lks_status status = old->operations->refresh(old, watch, &fresh, error);

    mutex_lock(&table->lock);
    if (status == LKS_OK) {
        table->current = fresh;
        table->read_nanos = now;
    }
    table->is_refreshing = false;
    condition_broadcast(&table->refreshed);
    mutex_unlock(&table->lock);
    if (status == LKS_OK)
        shared_release(&old->head);
    return status;
}

static lks_status refresh_for_run(lks_table *table, int64_t since, monitor *watch, lks_error *error)
{
    monitor uncounted;
    monitor_init(&uncounted);
    uncounted.outer = watch;
    lks_status status = refresh_unless_read_since(table, since, &uncounted, error);
    monitor_destroy(&uncounted);
    return status;
}

lks_status table_refresh(lks_table *table, monitor *watch, lks_error *error)
{
    context_enter(table->source.context);
    return refresh_for_run(table, os_monotonic_nanos(), watch, error);
}

lks_status lks_table_refresh(lks_table *table, lks_error *error)
{
    TRY_GIVEN(table, error);
    context_enter(table->source.context);
    table_call call;
    monitor *watch = table_call_begin(&call, table, NULL);
    return table_call_end(
        &call, refresh_unless_read_since(table, os_monotonic_nanos(), watch, error), error);
}

lks_status table_snapshot(lks_table *table, monitor *watch, snapshot **result, lks_error *error)
{
    context_enter(table->source.context);
    int64_t read_nanos;
    *result = acquire_current(table, &read_nanos);
    uint64_t max_age_ms = table->options.max_age_ms;
    int64_t now = os_monotonic_nanos();
    bool is_old = max_age_ms > 0 && (uint64_t)(now - read_nanos) / 1000000 >= max_age_ms;
    int64_t since = MAX(is_old ? now - (int64_t)max_age_ms * 1000000 : 0, table->changed_nanos);
    if (!is_old && read_nanos > since)
        return LKS_OK;
    shared_release(&(*result)->head);
    *result = NULL;
    TRY(refresh_unless_read_since(table, since, watch, error));
    *result = acquire_current(table, &read_nanos);
    return LKS_OK;
}

lks_status table_note_outcome(lks_table *table, lks_status status)
{
    if (status == LKS_ERROR_CHANGED)
        table->changed_nanos = os_monotonic_nanos();
    return status;
}

shared *table_attachment(lks_table *table, shared *offer)
{
    mutex_lock(&table->lock);
    if (!table->attachment && offer) {
        shared_retain(offer);
        table->attachment = offer;
    }
    shared *attachment = table->attachment;
    mutex_unlock(&table->lock);
    return attachment;
}

static lks_status export_schema(lks_table *table, monitor *watch, struct ArrowSchema *schema,
                                lks_error *error)
{
    snapshot *current;
    TRY(table_snapshot(table, watch, &current, error));
    arena memory = {0};
    table_files all = {0};
    const field *columns = current->schema;
    lks_status status = LKS_OK;
    if (!current->schema_is_complete || current->operations->explore) {
        status = table_choose_files(table, &(table_request){.watch = watch}, &memory, &all, error);
        if (status == LKS_OK)
            status = table_files_schema(&all, SCHEMA_OF_CHOSEN, watch, &memory, &columns, error);
    }
    if (status == LKS_OK)
        status = monitor_check(watch, error);
    if (status == LKS_OK)
        status = arrow_export_schema(columns, schema, error);
    table_files_release(&all);
    shared_release(&current->head);
    arena_free(&memory);
    return status;
}

lks_status lks_table_schema(lks_table *table, struct ArrowSchema *schema, lks_error *error)
{
    TRY_GIVEN(table, error);
    TRY_GIVEN(schema, error);
    table_call call;
    return table_call_end(
        &call, export_schema(table, table_call_begin(&call, table, NULL), schema, error), error);
}
