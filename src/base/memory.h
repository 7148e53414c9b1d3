/* Bulk memory: buffers drawn from a pool that reuses huge pages and enforces one budget. */
#ifndef LKS_BASE_MEMORY_H
#define LKS_BASE_MEMORY_H

#include "base/error.h"
#include "base/util.h"

/* Thread-safe. It lives until it is released and its last buffer is freed. */
typedef struct memory_pool memory_pool;

/* Asked to give up about `wanted` bytes of the budget. Returns whether it gave up any. */
typedef bool (*memory_reclaimer)(void *argument, size_t wanted);

memory_pool *memory_pool_new(size_t budget, memory_reclaimer reclaim, void *argument);
void memory_pool_release(memory_pool *pool);
size_t memory_budget(const memory_pool *pool);
size_t memory_used(const memory_pool *pool);

/* Counts memory that lives elsewhere, such as in an arena, against the budget. */
lks_status memory_charge(memory_pool *pool, size_t size, lks_error *error);
void memory_refund(memory_pool *pool, size_t size);

/* malloc and free, from the pool's pages, for a library whose needs the caller has charged. */
void *memory_allocate_charged(memory_pool *pool, size_t size);
void memory_free_charged(memory_pool *pool, void *address);

/* Returns to the system the pages that have lain unused since the previous call. */
void memory_trim(memory_pool *pool);
/* Whether the pool holds enough pages to be worth trimming, now or once its buffers are freed. */
bool memory_needs_trimming(const memory_pool *pool);
void memory_pool_after_fork(memory_pool *pool);

/* Kernels may read and overwrite this many bytes past a buffer's capacity. */
enum { BUFFER_SLACK = 128 };

/* Uninitialised, 16-byte aligned bytes with one owner. A zeroed buffer is empty. One with data but
 * no pool is borrowed: it has no slack, cannot grow, and is not freed. */
typedef struct buffer {
    uint8_t *data;
    size_t capacity;
    memory_pool *pool;
    bool in_budget;
} buffer;

lks_status buffer_grow(buffer *bytes, memory_pool *pool, size_t capacity, size_t keep,
                       lks_error *error);

/* Ensures `capacity` bytes, preserving the first `keep`. Repeated growth is geometric. Afterwards
 * `data` is not NULL. */
static inline lks_status buffer_reserve(buffer *bytes, memory_pool *pool, size_t capacity,
                                        size_t keep, lks_error *error)
{
    if (LIKELY(bytes->data && capacity <= bytes->capacity))
        return LKS_OK;
    return buffer_grow(bytes, pool, capacity, keep, error);
}

/* Gives back what lies past `size`, where that is possible without moving the data. */
void buffer_shrink(buffer *bytes, size_t size);

/* Takes the buffer out of the budget, for handing it to the caller. */
void buffer_leave_budget(buffer *bytes);
void buffer_free(buffer *bytes);

#endif
