/* What takes the place of store/cloud in a build without object stores. */
#include "store/cloud/cloud.h"
#include "store/cloud/exchange.h"
#include "store/resolve_uri.h"

#ifndef LKS_CLOUD

lks_status cloud_open(lks_store **store, const char **path, const char *uri,
                      const lks_store_options *options, lks_error *error)
{
    (void)store, (void)path, (void)options;
    return FAIL(error, LKS_ERROR_UNSUPPORTED,
                "%.*s:// needs object stores, and this build of lakesift has none",
                (int)uri_scheme_length(uri), uri);
}

lks_status cloud_locate(const lks_store *store, const char *uri, uri_spelling spelling,
                        arena *memory, const char **path, lks_error *error)
{
    (void)store, (void)uri, (void)spelling, (void)memory, (void)error;
    *path = NULL;
    return LKS_OK;
}

lks_status cloud_exchange(const http_exchange *request, monitor *watch, http_answer *answer,
                          lks_error *error)
{
    (void)request, (void)watch;
    *answer = (http_answer){0};
    return FAIL(error, LKS_ERROR_UNSUPPORTED,
                "a catalog needs HTTP, and this build of lakesift has no object stores");
}

bool cloud_encodes_paths(const lks_store *store)
{
    (void)store;
    return false;
}

void store_revalidate_versions(lks_store *store, const char *source)
{
    (void)store, (void)source;
}

bool storage_option_is_secret(const char *key)
{
    (void)key;
    return true;
}

bool lks_has_object_stores(void)
{
    return false;
}

lks_status lks_credentials_set(lks_credentials *credentials, const char *key, const char *value,
                               lks_error *error)
{
    (void)credentials, (void)key, (void)value;
    return FAIL(error, LKS_ERROR_UNSUPPORTED, "this build of lakesift has no object stores");
}

void lks_credentials_expire_in(lks_credentials *credentials, double seconds)
{
    (void)credentials, (void)seconds;
}

#endif
