/* The names of AWS's own servers. A *partition* is a group of regions with its own domain, accounts
 * and buckets. */
#ifndef LKS_STORE_CLOUD_AWS_HOSTS_H
#define LKS_STORE_CLOUD_AWS_HOSTS_H

#include "base/arena.h"

typedef struct aws_variant {
    bool is_fips, is_dual_stack;
} aws_variant;

/* The domain of the region's partition, such as "amazonaws.com". */
const char *aws_domain(const char *region);

/* Where in `host` a dot and one of those domains end it, before any port, or NULL. */
const char *aws_find_domain(const char *host);

/* Each is NULL when out of memory. STS has a host for no region. */
const char *aws_s3_host(const char *region, aws_variant variant, arena *memory);
const char *aws_sts_host(const char *region, aws_variant variant, arena *memory);

#endif
