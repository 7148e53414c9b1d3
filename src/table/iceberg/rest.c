#include "table/iceberg/rest.h"

#include "store/cloud/exchange.h"
#include "store/resolve_uri.h"
#include "table/iceberg/state.h"
#include "table/paths.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define HEADER_PREFIX "header."
#define DELEGATION "x-iceberg-access-delegation"

enum { SHORTEST_SECRET = 4 };
enum { UNAUTHORIZED = 401, FORBIDDEN = 403, NOT_FOUND = 404, TOKEN_EXPIRED = 419 };
enum { TOKEN, CREDENTIAL, WAREHOUSE, PREFIX, SCOPE, TOKEN_URI, AUDIENCE, RESOURCE, PROPERTY_COUNT };

static const char *const PROPERTIES[PROPERTY_COUNT] = {
    "token", "credential",        "warehouse", "prefix",
    "scope", "oauth2-server-uri", "audience",  "resource"};

struct rest_catalog {
    shared head;
    arena memory;
    const char *uri, *name, *table_url;
    const char *properties[PROPERTY_COUNT];
    lks_key_value headers[MAX_EXCHANGE_HEADERS];
    size_t header_count;
    lks_key_value *storage_options;
    size_t storage_option_count;

    mutex lock;         /* guards the next */
    text_builder token; /* the newest */
};

static void destroy(shared *head)
{
    rest_catalog *self = CONTAINER_OF(head, rest_catalog, head);
    text_free(&self->token);
    mutex_destroy(&self->lock);
    arena_free(&self->memory);
    free(self);
}

rest_catalog *rest_catalog_retain(rest_catalog *self)
{
    if (self)
        shared_retain(&self->head);
    return self;
}

void rest_catalog_release(rest_catalog *self)
{
    shared_release(self ? &self->head : NULL);
}

void loaded_table_free(loaded_table *loaded)
{
    text_free(&loaded->text);
    json_reader_free(&loaded->reader);
    *loaded = (loaded_table){0};
}

static bool is_on_this_machine(const char *url)
{
    const char *host = strstr(url, "://") + strlen("://");
    lks_str name = {host, *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":/")};
    return str_is(name, "localhost") || str_is(name, "[::1]") ||
           (str_starts_with(name, "127.") && strspn(host, "0123456789.") == name.size);
}

bool rest_catalog_is_on_this_machine(const rest_catalog *self)
{
    return is_on_this_machine(self->uri);
}

bool rest_catalog_is_safer_than(const rest_catalog *self, const char *endpoint)
{
    return text_after(self->uri, "https://") &&
           strncasecmp(endpoint, "http://", strlen("http://")) == 0 &&
           !is_on_this_machine(endpoint);
}

static size_t size_if_first(lks_str text, const char *secret)
{
    bool is_first = secret && strlen(secret) >= SHORTEST_SECRET && str_starts_with(text, secret);
    return is_first ? strlen(secret) : 0;
}

/* The size of the token, client secret or header that `text` starts with, or 0. */
static size_t secret_size(const rest_catalog *self, const char *token, lks_str text)
{
    const char *credential = self->properties[CREDENTIAL];
    const char *colon = credential ? strchr(credential, ':') : NULL;
    size_t size = size_if_first(text, token);
    size = MAX(size, size_if_first(text, colon ? colon + 1 : credential));
    for (size_t i = 1; i < self->header_count; i++) { /* the first is our own */
        const char *header = self->headers[i].value, *space = strchr(header, ' ');
        size = MAX(size, size_if_first(text, space ? space + 1 : header));
    }
    return size;
}

/* Puts the server's own account of a failure in place of ours, which is about files. Some servers
 * quote the token that they refuse. */
static lks_status explain(const rest_catalog *self, const char *token, long code, lks_status status,
                          loaded_table *answer, lks_error *error)
{
    const json *reply = NULL;
    if (code / 100 < 3 || status == LKS_ERROR_CANCELLED || status == LKS_ERROR_DEADLINE)
        return status;
    if (code / 100 == 3)
        return FAIL(error, status,
                    "it redirects (%ld), and credentials stay with one host; give the final URL",
                    code);
    (void)json_parse(&answer->reader, (lks_str){text_view(&answer->text), answer->text.size}, NULL,
                     &reply, NULL);
    lks_str rest = json_get_string(json_get(reply, "error"), "message");
    rest = rest.data ? rest : json_get_string(reply, "error"); /* as OAuth2 has it */
    char shown[201] = "";
    for (size_t i = 0; rest.size > 0 && i < sizeof shown - 1; i++) {
        size_t hidden = secret_size(self, token, rest), taken = MAX(hidden, 1);
        shown[i] = (char)(hidden ? '*' : iscntrl((unsigned char)*rest.data) ? ' ' : *rest.data);
        rest = (lks_str){rest.data + taken, rest.size - taken};
    }
    bool is_refusal = code == UNAUTHORIZED || code == FORBIDDEN || code == TOKEN_EXPIRED;
    status = is_refusal ? LKS_ERROR_DENIED : code == NOT_FOUND ? LKS_ERROR_NOT_FOUND : status;
    return FAIL(error, status, "it answered %ld%s%s%s", code, *shown ? ": " : "", shown,
                is_refusal ? "; check the catalog's `token` or `credential`" : "");
}

static lks_status send_request(const rest_catalog *self, http_exchange request, monitor *watch,
                               loaded_table *answer, long *code, lks_error *error)
{
    request.storage_options = self->storage_options;
    request.storage_option_count = self->storage_option_count;
    http_answer reply;
    lks_status status = cloud_exchange(&request, watch, &reply, error);
    loaded_table_free(answer);
    answer->text = reply.text;
    *code = reply.code;
    if (status != LKS_OK)
        return explain(self, request.bearer_token, reply.code, status, answer, error);
    return error_prefix(error,
                        json_parse(&answer->reader,
                                   (lks_str){text_view(&reply.text), reply.text.size}, NULL,
                                   &answer->reply, error),
                        "its reply");
}

static void add_form_field(text_builder *form, const char *name, const char *text)
{
    if (!text)
        return;
    text_format(form, "&%s=", name);
    uri_encode(form, text, "");
}

/* A credential is `id:secret`, or a secret alone. */
static void make_token_form(const rest_catalog *self, text_builder *form)
{
    const char *credential = self->properties[CREDENTIAL], *colon = strchr(credential, ':');
    text_builder id = {0};
    text_add(&id, credential, colon ? (size_t)(colon - credential) : 0);
    text_add_string(form, "grant_type=client_credentials");
    add_form_field(form, "client_id", colon ? text_view(&id) : NULL);
    add_form_field(form, "client_secret", colon ? colon + 1 : credential);
    add_form_field(form, "scope", self->properties[SCOPE] ? self->properties[SCOPE] : "catalog");
    add_form_field(form, "audience", self->properties[AUDIENCE]);
    add_form_field(form, "resource", self->properties[RESOURCE]);
    form->failed |= id.failed;
    text_free(&id);
}

static lks_status keep_token(rest_catalog *self, lks_str token, lks_error *error)
{
    mutex_lock(&self->lock);
    text_free(&self->token);
    text_add(&self->token, token.data, token.size);
    bool has_failed = self->token.failed;
    mutex_unlock(&self->lock);
    return has_failed ? FAIL_MEMORY(error) : LKS_OK;
}

static lks_status sign_in(rest_catalog *self, monitor *watch, lks_error *error)
{
    static const lks_key_value FORM = {"content-type", "application/x-www-form-urlencoded"};
    text_builder form = {0};
    loaded_table answer = {0};
    long code = 0;
    make_token_form(self, &form);
    http_exchange request = {self->properties[TOKEN_URI], form.data, NULL, &FORM,
                             .header_count = 1};
    lks_status status = form.failed ? FAIL_MEMORY(error)
                                    : send_request(self, request, watch, &answer, &code, error);
    lks_str token = json_get_string(answer.reply, "access_token");
    if (status == LKS_OK)
        status = token.size > 0 ? keep_token(self, token, error)
                                : FAIL(error, LKS_ERROR_DENIED, "its reply has no access token");
    text_free(&form);
    loaded_table_free(&answer);
    if (code == 400 && error) /* which is how OAuth2 refuses most things */
        error->status = LKS_ERROR_DENIED;
    return error_prefix(error, code == 400 ? LKS_ERROR_DENIED : status, "signing in");
}

static lks_status get_once(rest_catalog *self, const char *url, monitor *watch,
                           loaded_table *answer, long *code, lks_error *error)
{
    text_builder token = {0};
    mutex_lock(&self->lock);
    text_add_string(&token, text_view(&self->token));
    mutex_unlock(&self->lock);
    http_exchange request = {url, NULL, token.data, self->headers,
                             .header_count = self->header_count};
    lks_status status =
        token.failed ? FAIL_MEMORY(error) : send_request(self, request, watch, answer, code, error);
    text_free(&token);
    return status;
}

/* A token is used until the catalog says that it has expired. */
static lks_status get(rest_catalog *self, const char *url, monitor *watch, loaded_table *answer,
                      lks_error *error)
{
    long code = 0;
    lks_status status = get_once(self, url, watch, answer, &code, error);
    if ((code != UNAUTHORIZED && code != TOKEN_EXPIRED) || !self->properties[CREDENTIAL])
        return status;
    TRY(sign_in(self, watch, error));
    return get_once(self, url, watch, answer, &code, error);
}

static lks_status add_header(rest_catalog *self, const char *name, const char *text,
                             lks_error *error)
{
    char *lower = arena_string(&self->memory, name);
    TRY_ALLOC(lower, error);
    bool is_sound = *name != '\0';
    for (char *letter = lower; *letter; letter++) {
        is_sound &= isalnum((unsigned char)*letter) || strchr("-_.", *letter);
        *letter = (char)tolower((unsigned char)*letter);
    }
    for (const char *letter = text; *letter; letter++)
        is_sound &= !iscntrl((unsigned char)*letter);
    size_t place = 0;
    while (place < self->header_count && strcmp(self->headers[place].key, lower) != 0)
        place++;
    if (!is_sound || place == MAX_EXCHANGE_HEADERS)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "it takes up to %d headers, with plain names and no control characters",
                    MAX_EXCHANGE_HEADERS - 1);
    self->headers[place] = (lks_key_value){lower, text};
    self->header_count += place == self->header_count;
    return LKS_OK;
}

static lks_status take_property(rest_catalog *self, lks_key_value given, lks_error *error)
{
    if (!given.key || !given.value)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a property has no key or no value");
    const char *text = arena_string(&self->memory, given.value);
    TRY_ALLOC(text, error);
    if (text_after(given.key, HEADER_PREFIX))
        return add_header(self, text_after(given.key, HEADER_PREFIX), text, error);
    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        if (strcmp(given.key, PROPERTIES[i]) == 0) {
            self->properties[i] = *text ? text : NULL;
            return LKS_OK;
        }
    }
    return FAIL(
        error, LKS_ERROR_ARGUMENT,
        "unknown property \"%.40s\"; there are token, credential, warehouse, prefix, scope, "
        "oauth2-server-uri, audience, resource and header.NAME, and storage options go apart",
        given.key);
}

static lks_status take_options(rest_catalog *self, const lks_table_options *options,
                               lks_error *error)
{
    const lks_rest_catalog *given = options->catalog;
    if ((given->property_count > 0 && !given->properties) ||
        (options->storage_option_count > 0 && !options->storage_options))
        return FAIL(error, LKS_ERROR_ARGUMENT, "the options have a count without its items");
    TRY(add_header(self, DELEGATION, "vended-credentials", error));
    for (size_t i = 0; i < given->property_count; i++)
        TRY(take_property(self, given->properties[i], error));
    if (!self->properties[TOKEN_URI])
        TRY_ALLOC(self->properties[TOKEN_URI] =
                      arena_format(&self->memory, "%s/v1/oauth/tokens", self->uri),
                  error);
    if (!uri_scheme_length(self->properties[TOKEN_URI]))
        return FAIL(error, LKS_ERROR_ARGUMENT, "oauth2-server-uri must be a whole URL");
    for (size_t i = 0; i < options->storage_option_count; i++) {
        lks_key_value pair = options->storage_options[i];
        if (pair.key)
            TRY_ALLOC(pair.key = arena_string(&self->memory, pair.key), error);
        if (pair.value)
            TRY_ALLOC(pair.value = arena_string(&self->memory, pair.value), error);
        TRY_PUSH(&self->memory, self->storage_options, self->storage_option_count, pair, error);
    }
    return LKS_OK;
}

/* The server's overrides come before the user's word, and its defaults after. */
static lks_status find_setting(rest_catalog *self, const json *config, const char *key,
                               const char **setting, lks_error *error)
{
    lks_str text = json_get_string(json_get(config, "overrides"), key);
    if (!text.data && !*setting)
        text = json_get_string(json_get(config, "defaults"), key);
    if (text.data)
        TRY_ALLOC(*setting = arena_copy(&self->memory, text.data, text.size), error);
    return LKS_OK;
}

/* Dots divide a name, except in "double quotes" or `backticks`. */
static lks_status split_name(rest_catalog *self, path_list *parts, lks_error *error)
{
    for (const char *at = self->name;; at++) {
        bool is_quoted = *at == '"' || *at == '`';
        size_t size = is_quoted ? strcspn(at + 1, (char[]){*at, '\0'}) : strcspn(at, ".");
        TRY(path_list_add(parts, arena_copy(&self->memory, at + is_quoted, size), &self->memory,
                          error));
        at += size + is_quoted;
        bool is_whole = size > 0 && (!is_quoted || *at++ != '\0');
        if (!is_whole || (*at && *at != '.') || (!*at && parts->count < 2))
            return FAIL(error, LKS_ERROR_ARGUMENT, "a table's name there is NAMESPACE.TABLE");
        if (!*at)
            return LKS_OK;
    }
}

static lks_status make_table_url(rest_catalog *self, const json *config, path_list parts,
                                 lks_error *error)
{
    const char *prefix = self->properties[PREFIX], *separator = NULL;
    TRY(find_setting(self, config, "prefix", &prefix, error));
    TRY(find_setting(self, config, "namespace-separator", &separator, error));
    text_builder url = {0};
    text_format(&url, "%s/v1/", self->uri);
    uri_encode(&url, prefix ? prefix : "", "%/:=,+"); /* the server has encoded it already */
    text_add_string(&url,
                    url.size > 0 && url.data[url.size - 1] == '/' ? "namespaces/" : "/namespaces/");
    for (size_t i = 0; i < parts.count; i++) {
        if (i + 1 == parts.count)
            text_add_string(&url, "/tables/");
        else if (i > 0)
            uri_encode(&url, separator ? separator : "%1F", "%");
        uri_encode(&url, parts.items[i], "");
    }
    self->table_url = url.failed ? NULL : arena_string(&self->memory, url.data);
    text_free(&url);
    TRY_ALLOC(self->table_url, error);
    return LKS_OK;
}

static lks_status check_planning(const json *settings, lks_error *error)
{
    if (!str_is(json_get_string(settings, "scan-planning-mode"), "server"))
        return LKS_OK;
    return FAIL(error, LKS_ERROR_UNSUPPORTED,
                "it allows only server-side scan planning, which lakesift lacks");
}

static lks_status configure(rest_catalog *self, const lks_table_options *options, monitor *watch,
                            lks_error *error)
{
    path_list parts = {0};
    TRY(split_name(self, &parts, error));
    TRY(take_options(self, options, error));
    const char *token = self->properties[TOKEN];
    if (token)
        TRY(keep_token(self, (lks_str){token, strlen(token)}, error));
    else if (self->properties[CREDENTIAL])
        TRY(sign_in(self, watch, error));
    text_builder url = {0};
    loaded_table answer = {0};
    text_format(&url, "%s/v1/config%s", self->uri,
                self->properties[WAREHOUSE] ? "?warehouse=" : "");
    uri_encode(&url, self->properties[WAREHOUSE] ? self->properties[WAREHOUSE] : "", "");
    lks_status status =
        url.failed ? FAIL_MEMORY(error) : get(self, url.data, watch, &answer, error);
    if (status == LKS_OK)
        status = check_planning(json_get(answer.reply, "overrides"), error);
    if (status == LKS_OK)
        status = make_table_url(self, answer.reply, parts, error);
    text_free(&url);
    loaded_table_free(&answer);
    return status;
}

static lks_status blame(const rest_catalog *self, lks_status status, lks_error *error)
{
    return error_prefix(error, status, "%s in the catalog %s", self->name, self->uri);
}

lks_status rest_catalog_open(const char *name, const lks_table_options *options, monitor *watch,
                             rest_catalog **result, lks_error *error)
{
    TRY(CHECK_RESERVED(lks_rest_catalog, options->catalog, error));
    const char *uri = options->catalog->uri;
    if (!name || !uri || (!text_after(uri, "http://") && !text_after(uri, "https://")) ||
        strpbrk(uri, "@?# "))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a catalog needs a table's name, and a URL such as https://host/api with no "
                    "password or query");
    rest_catalog *self = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    shared_init(&self->head, destroy);
    mutex_init(&self->lock);
    size_t size = strlen(uri);
    self->uri =
        arena_copy(&self->memory, uri, size - (uri[size - 1] == '/' && uri[size - 2] != '/'));
    self->name = arena_string(&self->memory, name);
    lks_status status = self->uri && self->name
                            ? blame(self, configure(self, options, watch, error), error)
                            : FAIL_MEMORY(error);
    if (status == LKS_OK)
        *result = self;
    else
        destroy(&self->head);
    return status;
}

lks_status rest_catalog_load(rest_catalog *self, monitor *watch, loaded_table *result,
                             lks_error *error)
{
    lks_status status = get(self, self->table_url, watch, result, error);
    if (status == LKS_OK && !json_get(result->reply, "metadata"))
        status = FAIL(error, LKS_ERROR_CORRUPT, "its reply has no metadata");
    if (status == LKS_OK)
        status = check_planning(json_get(result->reply, "config"), error);
    if (status == LKS_OK && json_get(result->reply, "read-restrictions"))
        status = FAIL(error, LKS_ERROR_UNSUPPORTED,
                      "it asks for read restrictions, which lakesift cannot apply");
    return blame(self, status, error);
}

lks_status rest_catalog_snapshot(lks_table *table, rest_catalog *self, monitor *watch,
                                 snapshot **result, lks_error *error)
{
    loaded_table loaded = {0};
    lks_status status = rest_catalog_load(self, watch, &loaded, error);
    if (status == LKS_OK)
        status = iceberg_snapshot_new(table, json_get(loaded.reply, "metadata")->text, NULL, self,
                                      watch, result, error);
    loaded_table_free(&loaded);
    return status;
}
