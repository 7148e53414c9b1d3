#include "store/cloud/signin/keyring.h"

#include "store/cloud/signin/login.h"

#include <assert.h>

enum {
    RENEWAL_RETRY_MICROS = 10000000,
    /* One operation makes several requests, and should not run a failing program for each. */
    FAILURE_STANDS_MICROS = 1000000
};

static lks_status ask_callback(const remote_config *config, lks_credentials *result,
                               lks_error *error)
{
    lks_error cause = {0};
    lks_status status = config->get_credentials(config->credentials_argument, result, &cause);
    if (status == LKS_OK)
        return option_offer(&result->values, OPTION_QUERY, config->uri.query, error);
    return FAIL(error, status, "the credentials callback failed: %s",
                *cause.message ? cause.message : lks_status_name(status));
}

static void *renew(void *argument)
{
    keyring *self = argument;
    const remote_config *config = self->config;
    login_run run = {.config = config, .is_stopped = &self->is_stopped};
    self->outcome.status =
        config->get_credentials
            ? ask_callback(config, &self->next, &self->outcome)
            : login_fetch(config->place.login, &run, &self->next, &self->outcome);
    arena_free(&run.memory);
    self->has_ended = true;
    self->wake(self->argument);
    return NULL;
}

static bool start_renewal(keyring *self)
{
    self->next = (lks_credentials){{.kind = self->config->options.kind}, INT64_MAX, INT64_MAX};
    self->has_ended = false;
    self->is_renewing = thread_start(&self->worker, renew, self);
    if (!self->is_renewing)
        error_format(&self->outcome, LKS_ERROR_MEMORY, "cannot start the thread that signs in");
    return self->is_renewing;
}

/* Returns whether it worked. If not, the credentials that we have serve for as long as they last.
 */
static bool end_renewal(keyring *self)
{
    assert(self->is_renewing);
    thread_join(self->worker);
    self->is_renewing = self->is_awaited = false;
    lks_credentials *kept = &self->current;
    if (self->outcome.status == LKS_OK) {
        arena_free(&kept->values.memory);
        *kept = self->next;
        self->generation++;
        self->failed_at_micros = 0;
        return true;
    }
    arena_free(&self->next.values.memory);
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
    if (self->is_renewing && self->has_ended) {
        bool was_awaited = self->is_awaited, has_worked = end_renewal(self);
        if (was_awaited) /* those who waited take what came, however short its life */
            return has_worked ? KEYS_READY : KEYS_FAILED;
    }
    if (!is_waiting || !keyring_renews(self))
        return KEYS_READY;

    int64_t now = os_wall_micros();
    bool is_usable = now < self->current.expires_at_micros;
    bool is_due = !self->is_renewing && (!is_usable || now >= self->current.renew_at_micros);
    if (is_due && (has_just_failed(self, now) || !start_renewal(self)))
        return is_usable ? KEYS_READY : KEYS_FAILED;
    assert(is_usable || self->is_renewing);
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

void keyring_free(keyring *self)
{
    self->is_stopped = true;
    if (self->is_renewing)
        end_renewal(self);
    arena_free(&self->current.values.memory);
}
