/* What queries share, so that together they keep within the machine's cores and memory. A
 * *context* owns a pool of threads (threads.h), one memory budget (memory.h) and a cache
 * (cache.h).
 *
 * The rest of base/ is what every layer is written in. A function that can fail returns a
 * status, and TRY passes it up (error.h). Small objects live in an *arena*, and are freed all at
 * once. Bulk data lives in *buffers*, which count against the budget. A *monitor* carries one
 * run's statistics, warnings and cancellation. os.h hides the operating system. */
#ifndef LKS_BASE_CONTEXT_H
#define LKS_BASE_CONTEXT_H

#include "base/cache.h"
#include "base/threads.h"
#include "lakesift/context.h"

struct lks_store_options;

struct lks_context {
    shared head;
    size_t thread_count;
    bool portable_kernels;
    thread_pool *threads;
    memory_pool *memory;
    cache *cache;
    _Atomic int64_t process_id;

    /* From lks_context_set_credentials_finder. */
    lks_status (*find_credentials)(void *argument, const char *name,
                                   struct lks_store_options *options, lks_error *error);
    void *finder_argument;
};

/* Another reference, to be given up with lks_context_close. Never give up the last one on one of
 * the context's own workers. */
lks_context *context_retain(lks_context *context);

/* Call at the start of a public operation: in a forked child it replaces the lost threads. */
void context_enter(lks_context *context);

/* Call after work that took much memory, so that it goes back to the system once unused. */
void context_schedule_trim(lks_context *context);

#endif
