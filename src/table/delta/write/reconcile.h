/* The actions that make up a snapshot, each with all of its members.
 *
 * A snapshot keeps only what queries need, which is too little to write a checkpoint, to spell a
 * `remove` as the log spells its `add`, or to vacuum. So this reads the same files of the log
 * again, the newest first, and passes on the first action that it meets for each thing. The
 * snapshot alone says which files are in the table, so that a writer can never disagree with the
 * reader. Memory grows with the number of files, but not with their statistics. */
#ifndef LKS_TABLE_DELTA_WRITE_RECONCILE_H
#define LKS_TABLE_DELTA_WRITE_RECONCILE_H

#include "table/delta/load.h"
#include "table/delta/write/action_columns.h"

typedef struct reconciled_action {
    action_kind kind;
    const json *members;
    const char *path; /* of an `add` or a `remove`, as the snapshot would spell it */
} reconciled_action;

typedef struct reconcile_request {
    const delta_snapshot *state;
    /* By kind: the members to read from a checkpoint, or NULL if the kind is not wanted. */
    const field *columns[ACTION_CHECKPOINT];
    /* The action lives for the length of the call. */
    lks_status (*visit)(void *argument, const reconciled_action *action, lks_error *error);
    void *argument;
    monitor *watch; /* optional */
} reconcile_request;

lks_status reconcile_actions(const reconcile_request *request, lks_error *error);

#endif
