#include "support/scheduler.h"

#include "store/store.h"

#include <stdlib.h>

typedef struct runner {
    actor *actor;
    struct scheduler *all;
    thread thread;
    condition has_turn; /* its own, so that a step wakes only the next actor */
    size_t steps;
    bool has_ended;
} runner;

typedef struct scheduler {
    schedule plan;
    runner *runners;
    size_t count;
    unsigned stickiness; /* of 100: how often an actor keeps its turn */
    mutex lock;          /* held for the length of a step */
    runner *turn;
    atomic_size_t now;
} scheduler;

uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

static void pass_turn(scheduler *all)
{
    if (!all->turn->has_ended && next_random(&all->plan.seed) % 100 < all->stickiness)
        return;
    size_t first = next_random(&all->plan.seed);
    for (size_t i = 0; i < all->count; i++) {
        all->turn = &all->runners[(first + i) % all->count];
        if (!all->turn->has_ended)
            break;
    }
    condition_broadcast(&all->turn->has_turn);
}

static void await_turn(runner *self)
{
    mutex_lock(&self->all->lock);
    while (self->all->turn != self)
        condition_wait(&self->has_turn, &self->all->lock);
}

/* Returns whether the actor is still alive. */
static bool begin_step(runner *self)
{
    await_turn(self);
    self->all->now++;
    self->actor->was_killed |= ++self->steps == self->actor->killed_at;
    return !self->actor->was_killed;
}

static lks_status end_step(runner *self, lks_status status, bool changes, lks_error *error)
{
    if (self->actor->was_killed || (changes && self->steps == self->actor->reply_lost_at))
        status = lks_error_set(error, LKS_ERROR_UNAVAILABLE, "no reply");
    pass_turn(self->all);
    mutex_unlock(&self->all->lock);
    return status;
}

static const lks_store *memory_of(const runner *self)
{
    return self->all->plan.memory;
}

#define INNER(of, call, ...) memory_of(of)->operations.call(memory_of(of)->self, __VA_ARGS__)

static lks_status step_stat(void *self, const char *path, lks_object_info *info, lks_error *error)
{
    return end_step(self, begin_step(self) ? INNER(self, stat, path, info, error) : LKS_OK, false,
                    error);
}

typedef struct found_entry {
    const char *name;
    lks_object_info info;
} found_entry;

typedef struct found_entries {
    arena memory;
    found_entry *items;
    size_t count;
} found_entries;

static lks_status note_entry(void *argument, const char *name, const lks_object_info *info,
                             lks_error *error)
{
    found_entries *found = argument;
    found_entry entry = {arena_string(&found->memory, name), *info};
    TRY_PUSH(&found->memory, found->items, found->count, entry, error);
    return LKS_OK;
}

static lks_status list_at_once(runner *self, const lks_list_request *request, found_entries *found,
                               lks_error *error)
{
    lks_list_request own = {request->folder, NULL, request->recursive, note_entry, found, {0}};
    found->items = NULL;
    found->count = 0;
    return end_step(self, begin_step(self) ? INNER(self, list, &own, error) : LKS_OK, false, error);
}

static lks_status list_in_order(runner *self, const lks_list_request *request, found_entries *found,
                                lks_error *error)
{
    for (const char *last = "";;) {
        TRY(list_at_once(self, request, found, error));
        const found_entry *next = NULL;
        for (size_t i = 0; i < found->count; i++) {
            const found_entry *entry = &found->items[i];
            if (strcmp(entry->name, last) > 0 && (!next || strcmp(entry->name, next->name) < 0))
                next = entry;
        }
        if (!next)
            return LKS_OK;
        last = next->name;
        TRY(request->on_entry(request->argument, next->name, &next->info, error));
    }
}

static lks_status list_in_one_step(runner *self, const lks_list_request *request,
                                   found_entries *found, lks_error *error)
{
    TRY(list_at_once(self, request, found, error));
    for (size_t i = 0; i < found->count; i++)
        TRY(request->on_entry(request->argument, found->items[i].name, &found->items[i].info,
                              error));
    return LKS_OK;
}

static lks_status step_list(void *self, const lks_list_request *request, lks_error *error)
{
    found_entries found = {0};
    lks_status status = ((runner *)self)->all->plan.listings == LISTS_IN_ORDER
                            ? list_in_order(self, request, &found, error)
                            : list_in_one_step(self, request, &found, error);
    arena_free(&found.memory);
    return status;
}

static lks_status step_open(void *self, const char *path, lks_object_info *info, void **object,
                            lks_error *error)
{
    return end_step(self, begin_step(self) ? INNER(self, open, path, info, object, error) : LKS_OK,
                    false, error);
}

static void pass_read(void *self, void *object, lks_read_request *request)
{
    INNER(self, read, object, request);
}

static void pass_close(void *self, void *object)
{
    INNER(self, close, object);
}

static lks_status pass_create(void *self, const char *path, void **upload, lks_error *error)
{
    return INNER(self, create, path, upload, error);
}

static lks_status pass_append(void *self, void *upload, const void *data, size_t size,
                              lks_error *error)
{
    return INNER(self, append, upload, data, size, error);
}

static void pass_discard(void *self, void *upload)
{
    INNER(self, discard, upload);
}

static lks_status step_publish(void *self, void *upload, bool replace, lks_error *error)
{
    if (begin_step(self))
        return end_step(self, INNER(self, publish, upload, replace, error), true, error);
    pass_discard(self, upload);
    return end_step(self, LKS_OK, true, error);
}

/* Like S3, it does not say whether there was anything to remove. */
static lks_status step_remove(void *self, const char *path, lks_error *error)
{
    if (begin_step(self))
        (void)INNER(self, remove, path, error);
    return end_step(self, LKS_OK, true, error);
}

static void *run_actor(void *argument)
{
    runner *self = argument;
    self->actor->run(self->actor);
    await_turn(self);
    self->has_ended = true;
    pass_turn(self->all);
    mutex_unlock(&self->all->lock);
    return NULL;
}

void actor_draw_fault(actor *self, const schedule *plan, uint64_t *seed)
{
    size_t step = 1 + next_random(seed) % (plan->listings == LISTS_AT_ONCE ? 60 : 200);
    size_t fault = next_random(seed) % 3;
    self->killed_at = fault == 0 ? step : 0;
    self->reply_lost_at = fault == 1 ? step : 0;
}

size_t scheduler_now(const actor *self)
{
    return ((runner *)self->store->self)->all->now;
}

void scheduler_run(const schedule *plan, actor *actors, size_t count)
{
    static const unsigned stickiness[] = {0, 50, 80, 90, 95, 98};
    lks_store_operations operations = {step_stat,    step_list,   step_open,
                                       pass_read,    NULL,        pass_close,
                                       pass_create,  pass_append, step_publish,
                                       pass_discard, step_remove, .is_remote = plan->is_remote};
    scheduler all = {*plan, calloc(count, sizeof(runner)), count, .turn = NULL};
    all.stickiness = stickiness[next_random(&all.plan.seed) % COUNT_OF(stickiness)];
    all.turn = &all.runners[next_random(&all.plan.seed) % count];
    mutex_init(&all.lock);
    for (size_t i = 0; i < count; i++) {
        all.runners[i] = (runner){.actor = &actors[i], .all = &all};
        condition_init(&all.runners[i].has_turn);
        if (lks_store_open(&actors[i].store, &operations, &all.runners[i], NULL) != LKS_OK)
            abort();
    }
    for (size_t i = 0; i < count; i++) {
        if (!thread_start(&all.runners[i].thread, run_actor, &all.runners[i]))
            abort();
    }
    for (size_t i = 0; i < count; i++) {
        thread_join(all.runners[i].thread);
        lks_store_close(actors[i].store);
    }
    for (size_t i = 0; i < count; i++)
        condition_destroy(&all.runners[i].has_turn);
    mutex_destroy(&all.lock);
    free(all.runners);
}
