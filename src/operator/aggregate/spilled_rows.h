/* Rows in a temporary file, divided into *partitions* by the hash of their keys. */
#ifndef LKS_OPERATOR_AGGREGATE_SPILLED_ROWS_H
#define LKS_OPERATOR_AGGREGATE_SPILLED_ROWS_H

#include "operator/words.h"

#include <stdio.h>

enum { PARTITION_COUNT = 256 };

/* Row numbers, sorted by partition. Free `picks`. */
typedef struct partition_index {
    buffer picks;
    uint32_t starts[PARTITION_COUNT + 1];
} partition_index;

/* Equal keys have the same partition in every batch. They are not coded. */
lks_status partition_index_build(partition_index *index, const batch *keys, memory_pool *memory,
                                 lks_error *error);

static inline const uint32_t *partition_picks(const partition_index *index, size_t partition,
                                              size_t *count)
{
    *count = index->starts[partition + 1] - index->starts[partition];
    return *count ? (const uint32_t *)index->picks.data + index->starts[partition] : NULL;
}

/* In the batches below, a column other than a key may be *absent*, which is a zeroed vector. */

/* Replaces the rows of `rows`, which may be zeroed, by those that are picked. */
lks_status sparse_batch_pick(batch *rows, const batch *from, const uint32_t *picks, size_t count,
                             lks_context *context, lks_error *error);

/* Zero it, then set the first four members. One thread writes, and afterwards any may read. */
typedef struct spilled_rows {
    lks_context *context;
    FILE **file; /* made on first use; the writing thread's other rows may share it */
    size_t key_count;
    size_t pending_limit; /* in bytes */

    batch pending;
    buffer offsets; /* in the file, of each partition's part of each flush */
    size_t flush_count, written_bytes;
} spilled_rows;

/* The same columns must be absent each time. */
lks_status spilled_rows_add(spilled_rows *spill, const batch *from, const uint32_t *picks,
                            size_t count, lks_error *error);

/* Writes what is pending. */
lks_status spilled_rows_flush(spilled_rows *spill, lks_error *error);

/* Replaces the rows of `rows`, which may be zeroed, by one flush's part of a partition. */
lks_status spilled_rows_read(const spilled_rows *spill, size_t flush, size_t partition, batch *rows,
                             lks_error *error);

void spilled_rows_free(spilled_rows *spill);

#endif
