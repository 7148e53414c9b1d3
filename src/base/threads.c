#include "base/threads.h"

#include <assert.h>
#include <stdlib.h>

enum { MAX_IO_WORKERS = 256, IDLE_TASK_PERIOD_MS = 1000, WATCH_PERIOD_MS = 50 };

struct thread_pool {
    mutex lock;
    condition work_offered, job_left;
    job *jobs; /* those with invitations, oldest first */
    thread *workers;
    size_t worker_count, max_workers, sleeping;
    size_t cores;     /* that workers may use: all but the caller's, plus those lent */
    size_t computing; /* workers in jobs that do not wait on I/O */
    idle_task task;
    void *idle_task_argument;
    bool idle_task_wanted, idle_task_attended, stopping;
};

static void init_locks(thread_pool *pool)
{
    mutex_init(&pool->lock);
    condition_init(&pool->work_offered);
    condition_init(&pool->job_left);
}

thread_pool *thread_pool_new(size_t threads, idle_task task, void *argument)
{
    size_t max_workers = threads + MAX_IO_WORKERS;
    thread_pool *pool = calloc(1, sizeof *pool + max_workers * sizeof(thread));
    if (!pool)
        return NULL;
    init_locks(pool);
    pool->workers = (thread *)(pool + 1);
    pool->max_workers = max_workers;
    pool->cores = threads - 1;
    pool->task = task;
    pool->idle_task_argument = argument;
    return pool;
}

void thread_pool_free(thread_pool *pool)
{
    if (!pool)
        return;
    mutex_lock(&pool->lock);
    pool->stopping = true;
    condition_broadcast(&pool->work_offered);
    mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->worker_count; i++)
        thread_join(pool->workers[i]);
    condition_destroy(&pool->work_offered);
    condition_destroy(&pool->job_left);
    mutex_destroy(&pool->lock);
    free(pool);
}

size_t thread_pool_threads(const thread_pool *pool)
{
    return pool->max_workers - MAX_IO_WORKERS;
}

void thread_pool_after_fork(thread_pool *pool)
{
    init_locks(pool);
    pool->jobs = NULL;
    pool->worker_count = pool->sleeping = pool->computing = 0;
    pool->cores = thread_pool_threads(pool) - 1;
    pool->idle_task_attended = false;
}

/* How many invitations could be taken up now. */
static size_t count_startable(const thread_pool *pool)
{
    size_t waiting = 0;
    size_t computing = 0;
    for (const job *work = pool->jobs; work; work = work->next)
        *(work->waits_on_io ? &waiting : &computing) += work->invited;
    size_t free_cores = pool->cores - MIN(pool->cores, pool->computing);
    computing = MIN(computing, free_cores);
    return waiting + computing;
}

static void unlink_job(thread_pool *pool, job *work)
{
    job **link = &pool->jobs;
    while (*link && *link != work)
        link = &(*link)->next;
    if (*link)
        *link = work->next;
    work->next = NULL;
    work->invited = 0;
}

static job *accept_invitation(thread_pool *pool)
{
    job *work = pool->jobs;
    while (work && !work->waits_on_io && pool->computing >= pool->cores)
        work = work->next;
    if (work) {
        work->running++;
        pool->computing += !work->waits_on_io;
        if (--work->invited == 0)
            unlink_job(pool, work);
    }
    return work;
}

static void sleep_or_do_task(thread_pool *pool)
{
    if (!pool->idle_task_wanted || pool->idle_task_attended) {
        condition_wait(&pool->work_offered, &pool->lock);
        return;
    }
    pool->idle_task_attended = true;
    if (!condition_wait_for(&pool->work_offered, &pool->lock, IDLE_TASK_PERIOD_MS)) {
        pool->idle_task_wanted = false;
        mutex_unlock(&pool->lock);
        bool again = pool->task(pool->idle_task_argument);
        mutex_lock(&pool->lock);
        pool->idle_task_wanted |= again;
    }
    pool->idle_task_attended = false;
}

static void *work_until_stopped(void *argument)
{
    thread_pool *pool = argument;
    mutex_lock(&pool->lock);
    while (!pool->stopping) {
        job *work = accept_invitation(pool);
        if (!work) {
            sleep_or_do_task(pool);
            continue;
        }
        pool->sleeping--;
        mutex_unlock(&pool->lock);
        work->run(work);
        mutex_lock(&pool->lock);
        pool->sleeping++;
        assert(work->running > 0);
        pool->computing -= !work->waits_on_io;
        if (--work->running == 0)
            condition_broadcast(&pool->job_left);
    }
    mutex_unlock(&pool->lock);
    return NULL;
}

/* Makes sure that `wanted` workers look for work. One that is starting counts as sleeping. */
static void wake_workers(thread_pool *pool, size_t wanted)
{
    for (size_t i = 0; i < MIN(wanted, pool->sleeping); i++)
        condition_signal(&pool->work_offered);
    while (pool->sleeping < wanted && pool->worker_count < pool->max_workers &&
           thread_start(&pool->workers[pool->worker_count], work_until_stopped, pool)) {
        pool->worker_count++;
        pool->sleeping++;
    }
}

void thread_pool_lend_core(thread_pool *pool)
{
    mutex_lock(&pool->lock);
    pool->cores++;
    wake_workers(pool, count_startable(pool));
    mutex_unlock(&pool->lock);
}

void thread_pool_reclaim_core(thread_pool *pool)
{
    mutex_lock(&pool->lock);
    pool->cores--;
    mutex_unlock(&pool->lock);
}

void thread_pool_request_idle_task(thread_pool *pool)
{
    mutex_lock(&pool->lock);
    if (!pool->idle_task_wanted || pool->worker_count == 0) {
        pool->idle_task_wanted = true;
        wake_workers(pool, 1);
    }
    mutex_unlock(&pool->lock);
}

void job_invite(thread_pool *pool, job *work, size_t workers)
{
    mutex_lock(&pool->lock);
    if (workers > work->invited) {
        job **link = &pool->jobs;
        while (*link && *link != work)
            link = &(*link)->next;
        *link = work;
        work->invited = workers;
        wake_workers(pool, count_startable(pool));
    }
    mutex_unlock(&pool->lock);
}

void job_finish(thread_pool *pool, job *work)
{
    job_finish_watching(pool, work, NULL);
}

void job_finish_watching(thread_pool *pool, job *work, monitor *watch)
{
    mutex_lock(&pool->lock);
    unlink_job(pool, work);
    while (work->running > 0) {
        if (!watch) {
            condition_wait(&pool->job_left, &pool->lock);
        } else if (!condition_wait_for(&pool->job_left, &pool->lock, WATCH_PERIOD_MS)) {
            mutex_unlock(&pool->lock);
            (void)monitor_check(watch, NULL);
            mutex_lock(&pool->lock);
        }
        unlink_job(pool, work); /* a worker may have invited others meanwhile */
    }
    mutex_unlock(&pool->lock);
}
