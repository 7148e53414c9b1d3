/* Runs of pages carved from huge-page mappings. It always takes the lowest run that fits, so the
 * same few pages are reused and a long scan pays for few page faults. Not thread-safe.
 *
 * A fresh huge page usually costs a tenth as much as the small pages that it replaces. But the host
 * of a virtual machine may take back large free blocks, and then it costs five times as much, for
 * as long as the guest has scattered small pages to give. So the owner times fresh memory, and the
 * heap asks for the size of page that has lately been cheaper. */
#ifndef LKS_BASE_PAGE_HEAP_H
#define LKS_BASE_PAGE_HEAP_H

#include "base/util.h"

#include <stdatomic.h>

enum { HEAP_PAGE = 4096 };

typedef struct page_run {
    uint8_t *start;
    size_t size;
} page_run;

typedef struct page_heap {
    struct heap_chunk *chunks;
    atomic_size_t resident; /* bytes; may be read without the owner's lock */
    page_run fresh; /* huge pages that were taken but not yet touched; the owner clears it */
    int64_t huge_nanos, small_nanos; /* the recent cost of a huge page's worth of each */
    bool avoids_huge;
} page_heap;

/* Sizes are multiples of HEAP_PAGE. */
uint8_t *page_heap_take(page_heap *heap, size_t size);

/* Takes the pages at `end`, which follow a run of the caller's, if they are free. */
bool page_heap_extend(page_heap *heap, const uint8_t *end, size_t size);

/* Tells the heap how long the system took to supply one huge page of `fresh`. */
void page_heap_note_cost(page_heap *heap, int64_t nanos);

/* Gives back a run, or the tail of one. */
void page_heap_give(page_heap *heap, const uint8_t *pages, size_t size);

/* Returns to the system the huge pages that have been free since the previous call, and lets
 * it make huge pages of the small ones that stay. */
void page_heap_trim(page_heap *heap);
void page_heap_free(page_heap *heap);

#endif
