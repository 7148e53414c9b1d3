/* Building lists, maps, structs and validity from a block of levels. */
#ifndef LKS_PARQUET_READ_ASSEMBLE_H
#define LKS_PARQUET_READ_ASSEMBLE_H

#include "parquet/read/projection.h"
#include "parquet/read/workspace.h"

/* At most KERNEL_BLOCK entries. Definitions are NULL when every entry has a value, and repetitions
 * when the leaf is not repeated. */
typedef struct level_block {
    const uint8_t *definitions, *repetitions;
    size_t count;
} level_block;

/* The slots that a block adds to one vector. */
typedef struct slots {
    size_t count;
    const uint8_t *validity; /* NULL when none is null; in the workspace */
} slots;

/* Appends to the nested vectors that `leaf` builds, starting from the column's. */
lks_status assemble_parents(const leaf_projection *leaf, const parquet_leaf *stored,
                            const level_block *levels, workspace *scratch, vector *column,
                            lks_error *error);

/* The slots of the leaf's own vector. Those that are valid have a value. */
slots assemble_leaf(const leaf_projection *leaf, const level_block *levels, workspace *scratch);

#endif
