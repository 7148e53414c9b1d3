/* What the services share, and the plain web server, which needs no more. */
#include "store/cloud/service.h"

#include "store/resolve_uri.h"

#include <assert.h>

void fields_add(http_fields *fields, const char *name, const char *value)
{
    if (!value)
        return;
    assert(fields->count < MAX_FIELDS);
    size_t place = fields->count++;
    for (; place > 0 && strcmp(fields->items[place - 1].key, name) > 0; place--)
        fields->items[place] = fields->items[place - 1];
    fields->items[place] = (lks_key_value){name, value};
}

void fields_add_all(http_fields *fields, const http_fields *more)
{
    for (size_t i = 0; i < more->count; i++)
        fields_add(fields, more->items[i].key, more->items[i].value);
}

const char *fields_get(const http_fields *fields, const char *name)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (strcmp(fields->items[i].key, name) == 0)
            return fields->items[i].value;
    }
    return "";
}

void add_query(text_builder *text, const http_fields *query)
{
    for (size_t i = 0; i < query->count; i++) {
        text_format(text, "%s%s=", i > 0 ? "&" : "", query->items[i].key);
        uri_encode(text, query->items[i].value, "");
    }
}

const char *endpoint_path(const endpoint *place, const char *key, arena *memory)
{
    text_builder path = {0};
    text_add_string(&path, place->base);
    if (!place->bucket_in_host)
        text_format(&path, "/%s", place->container);
    if (key || place->bucket_in_host)
        text_add_string(&path, "/");
    uri_encode(&path, key ? key : "", "/");
    return text_into_arena(&path, memory);
}

lks_status request_set_url(http_request *request, const char *scheme, const char *host,
                           const char *path, const char *signature, arena *memory, lks_error *error)
{
    if (!host || !path)
        return FAIL_MEMORY(error);
    text_builder url = {0};
    text_format(&url, "%s://%s%s%s", scheme, host, path, request->query.count ? "?" : "");
    add_query(&url, &request->query);
    if (signature && *signature) {
        text_add_string(&url, strchr(text_view(&url), '?') ? "&" : "?");
        uri_encode(&url, signature, URI_SYNTAX);
    }
    TRY_ALLOC(request->url = text_into_arena(&url, memory), error);
    return LKS_OK;
}

const char *text_into_arena(text_builder *text, arena *memory)
{
    const char *result = text->failed ? NULL : arena_string(memory, text_view(text));
    text_free(text);
    return result;
}

lks_status endpoint_set_url(endpoint *place, const char *url, arena *memory, lks_error *error)
{
    char *full = arena_format(memory, "%s%s", uri_is_absolute(url) ? "" : "https://", url);
    TRY_ALLOC(full, error);
    for (size_t end = strlen(full); full[end - 1] == '/' && full[end - 2] != '/'; end--)
        full[end - 1] = '\0';

    uri_parts parts;
    TRY(uri_split(full, memory, &parts, error));
    bool is_http = strcmp(parts.scheme, "http") == 0 || strcmp(parts.scheme, "https") == 0;
    if (!is_http || !*parts.host || strpbrk(full, "@?# \\"))
        return FAIL(
            error, LKS_ERROR_ARGUMENT,
            "an endpoint must be a URL such as https://host:9000, with no password or query");
    place->scheme = parts.scheme;
    place->host = parts.host;
    place->base = parts.path;
    return LKS_OK;
}

static lks_status configure_web(const address *uri, bool needs_credentials, option_set *options,
                                endpoint *place, lks_error *error)
{
    (void)needs_credentials;
    TRY(option_offer(options, OPTION_QUERY, uri->query, error));
    return endpoint_set_url(place, uri->origin, &options->memory, error);
}

static lks_status sign_web(const endpoint *place, const option_set *credentials, int64_t now,
                           arena *memory, http_request *request, lks_error *error)
{
    (void)now;
    text_builder path = {0};
    text_add_string(&path, "/");
    uri_encode(&path, request->key, URI_SYNTAX);
    return request_set_url(request, place->scheme, place->host, text_into_arena(&path, memory),
                           credentials->values[OPTION_QUERY], memory, error);
}

const service web_service = {
    .kind = SERVICE_WEB,
    .configure = configure_web,
    .sign = sign_web,
    .has_suffix_ranges = true,
    .denied_advice = "check the URL's signature or token, which may have expired",
    .anonymous_advice = "the server may need a signed URL, or the storage option http_bearer_token",
};
