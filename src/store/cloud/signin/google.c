/* Which Google identity a set-up means, and getting its tokens. The order is that of Application
 * Default Credentials: the file that the environment names, the one that `gcloud auth
 * application-default login` leaves, and the instance's account (here only on request). The account
 * that `gcloud` itself is logged in to comes last. */
#include "store/cloud/signin/assertion.h"
#include "store/cloud/signin/ini.h"

#define TOKEN_URL "https://oauth2.googleapis.com/token"
#define SCOPE "https://www.googleapis.com/auth/devstorage.read_write"

/* `gcloud` does not say when its token expires, but renews one with less than 225 s left. */
enum { LEAST_COMMAND_LIFETIME = 220 };

static lks_status fetch_as_service_account(const login *self, login_run *run,
                                           lks_credentials *result, lks_error *error)
{
    http_fields header = {0}, form = {0};
    http_fields claims = {{{"aud", TOKEN_URL}, {"iss", self->subject}, {"scope", SCOPE}}, 3};
    const char *assertion;
    fields_add(&header, "kid", self->key_name);
    TRY(assertion_sign(self, run, header, &claims, &assertion, error));
    fields_add(&form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
    fields_add(&form, "assertion", assertion);
    return login_request_token(self, run, &form, result, error);
}

static lks_status fetch_from_command(const login *self, login_run *run, lks_credentials *result,
                                     lks_error *error)
{
    char *output;
    TRY(login_run_program(self, run, &output, error));
    const char *token = trim_spaces(output);
    if (!*token || strpbrk(token, " \r\n"))
        return FAIL(error, LKS_ERROR_DENIED, "the answer is not one token");
    lks_credentials_expire_in(result, LEAST_COMMAND_LIFETIME);
    return option_offer(&result->values, OPTION_BEARER_TOKEN, token, error);
}

/* A file of credentials, being read. */
typedef struct key_file {
    option_set *options;
    const char *origin;
    const json *content;
    const char *missing; /* the last member that was needed and is not there */
} key_file;

static const char *need(key_file *file, const char *key)
{
    const char *found = login_json_text(file->content, key, &file->options->memory);
    file->missing = found ? file->missing : key;
    return found ? found : "";
}

static lks_status choose_service_account(key_file *file, login **result, lks_error *error)
{
    arena *memory = &file->options->memory;
    const char *email = need(file, "client_email");
    TRY(login_new(file->options, fetch_as_service_account,
                  arena_format(memory, "the service account %s, from %s", email, file->origin),
                  "check that the key is still in use, and this machine's clock", result, error));
    (*result)->subject = email;
    (*result)->private_key = need(file, "private_key");
    (*result)->key_name = login_json_text(file->content, "private_key_id", memory);
    return LKS_OK;
}

static lks_status choose_user(key_file *file, login **result, lks_error *error)
{
    static const char *const keys[] = {"client_id", "client_secret", "refresh_token"};
    TRY(login_new(file->options, login_fetch_token,
                  arena_format(&file->options->memory, "the Google user in %s", file->origin),
                  "run `gcloud auth application-default login`, or for public data set the storage "
                  "option anonymous=true",
                  result, error));
    fields_add(&(*result)->form, "grant_type", "refresh_token");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        fields_add(&(*result)->form, keys[i], need(file, keys[i]));
    return LKS_OK;
}

/* Federation and impersonation are left to `gcloud`, which finds the same file if it `is_default`.
 */
static lks_status choose_other_kind(const key_file *file, bool is_default, login **result,
                                    lks_error *error)
{
    static const char *const words[] = {"gcloud", "auth", "application-default",
                                        "print-access-token", NULL};
    if (!is_default)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "%s holds neither a service account's key nor a user's login; name it in "
                    "GOOGLE_APPLICATION_CREDENTIALS, or use a credentials callback",
                    file->origin);
    TRY(login_new(file->options, fetch_from_command,
                  arena_format(&file->options->memory, "the account in %s", file->origin),
                  "run `gcloud auth application-default print-access-token` to see why", result,
                  error));
    return login_set_program(*result, file->options, words, error);
}

static lks_status choose_from_text(option_set *options, const char *text, const char *origin,
                                   bool is_default, login **result, lks_error *error)
{
    key_file file = {options, origin, NULL, NULL};
    lks_status status = login_parse_json(text, &options->memory, &file.content, error);
    if (status == LKS_ERROR_CORRUPT)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the Google credentials in %s are not JSON", origin);
    TRY(status);
    const char *type = login_json_text(file.content, "type", &options->memory);
    if (!type || strcmp(type, "service_account") == 0)
        TRY(choose_service_account(&file, result, error));
    else if (strcmp(type, "authorized_user") == 0)
        TRY(choose_user(&file, result, error));
    else
        return choose_other_kind(&file, is_default, result, error);
    if (file.missing)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the Google credentials in %s have no %s", origin,
                    file.missing);
    const char *url = login_json_text(file.content, "token_uri", &options->memory);
    return login_set_url(*result, options, url ? url : TOKEN_URL, "", error);
}

/* A path is not repeated until it has proved to be one: the key itself is often put in its place.
 */
static lks_status choose_from_file(option_set *options, const char *path, const char *named_by,
                                   bool is_default, login **result, lks_error *error)
{
    char *text;
    lks_status status = login_read_file(path, &options->memory, &text, NULL);
    if (status == LKS_OK)
        return choose_from_text(options, text, path, is_default, result, error);
    if (status == LKS_ERROR_NOT_FOUND && !named_by)
        return LKS_OK;
    return FAIL(error, status == LKS_ERROR_NOT_FOUND ? LKS_ERROR_DENIED : status,
                "the file of Google credentials that %s names cannot be read",
                named_by ? named_by : "gcloud");
}

static lks_status choose_from_options(option_set *options, const char *origin, login **result,
                                      lks_error *error)
{
    const char *text = options->values[OPTION_ACCOUNT_JSON],
               *path = options->values[OPTION_ACCOUNT_FILE];
    if (text)
        return choose_from_text(options, text, origin, false, result, error);
    return path ? choose_from_file(options, path, origin, false, result, error) : LKS_OK;
}

static lks_status choose_instance(option_set *options, login **result, lks_error *error)
{
    const char *host = login_variable(options, "GCE_METADATA_HOST");
    bool is_wanted;
    TRY(login_wants_instance(options, host != NULL, &is_wanted, error));
    if (!is_wanted)
        return LKS_OK;
    TRY(login_new(options, login_fetch_token, "the instance's service account",
                  "check that this runs in Google Cloud, with a service account", result, error));
    (*result)->is_of_machine = true;
    fields_add(&(*result)->headers, "metadata-flavor", "Google");
    return login_set_url(
        *result, options,
        arena_format(&options->memory, "http://%s", host ? host : "metadata.google.internal"),
        "/computeMetadata/v1/instance/service-accounts/default/token", error);
}

/* The account in gcloud's active configuration, or NULL. */
static lks_status find_command_account(option_set *options, const char *folder,
                                       const char **account, lks_error *error)
{
    arena *memory = &options->memory;
    const char *name = login_variable(options, "CLOUDSDK_ACTIVE_CONFIG_NAME");
    const char *path = arena_format(memory, "%s/active_config", folder);
    char *active;
    TRY_ALLOC(path, error);
    if (!name)
        name = login_read_file(path, memory, &active, NULL) == LKS_OK ? trim_spaces(active)
                                                                      : "default";
    ini_file settings;
    TRY_ALLOC(path = arena_format(memory, "%s/configurations/config_%s", folder, name), error);
    TRY(ini_load(path, memory, &settings, error));
    for (size_t i = 0; i < settings.count; i++) {
        if (strcmp(settings.sections[i].name, "core") == 0)
            *account = ini_get(&settings.sections[i], "", "account");
    }
    return LKS_OK;
}

static lks_status choose_command(option_set *options, const char *folder, login **result,
                                 lks_error *error)
{
    static const char *const words[] = {"gcloud", "auth", "print-access-token", NULL};
    const char *account = login_variable(options, "CLOUDSDK_CORE_ACCOUNT");
    if (!account && folder)
        TRY(find_command_account(options, folder, &account, error));
    if (!account)
        return LKS_OK;
    TRY(login_new(
        options, fetch_from_command,
        arena_format(&options->memory, "%s, from the login of `gcloud`", account),
        "run `gcloud auth login`, or for public data set the storage option anonymous=true", result,
        error));
    return login_set_program(*result, options, words, error);
}

static const char *command_folder(option_set *options)
{
#ifdef _WIN32
    const char *data = login_variable(options, "APPDATA");
    if (data && !login_variable(options, "CLOUDSDK_CONFIG"))
        return arena_format(&options->memory, "%s/gcloud", data);
#endif
    return login_path(options, "CLOUDSDK_CONFIG", ".config/gcloud");
}

/* What was never meant for this store in particular, and so does not go to an emulator. */
static lks_status choose_ambient(option_set *options, login **result, lks_error *error)
{
    const char *folder = command_folder(options);
    if (folder) {
        const char *path =
            arena_format(&options->memory, "%s/application_default_credentials.json", folder);
        TRY_ALLOC(path, error);
        TRY(choose_from_file(options, path, NULL, true, result, error));
    }
    if (!*result)
        TRY(choose_instance(options, result, error));
    return *result ? LKS_OK : choose_command(options, folder, result, error);
}

static lks_status choose(option_set *options, bool is_emulated, login **result, lks_error *error)
{
    TRY(choose_from_options(options, "the storage options", result, error));
    if (*result)
        return LKS_OK;
    TRY(option_offer_variable(options, OPTION_BEARER_TOKEN, "GOOGLE_OAUTH_ACCESS_TOKEN", error));
    TRY(option_offer_variable(options, OPTION_BEARER_TOKEN, "CLOUDSDK_AUTH_ACCESS_TOKEN", error));
    if (options_have_credentials(options))
        return LKS_OK;
    const char *variable = "GOOGLE_APPLICATION_CREDENTIALS",
               *path = login_variable(options, variable);
    if (path)
        return choose_from_file(options, path, variable, true, result, error);

    /* Those of object_store, and so of Polars and deltalake. */
    TRY(option_offer_variable(options, OPTION_ACCOUNT_JSON, "GOOGLE_SERVICE_ACCOUNT_KEY", error));
    TRY(option_offer_variable(options, OPTION_ACCOUNT_FILE, "GOOGLE_SERVICE_ACCOUNT", error));
    TRY(choose_from_options(options, "the environment", result, error));
    return *result || is_emulated ? LKS_OK : choose_ambient(options, result, error);
}

lks_status google_login_choose(option_set *options, bool is_emulated, const login **result,
                               lks_error *error)
{
    login *chosen = NULL;
    TRY(choose(options, is_emulated, &chosen, error));
    *result = chosen;
    return LKS_OK;
}
