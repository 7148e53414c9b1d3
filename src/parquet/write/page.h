/* The extent of a data page, and its bytes before compression. */
#ifndef LKS_PARQUET_WRITE_PAGE_H
#define LKS_PARQUET_WRITE_PAGE_H

#include "parquet/write/statistics.h"

/* About its size in the plain encoding. */
size_t page_plain_size(const page_plan *page, const leaf_data *data);

/* Sets the page's counts, for `rows` rows or as many as fit a plain size of `largest`, but one at
 * least. Returns how many it took. */
size_t page_fill(page_plan *page, const leaf_data *data, size_t rows, size_t largest);

/* Each replaces the contents of `raw`: by the page's levels, or by those and its values. */
lks_status page_encode_levels(sink *raw, const leaf_data *data, const page_plan *page,
                              lks_error *error);
lks_status page_encode(sink *raw, const leaf_data *data, const page_plan *page, encoding kind,
                       lks_error *error);

#endif
