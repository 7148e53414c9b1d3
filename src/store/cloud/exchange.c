#include "store/cloud/exchange.h"

#include "store/cloud/client.h"
#include "store/store.h"

#include <assert.h>

static lks_status load_config(const http_exchange *request, arena *memory, remote_config *config,
                              lks_error *error)
{
    size_t count = request->storage_option_count;
    lks_key_value *options = ARENA_NEW(memory, lks_key_value, count + 3);
    TRY_ALLOC(options, error);
    for (size_t i = 0; i < count; i++)
        options[i] = request->storage_options[i];
    options[count++] = (lks_key_value){"http_query", NULL}; /* the last of a name counts */
    options[count++] = (lks_key_value){"credential_provider", NULL};
    options[count++] = (lks_key_value){"http_bearer_token", request->bearer_token};
    lks_store_options given = {.storage_options = options, .storage_option_count = count};
    TRY(remote_config_load(config, request->url, &given, error));
    if (config->uri.kind != SERVICE_WEB)
        return FAIL(error, LKS_ERROR_ARGUMENT, "its URL is that of an object store");
    return LKS_OK;
}

static lks_status run(const http_exchange *request, const remote_config *config, monitor *watch,
                      http_answer *answer, lks_error *error)
{
    call work = {.request = {.method = request->body ? "POST" : "GET",
                             .key = config->uri.path,
                             .body = request->body,
                             .body_size = request->body ? strlen(request->body) : 0},
                 .stays_at_url = true,
                 .watch = watch};
    assert(request->header_count <= MAX_EXCHANGE_HEADERS);
    for (size_t i = 0; i < request->header_count; i++)
        fields_add(&work.request.headers, request->headers[i].key, request->headers[i].value);
    client *runner = NULL;
    TRY(client_new(config, &runner, error));
    const lks_store heeding = {.watches_calls = true};
    store_lend_watch(&heeding, watch);
    lks_status status = call_run(runner, &work, error);
    store_lend_watch(&heeding, NULL);
    client_free(runner);
    *answer = (http_answer){work.reply.code, work.reply.text};
    return status;
}

lks_status cloud_exchange(const http_exchange *request, monitor *watch, http_answer *answer,
                          lks_error *error)
{
    *answer = (http_answer){0};
    arena memory = {0};
    remote_config config = {0};
    lks_status status = load_config(request, &memory, &config, error);
    if (status == LKS_OK)
        status = run(request, &config, watch, answer, error);
    remote_config_free(&config);
    arena_free(&memory);
    return status;
}
