#include "store/cloud/reply.h"

#include "base/os.h"
#include "store/cloud/libraries.h"
#include "store/cloud/xml.h"
#include "store/resolve_uri.h"
#include "store/upload.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

enum { MAX_HEADER_SIZE = 1024 };

void version_from_etag(const char *etag, service_kind kind, char version[LKS_TOKEN_SIZE])
{
    size_t whole = strlen(etag);
    bool is_quoted = whole >= 2 && etag[0] == '"' && etag[whole - 1] == '"';
    const char *bare = etag + is_quoted;
    size_t length = whole - (is_quoted ? 2 : 0);

    /* The clouds' listings may leave the quotes out. A web server that does would not match them.
     */
    bool is_strong = length > 0 && length < LKS_TOKEN_SIZE && (is_quoted || kind != SERVICE_WEB);
    for (size_t i = 0; i < length; i++)
        is_strong &= isgraph((unsigned char)bare[i]) && !strchr("\"/?<&", bare[i]);
    if (is_strong)
        (void)snprintf(version, LKS_TOKEN_SIZE, "%.*s", (int)length, bare);
    else
        (void)snprintf(version, LKS_TOKEN_SIZE, "W/%016" PRIx64,
                       (uint64_t)XXH3_64bits(bare, length));
}

bool version_is_strong(const char *version)
{
    return *version && strncmp(version, "W/", 2) != 0;
}

void reply_version(const http_reply *reply, char version[LKS_TOKEN_SIZE])
{
    if (*reply->version)
        memcpy(version, reply->version, LKS_TOKEN_SIZE);
    else
        (void)snprintf(version, LKS_TOKEN_SIZE, "W/@%" PRId64, reply->modified_seconds);
}

bool versions_agree(const char *a, const char *b, const char *mark)
{
    size_t size = strcspn(a, mark);
    return size == strcspn(b, mark) && memcmp(a, b, size) == 0;
}

/* nginx makes what looks like a strong ETag from that time and the size. */
bool reply_is_too_fresh(const http_reply *reply)
{
    char time[24];
    (void)snprintf(time, sizeof time, "%" PRIx64 "-", (uint64_t)reply->modified_seconds);
    if (version_is_strong(reply->version) && strncmp(reply->version, time, strlen(time)) != 0)
        return false;
    int64_t now = reply->sent_seconds > 0 ? reply->sent_seconds : os_wall_micros() / 1000000;
    return reply->modified_seconds == now || reply->modified_seconds == now + 1;
}

/* Reads digits, and moves past them and the `follower` that must come next. */
static bool take_number(const char **text, char follower, uint64_t *number)
{
    char *end;
    *number = strtoull(*text, &end, 10);
    bool is_valid = isdigit((unsigned char)**text) && *number <= INT64_MAX && *end == follower;
    *text = end + (*end != '\0');
    return is_valid;
}

static void read_content_range(http_reply *reply, const char *value)
{
    if (strncasecmp(value, "bytes", strlen("bytes")) != 0)
        return;
    value += strlen("bytes");
    value += strspn(value, " =");
    reply->has_range = take_number(&value, '-', &reply->first) &&
                       take_number(&value, '/', &reply->last) && reply->first <= reply->last;
    reply->has_total = reply->has_range && take_number(&value, '\0', &reply->total);
}

/* What a server says goes into messages and host names only if it is a plain word. */
static void keep_word(char *kept, size_t capacity, const char *word)
{
    if (is_plain_name(word) && strlen(word) < capacity)
        memcpy(kept, word, strlen(word) + 1);
}

/* Only the id is taken from the upload's URL, so that its parts go to the host that we know. */
static void read_upload_id(http_reply *reply, const char *url)
{
    const char *id = strstr(url, "upload_id=");
    id = id ? id + strlen("upload_id=") : "";
    size_t size = strcspn(id, "&");
    if (size < sizeof reply->upload_id) {
        (void)snprintf(reply->upload_id, sizeof reply->upload_id, "%.*s", (int)size, id);
        uri_decode(reply->upload_id);
    }
}

static void read_google_field(http_reply *reply, const char *name, const char *value)
{
    const char *last = strchr(value, '-');
    if (strcasecmp(name, "x-goog-generation") == 0)
        take_number(&value, '\0', &reply->generation);
    else if (strcasecmp(name, "location") == 0)
        read_upload_id(reply, value);
    else if (strcasecmp(name, "range") == 0 && last) /* bytes=0-LAST */
        reply->persisted = strtoull(last + 1, NULL, 10) + 1;
}

static void read_field(http_reply *reply, service_kind kind, const char *name, const char *value)
{
    uint64_t seconds;
    if (strcasecmp(name, "content-length") == 0)
        reply->has_length = take_number(&value, '\0', &reply->length);
    else if (strcasecmp(name, "content-range") == 0)
        read_content_range(reply, value);
    else if (strcasecmp(name, "etag") == 0)
        version_from_etag(value, kind, reply->version);
    else if (strcasecmp(name, "last-modified") == 0)
        reply->modified_seconds = LIB(curl_getdate)(value, NULL);
    else if (strcasecmp(name, "date") == 0)
        reply->sent_seconds = LIB(curl_getdate)(value, NULL);
    else if (strcasecmp(name, "retry-after") == 0 && take_number(&value, '\0', &seconds))
        reply->retry_after_seconds = (int64_t)seconds;
    else if (strcasecmp(name, "x-ms-error-code") == 0)
        keep_word(reply->error_code, sizeof reply->error_code, value);
    else if (strcasecmp(name, "x-amz-bucket-region") == 0)
        keep_word(reply->region, sizeof reply->region, value);
    else if (strcasecmp(name, "x-ms-meta-hdi_isfolder") == 0)
        reply->is_folder = strcasecmp(value, "true") == 0;
    else if (strcasecmp(name, s3_service.tag_header) == 0 ||
             strcasecmp(name, azure_service.tag_header) == 0 ||
             strcasecmp(name, google_service.tag_header) == 0)
        keep_word(reply->tag, sizeof reply->tag, value);
    else if (kind == SERVICE_GOOGLE)
        read_google_field(reply, name, value);
}

void reply_read_header(http_reply *reply, service_kind kind, const char *line, size_t size)
{
    char copy[MAX_HEADER_SIZE];
    size = MIN(size, sizeof copy - 1);
    memcpy(copy, line, size);
    copy[size] = '\0';

    char *colon = strchr(copy, ':');
    if (strncmp(copy, "HTTP/", strlen("HTTP/")) == 0) {
        text_free(&reply->text);
        *reply = (http_reply){.code = strtol(copy + strcspn(copy, " "), NULL, 10)};
    } else if (colon) {
        *colon = '\0';
        read_field(reply, kind, copy, trim_spaces(colon + 1));
    }
}

/* The error's Message is left out: it can repeat what was signed, tokens included. */
static lks_status read_error_element(void *argument, const xml_element *element, lks_error *error)
{
    (void)error;
    http_reply *reply = argument;
    if (strcmp(element->parent, "Error") != 0)
        return LKS_OK;
    if (strcmp(element->name, "Code") == 0)
        keep_word(reply->error_code, sizeof reply->error_code, element->text);
    else if (strcmp(element->name, "Region") == 0 && !*reply->region)
        keep_word(reply->region, sizeof reply->region, element->text);
    return LKS_OK;
}

bool reply_read_error(http_reply *reply)
{
    return xml_walk(&reply->text, "Error", read_error_element, reply, NULL) == LKS_OK;
}

/* `codes` has a space on both sides of each. */
static bool has_code(const http_reply *reply, const char *codes)
{
    char word[sizeof reply->error_code + 2];
    (void)snprintf(word, sizeof word, " %s ", reply->error_code);
    return strstr(codes, word) != NULL;
}

bool reply_is_throttling(const http_reply *reply)
{
    return reply->code == 429 || reply->code == 503 || has_code(reply, " SlowDown ServerBusy ");
}

/* The reply to a HEAD has no body to give a code. */
bool reply_may_mean_expiry(const http_reply *reply)
{
    return reply->code == 401 ||
           ((reply->code == 400 || reply->code == 403) && !*reply->error_code) ||
           has_code(
               reply,
               " ExpiredToken InvalidToken InvalidTokenId TokenRefreshRequired InvalidAccessKeyId "
               "InvalidAuthenticationInfo AuthenticationFailed ");
}

bool reply_ends_upload(const http_reply *reply, const http_request *request)
{
    return request->completes_parts &&
           (reply->code == 409 || has_code(reply, " ConditionalRequestConflict "));
}

static lks_status classify(const http_reply *reply, const http_request *request)
{
    long code = reply->code;
    if (code == 401 || code == 403 ||
        has_code(reply, " ExpiredToken InvalidToken TokenRefreshRequired AccessDenied "
                        "InvalidAuthenticationInfo PublicAccessNotPermitted "
                        "BlobImmutableDueToPolicy BlobImmutableDueToLegalHold "))
        return LKS_ERROR_DENIED;
    if (code == 404 || code == 410)
        return LKS_ERROR_NOT_FOUND;
    if (request->wants_absent &&
        (code == 412 || code == 304 || has_code(reply, " BlobAlreadyExists PreconditionFailed ")))
        return LKS_ERROR_EXISTS;
    if (code == 416 || (code == 412 && *fields_get(&request->headers, "if-match")))
        return LKS_ERROR_CHANGED;
    if (code == 501 || has_code(reply, " NotImplemented "))
        return LKS_ERROR_UNSUPPORTED;
    if (code == 408 || code == 429 || code >= 500 || reply_ends_upload(reply, request) ||
        has_code(reply, " RequestTimeout InternalError SlowDown ServiceUnavailable "
                        "ConditionalRequestConflict OperationAborted "))
        return LKS_ERROR_UNAVAILABLE;
    return LKS_ERROR_IO;
}

static const char *denial_advice(const http_reply *reply, const service *kind)
{
    if (has_code(reply, " RequestTimeTooSkewed "))
        return "check this machine's clock";
    if (has_code(reply, " ExpiredToken TokenRefreshRequired "))
        return "renew the session token";
    if (has_code(reply, " InvalidObjectState "))
        return "restore the object from its archive";
    return kind->denied_advice;
}

static lks_status explain_absence(const http_reply *reply, const endpoint *place,
                                  bool has_credentials, const char *said, lks_error *error)
{
    service_kind kind = place->service->kind;
    if (has_code(reply, " NoSuchBucket ContainerNotFound "))
        return FAIL(error, LKS_ERROR_NOT_FOUND, "no such %s (%s); check its name and the %s",
                    kind == SERVICE_AZURE ? "container" : "bucket", said,
                    kind == SERVICE_AZURE ? "account" : "endpoint");
    bool may_be_hidden = kind == SERVICE_AZURE && !has_credentials;
    return FAIL(error, LKS_ERROR_NOT_FOUND, "not found (%s); check the path and its letter case%s",
                said, may_be_hidden ? ", and give credentials if the container is private" : "");
}

static lks_status explain_refusal(const http_reply *reply, const endpoint *place, const char *said,
                                  lks_error *error)
{
    bool is_redirect = reply->code / 100 == 3;
    if (place->service->kind == SERVICE_S3 &&
        (is_redirect ||
         has_code(reply, " AuthorizationHeaderMalformed IllegalLocationConstraintException ")))
        return FAIL(
            error, LKS_ERROR_IO,
            "the bucket is not served for the region %s here (%s); check AWS_REGION and the "
            "endpoint",
            place->region, said);
    if (is_redirect)
        return FAIL(error, LKS_ERROR_IO,
                    "the server redirects (%s), and credentials stay with one host; check the "
                    "endpoint",
                    said);
    return FAIL(error, LKS_ERROR_IO, "the server refused the request (%s)", said);
}

lks_status reply_explain(const http_reply *reply, const endpoint *place,
                         const http_request *request, const char *identity, lks_error *error)
{
    char said[sizeof reply->error_code + 32];
    (void)snprintf(said, sizeof said, "HTTP %ld%s%s", reply->code, *reply->error_code ? " " : "",
                   reply->error_code);
    lks_status status = classify(reply, request);
    switch (status) {
    case LKS_ERROR_DENIED:
        if (!identity)
            return FAIL(error, status, "access denied (%s); %s", said,
                        place->service->anonymous_advice);
        return FAIL(error, status, "access denied (%s) to %s; %s", said, identity,
                    denial_advice(reply, place->service));
    case LKS_ERROR_NOT_FOUND:
        return explain_absence(reply, place, identity != NULL, said, error);
    case LKS_ERROR_EXISTS:
        return FAIL(error, status, "it already exists");
    case LKS_ERROR_CHANGED:
        return FAIL(error, status, "it was replaced while it was being read (%s)", said);
    case LKS_ERROR_UNSUPPORTED:
        if (request->wants_absent)
            return FAIL(error, status,
                        "the service has no conditional writes (%s), " SINGLE_WRITER_ADVICE, said);
        return FAIL(error, status, "the server does not implement the request (%s)", said);
    case LKS_ERROR_UNAVAILABLE:
        return FAIL(error, status, "the server is busy or failing (%s)", said);
    default:
        return explain_refusal(reply, place, said, error);
    }
}
