/* The kernels for CPUs that can compress and permute bytes: Ice Lake, Zen 4 and later. */
#include "kernel/bodies.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET_AVX512                                                                      \
    __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512vl,avx512dq," \
                          "avx512vbmi,avx512vbmi2,avx512vpopcntdq")))
#define INLINE_AVX512 TARGET_AVX512 ALWAYS_INLINE

INLINE_AVX512 __m512i lane_numbers(void)
{
    return _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
}

INLINE_AVX512 __m512i byte_numbers(void)
{
    return _mm512_add_epi32(_mm512_mullo_epi32(lane_numbers(), _mm512_set1_epi8(4)),
                            _mm512_set1_epi32(0x03020100));
}

/* Lane i counts the set bits of `bits` below bit i + `shift`. */
INLINE_AVX512 __m512i bits_before(uint16_t bits, unsigned shift)
{
    __m512i from = _mm512_sllv_epi32(_mm512_set1_epi32((int)(UINT32_MAX << shift)), lane_numbers());
    return _mm512_popcnt_epi32(_mm512_andnot_si512(from, _mm512_set1_epi32(bits)));
}

static inline uint16_t sixteen_bits(const uint8_t *bitmap, size_t first)
{
    return (uint16_t)load_u32(bitmap + first / 8);
}

TARGET_AVX512 static void unpack(uint32_t *out, const uint8_t *packed, unsigned width, size_t count)
{
    if (width > WIDEST_IN_LANE) {
        unpack_body(out, packed, width, count);
        return;
    }
    __m512i bits = _mm512_mullo_epi16(lane_numbers(), _mm512_set1_epi32((int)width));
    __m512i bytes =
        _mm512_add_epi32(_mm512_mullo_epi32(_mm512_srli_epi32(bits, 3), _mm512_set1_epi8(1)),
                         _mm512_set1_epi32(0x03020100));
    __m512i shifts = _mm512_and_si512(bits, _mm512_set1_epi32(7));
    __m512i mask = _mm512_set1_epi32((int)low_bits(width));
    for (size_t i = 0; i < count; i += 16, packed += (size_t)2 * width) {
        __m512i lanes = _mm512_permutexvar_epi8(bytes, _mm512_loadu_si512(packed));
        _mm512_storeu_si512(out + i, _mm512_and_si512(_mm512_srlv_epi32(lanes, shifts), mask));
    }
}

INLINE_AVX512 void make_levels(uint8_t *out, const uint8_t *data, size_t if_packed, size_t width)
{
    __m512i eighth = _mm512_and_si512(byte_numbers(), _mm512_set1_epi8(7));
    __m512i group = _mm512_srli_epi16(_mm512_xor_si512(byte_numbers(), eighth), 3);
    __m512i widths = _mm512_set1_epi16((short)width);
    __m512i bytes = _mm512_add_epi8(_mm512_mullo_epi16(group, widths), eighth);
    __m512i groups = _mm512_permutexvar_epi8(bytes, _mm512_loadu_si512(data));
    __m512i levels = _mm512_multishift_epi64_epi8(_mm512_mullo_epi16(eighth, widths), groups);
    levels = _mm512_and_si512(levels, _mm512_set1_epi8((char)low_bits(width)));
    _mm512_storeu_si512(out,
                        _mm512_mask_mov_epi8(_mm512_set1_epi8((char)*data), if_packed, levels));
}

TARGET_AVX512 static size_t expand_runs(uint8_t *out, size_t room, const uint8_t **runs,
                                        const uint8_t *end, unsigned width)
{
    if (width == 1)
        return expand_runs_body(out, room, runs, end, 1, make_levels);
    if (width == 2)
        return expand_runs_body(out, room, runs, end, 2, make_levels);
    return expand_runs_body(out, room, runs, end, width, make_levels);
}

TARGET_AVX512 static uint32_t largest(const uint32_t *numbers, size_t count)
{
    __m512i even = _mm512_setzero_si512();
    __m512i odd = even;
    size_t i = 0;
    for (; i + 32 <= count; i += 32) {
        even = _mm512_max_epu32(even, _mm512_loadu_si512(numbers + i));
        odd = _mm512_max_epu32(odd, _mm512_loadu_si512(numbers + i + 16));
    }
    for (; i < count; i += 16)
        even = _mm512_max_epu32(
            even, _mm512_maskz_loadu_epi32((__mmask16)low_bits(count - i), numbers + i));
    return _mm512_reduce_max_epu32(_mm512_max_epu32(even, odd));
}

/* The table, as bits, lies in `pairs` pairs of registers. */
INLINE_AVX512 void look_up_in_registers(uint8_t *out, const uint8_t *bits, size_t pairs,
                                        const uint32_t *codes, size_t count)
{
    __m512i words[8];
    for (size_t i = 0; i < 2 * pairs; i++)
        words[i] = _mm512_loadu_si512(bits + 64 * i);
    for (size_t i = 0; i < count; i += 16) {
        __m512i code = _mm512_loadu_si512(codes + i);
        __m512i index = _mm512_srli_epi32(code, 5);
        __m512i word = _mm512_permutex2var_epi32(words[0], index, words[1]);
        for (size_t pair = 1; pair < pairs; pair++)
            word = _mm512_mask_mov_epi32(
                word, _mm512_cmpge_epu32_mask(index, _mm512_set1_epi32(32 * (int)pair)),
                _mm512_permutex2var_epi32(words[2 * pair], index, words[2 * pair + 1]));
        uint16_t found =
            _mm512_test_epi32_mask(_mm512_rorv_epi32(word, code), _mm512_set1_epi32(1));
        memcpy(out + i / 8, &found, sizeof found);
    }
}

TARGET_AVX512 static void look_up(uint8_t *out, const uint8_t *table, size_t size,
                                  const uint32_t *codes, size_t count)
{
    enum { PER_PAIR = 1024, MOST = 4 * PER_PAIR };
    uint8_t bits[MOST / 8] = {0};
    if (size > MOST || size > 32 * count) {
        portable_look_up(out, table, size, codes, count);
        return;
    }
    for (size_t i = 0; i < size; i += 64) {
        __m512i answers = _mm512_loadu_si512(table + i);
        store_u64(bits + i / 8, _mm512_test_epi8_mask(answers, answers));
    }
    if (size <= PER_PAIR)
        look_up_in_registers(out, bits, 1, codes, count);
    else
        look_up_in_registers(out, bits, MOST / PER_PAIR, codes, count);
}

/* Moves the first values of `width` bytes to the places that are set in `bits`. */
INLINE_AVX512 __m512i expand(__m512i values, size_t width, uint64_t bits)
{
    if (width == 16)
        bits = 3 * ((bits & 1) | (bits & 2) << 1 | (bits & 4) << 2 | (bits & 8) << 3);
    return width == 1   ? _mm512_maskz_expand_epi8(bits, values)
           : width == 2 ? _mm512_maskz_expand_epi16((__mmask32)bits, values)
           : width == 4 ? _mm512_maskz_expand_epi32((__mmask16)bits, values)
                        : _mm512_maskz_expand_epi64((__mmask8)bits, values);
}

/* From the end, so that no value is overwritten before it has moved. */
INLINE_AVX512 void spread_vectors(uint8_t *values, size_t width, size_t present,
                                  const uint8_t *bitmap, size_t count)
{
    size_t lanes = 64 / width;
    for (size_t end = round_up(count, lanes); end > 0; end -= lanes) {
        size_t first = end - lanes;
        uint64_t bits =
            _bzhi_u64(load_u64(bitmap + first / 8) >> first % 8, MIN(lanes, count - first));
        present -= (size_t)__builtin_popcountll(bits);
        _mm512_storeu_si512(values + first * width,
                            expand(_mm512_loadu_si512(values + present * width), width, bits));
    }
}

TARGET_AVX512 static void spread(void *values, size_t width, size_t present, const uint8_t *bitmap,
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
    else if (width == 16)
        spread_vectors(values, 16, present, bitmap, count);
    else
        portable_spread(values, width, present, bitmap, count);
}

TARGET_AVX512 static void spread_offsets(int32_t *offsets, size_t present, const uint8_t *bitmap,
                                         size_t count)
{
    for (size_t end = round_up(count, 16); end > 0; end -= 16) {
        size_t first = end - 16;
        uint16_t bits = (uint16_t)(sixteen_bits(bitmap, first) & low_bits(count - first));
        present -= (size_t)__builtin_popcount(bits);
        __m512i ends =
            _mm512_permutex2var_epi32(_mm512_loadu_si512(offsets + present), bits_before(bits, 1),
                                      _mm512_set1_epi32(offsets[present + 16]));
        _mm512_storeu_si512(offsets + first + 1, ends);
    }
}

TARGET_AVX512 static size_t count_bits(const uint8_t *bitmap, size_t first, size_t count)
{
    return count_bits_body(bitmap, first, count);
}

INLINE_AVX512 void store_places(uint32_t *out, __m128i places, __m512i base)
{
    _mm512_storeu_si512(out, _mm512_add_epi32(_mm512_cvtepu8_epi32(places), base));
}

TARGET_AVX512 static size_t positions(uint32_t *out, const uint8_t *bitmap, size_t count,
                                      uint32_t base)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i += 64, base += 64) {
        uint64_t word = load_u64(bitmap + i / 8) & low_bits(count - i);
        size_t set = (size_t)__builtin_popcountll(word);
        __m512i places = _mm512_maskz_compress_epi8(word, byte_numbers());
        __m512i bases = _mm512_set1_epi32((int)base);
        store_places(out + found, _mm512_castsi512_si128(places), bases);
        store_places(out + found + 16, _mm512_extracti32x4_epi32(places, 1), bases);
        if (set > 32) {
            store_places(out + found + 32, _mm512_extracti32x4_epi32(places, 2), bases);
            store_places(out + found + 48, _mm512_extracti32x4_epi32(places, 3), bases);
        }
        found += set;
    }
    return found;
}

TARGET_AVX512 static size_t ranks(uint32_t *out, const uint8_t *bitmap, const uint8_t *marks,
                                  size_t count, uint32_t base)
{
    if (count_bits(marks, 0, count) < count / 16)
        return rank_places(out, positions(out, marks, count, 0), bitmap, base);
    size_t found = 0;
    for (size_t i = 0; i < count; i += 16) {
        uint16_t bits = sixteen_bits(bitmap, i);
        uint16_t marked = (uint16_t)(sixteen_bits(marks, i) & low_bits(count - i));
        __m512i all = _mm512_add_epi32(bits_before(bits, 0), _mm512_set1_epi32((int)base));
        _mm512_storeu_si512(out + found, _mm512_maskz_compress_epi32(marked, all));
        found += (size_t)__builtin_popcount(marked);
        base += (uint32_t)__builtin_popcount(bits);
    }
    return found;
}

TARGET_AVX512 static void levels_between(uint8_t *out, const uint8_t *levels, size_t count,
                                         uint8_t low, uint8_t high)
{
    __m512i lows = _mm512_set1_epi8((char)low);
    __m512i span = _mm512_set1_epi8((char)(high - low));
    for (size_t i = 0; i < count; i += 64)
        store_u64(out + i / 8, _mm512_cmple_epu8_mask(
                                   _mm512_sub_epi8(_mm512_loadu_si512(levels + i), lows), span));
}

TARGET_AVX512 static void interleave(uint8_t *out, const uint8_t *streams, size_t stride,
                                     size_t width, size_t count)
{
    interleave_body(out, streams, stride, width, count);
}

TARGET_AVX512 static bool is_ascii(const uint8_t *bytes, size_t size)
{
    return is_ascii_body(bytes, size);
}

/* A table by the last six bits of a leading byte. */
INLINE_AVX512 __m512i set_entry(__m512i table, uint8_t lead, uint8_t entry)
{
    return _mm512_mask_set1_epi8(table, (uint64_t)1 << (lead & 63), (char)entry);
}

/* Bit 7 of each byte is whether the one `back` places before `at` is at least `lead`. */
INLINE_AVX512 __m512i follows_lead(const uint8_t *at, size_t back, uint8_t lead)
{
    return _mm512_subs_epu8(_mm512_loadu_si512(at - back), _mm512_set1_epi8((char)(lead - 0x80)));
}

TARGET_AVX512 static bool is_utf8(const uint8_t *bytes, size_t size)
{
    /* What may follow each leading byte. Nothing may follow 0xc0, 0xc1, or those past 0xf4. */
    __m512i lowest = set_entry(set_entry(_mm512_set1_epi8((char)0x80), 0xe0, 0xa0), 0xf0, 0x90);
    __m512i highest = _mm512_maskz_set1_epi8(low_bits(0xf5 & 63) & ~low_bits(2), (char)0xbf);
    highest = set_entry(set_entry(highest, 0xed, 0x9f), 0xf4, 0x8f);
    __m512i broken = _mm512_setzero_si512();
    __m512i out_of_range = broken;
    size_t i = 3;
    for (; i + 64 <= size; i += 64) {
        const uint8_t *at = bytes + i;
        __m512i byte = _mm512_loadu_si512(at);
        __m512i before = _mm512_loadu_si512(at - 1);
        __m512i after_lead = follows_lead(at, 1, 0xc0);
        __m512i must_continue = after_lead | follows_lead(at, 2, 0xe0) | follows_lead(at, 3, 0xf0);
        broken |= must_continue ^ (byte & ~_mm512_add_epi8(byte, byte));
        __m512i excess = _mm512_subs_epu8(_mm512_permutexvar_epi8(before, lowest), byte) |
                         _mm512_subs_epu8(byte, _mm512_permutexvar_epi8(before, highest));
        out_of_range = _mm512_mask_max_epu8(out_of_range, _mm512_movepi8_mask(after_lead),
                                            out_of_range, excess);
    }
    /* The loop sees a bad leading byte only from the byte after it, so its last is checked again.
     */
    return !_mm512_movepi8_mask(broken) && !_mm512_test_epi8_mask(out_of_range, out_of_range) &&
           is_utf8_from(bytes, MAX(i - 1, 3), size);
}

const kernels avx512_kernels = {
    .tier = TIER_AVX512,
    .unpack = unpack,
    .expand_runs = expand_runs,
    .largest = largest,
    .gather = portable_gather,
    .look_up = look_up,
    .spread = spread,
    .spread_offsets = spread_offsets,
    .count_bits = count_bits,
    .positions = positions,
    .ranks = ranks,
    .levels_between = levels_between,
    .interleave = interleave,
    .is_ascii = is_ascii,
    .is_utf8 = is_utf8,
};
#endif
