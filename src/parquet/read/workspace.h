/* One thread's scratch memory for decoding. Nothing in it lasts from one call to the next. */
#ifndef LKS_PARQUET_READ_WORKSPACE_H
#define LKS_PARQUET_READ_WORKSPACE_H

#include "column/vector.h"
#include "parquet/codec.h"

enum {
    BLOCK_ROOM = KERNEL_BLOCK + BUFFER_SLACK,
    BLOCK_BITMAP_ROOM = KERNEL_BLOCK / 8 + BUFFER_SLACK
};

typedef enum {
    SPARE_WINDOW,
    SPARE_PAGE,
    SPARE_DICTIONARY_PAGE,
    SPARE_ENTRIES,
    SPARE_ENTRY_BYTES,
    SPARE_KINDS
} spare_kind;

typedef struct workspace {
    lks_context *context;
    const kernels *kernels;
    decompressor codecs;
    uint64_t pages_read; /* for the owner to collect */
    struct workspace *next_spare;
    buffer spares[SPARE_KINDS];
    buffer decoded, picked;
    vector byte_arrays;

    /* The value decoders'. */
    uint32_t codes[BLOCK_ROOM], prefixes[BLOCK_ROOM];
    uint8_t booleans[BLOCK_ROOM], boolean_bits[BLOCK_BITMAP_ROOM];

    /* The levels'. */
    uint8_t definitions[BLOCK_ROOM], picked_definitions[BLOCK_ROOM], picked_repetitions[BLOCK_ROOM];
    uint32_t entry_picks[BLOCK_ROOM], value_picks[BLOCK_ROOM], places[BLOCK_ROOM];
    uint8_t bitmaps[3][BLOCK_BITMAP_ROOM];
} workspace;

lks_status workspace_new(workspace **result, lks_context *context, lks_error *error);
void workspace_free(workspace *scratch);

/* A finished column leaves its buffers to the next, which finds them in this core's cache and takes
 * no lock for them. `workspace_keep` may decline, and `workspace_reuse` takes a larger one only. */
void workspace_keep(workspace *scratch, spare_kind kind, buffer *bytes);
void workspace_reuse(workspace *scratch, spare_kind kind, buffer *bytes);

#endif
