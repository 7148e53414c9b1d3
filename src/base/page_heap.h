/* Runs of pages carved from huge-page mappings. It always takes the lowest run that fits, so the
 * same few pages are reused and a long scan pays for few page faults. Not thread-safe. */
#ifndef LKS_BASE_PAGE_HEAP_H
#define LKS_BASE_PAGE_HEAP_H

#include "base/util.h"

#include <stdatomic.h>

enum { HEAP_PAGE = 4096 };

typedef struct page_heap {
    struct heap_chunk *chunks;
    atomic_size_t resident; /* bytes; may be read without the owner's lock */
} page_heap;

/* Sizes are multiples of HEAP_PAGE. */
uint8_t *page_heap_take(page_heap *heap, size_t size);

/* Takes the pages at `end`, which follow a run of the caller's, if they are free. */
bool page_heap_extend(page_heap *heap, const uint8_t *end, size_t size);

/* Gives back a run, or the tail of one. */
void page_heap_give(page_heap *heap, const uint8_t *pages, size_t size);

/* Returns to the system the huge pages that have been free since the previous call. */
void page_heap_trim(page_heap *heap);
void page_heap_free(page_heap *heap);

#endif
