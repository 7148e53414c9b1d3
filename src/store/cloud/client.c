#include "store/cloud/attempt.h"

#include <stdlib.h>

enum { BUSY_POLL_MS = 50, IDLE_POLL_MS = 3600000, NANOS_PER_MS = 1000000, WATCH_POLL_MS = 20 };

struct client {
    CURLM *transfers;
    thread worker;

    mutex lock;
    call_link all, arrived;
    bool has_cancelled, is_closing;

    /* The worker's own. A call's `in_queue` is on one of these, or on `arrived`. */
    call_link waiting, resting, running;
    size_t running_count;
    signer origin;
};

static void list_init(call_link *list)
{
    list->previous = list->next = list;
}

static void list_insert(call_link *before, call_link *link)
{
    *link = (call_link){before->previous, before};
    link->previous->next = before->previous = link;
}

static void list_remove(call_link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

static void list_move(call_link *before, call_link *link)
{
    list_remove(link);
    list_insert(before, link);
}

static call *queued_call(call_link *link)
{
    return CONTAINER_OF(link, call, in_queue);
}

static void finish(client *self, call *work)
{
    list_remove(&work->in_queue);
    mutex_lock(&self->lock);
    list_remove(&work->among_all);
    mutex_unlock(&self->lock);
    work->done(work);
}

static void stop_transfer(client *self, call *work)
{
    LIB(curl_multi_remove_handle)(self->transfers, work->attempt->sent.handle);
    attempt_free(work);
    self->running_count--;
}

static void finish_cancelled(client *self, call *work)
{
    if (work->attempt)
        stop_transfer(self, work);
    error_format(&work->outcome, LKS_ERROR_CANCELLED, "the request was cancelled");
    finish(self, work);
}

static void sweep_cancelled(client *self, call_link *list)
{
    for (call_link *link = list->next, *next; link != list; link = next) {
        next = link->next;
        if (queued_call(link)->is_cancelled)
            finish_cancelled(self, queued_call(link));
    }
}

/* Returns false once the client is closing. */
static bool take_orders(client *self)
{
    mutex_lock(&self->lock);
    while (self->arrived.next != &self->arrived)
        list_move(&self->waiting, self->arrived.next);
    bool has_cancelled = self->has_cancelled, is_closing = self->is_closing;
    self->has_cancelled = false;
    mutex_unlock(&self->lock);

    if (has_cancelled) {
        sweep_cancelled(self, &self->waiting);
        sweep_cancelled(self, &self->resting);
        sweep_cancelled(self, &self->running);
    }
    return !is_closing;
}

/* Puts the calls that have rested enough at the front. Returns how long the others may be left. */
static int wake_rested(client *self)
{
    int64_t now = os_monotonic_nanos(), wait_ms = IDLE_POLL_MS;
    for (call_link *link = self->resting.next, *next; link != &self->resting; link = next) {
        next = link->next;
        int64_t left = queued_call(link)->not_before_nanos - now;
        if (left <= 0)
            list_move(self->waiting.next, link);
        else
            wait_ms = MIN(wait_ms, left / NANOS_PER_MS + 1);
    }
    return (int)wait_ms;
}

static bool start(client *self, call *work)
{
    if (attempt_begin(&self->origin, work) != LKS_OK)
        return false;
    if (LIB(curl_multi_add_handle)(self->transfers, work->attempt->sent.handle) != CURLM_OK) {
        attempt_free(work);
        (void)FAIL_MEMORY(&work->outcome);
        return false;
    }
    list_move(&self->running, &work->in_queue);
    self->running_count++;
    return true;
}

static void fail_waiting(client *self, const lks_error *cause)
{
    while (self->waiting.next != &self->waiting) {
        call *work = queued_call(self->waiting.next);
        work->outcome = *cause;
        finish(self, work);
    }
}

/* A resting call keeps its slot, so a server that throttles us gets fewer requests. */
static void start_waiting(client *self)
{
    keyring *keys = &self->origin.keys;
    keyring_state state = keyring_check(keys, self->waiting.next != &self->waiting);
    if (state == KEYS_FAILED)
        fail_waiting(self, &keys->failure);
    if (state != KEYS_READY)
        return;
    size_t resting = 0;
    for (const call_link *link = self->resting.next; link != &self->resting; link = link->next)
        resting++;
    while (self->waiting.next != &self->waiting &&
           self->running_count + resting < self->origin.config->connections) {
        call *work = queued_call(self->waiting.next);
        if (work->is_cancelled)
            finish_cancelled(self, work);
        else if (!start(self, work))
            finish(self, work);
    }
}

/* Returns whether any transfer ended. */
static bool collect_ended(client *self)
{
    bool any = false;
    int left;
    for (const CURLMsg *news; (news = LIB(curl_multi_info_read)(self->transfers, &left));) {
        char *private_data = NULL;
        LIB(curl_easy_getinfo)(news->easy_handle, CURLINFO_PRIVATE, &private_data);
        call *work = (call *)private_data;
        bool goes_again = attempt_judge(work, news->data.result);
        stop_transfer(self, work);
        if (goes_again)
            list_move(&self->resting, &work->in_queue);
        else
            finish(self, work);
        any = true;
    }
    return any;
}

static void *run(void *argument)
{
    client *self = argument;
    while (take_orders(self)) {
        int wait_ms = wake_rested(self), active;
        start_waiting(self);
        LIB(curl_multi_perform)(self->transfers, &active);
        if (collect_ended(self))
            continue;
        if (self->running_count > 0)
            wait_ms = MIN(wait_ms, BUSY_POLL_MS);
        LIB(curl_multi_poll)(self->transfers, NULL, 0, wait_ms, NULL);
    }
    keyring_free(&self->origin.keys);
    redirects_free(&self->origin.moved);
    /* Closing a TLS connection writes to it, which may raise SIGPIPE on any other thread. */
    mutex_lock(&self->lock);
    LIB(curl_multi_cleanup)(self->transfers);
    mutex_unlock(&self->lock);
    return NULL;
}

static void wake(void *self)
{
    LIB(curl_multi_wakeup)(((client *)self)->transfers);
}

lks_status client_new(const remote_config *config, client **result, lks_error *error)
{
    TRY(libraries_load(error));
    client *self = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    self->origin = (signer){.config = config,
                            .place = config->place,
                            .keys = {.config = config, .wake = wake, .argument = self}};
    call_link *lists[] = {&self->all, &self->arrived, &self->waiting, &self->resting,
                          &self->running};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    mutex_init(&self->lock);

    self->transfers = LIB(curl_multi_init)();
    if (self->transfers) {
        /* A web server that redirects needs connections to two hosts. */
        LIB(curl_multi_setopt)
        (self->transfers, CURLMOPT_MAXCONNECTS, (long)config->connections * 2);
        if (thread_start(&self->worker, run, self)) {
            *result = self;
            return LKS_OK;
        }
        LIB(curl_multi_cleanup)(self->transfers);
    }
    mutex_destroy(&self->lock);
    free(self);
    return FAIL(error, LKS_ERROR_MEMORY, "cannot start the thread that sends requests");
}

void client_free(client *self)
{
    if (!self)
        return;
    mutex_lock(&self->lock);
    self->is_closing = true;
    LIB(curl_multi_wakeup)(self->transfers);
    mutex_unlock(&self->lock);
    thread_join(self->worker);
    mutex_destroy(&self->lock);
    free(self);
}

void client_submit(client *self, call *work)
{
    mutex_lock(&self->lock);
    if (self->arrived.next == &self->arrived)
        LIB(curl_multi_wakeup)(self->transfers);
    list_insert(&self->all, &work->among_all);
    list_insert(&self->arrived, &work->in_queue);
    mutex_unlock(&self->lock);
}

void client_cancel(client *self, const void *owner)
{
    mutex_lock(&self->lock);
    for (call_link *link = self->all.next; link != &self->all; link = link->next) {
        call *work = CONTAINER_OF(link, call, among_all);
        if (work->owner == owner)
            work->is_cancelled = self->has_cancelled = true;
    }
    if (self->has_cancelled)
        LIB(curl_multi_wakeup)(self->transfers);
    mutex_unlock(&self->lock);
}

void group_init(call_group *group, client *runner)
{
    *group = (call_group){.runner = runner};
    mutex_init(&group->lock);
    condition_init(&group->changed);
}

static void group_call_done(call *work)
{
    call_group *group = work->owner;
    mutex_lock(&group->lock);
    work->is_done = true;
    group->pending--;
    condition_signal(&group->changed);
    mutex_unlock(&group->lock);
}

void group_start(call_group *group, call *work)
{
    work->done = group_call_done;
    work->owner = group;
    mutex_lock(&group->lock);
    group->pending++;
    mutex_unlock(&group->lock);
    client_submit(group->runner, work);
}

/* A call that must finish is not cancelled, but need not sit out minutes of throttling. */
static lks_status heed_watch(call_group *group, call *work, lks_error *error)
{
    if (work->must_finish) {
        if (work->throttlings > 0 && monitor_check(store_caller_watch(), NULL) != LKS_OK)
            work->is_impatient = true;
        return LKS_OK;
    }
    lks_status status = monitor_check(store_caller_watch(), error);
    if (status != LKS_OK)
        client_cancel(group->runner, group);
    return status;
}

lks_status group_wait(call_group *group, call *work, lks_error *error)
{
    lks_status stopped = LKS_OK;
    mutex_lock(&group->lock);
    while (!work->is_done) {
        if (stopped == LKS_OK) {
            mutex_unlock(&group->lock);
            stopped = heed_watch(group, work, error);
            mutex_lock(&group->lock);
        }
        if (!work->is_done)
            condition_wait_for(&group->changed, &group->lock, WATCH_POLL_MS);
    }
    mutex_unlock(&group->lock);
    TRY(stopped);
    return work->outcome.status == LKS_OK ? LKS_OK : error_copy(error, &work->outcome);
}

void group_close(call_group *group)
{
    client_cancel(group->runner, group);
    mutex_lock(&group->lock);
    while (group->pending > 0)
        condition_wait(&group->changed, &group->lock);
    mutex_unlock(&group->lock);
    condition_destroy(&group->changed);
    mutex_destroy(&group->lock);
}

lks_status call_run(client *runner, call *work, lks_error *error)
{
    call_group group;
    group_init(&group, runner);
    group_start(&group, work);
    lks_status status = group_wait(&group, work, error);
    group_close(&group);
    return status;
}
