/* The inside of a run: its plan, and the operators that carry it out. */
#ifndef LKS_QUERY_PLAN_H
#define LKS_QUERY_PLAN_H

#include "query/shape.h"

struct query_run {
    lks_query *query; /* a reference */
    run_record *record;
    arena memory;
    operator_setting setting;

    /* These may be changed until the run is planned. */
    query_spec spec;
    lks_pick pick;
    bool is_stream;   /* its batches leave as Arrow */
    bool counts_only; /* batches may come without their columns, in any order */

    bool is_seen; /* its figures and warnings are for the caller */
    bool is_planned;
    table_files chosen;
    const field *table_schema; /* with `_file` */
    query_shape shape;
    scan_request request;
    struct provenance *provenance; /* once its schema has been exported */

    enum { RUN_WAITING, RUN_STARTED, RUN_ENDED } phase;
    scan_source scanned;
    row_source *source;
    size_t latest_file; /* in `request.files` */
    text_builder file_name;
    lks_error failure; /* final */
};

/* A run that has done no work yet. The first does not become the query's latest. */
lks_status query_run_new_unseen(query_run **result, lks_query *query, lks_error *error);
lks_status query_run_new(query_run **result, lks_query *query, lks_error *error);

/* Leaves the run with the query's filters alone. `what` names the caller, for the message if the
 * query groups or limits its rows. */
lks_status query_run_keep_filters_only(query_run *run, const char *what, lks_error *error);

/* Chooses the files and binds the query, once. `options` may be NULL. */
lks_status query_run_plan(query_run *run, const run_options *options, lks_error *error);

/* The types that the filter declares for partitions, as table_request takes them. */
lks_status query_run_declared_keys(query_run *run, const field **declared, lks_error *error);

/* query_run_plan for some of a snapshot's files, which have the columns of `schema`. */
lks_status query_run_plan_files(query_run *run, const table_files *chosen, const field *schema,
                                const run_options *options, lks_error *error);

/* query_run_next for a thread that is not the one to report progress. */
lks_status query_run_pull(query_run *run, batch *rows, lks_error *error);

/* Whether the batches are a scan's, with no operator that holds rows back. */
bool query_run_is_plain(const query_run *run);

/* query_run_next that does not block, as scan_try_next, for a planned and plain run. */
lks_status query_run_try_next(query_run *run, batch *rows, bool *ready, void (*on_ready)(void *),
                              void *argument, lks_error *error);

/* Runs it to its end, and counts the rows. */
lks_status query_run_drain(query_run *run, uint64_t *count, lks_error *error);

/* Makes the run's `source`. This may take as long as the query. */
lks_status pipeline_start(query_run *run, lks_error *error);

#endif
