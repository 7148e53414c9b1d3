/* Which AWS identity a set-up means. The order is botocore's:
 *
 *   1. keys in the environment, unless a storage option names the profile
 *   2. the profile's role, with its source
 *   3. web identity, single sign-on, the credentials file's keys, `aws login`, credential_process,
 *      and the config file's keys
 *   4. the container's credentials
 *   5. the instance's, but here only on request
 *
 * Each `choose_` function leaves `*result` NULL if its source is not set up. */
#include "store/cloud/aws_hosts.h"
#include "store/cloud/signin/aws_profile.h"
#include "store/resolve_uri.h"

#include <inttypes.h>
#include <strings.h>

#define CONTAINER_HOST "169.254.170.2"
enum { LONGEST_ROLE_CHAIN = 16 };

typedef struct login_chooser {
    const aws_settings *settings;
    const endpoint *place;
    option_set *options;
    arena *memory;
    lks_error *error;
} login_chooser;

typedef struct role {
    const char *arn, *session_name, *external_id, *seconds, *token_file;
    const char *origin;
} role;

static const char *origin_of(const login_chooser *self, const aws_profile *profile)
{
    return arena_format(self->memory, "the AWS profile \"%s\"", profile->name);
}

static lks_status choose_keys(const login_chooser *self, const char *const keys[3],
                              const char *origin, login **result)
{
    TRY_ALLOC(origin, self->error);
    if (!keys[0] || !keys[1])
        return FAIL(self->error, LKS_ERROR_ARGUMENT,
                    "S3 needs both an access_key_id and a secret_access_key, but one is missing "
                    "from %s",
                    origin);
    const char *identity = arena_format(self->memory, "the access key ending in %s, from %s",
                                        keys[0] + MAX(strlen(keys[0]), 4) - 4, origin);
    TRY(login_new(self->options, aws_fetch_fixed, identity, "check the keys", result, self->error));
    memcpy((void *)(*result)->fixed, (const void *)keys, sizeof(*result)->fixed);
    return LKS_OK;
}

static lks_status choose_environment(const login_chooser *self, login **result)
{
    const char *old_token = login_variable(self->options, "AWS_SECURITY_TOKEN");
    const char *keys[] = {login_variable(self->options, "AWS_ACCESS_KEY_ID"),
                          login_variable(self->options, "AWS_SECRET_ACCESS_KEY"),
                          old_token ? old_token
                                    : login_variable(self->options, "AWS_SESSION_TOKEN")};
    return keys[0] ? choose_keys(self, keys, "the environment", result) : LKS_OK;
}

static lks_status choose_section(const login_chooser *self, const aws_profile *profile,
                                 const ini_section *section, login **result)
{
    const char *old_token = ini_get(section, "", "aws_security_token");
    const char *keys[] = {ini_get(section, "", "aws_access_key_id"),
                          ini_get(section, "", "aws_secret_access_key"),
                          old_token ? old_token : ini_get(section, "", "aws_session_token")};
    return keys[0] ? choose_keys(self, keys, origin_of(self, profile), result) : LKS_OK;
}

static lks_status locate_sts(const login_chooser *self, login *assuming)
{
    const char *url = self->options->values[OPTION_STS_ENDPOINT];
    const char *region = self->options->values[OPTION_REGION] ? self->place->region : NULL;
    if (!url)
        TRY(aws_configured_endpoint(self->settings, "sts", &url, self->error));
    if (!url)
        url = aws_sts_host(region, self->place->variant, self->memory);
    TRY_ALLOC(assuming->region = arena_string(self->memory, self->place->region), self->error);
    return login_set_url(assuming, self->options, url, "/", self->error);
}

/* With a source it is AssumeRole, and with a token file AssumeRoleWithWebIdentity. */
static lks_status assume(const login_chooser *self, role wanted, const login *source,
                         login **result)
{
    TRY_ALLOC(wanted.origin, self->error);
    if (!wanted.arn)
        return FAIL(self->error, LKS_ERROR_ARGUMENT,
                    "%s has a web identity token file but no role; set role_arn or AWS_ROLE_ARN",
                    wanted.origin);
    if (!wanted.session_name)
        wanted.session_name =
            arena_format(self->memory, "lakesift-%" PRId64, os_wall_micros() / 1000000);
    TRY_ALLOC(wanted.session_name, self->error);
    const char *identity = arena_format(self->memory, "the role %s, from %s%s", wanted.arn,
                                        source ? "" : "the web identity in ", wanted.origin);
    const char *advice =
        source ? arena_format(self->memory, "check that the role trusts %s", source->identity)
               : "check the token, and that the role trusts its issuer and subject";
    TRY(login_new(self->options, aws_fetch_role, identity, advice, result, self->error));

    http_fields *form = &(*result)->form;
    fields_add(form, "Action", source ? "AssumeRole" : "AssumeRoleWithWebIdentity");
    fields_add(form, "Version", "2011-06-15");
    fields_add(form, "RoleArn", wanted.arn);
    fields_add(form, "RoleSessionName", wanted.session_name);
    fields_add(form, "ExternalId", source ? wanted.external_id : NULL);
    fields_add(form, "DurationSeconds", wanted.seconds);
    (*result)->source = source;
    (*result)->token_file = wanted.token_file;
    return locate_sts(self, *result);
}

static const char *web_setting(const login_chooser *self, const aws_profile *profile,
                               bool heeds_variables, const char *variable, const char *key)
{
    const char *found = heeds_variables ? login_variable(self->options, variable) : NULL;
    return found ? found : aws_profile_get(profile, key);
}

static lks_status choose_web_identity(const login_chooser *self, const aws_profile *profile,
                                      bool heeds_variables, login **result)
{
    const char *variable = "AWS_WEB_IDENTITY_TOKEN_FILE";
    role wanted = {
        web_setting(self, profile, heeds_variables, "AWS_ROLE_ARN", "role_arn"),
        web_setting(self, profile, heeds_variables, "AWS_ROLE_SESSION_NAME", "role_session_name"),
        .token_file =
            web_setting(self, profile, heeds_variables, variable, "web_identity_token_file")};
    if (!wanted.token_file)
        return LKS_OK;
    bool is_exported = heeds_variables && login_variable(self->options, variable);
    wanted.origin = is_exported ? "the environment" : origin_of(self, profile);
    return assume(self, wanted, NULL, result);
}

/* Single sign-on, `aws login` and MFA have caches and prompts that only the `aws` command knows.
 * `remedy` is its subcommand that signs in again. */
static lks_status choose_aws_command(const login_chooser *self, const aws_profile *profile,
                                     const char *what, const char *remedy, login **result)
{
    if (*profile->name == '-')
        return FAIL(self->error, LKS_ERROR_ARGUMENT, "`aws` would take the profile for a flag");
    const char *words[] = {"aws",       "configure",   "export-credentials",
                           "--profile", profile->name, "--format",
                           "process",   NULL};
    const char *const *kept = arena_copy(self->memory, (const void *)words, sizeof words);
    TRY_ALLOC(kept, self->error);
    const char *identity =
        arena_format(self->memory, "the %s of the AWS profile \"%s\"", what, profile->name);
    const char *advice =
        arena_format(self->memory, "run `aws %s --profile %s`, with version 2.9 or later", remedy,
                     profile->name);
    TRY(login_new(self->options, aws_fetch_from_program, identity, advice, result, self->error));
    return login_set_program(*result, self->options, kept, self->error);
}

static lks_status choose_process(const login_chooser *self, const aws_profile *profile,
                                 login **result)
{
    const char *command = aws_profile_get(profile, "credential_process"), **words;
    size_t count;
    if (!command)
        return LKS_OK;
    const char *identity = arena_format(
        self->memory, "the credential_process of the AWS profile \"%s\"", profile->name);
    TRY(login_new(self->options, aws_fetch_from_program, identity,
                  "run that command yourself to see why", result, self->error));
    TRY(error_prefix(self->error, split_words(command, self->memory, &words, &count, self->error),
                     "%s", identity));
    return login_set_program(*result, self->options, words, self->error);
}

/* The profile's own credentials, whatever role it has. */
static lks_status choose_in_profile(const login_chooser *self, const aws_profile *profile,
                                    bool heeds_variables, login **result)
{
    TRY(choose_web_identity(self, profile, heeds_variables, result));
    if (!*result &&
        (aws_profile_get(profile, "sso_account_id") || aws_profile_get(profile, "sso_role_name")))
        TRY(choose_aws_command(self, profile, "single sign-on", "sso login", result));
    if (!*result)
        TRY(choose_section(self, profile, profile->in_credentials, result));
    if (!*result && aws_profile_get(profile, "login_session"))
        TRY(choose_aws_command(self, profile, "console login", "login", result));
    if (!*result)
        TRY(choose_process(self, profile, result));
    return *result ? LKS_OK : choose_section(self, profile, profile->in_config, result);
}

/* Plain HTTP is for this machine, and for the agents of ECS and EKS. */
static bool may_serve_container(const uri_parts *url)
{
    static const char *const agents[] = {CONTAINER_HOST, "169.254.170.23", "[fd00:ec2::23]"};
    bool is_near = host_is_loopback(url->host);
    for (size_t i = 0; i < COUNT_OF(agents); i++) {
        size_t size = strlen(agents[i]);
        is_near |= strncmp(url->host, agents[i], size) == 0 && strchr(":", url->host[size]);
    }
    return !*url->user && !strpbrk(url->host, "#\\") &&
           (strcmp(url->scheme, "https") == 0 || (strcmp(url->scheme, "http") == 0 && is_near));
}

static lks_status choose_container(const login_chooser *self, login **result)
{
    option_set *options = self->options;
    const char *path = login_variable(options, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *url = login_variable(options, "AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (path)
        TRY_ALLOC(url = arena_format(self->memory, "http://" CONTAINER_HOST "%s", path),
                  self->error);
    if (!url)
        return LKS_OK;
    uri_parts parts = {"", "", "", ""};
    if (uri_is_absolute(url))
        TRY(uri_split(url, self->memory, &parts, self->error));
    if (!may_serve_container(&parts))
        return FAIL(self->error, LKS_ERROR_ARGUMENT,
                    "AWS_CONTAINER_CREDENTIALS_%s_URI must lead to HTTPS, to loopback, or to the "
                    "agent of ECS or EKS",
                    path ? "RELATIVE" : "FULL");

    TRY(login_new(options, aws_fetch_from_container, "the container's role, from the environment",
                  "check that the task or the pod has a role", result, self->error));
    login *chosen = *result;
    chosen->url = url;
    chosen->is_of_machine = strcmp(parts.scheme, "http") == 0;
    chosen->token_file = login_variable(options, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (!chosen->token_file)
        fields_add(&chosen->headers, "authorization",
                   login_variable(options, "AWS_CONTAINER_AUTHORIZATION_TOKEN"));
    return LKS_OK;
}

/* AWS_EC2_METADATA_DISABLED=true outranks every request for it. */
static lks_status choose_instance(const login_chooser *self, bool is_role_source, login **result)
{
    const char *disabled = login_variable(self->options, "AWS_EC2_METADATA_DISABLED");
    const char *url = aws_setting(self->settings, "AWS_EC2_METADATA_SERVICE_ENDPOINT",
                                  "ec2_metadata_service_endpoint");
    const char *mode = aws_setting(self->settings, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
                                   "ec2_metadata_service_endpoint_mode");
    bool is_disabled = disabled && strcasecmp(disabled, "true") == 0, is_wanted;
    bool by_vendor = url || mode || (disabled && strcasecmp(disabled, "false") == 0);
    TRY(login_wants_instance(self->options, !is_disabled && (by_vendor || is_role_source),
                             &is_wanted, self->error));
    if (!is_wanted)
        return LKS_OK;
    if (is_disabled)
        return FAIL(
            self->error, LKS_ERROR_DENIED,
            "the instance's credentials are asked for, but AWS_EC2_METADATA_DISABLED is true");
    TRY(login_new(self->options, aws_fetch_from_instance, "the instance's role",
                  "check that this is an EC2 instance with a role and, in a container, that its "
                  "metadata hop limit is 2",
                  result, self->error));
    (*result)->is_of_machine = true;
    if (!url)
        url = mode && strcasecmp(mode, "ipv6") == 0 ? "http://[fd00:ec2::254]"
                                                    : "http://169.254.169.254";
    return login_set_url(*result, self->options, url, "/latest", self->error);
}

static bool has_role(const aws_profile *profile)
{
    return aws_profile_get(profile, "role_arn") &&
           !aws_profile_get(profile, "web_identity_token_file");
}

static lks_status choose_named_source(const login_chooser *self, const char *name, login **result)
{
    if (strcasecmp(name, "Environment") == 0)
        return choose_environment(self, result);
    if (strcasecmp(name, "EcsContainer") == 0)
        return choose_container(self, result);
    if (strcasecmp(name, "Ec2InstanceMetadata") == 0)
        return choose_instance(self, true, result);
    return FAIL(self->error, LKS_ERROR_ARGUMENT,
                "credential_source must be Environment, EcsContainer or Ec2InstanceMetadata");
}

static lks_status choose_role(const login_chooser *self, const aws_profile *profile, size_t depth,
                              login **result);

/* A source with keys of its own ends the chain, even if it has a role too. `depth` counts the
 * profiles that led here, of which `self->settings->profile` is the first. */
static lks_status choose_source_profile(const login_chooser *self, const char *name, size_t depth,
                                        login **result)
{
    aws_profile source;
    TRY(aws_profile_find(self->settings, name, true, &source, self->error));
    bool loops = depth > 0 && strcmp(name, self->settings->profile.name) == 0;
    if (loops || depth == LONGEST_ROLE_CHAIN)
        return FAIL(self->error, LKS_ERROR_ARGUMENT,
                    "the source_profile settings form a loop through the AWS profile \"%s\"", name);
    bool has_keys = aws_profile_get(&source, "aws_access_key_id") ||
                    aws_profile_get(&source, "aws_secret_access_key");
    return has_keys || !has_role(&source) ? choose_in_profile(self, &source, false, result)
                                          : choose_role(self, &source, depth + 1, result);
}

static lks_status choose_role(const login_chooser *self, const aws_profile *profile, size_t depth,
                              login **result)
{
    const char *source_profile = aws_profile_get(profile, "source_profile");
    const char *source_name = aws_profile_get(profile, "credential_source");
    if (!source_profile == !source_name)
        return FAIL(self->error, LKS_ERROR_ARGUMENT,
                    "the AWS profile \"%s\" has a role_arn, so it needs one of source_profile and "
                    "credential_source",
                    profile->name);
    if (aws_profile_get(profile, "mfa_serial"))
        return choose_aws_command(self, profile, "role with MFA", "sts get-caller-identity",
                                  result);

    login *source = NULL;
    TRY(source_name ? choose_named_source(self, source_name, &source)
                    : choose_source_profile(self, source_profile, depth, &source));
    if (!source)
        return FAIL(self->error, LKS_ERROR_DENIED,
                    "the role of the AWS profile \"%s\" is to be assumed from \"%s\", which has no "
                    "credentials",
                    profile->name, source_name ? source_name : source_profile);
    role wanted = {
        aws_profile_get(profile, "role_arn"), aws_profile_get(profile, "role_session_name"),
        aws_profile_get(profile, "external_id"), aws_profile_get(profile, "duration_seconds"),
        .origin = origin_of(self, profile)};
    return assume(self, wanted, source, result);
}

static lks_status choose_as_botocore(const login_chooser *self, login **result)
{
    const aws_profile *profile = &self->settings->profile;
    bool heeds_variables = !self->settings->is_named_in_code;
    if (heeds_variables)
        TRY(choose_environment(self, result));
    if (!*result && has_role(profile))
        TRY(choose_role(self, profile, 0, result));
    if (!*result)
        TRY(choose_in_profile(self, profile, heeds_variables, result));
    if (!*result)
        TRY(choose_container(self, result));
    if (!*result)
        TRY(choose_instance(self, false, result));
    if (!*result &&
        (aws_profile_get(profile, "sso_session") || aws_profile_get(profile, "sso_start_url")))
        return FAIL(self->error, LKS_ERROR_ARGUMENT,
                    "the AWS profile \"%s\" is for single sign-on, but has no sso_account_id and "
                    "sso_role_name; run `aws configure sso`",
                    profile->name);
    return LKS_OK;
}

/* A role among the storage options is assumed from whatever identity there is without it. */
static lks_status choose(const login_chooser *self, login **result)
{
    const char *const *given = self->options->values;
    role wanted = {given[OPTION_ROLE], given[OPTION_ROLE_SESSION], given[OPTION_EXTERNAL_ID],
                   .token_file = given[OPTION_TOKEN_FILE], .origin = "the storage options"};
    if (options_have_credentials(self->options))
        TRY(choose_keys(self, &given[OPTION_KEY_ID], wanted.origin, result));
    else if (wanted.token_file)
        return assume(self, wanted, NULL, result);
    else
        TRY(choose_as_botocore(self, result));
    if (wanted.arn && !*result)
        return FAIL(self->error, LKS_ERROR_DENIED,
                    "there are no credentials to assume the role %s with", wanted.arn);
    return wanted.arn ? assume(self, wanted, *result, result) : LKS_OK;
}

lks_status aws_login_choose(const aws_settings *settings, const endpoint *place,
                            const login **result, lks_error *error)
{
    option_set *options = settings->options;
    login *chosen = NULL;
    TRY(choose(&(login_chooser){settings, place, options, &options->memory, error}, &chosen));
    *result = chosen;
    if (!chosen || chosen->fetch != aws_fetch_fixed)
        return LKS_OK;
    chosen->fetch = NULL;
    for (size_t i = 0; i < COUNT_OF(chosen->fixed); i++)
        TRY(option_offer(options, (option_id)(OPTION_KEY_ID + i), chosen->fixed[i], error));
    return LKS_OK;
}
