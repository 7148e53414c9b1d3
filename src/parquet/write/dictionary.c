#include "parquet/write/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* Whoever reads one page must first read the whole dictionary. */
    MOST_ENTRIES = 1 << 18,
    USUAL_BYTES = 1 << 20,
    MOST_BYTES = 1 << 22, /* for entries that repeat too far apart for a codec to notice */
    GOOD_REPEATS = 3,
    WIDEST_RANGE = 1 << 21,
    BLOCK = 2048,       /* values between looks at how the dictionary is doing */
    FIRST_GUESS = 8192, /* values that suffice to estimate how many are distinct */
    FIRST_SLOT_BITS = 14,
    MOST_PROBES = 128, /* bounds the time that values made to collide can take */
    INLINE_SIZE = 16,
    TINY = 7 /* a string of up to this many bytes fits one word together with its size */
};

void coded_values_free(coded_values *coded)
{
    leaf_values_free(&coded->entries);
    buffer_free(&coded->codes);
}

static bool dictionary_pays(const coded_values *coded, const leaf_values *values,
                            size_t entry_count, size_t entries_size)
{
    size_t size = entries_size + values->count * code_width(entry_count) / 8;
    return values->leaf->needs_dictionary ||
           (entry_count <= coded->most_entries &&
            size < leaf_plain_size(values, (span){0, values->count}) / 8 * 7);
}

ALWAYS_INLINE size_t place_in_range(const uint8_t *numbers, size_t index, size_t width,
                                    uint64_t least)
{
    uint64_t place = load_number(numbers + index * width, width) - least;
    return width == 8 ? place : (uint32_t)place;
}

/* Integers that lie close together need no hashing, and their entries come out sorted, which
 * compresses well. `table` has five bytes for each number in the range. */
ALWAYS_INLINE lks_status code_by_table(coded_values *coded, const leaf_values *values, size_t width,
                                       uint64_t least, size_t range, uint8_t *table,
                                       lks_error *error)
{
    const uint8_t *numbers = values->bytes.bytes.data;
    size_t count = values->count;
    uint32_t *code_at = (uint32_t *)table;
    uint8_t *is_used = table + 4 * range;
    memset(is_used, 0, range);
    size_t distinct = 0;
    /* The first values often show that there are too many, or that all in the range are used. */
    for (size_t i = 0, end = MIN(2 * coded->most_entries, count); i < count; end = count) {
        for (i = distinct == range ? count : i; i < end; i++)
            is_used[place_in_range(numbers, i, width, least)] = 1;
        distinct = count_levels(is_used, range, 1);
        if (!dictionary_pays(coded, values, distinct, distinct * width))
            return LKS_OK;
    }

    TRY(sink_reserve(&coded->entries.bytes, distinct * width, error));
    TRY(buffer_reserve(&coded->codes, values->bytes.memory, 4 * count, 0, error));
    uint8_t *entries = coded->entries.bytes.bytes.data;
    for (size_t place = 0, code = 0; place < range; code += is_used[place++]) {
        code_at[place] = (uint32_t)code;
        store_u64(entries + code * width, least + place);
    }
    uint32_t *codes = (uint32_t *)coded->codes.data;
    for (size_t i = 0; distinct == range && i < count; i++)
        codes[i] = (uint32_t)place_in_range(numbers, i, width, least);
    for (size_t i = 0; distinct < range && i < count; i++)
        codes[i] = code_at[place_in_range(numbers, i, width, least)];
    coded->entries.count = distinct;
    coded->entries.bytes.size = distinct * width;
    return LKS_OK;
}

static lks_status code_close_integers(coded_values *coded, const leaf_values *values,
                                      const extremes *ends, lks_error *error)
{
    size_t range = ends->high - ends->low + 1;
    uint64_t least = number_of_rank(ends->low, values->leaf);
    buffer table = {0};
    TRY(buffer_reserve(&table, values->bytes.memory, 5 * range, 0, error));
    lks_status status = values->leaf->width == 8
                            ? code_by_table(coded, values, 8, least, range, table.data, error)
                            : code_by_table(coded, values, 4, least, range, table.data, error);
    buffer_free(&table);
    return status;
}

/* A value of up to INLINE_SIZE bytes is all in `head` and `tail`. A longer one has its hash there.
 */
typedef struct hashed_entry {
    uint64_t head, tail;
    uint32_t size, first_index;
} hashed_entry;

/* A hash table of its own, since every value is looked up: 4 ns each, against 17 in text_index. */
typedef struct hasher {
    const leaf_values *values;
    buffer slots; /* uint32: a code plus one, or 0 */
    unsigned slot_bits;
    buffer entries;
    buffer hinted; /* if hints are used, a uint32 for each: a code plus one, or 0 */
    size_t entry_count, entries_size; /* the size is that of the plain encoding */
} hasher;

/* `width` is 4 or 8 for values of that size, TINY for strings that all are, and 0 for any others.
 */
ALWAYS_INLINE hashed_entry entry_for(const leaf_values *values, size_t index, size_t width)
{
    hashed_entry entry = {.size = (uint32_t)width, .first_index = (uint32_t)index};
    if (width == TINY) {
        const uint32_t *offsets = leaf_offsets(values) + index;
        entry.size = offsets[1] - offsets[0];
        uint64_t word = load_u64(values->bytes.bytes.data + offsets[0]);
        entry.head = word << 8 << (8 * (TINY - entry.size)) | entry.size;
        return entry;
    }
    if (width > 0) {
        entry.head = load_number(values->bytes.bytes.data + index * width, width);
        return entry;
    }
    lks_bytes text = leaf_value_at(values, index);
    entry.size = (uint32_t)text.size;
    if (text.size > INLINE_SIZE) {
        entry.head = XXH3_64bits(text.data, text.size);
        return entry;
    }
    static const uint8_t masks[2 * INLINE_SIZE] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                   255, 255, 255, 255, 255, 255, 255, 255};
    entry.head = load_u64(text.data) & load_u64(masks + INLINE_SIZE - text.size);
    entry.tail = load_u64(text.data + 8) & load_u64(masks + INLINE_SIZE + 8 - text.size);
    return entry;
}

ALWAYS_INLINE size_t home_slot(const hashed_entry *entry, unsigned slot_bits)
{
    uint64_t mixed = (entry->head + entry->size) * 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 32 ^ entry->tail) * 0xD6E8FEB86659FD93;
    return mixed >> (64 - slot_bits);
}

ALWAYS_INLINE bool entries_equal(const leaf_values *values, const hashed_entry *a,
                                 const hashed_entry *b, size_t width)
{
    if (width > 0)
        return a->head == b->head;
    return ((a->head ^ b->head) | (a->tail ^ b->tail) | (a->size ^ b->size)) == 0 &&
           (a->size <= INLINE_SIZE ||
            memcmp(leaf_value_at(values, a->first_index).data,
                   leaf_value_at(values, b->first_index).data, a->size) == 0);
}

/* Returns false if the values collide too much. There must be room for all to be new. */
ALWAYS_INLINE bool code_block(hasher *self, uint32_t *restrict codes, span some, size_t width)
{
    const leaf_plan leaf = *self->values->leaf;
    leaf_values values = *self->values;
    values.leaf = &leaf;
    uint32_t *slots = (uint32_t *)self->slots.data;
    hashed_entry *entries = (hashed_entry *)self->entries.data;
    unsigned slot_bits = self->slot_bits;
    for (size_t i = some.first; i < some.first + some.count; i++) {
        hashed_entry entry = entry_for(&values, i, width);
        size_t slot = home_slot(&entry, slot_bits);
        for (size_t probes = 0;; slot = (slot + 1) & low_bits(slot_bits)) {
            if (UNLIKELY(slots[slot] == 0)) {
                entries[self->entry_count++] = entry;
                self->entries_size += entry.size + (leaf.width == 0 ? 4 : 0);
                slots[slot] = (uint32_t)self->entry_count;
                break;
            }
            if (LIKELY(entries_equal(&values, &entries[slots[slot] - 1], &entry, width)))
                break;
            if (++probes > MOST_PROBES)
                return false;
        }
        codes[i] = slots[slot] - 1;
    }
    return true;
}

/* Hashes only the first value that has each hint. */
static bool code_hinted_block(hasher *self, uint32_t *restrict codes, span some)
{
    const uint32_t *hints = (const uint32_t *)self->values->hints.bytes.data;
    uint32_t *hinted = (uint32_t *)self->hinted.data;
    for (size_t i = some.first; i < some.first + some.count; i++) {
        if (UNLIKELY(hinted[hints[i]] == 0)) {
            if (!code_block(self, codes, (span){i, 1}, 0))
                return false;
            hinted[hints[i]] = codes[i] + 1;
        }
        codes[i] = hinted[hints[i]] - 1;
    }
    return true;
}

static bool code_some(hasher *self, uint32_t *codes, span some, bool are_tiny)
{
    size_t width = self->values->leaf->width;
    if (self->hinted.data)
        return code_hinted_block(self, codes, some);
    if (are_tiny)
        return code_block(self, codes, some, TINY);
    if (width == 8)
        return code_block(self, codes, some, 8);
    return width == 4 ? code_block(self, codes, some, 4) : code_block(self, codes, some, 0);
}

/* Keeps the table sparse, since a collision costs a mispredicted branch. */
static lks_status make_room(hasher *self, size_t more, lks_error *error)
{
    memory_pool *memory = self->values->bytes.memory;
    size_t count = self->entry_count + more;
    TRY(buffer_reserve(&self->entries, memory, count * sizeof(hashed_entry),
                       self->entry_count * sizeof(hashed_entry), error));
    if (4 * count <= (size_t)1 << self->slot_bits)
        return LKS_OK;

    self->slot_bits = MAX(bits_needed(count) + 3, self->entry_count > 0 ? FIRST_SLOT_BITS : 0);
    size_t size = sizeof(uint32_t) << self->slot_bits;
    TRY(buffer_reserve(&self->slots, memory, size, 0, error));
    uint32_t *slots = memset(self->slots.data, 0, size);
    const hashed_entry *entries = (const hashed_entry *)self->entries.data;
    for (size_t code = 0; code < self->entry_count; code++) {
        size_t slot = home_slot(&entries[code], self->slot_bits);
        while (slots[slot] != 0)
            slot = (slot + 1) & low_bits(self->slot_bits);
        slots[slot] = (uint32_t)code + 1;
    }
    return LKS_OK;
}

static bool is_hopeless(const hasher *self, size_t seen, size_t most)
{
    const leaf_values *values = self->values;
    if (values->leaf->needs_dictionary)
        return self->entries_size > GIB;

    bool repeats_well = values->leaf->width == 0 && seen >= GOOD_REPEATS * self->entry_count;
    if (self->entry_count > most || self->entries_size > (repeats_well ? MOST_BYTES : USUAL_BYTES))
        return true;
    /* Drawn evenly from `most` values, n of them would repeat about n * n / (2 * most) times. */
    size_t repeats = seen - self->entry_count;
    return seen >= MIN(FIRST_GUESS, most / 2) && seen <= most && repeats < seen * seen / (8 * most);
}

static lks_status collect_entries(const hasher *self, leaf_values *out, lks_error *error)
{
    const hashed_entry *entries = (const hashed_entry *)self->entries.data;
    bool has_offsets = out->leaf->width == 0;
    TRY(sink_reserve(&out->bytes, self->entries_size, error));
    if (has_offsets)
        sink_add(&out->offsets, &(uint32_t){0}, 4);
    for (size_t code = 0; code < self->entry_count; code++) {
        lks_bytes bytes = leaf_value_at(self->values, entries[code].first_index);
        sink_add(&out->bytes, bytes.data, bytes.size);
        if (has_offsets)
            sink_add(&out->offsets, &(uint32_t){(uint32_t)out->bytes.size}, 4);
    }
    out->count = self->entry_count;
    return sink_check(&out->offsets, error);
}

static bool are_tiny_strings(const leaf_values *values)
{
    if (values->leaf->width > 0 || values->bytes.size > TINY * values->count)
        return false;
    const uint32_t *offsets = leaf_offsets(values);
    uint32_t size_bits = 0;
    for (size_t i = 0; i < values->count; i++)
        size_bits |= offsets[i + 1] - offsets[i];
    return size_bits <= TINY;
}

static lks_status code_by_hashing(hasher *self, coded_values *coded, lks_error *error)
{
    const leaf_values *values = self->values;
    if (values->hints.size == 4 * values->count) {
        TRY(buffer_reserve(&self->hinted, values->bytes.memory, 4 * values->hint_limit, 0, error));
        memset(self->hinted.data, 0, 4 * values->hint_limit);
    }
    bool are_tiny = !self->hinted.data && are_tiny_strings(values);
    TRY(buffer_reserve(&coded->codes, values->bytes.memory, 4 * values->count, 0, error));
    uint32_t *codes = (uint32_t *)coded->codes.data;
    for (span some = {0}; some.first < values->count; some.first += some.count) {
        some.count = MIN(values->count - some.first, BLOCK);
        TRY(make_room(self, some.count, error));
        if (!code_some(self, codes, some, are_tiny) ||
            is_hopeless(self, some.first + some.count, coded->most_entries))
            return LKS_OK;
    }
    if (!dictionary_pays(coded, values, self->entry_count, self->entries_size))
        return LKS_OK;
    return collect_entries(self, &coded->entries, error);
}

lks_status dictionary_build(coded_values *coded, const leaf_values *values, const extremes *ends,
                            size_t most_entries, lks_error *error)
{
    const leaf_plan *leaf = values->leaf;
    *coded = (coded_values){.entries = leaf_values_new(leaf, values->bytes.memory)};
    coded->most_entries = leaf->needs_dictionary ? values->count : MIN(most_entries, MOST_ENTRIES);
    if (!leaf->tries_dictionary || coded->most_entries == 0)
        return LKS_OK;
    if (leaf->order <= SORT_UNSIGNED &&
        ends->high - ends->low < MIN(4 * values->count, WIDEST_RANGE))
        return code_close_integers(coded, values, ends, error);

    hasher self = {.values = values};
    lks_status status = code_by_hashing(&self, coded, error);
    buffer_free(&self.slots);
    buffer_free(&self.hinted);
    buffer_free(&self.entries);
    if (coded->entries.count == 0)
        buffer_free(&coded->codes);
    return status;
}
