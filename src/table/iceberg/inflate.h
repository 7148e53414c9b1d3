/* Decompressing bytes that do not say how large they will be. */
#ifndef LKS_TABLE_ICEBERG_INFLATE_H
#define LKS_TABLE_ICEBERG_INFLATE_H

#include "base/memory.h"
#include "lakesift/value.h"

typedef enum { PACKED_NONE, PACKED_DEFLATE, PACKED_GZIP, PACKED_SNAPPY, PACKED_ZSTD } block_codec;

/* One thread's working memory. Zero it, then set the pool. */
typedef struct inflater {
    memory_pool *pool;
    buffer output;
    struct libdeflate_decompressor *deflate;
    struct ZSTD_DCtx_s *zstd;
} inflater;

void inflater_free(inflater *self);

/* Puts `*size` bytes in `self->output`. The budget limits how many. */
lks_status inflater_run(inflater *self, block_codec kind, lks_bytes packed, size_t *size,
                        lks_error *error);

#endif
