/* Going through all that lies below a folder, and removing files there. */
#ifndef LKS_TABLE_FILE_WALK_H
#define LKS_TABLE_FILE_WALK_H

#include "table/paths.h"

/* Calls `visit` with each file's path from `root`, which need not exist, and perhaps with folders.
 * It follows no link to a folder, and may leave out what is in hidden ones, but for Delta's change
 * data. A failure of `visit` ends the walk. */
lks_status walk_files(lks_store *store, const char *root, lks_list_callback visit, void *argument,
                      monitor *watch, lks_error *error);

/* Whether a listing of a table would pass over the file, or over a folder on the way to it. */
bool path_is_hidden(const char *path);

/* Removes files, on many threads, and the folders below `root` that this leaves empty. */
lks_status remove_files_below(const lks_context *context, lks_store *store, const char *root,
                              path_list paths, lks_error *error);

/* Returns whether there was an empty folder to remove. Remote stores have none. */
bool remove_empty_folder(lks_store *store, const char *path);

#endif
