/* An object is cached in aligned blocks, so that a range is found whichever ranges brought its
 * bytes. A block holds a few extents, newest first: each is its start in the block and its size, as
 * 32-bit numbers, and then its bytes. */
#include "store/cache.h"

#include "base/cache.h"
#include "base/text.h"
#include "store/cache_folder.h"

#include <inttypes.h>
#include <stdlib.h>

#define BLOCK_SIZE (512 * KIB)
#define MAX_STORED_SIZE (2 * BLOCK_SIZE)
enum { EXTENT_HEADER_SIZE = 8, MAX_EXTENTS = 16, LARGEST_SHARE = 16 };

struct range_cache {
    cache *blocks;
    memory_pool *pool;
    size_t limit;
    cache_folder folder;
};

typedef struct block {
    shared head;
    uint8_t *bytes;
    size_t size;
    memory_pool *charged; /* once it is kept */
} block;

typedef struct cached_range {
    size_t start, size;
    const uint8_t *data;
} cached_range;

range_cache *range_cache_new(const lks_context *context, size_t capacity, const char *folder,
                             uint64_t folder_capacity)
{
    range_cache *self = calloc(1, sizeof *self);
    if (!self || !(self->blocks = cache_new_within(context ? context->cache : NULL, capacity))) {
        free(self);
        return NULL;
    }
    self->pool = context ? context->memory : NULL;
    self->limit = capacity / LARGEST_SHARE;
    self->folder.path = folder;
    self->folder.capacity = folder_capacity;
    return self;
}

void range_cache_free(range_cache *self)
{
    if (self)
        cache_free(self->blocks);
    free(self);
}

size_t range_cache_limit(const range_cache *self)
{
    return self->limit;
}

static void destroy_block(shared *head)
{
    block *self = CONTAINER_OF(head, block, head);
    if (self->charged)
        memory_refund(self->charged, self->size);
    free(self->bytes);
    free(self);
}

/* Takes `bytes`, which may be NULL, and then so is the result. */
static block *new_block(uint8_t *bytes, size_t size)
{
    block *self = bytes ? malloc(sizeof *self) : NULL;
    if (!self) {
        free(bytes);
        return NULL;
    }
    shared_init(&self->head, destroy_block);
    self->bytes = bytes;
    self->size = size;
    self->charged = NULL;
    return self;
}

static void release_block(block *self)
{
    shared_release(self ? &self->head : NULL);
}

/* Reads the extent at `*position` and moves past it. Accepts a NULL block. */
static bool next_extent(const block *self, size_t *position, cached_range *found)
{
    if (!self || self->size - *position < EXTENT_HEADER_SIZE)
        return false;
    const uint8_t *header = self->bytes + *position;
    *found = (cached_range){load_u32(header), load_u32(header + 4), header + EXTENT_HEADER_SIZE};
    if (found->size > self->size - *position - EXTENT_HEADER_SIZE)
        return false;
    *position += EXTENT_HEADER_SIZE + found->size;
    return true;
}

static bool find_extent(const block *self, size_t byte, cached_range *found)
{
    for (size_t position = 0; next_extent(self, &position, found);) {
        if (byte >= found->start && byte - found->start < found->size)
            return true;
    }
    return false;
}

static cache_key key_of(const text_builder *name)
{
    return (cache_key){0, CACHE_RANGE, name->data, name->size};
}

static text_builder name_block(cached_object object, uint64_t offset)
{
    text_builder name = {.failed = !object.name};
    if (object.name)
        text_format(&name, "%" PRIu64 "\n%s", offset / BLOCK_SIZE, object.name);
    return name;
}

static void keep(range_cache *self, const text_builder *name, block *fresh)
{
    if (self->pool && memory_charge(self->pool, fresh->size, NULL) != LKS_OK)
        return;
    fresh->charged = self->pool;
    cache_put(self->blocks, key_of(name), &fresh->head, fresh->size);
}

static block *recall(range_cache *self, const text_builder *name)
{
    shared *held = cache_get(self->blocks, key_of(name));
    return held ? CONTAINER_OF(held, block, head) : NULL;
}

static block *load(range_cache *self, cached_object object, const text_builder *name)
{
    if (!self->folder.path || !object.may_persist)
        return NULL;
    size_t size = 0;
    uint8_t *bytes = cache_folder_get(&self->folder, name->data, MAX_STORED_SIZE, &size);
    return new_block(bytes, size);
}

/* A reference to a block that has the byte at `offset`, or NULL. */
static block *find_byte(range_cache *self, cached_object object, uint64_t offset,
                        cached_range *found)
{
    text_builder name = name_block(object, offset);
    if (name.failed)
        return NULL;
    block *holder = recall(self, &name);
    if (!find_extent(holder, offset % BLOCK_SIZE, found)) {
        release_block(holder);
        holder = load(self, object, &name);
        if (find_extent(holder, offset % BLOCK_SIZE, found)) {
            keep(self, &name, holder);
        } else {
            release_block(holder);
            holder = NULL;
        }
    }
    text_free(&name);
    return holder;
}

/* Copies the cached bytes at one end of `range`, and cuts them off. Returns whether there were any.
 */
static bool fill_end(range_cache *self, cached_object object, lks_range *range, bool at_front)
{
    uint64_t end = range->offset + range->size, byte = at_front ? range->offset : end - 1;
    cached_range found;
    block *holder = find_byte(self, object, byte, &found);
    if (!holder)
        return false;

    uint64_t start = byte - byte % BLOCK_SIZE + found.start;
    uint64_t from = MAX(start, range->offset), size = MIN(start + found.size, end) - from;
    memcpy((uint8_t *)range->into + (from - range->offset), found.data + (from - start), size);
    release_block(holder);
    range->size -= size;
    if (at_front)
        *range = (lks_range){range->offset + size, range->size, (uint8_t *)range->into + size};
    return true;
}

lks_range range_cache_fill(range_cache *self, cached_object object, lks_range range)
{
    while (range.size > 0 && fill_end(self, object, &range, true))
        continue;
    while (range.size > 0 && fill_end(self, object, &range, false))
        continue;
    return range;
}

/* A block of `added` and those of the earlier extents that it does not cover, while they fit. */
static block *add_extent(const block *earlier, cached_range added)
{
    cached_range kept[MAX_EXTENTS] = {added}, old;
    size_t count = 1, size = EXTENT_HEADER_SIZE + added.size;
    for (size_t position = 0; count < MAX_EXTENTS && next_extent(earlier, &position, &old);) {
        bool is_covered =
            old.start >= added.start && old.start + old.size <= added.start + added.size;
        if (!is_covered && size + EXTENT_HEADER_SIZE + old.size <= MAX_STORED_SIZE) {
            kept[count++] = old;
            size += EXTENT_HEADER_SIZE + old.size;
        }
    }

    uint8_t *bytes = malloc(size), *next = bytes;
    for (size_t i = 0; bytes && i < count; i++) {
        store_u32(next, (uint32_t)kept[i].start);
        store_u32(next + 4, (uint32_t)kept[i].size);
        memcpy(next + EXTENT_HEADER_SIZE, kept[i].data, kept[i].size);
        next += EXTENT_HEADER_SIZE + kept[i].size;
    }
    return new_block(bytes, size);
}

static void put_in_block(range_cache *self, cached_object object, uint64_t offset,
                         cached_range added, bool in_memory)
{
    text_builder name = name_block(object, offset);
    if (name.failed)
        return;
    block *earlier = load(self, object, &name);
    earlier = earlier ? earlier : recall(self, &name);
    block *merged = add_extent(earlier, added);
    if (merged && in_memory)
        keep(self, &name, merged);
    if (merged && self->folder.path && object.may_persist)
        cache_folder_put(&self->folder, name.data, merged->bytes, merged->size);
    release_block(merged);
    release_block(earlier);
    text_free(&name);
}

void range_cache_put(range_cache *self, cached_object object, lks_range range)
{
    bool in_memory = range.size <= self->limit;
    if (!in_memory && !(self->folder.path && object.may_persist))
        return;
    for (size_t done = 0, size; done < range.size; done += size) {
        uint64_t offset = range.offset + done;
        size = MIN(range.size - done, BLOCK_SIZE - offset % BLOCK_SIZE);
        cached_range added = {offset % BLOCK_SIZE, size, (const uint8_t *)range.into + done};
        put_in_block(self, object, offset, added, in_memory);
    }
}
