/* Dividing a query among threads, processes or machines. A split is a small versioned blob with its
 * files, row groups, deleted rows, filter and schema, and no credentials. It runs without listing
 * the table or replaying its log, so all splits see one snapshot. */
#ifndef LAKESIFT_SPLIT_H
#define LAKESIFT_SPLIT_H

#include "lakesift/query.h"

typedef struct lks_split {
    lks_bytes blob;
    uint64_t rows;  /* at most this many match */
    uint64_t bytes; /* stored, of the columns that it reads */
    uint64_t reserved[4];
} lks_split;

typedef struct lks_split_options {
    size_t count;   /* at most this many splits; 0 leaves it to `bytes` */
    uint64_t bytes; /* about this many stored bytes in each; 0 is 128 MiB */
    void *reserved[4];
} lks_split_options;

/* Plans the query and divides it into one or more splits of similar size, whose rows in turn are
 * the query's. A query that groups, orders, limits or holds a callback is refused. Free `*splits`,
 * and with it the blobs, with one lks_free. */
LKS_API lks_status lks_query_split(lks_query *query, const lks_split_options *options,
                                   lks_split **splits, size_t *count, lks_error *error);

/* The query that a blob stands for. Of `options`, the context, store and storage options count.
 * Unless `columns` is NULL, the result has only those of its columns, in that order. */
LKS_API lks_status lks_split_open(lks_query **query, lks_bytes blob, const char *const *columns,
                                  size_t column_count, const lks_table_options *options,
                                  lks_error *error);

#endif
