#include "kernel/bodies.h"

#include "base/os.h"

#ifdef __aarch64__
#include "kernel/arm/neon.h"
#endif

#include <stdlib.h>
#include <strings.h>

static void unpack(uint32_t *out, const uint8_t *packed, unsigned width, size_t count)
{
    unpack_body(out, packed, width, count);
}

static uint32_t largest(const uint32_t *numbers, size_t count)
{
    return largest_body(numbers, count);
}

ALWAYS_INLINE void gather_width(uint8_t *out, const uint8_t *values, size_t width,
                                const uint32_t *picks, size_t count)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        memmove(out + i * width, values + picks[i] * width, width);
}

void portable_gather(void *out, const void *values, size_t width, const uint32_t *picks,
                     size_t count)
{
    switch (width) {
    case 1:
        gather_width(out, values, 1, picks, count);
        break;
    case 2:
        gather_width(out, values, 2, picks, count);
        break;
    case 4:
        gather_width(out, values, 4, picks, count);
        break;
    case 8:
        gather_width(out, values, 8, picks, count);
        break;
    case 16:
        gather_width(out, values, 16, picks, count);
        break;
    default:
        gather_width(out, values, width, picks, count);
    }
}

void portable_look_up(uint8_t *out, const uint8_t *table, size_t size, const uint32_t *codes,
                      size_t count)
{
    (void)size;
    for (size_t i = 0; i < count / 8; i++) {
        unsigned bits = 0;
        for (size_t j = 8; j-- > 0;)
            bits = 2 * bits + table[codes[8 * i + j]];
        out[i] = (uint8_t)bits;
    }
    unsigned bits = 0;
    for (size_t i = count; i-- > count / 8 * 8;)
        bits = 2 * bits + table[codes[i]];
    out[count / 8] = (uint8_t)bits;
}

void portable_spread(void *values, size_t width, size_t present, const uint8_t *bitmap,
                     size_t count)
{
    if (width == 1)
        spread_width(values, 1, present, bitmap, 0, count);
    else if (width == 2)
        spread_width(values, 2, present, bitmap, 0, count);
    else if (width == 4)
        spread_width(values, 4, present, bitmap, 0, count);
    else if (width == 8)
        spread_width(values, 8, present, bitmap, 0, count);
    else if (width == 16)
        spread_width(values, 16, present, bitmap, 0, count);
    else
        spread_width(values, width, present, bitmap, 0, count);
}

void portable_spread_offsets(int32_t *offsets, size_t present, const uint8_t *bitmap, size_t count)
{
    size_t row = count;
    for (; row % 8 != 0 && row > present; row--) {
        offsets[row] = offsets[present];
        present -= bit_get(bitmap, row - 1);
    }
    for (; row >= 8 && row > present; row -= 8) {
        unsigned bits = bitmap[row / 8 - 1];
        int32_t end = offsets[present];
        for (size_t i = 0; bits == 0 && i < 8; i++)
            offsets[row - 7 + i] = end;
        for (size_t i = 0; bits != 0 && i < 8; i++) {
            offsets[row - i] = offsets[present];
            present -= bits >> (7 - i) & 1;
        }
    }
}

static size_t count_bits(const uint8_t *bitmap, size_t first, size_t count)
{
    return count_bits_body(bitmap, first, count);
}

ALWAYS_INLINE void dense_positions(uint32_t *out, uint64_t word, uint32_t base)
{
    typedef uint32_t four __attribute__((vector_size(16)));
    static const four set_bits[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                      {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                      {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    four bases = {base, base, base, base};
    for (int i = 0; i < 16; i++, word >>= 4, bases += 4) {
        four found = set_bits[word & 15] + bases;
        memcpy(out, &found, sizeof found);
        out += 0x4332322132212110U >> 4 * (word & 15) & 15;
    }
}

static size_t positions(uint32_t *out, const uint8_t *bitmap, size_t count, uint32_t base)
{
    return positions_body(out, bitmap, count, base, dense_positions);
}

static size_t ranks(uint32_t *out, const uint8_t *bitmap, const uint8_t *marks, size_t count,
                    uint32_t base)
{
    return rank_places(out, positions(out, marks, count, 0), bitmap, base);
}

static void levels_between(uint8_t *out, const uint8_t *levels, size_t count, uint8_t low,
                           uint8_t high)
{
    for (size_t i = 0; i < count; i += 64) {
        uint8_t within[64];
        for (size_t j = 0; j < 64; j++)
            within[j] = (uint8_t)(levels[i + j] - low) <= (uint8_t)(high - low);
        for (size_t j = 0; j < 8; j++)
            out[i / 8 + j] = bytes_to_bits(load_u64(within + 8 * j));
    }
}

static void interleave(uint8_t *out, const uint8_t *streams, size_t stride, size_t width,
                       size_t count)
{
    interleave_body(out, streams, stride, width, count);
}

static bool is_ascii(const uint8_t *bytes, size_t size)
{
    return is_ascii_body(bytes, size);
}

static bool is_utf8(const uint8_t *bytes, size_t size)
{
    return is_utf8_body(bytes, size);
}

static const kernels portable_kernels = {
    .tier = TIER_PORTABLE,
    .unpack = unpack,
    .largest = largest,
    .gather = portable_gather,
    .look_up = portable_look_up,
    .spread = portable_spread,
    .spread_offsets = portable_spread_offsets,
    .count_bits = count_bits,
    .positions = positions,
    .ranks = ranks,
    .levels_between = levels_between,
    .interleave = interleave,
    .is_ascii = is_ascii,
    .is_utf8 = is_utf8,
};

#ifdef __aarch64__
static const kernels neon_kernels = {
    .tier = TIER_NEON,
    .unpack = neon_unpack,
    .largest = largest,
    .gather = portable_gather,
    .look_up = portable_look_up,
    .spread = neon_spread,
    .spread_offsets = portable_spread_offsets,
    .count_bits = neon_count_bits,
    .positions = positions,
    .ranks = ranks,
    .levels_between = neon_levels_between,
    .interleave = interleave,
    .is_ascii = is_ascii,
    .is_utf8 = is_utf8,
};
#endif

#ifdef __x86_64__
static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vbmi") &&
           __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vpopcntdq");
}
#endif

static cpu_tier best_tier;

static void find_best_tier(void)
{
    const char *most = getenv("LAKESIFT_KERNELS");
    if (most && strcasecmp(most, "portable") == 0)
        return;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        best_tier =
            has_avx512() && !(most && strcasecmp(most, "avx2") == 0) ? TIER_AVX512 : TIER_AVX2;
#elif defined(__aarch64__)
    best_tier = TIER_NEON;
#endif
}

cpu_tier cpu_tier_choose(bool portable)
{
    static once_state once = ONCE_INIT;
    run_once(&once, find_best_tier);
    return portable ? TIER_PORTABLE : best_tier;
}

const kernels *kernels_for(cpu_tier tier)
{
#ifdef __x86_64__
    if (tier_has_avx2(tier))
        return tier == TIER_AVX512 ? &avx512_kernels : &avx2_kernels;
#elif defined(__aarch64__)
    if (tier == TIER_NEON)
        return &neon_kernels;
#endif
    (void)tier;
    return &portable_kernels;
}
