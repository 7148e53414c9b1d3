/* What the library knows of the local store beyond its operations. */
#ifndef LKS_STORE_LOCAL_H
#define LKS_STORE_LOCAL_H

#include "store/upload.h"

bool store_is_local(const lks_store *store);

/* Rewrites a local path in place, so that `/` alone separates its parts. */
void local_path_normalize(char *path);

/* Whether a folder that a listing gave may be a link. */
bool local_may_be_link(const lks_object_info *listed);

/* Lists a small folder as it was at one instant. A file that goes before it can be described is
 * still reported, as one of a byte. */
lks_status local_list_at_once(const lks_list_request *request, lks_error *error);

enum { LOCAL_BATCH = 32 };

/* Whether each of up to LOCAL_BATCH files is still there, and of that version. It is quickest for
 * neighbours. */
bool local_files_are_unchanged(const char *const *paths, const char *const *versions, size_t count);

/* Behind store_access_narrow and store_upload_create. */
lks_status local_narrow_access(store_access *access, const char *root, const char *path,
                               lks_error *error);
lks_status local_create_upload(const char *path, const store_access *access, void **result,
                               lks_error *error);

/* Whether a name is that of an upload's hidden file, and its writer will never publish it. */
bool local_upload_is_abandoned(const char *name, const lks_object_info *info);

/* Adds the operations that write. */
void local_add_writing(lks_store_operations *operations);

#endif
