/* Memory for what rows point to. It is outside the budget, as a batch in the caller's hands is, and
 * unlike an arena's it is not zeroed and comes in huge pages. */
#ifndef LKS_RECORD_REGION_H
#define LKS_RECORD_REGION_H

#include "base/util.h"

/* A zeroed region is ready. It serves one thread at a time. */
typedef struct region {
    struct region_chunk *chunks;
    uint8_t *next, *end;
} region;

/* 16-byte aligned. NULL when out of memory or when the size overflows; never for 0. */
void *region_take(region *memory, size_t count, size_t size);

/* Forgets every allocation but keeps the newest chunk for reuse. */
void region_reset(region *memory);

/* Moves all that `from` holds into `memory`, leaving it empty. */
void region_absorb(region *memory, region *from);
void region_free(region *memory);

/* One zeroed block of any size, which must be freed with the same size. */
void *block_allocate(size_t size);
void block_free(void *block, size_t size);

#endif
