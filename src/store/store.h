/* One way to reach bytes, wherever they are. A *store* holds named objects, and is a table of
 * operations (lakesift/store.h): local files, memory, cloud/, or the caller's own. resolve.h
 * finds the store for a URI. The layers above ask a store for its *costs* and *traits*, rather
 * than for its kind.
 *
 * An open object is *pinned* to one version, so a reader never mixes the bytes of two. The
 * operations may finish on another thread; the functions here wait for them, and start each
 * failure's message with the object's name. */
#ifndef LKS_STORE_STORE_H
#define LKS_STORE_STORE_H

#include "base/context.h"
#include "lakesift/store.h"

/* What a store's requests cost. Readers size and merge their requests by these figures. */
typedef struct store_costs {
    bool has_latency;       /* a request waits for a round trip, so few and concurrent ones pay */
    size_t extra_requests;  /* worth keeping in flight, beyond one for each core */
    size_t request_size;    /* the bytes that cost as much as one more request */
    size_t sequential_size; /* the least worth asking for, when reading on through an object */
    size_t read_ahead_size; /* that must be under way at once to keep the link full */
} store_costs;

/* Where a file system and an object store behave differently, at any speed. */
typedef struct store_traits {
    /* A folder exists by itself, perhaps empty. Otherwise it is only a prefix of names, and one
     * listing can give all that lies below it. */
    bool has_folders;
    /* Opening keeps to the size and version that are already known, and reading fails if the object
     * has changed. Otherwise it takes the file as it is now. */
    bool pins_known_version;
    bool may_act_after_failing; /* a write that has failed, or was cut off, may yet take effect */
    bool is_named_by_uri;       /* users give URIs, never paths within the store */
} store_traits;

struct lks_store {
    shared head;
    lks_store_operations operations;
    store_costs costs; /* both follow from `operations.is_remote` */
    store_traits traits;
    void *self;
    const char *label;  /* goes before a path in messages and `_file`: "s3://bucket/", or "" */
    bool watches_calls; /* it counts its own requests in `store_caller_watch`, and heeds it */

    bool has_single_writer; /* the user has promised that nobody else writes meanwhile */
    void (*release_credentials)(void *argument); /* optional; called after `destroy` */
    void *credentials_argument;
    bool
        may_leave_callback; /* a call that is under way may take over the release, and outlast it */
};

/* Lends `watch` to the calling thread's next operations on `store`, since their signatures have no
 * room for it. Call it again with NULL when they have returned. */
void store_lend_watch(const lks_store *store, monitor *watch);
monitor *store_caller_watch(void);

lks_store *store_retain(lks_store *store);

/* How many threads should work on a store at once: more than the cores when it has latency. */
size_t store_parallelism(const lks_store *store, const lks_context *context);

/* The same for a few small requests, which without latency are done before a worker could wake. */
size_t store_lookup_parallelism(const lks_store *store, const lks_context *context);

/* error_prefix with the object's name. */
lks_status store_blame(const lks_store *store, const char *path, lks_status status,
                       lks_error *error);

lks_status store_stat(lks_store *store, const char *path, lks_object_info *info, monitor *watch,
                      lks_error *error);
lks_status store_list(lks_store *store, const lks_list_request *request, monitor *watch,
                      lks_error *error);

/* One pinned version of an object. Many threads may read it at once. */
typedef struct store_object {
    lks_store *store; /* NULL when closed */
    const char *path; /* borrowed */
    lks_object_info info;
    void *handle;
    bool was_listed; /* the opener may set it, for store_fail_gone */
} store_object;

/* Makes LKS_ERROR_NOT_FOUND, for a file that a listing gave, into LKS_ERROR_CHANGED. */
lks_status store_fail_gone(lks_status status, lks_error *error);

/* `known` is optional. */
lks_status store_object_open(store_object *object, lks_store *store, const char *path,
                             const lks_object_info *known, monitor *watch, lks_error *error);
void store_object_close(store_object *object); /* accepts a closed or zeroed one */

/* Fills the ranges, and counts them in `watch`, which can also cancel the wait. A range past the
 * end is LKS_ERROR_CORRUPT. Unlike the rest, this leaves the object's name to the caller. */
lks_status store_object_read(const store_object *object, const lks_range *ranges, size_t count,
                             monitor *watch, lks_error *error);

/* A whole object. `known` is optional. */
lks_status store_read_all(lks_store *store, const char *path, const lks_object_info *known,
                          memory_pool *memory, buffer *bytes, size_t *size, monitor *watch,
                          lks_error *error);

#endif
