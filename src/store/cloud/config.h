/* All that is decided when a remote store is opened. It does not change afterwards. */
#ifndef LKS_STORE_CLOUD_CONFIG_H
#define LKS_STORE_CLOUD_CONFIG_H

#include "lakesift/remote.h"
#include "store/cloud/service.h"

typedef struct remote_config {
    option_set options; /* its arena holds every string here */
    address uri;
    endpoint place;
    const char *identity; /* tells this store's objects from any other's, and holds no secret */

    lks_credentials_callback get_credentials;
    void *credentials_argument;
    lks_store *store; /* optional: the one that has this, and releases that argument */

    lks_context *context; /* optional; a reference */
    bool verify_tls, has_single_writer;
    int64_t timeout_ms;
    int64_t retry_timeout_ms; /* how long throttling is borne, past `retries`; may be 0 */
    size_t retries, connections;
    uint64_t part_size, cache_size, cache_folder_size;
    const char *cache_folder; /* private to the user, or NULL */
} remote_config;

struct lks_credentials {
    option_set values;
    int64_t renew_at_micros, expires_at_micros; /* since 1970 */
};

/* Call remote_config_free whatever this returns. */
lks_status remote_config_load(remote_config *config, const char *uri,
                              const lks_store_options *options, lks_error *error);
void remote_config_free(remote_config *config);

/* The proxy for `host`, which is optional: NULL leaves it to the environment, and "" is none. */
const char *remote_config_proxy(const remote_config *config, const char *host);

#endif
