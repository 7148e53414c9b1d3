/* Minimum and maximum. Numbers are mapped so that the larger wins and zero loses to all. */
#include "operator/aggregate/accumulator.h"

static uint64_t flip_of(const accumulator *state)
{
    return state->spec->function == AGGREGATE_MIN ? UINT64_MAX : 0;
}

static void offer_words(uint64_t *restrict best, const uint64_t *words, const uint32_t *ids,
                        size_t count)
{
    if (ids) {
        for (size_t i = 0; i < count; i++)
            best[ids[i]] = MAX(best[ids[i]], words[i]);
        return;
    }
    uint64_t even = best[0], odd = words[count - 1];
    for (size_t i = 0; i + 1 < count; i += 2) {
        even = MAX(even, words[i]);
        odd = MAX(odd, words[i + 1]);
    }
    best[0] = MAX(even, odd);
}

/* A block's rows as words, of which nulls are zero. */
typedef struct contest {
    const vector *input;
    size_t first, count;
    uint64_t flip, bar;
    uint64_t words[BLOCK_ROWS];
} contest;

ALWAYS_INLINE void load_contestants(type_id storage, contest *restrict block, uint64_t *any_above)
{
    const void *data = block->input->values.data;
    const uint8_t *validity = block->input->null_count ? block->input->validity.data : NULL;
    const uint64_t flip = block->flip, bar = block->bar;
    uint64_t above = 0;
    for (size_t done = 0; done < block->count; done += 64) {
        const size_t first = block->first + done, count = MIN(64, block->count - done);
        const uint64_t valid = validity ? load_u64(validity + first / 8) : UINT64_MAX;
        for (size_t i = 0; i < count; i++) {
            uint64_t word = (word_at(storage, data, first + i) ^ flip) & -(valid >> i & 1);
            block->words[done + i] = word;
            above |= word > bar ? UINT64_MAX : 0;
        }
    }
    *any_above = above;
}

/* Fills in the words, and returns whether any is above the bar. */
ALWAYS_INLINE bool start_contest(contest *block)
{
    type_id storage = storage_type(block->input->field->type);
    uint64_t any_above;
    SPECIALISE_BY_TYPE(storage, load_contestants, block, &any_above);
    return any_above;
}
ALSO_FOR_AVX2(bool, start_contest, (contest * block), (block))

/* A word that none of the block's groups is below. Among few groups, few blocks exceed it. */
static uint64_t bar_of(const uint64_t *best, const row_block *rows)
{
    if (!rows->ids)
        return best[0];
    uint64_t bar = rows->group_count <= FEW_GROUPS ? UINT64_MAX : 0;
    for (size_t group = 0; bar && group < rows->group_count; group++)
        bar = MIN(bar, best[group]);
    return bar;
}

static lks_status word_add(accumulator *state, const vector *input, const row_block *rows,
                           lks_error *error)
{
    (void)error;
    uint64_t *best = (uint64_t *)state->states.data + rows->group;
    contest block;
    block.input = input;
    block.flip = flip_of(state);
    for (size_t done = 0; done < rows->count; done += BLOCK_ROWS) {
        block.first = rows->first + done;
        block.count = MIN(BLOCK_ROWS, rows->count - done);
        block.bar = bar_of(best, rows);
        if (CALL_FOR_TIER(input->kernels, start_contest, &block))
            offer_words(best, block.words, rows->ids, block.count);
    }
    return LKS_OK;
}

static lks_status word_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                             const row_block *rows, lks_error *error)
{
    (void)error;
    for (size_t i = 0; i < rows->count; i++) {
        uint64_t *best = (uint64_t *)state->states.data + group_of(rows, i);
        *best = MAX(*best, ((const uint64_t *)from->states.data)[picks[i]]);
    }
    return LKS_OK;
}

static lks_status word_result(const accumulator *state, size_t group, value *result,
                              lks_error *error)
{
    (void)error;
    uint64_t best = ((const uint64_t *)state->states.data)[group];
    *result = word_to_value(state->spec->result->type, best ^ flip_of(state));
    return LKS_OK;
}

static bool word_store(const accumulator *state, size_t first, size_t count, uint8_t *results)
{
    const uint64_t *best = (const uint64_t *)state->states.data + first;
    const uint64_t flip = flip_of(state) ^ SIGN_BIT;
    type_id storage = storage_type(state->spec->result->type);
    for (size_t i = 0; storage == TYPE_INT64 && i < count; i++)
        ((uint64_t *)results)[i] = best[i] ^ flip;
    for (size_t i = 0; storage == TYPE_INT32 && i < count; i++)
        ((uint32_t *)results)[i] = (uint32_t)(best[i] ^ flip);
    return storage == TYPE_INT64 || storage == TYPE_INT32;
}

static uint128 decimal_flip_of(const accumulator *state)
{
    return (uint128)(flip_of(state) ^ SIGN_BIT) << 64 | flip_of(state);
}

static lks_status decimal_add(accumulator *state, const vector *input, const row_block *rows,
                              lks_error *error)
{
    (void)error;
    const uint128 flip = decimal_flip_of(state);
    const uint128 *numbers = (const uint128 *)input->values.data + rows->first;
    uint128 *states = (uint128 *)state->states.data;
    const row_block block = *rows;
    for (size_t i = 0; i < block.count; i++) {
        uint128 *best = &states[group_of(&block, i)];
        if (UNLIKELY((numbers[i] ^ flip) > *best) && vector_is_valid(input, block.first + i))
            *best = numbers[i] ^ flip;
    }
    return LKS_OK;
}

static lks_status decimal_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                                const row_block *rows, lks_error *error)
{
    (void)error;
    for (size_t i = 0; i < rows->count; i++) {
        uint128 *best = (uint128 *)state->states.data + group_of(rows, i);
        *best = MAX(*best, ((const uint128 *)from->states.data)[picks[i]]);
    }
    return LKS_OK;
}

static lks_status decimal_result(const accumulator *state, size_t group, value *result,
                                 lks_error *error)
{
    (void)error;
    uint128 best = ((const uint128 *)state->states.data)[group];
    *result = (value){.kind = VALUE_INTEGER, .integer = (int128)(best ^ decimal_flip_of(state))};
    return LKS_OK;
}

/* Other values lie in `extra`. A place that is outgrown is left behind, and the next is larger. */
typedef struct kept_bytes {
    uint64_t offset;
    uint64_t prefix;         /* a value with a lower one loses */
    uint32_t size, capacity; /* no capacity is no value yet */
} kept_bytes;

static lks_bytes bytes_of(const accumulator *state, const kept_bytes *kept)
{
    return (lks_bytes){state->extra.data + kept->offset, kept->size};
}

static value value_of_bytes(const field *column, lks_bytes bytes)
{
    if (column->type == TYPE_DECIMAL256)
        return value_load(column, bytes.data);
    return (value){.kind = VALUE_BYTES, .bytes = bytes};
}

static inline uint64_t prefix_of(const accumulator *state, lks_bytes bytes)
{
    if (state->spec->result->type == TYPE_DECIMAL256)
        return 0;
    return __builtin_bswap64(leading_bytes(bytes.data, bytes.size)) ^ flip_of(state);
}

static int compare_stored(const field *column, lks_bytes a, lks_bytes b)
{
    value first = value_of_bytes(column, a), second = value_of_bytes(column, b);
    return value_compare(&first, &second);
}

static lks_status keep_bytes(accumulator *state, kept_bytes *kept, lks_bytes bytes,
                             lks_error *error)
{
    if (bytes.size >= kept->capacity) {
        size_t capacity = bytes.size + 1 + (kept->capacity ? bytes.size / 2 : 0);
        TRY(buffer_reserve(&state->extra, state->context->memory, state->extra_size + capacity,
                           state->extra_size, error));
        *kept = (kept_bytes){.offset = state->extra_size, .capacity = (uint32_t)capacity};
        state->extra_size += capacity;
    }
    if (bytes.size)
        memcpy(state->extra.data + kept->offset, bytes.data, bytes.size);
    kept->size = (uint32_t)bytes.size;
    kept->prefix = prefix_of(state, bytes);
    return LKS_OK;
}

static inline lks_status offer_bytes(accumulator *state, size_t group, lks_bytes bytes,
                                     lks_error *error)
{
    kept_bytes *kept = (kept_bytes *)state->states.data + group;
    if (LIKELY(prefix_of(state, bytes) < kept->prefix))
        return LKS_OK;
    if (kept->capacity) {
        int order = compare_stored(state->spec->result, bytes, bytes_of(state, kept));
        if (state->spec->function == AGGREGATE_MIN ? order >= 0 : order <= 0)
            return LKS_OK;
    }
    return keep_bytes(state, kept, bytes, error);
}

static lks_status bytes_add(accumulator *state, const vector *input, const row_block *rows,
                            lks_error *error)
{
    size_t width = field_width(input->field);
    for (size_t i = 0; i < rows->count; i++) {
        size_t row = rows->first + i;
        if (vector_is_valid(input, row))
            TRY(offer_bytes(state, group_of(rows, i), stored_bytes_at(input, width, row), error));
    }
    return LKS_OK;
}

static lks_status bytes_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                              const row_block *rows, lks_error *error)
{
    for (size_t i = 0; i < rows->count; i++) {
        const kept_bytes *kept = (const kept_bytes *)from->states.data + picks[i];
        if (kept->capacity)
            TRY(offer_bytes(state, group_of(rows, i), bytes_of(from, kept), error));
    }
    return LKS_OK;
}

static lks_status bytes_result(const accumulator *state, size_t group, value *result,
                               lks_error *error)
{
    (void)error;
    const kept_bytes *kept = (const kept_bytes *)state->states.data + group;
    *result = value_of_bytes(state->spec->result, bytes_of(state, kept));
    return LKS_OK;
}

const accumulator_kind *extreme_kind(type_id input)
{
    static const accumulator_kind words = {sizeof(uint64_t), word_add, word_merge, word_result,
                                           .store = word_store};
    static const accumulator_kind decimals = {sizeof(uint128), decimal_add, decimal_merge,
                                              .result = decimal_result};
    static const accumulator_kind bytes = {sizeof(kept_bytes), bytes_add, bytes_merge,
                                           .result = bytes_result};
    if (type_fits_word(input))
        return &words;
    return input == TYPE_DECIMAL128 ? &decimals : &bytes;
}
