/* An index is a copy of a column, so it must lose what the table has lost, and be as private. This
 * goes over the segments of every column. One with stale values, or too many readers, is copied
 * without them, which needs no data file. */
#include "index/maintain.h"

#include "store/local.h"
#include "store/local_system.h"
#include "table/partition.h"

#include <stdlib.h>

/* Values with no list of files are a build that is about to publish one, or one that died. */
#define ABANDONED_MICROS (INT64_C(60) * 1000000)

/* A named index folder may hold other things. */
static bool prefix_of_entry(const folder_entry *entry, segment_prefix *prefix)
{
    size_t digits = sizeof prefix->text - sizeof "-";
    if (strspn(entry->name, "0123456789abcdef") != digits || entry->name[digits] != '-')
        return false;
    *prefix = (segment_prefix){0};
    memcpy(prefix->text, entry->name, digits + 1);
    return true;
}

static lks_status remove_entry(const index_call *call, const folder_entry *entry, lks_error *error)
{
    if (!entry)
        return LKS_OK;
    const char *path = path_join(call->folder->path, entry->name, call->scope.memory);
    TRY_ALLOC(path, error);
    return store_remove(call->folder->store, path, error);
}

lks_status segment_remove(const index_call *call, const folder_entry *entry, lks_error *error)
{
    TRY(remove_entry(call, index_folder_partner(call->folder, entry, FILES_SUFFIX), error));
    return remove_entry(call, index_folder_partner(call->folder, entry, VALUES_SUFFIX), error);
}

static lks_status is_too_readable(const index_call *call, const segment *part, bool *result,
                                  lks_error *error)
{
    enum { READ_BY_GROUP = 040, READ_BY_OTHERS = 04 };
    store_access own = {0};
    TRY(store_access_narrow(&own, call->folder->store, NULL, part->values.path, error));
    unsigned allowed = call->access.mode;
    if (own.group != call->access.group && !(allowed & READ_BY_OTHERS))
        allowed &= ~(unsigned)READ_BY_GROUP;
    *result = call->access.is_limited && (own.mode & ~allowed & (READ_BY_GROUP | READ_BY_OTHERS));
    return LKS_OK;
}

static lks_status purge_segment(index_call *call, const folder_entry *entry,
                                const segment_prefix *prefix, const segment *part, lks_error *error)
{
    bool *is_live = ARENA_NEW(call->scope.memory, bool, part->file_count);
    TRY_ALLOC(is_live, error);
    size_t *numbers = NULL, count = 0;
    for (size_t i = 0; i < call->files.count; i++) {
        const segment_file *file = segment_find_file(part, stored_identity(&call->files, i));
        if (file && !is_live[file->number]) {
            is_live[file->number] = true;
            TRY_PUSH(call->scope.memory, numbers, count, i, error);
        }
    }
    bool must_go = count < part->file_count;
    if (!must_go)
        TRY(is_too_readable(call, part, &must_go, error));
    if (!must_go)
        return LKS_OK;
    /* It goes even if it cannot be copied. Damaged values are then read from the files again. */
    lks_status status =
        count > 0 ? segment_copy(call, prefix, part, numbers, count, error) : LKS_OK;
    TRY(segment_remove(call, entry, error));
    return status == LKS_ERROR_CORRUPT || status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

static lks_status purge_entry(index_call *call, const folder_entry *entry, lks_error *error)
{
    segment_prefix prefix;
    if (store_is_local(call->folder->store) && local_upload_is_abandoned(entry->name, &entry->info))
        return remove_entry(call, entry, error);
    if (!prefix_of_entry(entry, &prefix))
        return LKS_OK;
    /* This call is about to do whatever a build of the same column is doing. */
    bool is_own = strcmp(prefix.text, call->prefix.text) == 0;
    if (entry_is_named(entry, &prefix, VALUES_SUFFIX) &&
        !index_folder_partner(call->folder, entry, FILES_SUFFIX) &&
        (is_own || entry->info.modified_micros < os_wall_micros() - ABANDONED_MICROS))
        return remove_entry(call, entry, error);
    if (!entry_is_named(entry, &prefix, FILES_SUFFIX))
        return LKS_OK;

    segment *part = NULL;
    lks_status status = segment_load(&call->scope, call->folder, entry, &part, error);
    if (status == LKS_ERROR_CORRUPT || status == LKS_ERROR_NOT_FOUND)
        return segment_remove(call, entry, error);
    /* Another version's segment is not ours to judge, nor another user's of another column. */
    if (status == LKS_ERROR_UNSUPPORTED || (status == LKS_ERROR_DENIED && !is_own))
        return LKS_OK;
    TRY(status);
    status = purge_segment(call, entry, &prefix, part, error);
    shared_release(&part->head);
    return status;
}

lks_status index_call_purge(index_call *call, lks_error *error)
{
    for (size_t i = 0; i < call->folder->count; i++)
        TRY(purge_entry(call, &call->folder->entries[i], error));
    return LKS_OK;
}

/* The deepest folder that holds both, without its last slash. */
static const char *shared_folder(const char *path, const char *other, arena *memory)
{
    size_t size = 0;
    for (size_t i = 0; path[i] && path[i] == other[i]; i++)
        size = path[i] == '/' ? i : size;
    return arena_copy(memory, path, size);
}

static lks_status find_real_path(const index_scope *scope, const char *path, const char **result,
                                 lks_error *error)
{
    char *real = NULL;
    lks_status status = path_resolve_links(*path ? path : ".", &real, error);
    if (status != LKS_ERROR_NOT_FOUND) /* the build will say so */
        TRY(store_blame(scope->state->source.store, path, status, error));
    *result = arena_string(scope->memory, real ? real : path);
    free(real);
    TRY_ALLOC(*result, error);
    return LKS_OK;
}

lks_status index_call_find_access(index_call *call, lks_error *error)
{
    enum { OWNER_ALONE = 0600, NO_EXECUTION = 0666 };
    const index_scope *scope = &call->scope;
    const lks_store *store = scope->state->source.store;
    /* Who may read a remote table is not known here. */
    if (!store_is_local(store)) {
        call->access = (store_access){true, OWNER_ALONE, UINT32_MAX, UINT32_MAX};
        return LKS_OK;
    }
    /* A file is guarded by the folders above where it really lies. Those that also lead to the
     * index guard that too, and those of the previous file have been counted. */
    const char *home = "", *previous = "";
    if (scope->state->root && !scope->table->options.index_folder) {
        TRY(find_real_path(scope, scope->state->root, &home, error));
        TRY_ALLOC(home = arena_format(scope->memory, "%s/", home), error);
    }
    for (size_t i = 0; i < call->files.count; i++) {
        const char *path = NULL;
        TRY(find_real_path(scope, call->files.items[i].path, &path, error));
        const char *guarded = shared_folder(path, home, scope->memory);
        const char *counted = shared_folder(path, previous, scope->memory);
        if (!guarded || !counted)
            return FAIL_MEMORY(error);
        TRY(store_access_narrow(&call->access, store,
                                strlen(counted) > strlen(guarded) ? counted : guarded, path,
                                error));
        previous = path;
    }
    call->access.mode &= NO_EXECUTION;
    return LKS_OK;
}
