/* Paths in a store, and lists of them. */
#ifndef LKS_TABLE_PATHS_H
#define LKS_TABLE_PATHS_H

#include "base/arena.h"
#include "store/store.h"

/* The folder, under a table's own, for what lakesift keeps beside the data. */
#define LAKESIFT_FOLDER "_lakesift"
#define INDEX_FOLDER "indexes" /* in that; a file's is its name, a dot and this */

/* `name` within `folder`, which may be "" or end in a slash. NULL when out of memory. */
char *path_join(const char *folder, const char *name, arena *memory);

/* The folder that holds `path`, which is "" at the top. NULL when out of memory. */
char *path_folder(const char *path, arena *memory);

/* What follows the last slash. */
const char *path_name(const char *path);

/* The part of `path` below `folder`, or NULL if it lies elsewhere. */
const char *path_below(const char *folder, const char *path);

/* Whether each part of `path` is a `key=value` name. */
bool path_is_all_partitions(const char *path);

/* Where a local path leads, from the root and with no link, `.` or `..`. It need not exist. A path
 * in any other store stays as it is. NULL, given or returned, is for lack of memory. */
const char *path_real(const lks_store *store, const char *path, arena *memory);

/* What follows `prefix` in `text`, or NULL. */
static inline const char *text_after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

typedef struct path_list {
    const char **items;
    size_t count;
} path_list;

/* Borrows `path`. NULL, as a failed path_join gives, is LKS_ERROR_MEMORY. */
lks_status path_list_add(path_list *list, const char *path, arena *memory, lks_error *error);
void path_list_sort(path_list list);
bool path_list_has(path_list sorted, const char *path);

#endif
