/* Named values in a folder that several processes may use at once, the least recently used of which
 * are removed when it is full. A file that is damaged or half written counts as absent. */
#ifndef LKS_STORE_CACHE_FOLDER_H
#define LKS_STORE_CACHE_FOLDER_H

#include "base/util.h"

#include <stdatomic.h>

/* Zero it, then set the first two members. */
typedef struct cache_folder {
    const char *path;
    uint64_t capacity;
    _Atomic int64_t room; /* the bytes that we may add before we measure the folder again */
} cache_folder;

/* A value of at most `limit` bytes, to be freed with `free`, or NULL. */
uint8_t *cache_folder_get(cache_folder *self, const char *name, size_t limit, size_t *size);
void cache_folder_put(cache_folder *self, const char *name, const uint8_t *value, size_t size);

#endif
