#include "base/memory.h"

#include "base/os.h"
#include "base/page_heap.h"

#include <assert.h>
#include <stdlib.h>

/* Smaller allocations go to malloc, as do all under AddressSanitizer, which must see their ends. */
#define SMALLEST_RUN (CHECKS_ADDRESSES ? SIZE_MAX : 2 * (size_t)HEAP_PAGE)
#define WORTH_TRIMMING (16 * MIB)
/* The rest of a larger buffer may never be used, or be filled by several threads. */
#define MOST_POPULATED (8 * MIB)

struct memory_pool {
    atomic_size_t references; /* the owner and each buffer */
    atomic_size_t used;
    size_t budget;
    memory_reclaimer reclaim;
    void *argument;
    mutex lock;
    page_heap heap;
    size_t freed_since_trim; /* once released, nobody else trims */
    bool is_released;
};

memory_pool *memory_pool_new(size_t budget, memory_reclaimer reclaim, void *argument)
{
    memory_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pool->references = 1;
    pool->budget = budget;
    pool->reclaim = reclaim;
    pool->argument = argument;
    mutex_init(&pool->lock);
    return pool;
}

static void drop_reference(memory_pool *pool)
{
    if (atomic_fetch_sub(&pool->references, 1) != 1)
        return;
    page_heap_free(&pool->heap);
    mutex_destroy(&pool->lock);
    free(pool);
}

static void trim_all(memory_pool *pool)
{
    page_heap_trim(&pool->heap);
    page_heap_trim(&pool->heap);
    pool->freed_since_trim = 0;
}

void memory_pool_release(memory_pool *pool)
{
    if (!pool)
        return;
    mutex_lock(&pool->lock);
    pool->is_released = true;
    if (pool->references > 1)
        trim_all(pool);
    mutex_unlock(&pool->lock);
    drop_reference(pool);
}

size_t memory_budget(const memory_pool *pool)
{
    return pool->budget;
}

size_t memory_used(const memory_pool *pool)
{
    return pool->used;
}

lks_status memory_charge(memory_pool *pool, size_t size, lks_error *error)
{
    size_t used = pool->used;
    while (size <= pool->budget) {
        if (used <= pool->budget - size) {
            if (atomic_compare_exchange_weak(&pool->used, &used, used + size))
                return LKS_OK;
        } else if (pool->reclaim && pool->reclaim(pool->argument, used + size - pool->budget)) {
            used = pool->used;
        } else {
            break;
        }
    }
    return FAIL(error, LKS_ERROR_BUDGET,
                "the memory limit of %.1f MiB is too small: %.1f MiB is in use and %.1f MiB more "
                "is needed",
                (double)pool->budget / MIB, (double)used / MIB, (double)size / MIB);
}

void memory_refund(memory_pool *pool, size_t size)
{
    assert(pool->used >= size);
    pool->used -= size;
}

void memory_trim(memory_pool *pool)
{
    mutex_lock(&pool->lock);
    page_heap_trim(&pool->heap);
    mutex_unlock(&pool->lock);
}

bool memory_needs_trimming(const memory_pool *pool)
{
    return pool->heap.resident > WORTH_TRIMMING;
}

void memory_pool_after_fork(memory_pool *pool)
{
    mutex_init(&pool->lock);
}

/* The whole allocation behind a capacity. */
static size_t footprint(size_t capacity)
{
    size_t size = capacity + BUFFER_SLACK;
    return size < SMALLEST_RUN ? size : round_up(size, HEAP_PAGE);
}

/* Unlocks the pool after pages were taken, and has the system supply those that are new. */
static void unlock_and_populate(memory_pool *pool)
{
    page_run fresh = pool->heap.fresh;
    pool->heap.fresh = (page_run){0};
    mutex_unlock(&pool->lock);
    for (size_t done = 0; done < MIN(fresh.size, MOST_POPULATED); done += OS_HUGE_PAGE) {
        int64_t start = os_monotonic_nanos();
        os_populate(fresh.start + done, OS_HUGE_PAGE);
        int64_t nanos = os_monotonic_nanos() - start;
        mutex_lock(&pool->lock);
        page_heap_note_cost(&pool->heap, nanos);
        mutex_unlock(&pool->lock);
    }
}

static uint8_t *take(memory_pool *pool, size_t size)
{
    if (size < SMALLEST_RUN)
        return malloc(size);
    mutex_lock(&pool->lock);
    /* The holes that growing arrays leave are still resident, which matters near the limit. */
    if (size >= OS_HUGE_PAGE && pool->used > pool->budget / 2 &&
        pool->heap.resident + size > pool->budget)
        trim_all(pool);
    uint8_t *data = page_heap_take(&pool->heap, size);
    unlock_and_populate(pool);
    return data;
}

static void give_pages(memory_pool *pool, const uint8_t *pages, size_t size)
{
    mutex_lock(&pool->lock);
    page_heap_give(&pool->heap, pages, size);
    if (pool->is_released && (pool->freed_since_trim += size) > WORTH_TRIMMING)
        trim_all(pool);
    mutex_unlock(&pool->lock);
}

static void give(memory_pool *pool, uint8_t *data, size_t size)
{
    if (size < SMALLEST_RUN)
        free(data);
    else
        give_pages(pool, data, size);
}

/* It holds the allocation's size, and keeps what follows aligned. */
enum { HEADER_SIZE = 16 };

void *memory_allocate_charged(memory_pool *pool, size_t size)
{
    size = footprint(HEADER_SIZE + size);
    uint8_t *data = take(pool, size);
    if (!data)
        return NULL;
    memcpy(data, &size, sizeof size);
    return data + HEADER_SIZE;
}

void memory_free_charged(memory_pool *pool, void *address)
{
    if (!address)
        return;
    uint8_t *data = (uint8_t *)address - HEADER_SIZE;
    size_t size;
    memcpy(&size, data, sizeof size);
    give(pool, data, size);
}

static bool extend_in_place(buffer *bytes, size_t size)
{
    size_t held = bytes->capacity + BUFFER_SLACK;
    if (!bytes->in_budget || held < SMALLEST_RUN ||
        memory_charge(bytes->pool, size - held, NULL) != LKS_OK)
        return false;
    mutex_lock(&bytes->pool->lock);
    bool extended = page_heap_extend(&bytes->pool->heap, bytes->data + held, size - held);
    unlock_and_populate(bytes->pool);
    if (extended)
        bytes->capacity = size - BUFFER_SLACK;
    else
        memory_refund(bytes->pool, size - held);
    return extended;
}

lks_status buffer_grow(buffer *bytes, memory_pool *pool, size_t capacity, size_t keep,
                       lks_error *error)
{
    if (bytes->data && capacity <= bytes->capacity)
        return LKS_OK;
    size_t size =
        footprint(MIN(MAX(capacity, bytes->capacity + bytes->capacity / 2), SIZE_MAX / 2));
    if (extend_in_place(bytes, size))
        return LKS_OK;
    if (keep == 0)
        buffer_free(bytes);
    TRY(memory_charge(pool, size, error));
    uint8_t *data = take(pool, size);
    if (!data) {
        memory_refund(pool, size);
        return FAIL_MEMORY(error);
    }
    pool->references++;
    if (keep > 0 && bytes->data)
        memcpy(data, bytes->data, keep);
    buffer_free(bytes);
    *bytes = (buffer){data, size - BUFFER_SLACK, pool, true};
    return LKS_OK;
}

void buffer_shrink(buffer *bytes, size_t size)
{
    size_t held = bytes->capacity + BUFFER_SLACK;
    size_t wanted = MAX(footprint(size), SMALLEST_RUN);
    if (!bytes->pool || wanted >= held)
        return;
    give_pages(bytes->pool, bytes->data + wanted, held - wanted);
    if (bytes->in_budget)
        memory_refund(bytes->pool, held - wanted);
    bytes->capacity = wanted - BUFFER_SLACK;
}

void buffer_leave_budget(buffer *bytes)
{
    if (bytes->in_budget)
        memory_refund(bytes->pool, bytes->capacity + BUFFER_SLACK);
    bytes->in_budget = false;
}

void buffer_free(buffer *bytes)
{
    if (bytes->pool) {
        buffer_leave_budget(bytes);
        give(bytes->pool, bytes->data, bytes->capacity + BUFFER_SLACK);
        drop_reference(bytes->pool);
    }
    *bytes = (buffer){0};
}
