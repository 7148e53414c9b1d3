#include "store/cloud/options.h"

#include "base/text.h"
#include "lakesift/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum {
    IN_CONTAINERS = SERVICE_S3 | SERVICE_AZURE | SERVICE_GOOGLE,
    EVERYWHERE = IN_CONTAINERS | SERVICE_WEB
};

/* Each name has a space on both sides, and the first is ours. A web server's credentials have names
 * of their own, so that it is never sent those meant for a cloud. */
static const struct {
    option_id which;
    unsigned services;
    const char *names;
} spellings[] = {
    {OPTION_KEY_ID, SERVICE_S3, " access_key_id key_id key "},
    {OPTION_SECRET_KEY, SERVICE_S3, " secret_access_key secret_key secret "},
    {OPTION_SESSION_TOKEN, SERVICE_S3, " session_token token "},
    {OPTION_ACCOUNT_KEY, SERVICE_AZURE, " account_key access_key master_key key "},
    {OPTION_KEY_ID, SERVICE_S3, " access_key "},
    {OPTION_QUERY, SERVICE_AZURE, " sas_token sas_key sas "},
    {OPTION_QUERY, SERVICE_WEB, " http_query "},
    {OPTION_BEARER_TOKEN, SERVICE_AZURE, " bearer_token token "},
    {OPTION_BEARER_TOKEN, SERVICE_WEB, " http_bearer_token "},
    {OPTION_BEARER_TOKEN, SERVICE_GOOGLE, " bearer_token token access_token "},
    {OPTION_PROVIDER, EVERYWHERE, " credential_provider "},
    {OPTION_INSTANCE, IN_CONTAINERS, " instance_credentials managed_identity "},
    {OPTION_ROLE, SERVICE_S3, " role_arn "},
    {OPTION_ROLE_SESSION, SERVICE_S3, " role_session_name "},
    {OPTION_EXTERNAL_ID, SERVICE_S3, " external_id "},
    {OPTION_STS_ENDPOINT, SERVICE_S3, " sts_endpoint endpoint_url_sts "},
    {OPTION_TOKEN_FILE, SERVICE_S3, " web_identity_token_file "},
    {OPTION_TOKEN_FILE, SERVICE_AZURE, " federated_token_file "},
    {OPTION_TENANT, SERVICE_AZURE, " tenant_id authority_id "},
    {OPTION_CLIENT, SERVICE_AZURE, " client_id "},
    {OPTION_CLIENT_SECRET, SERVICE_AZURE, " client_secret "},
    {OPTION_CERTIFICATE, SERVICE_AZURE, " client_certificate_path "},
    {OPTION_CERTIFICATE_PASSWORD, SERVICE_AZURE, " client_certificate_password "},
    {OPTION_AUTHORITY, SERVICE_AZURE, " authority_host "},
    {OPTION_AZURE_COMMAND, SERVICE_AZURE, " use_azure_cli "},
    {OPTION_ACCOUNT_FILE, SERVICE_GOOGLE,
     " service_account service_account_path application_credentials "},
    {OPTION_ACCOUNT_JSON, SERVICE_GOOGLE, " service_account_key "},
    {OPTION_USER_PROJECT, SERVICE_GOOGLE, " user_project "},
    {OPTION_ENDPOINT, SERVICE_GOOGLE, " endpoint base_url "},
    {OPTION_FIPS, SERVICE_S3, " use_fips_endpoint "},
    {OPTION_DUAL_STACK, SERVICE_S3, " use_dualstack_endpoint "},
    {OPTION_ENCRYPTION, SERVICE_S3, " server_side_encryption serversideencryption "},
    {OPTION_KMS_KEY, SERVICE_S3, " sse_kms_key_id ssekmskeyid "},
    {OPTION_KMS_KEY, SERVICE_GOOGLE, " kms_key_name "},
    {OPTION_BUCKET_KEY, SERVICE_S3, " sse_bucket_key_enabled "},
    {OPTION_CUSTOMER_KEY, SERVICE_S3, " sse_customer_key_base64 "},
    {OPTION_ENCRYPTION_SCOPE, SERVICE_AZURE, " encryption_scope "},
    {OPTION_CHECKSUM, SERVICE_S3, " checksum_algorithm "},
    {OPTION_SINGLE_WRITER, IN_CONTAINERS, " single_writer "},
    {OPTION_CONDITIONAL_PUT, SERVICE_S3, " conditional_put "},
    {OPTION_CONNECTION_STRING, SERVICE_AZURE, " connection_string "},
    {OPTION_PROXY, EVERYWHERE, " proxy proxy_url "},
    {OPTION_ANONYMOUS, IN_CONTAINERS, " anonymous anon skip_signature "},
    {OPTION_ENDPOINT, IN_CONTAINERS, " endpoint endpoint_url endpoint_override "},
    {OPTION_ACCOUNT, SERVICE_AZURE, " account_name account "},
    {OPTION_PROFILE, SERVICE_S3, " profile profile_name "},
    {OPTION_REGION, SERVICE_S3, " region region_name default_region "},
    {OPTION_VIRTUAL_HOST, SERVICE_S3, " virtual_hosted_style virtual_hosted_style_request "},
    {OPTION_REQUESTER_PAYS, SERVICE_S3, " requester_pays request_payer "},
    {OPTION_ALLOW_HTTP, EVERYWHERE, " allow_http "},
    {OPTION_CA_FILE, EVERYWHERE, " ca_file ca_bundle "},
    {OPTION_VERIFY_TLS, EVERYWHERE, " verify_tls "},
    {OPTION_TIMEOUT, EVERYWHERE, " timeout "},
    {OPTION_RETRIES, EVERYWHERE, " retries max_retries "},
    {OPTION_RETRY_TIMEOUT, EVERYWHERE, " retry_timeout "},
    {OPTION_CONNECTIONS, EVERYWHERE, " connections "},
    {OPTION_PART_SIZE, IN_CONTAINERS, " part_size "},
    {OPTION_CACHE_SIZE, EVERYWHERE, " cache_size "},
    {OPTION_CACHE_FOLDER, EVERYWHERE, " cache_folder "},
    {OPTION_CACHE_FOLDER_SIZE, EVERYWHERE, " cache_folder_size "},
};

/* Skips a prefix such as `AWS_`, and returns the services that it leaves. */
static unsigned skip_vendor(const char **name)
{
    static const struct {
        const char *prefix;
        service_kind kind;
    } vendors[] = {
        {"aws_", SERVICE_S3},      {"s3_", SERVICE_S3},         {"azure_storage_", SERVICE_AZURE},
        {"azure_", SERVICE_AZURE}, {"google_", SERVICE_GOOGLE}, {"gcs_", SERVICE_GOOGLE}};
    for (size_t i = 0; i < COUNT_OF(vendors); i++) {
        if (strncmp(*name, vendors[i].prefix, strlen(vendors[i].prefix)) == 0) {
            *name += strlen(vendors[i].prefix);
            return vendors[i].kind;
        }
    }
    return EVERYWHERE;
}

lks_status option_find(service_kind kind, const char *key, option_id *result, lks_error *error)
{
    char plain[OPTION_NAME_SIZE], word[sizeof plain + 2];
    option_name_normalize(key, plain);
    const char *name = plain;
    unsigned services = skip_vendor(&name);
    (void)snprintf(word, sizeof word, " %s ", name);

    bool is_known = false;
    *result = OPTION_COUNT;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (!strstr(spellings[i].names, word))
            continue;
        is_known = true;
        if (spellings[i].services & services & kind)
            *result = spellings[i].which;
    }
    if (!is_known)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "unknown storage option \"%.40s\"; docs/object-stores.md and "
                    "docs/signing-in.md list them",
                    key);
    return LKS_OK;
}

bool storage_option_is_secret(const char *key)
{
    for (unsigned kind = SERVICE_WEB; kind <= SERVICE_GOOGLE; kind *= 2) {
        option_id which;
        if (option_find((service_kind)kind, key, &which, NULL) != LKS_OK || which < SECRET_COUNT)
            return true;
    }
    return false;
}

static lks_status refuse(option_id which, const char *wanted, lks_error *error)
{
    size_t row = 0;
    while (spellings[row].which != which)
        row++;
    const char *name = spellings[row].names + 1;
    return FAIL(error, LKS_ERROR_ARGUMENT, "the storage option \"%.*s\" must be %s",
                (int)strcspn(name, " "), name, wanted);
}

lks_status option_offer(option_set *options, option_id which, const char *value, lks_error *error)
{
    if (options->values[which] || !value)
        return LKS_OK;
    char *copy = arena_string(&options->memory, value);
    TRY_ALLOC(copy, error);
    copy = trim_spaces(copy);
    for (const char *letter = copy; *letter && which != OPTION_ACCOUNT_JSON; letter++) {
        if ((unsigned char)*letter < ' ')
            return refuse(which, "free of line breaks and control characters", error);
    }
    copy += which == OPTION_QUERY && *copy == '?';
    options->values[which] = *copy ? copy : NULL;
    return LKS_OK;
}

lks_status option_offer_variable(option_set *options, option_id which, const char *variable,
                                 lks_error *error)
{
    return error_prefix(error, option_offer(options, which, getenv(variable), error), "%s",
                        variable);
}

bool options_have_credentials(const option_set *options)
{
    for (size_t which = 0; which < CREDENTIAL_COUNT; which++) {
        if (options->values[which])
            return true;
    }
    return false;
}

lks_status option_flag(const option_set *options, option_id which, bool *result, lks_error *error)
{
    if (options->values[which] && !option_parse_flag(options->values[which], result))
        return refuse(which, "true or false", error);
    return LKS_OK;
}

lks_status option_choice(const option_set *options, option_id which, const char *const *choices,
                         size_t *result, lks_error *error)
{
    if (!options->values[which])
        return LKS_OK;
    for (*result = 0; choices[*result]; ++*result) {
        if (strcasecmp(options->values[which], choices[*result]) == 0)
            return LKS_OK;
    }
    text_builder wanted = {0};
    for (size_t i = 0; choices[i]; i++)
        text_format(&wanted, "%s%s", i == 0 ? "" : (choices[i + 1] ? ", " : " or "), choices[i]);
    lks_status status = refuse(which, text_view(&wanted), error);
    text_free(&wanted);
    return status;
}

lks_status option_count(const option_set *options, option_id which, size_t least, size_t most,
                        size_t *result, lks_error *error)
{
    if (!options->values[which])
        return LKS_OK;
    char *end, wanted[64];
    size_t number = strtoull(options->values[which], &end, 10);
    (void)snprintf(wanted, sizeof wanted, "a whole number from %zu to %zu", least, most);
    if (*end || number < least || number > most)
        return refuse(which, wanted, error);
    *result = number;
    return LKS_OK;
}

lks_status option_size(const option_set *options, option_id which, uint64_t *bytes,
                       lks_error *error)
{
    const char *text = options->values[which];
    if (text && strcmp(text, "0") == 0)
        *bytes = 0;
    else if (text && lks_parse_size(text, bytes, NULL) != LKS_OK)
        return refuse(which, "a size such as 500MB or 1.5GiB", error);
    return LKS_OK;
}

lks_status option_duration(const option_set *options, option_id which, int64_t *milliseconds,
                           lks_error *error)
{
    static const struct {
        const char *name;
        double milliseconds;
    } units[] = {{"", 1e3}, {"s", 1e3}, {"sec", 1e3}, {"seconds", 1e3},
                 {"ms", 1}, {"m", 6e4}, {"min", 6e4}, {"minutes", 6e4}};
    const char *next = options->values[which];
    if (!next)
        return LKS_OK;

    double number = 0, scale = 1; /* strtod would heed the locale */
    for (; isdigit((unsigned char)*next); next++)
        number = number * 10 + (*next - '0');
    for (next += *next == '.'; isdigit((unsigned char)*next); next++) {
        scale /= 10;
        number += scale * (*next - '0');
    }
    next += strspn(next, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double total = number * units[i].milliseconds;
        if (strcasecmp(next, units[i].name) == 0 && total >= 1 && total <= 864e5) {
            *milliseconds = (int64_t)total;
            return LKS_OK;
        }
    }
    return refuse(which, "a time such as 30s or 500ms, of at most a day", error);
}
