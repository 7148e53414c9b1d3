#include "store/cloud/cloud.h"

#include "store/cloud/session.h"

#include <stdlib.h>
#include <strings.h>

#define PIN_CACHE_SIZE (64 * MIB)

typedef struct cloud_store {
    remote_config config;
    session *_Atomic current;
} cloud_store;

static void free_session(session *self)
{
    client_free(self->runner);
    range_cache_free(self->ranges);
    cache_free(self->pins);
    free(self);
}

static lks_status new_session(const remote_config *config, session **result, lks_error *error)
{
    session *self = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    self->process_id = os_process_id();
    self->config = config;
    if (config->context) {
        context_enter(config->context);
        self->room.pool = config->context->memory;
    }
    self->ranges = range_cache_new(config->context, config->cache_size, config->cache_folder,
                                   config->cache_folder_size);
    self->pins = cache_new(PIN_CACHE_SIZE);
    lks_status status =
        self->ranges && self->pins ? client_new(config, &self->runner, error) : FAIL_MEMORY(error);
    if (status == LKS_OK)
        *result = self;
    else
        free_session(self);
    return status;
}

static bool is_ours(const session *candidate)
{
    return candidate && candidate->process_id == os_process_id();
}

/* A forked child leaves its parent's session untouched: the thread is gone, the locks may be held,
 * and closing a TLS connection would close it for the parent too. */
static lks_status enter(cloud_store *self, session **result, lks_error *error)
{
    session *seen = *result = self->current;
    if (is_ours(seen))
        return LKS_OK;
    TRY(new_session(&self->config, result, error));
    if (!atomic_compare_exchange_strong(&self->current, &seen, *result)) {
        free_session(*result);
        *result = seen;
    }
    return LKS_OK;
}

static lks_status stat_path(void *self, const char *path, lks_object_info *info, lks_error *error)
{
    session *remote;
    TRY(enter(self, &remote, error));
    return remote_stat(remote, path, info, error);
}

static lks_status list_folder(void *self, const lks_list_request *request, lks_error *error)
{
    session *remote;
    TRY(enter(self, &remote, error));
    return remote_list(remote, request, error);
}

static lks_status open_object(void *self, const char *path, lks_object_info *info, void **object,
                              lks_error *error)
{
    session *remote;
    TRY(enter(self, &remote, error));
    return remote_open(remote, path, info, object, error);
}

static void read_ranges(void *self, void *object, lks_read_request *request)
{
    session *remote;
    lks_status status = enter(self, &remote, request->error);
    if (status == LKS_OK)
        remote_read(remote, object, request);
    else
        request->done(request, status);
}

static void cancel_read(void *self, lks_read_request *request)
{
    session *remote = ((cloud_store *)self)->current;
    if (is_ours(remote))
        client_cancel(remote->runner, request);
}

static lks_status create_upload(void *self, const char *path, void **upload, lks_error *error)
{
    session *remote;
    TRY(enter(self, &remote, error));
    return remote_create(remote, path, upload, error);
}

static lks_status remove_object(void *self, const char *path, lks_error *error)
{
    if (*path == '\0')
        return FAIL(error, LKS_ERROR_ARGUMENT, "an object needs a name");
    session *remote;
    TRY(enter(self, &remote, error));
    call work = {.request = {.method = "DELETE", .key = path}};
    lks_status status = call_run(remote->runner, &work, error);
    text_free(&work.reply.text);
    return status == LKS_ERROR_NOT_FOUND && work.failures > 0 ? LKS_OK : status;
}

static void destroy_store(void *argument)
{
    cloud_store *self = argument;
    if (is_ours(self->current))
        free_session(self->current);
    remote_config_free(&self->config);
    free(self);
}

static lks_store_operations operations_for(service_kind kind)
{
    lks_store_operations operations = {.stat = stat_path,
                                       .list = list_folder,
                                       .open = open_object,
                                       .read = read_ranges,
                                       .cancel = cancel_read,
                                       .close = remote_close,
                                       .destroy = destroy_store,
                                       .is_remote = true};
    if (kind != SERVICE_WEB) {
        operations.create = create_upload;
        operations.append = remote_append;
        operations.publish = remote_publish;
        operations.discard = remote_discard;
        operations.remove = remove_object;
    }
    return operations;
}

lks_status cloud_open(lks_store **store, const char **path, const char *uri,
                      const lks_store_options *options, lks_error *error)
{
    cloud_store *self = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    lks_status status = remote_config_load(&self->config, uri, options, error);
    if (status != LKS_OK) {
        destroy_store(self);
        return status;
    }
    lks_store_operations operations = operations_for(self->config.uri.kind);
    TRY(lks_store_open(store, &operations, self, error));
    self->config.store = *store;
    (*store)->label = self->config.uri.label;
    (*store)->watches_calls = true;
    *path = self->config.uri.path;
    return LKS_OK;
}

static const remote_config *config_of(const lks_store *store)
{
    return store->operations.destroy == destroy_store ? &((cloud_store *)store->self)->config
                                                      : NULL;
}

static bool same_text(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

static bool holds(const remote_config *config, const address *other)
{
    const address *own = &config->uri;
    if (other->kind != own->kind)
        return false;
    if (own->kind == SERVICE_WEB) /* a query may be what chooses the file */
        return same_text(own->origin, other->origin) && same_text(own->query, other->query) &&
               same_text(own->user, other->user);
    const char *account = config->place.account;
    return same_text(own->container, other->container) &&
           (!other->account || (account && strcasecmp(account, other->account) == 0));
}

lks_status cloud_locate(const lks_store *store, const char *uri, uri_spelling spelling,
                        arena *memory, const char **path, lks_error *error)
{
    *path = NULL;
    const remote_config *config = config_of(store);
    address other;
    lks_status status =
        config ? address_parse(uri, spelling, memory, &other, NULL) : LKS_ERROR_DENIED;
    if (status == LKS_ERROR_MEMORY)
        return FAIL_MEMORY(error);
    if (status == LKS_OK && holds(config, &other))
        *path = other.path;
    return LKS_OK;
}

bool cloud_encodes_paths(const lks_store *store)
{
    const remote_config *config = config_of(store);
    return config && config->uri.kind != SERVICE_WEB && strncmp(store->label, "http", 4) == 0;
}

void store_revalidate_versions(lks_store *store, const char *source)
{
    session *remote = NULL;
    if (config_of(store) && enter(store->self, &remote, NULL) == LKS_OK)
        remote_revalidate_versions(remote, source);
}

bool lks_has_object_stores(void)
{
    return true;
}
