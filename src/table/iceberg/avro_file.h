/* Avro's container: a header, and then blocks of records. Avro C's reader of these needs a `FILE`,
 * and lacks zstd. */
#ifndef LKS_TABLE_ICEBERG_AVRO_FILE_H
#define LKS_TABLE_ICEBERG_AVRO_FILE_H

#include "store/store.h"
#include "table/iceberg/avro_records.h"
#include "table/iceberg/inflate.h"

/* One thread's working memory, and the file that it last opened. */
typedef struct container {
    record_decoder decoder;
    inflater blocks;
    buffer bytes;
    size_t size;

    lks_bytes body; /* the blocks */
    const uint8_t *sync;
    block_codec codec;
    lks_str spec_id; /* the header's `partition-spec-id`, or absent */
} container;

container container_new(memory_pool *pool);
void container_free(container *self);

/* Reads the file, and makes the decoder ready for it. Failures name the file. */
lks_status container_open(container *self, lks_store *store, const char *path, monitor *watch,
                          lks_error *error);

lks_status container_visit(container *self, const record_visitor *visitor, monitor *watch,
                           lks_error *error);

#endif
