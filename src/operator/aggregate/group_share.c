/* Rows on their way to or from the file are a batch in which some columns are absent. For all
 * aggregates it has the keys, the inputs, the second inputs and the positions; for one aggregate,
 * the keys and its input. Their *route* is 0 for the first, and else one more than its index. */
#include "operator/aggregate/group_share.h"

#include "operator/batches.h"

#include <stdlib.h>

enum { MAX_PENDING_BYTES = 16 << 20 };

static size_t route_count(const group_share *share)
{
    return 1 + share->table.aggregate_count;
}

static size_t column_count(const group_table *table, size_t route)
{
    return table->key_count + (route ? 0 : 2 * table->aggregate_count) + 1;
}

void group_share_free(group_share *share)
{
    for (size_t route = 0; share->spills && route < route_count(share); route++)
        spilled_rows_free(&share->spills[route]);
    free(share->spills);
    if (share->index)
        buffer_free(&share->index->picks);
    free(share->index);
    group_table_free(&share->table);
    if (share->counted_bytes)
        share->allowance->used -= share->counted_bytes;
    *share = (group_share){0};
}

static lks_status freeze(group_share *share, size_t pending_limit, lks_error *error)
{
    TRY_ALLOC(share->spills = calloc(route_count(share), sizeof *share->spills), error);
    for (size_t route = 0; route < route_count(share); route++)
        share->spills[route] =
            (spilled_rows){share->table.context, share->file, share->table.key_count,
                           .pending_limit = pending_limit};
    share->is_frozen = true;
    return LKS_OK;
}

/* Tables may have a third of the budget, since one step of growth can double them, and a scan and
 * a sort need the rest. A table that has only a small part of that goes on growing. */
static lks_status review_memory(group_share *share, lks_error *error)
{
    const group_table *table = &share->table;
    if (share->is_frozen || table->group_count == 0)
        return LKS_OK;
    size_t bytes = group_table_memory(table), budget = memory_budget(table->context->memory);
    if (bytes != share->counted_bytes)
        share->allowance->used += bytes - share->counted_bytes;
    share->counted_bytes = bytes;
    size_t small = budget / 16 / share->allowance->share_count;
    if (share->allowance->used <= budget / 3 || bytes <= small)
        return LKS_OK;
    return freeze(share, MIN(MAX_PENDING_BYTES, small), error);
}

static lks_status add_to_table(group_table *table, size_t route, const grouped_rows *rows,
                               lks_error *error)
{
    return route ? group_table_add_to_one(table, route - 1, rows, error)
                 : group_table_add(table, rows, error);
}

static lks_status add_columns(group_table *table, size_t route, const vector *const *columns,
                              size_t count, lks_error *error)
{
    if (route)
        return add_to_table(table, route, &(grouped_rows){columns, .count = count}, error);
    const vector *const *inputs = columns + table->key_count;
    const vector *positions = inputs[2 * table->aggregate_count];
    grouped_rows rows = {columns, inputs, count, .seconds = inputs + table->aggregate_count,
                         .positions = positions ? (const uint64_t *)positions->values.data : NULL};
    return group_table_add(table, &rows, error);
}

static lks_status add_batch(group_table *table, size_t route, const batch *rows, lks_error *error)
{
    if (rows->row_count == 0)
        return LKS_OK;
    const vector **columns = (const vector **)calloc(rows->column_count, sizeof(const vector *));
    TRY_ALLOC(columns, error);
    for (size_t i = 0; i < rows->column_count; i++)
        columns[i] = rows->columns[i].field ? &rows->columns[i] : NULL;
    lks_status status = add_columns(table, route, columns, rows->row_count, error);
    free((void *)columns);
    return status;
}

/* Rows that came to a frozen share. */
typedef struct arrival {
    group_share *share;
    size_t route;
    const grouped_rows *rows;
    batch block, known; /* some of them, not coded; and those of these that have a group */
} arrival;

/* NULL if it is absent, or is the positions. */
static const vector *column_of(const arrival *work, size_t index)
{
    const group_table *table = &work->share->table;
    if (work->route || index < table->key_count)
        return work->rows->keys[index];
    index -= table->key_count;
    if (index < table->aggregate_count)
        return work->rows->inputs[index];
    index -= table->aggregate_count;
    return index < table->aggregate_count ? work->rows->seconds[index] : NULL;
}

static lks_status start_empty(vector *values, const field *type, lks_context *context,
                              lks_error *error)
{
    if (!values->field)
        return vector_init(values, type, context, error);
    vector_clear(values);
    return LKS_OK;
}

static lks_status load_block(arrival *work, size_t first, size_t count, lks_error *error)
{
    static const field position = {.name = "position", .type = TYPE_UINT64};
    const group_table *table = &work->share->table;
    batch *block = &work->block;
    block->row_count = count;
    for (size_t i = 0; i < block->column_count; i++) {
        const vector *from = column_of(work, i);
        if (!from)
            continue;
        TRY(start_empty(&block->columns[i], from->field, table->context, error));
        TRY(vector_append_range(&block->columns[i], from, first, count, error));
    }
    if (work->route || table->is_unordered)
        return LKS_OK;
    vector *positions = &block->columns[block->column_count - 1];
    TRY(start_empty(positions, &position, table->context, error));
    TRY(vector_reserve(positions, count, error));
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)positions->values.data)[i] = work->rows->position + first + i;
    return vector_commit(positions, count, NULL, 0, error);
}

/* Whether a group takes more memory with each row. */
static bool groups_grow(const group_table *table)
{
    for (size_t i = 0; i < table->aggregate_count; i++) {
        if (aggregate_is_quantile(table->accumulators[i].spec))
            return true;
    }
    return false;
}

static lks_status add_or_spill_block(arrival *work, lks_error *error)
{
    group_table *table = &work->share->table;
    uint32_t ids[BLOCK_ROWS], known[BLOCK_ROWS + BUFFER_SLACK], others[BLOCK_ROWS + BUFFER_SLACK];
    batch keys = work->block;
    keys.column_count = table->key_count;
    if (groups_grow(table))
        memset(ids, 0xff, sizeof ids);
    else
        TRY(grouper_find(table->groups, &keys, 0, keys.row_count, ids, error));
    size_t known_count = 0;
    for (uint32_t row = 0; row < keys.row_count; row++) {
        known[known_count] = others[row - known_count] = row;
        known_count += ids[row] != NO_GROUP;
    }
    if (known_count < keys.row_count)
        TRY(spilled_rows_add(&work->share->spills[work->route], &work->block, others,
                             keys.row_count - known_count, error));
    if (known_count == 0 || table->is_unordered)
        return LKS_OK;
    TRY(sparse_batch_pick(&work->known, &work->block, known, known_count, table->context, error));
    return add_batch(table, work->route, &work->known, error);
}

static lks_status add_when_frozen(group_share *share, size_t route, const grouped_rows *rows,
                                  lks_error *error)
{
    arrival work = {share, route, .rows = rows};
    lks_status status = batch_allocate(&work.block, column_count(&share->table, route), error);
    for (size_t first = rows->first; status == LKS_OK && first < rows->count; first += BLOCK_ROWS) {
        status = load_block(&work, first, MIN(BLOCK_ROWS, rows->count - first), error);
        if (status == LKS_OK)
            status = add_or_spill_block(&work, error);
    }
    batch_free(&work.block);
    batch_free(&work.known);
    return status;
}

/* Memory is reviewed so often that new groups of a usual size, in all shares at once, take no more
 * than a sixteenth of the budget in between. */
static lks_status add_rows(group_share *share, size_t route, grouped_rows rows, lks_error *error)
{
    enum { USUAL_GROUP_BYTES = 256 };
    group_table *table = &share->table;
    if (table->key_count == 0)
        return add_to_table(table, route, &rows, error);
    size_t room = memory_budget(table->context->memory) / 16 / share->allowance->share_count;
    const size_t step = MAX(1, room / USUAL_GROUP_BYTES / BLOCK_ROWS) * BLOCK_ROWS;
    for (const size_t end = rows.count; rows.first < end; rows.first += step) {
        TRY(review_memory(share, error));
        rows.count = share->is_frozen ? end : MIN(end, rows.first + step);
        if (share->is_frozen)
            return add_when_frozen(share, route, &rows, error);
        TRY(add_to_table(table, route, &rows, error));
    }
    return review_memory(share, error);
}

lks_status group_share_add(group_share *share, const grouped_rows *rows, lks_error *error)
{
    return add_rows(share, 0, *rows, error);
}

lks_status group_share_add_to_one(group_share *share, size_t aggregate_index,
                                  const vector *const *columns, size_t count, lks_error *error)
{
    return add_rows(share, 1 + aggregate_index, (grouped_rows){columns, .count = count}, error);
}

lks_status group_share_divide(group_share *share, lks_error *error)
{
    group_table *table = &share->table;
    if (table->group_count == 0)
        return LKS_OK;
    grouper_seal(table->groups);
    for (size_t route = 0; share->spills && route < route_count(share); route++)
        TRY(spilled_rows_flush(&share->spills[route], error));
    TRY_ALLOC(share->index = calloc(1, sizeof *share->index), error);
    return partition_index_build(share->index, grouper_keys(table->groups), table->context->memory,
                                 error);
}

size_t group_share_size(const group_share *share)
{
    size_t size = share->counted_bytes;
    for (size_t route = 0; share->spills && route < route_count(share); route++)
        size += share->spills[route].written_bytes;
    return size;
}

static lks_status give_spilled(const spilled_rows *spill, size_t route, size_t partition,
                               group_table *table, monitor *watch, lks_error *error)
{
    batch rows = {0};
    lks_status status = LKS_OK;
    for (size_t flush = 0; status == LKS_OK && flush < spill->flush_count; flush++) {
        status = monitor_check(watch, error);
        if (status == LKS_OK)
            status = spilled_rows_read(spill, flush, partition, &rows, error);
        if (status == LKS_OK)
            status = add_batch(table, route, &rows, error);
    }
    batch_free(&rows);
    return status;
}

lks_status group_share_give(const group_share *share, size_t partition, group_table *table,
                            monitor *watch, lks_error *error)
{
    if (!share->index)
        return LKS_OK;
    size_t count;
    const uint32_t *picks = partition_picks(share->index, partition, &count);
    TRY(group_table_absorb(table, &share->table, picks, count, error));
    for (size_t route = 0; share->spills && route < route_count(share); route++)
        TRY(give_spilled(&share->spills[route], route, partition, table, watch, error));
    return LKS_OK;
}
