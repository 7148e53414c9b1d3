/* Runs HTTP calls, many at once, on one thread and its kept-alive connections. It signs them, and
 * tries them again where that may help. */
#ifndef LKS_STORE_CLOUD_CLIENT_H
#define LKS_STORE_CLOUD_CLIENT_H

#include "store/cloud/config.h"
#include "store/cloud/reply.h"

typedef struct client client;
typedef struct call call;

typedef struct call_link {
    struct call_link *previous, *next;
} call_link;

/* Zero it, and set the members down to `watch`. All that they point to must outlive the call. */
struct call {
    http_request request;
    uint8_t *into; /* where a successful reply's body goes; if NULL, to `reply.text` */
    size_t capacity;
    void (*done)(call *self); /* called once, on the client's thread */
    bool must_finish;         /* the lent watch does not cancel it */
    atomic_bool is_impatient; /* throttling uses up its retries, as other failures do */
    bool may_take_shortcut;   /* it reads a known version, so an earlier redirect still serves */
    bool stays_at_url;        /* its body or headers hold secrets, so a redirect fails it */
    void *owner;              /* by which calls are cancelled */
    monitor *watch;           /* optional: counts requests and bytes */

    http_reply reply; /* of the last attempt; free its text */
    lks_error outcome;

    /* The client's own. */
    call_link among_all, in_queue;
    atomic_bool is_cancelled;
    bool is_done;
    struct attempt *attempt;
    int64_t not_before_nanos, first_failed_nanos;
    size_t failures, corrections;
    atomic_size_t throttlings;
};

/* `config` must outlive the client. Freeing it waits for its thread, and needs every call done. */
lks_status client_new(const remote_config *config, client **result, lks_error *error);
void client_free(client *self);

void client_submit(client *self, call *work);

/* Has the owner's unfinished calls end soon, with LKS_ERROR_CANCELLED. */
void client_cancel(client *self, const void *owner);

/* Calls that one thread waits for. */
typedef struct call_group {
    client *runner;
    mutex lock;
    condition changed;
    size_t pending;
} call_group;

void group_init(call_group *group, client *runner);

/* Submits a call whose `done` and `owner` are unset. */
void group_start(call_group *group, call *work);

/* Returns the call's status. If the thread's lent watch is stopped, it cancels the whole group. */
lks_status group_wait(call_group *group, call *work, lks_error *error);

/* Cancels what is still running, and waits for it. */
void group_close(call_group *group);

/* Runs one call to its end. */
lks_status call_run(client *runner, call *work, lks_error *error);

#endif
