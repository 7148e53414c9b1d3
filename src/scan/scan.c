/* The threads of a scan. The caller and the workers all take their steps from one schedule. */
#include "scan/schedule.h"

#include <assert.h>
#include <stdlib.h>

enum { WAIT_SLICE_MS = 20 };

struct scan {
    scan_setup setup;
    int64_t process_id;
    batch_sink sink;
    void *sink_argument;
    job helping; /* for workers beside a caller who works too */
    job serving; /* for a worker in place of a caller who does not */

    mutex lock;
    condition changed;
    schedule plan;
    bool *worker_is_taken;
    size_t helpers;
    bool is_closing;
    lks_error ended; /* a failure that the caller has been given */
    void (*on_ready)(void *argument);
    void *ready_argument;
};

size_t scan_width(const file_source *source)
{
    return store_parallelism(source->store, source->context);
}

static thread_pool *threads_of(const scan *running)
{
    return running->setup.request.source.context->threads;
}

/* Each worker that finds more to do invites the next. */
static void invite_helper(scan *running)
{
    if (!running->is_closing && running->helpers + 1 < scan_width(&running->setup.request.source) &&
        schedule_peek(&running->plan))
        job_invite(threads_of(running), &running->helping, 1);
}

/* Runs a step of `next`, and gives up the lock meanwhile. */
static void run_task(scan *running, scan_task *next)
{
    size_t worker = 0;
    while (running->worker_is_taken[worker])
        worker++;
    assert(worker < scan_width(&running->setup.request.source));
    running->worker_is_taken[worker] = true;
    unit_step step = schedule_begin(&running->plan, next);
    invite_helper(running);
    mutex_unlock(&running->lock);

    lks_error failure;
    lks_status status = unit_advance(&next->work, &running->setup, &step, &failure);
    lks_status sink_status = LKS_OK;
    if (running->sink && step.rows.row_count > 0) {
        sink_status = running->sink(running->sink_argument, worker, &step.rows, &failure);
        batch_free(&step.rows);
    }

    mutex_lock(&running->lock);
    running->worker_is_taken[worker] = false;
    if (sink_status != LKS_OK)
        schedule_fail(&running->plan, next, sink_status, &failure);
    schedule_end(&running->plan, next, &step, status, &failure);
    condition_broadcast(&running->changed);
}

static void tell_if_ready(scan *running)
{
    void (*on_ready)(void *) = running->on_ready;
    void *argument = running->ready_argument;
    if (!on_ready || running->is_closing || !schedule_is_ready(&running->plan))
        return;
    running->on_ready = NULL;
    mutex_unlock(&running->lock);
    on_ready(argument);
    mutex_lock(&running->lock);
}

static void work_while_possible(scan *running, size_t counts_as)
{
    mutex_lock(&running->lock);
    running->helpers += counts_as;
    for (scan_task *next; !running->is_closing && (next = schedule_peek(&running->plan));) {
        run_task(running, next);
        tell_if_ready(running);
    }
    running->helpers -= counts_as;
    tell_if_ready(running);
    mutex_unlock(&running->lock);
}

static void help(job *work)
{
    work_while_possible(CONTAINER_OF(work, scan, helping), 1);
}

static void serve(job *work)
{
    work_while_possible(CONTAINER_OF(work, scan, serving), 0);
}

lks_status scan_open(scan **result, const scan_request *request, lks_error *error)
{
    context_enter(request->source.context);
    scan *running = calloc(1, sizeof *running + scan_width(&request->source));
    TRY_ALLOC(running, error);
    running->worker_is_taken = (bool *)(running + 1);
    running->process_id = request->source.context->process_id;
    mutex_init(&running->lock);
    condition_init(&running->changed);
    lks_status status = scan_setup_init(&running->setup, request, error);
    running->helping = (job){.run = help, .waits_on_io = running->setup.costs.has_latency};
    running->serving = (job){.run = serve, .waits_on_io = true};
    schedule_init(&running->plan, &running->setup);
    if (status != LKS_OK) {
        scan_close(running);
        return status;
    }
    monitor_add(request->watch, &(lks_stats){.work_total = WORK_PER_FILE * request->file_count});
    *result = running;
    return LKS_OK;
}

void scan_close(scan *running)
{
    /* A forked child has none of the workers, so it cannot tell what is safe to free. */
    if (!running || running->process_id != os_process_id())
        return;
    mutex_lock(&running->lock);
    running->is_closing = true;
    mutex_unlock(&running->lock);
    job_finish(threads_of(running), &running->serving);
    job_finish(threads_of(running), &running->helping);
    schedule_free(&running->plan);
    context_schedule_trim(running->setup.request.source.context);
    scan_setup_destroy(&running->setup);
    condition_destroy(&running->changed);
    mutex_destroy(&running->lock);
    free(running);
}

/* Checks that the scan may go on. On success it holds the lock. */
static lks_status enter(scan *running, batch *rows, lks_error *error)
{
    *rows = (batch){0};
    if (running->process_id != os_process_id())
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a stream cannot be read in a forked child; run the query again there");
    if (running->ended.status != LKS_OK)
        return error_copy(error, &running->ended);
    monitor_claim(running->setup.request.watch);
    if (monitor_check(running->setup.request.watch, &running->ended) != LKS_OK)
        return error_copy(error, &running->ended);
    mutex_lock(&running->lock);
    return LKS_OK;
}

static lks_status take_and_leave(scan *running, batch *rows, lks_error *error)
{
    lks_status status = schedule_take(&running->plan, rows, &running->ended);
    if (status == LKS_OK)
        invite_helper(running);
    mutex_unlock(&running->lock);
    return status == LKS_OK ? LKS_OK : error_copy(error, &running->ended);
}

/* Meanwhile a worker may use this core, to share the columns of the task that is awaited. */
static void await_change(scan *running)
{
    thread_pool_lend_core(threads_of(running));
    bool has_changed = condition_wait_for(&running->changed, &running->lock, WAIT_SLICE_MS);
    thread_pool_reclaim_core(threads_of(running));
    if (!has_changed) {
        mutex_unlock(&running->lock);
        (void)monitor_check(running->setup.request.watch,
                            NULL); /* reports progress; workers heed the rest */
        mutex_lock(&running->lock);
    }
}

lks_status scan_next(scan *running, batch *rows, lks_error *error)
{
    TRY(enter(running, rows, error));
    while (!schedule_is_ready(&running->plan)) {
        scan_task *next = schedule_peek(&running->plan);
        if (next)
            run_task(running, next);
        else if (!schedule_is_ready(&running->plan))
            await_change(running);
    }
    return take_and_leave(running, rows, error);
}

lks_status scan_try_next(scan *running, batch *rows, bool *ready, void (*on_ready)(void *argument),
                         void *argument, lks_error *error)
{
    *ready = true;
    TRY(enter(running, rows, error));
    *ready = schedule_is_ready(&running->plan);
    running->on_ready = *ready ? NULL : on_ready;
    running->ready_argument = argument;
    if (*ready)
        return take_and_leave(running, rows, error);
    job_invite(threads_of(running), &running->serving, 1);
    mutex_unlock(&running->lock);
    return LKS_OK;
}

lks_status scan_in_order(const scan_request *request, batch_visitor visit, void *argument,
                         lks_error *error)
{
    scan *running;
    TRY(scan_open(&running, request, error));
    lks_status status = LKS_OK;
    for (bool has_rows = true; status == LKS_OK && has_rows;) {
        batch rows = {0};
        status = scan_next(running, &rows, error);
        has_rows = status == LKS_OK && rows.row_count > 0;
        if (has_rows)
            status = visit(argument, &rows, error);
        batch_free(&rows);
    }
    scan_close(running);
    return status;
}

lks_status scan_each(const scan_request *request, batch_sink sink, void *argument, lks_error *error)
{
    scan *running;
    TRY(scan_open(&running, request, error));
    running->setup.is_consumed_at_once = true;
    running->sink = sink;
    running->sink_argument = argument;
    batch none;
    lks_status status = scan_next(running, &none, error);
    scan_close(running);
    return status;
}
