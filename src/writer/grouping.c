#include "writer/grouping.h"

#include <xxhash.h>

/* A group under the earlier columns, together with a value of this one. */
typedef struct group_key {
    uint64_t head; /* the value, or its hash if it has more than eight bytes */
    uint32_t parent;
    uint32_t size; /* UINT32_MAX for null */
} group_key;

/* A hash table of its own, since every row is looked up: grouping takes 7 ns a row in all, where
 * text_index takes 17 for the lookup alone. */
typedef struct grouping_space {
    size_t row_count;
    uint32_t *group_of; /* each row */
    group_key *keys;    /* of each group, like the next */
    uint32_t *first_rows;
    uint32_t *slots; /* a group plus one, or 0 */
    unsigned slot_bits;
    uint64_t seed; /* so that values cannot be chosen to collide */
} grouping_space;

ALWAYS_INLINE lks_bytes bytes_at(const vector *column, size_t width, size_t row)
{
    return width > 0 ? (lks_bytes){column->values.data + row * width, width}
                     : vector_bytes_at(column, row);
}

ALWAYS_INLINE group_key key_at(const grouping_space *space, const vector *column, size_t width,
                               size_t row)
{
    group_key key = {.parent = space->group_of[row], .size = UINT32_MAX};
    if (!vector_is_valid(column, row))
        return key;
    if (column->field->type == TYPE_BOOL)
        return (group_key){bit_get(column->values.data, row), key.parent, 1};
    lks_bytes bytes = bytes_at(column, width, row);
    key.size = (uint32_t)bytes.size;
    if (bytes.size > 8)
        key.head = XXH3_64bits_withSeed(bytes.data, bytes.size, space->seed);
    else if (bytes.size > 0)
        key.head = load_u64(bytes.data) & UINT64_MAX >> (64 - 8 * bytes.size);
    return key;
}

ALWAYS_INLINE bool belongs_to(const grouping_space *space, const vector *column, size_t width,
                              group_key key, size_t row, size_t group)
{
    const group_key *other = &space->keys[group];
    if ((key.head ^ other->head) | (key.parent ^ other->parent) | (key.size ^ other->size))
        return false;
    return key.size <= 8 || key.size == UINT32_MAX ||
           memcmp(bytes_at(column, width, row).data,
                  bytes_at(column, width, space->first_rows[group]).data, key.size) == 0;
}

/* Splits each group by one more column. Returns how many there are then. */
static size_t refine(const grouping_space space, const vector column)
{
    size_t width = field_width(column.field);
    size_t count = 0;
    memset(space.slots, 0, sizeof(uint32_t) << space.slot_bits);
    for (size_t row = 0; row < space.row_count; row++) {
        group_key key = key_at(&space, &column, width, row);
        uint64_t mixed = (key.head ^ space.seed) * 0x9E3779B97F4A7C15;
        mixed = (mixed ^ mixed >> 32 ^ key.parent ^ (uint64_t)key.size << 32) * 0xD6E8FEB86659FD93;
        size_t slot = mixed >> (64 - space.slot_bits);
        while (space.slots[slot] != 0 &&
               !belongs_to(&space, &column, width, key, row, space.slots[slot] - 1))
            slot = (slot + 1) & low_bits(space.slot_bits);
        if (space.slots[slot] == 0) {
            space.keys[count] = key;
            space.first_rows[count] = (uint32_t)row;
            space.slots[slot] = (uint32_t)++count;
        }
        space.group_of[row] = space.slots[slot] - 1;
    }
    return count;
}

static void sort_by_group(grouping *groups, const uint32_t *group_of, size_t row_count)
{
    uint32_t *places = memset(groups->ends, 0, groups->group_count * sizeof(uint32_t));
    for (size_t row = 0; row < row_count; row++)
        places[group_of[row]]++;
    for (uint32_t group = 0, start = 0; group < groups->group_count; group++) {
        uint32_t size = places[group];
        places[group] = start;
        start += size;
    }
    uint32_t *rows = groups->rows;
    for (size_t row = 0; row < row_count; row++)
        rows[places[group_of[row]]++] = (uint32_t)row;
}

lks_status grouping_run(grouping *groups, const batch *keys, lks_error *error)
{
    size_t count = keys->row_count;
    grouping_space space = {.row_count = count,
                            .slot_bits = bits_needed(count) + 1,
                            .seed = (uint64_t)os_monotonic_nanos()};
    size_t size =
        count * (sizeof(group_key) + 3 * sizeof(uint32_t)) + (sizeof(uint32_t) << space.slot_bits);
    TRY(buffer_reserve(&groups->memory, keys->columns->memory, size, 0, error));
    space.keys = (group_key *)groups->memory.data;
    space.group_of = memset(space.keys + count, 0, count * sizeof(uint32_t));
    groups->ends = space.first_rows = space.group_of + count;
    groups->rows = space.first_rows + count;
    space.slots = groups->rows + count;

    for (size_t i = 0; i < keys->column_count; i++)
        groups->group_count = refine(space, keys->columns[i]);
    sort_by_group(groups, space.group_of, count);
    return LKS_OK;
}

void grouping_free(grouping *groups)
{
    buffer_free(&groups->memory);
}
