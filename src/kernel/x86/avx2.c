#include "kernel/bodies.h"
#include "kernel/byte_table.h"

#ifdef __x86_64__
#include <immintrin.h>

TARGET_AVX2 static void unpack(uint32_t *out, const uint8_t *packed, unsigned width, size_t count)
{
    if (width > WIDEST_IN_LANE) {
        unpack_body(out, packed, width, count);
        return;
    }
    int upper = (int)(width / 2); /* the byte at which the fifth value starts */
    __m256i bits =
        _mm256_sub_epi32(_mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                            _mm256_set1_epi32((int)width)),
                         _mm256_set_m128i(_mm_set1_epi32(8 * upper), _mm_setzero_si128()));
    __m256i bytes =
        _mm256_add_epi32(_mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi8(1)),
                         _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((int)low_bits(width));
    for (size_t i = 0; i < count; i += 8, packed += width) {
        __m256i raw = _mm256_loadu2_m128i((const void *)(packed + upper), (const void *)packed);
        __m256i lanes = _mm256_srlv_epi32(_mm256_shuffle_epi8(raw, bytes), shifts);
        _mm256_storeu_si256((void *)(out + i), _mm256_and_si256(lanes, mask));
    }
}

/* Two groups of eight levels, `first` and the next but one, in 16 bits each. */
TARGET_AVX2 ALWAYS_INLINE __m256i widen_levels(__m256i packed, size_t first, size_t width)
{
    uint16_t bytes[16];
    uint16_t factors[16];
    for (size_t i = 0; i < 16; i++) {
        size_t bit = (8 * first + i + i / 8 * 8) * width;
        bytes[i] = (uint16_t)(bit / 8 * 0x0101 + 0x0100);
        factors[i] = (uint16_t)(256 >> bit % 8);
    }
    __m256i pairs = _mm256_shuffle_epi8(packed, _mm256_loadu_si256((const void *)bytes));
    __m256i on_top = _mm256_mullo_epi16(pairs, _mm256_loadu_si256((const void *)factors));
    return _mm256_srli_epi16(on_top, 8);
}

/* The width is a constant, of at most 3. */
TARGET_AVX2 ALWAYS_INLINE void make_levels(uint8_t *out, const uint8_t *data, size_t if_packed,
                                           size_t width)
{
    __m256i repeated = _mm256_set1_epi8((char)(*data & ~if_packed));
    __m256i mask = _mm256_set1_epi8((char)(low_bits(width) & if_packed));
    for (size_t i = 0; i < 64; i += 32, data += 4 * width) {
        __m256i packed = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)data));
        __m256i levels =
            _mm256_packus_epi16(widen_levels(packed, 0, width), widen_levels(packed, 1, width));
        _mm256_storeu_si256((void *)(out + i),
                            _mm256_or_si256(_mm256_and_si256(levels, mask), repeated));
    }
}

TARGET_AVX2 static size_t expand_runs(uint8_t *out, size_t room, const uint8_t **runs,
                                      const uint8_t *end, unsigned width)
{
    if (width == 1)
        return expand_runs_body(out, room, runs, end, 1, make_levels);
    if (width == 2)
        return expand_runs_body(out, room, runs, end, 2, make_levels);
    return width == 3 ? expand_runs_body(out, room, runs, end, 3, make_levels) : 0;
}

TARGET_AVX2 static uint32_t largest(const uint32_t *numbers, size_t count)
{
    return largest_body(numbers, count);
}

/* The table, as bits, lies in `registers` registers. */
TARGET_AVX2 ALWAYS_INLINE void look_up_in_registers(uint8_t *out, const uint8_t *bits,
                                                    size_t registers, const uint32_t *codes,
                                                    size_t count)
{
    __m256i words[4];
    for (size_t i = 0; i < registers; i++)
        words[i] = _mm256_loadu_si256((const void *)(bits + 32 * i));
    for (size_t i = 0; i < count; i += 8) {
        __m256i code = _mm256_loadu_si256((const void *)(codes + i));
        __m256i index = _mm256_srli_epi32(code, 5);
        __m256i word = _mm256_permutevar8x32_epi32(words[0], index);
        for (size_t next = 1; next < registers; next++)
            word =
                _mm256_blendv_epi8(word, _mm256_permutevar8x32_epi32(words[next], index),
                                   _mm256_cmpgt_epi32(index, _mm256_set1_epi32(8 * (int)next - 1)));
        __m256i on_top = _mm256_sllv_epi32(word, _mm256_andnot_si256(code, _mm256_set1_epi32(31)));
        out[i / 8] = (uint8_t)_mm256_movemask_ps(_mm256_castsi256_ps(on_top));
    }
}

TARGET_AVX2 static void look_up(uint8_t *out, const uint8_t *table, size_t size,
                                const uint32_t *codes, size_t count)
{
    enum { PER_REGISTER = 256, MOST = 4 * PER_REGISTER };
    uint8_t bits[MOST / 8] = {0};
    if (size > MOST || size > 16 * count) {
        portable_look_up(out, table, size, codes, count);
        return;
    }
    for (size_t i = 0; i < size; i += 32) {
        __m256i answers = _mm256_loadu_si256((const void *)(table + i));
        store_u32(bits + i / 8, (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(answers, 7)));
    }
    if (size <= PER_REGISTER)
        look_up_in_registers(out, bits, 1, codes, count);
    else
        look_up_in_registers(out, bits, MOST / PER_REGISTER, codes, count);
}

/* Spreads the 32-bit lanes at `from` over the set bits of `lanes`. */
TARGET_AVX2 ALWAYS_INLINE void spread_lanes(uint8_t *to, const uint8_t *from, uint8_t lanes)
{
    uint64_t set = bits_to_bytes(lanes);
    __m256i sources = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)(set * 0x0101010101010100U)));
    __m256i keep = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128((int64_t)(set * 0xff)));
    __m256i moved = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const void *)from), sources);
    _mm256_storeu_si256((void *)to, _mm256_and_si256(moved, keep));
}

/* The same for eight values of one or two bytes. */
TARGET_AVX2 ALWAYS_INLINE void spread_narrow(uint8_t *to, const uint8_t *from, uint8_t lanes,
                                             size_t width)
{
    uint64_t set = bits_to_bytes(lanes);
    uint64_t firsts = set * 0x0101010101010100U * width | (set ^ 0x0101010101010101U) << 7;
    __m128i sources = _mm_cvtsi64_si128((int64_t)firsts);
    if (width == 1) {
        _mm_storeu_si64(to, _mm_shuffle_epi8(_mm_loadu_si64(from), sources));
    } else {
        sources = _mm_or_si128(_mm_unpacklo_epi8(sources, sources), _mm_set1_epi16(0x0100));
        _mm_storeu_si128((void *)to,
                         _mm_shuffle_epi8(_mm_loadu_si128((const void *)from), sources));
    }
}

TARGET_AVX2 ALWAYS_INLINE void spread_vectors(uint8_t *values, size_t width, size_t present,
                                              const uint8_t *bitmap, size_t count)
{
    static const uint8_t doubled[16] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
                                        0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};
    spread_width(values, width, present, bitmap, count / 8 * 8, count);
    present -= count_bits_body(bitmap, count / 8 * 8, count % 8);
    for (size_t byte = count / 8; byte-- > 0;) {
        uint8_t bits = bitmap[byte];
        uint8_t *to = values + 8 * byte * width;
        if (width == 8) {
            present -= (size_t)__builtin_popcount(bits >> 4);
            spread_lanes(to + 32, values + present * width, doubled[bits >> 4]);
            bits &= 15;
        }
        present -= (size_t)__builtin_popcount(bits);
        if (width < 4)
            spread_narrow(to, values + present * width, bits, width);
        else
            spread_lanes(to, values + present * width, width == 8 ? doubled[bits] : bits);
    }
}

TARGET_AVX2 static void spread(void *values, size_t width, size_t present, const uint8_t *bitmap,
                               size_t count)
{
    if (width == 1)
        spread_vectors(values, 1, present, bitmap, count);
    else if (width == 2)
        spread_vectors(values, 2, present, bitmap, count);
    else if (width == 4)
        spread_vectors(values, 4, present, bitmap, count);
    else if (width == 8)
        spread_vectors(values, 8, present, bitmap, count);
    else
        portable_spread(values, width, present, bitmap, count);
}

TARGET_AVX2 static size_t count_bits(const uint8_t *bitmap, size_t first, size_t count)
{
    return count_bits_body(bitmap, first, count);
}

#define PLACE_IF_SET(bits, i) \
    ((uint64_t)((bits) >> (i)&1) * (i) << 8 * __builtin_popcount((bits) % (1 << (i))))
#define SET_PLACES(bits)                                                     \
    (PLACE_IF_SET(bits, 1) | PLACE_IF_SET(bits, 2) | PLACE_IF_SET(bits, 3) | \
     PLACE_IF_SET(bits, 4) | PLACE_IF_SET(bits, 5) | PLACE_IF_SET(bits, 6) | \
     PLACE_IF_SET(bits, 7))

TARGET_AVX2 ALWAYS_INLINE void dense_positions(uint32_t *out, uint64_t word, uint32_t base)
{
    static const uint64_t set_places[256] = {EACH_BYTE(SET_PLACES)};
    __m256i bases = _mm256_set1_epi32((int)base);
    for (int i = 0; i < 8; i++, word >>= 8) {
        __m256i places = _mm256_cvtepu8_epi32(_mm_loadu_si64(&set_places[word & 255]));
        _mm256_storeu_si256((void *)out, _mm256_add_epi32(places, bases));
        out += __builtin_popcount((unsigned)word & 255);
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
    }
}

TARGET_AVX2 static size_t positions(uint32_t *out, const uint8_t *bitmap, size_t count,
                                    uint32_t base)
{
    return positions_body(out, bitmap, count, base, dense_positions);
}

TARGET_AVX2 static size_t ranks(uint32_t *out, const uint8_t *bitmap, const uint8_t *marks,
                                size_t count, uint32_t base)
{
    return rank_places(out, positions(out, marks, count, 0), bitmap, base);
}

TARGET_AVX2 static void levels_between(uint8_t *out, const uint8_t *levels, size_t count,
                                       uint8_t low, uint8_t high)
{
    __m256i lows = _mm256_set1_epi8((char)low);
    __m256i span = _mm256_set1_epi8((char)(high - low));
    for (size_t i = 0; i < count; i += 32) {
        __m256i above = _mm256_sub_epi8(_mm256_loadu_si256((const void *)(levels + i)), lows);
        __m256i within = _mm256_cmpeq_epi8(_mm256_min_epu8(above, span), above);
        store_u32(out + i / 8, (uint32_t)_mm256_movemask_epi8(within));
    }
}

TARGET_AVX2 static void interleave(uint8_t *out, const uint8_t *streams, size_t stride,
                                   size_t width, size_t count)
{
    interleave_body(out, streams, stride, width, count);
}

TARGET_AVX2 static bool is_ascii(const uint8_t *bytes, size_t size)
{
    return is_ascii_body(bytes, size);
}

TARGET_AVX2 static bool is_utf8(const uint8_t *bytes, size_t size)
{
    return is_utf8_body(bytes, size);
}

/* Gather instructions are no faster than scalar loads on most CPUs, so that stays portable. */
const kernels avx2_kernels = {
    .tier = TIER_AVX2,
    .unpack = unpack,
    .expand_runs = expand_runs,
    .largest = largest,
    .gather = portable_gather,
    .look_up = look_up,
    .spread = spread,
    .spread_offsets = portable_spread_offsets,
    .count_bits = count_bits,
    .positions = positions,
    .ranks = ranks,
    .levels_between = levels_between,
    .interleave = interleave,
    .is_ascii = is_ascii,
    .is_utf8 = is_utf8,
};
#endif
