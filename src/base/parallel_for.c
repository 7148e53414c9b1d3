#include "base/threads.h"

typedef struct loop {
    job work;
    loop_body body;
    void *argument;
    monitor *watch;
    size_t count;
    atomic_size_t next_index, next_worker;
    mutex lock;
    size_t failed_index;
    lks_error failure;
} loop;

static void record_failure(loop *state, size_t index, lks_status status, const lks_error *error)
{
    state->next_index = state->count;
    mutex_lock(&state->lock);
    if (index < state->failed_index) {
        state->failed_index = index;
        state->failure = *error;
        state->failure.status = status;
    }
    mutex_unlock(&state->lock);
}

static void run_as_worker(loop *state, size_t worker)
{
    lks_error error;
    error.message[0] = '\0';
    for (size_t index = state->next_index++; index < state->count; index = state->next_index++) {
        lks_status status = monitor_check(state->watch, &error);
        if (status == LKS_OK)
            status = state->body(state->argument, index, worker, &error);
        if (status != LKS_OK)
            record_failure(state, index, status, &error);
    }
}

static void join_loop(job *work)
{
    loop *state = CONTAINER_OF(work, loop, work);
    run_as_worker(state, ++state->next_worker);
}

lks_status parallel_for(thread_pool *pool, size_t count, size_t width, loop_body body,
                        void *argument, monitor *watch, lks_error *error)
{
    loop state = {.work = {.run = join_loop, .waits_on_io = width > thread_pool_threads(pool)},
                  .body = body,
                  .argument = argument,
                  .watch = watch,
                  .count = count,
                  .failed_index = SIZE_MAX};
    size_t threads = MIN(count, width);
    mutex_init(&state.lock);
    if (threads > 1)
        job_invite(pool, &state.work, threads - 1);
    run_as_worker(&state, 0);
    if (threads > 1)
        job_finish_watching(pool, &state.work, watch);
    mutex_destroy(&state.lock);
    return state.failed_index == SIZE_MAX ? LKS_OK : error_copy(error, &state.failure);
}
