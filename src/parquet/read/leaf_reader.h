/* Reading chosen rows of one column chunk into vectors, and decoding as little else as possible.
 * A request names rows by their numbers, so skipping is never a separate call.
 *
 * A *page cursor* finds the pages that hold those rows, and decompresses them. Their *levels*
 * say where the nulls and the lists are, and assemble.h builds the nested vectors from those. A
 * *decoder* for the page's encoding writes the wanted values. A *projection* says which leaves
 * make a query's column, and prefetch.h merges the reads of many chunks. */
#ifndef LKS_PARQUET_READ_LEAF_READER_H
#define LKS_PARQUET_READ_LEAF_READER_H

#include "parquet/read/page_cursor.h"
#include "parquet/read/projection.h"

typedef struct leaf_reader {
    const leaf_projection *plan;
    const parquet_leaf *stored;
    page_cursor pages;
    vector before_cast;
    buffer repeated; /* the levels of a repeated leaf that are decoded but not yet used */
} leaf_reader;

/* Reads nothing yet. All that it is given must outlive it. */
void leaf_reader_init(leaf_reader *reader, const leaf_projection *plan, const prefetch *file,
                      const column_chunk *chunk, const page_table *table);
void leaf_reader_free(leaf_reader *reader); /* accepts a zeroed one */

typedef struct read_options {
    bool allow_codes;  /* for a column that is not nested */
    bool is_last;      /* no later rows will be asked for */
    size_t size_limit; /* for the vector of values; see `vector.size_limit` */
} read_options;

/* Appends rows, all after those read before, to the parts of `column` that this leaf builds. After
 * a failure the reader can only be freed. */
lks_status leaf_read(leaf_reader *reader, const row_request *request, read_options options,
                     workspace *scratch, vector *column, lks_error *error);

#endif
