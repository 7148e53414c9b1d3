#include "scan/file_plan.h"

typedef struct summarized_file {
    row_group_summary *groups;
    size_t count;
} summarized_file;

typedef struct summary_pass {
    scan_setup setup;
    summarized_file *files;
    arena *memory_by_worker;
} summary_pass;

static lks_status describe_group(const file_plan *plan, const kept_group *group, arena *memory,
                                 row_group_summary *result, lks_error *error)
{
    const scan_request *request = &plan->setup->request;
    bounds *outputs = ARENA_NEW(memory, bounds, request->output_count);
    TRY_ALLOC(outputs, error);
    for (size_t i = 0; i < request->output_count; i++) {
        TRY(file_plan_bounds(plan, group->index, request->outputs[i].slot, memory, &outputs[i],
                             error));
        if (file_plan_flat_leaf(plan, request->outputs[i].slot) &&
            !stage_is_on(plan->setup, LKS_STAGE_STATISTICS))
            outputs[i] = bounds_unknown();
        TRY(value_keep(&outputs[i].min, memory, error));
        TRY(value_keep(&outputs[i].max, memory, error));
    }
    row_range rows = group->rows;
    const row_ranges *only_rows = plan->file->only_rows;
    bool is_whole = row_ranges_count_within(&plan->deleted, rows.begin, rows.end) == 0 &&
                    (!only_rows || row_ranges_count_within(only_rows, rows.begin, rows.end) ==
                                       rows.end - rows.begin);
    *result = (row_group_summary){plan->index,
                                  group->index,
                                  rows,
                                  group->stored_size,
                                  is_whole && group->filter->kind == PREDICATE_TRUE,
                                  outputs};
    return LKS_OK;
}

static lks_status summarize_file(void *argument, size_t index, size_t worker, lks_error *error)
{
    summary_pass *state = argument;
    arena *memory = &state->memory_by_worker[worker];
    lks_stats stats = {0};
    file_plan *plan;
    TRY(file_plan_new(&state->setup, index, &stats, &plan, error));
    monitor_add(state->setup.request.watch, &stats);
    row_group_summary *groups = ARENA_NEW(memory, row_group_summary, plan->group_count);
    lks_status status = groups ? LKS_OK : FAIL_MEMORY(error);
    for (size_t i = 0; i < plan->group_count && status == LKS_OK; i++)
        status = describe_group(plan, &plan->groups[i], memory, &groups[i], error);
    state->files[index] = (summarized_file){groups, plan->group_count};
    status = file_plan_blame(plan, status, error);
    shared_release(&plan->head);
    return status;
}

static lks_status summarize_files(summary_pass *state, arena *memory, row_group_summary **groups,
                                  size_t *count, lks_error *error)
{
    const scan_request *request = &state->setup.request;
    size_t width = scan_width(&request->source);
    TRY_ALLOC(state->files = ARENA_NEW(&state->setup.memory, summarized_file, request->file_count),
              error);
    TRY_ALLOC(state->memory_by_worker = ARENA_NEW(&state->setup.memory, arena, width), error);
    lks_status status = parallel_for(request->source.context->threads, request->file_count, width,
                                     summarize_file, state, request->watch, error);
    for (size_t worker = 0; worker < width; worker++)
        arena_absorb(memory, &state->memory_by_worker[worker]);
    TRY(status);

    size_t total = 0;
    for (size_t i = 0; i < request->file_count; i++)
        total += state->files[i].count;
    TRY_ALLOC(*groups = ARENA_NEW(memory, row_group_summary, total), error);
    for (size_t i = 0; i < request->file_count; i++) {
        memcpy(*groups + *count, state->files[i].groups, state->files[i].count * sizeof **groups);
        *count += state->files[i].count;
    }
    return LKS_OK;
}

lks_status scan_summarize_row_groups(const scan_request *request, arena *memory,
                                     row_group_summary **groups, size_t *count, lks_error *error)
{
    summary_pass state;
    *count = 0;
    lks_status status = scan_setup_init(&state.setup, request, error);
    if (status == LKS_OK)
        status = summarize_files(&state, memory, groups, count, error);
    scan_setup_destroy(&state.setup);
    return status;
}
