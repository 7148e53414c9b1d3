#include "store/resolve.h"

#include "store/resolve_uri.h"

#include <stdlib.h>
#include <strings.h>

static bool is_file_uri(const char *uri)
{
    return strncasecmp(uri, "file:/", strlen("file:/")) == 0;
}

bool uri_is_absolute(const char *text)
{
    return uri_scheme_length(text) > 0;
}

static lks_status decoded_copy(const char *text, arena *memory, char **result, lks_error *error)
{
    *result = arena_string(memory, text);
    TRY_ALLOC(*result, error);
    if (!uri_decode(*result))
        return FAIL(error, LKS_ERROR_ARGUMENT, "a path cannot hold %%00");
    return LKS_OK;
}

static lks_status file_uri_path(const char *uri, arena *memory, char **path, lks_error *error)
{
    uri_parts parts;
    TRY(uri_split(uri, memory, &parts, error));
    if (*parts.host && strcasecmp(parts.host, "localhost") != 0) {
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a file: URI cannot name the host \"%s\"; write file:///full/path", parts.host);
    }
    TRY(decoded_copy(parts.path, memory, path, error));
#ifdef _WIN32
    if (strlen(*path) > 2 && (*path)[2] == ':')
        ++*path; /* /C:/data */
#endif
    return LKS_OK;
}

static lks_status local_path(const char *uri, uri_spelling spelling, arena *memory, char **path,
                             lks_error *error)
{
    if (is_file_uri(uri))
        return file_uri_path(uri, memory, path, error);
    if (spelling == URI_ENCODED)
        return decoded_copy(uri, memory, path, error);
    *path = arena_string(memory, uri);
    TRY_ALLOC(*path, error);
    return LKS_OK;
}

static lks_status open_store(lks_store **store, const char *uri, arena *memory, char **path,
                             lks_error *error)
{
    if (uri_is_absolute(uri) && !is_file_uri(uri)) {
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "%.*s:// needs object stores, and this build of lakesift has none",
                    (int)uri_scheme_length(uri), uri);
    }
    TRY(local_path(uri, URI_AS_TYPED, memory, path, error));
    return lks_store_open_local(store, error);
}

lks_status store_resolve(store_location *location, const char *uri, const lks_key_value *options,
                         size_t option_count, lks_context *context, lks_error *error)
{
    (void)options, (void)option_count, (void)context;
    *location = (store_location){0};
    arena memory = {0};
    char *path = NULL;
    lks_status status = open_store(&location->store, uri, &memory, &path, error);
    if (status == LKS_OK && !(location->path = strdup(path))) {
        store_location_free(location);
        status = FAIL_MEMORY(error);
    }
    arena_free(&memory);
    return status;
}

void store_location_free(store_location *location)
{
    if (location->store)
        lks_store_close(location->store);
    free(location->path);
    *location = (store_location){0};
}

lks_status store_locate(const lks_store *store, const char *uri, uri_spelling spelling,
                        arena *memory, const char **path, lks_error *error)
{
    if (store->operations.is_remote || (uri_is_absolute(uri) && !is_file_uri(uri)))
        return FAIL(error, LKS_ERROR_DENIED, "a path lies outside the table's own store");
    char *result = NULL;
    TRY(local_path(uri, spelling, memory, &result, error));
    *path = result;
    return LKS_OK;
}

char *store_public_uri(const lks_store *store, const char *path, arena *memory)
{
    return arena_format(memory, "%s%s", store->label, path);
}

bool storage_option_is_secret(const char *key)
{
    (void)key;
    return true;
}
