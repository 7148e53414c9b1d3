/* The units of a scan in the order of their rows, with the batches that they have made, and the
 * rule for which may run. The caller holds one lock around every call. */
#ifndef LKS_SCAN_SCHEDULE_H
#define LKS_SCAN_SCHEDULE_H

#include "scan/unit.h"

typedef struct queued_batch {
    struct queued_batch *next;
    batch rows;
    size_t size;
} queued_batch;

typedef struct scan_task {
    struct scan_task *next, *previous;
    unit work;
    queued_batch *oldest, *newest;
    size_t reserved; /* of the window, once it has begun to read */
    bool is_running, is_done, ran_alone;
} scan_task;

typedef struct schedule {
    scan_setup *setup;
    scan_task *first, *last;
    size_t task_count, next_file;
    size_t window, held; /* the bytes that work ahead of the oldest task may take, and takes */
    size_t running,
        width; /* the width starts at 1 under a limit, and falls to 1 when memory is short */
    bool is_short_of_memory;
    uint64_t to_skip, rows_wanted, rows_queued;

    const scan_task *failed; /* nothing from it on is run */
    lks_error failure;
} schedule;

void schedule_init(schedule *plan, scan_setup *setup);
void schedule_free(schedule *plan);

/* The task to run next, if any may. */
scan_task *schedule_peek(schedule *plan);

/* Bracket a step of that task, which runs without the lock. `schedule_end` takes over the step's
 * batch and followers. */
unit_step schedule_begin(schedule *plan, scan_task *next);
void schedule_end(schedule *plan, scan_task *ran, unit_step *step, lks_status status,
                  const lks_error *failure);

/* Fails the scan at a task, for good. */
void schedule_fail(schedule *plan, scan_task *at, lks_status status, const lks_error *failure);

/* Whether the next batch, the end or a failure is there to take. */
bool schedule_is_ready(schedule *plan);
lks_status schedule_take(schedule *plan, batch *rows, lks_error *error);

#endif
