#include "operator/aggregate/group_table.h"

#include "operator/aggregate/group_overlap.h"
#include "operator/batches.h"

#include <stdlib.h>

enum { WORTH_SHARING = 1 << 14, WORTH_PARTITIONING = 1 << 16 };

lks_status group_table_init(group_table *table, size_t key_count, const aggregate *aggregates,
                            size_t aggregate_count, lks_context *context, lks_error *error)
{
    *table = (group_table){.context = context, .key_count = key_count};
    table->accumulators = calloc(aggregate_count + 1, sizeof(accumulator));
    TRY_ALLOC(table->accumulators, error);
    table->aggregate_count = aggregate_count;
    for (size_t i = 0; i < aggregate_count; i++)
        accumulator_init(&table->accumulators[i], &aggregates[i], context);
    return LKS_OK;
}

void group_table_free(group_table *table)
{
    for (size_t i = 0; i < table->aggregate_count; i++)
        accumulator_free(&table->accumulators[i]);
    free(table->accumulators);
    grouper_free(table->groups);
    buffer_free(&table->positions);
    *table = (group_table){0};
}

size_t group_table_memory(const group_table *table)
{
    size_t size = table->positions.capacity + (table->groups ? grouper_memory(table->groups) : 0);
    for (size_t i = 0; i < table->aggregate_count; i++)
        size += accumulator_memory(&table->accumulators[i]);
    return size;
}

static uint64_t *positions_of(const group_table *table)
{
    return (uint64_t *)table->positions.data;
}

static lks_status start_groups(group_table *table, const vector *const *keys, lks_error *error)
{
    grouper_hint hint = table->hint;
    hint.forgoes_ids = table->is_unordered && table->aggregate_count == 0;
    TRY(grouper_new_hinted(&table->groups, keys, table->key_count, &hint, table->context, error));
    if (hint.expected_count == 0)
        return LKS_OK;
    for (size_t i = 0; i < table->aggregate_count; i++)
        TRY(accumulator_reserve(&table->accumulators[i], hint.expected_count, error));
    size_t size = table->is_unordered ? 0 : hint.expected_count * sizeof(uint64_t);
    return buffer_reserve(&table->positions, table->context->memory, size, 0, error);
}

/* Takes the next block from the `total` rows, after `block`. New groups have no position yet. */
static lks_status assign_next(group_table *table, const grouped_rows *rows, size_t total,
                              block_groups *found, row_block *block, lks_error *error)
{
    size_t first = block->first + block->count, known = table->group_count;
    if (table->key_count == 0) {
        table->group_count = 1;
        *block = (row_block){.count = total, .group_count = 1};
        return LKS_OK;
    }
    if (!table->groups)
        TRY(start_groups(table, rows->keys, error));
    size_t count = MIN(BLOCK_ROWS, total - first);
    TRY(rows->hashes ? grouper_assign_hashed(table->groups, rows->keys, rows->hashes, first, count,
                                             found, error)
                     : grouper_assign(table->groups, rows->keys, first, count, found, error));
    if (!table->is_unordered) {
        TRY(buffer_reserve(&table->positions, table->context->memory,
                           (known + found->fresh_count) * sizeof(uint64_t),
                           known * sizeof(uint64_t), error));
        memset(positions_of(table) + known, 0xff, found->fresh_count * sizeof(uint64_t));
    }
    table->group_count += found->fresh_count;
    *block = (row_block){first, count, found->ids, .group_count = table->group_count};
    return LKS_OK;
}

/* While rows come in order, only a new group's position can change. */
static void note_positions(group_table *table, const row_block *block, const block_groups *found,
                           const grouped_rows *rows)
{
    if (!block->ids || table->is_unordered)
        return;
    uint64_t *positions = positions_of(table);
    uint64_t position = rows->position + block->first;
    if (rows->positions) {
        for (size_t i = 0; i < block->count; i++)
            positions[block->ids[i]] =
                MIN(positions[block->ids[i]], rows->positions[block->first + i]);
        table->next_position = UINT64_MAX;
    } else if (position >= table->next_position) {
        for (size_t i = 0; i < found->fresh_count; i++)
            positions[block->ids[found->fresh[i]]] = position + found->fresh[i];
    } else {
        for (size_t i = 0; i < block->count; i++)
            positions[block->ids[i]] = MIN(positions[block->ids[i]], position + i);
    }
    table->next_position = MAX(table->next_position, position + block->count);
}

/* Whether each key is a partition value or the like. */
static bool keys_are_constant(const group_table *table, const vector *const *keys)
{
    for (size_t k = 0; k < table->key_count; k++) {
        if (!keys[k]->dictionary || keys[k]->dictionary->entries.length > 1 || keys[k]->null_count)
            return false;
    }
    return table->key_count > 0;
}

static bool is_counting(const group_table *table)
{
    bool any = false;
    for (size_t i = 0; i < table->aggregate_count; i++)
        any |= table->accumulators[i].is_counting && !table->accumulators[i].spec->is_distinct;
    return any;
}

/* Rows of one group, as sorted keys give, are added up in registers. */
lks_status group_table_add(group_table *table, const grouped_rows *rows, lks_error *error)
{
    block_groups found;
    uint32_t sizes[FEW_GROUPS];
    bool is_constant = keys_are_constant(table, rows->keys);
    for (row_block block = {.first = rows->first}; block.first + block.count < rows->count;) {
        TRY(assign_next(table, rows, is_constant ? rows->first + 1 : rows->count, &found, &block,
                        error));
        note_positions(table, &block, &found, rows);
        if (block.ids &&
            memcmp(block.ids, block.ids + 1, (block.count - 1) * sizeof *block.ids) == 0) {
            block.group = block.ids[0];
            block.ids = NULL;
            block.count = is_constant ? rows->count - rows->first : block.count;
        } else if (block.ids && block.group_count <= FEW_GROUPS && is_counting(table)) {
            count_group_sizes(&block, sizes);
            block.sizes = sizes;
        }
        block.position = rows->position;
        block.positions = rows->positions;
        for (size_t i = 0; i < table->aggregate_count; i++) {
            block.second = rows->seconds ? rows->seconds[i] : NULL;
            TRY(accumulator_add(&table->accumulators[i], rows->inputs[i], &block, error));
        }
    }
    return LKS_OK;
}

lks_status group_table_add_summary(group_table *table, const grouped_rows *row,
                                   const uint64_t *counts, lks_error *error)
{
    block_groups found;
    row_block block = {0};
    TRY(assign_next(table, row, 1, &found, &block, error));
    note_positions(table, &block, &found, row);
    for (size_t i = 0; i < table->aggregate_count; i++) {
        accumulator *state = &table->accumulators[i];
        TRY(state->kind ? accumulator_add(state, row->inputs[i], &block, error)
                        : accumulator_add_count(state, counts[i], &block, error));
    }
    return LKS_OK;
}

lks_status group_table_add_to_one(group_table *table, size_t aggregate_index,
                                  const grouped_rows *rows, lks_error *error)
{
    block_groups found;
    for (row_block block = {.first = rows->first}; block.first + block.count < rows->count;) {
        TRY(assign_next(table, rows, rows->count, &found, &block, error));
        TRY(accumulator_add(&table->accumulators[aggregate_index], rows->keys[table->key_count],
                            &block, error));
    }
    row_block nothing = {.group_count = table->group_count};
    for (size_t i = 0; i < table->aggregate_count; i++)
        TRY(accumulator_add(&table->accumulators[i], NULL, &nothing, error));
    return LKS_OK;
}

/* Merges chosen groups of one table into another. */
typedef struct absorber {
    group_table *into;
    const group_table *from;
    batch keys;
    const vector **columns;
    uint32_t picks[BLOCK_ROWS + BUFFER_SLACK];
    size_t pick_count;
} absorber;

static lks_status absorb_picks(absorber *state, lks_error *error)
{
    group_table *into = state->into;
    const group_table *from = state->from;
    if (into->key_count) {
        batch_clear(&state->keys);
        TRY(batch_append_picks(&state->keys, grouper_keys(from->groups), state->picks,
                               state->pick_count, error));
    }
    block_groups found;
    row_block block = {0};
    TRY(assign_next(into, &(grouped_rows){.keys = state->columns}, state->pick_count, &found,
                    &block, error));
    if (!into->is_unordered)
        fetch_groups(&into->positions, sizeof(uint64_t), &block);
    for (size_t i = 0; block.ids && !into->is_unordered && i < block.count; i++) {
        uint64_t *position = &positions_of(into)[block.ids[i]];
        *position = MIN(*position, positions_of(from)[state->picks[i]]);
    }
    for (size_t i = 0; i < into->aggregate_count; i++)
        TRY(accumulator_merge(&into->accumulators[i], &from->accumulators[i], state->picks, &block,
                              error));
    return LKS_OK;
}

static lks_status start_absorbing(absorber *state, lks_error *error)
{
    const group_table *from = state->from;
    if (from->key_count)
        TRY(batch_init_like(&state->keys, grouper_keys(from->groups), from->context, error));
    TRY_ALLOC(state->columns = batch_column_list(&state->keys), error);
    return LKS_OK;
}

static void absorber_free(absorber *state)
{
    batch_free(&state->keys);
    free((void *)state->columns);
}

lks_status group_table_absorb(group_table *into, const group_table *from, const uint32_t *groups,
                              size_t count, monitor *watch, lks_error *error)
{
    if (count == 0)
        return LKS_OK;
    absorber state = {.into = into, .from = from};
    lks_status status = start_absorbing(&state, error);
    for (size_t done = 0; status == LKS_OK && done < count; done += BLOCK_ROWS) {
        state.pick_count = MIN(BLOCK_ROWS, count - done);
        for (size_t i = 0; i < state.pick_count; i++)
            state.picks[i] = groups ? groups[done + i] : (uint32_t)(done + i);
        status = monitor_check(watch, error);
        if (status == LKS_OK)
            status = absorb_picks(&state, error);
    }
    absorber_free(&state);
    return status;
}

lks_status group_table_init_like(group_table *table, const group_table *model, lks_error *error)
{
    const aggregate *aggregates = model->aggregate_count ? model->accumulators[0].spec : NULL;
    TRY(group_table_init(table, model->key_count, aggregates, model->aggregate_count,
                         model->context, error));
    table->is_unordered = model->is_unordered;
    return LKS_OK;
}

static void swap_tables(group_table *a, group_table *b)
{
    group_table kept = *a;
    *a = *b;
    *b = kept;
}

static void put_largest_first(group_table *const *tables, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (tables[i]->group_count > tables[0]->group_count)
            swap_tables(tables[0], tables[i]);
    }
}

static lks_status fold_into_first(group_table *const *tables, size_t count, monitor *watch,
                                  lks_error *error)
{
    for (size_t i = 1; i < count; i++) {
        if (tables[i]->groups)
            grouper_seal(tables[i]->groups);
    }
    for (size_t i = 1; i < count; i++) {
        TRY(group_table_absorb(tables[0], tables[i], NULL, tables[i]->group_count, watch, error));
        group_table_free(tables[i]);
    }
    return LKS_OK;
}

/* Folding moves all but the two largest tables on one thread. Partitioning moves them all, on every
 * thread. */
bool group_tables_suit_partitions(group_table *const *tables, size_t count)
{
    size_t total = 0, largest = 0, second = 0;
    for (size_t i = 0; i < count; i++) {
        size_t groups = tables[i]->group_count;
        total += groups;
        second = MAX(second, MIN(largest, groups));
        largest = MAX(largest, groups);
    }
    size_t folded = total - largest - second;
    return folded >= WORTH_PARTITIONING && folded > total / tables[0]->context->thread_count;
}

lks_status group_tables_merge(group_table *const *tables, size_t count, monitor *watch,
                              lks_error *error)
{
    put_largest_first(tables, count);
    put_largest_first(tables + 1, count - 1);
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += tables[i]->group_count;
    if (total - tables[0]->group_count < WORTH_SHARING)
        return fold_into_first(tables, count, watch, error);
    swap_tables(tables[1], tables[count - 1]);
    grouper_seal(tables[count - 1]->groups);
    TRY(fold_into_first(tables, count - 1, watch, error));
    return group_tables_remove_overlap(tables[0], tables[count - 1], watch, error);
}

lks_status group_table_finish(group_table *table, batch *rows, lks_error *error)
{
    static const field position = {.name = "position", .type = TYPE_UINT64};
    size_t keys = table->key_count, count = keys ? table->group_count : 1;
    bool has_positions = keys > 0 && !table->is_unordered;
    TRY(batch_allocate(rows, keys + table->aggregate_count + has_positions, error));
    rows->row_count = count;
    for (size_t k = 0; k < keys; k++)
        rows->columns[k] = vector_take(&grouper_keys(table->groups)->columns[k]);
    grouper_free(table->groups);
    table->groups = NULL;
    for (size_t i = 0; i < table->aggregate_count; i++) {
        accumulator *state = &table->accumulators[i];
        TRY(vector_init(&rows->columns[keys + i], state->spec->result, table->context, error));
        TRY(accumulator_finish(state, count, &rows->columns[keys + i], error));
        accumulator_free(state);
    }
    if (!has_positions)
        return LKS_OK;
    vector *positions = &rows->columns[rows->column_count - 1];
    TRY(vector_init(positions, &position, table->context, error));
    buffer_free(&positions->values);
    positions->values = table->positions;
    positions->length = count;
    table->positions = (buffer){0};
    return LKS_OK;
}
