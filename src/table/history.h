/* The rows of a table's history, which a snapshot's `history` operation fills in. */
#ifndef LKS_TABLE_HISTORY_H
#define LKS_TABLE_HISTORY_H

#include "table/snapshot.h"

/* A row of lks_table_history. Texts may be absent, and counts of rows COUNT_UNKNOWN. */
typedef struct history_row {
    int64_t version, millis;
    lks_str operation, parameters;
    int64_t files_added, files_removed, rows_added, rows_removed;
} history_row;

lks_status history_add_row(batch *rows, const history_row *commit, lks_error *error);

#endif
