/* Split-block bloom filters. A value's hash is XXH64, with seed 0, of its plain form. */
#ifndef LKS_PARQUET_BLOOM_H
#define LKS_PARQUET_BLOOM_H

#include "base/util.h"
#include "lakesift/value.h"

enum { BLOOM_WORDS = 8, BLOOM_BLOCK_SIZE = 4 * BLOOM_WORDS };

static inline size_t bloom_block_index(uint64_t hash, size_t block_count)
{
    return (hash >> 32) * block_count >> 32;
}

/* The bit that `hash` sets in one of a block's 32-bit words. */
static inline uint32_t bloom_mask(uint64_t hash, size_t word)
{
    static const uint32_t salts[BLOOM_WORDS] = {0x47b6137bU, 0x44974d91U, 0x8824ad5bU, 0xa2b7289dU,
                                                0x705495c7U, 0x2df1424bU, 0x9efc4947U, 0x5c6bfb31U};
    return 1U << ((uint32_t)hash * salts[word] >> 27);
}

bool bloom_block_contains(const uint8_t *block, uint64_t hash);

/* Whether any value can have been put in the block: each sets a bit in every word. */
bool bloom_block_is_used(const uint8_t *block);

/* Reads the header at the start of `bytes`, which have slack. False unless it is of the one kind
 * that the format defines. */
bool bloom_header_parse(lks_bytes bytes, size_t *header_size, size_t *block_count);

#endif
