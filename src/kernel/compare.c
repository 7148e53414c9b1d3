#include "kernel/compare.h"

/* Packs 64 bytes that are 0 or 1 into a word. */
static uint64_t pack_flags(const uint8_t flags[64])
{
    uint64_t word = 0;
    for (size_t i = 0; i < 64; i += 8)
        word |= (load_u64(flags + i) * UINT64_C(0x0102040810204080) >> 56) << i;
    return word;
}

/* As FILL_BITS, in two steps, of which compilers vectorise the first on any CPU. */
#define FILL_BITS_BY_FLAGS(out, count, test)                                     \
    for (size_t first_ = 0; first_ < (count); first_ += 64) {                    \
        uint8_t flags_[64] = {0};                                                \
        for (size_t i = first_, end_ = MIN(first_ + 64, (count)); i < end_; i++) \
            flags_[i - first_] = (test);                                         \
        store_u64((out) + first_ / 8, pack_flags(flags_));                       \
    }

/* Modulo the width, one comparison of the distance from `low` tests both ends, signed or not. */
#define DEFINE_BETWEEN(name, type)                                                              \
    static void name(uint8_t *out, const void *values, size_t count, uint128 low, uint128 span) \
    {                                                                                           \
        FILL_BITS_BY_FLAGS(out, count,                                                          \
                           (type)(((const type *)values)[i] - (type)low) <= (type)span)         \
    }

DEFINE_BETWEEN(between_8, uint8_t)
DEFINE_BETWEEN(between_16, uint16_t)
DEFINE_BETWEEN(between_32, uint32_t)
DEFINE_BETWEEN(between_64, uint64_t)
DEFINE_BETWEEN(between_128, uint128)

static void integers_between(uint8_t *out, const void *values, size_t width, size_t count,
                             int128 low, int128 high)
{
    static void (*const by_width[])(uint8_t *, const void *, size_t, uint128, uint128) = {
        between_8, between_16, between_32, between_64, between_128};
    by_width[bits_needed(width) - 1](out, values, count, (uint128)low,
                                     (uint128)high - (uint128)low);
}

static void floats_between(uint8_t *out, const float *values, size_t count, float low, float high)
{
    FILL_BITS_BY_FLAGS(out, count, (values[i] >= low) & (values[i] <= high))
}

static void reals_between(uint8_t *out, const void *values, size_t width, size_t count, double low,
                          double high)
{
    const double *doubles = values;
    if (width == sizeof(float)) {
        floats_between(out, values, count, (float)low, (float)high);
        return;
    }
    FILL_BITS_BY_FLAGS(out, count, (doubles[i] >= low) & (doubles[i] <= high))
}

static const uint8_t *find(const uint8_t *text, const uint8_t *end, const uint8_t *needle,
                           size_t size)
{
    for (; (size_t)(end - text) >= size; text++) {
        text = memchr(text, needle[0], (size_t)(end - text) - size + 1);
        if (!text || (text[size - 1] == needle[size - 1] && memcmp(text, needle, size) == 0))
            return text;
    }
    return NULL;
}

const compare_kernels compare_portable = {integers_between, reals_between, find};

const compare_kernels *compare_kernels_for(cpu_tier tier)
{
#ifdef __x86_64__
    if (tier_has_avx2(tier))
        return &compare_avx2;
#elif defined(__aarch64__)
    if (tier == TIER_NEON)
        return &compare_neon;
#endif
    (void)tier;
    return &compare_portable;
}
