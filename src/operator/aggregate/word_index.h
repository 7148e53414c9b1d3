/* Numbers distinct keys that are made of words. While the words' ranges are small next to the
 * number of groups, a key is a position in an array; otherwise it is hashed. */
#ifndef LKS_OPERATOR_AGGREGATE_WORD_INDEX_H
#define LKS_OPERATOR_AGGREGATE_WORD_INDEX_H

#include "operator/aggregate/id_table.h"

typedef struct key_word {
    uint64_t *block; /* the caller fills this before each word_index_assign */
    buffer scratch, of_groups;
    uint64_t base; /* the array covers `base` and the next 2^bits - 1 */
    unsigned bits;
} key_word;

/* Zero it, then set the first four members. */
typedef struct word_index {
    memory_pool *memory;
    const kernels *loops;
    uint64_t seed;
    key_word *words; /* with room for all that will be added */
    size_t word_count, group_count;

    bool is_set; /* may be set at first: ids mean nothing, so the array is one of bits */

    bool is_direct;
    bool is_sparse; /* it is not, nor likely to be soon */
    buffer direct;
    id_table table;
    size_t hashed_groups; /* those that `table` has */
    size_t row_count;
    size_t next_review; /* the number of rows at which the array is considered again */
    bool is_growing;    /* many of the last block's rows began groups */
} word_index;

/* Adds a word to the key. It is zero in the groups so far. */
lks_status word_index_add_word(word_index *index, uint64_t **block, lks_error *error);

lks_status word_index_assign(word_index *index, size_t count, block_groups *found,
                             lks_error *error);

/* Finds rows' groups, or NO_GROUP, in an index that has some. It changes nothing, so threads may
 * share it. `blocks` holds BLOCK_ROWS for each word. */
void word_index_find(const word_index *index, const uint64_t *blocks, size_t count, uint32_t *ids);

void word_index_free(word_index *index);

#endif
