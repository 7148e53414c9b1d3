#include "operator/sort/sort.h"

#include "operator/batches.h"
#include "operator/spill.h"

enum { MAX_HELD_ROWS = 1 << 30, BATCH_BYTES = 8 << 20, BLOCK_BYTES = 2 << 20, FEW_ROWS = 1024 };

struct sorter {
    row_source source;
    row_order order;
    uint64_t limit;
    operator_setting setting;
    size_t allowance;

    batch model; /* no rows */
    batch_list held;
    size_t best_count; /* if not 0, that many of `held` are the best `limit` rows as of some time */
    size_t room;       /* charged ahead for sorting `held`, or the scan would take it */
    buffer picks;
    ordering sorted;
    spilled_run *runs; /* in the order of their rows; levels do not rise along it */
    size_t run_count;
    run_merge merge;
    bool is_giving;
    size_t hidden_count;
};

lks_status sorter_new(sorter **result, row_order order, uint64_t limit,
                      const operator_setting *setting, lks_error *error)
{
    sorter *state = *result = ARENA_NEW(setting->memory, sorter, 1);
    TRY_ALLOC(state, error);
    state->order = order;
    state->limit = limit;
    state->setting = *setting;
    /* The rest is for the scan that feeds the sort, the caches, and whatever takes its rows. */
    state->allowance = memory_budget(setting->context->memory) / 3;
    state->sorted.order = state->merge.sorted.order = &state->order;
    state->sorted.setting = state->merge.sorted.setting = &state->setting;
    return LKS_OK;
}

static bool take_room(sorter *state, size_t more_rows)
{
    size_t wanted = (state->held.rows + more_rows) * ROOM_PER_ROW;
    if (memory_charge(state->setting.context->memory, wanted - state->room, NULL) != LKS_OK)
        return false;
    state->room = wanted;
    return true;
}

static void give_up_room(sorter *state)
{
    memory_refund(state->setting.context->memory, state->room);
    state->room = 0;
}

void sorter_free(sorter *state)
{
    if (!state)
        return;
    give_up_room(state);
    merge_free(&state->merge);
    ordering_free(&state->sorted);
    for (size_t i = 0; i < state->run_count; i++)
        spill_close(&state->runs[i]);
    batch_list_free(&state->held);
    batch_free(&state->model);
    buffer_free(&state->picks);
}

static size_t batch_bytes(const sorter *state)
{
    return MIN(BATCH_BYTES, state->allowance / 8 / state->setting.context->thread_count);
}

/* A merge holds one block of each run, and 32 bytes for each of their rows. */
static size_t block_bytes(const sorter *state)
{
    return MIN(BLOCK_BYTES, state->allowance / 4 / MAX_MERGED_RUNS);
}

static size_t held_bytes(const sorter *state)
{
    return state->held.bytes + state->held.rows * ROOM_PER_ROW;
}

static lks_status sort_held(sorter *state, size_t bytes, lks_error *error)
{
    state->sorted.batch_bytes = bytes;
    give_up_room(state);
    return ordering_start(&state->sorted, state->held.items, NULL, state->held.count, state->limit,
                          error);
}

static void drop_held(sorter *state)
{
    ordering_free(&state->sorted);
    batch_list_free(&state->held);
    state->best_count = 0;
}

static lks_status next_in_order(sorter *state, batch *rows, lks_error *error)
{
    return state->merge.count ? merge_next(&state->merge, rows, error)
                              : ordering_next(&state->sorted, rows, error);
}

/* Moves what the merge or the ordering gives to `run`, or without one to `list`. */
static lks_status drain(sorter *state, spilled_run *run, batch_list *list, lks_error *error)
{
    for (uint64_t total = 0; total < state->limit;) {
        batch rows = {0};
        lks_status status = next_in_order(state, &rows, error);
        size_t count = rows.row_count;
        if (status == LKS_OK && count)
            status = run ? spill_write(run, &rows, error) : batch_list_add(list, &rows, error);
        batch_free(&rows);
        if (status != LKS_OK || count == 0)
            return status;
        total += count;
    }
    return LKS_OK;
}

static lks_status write_run(sorter *state, unsigned level, lks_error *error)
{
    TRY_PUSH(state->setting.memory, state->runs, state->run_count, (spilled_run){.level = level},
             error);
    return drain(state, &state->runs[state->run_count - 1], NULL, error);
}

static lks_status start_merging_last(sorter *state, size_t count, size_t bytes, lks_error *error)
{
    state->run_count -= count;
    state->merge.sorted.batch_bytes = bytes;
    return merge_start(&state->merge, state->runs + state->run_count, count, &state->model, error);
}

static lks_status merge_last_runs(sorter *state, size_t count, lks_error *error)
{
    unsigned level = state->runs[state->run_count - count].level + 1;
    TRY(start_merging_last(state, count, block_bytes(state), error));
    TRY(write_run(state, level, error));
    merge_free(&state->merge);
    return LKS_OK;
}

static lks_status spill_held(sorter *state, lks_error *error)
{
    TRY(sort_held(state, block_bytes(state), error));
    TRY(write_run(state, 0, error));
    drop_held(state);
    while (state->run_count >= MAX_MERGED_RUNS &&
           state->runs[state->run_count - MAX_MERGED_RUNS].level ==
               state->runs[state->run_count - 1].level)
        TRY(merge_last_runs(state, MAX_MERGED_RUNS, error));
    return LKS_OK;
}

/* Spills the rows if there is no memory for a copy of the best. */
static lks_status keep_only_best(sorter *state, lks_error *error)
{
    batch_list best = {0};
    lks_status status = sort_held(state, batch_bytes(state), error);
    if (status == LKS_OK)
        status = drain(state, NULL, &best, error);
    if (status != LKS_OK) {
        batch_list_free(&best);
        ordering_free(&state->sorted);
        return status == LKS_ERROR_BUDGET ? spill_held(state, error) : status;
    }
    drop_held(state);
    state->held = best;
    state->best_count = best.count;
    take_room(state, 0);
    return LKS_OK;
}

/* The next digit that may tell rows from `bar`. */
static digit_place skip_null_digit(const row_order *order, digit_place place, const batch *rows,
                                   const batch *bar)
{
    if (place.key == order->key_count || place.depth > 0)
        return place;
    size_t column = order->keys[place.key].column;
    place.depth = rows->columns[column].null_count == 0 &&
                  vector_is_valid(&bar->columns[column], bar->row_count - 1);
    return place;
}

/* A block's rows, as their digits are compared with those of one row. */
typedef struct comparison {
    uint64_t digits[BLOCK_ROWS];
    uint8_t ties[BLOCK_ROWS], wins[BLOCK_ROWS];
} comparison;

/* Returns how many rows still tie. */
ALWAYS_INLINE size_t compare_digits(comparison *restrict block, size_t count, uint64_t bar)
{
    uint16_t tie_count = 0;
    for (size_t i = 0; i < count; i++) {
        block->wins[i] |= block->ties[i] & (block->digits[i] < bar);
        block->ties[i] &= block->digits[i] == bar;
        tie_count += block->ties[i];
    }
    return tie_count;
}
ALSO_FOR_AVX2(size_t, compare_digits, (comparison * block, size_t count, uint64_t bar),
              (block, count, bar))

/* Writes those of up to BLOCK_ROWS rows that come before the last row of `bar`, and returns how
 * many they are. While many tie, the whole block goes on to the next digit. */
static size_t find_better_rows(const row_order *order, const batch *bar, const batch *rows,
                               size_t first, size_t count, uint32_t *better)
{
    enum { FEW_TIES = BLOCK_ROWS / 32 };
    comparison block;
    memset(block.ties, 1, count);
    memset(block.wins, 0, count);
    size_t tie_count = count, better_count = 0;
    digit_place place = skip_null_digit(order, (digit_place){0}, rows, bar);
    while (tie_count > FEW_TIES && place.key < order->key_count) {
        uint64_t digit;
        digits_of_rows(order, place, bar, bar->row_count - 1, 1, &digit);
        digits_of_rows(order, place, rows, first, count, block.digits);
        tie_count = CALL_FOR_TIER(rows->columns[order->keys[0].column].kernels, compare_digits,
                                  &block, count, digit);
        place = skip_null_digit(order, digit_after(order, place, bar, digit), rows, bar);
    }
    for (size_t i = 0; tie_count > 0 && place.key < order->key_count; i++, tie_count--) {
        i = (size_t)((const uint8_t *)memchr(block.ties + i, 1, count - i) - block.ties);
        block.wins[i] = rows_compare(order, rows, first + i, bar, bar->row_count - 1) < 0;
    }
    const uint8_t *win = block.wins;
    for (; (win = memchr(win, 1, count - (size_t)(win - block.wins))); win++)
        better[better_count++] = (uint32_t)(first + (size_t)(win - block.wins));
    return better_count;
}

/* Drops the rows that cannot displace the last of the best. */
static lks_status drop_losers(sorter *state, batch *rows, lks_error *error)
{
    const batch *bar = &state->held.items[state->best_count - 1];
    TRY(buffer_reserve(&state->picks, state->setting.context->memory,
                       rows->row_count * sizeof(uint32_t), 0, error));
    uint32_t *picks = (uint32_t *)state->picks.data;
    size_t kept = 0;
    for (size_t first = 0; first < rows->row_count; first += BLOCK_ROWS)
        kept += find_better_rows(&state->order, bar, rows, first,
                                 MIN(BLOCK_ROWS, rows->row_count - first), picks + kept);
    return batch_keep_picks(rows, picks, kept, state->setting.context, error);
}

static bool is_short_of_memory(const sorter *state)
{
    const memory_pool *memory = state->setting.context->memory;
    size_t held = held_bytes(state), budget = memory_budget(memory);
    /* Other queries share the budget, and sorting needs room that is not yet taken. */
    size_t needed = memory_used(memory) + held - state->held.bytes - state->room;
    return held > state->allowance || state->held.rows > MAX_HELD_ROWS ||
           (held > state->allowance / 8 && needed > budget - budget / 8);
}

static lks_status add_batch(sorter *state, batch *rows, lks_error *error)
{
    if (!state->model.columns)
        TRY(batch_init_like(&state->model, rows, state->setting.context, error));
    if (state->best_count)
        TRY(drop_losers(state, rows, error));
    if (rows->row_count == 0)
        return LKS_OK;
    for (size_t i = 0; i < rows->column_count; i++)
        vector_shrink(&rows->columns[i]);
    if (!take_room(state, rows->row_count) && state->held.count) {
        TRY(spill_held(state, error));
        take_room(state, rows->row_count);
    }
    TRY(batch_list_add(&state->held, rows, error));
    if (state->held.rows / 2 >= state->limit &&
        (state->held.rows >= FEW_ROWS || is_short_of_memory(state)))
        TRY(keep_only_best(state, error));
    return is_short_of_memory(state) ? spill_held(state, error) : LKS_OK;
}

lks_status sorter_add(sorter *state, row_source *source, lks_error *error)
{
    for (;;) {
        batch rows = {0};
        lks_status status = source->next(source, &rows, error);
        bool is_end = rows.row_count == 0;
        if (status == LKS_OK && !is_end)
            status = add_batch(state, &rows, error);
        batch_free(&rows);
        if (status != LKS_OK || is_end)
            return status;
    }
}

lks_status sorter_cutoff(sorter *state, const batch **rows, size_t *row, lks_error *error)
{
    *rows = NULL;
    if (state->held.rows < state->limit)
        return LKS_OK;
    if (state->held.count > state->best_count)
        TRY(keep_only_best(state, error));
    if (state->best_count == 0)
        return LKS_OK;
    *rows = &state->held.items[state->best_count - 1];
    *row = (*rows)->row_count - 1;
    return LKS_OK;
}

static lks_status start_giving(sorter *state, lks_error *error)
{
    state->is_giving = true;
    if (state->run_count == 0) {
        state->sorted.hidden_count = state->hidden_count;
        return state->held.count ? sort_held(state, batch_bytes(state), error) : LKS_OK;
    }
    if (state->held.count)
        TRY(spill_held(state, error));
    while (state->run_count > MAX_MERGED_RUNS)
        TRY(merge_last_runs(state, MIN(MAX_MERGED_RUNS, state->run_count - MAX_MERGED_RUNS + 1),
                            error));
    return start_merging_last(state, state->run_count, batch_bytes(state), error);
}

lks_status sorter_next(sorter *state, batch *rows, lks_error *error)
{
    if (!state->is_giving)
        TRY(start_giving(state, error));
    return next_in_order(state, rows, error);
}

static lks_status sort_source_next(row_source *self, batch *rows, lks_error *error)
{
    sorter *state = CONTAINER_OF(self, sorter, source);
    if (self->input) {
        TRY(sorter_add(state, self->input, error));
        source_close(self->input);
        self->input = NULL;
    }
    return sorter_next(state, rows, error);
}

static void sort_source_close(row_source *self)
{
    sorter_free(CONTAINER_OF(self, sorter, source));
}

lks_status source_sort(row_source **source, row_order order, uint64_t limit,
                       const operator_setting *setting, lks_error *error)
{
    sorter *state;
    TRY(sorter_new(&state, order, limit, setting, error));
    state->source = (row_source){sort_source_next, sort_source_close, *source};
    *source = &state->source;
    return LKS_OK;
}

void source_sort_hide(row_source *sort, size_t count)
{
    CONTAINER_OF(sort, sorter, source)->hidden_count = count;
}
