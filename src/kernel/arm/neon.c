#include "kernel/bodies.h"

#ifdef __aarch64__
#include "kernel/arm/neon.h"

/* Picks four values out of 16 bytes. */
typedef struct lane_picker {
    uint8x16_t bytes;
    int32x4_t shifts;
} lane_picker;

static lane_picker picker_for(unsigned first_bit, unsigned width)
{
    uint32x4_t bits = vmlaq_n_u32(vdupq_n_u32(first_bit), (uint32x4_t){0, 1, 2, 3}, width);
    uint32x4_t bytes = vmlaq_n_u32(vdupq_n_u32(0x03020100), vshrq_n_u32(bits, 3), 0x01010101);
    return (lane_picker){vreinterpretq_u8_u32(bytes),
                         vnegq_s32(vreinterpretq_s32_u32(vandq_u32(bits, vdupq_n_u32(7))))};
}

ALWAYS_INLINE uint32x4_t pick(const uint8_t *packed, lane_picker picker, uint32x4_t mask)
{
    uint32x4_t lanes = vreinterpretq_u32_u8(vqtbl1q_u8(vld1q_u8(packed), picker.bytes));
    return vandq_u32(vshlq_u32(lanes, picker.shifts), mask);
}

void neon_unpack(uint32_t *out, const uint8_t *packed, unsigned width, size_t count)
{
    if (width > WIDEST_IN_LANE) {
        unpack_body(out, packed, width, count);
        return;
    }
    lane_picker lower = picker_for(0, width);
    lane_picker upper = picker_for(4 * width % 8, width);
    uint32x4_t mask = vdupq_n_u32((uint32_t)low_bits(width));
    for (size_t i = 0; i < count; i += 8, packed += width) {
        vst1q_u32(out + i, pick(packed, lower, mask));
        vst1q_u32(out + i + 4, pick(packed + width / 2, upper, mask));
    }
}

/* For each set of four lanes, the bytes that its values come from. 0xff picks a zero. */
#define SOURCE(set, lane)                                                                     \
    ((set) >> (lane)&1                                                                        \
         ? 0x03020100U + 0x04040404U * (0x32212110 >> 4 * ((set) & ((1 << (lane)) - 1)) & 15) \
         : UINT32_MAX)
#define SOURCES(set)                                                   \
    {                                                                  \
        SOURCE(set, 0), SOURCE(set, 1), SOURCE(set, 2), SOURCE(set, 3) \
    }
static const uint32_t spread_sources[16][4] = {SOURCES(0),  SOURCES(1),  SOURCES(2),  SOURCES(3),
                                               SOURCES(4),  SOURCES(5),  SOURCES(6),  SOURCES(7),
                                               SOURCES(8),  SOURCES(9),  SOURCES(10), SOURCES(11),
                                               SOURCES(12), SOURCES(13), SOURCES(14), SOURCES(15)};

ALWAYS_INLINE void spread_vectors(uint8_t *values, size_t width, size_t present,
                                  const uint8_t *bitmap, size_t count)
{
    size_t step = 16 / width;
    spread_width(values, width, present, bitmap, count / 8 * 8, count);
    present -= count_bits_body(bitmap, count / 8 * 8, count % 8);
    for (size_t row = count / 8 * 8; row > 0;) {
        row -= step;
        unsigned set = bitmap[row / 8] >> row % 8 & (unsigned)low_bits(step);
        present -= 0x4332322132212110U >> 4 * set & 15;
        unsigned lanes = width == 8 ? 0xfc30U >> 4 * set & 15 : set;
        uint8x16_t sources = vreinterpretq_u8_u32(vld1q_u32(spread_sources[lanes]));
        vst1q_u8(values + row * width, vqtbl1q_u8(vld1q_u8(values + present * width), sources));
    }
}

void neon_spread(void *values, size_t width, size_t present, const uint8_t *bitmap, size_t count)
{
    if (width == 4)
        spread_vectors(values, 4, present, bitmap, count);
    else if (width == 8)
        spread_vectors(values, 8, present, bitmap, count);
    else
        portable_spread(values, width, present, bitmap, count);
}

size_t neon_count_bits(const uint8_t *bitmap, size_t first, size_t count)
{
    size_t head = MIN(count, (8 - first % 8) % 8);
    size_t total = count_bits_body(bitmap, first, head);
    uint64x2_t sums = vdupq_n_u64(0);
    for (first += head, count -= head; count >= 128; first += 128, count -= 128)
        sums = vpadalq_u32(sums, vpaddlq_u16(vpaddlq_u8(vcntq_u8(vld1q_u8(bitmap + first / 8)))));
    return total + vaddvq_u64(sums) + count_bits_body(bitmap, first, count);
}

void neon_levels_between(uint8_t *out, const uint8_t *levels, size_t count, uint8_t low,
                         uint8_t high)
{
    uint8x16_t lows = vdupq_n_u8(low);
    uint8x16_t span = vdupq_n_u8((uint8_t)(high - low));
    for (size_t i = 0; i < count; i += 64) {
        uint8x16_t within[4];
        for (size_t j = 0; j < 4; j++)
            within[j] = vcleq_u8(vsubq_u8(vld1q_u8(levels + i + 16 * j), lows), span);
        store_u64(out + i / 8, lanes_to_bits(within));
    }
}
#endif
