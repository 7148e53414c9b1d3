/* Finding a table's current metadata file from its folder. Only a version hint says which that is:
 * the highest number may belong to a commit that its catalog never took. */
#ifndef LKS_TABLE_ICEBERG_POINTER_H
#define LKS_TABLE_ICEBERG_POINTER_H

#include "store/store.h"

bool iceberg_is_metadata_file(const char *path);

/* Reads `metadata/version-hint.text` under `root`. Leaves `*hint` NULL if there is none, and
 * empty if it holds no name. */
lks_status iceberg_read_hint(lks_store *store, const char *root, monitor *watch, arena *memory,
                             const char **hint, lks_error *error);

/* The path of the metadata file that a hint leads to. */
lks_status iceberg_follow_hint(lks_store *store, const char *root, const char *hint, monitor *watch,
                               arena *memory, const char **path, lks_error *error);

/* Fails, saying how the table at `root` can be opened. */
lks_status iceberg_refuse_folder(lks_store *store, const char *root, monitor *watch,
                                 lks_error *error);

#endif
