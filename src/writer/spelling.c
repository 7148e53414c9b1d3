/* A file system that ignores letter case puts `k=aB` and `k=Ab` in one folder, whose name would
 * then give some rows the wrong value. */
#include "writer/destination.h"

#include "table/partition.h"

#include <stdlib.h>

typedef struct listing {
    arena *memory;
    path_list names;
} listing;

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static lks_status note_name(void *argument, const char *name, const lks_object_info *info,
                            lks_error *error)
{
    (void)info;
    listing *found = argument;
    const char *copy = arena_string(found->memory, name);
    TRY_ALLOC(copy, error);
    TRY_PUSH(found->memory, found->names.items, found->names.count, copy, error);
    return LKS_OK;
}

static bool is_listed(path_list names, const char *name)
{
    return names.count > 0 && bsearch((const void *)&name, (const void *)names.items, names.count,
                                      sizeof(char *), compare_paths);
}

/* `files` are sorted, and all start with the `skip` bytes that lead to `folder`. */
static lks_status check_folder(destination *place, const char *folder, path_list files, size_t skip,
                               lks_error *error)
{
    if (!strchr(files.items[0] + skip, '/'))
        return LKS_OK;
    TRY_ALLOC(folder, error);
    listing found = {.memory = &place->commit_memory};
    lks_list_request request = {.folder = folder, .on_entry = note_name, .argument = &found};
    TRY(store_list(place->store, &request, NULL, error));
    if (found.names.count > 0)
        qsort((void *)found.names.items, found.names.count, sizeof(char *), compare_paths);

    for (size_t first = 0, end = 0; first < files.count; first = end) {
        const char *start = files.items[first] + skip;
        size_t size = strcspn(start, "/");
        while (end < files.count && strncmp(files.items[end] + skip, start, size + 1) == 0)
            end++;
        const char *name = arena_copy(found.memory, start, size);
        TRY_ALLOC(name, error);
        if (!is_listed(found.names, name))
            return FAIL(error, LKS_ERROR_UNSUPPORTED,
                        "%s: this file system cannot tell %s from a folder that differs by letter "
                        "case; make the values agree, or do not partition by that column",
                        folder, name);
        TRY(check_folder(place, path_join(folder, name, found.memory),
                         (path_list){files.items + first, end - first}, skip + size + 1, error));
    }
    return LKS_OK;
}

lks_status destination_check_spelling(destination *place, lks_error *error)
{
    if (place->key_count == 0 || place->store->operations.is_remote)
        return LKS_OK;
    const char *other_case = path_join(place->path, "_LAKESIFT", &place->commit_memory);
    TRY_ALLOC(other_case, error);
    lks_object_info info;
    if (store_stat(place->store, other_case, &info, NULL, NULL) != LKS_OK)
        return LKS_OK;
    qsort((void *)place->files.items, place->files.count, sizeof(char *), compare_paths);
    return check_folder(place, place->path, place->files, 0, error);
}
