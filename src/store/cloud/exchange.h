/* One request to a web API, with the time-outs, retries, proxy and trust of a store's requests. */
#ifndef LKS_STORE_CLOUD_EXCHANGE_H
#define LKS_STORE_CLOUD_EXCHANGE_H

#include "base/monitor.h"
#include "base/text.h"
#include "lakesift/value.h"

enum { MAX_EXCHANGE_HEADERS = 10 };

typedef struct http_exchange {
    const char *url;              /* percent-encoded */
    const char *body;             /* which makes it a POST; optional */
    const char *bearer_token;     /* optional */
    const lks_key_value *headers; /* names in lower case; neither holds a control character */
    size_t header_count;
    const lks_key_value *storage_options; /* their credentials are not sent */
    size_t storage_option_count;
} http_exchange;

typedef struct http_answer {
    long code; /* 0 if no reply came */
    text_builder text;
} http_answer;

/* Fails for any status but 2xx, and follows no redirect. Free the answer's text either way. */
lks_status cloud_exchange(const http_exchange *request, monitor *watch, http_answer *answer,
                          lks_error *error);

#endif
