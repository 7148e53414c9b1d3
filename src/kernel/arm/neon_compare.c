#include "kernel/compare.h"

#ifdef __aarch64__
#include "kernel/arm/neon.h"

/* The ends of a range, or its low end and its span, in every lane. */
typedef struct limits {
    uint8x16_t low, high;
} limits;

typedef enum { AS_INTEGERS, AS_REALS } lane_kind;

/* All ones in each lane, of `width` bytes, that is within the limits. */
ALWAYS_INLINE uint8x16_t test_lanes(const uint8_t *values, size_t width, lane_kind kind,
                                    limits ends)
{
    uint8x16_t lanes = vld1q_u8(values);
#define ARE_REALS_WITHIN(type) \
    (uint8x16_t)(((type)lanes >= (type)ends.low) & ((type)lanes <= (type)ends.high))
#define ARE_INTEGERS_WITHIN(type) (uint8x16_t)((type)lanes - (type)ends.low <= (type)ends.high)
    if (kind == AS_REALS)
        return width == 4 ? ARE_REALS_WITHIN(float32x4_t) : ARE_REALS_WITHIN(float64x2_t);
    if (width <= 2)
        return width == 1 ? ARE_INTEGERS_WITHIN(uint8x16_t) : ARE_INTEGERS_WITHIN(uint16x8_t);
    return width == 4 ? ARE_INTEGERS_WITHIN(uint32x4_t) : ARE_INTEGERS_WITHIN(uint64x2_t);
}

/* Tests 16 values, and halves the lanes' width until each has one byte. */
ALWAYS_INLINE uint8x16_t test_sixteen(const uint8_t *values, size_t width, lane_kind kind,
                                      limits ends)
{
    uint8x16_t parts[8];
    for (size_t i = 0; i < width; i++)
        parts[i] = test_lanes(values + 16 * i, width, kind, ends);
    for (size_t count = width / 2; count > 0; count /= 2) {
        for (size_t i = 0; i < count; i++)
            parts[i] = vuzp1q_u8(parts[2 * i], parts[2 * i + 1]);
    }
    return parts[0];
}

ALWAYS_INLINE void test_words(uint8_t *out, const uint8_t *values, size_t width, size_t count,
                              lane_kind kind, limits ends)
{
    for (size_t i = 0; i < count; i += 64) {
        uint8x16_t within[4];
        for (size_t j = 0; j < 4; j++)
            within[j] = test_sixteen(values + (i + 16 * j) * width, width, kind, ends);
        store_u64(out + i / 8, lanes_to_bits(within));
    }
}

static uint8x16_t broadcast(uint64_t number, size_t width)
{
    uint64_t lane = low_bits(8 * width);
    return vreinterpretq_u8_u64(vdupq_n_u64((number & lane) * (UINT64_MAX / lane)));
}

/* NEON has no 128-bit lanes, so those values take the portable form. */
static void integers_between(uint8_t *out, const void *values, size_t width, size_t count,
                             int128 low, int128 high)
{
    size_t whole = width <= 8 ? count / 64 * 64 : 0;
    limits ends = {broadcast((uint64_t)low, width),
                   broadcast((uint64_t)high - (uint64_t)low, width)};
    if (width == 1)
        test_words(out, values, 1, whole, AS_INTEGERS, ends);
    else if (width == 2)
        test_words(out, values, 2, whole, AS_INTEGERS, ends);
    else if (width == 4)
        test_words(out, values, 4, whole, AS_INTEGERS, ends);
    else
        test_words(out, values, 8, whole, AS_INTEGERS, ends);
    compare_portable.integers_between(out + whole / 8, (const uint8_t *)values + whole * width,
                                      width, count - whole, low, high);
}

static void reals_between(uint8_t *out, const void *values, size_t width, size_t count, double low,
                          double high)
{
    size_t whole = count / 64 * 64;
    if (width == sizeof(float)) {
        limits ends = {(uint8x16_t)vdupq_n_f32((float)low), (uint8x16_t)vdupq_n_f32((float)high)};
        test_words(out, values, 4, whole, AS_REALS, ends);
    } else {
        limits ends = {(uint8x16_t)vdupq_n_f64(low), (uint8x16_t)vdupq_n_f64(high)};
        test_words(out, values, 8, whole, AS_REALS, ends);
    }
    compare_portable.reals_between(out + whole / 8, (const uint8_t *)values + whole * width, width,
                                   count - whole, low, high);
}

ALWAYS_INLINE uint8x16_t has_byte(const uint8_t *text, const uint8_t *needle, size_t place)
{
    return vceqq_u8(vld1q_u8(text + place), vdupq_n_u8(needle[place]));
}

/* The needle's first, middle and last bytes pick the places worth comparing. */
static const uint8_t *find(const uint8_t *text, const uint8_t *end, const uint8_t *needle,
                           size_t size)
{
    for (; (size_t)(end - text) >= size + 63; text += 64) {
        uint8x16_t hits[4];
        for (size_t j = 0; j < 4; j++) {
            const uint8_t *part = text + 16 * j;
            hits[j] = has_byte(part, needle, 0) & has_byte(part, needle, size / 2) &
                      has_byte(part, needle, size - 1);
        }
        for (uint64_t places = lanes_to_bits(hits); places; places &= places - 1) {
            const uint8_t *at = text + __builtin_ctzll(places);
            if (size <= 3 || memcmp(at, needle, size) == 0)
                return at;
        }
    }
    return compare_portable.find(text, end, needle, size);
}

const compare_kernels compare_neon = {integers_between, reals_between, find};
#endif
