/* A source of batches as an ArrowArrayStream. */
#ifndef LKS_COLUMN_ARROW_STREAM_H
#define LKS_COLUMN_ARROW_STREAM_H

#include "column/arrow/export.h"

/* Embed it in the source's own struct, zeroed but for the first three members. */
typedef struct batch_source {
    const field *schema;
    /* Fills a zeroed batch, which the stream frees. One with no rows is the end. */
    lks_status (*next)(struct batch_source *self, batch *rows, lks_error *error);
    void (*destroy)(struct batch_source *self);
    lks_error failure; /* it is final */
} batch_source;

/* The stream takes over `source`. */
void arrow_stream_open(struct ArrowArrayStream *stream, batch_source *source);

/* The source behind a stream from arrow_stream_open, or NULL for any other stream. */
batch_source *arrow_stream_source(struct ArrowArrayStream *stream);

/* The errno value by which a stream reports a status. */
int arrow_error_code(lks_status status);

#endif
