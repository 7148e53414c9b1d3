/* Cutting a large row group into morsels that threads can read apart. */
#include "scan/group_plan.h"

#include "parquet/read/pages.h"

/* A morsel is at least this many times the bytes that cutting there may decompress twice, when two
 * threads need them at once. */
enum { MORSEL_TO_WASTE = 6 };

static uint64_t effort_of(const column_chunk *chunk)
{
    return chunk->leaf
               ? MAX(chunk_decoded_size(chunk), MIN(chunk->uncompressed_size, (uint64_t)1 << 36))
               : 0;
}

/* The part of a chunk that must be decompressed, yet not used, to start reading at `row`. */
static uint64_t waste_at(const column_chunk *chunk, const page_table *table, uint64_t row)
{
    if (!chunk->leaf)
        return 0;
    if (table->count == 0)
        return chunk->uncompressed_size;
    size_t index = page_table_find(table, row);
    const page_location *page = &table->pages[index];
    uint64_t stored = page->first_row == row ? 0 : page->bytes.size;
    if (chunk->only_dictionary)
        stored += table->pages[0].bytes.offset - chunk->pages.offset;
    return (uint64_t)((uint128)stored * chunk->uncompressed_size / MAX(chunk->pages.size, 1));
}

static lks_status find_pages(group_plan *plan, prefetch *fetched, lks_error *error)
{
    TRY(group_plan_load_tables(plan, fetched, 0, false, error));
    for (size_t part = 0;
         part < plan->file->layout->part_count && !plan->file->setup->costs.has_latency; part++) {
        const column_chunk *chunk = &plan->chunks[part];
        if (chunk->leaf && chunk->leaf->max_repetition == 0 && plan->tables[part].count == 0)
            TRY(page_table_walk(fetched, chunk, &plan->memory, &plan->tables[part], NULL, error));
    }
    return LKS_OK;
}

static double effort_per_row(const group_plan *plan)
{
    double effort = 0;
    for (size_t part = 0; plan->chunks && part < plan->file->layout->part_count; part++)
        effort += (double)effort_of(&plan->chunks[part]);
    return effort / (double)(plan->group->rows.end - plan->group->rows.begin);
}

uint64_t group_plan_effort(const group_plan *plan)
{
    double effort = effort_per_row(plan) * (double)group_plan_count(plan, 0, UINT64_MAX);
    return (uint64_t)MIN(effort, 0x1p62);
}

lks_status group_plan_cut(group_plan *plan, prefetch *fetched, uint64_t morsel_size,
                          uint64_t **cuts, size_t *cut_count, lks_error *error)
{
    size_t part_count = plan->file->layout->part_count;
    double row_size = effort_per_row(plan);
    double left = (double)group_plan_effort(plan);
    *cut_count = 0;
    if (left <= 1.5 * (double)morsel_size)
        return LKS_OK;
    TRY(find_pages(plan, fetched, error));

    size_t heaviest = 0;
    for (size_t part = 0; part < part_count; part++) {
        if (plan->chunks[part].uncompressed_size > plan->chunks[heaviest].uncompressed_size)
            heaviest = part;
    }
    const page_table *table = &plan->tables[heaviest];
    double morsel = 0;
    for (size_t i = 1; i < table->count; i++) {
        uint64_t row = table->pages[i].first_row;
        double page = row_size * (double)group_plan_count(plan, table->pages[i - 1].first_row, row);
        morsel += page;
        left -= page;
        double waste = 0;
        for (size_t part = 0; morsel >= (double)morsel_size && part < part_count; part++)
            waste += (double)waste_at(&plan->chunks[part], &plan->tables[part], row);
        if (morsel >= (double)morsel_size && 2 * left >= (double)morsel_size &&
            MIN(morsel, 2 * left) >= MORSEL_TO_WASTE * waste) {
            TRY_PUSH(&plan->memory, *cuts, *cut_count, row, error);
            morsel = 0;
        }
    }
    if (*cut_count == 0)
        return LKS_OK;
    TRY_ALLOC(plan->shared_pages = ARENA_NEW(&plan->memory, shared_page_cache, 1), error);
    shared_page_cache_init(plan->shared_pages, plan->file->setup->batch_size);
    return LKS_OK;
}
