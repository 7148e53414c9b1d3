#include "scan/group_plan.h"

#include <stdlib.h>

/* Below this, reading a chunk whole costs no more than finding its pages. */
#define CHUNK_WORTH_SEEKING (32 * KIB)

size_t group_plan_find(const group_plan *plan, uint64_t row)
{
    size_t low = 0;
    for (size_t high = plan->span_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (plan->spans[middle].end <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t group_plan_count(const group_plan *plan, uint64_t begin, uint64_t end)
{
    uint64_t count = 0;
    for (size_t i = group_plan_find(plan, begin);
         i < plan->span_count && plan->spans[i].begin < end; i++)
        count += MIN(plan->spans[i].end, end) - MAX(plan->spans[i].begin, begin);
    return count;
}

static uint64_t row_count(const group_plan *plan)
{
    return plan->group->rows.end - plan->group->rows.begin;
}

void group_plan_add_rows(const group_plan *plan, uint64_t rows, lks_amount *amount)
{
    amount->rows += rows;
    amount->bytes += (uint64_t)((uint128)plan->group->stored_size * rows / row_count(plan));
}

uint64_t chunk_decoded_size(const column_chunk *chunk)
{
    const uint64_t most = (uint64_t)1 << 36; /* sizes in a footer are only claims */
    uint64_t count = MIN(chunk->value_count, most);
    if (!type_is_variable(chunk->leaf->field->type))
        return count * MAX(field_width(chunk->leaf->field), 1);
    uint64_t bytes = chunk->string_bytes >= 0 ? (uint64_t)chunk->string_bytes
                                              : MAX(chunk->uncompressed_size, 8 * count);
    return 4 * count + MIN(bytes, most);
}

lks_status group_plan_open(file_plan *file, prefetch *fetched, lks_error *error)
{
    const scan_request *request = &file->setup->request;
    if (fetched->object)
        return LKS_OK;
    const store_object *object;
    TRY(file_plan_object(file, &object, error));
    *fetched = (prefetch){.object = object,
                          .footer = file->footer,
                          .pool = request->source.context->memory,
                          .watch = request->watch};
    return LKS_OK;
}

static lks_status parse_chunks_of(group_plan *plan, size_t slot, lks_error *error)
{
    const file_layout *layout = plan->file->layout;
    for (size_t i = 0; i < layout->by_slot[slot].leaf_count; i++) {
        column_chunk *chunk = &plan->chunks[layout->first_part[slot] + i];
        if (!chunk->leaf)
            TRY(parquet_footer_chunk(plan->file->footer, plan->group->index,
                                     layout->by_slot[slot].leaves[i].leaf, chunk, error));
    }
    return LKS_OK;
}

static lks_status parse_chunks(group_plan *plan, lks_error *error)
{
    const scan_request *request = &plan->file->setup->request;
    size_t count = plan->file->layout->part_count;
    TRY_ALLOC(plan->chunks = ARENA_NEW(&plan->memory, column_chunk, count), error);
    TRY_ALLOC(plan->tables = ARENA_NEW(&plan->memory, page_table, count), error);
    for (size_t i = 0; i < plan->filter->slot_count; i++)
        TRY(parse_chunks_of(plan, plan->filter->slots[i], error));
    for (size_t i = 0; i < request->output_count; i++)
        TRY(parse_chunks_of(plan, request->outputs[i].slot, error));
    return LKS_OK;
}

lks_status group_want_whole(const file_plan *file, const kept_group *group, prefetch *fetched,
                            lks_error *error)
{
    for (size_t slot = 0; slot < file->setup->slot_count; slot++) {
        const projection *column = &file->layout->by_slot[slot];
        for (size_t i = 0; i < column->leaf_count; i++) {
            column_chunk chunk;
            TRY(parquet_footer_chunk(file->footer, group->index, column->leaves[i].leaf, &chunk,
                                     error));
            TRY(prefetch_want(fetched, chunk.pages, error));
            if (group->filter->kind == PREDICATE_TRUE && !file->file->only_rows)
                continue;
            TRY(prefetch_want(fetched, chunk.offset_index, error));
            TRY(prefetch_want(fetched, chunk.column_index, error));
            if (group->filter->tests_equality && chunk.bloom_filter.size <= group->stored_size)
                TRY(prefetch_want(fetched, chunk.bloom_filter, error));
        }
    }
    return LKS_OK;
}

static bool lacks_table(const group_plan *plan, size_t part, uint64_t smallest_chunk)
{
    const column_chunk *chunk = &plan->chunks[part];
    return chunk->offset_index.size > 0 && plan->tables[part].count == 0 &&
           chunk->pages.size >= smallest_chunk;
}

static lks_status want_indexes(group_plan *plan, prefetch *fetched, uint64_t smallest_chunk,
                               bool with_bounds, lks_error *error)
{
    const file_layout *layout = plan->file->layout;
    for (size_t i = 0; with_bounds && i < plan->filter->slot_count; i++) {
        size_t slot = plan->filter->slots[i];
        if (file_plan_flat_leaf(plan->file, slot))
            TRY(prefetch_want(fetched, plan->chunks[layout->first_part[slot]].column_index, error));
    }
    for (size_t part = 0; part < layout->part_count; part++) {
        if (lacks_table(plan, part, smallest_chunk))
            TRY(prefetch_want(fetched, plan->chunks[part].offset_index, error));
    }
    return LKS_OK;
}

lks_status group_plan_load_tables(group_plan *plan, prefetch *fetched, uint64_t smallest_chunk,
                                  bool with_bounds, lks_error *error)
{
    if (!stage_is_on(plan->file->setup, LKS_STAGE_PAGE_INDEX))
        return LKS_OK;
    TRY(want_indexes(plan, fetched, smallest_chunk, with_bounds, error));
    TRY(prefetch_run(fetched, error));
    for (size_t part = 0; part < plan->file->layout->part_count; part++) {
        lks_bytes bytes;
        if (!lacks_table(plan, part, smallest_chunk))
            continue;
        TRY(prefetch_get(fetched, plan->chunks[part].offset_index, &bytes, error));
        TRY(page_table_parse(bytes, &plan->chunks[part], &plan->memory, &plan->tables[part],
                             error));
    }
    return LKS_OK;
}

/* Keeps of the spans what lies inside `rows`, which are numbered within the file, or outside them.
 */
static lks_status restrict_spans(group_plan *plan, const row_ranges *rows, bool inside,
                                 lks_error *error)
{
    uint64_t base = plan->group->rows.begin;
    const candidate_rows *spans = plan->spans;
    size_t count = plan->span_count;
    size_t next = row_ranges_find(rows, base);
    plan->span_count = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint64_t row = base + spans[i].begin, end; row < base + spans[i].end; row = end) {
            while (next < rows->count && rows->items[next].end <= row)
                next++;
            row_range range =
                next < rows->count ? rows->items[next] : (row_range){UINT64_MAX, UINT64_MAX};
            bool is_inside = range.begin <= row;
            end = MIN(is_inside ? range.end : range.begin, base + spans[i].end);
            if (is_inside == inside)
                TRY_PUSH(&plan->memory, plan->spans, plan->span_count,
                         ((candidate_rows){row - base, end - base, spans[i].filter}), error);
        }
    }
    return LKS_OK;
}

static lks_status prune_by_filter(group_plan *plan, prefetch *fetched, lks_stats *stats,
                                  lks_error *error)
{
    const scan_setup *setup = plan->file->setup;
    bool uses_pages = stage_is_on(setup, LKS_STAGE_PAGE_INDEX);
    bounds *by_slot =
        arena_copy(&plan->memory, plan->file->constants, setup->slot_count * sizeof *by_slot);
    TRY_ALLOC(by_slot, error);
    if (plan->filter->tests_equality && stage_is_on(setup, LKS_STAGE_BLOOM_FILTERS)) {
        if (uses_pages && setup->costs.has_latency) /* they come in the same round trip */
            TRY(want_indexes(plan, fetched, 0, true, error));
        TRY(prune_by_bloom_filters(plan, fetched, by_slot, error));
    }
    if (plan->filter->kind == PREDICATE_FALSE) {
        prefetch_cancel(fetched);
        plan->span_count = 0;
        stats->skipped[LKS_STAGE_BLOOM_FILTERS].row_groups++;
        group_plan_add_rows(plan, row_count(plan), &stats->skipped[LKS_STAGE_BLOOM_FILTERS]);
        return LKS_OK;
    }
    plan->spans->filter = plan->filter;
    return uses_pages && !all_match(plan->spans)
               ? prune_by_page_index(plan, fetched, by_slot, stats, error)
               : LKS_OK;
}

static lks_status apply_only_rows(group_plan *plan, lks_stats *stats, lks_error *error)
{
    uint64_t before = group_plan_count(plan, 0, UINT64_MAX);
    TRY(restrict_spans(plan, plan->file->file->only_rows, true, error));
    if (!plan->file->setup->request.totals_are_counted)
        stats->skipped[LKS_STAGE_VALUE_INDEX].rows +=
            before - group_plan_count(plan, 0, UINT64_MAX);
    return LKS_OK;
}

static lks_status make_plan(group_plan *plan, prefetch *fetched, lks_stats *stats, lks_error *error)
{
    const scan_request *request = &plan->file->setup->request;
    bool takes_all = plan->filter->kind == PREDICATE_TRUE;
    bool reads = !takes_all || request->output_count > 0;
    TRY_PUSH(&plan->memory, plan->spans, plan->span_count,
             ((candidate_rows){0, row_count(plan), plan->filter}), error);
    if (reads) {
        TRY(parse_chunks(plan, error));
        TRY(group_plan_open(plan->file, fetched, error));
    }
    if (!takes_all)
        TRY(prune_by_filter(plan, fetched, stats, error));
    if (plan->file->file->only_rows)
        TRY(apply_only_rows(plan, stats, error));
    bool is_partial = group_plan_count(plan, 0, UINT64_MAX) < row_count(plan);
    if (plan->file->deleted.count > 0)
        TRY(restrict_spans(plan, &plan->file->deleted, false, error));
    if (!reads || plan->span_count == 0 ||
        (takes_all && !is_partial && request->offset == 0 && request->limit >= row_count(plan)))
        return LKS_OK;
    return group_plan_load_tables(plan, fetched, is_partial ? 0 : CHUNK_WORTH_SEEKING, false,
                                  error);
}

static void destroy_plan(shared *head)
{
    group_plan *plan = CONTAINER_OF(head, group_plan, head);
    if (plan->shared_pages)
        shared_page_cache_destroy(plan->shared_pages);
    shared_release(&plan->file->head);
    arena_free(&plan->memory);
    free(plan);
}

lks_status group_plan_new(file_plan *file, const kept_group *group, prefetch *fetched,
                          lks_stats *stats, group_plan **result, lks_error *error)
{
    group_plan *plan = calloc(1, sizeof *plan);
    TRY_ALLOC(plan, error);
    shared_init(&plan->head, destroy_plan);
    shared_retain(&file->head);
    plan->file = file;
    plan->group = group;
    plan->filter = group->filter;
    lks_status status = make_plan(plan, fetched, stats, error);
    if (status == LKS_OK)
        *result = plan;
    else
        destroy_plan(&plan->head);
    return status;
}
