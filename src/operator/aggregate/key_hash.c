#include "operator/aggregate/key_hash.h"

#include "base/os.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { LONG_BYTES = 8 };

uint64_t key_hash_seed(void)
{
    return word_mix((uint64_t)os_monotonic_nanos());
}

/* Null and values of up to seven bytes have even hashes, which no other value shares. */
static inline uint64_t hash_of_short(uint64_t bytes, size_t size, uint64_t seed)
{
    uint64_t word = ((bytes << 8 | size << 1) ^ seed << 1) * 0x9e3779b97f4a7c15;
    return (word ^ word >> 32 << 1) * 0xbf58476d1ce4e5b9;
}

static __attribute__((flatten)) void hash_bytes(const vector *values, size_t first, size_t count,
                                                uint64_t seed, uint64_t *restrict hashes)
{
    size_t width = field_width(values->field);
    for (size_t i = 0; i < count; i++) {
        lks_bytes bytes = stored_bytes_at(values, width, first + i);
        hashes[i] = bytes.size < LONG_BYTES
                        ? hash_of_short(leading_bytes(bytes.data, bytes.size), bytes.size, seed)
                        : XXH3_64bits_withSeed(bytes.data, bytes.size, seed) | 1;
    }
}

/* A word for each row that is not null: its value, or the hash of its bytes. */
static void load_words(const vector *values, size_t first, size_t count, uint64_t seed,
                       uint64_t *words)
{
    if (type_fits_word(values->field->type))
        words_load(words, values, first, count);
    else
        hash_bytes(values, first, count, seed, words);
}

/* The first word of a key is mixed with the seed, and each later one with the hash so far. */
ALWAYS_INLINE bool mix_words(const uint64_t *restrict words, size_t count, const uint64_t *seed,
                             uint64_t *restrict hashes)
{
    for (size_t i = 0; i < count; i++)
        hashes[i] = word_mix((seed ? *seed : hashes[i]) ^ words[i]);
    return true;
}
ALSO_FOR_AVX2(bool, mix_words,
              (const uint64_t *words, size_t count, const uint64_t *seed, uint64_t *hashes),
              (words, count, seed, hashes))

void key_hash_words(const kernels *loops, const uint64_t *words, size_t index, size_t count,
                    uint64_t seed, uint64_t *hashes)
{
    (void)loops; /* on a processor with one tier */
    CALL_FOR_TIER(loops, mix_words, words, count, index ? NULL : &seed, hashes);
}

/* `of_entries` has the words of a coded vector's dictionary. */
static void hash_block(const vector *values, const uint64_t *of_entries, size_t index, size_t first,
                       size_t count, uint64_t seed, uint64_t *hashes)
{
    uint64_t scratch[BLOCK_ROWS];
    const bool is_word = type_fits_word(values->field->type);
    uint64_t *words = index == 0 && !is_word ? hashes : scratch;
    if (of_entries) {
        for (size_t i = 0; i < count; i++)
            words[i] = of_entries[vector_codes(values)[first + i]];
    } else {
        load_words(values, first, count, seed, words);
    }
    const uint64_t of_null = is_word ? ~seed : hash_of_short(0, LONG_BYTES, seed);
    for (size_t i = 0; values->null_count && i < count; i++)
        words[i] = vector_is_valid(values, first + i) ? words[i] : of_null;
    if (words == scratch)
        key_hash_words(values->kernels, words, index, count, seed, hashes);
}

lks_status key_hash_rows(const vector *const *keys, size_t key_count, size_t first, size_t count,
                         uint64_t seed, uint64_t *hashes, lks_error *error)
{
    for (size_t k = 0; k < key_count; k++) {
        buffer of_entries = {0};
        if (keys[k]->dictionary) {
            const vector *entries = &keys[k]->dictionary->entries;
            TRY(buffer_reserve(&of_entries, keys[k]->memory, entries->length * sizeof(uint64_t), 0,
                               error));
            load_words(entries, 0, entries->length, seed, (uint64_t *)of_entries.data);
        }
        for (size_t done = 0; done < count; done += BLOCK_ROWS)
            hash_block(keys[k], (const uint64_t *)of_entries.data, k, first + done,
                       MIN(BLOCK_ROWS, count - done), seed, hashes + done);
        buffer_free(&of_entries);
    }
    return LKS_OK;
}

/* One side of some pairs: rows `first + rows[i]`. */
typedef struct side {
    const vector *values;
    size_t first;
    const uint32_t *rows;
} side;

ALWAYS_INLINE void compare_words(type_id storage, side a, side b, size_t count,
                                 uint8_t *restrict differs)
{
    const void *left = a.values->values.data, *right = b.values->values.data;
    for (size_t i = 0; i < count; i++)
        differs[i] = word_at(storage, left, a.first + a.rows[i]) !=
                     word_at(storage, right, b.first + b.rows[i]);
}

/* The groups' keys may miss the cache. Their offsets are loaded in one loop without a branch, and
 * their bytes are fetched ahead in the next. */
static void compare_bytes(side a, side b, size_t count, uint8_t *restrict differs)
{
    enum { LOOK_AHEAD = 12 };
    const size_t width = field_width(a.values->field);
    const uint8_t *others[BLOCK_ROWS];
    uint32_t pairs[BLOCK_ROWS], sizes[BLOCK_ROWS];
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        lks_bytes other = stored_bytes_at(b.values, width, b.first + b.rows[i]);
        others[i] = other.data;
        sizes[i] = (uint32_t)other.size;
    }
    for (size_t i = 0; i < count; i++) {
        differs[i] = sizes[i] != stored_bytes_at(a.values, width, a.first + a.rows[i]).size;
        pairs[left] = (uint32_t)i;
        left += !differs[i] & (sizes[i] > 0);
    }
    for (size_t done = 0; done < left; done++) {
        size_t i = pairs[done], ahead = pairs[MIN(done + LOOK_AHEAD, left - 1)];
        __builtin_prefetch(others[ahead]);
        __builtin_prefetch(others[ahead] + sizes[ahead] / 2);
        __builtin_prefetch(others[ahead] + sizes[ahead] - 1);
        const uint8_t *own = stored_bytes_at(a.values, width, a.first + a.rows[i]).data;
        differs[i] = memcmp(own, others[i], sizes[i]) != 0;
    }
}

static void compare_column(side a, side b, size_t count, uint8_t *restrict differs)
{
    uint8_t unequal[BLOCK_ROWS];
    type_id storage = storage_type(a.values->field->type);
    if (type_fits_word(storage))
        SPECIALISE_BY_TYPE(storage, compare_words, a, b, count, unequal);
    else
        compare_bytes(a, b, count, unequal);
    for (size_t i = 0; (a.values->null_count || b.values->null_count) && i < count; i++) {
        bool is_valid = vector_is_valid(a.values, a.first + a.rows[i]);
        unequal[i] =
            (unequal[i] & is_valid) | (is_valid != vector_is_valid(b.values, b.first + b.rows[i]));
    }
    for (size_t i = 0; i < count; i++)
        differs[i] |= unequal[i];
}

static void compare_keys(const void *argument, const key_pairs *pairs, uint8_t *differs)
{
    const key_block *block = argument;
    for (size_t k = 0; k < block->known->column_count; k++) {
        side own = {block->keys[k], block->first, pairs->rows};
        side other = pairs->others_are_rows ? (side){block->keys[k], block->first, pairs->others}
                                            : (side){&block->known->columns[k], 0, pairs->others};
        compare_column(own, other, pairs->count, differs);
    }
}

const key_test *key_block_test(const key_block *block, key_test *test)
{
    const vector *known = block->known->columns;
    bool is_single = block->known->column_count == 1, is_word = type_fits_word(known->field->type);
    /* The hash of one word is one-to-one, which leaves none free for a null. */
    if (is_single && is_word && known->null_count == 0 && block->keys[0]->null_count == 0)
        return NULL;
    *test = (key_test){compare_keys, block, .even_hashes_are_exact = is_single && !is_word};
    return test;
}
