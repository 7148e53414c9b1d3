/* Threads first share the look-ups, and then the columns. */
#include "operator/aggregate/group_overlap.h"

#include "operator/batches.h"

enum { CHUNK_GROUPS = 16 * BLOCK_ROWS };

typedef struct overlap {
    group_table *into, *from;
    buffer targets;      /* for each group of `from`, and later for each that is shared */
    buffer common, kept; /* groups of `from` */
    size_t common_count, kept_count;
    monitor *watch;
} overlap;

static uint32_t *numbers_in(const buffer *array)
{
    return (uint32_t *)array->data;
}

static lks_status find_chunk(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const overlap *work = argument;
    size_t first = index * CHUNK_GROUPS;
    return grouper_find(work->into->groups, grouper_keys(work->from->groups), first,
                        MIN(first + CHUNK_GROUPS, work->from->group_count),
                        numbers_in(&work->targets), error);
}

static void divide_groups(overlap *work)
{
    uint32_t *targets = numbers_in(&work->targets), *common = numbers_in(&work->common);
    uint32_t *kept = numbers_in(&work->kept);
    size_t count = work->from->group_count, common_count = 0;
    for (size_t group = 0; group < count; group++) {
        uint32_t target = targets[group];
        targets[common_count] = target;
        common[common_count] = kept[group - common_count] = (uint32_t)group;
        common_count += target != NO_GROUP;
    }
    work->common_count = common_count;
    work->kept_count = count - common_count;
}

static row_block common_block(const overlap *work, size_t first)
{
    return (row_block){.count = MIN(BLOCK_ROWS, work->common_count - first),
                       .ids = numbers_in(&work->targets) + first,
                       .group_count = work->into->group_count};
}

static void move_positions(const overlap *work)
{
    uint64_t *into = (uint64_t *)work->into->positions.data;
    uint64_t *from = (uint64_t *)work->from->positions.data;
    const uint32_t *targets = numbers_in(&work->targets), *common = numbers_in(&work->common);
    for (size_t i = 0, count = work->common_count; i < count; i++)
        into[targets[i]] = MIN(into[targets[i]], from[common[i]]);
    for (size_t i = 0, count = work->kept_count; i < count; i++)
        from[i] = from[numbers_in(&work->kept)[i]];
}

static lks_status copy_kept_states(const overlap *work, const accumulator *from, accumulator *kept,
                                   lks_error *error)
{
    uint32_t ids[BLOCK_ROWS];
    TRY(accumulator_reserve(kept, work->kept_count, error));
    for (size_t first = 0; first < work->kept_count; first += BLOCK_ROWS) {
        size_t count = MIN(BLOCK_ROWS, work->kept_count - first);
        for (size_t i = 0; i < count; i++)
            ids[i] = (uint32_t)(first + i);
        row_block block = {.count = count, .ids = ids, .group_count = first + count};
        TRY(accumulator_merge(kept, from, numbers_in(&work->kept) + first, &block, error));
    }
    return LKS_OK;
}

static lks_status move_states(const overlap *work, size_t index, lks_error *error)
{
    accumulator *from = &work->from->accumulators[index], kept;
    for (size_t first = 0; first < work->common_count; first += BLOCK_ROWS) {
        row_block block = common_block(work, first);
        TRY(monitor_check(work->watch, error));
        TRY(accumulator_merge(&work->into->accumulators[index], from,
                              numbers_in(&work->common) + first, &block, error));
    }
    accumulator_init(&kept, from->spec, from->context);
    lks_status status = copy_kept_states(work, from, &kept, error);
    accumulator_free(from);
    *from = kept;
    return status;
}

/* The keys, the positions, and then each aggregate. */
static lks_status move_column(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const overlap *work = argument;
    if (index == 0)
        return batch_keep_picks(grouper_keys(work->from->groups), numbers_in(&work->kept),
                                work->kept_count, work->from->context, error);
    if (index > 1)
        return move_states(work, index - 2, error);
    if (!work->from->is_unordered)
        move_positions(work);
    return LKS_OK;
}

static lks_status remove_overlap(overlap *work, lks_error *error)
{
    lks_context *context = work->into->context;
    size_t count = work->from->group_count, size = count * sizeof(uint32_t);
    grouper_seal(work->from->groups);
    TRY(buffer_reserve(&work->targets, context->memory, size, 0, error));
    TRY(parallel_for(context->threads, divide_up(count, CHUNK_GROUPS), context->thread_count,
                     find_chunk, work, work->watch, error));
    grouper_seal(work->into->groups);
    TRY(buffer_reserve(&work->common, context->memory, size, 0, error));
    TRY(buffer_reserve(&work->kept, context->memory, size, 0, error));
    divide_groups(work);
    if (work->common_count > 0)
        TRY(parallel_for(context->threads, 2 + work->from->aggregate_count, context->thread_count,
                         move_column, work, work->watch, error));
    work->from->group_count = work->kept_count;
    return LKS_OK;
}

lks_status group_tables_remove_overlap(group_table *into, group_table *from, monitor *watch,
                                       lks_error *error)
{
    overlap work = {.into = into, .from = from, .watch = watch};
    lks_status status = remove_overlap(&work, error);
    buffer_free(&work.targets);
    buffer_free(&work.common);
    buffer_free(&work.kept);
    return status;
}
