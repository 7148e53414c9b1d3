#include "scan/file_plan.h"

#include "column/cast.h"
#include "parquet/statistics.h"
#include "parquet/thrift.h"
#include "scan/footers.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

const leaf_projection *file_plan_flat_leaf(const file_plan *plan, size_t slot)
{
    const projection *column = &plan->layout->by_slot[slot];
    bool is_flat =
        column->leaf_count == 1 && !column->staged && !type_is_nested(column->target->type);
    return is_flat && !column->leaves->misfit ? column->leaves : NULL;
}

void bounds_to_target(bounds *known, const parquet_leaf *stored, const leaf_projection *leaf)
{
    if (!leaf->needs_cast)
        return;
    value min = known->min;
    value max = known->max;
    if (min.kind == VALUE_NULL || max.kind == VALUE_NULL ||
        !value_cast(&min, stored->field, leaf->target, &known->min) ||
        !value_cast(&max, stored->field, leaf->target, &known->max)) {
        known->min = known->max = (value){.kind = VALUE_NULL};
        known->min_is_exact = known->max_is_exact = false;
    }
    known->no_nans |= !type_is_float(stored->field->type);
}

lks_status file_plan_bounds(const file_plan *plan, size_t group, size_t slot, arena *memory,
                            bounds *known, lks_error *error)
{
    assert(group < plan->footer->row_group_count && slot < plan->setup->slot_count);
    const leaf_projection *leaf = file_plan_flat_leaf(plan, slot);
    *known = plan->constants[slot];
    if (known->all_nulls)
        known->null_count = (int64_t)plan->footer->row_groups[group].row_count;
    if (!leaf)
        return LKS_OK;
    column_chunk chunk;
    TRY(parquet_footer_chunk(plan->footer, group, leaf->leaf, &chunk, error));
    *known = statistics_bounds(plan->footer, &chunk, &chunk.statistics, chunk.row_count, memory);
    bounds_to_target(known, chunk.leaf, leaf);
    return LKS_OK;
}

static uint64_t stored_size(const file_plan *plan, size_t group)
{
    uint64_t size = 0;
    for (size_t slot = 0; slot < plan->setup->slot_count; slot++) {
        const projection *column = &plan->layout->by_slot[slot];
        for (size_t i = 0; i < column->leaf_count; i++)
            size += parquet_footer_chunk_size(plan->footer, group, column->leaves[i].leaf);
    }
    return size;
}

static void add_group(lks_amount *amount, const kept_group *group)
{
    amount->row_groups++;
    amount->rows += group->rows.end - group->rows.begin;
    amount->bytes += group->stored_size;
}

/* Says why the bounds of a kept row group decided nothing. */
static void explain_bounds(const file_plan *plan, const predicate *filter, const bounds *by_slot,
                           bounds *previous)
{
    monitor *watch = plan->setup->request.watch;
    for (size_t i = 0; i < filter->slot_count; i++) {
        size_t slot = filter->slots[i];
        const bounds *now = &by_slot[slot];
        const char *name = slot_field(plan->setup, slot)->name;
        if (!file_plan_flat_leaf(plan, slot) || now->all_nulls)
            continue;
        if (now->min.kind == VALUE_NULL || now->max.kind == VALUE_NULL)
            monitor_remark(watch, LKS_STAGE_STATISTICS, "\"%s\" has no usable statistics", name);
        else if (previous[slot].max.kind != VALUE_NULL &&
                 value_compare(&now->min, &previous[slot].max) < 0 &&
                 value_compare(&now->max, &previous[slot].min) > 0)
            monitor_remark(watch, LKS_STAGE_STATISTICS,
                           "\"%s\" is unsorted: its row groups overlap", name);
        previous[slot] =
            now->min.kind == VALUE_NULL || now->max.kind == VALUE_NULL ? bounds_unknown() : *now;
    }
}

static lks_status apply_statistics(file_plan *plan, kept_group *group, bounds *by_slot,
                                   lks_error *error)
{
    const predicate *filter = plan->filter;
    monitor *watch = plan->setup->request.watch;
    if (filter->slot_count == 0 || !stage_is_on(plan->setup, LKS_STAGE_STATISTICS))
        return LKS_OK;
    for (size_t i = 0; i < filter->slot_count; i++)
        TRY(file_plan_bounds(plan, group->index, filter->slots[i], &plan->memory,
                             &by_slot[filter->slots[i]], error));
    TRY(predicate_simplify(filter, by_slot, &plan->memory, &group->filter, error));
    if (watch && watch->explaining)
        explain_bounds(plan, group->filter, by_slot, by_slot + plan->setup->slot_count);
    return LKS_OK;
}

static lks_status keep_groups(file_plan *plan, lks_stats *stats, lks_error *error)
{
    const row_ranges *only_rows = plan->file->only_rows;
    lks_stats uncounted;
    if (plan->setup->request.totals_are_counted)
        stats = memset(&uncounted, 0, sizeof uncounted);
    bounds *by_slot = ARENA_NEW(&plan->memory, bounds,
                                plan->filter->slot_count ? 2 * plan->setup->slot_count : 0);
    TRY_ALLOC(by_slot, error);
    for (size_t i = 0; i < plan->footer->row_group_count; i++) {
        const row_group *stored = &plan->footer->row_groups[i];
        kept_group group = {
            i, {stored->first_row, stored->first_row + stored->row_count}, plan->filter, 0};
        size_t next = only_rows ? row_ranges_find(only_rows, group.rows.begin) : 0;
        bool is_wanted = !only_rows ||
                         (next < only_rows->count && only_rows->items[next].begin < group.rows.end);
        if (stored->row_count == 0 || (!is_wanted && plan->setup->request.totals_are_counted))
            continue;
        group.stored_size = stored_size(plan, i);
        add_group(&stats->total, &group);
        if (is_wanted)
            TRY(apply_statistics(plan, &group, by_slot, error));
        if (!is_wanted || group.filter->kind == PREDICATE_FALSE)
            add_group(&stats->skipped[is_wanted ? LKS_STAGE_STATISTICS : LKS_STAGE_VALUE_INDEX],
                      &group);
        else
            TRY_PUSH(&plan->memory, plan->groups, plan->group_count, group, error);
    }
    stats->skipped[LKS_STAGE_STATISTICS].files += plan->group_count == 0;
    return LKS_OK;
}

static bounds bounds_of_absent(const projection *column)
{
    if (!column->absent.is_valid || !type_is_nested(column->target->type))
        return bounds_of_constant(&column->absent.scalar);
    bounds known = bounds_unknown();
    known.no_nulls = true;
    return known;
}

/* The table's rules, or the file's own if it has constants within the structs that are read. */
static lks_status find_rules(file_plan *plan, const field_rules **rules, lks_error *error)
{
    const scan_request *request = &plan->setup->request;
    *rules = request->source.rules;
    field_rules own = {.maps_names = *rules && (*rules)->maps_names, .inherited = *rules};
    const field *previous = NULL;
    for (size_t slot = 0; plan->file->constants && slot < plan->setup->slot_count; slot++) {
        const field *column = request->columns->items[slot].path[0];
        if (column != previous)
            TRY(field_rules_add_constants(&own, column, plan->file->constants, &plan->memory,
                                          error));
        previous = column;
    }
    if (own.count > 0)
        TRY_ALLOC(*rules = arena_copy(&plan->memory, &own, sizeof own), error);
    return LKS_OK;
}

/* A column that the file lacks has one value throughout, which the table may have given already. */
static lks_status apply_layout(file_plan *plan, lks_error *error)
{
    const field_rules *rules;
    TRY(find_rules(plan, &rules, error));
    TRY(scan_setup_layout(plan->setup, plan->footer->schema, rules, &plan->layout, error));
    bool lacks_any = false;
    for (size_t slot = 0; slot < plan->setup->slot_count; slot++) {
        const projection *column = &plan->layout->by_slot[slot];
        bounds *known = &plan->constants[slot];
        if (column->target && column->leaf_count == 0 && !known->all_nulls && !known->no_nulls) {
            *known = bounds_of_absent(column);
            lacks_any = true;
        }
    }
    return lacks_any ? predicate_simplify(plan->filter, plan->constants, &plan->memory,
                                          &plan->filter, error)
                     : LKS_OK;
}

static lks_status load_deletions(file_plan *plan, lks_error *error)
{
    const deletions *deleted = plan->file->deleted;
    if (!deleted || plan->group_count == 0)
        return LKS_OK;
    TRY(deleted->load(deleted, &plan->memory, plan->setup->request.watch, &plan->deleted, error));
    if (plan->deleted.count > 0 &&
        plan->deleted.items[plan->deleted.count - 1].end > plan->footer->row_count)
        return FAIL_CORRUPT(error, "its deletion vector names a row past its %" PRIu64,
                            plan->footer->row_count);
    return LKS_OK;
}

static lks_status apply_constants(file_plan *plan, lks_error *error)
{
    static const predicate every_row = {.kind = PREDICATE_TRUE, .is_pure = true};
    const scan_request *request = &plan->setup->request;
    TRY_ALLOC(plan->constants = ARENA_NEW(&plan->memory, bounds, plan->setup->slot_count), error);
    TRY(scan_file_bounds(&request->source, plan->file, request->columns, &plan->memory,
                         plan->constants, error));
    for (size_t slot = 0; slot < plan->setup->slot_count; slot++) {
        if (slot_field(plan->setup, slot)->origin == ORIGIN_FILE_INDEX)
            plan->constants[slot] =
                bounds_of_constant(&(value){.kind = VALUE_INTEGER, .integer = plan->index});
    }
    plan->filter = plan->file->all_match ? &every_row : request->filter;
    if (plan->filter->slot_count == 0)
        return LKS_OK;
    return predicate_simplify(plan->filter, plan->constants, &plan->memory, &plan->filter, error);
}

static lks_status make_plan(file_plan *plan, lks_stats *stats, lks_error *error)
{
    const scan_request *request = &plan->setup->request;
    TRY(apply_constants(plan, error));
    if (plan->filter->kind == PREDICATE_FALSE && stage_is_on(plan->setup, LKS_STAGE_PARTITIONS))
        return LKS_OK;

    TRY(footer_find(&request->source, plan->file, request->watch, &plan->object, &plan->footer,
                    error));
    lks_status status = apply_layout(plan, error);
    if (status == LKS_OK)
        status = keep_groups(plan, stats, error);
    if (status == LKS_OK)
        status = load_deletions(plan, error);
    return file_plan_blame(plan, status, error);
}

static void destroy_plan(shared *head)
{
    file_plan *plan = CONTAINER_OF(head, file_plan, head);
    store_object_close(&plan->object);
    shared_release(plan->layout ? &plan->layout->head : NULL);
    shared_release(plan->footer ? &plan->footer->head : NULL);
    arena_free(&plan->memory);
    mutex_destroy(&plan->lock);
    free(plan);
}

lks_status file_plan_new(scan_setup *setup, size_t index, lks_stats *stats, file_plan **result,
                         lks_error *error)
{
    file_plan *plan = calloc(1, sizeof *plan);
    TRY_ALLOC(plan, error);
    shared_init(&plan->head, destroy_plan);
    mutex_init(&plan->lock);
    plan->setup = setup;
    plan->index = index;
    plan->file = &setup->request.files[index];
    lks_status status = make_plan(plan, stats, error);
    if (status == LKS_OK)
        *result = plan;
    else
        destroy_plan(&plan->head);
    return status;
}

lks_status file_plan_object(file_plan *plan, const store_object **object, lks_error *error)
{
    lks_status status = LKS_OK;
    mutex_lock(&plan->lock);
    if (!plan->object.store)
        status = footer_open_file(&plan->setup->request.source, plan->file->path, plan->footer,
                                  &plan->object, error);
    mutex_unlock(&plan->lock);
    *object = &plan->object;
    return status;
}

lks_status file_plan_blame(const file_plan *plan, lks_status status, lks_error *error)
{
    const lks_store *store = plan->setup->request.source.store;
    if (status == LKS_OK || status == LKS_ERROR_CANCELLED || status == LKS_ERROR_DEADLINE || !error)
        return status;
    size_t label_size = strlen(store->label);
    size_t path_size = strlen(plan->file->path);
    bool is_named = strncmp(error->message, store->label, label_size) == 0 &&
                    strncmp(error->message + label_size, plan->file->path, path_size) == 0 &&
                    error->message[label_size + path_size] == ':';
    return is_named ? status : store_blame(store, plan->file->path, status, error);
}
