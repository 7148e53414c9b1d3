/* Worker threads. Whoever waits for work also does it, so a pool for N cores has N - 1 workers,
 * nested use cannot deadlock, and a small job never leaves its caller's thread. */
#ifndef LKS_BASE_THREADS_H
#define LKS_BASE_THREADS_H

#include "base/monitor.h"

typedef struct thread_pool thread_pool;

/* Called by an idle worker about once a second, for as long as it returns true. */
typedef bool (*idle_task)(void *argument);

thread_pool *thread_pool_new(size_t threads, idle_task task, void *argument);
void thread_pool_free(thread_pool *pool);
void thread_pool_after_fork(thread_pool *pool);
size_t thread_pool_threads(const thread_pool *pool);

/* Bracket a wait for workers, during which one more of them may use the caller's core. */
void thread_pool_lend_core(thread_pool *pool);
void thread_pool_reclaim_core(thread_pool *pool);

/* Makes sure that the idle task will run, for work that never needed a worker. */
void thread_pool_request_idle_task(thread_pool *pool);

/* A standing offer of work, which several workers may be running at once. Zero it, then set the
 * first two members. */
typedef struct job {
    void (*run)(struct job *self);
    bool waits_on_io; /* may run on threads beyond the core count */
    struct job *next;
    size_t invited, running;
} job;

/* Has up to `workers` call `run`, counting those invited earlier that have not yet begun. None may
 * ever come, unless the job waits on I/O. */
void job_invite(thread_pool *pool, job *work, size_t workers);

/* Withdraws the invitations and waits for the workers that have begun. */
void job_finish(thread_pool *pool, job *work);

/* The same, but it goes on checking `watch`, so that workers who check it too learn of a Ctrl-C
 * that only this thread can see. */
void job_finish_watching(thread_pool *pool, job *work, monitor *watch);

/* `worker` is below the loop's width, and no two threads hold the same one at once. The caller
 * is worker 0. */
typedef lks_status (*loop_body)(void *argument, size_t index, size_t worker, lks_error *error);

/* Runs `body` for each index below `count` on up to `width` threads, the caller's included. A
 * width above the pool's is for bodies that wait on I/O. It stops at a failure, and reports that of
 * the lowest index. `watch` may be NULL. */
lks_status parallel_for(thread_pool *pool, size_t count, size_t width, loop_body body,
                        void *argument, monitor *watch, lks_error *error);

#endif
