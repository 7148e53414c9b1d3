/* One worker's share of a grouping, which spills when memory runs short.
 *
 * A share is a table of groups until the query's tables together outgrow their allowance. Then it
 * is *frozen*: rows of the groups that it has are still added to them, and other rows go to a
 * temporary file as they are. So no aggregate's state is ever written. At the end the groups and
 * the rows of all shares are put together one partition at a time. */
#ifndef LKS_OPERATOR_AGGREGATE_GROUP_SHARE_H
#define LKS_OPERATOR_AGGREGATE_GROUP_SHARE_H

#include "operator/aggregate/group_table.h"
#include "operator/aggregate/spilled_rows.h"

#include <stdatomic.h>

/* What all the shares of a query have in common. */
typedef struct group_allowance {
    size_t share_count;
    atomic_size_t used;
} group_allowance;

/* Zero it, then set the first three members. */
typedef struct group_share {
    group_table table;
    group_allowance *allowance;
    FILE **file; /* as spilled rows take it */

    size_t counted_bytes; /* its part of the allowance's `used` */
    bool is_frozen;
    spilled_rows *spills; /* those for all aggregates, and then for each alone */
    partition_index *index;
} group_share;

void group_share_free(group_share *share);

/* As group_table_add and group_table_add_to_one. */
lks_status group_share_add(group_share *share, const grouped_rows *rows, lks_error *error);
lks_status group_share_add_to_one(group_share *share, size_t aggregate_index,
                                  const vector *const *columns, size_t count, lks_error *error);

/* Ends the adding, if any share of the grouping is frozen. */
lks_status group_share_divide(group_share *share, lks_error *error);

/* The bytes of a divided share, in memory and in its file. */
size_t group_share_size(const group_share *share);

/* Adds a divided share's part of a partition to a table of its shape. Threads may do so together.
 */
lks_status group_share_give(const group_share *share, size_t partition, group_table *table,
                            monitor *watch, lks_error *error);

#endif
