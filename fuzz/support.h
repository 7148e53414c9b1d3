#ifndef LKS_FUZZ_SUPPORT_H
#define LKS_FUZZ_SUPPORT_H

#include "base/context.h"

#include <stdlib.h>

#define REQUIRE(invariant) ((invariant) ? (void)0 : abort())

/* One thread and a small budget, so that a run repeats and a size that is only claimed fails. */
static inline lks_context *fuzz_context(bool portable)
{
    lks_context *context;
    lks_context_options options = {
        .threads = 1, .memory_limit = 64 * MIB, .portable_kernels = portable};
    REQUIRE(lks_context_open(&context, &options, NULL) == LKS_OK);
    return context;
}

/* A copy with exactly the slack that the library's own buffers have. Free it. */
static inline uint8_t *with_slack(const uint8_t *data, size_t size)
{
    uint8_t *copy = calloc(1, size + BUFFER_SLACK);
    REQUIRE(copy);
    return memcpy(copy, data, size);
}

#endif
