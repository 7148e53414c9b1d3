/* The credentials that a client signs with. Those from a callback or a login are renewed on a
 * thread of the keyring's own, shortly before they expire, while requests go on with the old ones.
 * Requests wait only when there are none left to use. Only the client's thread calls these
 * functions. */
#ifndef LKS_STORE_CLOUD_SIGNIN_KEYRING_H
#define LKS_STORE_CLOUD_SIGNIN_KEYRING_H

#include "store/cloud/config.h"

/* Zero it, then set the first three members. */
typedef struct keyring {
    const remote_config *config;
    void (*wake)(void *argument); /* called on the other thread when a renewal ends */
    void *argument;

    lks_credentials current;
    uint64_t generation;  /* counts the renewals that worked */
    struct renewal *next; /* the one that is under way, or NULL */
    thread worker;
    bool is_awaited;
    atomic_bool has_ended, is_stopped;

    lks_error failure; /* of the last renewal */
    int64_t failed_at_micros;
} keyring;

typedef enum {
    KEYS_READY,
    KEYS_AWAITED,
    KEYS_FAILED /* `failure` is that of the requests that are waiting */
} keyring_state;

/* Takes in a renewal that has ended and, if a request `is_waiting`, starts one that is due. */
keyring_state keyring_check(keyring *self, bool is_waiting);

/* Valid until the next check. */
const option_set *keyring_credentials(const keyring *self);

/* Whether there can be other credentials. */
bool keyring_renews(const keyring *self);

/* Gives up the credentials of that generation, which the service has refused. */
void keyring_distrust(keyring *self, uint64_t generation);

/* Stops a login that is under way, and waits for it. A callback cannot be stopped, so it is left to
 * end by itself if the store allows that. */
void keyring_free(keyring *self);

#endif
