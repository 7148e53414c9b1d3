/* Decoding a manifest's records. */
#ifndef LKS_TABLE_ICEBERG_ENTRY_READER_H
#define LKS_TABLE_ICEBERG_ENTRY_READER_H

#include "table/iceberg/manifest.h"

/* Adds the live entries of an open file to `list`. */
lks_status entries_read(container *file, const manifest_ref *ref, const column_set *columns,
                        monitor *watch, manifest *list, lks_error *error);

#endif
