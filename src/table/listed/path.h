/* The paths in a log or a catalog: resolving them, and putting them in order. */
#ifndef LKS_TABLE_LISTED_PATH_H
#define LKS_TABLE_LISTED_PATH_H

#include "store/resolve.h"

enum { MAX_LISTED_PATH = 8192 };

/* `name` under `folder`, or NULL when out of memory. */
char *path_in_folder(const char *folder, lks_str name, arena *memory);

/* The path in `store` of `given`, which is absolute or relative to `folder`. One that lies in
 * another store is LKS_ERROR_DENIED. */
lks_status path_resolve(const lks_store *store, const char *folder, lks_str given,
                        uri_spelling spelling, arena *memory, const char **path, lks_error *error);

/* Sorts structs of `size` bytes by their first member, a path, in byte order. */
lks_status path_sort(void *items, size_t count, size_t size, lks_error *error);

#endif
