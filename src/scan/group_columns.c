#include "scan/group_columns.h"

#include "column/variant_convert.h"

#include <assert.h>
#include <stdlib.h>

/* A local file's pages are best read just before they are decoded, unless they are tiny. */
#define LOCAL_PREFETCH (256 * KIB)
#define LOCAL_PREFETCH_PER_CHUNK (8 * KIB)
#define WORTH_SHARING (256 * KIB)

static lks_status init_staged(group_columns *columns, size_t slot, arena *memory, lks_error *error)
{
    const file_plan *file = columns->plan->file;
    const field *staged = file->layout->by_slot[slot].staged;
    if (!staged)
        return LKS_OK;
    if (!columns->staged)
        TRY_ALLOC(columns->staged = ARENA_NEW(memory, vector, file->setup->slot_count), error);
    return vector_init(&columns->staged[slot], staged, file->setup->request.source.context, error);
}

/* The vector that a slot's leaves build, on the way to `values`. */
static vector *built_vector(const group_columns *columns, size_t slot, vector *values)
{
    return columns->staged && columns->staged[slot].field ? &columns->staged[slot] : values;
}

lks_status group_columns_init(group_columns *columns, const group_plan *plan, row_range morsel,
                              prefetch *fetched, arena *memory, lks_error *error)
{
    const file_layout *layout = plan->file->layout;
    *columns = (group_columns){.plan = plan, .fetched = fetched};
    if (!plan->chunks)
        return LKS_OK;
    TRY_ALLOC(columns->leaves = ARENA_NEW(memory, leaf_reader, layout->part_count), error);
    for (size_t slot = 0; slot < plan->file->setup->slot_count; slot++) {
        TRY(init_staged(columns, slot, memory, error));
        for (size_t i = 0, part = layout->first_part[slot]; part < layout->first_part[slot + 1];
             i++, part++) {
            leaf_reader *leaf = &columns->leaves[part];
            if (!plan->chunks[part].leaf)
                continue;
            leaf_reader_init(leaf, &layout->by_slot[slot].leaves[i], fetched, &plan->chunks[part],
                             &plan->tables[part]);
            leaf->pages.shared_pages = plan->shared_pages;
            leaf->pages.morsel = morsel;
        }
    }
    return LKS_OK;
}

void group_columns_free(group_columns *columns)
{
    for (size_t part = 0; columns->leaves && part < columns->plan->file->layout->part_count; part++)
        leaf_reader_free(&columns->leaves[part]);
    for (size_t slot = 0; columns->staged && slot < columns->plan->file->setup->slot_count; slot++)
        vector_free(&columns->staged[slot]);
    columns->leaves = NULL;
    columns->staged = NULL;
}

static lks_status append_row_numbers(const group_plan *plan, const row_request *rows,
                                     vector *values, lks_error *error)
{
    TRY(vector_reserve(values, rows->rows.count, error));
    uint64_t *numbers = (uint64_t *)values->values.data + values->length;
    for (size_t i = 0; i < rows->rows.count; i++)
        numbers[i] = plan->group->rows.begin + rows->first_row + selected(&rows->rows, i);
    return vector_commit(values, rows->rows.count, NULL, 0, error);
}

static lks_status append_constant(const value *constant, size_t count, bool allow_codes,
                                  lks_context *context, vector *values, lks_error *error)
{
    if (allow_codes && values->length == 0 && !values->dictionary && constant->kind != VALUE_NULL) {
        TRY(dictionary_new(&values->dictionary, values->field, context, error));
        TRY(vector_append_repeated(&values->dictionary->entries, constant, 1, error));
    }
    if (!values->dictionary)
        return vector_append_repeated(values, constant, count, error);
    TRY(vector_reserve(values, count, error));
    memset(vector_codes(values) + values->length, 0, count * sizeof(uint32_t));
    return vector_commit(values, count, NULL, 0, error);
}

static lks_status complete_staged(const projection *stored, vector *staged, size_t rows,
                                  vector *values, lks_error *error)
{
    TRY(projection_complete(stored, staged, rows, error));
    TRY(stored->absent.is_valid
            ? vector_append_nested(values, &stored->absent, rows, staged, 0, error)
            : variant_convert(values, staged, variant_unshred, error));
    vector_clear(staged);
    return LKS_OK;
}

/* Does what is left once a slot's leaves are read. `values` had `length` rows before. */
static lks_status complete_slot(const group_columns *columns, size_t slot, const row_request *rows,
                                bool allow_codes, size_t length, vector *values, lks_error *error)
{
    const file_plan *file = columns->plan->file;
    const projection *stored = &file->layout->by_slot[slot];
    if (stored->target && (stored->leaf_count > 0 || type_is_nested(stored->target->type))) {
        vector *built = built_vector(columns, slot, values);
        lks_status status =
            built == values ? projection_complete(stored, values, length + rows->rows.count, error)
                            : complete_staged(stored, built, rows->rows.count, values, error);
        return status == LKS_OK
                   ? LKS_OK
                   : error_prefix(error, status, "column \"%s\"", stored->target->name);
    }
    if (values->field->origin == ORIGIN_ROW_NUMBER)
        return append_row_numbers(columns->plan, rows, values, error);
    return append_constant(&file->constants[slot].min, rows->rows.count, allow_codes,
                           file->setup->request.source.context, values, error);
}

lks_status group_columns_read(group_columns *columns, size_t slot, const row_request *rows,
                              bool allow_codes, workspace *scratch, vector *values,
                              lks_error *error)
{
    assert(slot < columns->plan->file->setup->slot_count);
    const size_t *first_part = columns->plan->file->layout->first_part;
    size_t length = values->length;
    for (size_t part = first_part[slot]; part < first_part[slot + 1]; part++)
        TRY(leaf_read(&columns->leaves[part], rows,
                      (read_options){allow_codes, false, columns->size_limit}, scratch,
                      built_vector(columns, slot, values), error));
    return complete_slot(columns, slot, rows, allow_codes, length, values, error);
}

typedef struct leaf_task {
    uint64_t effort;
    size_t part, output;
    vector *values;
} leaf_task;

typedef struct output_reading {
    group_columns *columns;
    const leaf_task *tasks;
    const row_request *rows;
    bool is_last;
    workspace *scratch;
    batch *result;
} output_reading;

static lks_status read_leaf(void *argument, size_t index, size_t worker, lks_error *error)
{
    const output_reading *call = argument;
    scan_setup *setup = call->columns->plan->file->setup;
    const leaf_task *scan_task = &call->tasks[index];
    leaf_reader *leaf = &call->columns->leaves[scan_task->part];
    read_options options = {setup->request.outputs[scan_task->output].allow_codes, call->is_last,
                            call->columns->size_limit};
    workspace *scratch = call->scratch;
    if (worker > 0)
        TRY(scan_setup_borrow(setup, &scratch, error));
    lks_status status = leaf_read(leaf, call->rows, options, scratch, scan_task->values, error);
    if (call->is_last) {
        page_cursor_retire(&leaf->pages, scratch);
        leaf_reader_free(leaf);
    }
    if (worker > 0)
        scan_setup_give_back(setup, scratch);
    return status;
}

static int by_falling_effort(const void *a, const void *b)
{
    const leaf_task *left = a;
    const leaf_task *right = b;
    return left->effort != right->effort
               ? (left->effort < right->effort) - (left->effort > right->effort)
               : (left->part > right->part) - (left->part < right->part);
}

static lks_status read_leaves(output_reading *call, const size_t *slots, size_t count,
                              leaf_task *tasks, lks_error *error)
{
    const group_plan *plan = call->columns->plan;
    const scan_setup *setup = plan->file->setup;
    const size_t *first_part = plan->file->layout->first_part;
    const lks_context *context = setup->request.source.context;
    size_t task_count = 0;
    uint64_t effort = 0;
    for (size_t i = 0; i < count; i++) {
        size_t output = setup->output_of[slots[i]];
        vector *values = built_vector(call->columns, slots[i], &call->result->columns[output]);
        for (size_t part = first_part[slots[i]]; part < first_part[slots[i] + 1]; part++) {
            tasks[task_count] =
                (leaf_task){plan->chunks[part].uncompressed_size, part, output, values};
            effort += tasks[task_count++].effort;
        }
    }
    size_t width = effort >= WORTH_SHARING ? context->thread_count : 1;
    if (width > 1)
        qsort(tasks, task_count, sizeof *tasks, by_falling_effort);
    call->tasks = tasks;
    return parallel_for(context->threads, task_count, width, read_leaf, call, NULL, error);
}

lks_status group_columns_read_outputs(group_columns *columns, const size_t *slots, size_t count,
                                      const row_request *rows, bool is_last, workspace *scratch,
                                      batch *result, lks_error *error)
{
    const file_plan *file = columns->plan->file;
    leaf_task *tasks = malloc((file->layout->part_count + 1) * sizeof *tasks);
    TRY_ALLOC(tasks, error);
    output_reading call = {columns, NULL, rows, is_last, scratch, result};
    lks_status status = read_leaves(&call, slots, count, tasks, error);
    free(tasks);
    for (size_t i = 0; i < count && status == LKS_OK; i++) {
        size_t output = file->setup->output_of[slots[i]];
        status =
            complete_slot(columns, slots[i], rows, file->setup->request.outputs[output].allow_codes,
                          result->row_count, &result->columns[output], error);
    }
    return status;
}

lks_status group_columns_want(group_columns *columns, size_t slot, const row_request *rows,
                              lks_error *error)
{
    const group_plan *plan = columns->plan;
    const size_t *first_part = plan->file->layout->first_part;
    for (size_t part = first_part[slot]; part < first_part[slot + 1]; part++)
        TRY(page_cursor_want(&columns->leaves[part].pages, columns->fetched, rows, error));
    return LKS_OK;
}

lks_status group_columns_fetch(group_columns *columns, lks_error *error)
{
    prefetch *fetched = columns->fetched;
    if (fetched->wanted_count == 0)
        return LKS_OK;
    const file_plan *file = columns->plan->file;
    size_t most = memory_budget(fetched->pool) / 8;
    if (!file->setup->costs.has_latency)
        most = MAX(LOCAL_PREFETCH, MIN(file->layout->part_count * LOCAL_PREFETCH_PER_CHUNK,
                                       file->setup->batch_size));
    if (fetched->wanted_size > most)
        prefetch_cancel(fetched);
    return prefetch_run(fetched, error);
}
