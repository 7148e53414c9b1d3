/* Writing a classic checkpoint: one Parquet file with a row for each action of a snapshot. */
#ifndef LKS_TABLE_DELTA_WRITE_CHECKPOINT_FILE_H
#define LKS_TABLE_DELTA_WRITE_CHECKPOINT_FILE_H

#include "table/delta/load.h"
#include "table/delta/write/settings.h"

/* Then points `_last_checkpoint` at it. One that another writer has made is no failure. */
lks_status checkpoint_write(const delta_snapshot *state, const table_settings *settings,
                            const store_access *access, lks_error *error);

#endif
