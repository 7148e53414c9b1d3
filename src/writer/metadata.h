/* All that a writer's footers say besides the types and places of the values. */
#ifndef LKS_WRITER_METADATA_H
#define LKS_WRITER_METADATA_H

#include "parquet/write/row_group.h"

/* A zeroed one is ready. It owns the bytes of its entries. */
typedef struct metadata_list {
    metadata_entry *items;
    size_t count;
    sink encoded;
    bool is_encoded;
} metadata_list;

/* Takes in what the schema says, once the writer has its plan. */
lks_status metadata_start(lks_writer *writer, lks_error *error);

/* Call these before taking the rows of a stream, and of each checked array. */
lks_status metadata_note_stream(lks_writer *writer, const arrow_layout *layout, lks_error *error);
lks_status metadata_note_array(lks_writer *writer, const arrow_layout *layout,
                               const struct ArrowArray *rows, lks_error *error);

/* An entry that the caller asks for. It is written as it is. */
lks_status metadata_set(metadata_list *list, metadata_entry entry, lks_error *error);

lks_status writer_encode_metadata(lks_writer *writer, lks_bytes *encoded, lks_error *error);
void metadata_free(metadata_list *list);

#endif
