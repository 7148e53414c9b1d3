/* Blocking writes to a store. Each failure's message starts with the object's name. */
#ifndef LKS_STORE_UPLOAD_H
#define LKS_STORE_UPLOAD_H

#include "lakesift/value.h"
#include "store/store.h"

enum { READABLE_BY_OTHERS = 04 };

/* Follows the reason why a store cannot publish an object on condition that its name is free. */
#define SINGLE_WRITER_ADVICE                                                                 \
    "so two writers could overwrite each other's files and commits; if nothing else writes " \
    "there meanwhile, set the storage option single_writer=true"

/* Who may use a new local file. Zeroed, it leaves that to the umask. Other stores ignore it. */
typedef struct store_access {
    bool is_limited;
    unsigned mode;        /* Unix permissions */
    uint32_t user, group; /* taken as far as the process may */
} store_access;

/* Narrows `access` to those who can read the file at `path`, coming by the folders below `root`,
 * which may be NULL. A file that is not there narrows nothing. */
lks_status store_access_narrow(store_access *access, const lks_store *store, const char *root,
                               const char *path, lks_error *error);

/* The store's `create`, for a file that has `access`, which is optional, from its first byte on.
 * Like the operations that follow it, this needs an `error`, and leaves the object's name to the
 * caller. */
lks_status store_upload_create(const lks_store *store, const char *path, const store_access *access,
                               void **upload, lks_error *error);

/* Publishes a whole object. `access` is optional. */
lks_status store_write_all(const lks_store *store, const char *path, lks_bytes bytes, bool replace,
                           const store_access *access, lks_error *error);

/* Removes an object or an empty folder. Since S3 does not say whether there was one, neither does
 * this. */
lks_status store_remove(const lks_store *store, const char *path, lks_error *error);

#endif
