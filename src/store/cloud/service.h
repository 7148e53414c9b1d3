/* What differs between S3, Azure, Google and plain web servers: where a request goes and how it is
 * signed, and the words for listing and uploading. Nothing here touches the network. */
#ifndef LKS_STORE_CLOUD_SERVICE_H
#define LKS_STORE_CLOUD_SERVICE_H

#include "base/text.h"
#include "store/cloud/checksum.h"
#include "store/cloud/options.h"

#include <stdio.h>

enum { MAX_FIELDS = 18, UPLOAD_TAG_SIZE = 25 };

/* Query parameters, not yet encoded, or headers with lower-case names. In order of name. */
typedef struct http_fields {
    lks_key_value items[MAX_FIELDS];
    size_t count;
} http_fields;

/* Borrows both strings. Adds nothing if `value` is NULL. */
void fields_add(http_fields *fields, const char *name, const char *value);
void fields_add_all(http_fields *fields, const http_fields *more);
const char *fields_get(const http_fields *fields, const char *name); /* "" if absent */

typedef struct http_request {
    const char *method;
    const char *key; /* NULL addresses the container */
    http_fields query, headers;
    const void *body; /* NULL if the method takes none */
    FILE *body_file;  /* optional: holds the body instead, from its start */
    size_t body_size;
    bool wants_absent; /* a precondition that fails means that the name is taken */

    /* A status of 200 alone proves little: S3 sends it before it has done a slow request's work,
     * and a connection may end anywhere after it. These say what a whole success has besides. */
    const char *reply_root; /* optional: the outermost element of its body */
    bool reply_has_etag;
    uint64_t must_persist; /* of a resumable upload: the bytes that a 308 must say that it has */
    bool completes_parts;  /* after a conflict, they cannot be completed again */
    const char *url;       /* set by signing */
} http_request;

typedef struct service service;
typedef struct login login;

/* Where requests go, as whom, and what that server needs. */
typedef struct endpoint {
    const service *service;
    const char *scheme;
    const char *host; /* with its port; NULL for AWS itself, whose host follows from the region */
    const char *base; /* the encoded path before the container's; no `/` at its end */
    const char *container, *account;
    char region[REGION_SIZE];
    aws_variant variant;
    bool bucket_in_host, requester_pays;
    const login *login; /* NULL if anonymous, and for a callback */

    /* Headers of every request, of those that make an object, and of all that read or write one. */
    http_fields on_all, on_create, on_content;
    checksum_kind checksum;
    bool needs_equal_parts, may_ignore_conditions;
} endpoint;

typedef struct list_query {
    const char *prefix;
    const char *start_after, *marker, *limit; /* each optional */
    bool by_folder;
} list_query;

typedef struct sent_part {
    const char *etag, *checksum; /* the checksum may be NULL */
} sent_part;

/* An upload in parts, which count from 1. */
typedef struct upload_plan {
    char tag[UPLOAD_TAG_SIZE]; /* random; kept with the object, to recognise our own write */
    const char *id;            /* from the service, if it opens uploads */
    checksum_kind checksum;
    sent_part *parts;
    size_t part_count;
    uint64_t size; /* of the parts that have been sent */

    /* Of a resumable upload. */
    char generation[24]; /* of the object when it began; "0" if there was none */
    bool is_at_last_part;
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
    lks_key_value if_absent; /* the header that keeps a PUT from replacing an object */
    void (*ask_listing)(const endpoint *place, const list_query *query, http_request *request);
    void (*ask_put)(const upload_plan *plan, const char *sum, http_request *request); /* optional */
    /* Optional, and then so is aborting. */
    void (*ask_begin)(const upload_plan *plan, http_request *request);
    void (*ask_abort)(const upload_plan *plan, http_request *request);
    /* For the plan's latest part, which the request has as its body. */
    lks_status (*ask_part)(const upload_plan *plan, const char *sum, arena *memory,
                           http_request *request, lks_error *error);
    /* NULL if uploads are resumable. */
    void (*ask_commit)(const upload_plan *plan, text_builder *body, http_request *request);
};

extern const service s3_service, azure_service, google_service, web_service;

/* Sets the scheme, host and base from an endpoint's URL. A bare host name means HTTPS. */
lks_status endpoint_set_url(endpoint *place, const char *url, arena *memory, lks_error *error);

/* `name=value&...`, encoded as signing wants it. */
void add_query(text_builder *text, const http_fields *query);

/* The encoded path of an object, or of the container if `key` is NULL. NULL when out of memory. */
const char *endpoint_path(const endpoint *place, const char *key, arena *memory);

/* Sets the URL from those parts, which are NULL for want of memory, and the request's query.
 * `signature` is an optional query that is already encoded, such as a SAS. */
lks_status request_set_url(http_request *request, const char *scheme, const char *host,
                           const char *path, const char *signature, arena *memory,
                           lks_error *error);

/* Moves the builder's text into `memory`. NULL when out of memory. */
const char *text_into_arena(text_builder *text, arena *memory);

#endif
