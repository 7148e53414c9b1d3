/* DELTA_BINARY_PACKED numbers. Each call returns false when the data is damaged or runs out. Input
 * and output have slack. */
#ifndef LKS_PARQUET_READ_DELTA_H
#define LKS_PARQUET_READ_DELTA_H

#include "kernel/kernels.h"
#include "parquet/thrift.h"

typedef struct delta_numbers {
    thrift in;
    size_t miniblock_size, miniblock_count;
    size_t left; /* in all */
    bool at_first;
    uint64_t last, least_delta;
    const uint8_t *widths; /* of the block's remaining miniblocks */
    size_t widths_left;
    const uint8_t *packed;
    unsigned width;
    size_t index; /* of the next delta in `packed` */
} delta_numbers;

bool delta_start(delta_numbers *numbers, lks_bytes bytes);

/* The bytes that follow the numbers, found without decoding them. Only before the first read. */
bool delta_rest(const delta_numbers *numbers, lks_bytes *rest);

/* Numbers of `width` bytes, 4 or 8. */
bool delta_read(delta_numbers *numbers, const kernels *tier, size_t width, size_t count, void *out);

#endif
