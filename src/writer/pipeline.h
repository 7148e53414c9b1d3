/* Encodes row groups on all threads, and writes each file's in order on threads that may wait for
 * the store. Pages go out as soon as those before them have, so that the disk or the network works
 * while the rest are encoded. One thread makes all the calls, and works too whenever it has to
 * wait. */
#ifndef LKS_WRITER_PIPELINE_H
#define LKS_WRITER_PIPELINE_H

#include "parquet/write/file_writer.h"
#include "table/committer.h"

typedef struct pipeline pipeline;
typedef struct output_file output_file;

typedef struct pipeline_settings {
    const write_plan *plan;
    committer *destination; /* it is told of each published file, on the calling thread */
    size_t most_in_flight;  /* bytes of rows that are submitted but not yet written */
    /* Called often on the calling thread. A failure stops the work. */
    lks_status (*poll)(void *argument, lks_error *error);
    void *argument;
} pipeline_settings;

lks_status pipeline_new(pipeline **result, const pipeline_settings *settings, lks_error *error);

/* Stops the work and discards the files that are not published. Accepts NULL. */
void pipeline_free(pipeline *self);

typedef struct new_file {
    const char *path;
    size_t number; /* that the committer gave it */
    store_access access;
} new_file;

/* The file is the pipeline's. Nothing happens in the store until its first submission. */
lks_status pipeline_add_file(pipeline *self, const new_file *wanted, output_file **file,
                             lks_error *error);

/* Takes over the rows of `group`, which may have none, and zeroes it. With `metadata`, from
 * file_metadata_encode, this also ends and publishes the file. */
lks_status pipeline_submit(pipeline *self, output_file *file, output_group *group,
                           const lks_bytes *metadata, lks_error *error);

/* Fails if the work has, without waiting. */
lks_status pipeline_check(const pipeline *self, lks_error *error);

/* Waits until all that was submitted is written. */
lks_status pipeline_drain(pipeline *self, lks_error *error);

/* Its bytes so far. Drain first. */
uint64_t pipeline_file_size(const output_file *file);

/* Releases the rows that have been encoded since the last call, without waiting. */
void pipeline_tidy_up(pipeline *self);

/* Sets the bytes, files and row groups. */
void pipeline_stats(const pipeline *self, lks_write_stats *stats);

#endif
