/* The bytes of an upload's part. They are in memory, and count against the limit, while a store's
 * uploads keep within their share of it. Otherwise they wait in a temporary file, so that neither a
 * small limit nor many open partitions can make a write fail. */
#ifndef LKS_STORE_CLOUD_PART_BYTES_H
#define LKS_STORE_CLOUD_PART_BYTES_H

#include "base/memory.h"

#include <stdatomic.h>
#include <stdio.h>

/* What all the uploads of a store hold. */
typedef struct upload_room {
    memory_pool *pool; /* NULL is no limit */
    atomic_size_t in_memory;
    _Atomic uint64_t in_copies; /* kept on disk, to start an upload again */
} upload_room;

/* A zeroed one is empty. */
typedef struct part_bytes {
    uint8_t *data;
    size_t size, capacity;
    FILE *file; /* holds them all instead */
} part_bytes;

/* `most` is the size that the part may reach. */
lks_status part_bytes_add(part_bytes *self, upload_room *room, const void *data, size_t size,
                          size_t most, lks_error *error);

typedef lks_status (*bytes_visitor)(void *argument, const void *data, size_t size,
                                    lks_error *error);

/* Passes over all the bytes, in order. */
lks_status part_bytes_visit(const part_bytes *self, bytes_visitor visit, void *argument,
                            lks_error *error);

/* Empties it, and keeps its memory for the next part. */
void part_bytes_clear(part_bytes *self);
void part_bytes_free(part_bytes *self, upload_room *room);

#endif
