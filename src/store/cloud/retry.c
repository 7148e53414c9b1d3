/* How an attempt went, and whether and when to make another. */
#include "store/cloud/attempt.h"

#include "store/cloud/signin/login.h"
#include "store/cloud/xml.h"

enum {
    FIRST_BACKOFF_MS = 50,
    MAX_BACKOFF_MS = 10000,
    MAX_RETRY_AFTER_SECONDS = 30,
    MAX_CORRECTIONS = 2
};

/* Whether a reply with the status of a success has the rest of one. */
static lks_status check_is_whole(const attempt *self, lks_error *error)
{
    const call *work = self->work;
    const http_reply *reply = &work->reply;
    if (reply->is_cut)
        return work->into ? LKS_OK
                          : FAIL(error, LKS_ERROR_LIMIT, "the server's reply is too large");
    if (work->request.reply_root)
        return xml_walk(&reply->text, work->request.reply_root, NULL, NULL, error);
    bool claims_empty_object = work->into && reply->received == 0 && reply->code == 200 &&
                               self->origin->place.service->kind != SERVICE_WEB;
    if ((work->request.reply_has_etag || claims_empty_object) && !*reply->version)
        return FAIL(error, LKS_ERROR_UNAVAILABLE, "the server's reply lacks the object's ETag");
    if (reply->has_range && reply->received <= reply->last - reply->first)
        return FAIL(error, LKS_ERROR_UNAVAILABLE, "the server's reply was cut short");
    return LKS_OK;
}

static const char *identity_of(const attempt *self)
{
    const remote_config *config = self->origin->config;
    if (!self->has_credentials)
        return NULL;
    if (config->get_credentials)
        return "the credentials from the callback";
    return config->place.login ? config->place.login->identity : "the user in the URL";
}

static lks_status judge(const attempt *self, CURLcode result, lks_error *error)
{
    call *work = self->work;
    const http_request *request = &work->request;
    http_reply *reply = &work->reply;
    const char *host = self->origin->place.host;
    if (result != CURLE_OK && !reply->is_cut)
        return transfer_explain(result, host ? host : "S3", host ? "address" : "region", error);
    /* Google passes over the bytes that it already has, so the part can simply go again. */
    if (reply->code == 308 && request->must_persist > 0)
        return reply->persisted >= request->must_persist
                   ? LKS_OK
                   : FAIL(error, LKS_ERROR_UNAVAILABLE, "the server kept only some of a part");

    bool is_success = reply->code / 100 == 2;
    /* A listing is long, and is parsed anyway by the thread that asked for it. */
    if (is_success && request->reply_root && strcmp(request->method, "GET") == 0 &&
        xml_ends_with(&reply->text, request->reply_root))
        return LKS_OK;
    bool reports_error = reply->text.size > 0 && reply_read_error(reply);
    if (!is_success || reports_error)
        return reply_explain(reply, &self->origin->place, request, identity_of(self), error);
    return check_is_whole(self, error);
}

/* What asks the web server itself learns where the file is now. */
static void note_redirect(const attempt *self)
{
    long count = 0;
    char *url = NULL;
    if (self->origin->place.service->kind != SERVICE_WEB || self->takes_shortcut)
        return;
    LIB(curl_easy_getinfo)(self->sent.handle, CURLINFO_REDIRECT_COUNT, &count);
    if (count > 0)
        LIB(curl_easy_getinfo)(self->sent.handle, CURLINFO_EFFECTIVE_URL, &url);
    redirects_note(&self->origin->moved, self->work->request.key, url);
}

/* Learns the bucket's region, or that credentials are stale. Returns whether that may help. */
static bool correct(const attempt *self, lks_status status)
{
    signer *origin = self->origin;
    const http_reply *reply = &self->work->reply;
    if (origin->place.service->kind == SERVICE_S3 &&
        (reply->code / 100 == 3 || reply->code == 400) && is_region_name(reply->region) &&
        strcmp(reply->region, self->region) != 0) {
        memcpy(origin->place.region, reply->region, sizeof reply->region);
        return true;
    }
    /* A callback may have other credentials for any refusal. A login has only the same identity. */
    bool may_be_stale =
        (status == LKS_ERROR_DENIED && origin->config->get_credentials) ||
        (keyring_renews(&origin->keys) && origin->place.service->kind != SERVICE_WEB &&
         reply_may_mean_expiry(reply));
    if (may_be_stale)
        keyring_distrust(&origin->keys, self->generation);
    return may_be_stale;
}

/* From half to all of a ceiling that doubles, so that throttled clients drift apart. */
static int64_t backoff_ms(const call *work)
{
    uint16_t jitter = 0;
    (void)os_random(&jitter, sizeof jitter, NULL);
    int64_t ceiling = MIN((int64_t)FIRST_BACKOFF_MS << MIN(work->failures, 16), MAX_BACKOFF_MS);
    int64_t asked = MIN(work->reply.retry_after_seconds, MAX_RETRY_AFTER_SECONDS) * 1000;
    return MAX(asked, ceiling / 2) + ceiling / 2 * jitter / UINT16_MAX;
}

/* Throttling passes, but may take minutes. Other failures that last are seldom worth the wait. */
int64_t retry_delay_ms(const remote_config *config, call *work, int64_t now_nanos)
{
    if (work->failures++ == 0)
        work->first_failed_nanos = now_nanos;
    int64_t left_ms = config->retry_timeout_ms - (now_nanos - work->first_failed_nanos) / 1000000;
    int64_t delay_ms = backoff_ms(work);
    if (config->retry_timeout_ms > 0 && !work->is_impatient && reply_is_throttling(&work->reply)) {
        work->throttlings++;
        return left_ms > 0 ? MIN(delay_ms, left_ms) : -1;
    }
    size_t forgiven = work->is_impatient ? 0 : work->throttlings;
    return work->failures - forgiven <= config->retries ? delay_ms : -1;
}

bool attempt_judge(call *work, CURLcode result)
{
    const attempt *self = work->attempt;
    monitor_count_io(work->watch, 1, work->reply.received, 0);
    lks_status status = work->outcome.status = judge(self, result, &work->outcome);
    if (status == LKS_OK) {
        note_redirect(self);
        return false;
    }
    if (self->takes_shortcut &&
        !reply_is_throttling(&work->reply)) { /* its signature may be spent */
        redirects_note(&self->origin->moved, work->request.key, NULL);
        work->may_take_shortcut = false;
        return true;
    }
    if (work->corrections < MAX_CORRECTIONS && correct(self, status)) {
        work->corrections++;
        return true;
    }
    if (status != LKS_ERROR_UNAVAILABLE || reply_ends_upload(&work->reply, &work->request))
        return false;
    int64_t now = os_monotonic_nanos(), delay_ms = retry_delay_ms(self->origin->config, work, now);
    if (delay_ms < 0 && work->failures > 1)
        (void)error_prefix(&work->outcome, status, "gave up after %zu attempts", work->failures);
    work->corrections = 0;
    work->not_before_nanos = now + delay_ms * 1000000;
    return delay_ms >= 0;
}
