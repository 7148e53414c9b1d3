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

    const char *proxy; /* NULL leaves it to the environment, and "" is none */
    bool verify_tls;
    int64_t timeout_ms;
    size_t retries, connections;
    uint64_t part_size, cache_size, cache_folder_size;
    const char *cache_folder; /* private to the user, or NULL */
} remote_config;

struct lks_credentials {
    option_set values;
    int64_t renew_at_nanos; /* monotonic */
};

/* `context` is optional. Call remote_config_free whatever this returns. */
lks_status remote_config_load(remote_config *config, const char *uri,
                              const lks_store_options *options, const lks_context *context,
                              lks_error *error);
void remote_config_free(remote_config *config);

#endif
