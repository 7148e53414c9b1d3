#include "store/cloud/attempt.h"

#include <stdlib.h>

enum {
    NANOS_PER_MS = 1000000,
    TIMEOUTS_PER_ATTEMPT = 10,
    SLOWEST_BYTES_PER_MS = 4,
    MAX_REDIRECTS = 8,
    RECEIVE_BUFFER_SIZE = 120 * 1024 /* below the size at which malloc maps fresh pages */
};
#define MAX_TEXT_SIZE (256 * MIB)
#define MAX_ERROR_SIZE (64 * KIB)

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

#define SET(name, value) (is_set &= TRANSFER_SET(&self->sent, name, value))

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
    bool is_set =
        transfer_set_network(&self->sent, config, remote_config_proxy(config, config->place.host));
    SET(CURLOPT_TCP_KEEPALIVE, 1L);
    SET(CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_SIZE);
    SET(CURLOPT_TIMEOUT_MS, (long)MIN(limit_ms, INT32_MAX));
    return is_set;
}

/* libcurl keeps these credentials from any other host, port or scheme that it is redirected to. */
static bool set_web_options(attempt *self, const char *user)
{
    const signer *origin = self->origin;
    bool is_secure = strcmp(origin->place.scheme, "https") == 0, is_set = true;
    SET(CURLOPT_FOLLOWLOCATION, (long)!self->work->stays_at_url);
    SET(CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
#if LIBCURL_VERSION_NUM >= 0x075500
    SET(CURLOPT_REDIR_PROTOCOLS_STR, is_secure ? "https" : "http,https");
#else
    SET(CURLOPT_REDIR_PROTOCOLS, (long)(CURLPROTO_HTTPS | (is_secure ? 0 : CURLPROTO_HTTP)));
#endif
    if (user)
        SET(CURLOPT_USERPWD, user);
    return is_set;
}

/* Returns whether the request still goes to the store's own server, and so may have credentials. */
static bool take_shortcut(attempt *self, http_request *request, arena *memory)
{
    const endpoint *place = &self->origin->place;
    const char *url = self->work->may_take_shortcut
                          ? redirects_find(&self->origin->moved, request->key, memory)
                          : NULL;
    if (!url)
        return true;
    size_t origin_size = strlen(place->scheme) + strlen("://") + strlen(place->host) + strlen("/");
    bool stays = strncmp(url, request->url, origin_size) == 0;
    self->takes_shortcut = true;
    request->url = url;
    return stays;
}

static void add_usual_headers(const endpoint *place, http_request *request)
{
    if (request->body && !*fields_get(&request->headers, "content-type"))
        fields_add(&request->headers, "content-type", "application/octet-stream");
    fields_add_all(&request->headers, &place->on_all);
    if (request->key && strcmp(request->method, "DELETE") != 0)
        fields_add_all(&request->headers, &place->on_content);
}

static lks_status prepare(attempt *self, arena *memory, lks_error *error)
{
    signer *origin = self->origin;
    const service *kind = origin->place.service;
    const option_set *credentials = keyring_credentials(&origin->keys);
    http_request request = self->work->request;
    if (request.key)
        TRY(check_object_path(request.key, error));
    add_usual_headers(&origin->place, &request);
    TRY(kind->sign(&origin->place, credentials, os_wall_micros() / 1000000, memory, &request,
                   error));
    self->has_credentials = options_have_credentials(credentials) || origin->config->uri.user;
    self->generation = origin->keys.generation;
    memcpy(self->region, origin->place.region, sizeof self->region);

    bool stays = take_shortcut(self, &request, memory);
    const char *token = stays ? credentials->values[OPTION_BEARER_TOKEN] : NULL;
    if (token) {
        TRY_ALLOC(token = arena_format(memory, "Bearer %s", token), error);
        fields_add(&request.headers, "Authorization", token);
    }
    TRY_ALLOC(self->sent.handle = LIB(curl_easy_init)(), error);
    if (!set_callbacks(self) || !set_connection(self) ||
        !transfer_set_request(&self->sent, &request, memory) ||
        (kind->kind == SERVICE_WEB &&
         !set_web_options(self, stays && !token ? origin->config->uri.user : NULL)))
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
    transfer_free(&work->attempt->sent);
    free(work->attempt);
    work->attempt = NULL;
}
