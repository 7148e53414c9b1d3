#include "store/store.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

enum { CANCEL_POLL_MS = 20 };

static const store_costs REMOTE_COSTS = {.has_latency = true,
                                         .extra_requests = 128,
                                         .request_size = 256 * KIB,
                                         .sequential_size = 4 * MIB,
                                         .read_ahead_size = 512 * MIB};
static const store_traits OBJECT_STORE = {
    .pins_known_version = true, .may_act_after_failing = true, .is_named_by_uri = true};
static const store_traits FILE_SYSTEM = {.has_folders = true};

static void destroy_store(shared *head)
{
    lks_store *store = CONTAINER_OF(head, lks_store, head);
    if (store->operations.destroy)
        store->operations.destroy(store->self);
    if (store->release_credentials)
        store->release_credentials(store->credentials_argument);
    free(store);
}

static lks_status check_operations(const lks_store_operations *given, lks_error *error)
{
    TRY(CHECK_RESERVED(lks_store_operations, given, error));
    if (!given->stat || !given->list || !given->open || !given->read || !given->close)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a store needs stat, list, open, read and close");
    int writing =
        !!given->create + !!given->append + !!given->publish + !!given->discard + !!given->remove;
    if (writing != 0 && writing != 5)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a writable store needs create, append, publish, discard and remove");
    return LKS_OK;
}

static lks_status new_store(lks_store **store, const lks_store_operations *operations,
                            lks_error *error)
{
    TRY_GIVEN(store, error);
    *store = NULL;
    TRY_GIVEN(operations, error);
    TRY(check_operations(operations, error));
    TRY_ALLOC(*store = calloc(1, sizeof **store), error);
    return LKS_OK;
}

lks_status lks_store_open(lks_store **store, const lks_store_operations *operations, void *self,
                          lks_error *error)
{
    lks_status status = new_store(store, operations, error);
    if (status != LKS_OK) {
        if (operations && operations->destroy)
            operations->destroy(self);
        return status;
    }
    shared_init(&(*store)->head, destroy_store);
    (*store)->operations = *operations;
    (*store)->costs = operations->is_remote ? REMOTE_COSTS : (store_costs){0};
    (*store)->traits = operations->is_remote ? OBJECT_STORE : FILE_SYSTEM;
    (*store)->self = self;
    (*store)->label = "";
    return LKS_OK;
}

const lks_store_operations *lks_store_implementation(const lks_store *store, void **self)
{
    if (self)
        *self = store ? store->self : NULL;
    return store && self ? &store->operations : NULL;
}

void lks_store_close(lks_store *store)
{
    if (store)
        shared_release(&store->head);
}

lks_store *store_retain(lks_store *store)
{
    shared_retain(&store->head);
    return store;
}

size_t store_parallelism(const lks_store *store, const lks_context *context)
{
    return context->thread_count + store->costs.extra_requests;
}

size_t store_lookup_parallelism(const lks_store *store, const lks_context *context)
{
    return store->costs.has_latency ? store_parallelism(store, context) : 1;
}

lks_status store_blame(const lks_store *store, const char *path, lks_status status,
                       lks_error *error)
{
    return error_prefix(error, status, "%s%s", store->label, path);
}

static _Thread_local monitor *lent_watch;

void store_lend_watch(const lks_store *store, monitor *watch)
{
    lent_watch = store->watches_calls ? watch : NULL;
}

monitor *store_caller_watch(void)
{
    return lent_watch;
}

static void begin_call(const lks_store *store, monitor *watch, uint64_t requests, uint64_t bytes)
{
    if (!store->watches_calls)
        monitor_count_io(watch, requests, bytes, 0);
    store_lend_watch(store, watch);
}

/* A caller's store may write to its error unchecked, or fail without a message. */
static lks_error *blank(lks_error *cause)
{
    cause->message[0] = '\0';
    return cause;
}

static lks_status pass_on(lks_status status, const lks_error *cause, lks_error *error)
{
    if (status == LKS_OK)
        return LKS_OK;
    return lks_error_set(error, status, cause->message[0] ? cause->message : NULL);
}

lks_status store_stat(lks_store *store, const char *path, lks_object_info *info, monitor *watch,
                      lks_error *error)
{
    lks_error cause;
    *info = (lks_object_info){0};
    TRY(monitor_check(watch, error));
    begin_call(store, watch, store->costs.has_latency, 0);
    lks_status status = store->operations.stat(store->self, path, info, blank(&cause));
    store_lend_watch(store, NULL);
    return store_blame(store, path, pass_on(status, &cause, error), error);
}

lks_status store_list(lks_store *store, const lks_list_request *request, monitor *watch,
                      lks_error *error)
{
    lks_error cause;
    TRY(monitor_check(watch, error));
    begin_call(store, watch, 1, 0);
    lks_status status = store->operations.list(store->self, request, blank(&cause));
    store_lend_watch(store, NULL);
    return store_blame(store, request->folder, pass_on(status, &cause, error), error);
}

lks_status store_object_open(store_object *object, lks_store *store, const char *path,
                             const lks_object_info *known, monitor *watch, lks_error *error)
{
    lks_error cause;
    *object = (store_object){.path = path};
    if (known)
        object->info = *known;
    store_lend_watch(store, watch);
    lks_status status =
        store->operations.open(store->self, path, &object->info, &object->handle, blank(&cause));
    store_lend_watch(store, NULL);
    if (status != LKS_OK)
        return store_blame(store, path, pass_on(status, &cause, error), error);
    object->store = store;
    object->info.version[LKS_TOKEN_SIZE - 1] = '\0';
    monitor_count_io(watch, 0, 0, 1);
    return LKS_OK;
}

lks_status store_fail_gone(lks_status status, lks_error *error)
{
    if (status != LKS_ERROR_NOT_FOUND)
        return status;
    return FAIL(error, LKS_ERROR_CHANGED,
                "it has been removed since its folder was listed, or is a broken link");
}

void store_object_close(store_object *object)
{
    if (object->store)
        object->store->operations.close(object->store->self, object->handle);
    object->store = NULL;
}

typedef struct awaited_read {
    lks_read_request request;
    mutex lock;
    condition finished;
    bool is_done;
    lks_status status;
} awaited_read;

static void finish_read(lks_read_request *request, lks_status status)
{
    awaited_read *read = CONTAINER_OF(request, awaited_read, request);
    mutex_lock(&read->lock);
    read->status = status;
    read->is_done = true;
    condition_signal(&read->finished);
    mutex_unlock(&read->lock);
}

/* Waits for the store to finish. Returns why the run was stopped meanwhile, if it was. */
static lks_status await_read(lks_store *store, awaited_read *read, monitor *watch, lks_error *error)
{
    lks_status stopped = LKS_OK;
    mutex_lock(&read->lock);
    while (!read->is_done) {
        if (condition_wait_for(&read->finished, &read->lock, CANCEL_POLL_MS) || stopped != LKS_OK)
            continue;
        mutex_unlock(&read->lock);
        stopped = monitor_check(watch, error);
        if (stopped != LKS_OK && store->operations.cancel)
            store->operations.cancel(store->self, &read->request);
        mutex_lock(&read->lock);
    }
    mutex_unlock(&read->lock);
    return stopped;
}

lks_status store_object_read(const store_object *object, const lks_range *ranges, size_t count,
                             monitor *watch, lks_error *error)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (ranges[i].offset > object->info.size ||
            ranges[i].size > object->info.size - ranges[i].offset)
            return FAIL(error, LKS_ERROR_CORRUPT,
                        "it refers to %zu bytes at offset %" PRIu64 ", but has only %" PRIu64
                        "; it is damaged or cut short",
                        ranges[i].size, ranges[i].offset, object->info.size);
        bytes += ranges[i].size;
    }
    if (bytes == 0)
        return LKS_OK;
    assert(object->store);

    lks_error cause;
    awaited_read read = {
        .request = {
            .ranges = ranges, .range_count = count, .error = blank(&cause), .done = finish_read}};
    mutex_init(&read.lock);
    condition_init(&read.finished);
    begin_call(object->store, watch, count, bytes);
    object->store->operations.read(object->store->self, object->handle, &read.request);
    store_lend_watch(object->store, NULL);
    lks_status stopped = await_read(object->store, &read, watch, error);
    condition_destroy(&read.finished);
    mutex_destroy(&read.lock);
    TRY(stopped);
    lks_status status = pass_on(read.status, &cause, error);
    return object->was_listed ? store_fail_gone(status, error) : status;
}

lks_status store_read_all(lks_store *store, const char *path, const lks_object_info *known,
                          memory_pool *memory, buffer *bytes, size_t *size, monitor *watch,
                          lks_error *error)
{
    store_object object;
    TRY(store_object_open(&object, store, path, known, watch, error));
    *size = object.info.size;
    lks_status status = buffer_reserve(bytes, memory, *size, 0, error);
    if (status == LKS_OK)
        status = store_object_read(&object, &(lks_range){0, *size, bytes->data}, 1, watch, error);
    store_object_close(&object);
    return store_blame(store, path, status, error);
}
