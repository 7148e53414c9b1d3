/* The requests that signing in makes. They block the keyring's thread, and share nothing with the
 * client's, whose transfers go on meanwhile. */
#include "store/cloud/signin/login.h"
#include "store/cloud/transfer.h"
#include "store/cloud/xml.h"
#include "store/resolve_uri.h"

#include <stdio.h>

enum { MOST_RETRIES = 4, FIRST_PAUSE_MS = 100, POLL_MS = 20, MACHINE_CONNECT_MS = 2000 };
#define LARGEST_REPLY MIB

typedef struct exchange {
    const login *by;
    login_run *run;
    const http_request *request;
    const char *host;
    CURLM *runner;
    text_builder body;
    long code;
    char error_code[64];
} exchange;

static size_t on_body(char *data, size_t one, size_t size, void *argument)
{
    text_builder *body = argument;
    text_add(body, data, one * size);
    return body->failed || body->size > LARGEST_REPLY ? 0 : size;
}

static bool set_options(exchange *self, transfer *sent)
{
    const remote_config *config = self->run->config;
    const char *proxy = self->by->is_of_machine ? "" : remote_config_proxy(config, self->host);
    bool is_set = transfer_set_network(sent, config, proxy) &&
                  transfer_set_request(sent, self->request, &self->run->memory);
    is_set &= TRANSFER_SET(sent, CURLOPT_WRITEFUNCTION, on_body);
    is_set &= TRANSFER_SET(sent, CURLOPT_WRITEDATA, &self->body);
    is_set &= TRANSFER_SET(sent, CURLOPT_TIMEOUT_MS, (long)config->timeout_ms);
    if (self->by->is_of_machine)
        is_set &= TRANSFER_SET(sent, CURLOPT_CONNECTTIMEOUT_MS, (long)MACHINE_CONNECT_MS);
    return is_set && LIB(curl_multi_add_handle)(self->runner, sent->handle) == CURLM_OK;
}

static lks_status await_reply(exchange *self, const transfer *sent, lks_error *error)
{
    const CURLMsg *news = NULL;
    for (int count; !news && !*self->run->is_stopped;) {
        LIB(curl_multi_perform)(self->runner, &count);
        if (!(news = LIB(curl_multi_info_read)(self->runner, &count)))
            LIB(curl_multi_poll)(self->runner, NULL, 0, POLL_MS, NULL);
    }
    if (!news)
        return FAIL(error, LKS_ERROR_CANCELLED, "the request was cancelled");
    if (self->body.size > LARGEST_REPLY)
        return FAIL(error, LKS_ERROR_LIMIT, "the reply of %s is too large", self->host);
    if (news->data.result != CURLE_OK)
        return transfer_explain(news->data.result, self->host, "address", error);
    LIB(curl_easy_getinfo)(sent->handle, CURLINFO_RESPONSE_CODE, &self->code);
    return LKS_OK;
}

static void keep_code(exchange *self, const char *word, const json *number)
{
    bool has_number = number && number->kind == JSON_NUMBER;
    if (word && is_plain_name(word))
        (void)snprintf(self->error_code, sizeof self->error_code, " %.40s%s%.*s", word,
                       has_number ? " AADSTS" : "", has_number ? (int)MIN(number->text.size, 9) : 0,
                       has_number ? number->text.data : "");
}

static lks_status read_error_element(void *argument, const xml_element *element, lks_error *error)
{
    (void)error;
    if (strcmp(element->name, "Code") == 0)
        keep_code(argument, element->text, NULL);
    return LKS_OK;
}

/* Only the error's code is told: its description can repeat what was sent. */
static lks_status explain_refusal(exchange *self, lks_error *error)
{
    const json *reply;
    arena *memory = &self->run->memory;
    if (login_parse_json(text_view(&self->body), memory, &reply, NULL) == LKS_OK)
        keep_code(self, login_json_text(reply, "error", memory),
                  json_first(json_get(reply, "error_codes")));
    else
        (void)xml_walk(&self->body, "ErrorResponse", read_error_element, self, NULL);

    bool is_passing = self->code == 408 || self->code == 429 || self->code >= 500 ||
                      (self->code == 410 && self->by->is_of_machine) || /* Azure's is updating */
                      strcmp(self->error_code, " Throttling") == 0 ||
                      strcmp(self->error_code, " IDPCommunicationError") == 0;
    return FAIL(error, is_passing ? LKS_ERROR_UNAVAILABLE : LKS_ERROR_DENIED,
                "%s answered HTTP %ld%s", self->host, self->code, self->error_code);
}

static lks_status send_once(exchange *self, lks_error *error)
{
    text_free(&self->body);
    self->error_code[0] = '\0';
    transfer sent = {LIB(curl_easy_init)(), NULL};
    TRY_ALLOC(sent.handle, error);
    lks_status status =
        set_options(self, &sent) ? await_reply(self, &sent, error) : FAIL_MEMORY(error);
    LIB(curl_multi_remove_handle)(self->runner, sent.handle);
    transfer_free(&sent);
    TRY(status);
    return self->code == 200 ? LKS_OK : explain_refusal(self, error);
}

static lks_status send_patiently(exchange *self, lks_error *error)
{
    lks_status status = send_once(self, error);
    size_t retries = MIN(self->run->config->retries, MOST_RETRIES);
    for (size_t i = 0; i < retries && status == LKS_ERROR_UNAVAILABLE; i++) {
        for (int ms = 0; ms < FIRST_PAUSE_MS << i && !*self->run->is_stopped; ms += POLL_MS)
            LIB(curl_multi_poll)(self->runner, NULL, 0, POLL_MS, NULL);
        status = send_once(self, error);
    }
    return status;
}

lks_status login_send(const login *self, login_run *run, const http_request *request,
                      const char **body, lks_error *error)
{
    uri_parts parts;
    TRY_ALLOC(request->url, error);
    TRY(uri_split(request->url, &run->memory, &parts, error));
    exchange state = {self, run, request, parts.host, .runner = LIB(curl_multi_init)()};
    TRY_ALLOC(state.runner, error);
    lks_status status = send_patiently(&state, error);
    LIB(curl_multi_cleanup)(state.runner);
    *body = text_into_arena(&state.body, &run->memory);
    TRY(status);
    TRY_ALLOC(*body, error);
    return LKS_OK;
}
