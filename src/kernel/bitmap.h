/* Bitmaps in Arrow's order: bit i is bit i % 8 of byte i / 8. They are read and written in 8-byte
 * words, so they need a buffer's slack. Bits past the last one written are unspecified. */
#ifndef LKS_KERNEL_BITMAP_H
#define LKS_KERNEL_BITMAP_H

#include "base/util.h"

static inline size_t bitmap_size(size_t bits)
{
    return divide_up(bits, 64) * 8;
}

static inline bool bit_get(const uint8_t *bitmap, size_t index)
{
    return bitmap[index / 8] >> (index % 8) & 1;
}

static inline void bit_set(uint8_t *bitmap, size_t index, bool bit)
{
    unsigned shift = index % 8;
    bitmap[index / 8] = (uint8_t)((bitmap[index / 8] & ~(1u << shift)) | (unsigned)bit << shift);
}

/* A word with its lowest `count` bits set, for a count up to 64. */
static inline uint64_t low_bits(size_t count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

/* These three keep the bits before `at`. */
void bitmap_fill(uint8_t *bitmap, size_t at, size_t count, bool bit);
void bitmap_copy(uint8_t *bitmap, size_t at, const uint8_t *from, size_t first, size_t count);
void bitmap_gather(uint8_t *bitmap, size_t at, const uint8_t *from, size_t first,
                   const uint32_t *picks, size_t count);

void bitmap_and(uint8_t *bitmap, const uint8_t *other, size_t count);
void bitmap_or(uint8_t *bitmap, const uint8_t *other, size_t count);
void bitmap_invert(uint8_t *bitmap, size_t count);

#endif
