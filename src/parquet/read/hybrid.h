/* The RLE and bit-packing hybrid, which holds levels, dictionary codes and booleans. Each call
 * returns false when the data is damaged or runs out. Input and output have slack. */
#ifndef LKS_PARQUET_READ_HYBRID_H
#define LKS_PARQUET_READ_HYBRID_H

#include "kernel/kernels.h"
#include "lakesift/value.h"
#include "parquet/read/selection.h"

typedef struct hybrid {
    const uint8_t *at, *end;
    unsigned width;
    size_t left;           /* in the present run */
    const uint8_t *packed; /* its data, or NULL if it repeats `repeated` */
    size_t index;          /* of the next value in `packed` */
    uint32_t repeated;
    bool high_bit_first;
} hybrid;

hybrid hybrid_over(lks_bytes bytes, unsigned width);

/* The deprecated BIT_PACKED levels, which are one packed run with the bits in the other order. */
hybrid hybrid_over_bit_packed(const uint8_t *bytes, unsigned width, size_t count);

bool hybrid_skip(hybrid *runs, size_t count);
bool hybrid_read_codes(hybrid *runs, const kernels *tier, const selection *wanted, uint32_t *out);

/* For widths up to 8. */
bool hybrid_read_levels(hybrid *runs, const kernels *tier, size_t count, uint8_t *out);

/* Skips the next `count` values if they are part of one run of `level`, and says whether so. */
bool hybrid_skip_run_of(hybrid *runs, uint32_t level, size_t count);

#endif
