/* A stream, cut into morsels whose text fits in the processor's cache. */
#ifndef LKS_CLI_PRINT_MORSELS_H
#define LKS_CLI_PRINT_MORSELS_H

#include "print/column.h"

/* It serves one thread at a time, but any thread may release a morsel. */
typedef struct morsel_stream {
    struct ArrowArrayStream *stream;
    struct ArrowSchema schema;
    column shape; /* for estimates and names */
    struct shared_batch *batch;
    size_t next_row;
    uint64_t rows_taken;
} morsel_stream;

typedef struct morsel {
    struct shared_batch *batch;
    array_slice rows; /* none at the end of the stream */
    bool is_outsized; /* it is one row, whose text is too large to hold */
} morsel;

/* Close it even when this fails. That releases the stream. */
lks_status morsels_open(morsel_stream *input, struct ArrowArrayStream *stream,
                        const print_options *options, lks_error *error);
void morsels_close(morsel_stream *input);

lks_status morsels_next(morsel_stream *input, morsel *result, lks_error *error);
void morsel_release(morsel *part);

/* How many rows the stream has, which may leave it unfit for more. Unless the options say to read
 * them all, it spends only a moment, and may give a lower bound. */
lks_status morsels_count(morsel_stream *input, const print_options *options, uint64_t *count,
                         bool *is_exact, lks_error *error);

/* The printers: jsonl, csv and excel; and aligned tables. */
lks_status print_lines(morsel_stream *input, const print_options *options, lks_error *error);
lks_status print_table(morsel_stream *input, const print_options *options, lks_error *error);

#endif
