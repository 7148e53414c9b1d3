/* One consistent state of a table: its files, and what is known of them without opening any. Each
 * kind of table embeds this struct. A snapshot may be used from many threads. */
#ifndef LKS_TABLE_SNAPSHOT_H
#define LKS_TABLE_SNAPSHOT_H

#include "lakesift/table.h"
#include "scan/scan.h"

typedef struct snapshot snapshot;

typedef struct file_choice {
    const predicate *filter; /* bound to the snapshot's schema, perhaps with unknown leaves */
    const column_set *columns;
    unsigned disabled_stages;
    bool wants_row_counts;               /* the query may be answered from `scan_file.row_count` */
    monitor *watch;                      /* gets the total of files, those skipped, and warnings */
    bool only_first;                     /* a hint: the first such file is enough */
    const predicate *filter_in_any_case; /* for file_choice_note_case, or NULL */
} file_choice;

/* Call for a partition that `filter` ruled out: warns if letter case alone did it. */
void file_choice_note_case(const file_choice *choice, const bounds *by_slot);

struct table_request;

typedef struct file_list {
    scan_file *items;
    size_t count;
} file_list;

typedef struct described_files {
    file_list files;
    /* What the table says of one of the columns in the file at that place. */
    const struct file_bounds *(*cell_of)(const void *argument, size_t place, size_t column);
    const void *argument;
} described_files;

typedef struct snapshot_operations {
    /* The files that may hold a match, in path order. The list lives in `memory`, and may point
     * into the snapshot. */
    lks_status (*choose_files)(snapshot *self, const file_choice *choice, arena *memory,
                               file_list *files, lks_error *error);
    /* A reference to the table's current state, which may be `self`. */
    lks_status (*refresh)(snapshot *self, monitor *watch, snapshot **result, lks_error *error);
    /* Optional, for a table that is explored as queries need it. Gives a view of the same state
     * whose schema and files are known well enough for `request`. */
    lks_status (*explore)(snapshot *self, const struct table_request *request, snapshot **view,
                          lks_error *error);
    /* Optional, for a table that knows its files' bounds. choose_files, with each file's row count
     * and its bounds of `columns`, which pass column_has_statistics. */
    lks_status (*describe_files)(snapshot *self, const file_choice *choice,
                                 const column_set *columns, arena *memory, described_files *result,
                                 lks_error *error);
    /* Optional. Gives history_add_row the commits that led here, the newest first: at most `limit`,
     * or all for 0. */
    lks_status (*history)(snapshot *self, uint64_t limit, monitor *watch, batch *rows,
                          lks_error *error);
} snapshot_operations;

struct snapshot {
    shared head;
    const snapshot_operations *operations;
    file_source source; /* borrowed from the table, which outlives its snapshots */
    const char *root;   /* the table's folder in the store, or NULL if it has none */

    /* The partition columns and, when complete, the data columns too. Otherwise those are the
     * union of the chosen files' own. */
    const field *schema;
    bool schema_is_complete;
    /* Optional: a struct of partition keys that are derived from columns, and are not columns. */
    const field *hidden_keys;

    bool prunes_by_bounds;    /* choosing again with a narrower filter is cheap, and may pay */
    bool files_are_immutable; /* a path and a size stand for one content */
    bool has_version;
    int64_t version;      /* Delta's version, or Iceberg's snapshot id, which may be negative */
    const char *table_id; /* optional: differs for a table that was made anew */
};

/* The struct whose ORIGIN_PARTITION children describe each file's `partition_values`. */
static inline const field *snapshot_partition_keys(const snapshot *state)
{
    return state->hidden_keys ? state->hidden_keys : state->schema;
}

#endif
