/* Getting AWS keys from a program, from STS, and from the agents of containers and instances. */
#include "store/cloud/signin/aws_profile.h"
#include "store/cloud/sigv4.h"
#include "store/cloud/xml.h"
#include "store/resolve_uri.h"
#include "text/calendar.h"

enum { FIELD_KEY, FIELD_SECRET, FIELD_TOKEN, FIELD_EXPIRY, FIELD_COUNT };

static const char *const field_names[FIELD_COUNT] = {"AccessKeyId", "SecretAccessKey",
                                                     "SessionToken", "Expiration"};

static lks_status take_keys(const char *const fields[FIELD_COUNT], lks_credentials *result,
                            lks_error *error)
{
    for (size_t i = FIELD_KEY; i <= FIELD_TOKEN; i++) {
        TRY(option_offer(&result->values, (option_id)(OPTION_KEY_ID + i), fields[i], error));
        if (i != FIELD_TOKEN && !result->values.values[OPTION_KEY_ID + i])
            return FAIL(error, LKS_ERROR_DENIED, "the answer has no %s", field_names[i]);
    }
    const char *expiry = fields[FIELD_EXPIRY];
    int128 nanos;
    if (!expiry)
        return LKS_OK;
    if (!calendar_parse_instant((lks_str){expiry, strlen(expiry)}, &nanos, &(bool){false}))
        return FAIL(error, LKS_ERROR_DENIED, "the answer's Expiration is not a time");
    login_expire_at(result, (double)nanos / 1e9);
    return LKS_OK;
}

/* A program's answer has a version, and calls the token otherwise than an agent's does. */
static lks_status take_json(const char *text, bool is_of_program, login_run *run,
                            lks_credentials *result, lks_error *error)
{
    const json *answer;
    int64_t version = 0;
    TRY(error_prefix(error, login_parse_json(text, &run->memory, &answer, error), "the answer"));
    if (is_of_program && (!json_to_integer(json_get(answer, "Version"), &version) || version != 1))
        return FAIL(error, LKS_ERROR_DENIED, "the answer's Version is not 1");
    const char *fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        const char *name = i == FIELD_TOKEN && !is_of_program ? "Token" : field_names[i];
        fields[i] = login_json_text(answer, name, &run->memory);
    }
    return take_keys(fields, result, error);
}

lks_status aws_fetch_fixed(const login *self, login_run *run, lks_credentials *result,
                           lks_error *error)
{
    (void)run;
    const char *fields[FIELD_COUNT] = {self->fixed[0], self->fixed[1], self->fixed[2]};
    return take_keys(fields, result, error);
}

lks_status aws_fetch_from_program(const login *self, login_run *run, lks_credentials *result,
                                  lks_error *error)
{
    char *output;
    TRY(login_run_program(self, run, &output, error));
    return take_json(output, true, run, result, error);
}

static lks_status sign_with_source(const login *self, login_run *run, http_request *request,
                                   lks_error *error)
{
    uri_parts url;
    TRY(uri_split(self->url, &run->memory, &url, error));
    lks_credentials source = {.values.kind = SERVICE_S3};
    lks_status status = login_fetch(self->source, run, &source, error);
    arena_absorb(&run->memory, &source.values.memory);
    TRY(status);
    sigv4_target target = {"sts", self->region, url.host, url.path, .hashes_body = true};
    return sigv4_sign(&target, &source.values, os_wall_micros() / 1000000, &run->memory, request,
                      error);
}

typedef struct sts_reply {
    arena *memory;
    const char *fields[FIELD_COUNT];
} sts_reply;

static lks_status read_sts_element(void *argument, const xml_element *element, lks_error *error)
{
    sts_reply *reply = argument;
    for (size_t i = 0; i < FIELD_COUNT && strcmp(element->parent, "Credentials") == 0; i++) {
        if (strcmp(element->name, field_names[i]) == 0)
            TRY_ALLOC(reply->fields[i] = arena_string(reply->memory, element->text), error);
    }
    return LKS_OK;
}

lks_status aws_fetch_role(const login *self, login_run *run, lks_credentials *result,
                          lks_error *error)
{
    http_fields form = self->form;
    http_request request;
    const char *token = NULL, *body;
    if (!self->source)
        TRY(login_read_token_file(self, run, &token, error));
    fields_add(&form, "WebIdentityToken", token);
    TRY(login_prepare(self, run, &form, &request, error));
    if (self->source)
        TRY(sign_with_source(self, run, &request, error));
    TRY(login_send(self, run, &request, &body, error));

    sts_reply reply = {.memory = &run->memory};
    TRY(xml_walk(&(text_builder){.data = (char *)body, .size = strlen(body)},
                 self->source ? "AssumeRoleResponse" : "AssumeRoleWithWebIdentityResponse",
                 read_sts_element, &reply, error));
    return take_keys(reply.fields, result, error);
}

lks_status aws_fetch_from_container(const login *self, login_run *run, lks_credentials *result,
                                    lks_error *error)
{
    http_request request;
    const char *token = NULL, *body;
    TRY(login_prepare(self, run, NULL, &request, error));
    if (self->token_file)
        TRY(login_read_token_file(self, run, &token, error));
    fields_add(&request.headers, "authorization", token);
    TRY(login_send(self, run, &request, &body, error));
    return take_json(body, false, run, result, error);
}

/* Version 2 of the service: a session's token, then the role's name, then its keys. */
lks_status aws_fetch_from_instance(const login *self, login_run *run, lks_credentials *result,
                                   lks_error *error)
{
    const char *token, *name, *body;
    http_request opening = {.method = "PUT", .body = ""}, asking = {.method = "GET"};
    opening.url = arena_format(&run->memory, "%s/api/token", self->url);
    fields_add(&opening.headers, "x-aws-ec2-metadata-token-ttl-seconds", "300");
    TRY(login_send(self, run, &opening, &token, error));

    fields_add(&asking.headers, "x-aws-ec2-metadata-token", trim_spaces((char *)token));
    asking.url = arena_format(&run->memory, "%s/meta-data/iam/security-credentials/", self->url);
    TRY(login_send(self, run, &asking, &name, error));

    text_builder url = {0};
    text_add_string(&url, asking.url);
    uri_encode(&url, trim_spaces((char *)name), "+=,@");
    asking.url = text_into_arena(&url, &run->memory);
    TRY(login_send(self, run, &asking, &body, error));
    return take_json(body, false, run, result, error);
}
