/* A position in the data pages of one column chunk, which only moves forwards. */
#ifndef LKS_PARQUET_READ_PAGE_CURSOR_H
#define LKS_PARQUET_READ_PAGE_CURSOR_H

#include "parquet/read/decoder.h"
#include "parquet/read/pages.h"

/* Rows of a row group. */
typedef struct row_request {
    uint64_t first_row;
    selection rows;
} row_request;

typedef struct page_cursor {
    page_source source;
    const page_table *table;
    const field *entry_field; /* of the dictionary; NULL when values are not wanted */
    uint64_t next_offset;
    size_t next_page;      /* in `table` */
    uint64_t values_after; /* in the pages after the present one; only without a table */
    uint64_t dictionary_offset;
    dictionary *dictionary;

    /* The rows begun so far. The reader of the levels keeps it and `left` up to date. */
    uint64_t row;
    size_t left; /* level entries of the present page */
    hybrid definitions, repetitions;
    decoder values;
} page_cursor;

void page_cursor_init(page_cursor *cursor, const prefetch *file, const column_chunk *chunk,
                      const page_table *table, const field *entry_field);
void page_cursor_free(page_cursor *cursor);

bool page_cursor_has_next(const page_cursor *cursor);

/* Whether `row` is known to begin after the present page. */
bool page_cursor_ends_before(const page_cursor *cursor, uint64_t row);

/* Leaves the present page for a later one: the one with `row` where that can be told without
 * decoding, else the next. `request` says what is worth reading ahead. */
lks_status page_cursor_advance(page_cursor *cursor, uint64_t row, const row_request *request,
                               workspace *scratch, lks_error *error);

/* Loads the dictionary before any data page has. It stays NULL if the chunk has none. */
lks_status page_cursor_load_dictionary(page_cursor *cursor, workspace *scratch, lks_error *error);

/* Asks `file` for the pages that `request` needs, or without a table for the whole chunk. */
lks_status chunk_want_rows(prefetch *file, const column_chunk *chunk, const page_table *table,
                           const row_request *request, lks_error *error);

#endif
