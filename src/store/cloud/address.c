#include "store/cloud/address.h"

#include "store/resolve_uri.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool is_plain_name(const char *name)
{
    return name[strspn(name, ALPHANUMERIC "-_.$")] == '\0' && *name != '\0' && *name != '.';
}

bool is_region_name(const char *name)
{
    size_t length = strspn(name, ALPHANUMERIC "-_");
    return length > 0 && length < REGION_SIZE && name[length] == '\0';
}

bool host_is_loopback(const char *host)
{
    size_t length = strcspn(host, ":");
    bool is_numeric = strspn(host, "0123456789.") == length;
    return (is_numeric && strncmp(host, "127.", 4) == 0) || strncmp(host, "[::1]", 5) == 0 ||
           (length == strlen("localhost") && strncasecmp(host, "localhost", length) == 0);
}

lks_status check_object_path(const char *path, lks_error *error)
{
    for (const char *part = path; *part; part += *part != '\0') {
        size_t length = strcspn(part, "/\\"); /* Azure reads a backslash as a slash */
        if ((length == 1 || length == 2) && strspn(part, ".") == length)
            return FAIL(error, LKS_ERROR_DENIED,
                        "an object's name cannot have a \".\" or \"..\" part");
        part += length;
    }
    return LKS_OK;
}

/* A URI as it is taken apart. */
typedef struct uri_parser {
    arena *memory;
    const char *scheme, *user;
    char *host, *path; /* the path has lost its first slash */
    address *result;
    lks_error *error;
} uri_parser;

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

#define IS_ONE_OF(word, ...) is_one_of((word), (const char *const[]){__VA_ARGS__, NULL})

/* Cuts the path at its first `mark`, and returns what followed, or NULL. */
static char *cut_path(uri_parser *uri, char mark)
{
    char *found = strchr(uri->path, mark);
    if (found)
        *found++ = '\0';
    return found;
}

static void take_container_from_path(uri_parser *uri)
{
    char *rest = cut_path(uri, '/');
    uri->result->container = uri->path;
    uri->path = rest ? rest : uri->path + strlen(uri->path);
}

/* For `account.blob.core.windows.net` and its kin, sets the account and the Blob service's origin.
 * Credentials go to no other host without an explicit endpoint. */
static lks_status read_azure_host(uri_parser *uri)
{
    const char *dot = strchr(uri->host, '.');
    if (!dot || (strncmp(dot, ".blob.", 6) != 0 && strncmp(dot, ".dfs.", 5) != 0))
        return LKS_OK;
    const char *cloud = strchr(dot + 1, '.') + 1;
    if (!IS_ONE_OF(cloud, "core.windows.net", "core.chinacloudapi.cn", "core.usgovcloudapi.net",
                   "fabric.microsoft.com"))
        return LKS_OK;

    address *result = uri->result;
    result->account = arena_copy(uri->memory, uri->host, (size_t)(dot - uri->host));
    TRY_ALLOC(result->account, uri->error);
    result->origin = arena_format(uri->memory, "https://%s.blob.%s", result->account, cloud);
    TRY_ALLOC(result->origin, uri->error);
    result->kind = SERVICE_AZURE;
    return LKS_OK;
}

static bool looks_like_region(const char *name)
{
    size_t length = strlen(name);
    return length > 0 && isdigit((unsigned char)name[length - 1]) &&
           strncmp(name, "website", strlen("website")) != 0 &&
           strncmp(name, "external", strlen("external")) != 0;
}

/* Cuts `ending` off `text`, and returns whether it was there. */
static bool cut_ending(char *text, const char *ending)
{
    size_t size = strlen(text), cut = strlen(ending);
    bool is_there = size >= cut && strcmp(text + size - cut, ending) == 0;
    if (is_there)
        text[size - cut] = '\0';
    return is_there;
}

/* Recognises `[bucket.]s3[-fips][.dualstack][.region]` in AWS's domains, also with `s3-region`. */
static lks_status read_aws_host(uri_parser *uri)
{
    const char *domain = strchr(uri->host, ':') ? NULL : aws_find_domain(uri->host);
    if (!domain)
        return LKS_OK;
    char *name = arena_format(uri->memory, ".%.*s", (int)(domain - uri->host), uri->host);
    TRY_ALLOC(name, uri->error);
    char *last = strrchr(name, '.');
    const char *region = NULL;
    aws_variant variant = {0};
    if (strcmp(last, ".s3") != 0) {
        char *divider = strncmp(last, ".s3-", 4) == 0 ? last + 3 : last;
        *divider = '\0';
        region = divider + 1;
        variant.is_dual_stack = cut_ending(name, ".dualstack");
        variant.is_fips = cut_ending(name, "-fips");
    }
    if ((region && !looks_like_region(region)) || !cut_ending(name, ".s3"))
        return LKS_OK;

    uri->result->kind = SERVICE_S3;
    uri->result->region = region;
    uri->result->variant = variant;
    uri->result->container = *name ? name + 1 : NULL;
    return LKS_OK;
}

static lks_status parse_web(uri_parser *uri)
{
    address *result = uri->result;
    if (!*uri->host || uri->host[strspn(uri->host, ALPHANUMERIC "-_.:[]")] != '\0')
        return FAIL(uri->error, LKS_ERROR_ARGUMENT, "the URL has no valid host name");
    const char *port = strrchr(uri->host, ':');
    if (port && !strchr(port, ']') && port[1 + strspn(port + 1, "0123456789")] != '\0')
        return FAIL(uri->error, LKS_ERROR_ARGUMENT,
                    "the URL's port is not a number; in a password, write / as %%2F and ? as %%3F");
    cut_path(uri, '#');
    result->query = cut_path(uri, '?');
    result->kind = SERVICE_WEB;
    if (*uri->user) {
        char *user = arena_string(uri->memory, uri->user);
        TRY_ALLOC(user, uri->error);
        uri_decode(user);
        result->user = user;
    } else if (strcmp(uri->scheme, "https") == 0) {
        TRY(read_azure_host(uri));
        if (!result->query) /* a presigned URL is good for one plain GET */
            TRY(read_aws_host(uri));
    }
    if (!result->origin)
        result->origin = arena_format(uri->memory, "%s://%s", uri->scheme, uri->host);
    TRY_ALLOC(result->origin, uri->error);
    return LKS_OK;
}

static lks_status parse_azure(uri_parser *uri)
{
    address *result = uri->result;
    result->kind = SERVICE_AZURE;
    char *query = strrchr(uri->path, '?');
    if (query && (strstr(query, "?sig=") || strstr(query, "&sig="))) { /* otherwise a glob's `?` */
        *query = '\0';
        result->query = query + 1;
    }

    TRY(read_azure_host(uri));
    if (result->account) {
        result->container = *uri->user ? uri->user : NULL;
    } else if (strchr(uri->host, '.')) {
        return FAIL(uri->error, LKS_ERROR_ARGUMENT,
                    "the URI's host is not one of Azure Storage; write az://container/path, and "
                    "give the server as the storage option \"endpoint\"");
    } else if (*uri->user) {
        result->container = uri->user;
        result->account = uri->host;
    } else {
        result->container = uri->host;
    }
    return LKS_OK;
}

static lks_status parse_by_scheme(uri_parser *uri)
{
    if (IS_ONE_OF(uri->scheme, "http", "https"))
        return parse_web(uri);
    if (IS_ONE_OF(uri->scheme, "az", "azure", "abfs", "abfss", "wasb", "wasbs"))
        return parse_azure(uri);
    bool is_google = IS_ONE_OF(uri->scheme, "gs", "gcs");
    if (!is_google && !IS_ONE_OF(uri->scheme, "s3", "s3a", "s3n"))
        return FAIL(uri->error, LKS_ERROR_UNSUPPORTED,
                    "unknown scheme \"%s://\"; there are s3://, gs://, az://, abfss://, https://, "
                    "http:// and file://",
                    uri->scheme);
    if (*uri->user)
        return FAIL(uri->error, LKS_ERROR_ARGUMENT,
                    "%s:// URIs cannot hold keys; give them as storage options", uri->scheme);
    uri->result->kind = is_google ? SERVICE_GOOGLE : SERVICE_S3;
    uri->result->container = uri->host;
    return LKS_OK;
}

static lks_status finish_in_container(uri_parser *uri, bool is_encoded)
{
    address *result = uri->result;
    bool container_is_in_path = !result->container;
    if (container_is_in_path)
        take_container_from_path(uri);
    if (!is_plain_name(result->container) || (result->account && !is_plain_name(result->account)))
        return FAIL(uri->error, LKS_ERROR_ARGUMENT, "the URI names no valid %s",
                    result->kind == SERVICE_AZURE ? "container" : "bucket");
    if (is_encoded && !uri_decode(uri->path))
        return FAIL(uri->error, LKS_ERROR_ARGUMENT, "a path cannot hold %%00");

    uri->path += strspn(uri->path, "/");
    for (size_t end = strlen(uri->path); end > 0 && uri->path[end - 1] == '/'; end--)
        uri->path[end - 1] = '\0';
    result->label = arena_format(
        uri->memory, "%s://%s%s%s/%s%s", uri->scheme, uri->user, *uri->user ? "@" : "", uri->host,
        container_is_in_path ? result->container : "", container_is_in_path ? "/" : "");
    return LKS_OK;
}

lks_status address_parse(const char *uri, uri_spelling spelling, arena *memory, address *result,
                         lks_error *error)
{
    uri_parts parts;
    TRY(uri_split(uri, memory, &parts, error));
    *result = (address){0};
    uri_parser state = {memory, parts.scheme, parts.user, .result = result, .error = error};
    state.host = arena_string(memory, parts.host);
    state.path = arena_string(memory, parts.path + (*parts.path == '/'));
    if (!state.host || !state.path)
        return FAIL_MEMORY(error);

    bool is_url = IS_ONE_OF(parts.scheme, "http", "https");
    if (is_url || *parts.user) { /* old S3 buckets have capitals, which count */
        for (char *letter = state.host; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
    }
    TRY(parse_by_scheme(&state));
    if (result->kind == SERVICE_WEB)
        result->label = arena_format(memory, "%s/", result->origin);
    else
        TRY(finish_in_container(&state, is_url || spelling == URI_ENCODED));
    TRY_ALLOC(result->label, error);

    result->path = state.path;
    return LKS_OK;
}
