/* One run's figures, remarks, progress and cancellation. Thread-safe, and every function but
 * `monitor_init` accepts NULL. */
#ifndef LKS_BASE_MONITOR_H
#define LKS_BASE_MONITOR_H

#include "base/arena.h"
#include "base/os.h"
#include "lakesift/stats.h"

#include <stdatomic.h>

/* A remark on this topic is a warning for the user; on a stage, it says why it could not help. */
#define TOPIC_WARNING LKS_STAGE_COUNT

typedef struct remark {
    lks_stage topic;
    const char *text;
} remark;

enum { MONITOR_MAX_REMARKS = 32 };

typedef struct monitor {
    /* Set by the owner before the run starts. */
    const atomic_bool *cancelled; /* optional */
    int64_t deadline_nanos;       /* monotonic; 0 is none */
    lks_progress_callback on_progress;
    void *progress_argument;
    bool explaining; /* remarks on stages are wanted */
    struct monitor
        *outer; /* optional: a run that stops this one too, but gets none of its figures */

    atomic_bool stopped;
    mutex lock;
    lks_stats stats;
    thread caller;
    int64_t next_progress_nanos;
    remark remarks[MONITOR_MAX_REMARKS];
    size_t remark_count;
    size_t told; /* of the warnings */
    arena texts;
} monitor;

void monitor_init(monitor *watch);
void monitor_destroy(monitor *watch);

/* Makes the calling thread the one that reports progress. `monitor_init` does so too. */
void monitor_claim(monitor *watch);

/* Fails once the run is cancelled or late. On the claiming thread it also reports progress, so hold
 * no lock. */
lks_status monitor_check(monitor *watch, lks_error *error);

void monitor_add(monitor *watch, const lks_stats *delta);
void monitor_count_io(monitor *watch, uint64_t requests, uint64_t bytes, uint64_t files_opened);
void monitor_read(monitor *watch, lks_stats *stats);

/* Keeps the first few distinct remarks. One on a stage is dropped unless explaining. */
void monitor_remark(monitor *watch, lks_stage topic, const char *format, ...) PRINTF_LIKE(3, 4);

/* The `index`th remark on `topic`, or NULL. */
const char *monitor_remark_at(monitor *watch, lks_stage topic, size_t index);

/* Calls `tell`, if it is not NULL, with each warning that has not been told. One thread at a time.
 */
void monitor_tell_warnings(monitor *watch, void (*tell)(void *, const char *), void *argument);

/* The bit of a stage in a set of stages. */
#define STAGE_BIT(stage) (1u << (stage))

#endif
