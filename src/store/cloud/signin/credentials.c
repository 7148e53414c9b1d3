/* What a callback or a login fills in. */
#include "store/cloud/config.h"

/* The vendors' tools hand out what they have cached until five minutes before it expires. */
enum { RENEWAL_MARGIN_SECONDS = 240 };

lks_status lks_credentials_set(lks_credentials *credentials, const char *key, const char *value,
                               lks_error *error)
{
    TRY_GIVEN(credentials, error);
    TRY_GIVEN(key, error);
    option_id which;
    TRY(option_find(credentials->values.kind, key, &which, error));
    if (which >= CREDENTIAL_COUNT)
        return FAIL(error, LKS_ERROR_ARGUMENT, "\"%s\" is not a credential of this store", key);
    credentials->values.values[which] = NULL;
    return option_offer(&credentials->values, which, value, error);
}

/* By the wall clock, which unlike the monotonic one runs while a laptop sleeps. */
void lks_credentials_expire_in(lks_credentials *credentials, double seconds)
{
    if (!credentials)
        return;
    const double decade = 3e8;
    double lifetime = seconds > 0 ? MIN(seconds, decade) : 0;
    credentials->expires_at_micros = os_wall_micros() + (int64_t)(lifetime * 1e6);
    credentials->renew_at_micros =
        credentials->expires_at_micros - (int64_t)(MIN(lifetime / 2, RENEWAL_MARGIN_SECONDS) * 1e6);
}
