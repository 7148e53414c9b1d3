/* Watches a call on a table, which no query's monitor covers. The work gets `inner`, as a scan in
 * it may claim its monitor for another thread, and the caller's callback must stay on this one. */
#ifndef LKS_TABLE_CALL_H
#define LKS_TABLE_CALL_H

#include "lakesift/inspect.h"
#include "table/table.h"

typedef struct table_call {
    const lks_table *table;
    lks_inspect_options listener;
    monitor outer, inner;
} table_call;

/* Returns the monitor for the work, or NULL if nothing listens. Without `listener`, the table's own
 * callback does. */
monitor *table_call_begin(table_call *call, const lks_table *table,
                          const lks_inspect_options *listener);

/* Passes on the work's status. A callback that has said no is obeyed even if the work ended. */
lks_status table_call_end(table_call *call, lks_status status, lks_error *error);

#endif
