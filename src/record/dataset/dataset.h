/* A DataSet is a table in memory, whose rows the caller can read and change as structs. Its rows
 * lie in chunks, each a batch of plain vectors. A change in the middle rebuilds one small chunk,
 * so it takes about as long in a large DataSet as in a small one. */
#ifndef LKS_RECORD_DATASET_DATASET_H
#define LKS_RECORD_DATASET_DATASET_H

#include "lakesift/dataset.h"
#include "operator/batches.h"
#include "record/schema.h"
#include "record/write.h"

typedef struct dataset_chunk {
    batch rows; /* at least one, outside of a change */
    size_t first_row;
} dataset_chunk;

struct lks_dataset {
    lks_context *context; /* with one thread and no limit */
    const lks_registry *registry;
    field schema;
    lks_field described;
    arena memory;

    dataset_chunk *chunks;
    size_t chunk_count, chunk_capacity;

    lks_key_value *metadata; /* each value lies in its key's allocation */
    size_t metadata_count;

    lks_table *source; /* until its rows have been counted */
    uint64_t source_row_count;
    arena lent; /* the values of lks_dataset_get */
};

/* An empty DataSet whose schema is a copy. */
lks_status dataset_new(lks_dataset **result, const field *schema, const lks_registry *registry,
                       lks_error *error);

/* Free the batch even when this fails. */
lks_status dataset_new_batch(const lks_dataset *self, batch *rows, lks_error *error);

/* Moves `rows` to the end, as a chunk of their own. On a failure it frees them. */
lks_status dataset_push(lks_dataset *self, batch *rows, lks_error *error);

/* The last chunk if it has room, or else a new one, to be appended to. */
lks_status dataset_tail(lks_dataset *self, batch **rows, lks_error *error);

/* Unless `status` is LKS_OK, drops all past the first `row_count` rows. Returns `status`. */
lks_status dataset_undo_on_failure(lks_dataset *self, size_t row_count, lks_status status);

/* The index of the chunk that holds `row`. */
size_t dataset_find_chunk(const lks_dataset *self, size_t row);

/* Replaces `removed` rows, 0 or 1, at `row`, which exists, by those of `added`, which may be NULL.
 */
lks_status dataset_splice(lks_dataset *self, size_t row, size_t removed, const batch *added,
                          lks_error *error);

#endif
