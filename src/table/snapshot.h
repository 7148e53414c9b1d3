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
    int64_t version;      /* Delta's, or -1 */
    const char *table_id; /* Delta's, or NULL */
};

#endif
