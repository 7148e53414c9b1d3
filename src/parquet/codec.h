/* Decompressing pages. */
#ifndef LKS_PARQUET_CODEC_H
#define LKS_PARQUET_CODEC_H

#include "base/error.h"
#include "kernel/kernels.h"
#include "lakesift/value.h"
#include "parquet/format.h"

/* One thread's decoder states, made on first use. A zeroed one is ready. */
typedef struct decompressor {
    cpu_tier tier;
    struct ZSTD_DCtx_s *zstd;
    struct libdeflate_decompressor *gzip;
} decompressor;

void decompressor_free(decompressor *states);

/* Fails unless the codec is supported and could make `size` bytes of `stored_size`. */
lks_status codec_check(codec kind, size_t stored_size, size_t size, lks_error *error);

/* Makes exactly `size` bytes, with a codec that passed codec_check. Both arrays have slack. */
lks_status decompress(decompressor *states, codec kind, lks_bytes stored, uint8_t *out, size_t size,
                      lks_error *error);

/* Whether the codec can stop early, and the same for the first `size` bytes of a page if so. */
bool codec_makes_prefixes(codec kind);
lks_status decompress_prefix(decompressor *states, codec kind, lks_bytes stored, uint8_t *out,
                             size_t size, lks_error *error);

#endif
