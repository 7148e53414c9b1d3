/* Profiles in the AWS tools' shared `credentials` and `config` files. */
#ifndef LKS_STORE_CLOUD_SIGNIN_AWS_PROFILE_H
#define LKS_STORE_CLOUD_SIGNIN_AWS_PROFILE_H

#include "store/cloud/signin/ini.h"
#include "store/cloud/signin/login.h"

/* Either section may be NULL. Where both have a setting, that of `credentials` counts. */
typedef struct aws_profile {
    const char *name;
    const ini_section *in_credentials, *in_config;
} aws_profile;

typedef struct aws_settings {
    option_set *options;
    ini_file credentials, config;
    aws_profile profile;   /* the one in use */
    bool is_named_in_code; /* by a storage option, which then outranks the environment's keys */
} aws_settings;

/* If `must_exist`, a profile that is asked for and missing is an error. */
lks_status aws_settings_load(aws_settings *settings, option_set *options, bool must_exist,
                             lks_error *error);

lks_status aws_profile_find(const aws_settings *settings, const char *name, bool must_exist,
                            aws_profile *profile, lks_error *error);
const char *aws_profile_get(const aws_profile *profile, const char *key);

/* The environment variable, or else the setting of the profile in use, or NULL. */
const char *aws_setting(const aws_settings *settings, const char *variable, const char *key);
bool aws_setting_is_true(const aws_settings *settings, const char *variable, const char *key);

/* The endpoint that the user has configured for "s3" or "sts", or NULL. */
lks_status aws_configured_endpoint(const aws_settings *settings, const char *service_name,
                                   const char **url, lks_error *error);

/* Chooses the login, given where S3 is. Fixed keys go into the options. */
lks_status aws_login_choose(const aws_settings *settings, const endpoint *place,
                            const login **result, lks_error *error);

/* The fetchers. */
lks_status aws_fetch_fixed(const login *, login_run *, lks_credentials *, lks_error *);
lks_status aws_fetch_from_program(const login *, login_run *, lks_credentials *, lks_error *);
lks_status aws_fetch_role(const login *, login_run *, lks_credentials *, lks_error *);
lks_status aws_fetch_from_container(const login *, login_run *, lks_credentials *, lks_error *);
lks_status aws_fetch_from_instance(const login *, login_run *, lks_credentials *, lks_error *);

#endif
