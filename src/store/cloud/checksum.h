/* Checksums of what is uploaded, in Base64 as headers carry them. */
#ifndef LKS_STORE_CLOUD_CHECKSUM_H
#define LKS_STORE_CLOUD_CHECKSUM_H

#include "base/error.h"

typedef enum { CHECKSUM_NONE, CHECKSUM_MD5, CHECKSUM_CRC32, CHECKSUM_SHA256 } checksum_kind;

enum { CHECKSUM_TEXT_SIZE = 48 };

/* Zero it, then set `kind`. The libraries must be loaded. */
typedef struct checksum {
    checksum_kind kind;
    uint32_t crc;
    struct evp_md_ctx_st *digest;
    bool has_failed;
} checksum;

void checksum_add(checksum *self, const void *data, size_t size);

/* Always call it. The text of CHECKSUM_NONE is empty. */
lks_status checksum_finish(checksum *self, char text[CHECKSUM_TEXT_SIZE], lks_error *error);

#endif
