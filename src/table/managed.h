/* Folders that a log manages. Such a folder also holds files that are not in its table: removed
 * ones, and those of writes that never committed. So its files are read through the log or not at
 * all, and are never written as plain Parquet.
 *
 * A *marker* is the subfolder by which a format is known. It covers all below the folder that holds
 * it, except hidden folders, which every format leaves to others. Callers search upwards from where
 * they start, and check each entry that they list on the way down. */
#ifndef LKS_TABLE_MANAGED_H
#define LKS_TABLE_MANAGED_H

#include "lakesift/value.h"
#include "store/store.h"

#define DELTA_LOG_FOLDER "_delta_log"
#define ICEBERG_FOLDER "metadata"

/* What a refusal advises. */
typedef enum { MANAGED_FOR_READING, MANAGED_FOR_WRITING } managed_use;

typedef struct managed_check {
    const lks_context *context;
    lks_store *store;
    managed_use use;
    monitor *watch; /* optional */
} managed_check;

/* Fails, naming the format, if a log manages `folder`, which need not exist, or one above it. A
 * local path is followed both as it is written and as its links lead. Folders that the credentials
 * do not reach are taken to be plain. A remote store is asked about all at once. */
lks_status managed_check_folder(const managed_check *check, const char *folder, lks_error *error);

/* Fails, naming the format, if an entry that a listing of `folder` gave shows a managed table there
 * or below. `name` may be a path, as in a recursive listing. A folder called `metadata` is itself
 * listed to see whose it is; nothing else costs a request. */
lks_status managed_check_entry(const managed_check *check, const char *folder, const char *name,
                               bool is_folder, lks_error *error);

/* Whether a folder of this name may be a marker. */
bool managed_may_be_marker(lks_str name);

typedef struct managed_table {
    const struct table_format *format; /* NULL if none was found */
    const char *root;
    const char *below; /* the way from `root` down to the folder that the search began at */
} managed_table;

/* The nearest managed table above any of `folders`, whose own markers are left to their listing.
 * The result lives in `memory`. */
lks_status managed_find_above(const managed_check *check, const char *const *folders, size_t count,
                              arena *memory, managed_table *found, lks_error *error);

/* The same for one folder, whose own markers count too. */
lks_status managed_find(const managed_check *check, const char *folder, arena *memory,
                        managed_table *found, lks_error *error);

/* Whether the search began at a Delta table's own folder. */
bool managed_is_delta_table(const managed_table *found);

/* Whether the search began at a `key=value` folder of a Delta table, at any depth. */
bool managed_is_delta_partition(const managed_table *found);

/* The refusal of what was found, or LKS_OK if nothing was. */
lks_status managed_refuse(const managed_check *check, const managed_table *found, lks_error *error);

#endif
