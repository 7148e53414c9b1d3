/* Where the morsels of one row group leave what another would otherwise decompress again: the
 * dictionaries, and the pages that a cut runs through. Thread-safe. What does not fit is not kept,
 * so nothing here fails. */
#ifndef LKS_PARQUET_READ_SHARED_PAGE_CACHE_H
#define LKS_PARQUET_READ_SHARED_PAGE_CACHE_H

#include "base/os.h"
#include "column/vector.h"
#include "parquet/metadata.h"

typedef struct shared_page_cache {
    mutex lock;
    size_t room; /* in bytes */
    struct cached_page *items;
} shared_page_cache;

void shared_page_cache_init(shared_page_cache *kept, size_t room);
void shared_page_cache_destroy(shared_page_cache *kept);

/* A new reference, or NULL. */
dictionary *shared_page_cache_find_dictionary(shared_page_cache *kept, const column_chunk *chunk);
void shared_page_cache_put_dictionary(shared_page_cache *kept, const column_chunk *chunk,
                                      dictionary *whole);

/* Replaces `*room` by the decompressed values of the page at `offset`, if they are there. */
bool shared_page_cache_take_page(shared_page_cache *kept, const column_chunk *chunk,
                                 uint64_t offset, buffer *room, lks_bytes *values);
void shared_page_cache_put_page(shared_page_cache *kept, const column_chunk *chunk, uint64_t offset,
                                lks_bytes values, memory_pool *pool);

#endif
