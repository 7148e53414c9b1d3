#include "base/context.h"

#include <stdlib.h>

enum { MAX_THREADS = 4096 };

static bool evict_cached(void *items, size_t wanted)
{
    return cache_evict(items, wanted);
}

static bool trim_memory(void *memory)
{
    memory_trim(memory);
    return memory_needs_trimming(memory);
}

static void destroy_context(shared *head)
{
    lks_context *context = CONTAINER_OF(head, lks_context, head);
    context_enter(context);
    thread_pool_free(context->threads);
    cache_free(context->cache);
    memory_pool_release(context->memory);
    free(context);
}

lks_status lks_context_open(lks_context **result, const lks_context_options *options,
                            lks_error *error)
{
    TRY_GIVEN(result, error);
    lks_context_options chosen = options ? *options : (lks_context_options){0};
    *result = NULL;
    TRY(CHECK_RESERVED(lks_context_options, options, error));
    if (chosen.threads > MAX_THREADS)
        return FAIL(error, LKS_ERROR_ARGUMENT, "threads must be at most %d", MAX_THREADS);
    lks_context *context = calloc(1, sizeof *context);
    TRY_ALLOC(context, error);
    shared_init(&context->head, destroy_context);
    context->process_id = os_process_id();
    context->thread_count = chosen.threads ? chosen.threads : os_core_count();
    context->portable_kernels = chosen.portable_kernels;

    size_t budget = chosen.memory_limit ? chosen.memory_limit : os_memory_size() / 4;
    budget = MIN(budget, SIZE_MAX / 4);
    context->cache = cache_new(budget / 2);
    context->memory = memory_pool_new(budget, evict_cached, context->cache);
    context->threads = thread_pool_new(context->thread_count, trim_memory, context->memory);
    if (!context->cache || !context->memory || !context->threads) {
        lks_context_close(context);
        return FAIL_MEMORY(error);
    }
    *result = context;
    return LKS_OK;
}

void lks_context_close(lks_context *context)
{
    if (context)
        shared_release(&context->head);
}

size_t lks_context_threads(const lks_context *context)
{
    return context ? context->thread_count : 0;
}

uint64_t lks_context_memory_used(const lks_context *context)
{
    return context ? memory_used(context->memory) : 0;
}

lks_context *context_retain(lks_context *context)
{
    shared_retain(&context->head);
    return context;
}

void context_enter(lks_context *context)
{
    int64_t process = os_process_id();
    if (context->process_id == process || atomic_exchange(&context->process_id, process) == process)
        return;
    thread_pool_after_fork(context->threads);
    memory_pool_after_fork(context->memory);
    cache_after_fork(context->cache);
}

void context_schedule_trim(lks_context *context)
{
    if (memory_needs_trimming(context->memory))
        thread_pool_request_idle_task(context->threads);
}
