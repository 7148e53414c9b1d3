#include "store/cloud/attempt.h"

#include "base/os_folder.h"

#include <stdlib.h>

enum {
    NANOS_PER_MS = 1000000,
    MAX_CONNECT_MS = 10000,
    TIMEOUTS_PER_ATTEMPT = 10,
    SLOWEST_BYTES_PER_MS = 4,
    MAX_REDIRECTS = 8,
    RECEIVE_BUFFER_SIZE = 120 * 1024, /* below the size at which malloc maps fresh pages */
    RENEWAL_MARGIN_SECONDS = 120
};
#define MAX_TEXT_SIZE (256 * MIB)
#define MAX_ERROR_SIZE (64 * KIB)

lks_status lks_credentials_set(lks_credentials *credentials, const char *key, const char *value,
                               lks_error *error)
{
    TRY_GIVEN(credentials, error);
    TRY_GIVEN(key, error);
    option which;
    TRY(option_find(credentials->values.kind, key, &which, error));
    if (which >= CREDENTIAL_COUNT)
        return FAIL(error, LKS_ERROR_ARGUMENT, "\"%s\" is not a credential of this store", key);
    credentials->values.values[which] = NULL;
    return option_offer(&credentials->values, which, value, error);
}

void lks_credentials_expire_in(lks_credentials *credentials, double seconds)
{
    if (!credentials)
        return;
    const double decade = 3e8;
    double lifetime = seconds > 0 ? MIN(seconds, decade) : 0;
    double useful = lifetime - MIN(lifetime / 2, RENEWAL_MARGIN_SECONDS);
    credentials->renew_at_nanos = os_monotonic_nanos() + (int64_t)(useful * 1e9);
}

void signer_free(signer *self)
{
    arena_free(&self->renewed.values.memory);
}

static lks_status current_credentials(signer *self, const option_set **result, lks_error *error)
{
    const remote_config *config = self->config;
    *result = config->get_credentials ? &self->renewed.values : &config->options;
    if (!config->get_credentials || os_monotonic_nanos() < self->renewed.renew_at_nanos)
        return LKS_OK;

    signer_free(self);
    self->renewals++;
    self->renewed = (lks_credentials){{.kind = config->options.kind}, INT64_MAX};
    lks_error cause = {0};
    lks_status status =
        config->get_credentials(config->credentials_argument, &self->renewed, &cause);
    if (status == LKS_OK)
        return option_offer(&self->renewed.values, OPTION_QUERY, config->uri.query, error);
    self->renewed.renew_at_nanos = 0;
    return FAIL(error, status, "the credentials callback failed: %s",
                *cause.message ? cause.message : lks_status_name(status));
}

static size_t on_header(char *line, size_t one, size_t size, void *argument)
{
    attempt *self = argument;
    reply_read_header(&self->work->reply, self->origin->place.service->kind, line, one * size);
    return size;
}

/* Returning less than `size` ends the transfer. */
static size_t on_body(char *data, size_t one, size_t size, void *argument)
{
    (void)one;
    call *work = ((attempt *)argument)->work;
    http_reply *reply = &work->reply;
    bool is_success = reply->code / 100 == 2, is_wanted = is_success && work->into;
    size_t room = is_wanted ? work->capacity : (is_success ? MAX_TEXT_SIZE : MAX_ERROR_SIZE);
    reply->is_cut = size > room - reply->received || (reply->has_length && reply->length > room);
    if (reply->is_cut)
        return 0;
    if (is_wanted)
        memcpy(work->into + reply->received, data, size);
    else
        text_add(&reply->text, data, size);
    reply->received += size;
    return reply->text.failed ? 0 : size;
}

/* Ends a transfer that has stalled. libcurl's own test for that counts in whole seconds. */
static int on_progress(void *argument, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)to_send;
    attempt *self = argument;
    int64_t now = os_monotonic_nanos();
    if (received + sent != self->bytes_moved) {
        self->bytes_moved = received + sent;
        self->moved_at_nanos = now;
    }
    return now - self->moved_at_nanos > self->origin->config->timeout_ms * NANOS_PER_MS;
}

/* Setting an option fails when memory is short, or when libcurl was built without it. */
#define SET(name, value) \
    (is_set &= LIB(curl_easy_setopt)(self->transfer, (name), (value)) == CURLE_OK)

static bool set_callbacks(attempt *self)
{
    bool is_set = true;
    SET(CURLOPT_PRIVATE, self->work);
    SET(CURLOPT_HEADERFUNCTION, on_header);
    SET(CURLOPT_HEADERDATA, self);
    SET(CURLOPT_WRITEFUNCTION, on_body);
    SET(CURLOPT_WRITEDATA, self);
    SET(CURLOPT_XFERINFOFUNCTION, on_progress);
    SET(CURLOPT_XFERINFODATA, self);
    SET(CURLOPT_NOPROGRESS, 0L);
    return is_set;
}

static bool set_connection(attempt *self)
{
    const remote_config *config = self->origin->config;
    size_t bytes = self->work->capacity + self->work->request.body_size;
    int64_t limit_ms =
        TIMEOUTS_PER_ATTEMPT * config->timeout_ms + (int64_t)bytes / SLOWEST_BYTES_PER_MS;
    bool is_set = true;
    SET(CURLOPT_NOSIGNAL, 1L); /* the thread blocks them all, SIGPIPE too */
    SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* a connection for each request */
    SET(CURLOPT_TCP_KEEPALIVE, 1L);
    SET(CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_SIZE);
    SET(CURLOPT_CONNECTTIMEOUT_MS, (long)MIN(config->timeout_ms, MAX_CONNECT_MS));
    SET(CURLOPT_TIMEOUT_MS, (long)MIN(limit_ms, INT32_MAX));
    SET(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (config->proxy)
        SET(CURLOPT_PROXY, config->proxy);
    if (config->proxy && *config->proxy)
        SET(CURLOPT_NOPROXY, "");
    return is_set;
}

/* A libcurl that was built for another distribution, as a wheel's is, looks in the wrong place. */
static const char *system_authorities(const char *expected)
{
    const char *places[] = {expected,
                            "/etc/ssl/certs/ca-certificates.crt",
                            "/etc/pki/tls/certs/ca-bundle.crt",
                            "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                            "/etc/ssl/ca-bundle.pem",
                            "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (os_measure_file(places[i], &(uint64_t){0}, &(int64_t){0}))
            return places[i];
    }
    return expected;
}

static bool set_trust(attempt *self)
{
    const remote_config *config = self->origin->config;
    char *bundle = NULL;
    bool is_set = true;
    SET(CURLOPT_SSL_VERIFYPEER, config->verify_tls ? 1L : 0L);
    SET(CURLOPT_SSL_VERIFYHOST, config->verify_tls ? 2L : 0L);
    if (config->options.values[OPTION_CA_FILE])
        SET(CURLOPT_CAINFO, config->options.values[OPTION_CA_FILE]);
#if LIBCURL_VERSION_NUM >= 0x075400
    (void)LIB(curl_easy_getinfo)(self->transfer, CURLINFO_CAINFO, &bundle);
#endif
    if (bundle && !config->options.values[OPTION_CA_FILE])
        SET(CURLOPT_CAINFO, system_authorities(bundle));
    /* With a folder of certificates as well, libcurl parses the bundle anew for each connection. */
    if (bundle || config->options.values[OPTION_CA_FILE])
        (void)LIB(curl_easy_setopt)(self->transfer, CURLOPT_CAPATH, NULL);
    return is_set;
}

/* libcurl keeps these credentials from any other host, port or scheme that it is redirected to. */
static bool set_web_options(attempt *self, const char *bearer_token)
{
    const signer *origin = self->origin;
    bool is_secure = strcmp(origin->place.scheme, "https") == 0, is_set = true;
    SET(CURLOPT_FOLLOWLOCATION, 1L);
    SET(CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
#if LIBCURL_VERSION_NUM >= 0x075500
    SET(CURLOPT_REDIR_PROTOCOLS_STR, is_secure ? "https" : "http,https");
#else
    SET(CURLOPT_REDIR_PROTOCOLS, (long)(CURLPROTO_HTTPS | (is_secure ? 0 : CURLPROTO_HTTP)));
#endif
    if (origin->config->uri.user && !bearer_token)
        SET(CURLOPT_USERPWD, origin->config->uri.user);
    return is_set;
}

static bool add_header(attempt *self, const char *line)
{
    struct curl_slist *longer = line ? LIB(curl_slist_append)(self->headers, line) : NULL;
    self->headers = longer ? longer : self->headers;
    return longer != NULL;
}

static bool set_request(attempt *self, const http_request *request, const char *bearer_token,
                        arena *memory)
{
    bool is_set = add_header(self, "Expect:"); /* which would cost a round trip */
    for (size_t i = 0; i < request->headers.count; i++) {
        const lks_key_value *header = &request->headers.items[i];
        is_set &= add_header(self, arena_format(memory, "%s: %s", header->key, header->value));
    }
    if (bearer_token)
        is_set &= add_header(self, arena_format(memory, "Authorization: Bearer %s", bearer_token));
    SET(CURLOPT_HTTPHEADER, self->headers);
    SET(CURLOPT_USERAGENT, "lakesift/" LKS_VERSION);
    SET(CURLOPT_URL, request->url);
    SET(CURLOPT_CUSTOMREQUEST, request->method);
    if (strcmp(request->method, "HEAD") == 0)
        SET(CURLOPT_NOBODY, 1L);
    if (request->body) {
        SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
        SET(CURLOPT_POSTFIELDS, request->body);
    }
    return is_set;
}

static lks_status prepare(attempt *self, arena *memory, lks_error *error)
{
    signer *origin = self->origin;
    const service *kind = origin->place.service;
    http_request request = self->work->request;
    if (request.key)
        TRY(check_object_path(request.key, error));
    if (request.body && !*fields_get(&request.headers, "content-type"))
        fields_add(&request.headers, "content-type", "application/octet-stream");

    const option_set *credentials;
    TRY(current_credentials(origin, &credentials, error));
    TRY(kind->sign(&origin->place, credentials, os_wall_micros() / 1000000, memory, &request,
                   error));
    self->has_credentials = options_have_credentials(credentials) || origin->config->uri.user;
    self->renewals = origin->renewals;
    memcpy(self->region, origin->place.region, sizeof self->region);

    self->transfer = LIB(curl_easy_init)();
    TRY_ALLOC(self->transfer, error);
    const char *bearer_token = credentials->values[OPTION_BEARER_TOKEN];
    if (!set_callbacks(self) || !set_connection(self) || !set_trust(self) ||
        !set_request(self, &request, bearer_token, memory) ||
        (kind->kind == SERVICE_WEB && !set_web_options(self, bearer_token)))
        return FAIL(error, LKS_ERROR_MEMORY, "libcurl is out of memory, or too old for a request");
    self->moved_at_nanos = os_monotonic_nanos();
    return LKS_OK;
}

lks_status attempt_begin(signer *origin, call *work)
{
    text_free(&work->reply.text);
    work->reply = (http_reply){0};
    work->attempt = calloc(1, sizeof *work->attempt);
    TRY_ALLOC(work->attempt, &work->outcome);
    *work->attempt = (attempt){.origin = origin, .work = work};

    arena memory = {0};
    lks_status status = prepare(work->attempt, &memory, &work->outcome);
    arena_free(&memory);
    if (status != LKS_OK)
        attempt_free(work);
    return status;
}

void attempt_free(call *work)
{
    LIB(curl_easy_cleanup)(work->attempt->transfer);
    LIB(curl_slist_free_all)(work->attempt->headers);
    free(work->attempt);
    work->attempt = NULL;
}
