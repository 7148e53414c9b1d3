/* One run of a query, for the layers that take its batches without going through Arrow. A run
 * serves one thread at a time, and keeps its query and table alive. */
#ifndef LKS_QUERY_RUN_H
#define LKS_QUERY_RUN_H

#include "lakesift/query.h"
#include "scan/scan.h"

typedef struct query_run query_run;

/* A column of the query's result. Without a select list, that is any column of the table, `_file`
 * or a struct's field such as `who.city`. Columns that nobody wants are not read. */
typedef struct wanted_column {
    const char *name;
    size_t position;    /* from 1: chooses it in place of `name` */
    bool allow_missing; /* if there is none, it comes as TYPE_NULL with `in_some_files` set */
    bool indexed;       /* it gets a value index on first use */
    const struct lks_collation *collation; /* optional: filters compare the column by it */
    const field *partition_type;           /* optional: declares the folder key of that name */
    const field *shape; /* optional: of a struct, only the fields that this names are read */
} wanted_column;

typedef struct run_options {
    const wanted_column *columns; /* none is the query's own */
    size_t column_count;
    bool allow_codes; /* top-level vectors may come coded */
    lks_pick pick;    /* 0 is every row; query_run_next reports no row, or a second one */

    bool one_row_group; /* only `row_group`, numbered across the table's files in path order */
    size_t row_group;

    /* Optional. If finding the schema would take many footers, the run sets this and covers at
     * most the first file. Not for `one_row_group`. */
    bool *left_files_out;
} run_options;

/* Plans the query. `options` may be NULL, and is needed only during the call. */
lks_status query_run_open(query_run **result, lks_query *query, const run_options *options,
                          lks_error *error);

/* Accepts NULL. Batches point to the run's fields: free or export them first. */
void query_run_close(query_run *run);

/* A struct with a child for each of a batch's columns. */
const field *query_run_schema(const query_run *run);

/* Moves the next batch to `rows`, which the caller frees. One with no rows is the end. */
lks_status query_run_next(query_run *run, batch *rows, lks_error *error);

/* The file of the latest batch as messages name it, or NULL if its rows were grouped or sorted.
 * Valid until the next call. */
const char *query_run_file(query_run *run);

/* The files that the run may read, and where they are. */
const scan_file *query_run_files(const query_run *run, size_t *count, const file_source **source);

monitor *query_run_monitor(const query_run *run);

lks_table *query_table(const lks_query *query);

#endif
