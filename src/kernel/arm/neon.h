/* The NEON kernels. Every ARM64 CPU has these instructions. */
#ifndef LKS_KERNEL_ARM_NEON_H
#define LKS_KERNEL_ARM_NEON_H

#include "base/util.h"

#include <arm_neon.h>

/* These override members of `kernels`. The compiler vectorizes the others' portable forms. */
void neon_unpack(uint32_t *out, const uint8_t *packed, unsigned width, size_t count);
void neon_spread(void *values, size_t width, size_t present, const uint8_t *bitmap, size_t count);
size_t neon_count_bits(const uint8_t *bitmap, size_t first, size_t count);
void neon_levels_between(uint8_t *out, const uint8_t *levels, size_t count, uint8_t low,
                         uint8_t high);

/* One bit for each of 64 lanes that are all ones or all zeros, lowest first. */
ALWAYS_INLINE uint64_t lanes_to_bits(const uint8x16_t lanes[4])
{
    uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U));
    uint8x16_t low = vpaddq_u8(vandq_u8(lanes[0], weights), vandq_u8(lanes[1], weights));
    uint8x16_t high = vpaddq_u8(vandq_u8(lanes[2], weights), vandq_u8(lanes[3], weights));
    uint8x16_t sums = vpaddq_u8(low, high);
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

#endif
