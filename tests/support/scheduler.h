/* Runs several actors on one memory store, a step at a time, in an order that a seed decides. A
 * step is one call of the store, or one entry of a listing. */
#ifndef LKS_TESTS_SCHEDULER_H
#define LKS_TESTS_SCHEDULER_H

#include "lakesift/store.h"

typedef enum {
    LISTS_AT_ONCE,
    LISTS_IN_ORDER /* others may act between any two names */
} listing_style;

typedef struct actor {
    void (*run)(struct actor *self);
    void *argument;
    size_t killed_at;     /* from this step on, counting from 1, its calls fail and do nothing */
    size_t reply_lost_at; /* a publish or a removal at this step is done, but reported as failed */

    lks_store *store; /* set for `run` */
    bool was_killed;
} actor;

typedef struct schedule {
    uint64_t seed;
    lks_store *memory;
    bool is_remote;
    listing_style listings;
} schedule;

/* Gives it a kill, a lost reply or neither, at a step that it is likely to reach. */
void actor_draw_fault(actor *self, const schedule *plan, uint64_t *seed);

/* Returns once all the actors have. */
void scheduler_run(const schedule *plan, actor *actors, size_t count);

/* The steps that all actors have taken so far. */
size_t scheduler_now(const actor *self);

uint64_t next_random(uint64_t *state);

#endif
