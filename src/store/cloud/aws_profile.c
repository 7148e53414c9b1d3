/* Profiles in the AWS tools' shared `credentials` and `config` files. */
#include "store/cloud/service.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_LINE = 16384 };

typedef struct profile {
    const char *name;
    option_set *options;
    bool needs_credentials;
    bool was_found;
    const char *helper; /* a setting that takes credentials from another program or service */
} profile;

static lks_status read_setting(profile *wanted, const char *key, const char *value,
                               lks_error *error)
{
    static const char *const helpers[] = {"role_arn", "sso_session", "sso_start_url",
                                          "credential_process"};
    static const struct {
        const char *key;
        option which;
    } settings[] = {
        {"aws_access_key_id", OPTION_KEY_ID},        {"aws_secret_access_key", OPTION_SECRET_KEY},
        {"aws_session_token", OPTION_SESSION_TOKEN}, {"region", OPTION_REGION},
        {"endpoint_url", OPTION_ENDPOINT},           {"ca_bundle", OPTION_CA_FILE}};

    for (size_t i = 0; i < COUNT_OF(helpers); i++) {
        if (strcasecmp(key, helpers[i]) == 0)
            wanted->helper = helpers[i];
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        bool is_wanted = wanted->needs_credentials || settings[i].which >= CREDENTIAL_COUNT;
        if (is_wanted && strcasecmp(key, settings[i].key) == 0)
            return option_offer(wanted->options, settings[i].which, value, error);
    }
    return LKS_OK;
}

/* Takes `name]` and, as `config` has it, `profile name]`. */
static bool names_profile(char *heading, const char *name)
{
    heading[strcspn(heading, "]")] = '\0';
    heading = trim_spaces(heading);
    if (strncmp(heading, "profile ", strlen("profile ")) == 0)
        heading = trim_spaces(heading + strlen("profile "));
    return strcmp(heading, name) == 0;
}

static lks_status read_lines(profile *wanted, FILE *file, lks_error *error)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    char raw[MAX_LINE];
    bool is_inside = false;
    while (fgets(raw, sizeof raw, file)) {
        char *line = trim_spaces(raw + (strncmp(raw, byte_order_mark, 3) == 0 ? 3 : 0));
        char *equals = strchr(line, '=');
        if (*line == '[') {
            is_inside = names_profile(line + 1, wanted->name);
            wanted->was_found |= is_inside;
        } else if (is_inside && equals) { /* a comment's key starts with `#` or `;` */
            *equals = '\0';
            TRY(read_setting(wanted, trim_spaces(line), equals + 1, error));
        }
    }
    return LKS_OK;
}

static lks_status read_file(profile *wanted, const char *variable, const char *usual_name,
                            lks_error *error)
{
    const char *path = getenv(variable), *home = getenv("HOME");
    home = home ? home : getenv("USERPROFILE");
    if ((!path || !*path) && home) {
        path = arena_format(&wanted->options->memory, "%s/.aws/%s", home, usual_name);
        TRY_ALLOC(path, error);
    }
    FILE *file = path ? fopen(path, "r") : NULL;
    if (!file)
        return LKS_OK;
    lks_status status = read_lines(wanted, file, error);
    (void)fclose(file);
    return error_prefix(error, status, "%s", path);
}

lks_status aws_profile_load(option_set *options, bool needs_credentials, lks_error *error)
{
    const char *name = options->values[OPTION_PROFILE];
    profile wanted = {name ? name : "default", options, needs_credentials, false, NULL};
    TRY(read_file(&wanted, "AWS_SHARED_CREDENTIALS_FILE", "credentials", error));
    TRY(read_file(&wanted, "AWS_CONFIG_FILE", "config", error));
    if (!needs_credentials)
        return LKS_OK;

    if (name && !wanted.was_found)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "no AWS profile \"%s\" in the shared credentials or config file", name);
    if (wanted.helper && !options_have_credentials(options))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "the AWS profile \"%s\" gets its credentials through %s, which lakesift does "
                    "not follow; export them with `aws configure export-credentials`, give a "
                    "credentials callback, or set the storage option anonymous=true",
                    wanted.name, wanted.helper);
    return LKS_OK;
}
