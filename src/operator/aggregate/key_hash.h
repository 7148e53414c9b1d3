/* Hashing and comparing rows of keys, a column at a time. No key is nested. */
#ifndef LKS_OPERATOR_AGGREGATE_KEY_HASH_H
#define LKS_OPERATOR_AGGREGATE_KEY_HASH_H

#include "operator/aggregate/id_table.h"

/* Differs from call to call, so that no file can be made to collide. */
uint64_t key_hash_seed(void);

/* Hashes `count` rows from `first`. A key that is coded has its whole dictionary hashed. */
lks_status key_hash_rows(const vector *const *keys, size_t key_count, size_t first, size_t count,
                         uint64_t seed, uint64_t *hashes, lks_error *error);

/* Hashes keys that are made of words. Call it for each word of the key, counted by `index`. */
void key_hash_words(const kernels *loops, const uint64_t *words, size_t index, size_t count,
                    uint64_t seed, uint64_t *hashes);

/* A block of rows that are not coded, and the keys of the groups that they may belong to. */
typedef struct key_block {
    const vector *const *keys;
    size_t first;
    const batch *known;
} key_block;

/* Returns `test`, filled in for the block, or NULL if its hashes need none. */
const key_test *key_block_test(const key_block *block, key_test *test);

#endif
