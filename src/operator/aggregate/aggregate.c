/* Each worker groups the batches that it scans, and the workers' shares are then merged: all at
 * once, or if they are large, a few partitions at a time as rows are asked for. A distinct
 * aggregate is a further grouping, by the keys and its input, whose groups it is given. */
#include "operator/aggregate/aggregate.h"

#include "expr/function/calculator.h"
#include "operator/aggregate/group_share.h"
#include "operator/batches.h"
#include "operator/narrowing.h"

enum { RESULTS_PER_WORKER = 16 };

typedef struct worker_state {
    group_share *shares; /* the result's, then one for each aggregate, used by distinct ones */
    FILE *spill_file;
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
    group_allowance allowance;
    group_partitions **partitions; /* for each of a worker's shares that has keys */

    size_t merging;       /* which of each worker's shares */
    group_share **shares; /* that one of each worker */
    group_table **tables; /* and their tables */
    size_t span_size, spans_left, spans_at_once;
    batch *results;
    size_t result_count, next_result;
} aggregator;

static bool takes_distinct(const aggregation *spec, size_t index)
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
    worker->shares = ARENA_NEW(memory, group_share, 1 + spec->aggregate_count);
    worker->operands = ARENA_NEW(memory, operand, operand_count(spec));
    worker->columns = ARENA_NEW(memory, const vector *, spec->key_count + 1);
    worker->inputs = ARENA_NEW(memory, const vector *, 2 * spec->aggregate_count);
    if (!worker->shares || !worker->operands || !worker->columns || !worker->inputs)
        return FAIL_MEMORY(error);
    worker->seconds = worker->inputs + spec->aggregate_count;
    state->worker_count++;
    TRY(calculator_new(&worker->calculator, context, error));
    for (size_t i = 0; i <= spec->aggregate_count; i++) {
        if (i > 0 && !takes_distinct(spec, i - 1))
            continue;
        if (!state->partitions[i] && spec->key_count + i > 0) {
            TRY_ALLOC(state->partitions[i] = ARENA_NEW(memory, group_partitions, 1), error);
            group_partitions_init(state->partitions[i], &state->allowance);
        }
        group_share *share = &worker->shares[i];
        *share = (group_share){.partitions = state->partitions[i], .file = &worker->spill_file};
        state->allowance.share_count++;
        TRY(group_table_init(&share->table, spec->key_count + (i > 0), spec->aggregates,
                             i > 0 ? 0 : spec->aggregate_count, context, error));
        share->table.is_unordered = i > 0 || spec->is_unordered;
    }
    return LKS_OK;
}

static void aggregator_close(row_source *self)
{
    aggregator *state = CONTAINER_OF(self, aggregator, source);
    const aggregation *spec = state->spec;
    for (size_t w = 0; w < state->worker_count; w++) {
        for (size_t i = 0; i <= spec->aggregate_count; i++)
            group_share_free(&state->workers[w].shares[i]);
        if (state->workers[w].spill_file)
            (void)fclose(state->workers[w].spill_file);
        for (size_t i = 0; i < operand_count(spec); i++)
            operand_free(&state->workers[w].operands[i]);
        calculator_free(state->workers[w].calculator);
    }
    for (size_t i = 0; state->partitions && i <= spec->aggregate_count; i++) {
        if (state->partitions[i])
            group_partitions_free(state->partitions[i]);
    }
    for (size_t i = 0; i < state->result_count; i++)
        batch_free(&state->results[i]);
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
        bool is_distinct = takes_distinct(spec, i);
        operand *input = &worker->operands[spec->key_count + 2 * i];
        if (spec->aggregates[i].second)
            TRY(calculate_column(worker->calculator, spec->aggregates[i].second, false, input + 1,
                                 error));
        worker->seconds[i] = input[1].values;
        TRY(find_input(worker, &spec->aggregates[i], input, error));
        *(is_distinct ? &worker->columns[spec->key_count] : &worker->inputs[i]) = input->values;
        if (is_distinct)
            TRY(group_share_add(&worker->shares[1 + i], &grouped, error));
    }
    TRY(group_share_add(worker->shares, &grouped, error));
    for (size_t i = 0; i < operand_count(spec); i++)
        operand_free(&worker->operands[i]);
    return LKS_OK;
}

static lks_status run_in_parallel(aggregator *state, size_t count, size_t width, loop_body body,
                                  lks_error *error)
{
    lks_context *context = state->setting.context;
    return parallel_for(context->threads, count, MAX(1, MIN(width, context->thread_count)), body,
                        state, state->setting.watch, error);
}

static lks_status divide_share(void *argument, size_t index, size_t thread_index, lks_error *error)
{
    (void)thread_index;
    return group_share_divide(((const aggregator *)argument)->shares[index], error);
}

/* Small partitions are merged several to a table. Those that are merged at once should take at most
 * an eighth of the budget. */
static lks_status divide_shares(aggregator *state, lks_error *error)
{
    enum { GROWTH_AS_GROUPS = 4, WORTH_A_TABLE = 4096 };
    TRY(run_in_parallel(state, state->worker_count, state->worker_count, divide_share, error));
    const group_partitions *partitions = state->partitions[state->merging];
    size_t items = 0, bytes = partitions->bytes, span = 1;
    for (size_t w = 0; w < state->worker_count; w++)
        group_share_measure(state->shares[w], &items, &bytes);
    size_t room = memory_budget(state->setting.context->memory) / 8;
    size_t fitting = room / (bytes / PARTITION_COUNT * GROWTH_AS_GROUPS + 1);
    while (partitions->flush_count == 0 && items / PARTITION_COUNT * span < WORTH_A_TABLE &&
           2 * span * state->worker_count <= MIN(fitting, PARTITION_COUNT))
        span *= 2;
    state->span_size = span;
    state->spans_left = PARTITION_COUNT / span;
    state->spans_at_once = MAX(1, MIN(fitting / span, state->result_count));
    return LKS_OK;
}

/* It may leave the merging to be done by partition. */
static lks_status merge_shares(aggregator *state, size_t which, lks_error *error)
{
    bool is_partitioned = false;
    state->merging = which;
    for (size_t w = 0; w < state->worker_count; w++) {
        state->shares[w] = &state->workers[w].shares[which];
        state->tables[w] = &state->shares[w]->table;
        is_partitioned |= state->shares[w]->routes != NULL;
    }
    if (is_partitioned || group_tables_suit_partitions(state->tables, state->worker_count))
        return divide_shares(state, error);
    return group_tables_merge(state->tables, state->worker_count, state->setting.watch, error);
}

static lks_status merge_span(const aggregator *state, size_t index, group_table *table,
                             lks_error *error)
{
    partition_span span = {index * state->span_size, state->span_size};
    return group_shares_merge(state->shares, state->worker_count, span, table, error);
}

static lks_status for_each_span(aggregator *state, size_t count, loop_body body, lks_error *error)
{
    state->spans_left -= count;
    return run_in_parallel(state, count, MIN(state->spans_at_once, state->worker_count), body,
                           error);
}

static lks_status give_distinct_values(const aggregator *state, worker_state *worker,
                                       group_table *pairs, lks_error *error)
{
    if (pairs->group_count == 0)
        return LKS_OK;
    const batch *keys = grouper_keys(pairs->groups);
    grouper_seal(pairs->groups);
    for (size_t k = 0; k < keys->column_count; k++)
        worker->columns[k] = &keys->columns[k];
    return group_share_add_to_one(worker->shares, state->merging - 1, worker->columns,
                                  keys->row_count, error);
}

static lks_status give_distinct_share(void *argument, size_t index, size_t thread_index,
                                      lks_error *error)
{
    (void)thread_index;
    const aggregator *state = argument;
    group_share *share = state->shares[index];
    TRY(give_distinct_values(state, &state->workers[index], &share->table, error));
    group_share_free(share);
    return LKS_OK;
}

static lks_status give_distinct_span(void *argument, size_t index, size_t thread_index,
                                     lks_error *error)
{
    const aggregator *state = argument;
    group_table pairs = {0};
    lks_status status = merge_span(state, index, &pairs, error);
    if (status == LKS_OK)
        status = give_distinct_values(state, &state->workers[thread_index], &pairs, error);
    group_table_free(&pairs);
    return status;
}

static lks_status finish_span(void *argument, size_t index, size_t thread_index, lks_error *error)
{
    (void)thread_index;
    const aggregator *state = argument;
    group_table table = {0};
    lks_status status = merge_span(state, state->spans_left + index, &table, error);
    if (status == LKS_OK && table.group_count > 0)
        status = group_table_finish(&table, &state->results[index], error);
    group_table_free(&table);
    return status;
}

static lks_status finish_table(void *argument, size_t index, size_t thread_index, lks_error *error)
{
    (void)thread_index;
    const aggregator *state = argument;
    group_table *table = &state->workers[index].shares->table;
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
        const group_table *table = state->tables[w];
        size_t items = table->group_count;
        for (size_t i = 0; i < table->aggregate_count; i++)
            items += table->accumulators[i].slab_bytes / sizeof(uint64_t);
        busy += items > MANY_GROUPS;
    }
    return run_in_parallel(state, state->worker_count, busy, body, error);
}

static lks_status finish_distinct(aggregator *state, size_t index, lks_error *error)
{
    TRY(merge_shares(state, 1 + index, error));
    if (state->spans_left == 0)
        return for_each_worker(state, give_distinct_share, error);
    TRY(for_each_span(state, state->spans_left, give_distinct_span, error));
    for (size_t w = 0; w < state->worker_count; w++)
        group_share_free(state->shares[w]);
    return LKS_OK;
}

static lks_status run_aggregator(aggregator *state, scan_request request, lks_error *error)
{
    const aggregation *spec = state->spec;
    size_t width = scan_width(&request.source);
    size_t result_count = width * (spec->key_count ? RESULTS_PER_WORKER : 1);
    arena *memory = state->setting.memory;
    state->workers = ARENA_NEW(memory, worker_state, width);
    state->partitions = ARENA_NEW(memory, group_partitions *, 1 + spec->aggregate_count);
    state->shares = ARENA_NEW(memory, group_share *, width);
    state->tables = ARENA_NEW(memory, group_table *, width);
    state->results = ARENA_NEW(memory, batch, result_count);
    if (!state->workers || !state->partitions || !state->shares || !state->tables ||
        !state->results)
        return FAIL_MEMORY(error);
    state->result_count = result_count;
    state->allowance.watch = state->setting.watch;
    for (size_t w = 0; w < width; w++)
        TRY(init_worker(state, &state->workers[w], error));
    state->unanswered = *spec;
    TRY(aggregate_metadata(&state->workers->shares->table, &state->unanswered, &request,
                           &state->origins, &state->setting, error));
    if (request.file_count > 0)
        TRY(scan_each(&request, add_batch, state, error));
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        if (takes_distinct(spec, i))
            TRY(finish_distinct(state, i, error));
    }
    TRY(merge_shares(state, 0, error));
    return state->spans_left ? LKS_OK : for_each_worker(state, finish_table, error);
}

static lks_status blame_what_is_held(const aggregation *spec, lks_status status, lks_error *error)
{
    bool holds_groups = spec->key_count > 0;
    for (size_t i = 0; status == LKS_ERROR_BUDGET && i < spec->aggregate_count; i++) {
        if (aggregate_is_quantile(&spec->aggregates[i]))
            return error_prefix(error, status,
                                "a median or quantile holds all of a group's values; raise the "
                                "memory limit, or filter the rows");
        holds_groups |= takes_distinct(spec, i);
    }
    return holds_groups ? blame_groups(status, error) : status;
}

static lks_status aggregator_next(row_source *self, batch *rows, lks_error *error)
{
    aggregator *state = CONTAINER_OF(self, aggregator, source);
    for (;;) {
        while (rows->row_count == 0 && state->next_result < state->result_count)
            *rows = batch_take(&state->results[state->next_result++]);
        if (rows->row_count > 0 || state->spans_left == 0)
            return LKS_OK;
        state->next_result = 0;
        lks_status status =
            for_each_span(state, MIN(state->spans_at_once, state->spans_left), finish_span, error);
        TRY(blame_what_is_held(state->spec, status, error));
    }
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
    return blame_what_is_held(spec, status, error);
}
