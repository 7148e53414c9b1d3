#include "operator/aggregate/id_table.h"

#include <assert.h>

typedef struct __attribute__((packed)) id_slot {
    uint64_t hash;
    uint32_t id;
} id_slot;

static id_slot *slots_of(const id_table *table)
{
    return (id_slot *)table->slots.data;
}

/* The slot that has the hash, or the empty one that would. The table is passed by value, so that a
 * loop's stores do not make it load the members again. */
ALWAYS_INLINE id_slot *slot_for(id_table table, uint64_t hash)
{
    id_slot *slots = slots_of(&table);
    size_t at = hash >> table.shift;
    while (slots[at].id != NO_GROUP && slots[at].hash != hash)
        at = (at + 1) & (table.capacity - 1);
    return &slots[at];
}

/* It is odd, so that it is never taken as exact. */
static uint64_t next_hash(uint64_t hash)
{
    return word_mix(hash + 1) | 1;
}

void id_table_insert(id_table *table, uint64_t hash, uint32_t id)
{
    id_slot *slot;
    while ((slot = slot_for(*table, hash))->id != NO_GROUP)
        hash = next_hash(hash);
    *slot = (id_slot){hash, id};
}

/* Slots are in use at random, so those are first packed together without a branch. */
static void move_slots(const id_table *from, id_table into)
{
    enum { AT_ONCE = 256 };
    const id_slot *slots = slots_of(from);
    id_slot used[AT_ONCE];
    for (size_t first = 0; first < from->capacity; first += AT_ONCE) {
        size_t count = 0;
        for (size_t at = first; at < MIN(first + AT_ONCE, from->capacity); at++) {
            used[count] = slots[at];
            count += slots[at].id != NO_GROUP;
        }
        for (size_t i = 0; i < count; i++)
            *slot_for(into, used[i].hash) = used[i];
    }
}

lks_status id_table_reserve(id_table *table, size_t count, memory_pool *memory, lks_error *error)
{
    if (2 * count <= table->capacity)
        return LKS_OK;
    unsigned bits = MAX(4, bits_needed(2 * count - 1));
    id_table larger = {.capacity = (size_t)1 << bits, .shift = 64 - bits};
    TRY(buffer_reserve(&larger.slots, memory, larger.capacity * sizeof(id_slot), 0, error));
    memset(larger.slots.data, 0xff, larger.capacity * sizeof(id_slot));
    move_slots(table, larger);
    id_table_free(table);
    *table = larger;
    return LKS_OK;
}

void id_table_free(id_table *table)
{
    buffer_free(&table->slots);
    *table = (id_table){0};
}

enum { LOOK_AHEAD = 32, NEAREST_CACHE_BYTES = 32 << 10 };

/* Fetches ahead the hash's slot and the next, which may lie in another cache line. */
ALWAYS_INLINE void fetch_slot(id_table table, uint64_t hash)
{
    const id_slot *slot = slots_of(&table) + (hash >> table.shift);
    __builtin_prefetch(slot);
    __builtin_prefetch((const uint8_t *)(slot + 2) - 1);
}

static void find_hashes(id_table table, const uint64_t *hashes, size_t count, uint32_t *ids)
{
    for (size_t row = 0; row < count; row++) {
        fetch_slot(table, hashes[MIN(row + LOOK_AHEAD, count - 1)]);
        ids[row] = slot_for(table, hashes[row])->id;
    }
}

/* Takes the same way for a new key as for a known one, which is quicker when they come mixed. */
ALWAYS_INLINE id_slot *slot_without_guessing(id_table table, uint64_t hash)
{
    id_slot *slots = slots_of(&table);
    size_t at = hash >> table.shift;
    while (UNLIKELY((slots[at].hash ^ hash) & ~(uint64_t)((int64_t)(int32_t)slots[at].id >> 63)))
        at = (at + 1) & (table.capacity - 1);
    return &slots[at];
}

ALWAYS_INLINE void assign_range(bool fetches, id_table table, const uint64_t *hashes, size_t first,
                                size_t end, size_t known, block_groups *found)
{
    size_t fresh_count = found->fresh_count;
    for (size_t row = first; row < end; row++) {
        const uint64_t hash = hashes[row];
        if (fetches)
            fetch_slot(table, hashes[row + LOOK_AHEAD]);
        id_slot *slot = table.is_mixed ? slot_without_guessing(table, hash) : slot_for(table, hash);
        uint32_t id = slot->id, is_new = id == NO_GROUP;
        if (table.is_mixed || is_new) {
            id = MIN(id, (uint32_t)(known + fresh_count));
            *slot = (id_slot){hash, id};
            found->fresh[fresh_count] = (uint32_t)row;
            fresh_count += is_new;
        }
        found->ids[row] = id;
    }
    found->fresh_count = fresh_count;
}

ALWAYS_INLINE void assign_hashes(bool is_mixed, id_table table, const uint64_t *hashes,
                                 size_t count, size_t known, block_groups *found)
{
    size_t ahead = table.slots.capacity > NEAREST_CACHE_BYTES ? MIN(count, LOOK_AHEAD) : count;
    for (size_t row = 0; ahead < count && row < ahead; row++)
        fetch_slot(table, hashes[row]);
    table.is_mixed = is_mixed;
    found->fresh_count = 0;
    assign_range(true, table, hashes, 0, count - ahead, known, found);
    assign_range(false, table, hashes, count - ahead, count, known, found);
}

/* Gives other hashes to the rows that differ, and returns whether there are any. */
static bool rehash_differing(const key_test *test, const key_pairs *pairs, uint64_t *hashes)
{
    uint8_t differs[BLOCK_ROWS] = {0};
    if (pairs->count == 0)
        return false;
    test->compare(test->argument, pairs, differs);
    if (!memchr(differs, 1, pairs->count))
        return false;
    for (size_t i = 0; i < pairs->count; i++) {
        if (differs[i])
            hashes[pairs->rows[i]] = next_hash(hashes[pairs->rows[i]]);
    }
    return true;
}

/* Of the rows whose ids are below `known`. `*settled` gets how many those are. */
static bool known_keys_differ(const key_test *test, uint64_t *hashes, const uint32_t *ids,
                              size_t count, size_t known, size_t *settled)
{
    uint32_t rows[BLOCK_ROWS], others[BLOCK_ROWS];
    const uint64_t always = !test->even_hashes_are_exact;
    size_t pair_count = 0, known_count = 0;
    for (size_t row = 0; row < count; row++) {
        rows[pair_count] = (uint32_t)row;
        others[pair_count] = ids[row];
        known_count += ids[row] < known;
        pair_count += (ids[row] < known) & (hashes[row] | always);
    }
    *settled = known_count;
    return rehash_differing(test, &(key_pairs){rows, others, pair_count, false}, hashes);
}

static bool keys_differ(const key_test *test, uint64_t *hashes, size_t count, size_t known,
                        const block_groups *found)
{
    uint64_t any_odd = !test->even_hashes_are_exact;
    for (size_t row = 0; row < count; row++)
        any_odd |= hashes[row];
    size_t settled;
    if (any_odd % 2 == 0 || found->fresh_count == count)
        return false;
    if (known_keys_differ(test, hashes, found->ids, count, known, &settled))
        return true;
    if (settled + found->fresh_count == count)
        return false;
    uint32_t rows[BLOCK_ROWS], firsts[BLOCK_ROWS];
    size_t pair_count = 0;
    for (size_t row = 0; row < count; row++) {
        rows[pair_count] = (uint32_t)row;
        firsts[pair_count] = found->fresh[MAX(found->ids[row], known) - known];
        pair_count += (found->ids[row] >= known) & (firsts[pair_count] != row);
    }
    return rehash_differing(test, &(key_pairs){rows, firsts, pair_count, true}, hashes);
}

void id_table_find(const id_table *table, uint64_t *hashes, size_t count, const key_test *test,
                   uint32_t *ids)
{
    size_t settled;
    do
        find_hashes(*table, hashes, count, ids);
    while (test && known_keys_differ(test, hashes, ids, count, NO_GROUP, &settled));
}

void id_table_assign(id_table *table, uint64_t *hashes, size_t count, size_t known,
                     const key_test *test, block_groups *found)
{
    assert(count <= BLOCK_ROWS && known + count < table->capacity);
    for (;;) {
        if (table->is_mixed)
            assign_hashes(true, *table, hashes, count, known, found);
        else
            assign_hashes(false, *table, hashes, count, known, found);
        table->is_mixed = MIN(found->fresh_count, count - found->fresh_count) > count / 16;
        if (!test || !keys_differ(test, hashes, count, known, found))
            return;
        /* Taken out last first, the new keys leave no gap in the way to another. */
        for (size_t i = found->fresh_count; i-- > 0;)
            slot_for(*table, hashes[found->fresh[i]])->id = NO_GROUP;
    }
}
