#include "scan/setup.h"

#include <assert.h>
#include <stdlib.h>

#define LARGEST_BATCH (16 * MIB)

lks_status scan_setup_init(scan_setup *setup, const scan_request *request, lks_error *error)
{
    static const predicate every_row = {.kind = PREDICATE_TRUE, .is_pure = true};
    static const column_set no_columns = {0};
    const lks_context *context = request->source.context;
    *setup = (scan_setup){.request = *request,
                          .costs = request->source.store->costs,
                          .batch_size = MIN(LARGEST_BATCH, memory_budget(context->memory) / 16 /
                                                               context->thread_count)};
    mutex_init(&setup->lock);
    setup->request.filter = request->filter ? request->filter : &every_row;
    setup->request.columns = request->columns ? request->columns : &no_columns;
    setup->slot_count = setup->request.columns->count;
    TRY_ALLOC(setup->output_of = ARENA_NEW(&setup->memory, size_t, setup->slot_count), error);
    for (size_t slot = 0; slot < setup->slot_count; slot++)
        setup->output_of[slot] = NOT_OUTPUT;
    for (size_t i = request->output_count; i-- > 0;) {
        assert(request->outputs[i].slot < setup->slot_count);
        setup->output_of[request->outputs[i].slot] = i;
        setup->allows_codes |= request->outputs[i].allow_codes;
    }
    return LKS_OK;
}

void scan_setup_destroy(scan_setup *setup)
{
    for (size_t i = 0; i < RECENT_LAYOUTS && setup->recent[i]; i++)
        shared_release(&setup->recent[i]->head);
    while (setup->spare_workspaces) {
        workspace *scratch = setup->spare_workspaces;
        setup->spare_workspaces = scratch->next_spare;
        workspace_free(scratch);
    }
    arena_free(&setup->memory);
    mutex_destroy(&setup->lock);
}

static void destroy_layout(shared *head)
{
    file_layout *layout = CONTAINER_OF(head, file_layout, head);
    shared_release(&layout->schema->head);
    arena_free(&layout->memory);
    free(layout);
}

static lks_status project_slots(const scan_setup *setup, const field_rules *rules,
                                file_layout *layout, lks_error *error)
{
    const scan_request *request = &setup->request;
    projector finder = {.schema = layout->schema,
                        .table_schema = request->schema,
                        .match_by_id = request->source.matching == MATCH_BY_ID,
                        .memory = &layout->memory,
                        .rules = rules};
    bool *is_filtered = ARENA_NEW(&layout->memory, bool, setup->slot_count);
    TRY_ALLOC(is_filtered, error);
    TRY_ALLOC(layout->by_slot = ARENA_NEW(&layout->memory, projection, setup->slot_count), error);
    TRY_ALLOC(layout->first_part = ARENA_NEW(&layout->memory, size_t, setup->slot_count + 1),
              error);
    for (size_t i = 0; i < request->filter->slot_count; i++)
        is_filtered[request->filter->slots[i]] = true;
    for (size_t slot = 0; slot < setup->slot_count; slot++) {
        const column_ref *column = &request->columns->items[slot];
        if (column->path[0]->origin == ORIGIN_DATA &&
            (is_filtered[slot] || setup->output_of[slot] != NOT_OUTPUT))
            TRY(project_column(&finder, column, &layout->by_slot[slot], error));
        layout->part_count += layout->by_slot[slot].leaf_count;
        layout->first_part[slot + 1] = layout->part_count;
    }
    return LKS_OK;
}

static file_layout *find_recent(scan_setup *setup, const parquet_schema *schema)
{
    file_layout *layout = NULL;
    mutex_lock(&setup->lock);
    for (size_t i = 0; i < RECENT_LAYOUTS && setup->recent[i] && !layout; i++)
        layout = setup->recent[i]->schema == schema ? setup->recent[i] : NULL;
    if (layout)
        shared_retain(&layout->head);
    mutex_unlock(&setup->lock);
    return layout;
}

static void add_recent(scan_setup *setup, file_layout *layout)
{
    shared_retain(&layout->head);
    mutex_lock(&setup->lock);
    file_layout **place = &setup->recent[setup->layouts_made++ % RECENT_LAYOUTS];
    file_layout *replaced = *place;
    *place = layout;
    mutex_unlock(&setup->lock);
    if (replaced)
        shared_release(&replaced->head);
}

lks_status scan_setup_layout(scan_setup *setup, parquet_schema *schema, const field_rules *rules,
                             file_layout **layout, lks_error *error)
{
    bool is_shared = rules == setup->request.source.rules;
    *layout = is_shared ? find_recent(setup, schema) : NULL;
    if (*layout)
        return LKS_OK;
    file_layout *made = calloc(1, sizeof *made);
    TRY_ALLOC(made, error);
    shared_init(&made->head, destroy_layout);
    shared_retain(&schema->head);
    made->schema = schema;
    lks_status status = project_slots(setup, rules, made, error);
    if (status != LKS_OK) {
        destroy_layout(&made->head);
        return status;
    }
    if (is_shared)
        add_recent(setup, made);
    *layout = made;
    return LKS_OK;
}

lks_status scan_setup_borrow(scan_setup *setup, workspace **scratch, lks_error *error)
{
    mutex_lock(&setup->lock);
    *scratch = setup->spare_workspaces;
    if (*scratch)
        setup->spare_workspaces = (*scratch)->next_spare;
    mutex_unlock(&setup->lock);
    return *scratch ? LKS_OK : workspace_new(scratch, setup->request.source.context, error);
}

void scan_setup_give_back(scan_setup *setup, workspace *scratch)
{
    if (scratch->pages_read > 0)
        monitor_add(setup->request.watch, &(lks_stats){.pages_read = scratch->pages_read});
    scratch->pages_read = 0;
    mutex_lock(&setup->lock);
    scratch->next_spare = setup->spare_workspaces;
    setup->spare_workspaces = scratch;
    mutex_unlock(&setup->lock);
}
