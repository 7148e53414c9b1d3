#include "operator/aggregate.h"

#include "expr/function/calculator.h"
#include "operator/batches.h"
#include "operator/pieces.h"

/* A distinct count is a grouping by the keys and the counted value, whose groups are then counted.
 */
typedef struct worker_state {
    group_table *tables; /* the result's, then one for each aggregate, used by distinct counts */
    calculator *calculator;
    operand *operands;      /* one for each key, and two for each aggregate */
    const vector **columns; /* the keys, and room for one more */
    const vector **inputs, **seconds;
} worker_state;

typedef struct aggregator {
    row_source source;
    const aggregation *spec;
    aggregation unanswered; /* what metadata leaves to the scan */
    operator_setting setting;
    const size_t *origins;
    worker_state *workers;
    size_t worker_count;
    group_table **tables; /* one of each worker's */
    batch *results;       /* for each worker */
    size_t next_result;
} aggregator;

static bool counts_distinct(const aggregation *spec, size_t index)
{
    return spec->aggregates[index].is_distinct;
}

static size_t operand_count(const aggregation *spec)
{
    return spec->key_count + 2 * spec->aggregate_count;
}

static lks_status init_worker(aggregator *state, worker_state *worker, lks_error *error)
{
    const aggregation *spec = state->spec;
    arena *memory = state->setting.memory;
    lks_context *context = state->setting.context;
    worker->tables = ARENA_NEW(memory, group_table, 1 + spec->aggregate_count);
    worker->operands = ARENA_NEW(memory, operand, operand_count(spec));
    worker->columns = ARENA_NEW(memory, const vector *, spec->key_count + 1);
    worker->inputs = ARENA_NEW(memory, const vector *, 2 * spec->aggregate_count);
    if (!worker->tables || !worker->operands || !worker->columns || !worker->inputs)
        return FAIL_MEMORY(error);
    worker->seconds = worker->inputs + spec->aggregate_count;
    state->worker_count++;
    TRY(calculator_new(&worker->calculator, context, error));
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        if (counts_distinct(spec, i))
            TRY(group_table_init(&worker->tables[1 + i], spec->key_count + 1, NULL, 0, context,
                                 error));
        worker->tables[1 + i].is_unordered = true;
    }
    return group_table_init(worker->tables, spec->key_count, spec->aggregates,
                            spec->aggregate_count, context, error);
}

static void aggregator_close(row_source *self)
{
    aggregator *state = CONTAINER_OF(self, aggregator, source);
    const aggregation *spec = state->spec;
    for (size_t w = 0; w < state->worker_count; w++) {
        for (size_t i = 0; i <= spec->aggregate_count; i++)
            group_table_free(&state->workers[w].tables[i]);
        for (size_t i = 0; i < operand_count(spec); i++)
            operand_free(&state->workers[w].operands[i]);
        calculator_free(state->workers[w].calculator);
        batch_free(&state->results[w]);
    }
}

static lks_status find_input(worker_state *worker, const aggregate *entry, operand *input,
                             lks_error *error)
{
    TRY(calculate_column(worker->calculator, entry->input, aggregate_takes_codes(entry), input,
                         error));
    /* A null's code names an entry, where a sum needs a zero. */
    bool needs_zeros = entry->function > AGGREGATE_COUNT_DISTINCT && input->values->null_count > 0;
    return needs_zeros ? operand_flatten(worker->calculator, input, error) : LKS_OK;
}

static lks_status add_batch(void *argument, size_t index, batch *rows, lks_error *error)
{
    const aggregator *state = argument;
    const aggregation *spec = &state->unanswered;
    worker_state *worker = &state->workers[index];
    size_t file = state->origins ? state->origins[rows->file] : rows->file;
    grouped_rows grouped = {worker->columns, worker->inputs, rows->row_count,
                            row_position(file, rows->first_row), .seconds = worker->seconds};
    calculator_start_batch(worker->calculator, rows);
    for (size_t k = 0; k < spec->key_count; k++) {
        TRY(calculate_column(worker->calculator, spec->keys[k], true, &worker->operands[k], error));
        worker->columns[k] = worker->operands[k].values;
    }
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        if (!aggregate_has_input(&spec->aggregates[i]))
            continue;
        bool is_distinct = counts_distinct(spec, i);
        operand *input = &worker->operands[spec->key_count + 2 * i];
        if (spec->aggregates[i].second)
            TRY(calculate_column(worker->calculator, spec->aggregates[i].second, false, input + 1,
                                 error));
        worker->seconds[i] = input[1].values;
        TRY(find_input(worker, &spec->aggregates[i], input, error));
        *(is_distinct ? &worker->columns[spec->key_count] : &worker->inputs[i]) = input->values;
        if (is_distinct)
            TRY(group_table_add(&worker->tables[1 + i], &grouped, error));
    }
    TRY(group_table_add(worker->tables, &grouped, error));
    for (size_t i = 0; i < operand_count(spec); i++)
        operand_free(&worker->operands[i]);
    return LKS_OK;
}

static lks_status merge_tables(aggregator *state, size_t which, lks_error *error)
{
    for (size_t w = 0; w < state->worker_count; w++)
        state->tables[w] = &state->workers[w].tables[which];
    return group_tables_merge(state->tables, state->worker_count, state->setting.watch, error);
}

static lks_status count_distinct_values(void *argument, size_t index, size_t thread_index,
                                        lks_error *error)
{
    (void)thread_index;
    const aggregator *state = argument;
    worker_state *worker = &state->workers[index];
    for (size_t i = 0; i < state->spec->aggregate_count; i++) {
        group_table *pairs = &worker->tables[1 + i];
        if (pairs->group_count == 0)
            continue;
        const batch *keys = grouper_keys(pairs->groups);
        grouper_seal(pairs->groups);
        for (size_t k = 0; k < keys->column_count; k++)
            worker->columns[k] = &keys->columns[k];
        TRY(group_table_add_to_one(worker->tables, i, worker->columns, keys->row_count, error));
        group_table_free(pairs);
    }
    return LKS_OK;
}

static lks_status finish_table(void *argument, size_t index, size_t thread_index, lks_error *error)
{
    (void)thread_index;
    const aggregator *state = argument;
    group_table *table = state->workers[index].tables;
    if (state->spec->key_count ? table->group_count == 0 : index > 0)
        return LKS_OK;
    return group_table_finish(table, &state->results[index], error);
}

/* Uses other threads only for tables that are large. */
static lks_status for_each_worker(aggregator *state, loop_body body, lks_error *error)
{
    enum { MANY_GROUPS = 1 << 14 };
    size_t busy = 0;
    for (size_t w = 0; w < state->worker_count; w++) {
        size_t groups = 0;
        for (size_t i = 0; i <= state->spec->aggregate_count; i++)
            groups += state->workers[w].tables[i].group_count;
        for (size_t i = 0; i < state->workers[w].tables->aggregate_count; i++)
            groups += state->workers[w].tables->accumulators[i].slab_bytes / sizeof(uint64_t);
        busy += groups > MANY_GROUPS;
    }
    lks_context *context = state->setting.context;
    return parallel_for(context->threads, state->worker_count,
                        MAX(1, MIN(busy, context->thread_count)), body, state, state->setting.watch,
                        error);
}

static lks_status run_aggregator(aggregator *state, scan_request request, lks_error *error)
{
    const aggregation *spec = state->spec;
    size_t width = scan_width(&request.source);
    state->workers = ARENA_NEW(state->setting.memory, worker_state, width);
    state->tables = ARENA_NEW(state->setting.memory, group_table *, width);
    state->results = ARENA_NEW(state->setting.memory, batch, width);
    if (!state->workers || !state->tables || !state->results)
        return FAIL_MEMORY(error);
    for (size_t w = 0; w < width; w++)
        TRY(init_worker(state, &state->workers[w], error));
    state->unanswered = *spec;
    TRY(aggregate_metadata(state->workers->tables, &state->unanswered, &request, &state->origins,
                           &state->setting, error));
    if (request.file_count > 0)
        TRY(scan_each(&request, add_batch, state, error));
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        if (counts_distinct(spec, i))
            TRY(merge_tables(state, 1 + i, error));
    }
    TRY(for_each_worker(state, count_distinct_values, error));
    TRY(merge_tables(state, 0, error));
    return for_each_worker(state, finish_table, error);
}

static lks_status aggregator_next(row_source *self, batch *rows, lks_error *error)
{
    (void)error;
    aggregator *state = CONTAINER_OF(self, aggregator, source);
    while (rows->row_count == 0 && state->next_result < state->worker_count)
        *rows = batch_take(&state->results[state->next_result++]);
    return LKS_OK;
}

static bool holds_groups(const aggregation *spec)
{
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        if (counts_distinct(spec, i) || aggregate_is_quantile(&spec->aggregates[i]))
            return true;
    }
    return spec->key_count > 0;
}

lks_status aggregate_scan(row_source **source, const aggregation *spec, const scan_request *request,
                          const operator_setting *setting, lks_error *error)
{
    aggregator *state = ARENA_NEW(setting->memory, aggregator, 1);
    TRY_ALLOC(state, error);
    *state = (aggregator){
        .source = {aggregator_next, aggregator_close, NULL}, .spec = spec, .setting = *setting};
    lks_status status = run_aggregator(state, *request, error);
    if (status == LKS_OK) {
        *source = &state->source;
        return LKS_OK;
    }
    aggregator_close(&state->source);
    return holds_groups(spec) ? blame_groups(status, error) : status;
}
