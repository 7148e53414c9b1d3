/* The hot loops that test values. Each has a portable form, which a CPU tier may override. They
 * write whole 8-byte words of a bitmap, and read nothing past their input. */
#ifndef LKS_KERNEL_COMPARE_H
#define LKS_KERNEL_COMPARE_H

#include "kernel/kernels.h"

typedef struct compare_kernels {
    /* Bit i of `out` is whether low <= values[i] <= high, for integers of 1 to 16 bytes. The ends
     * are in order, and are values of that type, which may be unsigned below 16 bytes. */
    void (*integers_between)(uint8_t *out, const void *values, size_t width, size_t count,
                             int128 low, int128 high);
    /* The same for floats of 4 or 8 bytes. NaN is between nothing. */
    void (*reals_between)(uint8_t *out, const void *values, size_t width, size_t count, double low,
                          double high);
    /* The first place in [text, end) where a needle of at least one byte stands, or NULL. */
    const uint8_t *(*find)(const uint8_t *text, const uint8_t *end, const uint8_t *needle,
                           size_t size);
} compare_kernels;

const compare_kernels *compare_kernels_for(cpu_tier tier);

extern const compare_kernels compare_portable, compare_avx2, compare_neon;

/* Fills a bitmap from `test`, an expression in the row number `i`. */
#define FILL_BITS(out, count, test)                                              \
    for (size_t first_ = 0; first_ < (count); first_ += 64) {                    \
        uint64_t word_ = 0;                                                      \
        for (size_t i = first_, end_ = MIN(first_ + 64, (count)); i < end_; i++) \
            word_ |= (uint64_t)(test) << (i - first_);                           \
        store_u64((out) + first_ / 8, word_);                                    \
    }

#endif
