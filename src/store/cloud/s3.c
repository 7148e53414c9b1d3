/* S3 and compatible services, signed with Signature Version 4. */
#include "store/cloud/libraries.h"
#include "store/cloud/service.h"
#include "store/resolve_uri.h"

#include <stdio.h>
#include <stdlib.h>

enum { HEX_DIGEST_SIZE = 2 * SHA256_DIGEST_LENGTH + 1 };

static lks_status find_credentials(option_set *options, bool needs_credentials, lks_error *error)
{
    /* As in the AWS tools, the environment's keys outrank AWS_PROFILE but not a named profile. */
    bool may_search = needs_credentials && !options_have_credentials(options);
    if (may_search && !options->values[OPTION_PROFILE]) {
        TRY(option_offer_variable(options, OPTION_KEY_ID, "AWS_ACCESS_KEY_ID", error));
        TRY(option_offer_variable(options, OPTION_SECRET_KEY, "AWS_SECRET_ACCESS_KEY", error));
        if (options_have_credentials(options))
            TRY(option_offer_variable(options, OPTION_SESSION_TOKEN, "AWS_SESSION_TOKEN", error));
    }
    TRY(option_offer_variable(options, OPTION_PROFILE, "AWS_PROFILE", error));
    return aws_profile_load(options, may_search && !options_have_credentials(options), error);
}

/* A dot would not match AWS's certificate, and a host name has no capitals or underscores. */
static bool fits_in_host(const char *bucket)
{
    return bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")] == '\0';
}

static lks_status configure(const address *uri, bool needs_credentials, option_set *options,
                            endpoint *place, lks_error *error)
{
    const char *named_endpoint = options->values[OPTION_ENDPOINT];
    TRY(option_offer(options, OPTION_REGION, uri->region, error));
    TRY(option_offer_variable(options, OPTION_REGION, "AWS_REGION", error));
    TRY(option_offer_variable(options, OPTION_REGION, "AWS_DEFAULT_REGION", error));
    TRY(option_offer_variable(options, OPTION_ENDPOINT, "AWS_ENDPOINT_URL_S3", error));
    TRY(option_offer_variable(options, OPTION_ENDPOINT, "AWS_ENDPOINT_URL", error));
    TRY(option_offer_variable(options, OPTION_CA_FILE, "AWS_CA_BUNDLE", error));
    TRY(find_credentials(options, needs_credentials, error));
    TRY(option_offer(options, OPTION_REGION, "us-east-1", error));

    const char *region = options->values[OPTION_REGION];
    if (!is_region_name(region))
        return FAIL(error, LKS_ERROR_ARGUMENT, "the region must be a name such as eu-west-1");
    (void)snprintf(place->region, sizeof place->region, "%s", region);

    /* A URL that names AWS goes there, whatever the environment says. */
    const char *url = uri->origin ? named_endpoint : options->values[OPTION_ENDPOINT];
    if (url)
        TRY(endpoint_set_url(place, url, &options->memory, error));
    place->bucket_in_host = !url && fits_in_host(place->container);
    TRY(option_flag(options, OPTION_VIRTUAL_HOST, &place->bucket_in_host, error));
    return option_flag(options, OPTION_REQUESTER_PAYS, &place->requester_pays, error);
}

static const char *host_of(const endpoint *place, arena *memory)
{
    text_builder host = {0};
    size_t length = strlen(place->container);
    bool is_named = place->host && strncmp(place->host, place->container, length) == 0 &&
                    place->host[length] == '.';
    if (place->bucket_in_host && !is_named)
        text_format(&host, "%s.", place->container);
    if (place->host)
        text_add_string(&host, place->host);
    else
        text_format(&host, "s3.%s.amazonaws.com%s", place->region,
                    strncmp(place->region, "cn-", 3) == 0 ? ".cn" : "");
    return text_into_arena(&host, memory);
}

static const char *path_of(const endpoint *place, const char *key, arena *memory)
{
    text_builder path = {0};
    text_add_string(&path, place->base);
    if (!place->bucket_in_host)
        text_format(&path, "/%s", place->container);
    if (key || place->bucket_in_host)
        text_add_string(&path, "/");
    uri_encode(&path, key ? key : "", "/");
    return text_into_arena(&path, memory);
}

static void to_hex(const uint8_t *digest, char hex[HEX_DIGEST_SIZE])
{
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
        (void)snprintf(hex + 2 * i, 3, "%02x", digest[i]);
}

static bool hash_to_hex(const void *data, size_t size, char hex[HEX_DIGEST_SIZE])
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!LIB(SHA256)(data, size, digest))
        return false;
    to_hex(digest, hex);
    return true;
}

/* Each of `messages` is signed with the signature of the one before. */
static bool sign_in_turn(const char *secret, const char *const *messages, size_t count,
                         char hex[HEX_DIGEST_SIZE])
{
    uint8_t digests[2][SHA256_DIGEST_LENGTH];
    const uint8_t *key = (const uint8_t *)secret;
    for (size_t i = 0; i < count && key; i++) {
        int key_size = i == 0 ? (int)strlen(secret) : SHA256_DIGEST_LENGTH;
        key = LIB(HMAC)(LIB(EVP_sha256)(), key, key_size, (const uint8_t *)messages[i],
                        strlen(messages[i]), digests[i % 2], NULL);
    }
    if (key)
        to_hex(key, hex);
    return key != NULL;
}

static const char *header_names(const http_fields *headers, arena *memory)
{
    text_builder names = {0};
    for (size_t i = 0; i < headers->count; i++)
        text_format(&names, "%s%s", i > 0 ? ";" : "", headers->items[i].key);
    return text_into_arena(&names, memory);
}

static bool hash_canonical_request(const http_request *request, const char *path, const char *names,
                                   char hex[HEX_DIGEST_SIZE])
{
    const http_fields *headers = &request->headers;
    text_builder text = {0};
    text_format(&text, "%s\n%s\n", request->method, path);
    add_query(&text, &request->query);
    for (size_t i = 0; i < headers->count; i++)
        text_format(&text, "\n%s:%s", headers->items[i].key, headers->items[i].value);
    text_format(&text, "\n\n%s\n%s", names, fields_get(headers, "x-amz-content-sha256"));
    bool hashed = !text.failed && hash_to_hex(text.data, text.size, hex);
    text_free(&text);
    return hashed;
}

/* NULL when out of memory. */
static const char *authorization(const endpoint *place, const option_set *credentials,
                                 const http_request *request, const char *path, arena *memory)
{
    const char *time = fields_get(&request->headers, "x-amz-date");
    const char *day = arena_copy(memory, time, strlen("20240309"));
    const char *secret = arena_format(memory, "AWS4%s", credentials->values[OPTION_SECRET_KEY]);
    const char *names = header_names(&request->headers, memory);
    char hash[HEX_DIGEST_SIZE], signature[HEX_DIGEST_SIZE];
    if (!day || !secret || !names || !hash_canonical_request(request, path, names, hash))
        return NULL;

    char scope[REGION_SIZE + 32], to_sign[256];
    (void)snprintf(scope, sizeof scope, "%s/%s/s3/aws4_request", day, place->region);
    (void)snprintf(to_sign, sizeof to_sign, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope, hash);
    const char *messages[] = {day, place->region, "s3", "aws4_request", to_sign};
    if (!sign_in_turn(secret, messages, COUNT_OF(messages), signature))
        return NULL;
    return arena_format(memory, "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                        credentials->values[OPTION_KEY_ID], scope, names, signature);
}

/* TLS already guards a body, and hashing one would hold up the other requests. */
static const char *payload_hash(const endpoint *place, const http_request *request, arena *memory)
{
    if (request->body_size > 0 && strcmp(place->scheme, "https") == 0)
        return "UNSIGNED-PAYLOAD";
    char *hex = ARENA_NEW(memory, char, HEX_DIGEST_SIZE);
    const void *body = request->body ? request->body : "";
    return hex && hash_to_hex(body, request->body_size, hex) ? hex : NULL;
}

static const char *compact_time(int64_t now, arena *memory)
{
    struct tm utc = {0};
    LIB(OPENSSL_gmtime)(&(time_t){now}, &utc);
    return arena_format(memory, "%04d%02d%02dT%02d%02d%02dZ", utc.tm_year + 1900, utc.tm_mon + 1,
                        utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec);
}

static lks_status sign(const endpoint *place, const option_set *credentials, int64_t now,
                       arena *memory, http_request *request, lks_error *error)
{
    const char *host = host_of(place, memory), *path = path_of(place, request->key, memory);
    if (!host || !path)
        return FAIL_MEMORY(error);
    text_builder url = {0};
    text_format(&url, "%s://%s%s%s", place->scheme, host, path, request->query.count ? "?" : "");
    add_query(&url, &request->query);
    request->url = text_into_arena(&url, memory);
    TRY_ALLOC(request->url, error);
    if (!options_have_credentials(credentials))
        return LKS_OK;
    if (!credentials->values[OPTION_KEY_ID] || !credentials->values[OPTION_SECRET_KEY])
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "S3 needs both an access_key_id and a secret_access_key, but one is missing");

    const char *time = compact_time(now, memory), *hash = payload_hash(place, request, memory);
    if (!time || !hash)
        return FAIL_MEMORY(error);
    http_fields *headers = &request->headers;
    fields_add(headers, "host", host);
    fields_add(headers, "x-amz-date", time);
    fields_add(headers, "x-amz-content-sha256", hash);
    fields_add(headers, "x-amz-security-token", credentials->values[OPTION_SESSION_TOKEN]);
    fields_add(headers, "x-amz-request-payer", place->requester_pays ? "requester" : NULL);
    const char *proof = authorization(place, credentials, request, path, memory);
    TRY_ALLOC(proof, error);
    fields_add(headers, "authorization", proof);
    return LKS_OK;
}

static void ask_listing(const list_query *query, http_request *request)
{
    fields_add(&request->query, "list-type", "2");
    fields_add(&request->query, "encoding-type", "url"); /* XML cannot hold every name */
    fields_add(&request->query, "prefix", query->prefix);
    fields_add(&request->query, "delimiter", query->by_folder ? "/" : NULL);
    fields_add(&request->query, "max-keys", query->limit);
    if (query->marker)
        fields_add(&request->query, "continuation-token", query->marker);
    else
        fields_add(&request->query, "start-after", query->start_after);
}

static void ask_begin(http_request *request)
{
    request->method = "POST";
    request->reply_root = "InitiateMultipartUploadResult";
    fields_add(&request->query, "uploads", "");
}

static void ask_abort(const upload_plan *plan, http_request *request)
{
    request->method = "DELETE";
    fields_add(&request->query, "uploadId", plan->id);
}

static lks_status ask_part(const upload_plan *plan, size_t number, arena *memory,
                           http_request *request, lks_error *error)
{
    const char *digits = arena_format(memory, "%zu", number);
    TRY_ALLOC(digits, error);
    request->reply_has_etag = true;
    fields_add(&request->query, "partNumber", digits);
    fields_add(&request->query, "uploadId", plan->id);
    return LKS_OK;
}

static void ask_commit(const upload_plan *plan, text_builder *body, http_request *request)
{
    request->method = "POST";
    request->reply_root = "CompleteMultipartUploadResult";
    fields_add(&request->query, "uploadId", plan->id);
    text_add_string(body, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < plan->part_count; i++)
        text_format(body, "<Part><PartNumber>%zu</PartNumber><ETag>\"%s\"</ETag></Part>", i + 1,
                    plan->part_etags[i]);
    text_add_string(body, "</CompleteMultipartUpload>");
}

const service s3_service = {
    .kind = SERVICE_S3,
    .configure = configure,
    .sign = sign,
    .has_suffix_ranges = true,
    .denied_advice = "check the keys and that their policy allows this; S3 also denies a missing "
                     "object to those without s3:ListBucket",
    .anonymous_advice = "no credentials were sent: set AWS_ACCESS_KEY_ID and "
                        "AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or storage options",
    .listing_root = "ListBucketResult",
    .tag_header = "x-amz-meta-lakesift",
    .ask_listing = ask_listing,
    .ask_begin = ask_begin,
    .ask_abort = ask_abort,
    .ask_part = ask_part,
    .ask_commit = ask_commit,
};
