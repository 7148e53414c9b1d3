/* AWS Signature Version 4. */
#ifndef LKS_STORE_CLOUD_SIGV4_H
#define LKS_STORE_CLOUD_SIGV4_H

#include "store/cloud/service.h"

typedef struct sigv4_target {
    const char *service_name, *region, *host;
    const char *path; /* encoded */
    bool hashes_body; /* otherwise it goes as UNSIGNED-PAYLOAD, which only S3 takes */
} sigv4_target;

/* Signs the request with all the headers that it has, at `now` in Unix seconds. */
lks_status sigv4_sign(const sigv4_target *target, const option_set *credentials, int64_t now,
                      arena *memory, http_request *request, lks_error *error);

#endif
