#include "index/segment.h"

#include "expr/predicate/collation.h"
#include "store/local.h"
#include "store/resolve.h"
#include "table/partition.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void destroy_folder(shared *head)
{
    index_folder *folder = CONTAINER_OF(head, index_folder, head);
    lks_store_close(folder->store);
    arena_free(&folder->memory);
    free(folder);
}

/* A table that is not a folder keeps its indexes beside its file, under that file's name. */
static const char *default_path(const index_scope *scope, arena *memory)
{
    if (scope->state->root)
        return path_join(scope->state->root, LAKESIFT_FOLDER "/indexes", memory);
    const char *path = scope->table->path, *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return arena_format(memory, "%.*s" LAKESIFT_FOLDER "/%s.indexes", (int)(name - path), path,
                        name);
}

static lks_status locate_folder(const index_scope *scope, index_folder *folder, lks_error *error)
{
    const lks_table_options *options = &scope->table->options;
    lks_store *own = scope->table->source.store;
    const char *named = options->index_folder;
    bool has_own_paths = !store_is_local(own) && !*own->label;
    if (!named || (has_own_paths && !uri_is_absolute(named))) {
        folder->store = store_retain(own);
        folder->path =
            named ? arena_string(&folder->memory, named) : default_path(scope, &folder->memory);
    } else {
        store_location location;
        TRY(store_resolve(&location, named, options->storage_options, options->storage_option_count,
                          options->context, error));
        folder->store = store_retain(location.store);
        folder->path = arena_string(&folder->memory, location.path);
        store_location_free(&location);
    }
    TRY_ALLOC(folder->path, error);
    return LKS_OK;
}

static lks_status note_entry(void *argument, const char *name, const lks_object_info *info,
                             lks_error *error)
{
    index_folder *folder = argument;
    folder_entry entry = {arena_string(&folder->memory, name), *info};
    TRY_ALLOC(entry.name, error);
    if (!info->is_folder)
        TRY_PUSH(&folder->memory, folder->entries, folder->count, entry, error);
    return LKS_OK;
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const folder_entry *)a)->name, ((const folder_entry *)b)->name);
}

static lks_status list_folder(const index_scope *scope, index_folder *folder, bool must_list,
                              lks_error *error)
{
    TRY(locate_folder(scope, folder, error));
    lks_list_request request = {folder->path, .on_entry = note_entry, .argument = folder};
    lks_error cause;
    lks_status status = store_list(folder->store, &request, scope->watch, &cause);
    if (status == LKS_OK && folder->count > 0)
        qsort(folder->entries, folder->count, sizeof *folder->entries, compare_entries);
    if (status == LKS_OK || status == LKS_ERROR_NOT_FOUND)
        return LKS_OK;
    if (must_list || ends_query(status))
        return error_copy(error, &cause);
    folder->count = 0;
    monitor_remark(scope->watch, LKS_STAGE_VALUE_INDEX, "stored indexes are ignored: %s",
                   cause.message);
    return LKS_OK;
}

lks_status index_folder_get(const index_scope *scope, bool anew, index_folder **result,
                            lks_error *error)
{
    int64_t changes = scope->indexes->stored_changes;
    shared *cached = anew ? NULL : index_item_get(scope, ITEM_LISTING, (digest){0});
    *result = cached ? CONTAINER_OF(cached, index_folder, head) : NULL;
    if (cached && (*result)->epoch >= scope->epoch && (*result)->stored_changes == changes)
        return LKS_OK;
    shared_release(cached);

    index_folder *folder = calloc(1, sizeof *folder);
    *result = NULL;
    TRY_ALLOC(folder, error);
    shared_init(&folder->head, destroy_folder);
    folder->epoch = scope->epoch;
    folder->stored_changes = changes;
    lks_status status = list_folder(scope, folder, anew, error);
    if (status != LKS_OK) {
        shared_release(&folder->head);
        return status;
    }
    index_item_put(scope, ITEM_LISTING, (digest){0}, &folder->head, folder->memory.size);
    *result = folder;
    return LKS_OK;
}

const folder_entry *index_folder_partner(const index_folder *folder, const folder_entry *entry,
                                         const char *suffix)
{
    char name[128];
    (void)snprintf(name, sizeof name, "%.*s%s", (int)strcspn(entry->name, "."), entry->name,
                   suffix);
    return bsearch(&(folder_entry){.name = name}, folder->entries, folder->count,
                   sizeof *folder->entries, compare_entries);
}

segment_prefix segment_prefix_of(const char *const *path, size_t depth)
{
    digest name = {0};
    for (size_t i = 0; i < depth; i++) {
        const uint8_t *at = (const uint8_t *)path[i], *end = at + strlen(path[i]);
        while (at < end)
            name = digest_add(name, &(int32_t){take_folded(&at, end)}, sizeof(int32_t));
        name = digest_add(name, &(int32_t){'.'}, sizeof(int32_t));
    }
    segment_prefix prefix;
    (void)snprintf(prefix.text, sizeof prefix.text, "%016" PRIx64 "-", name.low);
    return prefix;
}

segment_tag segment_tag_of(const index_scope *scope)
{
    segment_tag tag = {""};
    if (scope->state->table_id && scope->state->source.store->traits.pins_known_version)
        (void)snprintf(tag.text, sizeof tag.text, "_%016" PRIx64,
                       digest_add_text((digest){0}, scope->state->table_id).low);
    return tag;
}

bool entry_is_named(const folder_entry *entry, const segment_prefix *prefix, const char *suffix)
{
    return strncmp(entry->name, prefix->text, strlen(prefix->text)) == 0 &&
           strcmp(entry->name + strcspn(entry->name, "."), suffix) == 0;
}
