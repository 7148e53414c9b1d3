/* Object stores: S3 and its kin, Azure Blob Storage, and HTTP(S). `lks_table_open` takes their URIs
 * as they are. Open the store yourself to renew credentials, or to share its connections and cache
 * between tables. docs/object-stores.md lists the URIs and the storage options. */
#ifndef LAKESIFT_REMOTE_H
#define LAKESIFT_REMOTE_H

#include "lakesift/store.h"
#include "lakesift/value.h"

/* What a credentials callback fills in. */
typedef struct lks_credentials lks_credentials;

/* Copies one credential, named as a storage option: `access_key_id`, `secret_access_key` and
 * `session_token`; `account_key`, `sas_token` or `bearer_token`; `http_bearer_token` or
 * `http_query`. */
LKS_API lks_status lks_credentials_set(lks_credentials *credentials, const char *key,
                                       const char *value, lks_error *error);

/* Has the callback asked again shortly before this many seconds have passed. */
LKS_API void lks_credentials_expire_in(lks_credentials *credentials, double seconds);

/* Called before the first request, when the credentials near their expiry, and when the service
 * refuses them. It runs on the store's own thread, whose requests wait for it, so it must not use
 * or close that store. Its failure is that of the request. */
typedef lks_status (*lks_credentials_callback)(void *argument, lks_credentials *credentials,
                                               lks_error *error);

typedef struct lks_store_options {
    const lks_key_value *storage_options; /* credentials, endpoints, time-outs and cache sizes */
    size_t storage_option_count;

    lks_credentials_callback get_credentials; /* in place of all other credentials */
    void *credentials_argument;
    void (*release_credentials)(
        void *argument); /* optional; also called if the store never opens */
    void *reserved[4];
} lks_store_options;

/* Opens the bucket, container, web server or local file system that holds `uri`, without contacting
 * it. `*path` is the URI's path in that store, for `lks_table_options.store`; free it with
 * lks_free. `path` may be NULL. */
LKS_API lks_status lks_store_open_uri(lks_store **store, char **path, const char *uri,
                                      const lks_store_options *options, lks_error *error);

/* Whether this build of the library has object stores. */
LKS_API bool lks_has_object_stores(void);

#endif
