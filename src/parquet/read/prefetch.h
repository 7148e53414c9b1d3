/* A file being read, with the parts of it that were fetched ahead in few, merged requests. It may
 * be read from many threads while none is fetching. */
#ifndef LKS_PARQUET_READ_PREFETCH_H
#define LKS_PARQUET_READ_PREFETCH_H

#include "parquet/metadata.h"

/* Zero it, then set the first four members. */
typedef struct prefetch {
    const store_object *object;
    const parquet_footer *footer;
    memory_pool *pool;
    monitor *watch;

    arena memory;
    extent *wanted;
    size_t wanted_count;
    uint64_t wanted_size;
    struct held_extent *held;
    size_t held_count;
    buffer *buffers;
    size_t buffer_count;
} prefetch;

/* Asks for a part, unless it is already held. */
lks_status prefetch_want(prefetch *file, extent part, lks_error *error);

/* Fetches all that was asked for in one batch, or forgets it. */
lks_status prefetch_run(prefetch *file, lks_error *error);
void prefetch_cancel(prefetch *file);

/* The bytes held from `offset` on, which have slack. They stay until `prefetch_clear`. */
lks_bytes prefetch_find(const prefetch *file, uint64_t offset);

/* The bytes of a part, fetched now if need be. */
lks_status prefetch_get(prefetch *file, extent part, lks_bytes *bytes, lks_error *error);

void prefetch_clear(prefetch *file);

#endif
