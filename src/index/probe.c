#include "index/probe.h"

#include <stdlib.h>

enum {
    /* When more than one row in so many passes, testing them all is quicker than listing those. */
    ROWS_PER_MATCH = 32,
    FEW_MATCHES = 1024,
    BUDGET_PER_LISTED_ROW = 512 /* a listed row takes about 32 bytes, so a sixteenth in all */
};

static uint64_t most_worth_listing(const probe_set *set, uint64_t rows)
{
    return MIN(MAX(rows / ROWS_PER_MATCH, FEW_MATCHES), set->rows_left);
}

static size_t count_data_leaves(const predicate *node, const column_set *columns)
{
    size_t count = 0;
    for (size_t i = 0; node->kind == PREDICATE_TEST && i < node->slot_count; i++)
        count |= columns->items[node->slots[i]].path[0]->origin == ORIGIN_DATA;
    for (size_t i = 0; i < node->child_count; i++)
        count += count_data_leaves(node->children[i], columns);
    return count;
}

/* An entry for the whole file, from before any row was deleted, serves too. */
static const segment_file *entry_for(const segment *part, const known_files *files, size_t number)
{
    const segment_file *whole = segment_find_file(part, files->identities[number].content);
    if (whole || !files->items[number].deleted)
        return whole;
    return segment_find_file(part, stored_identity(files, number));
}

static bool covers_any(const segment *part, const known_files *files, const bool *covered)
{
    for (size_t i = 0; i < files->count; i++) {
        if (!covered[i] && entry_for(part, files, i))
            return true;
    }
    return false;
}

static lks_status search_segment(probe_set *set, probe *item, const segment *part, bool *covered,
                                 lks_error *error)
{
    const index_scope *scope = set->scope;
    bool only_counts = set->wants_one_count && count_data_leaves(set->filter, set->columns) == 1;
    uint64_t most = only_counts ? 0 : MAX(most_worth_listing(set, part->rows), 1);
    found_rows *by_number = NULL;
    lks_error cause;
    lks_status status = segment_search(scope, set->segments->folder->store, part, item->leaf->test,
                                       most, &by_number, &cause);
    if (status != LKS_OK)
        return ignore_stored_index(scope, status, &cause, error);
    for (size_t i = 0; i < set->files->count; i++) {
        const segment_file *entry = entry_for(part, set->files, i);
        covered[i] |= entry != NULL;
        if (entry && by_number)
            item->stored[i] = &by_number[entry->number];
    }
    if (!by_number)
        monitor_remark(scope->watch, LKS_STAGE_VALUE_INDEX,
                       "so many rows pass the test on \"%s\" that scanning is quicker",
                       item->leaf->test->columns[0]->name);
    return LKS_OK;
}

static void remark_on_coverage(const probe_set *set, const probe *item, const bool *covered)
{
    size_t left = 0;
    for (size_t i = 0; i < set->files->count; i++)
        left += !covered[i] && !resident_index(&item->resident, i);
    const char *cause = "changed or added since it was stored; run lakesift index again";
    if (item->resident.failure.status != LKS_OK)
        cause = item->resident.failure.message;
    else if (item->resident.by_file)
        cause = "the memory budget has no room for more";
    else if (item->resident.collation)
        cause = "a stored index is in byte order, so declare one in memory for this collation";
    if (left > 0)
        monitor_remark(set->scope->watch, LKS_STAGE_VALUE_INDEX,
                       "the index on \"%s\" does not cover %zu of %zu files: %s",
                       item->leaf->test->columns[0]->name, left, set->files->count, cause);
}

static lks_status add_probe(probe_set *set, const predicate *leaf, lks_error *error)
{
    size_t slot = leaf->slots[0];
    column_ref column = set->columns->items[slot];
    const lks_collation *collation;
    if (column.path[0]->origin != ORIGIN_DATA || !file_index_serves(leaf->test, &collation))
        return LKS_OK;
    arena *memory = set->scope->memory;
    bool *is_of_column = ARENA_NEW(memory, bool, set->segments->count);
    TRY_ALLOC(is_of_column, error);
    bool is_stored = false;
    for (size_t i = 0; i < set->segments->count; i++) {
        is_of_column[i] = segment_is_of_column(set->scope, set->segments->folder->store,
                                               set->segments->items[i], column);
        is_stored |= is_of_column[i];
    }
    if (!is_stored && !set->is_declared[slot])
        return LKS_OK;

    bool *covered = ARENA_NEW(memory, bool, set->files->count);
    probe *item = &set->items[set->count++];
    *item = (probe){leaf,
                    ARENA_NEW(memory, const found_rows *, set->files->count),
                    {column, collation, .not_needed = covered}};
    if (!covered || !item->stored)
        return FAIL_MEMORY(error);
    for (size_t i = 0; !collation && i < set->segments->count; i++) {
        const segment *part = set->segments->items[i];
        if (is_of_column[i] && covers_any(part, set->files, covered))
            TRY(search_segment(set, item, part, covered, error));
    }
    if (set->is_declared[slot])
        TRY(resident_set_acquire(&item->resident, set->scope, set->files, error));
    if (set->scope->watch && set->scope->watch->explaining)
        remark_on_coverage(set, item, covered);
    return LKS_OK;
}

static lks_status add_probes(probe_set *set, const predicate *node, lks_error *error)
{
    if (node->kind == PREDICATE_TEST && set->count < MAX_PROBES)
        return add_probe(set, node, error);
    for (size_t i = 0; i < node->child_count; i++)
        TRY(add_probes(set, node->children[i], error));
    return LKS_OK;
}

lks_status probe_set_prepare(probe_set *set, lks_error *error)
{
    set->rows_left =
        memory_budget(set->scope->table->source.context->memory) / BUDGET_PER_LISTED_ROW;
    set->items = ARENA_NEW(set->scope->memory, probe,
                           MIN(count_data_leaves(set->filter, set->columns), MAX_PROBES));
    TRY_ALLOC(set->items, error);
    return add_probes(set, set->filter, error);
}

void probe_set_release(probe_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        resident_set_release(&set->items[i].resident);
    set->count = 0;
}

static int compare_rows(const void *a, const void *b)
{
    return (load_u64(a) > load_u64(b)) - (load_u64(a) < load_u64(b));
}

static lks_status answer_from_memory(probe_set *set, const probe *item, const file_index *index,
                                     bool may_count, file_answer *result, lks_error *error)
{
    const column_test *test = item->leaf->test;
    if (!file_index_is_quicker(index, test))
        return LKS_OK;
    *result = (file_answer){true, true, file_index_find(index, test, NULL, 0), NULL};
    if (may_count || result->count == 0)
        return LKS_OK;
    result->is_known = result->count <= most_worth_listing(set, index->row_count);
    if (!result->is_known) {
        monitor_remark(set->scope->watch, LKS_STAGE_VALUE_INDEX,
                       "so many rows pass the test on \"%s\" that scanning is quicker",
                       test->columns[0]->name);
        return LKS_OK;
    }
    result->rows = ARENA_NEW(set->scope->memory, uint64_t, result->count);
    TRY_ALLOC(result->rows, error);
    file_index_find(index, test, result->rows, result->count);
    return LKS_OK;
}

static lks_status answer_leaf(probe_set *set, const predicate *leaf, size_t file, bool may_count,
                              file_answer *result, lks_error *error)
{
    const probe *item = set->items;
    while (item < set->items + set->count && item->leaf != leaf)
        item++;
    if (item == set->items + set->count)
        return LKS_OK;
    const found_rows *stored = item->stored[file];
    const file_index *index = resident_index(&item->resident, file);
    if (stored)
        *result = (file_answer){may_count || stored->rows || stored->count == 0, true,
                                stored->count, stored->rows};
    else if (index)
        TRY(answer_from_memory(set, item, index, may_count, result, error));
    if (result->rows) {
        qsort(result->rows, result->count, sizeof *result->rows, compare_rows);
        set->rows_left -= MIN(result->count, set->rows_left);
    }
    return LKS_OK;
}

/* Keeps the rows that both have, or else those that either has. */
static lks_status merge_rows(file_answer *all, const file_answer *more, bool both, arena *memory,
                             lks_error *error)
{
    uint64_t *merged = ARENA_NEW(memory, uint64_t, all->count + (both ? 0 : more->count));
    TRY_ALLOC(merged, error);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < all->count || j < more->count;) {
        bool left = i < all->count && (j == more->count || all->rows[i] <= more->rows[j]);
        bool right = j < more->count && (i == all->count || more->rows[j] <= all->rows[i]);
        if (!both || (left && right))
            merged[count++] = left ? all->rows[i] : more->rows[j];
        i += left;
        j += right;
    }
    all->rows = merged;
    all->count = count;
    return LKS_OK;
}

lks_status probe_set_answer(probe_set *set, const predicate *filter, size_t file, bool may_count,
                            file_answer *result, lks_error *error)
{
    *result = (file_answer){.is_exact = true};
    if (filter->kind == PREDICATE_TEST)
        return answer_leaf(set, filter, file, may_count, result, error);
    bool both = filter->kind == PREDICATE_AND;
    for (size_t i = 0; i < filter->child_count; i++) {
        file_answer part;
        TRY(probe_set_answer(set, filter->children[i], file, false, &part, error));
        if (part.is_known ? both && part.count == 0 : !both) {
            *result = part;
            return LKS_OK;
        }
        part.is_exact = result->is_exact = result->is_exact && part.is_known && part.is_exact;
        if (part.is_known && result->is_known)
            TRY(merge_rows(result, &part, both, set->scope->memory, error));
        else if (part.is_known)
            *result = part;
    }
    return LKS_OK;
}
