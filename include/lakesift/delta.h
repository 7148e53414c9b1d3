/* Tables with versions. lks_table_open opens a Delta table when the folder has a `_delta_log`, and
 * an Iceberg table by its metadata file, its version hint or its catalog. */
#ifndef LAKESIFT_DELTA_H
#define LAKESIFT_DELTA_H

#include "lakesift/table.h"

/* The version of the table's current snapshot, which for Iceberg is its id. It is -1 for NULL, for
 * an Iceberg table with no snapshot yet, and for any other kind of table. */
LKS_API int64_t lks_table_version(lks_table *table);

/* The id of the schema that an Iceberg table is read with. It can change with no new snapshot, and
 * tells a column from an earlier one of its name. It is -1 for NULL and any other kind of table. */
LKS_API int32_t lks_table_schema_id(lks_table *table);

/* The commits that the log still holds, from the snapshot's version backwards: at most `limit` of
 * them, or all for 0. The stream has a row for each, and may outlive the table:
 *
 *     version                     int64
 *     timestamp                   the time that `as_of` goes by, in milliseconds, UTC
 *     operation                   string, such as WRITE or MERGE, or null
 *     parameters                  string: a JSON object, or null
 *     files_added, files_removed  int64
 *     rows_added, rows_removed    int64: of those files, less their deleted rows; null if unknown
 *
 * For Iceberg, these are the snapshot and its ancestors, and the figures are their summaries'.
 * Any other kind of table fails with LKS_ERROR_ARGUMENT. */
LKS_API lks_status lks_table_history(lks_table *table, uint64_t limit,
                                     struct ArrowArrayStream *stream, lks_error *error);

#endif
