/* Choosing how to make the pages of a chunk that has no dictionary, by trying samples of it. */
#ifndef LKS_PARQUET_WRITE_PROBE_H
#define LKS_PARQUET_WRITE_PROBE_H

#include "parquet/write/compressor_pool.h"
#include "parquet/write/statistics.h"

#define WORTH_PROBING (16 * KIB) /* of values */

typedef struct page_recipe {
    encoding encoding;
    search_effort effort;
} page_recipe;

/* The quickest recipe that the plan allows and that is nearly as small as the leaf's fallback under
 * a full search. */
lks_status probe_pages(page_recipe *recipe, const leaf_data *data, const page_plan *pages,
                       size_t page_count, compressor_pool *compressors, lks_error *error);

#endif
