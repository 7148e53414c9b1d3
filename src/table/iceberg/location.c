#include "table/iceberg/location.h"

#include "store/local.h"
#include "store/resolve_uri.h"
#include "table/listed/path.h"
#include "table/paths.h"

#include <strings.h>

lks_status location_keep_path(lks_str given, arena *memory, const char **path, lks_error *error)
{
    if (given.size == 0 || memchr(given.data, '\0', given.size))
        return FAIL(error, LKS_ERROR_CORRUPT, "a path in it is missing, empty or holds a NUL");
    if (given.size > MAX_LISTED_PATH)
        return FAIL(error, LKS_ERROR_LIMIT, "a path in it is longer than %d bytes",
                    MAX_LISTED_PATH);
    TRY_ALLOC(*path = arena_copy(memory, given.data, given.size), error);
    return LKS_OK;
}

static bool is_local(const char *uri)
{
    return !uri_is_absolute(uri) || strncasecmp(uri, "file:", strlen("file:")) == 0;
}

/* Writers spell one place as `/a`, `file:/a` and `file:///a`, or as `s3://b` and `s3a://b`. */
static const char *without_scheme(const char *uri)
{
    size_t length = uri_scheme_length(uri);
    uri += length + (length > 0);
    return uri + strspn(uri, "/");
}

/* The part of `path` below `folder`, or NULL. */
static const char *recorded_below(const char *folder, const char *path)
{
    const char *rest = text_after(path, folder);
    if (!rest && is_local(folder) == is_local(path))
        rest = text_after(without_scheme(path), without_scheme(folder));
    return rest && *rest == '/' ? rest + 1 : NULL;
}

static lks_status locate(const lks_store *store, const char *recorded, arena *memory,
                         const char **path, lks_error *error)
{
    if (!is_local(recorded) || !uri_is_absolute(recorded) || !strchr(recorded, '%'))
        return store_locate(store, recorded, URI_AS_TYPED, memory, path, error);
    text_builder encoded = {0};
    uri_encode(&encoded, recorded, ":/");
    lks_status status = encoded.failed
                            ? FAIL_MEMORY(error)
                            : store_locate(store, encoded.data, URI_AS_TYPED, memory, path, error);
    text_free(&encoded);
    return status;
}

/* Sets the root to `folder` without `ending`, if it has that ending. */
static lks_status take_root(table_location *self, const char *folder, lks_str ending, arena *memory,
                            lks_error *error)
{
    TRY_ALLOC(folder, error);
    size_t size = strlen(folder), start = size - ending.size;
    if (size < ending.size || memcmp(folder + start, ending.data, ending.size) != 0 ||
        (start > 0 && ending.size > 0 && folder[start - 1] != '/'))
        return LKS_OK;
    size_t kept = start - (start > 1 && ending.size > 0);
    self->root = kept == 0 && store_is_local(self->store) ? "." : arena_copy(memory, folder, kept);
    TRY_ALLOC(self->root, error);
    return LKS_OK;
}

static lks_status find_moved_root(table_location *self, const char *found_in, lks_str written_in,
                                  arena *memory, lks_error *error)
{
    const char *file = NULL;
    TRY(location_keep_path(written_in, memory, &file, error));
    const char *below = recorded_below(self->recorded, file);
    if (!below)
        return LKS_OK;
    const char *slash = strrchr(below, '/');
    lks_str ending = {below, slash ? (size_t)(slash - below) : 0};
    TRY(take_root(self, found_in, ending, memory, error));
    if (self->root)
        return LKS_OK;
    return take_root(self, path_real(self->store, *found_in ? found_in : ".", memory), ending,
                     memory, error);
}

lks_status location_init(table_location *self, lks_store *store, lks_str recorded,
                         const char *found_in, lks_str written_in, arena *memory, lks_error *error)
{
    *self = (table_location){.store = store};
    while (recorded.size > 1 && recorded.data[recorded.size - 1] == '/')
        recorded.size--;
    TRY(location_keep_path(recorded, memory, &self->recorded, error));
    if (found_in && written_in.data)
        TRY(find_moved_root(self, found_in, written_in, memory, error));
    if (!self->root && locate(store, self->recorded, memory, &self->root, NULL) == LKS_ERROR_MEMORY)
        return FAIL_MEMORY(error);
    return LKS_OK;
}

lks_status location_resolve(const table_location *self, const char *recorded, arena *memory,
                            const char **path, lks_error *error)
{
    const char *below = self->root ? recorded_below(self->recorded, recorded) : NULL;
    if (below) {
        TRY_ALLOC(*path = path_in_folder(self->root, (lks_str){below, strlen(below)}, memory),
                  error);
        return LKS_OK;
    }
    lks_status status = locate(self->store, recorded, memory, path, error);
    if (status != LKS_ERROR_DENIED)
        return status;
    return FAIL(error, status,
                "the metadata names the file %.*s, which is outside the table's own store",
                (int)strcspn(recorded, "?"), recorded);
}
