/* What stored statistics can be trusted to say. */
#ifndef LKS_PARQUET_STATISTICS_H
#define LKS_PARQUET_STATISTICS_H

#include "parquet/metadata.h"

/* Bounds in the leaf's own type over `value_count` values of a chunk, from the chunk's statistics
 * or from a page's. They borrow their bytes from `raw`. */
bounds statistics_bounds(const parquet_footer *footer, const column_chunk *chunk,
                         const raw_statistics *raw, uint64_t value_count);

#endif
