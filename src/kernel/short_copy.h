#ifndef LKS_KERNEL_SHORT_COPY_H
#define LKS_KERNEL_SHORT_COPY_H

#include "base/util.h"

/* Copies a string in whole steps, which for a short one is a single move and no branch to
 * mispredict. It reads and writes up to `step` bytes too many; `step` is a constant up to 128. */
ALWAYS_INLINE void short_copy(uint8_t *to, const uint8_t *from, size_t size, size_t step)
{
    memcpy(to, from, step);
    if (UNLIKELY(size > step))
        memcpy(to, from, size);
}

#endif
