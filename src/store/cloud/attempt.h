/* One try at a call: signing it, handing it to libcurl, and judging how it went. All of this
 * happens on the client's thread, so none of it is locked. */
#ifndef LKS_STORE_CLOUD_ATTEMPT_H
#define LKS_STORE_CLOUD_ATTEMPT_H

#include "store/cloud/client.h"
#include "store/cloud/libraries.h"

/* What the replies so far have taught us. Zero it, then set the first two members. */
typedef struct signer {
    const remote_config *config;
    endpoint place; /* with the bucket's true region */
    lks_credentials renewed;
    uint64_t renewals;
} signer;

void signer_free(signer *self);

typedef struct attempt {
    signer *origin;
    call *work;
    CURL *transfer;
    struct curl_slist *headers;
    uint64_t renewals;
    char region[REGION_SIZE];
    bool has_credentials;
    curl_off_t bytes_moved;
    int64_t moved_at_nanos;
} attempt;

/* Sets `work->attempt`, whose transfer is ready to be added to a multi handle, or else the call's
 * outcome. */
lks_status attempt_begin(signer *origin, call *work);

/* Sets the call's outcome. Returns true if it is to be tried again, at `not_before_nanos`. */
bool attempt_judge(call *work, CURLcode result);

/* Frees `work->attempt`. */
void attempt_free(call *work);

#endif
