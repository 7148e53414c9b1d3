/* Sorted runs in temporary files, and their merge. */
#ifndef LKS_OPERATOR_SPILL_H
#define LKS_OPERATOR_SPILL_H

#include "operator/sort/ordering.h"

#include <stdio.h>

enum { MAX_MERGED_RUNS = 32 };

/* Batches are written, and then read back once. A zeroed run is empty. */
typedef struct spilled_run {
    FILE *file;
    size_t batch_count; /* not yet read */
    unsigned level;     /* how many merges made it */
} spilled_run;

/* Write and read a batch where the file stands, without its zeroed vectors. The first column is not
 * one of those, and none is coded. */
lks_status spill_write_columns(FILE *file, const batch *rows, lks_error *error);
lks_status spill_read_columns(FILE *file, batch *rows, lks_error *error);

/* Fails with the cause in `errno`. `action` is "read" or "write". */
lks_status fail_spill(const char *action, lks_error *error);

lks_status spill_write(spilled_run *run, const batch *rows, lks_error *error);
void spill_close(spilled_run *run);

/* Zero it, then set the first three members of `sorted`. */
typedef struct run_merge {
    ordering sorted;
    size_t count;
    spilled_run runs[MAX_MERGED_RUNS];
    batch blocks[MAX_MERGED_RUNS];
    row_range ranges[MAX_MERGED_RUNS]; /* the rows of each block that are being given out */
} run_merge;

/* Takes over the runs, even when it fails. They have the columns of `model`, and rows that tie come
 * from the earlier run first. */
lks_status merge_start(run_merge *merge, spilled_run *runs, size_t count, const batch *model,
                       lks_error *error);

/* Fills `rows`, which is zeroed, or leaves it so at the end. */
lks_status merge_next(run_merge *merge, batch *rows, lks_error *error);
void merge_free(run_merge *merge);

#endif
