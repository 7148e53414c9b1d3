/* What differs between S3, Azure and plain web servers: where a request goes and how it is signed,
 * and the words for listing and uploading. Nothing here touches the network. */
#ifndef LKS_STORE_CLOUD_SERVICE_H
#define LKS_STORE_CLOUD_SERVICE_H

#include "base/text.h"
#include "store/cloud/options.h"

enum { MAX_FIELDS = 12, UPLOAD_TAG_SIZE = 25 };

/* Query parameters, not yet encoded, or headers with lower-case names. In order of name. */
typedef struct http_fields {
    lks_key_value items[MAX_FIELDS];
    size_t count;
} http_fields;

/* Borrows both strings. Adds nothing if `value` is NULL. */
void fields_add(http_fields *fields, const char *name, const char *value);
const char *fields_get(const http_fields *fields, const char *name); /* "" if absent */

typedef struct http_request {
    const char *method;
    const char *key; /* NULL addresses the container */
    http_fields query, headers;
    const void *body; /* NULL if the method takes none */
    size_t body_size;

    /* A status of 200 alone proves little: S3 sends it before it has done a slow request's work,
     * and a connection may end anywhere after it. These say what a whole success has besides. */
    const char *reply_root; /* optional: the outermost element of its body */
    bool reply_has_etag;
    const char *url; /* set by signing */
} http_request;

typedef struct service service;

/* Where requests go. */
typedef struct endpoint {
    const service *service;
    const char *scheme;
    const char *host; /* with its port; NULL for AWS itself, whose host follows from the region */
    const char *base; /* the encoded path before the container's; no `/` at its end */
    const char *container, *account;
    char region[REGION_SIZE];
    bool bucket_in_host, requester_pays;
} endpoint;

typedef struct list_query {
    const char *prefix;
    const char *start_after, *marker, *limit; /* each optional */
    bool by_folder;
} list_query;

/* An upload in parts, which count from 1. */
typedef struct upload_plan {
    char tag[UPLOAD_TAG_SIZE]; /* random; kept with the object, to recognise our own write */
    const char *id;            /* from the service, if it opens uploads */
    const char **part_etags;
    size_t part_count;
} upload_plan;

struct service {
    service_kind kind;

    /* Completes `options` from the URI, the environment and the user's files, and sets `place`,
     * whose strings live in `options`. Credentials are looked for only if `needs_credentials`. */
    lks_status (*configure)(const address *uri, bool needs_credentials, option_set *options,
                            endpoint *place, lks_error *error);

    /* Sets the URL, and adds the headers that prove who is asking at `now`, in Unix seconds. */
    lks_status (*sign)(const endpoint *place, const option_set *credentials, int64_t now,
                       arena *memory, http_request *request, lks_error *error);

    bool has_suffix_ranges;
    const char *denied_advice, *anonymous_advice;

    /* The rest are NULL for a web server. The functions add to a request whose key is set. */
    const char *listing_root; /* the outermost element of a page */
    const char *tag_header;
    void (*ask_listing)(const list_query *query, http_request *request);
    void (*ask_put)(http_request *request);   /* optional */
    void (*ask_begin)(http_request *request); /* optional, and then so is aborting */
    void (*ask_abort)(const upload_plan *plan, http_request *request);
    lks_status (*ask_part)(const upload_plan *plan, size_t number, arena *memory,
                           http_request *request, lks_error *error);
    void (*ask_commit)(const upload_plan *plan, text_builder *body, http_request *request);
};

extern const service s3_service, azure_service, web_service;

/* Sets the scheme, host and base from an endpoint's URL. A bare host name means HTTPS. */
lks_status endpoint_set_url(endpoint *place, const char *url, arena *memory, lks_error *error);

/* `name=value&...`, encoded as signing wants it. */
void add_query(text_builder *text, const http_fields *query);

/* Adds an already encoded query, such as a SAS, to a URL. Accepts NULL. */
void add_signature(text_builder *url, const char *query);

/* Moves the builder's text into `memory`. NULL when out of memory. */
const char *text_into_arena(text_builder *text, arena *memory);

/* Adds the `region`, `endpoint_url` and, if `needs_credentials`, the keys of an AWS profile. */
lks_status aws_profile_load(option_set *options, bool needs_credentials, lks_error *error);

#endif
