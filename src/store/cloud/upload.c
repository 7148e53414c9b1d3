#include "store/cloud/upload.h"

#include "store/cloud/xml.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

/* S3 takes 10,000 parts. They are equal, as Cloudflare R2 demands, until half of those are used,
 * and then grow elsewhere, so that an object can pass two terabytes. */
enum { MAX_PARTS = 10000, EQUAL_PARTS = 5000, PARTS_PER_DOUBLING = 500, MOST_BEGINNINGS = 3 };

/* Of a store's uploads together. */
#define MOST_COPIED (256 * MIB)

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
    created->place = &self->config->place;
    created->kind = created->place->service;
    created->plan.checksum = created->place->checksum;
    created->lacks_copy = created->kind->kind != SERVICE_S3 || self->config->has_single_writer;
    group_init(&created->group, self->runner);
    lks_status status = name_upload(created, path, error);
    if (status == LKS_OK)
        *result = created;
    else
        remote_discard(NULL, created);
    return status;
}

static upload_part *current_part(upload *self)
{
    size_t ring_size = upload_is_resumable(self) ? 2 : COUNT_OF(self->parts);
    return &self->parts[self->plan.part_count % ring_size];
}

static size_t part_capacity(const upload *self)
{
    size_t count = self->plan.part_count;
    bool grows = count >= EQUAL_PARTS && !self->place->needs_equal_parts;
    size_t doublings = grows ? 1 + (count - EQUAL_PARTS) / PARTS_PER_DOUBLING : 0;
    return MIN(self->remote->config->part_size << doublings, GIB);
}

call upload_new_call(const upload *self, bool creates)
{
    call work = {.request = {.method = "PUT", .key = self->path, .body = ""}};
    if (creates) {
        fields_add_all(&work.request.headers, &self->place->on_create);
        fields_add(&work.request.headers, self->kind->tag_header, self->plan.tag);
    }
    return work;
}

lks_status upload_run(const upload *self, call *work, lks_error *error)
{
    work->must_finish = true;
    work->outcome.status = call_run(self->remote->runner, work, error);
    text_free(&work->reply.text);
    return work->outcome.status;
}

static lks_status read_upload_id(void *argument, const xml_element *element, lks_error *error)
{
    upload *self = argument;
    if (strcmp(element->name, "UploadId") == 0)
        TRY_ALLOC(self->plan.id = arena_string(&self->memory, element->text), error);
    return LKS_OK;
}

static lks_status open_on_service(upload *self, lks_error *error)
{
    call work = upload_new_call(self, true);
    self->kind->ask_begin(&self->plan, &work.request);
    work.must_finish = true;
    lks_status status = call_run(self->remote->runner, &work, error);
    if (status == LKS_OK && work.request.reply_root)
        status = xml_walk(&work.reply.text, work.request.reply_root, read_upload_id, self, error);
    text_free(&work.reply.text);
    TRY(status);
    if (*work.reply.upload_id)
        TRY_ALLOC(self->plan.id = arena_string(&self->memory, work.reply.upload_id), error);
    return self->plan.id ? LKS_OK : FAIL(error, LKS_ERROR_IO, "the server gave the upload no id");
}

/* One who may not read the object can still create it. */
static lks_status note_generation(upload *self, lks_error *error)
{
    call work = {.request = {.method = "HEAD", .key = self->path}};
    lks_status status = upload_run(self, &work, error);
    if (status != LKS_OK && status != LKS_ERROR_NOT_FOUND && status != LKS_ERROR_DENIED)
        return status;
    (void)snprintf(self->plan.generation, sizeof self->plan.generation, "%" PRIu64,
                   status == LKS_OK ? work.reply.generation : 0);
    return LKS_OK;
}

static lks_status begin_parts(upload *self, lks_error *error)
{
    if (!upload_is_resumable(self))
        return self->kind->ask_begin ? open_on_service(self, error) : LKS_OK;
    lks_status status = LKS_ERROR_EXISTS;
    for (int i = 0; i < MOST_BEGINNINGS && status == LKS_ERROR_EXISTS; i++) {
        TRY(note_generation(self, error));
        status = open_on_service(self, error);
    }
    return status;
}

static lks_status add_to_checksum(void *sum, const void *data, size_t size, lks_error *error)
{
    (void)error;
    checksum_add(sum, data, size);
    return LKS_OK;
}

lks_status upload_attach_part(upload *self, call *work, const char **sum, lks_error *error)
{
    const part_bytes *bytes = &current_part(self)->bytes;
    work->request.body = bytes->data ? (const void *)bytes->data : "";
    work->request.body_file = bytes->file;
    work->request.body_size = bytes->size;
    *sum = NULL;
    if (self->plan.checksum == CHECKSUM_NONE)
        return LKS_OK;
    char text[CHECKSUM_TEXT_SIZE];
    checksum state = {.kind = self->plan.checksum};
    lks_status status = part_bytes_visit(bytes, add_to_checksum, &state, error);
    TRY(checksum_finish(&state, text, error));
    TRY(status);
    TRY_ALLOC(*sum = arena_string(&self->memory, text), error);
    return LKS_OK;
}

static void drop_copy(upload *self)
{
    self->remote->room.in_copies -= self->copy.size;
    part_bytes_clear(&self->copy);
    self->lacks_copy = true;
}

static lks_status add_to_copy(void *argument, const void *data, size_t size, lks_error *error)
{
    upload *self = argument;
    TRY(part_bytes_add(&self->copy, &self->remote->room, data, size, SIZE_MAX, error));
    self->remote->room.in_copies += size;
    return LKS_OK;
}

/* The copy is seldom needed, so the upload goes on without one that cannot be kept. */
static void keep_copy(upload *self, const part_bytes *bytes)
{
    if (self->lacks_copy || self->is_repeating)
        return;
    if (self->remote->room.in_copies + bytes->size > MOST_COPIED ||
        (!self->copy.file && os_temporary_file(&self->copy.file, NULL) != LKS_OK) ||
        part_bytes_visit(bytes, add_to_copy, self, NULL) != LKS_OK || fflush(self->copy.file) != 0)
        drop_copy(self);
}

static lks_status await_part(upload *self, upload_part *sent, lks_error *error)
{
    if (sent->number == 0)
        return LKS_OK;
    TRY(group_wait(&self->group, &sent->work, error));
    const char *etag = arena_string(&self->memory, sent->work.reply.version);
    TRY_ALLOC(self->plan.parts[sent->number - 1].etag = etag, error);
    text_free(&sent->work.reply.text);
    part_bytes_clear(&sent->bytes);
    sent->number = 0;
    return LKS_OK;
}

static lks_status await_all_parts(upload *self, lks_error *error)
{
    for (size_t i = 0; i < COUNT_OF(self->parts); i++)
        TRY(await_part(self, &self->parts[i], error));
    return LKS_OK;
}

static lks_status prepare_part(upload *self, call *work, lks_error *error)
{
    upload_plan *plan = &self->plan;
    if (plan->part_count == MAX_PARTS)
        return FAIL(error, LKS_ERROR_LIMIT, "it needs more than %d parts; raise part_size",
                    MAX_PARTS);
    if (plan->part_count == 0)
        TRY(begin_parts(self, error));
    if (upload_is_resumable(self))
        TRY(await_all_parts(self, error));

    sent_part added = {.etag = ""};
    *work = upload_new_call(self, false);
    TRY(upload_attach_part(self, work, &added.checksum, error));
    keep_copy(self, &current_part(self)->bytes);
    TRY_PUSH(&self->memory, plan->parts, plan->part_count, added, error);
    TRY(self->kind->ask_part(plan, added.checksum, &self->memory, &work->request, error));
    plan->size += work->request.body_size;
    return LKS_OK;
}

/* Sends the current part, and waits until the next in the ring is free. */
static lks_status send_part(upload *self, lks_error *error)
{
    upload_part *full = current_part(self);
    TRY(prepare_part(self, &full->work, error));
    full->number = self->plan.part_count;
    group_start(&self->group, &full->work);
    return await_part(self, current_part(self), error);
}

lks_status upload_send_last_part(upload *self, lks_error *error)
{
    TRY(send_part(self, error));
    return await_all_parts(self, error);
}

lks_status upload_prepare_last_part(upload *self, call *work, lks_error *error)
{
    self->plan.is_at_last_part = true;
    return prepare_part(self, work, error);
}

/* A full part is held back until more comes, since a single request can send it if none does. */
static lks_status add_bytes(void *argument, const void *data, size_t size, lks_error *error)
{
    upload *self = argument;
    for (size_t done = 0, taken; done < size; done += taken) {
        if (current_part(self)->bytes.size == part_capacity(self))
            TRY(send_part(self, error));
        part_bytes *bytes = &current_part(self)->bytes;
        taken = MIN(size - done, part_capacity(self) - bytes->size);
        TRY(part_bytes_add(bytes, &self->remote->room, (const uint8_t *)data + done, taken,
                           part_capacity(self), error));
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
void upload_abort(upload *self)
{
    if (!self->plan.id)
        return;
    call work = {.request.key = self->path, .is_impatient = true};
    self->kind->ask_abort(&self->plan, &work.request);
    (void)upload_run(self, &work, NULL);
    self->plan.id = NULL;
}

lks_status upload_start_again(upload *self, lks_error *error)
{
    assert(!self->lacks_copy && !self->plan.id && self->copy.size == self->plan.size);
    self->is_repeating = true;
    self->plan.parts = NULL;
    self->plan.part_count = self->plan.size = 0;
    return part_bytes_visit(&self->copy, add_bytes, self, error);
}

void remote_discard(void *store, void *handle)
{
    (void)store;
    upload *self = handle;
    group_close(&self->group);
    upload_abort(self);
    drop_copy(self);
    for (size_t i = 0; i < COUNT_OF(self->parts); i++) {
        part_bytes_free(&self->parts[i].bytes, &self->remote->room);
        text_free(&self->parts[i].work.reply.text);
    }
    arena_free(&self->memory);
    free(self);
}
