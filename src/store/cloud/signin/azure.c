/* Which Microsoft Entra identity a set-up means, and getting its tokens. The order is that of
 * DefaultAzureCredential: a service principal with a secret or a certificate, workload identity,
 * managed identity (here only on request), and the login of the `az` command. */
#include "store/cloud/signin/assertion.h"
#include "store/owner.h"
#include "store/resolve_uri.h"

#include <stdlib.h>
#include <strings.h>

#define RESOURCE "https://storage.azure.com"

/* What `az` promises, where an old one gives the expiry only in local time. */
enum { LEAST_COMMAND_LIFETIME = 300 };

/* The kinds of login that AZURE_TOKEN_CREDENTIALS can leave. */
enum { BY_PRINCIPAL = 1, BY_WORKLOAD = 2, BY_MACHINE = 4, BY_COMMAND = 8, BY_ANY = 15 };

static lks_status fetch_by_assertion(const login *self, login_run *run, const char *assertion,
                                     lks_credentials *result, lks_error *error)
{
    http_fields form = self->form;
    fields_add(&form, "client_assertion_type",
               "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
    fields_add(&form, "client_assertion", assertion);
    return login_request_token(self, run, &form, result, error);
}

static lks_status fetch_as_workload(const login *self, login_run *run, lks_credentials *result,
                                    lks_error *error)
{
    const char *token;
    TRY(login_read_token_file(self, run, &token, error));
    return fetch_by_assertion(self, run, token, result, error);
}

static lks_status fetch_by_certificate(const login *self, login_run *run, lks_credentials *result,
                                       lks_error *error)
{
    const char *thumbprint, *assertion;
    owner_id unique;
    TRY(owner_id_new(&unique, error));
    unique.text[OWNER_RANDOM_DIGITS] = '\0';
    TRY(assertion_thumbprint(self->private_key, &run->memory, &thumbprint, error));
    http_fields header = {{{"x5t", thumbprint}}, 1};
    http_fields claims = {
        {{"aud", self->url}, {"iss", self->subject}, {"jti", unique.text}, {"sub", self->subject}},
        4};
    TRY(assertion_sign(self, run, header, &claims, &assertion, error));
    return fetch_by_assertion(self, run, assertion, result, error);
}

static lks_status fetch_from_command(const login *self, login_run *run, lks_credentials *result,
                                     lks_error *error)
{
    char *output;
    const json *answer;
    int64_t end;
    TRY(login_run_program(self, run, &output, error));
    TRY(error_prefix(error, login_parse_json(output, &run->memory, &answer, error), "the answer"));
    const char *token = login_json_text(answer, "accessToken", &run->memory);
    if (!token)
        return FAIL(error, LKS_ERROR_DENIED, "the answer has no accessToken");
    if (json_to_integer(json_get(answer, "expires_on"), &end))
        login_expire_at(result, (double)end);
    else
        lks_credentials_expire_in(result, LEAST_COMMAND_LIFETIME);
    return option_offer(&result->values, OPTION_BEARER_TOKEN, token, error);
}

/* A national cloud has an authority of its own, and its secrets must not go to the public one. */
static const char *usual_authority(const char *storage_host)
{
    if (strstr(storage_host, ".chinacloudapi.cn"))
        return "login.chinacloudapi.cn";
    return strstr(storage_host, ".usgovcloudapi.net") ? "login.microsoftonline.us"
                                                      : "login.microsoftonline.com";
}

static lks_status check_tenant(const char *tenant, lks_error *error)
{
    if (tenant && (!is_plain_name(tenant) || *tenant == '-'))
        return FAIL(error, LKS_ERROR_ARGUMENT, "the Azure tenant must be an id or a domain name");
    return LKS_OK;
}

static lks_status add_proof(option_set *options, login *chosen, lks_error *error)
{
    const char *const *values = options->values;
    if (values[OPTION_CLIENT_SECRET]) {
        fields_add(&chosen->form, "client_secret", values[OPTION_CLIENT_SECRET]);
    } else if (values[OPTION_CERTIFICATE]) {
        char *pem;
        lks_status status =
            login_read_file(values[OPTION_CERTIFICATE], &options->memory, &pem, error);
        TRY(error_prefix(error, status == LKS_ERROR_NOT_FOUND ? LKS_ERROR_DENIED : status,
                         "cannot sign in as %s", chosen->identity));
        chosen->fetch = fetch_by_certificate;
        chosen->private_key = pem;
        chosen->key_password = values[OPTION_CERTIFICATE_PASSWORD];
        chosen->subject = values[OPTION_CLIENT];
    } else {
        chosen->fetch = fetch_as_workload;
        chosen->token_file = values[OPTION_TOKEN_FILE];
    }
    return LKS_OK;
}

static lks_status choose_application(option_set *options, const char *storage_host,
                                     const char *origin, login **result, lks_error *error)
{
    const char *const *values = options->values;
    TRY(option_offer_variable(options, OPTION_TENANT, "AZURE_TENANT_ID", error));
    TRY(option_offer_variable(options, OPTION_AUTHORITY, "AZURE_AUTHORITY_HOST", error));
    TRY(option_offer(options, OPTION_AUTHORITY, usual_authority(storage_host), error));
    const char *client = values[OPTION_CLIENT], *tenant = values[OPTION_TENANT];
    bool is_workload = !values[OPTION_CLIENT_SECRET] && !values[OPTION_CERTIFICATE];
    const char *kind = is_workload ? "workload identity" : "service principal";
    if (!client || !tenant)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the Azure %s in %s needs a %s", kind, origin,
                    client ? "tenant_id or AZURE_TENANT_ID" : "client_id or AZURE_CLIENT_ID");
    TRY(check_tenant(tenant, error));

    const char *identity = arena_format(&options->memory, "the %s %s in the tenant %s, from %s",
                                        kind, client, tenant, origin);
    TRY(login_new(options, login_fetch_token, identity,
                  is_workload ? "check the token, and the application's federated credential"
                              : "check both ids, and that the secret or certificate is still valid",
                  result, error));
    fields_add(&(*result)->form, "grant_type", "client_credentials");
    fields_add(&(*result)->form, "client_id", client);
    fields_add(&(*result)->form, "scope", RESOURCE "/.default");
    TRY(add_proof(options, *result, error));
    return login_set_url(*result, options, values[OPTION_AUTHORITY],
                         arena_format(&options->memory, "/%s/oauth2/v2.0/token", tenant), error);
}

static bool names_identity_endpoint(option_set *options)
{
    return login_variable(options, "IDENTITY_ENDPOINT") || login_variable(options, "MSI_ENDPOINT");
}

/* App Service, Functions and Container Apps announce an endpoint. A virtual machine has a fixed
 * one. */
static lks_status choose_managed(option_set *options, const char *app_url, login **result,
                                 lks_error *error)
{
    if (!app_url && names_identity_endpoint(options))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "this host's kind of managed identity (Arc, Service Fabric, Azure ML or Cloud "
                    "Shell) is not built in; use `az login --identity`, or a credentials callback");
    const char *client = options->values[OPTION_CLIENT];
    const char *identity = arena_format(&options->memory, "the managed identity %s",
                                        client ? client : "of this machine");
    TRY(login_new(options, login_fetch_token, identity,
                  "check that the machine has that identity, and give client_id if it has several",
                  result, error));
    (*result)->is_of_machine = true;
    fields_add(&(*result)->headers, app_url ? "x-identity-header" : "metadata",
               app_url ? login_variable(options, "IDENTITY_HEADER") : "true");

    http_fields query = {0};
    fields_add(&query, "api-version", app_url ? "2019-08-01" : "2018-02-01");
    fields_add(&query, "resource", RESOURCE);
    fields_add(&query, "client_id", client);
    text_builder path = {0};
    text_add_string(&path, app_url ? "?" : "/metadata/identity/oauth2/token?");
    add_query(&path, &query);
    const char *base =
        app_url ? app_url : login_variable(options, "AZURE_POD_IDENTITY_AUTHORITY_HOST");
    return login_set_url(*result, options, base ? base : "http://169.254.169.254",
                         text_into_arena(&path, &options->memory), error);
}

/* Whom `az` is logged in as, by its own list of subscriptions, or NULL. */
static lks_status find_command_user(option_set *options, const char **user, lks_error *error)
{
    const char *folder = login_path(options, "AZURE_CONFIG_DIR", ".azure");
    if (!folder)
        return LKS_OK;
    const char *path = arena_format(&options->memory, "%s/azureProfile.json", folder);
    TRY_ALLOC(path, error);
    char *text;
    const json *profile = NULL;
    lks_status status = login_read_file(path, &options->memory, &text, error);
    if (status == LKS_OK)
        status = login_parse_json(text, &options->memory, &profile, error);
    for (const json *each = json_first(json_get(profile, "subscriptions")); each;
         each = each->next) {
        const json *is_default = json_get(each, "isDefault");
        if (is_default && str_is(is_default->text, "true"))
            *user = login_json_text(json_get(each, "user"), "name", &options->memory);
    }
    return status == LKS_ERROR_NOT_FOUND || status == LKS_ERROR_CORRUPT ? LKS_OK : status;
}

static lks_status choose_command(option_set *options, bool is_asked_for, login **result,
                                 lks_error *error)
{
    const char *user = NULL, *tenant = options->values[OPTION_TENANT];
    TRY(find_command_user(options, &user, error));
    if (!user && !is_asked_for)
        return LKS_OK;
    TRY(check_tenant(tenant, error));
    const char *words[] = {"az",         "account", "get-access-token",         "--output", "json",
                           "--resource", RESOURCE,  tenant ? "--tenant" : NULL, tenant,     NULL};
    const char *const *kept = arena_copy(&options->memory, (const void *)words, sizeof words);
    TRY_ALLOC(kept, error);
    const char *identity =
        arena_format(&options->memory, "%s, from the login of `az`", user ? user : "the user");
    TRY(login_new(options, fetch_from_command, identity,
                  "run `az login`, or for public data set the storage option anonymous=true",
                  result, error));
    return login_set_program(*result, options, kept, error);
}

static lks_status read_allowed_kinds(option_set *options, unsigned *kinds, lks_error *error)
{
    static const struct {
        const char *name;
        unsigned kinds;
    } choices[] = {{"prod", BY_ANY & ~BY_COMMAND},
                   {"dev", BY_COMMAND},
                   {"EnvironmentCredential", BY_PRINCIPAL},
                   {"WorkloadIdentityCredential", BY_WORKLOAD},
                   {"ManagedIdentityCredential", BY_MACHINE},
                   {"AzureCliCredential", BY_COMMAND}};
    const char *name = login_variable(options, "AZURE_TOKEN_CREDENTIALS");
    *kinds = name ? 0 : BY_ANY;
    for (size_t i = 0; name && i < COUNT_OF(choices); i++)
        *kinds |= strcasecmp(name, choices[i].name) == 0 ? choices[i].kinds : 0;
    if (*kinds == 0)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "AZURE_TOKEN_CREDENTIALS names a login that is not built in; use a credentials "
                    "callback");
    return LKS_OK;
}

static bool has_proof(const option_set *options)
{
    return options->values[OPTION_CLIENT_SECRET] || options->values[OPTION_CERTIFICATE] ||
           options->values[OPTION_TOKEN_FILE];
}

static bool is_on(const option_set *options, option_id which)
{
    bool flag = false;
    return option_flag(options, which, &flag, NULL) == LKS_OK && flag;
}

bool azure_login_is_named(const option_set *options)
{
    return has_proof(options) || is_on(options, OPTION_AZURE_COMMAND) ||
           is_on(options, OPTION_INSTANCE);
}

static lks_status read_environment(option_set *options, unsigned kinds, lks_error *error)
{
    if (kinds & BY_PRINCIPAL) {
        TRY(option_offer_variable(options, OPTION_CLIENT_SECRET, "AZURE_CLIENT_SECRET", error));
        TRY(option_offer_variable(options, OPTION_CERTIFICATE, "AZURE_CLIENT_CERTIFICATE_PATH",
                                  error));
        TRY(option_offer_variable(options, OPTION_CERTIFICATE_PASSWORD,
                                  "AZURE_CLIENT_CERTIFICATE_PASSWORD", error));
        if (!has_proof(options) && login_variable(options, "AZURE_USERNAME") &&
            login_variable(options, "AZURE_PASSWORD"))
            return FAIL(error, LKS_ERROR_UNSUPPORTED,
                        "signing in with AZURE_USERNAME and a password is not built in; unset them "
                        "and run `az login`, or use a credentials callback");
    }
    if (kinds & BY_WORKLOAD)
        TRY(option_offer_variable(options, OPTION_TOKEN_FILE, "AZURE_FEDERATED_TOKEN_FILE", error));
    return LKS_OK;
}

static lks_status choose(option_set *options, const char *storage_host, login **result,
                         lks_error *error)
{
    const char *origin = has_proof(options) ? "the storage options" : "the environment";
    bool is_named = azure_login_is_named(options), may_run_command = true, wants_machine;
    unsigned kinds = is_on(options, OPTION_AZURE_COMMAND) ? BY_COMMAND : BY_MACHINE;
    TRY(option_flag(options, OPTION_AZURE_COMMAND, &may_run_command, error));
    if (!is_named) {
        TRY(read_allowed_kinds(options, &kinds, error));
        TRY(read_environment(options, kinds, error));
    } else if (kinds == BY_MACHINE && !has_proof(options) && !names_identity_endpoint(options)) {
        /* In a pod the SDK's managed identity is the workload's, and never that of its node. */
        TRY(read_environment(options, BY_WORKLOAD, error));
    }
    bool names_client = options->values[OPTION_CLIENT];
    TRY(option_offer_variable(options, OPTION_CLIENT, "AZURE_CLIENT_ID", error));
    if (has_proof(options))
        return choose_application(options, storage_host, origin, result, error);

    bool is_app = login_variable(options, "IDENTITY_HEADER") &&
                  !login_variable(options, "IDENTITY_SERVER_THUMBPRINT");
    const char *app_url = is_app ? login_variable(options, "IDENTITY_ENDPOINT") : NULL;
    bool by_vendor = app_url || !(kinds & BY_COMMAND) ||
                     login_variable(options, "AZURE_POD_IDENTITY_AUTHORITY_HOST");
    TRY(login_wants_instance(options, by_vendor, &wants_machine, error));
    if (wants_machine && kinds & BY_MACHINE)
        return choose_managed(options, app_url, result, error);
    if (names_client && kinds != BY_COMMAND)
        return FAIL(
            error, LKS_ERROR_ARGUMENT,
            "the storage option \"client_id\" needs client_secret, client_certificate_path, "
            "federated_token_file or managed_identity=true");
    if (may_run_command && kinds & BY_COMMAND)
        return choose_command(options, kinds == BY_COMMAND, result, error);
    if (kinds == BY_PRINCIPAL || kinds == BY_WORKLOAD)
        return FAIL(error, LKS_ERROR_DENIED,
                    "AZURE_TOKEN_CREDENTIALS names a login that the environment does not set up");
    return LKS_OK;
}

lks_status azure_login_choose(option_set *options, const char *storage_host, const login **result,
                              lks_error *error)
{
    login *chosen = NULL;
    TRY(choose(options, storage_host, &chosen, error));
    *result = chosen;
    return LKS_OK;
}
