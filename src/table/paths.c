#include "table/paths.h"

#include <stdlib.h>

char *path_join(const char *folder, const char *name, arena *memory)
{
    size_t size = strlen(folder);
    return arena_format(memory, "%s%s%s", folder, size == 0 || folder[size - 1] == '/' ? "" : "/",
                        name);
}

char *path_folder(const char *path, arena *memory)
{
    const char *slash = strrchr(path, '/');
    return arena_copy(memory, path, slash ? (size_t)(slash - path) + (slash == path) : 0);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_below(const char *folder, const char *path)
{
    const char *rest = text_after(path, folder);
    if (!rest || rest == path || rest[-1] == '/')
        return rest;
    return text_after(rest, "/");
}

lks_status path_list_add(path_list *list, const char *path, arena *memory, lks_error *error)
{
    TRY_ALLOC(path, error);
    TRY_PUSH(memory, list->items, list->count, path, error);
    return LKS_OK;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void path_list_sort(path_list list)
{
    if (list.count > 1)
        qsort((void *)list.items, list.count, sizeof *list.items, compare_paths);
}

bool path_list_has(path_list sorted, const char *path)
{
    return sorted.count > 0 && bsearch((const void *)&path, (const void *)sorted.items,
                                       sorted.count, sizeof path, compare_paths);
}
