/* Folders and files that only the user may read, for caches. */
#ifndef LKS_BASE_OS_FOLDER_H
#define LKS_BASE_OS_FOLDER_H

#include "base/arena.h"

#include <stdio.h>

/* Makes or finds the user's own folder inside `parent`, which is made too if need be. It fails if
 * that folder is a link, belongs to someone else, or is open to others. On Windows it has the
 * permissions of `parent`. */
lks_status os_private_folder(const char *parent, arena *memory, const char **path,
                             lks_error *error);

/* A new file for writing, or NULL. */
FILE *os_create_private(const char *path);

/* Renames, in place of any file at `to`. */
bool os_replace(const char *from, const char *to);

/* Sets a file's time to now. */
void os_touch(const char *path);
bool os_measure_file(const char *path, uint64_t *size, int64_t *modified_nanos);

#endif
