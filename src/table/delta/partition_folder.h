/* A Delta table that was opened by the folder of one partition, such as `sales/year=2024`. The
 * folder's names give values, and the log says which files have them, wherever those files lie. */
#ifndef LKS_TABLE_DELTA_PARTITION_FOLDER_H
#define LKS_TABLE_DELTA_PARTITION_FOLDER_H

#include "table/listed/listed.h"
#include "table/table.h"

/* Narrows a snapshot that is not shared yet to `table->partition_names`, if there are any. */
lks_status partition_folder_select(const lks_table *table, listed_snapshot *state,
                                   lks_error *error);

#endif
