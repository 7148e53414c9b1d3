#include "base/monitor.h"

#include <stdarg.h>
#include <stdio.h>

enum { PROGRESS_PERIOD_NANOS = 50000000, MAX_REMARKS_PER_STAGE = 3 };

void monitor_init(monitor *watch)
{
    *watch = (monitor){.caller = thread_self(),
                       .next_progress_nanos = os_monotonic_nanos() + PROGRESS_PERIOD_NANOS};
    mutex_init(&watch->lock);
}

void monitor_destroy(monitor *watch)
{
    if (!watch)
        return;
    mutex_destroy(&watch->lock);
    arena_free(&watch->texts);
}

void monitor_claim(monitor *watch)
{
    if (!watch)
        return;
    mutex_lock(&watch->lock);
    watch->caller = thread_self();
    mutex_unlock(&watch->lock);
}

static void report_progress(monitor *watch)
{
    int64_t now = os_monotonic_nanos();
    lks_stats stats;
    mutex_lock(&watch->lock);
    bool is_due = now >= watch->next_progress_nanos && thread_is_self(watch->caller);
    if (is_due) {
        watch->next_progress_nanos = now + PROGRESS_PERIOD_NANOS;
        stats = watch->stats;
    }
    mutex_unlock(&watch->lock);
    if (is_due && !watch->on_progress(watch->progress_argument, &stats))
        watch->stopped = true;
}

lks_status monitor_check(monitor *watch, lks_error *error)
{
    if (!watch)
        return LKS_OK;
    if (watch->on_progress && !watch->stopped)
        report_progress(watch);
    if (watch->stopped || (watch->cancelled && *watch->cancelled))
        return FAIL(error, LKS_ERROR_CANCELLED, "the query was cancelled");
    if (watch->deadline_nanos && os_monotonic_nanos() > watch->deadline_nanos)
        return FAIL(error, LKS_ERROR_DEADLINE, "the query ran past its deadline");
    return monitor_check(watch->outer, error);
}

void monitor_add(monitor *watch, const lks_stats *delta)
{
    if (!watch)
        return;
    uint64_t *totals = (uint64_t *)&watch->stats; /* every member is a count */
    const uint64_t *counts = (const uint64_t *)delta;
    mutex_lock(&watch->lock);
    for (size_t i = 0; i < sizeof *delta / sizeof(uint64_t); i++)
        totals[i] += counts[i];
    mutex_unlock(&watch->lock);
}

void monitor_count_io(monitor *watch, uint64_t requests, uint64_t bytes, uint64_t files_opened)
{
    if (!watch)
        return;
    mutex_lock(&watch->lock);
    watch->stats.requests += requests;
    watch->stats.bytes_read += bytes;
    watch->stats.files_opened += files_opened;
    mutex_unlock(&watch->lock);
}

void monitor_read(monitor *watch, lks_stats *stats)
{
    *stats = (lks_stats){0};
    if (!watch)
        return;
    mutex_lock(&watch->lock);
    *stats = watch->stats;
    mutex_unlock(&watch->lock);
}

static bool has_room_for(const monitor *watch, lks_stage topic, const char *text)
{
    size_t on_topic = 0;
    for (size_t i = 0; i < watch->remark_count; i++) {
        if (watch->remarks[i].topic != topic)
            continue;
        if (strcmp(watch->remarks[i].text, text) == 0)
            return false;
        on_topic++;
    }
    return watch->remark_count < MONITOR_MAX_REMARKS &&
           (topic == TOPIC_WARNING || on_topic < MAX_REMARKS_PER_STAGE);
}

void monitor_remark(monitor *watch, lks_stage topic, const char *format, ...)
{
    if (!watch || (topic != TOPIC_WARNING && !watch->explaining))
        return;
    char text[LKS_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    mutex_lock(&watch->lock);
    const char *kept = has_room_for(watch, topic, text) ? arena_string(&watch->texts, text) : NULL;
    if (kept)
        watch->remarks[watch->remark_count++] = (remark){topic, kept};
    mutex_unlock(&watch->lock);
}

const char *monitor_remark_at(monitor *watch, lks_stage topic, size_t index)
{
    if (!watch)
        return NULL;
    const char *text = NULL;
    mutex_lock(&watch->lock);
    for (size_t i = 0; i < watch->remark_count && !text; i++) {
        if (watch->remarks[i].topic == topic && index-- == 0)
            text = watch->remarks[i].text;
    }
    mutex_unlock(&watch->lock);
    return text;
}

void monitor_tell_warnings(monitor *watch, void (*tell)(void *, const char *), void *argument)
{
    const char *text;
    for (; tell && (text = monitor_remark_at(watch, TOPIC_WARNING, watch->told)); watch->told++)
        tell(argument, text);
}
