/* Rows divided into *partitions* by the hash of their keys, in memory or in a temporary file. */
#ifndef LKS_OPERATOR_AGGREGATE_PARTITIONED_ROWS_H
#define LKS_OPERATOR_AGGREGATE_PARTITIONED_ROWS_H

#include "operator/words.h"

#include <stdio.h>
#include <sys/types.h>

enum { PARTITION_COUNT = 256 };

/* Neighbouring partitions. */
typedef struct partition_span {
    size_t first, count;
} partition_span;

/* Row numbers, sorted by partition; and the rows' hashes, which are not. Zero it at first. */
typedef struct partition_index {
    buffer picks, hashes;
    uint32_t starts[PARTITION_COUNT + 1];
} partition_index;

/* Of `count` rows from `first`. */
lks_status partition_index_build(partition_index *index, const vector *const *keys,
                                 size_t key_count, size_t first, size_t count, uint64_t seed,
                                 lks_error *error);
void partition_index_free(partition_index *index);

/* Rows on their way in. The keys come first, and any other column may be *absent*, which is NULL.
 */
typedef struct unpartitioned_rows {
    const vector *const *columns;
    size_t column_count, first, end;
    bool keeps_positions;
    uint64_t position; /* of row 0 */
} unpartitioned_rows;

/* Zero it, then set the first five members. One thread adds rows, and afterwards any may read. */
typedef struct partitioned_rows {
    lks_context *context;
    FILE **file; /* made on first use; the adding thread's other rows may share it */
    size_t key_count;
    uint64_t seed;
    size_t run_bytes; /* about the most that is sorted at once */

    batch pending;
    size_t pending_bytes;
    buffer runs;
    size_t run_count, held_rows, held_bytes;
    off_t last_chunk[PARTITION_COUNT]; /* its offset in the file plus one, or 0 */
    size_t written_bytes;
} partitioned_rows;

void partitioned_rows_free(partitioned_rows *rows);

/* Takes at most about `run_bytes` of the rows, and moves `from->first` on by a multiple of
 * BLOCK_ROWS, or to the end. The same columns must be absent each time. */
lks_status partitioned_rows_add(partitioned_rows *rows, unpartitioned_rows *from, lks_error *error);

/* Sorts the rows that are pending. Only those that are sorted are *held*, and can be read. */
lks_status partitioned_rows_sort(partitioned_rows *rows, lks_error *error);

/* Takes a batch of the columns as they were added, then the positions, and then the hashes. An
 * absent column is a zeroed vector. The hashes are absent where they are quick to make again. */
typedef struct partition_reader {
    lks_status (*take)(void *argument, const batch *rows, lks_error *error);
    void *argument;
    monitor *watch;
} partition_reader;

lks_status partitioned_rows_read_held(const partitioned_rows *rows, partition_span span,
                                      const partition_reader *reader, lks_error *error);
lks_status partitioned_rows_read_spilled(const partitioned_rows *rows, size_t partition,
                                         const partition_reader *reader, lks_error *error);

/* Frees the held rows. Those of `spilled`, which may wrap round, are first written to the file. */
lks_status partitioned_rows_release(partitioned_rows *rows, partition_span spilled,
                                    lks_error *error);

#endif
