/* What a URI says about an object's place, in each of the spellings that other tools take. */
#ifndef LKS_STORE_CLOUD_ADDRESS_H
#define LKS_STORE_CLOUD_ADDRESS_H

#include "store/cloud/aws_hosts.h"
#include "store/resolve.h"

typedef enum {
    SERVICE_WEB = 1,
    SERVICE_S3 = 2,
    SERVICE_AZURE = 4,
    SERVICE_GOOGLE = 8
} service_kind;

enum { REGION_SIZE = 40 };

/* What the URI does not say is NULL. */
typedef struct address {
    service_kind kind;
    const char *origin;    /* such as "https://example.com", if the URI names a server */
    const char *container; /* or bucket */
    const char *account;   /* Azure */
    const char *region;    /* S3 */
    aws_variant variant;   /* S3 */
    const char *user;      /* web: "name:password", decoded */
    const char *query;     /* a SAS or a signature, still encoded */
    const char *label;     /* the URI up to the path, with no secret in it */
    const char *path; /* decoded, except on the web, where a signature may cover its spelling */
} address;

lks_status address_parse(const char *uri, uri_spelling spelling, arena *memory, address *result,
                         lks_error *error);

/* Whether `name` can stand in a host name or a path as it is. */
bool is_plain_name(const char *name);
bool is_region_name(const char *name);

/* `host` may have a port. */
bool host_is_loopback(const char *host);

/* Refuses a path with a `.` or `..` part, by which a server or proxy could leave the container. */
lks_status check_object_path(const char *path, lks_error *error);

#endif
