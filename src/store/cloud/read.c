/* Reading ranges of one version of an object. */
#include "store/cloud/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* One connection is slower than a core that decodes, so a long range is fetched in pieces. */
#define PIECE_SIZE (8 * MIB)

/* The version of an object that every read must see. A Delta log gives sizes but no versions, and
 * asking would cost a round trip per file. So such an object goes by a stand-in, which the first
 * reply binds to its real version for good. */
typedef struct pin {
    shared head;
    mutex lock;
    uint64_t size;
    char version[LKS_TOKEN_SIZE]; /* empty until bound */
    char stand_in[LKS_TOKEN_SIZE];
    atomic_bool is_stale;   /* the object has changed: the next to open it needs a new stand-in */
    _Atomic uint64_t epoch; /* the session's, when the version was last known to be current */
} pin;

typedef struct remote_object {
    pin *pinned;
    char path[];
} remote_object;

#define STAND_IN_MARK '?'

static void destroy_pin(shared *head)
{
    pin *self = CONTAINER_OF(head, pin, head);
    mutex_destroy(&self->lock);
    free(self);
}

static lks_status new_pin(uint64_t size, const char *version, pin **result, lks_error *error)
{
    pin *self = *result = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    shared_init(&self->head, destroy_pin);
    mutex_init(&self->lock);
    self->size = size;
    (void)snprintf(self->version, sizeof self->version, "%s", version);
    return LKS_OK;
}

/* Copies the pinned version, after binding it to `offered` if it has none. */
static void pinned_version(pin *self, const char *offered, char version[LKS_TOKEN_SIZE])
{
    mutex_lock(&self->lock);
    if (self->version[0] == '\0')
        (void)snprintf(self->version, sizeof self->version, "%s", offered);
    memcpy(version, self->version, LKS_TOKEN_SIZE);
    mutex_unlock(&self->lock);
}

void remote_revalidate_versions(session *self, const char *source)
{
    cache_key key = {0, CACHE_SCHEMA, source, source ? strlen(source) : 0};
    shared *known = source ? cache_get(self->pins, key) : NULL;
    if (!known)
        self->epoch++;
    pin *mark = NULL;
    if (source && !known && new_pin(0, "", &mark, NULL) == LKS_OK) {
        known = &mark->head;
        cache_put(self->pins, key, known, sizeof *mark);
    }
    shared_release(known);
}

static lks_status revalidate(session *self, const char *path, pin *held, lks_error *error)
{
    uint64_t epoch = self->epoch;
    char version[LKS_TOKEN_SIZE];
    pinned_version(held, "", version);
    if (held->epoch != epoch && !held->is_stale && *version) {
        lks_object_info now;
        TRY(remote_describe(self, path, &now, error));
        if (now.size != held->size || strcmp(now.version, version) != 0)
            held->is_stale = true;
    }
    held->epoch = epoch;
    return LKS_OK;
}

static lks_status find_stand_in(session *self, const char *path, uint64_t size, pin **result,
                                lks_error *error)
{
    cache_key key = {0, CACHE_RANGE, path, strlen(path)};
    shared *held = cache_get(self->pins, key);
    *result = held ? CONTAINER_OF(held, pin, head) : NULL;
    lks_status status = held ? revalidate(self, path, *result, error) : LKS_OK;
    if (status == LKS_OK && held && (*result)->size == size && !(*result)->is_stale)
        return LKS_OK;
    shared_release(held);
    TRY(status);

    TRY(new_pin(size, "", result, error));
    (*result)->epoch = self->epoch;
    (void)snprintf((*result)->stand_in, LKS_TOKEN_SIZE, "%c%" PRIx64 ".%" PRIx64 ".%" PRIx64,
                   STAND_IN_MARK, (uint64_t)self->process_id, (uint64_t)os_wall_micros(),
                   cache_new_owner(self->pins));
    cache_put(self->pins, key, &(*result)->head, sizeof(pin));
    return LKS_OK;
}

/* Without an ETag no reply to a read can show that the file is another, so each opening looks. */
static lks_status check_sample(session *self, const char *path, const char *version,
                               lks_error *error)
{
    lks_object_info now;
    TRY(remote_describe(self, path, &now, error));
    if (!versions_agree(now.version, version, NONCE_MARK))
        return FAIL(error, LKS_ERROR_CHANGED, "it was replaced since the table was opened");
    return LKS_OK;
}

static lks_status pin_object(session *self, const char *path, lks_object_info *info, pin **result,
                             lks_error *error)
{
    bool has_version = info->version[0] != '\0' && info->version[0] != STAND_IN_MARK;
    if (info->size > 0 && !has_version && !self->config->cache_folder) {
        TRY(find_stand_in(self, path, info->size, result, error));
        memcpy(info->version, (*result)->stand_in, LKS_TOKEN_SIZE);
        return LKS_OK;
    }
    if (info->size == 0 || !has_version)
        TRY(remote_describe(self, path, info, error));
    else if (strstr(info->version, SAMPLE_MARK))
        TRY(check_sample(self, path, info->version, error));
    return new_pin(info->size, info->version, result, error);
}

lks_status remote_open(session *self, const char *path, lks_object_info *info, void **object,
                       lks_error *error)
{
    remote_object *opened = malloc(sizeof *opened + strlen(path) + 1);
    TRY_ALLOC(opened, error);
    memcpy(opened->path, path, strlen(path) + 1);
    lks_status status = pin_object(self, path, info, &opened->pinned, error);
    if (status == LKS_OK)
        *object = opened;
    else
        free(opened);
    return status;
}

void remote_close(void *store, void *object)
{
    (void)store;
    shared_release(&((remote_object *)object)->pinned->head);
    free(object);
}

cached_object remote_cache_name(const session *self, const char *path, uint64_t size,
                                const char *version, arena *memory)
{
    return (cached_object){arena_format(memory, "%s\n%" PRIu64 "\n%s\n%s", self->config->identity,
                                        size, version, path),
                           version_is_strong(version)};
}

lks_status fail_ignored_range(lks_error *error)
{
    return FAIL(error, LKS_ERROR_UNSUPPORTED,
                "the server ignores Range requests, or answers them with other bytes; serve the "
                "file with one that honours them, or download it");
}

typedef struct fetch {
    session *remote;
    remote_object *object;
    lks_read_request *request;
    struct range_call **pieces;
    size_t piece_count, pending;
    lks_status status;
    arena memory;
} fetch;

typedef struct range_call {
    call work;
    fetch *whole;
    lks_range range;
    char header[56];
} range_call;

/* The request was conditional, but not every server heeds that, so the reply is checked too. */
static lks_status check_reply(const range_call *self, char version[LKS_TOKEN_SIZE],
                              lks_error *error)
{
    const http_reply *reply = &self->work.reply;
    pin *pinned = self->whole->object->pinned;
    bool is_part = reply->code == 206;
    bool knows_size = is_part ? reply->has_total : reply->has_length;
    uint64_t size = is_part ? reply->total : reply->length;
    if (knows_size && size != pinned->size)
        return FAIL(error, LKS_ERROR_CHANGED,
                    "it has %" PRIu64 " bytes, not %" PRIu64 "; it was replaced or cut short", size,
                    pinned->size);

    char seen[LKS_TOKEN_SIZE];
    reply_version(reply, seen);
    pinned_version(pinned, seen, version);
    bool was_vouched_for = !*reply->version && *fields_get(&self->work.request.headers, "if-match");
    if (!versions_agree(seen, version, SAMPLE_MARK) && !was_vouched_for)
        return FAIL(error, LKS_ERROR_CHANGED, "it was replaced while it was being read");

    bool is_as_asked = is_part ? reply->has_range && reply->first == self->range.offset
                               : self->range.size == pinned->size;
    if (!is_as_asked || reply->is_cut || reply->received != self->range.size)
        return fail_ignored_range(error);
    return LKS_OK;
}

static lks_status accept_piece(range_call *self, lks_error *error)
{
    fetch *whole = self->whole;
    if (self->work.outcome.status != LKS_OK)
        return error_copy(error, &self->work.outcome);
    char version[LKS_TOKEN_SIZE];
    TRY(check_reply(self, version, error));
    cached_object name = remote_cache_name(whole->remote, whole->object->path,
                                           whole->object->pinned->size, version, &whole->memory);
    range_cache_put(whole->remote->ranges, name, self->range);
    return LKS_OK;
}

static void finish_fetch(fetch *self)
{
    lks_read_request *request = self->request;
    lks_status status = self->status;
    arena_free(&self->memory);
    free(self);
    request->done(request, status);
}

/* Every piece ends on the client's thread, so the fetch needs no lock. */
static void piece_done(call *work)
{
    range_call *self = CONTAINER_OF(work, range_call, work);
    fetch *whole = self->whole;
    if (whole->status == LKS_OK) {
        whole->status = accept_piece(self, whole->request->error);
        if (whole->status == LKS_ERROR_CHANGED)
            whole->object->pinned->is_stale = true;
        if (whole->status != LKS_OK)
            client_cancel(whole->remote->runner, work->owner);
    }
    text_free(&work->reply.text);
    if (--whole->pending == 0)
        finish_fetch(whole);
}

static lks_status add_piece(fetch *self, lks_range range, const char *etag, lks_error *error)
{
    range_call *added = ARENA_NEW(&self->memory, range_call, 1);
    TRY_ALLOC(added, error);
    added->whole = self;
    added->range = range;
    added->work = (call){.request = {.method = "GET", .key = self->object->path},
                         .into = range.into,
                         .capacity = range.size,
                         .done = piece_done,
                         .may_take_shortcut = true,
                         .owner = self->request,
                         .watch = store_caller_watch()};
    (void)snprintf(added->header, sizeof added->header, "bytes=%" PRIu64 "-%" PRIu64, range.offset,
                   range.offset + range.size - 1);
    fields_add(&added->work.request.headers, "range", added->header);
    fields_add(&added->work.request.headers, "if-match", etag);
    TRY_PUSH(&self->memory, self->pieces, self->piece_count, added, error);
    return LKS_OK;
}

/* Copies what the cache has, and makes pieces of the rest. */
static lks_status plan_pieces(fetch *self, lks_error *error)
{
    char version[LKS_TOKEN_SIZE];
    pin *pinned = self->object->pinned;
    pinned_version(pinned, "", version);
    cached_object name =
        remote_cache_name(self->remote, self->object->path, pinned->size, version, &self->memory);
    const char *etag = arena_format(&self->memory, "\"%s\"", version);
    TRY_ALLOC(etag, error);

    for (size_t i = 0; i < self->request->range_count; i++) {
        lks_range whole = self->request->ranges[i];
        size_t step = whole.size ? divide_up(whole.size, divide_up(whole.size, PIECE_SIZE)) : 0;
        for (size_t done = 0; done < whole.size; done += step) {
            lks_range range = {whole.offset + done, MIN(step, whole.size - done),
                               (uint8_t *)whole.into + done};
            if (*version)
                range = range_cache_fill(self->remote->ranges, name, range);
            if (range.size > 0)
                TRY(add_piece(self, range, version_is_strong(version) ? etag : NULL, error));
        }
    }
    return LKS_OK;
}

void remote_read(session *self, void *object, lks_read_request *request)
{
    fetch *whole = malloc(sizeof *whole);
    if (!whole) {
        request->done(request, FAIL_MEMORY(request->error));
        return;
    }
    *whole = (fetch){.remote = self, .object = object, .request = request};
    whole->status = plan_pieces(whole, request->error);
    size_t count = whole->pending = whole->piece_count;
    if (whole->status != LKS_OK || count == 0) {
        finish_fetch(whole);
        return;
    }
    /* `whole` may be gone as soon as the last piece is submitted. */
    range_call **pieces = whole->pieces;
    for (size_t i = 0; i < count; i++)
        client_submit(self->runner, &pieces[i]->work);
}
