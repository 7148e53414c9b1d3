/* Merging two large tables without copying one into the other. */
#ifndef LKS_OPERATOR_AGGREGATE_GROUP_OVERLAP_H
#define LKS_OPERATOR_AGGREGATE_GROUP_OVERLAP_H

#include "operator/aggregate/group_table.h"

/* Moves to `into` those groups of `from` that it has too, on several threads. Both have groups, and
 * are sealed afterwards. After a failure they can only be freed. */
lks_status group_tables_remove_overlap(group_table *into, group_table *from, monitor *watch,
                                       lks_error *error);

#endif
