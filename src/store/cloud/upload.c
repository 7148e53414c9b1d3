/* Writing an object: in one request if it is small, otherwise in parts that are sent while the next
 * is filled, and that become an object only when they are committed. */
#include "store/cloud/session.h"
#include "store/cloud/xml.h"

#include <stdio.h>
#include <stdlib.h>

/* S3 takes 10,000 parts, so they grow as the upload does. */
enum { PARTS_IN_FLIGHT = 4, MAX_PARTS = 10000, PARTS_PER_DOUBLING = 1000, MAX_DOUBLINGS = 7 };

typedef struct part {
    call work;
    text_builder bytes;
    size_t number; /* 0 unless in flight */
} part;

typedef struct upload {
    session *remote;
    const service *kind;
    const char *path;
    upload_plan plan;
    call_group group;
    part parts[PARTS_IN_FLIGHT + 1]; /* a ring, of which one is being filled */
    lks_error failure;               /* after which the bytes have a gap */
    arena memory;
} upload;

static lks_status name_upload(upload *self, const char *path, lks_error *error)
{
    uint8_t random[UPLOAD_TAG_SIZE / 2];
    TRY(os_random(random, sizeof random, error));
    for (size_t i = 0; i < sizeof random; i++)
        (void)snprintf(self->plan.tag + 2 * i, 3, "%02x", random[i]);
    self->path = arena_string(&self->memory, path);
    TRY_ALLOC(self->path, error);
    return LKS_OK;
}

lks_status remote_create(session *self, const char *path, void **result, lks_error *error)
{
    if (*path == '\0')
        return FAIL(error, LKS_ERROR_ARGUMENT, "an object needs a name");
    TRY(check_object_path(path, error));
    upload *created = calloc(1, sizeof *created);
    TRY_ALLOC(created, error);
    created->remote = self;
    created->kind = self->config->place.service;
    group_init(&created->group, self->runner);
    lks_status status = name_upload(created, path, error);
    if (status == LKS_OK)
        *result = created;
    else
        remote_discard(NULL, created);
    return status;
}

static part *current_part(upload *self)
{
    return &self->parts[self->plan.part_count % COUNT_OF(self->parts)];
}

static size_t part_capacity(const upload *self)
{
    size_t doublings = MIN(self->plan.part_count / PARTS_PER_DOUBLING, MAX_DOUBLINGS);
    return MIN(self->remote->config->part_size << doublings, GIB);
}

static call put_call(const upload *self, const text_builder *body)
{
    return (call){
        .request = {
            .method = "PUT", .key = self->path, .body = text_view(body), .body_size = body->size}};
}

static lks_status read_upload_id(void *argument, const xml_element *element, lks_error *error)
{
    upload *self = argument;
    if (strcmp(element->name, "UploadId") == 0) {
        self->plan.id = arena_string(&self->memory, element->text);
        TRY_ALLOC(self->plan.id, error);
    }
    return LKS_OK;
}

/* Not to be interrupted, or we might not learn an upload's id, or whether it was published. */
static lks_status run_to_end(upload *self, call *work, lks_error *error)
{
    work->must_finish = true;
    return call_run(self->remote->runner, work, error);
}

static lks_status begin_parts(upload *self, lks_error *error)
{
    call work = put_call(self, &(text_builder){0});
    self->kind->ask_begin(&work.request);
    fields_add(&work.request.headers, self->kind->tag_header, self->plan.tag);
    lks_status status = run_to_end(self, &work, error);
    if (status == LKS_OK)
        status = xml_walk(&work.reply.text, work.request.reply_root, read_upload_id, self, error);
    text_free(&work.reply.text);
    if (status == LKS_OK && !self->plan.id)
        return FAIL(error, LKS_ERROR_IO, "the server gave the upload no id");
    return status;
}

static lks_status await_part(upload *self, part *sent, lks_error *error)
{
    if (sent->number == 0)
        return LKS_OK;
    TRY(group_wait(&self->group, &sent->work, error));
    const char *etag = arena_string(&self->memory, sent->work.reply.version);
    TRY_ALLOC(etag, error);
    self->plan.part_etags[sent->number - 1] = etag;
    text_free(&sent->work.reply.text);
    sent->number = sent->bytes.size = 0;
    return LKS_OK;
}

/* Sends the current part, and waits until the next in the ring is free. */
static lks_status send_part(upload *self, lks_error *error)
{
    if (self->plan.part_count == MAX_PARTS)
        return FAIL(error, LKS_ERROR_LIMIT, "it needs more than %d parts; raise part_size",
                    MAX_PARTS);
    if (self->plan.part_count == 0 && self->kind->ask_begin)
        TRY(begin_parts(self, error));

    part *full = current_part(self);
    TRY_PUSH(&self->memory, self->plan.part_etags, self->plan.part_count, "", error);
    full->work = put_call(self, &full->bytes);
    TRY(self->kind->ask_part(&self->plan, self->plan.part_count, &self->memory, &full->work.request,
                             error));
    full->number = self->plan.part_count;
    group_start(&self->group, &full->work);
    return await_part(self, current_part(self), error);
}

/* A full part is held back until more comes, since a single request can send it if none does. */
static lks_status add_bytes(upload *self, const uint8_t *data, size_t size, lks_error *error)
{
    while (size > 0) {
        if (current_part(self)->bytes.size == part_capacity(self))
            TRY(send_part(self, error));
        text_builder *bytes = &current_part(self)->bytes;
        size_t taken = MIN(size, part_capacity(self) - bytes->size);
        text_add(bytes, data, taken);
        if (bytes->failed)
            return FAIL_MEMORY(error);
        data += taken;
        size -= taken;
    }
    return LKS_OK;
}

lks_status remote_append(void *store, void *handle, const void *data, size_t size, lks_error *error)
{
    (void)store;
    upload *self = handle;
    if (self->failure.status == LKS_OK)
        self->failure.status = add_bytes(self, data, size, &self->failure);
    return self->failure.status == LKS_OK ? LKS_OK : error_copy(error, &self->failure);
}

/* Azure has no way to abort: it drops uncommitted blocks after a week. */
static void abort_parts(upload *self)
{
    if (!self->plan.id)
        return;
    call work = {.request.key = self->path};
    self->kind->ask_abort(&self->plan, &work.request);
    (void)run_to_end(self, &work, NULL);
    text_free(&work.reply.text);
    self->plan.id = NULL;
}

static lks_status find_own_object(upload *self, bool *is_published, lks_error *error)
{
    call work = {.request = {.method = "HEAD", .key = self->path, .reply_has_etag = true}};
    lks_status status = run_to_end(self, &work, error);
    text_free(&work.reply.text);
    *is_published = status == LKS_OK && strcmp(work.reply.tag, self->plan.tag) == 0;
    return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

/* A request that failed may have worked: its reply was lost, or it was repeated and then refused
 * because the first one worked. libcurl too repeats a request whose kept-alive connection has died.
 * The object's tag tells, once an abort has kept a slow commit from ending later. */
static lks_status settle_failure(upload *self, const call *failed, lks_error *error)
{
    lks_status status = failed->outcome.status;
    bool had_no_answer = failed->failures > 0;
    abort_parts(self);
    if (status == LKS_ERROR_DENIED && !had_no_answer)
        return status;
    bool is_published;
    lks_error cause;
    lks_status looked = find_own_object(self, &is_published, &cause);
    if (is_published)
        return LKS_OK;
    bool may_be_own_doing = status == LKS_ERROR_EXISTS && looked != LKS_ERROR_DENIED;
    if (looked == LKS_OK || !(had_no_answer || may_be_own_doing))
        return status;
    return FAIL(error, LKS_ERROR_UNAVAILABLE,
                "it may or may not have been written, and asking failed: %s", cause.message);
}

static lks_status make_visible(upload *self, call *work, bool replace, lks_error *error)
{
    fields_add(&work->request.headers, "if-none-match", replace ? NULL : "*");
    work->outcome.status = run_to_end(self, work, error);
    text_free(&work->reply.text);
    if (work->outcome.status != LKS_OK)
        return settle_failure(self, work, error);
    self->plan.id = NULL;
    return LKS_OK;
}

static lks_status put_whole(upload *self, bool replace, lks_error *error)
{
    call work = put_call(self, &current_part(self)->bytes);
    fields_add(&work.request.headers, self->kind->tag_header, self->plan.tag);
    work.request.reply_has_etag = true;
    if (self->kind->ask_put)
        self->kind->ask_put(&work.request);
    return make_visible(self, &work, replace, error);
}

static lks_status commit_parts(upload *self, bool replace, lks_error *error)
{
    TRY(send_part(self, error));
    for (size_t i = 0; i < COUNT_OF(self->parts); i++)
        TRY(await_part(self, &self->parts[i], error));

    text_builder body = {0};
    call work = put_call(self, &body);
    self->kind->ask_commit(&self->plan, &body, &work.request);
    fields_add(&work.request.headers, "content-type", "application/xml");
    work.request.body = body.data;
    work.request.body_size = body.size;
    lks_status status =
        body.failed ? FAIL_MEMORY(error) : make_visible(self, &work, replace, error);
    text_free(&body);
    return status;
}

lks_status remote_publish(void *store, void *handle, bool replace, lks_error *error)
{
    upload *self = handle;
    lks_status status = remote_append(store, self, NULL, 0, error);
    if (status == LKS_OK)
        status = self->plan.part_count == 0 ? put_whole(self, replace, error)
                                            : commit_parts(self, replace, error);
    remote_discard(store, self);
    return status;
}

void remote_discard(void *store, void *handle)
{
    (void)store;
    upload *self = handle;
    group_close(&self->group);
    abort_parts(self);
    for (size_t i = 0; i < COUNT_OF(self->parts); i++) {
        text_free(&self->parts[i].bytes);
        text_free(&self->parts[i].work.reply.text);
    }
    arena_free(&self->memory);
    free(self);
}
