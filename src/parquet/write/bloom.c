/* Building a chunk's bloom filter. It is filled at the size that suits values which are all
 * distinct, and then halved for as long as the values that it really holds allow. */
#include "parquet/bloom.h"
#include "parquet/write/chunk.h"

#include <math.h>
#include <xxhash.h>

enum { HASH_BATCH = 64 };
#define MOST_BLOCKS (128 * MIB / BLOOM_BLOCK_SIZE)

/* The chance of a false positive, when blocks hold a Poisson number of values around `load`. */
static double false_positives_at(double load)
{
    double total = 0;
    double chance = exp(-load);
    double bit_is_clear = 1;
    for (int held = 1; held < 4 * load + 32; held++) {
        chance *= load / held;
        bit_is_clear *= 31.0 / 32;
        double hit = (1 - bit_is_clear) * (1 - bit_is_clear);
        total += chance * (hit * hit) * (hit * hit);
    }
    return total;
}

/* A power of two, which some readers require. */
static size_t blocks_for(double distinct, double false_positives)
{
    enum { HIGHEST_LOAD = 128 };
    size_t blocks = 1;
    while (blocks < MOST_BLOCKS &&
           (distinct / (double)blocks > HIGHEST_LOAD ||
            false_positives_at(distinct / (double)blocks) > false_positives))
        blocks *= 2;
    return blocks;
}

ALWAYS_INLINE void insert_values(uint32_t *words, size_t blocks, const leaf_values *values)
{
    uint64_t hashes[HASH_BATCH];
    for (size_t first = 0; first < values->count; first += HASH_BATCH) {
        size_t count = MIN(values->count - first, HASH_BATCH);
        for (size_t i = 0; i < count; i++) {
            lks_bytes bytes = leaf_value_at(values, first + i);
            hashes[i] = XXH64(bytes.data, bytes.size, 0);
            __builtin_prefetch(words + BLOOM_WORDS * bloom_block_index(hashes[i], blocks));
        }
        for (size_t i = 0; i < count; i++) {
            uint32_t *block = words + BLOOM_WORDS * bloom_block_index(hashes[i], blocks);
#pragma GCC unroll 1
            for (size_t word = 0; word < BLOOM_WORDS; word++)
                block[word] |= bloom_mask(hashes[i], word);
        }
    }
}

#ifdef __x86_64__
TARGET_AVX2
#endif
static void insert_values_avx2(uint32_t *words, size_t blocks, const leaf_values *values)
{
    insert_values(words, blocks, values);
}

/* Each value sets one of every 32 bits of a block, so the share that stays clear tells how many. */
static double estimate_distinct(const uint8_t *bitset, size_t blocks, const kernels *tier)
{
    size_t bits = 8 * blocks * BLOOM_BLOCK_SIZE;
    double clear = (double)(bits - tier->count_bits(bitset, 0, bits)) / (double)bits;
    return -log(clear) * 32 * (double)blocks;
}

/* A hash's block is its high bits, so dropping one of them joins neighbours. */
static void halve(uint32_t *words, size_t blocks)
{
    for (size_t block = 0; block < blocks / 2; block++) {
        const uint32_t *pair = words + 2 * block * BLOOM_WORDS;
        for (size_t word = 0; word < BLOOM_WORDS; word++)
            words[block * BLOOM_WORDS + word] = pair[word] | pair[BLOOM_WORDS + word];
    }
}

lks_status chunk_add_bloom(encoded_chunk *chunk, const leaf_values *values, const write_plan *plan,
                           lks_error *error)
{
    sink *bitset = &chunk->bloom_bitset;
    bitset->memory = chunk->bloom_header.memory = plan->context->memory;
    size_t blocks = blocks_for((double)values->count, plan->bloom_false_positives);
    TRY(sink_reserve(bitset, blocks * BLOOM_BLOCK_SIZE, error));
    uint32_t *words = memset(bitset->bytes.data, 0, blocks * BLOOM_BLOCK_SIZE);
    if (tier_has_avx2(plan->kernels->tier))
        insert_values_avx2(words, blocks, values);
    else
        insert_values(words, blocks, values);

    double distinct = estimate_distinct(bitset->bytes.data, blocks, plan->kernels);
    for (size_t enough = blocks_for(distinct, plan->bloom_false_positives); blocks > enough;
         blocks /= 2)
        halve(words, blocks);
    bitset->size = blocks * BLOOM_BLOCK_SIZE;
    buffer_shrink(&bitset->bytes, bitset->size);

    thrift_writer writer = {.out = &chunk->bloom_header};
    put_i32(&writer, 1, (int64_t)bitset->size);
    put_choice(&writer, 2, 1); /* split blocks */
    put_choice(&writer, 3, 1); /* XXH64 */
    put_choice(&writer, 4, 1); /* uncompressed */
    put_end(&writer);
    return sink_check(&chunk->bloom_header, error);
}
