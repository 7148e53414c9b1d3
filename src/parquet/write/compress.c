/* A page can hold one value of a gigabyte, and a high level can take seconds over a megabyte. So a
 * codec gets a page in *slices*, of at most about a second's work on the worst input, and the watch
 * is checked before each. At the default levels, an ordinary page is one slice. */
#include "parquet/write/compress.h"

#include <brotli/encode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4hc.h>
#include <snappy-c.h>
#define ZSTD_STATIC_LINKING_ONLY /* for two constants; no function of that part is called */
#include <zstd.h>

/* With room for any codec's overhead, a page's sizes still fit their 32-bit fields. */
#define LARGEST_PAGE (GIB + GIB / 2)

#define QUICK_SLICE (16 * MIB)
#define MIDDLE_SLICE (2 * MIB)
#define SLOW_SLICE (128 * KIB)

/* One page on its way through a codec. */
typedef struct compression {
    compressor *tools;
    int level;
    search_effort effort;
    lks_bytes rest; /* of the page */
    uint8_t *out, *out_end;
} compression;

static size_t room_left(const compression *page)
{
    return (size_t)(page->out_end - page->out);
}

static lks_status next_slice(compression *page, size_t most, lks_bytes *slice, lks_error *error)
{
    *slice = (lks_bytes){page->rest.data, MIN(page->rest.size, most)};
    page->rest = (lks_bytes){slice->data + slice->size, page->rest.size - slice->size};
    return monitor_check(page->tools->watch, error);
}

static void set_up_zstd(ZSTD_CCtx *state, const compression *page)
{
    static const int steps[] = {[SEARCH_NONE] = ZSTD_TARGETLENGTH_MAX, [SEARCH_SPARSE] = 2};
    ZSTD_CCtx_reset(state, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(state, ZSTD_c_compressionLevel, page->level);
    ZSTD_CCtx_setParameter(state, ZSTD_c_windowLog, (int)page->tools->window_bits);
    ZSTD_CCtx_setPledgedSrcSize(state, page->rest.size);
    if (page->effort == SEARCH_FAR)
        ZSTD_CCtx_setParameter(state, ZSTD_c_hashLog, 16);
    if (page->effort == SEARCH_FULL || page->effort == SEARCH_FAR)
        return;
    /* A version that refuses these fails the probe, and so is not asked again. */
    ZSTD_CCtx_setParameter(state, ZSTD_c_targetLength, steps[page->effort]);
    ZSTD_CCtx_setParameter(state, ZSTD_c_literalCompressionMode, 1);
}

static size_t zstd_slice(int level)
{
    return level <= 4 ? QUICK_SLICE : level <= 10 ? MIDDLE_SLICE : SLOW_SLICE;
}

static lks_status run_zstd(compression *page, lks_error *error)
{
    compressor *tools = page->tools;
    if (!tools->zstd)
        TRY_ALLOC(tools->zstd = ZSTD_createCCtx(), error);
    set_up_zstd(tools->zstd, page);
    size_t most = zstd_slice(page->level);
    ZSTD_outBuffer out = {page->out, room_left(page), 0};
    lks_bytes slice;
    /* One call does without the copy of the window that a stream keeps. */
    if (page->rest.size <= most) {
        TRY(next_slice(page, most, &slice, error));
        out.pos = ZSTD_compress2(tools->zstd, out.dst, out.size, slice.data, slice.size);
        if (ZSTD_isError(out.pos))
            return FAIL_MEMORY(error);
    }
    while (page->rest.size > 0) {
        TRY(next_slice(page, most, &slice, error));
        ZSTD_inBuffer in = {slice.data, slice.size, 0};
        bool is_last = page->rest.size == 0;
        size_t unwritten =
            ZSTD_compressStream2(tools->zstd, &out, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(unwritten) || in.pos < in.size || (is_last && unwritten > 0))
            return FAIL_MEMORY(error);
    }
    page->out += out.pos;
    return LKS_OK;
}

/* Snappy's blocks are independent, so the slices need only lose their own lengths. */
static lks_status run_snappy(compression *page, lks_error *error)
{
    enum { LONGEST_LITERAL_TAG = 63 << 2 };
    uint8_t *start = page->out;
    page->out = put_varint(start, page->rest.size);
    while (page->rest.size > 0) {
        lks_bytes slice;
        TRY(next_slice(page, QUICK_SLICE, &slice, error));
        if (page->effort == SEARCH_NONE) {
            *page->out = LONGEST_LITERAL_TAG;
            store_u32(page->out + 1, (uint32_t)(slice.size - 1));
            memcpy(page->out + 5, slice.data, slice.size);
            page->out += 5 + slice.size;
            continue;
        }
        uint8_t kept[MAX_VARINT_SIZE];
        size_t length_size = (size_t)(put_varint(kept, slice.size) - kept);
        uint8_t *block = page->out - length_size;
        size_t size = room_left(page);
        memcpy(kept, block, length_size);
        if (snappy_compress((const char *)slice.data, slice.size, (char *)block, &size))
            return FAIL_MEMORY(error);
        memcpy(block, kept, length_size);
        page->out = block + size;
    }
    return LKS_OK;
}

/* libdeflate takes a page only whole, and some readers stop after gzip's first member. So a page
 * that is too large for its level gets a quicker one. */
static lks_status run_gzip(compression *page, lks_error *error)
{
    compressor *tools = page->tools;
    size_t size = page->rest.size;
    int level = MIN(page->level, size > 32 * MIB ? 1 : size > 3 * MIB ? 6 : 12);
    if (!tools->deflate || tools->deflate_level != level) {
        libdeflate_free_compressor(tools->deflate);
        TRY_ALLOC(tools->deflate = libdeflate_alloc_compressor(level), error);
        tools->deflate_level = level;
    }
    lks_bytes all;
    TRY(next_slice(page, size, &all, error));
    size = libdeflate_gzip_compress(tools->deflate, all.data, size, page->out, room_left(page));
    page->out += size;
    return size > 0 ? LKS_OK : FAIL_MEMORY(error);
}

/* An LZ4 block is sequences of a token, literals and a match. The token holds both lengths, each of
 * which goes on in further bytes once it reaches this. The last sequence has no match. */
enum { LZ4_LONG = 15, LZ4_OFFSET_SIZE = 2 };

static size_t take_lz4_length(const uint8_t **at, size_t length)
{
    for (bool goes_on = length == LZ4_LONG; goes_on; goes_on = *(*at)++ == UINT8_MAX)
        length += **at;
    return length;
}

static uint8_t *put_lz4_literals(uint8_t *out, unsigned match_length, lks_bytes literals)
{
    *out++ = (uint8_t)(MIN(literals.size, LZ4_LONG) << 4 | match_length);
    if (literals.size >= LZ4_LONG) {
        size_t rest = literals.size - LZ4_LONG;
        memset(out, UINT8_MAX, rest / UINT8_MAX);
        out += rest / UINT8_MAX;
        *out++ = (uint8_t)(rest % UINT8_MAX);
    }
    memcpy(out, literals.data, literals.size);
    return out + literals.size;
}

/* Adds the block of `slice`, which lies further on in the output, but for its last literals. Those
 * are left `pending`, to go before the next block's first. */
static void join_lz4_block(compression *page, lks_bytes block, lks_bytes slice, lks_bytes *pending)
{
    const uint8_t *at = block.data, *end = at + block.size;
    unsigned first_token = *at++, token = first_token;
    size_t literals = take_lz4_length(&at, token >> 4);
    const uint8_t *first_match = at += literals, *last_token = NULL;
    pending->size += literals;
    while (at < end) {
        at += LZ4_OFFSET_SIZE;
        take_lz4_length(&at, token & LZ4_LONG);
        last_token = at;
        token = *at++;
        literals = take_lz4_length(&at, token >> 4);
        at += literals;
    }
    if (!last_token)
        return;
    page->out = put_lz4_literals(page->out, first_token & LZ4_LONG, *pending);
    memmove(page->out, first_match, (size_t)(last_token - first_match));
    page->out += last_token - first_match;
    *pending = (lks_bytes){slice.data + slice.size - literals, literals};
}

/* `stream` is NULL below the high-compression levels. */
static lks_status run_lz4_slices(compression *page, LZ4_streamHC_t *stream, lks_error *error)
{
    size_t most = !stream ? QUICK_SLICE : page->level <= 9 ? MIDDLE_SLICE : SLOW_SLICE;
    bool is_whole = page->rest.size <= most;
    lks_bytes pending = {page->rest.data, 0};
    do {
        lks_bytes slice;
        TRY(next_slice(page, most, &slice, error));
        const char *in = (const char *)slice.data;
        char *block = (char *)page->out + (is_whole ? 0 : LZ4_compressBound((int)pending.size));
        int room = LZ4_compressBound((int)slice.size);
        int size = stream ? LZ4_compress_HC_continue(stream, in, block, (int)slice.size, room)
                          : LZ4_compress_default(in, block, (int)slice.size, room);
        if (size <= 0)
            return FAIL_MEMORY(error);
        if (is_whole) {
            page->out += size;
            return LKS_OK;
        }
        join_lz4_block(page, (lks_bytes){(uint8_t *)block, (size_t)size}, slice, &pending);
    } while (page->rest.size > 0);
    page->out = put_lz4_literals(page->out, 0, pending);
    return LKS_OK;
}

static lks_status run_lz4(compression *page, lks_error *error)
{
    if (page->level < LZ4HC_CLEVEL_MIN)
        return run_lz4_slices(page, NULL, error);
    LZ4_streamHC_t *stream = LZ4_createStreamHC();
    TRY_ALLOC(stream, error);
    LZ4_resetStreamHC_fast(stream, page->level);
    lks_status status = run_lz4_slices(page, stream, error);
    LZ4_freeStreamHC(stream);
    return status;
}

/* Brotli allocates anew for each page, and malloc would keep that much for each thread. */
static void *allocate_for_brotli(void *memory, size_t size)
{
    return memory_allocate_charged(memory, size);
}

static void free_for_brotli(void *memory, void *address)
{
    memory_free_charged(memory, address);
}

enum { BROTLI_SLOW_LEVEL = 10 };

/* A flush bounds the work and the memory that brotli puts off until a block ends. */
static lks_status run_brotli_slices(compression *page, BrotliEncoderState *state, lks_error *error)
{
    size_t most = page->level <= 4 ? MIDDLE_SLICE : 1 << BROTLI_MIN_INPUT_BLOCK_BITS;
    size_t block_size = page->level < BROTLI_SLOW_LEVEL ? MIDDLE_SLICE : 2 * SLOW_SLICE;
    size_t room = room_left(page);
    for (size_t done = most; !BrotliEncoderIsFinished(state); done += most) {
        lks_bytes slice;
        TRY(next_slice(page, most, &slice, error));
        BrotliEncoderOperation step = page->rest.size == 0     ? BROTLI_OPERATION_FINISH
                                      : done % block_size == 0 ? BROTLI_OPERATION_FLUSH
                                                               : BROTLI_OPERATION_PROCESS;
        if (!BrotliEncoderCompressStream(state, step, &slice.size, &slice.data, &room, &page->out,
                                         NULL) ||
            slice.size > 0 || room == 0)
            return FAIL_MEMORY(error);
    }
    return LKS_OK;
}

static lks_status run_brotli(compression *page, lks_error *error)
{
    const compressor *tools = page->tools;
    unsigned bits = MIN(bits_needed(page->rest.size | 1), BROTLI_DEFAULT_WINDOW);
    bits = MAX(tools->window_bits ? MIN(bits, tools->window_bits) : bits, LEAST_WINDOW_BITS);
    BrotliEncoderState *state =
        BrotliEncoderCreateInstance(allocate_for_brotli, free_for_brotli, tools->raw.memory);
    TRY_ALLOC(state, error);
    BrotliEncoderSetParameter(state, BROTLI_PARAM_QUALITY, (uint32_t)page->level);
    BrotliEncoderSetParameter(state, BROTLI_PARAM_LGWIN, bits);
    BrotliEncoderSetParameter(state, BROTLI_PARAM_LGBLOCK, BROTLI_MIN_INPUT_BLOCK_BITS);
    BrotliEncoderSetParameter(state, BROTLI_PARAM_SIZE_HINT, (uint32_t)page->rest.size);
    lks_status status = run_brotli_slices(page, state, error);
    BrotliEncoderDestroyInstance(state);
    return status;
}

static lks_status run_codec(compression *page, lks_error *error)
{
    switch (page->tools->plan->codec) {
    case CODEC_ZSTD:
        return run_zstd(page, error);
    case CODEC_GZIP:
        return run_gzip(page, error);
    case CODEC_LZ4_RAW:
        return run_lz4(page, error);
    case CODEC_SNAPPY:
        return run_snappy(page, error);
    default:
        return run_brotli(page, error);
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
    compression page = {self, self->plan->level, effort, raw, out, out + room};
    TRY(run_codec(&page, error));
    *result = (lks_bytes){out, (size_t)(page.out - out)};
    return LKS_OK;
}

void compressor_clear(compressor *self)
{
    ZSTD_freeCCtx(self->zstd);
    libdeflate_free_compressor(self->deflate);
    self->zstd = NULL;
    self->deflate = NULL;
    sink_free(&self->raw);
    sink_free(&self->compressed);
}

/* These follow the allocations of zstd 1.5.4, brotli 1.0.9, libdeflate 1.14 and LZ4 1.9.4. None has
 * a stable call that tells, and brotli ends the process if an allocation is refused. */

static size_t zstd_working_memory(int level, size_t window)
{
    static const struct {
        int highest_level;
        size_t tables, widest_window;
    } most[] = {{1, 256 * KIB, 512 * KIB}, {2, 512 * KIB, MIB},     {4, 2560 * KIB, 2 * MIB},
                {8, 6 * MIB, 2 * MIB},     {19, 80 * MIB, 8 * MIB}, {22, 720 * MIB, 128 * MIB}};
    size_t row = 0, block = MIN(window, ZSTD_BLOCKSIZE_MAX);
    while (level > most[row].highest_level)
        row++;
    size_t stream =
        window > zstd_slice(level) ? MIN(window, most[row].widest_window) + 2 * block : 0;
    return (level <= 8 ? 40 : 200) * KIB + 3 * block + MIN(16 * window, most[row].tables) + stream;
}

static size_t brotli_working_memory(int level, size_t window)
{
    window = MIN(window, (size_t)1 << BROTLI_DEFAULT_WINDOW);
    if (level == 1)
        return 64 * KIB + 9 * MIN(window, 128 * KIB);
    size_t tables = level >= BROTLI_SLOW_LEVEL
                        ? 768 * KIB + 8 * window + 48 * MIN(window, 128 * KIB)
                    : window <= 64 * KIB          ? (level == 9 ? 1280 : 512) * KIB
                    : level >= 5                  ? 64 * KIB << level
                    : level == 4 && window >= MIB ? 4 * MIB
                                                  : 512 * KIB;
    size_t commands = 16 * MIN(window, 64 * KIB) + 6 * MIN(window, MIDDLE_SLICE);
    return 128 * KIB + tables + commands + 2 * window;
}

size_t compressor_working_memory(const write_plan *plan, unsigned bits)
{
    size_t window = (size_t)1 << bits;
    switch (plan->codec) {
    case CODEC_ZSTD:
        return zstd_working_memory(plan->level, window);
    case CODEC_BROTLI:
        return brotli_working_memory(plan->level, window);
    case CODEC_GZIP:
        return (plan->level == 1 ? 200 : plan->level <= 9 ? 660 : 8800) * KIB;
    case CODEC_LZ4_RAW:
        return plan->level < LZ4HC_CLEVEL_MIN ? 0 : 320 * KIB;
    case CODEC_SNAPPY:
        return 3 * MIN(window, 64 * KIB);
    default:
        return 0;
    }
}
