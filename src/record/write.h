/* From structs to vectors. */
#ifndef LKS_RECORD_WRITE_H
#define LKS_RECORD_WRITE_H

#include "record/binding.h"

/* Appends `count` structs to `columns`, the vectors of the root's schema. On a failure they may
 * hold parts of rows: truncate them. */
lks_status structs_write(const binding *root, const void *structs, size_t count, vector *columns,
                         region *scratch, lks_error *error);

/* Drops the rows from `length` on, and whatever a failed append left behind. */
void vector_truncate(vector *values, size_t length);
void batch_truncate(batch *rows, size_t row_count);

/* Up to a block of C values, and the vector that they join. */
typedef struct write_block {
    vector *values;
    const uint8_t *from;
    size_t stride, count;
    const bool *live; /* which rows are not within a null; NULL is all. The others are not read. */
    region *scratch;
    lks_error *error;
} write_block;

/* These two write the values in place, for the caller to commit. */
lks_status write_fixed(const binding *bound, const write_block *block);
lks_status write_text(const binding *bound, const write_block *block);

#endif
