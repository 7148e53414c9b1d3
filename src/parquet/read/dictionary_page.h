#ifndef LKS_PARQUET_READ_DICTIONARY_PAGE_H
#define LKS_PARQUET_READ_DICTIONARY_PAGE_H

#include "parquet/read/pages.h"
#include "parquet/read/workspace.h"

/* Decodes up to `most_entries` of the page at `page`, whose size may be 0 for unknown, as values of
 * `column`. `*result` stays NULL if that is no dictionary page, or on a failure. */
lks_status dictionary_page_read(page_source *source, extent page, const field *column,
                                size_t most_entries, workspace *scratch, dictionary **result,
                                lks_error *error);

#endif
