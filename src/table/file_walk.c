#include "table/file_walk.h"

#include "store/local.h"
#include "table/hive/file_kind.h"

typedef struct file_walk {
    lks_store *store;
    lks_list_callback visit;
    void *argument;
    arena memory, scratch;
    path_list folders; /* from the root: those listed, and those to be */
    const char *current;
} file_walk;

bool path_is_hidden(const char *path)
{
    for (size_t size;; path += size + 1) {
        size = strcspn(path, "/");
        if (name_is_hidden((lks_str){path, size}, path[size] == '/'))
            return true;
        if (!path[size])
            return false;
    }
}

/* A listing cannot always tell a link. */
static lks_status is_link(file_walk *self, const char *root, const char *path, bool *result,
                          lks_error *error)
{
    const char *real_root = path_real(self->store, root, &self->scratch);
    const char *plain = real_root ? path_join(real_root, path, &self->scratch) : NULL;
    const char *real = path_real(self->store, plain, &self->scratch);
    TRY_ALLOC(real, error);
    *result = strcmp(real, plain) != 0;
    return LKS_OK;
}

static lks_status note_entry(void *argument, const char *name, const lks_object_info *info,
                             lks_error *error)
{
    file_walk *self = argument;
    arena_reset(&self->scratch);
    const char *path = path_join(self->current, name, &self->scratch);
    TRY_ALLOC(path, error);
    if (!*name)
        return LKS_OK;
    bool is_entered =
        info->is_folder && self->store->traits.has_folders &&
        (!name_is_hidden((lks_str){name, strlen(name)}, true) || strcmp(path, "_change_data") == 0);
    if (is_entered)
        TRY(path_list_add(&self->folders, arena_string(&self->memory, path), &self->memory, error));
    return self->visit(self->argument, path, info, error);
}

static lks_status run(file_walk *self, const char *root, monitor *watch, lks_error *error)
{
    TRY(path_list_add(&self->folders, "", &self->memory, error));
    for (size_t i = 0; i < self->folders.count; i++) {
        bool leads_elsewhere = false;
        self->current = self->folders.items[i];
        if (i > 0 && store_is_local(self->store))
            TRY(is_link(self, root, self->current, &leads_elsewhere, error));
        lks_list_request request = {i > 0 ? path_join(root, self->current, &self->memory) : root,
                                    .recursive = !self->store->traits.has_folders,
                                    .on_entry = note_entry, .argument = self};
        TRY_ALLOC(request.folder, error);
        lks_status status =
            leads_elsewhere ? LKS_OK : store_list(self->store, &request, watch, error);
        TRY(status == LKS_ERROR_NOT_FOUND ? LKS_OK : status);
    }
    return LKS_OK;
}

lks_status walk_files(lks_store *store, const char *root, lks_list_callback visit, void *argument,
                      monitor *watch, lks_error *error)
{
    file_walk self = {store, visit, .argument = argument};
    lks_status status = run(&self, root, watch, error);
    arena_free(&self.memory);
    arena_free(&self.scratch);
    return status;
}

bool remove_empty_folder(lks_store *store, const char *path)
{
    lks_object_info info;
    return path && store->traits.has_folders &&
           store_stat(store, path, &info, NULL, NULL) == LKS_OK && info.is_folder &&
           store_remove(store, path, NULL) == LKS_OK;
}

enum { REMOVING_THREADS = 16 };

typedef struct obsolete_files {
    lks_store *store;
    const char *root;
    path_list paths;
} obsolete_files;

static lks_status remove_file(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const obsolete_files *all = argument;
    arena memory = {0};
    char *path = path_join(all->root, all->paths.items[index], &memory);
    TRY_ALLOC(path, error);
    lks_status status = store_remove(all->store, path, error);
    char *name = path + strlen(path) - strlen(all->paths.items[index]);
    for (char *slash; (slash = strrchr(name, '/'));) {
        *slash = '\0';
        if (!remove_empty_folder(all->store, path))
            break;
    }
    arena_free(&memory);
    return status;
}

lks_status remove_files_below(const lks_context *context, lks_store *store, const char *root,
                              path_list paths, lks_error *error)
{
    return parallel_for(context->threads, paths.count, REMOVING_THREADS, remove_file,
                        &(obsolete_files){store, root, paths}, NULL, error);
}
