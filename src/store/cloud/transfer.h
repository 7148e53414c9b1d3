/* What every libcurl transfer is given, whether it goes to a store or signs in to one. */
#ifndef LKS_STORE_CLOUD_TRANSFER_H
#define LKS_STORE_CLOUD_TRANSFER_H

#include "store/cloud/config.h"
#include "store/cloud/libraries.h"

typedef struct transfer {
    CURL *handle;
    struct curl_slist *headers;
} transfer;

/* Each of these yields false when memory is short, or when libcurl was built without the option. */
#define TRANSFER_SET(self, name, value) \
    (LIB(curl_easy_setopt)((self)->handle, (name), (value)) == CURLE_OK)

/* The proxy, as remote_config_proxy gives it, the authorities to trust, and the time to connect. */
bool transfer_set_network(transfer *self, const remote_config *config, const char *proxy);

/* The URL, method, headers and body, of which only the body is not copied. */
bool transfer_set_request(transfer *self, const http_request *request, arena *scratch);

void transfer_free(transfer *self);

/* Why there was no reply. `source` is the setting that `host` comes from, such as "region". */
lks_status transfer_explain(CURLcode result, const char *host, const char *source,
                            lks_error *error);

#endif
