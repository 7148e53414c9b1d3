#include "operator/projection.h"

#include "expr/function/calculator.h"
#include "operator/batches.h"

struct projection_plan {
    lks_context *context;
    const bound_expression *const *columns;
    size_t count;
    bool computes;
    bool *is_last_use; /* of each input that is shown as it is, which can then be moved */
};

lks_status projection_plan_new(projection_plan **result, const bound_expression *const *columns,
                               size_t count, lks_context *context, arena *memory, lks_error *error)
{
    size_t inputs = 0;
    for (size_t i = 0; i < count; i++)
        inputs = MAX(inputs, columns[i]->input + 1);
    projection_plan *plan = *result = ARENA_NEW(memory, projection_plan, 1);
    bool *is_last_use = ARENA_NEW(memory, bool, count);
    bool *is_used = ARENA_NEW(memory, bool, inputs);
    if (!plan || !is_last_use || !is_used)
        return FAIL_MEMORY(error);
    *plan = (projection_plan){context, columns, count, false, is_last_use};
    for (size_t i = count; i-- > 0;) {
        plan->computes |= columns[i]->kind != BOUND_INPUT;
        if (columns[i]->kind != BOUND_INPUT)
            continue;
        is_last_use[i] = !is_used[columns[i]->input];
        is_used[columns[i]->input] = true;
    }
    return LKS_OK;
}

static lks_status copy_column(const projection_plan *plan, const vector *from, vector *values,
                              lks_error *error)
{
    TRY(vector_init(values, from->field, plan->context, error));
    return vector_append_range(values, from, 0, from->length, error);
}

static lks_status compute_column(const projection_plan *plan, calculator *state, size_t index,
                                 vector *values, lks_error *error)
{
    operand result = {0};
    lks_status status = calculate_column(state, plan->columns[index], false, &result, error);
    if (status == LKS_OK && result.values == &result.owned)
        *values = vector_take(&result.owned);
    else if (status == LKS_OK)
        status = copy_column(plan, result.values, values, error);
    operand_free(&result);
    if (status == LKS_OK)
        vector_shrink(values);
    return status;
}

static lks_status make_columns(const projection_plan *plan, calculator **state, batch *from,
                               batch *rows, lks_error *error)
{
    TRY(batch_allocate(rows, plan->count, error));
    if (plan->computes) {
        TRY(calculator_new(state, plan->context, error));
        calculator_start_batch(*state, from);
    }
    for (size_t i = 0; plan->computes && i < plan->count; i++) {
        if (plan->columns[i]->kind != BOUND_INPUT)
            TRY(compute_column(plan, *state, i, &rows->columns[i], error));
    }
    for (size_t i = 0; i < plan->count; i++) {
        size_t input = plan->columns[i]->input;
        if (plan->is_last_use[i])
            rows->columns[i] = vector_take(&from->columns[input]);
        else if (plan->columns[i]->kind == BOUND_INPUT)
            TRY(copy_column(plan, &from->columns[input], &rows->columns[i], error));
    }
    return LKS_OK;
}

lks_status project_batch(void *plan, batch *rows, lks_error *error)
{
    batch from = *rows;
    calculator *state = NULL;
    rows->columns = NULL;
    rows->column_count = 0;
    lks_status status = make_columns(plan, &state, &from, rows, error);
    calculator_free(state);
    batch_free(&from);
    return status;
}
