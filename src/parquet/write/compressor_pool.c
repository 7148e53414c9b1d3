#include "parquet/write/compressor_pool.h"

#include <assert.h>
#include <stdlib.h>

enum { WAIT_MILLIS = 50 };

/* What a compressor needs for some pages. The members are as a compressor's. */
typedef struct demand {
    unsigned window_bits;
    size_t charged, size;
} demand;

static memory_pool *memory_of(const compressor_pool *pool)
{
    return pool->plan->context->memory;
}

static size_t share_of_budget(const compressor_pool *pool)
{
    return memory_budget(memory_of(pool)) / 4;
}

static demand demand_of(const compressor_pool *pool, size_t page_size)
{
    unsigned whole = bits_needed(MAX(page_size, (size_t)1 << LEAST_WINDOW_BITS) - 1), bits = whole;
    while (bits > LEAST_WINDOW_BITS &&
           compressor_working_memory(pool->plan, bits) > share_of_budget(pool))
        bits--;
    size_t working = compressor_working_memory(pool->plan, bits);
    return (demand){bits < whole ? bits : 0, working, working + 2 * page_size};
}

/* From here to `take_locked`, each function is called with the lock. */

static void destroy_first_idle(compressor_pool *pool)
{
    compressor *self = pool->idle;
    pool->idle = self->next;
    pool->size -= self->size;
    compressor_clear(self);
    memory_refund(memory_of(pool), self->charged);
    free(self);
}

/* Makes the first idle compressor large enough. Beside others, it keeps to the share, and leaves
 * as much again of the budget to the rows. */
static lks_status grow_first_idle(compressor_pool *pool, demand wanted, lks_error *error)
{
    compressor *self = pool->idle;
    size_t growth = wanted.size - MIN(wanted.size, self->size);
    size_t charge = wanted.charged - MIN(wanted.charged, self->charged);
    size_t share = share_of_budget(pool);
    bool is_alone = pool->busy_count == 0 && !self->next;
    if (growth > 0 && !is_alone &&
        (pool->size + growth > share || memory_used(memory_of(pool)) + growth > 3 * share))
        return FAIL(error, LKS_ERROR_BUDGET, "there is no room for another compressor");
    TRY(error_prefix(error, memory_charge(memory_of(pool), charge, error),
                     "compressing at level %d", pool->plan->level));
    self->window_bits = wanted.window_bits;
    self->charged += charge;
    self->size += growth;
    pool->size += growth;
    return LKS_OK;
}

static lks_status add_idle(compressor_pool *pool, lks_error *error)
{
    TRY_ALLOC(pool->idle = malloc(sizeof *pool->idle), error);
    *pool->idle = (compressor){.plan = pool->plan,
                               .watch = pool->watch,
                               .raw.memory = memory_of(pool),
                               .compressed.memory = memory_of(pool)};
    return LKS_OK;
}

/* Gives no compressor if it had to wait. */
static lks_status take_locked(compressor_pool *pool, demand wanted, compressor **result,
                              lks_error *error)
{
    if (!pool->idle)
        TRY(add_idle(pool, error));
    lks_status status;
    while ((status = grow_first_idle(pool, wanted, error)) != LKS_OK && pool->idle->next)
        destroy_first_idle(pool);
    if (status == LKS_OK) {
        *result = pool->idle;
        pool->idle = pool->idle->next;
        pool->busy_count++;
    } else if (pool->busy_count > 0) {
        condition_wait_for(&pool->was_given, &pool->lock, WAIT_MILLIS);
        return LKS_OK;
    }
    return status;
}

lks_status compressor_take(compressor_pool *pool, size_t page_size, compressor **result,
                           lks_error *error)
{
    demand wanted = demand_of(pool, page_size);
    for (*result = NULL; !*result;) {
        TRY(monitor_check(pool->watch, error));
        mutex_lock(&pool->lock);
        lks_status status = take_locked(pool, wanted, result, error);
        mutex_unlock(&pool->lock);
        TRY(status);
    }
    return LKS_OK;
}

void compressor_give(compressor_pool *pool, compressor *self)
{
    mutex_lock(&pool->lock);
    self->next = pool->idle;
    pool->idle = self;
    pool->busy_count--;
    condition_signal(&pool->was_given);
    mutex_unlock(&pool->lock);
}

void compressor_pool_init(compressor_pool *pool, const write_plan *plan, monitor *watch)
{
    *pool = (compressor_pool){.plan = plan, .watch = watch};
    mutex_init(&pool->lock);
    condition_init(&pool->was_given);
}

void compressor_pool_destroy(compressor_pool *pool)
{
    assert(pool->busy_count == 0);
    while (pool->idle)
        destroy_first_idle(pool);
    condition_destroy(&pool->was_given);
    mutex_destroy(&pool->lock);
}
