/* Building the snapshot of one version from the log. */
#ifndef LKS_TABLE_DELTA_LOAD_H
#define LKS_TABLE_DELTA_LOAD_H

#include "table/delta/log_files.h"
#include "table/listed/listed.h"

typedef struct delta_snapshot {
    listed_snapshot listed;
    lks_table *table; /* borrowed */
    const json *protocol, *metadata;
    /* The token of this version's file in the log, which tells if the table has been replaced. */
    char anchor[LKS_TOKEN_SIZE];
    /* The checkpoint that it started from, by its first part; or -1 and "". */
    int64_t checkpoint_version;
    const char *checkpoint_path;
} delta_snapshot;

/* `state` as one of a Delta table, or NULL if it is of another kind. */
delta_snapshot *delta_snapshot_of(snapshot *state);

/* Starts from `earlier` if that is given, and otherwise from the newest checkpoint that works. */
lks_status delta_load(lks_table *table, const log_listing *listing, const delta_snapshot *earlier,
                      int64_t version, monitor *watch, delta_snapshot **result, lks_error *error);

/* What a snapshot of that version has as its anchor; empty if the listing has no such file. */
const char *delta_anchor(const log_listing *listing, int64_t version);

/* Whether a failure comes from the files that were tried, so that others may do better. */
bool delta_may_go_around(lks_status status);

/* The snapshot's `refresh`. */
lks_status delta_refresh(snapshot *state, monitor *watch, snapshot **result, lks_error *error);

/* Its `history`. */
lks_status delta_history(snapshot *state, uint64_t limit, monitor *watch, batch *rows,
                         lks_error *error);

#endif
