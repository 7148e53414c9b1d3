#include "scan/footers.h"

#include <stdio.h>

static cache_key footer_key(const file_source *source, const char *path)
{
    return (cache_key){source->cache_owner, CACHE_FOOTER, path, strlen(path)};
}

static parquet_footer *cached_footer(const file_source *source, const char *path)
{
    shared *item =
        source->cache_owner ? cache_get(source->context->cache, footer_key(source, path)) : NULL;
    return item ? CONTAINER_OF(item, parquet_footer, head) : NULL;
}

static bool is_version(const parquet_footer *footer, const char *version)
{
    return footer && version && strcmp(footer->info.version, version) == 0;
}

static lks_status fail_changed(const file_source *source, const char *path, lks_error *error)
{
    return FAIL(error, LKS_ERROR_CHANGED, "%s%s: it changed during the query", source->store->label,
                path);
}

static lks_status open_file(store_object *object, const file_source *source, const char *path,
                            const lks_object_info *known, monitor *watch, lks_error *error)
{
    lks_status status = store_object_open(object, source->store, path, known, watch, error);
    object->was_listed = source->files_are_listed;
    if (status == LKS_ERROR_NOT_FOUND && object->was_listed)
        return store_blame(source->store, path, store_fail_gone(status, error), error);
    return status;
}

/* Opens the file and replaces `*footer`, which may be NULL, unless it is of that version. */
static lks_status update_footer(const file_source *source, const scan_file *file, bool insist,
                                monitor *watch, store_object *object, parquet_footer **footer,
                                lks_error *error)
{
    lks_object_info known = {.size = file->size};
    if (file->version && insist)
        (void)snprintf(known.version, sizeof known.version, "%s", file->version);
    TRY(open_file(object, source, file->path, &known, watch, error));
    if (known.version[0] && strcmp(known.version, object->info.version) != 0)
        return fail_changed(source, file->path, error);
    if (is_version(*footer, object->info.version))
        return LKS_OK;
    parquet_footer *fresh;
    footer_options options = {source->cache_owner, source->int96_nanoseconds};
    lks_status status = parquet_footer_read(object, source->context, options, watch, &fresh, error);
    if (status != LKS_OK)
        return store_blame(source->store, file->path, status, error);
    if (source->cache_owner)
        cache_put(source->context->cache, footer_key(source, file->path), &fresh->head,
                  parquet_footer_size(fresh));
    if (*footer)
        shared_release(&(*footer)->head);
    *footer = fresh;
    return LKS_OK;
}

static lks_status find(const file_source *source, const scan_file *file, bool insist,
                       monitor *watch, store_object *object, parquet_footer **footer,
                       lks_error *error)
{
    *object = (store_object){0};
    *footer = cached_footer(source, file->path);
    if (insist && is_version(*footer, file->version))
        return LKS_OK;
    lks_status status = update_footer(source, file, insist, watch, object, footer, error);
    if (status != LKS_OK) {
        store_object_close(object);
        shared_release(*footer ? &(*footer)->head : NULL);
        *footer = NULL;
    }
    return status;
}

lks_status footer_find(const file_source *source, const scan_file *file, monitor *watch,
                       store_object *object, parquet_footer **footer, lks_error *error)
{
    return find(source, file, true, watch, object, footer, error);
}

lks_status footer_open_file(const file_source *source, const char *path,
                            const parquet_footer *footer, store_object *object, lks_error *error)
{
    /* Finding the footer has counted the file as opened. */
    TRY(open_file(object, source, path, &footer->info, NULL, error));
    if (is_version(footer, object->info.version))
        return LKS_OK;
    store_object_close(object);
    return fail_changed(source, path, error);
}

lks_status scan_file_schema(const file_source *source, const scan_file *file, monitor *watch,
                            file_schema *result, lks_error *error)
{
    store_object object;
    parquet_footer *footer;
    TRY(find(source, file, source->store->traits.pins_known_version, watch, &object, &footer,
             error));
    store_object_close(&object);
    shared_retain(&footer->schema->head);
    *result = (file_schema){&footer->schema->head, &footer->schema->root, footer->info};
    shared_release(&footer->head);
    return LKS_OK;
}

lks_status scan_file_deleted_count(const scan_file *file, monitor *watch, uint64_t *count,
                                   lks_error *error)
{
    *count = file->deleted ? file->deleted->count : 0;
    if (*count != DELETIONS_UNCOUNTED)
        return LKS_OK;
    arena memory = {0};
    row_ranges rows = {0};
    lks_status status = file->deleted->load(file->deleted, &memory, watch, &rows, error);
    *count = row_ranges_count_within(&rows, 0, UINT64_MAX);
    arena_free(&memory);
    return status;
}

static bounds constant_bounds(const field_constants *constants, const field *column)
{
    for (size_t i = 0; constants && column->has_id && i < constants->count; i++) {
        if (constants->items[i].id == column->id)
            return bounds_of_constant(&constants->items[i].scalar);
    }
    return bounds_unknown();
}

lks_status scan_file_bounds(const file_source *source, const scan_file *file,
                            const column_set *columns, arena *memory, bounds *by_slot,
                            lks_error *error)
{
    for (size_t slot = 0; slot < columns->count; slot++) {
        const field *column = columns->items[slot].path[0];
        by_slot[slot] = constant_bounds(file->constants, column_ref_field(&columns->items[slot]));
        if (column->origin == ORIGIN_PARTITION) {
            by_slot[slot] = bounds_of_constant(&file->partition_values[column->partition_index]);
        } else if (column->origin == ORIGIN_FILE_PATH) {
            const char *name = arena_format(memory, "%s%s", source->store->label, file->path);
            TRY_ALLOC(name, error);
            by_slot[slot] = bounds_of_constant(
                &(value){.kind = VALUE_BYTES, .bytes = {(const uint8_t *)name, strlen(name)}});
        }
    }
    return LKS_OK;
}
