#include "store/cloud/signin/aws_profile.h"

#include <strings.h>

/* In `config`, a heading is a kind and a name, which may be quoted, or else `default`. */
static lks_status heads(const char *heading, const char *kind, const char *name, bool *result,
                        lks_error *error)
{
    *result = strcmp(heading, name) == 0 &&
              (!kind || (strcmp(kind, "profile") == 0 && strcmp(name, "default") == 0));
    if (*result || !kind)
        return LKS_OK;
    arena scratch = {0};
    const char **words;
    size_t count;
    lks_status status = split_words(heading, &scratch, &words, &count, NULL);
    *result = status == LKS_OK && count == 2 && strcmp(words[0], kind) == 0 &&
              strcmp(words[1], name) == 0;
    arena_free(&scratch);
    return status == LKS_ERROR_MEMORY ? FAIL_MEMORY(error) : LKS_OK;
}

/* Of `[default]` and `[profile default]` the later counts. The AWS tools refuse any other repeat.
 */
static lks_status find_section(const ini_file *file, const char *kind, const char *name,
                               const ini_section **found, lks_error *error)
{
    *found = NULL;
    for (size_t i = 0; i < file->count; i++) {
        const ini_section *section = &file->sections[i];
        bool is_wanted;
        TRY(heads(section->name, kind, name, &is_wanted, error));
        if (is_wanted && *found && strcmp((*found)->name, section->name) == 0)
            return FAIL(error, LKS_ERROR_ARGUMENT, "%s has [%s] twice", file->path, section->name);
        *found = is_wanted ? section : *found;
    }
    const char *repeated = ini_repeated_key(*found);
    if (repeated)
        return FAIL(error, LKS_ERROR_ARGUMENT, "%s has %.40s twice in [%s]", file->path, repeated,
                    (*found)->name);
    return LKS_OK;
}

lks_status aws_profile_find(const aws_settings *settings, const char *name, bool must_exist,
                            aws_profile *profile, lks_error *error)
{
    profile->name = name;
    TRY(find_section(&settings->credentials, NULL, name, &profile->in_credentials, error));
    TRY(find_section(&settings->config, "profile", name, &profile->in_config, error));
    if (must_exist && !profile->in_credentials && !profile->in_config)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "no AWS profile \"%s\": the shared credentials file has no [%s], and the "
                    "config file no [profile %s]",
                    name, name, name);
    return LKS_OK;
}

lks_status aws_settings_load(aws_settings *settings, option_set *options, bool must_exist,
                             lks_error *error)
{
    *settings = (aws_settings){options, .is_named_in_code = options->values[OPTION_PROFILE]};
    TRY(ini_load(login_path(options, "AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"),
                 &options->memory, &settings->credentials, error));
    TRY(ini_load(login_path(options, "AWS_CONFIG_FILE", ".aws/config"), &options->memory,
                 &settings->config, error));
    TRY(option_offer_variable(options, OPTION_PROFILE, "AWS_DEFAULT_PROFILE", error));
    TRY(option_offer_variable(options, OPTION_PROFILE, "AWS_PROFILE", error));
    const char *name = options->values[OPTION_PROFILE];
    return aws_profile_find(settings, name ? name : "default", must_exist && name,
                            &settings->profile, error);
}

const char *aws_profile_get(const aws_profile *profile, const char *key)
{
    const char *found = ini_get(profile->in_credentials, "", key);
    return found ? found : ini_get(profile->in_config, "", key);
}

const char *aws_setting(const aws_settings *settings, const char *variable, const char *key)
{
    const char *found = login_variable(settings->options, variable);
    return found ? found : aws_profile_get(&settings->profile, key);
}

bool aws_setting_is_true(const aws_settings *settings, const char *variable, const char *key)
{
    const char *found = aws_setting(settings, variable, key);
    return found && strcasecmp(found, "true") == 0;
}

lks_status aws_configured_endpoint(const aws_settings *settings, const char *service_name,
                                   const char **url, lks_error *error)
{
    *url = NULL;
    if (aws_setting_is_true(settings, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
                            "ignore_configured_endpoint_urls"))
        return LKS_OK;
    bool is_s3 = strcmp(service_name, "s3") == 0;
    /* The last is that of object_store, and so of Polars and deltalake. */
    const char *variables[] = {is_s3 ? "AWS_ENDPOINT_URL_S3" : "AWS_ENDPOINT_URL_STS",
                               "AWS_ENDPOINT_URL", is_s3 ? "AWS_ENDPOINT" : NULL};
    for (size_t i = 0; i < COUNT_OF(variables) && variables[i]; i++) {
        if ((*url = login_variable(settings->options, variables[i])))
            return LKS_OK;
    }

    const char *name = aws_profile_get(&settings->profile, "services");
    const ini_section *services = NULL;
    if (name)
        TRY(find_section(&settings->config, "services", name, &services, error));
    if (name && !services)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "the AWS profile \"%s\" needs [services %s], which the config file lacks",
                    settings->profile.name, name);
    *url = ini_get(services, service_name, "endpoint_url");
    *url = *url ? *url : aws_profile_get(&settings->profile, "endpoint_url");
    return LKS_OK;
}
