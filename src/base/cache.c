#include "base/cache.h"

#include "base/os.h"

#include <assert.h>
#include <stdlib.h>
#include <xxhash.h>

enum { FIRST_BUCKET_COUNT = 64 };

/* Entries are chained in buckets, since they come and go, and text_index cannot remove a key. */
typedef struct cache_entry {
    struct cache_entry *next_in_bucket, *newer, *older;
    shared *item;
    size_t size;
    uint64_t hash;
    cache_key key;
} cache_entry;

struct cache {
    mutex lock;
    cache_entry **buckets;
    size_t bucket_count, count;
    size_t size, capacity;
    cache_entry ring; /* its `older` is the newest entry, and its `newer` the oldest */
    _Atomic uint64_t last_owner;

    mutex inner_lock; /* of the list of inner caches; taken before any of their locks */
    cache *outer, *first_inner, *next_inner;
};

void shared_init(shared *item, void (*destroy)(shared *self))
{
    atomic_init(&item->references, 1);
    item->destroy = destroy;
}

void shared_retain(shared *item)
{
    atomic_fetch_add_explicit(&item->references, 1, memory_order_relaxed);
}

void shared_release(shared *item)
{
    assert(!item || item->references > 0);
    if (item && atomic_fetch_sub(&item->references, 1) == 1)
        item->destroy(item);
}

cache *cache_new(size_t capacity)
{
    cache *items = calloc(1, sizeof *items);
    cache_entry **buckets = calloc(FIRST_BUCKET_COUNT, sizeof(cache_entry *));
    if (!items || !buckets) {
        free(items);
        free((void *)buckets);
        return NULL;
    }
    mutex_init(&items->lock);
    mutex_init(&items->inner_lock);
    items->buckets = buckets;
    items->bucket_count = FIRST_BUCKET_COUNT;
    items->capacity = capacity;
    items->ring.newer = items->ring.older = &items->ring;
    return items;
}

cache *cache_new_within(cache *outer, size_t capacity)
{
    cache *items = cache_new(capacity);
    if (items && outer) {
        mutex_lock(&outer->inner_lock);
        items->outer = outer;
        items->next_inner = outer->first_inner;
        outer->first_inner = items;
        mutex_unlock(&outer->inner_lock);
    }
    return items;
}

static void leave_outer(cache *items)
{
    mutex_lock(&items->outer->inner_lock);
    cache **link = &items->outer->first_inner;
    while (*link != items)
        link = &(*link)->next_inner;
    *link = items->next_inner;
    mutex_unlock(&items->outer->inner_lock);
}

void cache_free(cache *items)
{
    if (!items)
        return;
    if (items->outer)
        leave_outer(items);
    cache_evict(items, SIZE_MAX);
    mutex_destroy(&items->inner_lock);
    mutex_destroy(&items->lock);
    free((void *)items->buckets);
    free(items);
}

void cache_after_fork(cache *items)
{
    mutex_init(&items->lock);
    mutex_init(&items->inner_lock);
    for (cache *inner = items->first_inner; inner; inner = inner->next_inner)
        cache_after_fork(inner);
}

uint64_t cache_new_owner(cache *items)
{
    return ++items->last_owner;
}

static uint64_t hash_key(cache_key key)
{
    return XXH3_64bits_withSeed(key.name, key.name_size, key.owner << 8 | key.kind);
}

static cache_entry **find_link(const cache *items, cache_key key, uint64_t hash)
{
    cache_entry **link = &items->buckets[hash & (items->bucket_count - 1)];
    for (; *link; link = &(*link)->next_in_bucket) {
        const cache_key *held = &(*link)->key;
        if ((*link)->hash == hash && held->owner == key.owner && held->kind == key.kind &&
            held->name_size == key.name_size && memcmp(held->name, key.name, key.name_size) == 0)
            break;
    }
    return link;
}

static void leave_ring(cache_entry *held)
{
    held->newer->older = held->older;
    held->older->newer = held->newer;
}

static void make_newest(cache *items, cache_entry *held)
{
    held->newer = &items->ring;
    held->older = items->ring.older;
    held->older->newer = held;
    items->ring.older = held;
}

/* Moves an entry to a list, to be released once the lock is no longer held. */
static void retire(cache *items, cache_entry *held, cache_entry **retired)
{
    assert(items->count > 0 && items->size >= held->size);
    *find_link(items, held->key, held->hash) = held->next_in_bucket;
    leave_ring(held);
    items->size -= held->size;
    items->count--;
    held->next_in_bucket = *retired;
    *retired = held;
}

static void retire_oldest(cache *items, size_t size_to_keep, cache_entry **retired)
{
    while (items->count > 0 && items->size > size_to_keep)
        retire(items, items->ring.newer, retired);
}

static void unlock_and_release(cache *items, cache_entry *retired)
{
    mutex_unlock(&items->lock);
    while (retired) {
        cache_entry *next = retired->next_in_bucket;
        shared_release(retired->item);
        free(retired);
        retired = next;
    }
}

static void add_buckets(cache *items)
{
    size_t count = 4 * items->bucket_count;
    cache_entry **buckets = calloc(count, sizeof(cache_entry *));
    if (!buckets)
        return;
    for (cache_entry *held = items->ring.older; held != &items->ring; held = held->older) {
        held->next_in_bucket = buckets[held->hash & (count - 1)];
        buckets[held->hash & (count - 1)] = held;
    }
    free((void *)items->buckets);
    items->buckets = buckets;
    items->bucket_count = count;
}

shared *cache_get(cache *items, cache_key key)
{
    uint64_t hash = hash_key(key);
    mutex_lock(&items->lock);
    cache_entry *held = *find_link(items, key, hash);
    shared *item = held ? held->item : NULL;
    if (held) {
        shared_retain(item);
        leave_ring(held);
        make_newest(items, held);
    }
    mutex_unlock(&items->lock);
    return item;
}

void cache_put(cache *items, cache_key key, shared *item, size_t size)
{
    size += sizeof(cache_entry) + key.name_size;
    cache_entry *added = size <= items->capacity ? malloc(sizeof *added + key.name_size) : NULL;
    if (!added)
        return;
    *added = (cache_entry){.item = item, .size = size, .hash = hash_key(key), .key = key};
    added->key.name = memcpy(added + 1, key.name, key.name_size);
    shared_retain(item);

    cache_entry *retired = NULL;
    mutex_lock(&items->lock);
    cache_entry *previous = *find_link(items, key, added->hash);
    if (previous)
        retire(items, previous, &retired);
    retire_oldest(items, items->capacity - size, &retired);
    if (items->count >= items->bucket_count)
        add_buckets(items);
    *find_link(items, key, added->hash) = added;
    make_newest(items, added);
    items->size += size;
    items->count++;
    unlock_and_release(items, retired);
}

void cache_drop_owner(cache *items, uint64_t owner)
{
    cache_entry *retired = NULL;
    mutex_lock(&items->lock);
    for (cache_entry *held = items->ring.older; held != &items->ring; held = held->older) {
        if (held->key.owner == owner)
            retire(items, held, &retired);
    }
    unlock_and_release(items, retired);
}

static bool evict_inner(cache *items, size_t wanted)
{
    bool evicted = false;
    mutex_lock(&items->inner_lock);
    for (cache *inner = items->first_inner; inner && !evicted; inner = inner->next_inner)
        evicted = cache_evict(inner, wanted);
    mutex_unlock(&items->inner_lock);
    return evicted;
}

bool cache_evict(cache *items, size_t wanted)
{
    if (wanted < SIZE_MAX && evict_inner(items, wanted))
        return true;
    cache_entry *retired = NULL;
    mutex_lock(&items->lock);
    retire_oldest(items, items->size - MIN(wanted, items->size), &retired);
    bool evicted = retired != NULL;
    unlock_and_release(items, retired);
    return evicted;
}
