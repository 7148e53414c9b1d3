/* What a query read and what it skipped. */
#ifndef LAKESIFT_STATS_H
#define LAKESIFT_STATS_H

#include "lakesift/status.h"

/* The stages of the funnel, in the order in which they run. Each can be switched off. A later
 * version's stages get the next numbers, wherever they run. */
typedef enum lks_stage {
    LKS_STAGE_PARTITIONS,       /* folder names, or a log's partition values */
    LKS_STAGE_FILE_STATISTICS,  /* a log's or catalog's bounds per file */
    LKS_STAGE_VALUE_INDEX,      /* see lakesift/index.h */
    LKS_STAGE_STATISTICS,       /* bounds per row group */
    LKS_STAGE_BLOOM_FILTERS,    /* per row group */
    LKS_STAGE_PAGE_INDEX,       /* bounds per page */
    LKS_STAGE_DICTIONARIES,     /* the filter runs once per distinct value */
    LKS_STAGE_LATE_MATERIALIZE, /* other columns are decoded only for the rows that passed */
    LKS_STAGE_COUNT
} lks_stage;

enum { LKS_MAX_STAGES = 16 }; /* that any version with this soname has */

/* Row groups, rows and bytes are those of files whose footer was read, and bytes are those of the
 * columns that the query needs. Pages are those of columns with a page index, or with bounds in
 * their headers. */
typedef struct lks_amount {
    uint64_t files, row_groups, pages, rows, bytes;
} lks_amount;

typedef struct lks_stats {
    lks_amount total;                   /* what entered the funnel */
    lks_amount skipped[LKS_MAX_STAGES]; /* what each stage ruled out */
    uint64_t rows_proved;   /* known to match from metadata alone: the filter did not run */
    uint64_t rows_filtered; /* that the filter ran on */
    uint64_t rows_matched;
    uint64_t files_opened;
    uint64_t pages_read; /* decompressed and decoded */
    uint64_t bytes_read;
    uint64_t requests;              /* ranges and listings asked of the store */
    uint64_t work_done, work_total; /* progress, in no particular unit */
    uint64_t reserved[8];
} lks_stats;

/* Called on the thread that is waiting for the query, about twenty times a second. Returning false
 * cancels the query. */
typedef bool (*lks_progress_callback)(void *argument, const lks_stats *stats);

#endif
