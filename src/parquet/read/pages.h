/* Fetching, checking and decompressing the pages of one column chunk. */
#ifndef LKS_PARQUET_READ_PAGES_H
#define LKS_PARQUET_READ_PAGES_H

#include "parquet/codec.h"
#include "parquet/page_header.h"
#include "parquet/page_index.h"
#include "parquet/read/prefetch.h"

/* Zero it, then set the first two members. */
typedef struct page_source {
    const prefetch *file;
    const column_chunk *chunk;
    buffer window;
    extent in_window;
    size_t read_ahead; /* for finding the next header */
} page_source;

void page_source_free(page_source *source);

/* Whether the part can be had without a read. */
bool page_source_holds(const page_source *source, extent part);

/* The header at `offset`. If it must be read, so is all up to `fetch_end`, when that is not 0. The
 * next page follows at `offset + header_size + stored_size`. */
lks_status page_read_header(page_source *source, uint64_t offset, uint64_t fetch_end,
                            page_header *header, lks_error *error);

/* A page's content, with slack. The levels of a version 1 page are at the start of `values`. */
typedef struct page_body {
    lks_bytes repetitions, definitions, values;
} page_body;

/* Fetches a page and checks its CRC. The body lasts until `source` next has to read. */
lks_status page_read_body(page_source *source, uint64_t offset, const page_header *header,
                          page_body *body, lks_error *error);

/* Decompresses `values` into `room` if they need it. It may stop after `enough` bytes. */
lks_status page_decompress(const page_source *source, const page_header *header, size_t enough,
                           decompressor *states, buffer *room, lks_bytes *values, lks_error *error);

/* Makes the table of a chunk that is not repeated by walking its headers. It is left absent when
 * the pages are too many for that to pay. `by_page` is optional, and points to NULL: it gets the
 * bounds that the headers state, in the leaf's own type. */
lks_status page_table_walk(const prefetch *file, const column_chunk *chunk, arena *memory,
                           page_table *table, bounds **by_page, lks_error *error);

#endif
