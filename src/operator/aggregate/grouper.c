/* One string or wide key is found by its hash, and compared with the keys that are kept. So is any
 * key of a partition. Other keys are made of words, in which a string is its number in a grouper of
 * its own. In front of both, rows of coded vectors are looked up by their codes, so that each
 * combination of dictionary entries is hashed once. */
#include "operator/aggregate/grouper.h"

#include "operator/aggregate/key_hash.h"
#include "operator/aggregate/word_index.h"
#include "operator/batches.h"

#include <assert.h>
#include <stdlib.h>

enum { MAX_COMBINATIONS = 1 << 16, WORDS_PER_KEY = 3 };

typedef struct key_state {
    grouper *numbers; /* of a key that is not a word or a decimal128 */
    /* Blocks of the index. The last two are added when a row first needs them. */
    uint64_t *words, *high_words, *null_words;
    uint64_t filler; /* stands in for nulls, so that they do not widen the range */
    bool has_filler;
    dictionary *dictionary; /* a reference to the one that `by_codes` is for */
} key_state;

struct grouper {
    lks_context *context;
    batch keys;
    key_state *states;
    uint64_t seed;
    size_t expected_count;
    bool is_by_hash;
    id_table of_hashes;
    word_index of_words;

    buffer by_codes;
    batch plain; /* scratch for decoded keys */
    const vector **plain_keys;
};

static bool is_made_of_words(type_id type)
{
    return type_fits_word(type) || type == TYPE_DECIMAL128;
}

static lks_status init_key(grouper *groups, size_t index, const vector *const *key,
                           lks_error *error)
{
    const field *type = (*key)->field;
    key_state *state = &groups->states[index];
    TRY(vector_init(&groups->keys.columns[index], type, groups->context, error));
    TRY(vector_init(&groups->plain.columns[index], type, groups->context, error));
    groups->plain_keys[index] = &groups->plain.columns[index];
    if (groups->is_by_hash)
        return LKS_OK;
    if (!is_made_of_words(type->type))
        TRY(grouper_new(&state->numbers, key, 1, groups->context, error));
    return word_index_add_word(&groups->of_words, &state->words, error);
}

lks_status grouper_new_hinted(grouper **result, const vector *const *keys, size_t key_count,
                              const grouper_hint *hint, lks_context *context, lks_error *error)
{
    grouper *groups = *result = calloc(1, sizeof *groups);
    TRY_ALLOC(groups, error);
    groups->context = context;
    groups->seed = hint->is_partition ? hint->seed : key_hash_seed();
    groups->expected_count = hint->expected_count;
    groups->is_by_hash =
        hint->is_partition || (key_count == 1 && !is_made_of_words(keys[0]->field->type));
    groups->states = calloc(key_count, sizeof *groups->states);
    groups->plain_keys = (const vector **)calloc(key_count, sizeof(const vector *));
    groups->of_words = (word_index){.memory = context->memory,
                                    .loops = keys[0]->kernels,
                                    .seed = groups->seed,
                                    .is_set = hint->forgoes_ids,
                                    .words = calloc(key_count, WORDS_PER_KEY * sizeof(key_word))};
    if (!groups->states || !groups->plain_keys || !groups->of_words.words)
        return FAIL_MEMORY(error);
    TRY(batch_allocate(&groups->keys, key_count, error));
    TRY(batch_allocate(&groups->plain, key_count, error));
    for (size_t i = 0; i < key_count; i++)
        TRY(init_key(groups, i, &keys[i], error));
    return LKS_OK;
}

lks_status grouper_new(grouper **result, const vector *const *keys, size_t key_count,
                       lks_context *context, lks_error *error)
{
    return grouper_new_hinted(result, keys, key_count, &(grouper_hint){0}, context, error);
}

static void release_dictionary(key_state *state)
{
    if (state->dictionary)
        shared_release(&state->dictionary->head);
    state->dictionary = NULL;
}

void grouper_seal(grouper *groups)
{
    for (size_t i = 0; i < groups->plain.column_count; i++) {
        grouper_free(groups->states[i].numbers);
        release_dictionary(&groups->states[i]);
    }
    batch_free(&groups->plain);
    id_table_free(&groups->of_hashes);
    word_index_free(&groups->of_words);
    buffer_free(&groups->by_codes);
}

void grouper_free(grouper *groups)
{
    if (!groups)
        return;
    grouper_seal(groups);
    batch_free(&groups->keys);
    free(groups->of_words.words);
    free((void *)groups->plain_keys);
    free(groups->states);
    free(groups);
}

size_t grouper_memory(const grouper *groups)
{
    const word_index *index = &groups->of_words;
    size_t size = batch_memory(&groups->keys) + groups->of_hashes.slots.capacity +
                  index->direct.capacity + index->table.slots.capacity;
    for (size_t w = 0; w < index->word_count; w++)
        size += index->words[w].of_groups.capacity;
    for (size_t k = 0; k < groups->plain.column_count; k++)
        size += groups->states[k].numbers ? grouper_memory(groups->states[k].numbers) : 0;
    return size;
}

batch *grouper_keys(grouper *groups)
{
    return &groups->keys;
}

/* `given` is optional, and indexed as the keys are. */
static lks_status assign_by_hash(grouper *groups, const key_block *block, const uint64_t *given,
                                 size_t count, block_groups *found, lks_error *error)
{
    uint64_t hashes[BLOCK_ROWS];
    key_test test;
    size_t known = groups->keys.row_count;
    if (given)
        memcpy(hashes, given + block->first, count * sizeof *hashes);
    else
        TRY(key_hash_rows(block->keys, groups->keys.column_count, block->first, count, groups->seed,
                          hashes, error));
    TRY(id_table_reserve(&groups->of_hashes, MAX(known, groups->expected_count) + count,
                         groups->context->memory, error));
    id_table_assign(&groups->of_hashes, hashes, count, known, key_block_test(block, &test), found);
    return LKS_OK;
}

/* The high word is zero for every value that fits 64 bits. */
static inline uint64_t high_word_at(const vector *decimals, size_t row)
{
    const uint64_t *halves = (const uint64_t *)decimals->values.data + 2 * row;
    return halves[1] + (halves[0] >> 63);
}

/* Returns whether any has a high word. */
static bool load_low_words(const vector *decimals, size_t first, size_t count,
                           uint64_t *restrict words)
{
    uint64_t any_high = 0;
    for (size_t i = 0; i < count; i++) {
        words[i] = ((const uint64_t *)decimals->values.data)[2 * (first + i)] ^ SIGN_BIT;
        any_high |= high_word_at(decimals, first + i);
    }
    return any_high;
}

static lks_status load_decimals(grouper *groups, key_state *state, const vector *values,
                                size_t first, size_t count, lks_error *error)
{
    if (load_low_words(values, first, count, state->words) && !state->high_words)
        TRY(word_index_add_word(&groups->of_words, &state->high_words, error));
    for (size_t i = 0; state->high_words && i < count; i++)
        state->high_words[i] = high_word_at(values, first + i);
    return LKS_OK;
}

/* Testing against these, unlike shifting, makes vector code on every target. */
static const uint32_t single_bits[8] = {1, 2, 4, 8, 16, 32, 64, 128};

/* Which of eight rows from `first`, a multiple of eight, are null. */
static inline uint32_t nulls_from(const vector *values, size_t first)
{
    if (values->null_count == 0 || values->null_count == values->length)
        return values->null_count ? UINT32_MAX : 0;
    return ~(uint32_t)values->validity.data[first / 8];
}

static void mark_nulls(const vector *values, size_t first, size_t count, uint64_t filler,
                       uint64_t *restrict words, uint64_t *restrict null_words)
{
    for (size_t done = 0; done < count; done += 8) {
        uint32_t nulls = nulls_from(values, first + done);
        for (size_t i = 0; i < 8; i++) {
            uint64_t mask = (uint64_t)(int64_t) - ((nulls & single_bits[i]) != 0);
            null_words[done + i] = mask & 1;
            words[done + i] = (words[done + i] & ~mask) | (filler & mask);
        }
    }
}

static lks_status load_nulls(grouper *groups, key_state *state, const vector *values, size_t first,
                             size_t count, lks_error *error)
{
    if (!state->has_filler) {
        size_t row = 0;
        while (row + 1 < count && !vector_is_valid(values, first + row))
            row++;
        state->filler = state->words[row];
        state->has_filler = true;
    }
    if (values->null_count && !state->null_words)
        TRY(word_index_add_word(&groups->of_words, &state->null_words, error));
    if (state->null_words)
        mark_nulls(values, first, count, state->filler, state->words, state->null_words);
    return LKS_OK;
}

static lks_status load_key(grouper *groups, size_t index, const vector *values, size_t first,
                           size_t count, lks_error *error)
{
    key_state *state = &groups->states[index];
    if (state->numbers) {
        block_groups numbered;
        TRY(grouper_assign(state->numbers, &values, first, count, &numbered, error));
        for (size_t i = 0; i < count; i++)
            state->words[i] = numbered.ids[i];
        return LKS_OK;
    }
    if (values->dictionary) {
        vector *plain = &groups->plain.columns[index];
        vector_clear(plain);
        TRY(vector_append_range(plain, values, first, count, error));
        values = plain;
        first = 0;
    }
    if (values->field->type == TYPE_DECIMAL128)
        TRY(load_decimals(groups, state, values, first, count, error));
    else
        words_load(state->words, values, first, count);
    return load_nulls(groups, state, values, first, count, error);
}

/* Whichever of -0.0 and 0.0 came first, the group's key is 0.0. */
static void drop_sign_of_zeros(vector *values, size_t first)
{
    size_t width = field_width(values->field);
    for (size_t row = first; row < values->length; row++) {
        if (real_at(values->field->type, values->values.data, row) == 0)
            memset(values->values.data + row * width, 0, width);
    }
}

/* Makes room for the expected keys, taking them to be like those of `sample`. */
static lks_status reserve_keys(vector *known, const vector *sample, size_t count, lks_error *error)
{
    enum { MOST_BYTES = 4 << 20 };
    TRY(vector_reserve(known, count, error));
    if (!type_is_variable(known->field->type))
        return LKS_OK;
    size_t average = (size_t)vector_offsets(sample)[sample->length] / sample->length;
    size_t most = MIN(MOST_BYTES, memory_budget(known->memory) / 1024);
    return vector_reserve_bytes(known, MIN(most, (average + 1) * count), error);
}

static lks_status keep_fresh_keys(grouper *groups, const vector *const *keys, size_t first,
                                  const block_groups *found, lks_error *error)
{
    uint32_t picks[BLOCK_ROWS + BUFFER_SLACK];
    for (size_t i = 0; i < found->fresh_count; i++)
        picks[i] = (uint32_t)(first + found->fresh[i]);
    for (size_t k = 0; k < groups->keys.column_count; k++) {
        vector *known = &groups->keys.columns[k];
        if (groups->expected_count && known->length == 0)
            TRY(reserve_keys(known, keys[k], groups->expected_count, error));
        TRY(vector_append_picks(known, keys[k], picks, found->fresh_count, error));
        if (type_is_float(known->field->type))
            drop_sign_of_zeros(known, groups->keys.row_count);
    }
    groups->keys.row_count += found->fresh_count;
    return LKS_OK;
}

lks_status grouper_assign_hashed(grouper *groups, const vector *const *keys, const uint64_t *hashes,
                                 size_t first, size_t count, block_groups *found, lks_error *error)
{
    assert(!hashes || groups->is_by_hash);
    if (groups->keys.row_count + count >= INT32_MAX)
        return FAIL(error, LKS_ERROR_LIMIT, "there are more than two billion groups");
    if (groups->is_by_hash) {
        TRY(assign_by_hash(groups, &(key_block){keys, first, &groups->keys}, hashes, count, found,
                           error));
    } else {
        for (size_t k = 0; k < groups->keys.column_count; k++)
            TRY(load_key(groups, k, keys[k], first, count, error));
        TRY(word_index_assign(&groups->of_words, count, found, error));
    }
    return found->fresh_count ? keep_fresh_keys(groups, keys, first, found, error) : LKS_OK;
}

/* The combinations of entries and null, or 0 unless the keys can be looked up by their codes. */
static size_t count_combinations(const vector *const *keys, size_t key_count)
{
    size_t combinations = 1;
    for (size_t k = 0; k < key_count; k++) {
        if (!keys[k]->dictionary)
            return 0;
        combinations *= keys[k]->dictionary->entries.length + 1;
        if (key_count > 1 && combinations > MAX_COMBINATIONS)
            return 0;
    }
    return combinations;
}

static lks_status follow_dictionaries(grouper *groups, const vector *const *keys,
                                      size_t combinations, lks_error *error)
{
    bool have_changed = false;
    for (size_t k = 0; k < groups->keys.column_count; k++) {
        key_state *state = &groups->states[k];
        if (state->dictionary == keys[k]->dictionary)
            continue;
        release_dictionary(state);
        state->dictionary = keys[k]->dictionary;
        shared_retain(&state->dictionary->head);
        have_changed = true;
    }
    if (have_changed) {
        size_t size = combinations * sizeof(uint32_t);
        TRY(buffer_reserve(&groups->by_codes, groups->context->memory, size, 0, error));
        memset(groups->by_codes.data, 0xff, size);
    }
    return LKS_OK;
}

/* A null's code is 0, so this gives it the code `amount`. */
static void add_to_nulls(const vector *values, size_t first, size_t count, uint32_t amount,
                         uint32_t *restrict codes)
{
    for (size_t done = 0; done < count; done += 8) {
        uint32_t nulls = nulls_from(values, first + done);
        for (size_t i = 0; i < 8; i++)
            codes[done + i] += amount & -(uint32_t)((nulls & single_bits[i]) != 0);
    }
}

/* Returns each row's combination, which may be in `scratch`. */
static const uint32_t *combine_codes(const vector *const *keys, size_t key_count, size_t first,
                                     size_t count, uint32_t *scratch)
{
    const uint32_t *so_far = NULL;
    for (size_t k = 0; k < key_count; k++) {
        const uint32_t *codes = (const uint32_t *)keys[k]->values.data + first;
        const uint32_t null_code = (uint32_t)keys[k]->dictionary->entries.length;
        if (keys[k]->null_count) {
            for (size_t i = 0; i < count; i++)
                scratch[i] = (so_far ? so_far[i] * (null_code + 1) : 0) + codes[i];
            add_to_nulls(keys[k], first, count, null_code, scratch);
        } else if (so_far) {
            /* Several keys have at most 2^16 combinations, and 16-bit products are quick. */
            for (size_t i = 0; i < count; i++)
                scratch[i] = (uint16_t)(so_far[i] * (null_code + 1) + codes[i]);
        }
        so_far = so_far || keys[k]->null_count ? scratch : codes;
    }
    return so_far;
}

/* Looks up by value the first row of each combination that `by_codes` lacks, and gives the rows
 * that had no group theirs. */
static lks_status learn_combinations(grouper *groups, const vector *const *keys, size_t first,
                                     size_t count, const uint32_t *combinations,
                                     block_groups *found, lks_error *error)
{
    uint32_t *by_codes = (uint32_t *)groups->by_codes.data;
    uint32_t unknown[BLOCK_ROWS], firsts[BLOCK_ROWS + BUFFER_SLACK];
    size_t unknown_count = 0, first_count = 0;
    for (size_t i = 0; i < count; i++) {
        unknown[unknown_count] = (uint32_t)i;
        unknown_count += found->ids[i] == NO_GROUP;
    }
    for (size_t i = 0; i < unknown_count; i++) {
        uint32_t *id = &by_codes[combinations[unknown[i]]];
        firsts[first_count] = (uint32_t)first + unknown[i];
        first_count += *id == NO_GROUP;
        *id = 0;
    }
    batch_clear(&groups->plain);
    for (size_t k = 0; k < groups->keys.column_count; k++)
        TRY(vector_append_picks(&groups->plain.columns[k], keys[k], firsts, first_count, error));
    block_groups learnt;
    TRY(grouper_assign_hashed(groups, groups->plain_keys, NULL, 0, first_count, &learnt, error));
    for (size_t i = 0; i < first_count; i++)
        by_codes[combinations[firsts[i] - first]] = learnt.ids[i];
    for (size_t i = 0; i < unknown_count; i++)
        found->ids[unknown[i]] = by_codes[combinations[unknown[i]]];
    found->fresh_count = learnt.fresh_count;
    for (size_t i = 0; i < found->fresh_count; i++)
        found->fresh[i] = (uint32_t)(firsts[learnt.fresh[i]] - first);
    return LKS_OK;
}

lks_status grouper_assign(grouper *groups, const vector *const *keys, size_t first, size_t count,
                          block_groups *found, lks_error *error)
{
    size_t key_count = groups->keys.column_count;
    size_t combination_count = count_combinations(keys, key_count);
    if (combination_count == 0)
        return grouper_assign_hashed(groups, keys, NULL, first, count, found, error);

    TRY(follow_dictionaries(groups, keys, combination_count, error));
    uint32_t scratch[BLOCK_ROWS + BUFFER_SLACK];
    const uint32_t *combinations = combine_codes(keys, key_count, first, count, scratch);
    const kernels *loops = keys[0]->kernels;
    found->fresh_count = 0;
    loops->gather(found->ids, groups->by_codes.data, sizeof(uint32_t), combinations, count);
    if (loops->largest(found->ids, count) != NO_GROUP)
        return LKS_OK;
    return learn_combinations(groups, keys, first, count, combinations, found, error);
}

bool grouper_must_hash(const grouper *groups, const vector *const *keys)
{
    if (count_combinations(keys, groups->keys.column_count))
        return false;
    bool has_many_strings = false;
    for (size_t k = 0; k < groups->keys.column_count; k++) {
        const grouper *numbers = groups->states[k].numbers;
        has_many_strings |= numbers && numbers->keys.row_count > groups->keys.row_count / 4;
    }
    return groups->is_by_hash || groups->of_words.is_sparse || has_many_strings;
}

/* For a grouper of one string or wide key. */
static void find_bytes(const grouper *groups, const vector *values, size_t first, size_t count,
                       uint32_t *ids)
{
    assert(groups->keys.column_count == 1);
    uint64_t hashes[BLOCK_ROWS];
    key_test test;
    const key_block block = {&values, first, &groups->keys};
    (void)key_hash_rows(&values, 1, first, count, groups->seed, hashes, NULL); /* not coded */
    id_table_find(&groups->of_hashes, hashes, count, key_block_test(&block, &test), ids);
}

/* A look-up's own blocks of words, and one more that is not zero for a row which needs a word that
 * the index lacks. */
typedef struct look_up {
    const grouper *groups;
    uint64_t *blocks, *strangers;
    size_t first, count;
} look_up;

/* The counterpart of one of the index's blocks, or NULL. */
static uint64_t *own_block(const look_up *search, const uint64_t *block)
{
    const word_index *index = &search->groups->of_words;
    for (size_t w = 0; w < index->word_count; w++) {
        if (index->words[w].block == block)
            return search->blocks + w * BLOCK_ROWS;
    }
    return NULL;
}

static void load_sought_key(const look_up *search, const key_state *state, const vector *values)
{
    const size_t first = search->first, count = search->count;
    uint64_t *words = own_block(search, state->words),
             *highs = own_block(search, state->high_words);
    uint64_t *nulls = own_block(search, state->null_words);
    if (state->numbers) {
        uint32_t numbers[BLOCK_ROWS];
        find_bytes(state->numbers, values, first, count, numbers);
        for (size_t i = 0; i < count; i++)
            words[i] = numbers[i];
        return;
    }
    bool any_high = false;
    if (values->field->type == TYPE_DECIMAL128)
        any_high = load_low_words(values, first, count, words);
    else
        words_load(words, values, first, count);
    for (size_t i = 0; highs && i < count; i++)
        highs[i] = high_word_at(values, first + i);
    for (size_t i = 0; !highs && any_high && i < count; i++)
        search->strangers[i] |= high_word_at(values, first + i);
    if (nulls)
        mark_nulls(values, first, count, state->filler, words, nulls);
    for (size_t i = 0; !nulls && values->null_count && i < count; i++)
        search->strangers[i] |= !vector_is_valid(values, first + i);
}

static void find_words(const look_up *search, const batch *keys, uint32_t *ids)
{
    memset(search->strangers, 0, search->count * sizeof *search->strangers);
    for (size_t k = 0; k < keys->column_count; k++)
        load_sought_key(search, &search->groups->states[k], &keys->columns[k]);
    word_index_find(&search->groups->of_words, search->blocks, search->count, ids);
    for (size_t i = 0; i < search->count; i++)
        ids[i] |= -(uint32_t)(search->strangers[i] != 0);
}

lks_status grouper_find(const grouper *groups, const batch *keys, size_t first, size_t end,
                        uint32_t *ids, lks_error *error)
{
    uint64_t *scratch = malloc((groups->of_words.word_count + 1) * BLOCK_ROWS * sizeof *scratch);
    TRY_ALLOC(scratch, error);
    for (; first < end; first += BLOCK_ROWS) {
        look_up search = {groups, scratch + BLOCK_ROWS, scratch, first,
                          MIN(BLOCK_ROWS, end - first)};
        if (groups->is_by_hash)
            find_bytes(groups, keys->columns, first, search.count, ids + first);
        else
            find_words(&search, keys, ids + first);
    }
    free(scratch);
    return LKS_OK;
}

lks_status blame_groups(lks_status status, lks_error *error)
{
    if (status != LKS_ERROR_BUDGET)
        return status;
    return error_prefix(error, status,
                        "too many groups or distinct values; raise the memory limit, or filter "
                        "the rows and run the query in parts");
}
