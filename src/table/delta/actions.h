/* The actions in one file of the log, and reading them from JSON. */
#ifndef LKS_TABLE_DELTA_ACTIONS_H
#define LKS_TABLE_DELTA_ACTIONS_H

#include "table/delta/commit_metrics.h"
#include "table/delta/log_files.h"
#include "table/listed/file_set.h"
#include "table/listed/spelling.h"
#include "text/json.h"

typedef struct file_action {
    listed_file file;
    lks_str partition; /* see partition_values.h */
    int64_t modified_millis;
    bool is_add;
    bool only_rearranges; /* its `dataChange` is false */
    struct file_action *next;
    struct file_action *next_on_path; /* for the replay */
} file_action;

typedef struct log_actions {
    file_action *first, *last;
    const json *protocol, *metadata;
    bool is_newest_first; /* of the file; the list is oldest first */
    scan_file *sidecars;
    size_t sidecar_count;
    int64_t line_count, change_file_count;

    /* From `commitInfo`. */
    const char *operation, *parameters;
    bool is_append;
    bool adopts_files;  /* see conversion.h */
    bool has_timestamp; /* an in-commit timestamp */
    int64_t timestamp_millis;
    commit_metrics promised;
} log_actions;

/* One thread's state. Zero it, then set `table` and perhaps `watch`. */
typedef struct action_reader {
    const lks_table *table;
    monitor *watch;
    arena added;   /* what the files of `add` actions point to */
    arena passing; /* the rest of the actions */
    json_reader json;
    buffer bytes;
    text_builder partition;
    path_speller speller;
} action_reader;

void action_reader_free(action_reader *reader);

/* Whether the table's rows can be read without that member of that kind of action. */
bool action_member_is_dispensable(lks_str kind, lks_str member);

/* Adds the actions of a commit, a compaction or a checkpoint in JSON. */
lks_status actions_read_file(action_reader *reader, const log_file *file, log_actions *actions,
                             lks_error *error);

/* Adds one action. One of a kind that readers need not know is ignored. */
lks_status actions_add(action_reader *reader, lks_str kind, const json *action,
                       log_actions *actions, lks_error *error);

/* Sets the path of `file` from the log's spelling of it. */
lks_status listed_file_set_path(listed_file *file, action_reader *reader, lks_str given,
                                arena *memory, lks_error *error);

/* Several files, read at once. */
typedef struct log_reading {
    const lks_table *table;
    const log_route *route;
    action_reader *readers; /* by worker */
    size_t width;
    log_actions *actions; /* by step */
} log_reading;

/* Free the reading even when this fails. */
lks_status log_reading_init(log_reading *reading, const lks_table *table, const log_route *route,
                            monitor *watch, lks_error *error);
void log_reading_free(log_reading *reading);

/* A loop_body that reads one step of a log_reading. */
lks_status log_read_step(void *reading, size_t step, size_t worker, lks_error *error);

#endif
