/* A file or row group needs no reading when all its rows match, each key has one value in it, and
 * its bounds give every aggregate exactly. Of the rest, a column needs no reading when that holds
 * everywhere for the aggregates that take it. */
#include "operator/aggregate/aggregate.h"
#include "operator/batches.h"
#include "operator/narrowing.h"

typedef struct summariser {
    group_table *table;
    aggregation *spec;
    value *values; /* for each key and aggregate, as are the next two */
    batch row;
    const vector **columns;
    uint64_t *counts;
    lks_stats answered;
    arena *memory;
} summariser;

static bool bounds_may_give(const aggregate *spec)
{
    return spec->function == AGGREGATE_COUNT || spec->function == AGGREGATE_MIN ||
           spec->function == AGGREGATE_MAX;
}

static void note_stored(void *reads_stored, const bound_expression *input)
{
    *(bool *)reads_stored |= input->type->origin == ORIGIN_DATA;
}

/* Whether it is plain, without footers, that every row matches and each file is one group. */
static bool files_are_whole_groups(const aggregation *spec, const scan_request *request)
{
    bool reads_stored = false;
    for (size_t k = 0; k < spec->key_count; k++)
        bound_visit_inputs(spec->keys[k], note_stored, &reads_stored);
    if (reads_stored)
        return false;
    for (size_t i = 0; request->filter && i < request->file_count; i++) {
        if (!request->files[i].all_match)
            return false;
    }
    return true;
}

static bool metadata_may_help(const aggregation *spec, const scan_request *request)
{
    bool gives_some = false, gives_all = true;
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        const aggregate *item = &spec->aggregates[i];
        gives_some |= bounds_may_give(item);
        gives_all &= bounds_may_give(item) || !aggregate_has_input(item);
    }
    if (gives_all)
        return gives_some || spec->key_count > 0; /* the scan itself counts rows from metadata */
    return gives_some && files_are_whole_groups(spec, request);
}

static bool may_hold_nans(const bound_expression *column, const bounds *known)
{
    return type_is_float(column->type->type) && !known->no_nans;
}

static bool find_key(const bound_expression *key, const bounds *outputs, arena *memory,
                     value *result)
{
    bounds known = bound_bounds(key, outputs, memory);
    *result = known.all_nulls ? (value){.kind = VALUE_NULL} : known.min;
    return known.all_nulls ||
           (known.no_nulls && !may_hold_nans(key, &known) && known.min.kind != VALUE_NULL &&
            known.max.kind != VALUE_NULL && value_compare(&known.min, &known.max) == 0);
}

static bool find_aggregate(const aggregate *spec, const bounds *outputs, uint64_t rows,
                           arena *memory, value *result, uint64_t *count)
{
    *result = (value){.kind = VALUE_NULL};
    *count = rows;
    if (spec->function == AGGREGATE_COUNT_ROWS)
        return true;
    bounds known = bound_bounds(spec->input, outputs, memory);
    if (known.all_nulls) {
        *count = 0;
        return true;
    }
    if (spec->function == AGGREGATE_COUNT) {
        if (known.no_nulls)
            return true;
        *count = rows - (uint64_t)known.null_count;
        return known.null_count >= 0 && (uint64_t)known.null_count <= rows;
    }
    *result = spec->function == AGGREGATE_MIN ? known.min : known.max;
    if (!bounds_may_give(spec) || result->kind == VALUE_NULL)
        return false;
    if (spec->function == AGGREGATE_MIN)
        return known.min_is_exact;
    return known.max_is_exact && !may_hold_nans(spec->input, &known);
}

static bool find_keys(summariser *state, const bounds *outputs)
{
    for (size_t k = 0; k < state->spec->key_count; k++) {
        if (!find_key(state->spec->keys[k], outputs, state->memory, &state->values[k]))
            return false;
    }
    return true;
}

/* With `is_wanted`, the other aggregates get nothing. */
static bool find_summary(summariser *state, const bounds *outputs, uint64_t rows,
                         const bool *is_wanted)
{
    const aggregation *spec = state->spec;
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        value *result = &state->values[spec->key_count + i];
        *result = (value){.kind = VALUE_NULL};
        state->counts[i] = 0;
        if ((!is_wanted || is_wanted[i]) &&
            !find_aggregate(&spec->aggregates[i], outputs, rows, state->memory, result,
                            &state->counts[i]))
            return false;
    }
    return find_keys(state, outputs);
}

static lks_status add_summary(summariser *state, uint64_t rows, uint64_t position, lks_error *error)
{
    if (rows == 0)
        return LKS_OK;
    batch_clear(&state->row);
    for (size_t i = 0; i < state->row.column_count; i++) {
        vector *column = &state->row.columns[i];
        TRY(state->values[i].kind == VALUE_NULL
                ? vector_append_nulls(column, 1, error)
                : vector_append_repeated(column, &state->values[i], 1, error));
    }
    grouped_rows row = {state->columns, state->columns + state->spec->key_count, 1,
                        .position = position};
    return group_table_add_summary(state->table, &row, state->counts, error);
}

/* Takes out the files that the table has counted, and whose partitions say the rest. */
static lks_status summarise_files(summariser *state, scan_request *request, size_t *origins,
                                  arena *memory, lks_error *error)
{
    scan_file *kept = ARENA_NEW(memory, scan_file, request->file_count);
    bounds *by_slot = ARENA_NEW(memory, bounds, request->columns->count);
    bounds *outputs = ARENA_NEW(memory, bounds, request->output_count);
    if (!kept || !by_slot || !outputs)
        return FAIL_MEMORY(error);
    size_t kept_count = 0;
    for (size_t index = 0; index < request->file_count; index++) {
        const scan_file *file = &request->files[index];
        uint64_t deleted = file->deleted ? file->deleted->count : 0;
        if (file->row_count >= 0 && deleted <= (uint64_t)file->row_count && !file->only_rows) {
            TRY(scan_file_bounds(&request->source, file, request->columns, memory, by_slot, error));
            for (size_t i = 0; i < request->output_count; i++)
                outputs[i] = by_slot[request->outputs[i].slot];
            uint64_t rows = (uint64_t)file->row_count - deleted;
            if ((file->all_match || !request->filter ||
                 predicate_test_bounds(request->filter, by_slot) == MATCHES_ALL) &&
                find_summary(state, outputs, rows, NULL)) {
                state->answered.rows_proved += rows;
                state->answered.total.rows += rows;
                TRY(add_summary(state, rows, row_position(index, 0), error));
                continue;
            }
        }
        origins[kept_count] = index;
        kept[kept_count++] = *file;
    }
    request->files = kept;
    request->file_count = kept_count;
    return LKS_OK;
}

static lks_status drop_answered(aggregation *spec, const bool *is_answered, scan_request *request,
                                arena *memory, lks_error *error)
{
    bool *is_read = ARENA_NEW(memory, bool, request->output_count);
    const bound_expression **keys = ARENA_NEW(memory, const bound_expression *, spec->key_count);
    aggregate *aggregates = ARENA_NEW(memory, aggregate, spec->aggregate_count);
    if (!is_read || !keys || !aggregates)
        return FAIL_MEMORY(error);
    for (size_t k = 0; k < spec->key_count; k++)
        bound_mark_inputs(spec->keys[k], is_read);
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        if (!is_answered[i])
            aggregates[i] = spec->aggregates[i];
        if (aggregate_has_input(&aggregates[i]))
            bound_mark_inputs(aggregates[i].input, is_read);
        if (aggregates[i].second)
            bound_mark_inputs(aggregates[i].second, is_read);
    }
    /* With no output left, batches would be too long to give each row a constant. */
    for (size_t i = 0; i < spec->aggregate_count; i++)
        is_read[0] |= aggregates[i].input && !aggregates[i].input->reads_input;
    for (size_t k = 0; k < spec->key_count; k++)
        is_read[0] |= !spec->keys[k]->reads_input;
    const size_t *places;
    TRY(request_keep_outputs(request, is_read, memory, &places, error));
    for (size_t k = 0; k < spec->key_count; k++)
        TRY(bound_move_inputs(spec->keys[k], places, memory, &keys[k], error));
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        if (aggregate_has_input(&aggregates[i]))
            TRY(bound_move_inputs(aggregates[i].input, places, memory, &aggregates[i].input,
                                  error));
        if (aggregates[i].second)
            TRY(bound_move_inputs(aggregates[i].second, places, memory, &aggregates[i].second,
                                  error));
    }
    spec->keys = keys;
    spec->aggregates = aggregates;
    return LKS_OK;
}

static uint64_t rows_in(const row_group_summary *group)
{
    return group->rows.end - group->rows.begin;
}

/* Takes out the aggregates that bounds give in all these row groups, which have to be read. */
static lks_status summarise_columns(summariser *state, const row_group_summary *groups,
                                    size_t count, scan_request *request, const size_t *origins,
                                    arena *memory, lks_error *error)
{
    aggregation *spec = state->spec;
    for (size_t g = 0; g < count; g++) {
        if (!groups[g].all_match || !find_keys(state, groups[g].outputs))
            return LKS_OK;
    }
    bool *is_answered = ARENA_NEW(memory, bool, spec->aggregate_count);
    TRY_ALLOC(is_answered, error);
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        is_answered[i] = bounds_may_give(&spec->aggregates[i]);
        for (size_t g = 0; is_answered[i] && g < count; g++)
            is_answered[i] =
                find_aggregate(&spec->aggregates[i], groups[g].outputs, rows_in(&groups[g]), memory,
                               state->values, state->counts);
    }
    for (const row_group_summary *group = groups; group < groups + count; group++) {
        find_summary(state, group->outputs, rows_in(group), is_answered);
        TRY(add_summary(state, rows_in(group),
                        row_position(origins[group->file], group->rows.begin), error));
    }
    return drop_answered(spec, is_answered, request, memory, error);
}

static lks_status summarise_groups(summariser *state, scan_request *request, size_t *origins,
                                   arena *memory, lks_error *error)
{
    row_group_summary *groups;
    size_t count, left = 0;
    TRY(scan_summarize_row_groups(request, memory, &groups, &count, error));
    file_range *ranges = ARENA_NEW(memory, file_range, count);
    TRY_ALLOC(ranges, error);
    for (const row_group_summary *group = groups; group < groups + count; group++) {
        uint64_t rows = rows_in(group);
        if (group->all_match && find_summary(state, group->outputs, rows, NULL)) {
            state->answered.rows_proved += rows;
            TRY(add_summary(state, rows, row_position(origins[group->file], group->rows.begin),
                            error));
        } else {
            ranges[left] = (file_range){group->file, group->rows};
            groups[left++] = *group;
        }
    }
    TRY(summarise_columns(state, groups, left, request, origins, memory, error));
    const size_t *indexes;
    TRY(request_keep_ranges(request, ranges, left, memory, &indexes, error));
    for (size_t i = 0; i < request->file_count; i++)
        origins[i] = origins[indexes[i]];
    return LKS_OK;
}

static lks_status summarise(summariser *state, scan_request *request, size_t *origins,
                            const operator_setting *setting, lks_error *error)
{
    const aggregation *spec = state->spec;
    size_t count = spec->key_count + spec->aggregate_count;
    state->values = ARENA_NEW(setting->memory, value, count);
    state->columns = ARENA_NEW(setting->memory, const vector *, count);
    state->counts = ARENA_NEW(setting->memory, uint64_t, count);
    if (!state->values || !state->columns || !state->counts)
        return FAIL_MEMORY(error);
    TRY(batch_allocate(&state->row, count, error));
    for (size_t i = 0; i < count; i++) {
        const field *type = i < spec->key_count ? spec->keys[i]->type
                                                : spec->aggregates[i - spec->key_count].result;
        TRY(vector_init(&state->row.columns[i], type, setting->context, error));
        state->columns[i] = &state->row.columns[i];
    }
    TRY(summarise_files(state, request, origins, setting->memory, error));
    return summarise_groups(state, request, origins, setting->memory, error);
}

lks_status aggregate_metadata(group_table *table, aggregation *spec, scan_request *request,
                              const size_t **origins, const operator_setting *setting,
                              lks_error *error)
{
    if (!metadata_may_help(spec, request) ||
        request->disabled_stages & STAGE_BIT(LKS_STAGE_STATISTICS))
        return LKS_OK;
    size_t *indexes = ARENA_NEW(setting->memory, size_t, request->file_count);
    TRY_ALLOC(indexes, error);
    *origins = indexes;
    summariser state = {.table = table, .spec = spec, .memory = setting->memory};
    lks_status status = summarise(&state, request, indexes, setting, error);
    state.answered.rows_matched = state.answered.rows_proved;
    monitor_add(setting->watch, &state.answered);
    batch_free(&state.row);
    return status;
}
