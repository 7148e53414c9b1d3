/* Keeping a Delta table or a folder of Parquet files: deleting rows, merging small files, and
 * clearing away what is no longer needed. Each call starts from the table's latest state, makes one
 * commit at most, and may run beside other writers. The table is refreshed afterwards. */
#ifndef LAKESIFT_UPKEEP_H
#define LAKESIFT_UPKEEP_H

#include "lakesift/query.h"
#include "lakesift/write.h"

typedef struct lks_upkeep_options {
    bool dry_run; /* counts what would go, but changes nothing */

    /* Of new files. NULL is that of the files that they replace. */
    const char *compression;
    uint64_t file_size; /* that compacting aims at; 0 is 128 MiB */

    /* How long vacuuming keeps what a Delta table has removed, as lks_parse_span reads it. NULL is
     * the table's retention, and less than that needs `force`. */
    const char *older_than;
    bool force;

    /* Of a vacuum. The others use their query's. */
    lks_progress_callback on_progress;
    void *progress_argument;
    void *reserved[8];
} lks_upkeep_options;

/* In all three, `options` and `stats` may be NULL. The `rows`, `bytes` and `files` of the stats are
 * those of the new files. */

/* Deletes the rows that pass the query's filters, of which it needs one. It must have no other
 * clause. Only files that hold such a row are rewritten. */
LKS_API lks_status lks_query_delete(lks_query *query, const lks_upkeep_options *options,
                                    lks_write_stats *stats, lks_error *error);

/* Merges the small files of each partition, among those that pruning leaves for the query's
 * filters. All their rows stay, in the query's order if it has one. */
LKS_API lks_status lks_query_compact(lks_query *query, const lks_upkeep_options *options,
                                     lks_write_stats *stats, lks_error *error);

typedef struct lks_vacuum_stats {
    uint64_t files, bytes; /* of data, deletion vectors and unfinished uploads */
    uint64_t partitions;   /* that lost a file */
    uint64_t log_files;
    uint64_t reserved[4];
} lks_vacuum_stats;

/* Removes the files that no retained version needs, and what killed writes have left. */
LKS_API lks_status lks_table_vacuum(lks_table *table, const lks_upkeep_options *options,
                                    lks_vacuum_stats *stats, lks_error *error);

#endif
