#include "table/paths.h"

#include "base/bytes.h"
#include "store/local.h"
#include "store/local_system.h"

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

bool path_is_all_partitions(const char *path)
{
    do {
        size_t size = strcspn(path, "/");
        if (!memchr(path, '=', size))
            return false;
        path += size + strspn(path + size, "/");
    } while (*path);
    return true;
}

/* Leaves `*real` NULL if the path leads nowhere. Returns false when out of memory. */
static bool resolve(const char *path, arena *memory, const char **real)
{
    char *found = NULL;
    lks_status status = path_resolve_links(*path ? path : ".", &found, NULL);
    *real = status == LKS_OK ? arena_string(memory, found) : NULL;
    free(found);
    return status == LKS_OK ? *real != NULL : status != LKS_ERROR_MEMORY;
}

/* Takes one step from a real folder, as it will lead once missing folders have been made. */
static const char *step_into(const char *folder, lks_str name, arena *memory)
{
    if (name.size == 0 || str_is(name, "."))
        return folder;
    if (str_is(name, ".."))
        return path_folder(folder, memory);
    const char *part = arena_copy(memory, name.data, name.size), *real;
    const char *path = part ? path_join(folder, part, memory) : NULL;
    if (!path || !resolve(path, memory, &real))
        return NULL;
    return real ? real : path;
}

const char *path_real(const lks_store *store, const char *path, arena *memory)
{
    if (!path || !store_is_local(store))
        return path;
    const char *known = path, *real;
    for (;;) {
        if (!known || !resolve(known, memory, &real))
            return NULL;
        if (real)
            break;
        if (!*known || strcmp(known, "/") == 0)
            return path;
        known = path_folder(known, memory);
    }
    for (const char *at = path + strlen(known); *at && real;) {
        lks_str name = {at, strcspn(at, "/")};
        real = step_into(real, name, memory);
        at += name.size + (at[name.size] == '/');
    }
    return real;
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
