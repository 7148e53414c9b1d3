/* Decoding the values of one page. */
#ifndef LKS_PARQUET_READ_DECODER_H
#define LKS_PARQUET_READ_DECODER_H

#include "parquet/read/delta.h"
#include "parquet/read/hybrid.h"
#include "parquet/read/workspace.h"
#include "parquet/schema.h"

/* A zeroed one is ready to start. */
typedef struct decoder {
    const parquet_leaf *leaf;
    encoding encoding;
    lks_bytes bytes;     /* of byte arrays, those not yet read; else all of them */
    size_t index, count; /* of values that are found by position */
    size_t average_size; /* of byte arrays */
    hybrid runs;
    delta_numbers numbers, prefixes;
    buffer previous; /* the last DELTA_BYTE_ARRAY value */
    size_t previous_size;
} decoder;

/* `bytes` have slack and hold at most `most_values`. */
lks_status decoder_start(decoder *values, const parquet_leaf *leaf, encoding kind, lks_bytes bytes,
                         size_t most_values, lks_error *error);
void decoder_free(decoder *values);

/* Writes the wanted values, of a span of at most KERNEL_BLOCK, in place past the end of `out`,
 * which has a type that the leaf decodes as, and room for them. With `entries`, a page of codes
 * gives their values; `out` may then be coded by those entries. `out` may be NULL when none are
 * wanted. */
lks_status decoder_read(decoder *values, const selection *wanted, const vector *entries,
                        workspace *scratch, vector *out, lks_error *error);

/* The same for the three encodings of byte arrays, into strings or binary, without checking text.
 */
lks_status decoder_read_byte_arrays(decoder *values, const selection *wanted, workspace *scratch,
                                    vector *out, lks_error *error);

lks_status decoder_fail(const decoder *values, lks_error *error);

#endif
