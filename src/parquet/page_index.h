/* The page index: where a chunk's data pages are, and the bounds of each. An index that is damaged
 * or does not fit its chunk counts as absent, since the pages can be read without it. */
#ifndef LKS_PARQUET_PAGE_INDEX_H
#define LKS_PARQUET_PAGE_INDEX_H

#include "parquet/metadata.h"

typedef struct page_location {
    extent bytes; /* the header included */
    uint64_t first_row;
} page_location;

/* Absent when `count` is 0. One more entry follows the last, with the chunk's row count. */
typedef struct page_table {
    const page_location *pages;
    size_t count;
} page_table;

/* `bytes` are the chunk's offset index, with slack. */
lks_status page_table_parse(lks_bytes bytes, const column_chunk *chunk, arena *memory,
                            page_table *table, lks_error *error);

/* The page that holds `row`. */
size_t page_table_find(const page_table *table, uint64_t row);

/* Bounds for each page of `table` in the leaf's own type, or NULL. They live in `memory` and
 * borrow from `bytes`, the column index of a chunk that is not repeated. */
lks_status page_bounds_parse(lks_bytes bytes, const parquet_footer *footer,
                             const column_chunk *chunk, const page_table *table, arena *memory,
                             bounds **by_page, lks_error *error);

#endif
