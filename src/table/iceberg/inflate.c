#include "table/iceberg/inflate.h"

#include <libdeflate.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { USUAL_RATIO = 12 };
#define LARGEST_OUTPUT GIB

typedef enum { INFLATED, NEEDS_ROOM, DAMAGED } outcome;

void inflater_free(inflater *self)
{
    buffer_free(&self->output);
    libdeflate_free_decompressor(self->deflate);
    ZSTD_freeDCtx(self->zstd);
}

/* `*size` is the room on entry. */
static outcome try_once(inflater *self, block_codec kind, lks_bytes packed, size_t *size)
{
    uint8_t *out = self->output.data;
    if (kind == PACKED_NONE) {
        memcpy(out, packed.data, *size = packed.size);
        return INFLATED;
    }
    if (kind == PACKED_SNAPPY) {
        snappy_status result =
            snappy_uncompress((const char *)packed.data, packed.size, (char *)out, size);
        return result == SNAPPY_OK                 ? INFLATED
               : result == SNAPPY_BUFFER_TOO_SMALL ? NEEDS_ROOM
                                                   : DAMAGED;
    }
    if (kind == PACKED_ZSTD) {
        *size = ZSTD_decompressDCtx(self->zstd, out, *size, packed.data, packed.size);
        return !ZSTD_isError(*size)                                      ? INFLATED
               : ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM
                                                                         : DAMAGED;
    }
    enum libdeflate_result result =
        (kind == PACKED_GZIP ? libdeflate_gzip_decompress : libdeflate_deflate_decompress)(
            self->deflate, packed.data, packed.size, out, *size, size);
    return result == LIBDEFLATE_SUCCESS              ? INFLATED
           : result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM
                                                     : DAMAGED;
}

lks_status inflater_run(inflater *self, block_codec kind, lks_bytes packed, size_t *size,
                        lks_error *error)
{
    if (kind == PACKED_ZSTD && !self->zstd)
        TRY_ALLOC(self->zstd = ZSTD_createDCtx(), error);
    if ((kind == PACKED_DEFLATE || kind == PACKED_GZIP) && !self->deflate)
        TRY_ALLOC(self->deflate = libdeflate_alloc_decompressor(), error);
    size_t guess = kind == PACKED_NONE ? packed.size : MIN(packed.size * USUAL_RATIO, 16 * MIB);
    for (size_t room = MAX(guess, KIB);; room = 2 * self->output.capacity) {
        TRY(buffer_reserve(&self->output, self->pool, room, 0, error));
        *size = self->output.capacity;
        outcome result = try_once(self, kind, packed, size);
        if (result == INFLATED)
            return LKS_OK;
        if (result == DAMAGED)
            return FAIL(error, LKS_ERROR_CORRUPT, "its compressed data is damaged");
        if (self->output.capacity >= LARGEST_OUTPUT)
            return FAIL(error, LKS_ERROR_LIMIT, "it decompresses to more than 1 GiB in one piece");
    }
}
