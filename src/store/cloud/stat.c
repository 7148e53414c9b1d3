/* Finding out what a path is. An object is asked for the bytes that will be wanted next rather than
 * for its headers alone, so that a Parquet file's size, version and footer take one round trip. */
#include "store/cloud/page.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

#define TAIL_SIZE (256 * KIB)
#define HEAD_SIZE (64 * KIB)

typedef struct stat_call {
    session *remote;
    call_group *group;
    const char *path;
    call work;
    uint8_t *bytes;
    char range[32];
    bool wants_tail, wants_sample;
} stat_call;

static lks_status start_probe(stat_call *self, bool wants_tail, lks_error *error)
{
    /* A folder cache may hold the bytes already, and needs only the version to find them. */
    size_t size = MIN(wants_tail ? TAIL_SIZE : HEAD_SIZE, range_cache_limit(self->remote->ranges));
    size = size == 0 || self->remote->config->cache_folder ? 1 : size;
    self->wants_tail = wants_tail;
    if (self->wants_sample)
        size = wants_tail ? TAIL_SIZE : HEAD_SIZE;
    if (!self->bytes)
        self->bytes = malloc(TAIL_SIZE);
    TRY_ALLOC(self->bytes, error);
    (void)snprintf(self->range, sizeof self->range, wants_tail ? "bytes=-%zu" : "bytes=0-%zu",
                   wants_tail ? size : size - 1);

    text_free(&self->work.reply.text);
    self->work = (call){.request = {.method = "GET", .key = self->path},
                        .into = self->bytes,
                        .capacity = TAIL_SIZE,
                        .watch = store_caller_watch()};
    fields_add(&self->work.request.headers, "range", self->range);
    group_start(self->group, &self->work);
    return LKS_OK;
}

static lks_status add_sample(const stat_call *self, char version[LKS_TOKEN_SIZE], lks_error *error)
{
    const http_reply *reply = &self->work.reply;
    uint64_t nonce = 0;
    if (reply->modified_seconds <= 0 || reply_is_too_fresh(reply))
        TRY(os_random(&nonce, sizeof nonce, error));
    size_t size = strlen(version);
    (void)snprintf(version + size, LKS_TOKEN_SIZE - size,
                   SAMPLE_MARK "%" PRIx64 NONCE_MARK "%" PRIx64,
                   (uint64_t)XXH3_64bits(self->bytes, reply->received), nonce);
    return LKS_OK;
}

static lks_status describe(stat_call *self, lks_object_info *info, lks_error *error)
{
    const http_reply *reply = &self->work.reply;
    bool is_part = reply->code == 206;
    if (reply->is_cut || (is_part && !(reply->has_total && reply->last < reply->total &&
                                       reply->received == reply->last - reply->first + 1)))
        return fail_ignored_range(error);

    *info = (lks_object_info){.size = is_part ? reply->total : reply->received,
                              .modified_micros = MAX(reply->modified_seconds, 0) * 1000000,
                              .is_folder = reply->is_folder};
    reply_version(reply, info->version);
    if (self->wants_sample)
        TRY(add_sample(self, info->version, error));

    arena memory = {0};
    cached_object name =
        remote_cache_name(self->remote, self->path, info->size, info->version, &memory);
    name.may_persist &= reply->received > 1;
    range_cache_put(self->remote->ranges, name,
                    (lks_range){is_part ? reply->first : 0, reply->received, self->bytes});
    arena_free(&memory);
    return LKS_OK;
}

/* An empty object has no range to give, and the reply may say nothing more about it. */
static lks_status describe_empty(stat_call *self, lks_object_info *info, lks_error *error)
{
    if (self->remote->config->uri.kind != SERVICE_WEB) {
        text_free(&self->work.reply.text);
        self->work =
            (call){.request = {.method = "HEAD", .key = self->path}, .watch = store_caller_watch()};
        group_start(self->group, &self->work);
        TRY(group_wait(self->group, &self->work, error));
        if (self->work.reply.length > 0)
            return FAIL(error, LKS_ERROR_CHANGED, "it was replaced while it was being read");
    }
    return describe(self, info, error);
}

/* A file that is replaced within the second in which it was written keeps its time. Once that
 * second is over, no other file can have it. */
static lks_status settle_web_version(stat_call *self, lks_error *error)
{
    enum { WAIT_STEPS = 21, STEP_MILLISECONDS = 50 };
    const http_reply *reply = &self->work.reply;
    bool is_too_fresh = reply_is_too_fresh(reply);
    for (int step = 0; is_too_fresh && step < WAIT_STEPS; step++) {
        mutex_lock(&self->group->lock);
        condition_wait_for(&self->group->changed, &self->group->lock, STEP_MILLISECONDS);
        mutex_unlock(&self->group->lock);
        TRY(monitor_check(store_caller_watch(), error));
    }
    self->wants_sample = !*reply->version;
    bool lacks_sample =
        self->wants_sample && reply->code == 206 &&
        reply->received < MIN(reply->total, self->wants_tail ? TAIL_SIZE : HEAD_SIZE);
    if (!is_too_fresh && !lacks_sample)
        return LKS_OK;
    TRY(start_probe(self, self->wants_tail, error));
    return group_wait(self->group, &self->work, error);
}

static lks_status finish_probe(stat_call *self, lks_object_info *info, lks_error *error)
{
    http_reply *reply = &self->work.reply;
    lks_status status = group_wait(self->group, &self->work, error);

    /* Some web servers, such as those in front of Azure, know no ranges from the end. */
    bool misunderstood = status == LKS_OK ? reply->is_cut
                                          : reply->code == 400 || reply->code == 416 ||
                                                (reply->code == 206 && status == LKS_ERROR_IO);
    if (misunderstood && self->remote->config->uri.kind == SERVICE_WEB) {
        TRY(start_probe(self, false, error));
        status = group_wait(self->group, &self->work, error);
    }
    if ((status == LKS_ERROR_CHANGED && reply->code == 416) ||
        (status == LKS_OK && reply->code == 206 && reply->received == 0 && !reply->is_cut)) {
        *reply = (http_reply){.text = reply->text};
        return describe_empty(self, info, error);
    }
    TRY(status);
    if (self->remote->config->uri.kind == SERVICE_WEB)
        TRY(settle_web_version(self, error));
    return describe(self, info, error);
}

/* A folder exists if any key starts with its name and a slash. */
static lks_status finish_folder(session *self, call_group *group, pager *pages, bool *exists,
                                lks_error *error)
{
    TRY(pager_wait(pages, self, group, error));
    while (pages->entry_count == 0 && pages->has_more) {
        pager_start(pages, self, group);
        TRY(pager_wait(pages, self, group, error));
    }
    *exists = pages->entry_count > 0 || *pages->query.prefix == '\0';
    return LKS_OK;
}

static bool is_named_like_parquet(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".parquet") == 0 || strcasecmp(dot, ".parq") == 0 ||
                   strcasecmp(dot, ".pq") == 0);
}

/* Asks for the object and, unless `folder` is NULL, the folder. An object wins unless it is empty,
 * as Hadoop's folder markers are. */
static lks_status find(stat_call *object, pager *folder, lks_object_info *info, lks_error *error)
{
    session *self = object->remote;
    bool is_root = folder && *object->path == '\0';
    bool asks_at_once = folder && !is_named_like_parquet(object->path);
    if (asks_at_once)
        pager_start(folder, self, object->group);

    lks_status status = LKS_ERROR_NOT_FOUND;
    if (!is_root) {
        TRY(start_probe(object, self->config->place.service->has_suffix_ranges, error));
        status = finish_probe(object, info, error);
    }
    bool is_absent = status == LKS_ERROR_NOT_FOUND || status == LKS_ERROR_DENIED;
    if (!folder || (status == LKS_OK ? info->size > 0 || info->is_folder : !is_absent))
        return status;

    if (!asks_at_once)
        pager_start(folder, self, object->group);
    bool exists = false;
    lks_error cause;
    lks_status listed = finish_folder(self, object->group, folder, &exists, &cause);
    if (exists) {
        *info = (lks_object_info){.is_folder = true};
        return LKS_OK;
    }
    bool may_only_read =
        listed == LKS_ERROR_DENIED && !is_root && (status == LKS_OK || !asks_at_once);
    return listed == LKS_OK || may_only_read ? status : error_copy(error, &cause);
}

static lks_status look_up(session *self, const char *path, pager *folder, lks_object_info *info,
                          lks_error *error)
{
    TRY(check_object_path(path, error));
    call_group group;
    group_init(&group, self->runner);
    stat_call object = {.remote = self, .group = &group, .path = path};
    lks_status status = find(&object, folder, info, error);
    group_close(&group);
    text_free(&object.work.reply.text);
    free(object.bytes);
    return status;
}

lks_status remote_describe(session *self, const char *path, lks_object_info *info, lks_error *error)
{
    if (*path == '\0' && self->config->uri.kind != SERVICE_WEB)
        return FAIL(error, LKS_ERROR_ARGUMENT, "it is a folder, not a file");
    return look_up(self, path, NULL, info, error);
}

lks_status remote_stat(session *self, const char *path, lks_object_info *info, lks_error *error)
{
    if (!self->config->place.service->ask_listing)
        return remote_describe(self, path, info, error);

    arena memory = {0};
    pager folder = {.query = {arena_format(&memory, "%s%s", path, *path ? "/" : ""), .limit = "1"}};
    TRY_ALLOC(folder.query.prefix, error);
    lks_status status = look_up(self, path, &folder, info, error);
    pager_free(&folder);
    arena_free(&memory);
    return status;
}
