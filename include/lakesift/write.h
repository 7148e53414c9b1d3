/* Writing Parquet: one file, a folder of files that may be split into Hive partitions, or a Delta
 * table. Rows become visible only when they are committed, and a failure leaves the destination as
 * it was at the last commit. To write into memory, give a store from lks_store_open_memory. */
#ifndef LAKESIFT_WRITE_H
#define LAKESIFT_WRITE_H

#include "lakesift/arrow.h"
#include "lakesift/context.h"
#include "lakesift/store.h"
#include "lakesift/value.h"

/* A writer serves one thread at a time. After a failure, every call reports it again. */
typedef struct lks_writer lks_writer;

typedef enum lks_write_mode {
    LKS_WRITE_CREATE = 0,        /* an existing destination is LKS_ERROR_EXISTS */
    LKS_WRITE_OVERWRITE,         /* the first commit replaces the file, or the table's rows */
    LKS_WRITE_APPEND,            /* adds uniquely named files to a folder, which need not exist */
    LKS_WRITE_REPLACE_PARTITIONS /* the first rows that a partition gets replace its old ones */
} lks_write_mode;

/* What happens when the rows' columns are not those of the Delta table that is there. */
typedef enum lks_schema_mode {
    LKS_SCHEMA_SAME = 0, /* LKS_ERROR_SCHEMA */
    LKS_SCHEMA_MERGE,    /* new columns are added, and nullable ones that the rows lack are null */
    LKS_SCHEMA_REPLACE   /* an overwrite gives the table the rows' columns */
} lks_schema_mode;

typedef struct lks_write_stats {
    uint64_t rows;  /* accepted */
    uint64_t bytes; /* given to the store */
    uint64_t files, row_groups;

    /* What the commits so far took out of the table. Rows that moved to new files do not count. */
    uint64_t rows_removed, files_removed;
    uint64_t partitions_changed; /* that lost a file */

    /* Of a Delta table, and otherwise -1. */
    int64_t version;     /* the latest that the writer has seen or made */
    int64_t app_version; /* the latest that the table has for `app_id`, if any */
    uint64_t repeats;    /* commits that were left out, as the table had their `app_version` */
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

    /* "delta" or "parquet". NULL is whichever is there, and else Parquet. */
    const char *table_format;
    uint64_t file_size; /* about where a folder's files end; 0 is 256 MiB in Delta, else never */

    /* A filter. The first commit replaces the rows that pass it, and a new row that does not is
     * LKS_ERROR_SCHEMA. Leave `mode` at 0, or make it LKS_WRITE_OVERWRITE. */
    const char *replace_where;
    const lks_value *replace_where_params; /* one for each `?` */
    size_t replace_where_param_count;
    const char *time_zone; /* as in lks_table_options, for that filter and a table's constraints */

    bool dry_run; /* takes the rows and counts what would go, but changes nothing */

    /* For Delta tables alone. */
    lks_schema_mode schema_mode;
    const lks_key_value *table_properties; /* of a new table, such as delta.checkpointInterval */
    size_t table_property_count;
    /* A commit is left out if the table has this version, or a later one, for this id. So a job
     * can be run again. Each commit needs a higher version: see lks_writer_set_app_version. */
    const char *app_id;
    int64_t app_version;
    void *reserved[8];
} lks_write_options;

/* The destination is a folder if it is one already, ends in `/`, is partitioned, is a Delta table,
 * or is to keep any of its rows. Otherwise it is one file. `schema` is a struct of the columns. The
 * arguments are copied. */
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

/* Sets the `app_version` of the next commit. */
LKS_API lks_status lks_writer_set_app_version(lks_writer *writer, int64_t version,
                                              lks_error *error);

/* Publishes the rows so far, durably, and carries on with new files. Needs a folder. With no rows,
 * it makes an empty table if there is none. */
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
