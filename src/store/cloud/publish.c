/* Making an upload appear. Unless it is to replace an object, the service is asked to refuse it if
 * the name is taken, which is all that keeps two writers' commits apart. Some services that speak
 * S3 answer that condition with 501, and others ignore it, so those are put to a test first. With
 * the option single_writer, the name is only looked up. */
#include "store/cloud/upload.h"
#include "store/upload.h"

#define TRIAL_NAME ".lakesift-probe"

enum { MOST_UPLOADS = 3 };

static lks_status find_object(upload *self, bool *exists, bool *is_own, lks_error *error)
{
    call work = {.request = {.method = "HEAD", .key = self->path, .reply_has_etag = true}};
    lks_status status = upload_run(self, &work, error);
    *exists = status == LKS_OK;
    *is_own = *exists && strcmp(work.reply.tag, self->plan.tag) == 0;
    return status == LKS_ERROR_NOT_FOUND ? LKS_OK : status;
}

/* A request that failed may have worked: its reply was lost, or it was repeated and then refused
 * because the first one worked. libcurl too repeats a request whose kept-alive connection has died.
 * The object's tag tells, once an abort has kept a slow commit from ending later. */
static lks_status settle_failure(upload *self, const call *failed, lks_error *error)
{
    lks_status status = failed->outcome.status;
    bool had_no_answer = failed->failures > 0;
    upload_abort(self);
    if (status == LKS_ERROR_DENIED && !had_no_answer)
        return status;
    bool exists, is_published;
    lks_error cause;
    lks_status looked = find_object(self, &exists, &is_published, &cause);
    if (is_published)
        return LKS_OK;
    bool may_be_own_doing = status == LKS_ERROR_EXISTS && looked != LKS_ERROR_DENIED;
    if (looked == LKS_OK || !(had_no_answer || may_be_own_doing))
        return status;
    return FAIL(error, LKS_ERROR_UNAVAILABLE,
                "it may or may not have been written, and asking failed: %s", cause.message);
}

static void ask_absent(const upload *self, http_request *request)
{
    request->wants_absent = true;
    fields_add(&request->headers, self->kind->if_absent.key, self->kind->if_absent.value);
}

static lks_status make_visible(upload *self, call *work, bool is_conditional, lks_error *error)
{
    if (is_conditional)
        ask_absent(self, &work->request);
    if (upload_run(self, work, error) != LKS_OK)
        return settle_failure(self, work, error);
    self->plan.id = NULL;
    return LKS_OK;
}

static lks_status prepare_whole(upload *self, call *work, lks_error *error)
{
    const char *sum;
    *work = upload_new_call(self, true);
    work->request.reply_has_etag = true;
    TRY(upload_attach_part(self, work, &sum, error));
    if (self->kind->ask_put)
        self->kind->ask_put(&self->plan, sum, &work->request);
    return LKS_OK;
}

static lks_status commit_parts(upload *self, bool is_conditional, bool *had_conflict,
                               lks_error *error)
{
    TRY(upload_send_last_part(self, error));
    text_builder body = {0};
    call work = upload_new_call(self, !self->kind->ask_begin);
    self->kind->ask_commit(&self->plan, &body, &work.request);
    fields_add(&work.request.headers, "content-type", "application/xml");
    work.request.body = body.data;
    work.request.body_size = body.size;
    lks_status status =
        body.failed ? FAIL_MEMORY(error) : make_visible(self, &work, is_conditional, error);
    text_free(&body);
    *had_conflict =
        status == LKS_ERROR_UNAVAILABLE && reply_ends_upload(&work.reply, &work.request);
    return status;
}

/* When another write or a delete of the name comes between, S3 answers 409 and the parts are lost.
 */
static lks_status commit_parts_anew(upload *self, bool is_conditional, lks_error *error)
{
    for (int uploads = 1;; uploads++) {
        bool had_conflict = false;
        lks_status status = commit_parts(self, is_conditional, &had_conflict, error);
        if (!had_conflict)
            return status;
        if (self->lacks_copy || uploads == MOST_UPLOADS)
            return error_prefix(
                error, status,
                "another request for the same name spoiled the upload; write it again");
        TRY(upload_start_again(self, error));
    }
}

/* The condition was set at the start, on the generation that was there then. */
static lks_status finish_resumable(upload *self, bool replace, lks_error *error)
{
    if (!replace && strcmp(self->plan.generation, "0") != 0)
        return FAIL(error, LKS_ERROR_EXISTS, "it already exists");
    call work;
    lks_status status = upload_prepare_last_part(self, &work, error);
    if (status == LKS_OK)
        status = make_visible(self, &work, false, error);
    if (status == LKS_ERROR_EXISTS && replace)
        return FAIL(error, LKS_ERROR_CHANGED, "another write replaced it during this one");
    return status;
}

/* Puts an empty object twice, and removes it. LKS_ERROR_EXISTS is the service's refusal. */
static lks_status try_condition(upload *trial, const char *path, lks_error *error)
{
    TRY_ALLOC(trial->path = path, error);
    lks_status status = LKS_OK;
    for (int i = 0; i < 2 && status == LKS_OK; i++) {
        call work;
        TRY(prepare_whole(trial, &work, error));
        ask_absent(trial, &work.request);
        status = upload_run(trial, &work, error);
    }
    call removal = {.request = {.method = "DELETE", .key = path}, .is_impatient = true};
    if (status != LKS_ERROR_DENIED && status != LKS_ERROR_UNSUPPORTED)
        (void)upload_run(trial, &removal, NULL);
    return status;
}

/* The usual name leaves at most one object in a folder, for one who may not delete. But another
 * writer may remove it between our two requests, so only a name of our own can convict the service.
 * One who may write nothing but the object itself cannot make the test. That is let
 * pass for all but a log, whose commits depend on it. */
static lks_status check_condition_is_heeded(const upload *self, lks_error *error)
{
    upload trial = {self->remote, self->place, self->kind, .plan.checksum = self->plan.checksum};
    const char *slash = strrchr(self->path, '/');
    int folder_size = slash ? (int)(slash + 1 - self->path) : 0;
    lks_status status = LKS_OK;
    (void)snprintf(trial.plan.tag, sizeof trial.plan.tag, "probe");
    for (int is_own = 0; is_own < 2 && status == LKS_OK; is_own++)
        status = try_condition(&trial,
                               arena_format(&trial.memory, "%.*s" TRIAL_NAME "%s", folder_size,
                                            self->path, is_own ? self->plan.tag : ""),
                               error);
    arena_free(&trial.memory);
    if (status == LKS_OK)
        return FAIL(
            error, LKS_ERROR_UNSUPPORTED,
            "the service ignores conditional writes (If-None-Match), " SINGLE_WRITER_ADVICE);
    if (status == LKS_ERROR_EXISTS)
        self->remote->heeds_conditions = true;
    if (status == LKS_ERROR_DENIED && strstr(self->path, "_delta_log/"))
        return error_prefix(
            error, status,
            "cannot test that the service heeds conditional writes (if it does, set "
            "the storage option conditional_put=etag)");
    return status == LKS_ERROR_EXISTS || status == LKS_ERROR_DENIED ? LKS_OK : status;
}

static lks_status prepare_exclusion(upload *self, bool *is_conditional, lks_error *error)
{
    const remote_config *config = self->remote->config;
    *is_conditional = !config->has_single_writer;
    if (*is_conditional)
        return self->place->may_ignore_conditions && !self->remote->heeds_conditions
                   ? check_condition_is_heeded(self, error)
                   : LKS_OK;
    bool exists, is_own;
    TRY(find_object(self, &exists, &is_own, error));
    return exists ? FAIL(error, LKS_ERROR_EXISTS, "it already exists") : LKS_OK;
}

static lks_status publish(upload *self, bool replace, lks_error *error)
{
    bool is_conditional = false;
    TRY(remote_append(NULL, self, NULL, 0, error));
    if (!replace)
        TRY(prepare_exclusion(self, &is_conditional, error));
    if (self->plan.part_count > 0)
        return upload_is_resumable(self) ? finish_resumable(self, replace, error)
                                         : commit_parts_anew(self, is_conditional, error);
    call work;
    TRY(prepare_whole(self, &work, error));
    return make_visible(self, &work, is_conditional, error);
}

lks_status remote_publish(void *store, void *handle, bool replace, lks_error *error)
{
    lks_status status = publish(handle, replace, error);
    remote_discard(store, handle);
    return status;
}
