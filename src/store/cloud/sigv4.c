#include "store/cloud/sigv4.h"

#include "store/cloud/libraries.h"

enum { HEX_DIGEST_SIZE = 2 * SHA256_DIGEST_LENGTH + 1 };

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
static const char *authorization(const sigv4_target *target, const option_set *credentials,
                                 const http_request *request, arena *memory)
{
    const char *time = fields_get(&request->headers, "x-amz-date");
    const char *day = arena_copy(memory, time, strlen("20240309"));
    const char *secret = arena_format(memory, "AWS4%s", credentials->values[OPTION_SECRET_KEY]);
    const char *names = header_names(&request->headers, memory);
    char hash[HEX_DIGEST_SIZE], signature[HEX_DIGEST_SIZE];
    if (!day || !secret || !names || !hash_canonical_request(request, target->path, names, hash))
        return NULL;

    char scope[REGION_SIZE + 32], to_sign[256];
    (void)snprintf(scope, sizeof scope, "%s/%s/%s/aws4_request", day, target->region,
                   target->service_name);
    (void)snprintf(to_sign, sizeof to_sign, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope, hash);
    const char *messages[] = {day, target->region, target->service_name, "aws4_request", to_sign};
    if (!sign_in_turn(secret, messages, COUNT_OF(messages), signature))
        return NULL;
    return arena_format(memory, "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                        credentials->values[OPTION_KEY_ID], scope, names, signature);
}

static const char *compact_time(int64_t now, arena *memory)
{
    struct tm utc = {0};
    LIB(OPENSSL_gmtime)(&(time_t){now}, &utc);
    return arena_format(memory, "%04d%02d%02dT%02d%02d%02dZ", utc.tm_year + 1900, utc.tm_mon + 1,
                        utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec);
}

static const char *payload_hash(const sigv4_target *target, const http_request *request,
                                arena *memory)
{
    if (!target->hashes_body)
        return "UNSIGNED-PAYLOAD";
    char *hex = ARENA_NEW(memory, char, HEX_DIGEST_SIZE);
    const void *body = request->body ? request->body : "";
    return hex && hash_to_hex(body, request->body_size, hex) ? hex : NULL;
}

lks_status sigv4_sign(const sigv4_target *target, const option_set *credentials, int64_t now,
                      arena *memory, http_request *request, lks_error *error)
{
    if (!credentials->values[OPTION_KEY_ID] || !credentials->values[OPTION_SECRET_KEY])
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "S3 needs both an access_key_id and a secret_access_key, but one is missing");
    const char *time = compact_time(now, memory), *hash = payload_hash(target, request, memory);
    if (!time || !hash)
        return FAIL_MEMORY(error);
    http_fields *headers = &request->headers;
    fields_add(headers, "host", target->host);
    fields_add(headers, "x-amz-date", time);
    fields_add(headers, "x-amz-content-sha256", hash);
    fields_add(headers, "x-amz-security-token", credentials->values[OPTION_SESSION_TOKEN]);
    const char *proof = authorization(target, credentials, request, memory);
    TRY_ALLOC(proof, error);
    fields_add(headers, "authorization", proof);
    return LKS_OK;
}
