/* Opening an Iceberg table.
 *
 * A *metadata file* holds the table's schemas, partition specs and snapshots. A snapshot's
 * *manifest list* names its *manifests*, with a summary of the partitions in each, and a manifest
 * lists data files or delete files, with their bounds. Opening reads the first two. Each query
 * reads the manifests that their summaries do not rule out, on all threads, and keeps only the
 * files that it needs; the context's cache holds manifests for later queries. */
#ifndef LKS_TABLE_ICEBERG_ICEBERG_H
#define LKS_TABLE_ICEBERG_ICEBERG_H

#include "table/iceberg/pointer.h"
#include "table/table.h"

/* Whether `table->path` is a folder with a version hint that the credentials reach. */
lks_status iceberg_has_version_hint(const lks_table *table, monitor *watch, bool *has_hint,
                                    lks_error *error);

/* The snapshot that the table's options ask for. `table->path` is a metadata file, or a folder with
 * a version hint. */
lks_status iceberg_snapshot_open(lks_table *table, monitor *watch, snapshot **result,
                                 lks_error *error);

bool snapshot_is_iceberg(const snapshot *state);

/* lks_table_open, with `options->catalog` set. */
lks_status iceberg_open_in_catalog(lks_table **table, const char *name,
                                   const lks_table_options *options, lks_error *error);

#endif
