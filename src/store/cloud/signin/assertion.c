#include "store/cloud/signin/assertion.h"

#include "store/cloud/libraries.h"

#include <inttypes.h>

enum { LIFETIME_SECONDS = 600, LARGEST_SIGNATURE = 2048 };

/* Base64 for URLs, without padding. NULL when out of memory, and if `bytes` is. */
static const char *encode(const void *bytes, size_t size, arena *memory)
{
    char *text = bytes ? ARENA_NEW(memory, char, 4 * divide_up(size, 3) + 1) : NULL;
    if (!text)
        return NULL;
    LIB(EVP_EncodeBlock)((uint8_t *)text, bytes, (int)size);
    for (char *letter = text; *letter; letter++)
        *letter = (char)(*letter == '+' ? '-' : *letter == '/' ? '_' : *letter);
    text[strcspn(text, "=")] = '\0';
    return text;
}

/* An object of the fields, followed by members that are already JSON. */
static const char *encode_object(const http_fields *fields, const char *more, arena *memory)
{
    text_builder text = {0};
    for (size_t i = 0; i < fields->count; i++) {
        text_format(&text, "%s\"%s\":\"", i > 0 ? "," : "{", fields->items[i].key);
        for (const unsigned char *at = (const void *)fields->items[i].value; *at; at++) {
            if (*at < ' ' || *at == '"' || *at == '\\')
                text_format(&text, "\\u%04x", *at);
            else
                text_add(&text, at, 1);
        }
        text_add_string(&text, "\"");
    }
    text_format(&text, "%s}", more);
    const char *encoded = encode(text.failed ? NULL : text.data, text.size, memory);
    text_free(&text);
    return encoded;
}

static bool sign(const login *self, const char *message, uint8_t *signature, size_t *size)
{
    BIO *pem = LIB(BIO_new_mem_buf)(self->private_key, -1);
    void *password = (void *)(self->key_password ? self->key_password : ""); /* NULL would prompt */
    EVP_PKEY *key = pem ? LIB(PEM_read_bio_PrivateKey)(pem, NULL, NULL, password) : NULL;
    EVP_MD_CTX *signing = key ? LIB(EVP_MD_CTX_new)() : NULL;
    bool is_signed =
        signing && LIB(EVP_DigestSignInit)(signing, NULL, LIB(EVP_sha256)(), NULL, key) == 1 &&
        LIB(EVP_DigestSign)(signing, signature, size, (const uint8_t *)message, strlen(message)) ==
            1;
    LIB(EVP_MD_CTX_free)(signing);
    LIB(EVP_PKEY_free)(key);
    LIB(BIO_free)(pem);
    return is_signed;
}

lks_status assertion_sign(const login *self, login_run *run, http_fields header,
                          const http_fields *claims, const char **result, lks_error *error)
{
    arena *memory = &run->memory;
    int64_t now = os_wall_micros() / 1000000;
    char times[96];
    (void)snprintf(times, sizeof times, ",\"iat\":%" PRId64 ",\"nbf\":%" PRId64 ",\"exp\":%" PRId64,
                   now, now, now + LIFETIME_SECONDS);
    fields_add(&header, "alg", "RS256");
    fields_add(&header, "typ", "JWT");
    const char *head = encode_object(&header, "", memory),
               *body = encode_object(claims, times, memory);
    const char *message = head && body ? arena_format(memory, "%s.%s", head, body) : NULL;
    TRY_ALLOC(message, error);

    uint8_t signature[LARGEST_SIGNATURE];
    size_t size = sizeof signature;
    if (!sign(self, message, signature, &size))
        return FAIL(error, LKS_ERROR_DENIED,
                    "the private key is not an RSA key in PEM, or its password is wrong");
    const char *proof = encode(signature, size, memory);
    TRY_ALLOC(*result = proof ? arena_format(memory, "%s.%s", message, proof) : NULL, error);
    return LKS_OK;
}

lks_status assertion_thumbprint(const char *pem, arena *memory, const char **result,
                                lks_error *error)
{
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    BIO *text = LIB(BIO_new_mem_buf)(pem, -1);
    X509 *certificate = text ? LIB(PEM_read_bio_X509)(text, NULL, NULL, "") : NULL;
    bool is_found = certificate && LIB(X509_digest)(certificate, LIB(EVP_sha1)(), digest, &size);
    LIB(X509_free)(certificate);
    LIB(BIO_free)(text);
    if (!is_found)
        return FAIL(
            error, LKS_ERROR_DENIED,
            "the file holds no certificate in PEM (`openssl pkcs12 -nodes` converts a .pfx)");
    TRY_ALLOC(*result = encode(digest, size, memory), error);
    return LKS_OK;
}
