/* What stored statistics can be trusted to say. */
#ifndef LKS_PARQUET_STATISTICS_H
#define LKS_PARQUET_STATISTICS_H

#include "parquet/metadata.h"
#include "parquet/thrift.h"

static inline raw_statistics statistics_absent(void)
{
    return (raw_statistics){.null_count = COUNT_UNKNOWN,
                            .nan_count = COUNT_UNKNOWN,
                            .min_is_exact = -1,
                            .max_is_exact = -1};
}

/* Sets the members that the struct at `in` has. */
void statistics_read(thrift *in, raw_statistics *statistics);

/* Bounds in the leaf's own type over `value_count` values of a chunk, from the chunk's statistics
 * or from a page's. Their bytes are borrowed from `raw`, or made in `memory`. */
bounds statistics_bounds(const parquet_footer *footer, const column_chunk *chunk,
                         const raw_statistics *raw, uint64_t value_count, arena *memory);

#endif
