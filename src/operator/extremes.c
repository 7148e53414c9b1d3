/* Minimum and maximum. Numbers are mapped so that the larger wins and zero loses to all. */
#include "operator/accumulator.h"

static uint64_t flip_of(const accumulator *state)
{
    return state->spec->function == AGGREGATE_MIN ? UINT64_MAX : 0;
}

static void offer_words(uint64_t *restrict best, const uint64_t *words, const uint32_t *ids,
                        size_t count, uint64_t flip)
{
    if (ids) {
        for (size_t i = 0; i < count; i++)
            best[ids[i]] = MAX(best[ids[i]], words[i] ^ flip);
        return;
    }
    uint64_t even = best[0], odd = words[count - 1] ^ flip;
    for (size_t i = 0; i + 1 < count; i += 2) {
        even = MAX(even, words[i] ^ flip);
        odd = MAX(odd, words[i + 1] ^ flip);
    }
    best[0] = MAX(even, odd);
}

static lks_status word_add(accumulator *state, const vector *input, const row_block *rows,
                           lks_error *error)
{
    (void)error;
    const uint64_t flip = flip_of(state);
    uint64_t words[BLOCK_ROWS];
    for (size_t done = 0; done < rows->count; done += BLOCK_ROWS) {
        size_t first = rows->first + done, count = MIN(BLOCK_ROWS, rows->count - done);
        words_load(words, input, first, count);
        for (size_t i = 0; input->null_count && i < count; i++) {
            uint64_t valid = -(uint64_t)bit_get(input->validity.data, first + i);
            words[i] = (words[i] & valid) | (flip & ~valid);
        }
        offer_words((uint64_t *)state->states.data + rows->group, words, rows->ids, count, flip);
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
    for (size_t i = 0; i < rows->count; i++) {
        uint128 *best = (uint128 *)state->states.data + group_of(rows, i);
        if ((numbers[i] ^ flip) > *best && vector_is_valid(input, rows->first + i))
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

static inline int compare_stored(const field *column, lks_bytes a, lks_bytes b)
{
    if (column->type != TYPE_DECIMAL256 && a.size && b.size && a.data[0] != b.data[0])
        return a.data[0] - b.data[0];
    value first = value_of_bytes(column, a), second = value_of_bytes(column, b);
    return value_compare(&first, &second);
}

static lks_status keep_bytes(accumulator *state, kept_bytes *kept, lks_bytes bytes,
                             lks_error *error)
{
    if (bytes.size >= kept->capacity) {
        size_t capacity = bytes.size + 1 + (kept->capacity ? bytes.size / 2 : 0);
        TRY(buffer_reserve(&state->extra, state->memory, state->extra_size + capacity,
                           state->extra_size, error));
        *kept = (kept_bytes){.offset = state->extra_size, .capacity = (uint32_t)capacity};
        state->extra_size += capacity;
    }
    if (bytes.size)
        memcpy(state->extra.data + kept->offset, bytes.data, bytes.size);
    kept->size = (uint32_t)bytes.size;
    return LKS_OK;
}

static inline lks_status offer_bytes(accumulator *state, size_t group, lks_bytes bytes,
                                     lks_error *error)
{
    kept_bytes *kept = (kept_bytes *)state->states.data + group;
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
    static const accumulator_kind words = {sizeof(uint64_t), word_add, word_merge, word_result};
    static const accumulator_kind decimals = {sizeof(uint128), decimal_add, decimal_merge,
                                              decimal_result};
    static const accumulator_kind bytes = {sizeof(kept_bytes), bytes_add, bytes_merge,
                                           bytes_result};
    if (type_fits_word(input))
        return &words;
    return input == TYPE_DECIMAL128 ? &decimals : &bytes;
}
