/* From URIs to stores and paths in them, and back. */
#ifndef LKS_STORE_RESOLVE_H
#define LKS_STORE_RESOLVE_H

#include "lakesift/value.h"
#include "store/store.h"

typedef struct store_location {
    lks_store *store;
    char *path; /* in a remote store it has no `/` at either end, and is empty for the root */
} store_location;

/* Opens the store that holds `uri`, without contacting it. A plain path is local and stays as it
 * is. `context` is optional, and its memory limit covers a remote store's cache and uploads. Never
 * put `uri` in a message, as it may hold a signature: use the store's label and the path. */
lks_status store_resolve(store_location *location, const char *uri, const lks_key_value *options,
                         size_t option_count, lks_context *context, lks_error *error);
void store_location_free(store_location *location); /* accepts a zeroed one */

/* Whether `text` starts with `scheme://` or `file:/`. */
bool uri_is_absolute(const char *text);

typedef enum {
    URI_AS_TYPED, /* by a user: only file: and http(s): are percent-encoded, and `?` may be a glob
                   */
    URI_ENCODED   /* as in a Delta log: percent-encoded, whatever the scheme */
} uri_spelling;

/* The path in `store` of an absolute URI, or of a path that starts with `/`. Fails with
 * LKS_ERROR_DENIED when that lies in another store: another bucket, account or host, a local file
 * for a remote store, or the reverse. */
lks_status store_locate(const lks_store *store, const char *uri, uri_spelling spelling,
                        arena *memory, const char **path, lks_error *error);

/* A URI with no secret in it, which store_resolve turns back into this path of an equal store,
 * given the same options. NULL when out of memory. */
char *store_public_uri(const lks_store *store, const char *path, arena *memory);

/* A remote store remembers the version of each object that was opened by its size alone, and serves
 * it from its cache without asking. Call this before opening such objects on the word of a log or a
 * list. Unless the store has heard of that `source` before, it then confirms each remembered
 * version once more. `source` is text that differs whenever the log does, or NULL. */
void store_revalidate_versions(lks_store *store, const char *source);

/* Whether a storage option must stay out of messages and splits. Unknown keys must. */
bool storage_option_is_secret(const char *key);

#endif
