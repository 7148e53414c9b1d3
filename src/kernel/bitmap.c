#include "kernel/bitmap.h"

/* The bits that are sure to fit in a word after a shift within a byte. */
enum { STRIDE = 56 };

/* Writes a word at bit `at`, keeping the bits before it. */
static inline void put_bits(uint8_t *bitmap, size_t at, uint64_t bits)
{
    unsigned shift = at % 8;
    uint64_t kept = shift ? bitmap[at / 8] & low_bits(shift) : 0;
    store_u64(bitmap + at / 8, kept | bits << shift);
}

void bitmap_fill(uint8_t *bitmap, size_t at, size_t count, bool bit)
{
    if (count == 0)
        return;
    put_bits(bitmap, at, bit ? UINT64_MAX : 0);
    memset(bitmap + at / 8 + 1, bit ? 0xff : 0, (at % 8 + count) / 8);
}

void bitmap_copy(uint8_t *bitmap, size_t at, const uint8_t *from, size_t first, size_t count)
{
    if (count > 0 && at % 8 == 0 && first % 8 == 0) {
        memcpy(bitmap + at / 8, from + first / 8, divide_up(count, 8));
        return;
    }
    const uint8_t *end = from + divide_up(first + count, 8); /* `from` may have no slack */
    for (size_t done = 0; done < count; done += STRIDE) {
        const uint8_t *source = from + (first + done) / 8;
        uint64_t word = 0;
        if (end - source >= 8)
            word = load_u64(source);
        else
            memcpy(&word, source, (size_t)(end - source));
        put_bits(bitmap, at + done, word >> (first + done) % 8);
    }
}

void bitmap_gather(uint8_t *bitmap, size_t at, const uint8_t *from, size_t first,
                   const uint32_t *picks, size_t count)
{
    for (size_t done = 0; done < count; done += STRIDE) {
        uint64_t word = 0;
        for (size_t i = MIN(count - done, (size_t)STRIDE); i-- > 0;)
            word = word << 1 | bit_get(from, first + picks[done + i]);
        put_bits(bitmap, at + done, word);
    }
}

void bitmap_overwrite(uint8_t *bitmap, size_t at, const uint8_t *from, size_t count)
{
    for (size_t done = 0; done < count; done += STRIDE) {
        uint8_t *to = bitmap + (at + done) / 8;
        uint64_t mask = low_bits(MIN(count - done, (size_t)STRIDE)) << at % 8;
        store_u64(to, (load_u64(to) & ~mask) | (load_u64(from + done / 8) << at % 8 & mask));
    }
}

void bitmap_mark(uint8_t *bitmap, size_t size, const uint32_t *picks, size_t count)
{
    memset(bitmap, 0, bitmap_size(size));
    uint64_t word = 0;
    size_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        size_t index = picks[i] / 64;
        word = (index == previous ? word : 0) | (uint64_t)1 << picks[i] % 64;
        store_u64(bitmap + 8 * index, word);
        previous = index;
    }
}

void bitmap_and(uint8_t *bitmap, const uint8_t *other, size_t count)
{
    for (size_t i = 0; i < bitmap_size(count); i += 8)
        store_u64(bitmap + i, load_u64(bitmap + i) & load_u64(other + i));
}

void bitmap_or(uint8_t *bitmap, const uint8_t *other, size_t count)
{
    for (size_t i = 0; i < bitmap_size(count); i += 8)
        store_u64(bitmap + i, load_u64(bitmap + i) | load_u64(other + i));
}

void bitmap_invert(uint8_t *bitmap, size_t count)
{
    for (size_t i = 0; i < bitmap_size(count); i += 8)
        store_u64(bitmap + i, ~load_u64(bitmap + i));
}
