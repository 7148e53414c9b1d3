#include "operator/aggregate/accumulator.h"

#include "column/wide.h"

static bool sum_type(const field *input, field *result)
{
    type_id type = input->type;
    if (type == TYPE_BOOL || type == TYPE_NULL || type_is_signed(type))
        *result = (field){.type = TYPE_INT64};
    else if (type_is_unsigned(type))
        *result = (field){.type = TYPE_UINT64};
    else if (type_is_float(type))
        *result = (field){.type = TYPE_FLOAT64};
    else if (type == TYPE_DURATION)
        *result = (field){.type = type, .unit = input->unit};
    else if (type_is_decimal(type))
        *result = (field){.type = type,
                          .precision = type == TYPE_DECIMAL128 ? MAX_DECIMAL128_DIGITS
                                                               : MAX_DECIMAL256_DIGITS,
                          .scale = input->scale};
    else
        return false;
    result->nullable = true;
    return true;
}

bool aggregate_result_type(aggregate_function function, const field *input, field *result)
{
    switch (function) {
    case AGGREGATE_SUM:
        return sum_type(input, result);
    case AGGREGATE_AVG:
        if (input->type == TYPE_DURATION || !sum_type(input, result))
            return false;
        *result = (field){.type = TYPE_FLOAT64, .nullable = true};
        return true;
    case AGGREGATE_ARG_MIN:
    case AGGREGATE_ARG_MAX:
        *result = *input;
        return true;
    case AGGREGATE_QUANTILE_CONT:
        *result = input->type < TYPE_FLOAT16 ? (field){.type = TYPE_FLOAT64} : *input;
        return input->type != TYPE_BOOL && input->type <= TYPE_DURATION;
    case AGGREGATE_QUANTILE_DISC:
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
        *result = *input;
        result->nullable = true;
        return !type_is_nested(input->type) && input->type != TYPE_INTERVAL;
    default:
        *result = (field){.type = function >= AGGREGATE_VAR_SAMP ? TYPE_FLOAT64 : TYPE_INT64};
        return true;
    }
}

void accumulator_init(accumulator *state, const aggregate *spec, lks_context *context)
{
    *state = (accumulator){.spec = spec, .context = context};
    if (spec->function == AGGREGATE_SUM || spec->function == AGGREGATE_AVG)
        state->kind = sum_kind(spec->input->type->type);
    else if (spec->function == AGGREGATE_MIN || spec->function == AGGREGATE_MAX)
        state->kind = extreme_kind(spec->input->type->type);
    else if (spec->function == AGGREGATE_ARG_MIN || spec->function == AGGREGATE_ARG_MAX)
        state->kind = &extreme_row_kind;
    else if (aggregate_is_quantile(spec))
        state->kind = &quantile_kind;
    else if (spec->function >= AGGREGATE_VAR_SAMP)
        state->kind = spec->second ? &covariance_kind : &variance_kind;
    state->is_counting = !state->kind || spec->function == AGGREGATE_AVG;
}

void accumulator_free(accumulator *state)
{
    if (state->kind && state->kind->release)
        state->kind->release(state);
    vector_free(&state->held);
    vector_free(&state->held_keys);
    buffer_free(&state->states);
    buffer_free(&state->extra);
    buffer_free(&state->counts);
    vector_free(&state->present);
    if (state->checked)
        shared_release(&state->checked->head);
    state->checked = NULL;
}

size_t accumulator_memory(const accumulator *state)
{
    return state->states.capacity + state->extra.capacity + state->counts.capacity +
           state->slab_bytes + vector_memory(&state->held) + vector_memory(&state->held_keys);
}

static bool handles_nulls(const accumulator *state)
{
    return state->kind && state->kind->finish;
}

lks_status extend_with_zeros(buffer *array, memory_pool *memory, size_t had, size_t size,
                             lks_error *error)
{
    TRY(buffer_reserve(array, memory, size, had, error));
    memset(array->data + had, 0, size - had);
    return LKS_OK;
}

lks_status accumulator_reserve(accumulator *state, size_t group_count, lks_error *error)
{
    memory_pool *memory = state->context->memory;
    if (state->is_counting)
        TRY(buffer_reserve(&state->counts, memory, group_count * sizeof(uint64_t), 0, error));
    if (state->kind)
        TRY(buffer_reserve(&state->states, memory, group_count * state->kind->state_size, 0,
                           error));
    return LKS_OK;
}

static lks_status start_counting(accumulator *state, lks_error *error)
{
    TRY(buffer_reserve(&state->counts, state->context->memory,
                       state->group_count * sizeof(uint64_t), 0, error));
    for (size_t group = 0; group < state->group_count; group++)
        accumulator_counts(state)[group] = 1;
    state->is_counting = true;
    return LKS_OK;
}

/* `may_be_empty` says that a new group may get no value. */
static lks_status add_groups(accumulator *state, size_t group_count, bool may_be_empty,
                             lks_error *error)
{
    size_t had = state->group_count;
    if (group_count == had)
        return LKS_OK;
    if (may_be_empty && !state->is_counting && !handles_nulls(state))
        TRY(start_counting(state, error));
    if (state->is_counting)
        TRY(extend_with_zeros(&state->counts, state->context->memory, had * sizeof(uint64_t),
                              group_count * sizeof(uint64_t), error));
    if (state->kind)
        TRY(extend_with_zeros(&state->states, state->context->memory, had * state->kind->state_size,
                              group_count * state->kind->state_size, error));
    state->group_count = group_count;
    return LKS_OK;
}

void fetch_groups(const buffer *items, size_t item_size, const row_block *rows)
{
    if (!rows->ids || rows->group_count * item_size <= CACHED_BYTES)
        return;
    for (size_t i = 0; i < rows->count; i++)
        __builtin_prefetch(items->data + rows->ids[i] * item_size);
}

static void fetch_ahead(const accumulator *state, const row_block *rows)
{
    if (state->is_counting)
        fetch_groups(&state->counts, sizeof(uint64_t), rows);
    if (state->kind)
        fetch_groups(&state->states, state->kind->state_size, rows);
}

void count_group_sizes(const row_block *rows, uint32_t *sizes)
{
    uint32_t lanes[FEW_GROUPS][LANES];
    memset(lanes, 0, rows->group_count * sizeof *lanes);
    const uint32_t *ids = rows->ids;
    size_t i = 0;
    for (; i + LANES <= rows->count; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[ids[i + lane]][lane]++;
    }
    for (; i < rows->count; i++)
        lanes[ids[i]][0]++;
    for (size_t group = 0; group < rows->group_count; group++) {
        sizes[group] = 0;
        for (size_t lane = 0; lane < LANES; lane++)
            sizes[group] += lanes[group][lane];
    }
}

static void uncount_nulls(uint64_t *restrict counts, const uint8_t *validity, const row_block *rows)
{
    for (size_t i = 0; i < rows->count; i += 64) {
        uint64_t nulls = ~load_u64(validity + (rows->first + i) / 8) & low_bits(rows->count - i);
        for (; nulls; nulls &= nulls - 1)
            counts[rows->ids[i + (size_t)__builtin_ctzll(nulls)]]--;
    }
}

static void count_values(uint64_t *restrict counts, const vector *input, const row_block *rows)
{
    const uint32_t *ids = rows->ids;
    const uint8_t *validity = input && input->null_count ? input->validity.data : NULL;
    const size_t first = rows->first, count = rows->count;
    if (!ids) {
        counts[rows->group] +=
            validity ? input->kernels->count_bits(validity, first, count) : count;
    } else if (rows->sizes) {
        for (size_t group = 0; group < rows->group_count; group++)
            counts[group] += rows->sizes[group];
        if (validity)
            uncount_nulls(counts, validity, rows);
    } else if (validity) {
        for (size_t i = 0; i < count; i++)
            counts[ids[i]] += bit_get(validity, first + i);
    } else {
        for (size_t i = 0; i < count; i++)
            counts[ids[i]]++;
    }
}

static lks_status add_rows(accumulator *state, const vector *input, const row_block *rows,
                           lks_error *error)
{
    fetch_ahead(state, rows);
    if (state->is_counting)
        count_values(accumulator_counts(state), input, rows);
    return state->kind ? state->kind->add(state, input, rows, error) : LKS_OK;
}

/* Leaves out the block's nulls first. */
static lks_status add_present_rows(accumulator *state, const vector *input, const row_block *rows,
                                   lks_error *error)
{
    uint32_t picks[BLOCK_ROWS + BUFFER_SLACK], ids[BLOCK_ROWS];
    row_block present = {.ids = ids, .group_count = rows->group_count};
    present.count = input->kernels->positions(picks, input->validity.data + rows->first / 8,
                                              rows->count, (uint32_t)rows->first);
    if (present.count == 0)
        return LKS_OK;
    for (size_t i = 0; i < present.count; i++)
        ids[i] = rows->ids[picks[i] - rows->first];
    if (!state->kind)
        return add_rows(state, NULL, &present, error);
    if (!state->present.field)
        TRY(vector_init(&state->present, state->spec->input->type, state->context, error));
    vector_clear(&state->present);
    TRY(vector_append_picks(&state->present, input, picks, present.count, error));
    return add_rows(state, &state->present, &present, error);
}

lks_status accumulator_add(accumulator *state, const vector *input, const row_block *rows,
                           lks_error *error)
{
    TRY(add_groups(state, rows->group_count, !input || input->null_count > 0, error));
    if (input ? input->null_count == input->length : state->spec->function != AGGREGATE_COUNT_ROWS)
        return LKS_OK;
    if (input && rows->ids && input->null_count > input->length / 3 * 2 && !handles_nulls(state))
        return add_present_rows(state, input, rows, error);
    return add_rows(state, input, rows, error);
}

lks_status accumulator_add_count(accumulator *state, uint64_t count, const row_block *rows,
                                 lks_error *error)
{
    TRY(add_groups(state, rows->group_count, true, error));
    accumulator_counts(state)[group_of(rows, 0)] += count;
    return LKS_OK;
}

lks_status accumulator_merge(accumulator *state, const accumulator *from, const uint32_t *picks,
                             const row_block *rows, lks_error *error)
{
    TRY(add_groups(state, rows->group_count, from->is_counting, error));
    fetch_ahead(state, rows);
    for (size_t i = 0; state->is_counting && i < rows->count; i++)
        accumulator_counts(state)[group_of(rows, i)] +=
            from->is_counting ? accumulator_counts(from)[picks[i]] : 1;
    return state->kind ? state->kind->merge(state, from, picks, rows, error) : LKS_OK;
}

static lks_status append_result(const accumulator *state, size_t group, vector *results,
                                lks_error *error)
{
    if (state->is_counting && accumulator_counts(state)[group] == 0)
        return vector_append_nulls(results, 1, error);
    value result;
    TRY(state->kind->result(state, group, &result, error));
    return vector_append_repeated(results, &result, 1, error);
}

/* Writes a run of groups that all have a value in place. */
static lks_status write_results(const accumulator *state, size_t first, size_t count,
                                vector *results, lks_error *error)
{
    size_t width = field_width(results->field);
    TRY(vector_reserve(results, count, error));
    bool is_stored = state->kind->store &&
                     state->kind->store(state, first, count, results->values.data + first * width);
    for (size_t group = first; !is_stored && group < first + count; group++) {
        value result;
        TRY(state->kind->result(state, group, &result, error));
        value_store(results->field, &result, results->values.data + group * width);
    }
    return vector_commit(results, count, NULL, 0, error);
}

lks_status accumulator_finish(accumulator *state, size_t group_count, vector *results,
                              lks_error *error)
{
    TRY(add_groups(state, group_count, true, error));
    TRY(vector_reserve(results, group_count, error));
    if (group_count == 0)
        return LKS_OK;
    if (handles_nulls(state))
        return state->kind->finish(state, results, error);
    if (!state->kind) {
        memcpy(results->values.data, state->counts.data, group_count * sizeof(uint64_t));
        return vector_commit(results, group_count, NULL, 0, error);
    }
    bool is_fixed = field_width(results->field) > 0;
    for (size_t group = 0; group < group_count; group = results->length) {
        size_t end = group;
        while (is_fixed && end < group_count &&
               (!state->is_counting || accumulator_counts(state)[end] > 0))
            end++;
        TRY(end > group ? write_results(state, group, end - group, results, error)
                        : append_result(state, group, results, error));
    }
    return LKS_OK;
}
