#include "store/upload.h"

#include "store/local.h"

/* A caller's store may fail without a message. */
static lks_status report(const lks_store *store, const char *path, lks_status status,
                         const lks_error *cause, lks_error *error)
{
    if (status != LKS_OK)
        (void)lks_error_set(error, status, cause->message[0] ? cause->message : NULL);
    return store_blame(store, path, status, error);
}

lks_status store_access_narrow(store_access *access, const lks_store *store, const char *root,
                               const char *path, lks_error *error)
{
    if (!store_is_local(store))
        return LKS_OK;
    lks_status status = local_narrow_access(access, root, path, error);
    return status == LKS_ERROR_NOT_FOUND ? LKS_OK : store_blame(store, path, status, error);
}

lks_status store_upload_create(const lks_store *store, const char *path, const store_access *access,
                               void **upload, lks_error *error)
{
    if (!store->operations.create)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "this store cannot be written to");
    if (access && access->is_limited && store_is_local(store))
        return local_create_upload(path, access, upload, error);
    return store->operations.create(store->self, path, upload, error);
}

static lks_status write_all(const lks_store *store, const char *path, lks_bytes bytes, bool replace,
                            const store_access *access, lks_error *cause)
{
    const lks_store_operations *calls = &store->operations;
    void *upload;
    TRY(store_upload_create(store, path, access, &upload, cause));
    lks_status status =
        bytes.size > 0 ? calls->append(store->self, upload, bytes.data, bytes.size, cause) : LKS_OK;
    if (status == LKS_OK)
        return calls->publish(store->self, upload, replace, cause);
    calls->discard(store->self, upload);
    return status;
}

lks_status store_write_all(const lks_store *store, const char *path, lks_bytes bytes, bool replace,
                           const store_access *access, lks_error *error)
{
    lks_error cause = {0};
    lks_status status = write_all(store, path, bytes, replace, access, &cause);
    return report(store, path, status, &cause, error);
}

lks_status store_remove(const lks_store *store, const char *path, lks_error *error)
{
    lks_error cause = {0};
    lks_status status = store->operations.remove(store->self, path, &cause);
    if (status == LKS_ERROR_NOT_FOUND)
        return LKS_OK;
    return report(store, path, status, &cause, error);
}
