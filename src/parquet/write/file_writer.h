/* From vectors to the bytes of a Parquet file. A *plan* fixes the leaves and their options once
 * (plan.h). Each column of a row group is *shredded* into values and levels, and each leaf is
 * then encoded and compressed by itself (chunk.h), so that threads can share a row group.
 *
 * This part lays the results out: the row groups, each followed by its bloom filters, then the
 * page index and the footer. */
#ifndef LKS_PARQUET_WRITE_FILE_WRITER_H
#define LKS_PARQUET_WRITE_FILE_WRITER_H

#include "parquet/write/row_group.h"

/* Takes a file's bytes, in order. */
typedef lks_status (*byte_consumer)(void *argument, lks_bytes bytes, lks_error *error);

typedef struct file_writer {
    const write_plan *plan;
    byte_consumer consume;
    void *argument;
    uint64_t size; /* so far, with what is pending */
    uint64_t row_count;
    sink pending; /* small parts, gathered into one write */

    /* The row group being written: the bytes of it so far, and its next part. */
    uint64_t group_size;
    size_t next_leaf, next_part;

    /* What the footer needs, Thrift-encoded as far as positions allow. */
    sink chunk_metadata, column_indexes, offset_indexes;
    sink chunk_records, group_records;
} file_writer;

void file_writer_init(file_writer *file, const write_plan *plan, byte_consumer consume,
                      void *argument);
void file_writer_free(file_writer *file);

/* Whether the next part of a row group is encoded, while other threads may be at the rest. */
bool file_writer_can_advance(const file_writer *file, const output_group *group);

/* Writes and frees the group's next parts, as far as they are encoded. */
lks_status file_writer_advance(file_writer *file, output_group *group, lks_error *error);

/* Writes the rest of a row group whose chunks are all encoded. */
lks_status file_writer_add(file_writer *file, output_group *group, lks_error *error);

/* Writes the rest. `metadata` comes from file_metadata_encode. */
lks_status file_writer_finish(file_writer *file, lks_bytes metadata, lks_error *error);

/* Adds the footer's list of keys and values, with `ARROW:schema` if Parquet's own types leave
 * anything out; or nothing, if the list is empty. `layout` may be NULL. */
lks_status file_metadata_encode(sink *out, const write_plan *plan, const arrow_layout *layout,
                                const metadata_entry *entries, size_t count, lks_error *error);

/* Writes the footer's list of schema elements as field `id`. */
void put_schema(thrift_writer *writer, int id, const write_plan *plan);

#endif
