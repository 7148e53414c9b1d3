/* Compressing pages, with state that is kept from one to the next. */
#ifndef LKS_PARQUET_WRITE_COMPRESS_H
#define LKS_PARQUET_WRITE_COMPRESS_H

#include "base/monitor.h"
#include "parquet/write/plan.h"
#include "parquet/write/sink.h"

/* One thread's tools for making pages. */
typedef struct compressor {
    const write_plan *plan;
    monitor *watch;
    sink raw; /* the caller's, for the page to compress */
    sink compressed;
    unsigned window_bits; /* how far back repeats may lie, if memory is short; otherwise 0 */
    struct ZSTD_CCtx_s *zstd;
    struct libdeflate_compressor *deflate;
    int deflate_level;

    /* The pool's. */
    size_t charged; /* to the budget, for the codec's working memory */
    size_t size;    /* that, and the room for a page before and after */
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

/* Compresses `raw`, checking `watch` as it goes. The result is valid until the compressor is used
 * again. */
lks_status compressor_run(compressor *self, search_effort effort, lks_bytes *result,
                          lks_error *error);

/* Frees the codec's state and both sinks. */
void compressor_clear(compressor *self);

enum { LEAST_WINDOW_BITS = 10 };

/* About the most that the plan's codec allocates for a page, or a window, of 2^`bits` bytes. */
size_t compressor_working_memory(const write_plan *plan, unsigned bits);

#endif
