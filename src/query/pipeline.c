#include "operator/aggregate/first_groups.h"
#include "operator/even_batches.h"
#include "operator/projection.h"
#include "operator/sort/sort.h"
#include "operator/sort/top.h"
#include "query/plan.h"

static bool picks_last(const query_run *run)
{
    return run->pick == LKS_PICK_LAST || run->pick == LKS_PICK_LAST_OR_NONE;
}

/* The rows up to the limit, those that the offset skips included. */
static uint64_t rows_needed(const query_spec *spec)
{
    uint64_t rows;
    return ADD_OVERFLOWS(spec->limit, spec->offset, &rows) ? NO_LIMIT : rows;
}

/* Whether the scan itself can apply the offset and limit. */
static bool scan_slices(const query_shape *shape)
{
    return !shape->is_grouped && !shape->order_count && !shape->drops_repeats;
}

bool query_run_is_plain(const query_run *run)
{
    return scan_slices(&run->shape) && !run->pick;
}

static lks_status choose_files_again(void *argument, const predicate *filter,
                                     const scan_file **files, size_t *count, lks_error *error)
{
    query_run *run = argument;
    snapshot *state = run->chosen.state;
    const file_choice choice = {.filter = filter,
                                .columns = &run->shape.columns,
                                .disabled_stages = run->spec.disabled_stages};
    file_list list;
    TRY(state->operations->choose_files(state, &choice, &run->memory, &list, error));
    *files = list.items;
    *count = list.count;
    return LKS_OK;
}

static lks_status narrow(query_run *run, top_spec top, lks_error *error)
{
    top.choose_files = run->chosen.state->prunes_by_bounds ? choose_files_again : NULL;
    top.argument = run;
    return narrow_to_top(&run->request, &top, &run->setting, error);
}

/* A lone minimum or maximum is a top row. Finding that is quicker when a filter keeps row groups'
 * bounds from giving it, or when it saves reading footers. */
static lks_status narrow_to_extreme(query_run *run, lks_error *error)
{
    const aggregation *grouping = &run->shape.grouping;
    bool is_costly = run->request.filter || run->chosen.state->prunes_by_bounds;
    if (grouping->key_count || grouping->aggregate_count != 1 || !is_costly ||
        (grouping->aggregates->function != AGGREGATE_MIN &&
         grouping->aggregates->function != AGGREGATE_MAX))
        return LKS_OK;
    sort_key key = {.descending = grouping->aggregates->function == AGGREGATE_MAX};
    return narrow(run, (top_spec){{&key, 1}, &grouping->aggregates->input, .count = 1}, error);
}

static lks_status start_groups(query_run *run, lks_error *error)
{
    const query_shape *shape = &run->shape;
    TRY(narrow_to_extreme(run, error));
    if (!shape->having && !shape->drops_repeats && run->spec.order_by.count == 0)
        TRY(narrow_to_first_groups(&run->request, &shape->grouping, rows_needed(&run->spec),
                                   &run->setting, error));
    TRY(aggregate_scan(&run->source, &shape->grouping, &run->request, &run->setting, error));
    if (shape->having)
        TRY(source_filter(&run->source, shape->having, &run->setting, error));
    return source_project(&run->source, shape->terms, shape->term_count, &run->setting, error);
}

static bool terms_are_outputs(const query_shape *shape)
{
    for (size_t i = 0; i < shape->term_count; i++) {
        if (shape->terms[i]->kind != BOUND_INPUT || shape->terms[i]->input != i)
            return false;
    }
    return shape->term_count == shape->output_count;
}

/* The scan's own threads work out the terms, unless its rows must first be joined to their keys. */
static lks_status open_scan(query_run *run, lks_error *error)
{
    const query_shape *shape = &run->shape;
    scan_request request = run->request;
    bool projects = !terms_are_outputs(shape);
    if (projects && !run->source) {
        projection_plan *plan;
        TRY(projection_plan_new(&plan, shape->terms, shape->term_count, run->setting.context,
                                &run->memory, error));
        request.finish = project_batch;
        request.finish_argument = plan;
    }
    TRY(scan_source_open(&run->scanned, &request, error));
    *(run->source ? &run->source->input : &run->source) = &run->scanned.source;
    if (!projects || request.finish)
        return LKS_OK;
    return source_project(&run->source, shape->terms, shape->term_count, &run->setting, error);
}

static lks_status start_rows(query_run *run, lks_error *error)
{
    const query_shape *shape = &run->shape;
    top_spec top = {{shape->order, shape->order_count},
                    shape->terms,
                    .count = rows_needed(&run->spec),
                    .joiner = &run->source};
    if (picks_last(run) && top.count == NO_LIMIT && run->spec.offset == 0) {
        top.count = 1;
        top.from_end = true;
    }
    if (!shape->drops_repeats && (shape->order_count || top.from_end))
        TRY(narrow(run, top, error));
    if (scan_slices(shape)) {
        run->request.offset = run->spec.offset;
        run->request.limit = run->spec.limit;
    }
    return open_scan(run, error);
}

static lks_status drop_sort_keys(query_run *run, lks_error *error)
{
    const query_shape *shape = &run->shape;
    if (shape->shown_count == shape->term_count)
        return LKS_OK;
    if (shape->order_count && shape->shown_count)
        source_sort_hide(run->source, shape->term_count - shape->shown_count);
    const bound_expression **shown =
        ARENA_NEW(&run->memory, const bound_expression *, shape->shown_count);
    TRY_ALLOC(shown, error);
    for (size_t i = 0; i < shape->shown_count; i++)
        TRY_ALLOC(shown[i] = bound_input(i, shape->terms[i]->type, &run->memory), error);
    return source_project(&run->source, shown, shape->shown_count, &run->setting, error);
}

static lks_status nothing_next(row_source *self, batch *rows, lks_error *error)
{
    (void)self;
    (void)rows;
    (void)error;
    return LKS_OK;
}

static lks_status start_result(query_run *run, lks_error *error)
{
    const query_shape *shape = &run->shape;
    const operator_setting *setting = &run->setting;
    if (run->spec.limit == 0) {
        run->scanned.source.next = nothing_next;
        run->source = &run->scanned.source;
        return LKS_OK;
    }
    TRY(shape->is_grouped ? start_groups(run, error) : start_rows(run, error));
    if (shape->order_count)
        TRY(source_sort(&run->source, (row_order){shape->order, shape->order_count},
                        shape->drops_repeats ? NO_LIMIT : rows_needed(&run->spec), setting, error));
    TRY(drop_sort_keys(run, error));
    if (shape->drops_repeats)
        TRY(source_distinct(&run->source, setting, error));
    if (!scan_slices(shape))
        TRY(source_slice(&run->source, run->spec.offset, run->spec.limit, setting, error));
    if (shape->picks)
        TRY(source_project(&run->source, shape->picks, shape->result.child_count, setting, error));
    return LKS_OK;
}

lks_status pipeline_start(query_run *run, lks_error *error)
{
    TRY(start_result(run, error));
    if (run->is_stream && run->spec.batch_rows && !run->pick)
        TRY(source_even_batches(&run->source, run->spec.batch_rows, &run->scanned.is_ready,
                                &run->setting, error));
    return run->pick ? source_pick(&run->source, run->pick, &run->setting, error) : LKS_OK;
}
