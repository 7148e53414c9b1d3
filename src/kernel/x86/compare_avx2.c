#include "kernel/compare.h"

#ifdef __x86_64__
#include <immintrin.h>

#define INLINE_AVX2 TARGET_AVX2 ALWAYS_INLINE

INLINE_AVX2 __m256i load(const uint8_t *bytes)
{
    return _mm256_loadu_si256((const __m256i *)bytes);
}

INLINE_AVX2 __m256i broadcast(uint64_t number, size_t width)
{
    return width == 1   ? _mm256_set1_epi8((char)number)
           : width == 2 ? _mm256_set1_epi16((short)number)
           : width == 4 ? _mm256_set1_epi32((int)number)
                        : _mm256_set1_epi64x((long long)number);
}

/* The bits of those of 32 values whose distance from `base` is above `limit`. */
INLINE_AVX2 uint32_t beyond(const uint8_t *values, size_t width, __m256i base, __m256i limit)
{
    if (width == 1)
        return (uint32_t)_mm256_movemask_epi8(
            _mm256_cmpgt_epi8(_mm256_sub_epi8(load(values), base), limit));
    if (width == 2) {
        __m256i a = _mm256_cmpgt_epi16(_mm256_sub_epi16(load(values), base), limit);
        __m256i b = _mm256_cmpgt_epi16(_mm256_sub_epi16(load(values + 32), base), limit);
        return (uint32_t)_mm256_movemask_epi8(
            _mm256_permute4x64_epi64(_mm256_packs_epi16(a, b), _MM_SHUFFLE(3, 1, 2, 0)));
    }
    uint32_t bits = 0;
    for (size_t i = 0; i < width; i++) {
        __m256i lanes = load(values + 32 * i);
        int part = width == 4 ? _mm256_movemask_ps(_mm256_castsi256_ps(
                                    _mm256_cmpgt_epi32(_mm256_sub_epi32(lanes, base), limit)))
                              : _mm256_movemask_pd(_mm256_castsi256_pd(
                                    _mm256_cmpgt_epi64(_mm256_sub_epi64(lanes, base), limit)));
        bits |= (uint32_t)part << (32 / width * i);
    }
    return bits;
}

/* AVX2 compares only as signed, so both sides get their top bit flipped. */
INLINE_AVX2 void narrow_between(uint8_t *out, const uint8_t *values, size_t width, size_t count,
                                uint64_t low, uint64_t span)
{
    uint64_t top = (uint64_t)1 << (8 * width - 1);
    __m256i base = broadcast(low ^ top, width), limit = broadcast(span ^ top, width);
    for (size_t i = 0; i < count; i += 32)
        store_u32(out + i / 8, ~beyond(values + i * width, width, base, limit));
}

/* Four 128-bit integers as their halves, the low ones with their top bit flipped. */
typedef struct halves {
    __m256i low, high;
} halves;

INLINE_AVX2 halves halves_of(int128 number)
{
    return (halves){broadcast((uint64_t)number ^ (uint64_t)INT64_MIN, 8),
                    broadcast((uint64_t)(number >> 64), 8)};
}

INLINE_AVX2 __m256i halves_greater(halves a, halves b)
{
    return _mm256_or_si256(
        _mm256_cmpgt_epi64(a.high, b.high),
        _mm256_and_si256(_mm256_cmpeq_epi64(a.high, b.high), _mm256_cmpgt_epi64(a.low, b.low)));
}

INLINE_AVX2 unsigned four_outside(const uint8_t *values, halves low, halves high)
{
    __m256i a = load(values), b = load(values + 32);
    halves four = {_mm256_xor_si256(_mm256_unpacklo_epi64(a, b), _mm256_set1_epi64x(INT64_MIN)),
                   _mm256_unpackhi_epi64(a, b)};
    __m256i outside = _mm256_or_si256(halves_greater(low, four), halves_greater(four, high));
    return (unsigned)_mm256_movemask_pd(
        _mm256_castsi256_pd(_mm256_permute4x64_epi64(outside, _MM_SHUFFLE(3, 1, 2, 0))));
}

TARGET_AVX2 static void wide_between(uint8_t *out, const uint8_t *values, size_t count, int128 low,
                                     int128 high)
{
    halves from = halves_of(low), to = halves_of(high);
    for (size_t i = 0; i < count / 8; i++, values += 128)
        out[i] =
            (uint8_t) ~(four_outside(values, from, to) | four_outside(values + 64, from, to) << 4);
}

TARGET_AVX2 static void integers_between(uint8_t *out, const void *values, size_t width,
                                         size_t count, int128 low, int128 high)
{
    size_t whole = count / 64 * 64;
    uint64_t span = (uint64_t)high - (uint64_t)low;
    if (width == 1)
        narrow_between(out, values, 1, whole, (uint64_t)low, span);
    else if (width == 2)
        narrow_between(out, values, 2, whole, (uint64_t)low, span);
    else if (width == 4)
        narrow_between(out, values, 4, whole, (uint64_t)low, span);
    else if (width == 8)
        narrow_between(out, values, 8, whole, (uint64_t)low, span);
    else
        wide_between(out, values, whole, low, high);
    compare_portable.integers_between(out + whole / 8, (const uint8_t *)values + whole * width,
                                      width, count - whole, low, high);
}

INLINE_AVX2 int eight_floats_between(const float *values, __m256 low, __m256 high)
{
    __m256 lanes = _mm256_loadu_ps(values);
    return _mm256_movemask_ps(_mm256_and_ps(_mm256_cmp_ps(lanes, low, _CMP_GE_OQ),
                                            _mm256_cmp_ps(lanes, high, _CMP_LE_OQ)));
}

INLINE_AVX2 int four_doubles_between(const double *values, __m256d low, __m256d high)
{
    __m256d lanes = _mm256_loadu_pd(values);
    return _mm256_movemask_pd(_mm256_and_pd(_mm256_cmp_pd(lanes, low, _CMP_GE_OQ),
                                            _mm256_cmp_pd(lanes, high, _CMP_LE_OQ)));
}

TARGET_AVX2 static void reals_between(uint8_t *out, const void *values, size_t width, size_t count,
                                      double low, double high)
{
    size_t whole = count / 64 * 64;
    if (width == sizeof(float)) {
        __m256 from = _mm256_set1_ps((float)low), to = _mm256_set1_ps((float)high);
        for (size_t i = 0; i < whole; i += 8)
            out[i / 8] = (uint8_t)eight_floats_between((const float *)values + i, from, to);
    } else {
        const double *doubles = values;
        __m256d from = _mm256_set1_pd(low), to = _mm256_set1_pd(high);
        for (size_t i = 0; i < whole; i += 8)
            out[i / 8] = (uint8_t)(four_doubles_between(doubles + i, from, to) |
                                   four_doubles_between(doubles + i + 4, from, to) << 4);
    }
    compare_portable.reals_between(out + whole / 8, (const uint8_t *)values + whole * width, width,
                                   count - whole, low, high);
}

/* The needle's first, middle and last bytes pick the places worth comparing. */
typedef struct needle_probe {
    __m256i first, middle, last;
    size_t size;
} needle_probe;

INLINE_AVX2 uint64_t probe_places(const needle_probe *needle, const uint8_t *text)
{
    __m256i first = _mm256_cmpeq_epi8(load(text), needle->first);
    __m256i middle = _mm256_cmpeq_epi8(load(text + needle->size / 2), needle->middle);
    __m256i last = _mm256_cmpeq_epi8(load(text + needle->size - 1), needle->last);
    return (uint32_t)_mm256_movemask_epi8(_mm256_and_si256(_mm256_and_si256(first, middle), last));
}

TARGET_AVX2 static const uint8_t *find(const uint8_t *text, const uint8_t *end,
                                       const uint8_t *needle, size_t size)
{
    needle_probe ends = {broadcast(needle[0], 1), broadcast(needle[size / 2], 1),
                         broadcast(needle[size - 1], 1), size};
    for (; (size_t)(end - text) >= size + 63; text += 64) {
        uint64_t places = probe_places(&ends, text) | probe_places(&ends, text + 32) << 32;
        for (; places; places &= places - 1) {
            const uint8_t *at = text + __builtin_ctzll(places);
            if (size <= 3 || memcmp(at, needle, size) == 0)
                return at;
        }
    }
    return compare_portable.find(text, end, needle, size);
}

const compare_kernels compare_avx2 = {integers_between, reals_between, find};
#endif
