/* A writer's compressors, which together keep to a quarter of the memory budget. At a high level
 * one takes tens of megabytes, so threads may have to take turns. If even one would not fit, it
 * gets a narrower window. Thread-safe. */
#ifndef LKS_PARQUET_WRITE_COMPRESSOR_POOL_H
#define LKS_PARQUET_WRITE_COMPRESSOR_POOL_H

#include "parquet/write/compress.h"

typedef struct compressor_pool {
    const write_plan *plan;
    monitor *watch; /* stops the encoding */

    mutex lock; /* guards the rest */
    condition was_given;
    compressor *idle;
    size_t busy_count;
    size_t size; /* of all the compressors, idle or not */
} compressor_pool;

void compressor_pool_init(compressor_pool *pool, const write_plan *plan, monitor *watch);
void compressor_pool_destroy(compressor_pool *pool);

/* A compressor for pages of up to about `page_size` bytes. It may wait for another thread to give
 * one back, so never hold two. */
lks_status compressor_take(compressor_pool *pool, size_t page_size, compressor **result,
                           lks_error *error);
void compressor_give(compressor_pool *pool, compressor *self);

#endif
