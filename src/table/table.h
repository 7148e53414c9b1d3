/* An open table, and the first steps of a query on it: choosing files and finding their schema.
 *
 * Formats differ in how they know their files, and the scan should not care. So each format
 * (hive/, delta/, iceberg/) gives a *snapshot*, which is one state of the table and chooses the
 * files that may match a filter (snapshot.h). One that can be written also gives a *committer*
 * (committer.h). discover.c decides which format a path has. */
#ifndef LKS_TABLE_TABLE_H
#define LKS_TABLE_TABLE_H

#include "column/merge.h"
#include "table/snapshot.h"

struct lks_table {
    shared head;

    /* A deep copy. `context` and `store` are never NULL; `schema` always is. */
    lks_table_options options;
    const field *declared_schema; /* `options.schema` as the caller gave it, or NULL */
    const char *uri;              /* for messages: it holds no secret */
    const char *path;             /* in `source.store`, with no trailing slash but for "/" */
    /* For the folder of a Delta table's partition: its `key=value` names. `path` is the table's. */
    const char *partition_names;
    bool is_found_by_path; /* it is all that is at `path`, and no list that the caller gave */
    const time_zone *zone; /* `options.time_zone`; NULL for UTC */
    file_source source;
    arena memory; /* not to be used once the table is open */

    mutex lock;         /* guards the next four */
    snapshot *current;  /* use table_snapshot */
    int64_t read_nanos; /* when `current` was known to be fresh */
    shared *attachment; /* use table_attachment */
    bool is_refreshing;
    condition refreshed;
    _Atomic int64_t changed_nanos; /* when a query last found its files changed, or 0 */
    atomic_uint restarts;          /* listings in a row that a write has spoilt */
};

/* After this many, the listing fails with LKS_ERROR_CHANGED. Appends cause at most two. */
enum { MAX_RESTARTS = 5 };

/* Whether the options ask for some state other than the current one. */
static inline bool table_names_a_version(const lks_table *table)
{
    return table->options.has_version || table->options.as_of || table->options.ref;
}

/* Another reference, to be given up with lks_table_close. */
lks_table *table_retain(lks_table *table);

/* Makes a table's first snapshot. All of `table` is set but `current`. The snapshot may keep the
 * pointer, and must not retain it. */
typedef lks_status (*snapshot_opener)(lks_table *table, void *argument, monitor *watch,
                                      snapshot **result, lks_error *error);

/* lks_table_open, for a kind of table that the URI does not tell. */
lks_status table_open_with(lks_table **table, const char *uri, const lks_table_options *options,
                           snapshot_opener open, void *argument, lks_error *error);

/* A reference to the current snapshot, refreshed first if it is older than `max_age_ms` or known to
 * be outdated. Release it with shared_release, before the table. */
lks_status table_snapshot(lks_table *table, monitor *watch, snapshot **result, lks_error *error);

/* lks_table_refresh for a run. Here and above, `watch` can stop the work, and the wait for another
 * thread's, but does not count it. */
lks_status table_refresh(lks_table *table, monitor *watch, lks_error *error);

/* Passes on the status of a query. After LKS_ERROR_CHANGED, the next one refreshes the table. */
lks_status table_note_outcome(lks_table *table, lks_status status);

/* Borrows the one item that a higher layer keeps with the table. If there is none yet, the table
 * takes a reference to `offer`, which may be NULL. */
shared *table_attachment(lks_table *table, shared *offer);

typedef struct table_request {
    const expression *filter; /* NULL is all rows */
    query_clock clock;
    const field *declared; /* optional: its ORIGIN_PARTITION children give those keys' types */
    unsigned disabled_stages;
    bool wants_row_counts; /* the query may be answered from `scan_file.row_count` */
    monitor *watch;        /* gets the total of files, those skipped, and warnings */
    bool files_store_path; /* leave it false: set on finding that files have a `_file` column */
} table_request;

/* The files that a query must look at. Scan them with `state->source`. */
typedef struct table_files {
    lks_table *table; /* borrowed */
    snapshot *state;  /* a reference */
    file_list files;  /* in path order; the caller may change or drop entries */
    shared *schema_holder;
    bool has_disputed_types; /* their schema depends on which columns each file has values in */
} table_files;

/* Takes the current snapshot and prunes its files, by partitions, `_file` and whatever else the
 * table knows. The list lives in `memory`. Release `chosen` even when this fails. */
lks_status table_choose_files(lks_table *table, const table_request *request, arena *memory,
                              table_files *chosen, lks_error *error);
void table_files_release(table_files *chosen); /* accepts a zeroed one */

/* Binds the request's filter for `state->operations->choose_files`. */
lks_status file_choice_bind(const lks_table *table, const snapshot *state,
                            const table_request *request, arena *memory, file_choice *choice,
                            lks_error *error);

/* table_choose_files on a snapshot of the caller's choosing. */
lks_status snapshot_choose_files(lks_table *table, snapshot *state, const table_request *request,
                                 arena *memory, table_files *chosen, lks_error *error);

/* The first file of the table that `chosen` came from; none if it has none. */
lks_status table_first_file(const table_files *chosen, arena *memory, file_list *first,
                            lks_error *error);

typedef enum {
    SCHEMA_OF_CHOSEN, /* or of the table's first file, if none was chosen */
    SCHEMA_OF_ALL     /* for a query that names a column which the chosen files lack */
} schema_scope;

/* The data columns and then the partition columns, without `_file`. Unless the snapshot's schema is
 * complete, this reads footers on all threads, and notes in `chosen->files` the versions that it
 * saw. The result lives for as long as both `memory` and `chosen` do. */
lks_status table_files_schema(table_files *chosen, schema_scope scope, monitor *watch,
                              arena *memory, const field **schema, lks_error *error);

/* The union of a table's files, in which a type that no value has gives way to one added later. */
typedef struct stored_columns {
    schema_union all;
    bool has_null_fields; /* in some file */
} stored_columns;

/* Zero `result`, then set its memory. It reads one footer at a time. With `reads_no_pages`, a field
 * has values only where a footer shows it. */
lks_status table_stored_columns(lks_table *table, bool reads_no_pages, stored_columns *result,
                                lks_error *error);

/* `schema` followed by the virtual column `_file`, unless it has a column of that name. */
lks_status schema_with_file_path(const field *schema, arena *memory, const field **result,
                                 lks_error *error);

/* The columns of `data` that are not partition columns too, and then the partition columns of
 * `keys`. The result shares what the two point to. */
lks_status schema_with_partitions(const field *data, const field *keys, arena *memory,
                                  const field **result, lks_error *error);

#endif
