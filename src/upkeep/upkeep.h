/* Deleting rows, merging files and vacuuming. Each is a write that brings no rows of its own: it
 * opens the table's committer, chooses from the latest snapshot, and commits what it has taken. If
 * another write has changed the same files meanwhile, it starts again. */
#ifndef LKS_UPKEEP_UPKEEP_H
#define LKS_UPKEEP_UPKEEP_H

#include "lakesift/upkeep.h"
#include "query/plan.h"
#include "writer/removal.h"

/* One attempt. */
typedef struct upkeep {
    query_run *run; /* it is never planned, and lends its filter, clock and monitor */
    const lks_upkeep_options *options;
    removal old_rows; /* with the files that pruning leaves */
} upkeep;

/* Takes files, and writes those that replace them. */
typedef lks_status (*upkeep_step)(upkeep *self, lks_error *error);

lks_status upkeep_run(lks_query *query, replacing_reason reason, upkeep_step step,
                      const lks_upkeep_options *options, lks_write_stats *stats, lks_error *error);

#endif
