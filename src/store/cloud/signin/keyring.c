#include "store/cloud/signin/keyring.h"

#include "store/cloud/signin/login.h"
#include "store/store.h"

#include <assert.h>
#include <stdlib.h>

enum {
    RENEWAL_RETRY_MICROS = 10000000,
    /* One operation makes several requests, and should not run a failing program for each. */
    FAILURE_STANDS_MICROS = 1000000
};

/* A callback's renewal may outlast the keyring and its store, so it has all that it needs. */
typedef struct renewal {
    keyring *keys;
    lks_credentials_callback callback;
    void *argument;
    void (*release)(void *argument);

    lks_credentials fetched;
    lks_error outcome;
    atomic_bool
        is_claimed; /* by its thread, to hand it in, or by the keyring, to leave it behind */
} renewal;

static lks_status fetch(renewal *self, lks_error *error)
{
    if (self->callback) {
        lks_error cause = {0};
        lks_status status = self->callback(self->argument, &self->fetched, &cause);
        return status == LKS_OK ? LKS_OK
                                : FAIL(error, status, "the credentials callback failed: %s",
                                       *cause.message ? cause.message : lks_status_name(status));
    }
    login_run run = {.config = self->keys->config, .is_stopped = &self->keys->is_stopped};
    lks_status status = login_fetch(run.config->place.login, &run, &self->fetched, error);
    arena_free(&run.memory);
    return status;
}

static void free_renewal(renewal *self)
{
    arena_free(&self->fetched.values.memory);
    free(self);
}

static void *renew(void *argument)
{
    renewal *self = argument;
    self->outcome.status = fetch(self, &self->outcome);
    if (atomic_exchange(&self->is_claimed, true)) {
        self->release(self->argument);
        free_renewal(self);
    } else {
        self->keys->has_ended = true;
        self->keys->wake(self->keys->argument);
    }
    return NULL;
}

static bool start_renewal(keyring *self)
{
    const remote_config *config = self->config;
    self->has_ended = false;
    if ((self->next = malloc(sizeof *self->next))) {
        *self->next = (renewal){self, config->get_credentials, config->credentials_argument,
                                .fetched = {{.kind = config->options.kind}, INT64_MAX, INT64_MAX}};
        if (thread_start(&self->worker, renew, self->next))
            return true;
    }
    free(self->next);
    self->next = NULL;
    error_format(&self->failure, LKS_ERROR_MEMORY, "cannot start the thread that signs in");
    return false;
}

/* A query in the URI goes with whatever a callback gives. */
static lks_status take_credentials(keyring *self, renewal *ended, lks_error *error)
{
    if (ended->outcome.status != LKS_OK)
        return error_copy(error, &ended->outcome);
    TRY(option_offer(&ended->fetched.values, OPTION_QUERY, self->config->uri.query, error));
    lks_credentials earlier = self->current;
    self->current = ended->fetched;
    ended->fetched = earlier;
    self->generation++;
    return LKS_OK;
}

/* Returns whether it worked. If not, the credentials that we have serve while they last. */
static bool end_renewal(keyring *self)
{
    thread_join(self->worker);
    lks_status status = take_credentials(self, self->next, &self->failure);
    free_renewal(self->next);
    self->next = NULL;
    self->is_awaited = false;
    self->failed_at_micros = 0;
    if (status == LKS_OK)
        return true;
    lks_credentials *kept = &self->current;
    int64_t now = self->failed_at_micros = os_wall_micros();
    kept->renew_at_micros = now + MIN((kept->expires_at_micros - now) / 2, RENEWAL_RETRY_MICROS);
    return false;
}

static bool has_just_failed(const keyring *self, int64_t now)
{
    return !self->config->get_credentials && now >= self->failed_at_micros &&
           now - self->failed_at_micros < FAILURE_STANDS_MICROS;
}

keyring_state keyring_check(keyring *self, bool is_waiting)
{
    if (self->next && self->has_ended) {
        bool was_awaited = self->is_awaited, has_worked = end_renewal(self);
        if (was_awaited) /* those who waited take what came, however short its life */
            return has_worked ? KEYS_READY : KEYS_FAILED;
    }
    if (!is_waiting || !keyring_renews(self))
        return KEYS_READY;

    int64_t now = os_wall_micros();
    bool is_usable = now < self->current.expires_at_micros;
    bool is_due = !self->next && (!is_usable || now >= self->current.renew_at_micros);
    if (is_due && (has_just_failed(self, now) || !start_renewal(self)))
        return is_usable ? KEYS_READY : KEYS_FAILED;
    assert(is_usable || self->next);
    self->is_awaited = !is_usable;
    return is_usable ? KEYS_READY : KEYS_AWAITED;
}

bool keyring_renews(const keyring *self)
{
    const login *chosen = self->config->place.login;
    return self->config->get_credentials || (chosen && chosen->fetch);
}

const option_set *keyring_credentials(const keyring *self)
{
    return keyring_renews(self) ? &self->current.values : &self->config->options;
}

void keyring_distrust(keyring *self, uint64_t generation)
{
    if (generation == self->generation) /* or another request has already had them renewed */
        self->current.renew_at_micros = self->current.expires_at_micros = 0;
}

/* A callback may wait for a user who has just cancelled. It may even be what is closing the store,
 * if it has set off a garbage collector. Returns whether it has taken over the release. */
static bool leave_callback(keyring *self)
{
    lks_store *store = self->config->store;
    if (!self->next->callback || !store || !store->may_leave_callback)
        return false;
    self->next->release = store->release_credentials;
    if (atomic_exchange(&self->next->is_claimed, true))
        return false;
    store->release_credentials = NULL;
    thread_detach(self->worker);
    return true;
}

void keyring_free(keyring *self)
{
    self->is_stopped = true;
    if (self->next && !leave_callback(self))
        end_renewal(self);
    arena_free(&self->current.values.memory);
}
