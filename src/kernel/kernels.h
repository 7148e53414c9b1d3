/* The hot loops that move values, at the speed of whichever CPU one binary finds itself on. A
 * *kernel* is one such loop, and a *tier* is a set of instructions, such as AVX2. Each kernel
 * has a portable form in a table of functions, and a tier's table overrides those that it can do
 * faster. bodies.h has the loops that tiers only compile anew.
 *
 * All kernels may read and write up to BUFFER_SLACK bytes past the end of their arrays, so they
 * need no loop for their last few values. */
#ifndef LKS_KERNEL_KERNELS_H
#define LKS_KERNEL_KERNELS_H

#include "kernel/bitmap.h"

typedef enum { TIER_PORTABLE, TIER_AVX2, TIER_AVX512, TIER_NEON } cpu_tier;

static inline bool tier_has_avx2(cpu_tier tier)
{
    return tier == TIER_AVX2 || tier == TIER_AVX512;
}

/* The best tier that this CPU runs and that LAKESIFT_KERNELS allows, or the portable one when
 * asked. */
cpu_tier cpu_tier_choose(bool portable);

/* Marks a function that is called only on a tier that has AVX2. */
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))

/* The values that are worked on at a time, so that their arrays stay in the nearest caches. */
enum { KERNEL_BLOCK = 4096 };

typedef struct kernels {
    cpu_tier tier;

    /* Unpacks `count` values of `width` bits (0 to 32), lowest bit first. */
    void (*unpack)(uint32_t *out, const uint8_t *packed, unsigned width, size_t count);
    /* Optional. Expands runs of Parquet's RLE hybrid, of `width` bits (1 to 8), into bytes, for as
     * long as they end by `end` and fit `room`. It moves `*runs` on, and returns the bytes made.
     * A tier may leave those wider than 3 bits alone. */
    size_t (*expand_runs)(uint8_t *out, size_t room, const uint8_t **runs, const uint8_t *end,
                          unsigned width);
    uint32_t (*largest)(const uint32_t *numbers, size_t count);

    /* out[i] = values[picks[i]], for values of `width` bytes. `out` may be `picks` at width 4, and
     * `values` if the picks ascend. */
    void (*gather)(void *out, const void *values, size_t width, const uint32_t *picks,
                   size_t count);
    /* Bit i of `out` is whether table[codes[i]], which is 0 or 1, is set. Codes are below `size`.
     */
    void (*look_up)(uint8_t *out, const uint8_t *table, size_t size, const uint32_t *codes,
                    size_t count);
    /* Moves the first `present` values to the set bits among `count`, and zeroes the others. */
    void (*spread)(void *values, size_t width, size_t present, const uint8_t *bitmap, size_t count);
    /* The same for the offsets of `present` strings: those at the clear bits become empty. */
    void (*spread_offsets)(int32_t *offsets, size_t present, const uint8_t *bitmap, size_t count);

    size_t (*count_bits)(const uint8_t *bitmap, size_t first, size_t count);
    /* Writes `base` plus the position of each set bit, and returns how many there are. */
    size_t (*positions)(uint32_t *out, const uint8_t *bitmap, size_t count, uint32_t base);
    /* For each set bit of `marks`, among `count` up to KERNEL_BLOCK, writes `base` plus the bits
     * that `bitmap` has set before it. Returns how many there are. */
    size_t (*ranks)(uint32_t *out, const uint8_t *bitmap, const uint8_t *marks, size_t count,
                    uint32_t base);
    /* Bit i of `out` is whether low <= levels[i] <= high. */
    void (*levels_between)(uint8_t *out, const uint8_t *levels, size_t count, uint8_t low,
                           uint8_t high);

    /* Joins `width` streams, `stride` bytes apart, into values of `width` bytes. */
    void (*interleave)(uint8_t *out, const uint8_t *streams, size_t stride, size_t width,
                       size_t count);
    bool (*is_ascii)(const uint8_t *bytes, size_t size);
    bool (*is_utf8)(const uint8_t *bytes, size_t size);
} kernels;

const kernels *kernels_for(cpu_tier tier);

#endif
