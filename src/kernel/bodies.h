/* Kernels written once in plain C. Each tier compiles them for its own instructions. */
#ifndef LKS_KERNEL_BODIES_H
#define LKS_KERNEL_BODIES_H

#include "kernel/kernels.h"

/* With its shift within a byte, a wider value does not fit a 32-bit lane. */
enum { WIDEST_IN_LANE = 25 };

ALWAYS_INLINE void unpack_body(uint32_t *out, const uint8_t *packed, unsigned width, size_t count)
{
    uint64_t mask = low_bits(width);
    for (size_t i = 0; i < count; i += 8, packed += width) {
        for (size_t j = 0; j < 8; j++)
            out[i + j] = (uint32_t)(load_u64(packed + j * width / 8) >> j * width % 8 & mask);
    }
}

ALWAYS_INLINE uint32_t largest_body(const uint32_t *numbers, size_t count)
{
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, numbers[i]);
    return largest;
}

/* Makes 64 levels of the bits at `data` if `if_packed` is all ones, and else of its one byte. */
typedef void level_maker(uint8_t *out, const uint8_t *data, size_t if_packed, size_t width);

/* Levels come in short runs of both kinds, so choosing between them by a branch would be most of
 * the cost. `make` works out both results and blends them. */
ALWAYS_INLINE size_t expand_runs_body(uint8_t *out, size_t room, const uint8_t **runs,
                                      const uint8_t *end, size_t width, level_maker *make)
{
    const uint8_t *at = *runs;
    size_t done = 0;
    while (at < end) {
        /* Where the next run starts is on the critical path, so only this byte feeds it. */
        size_t lead = at[0];
        size_t if_packed = 0 - (lead & 1);
        size_t size = ((1 + (lead >> 1) * width) & if_packed) | ((2 + (lead >> 7)) & ~if_packed);
        size_t header = (lead & 127) | ((size_t)at[1] << 7 & (0 - (lead >> 7)));
        size_t count = header >> 1 << (3 & if_packed);
        if (UNLIKELY((lead & 0x81) == 0x81))
            size = 2 + (header >> 1) * width;
        if (header >> 14 || count > room - done || size > (size_t)(end - at))
            break;
        const uint8_t *data = at + 1 + (lead >> 7);
        size_t i = 0;
        do {
            for (int half = 0; half < 2; half++, i += 64, data += 8 * width & if_packed)
                make(out + done + i, data, if_packed, width);
        } while (i < count);
        at += size;
        done += count;
    }
    *runs = at;
    return done;
}

ALWAYS_INLINE void spread_width(uint8_t *values, size_t width, size_t present,
                                const uint8_t *bitmap, size_t first, size_t count)
{
    for (size_t i = count; i > first && i > present; i--) {
        uint8_t *slot = values + (i - 1) * width;
        uint64_t is_set = bit_get(bitmap, i - 1);
        present -= is_set;
        if (width <= sizeof is_set) { /* without a branch */
            uint64_t number = 0;
            memcpy(&number, values + present * width, width);
            number &= 0 - is_set;
            memcpy(slot, &number, width);
        } else if (is_set) {
            memcpy(slot, values + present * width, width);
        } else {
            memset(slot, 0, width);
        }
    }
}

ALWAYS_INLINE size_t count_bits_body(const uint8_t *bitmap, size_t first, size_t count)
{
    if (count == 0)
        return 0;
    bitmap += first / 8;
    size_t end = first % 8 + count;
    size_t total = 0;
    for (size_t i = 0; i < end / 64; i++)
        total += (size_t)__builtin_popcountll(load_u64(bitmap + 8 * i));
    uint64_t last = 0; /* a borrowed bitmap has no slack */
    for (size_t i = 0; i < divide_up(end % 64, 8); i++)
        last |= (uint64_t)bitmap[end / 64 * 8 + i] << 8 * i;
    total += (size_t)__builtin_popcountll(last & low_bits(end % 64));
    return total - (size_t)__builtin_popcountll(bitmap[0] & low_bits(first % 8));
}

/* Writes `base` plus the position of each set bit, without a branch. That beats finding each bit
 * once a word has many. */
typedef void dense_positioner(uint32_t *out, uint64_t word, uint32_t base);

ALWAYS_INLINE size_t positions_body(uint32_t *out, const uint8_t *bitmap, size_t count,
                                    uint32_t base, dense_positioner *dense_positions)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i += 64, base += 64) {
        uint64_t word = load_u64(bitmap + i / 8) & low_bits(count - i);
        if (!word)
            continue;
        size_t set = (size_t)__builtin_popcountll(word);
        if (set > 8) {
            dense_positions(out + found, word, base);
        } else {
            for (size_t j = 0; word; j += 4) {
                for (size_t k = 0; k < 4; k++, word &= word - 1)
                    out[found + j + k] = base + (uint32_t)__builtin_ctzll(word | 1ULL << 63);
            }
        }
        found += set;
    }
    return found;
}

/* Replaces each of `count` ascending places by its rank, and returns `count`. */
ALWAYS_INLINE size_t rank_places(uint32_t *places, size_t count, const uint8_t *bitmap,
                                 uint32_t base)
{
    uint32_t before_word[KERNEL_BLOCK / 64];
    for (size_t word = 0; count > 0 && word <= places[count - 1] / 64; word++) {
        before_word[word] = base;
        base += (uint32_t)__builtin_popcountll(load_u64(bitmap + 8 * word));
    }
    for (size_t i = 0; i < count; i++) {
        size_t word = places[i] / 64;
        uint64_t earlier = load_u64(bitmap + 8 * word) & (((uint64_t)1 << places[i] % 64) - 1);
        places[i] = before_word[word] + (uint32_t)__builtin_popcountll(earlier);
    }
    return count;
}

ALWAYS_INLINE void interleave_width(uint8_t *restrict out, const uint8_t *restrict streams,
                                    size_t stride, size_t width, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = streams[byte * stride + i];
    }
}

ALWAYS_INLINE void interleave_body(uint8_t *out, const uint8_t *streams, size_t stride,
                                   size_t width, size_t count)
{
    if (width == 2)
        interleave_width(out, streams, stride, 2, count);
    else if (width == 4)
        interleave_width(out, streams, stride, 4, count);
    else if (width == 8)
        interleave_width(out, streams, stride, 8, count);
    else
        interleave_width(out, streams, stride, width, count);
}

ALWAYS_INLINE bool is_ascii_body(const uint8_t *bytes, size_t size)
{
    const uint64_t high_bits = 0x8080808080808080U;
    const size_t words_per_look = 512;
    uint64_t seen = 0;
    for (size_t first = 0; first < size / 8 && !(seen & high_bits); first += words_per_look) {
        for (size_t i = first, end = MIN(first + words_per_look, size / 8); i < end; i++)
            seen |= load_u64(bytes + 8 * i);
    }
    for (size_t i = size / 8 * 8; i < size; i++)
        seen |= bytes[i];
    return !(seen & high_bits);
}

/* Whether `byte` cannot follow the three before it, of which `back1` is the nearest. */
ALWAYS_INLINE uint8_t breaks_utf8(uint8_t back3, uint8_t back2, uint8_t back1, uint8_t byte)
{
    uint8_t must_continue = (back1 >= 0xc0) | (back2 >= 0xe0) | (back3 >= 0xf0);
    uint8_t continues = (byte & 0xc0) == 0x80;
    uint8_t overlong = ((byte & 0xfe) == 0xc0) | ((back1 == 0xe0) & (byte < 0xa0)) |
                       ((back1 == 0xf0) & (byte < 0x90));
    uint8_t surrogate = (back1 == 0xed) & (byte > 0x9f);
    uint8_t too_large = (byte > 0xf4) | ((back1 == 0xf4) & (byte > 0x8f));
    return (must_continue ^ continues) | overlong | surrogate | too_large;
}

ALWAYS_INLINE uint8_t byte_or_zero(const uint8_t *bytes, size_t size, size_t index)
{
    return index < size ? bytes[index] : 0;
}

/* The bytes from the fourth up to `first` are taken to have been checked. */
ALWAYS_INLINE bool is_utf8_from(const uint8_t *bytes, size_t first, size_t size)
{
    uint8_t broken = 0;
    for (size_t i = first; i < size; i++)
        broken |= breaks_utf8(bytes[i - 3], bytes[i - 2], bytes[i - 1], bytes[i]);
    const size_t edges[] = {0, 1, 2, size};
    for (size_t edge = 0; edge < COUNT_OF(edges); edge++) {
        size_t i = edges[edge];
        broken |= breaks_utf8(byte_or_zero(bytes, size, i - 3), byte_or_zero(bytes, size, i - 2),
                              byte_or_zero(bytes, size, i - 1), byte_or_zero(bytes, size, i));
    }
    return !broken;
}

ALWAYS_INLINE bool is_utf8_body(const uint8_t *bytes, size_t size)
{
    return is_utf8_from(bytes, 3, size);
}

/* For the tiers to fall back on. */
void portable_gather(void *out, const void *values, size_t width, const uint32_t *picks,
                     size_t count);
void portable_spread(void *values, size_t width, size_t present, const uint8_t *bitmap,
                     size_t count);
void portable_spread_offsets(int32_t *offsets, size_t present, const uint8_t *bitmap, size_t count);
void portable_look_up(uint8_t *out, const uint8_t *table, size_t size, const uint32_t *codes,
                      size_t count);

extern const kernels avx2_kernels, avx512_kernels;

#endif
