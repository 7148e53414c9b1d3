/* What a table's protocol and properties ask of a writer. */
#ifndef LKS_TABLE_DELTA_WRITE_SETTINGS_H
#define LKS_TABLE_DELTA_WRITE_SETTINGS_H

#include "table/committer.h"
#include "text/json.h"

#define FILE_RETENTION "delta.deletedFileRetentionDuration"
#define LOG_RETENTION "delta.logRetentionDuration"
#define DAY_MILLIS INT64_C(86400000)
#define USUAL_FILE_RETENTION (7 * DAY_MILLIS)

/* It borrows from the metadata. */
typedef struct table_settings {
    bool is_append_only, has_change_feed, stamps_commits;
    bool is_serializable; /* even an append conflicts with a write that would have taken its rows */
    bool has_v2_checkpoints, has_json_statistics, has_typed_statistics;
    bool cleans_log;
    int64_t checkpoint_interval;
    int64_t measured_leaf_count;           /* the first so many get statistics; negative is all */
    lks_str measured_columns;              /* or these do, if it has data */
    int64_t file_retention, log_retention; /* milliseconds; negative if it cannot be understood */
    const char *compression;               /* as lks_write_options names it, or NULL */
} table_settings;

/* Fails, naming it, if the table needs a writer feature that is not honoured. */
lks_status settings_read(const json *protocol, const json *metadata, table_settings *settings,
                         lks_error *error);

/* Fails unless a new table may be given that property. */
lks_status settings_check_property(lks_key_value property, lks_error *error);

/* The table's CHECK constraints and invariants. Fails if it has one that cannot be checked as Spark
 * would, or a column that a writer must fill in. `columns` are those that the rows have. */
lks_status settings_read_rules(const json *metadata, const field *columns, arena *memory,
                               const row_rule **rules, size_t *count, lks_error *error);

#endif
