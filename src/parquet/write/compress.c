#include "parquet/write/compress.h"

#include <brotli/encode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4hc.h>
#include <snappy-c.h>
#include <stdlib.h>
#define ZSTD_STATIC_LINKING_ONLY /* for two constants; no function of that part is called */
#include <zstd.h>

/* With room for any codec's overhead, a page's sizes still fit their 32-bit fields. */
#define LARGEST_PAGE (GIB + GIB / 2)

static void set_zstd_effort(ZSTD_CCtx *state, int level, search_effort effort)
{
    static const int steps[] = {[SEARCH_NONE] = ZSTD_TARGETLENGTH_MAX, [SEARCH_SPARSE] = 2};
    ZSTD_CCtx_reset(state, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(state, ZSTD_c_compressionLevel, level);
    if (effort == SEARCH_FAR)
        ZSTD_CCtx_setParameter(state, ZSTD_c_hashLog, 16);
    if (effort == SEARCH_FULL || effort == SEARCH_FAR)
        return;
    /* A version that refuses these fails the probe, and so is not asked again. */
    ZSTD_CCtx_setParameter(state, ZSTD_c_targetLength, steps[effort]);
    ZSTD_CCtx_setParameter(state, ZSTD_c_literalCompressionMode, 1);
}

/* Each of these returns the compressed size, or 0 when out of memory. */
static size_t run_zstd(compressor *self, search_effort effort, lks_bytes raw, uint8_t *out,
                       size_t room)
{
    if (!self->zstd)
        self->zstd = ZSTD_createCCtx();
    if (!self->zstd)
        return 0;
    set_zstd_effort(self->zstd, self->plan->level, effort);
    size_t size = ZSTD_compress2(self->zstd, out, room, raw.data, raw.size);
    return ZSTD_isError(size) ? 0 : size;
}

static size_t run_snappy(search_effort effort, lks_bytes raw, uint8_t *out, size_t room)
{
    enum { LONGEST_LITERAL_TAG = 63 << 2 };
    if (effort != SEARCH_NONE || raw.size == 0)
        return snappy_compress((const char *)raw.data, raw.size, (char *)out, &room) == SNAPPY_OK
                   ? room
                   : 0;
    uint8_t *literal = put_varint(out, raw.size);
    *literal = LONGEST_LITERAL_TAG;
    store_u32(literal + 1, (uint32_t)(raw.size - 1));
    memcpy(literal + 5, raw.data, raw.size);
    return (size_t)(literal - out) + 5 + raw.size;
}

static size_t run_gzip(compressor *self, lks_bytes raw, uint8_t *out, size_t room)
{
    if (!self->deflate)
        self->deflate = libdeflate_alloc_compressor(self->plan->level);
    return self->deflate ? libdeflate_gzip_compress(self->deflate, raw.data, raw.size, out, room)
                         : 0;
}

static size_t run_lz4(int level, lks_bytes raw, uint8_t *out, size_t room)
{
    const char *in = (const char *)raw.data;
    if (level < LZ4HC_CLEVEL_MIN)
        return (size_t)LZ4_compress_default(in, (char *)out, (int)raw.size, (int)room);
    return (size_t)LZ4_compress_HC(in, (char *)out, (int)raw.size, (int)room, level);
}

static size_t run_codec(compressor *self, search_effort effort, lks_bytes raw, uint8_t *out,
                        size_t room)
{
    switch (self->plan->codec) {
    case CODEC_ZSTD:
        return run_zstd(self, effort, raw, out, room);
    case CODEC_GZIP:
        return run_gzip(self, raw, out, room);
    case CODEC_LZ4_RAW:
        return run_lz4(self->plan->level, raw, out, room);
    case CODEC_SNAPPY:
        return run_snappy(effort, raw, out, room);
    default:
        return BrotliEncoderCompress(self->plan->level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC,
                                     raw.size, raw.data, &room, out)
                   ? room
                   : 0;
    }
}

lks_status compressor_run(compressor *self, search_effort effort, lks_bytes *result,
                          lks_error *error)
{
    lks_bytes raw = sink_view(&self->raw);
    if (raw.size > LARGEST_PAGE)
        return FAIL(error, LKS_ERROR_LIMIT, "one row holds more than 1.5 GiB of it");
    *result = raw;
    if (self->plan->codec == CODEC_UNCOMPRESSED)
        return LKS_OK;
    /* Snappy's worst case is the worst of all. */
    size_t room = snappy_max_compressed_length(raw.size) + KIB;
    TRY(sink_reserve(&self->compressed, room, error));
    uint8_t *out = self->compressed.bytes.data;
    *result = (lks_bytes){out, run_codec(self, effort, raw, out, room)};
    return result->size > 0 ? LKS_OK : FAIL_MEMORY(error);
}

void compressor_pool_init(compressor_pool *pool, const file_plan *plan)
{
    *pool = (compressor_pool){.plan = plan};
    mutex_init(&pool->lock);
}

void compressor_pool_destroy(compressor_pool *pool)
{
    while (pool->idle) {
        compressor *self = pool->idle;
        pool->idle = self->next;
        ZSTD_freeCCtx(self->zstd);
        libdeflate_free_compressor(self->deflate);
        sink_free(&self->raw);
        sink_free(&self->compressed);
        free(self);
    }
    mutex_destroy(&pool->lock);
}

compressor *compressor_take(compressor_pool *pool)
{
    mutex_lock(&pool->lock);
    compressor *self = pool->idle;
    if (self)
        pool->idle = self->next;
    mutex_unlock(&pool->lock);
    if (self)
        return self;
    self = malloc(sizeof *self);
    memory_pool *memory = pool->plan->context->memory;
    if (self)
        *self = (compressor){.plan = pool->plan, .raw.memory = memory, .compressed.memory = memory};
    return self;
}

void compressor_give(compressor_pool *pool, compressor *self)
{
    mutex_lock(&pool->lock);
    self->next = pool->idle;
    pool->idle = self;
    mutex_unlock(&pool->lock);
}
