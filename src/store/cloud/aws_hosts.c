#include "store/cloud/aws_hosts.h"

/* By the start of a region's name. The last is that of all others. */
static const struct partition {
    const char *prefix, *domain, *dual_stack_domain;
} partitions[] = {
    {"cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
    {"eusc-", "amazonaws.eu", "api.amazonwebservices.eu"},
    {"us-iso-", "c2s.ic.gov", "api.aws.ic.gov"},
    {"us-isob-", "sc2s.sgov.gov", "api.aws.scloud"},
    {"eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"},
    {"us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"},
    {"", "amazonaws.com", "api.aws"},
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const struct partition *partition_of(const char *region)
{
    const struct partition *found = partitions;
    while (!starts_with(region, found->prefix))
        found++;
    return found;
}

const char *aws_domain(const char *region)
{
    return partition_of(region)->domain;
}

const char *aws_find_domain(const char *host)
{
    size_t end = strcspn(host, ":");
    for (size_t i = 0; i < COUNT_OF(partitions); i++) {
        size_t size = strlen(partitions[i].domain);
        if (end > size && host[end - size - 1] == '.' &&
            starts_with(host + end - size, partitions[i].domain))
            return host + end - size - 1;
    }
    return NULL;
}

const char *aws_s3_host(const char *region, aws_variant variant, arena *memory)
{
    return arena_format(memory, "s3%s%s.%s.%s", variant.is_fips ? "-fips" : "",
                        variant.is_dual_stack ? ".dualstack" : "", region, aws_domain(region));
}

const char *aws_sts_host(const char *region, aws_variant variant, arena *memory)
{
    if (!region && !variant.is_fips && !variant.is_dual_stack)
        return "sts.amazonaws.com";
    region = region ? region : "us-east-1";
    const struct partition *own = partition_of(region);
    bool is_fips_anyway = starts_with(region, "us-gov-") && !variant.is_dual_stack;
    return arena_format(memory, "sts%s.%s.%s", variant.is_fips && !is_fips_anyway ? "-fips" : "",
                        region, variant.is_dual_stack ? own->dual_stack_domain : own->domain);
}
