/* Object stores: S3 and its kin, Azure Blob Storage, Google Cloud Storage, and HTTP(S).
 * `lks_table_open` takes their URIs as they are, and signs in as the vendor's own tools do. Open
 * the store yourself to supply credentials from a callback, or to share its connections and cache
 * between tables. docs/object-stores.md and docs/signing-in.md list the storage options. */
#ifndef LAKESIFT_REMOTE_H
#define LAKESIFT_REMOTE_H

#include "lakesift/context.h"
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
 * refuses them. It runs on a thread of the store's, one call at a time, and must not use or close
 * that store. Its failure is that of the requests that wait for it; those that can still use the
 * earlier credentials go on. */
typedef lks_status (*lks_credentials_callback)(void *argument, lks_credentials *credentials,
                                               lks_error *error);

typedef struct lks_store_options {
    const lks_key_value *storage_options; /* credentials, endpoints, time-outs and cache sizes */
    size_t storage_option_count;

    lks_credentials_callback get_credentials; /* in place of all other credentials */
    void *credentials_argument;
    void (*release_credentials)(
        void *argument); /* optional; also called if the store never opens */

    /* Optional. The store's cache and uploads count against this context's memory limit, and the
     * store keeps it open. A store that a table or a writer opens has theirs. */
    lks_context *context;
    void *reserved[3];
} lks_store_options;

/* Sets `get_credentials`, `credentials_argument` and `release_credentials` for a store that is
 * being opened with the storage option `credential_provider`, whose value is `name`. With
 * `release_credentials`, closing the store does not wait for a call that is under way, and the
 * release follows on that call's thread. */
typedef lks_status (*lks_credentials_finder)(void *argument, const char *name,
                                             lks_store_options *options, lks_error *error);

/* Lets the stores that tables, writers and splits open for themselves have a callback. Call it
 * before the context is used. */
LKS_API void lks_context_set_credentials_finder(lks_context *context, lks_credentials_finder find,
                                                void *argument);

/* Opens the bucket, container, web server or local file system that holds `uri`, without contacting
 * it. `*path` is the URI's path in that store, for `lks_table_options.store`; free it with
 * lks_free. `path` may be NULL. */
LKS_API lks_status lks_store_open_uri(lks_store **store, char **path, const char *uri,
                                      const lks_store_options *options, lks_error *error);

/* Whether this build of the library has object stores. */
LKS_API bool lks_has_object_stores(void);

#endif
