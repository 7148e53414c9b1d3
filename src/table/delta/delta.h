/* Opening a Delta table. Its *log* has a *commit* for each version: a JSON file of *actions*,
 * which add and remove data files or change the schema. A *checkpoint* is the sum of the commits
 * up to one version, in Parquet.
 *
 * log_files.h finds a way to the wanted version, and load.h *replays* it: a checkpoint or an
 * earlier snapshot, then the commits after that. The result is a list of files with their
 * statistics, which table/listed/ prunes. A file's *deletion vector* is loaded only if the file
 * is read. */
#ifndef LKS_TABLE_DELTA_DELTA_H
#define LKS_TABLE_DELTA_DELTA_H

#include "table/table.h"

/* A snapshot_opener for the version that the table's options ask for. Succeeds with NULL when
 * `table->path` holds no Delta log. */
lks_status delta_snapshot_open(lks_table *table, void *unused, monitor *watch, snapshot **result,
                               lks_error *error);

#endif
