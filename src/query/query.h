/* From a user's question to a stream of batches. A *query* is the parsed clauses, as the
 * builders below leave them, and has read nothing.
 *
 * Each use of it is a *run* (run.h), which chooses the table's files (plan.c) and binds the
 * clauses to their schema. That gives the *shape*: what to scan, and what each operator then
 * does (shape.h). pipeline.c chains the operators, and stream.c hands their batches over as
 * Arrow. A *split* is a share of a run's files and rows, as bytes that another process can run. */
#ifndef LKS_QUERY_QUERY_H
#define LKS_QUERY_QUERY_H

#include "lakesift/query.h"
#include "table/table.h"

typedef struct text_list {
    const char **items;
    size_t count;
} text_list;

/* Builders only ever add to what this points to, so a copy stays as it was. */
typedef struct query_spec {
    const expression *filter; /* NULL is all rows */
    text_list select, group_by, having, order_by;
    bool keeps_some; /* of the result's columns, only those in `keep`, which may be none */
    text_list keep;
    bool distinct;
    uint64_t limit, offset;
    uint64_t batch_rows; /* of Arrow streams; 0 is any */
    bool uses_table_schema;
    unsigned disabled_stages;
    lks_string_layout strings;
    query_clock clock; /* a run sets the present, unless a split has */
} query_spec;

/* A run's figures, which the query keeps after the run. */
typedef struct run_record {
    shared head;
    monitor watch;
} run_record;

struct lks_query {
    shared head; /* the caller, and each run */
    lks_table *table;
    arena memory;
    query_spec spec;
    uint64_t timeout_ms;
    bool has_timeout;
    lks_progress_callback on_progress;
    void *progress_argument;
    void (*on_warning)(void *argument, const char *text);
    void *warning_argument;
    lks_error failure; /* the first builder's that failed */

    atomic_bool cancelled;
    mutex lock; /* guards `latest` */
    run_record *latest;
};

/* Fails as the query's builders did, or else starts a run's record. */
lks_status query_begin_record(lks_query *query, run_record **record, lks_error *error);

/* Makes it the one that lks_query_stats and lks_query_warning report. */
void query_show_record(lks_query *query, run_record *record);

/* A builder: adds a copy of `text`, which the call named `what` was given. */
void query_add_text(lks_query *query, text_list *list, const char *text, const char *what);

#endif
