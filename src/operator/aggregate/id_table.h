/* A hash table that numbers distinct keys from 0, in order of first appearance. It holds their
 * hashes, and its user holds the keys.
 *
 * A block of rows is first numbered by its hashes alone. The keys are then compared all at once,
 * which lets their cache misses overlap. No two keys in the table share a hash: a row whose key
 * turns out to differ is given another hash, and the block is done again. */
#ifndef LKS_OPERATOR_AGGREGATE_ID_TABLE_H
#define LKS_OPERATOR_AGGREGATE_ID_TABLE_H

#include "operator/words.h"

#define NO_GROUP UINT32_MAX

/* The groups of a block of rows. The arrays end in room for kernels to overrun. */
typedef struct block_groups {
    uint32_t ids[BLOCK_ROWS + BUFFER_SLACK];
    uint32_t fresh[BLOCK_ROWS + BUFFER_SLACK]; /* the rows of the block that began a group */
    size_t fresh_count;
} block_groups;

/* A zeroed table is empty. */
typedef struct id_table {
    buffer slots;
    size_t capacity; /* a power of two, or 0 */
    unsigned shift;  /* a hash's top bits choose its slot */
    bool is_mixed;   /* the last block had both many new keys and many known ones */
} id_table;

/* Rows of a block, each with a group whose key it should have. */
typedef struct key_pairs {
    const uint32_t *rows, *others;
    size_t count;
    bool others_are_rows; /* the groups began in this block, and these are their first rows */
} key_pairs;

typedef struct key_test {
    /* Sets `differs[i]`, which is zero, if pair i has two keys. */
    void (*compare)(const void *argument, const key_pairs *pairs, uint8_t *differs);
    const void *argument;
    bool even_hashes_are_exact;
} key_test;

/* Makes room for `count` keys in all. */
lks_status id_table_reserve(id_table *table, size_t count, memory_pool *memory, lks_error *error);
void id_table_free(id_table *table);

/* Adds a key that the table does not have. */
void id_table_insert(id_table *table, uint64_t hash, uint32_t id);

/* In these two, `hashes` may be changed, and `test` is NULL when equal hashes mean equal keys. */

/* Finds each row's key, or NO_GROUP. */
void id_table_find(const id_table *table, uint64_t *hashes, size_t count, const key_test *test,
                   uint32_t *ids);

/* Finds or adds each row's key, in a table that has `known` keys and room for `count` more. */
void id_table_assign(id_table *table, uint64_t *hashes, size_t count, size_t known,
                     const key_test *test, block_groups *found);

#endif
