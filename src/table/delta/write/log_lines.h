/* Reading JSON files of the log action by action, with nothing left out. */
#ifndef LKS_TABLE_DELTA_WRITE_LOG_LINES_H
#define LKS_TABLE_DELTA_WRITE_LOG_LINES_H

#include "table/delta/log_files.h"
#include "text/json.h"

/* `action->key` is its kind, such as `add`. It lives for the length of the call. */
typedef struct action_visitor {
    lks_status (*visit)(void *argument, const json *action, lks_error *error);
    lks_status (*end_file)(void *argument, lks_error *error); /* optional */
    void *argument;
} action_visitor;

lks_status log_lines_visit_text(lks_str text, action_visitor *visitor, lks_error *error);

/* Visits the files in that order, and fetches those of a remote store several at once. */
lks_status log_lines_visit(const lks_table *table, const log_file *const *files, size_t count,
                           action_visitor *visitor, lks_error *error);

#endif
