#include "table/iceberg/manifest.h"

#include "table/iceberg/entry_reader.h"

#include <inttypes.h>
#include <stdlib.h>

static void destroy(shared *head)
{
    manifest *list = CONTAINER_OF(head, manifest, head);
    memory_refund(list->pool, list->charged);
    buffer_free(&list->entries);
    buffer_free(&list->cells);
    text_index_free(&list->partitions);
    arena_free(&list->memory);
    free(list);
}

/* The list's counts show a manifest that was cut between two blocks, or damaged within one. Without
 * them, its size must. */
static lks_status check_against_list(const manifest *list, const manifest_ref *ref, size_t size,
                                     lks_error *error)
{
    int128 rows = 0;
    for (size_t i = 0; i < list->count; i++)
        rows += manifest_entry_at(list, i)->row_count;
    if (ref->file_count >= 0 && (uint64_t)ref->file_count != list->count)
        return FAIL(error, LKS_ERROR_CORRUPT,
                    "it has %zu files, but the manifest list says %" PRId64, list->count,
                    ref->file_count);
    if (ref->row_count >= 0 && !ref->has_deletes && ref->row_count != rows)
        return FAIL(error, LKS_ERROR_CORRUPT,
                    "its files do not have the %" PRId64 " rows that the manifest list says",
                    ref->row_count);
    if (ref->file_count < 0 && ref->size > 0 && ref->size != size)
        return FAIL(error, LKS_ERROR_CORRUPT,
                    "it has %zu bytes, but the manifest list says %" PRIu64, size, ref->size);
    return LKS_OK;
}

static lks_status fill(manifest_source *source, const manifest_ref *ref, const column_set *columns,
                       manifest *list, lks_error *error)
{
    const iceberg_snapshot *table = source->table;
    lks_store *store = table->location.store;
    const char *path = NULL;
    TRY(error_prefix(error,
                     location_resolve(&table->location, ref->path, &list->memory, &path, error),
                     "%s", table->origin));
    TRY(container_open(&source->file, store, path, source->watch, error));
    lks_status status = entries_read(&source->file, ref, columns, source->watch, list, error);
    if (status == LKS_OK)
        status = check_against_list(list, ref, source->file.size, error);
    TRY(store_blame(store, path, status, error));
    TRY(memory_charge(list->pool, list->memory.size, error));
    list->charged = list->memory.size;
    return LKS_OK;
}

static lks_status read_manifest(manifest_source *source, const manifest_ref *ref,
                                const column_set *columns, manifest **result, lks_error *error)
{
    manifest *list = calloc(1, sizeof *list);
    TRY_ALLOC(list, error);
    shared_init(&list->head, destroy);
    list->pool = source->table->state.source.context->memory;
    list->column_count = columns->count;
    lks_status status = fill(source, ref, columns, list, error);
    if (status == LKS_OK)
        *result = list;
    else
        destroy(&list->head);
    return status;
}

static lks_status find_or_read(manifest_source *source, const manifest_ref *ref,
                               const column_set *columns, cache_key key, manifest **result,
                               lks_error *error)
{
    cache *items = source->table->state.source.context->cache;
    shared *cached = cache_get(items, key);
    if (cached) {
        *result = CONTAINER_OF(cached, manifest, head);
        return LKS_OK;
    }
    TRY(read_manifest(source, ref, columns, result, error));
    manifest *list = *result;
    cache_put(items, key, &list->head,
              list->charged + list->entries.capacity + list->cells.capacity);
    return LKS_OK;
}

lks_status manifest_get(manifest_source *source, const manifest_ref *ref, manifest **result,
                        lks_error *error)
{
    static const field deleted_path = {"file_path", TYPE_STRING, .has_id = true,
                                       .id = DELETED_PATH_ID};
    const column_set paths = {&(column_ref){&(const field *){&deleted_path}, 1}, .count = 1};
    const column_set *columns = ref->has_deletes ? &paths : source->columns;

    text_builder name = {0};
    int64_t traits[] = {(int64_t)source->table->layout, ref->sequence, ref->spec->id,
                        ref->has_deletes, (int64_t)columns->count};
    text_add(&name, traits, sizeof traits);
    for (size_t i = 0; i < columns->count; i++)
        text_add(&name, &column_ref_field(&columns->items[i])->id, sizeof(int32_t));
    text_add_string(&name, ref->path);
    cache_key key = {source->table->state.source.cache_owner, CACHE_MANIFEST, name.data, name.size};
    lks_status status =
        name.failed ? FAIL_MEMORY(error) : find_or_read(source, ref, columns, key, result, error);
    text_free(&name);
    return status;
}

lks_status manifest_entry_locate(const iceberg_snapshot *table, const manifest_entry *entry,
                                 arena *memory, const char **path, lks_error *error)
{
    lks_status status = location_resolve(&table->location, entry->path, memory, path, error);
    if (status != LKS_OK)
        return error_prefix(error, status, "%s", table->origin);
    if (entry->obstacle)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "%s%s: %s", table->location.store->label, *path,
                    entry->obstacle);
    return LKS_OK;
}
