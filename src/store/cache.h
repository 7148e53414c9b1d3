/* A cache of byte ranges of objects that never change, in memory and optionally in a folder that
 * processes share. It is thread-safe. Nothing here fails: what cannot be kept is fetched again. */
#ifndef LKS_STORE_CACHE_H
#define LKS_STORE_CACHE_H

#include "base/context.h"
#include "lakesift/store.h"

typedef struct range_cache range_cache;

typedef struct cached_object {
    const char *name; /* differs whenever the content does; NULL is never cached */
    bool may_persist; /* that holds from one day to the next */
} cached_object;

/* What it holds in memory counts against the limit of `context`, and gives way to any other need.
 * `context` and `folder`, which is private to the user, are optional and borrowed. NULL when out of
 * memory. */
range_cache *range_cache_new(const lks_context *context, size_t capacity, const char *folder,
                             uint64_t folder_capacity);
void range_cache_free(range_cache *self);

/* The largest range that is kept in memory. One big scan must not sweep out all the footers. */
size_t range_cache_limit(const range_cache *self);

/* Fills what it can from both ends of `range`, and returns the rest. */
lks_range range_cache_fill(range_cache *self, cached_object object, lks_range range);

void range_cache_put(range_cache *self, cached_object object, lks_range range);

#endif
