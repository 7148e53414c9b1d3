/* How an attempt went, and whether and when to make another. */
#include "store/cloud/attempt.h"

#include "store/cloud/xml.h"

enum {
    FIRST_BACKOFF_MS = 50,
    MAX_BACKOFF_MS = 10000,
    MAX_RETRY_AFTER_SECONDS = 30,
    MAX_CORRECTIONS = 2
};

/* libcurl's longer messages are left out, since they may quote the URL and its signature. */
static lks_status explain_transport(const attempt *self, CURLcode result, lks_error *error)
{
    const endpoint *place = &self->origin->place;
    const char *host = place->host ? place->host : "S3", *cause = LIB(curl_easy_strerror)(result);
    switch (result) {
    case CURLE_OUT_OF_MEMORY:
    case CURLE_WRITE_ERROR:
        return FAIL_MEMORY(error);
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return FAIL(error, LKS_ERROR_IO,
                    "the certificate of %s cannot be verified (%s); name its authority in the "
                    "storage option ca_file",
                    host, cause);
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_NOT_BUILT_IN:
        return FAIL(error, LKS_ERROR_IO, "the URL or a redirect from %s cannot be followed (%s)",
                    host, cause);
    case CURLE_WEIRD_SERVER_REPLY:
        return FAIL(error, LKS_ERROR_IO, "the reply of %s is not valid HTTP", host);
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
        return FAIL(error, LKS_ERROR_UNAVAILABLE,
                    "cannot reach %s (%s); check the %s, the network and any proxy", host, cause,
                    place->host ? "address" : "region");
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_ABORTED_BY_CALLBACK:
        return FAIL(error, LKS_ERROR_UNAVAILABLE, "the request to %s timed out", host);
    default:
        return FAIL(error, LKS_ERROR_UNAVAILABLE, "the connection to %s broke (%s)", host, cause);
    }
}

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

static lks_status judge(const attempt *self, CURLcode result, lks_error *error)
{
    call *work = self->work;
    const http_request *request = &work->request;
    http_reply *reply = &work->reply;
    if (result != CURLE_OK && !reply->is_cut)
        return explain_transport(self, result, error);

    bool is_success = reply->code / 100 == 2;
    /* A listing is long, and is parsed anyway by the thread that asked for it. */
    if (is_success && request->reply_root && strcmp(request->method, "GET") == 0 &&
        xml_ends_with(&reply->text, request->reply_root))
        return LKS_OK;
    bool reports_error = reply->text.size > 0 && reply_read_error(reply);
    if (!is_success || reports_error)
        return reply_explain(reply, &self->origin->place, request, self->has_credentials, error);
    return check_is_whole(self, error);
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
    if (status != LKS_ERROR_DENIED || !origin->config->get_credentials)
        return false;
    if (self->renewals == origin->renewals) /* or another call has already had them renewed */
        origin->renewed.renew_at_nanos = 0;
    return true;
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

bool attempt_judge(call *work, CURLcode result)
{
    const attempt *self = work->attempt;
    monitor_count_io(work->watch, 1, work->reply.received, 0);
    lks_status status = work->outcome.status = judge(self, result, &work->outcome);
    if (status == LKS_OK)
        return false;
    if (work->corrections < MAX_CORRECTIONS && correct(self, status)) {
        work->corrections++;
        return true;
    }
    if (status != LKS_ERROR_UNAVAILABLE)
        return false;
    if (++work->failures > self->origin->config->retries) {
        if (work->failures > 1)
            (void)error_prefix(&work->outcome, status, "gave up after %zu attempts",
                               work->failures);
        return false;
    }
    work->not_before_nanos = os_monotonic_nanos() + backoff_ms(work) * 1000000;
    return true;
}
