/* The parallel scan of a list of Parquet files under a filter. It gives batches in the order of
 * their rows, within the memory budget, and reads only what the filter cannot rule out.
 *
 *   file_plan.h     a file's footer, and the row groups that their statistics leave
 *   group_plan.h    the rows of one group that its bloom filters and page index leave
 *   row_filter.h    decodes the filter's columns for those rows, and tests them
 *   group_reader.h  decodes the other columns for the rows that passed
 *
 * A *unit* is what one thread takes at a time: a file, some small row groups, or a *morsel*,
 * which is a range of a large one. The schedule says which units may run ahead of the oldest. A
 * *slot* is a column's place among those that the scan reads. */
#ifndef LKS_SCAN_SCAN_H
#define LKS_SCAN_SCAN_H

#include "column/field_rules.h"
#include "column/row_ranges.h"
#include "expr/predicate/predicate.h"
#include "store/store.h"

/* How a schema's fields are found in a file. A name is `stored_name`, else `name`. */
typedef enum {
    MATCH_BY_NAME, /* the exact spelling, else the only match in any case that no sibling spells */
    MATCH_BY_ID
} column_matching;

/* Where a table's files are. */
typedef struct file_source {
    lks_context *context;
    lks_store *store;
    uint64_t cache_owner; /* under which footers are cached; 0 caches none */
    column_matching matching;
    bool int96_nanoseconds;   /* as in lks_table_options */
    bool files_are_listed;    /* so one that is missing has been removed since: LKS_ERROR_CHANGED */
    const field_rules *rules; /* optional, with MATCH_BY_ID */
} file_source;

/* As a `deletions.count`: only loading them tells. It is above any count of rows. */
#define DELETIONS_UNCOUNTED UINT64_MAX

/* A file's deleted rows, loaded on a worker and only if the file is read. */
typedef struct deletions {
    uint64_t count;
    lks_status (*load)(const struct deletions *self, arena *memory, monitor *watch,
                       row_ranges *rows, lks_error *error);
    uint64_t identity[2]; /* a hash: within a table, the same one means the same rows */
} deletions;

typedef struct scan_file {
    const char *path;
    uint64_t size;       /* 0 is unknown */
    const char *version; /* NULL is unknown; if the file has another, LKS_ERROR_CHANGED */
    int64_t row_count;   /* deleted rows included, or COUNT_UNKNOWN; lets a count skip the file */
    const value *partition_values; /* by `partition_index` */
    const deletions *deleted;      /* optional */
    const row_ranges *only_rows;   /* optional: the rest are not looked at */
    bool all_match; /* the filter is known to be true of every row that is looked at */
    const field_constants *constants; /* optional */
} scan_file;

/* How many of the file's rows are deleted. It loads them if it must. */
lks_status scan_file_deleted_count(const scan_file *file, monitor *watch, uint64_t *count,
                                   lks_error *error);

/* Fills the slots of `columns` whose value the whole file shares (partitions, constants and
 * `_file`), and makes the others unknown. `memory` holds the text of `_file`. */
lks_status scan_file_bounds(const file_source *source, const scan_file *file,
                            const column_set *columns, arena *memory, bounds *by_slot,
                            lks_error *error);

/* A file's own columns. `root` lives for as long as `holder` is held, and files with identical
 * schemas usually share one. */
typedef struct file_schema {
    shared *holder;
    const field *root;
    lks_object_info info; /* of the version that was read */
} file_schema;

/* Reads the footer, or takes it from the cache. Unless the store is remote it looks at the file as
 * it is now, whatever `file->version` says: scan with the version that this returns. */
lks_status scan_file_schema(const file_source *source, const scan_file *file, monitor *watch,
                            file_schema *result, lks_error *error);

typedef struct scan_output {
    size_t slot;
    bool allow_codes; /* the vector may be coded, by another dictionary in each batch */
} scan_output;

#define NO_LIMIT UINT64_MAX

/* All that a request points to must outlive the scan, and its fields the batches too. The scan
 * counts row groups, pages, rows, bytes and progress in `watch`; files are the table's to count. */
typedef struct scan_request {
    file_source source;
    const scan_file *files; /* in the order of the result; a file may appear more than once */
    size_t file_count;
    const field *schema; /* optional: that of `columns`, to tell apart names that differ by case */
    const column_set *columns;
    const predicate *filter;    /* NULL is all rows */
    const scan_output *outputs; /* none counts rows, from metadata where it can */
    size_t output_count;
    uint64_t offset, limit;   /* `limit` is NO_LIMIT for none */
    unsigned disabled_stages; /* of STAGE_BIT */
    bool totals_are_counted;  /* by the summaries, as are the rows outside `only_rows` */
    monitor *watch;           /* optional */

    /* Optional: changes the columns of each batch, on the thread that made it. */
    lks_status (*finish)(void *argument, batch *rows, lks_error *error);
    void *finish_argument;
} scan_request;

typedef struct scan scan;

/* Nothing is read until the first batch is asked for. */
lks_status scan_open(scan **result, const scan_request *request, lks_error *error);
void scan_close(scan *running); /* accepts NULL */

/* Moves the next batch, in order, to `rows`; one with no rows is the end. A batch never spans two
 * files. A failure comes after the batches that precede it, and is final. */
lks_status scan_next(scan *running, batch *rows, lks_error *error);

/* scan_next without blocking. When `*ready` comes back false, `on_ready` is called once, on a
 * worker, as soon as another try would succeed. It must not call into the scan. */
lks_status scan_try_next(scan *running, batch *rows, bool *ready, void (*on_ready)(void *argument),
                         void *argument, lks_error *error);

/* The batch is borrowed, unless the visitor moves it out and leaves it zeroed. */
typedef lks_status (*batch_visitor)(void *argument, batch *rows, lks_error *error);

/* Runs a request to its end, and gives each batch to `visit`, in order and on this thread. */
lks_status scan_in_order(const scan_request *request, batch_visitor visit, void *argument,
                         lks_error *error);

/* Receives batches on several threads at once, in no order. `worker` is below `scan_width`, and no
 * two threads hold the same one at once. The batch is borrowed, unless the sink moves it out and
 * leaves it zeroed. */
typedef lks_status (*batch_sink)(void *argument, size_t worker, batch *rows, lks_error *error);

size_t scan_width(const file_source *source);

/* Runs a request that has no offset or limit to its end. */
lks_status scan_each(const scan_request *request, batch_sink sink, void *argument,
                     lks_error *error);

/* A row group that its statistics do not rule out. */
typedef struct row_group_summary {
    size_t file, row_group;
    row_range rows; /* within the file: pass it as `only_rows` to scan this group */
    uint64_t bytes; /* stored, of the request's columns */
    bool all_match; /* every one of `rows` is in the result: none is filtered out or deleted */
    const bounds *outputs; /* of each of the request's outputs */
} row_group_summary;

/* Lists those row groups in order, from footers alone. It leaves out those with none of
 * `only_rows`, and counts the totals and what it rules out in `watch`. */
lks_status scan_summarize_row_groups(const scan_request *request, arena *memory,
                                     row_group_summary **groups, size_t *count, lks_error *error);

#endif
