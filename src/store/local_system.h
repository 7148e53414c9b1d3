/* The system calls behind the local store. Paths are UTF-8, and a message gives the cause alone. */
#ifndef LKS_STORE_LOCAL_SYSTEM_H
#define LKS_STORE_LOCAL_SYSTEM_H

#include "store/upload.h"

typedef intptr_t file_handle;

typedef enum { ENTRY_FILE, ENTRY_FOLDER, ENTRY_SPECIAL, ENTRY_GONE } entry_kind;

typedef struct file_state {
    entry_kind kind;
    bool may_be_link; /* in a listing */
    uint64_t device, number, size, links;
    int64_t modified_nanos, changed_nanos; /* of the content, and of anything about the file */
} file_state;

lks_status path_describe(const char *path, file_state *state, lks_error *error);

/* path_describe for paths that all start with `folder`, which is empty or ends in a slash. */
lks_status paths_describe(const char *folder, const char *const *paths, size_t count,
                          file_state *states, lks_error *error);

/* The absolute path, with `/` between its parts and no link among them. Free it with `free`. */
lks_status path_resolve_links(const char *path, char **real, lks_error *error);

/* The permissions and owners of a file or a folder. Where they do not tell who may read it, as on
 * Windows, `access` is zeroed. */
lks_status path_access(const char *path, store_access *access, lks_error *error);

/* Removes a file or an empty folder. */
lks_status path_remove(const char *path, lks_error *error);

/* Atomic. Without `replace` an existing `to` is LKS_ERROR_EXISTS, and a file system that cannot
 * promise that is LKS_ERROR_UNSUPPORTED. */
lks_status path_rename(const char *from, const char *to, bool replace, lks_error *error);

/* Of a folder, `state` may hold only the kind. */
typedef lks_status (*entry_visitor)(const void *argument, const char *name, const file_state *state,
                                    lks_error *error);

/* Visits the entries whose names come after `start_after`. Links are followed, and a broken one is
 * a file that will not open. One that goes meanwhile may be visited as ENTRY_GONE. */
lks_status folder_visit(const char *path, const char *start_after, entry_visitor visit,
                        const void *argument, lks_error *error);

/* Fails with LKS_ERROR_EXISTS, or LKS_ERROR_NOT_FOUND when the parent is missing. */
lks_status folder_create(const char *path, lks_error *error);
lks_status folder_sync(const char *path, lks_error *error);

/* Never waits, as opening a pipe would. */
lks_status file_open(const char *path, file_handle *file, lks_error *error);
lks_status file_describe(file_handle file, file_state *state, lks_error *error);

/* Whether the file's number was made up by this machine's mount, as those of FUSE are. */
bool file_has_local_number(file_handle file);

/* Reads at least one byte, except at the end of the file. Threads may share a handle. */
lks_status file_read_some(file_handle file, void *into, size_t size, uint64_t offset, size_t *count,
                          lks_error *error);

/* Fails like folder_create. */
lks_status file_create(const char *path, const store_access *access, file_handle *file,
                       lks_error *error);
lks_status file_write_some(file_handle file, const void *data, size_t size, size_t *count,
                           lks_error *error);

/* A hint that these bytes can go to the disk now. */
void file_start_sync(file_handle file, uint64_t offset, uint64_t size);
lks_status file_sync(file_handle file, lks_error *error);
void file_close(file_handle file);

/* Some file systems, such as NFS, report a failed write only here. */
lks_status file_close_written(file_handle file, lks_error *error);

#endif
