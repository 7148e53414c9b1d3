/* A remote store's connections and caches in one process, and the operations that use them. */
#ifndef LKS_STORE_CLOUD_SESSION_H
#define LKS_STORE_CLOUD_SESSION_H

#include "store/cache.h"
#include "store/cloud/client.h"
#include "store/cloud/part_bytes.h"

typedef struct session {
    int64_t process_id;
    const remote_config *config;
    client *runner;
    range_cache *ranges;
    cache *pins;            /* of objects that were opened without a version, by path */
    _Atomic uint64_t epoch; /* rises whenever those must be revalidated */
    upload_room room;
    atomic_bool heeds_conditions; /* the service has been seen to refuse a name that is taken */
} session;

/* These do what `lks_store_operations` says. */
lks_status remote_stat(session *self, const char *path, lks_object_info *info, lks_error *error);
lks_status remote_list(session *self, const lks_list_request *request, lks_error *error);

lks_status remote_open(session *self, const char *path, lks_object_info *info, void **object,
                       lks_error *error);
void remote_read(session *self, void *object, lks_read_request *request);
void remote_close(void *store, void *object);

lks_status remote_create(session *self, const char *path, void **upload, lks_error *error);
lks_status remote_append(void *store, void *upload, const void *data, size_t size,
                         lks_error *error);
lks_status remote_publish(void *store, void *upload, bool replace, lks_error *error);
void remote_discard(void *store, void *upload);

/* Like remote_stat, but it does not look for a folder. */
lks_status remote_describe(session *self, const char *path, lks_object_info *info,
                           lks_error *error);

/* store_revalidate_versions. */
void remote_revalidate_versions(session *self, const char *source);

/* The name in the range cache of one version of an object. `name` is NULL when out of memory. */
cached_object remote_cache_name(const session *self, const char *path, uint64_t size,
                                const char *version, arena *memory);

/* The failure for a success that is not the part that was asked for. */
lks_status fail_ignored_range(lks_error *error);

#endif
