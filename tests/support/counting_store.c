#include "support/counting_store.h"

#include "store/store.h"
#include "support/check.h"

#include <stdlib.h>

typedef struct noted_call {
    store_call call;
    const char *path;
    uint64_t offset, size;
} noted_call;

typedef struct counter {
    lks_store *inner;
    mutex lock;
    arena memory;
    noted_call *calls;
    size_t call_count;
    size_t calls_until_failure; /* 0 is never */
    lks_status failure;
    bool has_failed;
    atomic_size_t open_now;
} counter;

/* An object or an upload. */
typedef struct wrapped {
    void *inner;
    char path[];
} wrapped;

static lks_status note_locked(counter *counts, noted_call call, lks_error *error)
{
    TRY_ALLOC(call.path = arena_string(&counts->memory, call.path), error);
    TRY_PUSH(&counts->memory, counts->calls, counts->call_count, call, error);
    if (counts->calls_until_failure == 0 || --counts->calls_until_failure > 0)
        return LKS_OK;
    counts->has_failed = true;
    return lks_error_set(error, counts->failure, "injected failure");
}

static lks_status note_range(counter *counts, noted_call call, lks_error *error)
{
    mutex_lock(&counts->lock);
    lks_status status = note_locked(counts, call, error);
    mutex_unlock(&counts->lock);
    return status;
}

static lks_status note(counter *counts, store_call call, const char *path, lks_error *error)
{
    return note_range(counts, (noted_call){.call = call, .path = path}, error);
}

#define PASS_ON(counts, operation, ...) \
    (counts)->inner->operations.operation((counts)->inner->self, __VA_ARGS__)

static wrapped *wrap(counter *counts, const char *path, void *inner)
{
    wrapped *item = malloc(sizeof *item + strlen(path) + 1);
    if (!item)
        abort();
    item->inner = inner;
    memcpy(item->path, path, strlen(path) + 1);
    counts->open_now++;
    return item;
}

static void *unwrap(counter *counts, wrapped *item)
{
    void *inner = item->inner;
    free(item);
    counts->open_now--;
    return inner;
}

static lks_status count_stat(void *self, const char *path, lks_object_info *info, lks_error *error)
{
    counter *counts = self;
    TRY(note(counts, CALL_STAT, path, error));
    return PASS_ON(counts, stat, path, info, error);
}

static lks_status count_list(void *self, const lks_list_request *request, lks_error *error)
{
    counter *counts = self;
    TRY(note(counts, CALL_LIST, request->folder, error));
    return PASS_ON(counts, list, request, error);
}

static lks_status count_open(void *self, const char *path, lks_object_info *info, void **object,
                             lks_error *error)
{
    counter *counts = self;
    void *inner;
    TRY(note(counts, CALL_OPEN, path, error));
    TRY(PASS_ON(counts, open, path, info, &inner, error));
    *object = wrap(counts, path, inner);
    return LKS_OK;
}

static void count_read(void *self, void *object, lks_read_request *request)
{
    counter *counts = self;
    const wrapped *item = object;
    lks_status status = LKS_OK;
    for (size_t i = 0; i < request->range_count && status == LKS_OK; i++) {
        lks_range range = request->ranges[i];
        status = note_range(counts, (noted_call){CALL_READ, item->path, range.offset, range.size},
                            request->error);
    }
    if (status == LKS_OK)
        PASS_ON(counts, read, item->inner, request);
    else
        request->done(request, status);
}

static void count_close(void *self, void *object)
{
    counter *counts = self;
    PASS_ON(counts, close, unwrap(counts, object));
}

static lks_status count_create(void *self, const char *path, void **upload, lks_error *error)
{
    counter *counts = self;
    void *inner;
    TRY(note(counts, CALL_CREATE, path, error));
    TRY(PASS_ON(counts, create, path, &inner, error));
    *upload = wrap(counts, path, inner);
    return LKS_OK;
}

static lks_status count_append(void *self, void *upload, const void *data, size_t size,
                               lks_error *error)
{
    counter *counts = self;
    const wrapped *item = upload;
    TRY(note(counts, CALL_APPEND, item->path, error));
    return PASS_ON(counts, append, item->inner, data, size, error);
}

static void count_discard(void *self, void *upload)
{
    counter *counts = self;
    PASS_ON(counts, discard, unwrap(counts, upload));
}

static lks_status count_publish(void *self, void *upload, bool replace, lks_error *error)
{
    counter *counts = self;
    lks_status status = note(counts, CALL_PUBLISH, ((wrapped *)upload)->path, error);
    if (status == LKS_OK)
        return PASS_ON(counts, publish, unwrap(counts, upload), replace, error);
    count_discard(self, upload);
    return status;
}

static lks_status count_remove(void *self, const char *path, lks_error *error)
{
    counter *counts = self;
    TRY(note(counts, CALL_REMOVE, path, error));
    return PASS_ON(counts, remove, path, error);
}

static void count_destroy(void *self)
{
    counter *counts = self;
    lks_store_close(counts->inner);
    mutex_destroy(&counts->lock);
    arena_free(&counts->memory);
    free(counts);
}

lks_store *counting_store_new(lks_store *inner, bool is_remote)
{
    lks_error error;
    counter *counts = calloc(1, sizeof *counts);
    if (!counts)
        abort();
    mutex_init(&counts->lock);
    if (inner)
        counts->inner = store_retain(inner);
    else
        CHECK_OK(lks_store_open_local(&counts->inner, &error));
    lks_store_operations operations = {.stat = count_stat,
                                       .list = count_list,
                                       .open = count_open,
                                       .read = count_read,
                                       .close = count_close,
                                       .create = count_create,
                                       .append = count_append,
                                       .publish = count_publish,
                                       .discard = count_discard,
                                       .remove = count_remove,
                                       .destroy = count_destroy,
                                       .is_remote = is_remote};
    lks_store *store;
    CHECK_OK(lks_store_open(&store, &operations, counts, &error));
    return store;
}

typedef struct tally {
    size_t calls;
    uint64_t bytes; /* within the range that was asked about */
} tally;

static tally add_up(lks_store *store, store_call call, const char *words, uint64_t first,
                    uint64_t end)
{
    counter *counts = store->self;
    tally sum = {0};
    mutex_lock(&counts->lock);
    for (size_t i = 0; i < counts->call_count; i++) {
        const noted_call *noted = &counts->calls[i];
        if (noted->call != call || !strstr(noted->path, words))
            continue;
        uint64_t low = MAX(noted->offset, first);
        uint64_t high = MIN(noted->offset + noted->size, end);
        sum.calls++;
        sum.bytes += high > low ? high - low : 0;
    }
    mutex_unlock(&counts->lock);
    return sum;
}

size_t counted_calls(lks_store *store, store_call call, const char *words)
{
    return add_up(store, call, words, 0, 0).calls;
}

uint64_t counted_bytes(lks_store *store, const char *words)
{
    return add_up(store, CALL_READ, words, 0, UINT64_MAX).bytes;
}

bool counted_read_touches(lks_store *store, const char *words, uint64_t offset, uint64_t size)
{
    return add_up(store, CALL_READ, words, offset, offset + size).bytes > 0;
}

size_t counted_open_now(lks_store *store)
{
    return ((counter *)store->self)->open_now;
}

void counting_store_fail(lks_store *store, size_t nth, lks_status status)
{
    counter *counts = store->self;
    mutex_lock(&counts->lock);
    counts->calls_until_failure = nth;
    counts->failure = status;
    counts->has_failed = false;
    mutex_unlock(&counts->lock);
}

bool counting_store_has_failed(lks_store *store)
{
    counter *counts = store->self;
    mutex_lock(&counts->lock);
    bool has_failed = counts->has_failed;
    mutex_unlock(&counts->lock);
    return has_failed;
}

void counting_store_reset(lks_store *store)
{
    counter *counts = store->self;
    counting_store_fail(store, 0, LKS_OK);
    mutex_lock(&counts->lock);
    arena_free(&counts->memory);
    counts->calls = NULL;
    counts->call_count = 0;
    mutex_unlock(&counts->lock);
}
