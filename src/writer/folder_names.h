/* The names of partitions' folders, and which values cannot have one: those that would be too long
 * for the store, or would not read back. One such folder would fail every query of the table. */
#ifndef LKS_WRITER_FOLDER_NAMES_H
#define LKS_WRITER_FOLDER_NAMES_H

#include "writer/writer.h"

/* Replaces `folder` by the path, below the destination, for a row of the partition columns. */
lks_status folder_name_of_row(text_builder *folder, const batch *keys, size_t row,
                              lks_error *error);

/* Fails with LKS_ERROR_SCHEMA, naming the column and the value, if that folder cannot be made. */
lks_status folder_check_row(const lks_writer *writer, const batch *keys, size_t row,
                            lks_error *error);

bool writer_is_partitioned_by(const lks_writer *writer, size_t column);

/* Checks values before they go to a writer, so that a bad one need not end it. Zero it at first. */
typedef struct folder_checker {
    bool has_started;
    size_t size_needing_check;
    uint64_t passed[512]; /* hashes of recent values, so that few are turned into text */
} folder_checker;

/* Checks `count` rows from `first`, in each partition column that has them so far. `rows` has plain
 * vectors of all the writer's columns, whose strings are UTF-8. */
lks_status folder_check_rows(folder_checker *checker, const lks_writer *writer, const batch *rows,
                             size_t first, size_t count, lks_error *error);

#endif
