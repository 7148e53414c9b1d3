/* One worker's share of a grouping.
 *
 * A share starts as a table of its own. That suits few groups, or rows that mostly repeat. With
 * very many groups each row would miss the cache, and each worker would build nearly all of them.
 * So the share then turns to *partitioning*: it only divides its rows by their keys' hashes, and
 * later each partition is grouped alone, in a table that is small and has no twin.
 *
 * When the rows that a share holds grow large, it *flushes* them into the partitions' tables, which
 * all workers share. Once the query's tables have used up their allowance of memory, it writes
 * them to a temporary file instead. So no aggregate's state is ever written. */
#ifndef LKS_OPERATOR_AGGREGATE_GROUP_SHARE_H
#define LKS_OPERATOR_AGGREGATE_GROUP_SHARE_H

#include "operator/aggregate/group_table.h"
#include "operator/aggregate/partitioned_rows.h"

#include <stdatomic.h>

/* What all the shares of a query have in common. */
typedef struct group_allowance {
    size_t share_count;
    atomic_size_t used; /* by tables */
    monitor *watch;
} group_allowance;

/* What the shares of one grouping have in common. */
typedef struct group_partitions {
    group_allowance *allowance;
    uint64_t seed;
    atomic_size_t bytes, group_count, flush_count, flushed_rows;
    atomic_size_t usual_size; /* the groups in the table that was last filled */
    struct group_partition {
        mutex lock;
        group_table table;
    } items[PARTITION_COUNT];
} group_partitions;

/* For zeroed memory. */
void group_partitions_init(group_partitions *partitions, group_allowance *allowance);
void group_partitions_free(group_partitions *partitions);

/* Zero it, then set the first three members. */
typedef struct group_share {
    group_table table;
    group_partitions *partitions; /* not needed without keys */
    FILE **file;                  /* as partitioned rows take it */

    size_t counted_bytes; /* its table's part of the allowance's `used` */
    size_t recent_rows, earlier_groups;
    bool is_partitioning, has_failed;
    partitioned_rows *routes; /* if it ever was: rows for all aggregates, then for each alone */
    partition_index *index;   /* of its table's groups */
} group_share;

void group_share_free(group_share *share);

/* As group_table_add and group_table_add_to_one. After a failure, no share of the grouping may be
 * merged. They may still be given rows, since a scan goes on with earlier ones to find the first
 * error; the share that failed drops them. */
lks_status group_share_add(group_share *share, const grouped_rows *rows, lks_error *error);
lks_status group_share_add_to_one(group_share *share, size_t aggregate_index,
                                  const vector *const *columns, size_t count, lks_error *error);

/* Ends the adding, for shares that are to be merged by partition. */
lks_status group_share_divide(group_share *share, lks_error *error);

/* The size of a divided share: its groups and rows in memory, and its bytes there and in its file.
 */
void group_share_measure(const group_share *share, size_t *items, size_t *bytes);

/* Gives a zeroed table the groups of all the divided shares in `span`, which must be one partition
 * if any was flushed. Threads may do so together, for different spans. Free it even on failure. */
lks_status group_shares_merge(group_share *const *shares, size_t count, partition_span span,
                              group_table *table, lks_error *error);

#endif
