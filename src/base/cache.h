/* A context's cache of immutable, reference-counted items, evicted in order of last use when it is
 * full or the memory budget is short. Thread-safe. */
#ifndef LKS_BASE_CACHE_H
#define LKS_BASE_CACHE_H

#include "base/memory.h"

#include <stdatomic.h>

/* The head of anything shared by reference count. */
typedef struct shared {
    atomic_size_t references;
    void (*destroy)(struct shared *self);
} shared;

/* Starts with one reference. */
void shared_init(shared *item, void (*destroy)(shared *self));
void shared_retain(shared *item);
void shared_release(shared *item); /* accepts NULL */

typedef struct cache cache;

/* `owner` keeps tables apart, and `kind` the users of the cache within one. */
typedef enum {
    CACHE_FOOTER,
    CACHE_SCHEMA,
    CACHE_DELETIONS,
    CACHE_FILE_STATISTICS,
    CACHE_MANIFEST,
    CACHE_DELETE_FILES,
    CACHE_INDEX,
    CACHE_RANGE
} cache_kind;

typedef struct cache_key {
    uint64_t owner;
    cache_kind kind;
    const void *name;
    size_t name_size;
} cache_key;

cache *cache_new(size_t capacity);

/* A cache with a capacity of its own, whose items are the first to go when `outer` is asked to
 * evict. `outer` is optional, and must outlive it. */
cache *cache_new_within(cache *outer, size_t capacity);
void cache_free(cache *items);
void cache_after_fork(cache *items);

/* A number that no other owner has. */
uint64_t cache_new_owner(cache *items);
void cache_drop_owner(cache *items, uint64_t owner);

/* A new reference to the item, or NULL. */
shared *cache_get(cache *items, cache_key key);

/* Offers an item of `size` bytes, in place of any under that key. The cache takes its own
 * reference, or declines. The item must count its memory against the budget itself. */
void cache_put(cache *items, cache_key key, shared *item, size_t size);

/* Drops the least recently used items, up to about `wanted` bytes. Returns whether there were any.
 */
bool cache_evict(cache *items, size_t wanted);

#endif
