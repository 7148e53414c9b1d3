#include "store/cloud/signin/login.h"

#include <errno.h>
#include <stdlib.h>

#define LARGEST_FILE (16 * MIB)

/* A helper program may wait for the user, in a browser or at a security key. */
enum { TIMEOUTS_PER_PROGRAM = 4 };

lks_status login_new(option_set *options, login_fetcher fetch, const char *identity,
                     const char *advice, login **result, lks_error *error)
{
    *result = identity && advice ? ARENA_NEW(&options->memory, login, 1) : NULL;
    TRY_ALLOC(*result, error);
    **result = (login){.identity = identity, .advice = advice, .fetch = fetch};
    return LKS_OK;
}

lks_status login_set_url(login *self, option_set *options, const char *base, const char *path,
                         lks_error *error)
{
    if (!base || !path)
        return FAIL_MEMORY(error);
    endpoint place;
    bool allows_http = true;
    TRY(error_prefix(error, endpoint_set_url(&place, base, &options->memory, error),
                     "cannot sign in as %s", self->identity));
    TRY(option_flag(options, OPTION_ALLOW_HTTP, &allows_http, error));
    if (!allows_http && !self->is_of_machine && strcmp(place.scheme, "https") != 0)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "cannot sign in as %s: %s is not HTTPS, and allow_http is false",
                    self->identity, place.host);
    self->url =
        arena_format(&options->memory, "%s://%s%s%s", place.scheme, place.host, place.base, path);
    TRY_ALLOC(self->url, error);
    return LKS_OK;
}

lks_status login_set_program(login *self, option_set *options, const char *const *words,
                             lks_error *error)
{
    lks_error cause;
    lks_status status = os_program_find(words, &options->memory, &self->program, &cause);
    if (status == LKS_ERROR_NOT_FOUND)
        return FAIL(error, LKS_ERROR_DENIED, "cannot sign in as %s: the program `%s` %s; %s",
                    self->identity, words[0], cause.message, self->advice);
    return status == LKS_OK ? LKS_OK : error_copy(error, &cause);
}

lks_status login_wants_instance(option_set *options, bool by_vendor, bool *result, lks_error *error)
{
    *result = by_vendor;
    TRY(option_offer_variable(options, OPTION_INSTANCE, "LAKESIFT_INSTANCE_CREDENTIALS", error));
    return option_flag(options, OPTION_INSTANCE, result, error);
}

static const char *noted(option_set *options, const char *copy)
{
    options->lacks_memory |= !copy;
    return copy;
}

const char *login_variable(option_set *options, const char *name)
{
    const char *text = getenv(name);
    return text && *text ? noted(options, arena_string(&options->memory, text)) : NULL;
}

const char *login_path(option_set *options, const char *variable, const char *usual)
{
    const char *path = login_variable(options, variable), *home = login_variable(options, "HOME");
    home = home ? home : login_variable(options, "USERPROFILE");
    const char *below = !path ? usual : strncmp(path, "~/", 2) == 0 ? path + 2 : NULL;
    if (!below || !home)
        return path;
    return noted(options, arena_format(&options->memory, "%s/%s", home, below));
}

lks_status login_read_file(const char *path, arena *memory, char **text, lks_error *error)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return errno == ENOMEM || errno == EMFILE || errno == ENFILE
                   ? FAIL(error, LKS_ERROR_UNAVAILABLE, "%s cannot be opened for now", path)
                   : FAIL(error, LKS_ERROR_NOT_FOUND, "%s is missing, or cannot be read", path);
    text_builder content = {0};
    char piece[4 * KIB];
    for (size_t size = 1; size > 0 && content.size <= LARGEST_FILE && !content.failed;) {
        size = feof(file) || ferror(file) ? 0 : fread(piece, 1, sizeof piece, file);
        text_add(&content, piece, size);
    }
    (void)fclose(file);
    bool is_too_large = content.size > LARGEST_FILE;
    TRY_ALLOC(*text = (char *)text_into_arena(&content, memory), error);
    *text += strncmp(*text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return is_too_large ? FAIL(error, LKS_ERROR_LIMIT, "%s is too large for settings", path)
                        : LKS_OK;
}

lks_status login_parse_json(const char *text, arena *memory, const json **result, lks_error *error)
{
    json_reader reader = {0};
    const json *document = NULL;
    lks_status status = json_parse(&reader, (lks_str){text, strlen(text)}, NULL, &document, NULL);
    if (status == LKS_OK)
        status = document->kind == JSON_OBJECT ? json_keep(document, memory, result, NULL)
                                               : LKS_ERROR_CORRUPT;
    json_reader_free(&reader);
    if (status == LKS_ERROR_MEMORY)
        return FAIL_MEMORY(error);
    return status == LKS_OK ? LKS_OK : FAIL(error, LKS_ERROR_CORRUPT, "it is not a JSON object");
}

const char *login_json_text(const json *object, const char *key, arena *memory)
{
    const json *member = json_get(object, key);
    if (!member || (member->kind != JSON_STRING && member->kind != JSON_NUMBER) ||
        member->text.size == 0)
        return NULL;
    return arena_copy(memory, member->text.data, member->text.size);
}

lks_status login_fetch(const login *self, login_run *run, lks_credentials *result, lks_error *error)
{
    lks_error cause;
    lks_status status = self->fetch(self, run, result, &cause);
    if (status == LKS_OK)
        return LKS_OK;
    /* Any other status would be taken for a verdict on the object, such as that it is absent. */
    bool is_passing = status == LKS_ERROR_UNAVAILABLE || status == LKS_ERROR_MEMORY ||
                      status == LKS_ERROR_CANCELLED;
    return FAIL(error, is_passing ? status : LKS_ERROR_DENIED, "cannot sign in as %s: %s; %s",
                self->identity, cause.message, self->advice);
}

lks_status login_prepare(const login *self, login_run *run, const http_fields *form,
                         http_request *request, lks_error *error)
{
    *request = (http_request){.method = "GET", .url = self->url, .headers = self->headers};
    if (!form)
        return LKS_OK;
    text_builder text = {0};
    add_query(&text, form);
    request->method = "POST";
    request->body_size = text.size;
    TRY_ALLOC(request->body = text_into_arena(&text, &run->memory), error);
    fields_add(&request->headers, "content-type", "application/x-www-form-urlencoded");
    return LKS_OK;
}

/* A credential that seems spent on arrival, as by a clock that is wrong, still serves for a moment:
 * the service is the judge. */
void login_expire_at(lks_credentials *credentials, double seconds)
{
    double lifetime = seconds - (double)os_wall_micros() / 1e6;
    lks_credentials_expire_in(credentials, lifetime > 0 ? lifetime : 10);
}

/* Managed identities give these numbers as strings, and some only the second. */
static void note_token_expiry(const json *reply, arena *memory, lks_credentials *result)
{
    const char *lifetime = login_json_text(reply, "expires_in", memory);
    const char *end = login_json_text(reply, "expires_on", memory);
    if (end && end[strspn(end, "0123456789")] == '\0')
        login_expire_at(result, (double)strtoll(end, NULL, 10));
    else if (lifetime)
        lks_credentials_expire_in(result, (double)strtoll(lifetime, NULL, 10));
}

lks_status login_request_token(const login *self, login_run *run, const http_fields *form,
                               lks_credentials *result, lks_error *error)
{
    http_request request;
    const char *body;
    const json *reply;
    TRY(login_prepare(self, run, form, &request, error));
    TRY(login_send(self, run, &request, &body, error));
    TRY(error_prefix(error, login_parse_json(body, &run->memory, &reply, error), "the reply"));
    const char *token = login_json_text(reply, "access_token", &run->memory);
    if (!token)
        return FAIL(error, LKS_ERROR_DENIED, "the reply has no access_token");
    note_token_expiry(reply, &run->memory, result);
    return option_offer(&result->values, OPTION_BEARER_TOKEN, token, error);
}

lks_status login_fetch_token(const login *self, login_run *run, lks_credentials *result,
                             lks_error *error)
{
    return login_request_token(self, run, self->form.count > 0 ? &self->form : NULL, result, error);
}

lks_status login_read_token_file(const login *self, login_run *run, const char **token,
                                 lks_error *error)
{
    char *text;
    TRY(login_read_file(self->token_file, &run->memory, &text, error));
    *token = trim_spaces(text);
    if (!**token || strpbrk(*token, "\r\n"))
        return FAIL(error, LKS_ERROR_DENIED, "%s does not hold one token", self->token_file);
    return LKS_OK;
}

/* A message gives neither the program's arguments nor what it printed, as both may hold secrets. */
lks_status login_run_program(const login *self, login_run *run, char **output, lks_error *error)
{
    text_builder printed = {0};
    lks_error cause;
    lks_status status =
        os_program_run(&self->program, TIMEOUTS_PER_PROGRAM * run->config->timeout_ms,
                       run->is_stopped, &printed, &cause);
    *output = (char *)text_into_arena(&printed, &run->memory);
    if (status != LKS_OK)
        return FAIL(error, status, "`%s` %s", self->program.arguments[0], cause.message);
    TRY_ALLOC(*output, error);
    return LKS_OK;
}
