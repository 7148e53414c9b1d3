/* Compressing pages, with state that is kept from one to the next. */
#ifndef LKS_PARQUET_WRITE_COMPRESS_H
#define LKS_PARQUET_WRITE_COMPRESS_H

#include "base/os.h"
#include "parquet/write/plan.h"
#include "parquet/write/sink.h"

/* One thread's tools for making pages. */
typedef struct compressor {
    const file_plan *plan;
    sink raw; /* the caller's, for the page to compress */
    sink compressed;
    struct ZSTD_CCtx_s *zstd;
    struct libdeflate_compressor *deflate;
    struct compressor *next;
} compressor;

/* Searching for repeats is most of a codec's time, and on ids, hashes and measurements it finds
 * little. The quickest comes first. */
typedef enum {
    SEARCH_NONE,   /* zstd only codes the bytes by frequency; snappy stores them */
    SEARCH_SPARSE, /* zstd looks at every third position */
    SEARCH_FULL,
    SEARCH_FAR /* zstd, with a larger table of repeats */
} search_effort;

/* Compresses `raw`. The result is valid until the compressor is used again. */
lks_status compressor_run(compressor *self, search_effort effort, lks_bytes *result,
                          lks_error *error);

/* The compressors that are not in use. Thread-safe. */
typedef struct compressor_pool {
    const file_plan *plan;
    mutex lock;
    compressor *idle;
} compressor_pool;

void compressor_pool_init(compressor_pool *pool, const file_plan *plan);
void compressor_pool_destroy(compressor_pool *pool);
compressor *compressor_take(compressor_pool *pool); /* NULL when out of memory */
void compressor_give(compressor_pool *pool, compressor *self);

#endif
