#include "operator/aggregate/word_index.h"

#include "operator/aggregate/key_hash.h"

/* The array may take so many bytes for each group; or for each row, while it is small. */
enum { BYTES_PER_GROUP = 64, BYTES_PER_ROW = 64, SMALL_ARRAY = 8 << 20 };
enum { MAX_DIRECT_BITS = 30, BUDGET_SHARE = 16 };

static uint64_t *stored(const key_word *word)
{
    return (uint64_t *)word->of_groups.data;
}

lks_status word_index_add_word(word_index *index, uint64_t **block, lks_error *error)
{
    key_word *word = &index->words[index->word_count++];
    size_t size = index->group_count * sizeof(uint64_t);
    TRY(buffer_reserve(&word->scratch, index->memory, BLOCK_ROWS * sizeof(uint64_t), 0, error));
    TRY(buffer_reserve(&word->of_groups, index->memory, size, 0, error));
    memset(word->of_groups.data, 0, size);
    *block = word->block = (uint64_t *)word->scratch.data;
    id_table_free(&index->table);
    index->hashed_groups = 0;
    return LKS_OK;
}

void word_index_free(word_index *index)
{
    for (size_t i = 0; i < index->word_count; i++) {
        buffer_free(&index->words[i].scratch);
        buffer_free(&index->words[i].of_groups);
    }
    buffer_free(&index->direct);
    id_table_free(&index->table);
}

/* The keys of the block's rows, or those of the groups from `first`. */
static const uint64_t *words_of(const key_word *word, bool of_block, size_t first)
{
    return of_block ? word->block : stored(word) + first;
}

/* Returns false when a key lies outside the array. */
static bool find_positions(const word_index *index, bool of_block, size_t first, size_t count,
                           uint32_t *restrict positions)
{
    memset(positions, 0, count * sizeof *positions);
    for (size_t w = 0; w < index->word_count; w++) {
        const uint64_t *words = words_of(&index->words[w], of_block, first);
        const uint64_t base = index->words[w].base;
        const unsigned bits = index->words[w].bits;
        uint64_t all = 0;
        for (size_t i = 0; i < count; i++) {
            all |= words[i] - base;
            positions[i] = positions[i] << bits | (uint32_t)(words[i] - base);
        }
        if (all >> bits)
            return false;
    }
    return true;
}

static void widen_range(const uint64_t *words, size_t count, uint64_t *low, uint64_t *high)
{
    for (size_t i = 0; i < count; i++) {
        *low = MIN(*low, words[i]);
        *high = MAX(*high, words[i]);
    }
}

/* Centres the word's span on its values. One that was outgrown at least doubles, so that ascending
 * keys cause few rebuilds. */
static void fit_span(key_word *word, size_t groups, size_t count, bool was_direct)
{
    uint64_t low = UINT64_MAX, high = 0;
    widen_range(stored(word), groups, &low, &high);
    widen_range(word->block, count, &low, &high);
    if (was_direct && !(((low - word->base) | (high - word->base) | (high - low)) >> word->bits))
        return;
    word->bits = MAX(bits_needed(high - low), was_direct ? word->bits + 1 : 0);
    word->base = low - (low_bits(word->bits) - (high - low)) / 2;
}

static size_t array_size(const word_index *index, unsigned bits)
{
    return index->is_set ? bitmap_size((size_t)1 << bits) : sizeof(uint32_t) << bits;
}

static lks_status build_array(word_index *index, size_t size, lks_error *error)
{
    id_table_free(&index->table);
    index->hashed_groups = 0;
    TRY(buffer_reserve(&index->direct, index->memory, size, 0, error));
    memset(index->direct.data, index->is_set ? 0 : 0xff, size);
    uint32_t positions[BLOCK_ROWS];
    for (size_t first = 0; first < index->group_count; first += BLOCK_ROWS) {
        size_t count = MIN(BLOCK_ROWS, index->group_count - first);
        find_positions(index, false, first, count, positions);
        for (size_t i = 0; i < count; i++) {
            if (index->is_set)
                bit_set(index->direct.data, positions[i], true);
            else
                ((uint32_t *)index->direct.data)[positions[i]] = (uint32_t)(first + i);
        }
    }
    return LKS_OK;
}

/* Chooses between the array and hashing, for the groups so far and a block of `count` rows. */
static lks_status review(word_index *index, size_t count, lks_error *error)
{
    unsigned bits = 0;
    for (size_t w = 0; w < index->word_count && bits <= MAX_DIRECT_BITS; w++) {
        fit_span(&index->words[w], index->group_count, count, index->is_direct);
        bits += index->words[w].bits;
    }
    size_t earned = MAX(BYTES_PER_GROUP * (index->group_count + count),
                        MIN(BYTES_PER_ROW * index->row_count, SMALL_ARRAY));
    size_t affordable = MIN(earned, memory_budget(index->memory) / BUDGET_SHARE);
    size_t size = bits <= MAX_DIRECT_BITS ? array_size(index, bits) : SIZE_MAX;
    index->is_direct = size <= affordable;
    index->is_sparse = size > MAX(affordable, SMALL_ARRAY / 2);
    index->next_review = 2 * index->row_count;
    if (index->is_direct)
        return build_array(index, size, error);
    buffer_free(&index->direct);
    return LKS_OK;
}

/* In these three, `found->ids` holds positions on entry. */
static void assign_bits(const word_index *index, size_t count, block_groups *found)
{
    uint32_t *restrict seen = (uint32_t *)index->direct.data;
    size_t fresh_count = 0;
    for (size_t row = 0; index->direct.capacity > CACHED_BYTES && row < count; row++)
        __builtin_prefetch(&seen[found->ids[row] / 32]);
    for (size_t row = 0; row < count; row++) {
        uint32_t position = found->ids[row], bit = 1U << position % 32;
        found->fresh[fresh_count] = (uint32_t)row;
        fresh_count += !(seen[position / 32] & bit);
        seen[position / 32] |= bit;
    }
    found->fresh_count = fresh_count;
}

/* While new groups are common a branch would be guessed wrongly, and afterwards it saves stores. */
ALWAYS_INLINE void assign_ids(bool is_growing, uint32_t *restrict ids, size_t known, size_t count,
                              block_groups *found)
{
    size_t fresh_count = 0;
    for (size_t row = 0; row < count; row++) {
        uint32_t position = found->ids[row], id = ids[position];
        uint32_t is_new = id == NO_GROUP;
        if (is_growing || UNLIKELY(is_new)) {
            ids[position] = id &= (uint32_t)(known + fresh_count) | (is_new - 1);
            found->fresh[fresh_count] = (uint32_t)row;
            fresh_count += is_new;
        }
        found->ids[row] = id;
    }
    found->fresh_count = fresh_count;
}

static void assign_direct(word_index *index, size_t count, block_groups *found)
{
    uint32_t *ids = (uint32_t *)index->direct.data;
    for (size_t row = 0; index->direct.capacity > CACHED_BYTES && row < count; row++)
        __builtin_prefetch(&ids[found->ids[row]]);
    if (index->is_growing)
        assign_ids(true, ids, index->group_count, count, found);
    else
        assign_ids(false, ids, index->group_count, count, found);
    index->is_growing = found->fresh_count > count / 32;
}

static void find_hashes(const word_index *index, bool of_block, size_t first, size_t count,
                        uint64_t *restrict hashes)
{
    for (size_t w = 0; w < index->word_count; w++)
        key_hash_words(index->loops, words_of(&index->words[w], of_block, first), w, count,
                       index->seed, hashes);
}

/* Of the index's own blocks, or of `blocks`, which holds BLOCK_ROWS for each word. */
typedef struct word_block {
    const word_index *index;
    const uint64_t *blocks;
} word_block;

static void compare_words(const void *argument, const key_pairs *pairs, uint8_t *restrict differs)
{
    const word_block *block = argument;
    const uint32_t *rows = pairs->rows, *others = pairs->others;
    for (size_t w = 0; w < block->index->word_count; w++) {
        const key_word *word = &block->index->words[w];
        const uint64_t *own = block->blocks ? block->blocks + w * BLOCK_ROWS : word->block;
        const uint64_t *known = pairs->others_are_rows ? own : stored(word);
        for (size_t i = 0, count = pairs->count; i < count; i++)
            differs[i] |= own[rows[i]] != known[others[i]];
    }
}

static lks_status assign_hashed(word_index *index, size_t count, block_groups *found,
                                lks_error *error)
{
    uint64_t hashes[BLOCK_ROWS] = {0};
    size_t known = index->group_count;
    TRY(id_table_reserve(&index->table, known + count, index->memory, error));
    for (size_t first = index->hashed_groups; first < known; first += BLOCK_ROWS) {
        size_t missing = MIN(BLOCK_ROWS, known - first);
        find_hashes(index, false, first, missing, hashes);
        for (size_t i = 0; i < missing; i++)
            id_table_insert(&index->table, hashes[i], (uint32_t)(first + i));
    }
    find_hashes(index, true, 0, count, hashes);
    const key_test test = {compare_words, .argument = &(word_block){.index = index}};
    id_table_assign(&index->table, hashes, count, known, index->word_count > 1 ? &test : NULL,
                    found);
    index->hashed_groups = known + found->fresh_count;
    return LKS_OK;
}

static lks_status store_fresh(word_index *index, const block_groups *found, lks_error *error)
{
    size_t known = index->group_count;
    for (size_t w = 0; w < index->word_count; w++) {
        key_word *word = &index->words[w];
        TRY(buffer_reserve(&word->of_groups, index->memory,
                           (known + found->fresh_count) * sizeof(uint64_t),
                           known * sizeof(uint64_t), error));
        uint64_t *restrict fresh = stored(word) + known;
        for (size_t i = 0; i < found->fresh_count; i++)
            fresh[i] = word->block[found->fresh[i]];
    }
    index->group_count += found->fresh_count;
    return LKS_OK;
}

lks_status word_index_assign(word_index *index, size_t count, block_groups *found, lks_error *error)
{
    index->row_count += count;
    bool is_placed = index->is_direct && find_positions(index, true, 0, count, found->ids);
    if (!is_placed && (index->is_direct || index->row_count >= index->next_review)) {
        TRY(review(index, count, error));
        is_placed = index->is_direct && find_positions(index, true, 0, count, found->ids);
    }
    if (is_placed && index->is_set)
        assign_bits(index, count, found);
    else if (is_placed)
        assign_direct(index, count, found);
    else
        TRY(assign_hashed(index, count, found, error));
    return store_fresh(index, found, error);
}

static void find_direct(const word_index *index, const uint64_t *blocks, size_t count,
                        uint32_t *restrict ids)
{
    uint64_t outside[BLOCK_ROWS] = {0};
    memset(ids, 0, count * sizeof *ids);
    for (size_t w = 0; w < index->word_count; w++, blocks += BLOCK_ROWS) {
        const uint64_t base = index->words[w].base;
        const unsigned bits = index->words[w].bits;
        for (size_t i = 0; i < count; i++) {
            outside[i] |= (blocks[i] - base) >> bits;
            ids[i] = ids[i] << bits | ((uint32_t)(blocks[i] - base) & (uint32_t)low_bits(bits));
        }
    }
    const uint32_t *array = (const uint32_t *)index->direct.data;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = index->is_set ? (array[ids[i] / 32] >> ids[i] % 32 & 1) - 1 : array[ids[i]];
        ids[i] = id | -(uint32_t)(outside[i] != 0);
    }
}

void word_index_find(const word_index *index, const uint64_t *blocks, size_t count, uint32_t *ids)
{
    if (index->is_direct) {
        find_direct(index, blocks, count, ids);
        return;
    }
    uint64_t hashes[BLOCK_ROWS] = {0};
    for (size_t w = 0; w < index->word_count; w++)
        key_hash_words(index->loops, blocks + w * BLOCK_ROWS, w, count, index->seed, hashes);
    const key_test test = {compare_words, .argument = &(word_block){index, blocks}};
    id_table_find(&index->table, hashes, count, index->word_count > 1 ? &test : NULL, ids);
}
