/* Opening a Delta table. */
#ifndef LKS_TABLE_DELTA_DELTA_H
#define LKS_TABLE_DELTA_DELTA_H

#include "table/table.h"

/* A snapshot_opener for the version that the table's options ask for. Succeeds with NULL when
 * `table->path` holds no Delta log. */
lks_status delta_snapshot_open(lks_table *table, void *unused, monitor *watch, snapshot **result,
                               lks_error *error);

#endif
