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
    bitmap[index / 8] = (uint8_t)((bitmap[index / 8] & ~(1U << shift)) | (unsigned)bit << shift);
}

/* A word with its lowest `count` bits set, for a count up to 64. */
static inline uint64_t low_bits(size_t count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

/* Bit i of `bits` as byte i, 0 or 1. */
static inline uint64_t bits_to_bytes(uint8_t bits)
{
    uint64_t isolated = bits * 0x0101010101010101U & 0x8040201008040201U;
    return (isolated + 0x7f7f7f7f7f7f7f7fU) >> 7 & 0x0101010101010101U;
}

/* The inverse of bits_to_bytes. */
static inline uint8_t bytes_to_bits(uint64_t bytes)
{
    return (uint8_t)(bytes * 0x0102040810204080U >> 56);
}

/* These three keep the bits before `at`, and `from` needs no slack. */
void bitmap_fill(uint8_t *bitmap, size_t at, size_t count, bool bit);
void bitmap_copy(uint8_t *bitmap, size_t at, const uint8_t *from, size_t first, size_t count);
void bitmap_gather(uint8_t *bitmap, size_t at, const uint8_t *from, size_t first,
                   const uint32_t *picks, size_t count);

/* Writes `count` bits of `from` at `at`, and keeps the bits after them too. */
void bitmap_overwrite(uint8_t *bitmap, size_t at, const uint8_t *from, size_t count);

/* Turns each of `count` bits from `first` into a byte, 0 or 1. May write seven bytes too many, and
 * read one too many unless `first` is a multiple of eight. */
static inline void bitmap_to_bytes(uint8_t *bytes, const uint8_t *bitmap, size_t first,
                                   size_t count)
{
    const uint8_t *from = bitmap + first / 8;
    const unsigned shift = first % 8;
    for (size_t i = 0; i < count; i += 8, from++)
        store_u64(bytes + i, bits_to_bytes((uint8_t)((from[0] | from[shift > 0] << 8) >> shift)));
}

/* Of `size` bits, sets those at `picks`, which ascend, and clears the others. */
void bitmap_mark(uint8_t *bitmap, size_t size, const uint32_t *picks, size_t count);

void bitmap_and(uint8_t *bitmap, const uint8_t *other, size_t count);
void bitmap_or(uint8_t *bitmap, const uint8_t *other, size_t count);
void bitmap_invert(uint8_t *bitmap, size_t count);

#endif
