#include "operator/aggregate/id_table.h"

/* Slots are in use at random, so those are first packed together without a branch. */
static void move_slots(const id_table *from, id_table *into)
{
    enum { AT_ONCE = 256 };
    const id_slot *slots = (const id_slot *)from->slots.data;
    id_slot used[AT_ONCE];
    for (size_t first = 0; first < from->capacity; first += AT_ONCE) {
        size_t count = 0;
        for (size_t at = first; at < MIN(first + AT_ONCE, from->capacity); at++) {
            used[count] = slots[at];
            count += slots[at].id != NO_GROUP;
        }
        for (size_t i = 0; i < count; i++)
            id_table_insert(into, used[i].hash, used[i].id);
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
    move_slots(table, &larger);
    id_table_free(table);
    *table = larger;
    return LKS_OK;
}

size_t id_table_guess(const id_table *table, const uint64_t *hashes, size_t count, uint32_t *ids)
{
    if (table->capacity * sizeof(id_slot) <= CACHED_BYTES)
        return 0;
    const id_slot *slots = (const id_slot *)table->slots.data;
    size_t found = 0;
    for (size_t row = 0; row < count; row++)
        id_table_fetch(table, hashes[row]);
    for (size_t row = 0; row < count; row++) {
        const id_slot *slot = &slots[hashes[row] >> table->shift];
        ids[found] = slot->id;
        found += (slot->hash == hashes[row]) & (slot->id != NO_GROUP);
    }
    return found;
}

void id_table_free(id_table *table)
{
    buffer_free(&table->slots);
    *table = (id_table){0};
}
