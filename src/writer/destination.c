/* Committing files to a folder, by way of the table's journal. */
#include "writer/destination.h"

#include "table/journal.h"
#include "table/partition.h"

#include <inttypes.h>
#include <stdio.h>

enum { REMOVING_THREADS = 16 };

static char *journal_path(destination *place, const char *kind)
{
    const char *name =
        arena_format(&place->commit_memory, LAKESIFT_FOLDER "/%s%s", kind, place->id);
    return name ? path_join(place->path, name, &place->commit_memory) : NULL;
}

static lks_status remove_object(const destination *place, const char *path, lks_error *error)
{
    TRY_ALLOC(path, error);
    const lks_store *store = place->store;
    return store_blame(store, path, store->operations.remove(store->self, path, error), error);
}

static lks_status remove_if_there(const destination *place, const char *path, lks_error *error)
{
    lks_status status = remove_object(place, path, error);
    return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

/* Only an empty one goes. Remote stores have none. */
static bool remove_folder(const destination *place, const char *path)
{
    lks_object_info info;
    return path && !place->store->operations.is_remote &&
           store_stat(place->store, path, &info, NULL, NULL) == LKS_OK && info.is_folder &&
           remove_object(place, path, NULL) == LKS_OK;
}

static lks_status put_object(const lks_store *store, const char *path, const char *data,
                             size_t size, lks_error *error)
{
    void *upload;
    TRY(store->operations.create(store->self, path, &upload, error));
    lks_status status = store->operations.append(store->self, upload, data, size, error);
    if (status == LKS_OK)
        return store->operations.publish(store->self, upload, false, error);
    store->operations.discard(store->self, upload);
    return status;
}

static lks_status add_to_journal(destination *place, const char *kind, path_list paths,
                                 lks_error *error)
{
    const char *path = journal_path(place, kind);
    text_builder text = {0};
    text_add_string(&text, JOURNAL_HEADER);
    for (size_t i = 0; i < paths.count; i++)
        text_add(&text, paths.items[i], strlen(paths.items[i]) + 1);
    lks_status status =
        !path || text.failed
            ? FAIL_MEMORY(error)
            : store_blame(place->store, path,
                          put_object(place->store, path, text.data, text.size, error), error);
    text_free(&text);
    return status;
}

static lks_status write_record(destination *place, lks_error *error)
{
    if (!place->needs_record)
        return LKS_OK;
    place->needs_record = false;
    /* Other appenders may rely on a record as soon as it is there. */
    bool replaces = place->has_changed_record = place->mode != LKS_WRITE_APPEND;
    return partition_record_write(place->context, place->store, place->path, place->keys,
                                  place->key_count, replaces, error);
}

/* Ids sort by time, so that rows read back in the order of their commits. */
static lks_status begin_commit(destination *place, lks_error *error)
{
    uint64_t unique;
    TRY(os_random(&unique, sizeof unique, error));
    int64_t now = os_wall_micros();
    place->last_micros = MAX(now, place->last_micros + 1);
    (void)snprintf(place->id, sizeof place->id, "%016" PRId64 "-%016" PRIx64, place->last_micros,
                   unique);

    /* One new file takes effect at once by itself. */
    place->is_pending = place->key_count > 0 || place->old_files.count > 0;
    if (place->is_pending)
        TRY(add_to_journal(place, JOURNAL_PENDING, (path_list){0}, error));
    return place->old_files.count == 0 ? write_record(place, error) : LKS_OK;
}

lks_status destination_add_file(destination *place, const char *folder, const char **path,
                                lks_error *error)
{
    *path = place->path;
    if (!place->is_folder)
        return LKS_OK;
    if (!place->id[0])
        TRY(begin_commit(place, error));
    arena *memory = &place->commit_memory;
    const char *name = arena_format(memory, "%s%s" JOURNAL_FILE_PREFIX "%s-%07zu.parquet", folder,
                                    *folder ? "/" : "", place->id, place->files.count);
    TRY_ALLOC(name, error);
    TRY_ALLOC(*path = path_join(place->path, name, memory), error);
    TRY_PUSH(memory, place->files.items, place->files.count, name, error);
    return LKS_OK;
}

typedef struct removal {
    const destination *place;
    path_list paths;
} removal;

/* Also removes the folders that this leaves empty, below the destination's own. */
static lks_status remove_file(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const removal *all = argument;
    const destination *place = all->place;
    arena memory = {0};
    char *path = path_join(place->path, all->paths.items[index], &memory);
    lks_status status = remove_if_there(place, path, error);
    char *name = path ? path + strlen(path) - strlen(all->paths.items[index]) : NULL;
    for (char *slash; name && (slash = strrchr(name, '/'));) {
        *slash = '\0';
        if (!remove_folder(place, path))
            break;
    }
    arena_free(&memory);
    return status;
}

static lks_status remove_files(const destination *place, path_list paths, lks_error *error)
{
    return parallel_for(place->context->threads, paths.count, REMOVING_THREADS, remove_file,
                        &(removal){place, paths}, NULL, error);
}

static void end_commit(destination *place)
{
    arena_free(&place->commit_memory);
    place->files = (path_list){0};
    place->id[0] = '\0';
    place->is_pending = place->has_listed_replaced = place->has_changed_record = false;
}

/* Each step that needs space in the store comes before the one that commits. */
static lks_status take_effect(destination *place, lks_error *error)
{
    place->has_listed_replaced = place->old_files.count > 0;
    if (place->has_listed_replaced)
        TRY(add_to_journal(place, JOURNAL_REPLACED, place->old_files, error));
    TRY(write_record(place, error));
    if (!place->is_pending)
        return LKS_OK;
    lks_status status = remove_object(place, journal_path(place, JOURNAL_PENDING), error);
    if (status == LKS_ERROR_NOT_FOUND) {
        place->has_changed_record = false;
        return store_blame(place->store, place->path,
                           FAIL(error, LKS_ERROR_CHANGED, "it was overwritten during this write"),
                           error);
    }
    return status;
}

static lks_status remove_old(destination *place, lks_error *error)
{
    TRY(remove_files(place, place->old_files, error));
    for (size_t i = 0; i < place->old_journal.count; i++)
        TRY(remove_if_there(place, place->old_journal.items[i], error));
    return place->has_listed_replaced
               ? remove_object(place, journal_path(place, JOURNAL_REPLACED), error)
               : LKS_OK;
}

lks_status destination_commit(destination *place, lks_error *error)
{
    if (!place->id[0])
        return LKS_OK;
    TRY(destination_check_spelling(place, error));
    TRY(take_effect(place, error));
    lks_status status = remove_old(place, error);
    end_commit(place);
    place->old_files = place->old_journal = (path_list){0};
    place->has_data = true;
    return error_prefix(error, status,
                        "the new rows are committed, but other engines may still see old ones");
}

/* Stops at a failure: for as long as the pending mark stays, readers pass over what is left. */
static lks_status undo(destination *place)
{
    if (place->has_listed_replaced)
        TRY(remove_if_there(place, journal_path(place, JOURNAL_REPLACED), NULL));
    const field *record = place->old_record;
    if (place->has_changed_record)
        (void)partition_record_write(place->context, place->store, place->path,
                                     record ? record->children : NULL,
                                     record ? record->child_count : 0, true, NULL);
    TRY(remove_files(place, place->files, NULL));
    if (place->is_pending)
        TRY(remove_if_there(place, journal_path(place, JOURNAL_PENDING), NULL));
    if (place->was_absent && !place->has_data) {
        remove_folder(place, path_join(place->path, LAKESIFT_FOLDER, &place->commit_memory));
        remove_folder(place, place->path);
    }
    return LKS_OK;
}

void destination_roll_back(destination *place)
{
    if (place->id[0])
        (void)undo(place);
    end_commit(place);
}

void destination_free(destination *place)
{
    arena_free(&place->commit_memory);
    arena_free(&place->memory);
    lks_store_close(place->store);
    *place = (destination){0};
}
