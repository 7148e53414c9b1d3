/* S3, Azure, Google and the web, as stores. A request takes a round trip and may fail for no
 * lasting reason, so many are kept in flight and each is retried.
 *
 * A *service* says how one vendor addresses, signs, lists and uploads (service.h). The *client*
 * runs HTTP calls (client.h). A *session* is a store's client and caches in one process, since a
 * forked child cannot use its parent's connections (session.h). signin/ finds the credentials. */
#ifndef LKS_STORE_CLOUD_CLOUD_H
#define LKS_STORE_CLOUD_CLOUD_H

#include "lakesift/remote.h"
#include "store/resolve.h"

/* `*path` lives as long as the store. */
lks_status cloud_open(lks_store **store, const char **path, const char *uri,
                      const lks_store_options *options, lks_error *error);

/* Sets `*path` to NULL unless `store` is one of ours and holds `uri`. */
lks_status cloud_locate(const lks_store *store, const char *uri, uri_spelling spelling,
                        arena *memory, const char **path, lks_error *error);

/* Whether a path must be percent-encoded to follow the store's label in a URI. */
bool cloud_encodes_paths(const lks_store *store);

#endif
