/* A position in the data pages of one column chunk, which only moves forwards. */
#ifndef LKS_PARQUET_READ_PAGE_CURSOR_H
#define LKS_PARQUET_READ_PAGE_CURSOR_H

#include "column/row_ranges.h"
#include "parquet/read/decoder.h"
#include "parquet/read/pages.h"
#include "parquet/read/shared_page_cache.h"

/* Rows of a row group. */
typedef struct row_request {
    uint64_t first_row;
    selection rows;
    uint64_t followed_to; /* optional: the rows up to this one are likely to be asked for next */
} row_request;

/* `count` of the rows, from the `first` on. */
static inline row_request row_request_part(const row_request *whole, size_t first, size_t count)
{
    if (!whole->rows.picks)
        return (row_request){whole->first_row + first, select_all(count), 0};
    const uint32_t *picks = whole->rows.picks + first;
    return (row_request){whole->first_row, select_picks(picks[count - 1] + 1, picks, count), 0};
}

typedef struct page_cursor {
    page_source source;
    const page_table *table;
    const field *entry_field; /* of the dictionary; NULL when values are not wanted */
    uint64_t next_offset;
    size_t next_page;       /* in `table` */
    uint64_t values_after;  /* in the pages after the present one; only without a table */
    extent dictionary_page; /* once known */
    buffer decompressed;
    dictionary *dictionary;

    /* Optional, for a cursor that reads only `morsel` while others read the rest. */
    shared_page_cache *shared_pages;
    row_range morsel;

    /* The rows begun so far. The reader of the levels keeps it and `left` up to date. */
    uint64_t row;
    size_t left; /* level entries of the present page */
    hybrid definitions, repetitions;
    decoder values;
} page_cursor;

void page_cursor_init(page_cursor *cursor, const prefetch *file, const column_chunk *chunk,
                      const page_table *table, const field *entry_field);
void page_cursor_free(page_cursor *cursor);

/* Frees it, but leaves its buffers to the workspace. */
void page_cursor_retire(page_cursor *cursor, workspace *scratch);

bool page_cursor_has_next(const page_cursor *cursor);

/* Whether `row` is known to begin after the present page. */
bool page_cursor_ends_before(const page_cursor *cursor, uint64_t row);

/* Leaves the present page for a later one: the one with `row` where that can be told without
 * decoding, else the next. `request` says what is worth reading ahead. */
lks_status page_cursor_advance(page_cursor *cursor, uint64_t row, const row_request *request,
                               workspace *scratch, lks_error *error);

/* Loads the dictionary unless that has been done, or only its first `most_entries`, after which the
 * cursor serves no other codes. It stays NULL if the chunk has none. */
lks_status page_cursor_load_dictionary(page_cursor *cursor, size_t most_entries, workspace *scratch,
                                       lks_error *error);

/* Asks `file`, which is the cursor's own, for the pages that `request` needs and that the cursor
 * has not reached. Without a table that is a guess, and made only before the first page. */
lks_status page_cursor_want(const page_cursor *cursor, prefetch *file, const row_request *request,
                            lks_error *error);

#endif
