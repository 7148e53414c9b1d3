/* Value indexes, for columns such as customer ids, on which minimums and maximums cannot prune. An
 * index never changes an answer: a file that it does not cover, as it now is, is scanned.
 *
 * A column gets an index in memory on first use if `lks_table_options.index_columns` or a struct
 * mapping names it. The calls here build one ahead of time, or store one for other processes.
 * `column` is a column's name, or a path such as `who.city`. */
#ifndef LAKESIFT_INDEX_H
#define LAKESIFT_INDEX_H

#include "lakesift/filter.h"
#include "lakesift/stats.h"
#include "lakesift/table.h"

typedef struct lks_index_options {
    const lks_collation *collation; /* of an index in memory; NULL is byte order */
    lks_progress_callback on_progress;
    void *progress_argument;
    void *reserved[4];
} lks_index_options;

typedef struct lks_index_stats {
    uint64_t files;      /* that the index now covers */
    uint64_t files_read; /* of those, the ones that this call had to read */
    uint64_t rows;
    uint64_t bytes; /* in memory, or in storage */
    uint64_t reserved[4];
} lks_index_stats;

/* Indexes the table's current files in memory, and declares the column, so that files which come
 * later are indexed on first use. It covers fewer files if the memory budget has no room for all.
 * `stats` may be NULL, here and below. */
LKS_API lks_status lks_table_build_index(lks_table *table, const char *column,
                                         const lks_index_options *options, lks_index_stats *stats,
                                         lks_error *error);

/* Stores an index of the table's current files in its index folder, where every process that opens
 * or refreshes the table finds it. Of the indexes that are already there, for any column, it keeps
 * what still holds and removes the rest. LKS_ERROR_CHANGED means that a file changed meanwhile. */
LKS_API lks_status lks_table_store_index(lks_table *table, const char *column,
                                         const lks_index_options *options, lks_index_stats *stats,
                                         lks_error *error);

/* Removes a stored index, or returns LKS_ERROR_NOT_FOUND. The column need not exist any more. */
LKS_API lks_status lks_table_remove_index(lks_table *table, const char *column, lks_error *error);

#endif
