/* A run of a query whose columns are those of a C type, and bound to it. */
#ifndef LKS_RECORD_SOURCE_H
#define LKS_RECORD_SOURCE_H

#include "lakesift/record.h"
#include "query/run.h"
#include "record/read.h"

typedef struct bound_run {
    query_run *run;
    lks_context *context;   /* the run's */
    const lks_c_type *type; /* the caller's, or one in `memory` */
    field schema;           /* the run's, with partition columns as their members declare them */
    binding root;
    arena memory;
} bound_run;

/* `type` and `options` may be NULL. Of `run`, the caller sets at most `pick` and `left_files_out`.
 * Close the source even when this fails. */
lks_status bound_run_open(bound_run *source, lks_query *query, const lks_c_type *type,
                          const lks_read_options *options, run_options run, lks_error *error);
void bound_run_close(bound_run *source);

/* Replaces `rows` by the next batch, which is outside the budget. One with no rows is the end. */
lks_status bound_run_next(bound_run *source, batch *rows, lks_error *error);

/* Puts the latest batch's file before the message of a failure. */
lks_status bound_run_blame(bound_run *source, lks_status status, lks_error *error);

/* Binds `*type` for reading the one column of that name, or with none all of `schema`. If `*type`
 * is NULL, sets it to the registry's choice. */
lks_status bind_for_reading(bind_request request, const char *column, const field *schema,
                            const lks_c_type **type, binding *root);

/* Takes a vector out of the budget, apart from its dictionary. */
void vector_leave_budget(vector *values);

#endif
