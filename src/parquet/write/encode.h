/* Parquet's encodings. Each adds to `out`, and may read its input's slack. */
#ifndef LKS_PARQUET_WRITE_ENCODE_H
#define LKS_PARQUET_WRITE_ENCODE_H

#include "parquet/write/values.h"

/* Levels as a version 1 data page holds them: their size, then runs and packed groups. */
lks_status encode_levels(sink *out, const uint8_t *levels, size_t count, uint8_t largest,
                         lks_error *error);

/* The same, for levels that are all the largest. */
lks_status encode_level_run(sink *out, size_t count, uint8_t largest, lks_error *error);

/* Dictionary codes: their width, then runs and packed groups. */
lks_status encode_codes(sink *out, const uint32_t *codes, size_t count, unsigned width,
                        lks_error *error);

/* In any encoding that needs no dictionary. */
lks_status encode_values(sink *out, const leaf_values *values, span some, encoding kind,
                         lks_error *error);

/* About what DELTA_BINARY_PACKED would make of some integers, going by a few of them. */
size_t estimate_deltas_size(const leaf_values *values);

/* Packs the low `width` bits of eight bytes into as many bytes, and may write eight. */
static inline uint8_t *pack_eight_bytes(uint8_t *out, uint64_t bytes, unsigned width)
{
    bytes = (bytes & 0x00FF00FF00FF00FF) | (bytes >> 8 & 0x00FF00FF00FF00FF) << width;
    bytes = (bytes & 0x0000FFFF0000FFFF) | (bytes >> 16 & 0x0000FFFF0000FFFF) << 2 * width;
    store_u64(out, (bytes & UINT32_MAX) | (bytes >> 32) << 4 * width);
    return out + width;
}

/* Bits on their way out, lowest first. Whole bytes are always written already. */
typedef struct bit_packer {
    uint8_t *out;
    uint64_t pending;
    unsigned pending_count;
} bit_packer;

/* Adds up to 56 bits, and may write eight bytes. */
ALWAYS_INLINE void pack_bits(bit_packer *packer, uint64_t bits, unsigned count)
{
    packer->pending |= bits << packer->pending_count;
    packer->pending_count += count;
    store_u64(packer->out, packer->pending);
    packer->out += packer->pending_count / 8;
    packer->pending >>= packer->pending_count & ~7u;
    packer->pending_count %= 8;
}

#endif
