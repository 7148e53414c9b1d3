/* libcurl, libcrypto and expat, whether linked or loaded on first use. Call their functions as
 * LIB(name)(arguments), once libraries_load has succeeded. */
#ifndef LKS_STORE_CLOUD_LIBRARIES_H
#define LKS_STORE_CLOUD_LIBRARIES_H

#include "base/error.h"

#include <curl/curl.h>
#include <expat.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/sha.h>

/* Thread-safe. The libraries stay for the life of the process: OpenSSL cannot be started twice. */
lks_status libraries_load(lks_error *error);

#ifdef LKS_CLOUD_LAZY

#define CURL_FUNCTIONS(X)       \
    X(curl_global_init)         \
    X(curl_getdate)             \
    X(curl_easy_init)           \
    X(curl_easy_setopt)         \
    X(curl_easy_getinfo)        \
    X(curl_easy_strerror)       \
    X(curl_easy_cleanup)        \
    X(curl_slist_append)        \
    X(curl_slist_free_all)      \
    X(curl_multi_init)          \
    X(curl_multi_setopt)        \
    X(curl_multi_add_handle)    \
    X(curl_multi_remove_handle) \
    X(curl_multi_perform)       \
    X(curl_multi_poll)          \
    X(curl_multi_wakeup)        \
    X(curl_multi_info_read)     \
    X(curl_multi_cleanup)

#define CRYPTO_FUNCTIONS(X)    \
    X(SHA256)                  \
    X(HMAC)                    \
    X(EVP_md5)                 \
    X(EVP_sha1)                \
    X(EVP_sha256)              \
    X(EVP_MD_CTX_new)          \
    X(EVP_MD_CTX_free)         \
    X(EVP_DigestInit_ex)       \
    X(EVP_DigestUpdate)        \
    X(EVP_DigestFinal_ex)      \
    X(EVP_DigestSignInit)      \
    X(EVP_DigestSign)          \
    X(EVP_PKEY_free)           \
    X(BIO_new_mem_buf)         \
    X(BIO_free)                \
    X(PEM_read_bio_PrivateKey) \
    X(PEM_read_bio_X509)       \
    X(X509_digest)             \
    X(X509_free)               \
    X(EVP_EncodeBlock)         \
    X(EVP_DecodeBlock)         \
    X(OPENSSL_gmtime)

#define EXPAT_FUNCTIONS(X)         \
    X(XML_ParserCreate)            \
    X(XML_SetUserData)             \
    X(XML_SetElementHandler)       \
    X(XML_SetCharacterDataHandler) \
    X(XML_Parse)                   \
    X(XML_ParserFree)

#define DECLARE_FUNCTION(name) __typeof__(name) *loaded_##name;

extern struct library_functions {
    CURL_FUNCTIONS(DECLARE_FUNCTION)
    CRYPTO_FUNCTIONS(DECLARE_FUNCTION)
    EXPAT_FUNCTIONS(DECLARE_FUNCTION)
} library_functions;

#define LIB(name) (library_functions.loaded_##name)
#else
#define LIB(name) (name)
#endif

#endif
