/* A row group on its way from the caller's rows to encoded chunks. */
#ifndef LKS_PARQUET_WRITE_ROW_GROUP_H
#define LKS_PARQUET_WRITE_ROW_GROUP_H

#include "column/arrow/import.h"
#include "parquet/write/chunk.h"

/* Rows that have all the columns of a plan's schema: part of an Arrow struct array, or else a batch
 * of plain vectors. */
typedef struct row_piece {
    arrow_slice slice;
    shared *owner; /* of the array; not used here */
    batch rows;
} row_piece;

typedef struct output_group {
    /* NULL, or one for each leaf of the plan, with the rows that come before the pieces. */
    leaf_data *leaves;
    size_t leaf_count;
    row_piece *pieces;
    size_t piece_count;
    size_t row_count;
    size_t size;           /* of the rows, about */
    encoded_chunk *chunks; /* one for each leaf of the plan, zeroed at first */
    size_t sorted_keys;    /* how many of the plan's keys the rows are sorted by */
} output_group;

/* Gives the group its leaves, unless it has them. */
lks_status output_group_make_leaves(output_group *group, const write_plan *plan, lks_error *error);

/* Frees the leaves and the pieces, giving up their references. */
void output_group_free_rows(output_group *group);

/* These two may run at once, for any number of columns. `column` indexes the plan's. The
 * first needs the leaves, and the second sees only the pieces. */
lks_status output_group_encode_column(output_group *group, size_t column,
                                      compressor_pool *compressors, lks_error *error);
lks_status output_group_check_order(output_group *group, const write_plan *plan, lks_error *error);

/* Adds the pieces to `leaves`, which are some of those of the column. */
lks_status output_group_shred(const output_group *group, const write_plan *plan, size_t column,
                              leaf_data *leaves, size_t leaf_count, lks_error *error);

#endif
