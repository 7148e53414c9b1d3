/* One try at a call: signing it, handing it to libcurl, and judging how it went. All of this
 * happens on the client's thread, so none of it is locked. */
#ifndef LKS_STORE_CLOUD_ATTEMPT_H
#define LKS_STORE_CLOUD_ATTEMPT_H

#include "store/cloud/client.h"
#include "store/cloud/redirects.h"
#include "store/cloud/signin/keyring.h"
#include "store/cloud/transfer.h"

/* What the replies so far have taught us. */
typedef struct signer {
    const remote_config *config;
    endpoint place; /* with the bucket's true region */
    keyring keys;
    redirects moved;
} signer;

typedef struct attempt {
    signer *origin;
    call *work;
    transfer sent;
    uint64_t generation; /* of its credentials */
    char region[REGION_SIZE];
    bool has_credentials;
    bool takes_shortcut; /* it goes straight to where the server redirected an earlier request */
    curl_off_t bytes_moved;
    int64_t moved_at_nanos;
} attempt;

/* Sets `work->attempt`, whose transfer is ready to be added to a multi handle, or else the call's
 * outcome. */
lks_status attempt_begin(signer *origin, call *work);

/* Sets the call's outcome. Returns true if it is to be tried again, at `not_before_nanos`. */
bool attempt_judge(call *work, CURLcode result);

/* How long to rest after the call's latest failure, at `now`, or -1 to give up. */
int64_t retry_delay_ms(const remote_config *config, call *work, int64_t now_nanos);

/* Frees `work->attempt`. */
void attempt_free(call *work);

#endif
