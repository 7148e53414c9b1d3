/* What we take from a reply's headers, and what a failing reply means. */
#ifndef LKS_STORE_CLOUD_REPLY_H
#define LKS_STORE_CLOUD_REPLY_H

#include "store/cloud/service.h"

typedef struct http_reply {
    long code;
    bool has_length, has_range, has_total, is_folder;
    uint64_t length;             /* Content-Length */
    uint64_t first, last, total; /* Content-Range */
    int64_t modified_seconds, sent_seconds, retry_after_seconds;
    char version[LKS_TOKEN_SIZE]; /* from the ETag; empty without one */
    char error_code[64];          /* the service's, such as NoSuchKey */
    char region[REGION_SIZE];     /* where S3 says that the bucket is */
    char tag[UPLOAD_TAG_SIZE];

    /* Google's: the object's generation, and a resumable upload's id and bytes so far. */
    uint64_t generation, persisted;
    char upload_id[512];

    size_t received; /* bytes of the body that were kept */
    bool is_cut;     /* the body was abandoned, as there was no room for it */
    text_builder text;
} http_reply;

/* Takes one line of the head. A status line starts the reply afresh. */
void reply_read_header(http_reply *reply, service_kind kind, const char *line, size_t size);

/* Takes the service's error code from the body, if that is an error's. Returns whether it was. */
bool reply_read_error(http_reply *reply);

/* The status of a reply that is no success, with advice. LKS_ERROR_UNAVAILABLE is worth a retry.
 * `identity` is who asked, or NULL for nobody. */
lks_status reply_explain(const http_reply *reply, const endpoint *place,
                         const http_request *request, const char *identity, lks_error *error);

/* Whether the service is asking for fewer requests. */
bool reply_is_throttling(const http_reply *reply);

/* Whether a refusal may be of credentials that have expired, rather than of what they may do. */
bool reply_may_mean_expiry(const http_reply *reply);

/* Whether the request can never succeed again, though a new upload may. */
bool reply_ends_upload(const http_reply *reply, const http_request *request);

/* A version is a strong ETag without its quotes, or else a digest that starts with `W/`. */
void version_from_etag(const char *etag, service_kind kind, char version[LKS_TOKEN_SIZE]);
bool version_is_strong(const char *version);

/* The version of the object that a reply is about. Without an ETag it stands for the time. */
void reply_version(const http_reply *reply, char version[LKS_TOKEN_SIZE]);

/* A time is a poor version, so describing such an object adds a hash of the bytes that came back,
 * and where the time says nothing at all, a number that keeps anything cached from being used.
 * No other version has these marks. */
#define SAMPLE_MARK "<"
#define NONCE_MARK "&"

/* Whether two versions are the same up to a mark. */
bool versions_agree(const char *a, const char *b, const char *mark);

/* Whether the version comes from a time in whole seconds, and that second may not be over. */
bool reply_is_too_fresh(const http_reply *reply);

#endif
