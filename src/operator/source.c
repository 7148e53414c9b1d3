#include "operator/source.h"

#include "expr/function/calculator.h"
#include "operator/aggregate/grouper.h"
#include "operator/batches.h"
#include "operator/projection.h"

void source_close(row_source *source)
{
    for (; source; source = source->input) {
        if (source->close)
            source->close(source);
    }
}

static lks_status pull(row_source *self, batch *rows, lks_error *error)
{
    batch_free(rows);
    return self->input->next(self->input, rows, error);
}

static lks_status scan_source_next(row_source *self, batch *rows, lks_error *error)
{
    scan_source *state = CONTAINER_OF(self, scan_source, source);
    state->is_ready = true;
    if (!state->on_ready)
        return scan_next(state->running, rows, error);
    return scan_try_next(state->running, rows, &state->is_ready, state->on_ready, state->argument,
                         error);
}

static void scan_source_close(row_source *self)
{
    scan_close(CONTAINER_OF(self, scan_source, source)->running);
}

lks_status scan_source_open(scan_source *result, const scan_request *request, lks_error *error)
{
    *result = (scan_source){.source = {.next = scan_source_next, .close = scan_source_close}};
    return scan_open(&result->running, request, error);
}

typedef struct projecting_source {
    row_source source;
    projection_plan *plan;
} projecting_source;

static lks_status projector_next(row_source *self, batch *rows, lks_error *error)
{
    TRY(pull(self, rows, error));
    return rows->row_count
               ? project_batch(CONTAINER_OF(self, projecting_source, source)->plan, rows, error)
               : LKS_OK;
}

lks_status source_project(row_source **source, const bound_expression *const *columns, size_t count,
                          const operator_setting *setting, lks_error *error)
{
    projecting_source *state = ARENA_NEW(setting->memory, projecting_source, 1);
    TRY_ALLOC(state, error);
    TRY(projection_plan_new(&state->plan, columns, count, setting->context, setting->memory,
                            error));
    state->source = (row_source){projector_next, NULL, *source};
    *source = &state->source;
    return LKS_OK;
}

typedef struct filtering_source {
    row_source source;
    lks_context *context;
    const bound_expression *filter;
    calculator *calculator;
    buffer matches, picks;
} filtering_source;

static lks_status keep_matches(filtering_source *state, batch *rows, lks_error *error)
{
    lks_context *context = state->context;
    size_t count = rows->row_count;
    TRY(buffer_reserve(&state->matches, context->memory, bitmap_size(count), 0, error));
    TRY(buffer_reserve(&state->picks, context->memory, count * sizeof(uint32_t), 0, error));
    calculator_start_batch(state->calculator, rows);
    TRY(calculate_matches(state->calculator, state->filter, NULL, true, false, state->matches.data,
                          error));
    uint32_t *picks = (uint32_t *)state->picks.data;
    size_t kept = kernels_for(cpu_tier_choose(context->portable_kernels))
                      ->positions(picks, state->matches.data, count, 0);
    return batch_keep_picks(rows, picks, kept, context, error);
}

static lks_status filter_next(row_source *self, batch *rows, lks_error *error)
{
    do {
        TRY(pull(self, rows, error));
        if (rows->row_count == 0)
            break;
        TRY(keep_matches(CONTAINER_OF(self, filtering_source, source), rows, error));
    } while (rows->row_count == 0);
    return LKS_OK;
}

static void filter_close(row_source *self)
{
    filtering_source *state = CONTAINER_OF(self, filtering_source, source);
    calculator_free(state->calculator);
    buffer_free(&state->matches);
    buffer_free(&state->picks);
}

lks_status source_filter(row_source **source, const bound_expression *filter,
                         const operator_setting *setting, lks_error *error)
{
    filtering_source *state = ARENA_NEW(setting->memory, filtering_source, 1);
    TRY_ALLOC(state, error);
    *state = (filtering_source){
        {filter_next, filter_close, *source}, setting->context, .filter = filter};
    TRY(calculator_new(&state->calculator, setting->context, error));
    *source = &state->source;
    return LKS_OK;
}

typedef struct distinct_rows {
    row_source source;
    operator_setting setting;
    grouper *seen;
    const vector **columns;
} distinct_rows;

static lks_status keep_unseen(distinct_rows *state, batch *rows, lks_error *error)
{
    if (!state->columns)
        state->columns = ARENA_NEW(state->setting.memory, const vector *, rows->column_count);
    TRY_ALLOC(state->columns, error);
    for (size_t i = 0; i < rows->column_count; i++)
        state->columns[i] = &rows->columns[i];
    if (!state->seen)
        TRY(grouper_new(&state->seen, state->columns, rows->column_count, state->setting.context,
                        error));
    const batch *keys = grouper_keys(state->seen);
    size_t known = keys->row_count;
    block_groups found;
    for (size_t first = 0; first < rows->row_count; first += BLOCK_ROWS)
        TRY(grouper_assign(state->seen, state->columns, first,
                           MIN(BLOCK_ROWS, rows->row_count - first), &found, error));
    batch_clear(rows);
    return batch_append_range(rows, keys, known, keys->row_count - known, error);
}

static lks_status distinct_next(row_source *self, batch *rows, lks_error *error)
{
    do {
        TRY(blame_groups(pull(self, rows, error), error));
        if (rows->row_count == 0)
            break;
        TRY(blame_groups(keep_unseen(CONTAINER_OF(self, distinct_rows, source), rows, error),
                         error));
    } while (rows->row_count == 0);
    return LKS_OK;
}

static void distinct_close(row_source *self)
{
    grouper_free(CONTAINER_OF(self, distinct_rows, source)->seen);
}

lks_status source_distinct(row_source **source, const operator_setting *setting, lks_error *error)
{
    distinct_rows *state = ARENA_NEW(setting->memory, distinct_rows, 1);
    TRY_ALLOC(state, error);
    *state =
        (distinct_rows){.source = {distinct_next, distinct_close, *source}, .setting = *setting};
    *source = &state->source;
    return LKS_OK;
}

typedef struct slice {
    row_source source;
    lks_context *context;
    uint64_t to_skip, to_give;
} slice;

static lks_status slice_next(row_source *self, batch *rows, lks_error *error)
{
    slice *state = CONTAINER_OF(self, slice, source);
    if (state->to_give == 0)
        return LKS_OK;
    for (;;) {
        TRY(pull(self, rows, error));
        if (rows->row_count == 0)
            return LKS_OK;
        if (rows->row_count > state->to_skip)
            break;
        state->to_skip -= rows->row_count;
    }
    size_t first = state->to_skip, count = MIN(rows->row_count - first, state->to_give);
    state->to_skip = 0;
    state->to_give -= count;
    return batch_keep_range(rows, first, count, state->context, error);
}

lks_status source_slice(row_source **source, uint64_t offset, uint64_t limit,
                        const operator_setting *setting, lks_error *error)
{
    if (offset == 0 && limit == NO_LIMIT)
        return LKS_OK;
    slice *state = ARENA_NEW(setting->memory, slice, 1);
    TRY_ALLOC(state, error);
    *state = (slice){{slice_next, NULL, *source}, setting->context, offset, limit};
    *source = &state->source;
    return LKS_OK;
}

typedef struct picker {
    row_source source;
    lks_context *context;
    lks_pick pick;
    bool is_done;
} picker;

static lks_status keep_last_batch(row_source *input, batch *last, uint64_t *total, lks_error *error)
{
    for (;;) {
        batch rows = {0};
        lks_status status = input->next(input, &rows, error);
        if (status != LKS_OK || rows.row_count == 0) {
            batch_free(&rows);
            return status;
        }
        *total += rows.row_count;
        batch_free(last);
        *last = rows;
    }
}

static lks_status picker_next(row_source *self, batch *rows, lks_error *error)
{
    picker *state = CONTAINER_OF(self, picker, source);
    lks_pick pick = state->pick;
    if (state->is_done)
        return LKS_OK;
    state->is_done = true;
    uint64_t total = 0;
    TRY(keep_last_batch(self->input, rows, &total, error));
    if (total > 1 && (pick == LKS_PICK_SINGLE || pick == LKS_PICK_SINGLE_OR_NONE))
        return FAIL(error, LKS_ERROR_QUERY, "the query has more than one row");
    if (total > 0)
        return batch_keep_range(rows, rows->row_count - 1, 1, state->context, error);
    if (pick == LKS_PICK_FIRST || pick == LKS_PICK_LAST || pick == LKS_PICK_SINGLE)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "the query has no row");
    return LKS_OK;
}

lks_status source_pick(row_source **source, lks_pick pick, const operator_setting *setting,
                       lks_error *error)
{
    picker *state = ARENA_NEW(setting->memory, picker, 1);
    TRY_ALLOC(state, error);
    *state = (picker){{picker_next, NULL, *source}, setting->context, pick, false};
    *source = &state->source;
    return LKS_OK;
}
