#include "scan/group_plan.h"

#include "parquet/read/pages.h"
#include "parquet/writer_faults.h"

#define CHUNK_WORTH_WALKING (128 * KIB)

/* A huge filter over many pages stops being simplified for each once the plan is this large. */
#define MOST_PLAN_MEMORY (16 * MIB)

/* The pages of one of the filter's columns, and the one that a sweep has reached. */
typedef struct paged_column {
    size_t slot;
    const page_location *page;
    const bounds *known;
} paged_column;

/* Without a page index, the pages' headers may have their bounds. Finding those takes a read for
 * each page, which pays only in a local file, and only if the pages are large. */
static bool has_bounds_in_headers(const group_plan *plan, const column_chunk *chunk)
{
    return !plan->file->setup->costs.has_latency && chunk->column_index.size == 0 &&
           chunk->pages.size >= MAX(CHUNK_WORTH_WALKING, chunk->row_count) &&
           chunk->statistics.max.data && writer_has_page_statistics(plan->file->footer);
}

static lks_status load_bounds(group_plan *plan, prefetch *fetched, size_t slot, arena *memory,
                              paged_column *column, lks_error *error)
{
    const leaf_projection *leaf = file_plan_flat_leaf(plan->file, slot);
    if (!leaf)
        return LKS_OK;
    size_t part = plan->file->layout->first_part[slot];
    const column_chunk *chunk = &plan->chunks[part];
    page_table *table = &plan->tables[part];
    bounds *by_page = NULL;
    if (has_bounds_in_headers(plan, chunk)) {
        TRY(error_prefix(error,
                         page_table_walk(fetched, chunk, &plan->memory, table, &by_page, error),
                         "column \"%s\"", chunk->leaf->path));
    } else if (chunk->column_index.size > 0 && table->count > 0) {
        lks_bytes bytes;
        TRY(prefetch_get(fetched, chunk->column_index, &bytes, error));
        TRY(page_bounds_parse(bytes, plan->file->footer, chunk, table, memory, &by_page, error));
    }
    for (size_t i = 0; by_page && i < table->count; i++)
        bounds_to_target(&by_page[i], chunk->leaf, leaf);
    *column = (paged_column){slot, table->pages, table->count > 0 ? by_page : NULL};
    return LKS_OK;
}

/* Simplifying shares the leaves, but makes nodes anew. */
static bool are_same_filter(const predicate *a, const predicate *b)
{
    if (a == b || a->kind != b->kind || a->child_count != b->child_count || a->test != b->test)
        return a == b;
    for (size_t i = 0; i < a->child_count; i++) {
        if (!are_same_filter(a->children[i], b->children[i]))
            return false;
    }
    return true;
}

static lks_status find_undecided(group_plan *plan, const bounds *by_slot, const predicate **rest,
                                 lks_error *error)
{
    verdict result = predicate_test_bounds(plan->filter, by_slot);
    *rest = result == MATCHES_SOME ? plan->filter : predicate_constant(result == MATCHES_ALL);
    if (result != MATCHES_SOME || plan->filter->child_count == 0 ||
        plan->memory.size > MOST_PLAN_MEMORY)
        return LKS_OK;
    return predicate_simplify(plan->filter, by_slot, &plan->memory, rest, error);
}

/* Judges each stretch of rows in which no column turns a page. */
static lks_status sweep(group_plan *plan, paged_column *columns, size_t count, bounds *by_slot,
                        lks_error *error)
{
    uint64_t row_count = plan->spans->end;
    plan->span_count = 0;
    for (uint64_t row = 0, end; row < row_count; row = end) {
        end = row_count;
        for (paged_column *column = columns; column < columns + count; column++) {
            if (column->page[1].first_row == row) {
                column->page++;
                column->known++;
            }
            by_slot[column->slot] = *column->known;
            end = MIN(end, column->page[1].first_row);
        }
        candidate_rows span = {row, end, NULL};
        TRY(find_undecided(plan, by_slot, &span.filter, error));
        candidate_rows *last = plan->span_count > 0 ? &plan->spans[plan->span_count - 1] : NULL;
        if (span.filter->kind == PREDICATE_FALSE)
            continue;
        if (last && are_same_filter(last->filter, span.filter))
            span.filter = last->filter;
        if (last && last->end == row && last->filter == span.filter)
            last->end = end;
        else
            TRY_PUSH(&plan->memory, plan->spans, plan->span_count, span, error);
    }
    return LKS_OK;
}

static void count_skipped(const group_plan *plan, uint64_t row_count, lks_stats *stats)
{
    lks_amount *skipped = &stats->skipped[LKS_STAGE_PAGE_INDEX];
    for (size_t part = 0; part < plan->file->layout->part_count; part++) {
        const page_table *table = &plan->tables[part];
        stats->total.pages += table->count;
        for (const page_location *page = table->pages;
             table->count > 0 && page < table->pages + table->count; page++) {
            size_t next = group_plan_find(plan, page->first_row);
            if (next == plan->span_count || plan->spans[next].begin >= page[1].first_row) {
                skipped->pages++;
                skipped->bytes += plan->span_count > 0 ? page->bytes.size : 0;
            }
        }
    }
    skipped->rows += row_count - group_plan_count(plan, 0, row_count);
    skipped->row_groups += plan->span_count == 0;
    skipped->bytes += plan->span_count == 0 ? plan->group->stored_size : 0;
}

static lks_status prune(group_plan *plan, prefetch *fetched, bounds *by_slot, arena *memory,
                        lks_stats *stats, lks_error *error)
{
    const predicate *filter = plan->filter;
    uint64_t row_count = plan->spans->end;
    paged_column *columns = ARENA_NEW(memory, paged_column, filter->slot_count);
    TRY_ALLOC(columns, error);
    size_t count = 0;
    for (size_t i = 0; i < filter->slot_count; i++) {
        TRY(load_bounds(plan, fetched, filter->slots[i], memory, &columns[count], error));
        count += columns[count].known != NULL;
    }
    TRY(sweep(plan, columns, count, by_slot, error));
    count_skipped(plan, row_count, stats);
    bool kept_all = plan->span_count == 1 && plan->spans->filter == filter &&
                    plan->spans->end - plan->spans->begin == row_count;
    for (size_t i = 0; kept_all && i < count; i++) {
        const char *why = columns[i].page->first_row == 0
                              ? "has one page per row group"
                              : "is unsorted: every page may hold a match";
        monitor_remark(fetched->watch, LKS_STAGE_PAGE_INDEX, "\"%s\" %s",
                       slot_field(plan->file->setup, columns[i].slot)->name, why);
    }
    return LKS_OK;
}

lks_status prune_by_page_index(group_plan *plan, prefetch *fetched, bounds *by_slot,
                               lks_stats *stats, lks_error *error)
{
    bool has_index = false;
    for (size_t i = 0; i < plan->filter->slot_count; i++) {
        size_t slot = plan->filter->slots[i];
        if (!file_plan_flat_leaf(plan->file, slot))
            continue;
        const column_chunk *chunk = &plan->chunks[plan->file->layout->first_part[slot]];
        if (chunk->column_index.size > 0 || has_bounds_in_headers(plan, chunk))
            has_index = true;
        else
            monitor_remark(fetched->watch, LKS_STAGE_PAGE_INDEX, "\"%s\" has no page index",
                           slot_field(plan->file->setup, slot)->name);
    }
    if (!has_index)
        return LKS_OK;
    TRY(group_plan_load_tables(plan, fetched, 0, true, error));
    arena memory = {0};
    lks_status status = prune(plan, fetched, by_slot, &memory, stats, error);
    arena_free(&memory);
    return status;
}
