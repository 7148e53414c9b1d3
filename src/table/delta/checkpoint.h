/* Checkpoints: classic, in several parts, or V2 with sidecars. Parquet is read by the scan. */
#ifndef LKS_TABLE_DELTA_CHECKPOINT_H
#define LKS_TABLE_DELTA_CHECKPOINT_H

#include "table/delta/actions.h"

/* The files that Parquet parts list go to `*files`, which the caller releases even on failure. All
 * else goes to `actions`. */
lks_status checkpoint_read(action_reader *reader, log_files parts, file_set **files,
                           log_actions *actions, lks_error *error);

/* The `read_statistics` of that set. It goes back to the checkpoint for them. */
lks_status checkpoint_read_statistics(file_set *files, statistics_work *work, lks_error *error);

#endif
