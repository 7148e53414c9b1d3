#include "table/listed/spelling.h"

#include "store/local.h"
#include "store/local_system.h"
#include "table/listed/path.h"

#include <stdlib.h>

void path_speller_free(path_speller *speller)
{
    text_index_free(&speller->folders);
    arena_free(&speller->memory);
}

static char *join(const char *folder, const char *rest, arena *memory)
{
    return path_in_folder(folder, (lks_str){rest, strlen(rest)}, memory);
}

/* What follows `folder` and its `/` in `path`, or NULL if that does not start so. */
static const char *path_below(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    if (strncmp(path, folder, size) != 0)
        return NULL;
    if (size == 0 || folder[size - 1] == '/')
        return path + size;
    return path[size] == '/' ? path + size + 1 : NULL;
}

/* Takes `.` and `..` out of a folder that ends in `/`, as in a URI. An object's key may hold `//`,
 * so only local folders lose empty parts. */
static void remove_dots(char *folder, bool is_local)
{
    char *start = folder + strspn(folder, "/"), *out = start;
    for (const char *part = start; *part;) {
        size_t size = strcspn(part, "/") + 1;
        if (strncmp(part, "../", size) == 0) {
            for (out -= out > start; out > start && out[-1] != '/';)
                out--;
        } else if (strncmp(part, "./", size) != 0 && !(is_local && size == 1)) {
            memmove(out, part, size);
            out += size;
        }
        part += size;
    }
    *out = '\0';
}

/* Where a local folder's links lead, ending in `/`, or NULL if it cannot be reached. */
static lks_status find_real(const char *folder, arena *memory, char **real, lks_error *error)
{
    char *found = NULL;
    lks_status status = path_resolve_links(folder, &found, NULL);
    *real = status == LKS_OK ? join(found, "", memory) : NULL;
    free(found);
    return status == LKS_ERROR_MEMORY || (status == LKS_OK && !*real) ? FAIL_MEMORY(error) : LKS_OK;
}

static lks_status find_real_root(path_speller *self, const lks_table *table, lks_error *error)
{
    char *root = NULL;
    if (store_is_local(table->source.store))
        TRY(find_real(table->path, &self->memory, &root, error));
    if (!root) {
        TRY_ALLOC(root = join(table->path, "", &self->memory), error);
        remove_dots(root, false);
    }
    self->real_root = root;
    return LKS_OK;
}

/* Follows links from the top down, as far as the folder still exists. It stops on entering the
 * table's folder, since relative paths do not follow the links within that either. */
static lks_status follow_links(path_speller *self, char **folder, lks_error *error)
{
    const char *given = *folder;
    for (const char *slash = strchr(given, '/'); slash && !path_below(*folder, self->real_root);
         slash = strchr(slash + 1, '/')) {
        char *above = arena_copy(&self->memory, given, (size_t)(slash + 1 - given)), *real = NULL;
        TRY_ALLOC(above, error);
        TRY(find_real(above, &self->memory, &real, error));
        if (real)
            TRY_ALLOC(*folder = join(real, slash + 1, &self->memory), error);
        else if (above[strspn(above, "/")] && strncmp(above, "//", 2) != 0)
            break; /* the start of a Windows share is no folder by itself */
    }
    return LKS_OK;
}

static lks_status spell_folder(path_speller *self, const lks_table *table, const char *given,
                               const char **result, lks_error *error)
{
    if (!self->real_root)
        TRY(find_real_root(self, table, error));
    const char *rest = path_below(given, table->path);
    char *folder =
        rest ? join(self->real_root, rest, &self->memory) : arena_string(&self->memory, given);
    TRY_ALLOC(folder, error);
    bool is_local = store_is_local(table->source.store);
    remove_dots(folder, is_local);
    if (is_local)
        TRY(follow_links(self, &folder, error));
    rest = path_below(folder, self->real_root);
    TRY_ALLOC(*result = rest ? join(table->path, rest, &self->memory) : folder, error);
    return LKS_OK;
}

static bool is_plain(const char *relative)
{
    for (const char *part = relative, *slash; (slash = strchr(part, '/')); part = slash + 1) {
        if (part[0] == '.' || part[0] == '/')
            return false;
    }
    return true;
}

lks_status path_respell(path_speller *speller, const lks_table *table, arena *memory,
                        const char **path, lks_error *error)
{
    const char *rest = path_below(*path, table->path);
    const char *slash = rest && is_plain(rest) ? NULL : strrchr(*path, '/');
    if (!slash)
        return LKS_OK;
    lks_str folder = {*path, (size_t)(slash + 1 - *path)};
    uint32_t number = text_index_find(&speller->folders, folder);
    if (number == TEXT_NOT_FOUND) {
        const char *spelling = NULL;
        TRY_ALLOC(folder.data = arena_copy(&speller->memory, folder.data, folder.size), error);
        TRY(spell_folder(speller, table, folder.data, &spelling, error));
        size_t count = speller->folders.count;
        TRY_PUSH(&speller->memory, speller->spellings, count, spelling, error);
        TRY(text_index_add(&speller->folders, folder, NULL, &number, error));
    }
    const char *spelling = speller->spellings[number];
    if (strlen(spelling) != folder.size || memcmp(spelling, *path, folder.size) != 0)
        TRY_ALLOC(*path = join(spelling, slash + 1, memory), error);
    return LKS_OK;
}
