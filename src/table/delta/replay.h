/* Applying `add` and `remove` actions to a snapshot's files. */
#ifndef LKS_TABLE_DELTA_REPLAY_H
#define LKS_TABLE_DELTA_REPLAY_H

#include "table/delta/actions.h"
#include "table/listed/listed.h"

/* The actions on each path, in the log's order. A zeroed replay is empty. */
typedef struct replay {
    text_index paths;
    struct path_actions *by_path;
    arena scratch;
    path_speller speller;
} replay;

void replay_free(replay *changes);

/* Adds the actions, which must outlive the replay. */
lks_status replay_add(replay *changes, const log_actions *actions, lks_error *error);

/* Adds an `add` action for each file of an earlier snapshot's recent layer. What those point to is
 * copied to `memory`. */
lks_status replay_add_files(replay *changes, const file_set *files, arena *memory,
                            lks_error *error);

/* Marks the files of `base` that the actions remove or replace. The marks live in `memory`. */
lks_status replay_mark_removed(replay *changes, file_layer *base, arena *memory, lks_error *error);

/* Adds the files that the actions leave in the table. */
lks_status replay_collect(replay *changes, file_set *files, lks_error *error);

#endif
