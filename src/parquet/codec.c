#include "parquet/codec.h"

#include "kernel/snappy.h"
#include "parquet/thrift.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

void decompressor_free(decompressor *states)
{
    ZSTD_freeDCtx(states->zstd);
    if (states->gzip)
        libdeflate_free_decompressor(states->gzip);
    *states = (decompressor){0};
}

lks_status codec_check(codec kind, size_t stored_size, size_t size, lks_error *error)
{
    static const size_t best_ratios[] = {
        [CODEC_UNCOMPRESSED] = 1, [CODEC_SNAPPY] = 22, [CODEC_GZIP] = 1032,
        [CODEC_BROTLI] = 1 << 21, [CODEC_LZ4] = 255,   [CODEC_ZSTD] = 1 << 15,
        [CODEC_LZ4_RAW] = 255};
    if ((size_t)kind >= COUNT_OF(best_ratios) || best_ratios[kind] == 0)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "%s compression is not supported",
                    codec_name(kind));
    if (size > stored_size * best_ratios[kind])
        return FAIL_CORRUPT(error, "a page of %zu bytes claims to hold %zu", stored_size, size);
    return LKS_OK;
}

/* A page may hold several gzip members. A few writers stored zlib streams instead. */
static bool inflate_members(struct libdeflate_decompressor *state, lks_bytes stored, uint8_t *out,
                            size_t size)
{
    if (stored.data[0] != 0x1f)
        return libdeflate_zlib_decompress(state, stored.data, stored.size, out, size, NULL) ==
               LIBDEFLATE_SUCCESS;
    while (size > 0) {
        size_t read;
        size_t written;
        if (libdeflate_gzip_decompress_ex(state, stored.data, stored.size, out, size, &read,
                                          &written) != LIBDEFLATE_SUCCESS)
            return false;
        stored = (lks_bytes){stored.data + read, stored.size - read};
        out += written;
        size -= written;
    }
    return true;
}

/* The bytes made, or a negative number. */
static int lz4_block(const uint8_t *stored, size_t stored_size, uint8_t *out, size_t room)
{
    return LZ4_decompress_safe((const char *)stored, (char *)out, (int)stored_size, (int)room);
}

/* Hadoop's framing: a big-endian size, then blocks that add up to it, each after its own size. */
static bool lz4_hadoop(lks_bytes stored, uint8_t *out, size_t size)
{
    const uint8_t *at = stored.data;
    const uint8_t *end = at + stored.size;
    size_t left_in_frame = 0;
    while (end - at >= 4) {
        size_t stated = __builtin_bswap32(load_u32(at));
        at += 4;
        if (left_in_frame == 0) {
            left_in_frame = stated;
            continue;
        }
        int made = left_in_frame <= size && stated <= (size_t)(end - at)
                       ? lz4_block(at, stated, out, left_in_frame)
                       : -1;
        if (made < 0)
            return false;
        at += stated;
        out += made;
        size -= (size_t)made;
        left_in_frame -= (size_t)made;
    }
    return size == 0 && at == end;
}

static bool run_codec(decompressor *states, codec kind, lks_bytes stored, uint8_t *out, size_t size)
{
    size_t made = size;
    switch (kind) {
    case CODEC_SNAPPY:
        return snappy_decode(states->tier, stored.data, stored.size, out, size);
    case CODEC_ZSTD:
        return ZSTD_decompressDCtx(states->zstd, out, size, stored.data, stored.size) == size;
    case CODEC_GZIP:
        return inflate_members(states->gzip, stored, out, size);
    case CODEC_BROTLI:
        return BrotliDecoderDecompress(stored.size, stored.data, &made, out) ==
                   BROTLI_DECODER_RESULT_SUCCESS &&
               made == size;
    default: /* old parquet-cpp wrote bare blocks under the name that Hadoop's framing has */
        return (kind == CODEC_LZ4 && lz4_hadoop(stored, out, size)) ||
               lz4_block(stored.data, stored.size, out, size) == (int)size;
    }
}

static lks_status make_state(decompressor *states, codec kind, lks_error *error)
{
    if (kind == CODEC_ZSTD && !states->zstd)
        TRY_ALLOC(states->zstd = ZSTD_createDCtx(), error);
    if (kind == CODEC_GZIP && !states->gzip)
        TRY_ALLOC(states->gzip = libdeflate_alloc_decompressor(), error);
    return LKS_OK;
}

static lks_status fail_damaged(codec kind, lks_error *error)
{
    return FAIL_CORRUPT(error, "a page's %s data is damaged", codec_name(kind));
}

lks_status decompress(decompressor *states, codec kind, lks_bytes stored, uint8_t *out, size_t size,
                      lks_error *error)
{
    TRY(make_state(states, kind, error));
    return size == 0 || run_codec(states, kind, stored, out, size) ? LKS_OK
                                                                   : fail_damaged(kind, error);
}

bool codec_makes_prefixes(codec kind)
{
    return kind == CODEC_ZSTD || kind == CODEC_LZ4_RAW;
}

lks_status decompress_prefix(decompressor *states, codec kind, lks_bytes stored, uint8_t *out,
                             size_t size, lks_error *error)
{
    if (kind == CODEC_LZ4_RAW) {
        int made = LZ4_decompress_safe_partial((const char *)stored.data, (char *)out,
                                               (int)stored.size, (int)size, (int)size);
        return made == (int)size ? LKS_OK : fail_damaged(kind, error);
    }
    TRY(make_state(states, kind, error));
    ZSTD_outBuffer made = {out, size, 0};
    ZSTD_DCtx_reset(states->zstd, ZSTD_reset_session_only);
    ZSTD_decompressStream(states->zstd, &made, &(ZSTD_inBuffer){stored.data, stored.size, 0});
    return made.pos == size ? LKS_OK : fail_damaged(kind, error);
}
