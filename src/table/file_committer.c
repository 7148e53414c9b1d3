#include "table/file_committer.h"

#include "store/local.h"
#include "store/owner.h"

#include <inttypes.h>
#include <xxhash.h>

static lks_status add_only_file(committer *self, file_place place, const char **path,
                                size_t *number, lks_error *error)
{
    (void)place, (void)error;
    *path = self->target.path;
    *number = 0;
    return LKS_OK;
}

static lks_status commit_new_file(committer *self, const table_change *change, lks_error *error)
{
    (void)self, (void)change, (void)error;
    return LKS_OK;
}

static lks_status list_only_file(committer *self, arena *memory, path_list *paths, lks_error *error)
{
    return path_list_add(paths, self->target.path, memory, error);
}

/* The file may be in the index of its folder, and of the table whose partition that is. */
static lks_status remove_indexes_of_file(committer *self, const char *folder, lks_error *error)
{
    TRY(committer_remove_indexes(self, folder, path_name(self->target.path), error));
    while (strchr(path_name(folder), '=')) {
        folder = path_folder(folder, &self->memory);
        TRY(committer_remove_indexes(self, folder, "", error));
    }
    return LKS_OK;
}

static lks_status commit_replaced_file(committer *self, const table_change *change,
                                       lks_error *error)
{
    (void)change;
    const char *folder = path_folder(self->target.path, &self->memory);
    const char *real = path_real(self->target.store, folder, &self->memory);
    TRY_ALLOC(real, error);
    lks_status status = remove_indexes_of_file(self, folder, error);
    if (status == LKS_OK && strcmp(real, folder) != 0)
        status = remove_indexes_of_file(self, real, error);
    /* Credentials may cover the file alone. */
    return error_prefix(error, status == LKS_ERROR_DENIED ? LKS_OK : status,
                        "the new rows are committed, but an index still has the old values");
}

/* Removes the mark if it is that of `own`, whose reply was lost, or of a writer that was killed.
 * One that ended well has removed its own, and the mark there now would be the next one's. */
static lks_status clear_mark(const write_target *target, const char *mark, const owner_id *own,
                             lks_error *error)
{
    lks_object_info then, now;
    buffer bytes = {0};
    size_t size = 0;
    owner_id holder = {0};
    TRY(store_stat(target->store, mark, &then, NULL, error));
    lks_status status = store_read_all(target->store, mark, &then, target->context->memory, &bytes,
                                       &size, NULL, error);
    if (status == LKS_OK && size == OWNER_ID_DIGITS)
        memcpy(holder.text, bytes.data, size);
    buffer_free(&bytes);
    TRY(status);
    if (strcmp(holder.text, own->text) != 0 && !owner_has_left(holder.text, then.modified_micros))
        return LKS_OK;
    TRY(store_stat(target->store, mark, &now, NULL, error));
    return strcmp(then.version, now.version) == 0 ? store_remove(target->store, mark, error)
                                                  : LKS_OK;
}

static void pause_for(int64_t millis)
{
    mutex lock;
    condition never;
    mutex_init(&lock);
    condition_init(&never);
    mutex_lock(&lock);
    (void)condition_wait_for(&never, &lock, millis);
    mutex_unlock(&lock);
    condition_destroy(&never);
    mutex_destroy(&lock);
}

static lks_status take_turn(file_committer *self, lks_error *error)
{
    enum { MOST_TRIES = 200, PAUSE_MILLIS = 25 };
    const write_target *target = &self->base.target;
    const char *name = path_name(target->path);
    const char *mark =
        arena_format(&self->base.memory, "%.*s.%016" PRIx64 ".deleting", (int)(name - target->path),
                     target->path, (uint64_t)XXH3_64bits(name, strlen(name)));
    owner_id own;
    TRY_ALLOC(mark, error);
    TRY(owner_id_new(&own, error));
    for (int i = 0; i < MOST_TRIES; i++) {
        lks_status status = store_write_all(target->store, mark,
                                            (lks_bytes){(const uint8_t *)own.text, OWNER_ID_DIGITS},
                                            false, NULL, error);
        self->mark = status == LKS_OK ? mark : NULL;
        /* Credentials may cover the file alone. */
        if (status != LKS_ERROR_EXISTS)
            return status == LKS_ERROR_DENIED ? LKS_OK : status;
        status = clear_mark(target, mark, &own, error);
        TRY(status == LKS_ERROR_NOT_FOUND || status == LKS_ERROR_CHANGED ? LKS_OK : status);
        pause_for(PAUSE_MILLIS);
    }
    return FAIL(error, LKS_ERROR_EXISTS,
                "%s%s: another delete is replacing it; if none is running, remove %s",
                target->store->label, target->path, mark);
}

static lks_status check_is_as_found(committer *base, lks_error *error)
{
    file_committer *self = CONTAINER_OF(base, file_committer, base);
    const write_target *target = &base->target;
    lks_object_info now;
    if (target->replacing != REPLACING_TO_DELETE)
        return LKS_OK;
    TRY(take_turn(self, error));
    TRY(store_stat(target->store, target->path, &now, NULL, error));
    if (strcmp(now.version, self->found.version) == 0)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_CHANGED,
                "%s%s: nothing was deleted, since another write has replaced it",
                target->store->label, target->path);
}

static void end_turn(committer *base)
{
    const file_committer *self = CONTAINER_OF(base, file_committer, base);
    if (self->mark)
        (void)store_remove(base->target.store, self->mark, NULL);
}

static lks_status check_may_replace_file(const write_target *target, lks_error *error)
{
    if (target->replacing == REPLACING_TO_DELETE)
        return LKS_OK;
    if (target->replacing != REPLACING_NOTHING || target->format == FORMAT_DELTA)
        return FAIL(error, LKS_ERROR_EXISTS, "it is a file, and this needs a folder");
    if (target->mode == LKS_WRITE_APPEND)
        return FAIL(error, LKS_ERROR_EXISTS,
                    "it is a file, and rows can be appended only to a folder; to make one, end the "
                    "destination with /");
    if (target->is_folder)
        return FAIL(error, LKS_ERROR_EXISTS, "it is a file, which a folder will not replace");
    if (target->mode == LKS_WRITE_CREATE)
        return FAIL(error, LKS_ERROR_EXISTS, "it already exists; ask to overwrite it");
    return LKS_OK;
}

lks_status file_committer_open(file_committer *self, const lks_object_info *found, lks_error *error)
{
    static const committer_operations creating = {.add_file = add_only_file,
                                                  .commit = commit_new_file};
    static const committer_operations replacing = {.add_file = add_only_file,
                                                   .before_publishing = check_is_as_found,
                                                   .list_replaced = list_only_file,
                                                   .commit = commit_replaced_file,
                                                   .destroy = end_turn};
    const write_target *target = &self->base.target;
    self->base.operations = found ? &replacing : &creating;
    self->base.replaces_files =
        target->mode == LKS_WRITE_OVERWRITE || target->replacing == REPLACING_TO_DELETE;
    if (!found)
        return LKS_OK;
    self->found = *found;
    return store_blame(target->store, target->path, check_may_replace_file(target, error), error);
}
