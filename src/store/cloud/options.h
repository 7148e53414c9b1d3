/* Storage options, under the names that other tools give them too. */
#ifndef LKS_STORE_CLOUD_OPTIONS_H
#define LKS_STORE_CLOUD_OPTIONS_H

#include "store/cloud/address.h"
#include "store/option_text.h"

typedef enum {
    OPTION_KEY_ID,
    OPTION_SECRET_KEY,
    OPTION_SESSION_TOKEN,
    OPTION_ACCOUNT_KEY,
    OPTION_QUERY, /* a SAS, or a web URL's signature */
    OPTION_BEARER_TOKEN,
    CREDENTIAL_COUNT,

    OPTION_CONNECTION_STRING = CREDENTIAL_COUNT,
    OPTION_PROXY,
    OPTION_EXTERNAL_ID,
    OPTION_CLIENT_SECRET,
    OPTION_CERTIFICATE_PASSWORD,
    OPTION_ACCOUNT_JSON, /* a Google key file's content */
    OPTION_CUSTOMER_KEY,
    SECRET_COUNT,

    OPTION_ANONYMOUS = SECRET_COUNT,
    OPTION_ENDPOINT,
    OPTION_ACCOUNT,
    OPTION_PROFILE,
    OPTION_PROVIDER,
    OPTION_INSTANCE,
    OPTION_ROLE,
    OPTION_ROLE_SESSION,
    OPTION_STS_ENDPOINT,
    OPTION_TOKEN_FILE,
    OPTION_TENANT,
    OPTION_CLIENT,
    OPTION_CERTIFICATE,
    OPTION_AUTHORITY,
    OPTION_AZURE_COMMAND,
    OPTION_ACCOUNT_FILE,
    OPTION_REGION,
    OPTION_FIPS,
    OPTION_DUAL_STACK,
    OPTION_USER_PROJECT,
    OPTION_ENCRYPTION,
    OPTION_KMS_KEY,
    OPTION_BUCKET_KEY,
    OPTION_ENCRYPTION_SCOPE,
    OPTION_CHECKSUM,
    OPTION_SINGLE_WRITER,
    OPTION_CONDITIONAL_PUT,
    OPTION_VIRTUAL_HOST,
    OPTION_REQUESTER_PAYS,
    OPTION_ALLOW_HTTP,
    OPTION_CA_FILE,
    OPTION_VERIFY_TLS,
    OPTION_TIMEOUT,
    OPTION_RETRIES,
    OPTION_RETRY_TIMEOUT,
    OPTION_CONNECTIONS,
    OPTION_PART_SIZE,
    OPTION_CACHE_SIZE,
    OPTION_CACHE_FOLDER,
    OPTION_CACHE_FOLDER_SIZE,
    OPTION_COUNT
} option_id;

typedef struct option_set {
    service_kind kind;
    const char *values[OPTION_COUNT]; /* NULL is unset; none is empty */
    arena memory;
    bool lacks_memory; /* so something that the environment says may have been missed */
} option_set;

/* The option that `key` names for a service, in any letter case. OPTION_COUNT is one that only
 * other services have. */
lks_status option_find(service_kind kind, const char *key, option_id *result, lks_error *error);

/* Copies `value`, less the white space around it, unless the option is already set or `value` is
 * NULL or empty. No message shows a secret. */
lks_status option_offer(option_set *options, option_id which, const char *value, lks_error *error);
lks_status option_offer_variable(option_set *options, option_id which, const char *variable,
                                 lks_error *error);

bool options_have_credentials(const option_set *options);

/* Each leaves `*result` alone if the option is unset. */
lks_status option_flag(const option_set *options, option_id which, bool *result, lks_error *error);
lks_status option_count(const option_set *options, option_id which, size_t least, size_t most,
                        size_t *result, lks_error *error);
lks_status option_size(const option_set *options, option_id which, uint64_t *bytes,
                       lks_error *error);
lks_status option_duration(const option_set *options, option_id which, int64_t *milliseconds,
                           lks_error *error);

/* The place of the value among `choices`, which end in NULL, in any letter case. */
lks_status option_choice(const option_set *options, option_id which, const char *const *choices,
                         size_t *result, lks_error *error);

#endif
