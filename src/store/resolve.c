#include "store/resolve.h"

#include "lakesift/settings.h"
#include "store/cloud/cloud.h"
#include "store/option_text.h"
#include "store/resolve_uri.h"

#include <stdlib.h>
#include <strings.h>

static bool is_file_uri(const char *uri)
{
    return strncasecmp(uri, "file:/", strlen("file:/")) == 0;
}

bool lks_storage_option_is_secret(const char *key)
{
    return key && storage_option_is_secret(key);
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

static bool is_remote_uri(const char *uri)
{
    return uri_is_absolute(uri) && !is_file_uri(uri);
}

static bool is_connection_string(const char *text)
{
    return strchr(text, ';') &&
           (strstr(text, "AccountKey=") || strstr(text, "SharedAccessSignature=")) &&
           (strstr(text, "AccountName=") || strstr(text, "BlobEndpoint="));
}

/* The value of an option that every kind of store takes, or NULL. The last one counts. */
static const char *find_option(const lks_store_options *options, const char *wanted)
{
    const char *found = NULL;
    for (size_t i = 0; i < options->storage_option_count; i++) {
        const lks_key_value *pair = &options->storage_options[i];
        char name[OPTION_NAME_SIZE];
        option_name_normalize(pair->key ? pair->key : "", name);
        found = strcmp(name, wanted) == 0 ? pair->value : found;
    }
    return found && *found ? found : NULL;
}

void lks_context_set_credentials_finder(lks_context *context, lks_credentials_finder find,
                                        void *argument)
{
    if (context) {
        context->find_credentials = find;
        context->finder_argument = argument;
    }
}

static lks_status find_callback(lks_store_options *options, lks_error *error)
{
    const char *name = find_option(options, "credential_provider");
    const lks_context *context = options->context;
    if (!name || options->get_credentials)
        return LKS_OK;
    lks_error cause = {0};
    lks_status status =
        context && context->find_credentials
            ? context->find_credentials(context->finder_argument, name, options, &cause)
            : LKS_ERROR_ARGUMENT;
    if (status == LKS_OK && options->get_credentials)
        return LKS_OK;
    return FAIL(error, status == LKS_OK ? LKS_ERROR_ARGUMENT : status,
                "the storage option \"credential_provider\" %s",
                *cause.message ? cause.message : "names no callback that this program has");
}

static lks_status open_local(lks_store **store, const lks_store_options *options, lks_error *error)
{
    const char *promise = find_option(options, "single_writer");
    bool has_single_writer = false;
    if (promise && !option_parse_flag(promise, &has_single_writer))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "the storage option \"single_writer\" must be true or false");
    TRY(lks_store_open_local(store, error));
    (*store)->has_single_writer = has_single_writer;
    return LKS_OK;
}

static lks_status open_store(lks_store **store, const char **path, const char *uri,
                             lks_store_options *options, arena *memory, lks_error *error)
{
    TRY(CHECK_RESERVED(lks_store_options, options, error));
    TRY_GIVEN_ARRAY(options->storage_options, options->storage_option_count, error);
    TRY(find_callback(options, error));
    if (is_remote_uri(uri))
        return cloud_open(store, path, uri, options, error);
    if (is_connection_string(uri)) /* which "no such file" would print */
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a connection string is not a path; open az://container/path, and give it as "
                    "the storage option connection_string or in AZURE_STORAGE_CONNECTION_STRING");
    char *local = NULL;
    TRY(local_path(uri, URI_AS_TYPED, memory, &local, error));
    *path = local;
    return open_local(store, options, error);
}

static lks_status resolve(store_location *location, const char *uri, lks_store_options options,
                          lks_error *error)
{
    *location = (store_location){0};
    arena memory = {0};
    const char *path = "";
    bool is_own_callback = options.get_credentials;
    lks_status status = open_store(&location->store, &path, uri, &options, &memory, error);
    if (status == LKS_OK) {
        location->store->release_credentials = options.release_credentials;
        location->store->credentials_argument = options.credentials_argument;
        location->store->may_leave_callback = !is_own_callback && options.release_credentials;
    } else if (options.release_credentials) {
        options.release_credentials(options.credentials_argument);
    }
    if (status == LKS_OK && !(location->path = strdup(path))) {
        store_location_free(location);
        status = FAIL_MEMORY(error);
    }
    arena_free(&memory);
    return status;
}

lks_status store_resolve(store_location *location, const char *uri, const lks_key_value *options,
                         size_t option_count, lks_context *context, lks_error *error)
{
    lks_store_options chosen = {
        .storage_options = options, .storage_option_count = option_count, .context = context};
    return resolve(location, uri, chosen, error);
}

lks_status lks_store_open_uri(lks_store **store, char **path, const char *uri,
                              const lks_store_options *options, lks_error *error)
{
    if (path)
        *path = NULL;
    if (store)
        *store = NULL;
    if ((!store || !uri) && options && options->release_credentials)
        options->release_credentials(options->credentials_argument);
    TRY_GIVEN(store, error);
    TRY_GIVEN(uri, error);
    store_location location;
    lks_status status = resolve(&location, uri, options ? *options : (lks_store_options){0}, error);
    *store = location.store;
    if (path)
        *path = location.path;
    else
        free(location.path);
    return status;
}

void store_location_free(store_location *location)
{
    lks_store_close(location->store);
    free(location->path);
    *location = (store_location){0};
}

/* The URI is left out of the message, as it may hold a signature. */
lks_status store_locate(const lks_store *store, const char *uri, uri_spelling spelling,
                        arena *memory, const char **path, lks_error *error)
{
    *path = NULL;
    if (is_remote_uri(uri)) {
        TRY(cloud_locate(store, uri, spelling, memory, path, error));
    } else if (!store->traits.is_named_by_uri) {
        char *local = NULL;
        TRY(local_path(uri, spelling, memory, &local, error));
        *path = local;
    }
    if (*path)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_DENIED, "%s lies outside the table's own store%s%s",
                is_remote_uri(uri) ? "a URI" : "a local path", *store->label ? ", " : "",
                store->label);
}

char *store_public_uri(const lks_store *store, const char *path, arena *memory)
{
    if (!cloud_encodes_paths(store))
        return arena_format(memory, "%s%s", store->label, path);
    text_builder encoded = {0};
    uri_encode(&encoded, path, "/=");
    char *uri =
        encoded.failed ? NULL : arena_format(memory, "%s%s", store->label, text_view(&encoded));
    text_free(&encoded);
    return uri;
}
