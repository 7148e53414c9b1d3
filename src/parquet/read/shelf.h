/* Where the pieces of one row group leave what another would otherwise decompress again: the
 * dictionaries, and the pages that a cut runs through. Thread-safe. What does not fit is not kept,
 * so nothing here fails. */
#ifndef LKS_PARQUET_READ_SHELF_H
#define LKS_PARQUET_READ_SHELF_H

#include "base/os.h"
#include "column/vector.h"
#include "parquet/metadata.h"

typedef struct shelf {
    mutex lock;
    size_t room; /* in bytes */
    struct shelved *items;
} shelf;

void shelf_init(shelf *kept, size_t room);
void shelf_destroy(shelf *kept);

/* A new reference, or NULL. */
dictionary *shelf_find_dictionary(shelf *kept, const column_chunk *chunk);
void shelf_put_dictionary(shelf *kept, const column_chunk *chunk, dictionary *whole);

/* Replaces `*room` by the decompressed values of the page at `offset`, if they are there. */
bool shelf_take_page(shelf *kept, const column_chunk *chunk, uint64_t offset, buffer *room,
                     lks_bytes *values);
void shelf_put_page(shelf *kept, const column_chunk *chunk, uint64_t offset, lks_bytes values,
                    memory_pool *pool);

#endif
