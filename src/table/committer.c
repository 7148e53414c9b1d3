/* Chooses the committer for a destination. For one file, to publish it is to commit. */
#include "table/committer.h"

#include "table/hive/commit.h"
#include "table/managed.h"

#include <stdlib.h>

typedef struct name_list {
    arena *memory;
    path_list names;
} name_list;

static lks_status note_name(void *argument, const char *name, const lks_object_info *info,
                            lks_error *error)
{
    (void)info;
    name_list *found = argument;
    return path_list_add(&found->names, arena_string(found->memory, name), found->memory, error);
}

lks_status committer_list_names(const committer *self, const char *folder, arena *memory,
                                path_list *names, lks_error *error)
{
    TRY_ALLOC(folder, error);
    name_list found = {.memory = memory};
    lks_list_request request = {.folder = folder, .on_entry = note_name, .argument = &found};
    lks_status status = store_list(self->target.store, &request, NULL, error);
    *names = found.names;
    path_list_sort(*names);
    return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

static bool is_index_of(const char *entry, const char *name)
{
    const char *rest = name ? text_after(entry, name) : strrchr(entry, '.');
    return strcmp(entry, INDEX_FOLDER) == 0 || (rest && strcmp(rest, "." INDEX_FOLDER) == 0);
}

static lks_status remove_indexes(const committer *self, const char *own_folder, const char *name,
                                 arena *scratch, lks_error *error)
{
    path_list entries, parts = {0};
    TRY(committer_list_names(self, own_folder, scratch, &entries, error));
    for (size_t i = 0; i < entries.count; i++) {
        if (!is_index_of(entries.items[i], name))
            continue;
        path_list names;
        TRY(committer_list_names(self, path_join(own_folder, entries.items[i], scratch), scratch,
                                 &names, error));
        for (size_t part = 0; part < names.count; part++)
            TRY(path_list_add(&parts, path_join(entries.items[i], names.items[part], scratch),
                              scratch, error));
    }
    return remove_files_below(self->target.context, self->target.store, own_folder, parts, error);
}

lks_status committer_remove_indexes(const committer *self, const char *folder, const char *name,
                                    lks_error *error)
{
    TRY_ALLOC(folder, error);
    arena scratch = {0};
    lks_status status =
        remove_indexes(self, path_join(folder, LAKESIFT_FOLDER, &scratch), name, &scratch, error);
    arena_free(&scratch);
    return status;
}

static lks_status add_only_file(committer *self, const char *folder, const char **path,
                                lks_error *error)
{
    (void)folder, (void)error;
    *path = self->target.path;
    return LKS_OK;
}

static lks_status commit_new_file(committer *self, lks_error *error)
{
    (void)self, (void)error;
    return LKS_OK;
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

static lks_status commit_replaced_file(committer *self, lks_error *error)
{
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

static lks_status check_may_replace_file(const write_target *target, lks_error *error)
{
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

static lks_status open_file(committer *self, bool exists, lks_error *error)
{
    static const committer_operations creating = {.add_file = add_only_file,
                                                  .commit = commit_new_file};
    static const committer_operations replacing = {.add_file = add_only_file,
                                                   .commit = commit_replaced_file};
    const write_target *target = &self->target;
    self->operations = exists ? &replacing : &creating;
    self->replaces_files = target->mode == LKS_WRITE_OVERWRITE;
    if (!exists)
        return LKS_OK;
    return store_blame(target->store, target->path, check_may_replace_file(target, error), error);
}

lks_status committer_open(committer **result, const write_target *target, lks_error *error)
{
    *result = NULL;
    lks_store *store = target->store;
    if (!store->operations.create)
        return store_blame(store, target->path,
                           FAIL(error, LKS_ERROR_UNSUPPORTED, "this store cannot be written to"),
                           error);
    lks_object_info info;
    lks_status status = store_stat(store, target->path, &info, NULL, error);
    TRY(status == LKS_ERROR_NOT_FOUND ? LKS_OK : status);
    bool exists = status == LKS_OK, is_folder = exists ? info.is_folder : target->is_folder;

    committer *self = *result = calloc(1, is_folder ? sizeof(hive_committer) : sizeof(committer));
    TRY_ALLOC(self, error);
    self->target = *target;
    self->target.is_folder |= is_folder;
    store_retain(store);
    const char *folder = is_folder ? target->path : path_folder(target->path, &self->memory);
    TRY_ALLOC(folder, error);
    TRY(managed_check_folder(&(managed_check){target->context, store, MANAGED_FOR_WRITING, NULL},
                             folder, error));
    return is_folder ? hive_committer_open(CONTAINER_OF(self, hive_committer, base), exists, error)
                     : open_file(self, exists, error);
}

void committer_close(committer *self)
{
    if (!self)
        return;
    lks_store_close(self->target.store);
    arena_free(&self->memory);
    free(self);
}
