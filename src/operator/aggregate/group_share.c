/* Partitioned rows take one of several *routes*. Route 0 is for all aggregates, and has the keys,
 * the inputs and the second inputs. Route i + 1 is for aggregate i alone, and has the keys and its
 * input. */
#include "operator/aggregate/group_share.h"

#include "operator/aggregate/key_hash.h"
#include "operator/batches.h"

#include <assert.h>
#include <stdlib.h>

/* A table of fewer groups is never given up for speed, and one of more than these is not taken up
 * again. */
enum { SOME_GROUPS = 1 << 14, MANY_GROUPS = 1 << 18 };
enum { REVIEW_ROWS = 8 * BLOCK_ROWS, RUN_BYTES = 2 << 20, HELD_BYTES = 128 << 20 };

void group_partitions_init(group_partitions *partitions, group_allowance *allowance)
{
    partitions->allowance = allowance;
    partitions->seed = key_hash_seed();
    for (size_t i = 0; i < PARTITION_COUNT; i++)
        mutex_init(&partitions->items[i].lock);
}

void group_partitions_free(group_partitions *partitions)
{
    for (size_t i = 0; i < PARTITION_COUNT; i++) {
        if (partitions->items[i].table.context)
            group_table_free(&partitions->items[i].table);
        mutex_destroy(&partitions->items[i].lock);
    }
}

static size_t route_count(const group_share *share)
{
    return share->routes ? 1 + share->table.aggregate_count : 0;
}

void group_share_free(group_share *share)
{
    for (size_t route = 0; route < route_count(share); route++)
        partitioned_rows_free(&share->routes[route]);
    free(share->routes);
    if (share->index)
        partition_index_free(share->index);
    free(share->index);
    group_table_free(&share->table);
    if (share->counted_bytes)
        share->partitions->allowance->used -= share->counted_bytes;
    *share = (group_share){0};
}

static size_t budget_of(const group_share *share)
{
    return memory_budget(share->table.context->memory);
}

/* All shares together may take a sixteenth of the budget beyond the allowance, in each of three
 * ways: for tables that are small, for growth between reviews, and for the rows that they hold. */
static size_t margin_of(const group_share *share)
{
    return budget_of(share) / 16 / share->partitions->allowance->share_count;
}

/* Tables may have a third of the budget, since one step of growth can double them, and a scan and
 * a sort need the rest. */
static bool is_short_of_memory(const group_share *share)
{
    return share->partitions->allowance->used > budget_of(share) / 3;
}

static lks_status add_to_table(group_table *table, size_t route, const grouped_rows *rows,
                               lks_error *error)
{
    return route ? group_table_add_to_one(table, route - 1, rows, error)
                 : group_table_add(table, rows, error);
}

typedef struct route_reader {
    group_table *table;
    size_t route;
} route_reader;

static lks_status take_rows(void *argument, const batch *from, lks_error *error)
{
    const route_reader *reader = argument;
    const group_table *table = reader->table;
    const vector **columns = batch_column_list(from);
    TRY_ALLOC(columns, error);
    const vector *positions = &from->columns[from->column_count - 2], *hashes = positions + 1;
    grouped_rows rows = {columns, .count = from->row_count,
                         .positions = (const uint64_t *)positions->values.data,
                         .hashes = (const uint64_t *)hashes->values.data};
    if (reader->route == 0) {
        rows.inputs = columns + table->key_count;
        rows.seconds = rows.inputs + table->aggregate_count;
    }
    lks_status status = add_to_table(reader->table, reader->route, &rows, error);
    free((void *)columns);
    return status;
}

/* Adds the share's held rows, and with `all` those in its file too. */
static lks_status give_rows(const group_share *share, partition_span span, bool all,
                            group_table *table, lks_error *error)
{
    for (size_t route = 0; route < route_count(share); route++) {
        const partition_reader reader = {take_rows, &(route_reader){table, route},
                                         share->partitions->allowance->watch};
        TRY(partitioned_rows_read_held(&share->routes[route], span, &reader, error));
        if (all)
            TRY(partitioned_rows_read_spilled(&share->routes[route], span.first, &reader, error));
    }
    return LKS_OK;
}

/* Partitions are much alike, so a new table is made as large as the last one grew. */
static lks_status start_partition(const group_share *share, group_table *table, lks_error *error)
{
    if (table->context)
        return LKS_OK;
    TRY(group_table_init_like(table, &share->table, error));
    size_t usual = share->partitions->usual_size;
    table->hint = (grouper_hint){.is_partition = true,
                                 .seed = share->partitions->seed,
                                 .expected_count = usual + usual / 16};
    return LKS_OK;
}

static lks_status flush_partition(const group_share *share, size_t index, lks_error *error)
{
    group_partitions *partitions = share->partitions;
    group_table *table = &partitions->items[index].table;
    mutex_lock(&partitions->items[index].lock);
    size_t bytes = group_table_memory(table), groups = table->group_count;
    lks_status status = start_partition(share, table, error);
    if (status == LKS_OK)
        status = give_rows(share, (partition_span){index, 1}, false, table, error);
    if (status == LKS_OK) {
        bytes = group_table_memory(table) - bytes;
        partitions->bytes += bytes;
        partitions->allowance->used += bytes;
        partitions->group_count += table->group_count - groups;
        partitions->usual_size = table->group_count;
    } else {
        group_table_free(table); /* it is half made, and other workers may yet flush */
    }
    mutex_unlock(&partitions->items[index].lock);
    return status;
}

/* Each flush starts at another partition, so that workers seldom wait for each other. */
static lks_status flush(group_share *share, lks_error *error)
{
    enum { STRIDE = 97 };
    partition_span left = {share->partitions->flush_count++ * STRIDE, PARTITION_COUNT};
    for (; left.count > 0 && !is_short_of_memory(share); left.first++, left.count--)
        TRY(flush_partition(share, left.first % PARTITION_COUNT, error));
    for (size_t route = 0; route < route_count(share); route++) {
        share->partitions->flushed_rows += share->routes[route].held_rows;
        TRY(partitioned_rows_release(&share->routes[route], left, error));
    }
    return LKS_OK;
}

/* Holding as much as the partitions' tables take keeps their cache misses in proportion. */
static bool holds_enough(const group_share *share)
{
    size_t held = 0;
    for (size_t route = 0; route < route_count(share); route++)
        held += share->routes[route].held_bytes;
    size_t wanted = MAX(HELD_BYTES, share->partitions->bytes);
    return held >= MIN(margin_of(share), wanted / share->partitions->allowance->share_count);
}

/* Whether a flush has shown that the groups are few after all. Keys that come round in a long
 * cycle look at first as if they never repeat. */
static bool groups_are_few(const group_share *share)
{
    enum { ROWS_PER_GROUP = 4 };
    size_t groups = share->partitions->group_count;
    return share->partitions->flushed_rows > ROWS_PER_GROUP * groups &&
           MAX(groups, share->table.group_count) < MANY_GROUPS && !is_short_of_memory(share);
}

/* A count looks only at nulls. So strings, which may be far longer than their codes, are not
 * copied for it: their codes or offsets stand in for them, as numbers. */
static const vector *input_to_hold(const aggregate *spec, const vector *input, vector *stand_in)
{
    static const field number = {.name = "counted", .type = TYPE_UINT32, .nullable = true};
    if (!input || spec->function != AGGREGATE_COUNT || !type_is_variable(input->field->type))
        return input;
    *stand_in = *input;
    stand_in->field = &number;
    stand_in->dictionary = NULL;
    return stand_in;
}

/* Takes some of the rows, and moves `rows->first` past them. */
static lks_status partition_rows(group_share *share, size_t route, grouped_rows *rows,
                                 lks_error *error)
{
    const group_table *table = &share->table;
    const size_t keys = table->key_count, aggregates = table->aggregate_count;
    const size_t most = keys + 2 * aggregates + 1;
    vector *stand_ins = calloc(1, aggregates * sizeof(vector) + most * sizeof(void *));
    TRY_ALLOC(stand_ins, error);
    const vector **columns = (const vector **)(stand_ins + aggregates);
    for (size_t k = 0; k < keys + (route > 0); k++)
        columns[k] = rows->keys[k];
    for (size_t i = 0; route == 0 && i < aggregates; i++) {
        columns[keys + i] =
            input_to_hold(table->accumulators[i].spec, rows->inputs[i], &stand_ins[i]);
        columns[keys + aggregates + i] = rows->seconds[i];
    }
    unpartitioned_rows left = {columns,
                               keys + (route ? 1 : 2 * aggregates),
                               rows->first,
                               rows->count,
                               .keeps_positions = route == 0 && !table->is_unordered,
                               .position = rows->position};
    lks_status status = partitioned_rows_add(&share->routes[route], &left, error);
    rows->first = left.first;
    free(stand_ins);
    TRY(status);
    if (!holds_enough(share))
        return LKS_OK;
    TRY(flush(share, error));
    share->is_partitioning = !groups_are_few(share);
    return LKS_OK;
}

/* Whether so many of the recent rows began groups that very many groups are to be expected. If keys
 * are equally likely, the rows that repeat are to all rows as the groups so far are to all groups.
 */
static bool is_outgrowing_cache(group_share *share, const grouped_rows *rows)
{
    const group_table *table = &share->table;
    size_t count = share->recent_rows, groups = table->group_count;
    if (count < REVIEW_ROWS)
        return false;
    size_t repeats = count - MIN(count, groups - share->earlier_groups);
    share->recent_rows = 0;
    share->earlier_groups = groups;
    return groups >= SOME_GROUPS && repeats <= count / 2 &&
           groups * count >= repeats * (MANY_GROUPS / 2) &&
           grouper_must_hash(table->groups, rows->keys) && !groups_are_few(share);
}

/* Decides whether the rows that come next are partitioned. */
static lks_status review(group_share *share, const grouped_rows *rows, lks_error *error)
{
    const group_table *table = &share->table;
    size_t bytes = group_table_memory(table);
    if (bytes != share->counted_bytes)
        share->partitions->allowance->used += bytes - share->counted_bytes;
    share->counted_bytes = bytes;
    share->is_partitioning =
        (bytes > margin_of(share) && is_short_of_memory(share)) || is_outgrowing_cache(share, rows);
    if (!share->is_partitioning || share->routes)
        return LKS_OK;
    TRY_ALLOC(share->routes = calloc(1 + table->aggregate_count, sizeof *share->routes), error);
    for (size_t route = 0; route < route_count(share); route++)
        share->routes[route] = (partitioned_rows){
            table->context, share->file, table->key_count, share->partitions->seed,
            .run_bytes = MIN(RUN_BYTES, margin_of(share) / 4)};
    return LKS_OK;
}

/* Takes some of the rows, and moves `rows->first` past them. */
static lks_status group_rows(group_share *share, size_t route, grouped_rows *rows, lks_error *error)
{
    enum { USUAL_GROUP_BYTES = 256 };
    size_t fitting = MAX(1, margin_of(share) / USUAL_GROUP_BYTES / BLOCK_ROWS) * BLOCK_ROWS;
    grouped_rows taken = *rows;
    rows->first = taken.count = MIN(rows->count, rows->first + MIN(fitting, REVIEW_ROWS));
    share->recent_rows += taken.count - taken.first;
    TRY(add_to_table(&share->table, route, &taken, error));
    return review(share, rows, error);
}

static lks_status add_rows(group_share *share, size_t route, grouped_rows rows, lks_error *error)
{
    if (share->has_failed)
        return LKS_OK;
    const bool has_keys = share->table.key_count > 0;
    lks_status status = has_keys ? LKS_OK : add_to_table(&share->table, route, &rows, error);
    while (has_keys && status == LKS_OK && rows.first < rows.count)
        status = (share->is_partitioning ? partition_rows : group_rows)(share, route, &rows, error);
    share->has_failed = status != LKS_OK;
    return status;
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
    for (size_t route = 0; route < route_count(share); route++)
        TRY(partitioned_rows_sort(&share->routes[route], error));
    TRY_ALLOC(share->index = calloc(1, sizeof *share->index), error);
    const vector **keys = batch_column_list(grouper_keys(table->groups));
    TRY_ALLOC(keys, error);
    lks_status status = partition_index_build(share->index, keys, table->key_count, 0,
                                              table->group_count, share->partitions->seed, error);
    free((void *)keys);
    buffer_free(&share->index->hashes);
    return status;
}

void group_share_measure(const group_share *share, size_t *items, size_t *bytes)
{
    *items += share->table.group_count;
    *bytes += group_table_memory(&share->table);
    for (size_t route = 0; route < route_count(share); route++) {
        *items += share->routes[route].held_rows;
        *bytes += share->routes[route].held_bytes + share->routes[route].written_bytes;
    }
}

static lks_status give_share(const group_share *share, partition_span span, group_table *table,
                             lks_error *error)
{
    if (!share->index)
        return LKS_OK;
    const uint32_t *starts = share->index->starts + span.first;
    TRY(group_table_absorb(
        table, &share->table, (const uint32_t *)share->index->picks.data + *starts,
        starts[span.count] - *starts, share->partitions->allowance->watch, error));
    return give_rows(share, span, true, table, error);
}

lks_status group_shares_merge(group_share *const *shares, size_t count, partition_span span,
                              group_table *table, lks_error *error)
{
    group_partitions *partitions = shares[0]->partitions;
    assert(span.count == 1 || partitions->flush_count == 0);
    *table = partitions->items[span.first].table;
    partitions->items[span.first].table = (group_table){0};
    partitions->allowance->used -= group_table_memory(table);
    TRY(start_partition(shares[0], table, error));
    for (size_t i = 0; i < count; i++)
        TRY(give_share(shares[i], span, table, error));
    partitions->usual_size = table->group_count;
    return LKS_OK;
}
