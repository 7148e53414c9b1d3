/* A file system that ignores letter case puts `k=aB` and `k=Ab` in one folder, whose name would
 * then give some rows the wrong value. */
#include "table/hive/commit.h"

/* `files` are sorted, and all start with the `skip` bytes that lead to `folder`. */
static lks_status check_folder(hive_committer *self, const char *folder, path_list files,
                               size_t skip, lks_error *error)
{
    if (!strchr(files.items[0] + skip, '/'))
        return LKS_OK;
    arena *memory = &self->current.memory;
    path_list names;
    TRY(committer_list_names(&self->base, folder, memory, &names, error));

    for (size_t first = 0, end = 0; first < files.count; first = end) {
        const char *start = files.items[first] + skip;
        size_t size = strcspn(start, "/");
        while (end < files.count && strncmp(files.items[end] + skip, start, size + 1) == 0)
            end++;
        const char *name = arena_copy(memory, start, size);
        TRY_ALLOC(name, error);
        if (!path_list_has(names, name))
            return FAIL(error, LKS_ERROR_UNSUPPORTED,
                        "%s: this file system cannot tell %s from a folder that differs by letter "
                        "case; make the values agree, or do not partition by that column",
                        folder, name);
        TRY(check_folder(self, path_join(folder, name, memory),
                         (path_list){files.items + first, end - first}, skip + size + 1, error));
    }
    return LKS_OK;
}

lks_status check_folder_spelling(hive_committer *self, lks_error *error)
{
    const journal_place *place = &self->place;
    if (self->keys.child_count == 0 || self->current.files.count == 0 ||
        !place->store->traits.has_folders)
        return LKS_OK;
    const char *other_case = path_join(place->root, "_LAKESIFT", &self->current.memory);
    TRY_ALLOC(other_case, error);
    lks_object_info info;
    if (store_stat(place->store, other_case, &info, NULL, NULL) != LKS_OK)
        return LKS_OK;
    path_list_sort(self->current.files);
    return check_folder(self, place->root, self->current.files, 0, error);
}
