/* Writing Parquet: one file, or a folder of files that may be split into Hive partitions. Rows
 * become visible only when they are committed, and a failure leaves the destination as it was at
 * the last commit. To write into memory, give a store from lks_store_open_memory. */
#ifndef LAKESIFT_WRITE_H
#define LAKESIFT_WRITE_H

#include "lakesift/arrow.h"
#include "lakesift/context.h"
#include "lakesift/store.h"
#include "lakesift/value.h"

/* A writer serves one thread at a time. After a failure, every call reports it again. */
typedef struct lks_writer lks_writer;

typedef enum lks_write_mode {
    LKS_WRITE_CREATE = 0, /* an existing destination is LKS_ERROR_EXISTS */
    LKS_WRITE_OVERWRITE,  /* the first commit replaces the file, or the folder's Parquet files */
    LKS_WRITE_APPEND      /* adds uniquely named files to a folder, which need not exist */
} lks_write_mode;

typedef struct lks_write_stats {
    uint64_t rows;  /* accepted */
    uint64_t bytes; /* given to the store */
    uint64_t files, row_groups;
    uint64_t reserved[4];
} lks_write_stats;

typedef struct lks_write_options {
    lks_context *context; /* NULL gives the writer a context of its own */
    lks_store *store;     /* NULL chooses one from the URI; otherwise the URI is a path in it */
    const lks_key_value *storage_options;
    size_t storage_option_count;

    lks_write_mode mode;
    int compression_level;   /* of zstd, gzip, brotli or lz4; 0 is the default */
    const char *compression; /* "zstd" (NULL), "snappy", "lz4", "gzip", "brotli" or "none" */

    uint64_t row_group_rows;  /* at most; 0 is 1,048,576 */
    uint64_t row_group_bytes; /* of input, about; 0 is 48 MiB, but see docs/writing.md */
    uint64_t page_rows;       /* at most; 0 is 16,384 */

    /* Top-level columns, the outermost folder first. NULL keeps those of the table that is there;
     * for none, give any other pointer and a count of 0. */
    const char *const *partition_by;
    size_t partition_by_count;

    /* A name here is a column or a path such as `who.city`, and covers all that is nested in it. */
    const char *const *bloom; /* the columns that get bloom filters */
    size_t bloom_count;
    double bloom_false_positives; /* 0 is 0.01 */
    /* From a column, or "*" for all that suit, to "auto", "compact", "plain", "dictionary",
     * "delta", "delta_length" or "byte_stream_split". Later entries win. */
    const lks_key_value *encodings;
    size_t encoding_count;

    /* The order that the rows come in, such as "ts DESC, id". It is checked, and recorded in the
     * row groups where it holds, up to the first key that is not a column being written. */
    const char *sorted_by;

    const lks_key_value *metadata; /* for each file's footer, besides the schema's own */
    size_t metadata_count;

    bool copies_input; /* no array is held once the call that adds it has returned */

    /* Called now and then on the caller's thread. Returning false cancels the write. */
    bool (*on_progress)(void *argument, const lks_write_stats *stats);
    void *progress_argument;
    /* Told, on the caller's thread, of what other engines will not read as it is meant. */
    void (*on_warning)(void *argument, const char *text);
    void *warning_argument;
    void *reserved[8];
} lks_write_options;

/* The destination is a folder if it is one already, ends in `/`, is partitioned or is appended to.
 * Otherwise it is one file. `schema` is a struct of the columns. The arguments are copied. */
LKS_API lks_status lks_writer_open(lks_writer **writer, const char *uri,
                                   const struct ArrowSchema *schema,
                                   const lks_write_options *options, lks_error *error);

/* Adds a struct array of the writer's schema. The array is moved, whatever the result, and is
 * released during this or a later call. Encoding goes on in the background, so a bad value may be
 * reported by a later call too. */
LKS_API lks_status lks_writer_write(lks_writer *writer, struct ArrowArray *rows, lks_error *error);

/* Adds the rest of a stream, whose columns must be the writer's, in any Arrow layout. The stream
 * stays the caller's to release. */
LKS_API lks_status lks_writer_write_stream(lks_writer *writer, struct ArrowArrayStream *stream,
                                           lks_error *error);

/* The rows that follow start a new row group, in every partition. */
LKS_API lks_status lks_writer_end_row_group(lks_writer *writer, lks_error *error);

/* Sets an entry of the metadata of the files that are not yet complete. */
LKS_API lks_status lks_writer_set_metadata(lks_writer *writer, const char *key, const char *text,
                                           lks_error *error);

/* Publishes the rows so far, durably, and carries on with new files. Needs a folder. */
LKS_API lks_status lks_writer_commit(lks_writer *writer, lks_error *error);

/* Publishes the remaining rows, durably. The writer then takes no more. */
LKS_API lks_status lks_writer_finish(lks_writer *writer, lks_error *error);

LKS_API void lks_writer_stats(lks_writer *writer, lks_write_stats *stats);

/* Frees the writer and discards what was not published. Accepts NULL. In a forked child it does
 * nothing, and every other call fails. */
LKS_API void lks_writer_close(lks_writer *writer);

/* Opens, writes the stream, finishes and closes. The stream stays the caller's to release. `stats`
 * may be NULL. A query's own stream also brings the logical types, field ids and metadata of its
 * files, and fails with LKS_ERROR_SCHEMA if they contradict each other. */
LKS_API lks_status lks_write(const char *uri, struct ArrowArrayStream *stream,
                             const lks_write_options *options, lks_write_stats *stats,
                             lks_error *error);

#endif
