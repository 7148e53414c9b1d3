/* A hash table that numbers distinct keys from 0, in order of first appearance. It holds their
 * hashes; its user holds the keys. */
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

typedef struct __attribute__((packed)) id_slot {
    uint64_t hash;
    uint32_t id;
} id_slot;

typedef struct id_table {
    buffer slots;
    size_t capacity; /* a power of two, or 0 */
    unsigned shift;  /* a hash's top bits choose its slot */
} id_table;

/* Makes room for `count` keys in all. */
lks_status id_table_reserve(id_table *table, size_t count, memory_pool *memory, lks_error *error);
void id_table_free(id_table *table);

/* Fetches ahead the hash's slot and the next, which may lie in another cache line. */
static inline void id_table_fetch(const id_table *table, uint64_t hash)
{
    const id_slot *slot = (const id_slot *)table->slots.data + (hash >> table->shift);
    __builtin_prefetch(slot);
    __builtin_prefetch((const uint8_t *)(slot + 2) - 1);
}

/* Adds a key that the table does not have. */
static inline void id_table_insert(id_table *table, uint64_t hash, uint32_t id)
{
    id_slot *slots = (id_slot *)table->slots.data;
    size_t at = hash >> table->shift;
    while (slots[at].id != NO_GROUP)
        at = (at + 1) & (table->capacity - 1);
    slots[at] = (id_slot){hash, id};
}

/* In a table that misses the cache: the groups whose keys the rows will be compared with, so that
 * those can be fetched ahead. Returns how many there are. */
size_t id_table_guess(const id_table *table, const uint64_t *hashes, size_t count, uint32_t *ids);

/* Whether `row` of the block has the key of group `id`, which may have begun in this block. */
typedef bool (*key_test)(const void *argument, size_t row, uint32_t id);

/* Finds each row's key, or NO_GROUP. */
ALWAYS_INLINE void id_table_find(const id_table *table, const uint64_t *hashes, size_t count,
                                 key_test same, const void *argument, uint32_t *ids)
{
    const id_slot *slots = (const id_slot *)table->slots.data;
    for (size_t row = 0; row < count; row++) {
        size_t at = hashes[row] >> table->shift;
        while (slots[at].id != NO_GROUP &&
               (slots[at].hash != hashes[row] || !same(argument, row, slots[at].id)))
            at = (at + 1) & (table->capacity - 1);
        ids[row] = slots[at].id;
    }
}

/* Finds or adds each row's key, in a table that has `known` keys and room for `count` more. `same`
 * is NULL when equal hashes mean equal keys. */
ALWAYS_INLINE void id_table_assign(id_table *table, const uint64_t *hashes, size_t count,
                                   size_t known, key_test same, const void *argument,
                                   block_groups *found)
{
    enum { LOOK_AHEAD = 32 };
    id_slot *slots = (id_slot *)table->slots.data;
    const size_t mask = table->capacity - 1;
    const unsigned shift = table->shift;
    size_t fresh_count = 0;
    for (size_t row = 0; row < count; row++) {
        if (!same) /* otherwise id_table_guess has fetched them */
            id_table_fetch(table, hashes[MIN(row + LOOK_AHEAD, count - 1)]);
        uint64_t hash = hashes[row];
        for (size_t at = hash >> shift;; at = (at + 1) & mask) {
            uint32_t id = slots[at].id;
            if (id == NO_GROUP) {
                id = (uint32_t)(known + fresh_count);
                slots[at] = (id_slot){hash, id};
                found->fresh[fresh_count++] = (uint32_t)row;
            } else if (slots[at].hash != hash || (same && !same(argument, row, id))) {
                continue;
            }
            found->ids[row] = id;
            break;
        }
    }
    found->fresh_count = fresh_count;
}

#endif
