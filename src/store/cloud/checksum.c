#include "store/cloud/checksum.h"

#include "store/cloud/libraries.h"

#include <libdeflate.h>

static bool is_digest(const checksum *self)
{
    return self->kind == CHECKSUM_MD5 || self->kind == CHECKSUM_SHA256;
}

void checksum_add(checksum *self, const void *data, size_t size)
{
    if (self->kind == CHECKSUM_CRC32 && size > 0)
        self->crc = libdeflate_crc32(self->crc, data, size);
    if (!is_digest(self) || self->has_failed)
        return;
    if (!self->digest) {
        const EVP_MD *method = self->kind == CHECKSUM_MD5 ? LIB(EVP_md5)() : LIB(EVP_sha256)();
        self->digest = LIB(EVP_MD_CTX_new)();
        self->has_failed = !self->digest || !LIB(EVP_DigestInit_ex)(self->digest, method, NULL);
    }
    self->has_failed = self->has_failed || !LIB(EVP_DigestUpdate)(self->digest, data, size);
}

lks_status checksum_finish(checksum *self, char text[CHECKSUM_TEXT_SIZE], lks_error *error)
{
    uint8_t bytes[EVP_MAX_MD_SIZE] = {self->crc >> 24, self->crc >> 16, self->crc >> 8, self->crc};
    unsigned size = self->kind == CHECKSUM_CRC32 ? sizeof self->crc : 0;
    checksum_add(self, "", 0);
    if (is_digest(self) && !self->has_failed)
        self->has_failed = !LIB(EVP_DigestFinal_ex)(self->digest, bytes, &size);
    LIB(EVP_MD_CTX_free)(self->digest);
    if (self->has_failed)
        return FAIL(
            error, LKS_ERROR_UNSUPPORTED,
            "OpenSSL will not compute a checksum, as with MD5 in FIPS mode; set the storage "
            "option checksum_algorithm=crc32");
    LIB(EVP_EncodeBlock)((uint8_t *)text, bytes, (int)size);
    return LKS_OK;
}
