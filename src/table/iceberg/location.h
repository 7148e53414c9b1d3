/* Where the files that metadata names are now. Its paths are absolute, and not percent-encoded.
 * Those under the table's recorded location are taken from wherever the table was found. Any other
 * must be in the same store. */
#ifndef LKS_TABLE_ICEBERG_LOCATION_H
#define LKS_TABLE_ICEBERG_LOCATION_H

#include "lakesift/value.h"
#include "store/store.h"

typedef struct table_location {
    lks_store *store;
    const char *recorded; /* as the metadata has it */
    const char *root;     /* where that is in the store, or NULL if it is not there */
} table_location;

/* `found_in` is the folder of the metadata file that was read, and `written_in` a file that the
 * metadata records as being in that same folder. Without them, the table has not moved. */
lks_status location_init(table_location *self, lks_store *store, lks_str recorded,
                         const char *found_in, lks_str written_in, arena *memory, lks_error *error);

/* The path in the store of a recorded one. If it lies in another, LKS_ERROR_DENIED. */
lks_status location_resolve(const table_location *self, const char *recorded, arena *memory,
                            const char **path, lks_error *error);

/* A copy of a recorded path, which is checked. */
lks_status location_keep_path(lks_str given, arena *memory, const char **path, lks_error *error);

#endif
