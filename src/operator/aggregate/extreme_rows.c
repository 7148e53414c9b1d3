/* arg_min and arg_max: the value in the row that has the best key, or in the first such row. Keys
 * are mapped to words of which the larger wins; wider keys are compared in full when those tie.
 * The values of rows that take the lead are appended to `held` once a block, and those that were
 * overtaken are swept out when they outnumber the groups. */
#include "operator/aggregate/accumulator.h"

typedef struct leader {
    uint64_t word, position;
    uint32_t row; /* in `held`; past its end, among the block's picks */
    bool is_set;
} leader;

/* One block's rows on offer, and those of them that lead a group. */
typedef struct challenge {
    accumulator *state;
    const vector *values, *keys; /* `keys` is NULL when words say all */
    size_t pick_count;
    uint32_t picks[BLOCK_ROWS + BUFFER_SLACK];
} challenge;

static leader *leaders_of(const accumulator *state)
{
    return (leader *)state->states.data;
}

static bool has_wide_keys(const accumulator *state)
{
    return !type_fits_word(state->spec->second->type->type);
}

/* A word that never falls as the key rises. */
static uint64_t rough_word(const vector *keys, size_t width, size_t row)
{
    if (keys->field->type == TYPE_DECIMAL128) {
        int128 number = ((const int128 *)keys->values.data)[row];
        return (uint64_t)MAX(INT64_MIN, MIN(INT64_MAX, number)) ^ SIGN_BIT;
    }
    if (keys->field->type == TYPE_DECIMAL256)
        return 0;
    lks_bytes bytes = stored_bytes_at(keys, width, row);
    return __builtin_bswap64(leading_bytes(bytes.data, bytes.size));
}

static bool wins_tie(const challenge *block, leader offer, const leader *best)
{
    const accumulator *state = block->state;
    int order = 0;
    if (block->keys) {
        size_t held = state->held.length;
        value key = vector_get(block->keys, offer.row);
        value bar = best->row < held ? vector_get(&state->held_keys, best->row)
                                     : vector_get(block->keys, block->picks[best->row - held]);
        order = value_compare(&key, &bar);
    }
    if (order == 0)
        return offer.position < best->position;
    return (order < 0) == (state->spec->function == AGGREGATE_ARG_MIN);
}

/* `offer.row` is a row of the block's vectors. */
static inline void offer_row(challenge *block, leader offer, leader *best)
{
    if (best->is_set &&
        (offer.word == best->word ? !wins_tie(block, offer, best) : offer.word < best->word))
        return;
    size_t held = block->state->held.length;
    size_t pick = best->is_set && best->row >= held ? best->row - held : block->pick_count++;
    block->picks[pick] = offer.row;
    *best = (leader){offer.word, offer.position, (uint32_t)(held + pick), true};
}

/* Appends each leader's row of `from`, or with `has_gaps` a null for a group that has none. */
static lks_status append_leaders(const accumulator *state, const vector *from, bool has_gaps,
                                 vector *values, lks_error *error)
{
    uint32_t picks[BLOCK_ROWS + BUFFER_SLACK];
    size_t count = 0;
    for (size_t group = 0; group < state->group_count; group++) {
        const leader *best = &leaders_of(state)[group];
        bool is_gap = has_gaps && !best->is_set;
        picks[count] = best->row;
        count += best->is_set;
        if (count == BLOCK_ROWS || (count > 0 && (is_gap || group + 1 == state->group_count))) {
            TRY(vector_append_picks(values, from, picks, count, error));
            count = 0;
        }
        if (is_gap)
            TRY(vector_append_nulls(values, 1, error));
    }
    return LKS_OK;
}

static lks_status sweep_vector(const accumulator *state, vector *values, lks_error *error)
{
    vector all = *values;
    lks_status status = vector_init(values, all.field, state->context, error);
    if (status == LKS_OK)
        status = append_leaders(state, &all, false, values, error);
    vector_free(&all);
    return status;
}

static lks_status sweep(accumulator *state, lks_error *error)
{
    TRY(sweep_vector(state, &state->held, error));
    if (has_wide_keys(state))
        TRY(sweep_vector(state, &state->held_keys, error));
    uint32_t row = 0;
    for (size_t group = 0; group < state->group_count; group++) {
        leaders_of(state)[group].row = row;
        row += leaders_of(state)[group].is_set;
    }
    return LKS_OK;
}

static lks_status keep_picks(challenge *block, lks_error *error)
{
    enum { SPARE_ROWS = 64 };
    accumulator *state = block->state;
    if (block->pick_count == 0)
        return LKS_OK;
    if (!state->held.field) {
        TRY(vector_init(&state->held, state->spec->result, state->context, error));
        TRY(vector_init(&state->held_keys, state->spec->second->type, state->context, error));
    }
    TRY(vector_append_picks(&state->held, block->values, block->picks, block->pick_count, error));
    if (block->keys)
        TRY(vector_append_picks(&state->held_keys, block->keys, block->picks, block->pick_count,
                                error));
    block->pick_count = 0;
    return state->held.length > state->group_count / 2 * 3 + SPARE_ROWS ? sweep(state, error)
                                                                        : LKS_OK;
}

static void offer_block(challenge *block, const row_block *rows, size_t first, size_t count)
{
    const uint64_t flip = block->state->spec->function == AGGREGATE_ARG_MIN ? UINT64_MAX : 0;
    const vector *keys = rows->second;
    const size_t width = field_width(keys->field);
    uint64_t words[BLOCK_ROWS];
    if (block->keys) {
        for (size_t i = 0; i < count; i++)
            words[i] = rough_word(keys, width, first + i);
    } else {
        words_load(words, keys, first, count);
    }
    leader *leaders = leaders_of(block->state) + rows->group;
    const uint32_t *ids = rows->ids;
    for (size_t i = 0; i < count; i++) {
        leader *best = &leaders[ids ? ids[i] : 0];
        size_t row = first + i;
        if (UNLIKELY((words[i] ^ flip) >= best->word) && vector_is_valid(keys, row) &&
            vector_is_valid(block->values, row))
            offer_row(block, (leader){words[i] ^ flip, position_of(rows, row), (uint32_t)row, true},
                      best);
    }
}

static lks_status leaders_add(accumulator *state, const vector *input, const row_block *rows,
                              lks_error *error)
{
    if (rows->second->null_count == rows->second->length)
        return LKS_OK;
    challenge block = {state, input, .keys = has_wide_keys(state) ? rows->second : NULL};
    for (size_t done = 0; done < rows->count; done += BLOCK_ROWS)
        offer_block(&block, rows, rows->first + done, MIN(BLOCK_ROWS, rows->count - done));
    return keep_picks(&block, error);
}

static lks_status leaders_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                                const row_block *rows, lks_error *error)
{
    challenge block = {state, &from->held, .keys = has_wide_keys(state) ? &from->held_keys : NULL};
    for (size_t i = 0; i < rows->count; i++) {
        leader offer = leaders_of(from)[picks[i]];
        if (offer.is_set)
            offer_row(&block, offer, &leaders_of(state)[group_of(rows, i)]);
    }
    return keep_picks(&block, error);
}

static lks_status leaders_finish(accumulator *state, vector *results, lks_error *error)
{
    return append_leaders(state, &state->held, true, results, error);
}

const accumulator_kind extreme_row_kind = {sizeof(leader), leaders_add, leaders_merge,
                                           .finish = leaders_finish};
