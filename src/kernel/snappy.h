/* Decoding Snappy's raw format. */
#ifndef LKS_KERNEL_SNAPPY_H
#define LKS_KERNEL_SNAPPY_H

#include "kernel/kernels.h"

/* Whether `stored` is a valid stream of exactly `size` bytes, which are then in `out`. Both arrays
 * have slack. */
bool snappy_decode(cpu_tier tier, const uint8_t *stored, size_t stored_size, uint8_t *out,
                   size_t size);

#endif
