/* Running a function's kernel: on the rows, on the one row of constants, or on a dictionary. */
#include "column/value_public.h"
#include "expr/function/calculator_state.h"
#include "expr/function/function.h"
#include "expr/syntax/tree.h"

#include <stdarg.h>

static void add_argument_text(text_builder *text, const kernel_call *call, size_t index, size_t row)
{
    const field *type = call->arguments[index].values->field;
    value scalar =
        type_is_nested(type->type) ? (value){.kind = VALUE_NULL} : value_at(call, index, row);
    lks_value shown;
    if (scalar.kind == VALUE_NULL)
        text_add_string(text, type_is_nested(type->type) ? "..." : "NULL");
    else if (type->type != TYPE_INTERVAL && value_to_public(type, &scalar, &shown))
        text_add_string(text, public_value_excerpt(&shown).text);
    else
        value_add_text(text, type, &scalar);
}

/* Writes the call with the row's values, as `1 // 0` or `chr(-1)`. */
static void add_call_text(text_builder *text, const kernel_call *call, size_t row)
{
    enum { MOST_SHOWN = 4 };
    const bound_expression *node = call->node;
    lks_str name = function_name(node->function);
    if (node->function == &cast_function) {
        text_add_string(text, "convert ");
        add_argument_text(text, call, 0, row);
        text_format(text, " to %s", field_type_name(node->type).text);
        return;
    }
    bool is_infix = node->argument_count == 2 && infix_named(name);
    text_format(text, is_infix ? "work out " : "work out %.*s(", (int)name.size, name.data);
    for (size_t i = 0; i < MIN(node->argument_count, MOST_SHOWN); i++) {
        if (i > 0)
            text_format(text, is_infix ? " %.*s " : ", ", (int)name.size, name.data);
        add_argument_text(text, call, i, row);
    }
    text_add(text, ")", !is_infix);
}

lks_status fail_row(kernel_call *call, size_t row, lks_status status, const char *reason)
{
    if (call->node->is_try || call->is_trial) {
        call->has_failed |= !call->node->is_try;
        give_null(call, row);
        return LKS_OK;
    }
    if (!call->error)
        return status;
    text_builder text = {0};
    add_call_text(&text, call, row);
    error_format(call->error, status, "cannot %s: %s", text_view(&text), reason);
    text_free(&text);
    return expression_blame(call->node->written, status, call->error);
}

lks_status grow_text(kernel_call *call, size_t size)
{
    if (size > MAX_MADE_TEXT - (call->used - call->row_start))
        return expression_blame(call->node->written,
                                FAIL(call->error, LKS_ERROR_LIMIT,
                                     "a string would be longer than %zu MiB", MAX_MADE_TEXT / MIB),
                                call->error);
    return vector_grow_bytes(call->result, call->used, size, call->error);
}

lks_status run_each_row(kernel_call *call, row_kernel kernel)
{
    return for_each_row(call, kernel);
}

/* Fills `call->result`, which is empty, for the rows in `call->active`. */
static lks_status run_kernel(kernel_call *call)
{
    const function *row = call->node->function;
    vector *result = call->result;
    for (size_t i = 0; !row->takes_nulls && i < call->node->argument_count; i++)
        operand_keep_valid(&call->arguments[i], call->active, call->count);
    if (result->kernels->count_bits(call->active, 0, call->count) == 0)
        return vector_append_nulls(result, call->count, call->error);
    TRY(vector_reserve(result, round_up(call->count, 64), call->error));
    if (type_is_variable(result->field->type))
        TRY(vector_grow_bytes(result, 0, 1, call->error));
    lks_status status = row->all_rows ? row->all_rows(call) : run_each_row(call, row->each_row);
    text_free(&call->scratch);
    TRY(status);
    return result->length > 0 ? LKS_OK
                              : vector_commit_valid(result, call->count, call->active, call->error);
}

static lks_status run_on(const calculator *state, kernel_call *call, const uint8_t *needed)
{
    calculator sized = {.context = state->context, .count = call->count};
    buffer active = {0};
    TRY(calculator_bitmap(&sized, needed, &active, call->error));
    call->active = active.data;
    lks_status status = run_kernel(call);
    buffer_free(&active);
    return status;
}

/* An entry that no needed row has must raise no error, so one that fails gives the idea up. */
static lks_status map_entries(const calculator *state, const bound_expression *node,
                              operand *arguments, operand *coded, memo *kept, lks_error *error)
{
    const vector *rows = coded->values;
    shared_release(kept->source ? &kept->source->head : NULL);
    shared_release(kept->mapped ? &kept->mapped->head : NULL);
    kept->source = kept->mapped = NULL;
    TRY(dictionary_new(&kept->mapped, node->type, state->context, error));
    vector *entries = &kept->mapped->entries;
    coded->values = &rows->dictionary->entries;
    kernel_call call = {node, arguments, coded->values->length, .result = entries,
                        .is_trial = true};
    bool has_failed = run_on(state, &call, NULL) != LKS_OK || call.has_failed;
    coded->values = rows;
    shared_retain(&rows->dictionary->head);
    kept->source = rows->dictionary;
    kept->maps_to_nulls = entries->null_count > 0;
    entries->null_count = 0;
    if (has_failed) {
        shared_release(&kept->mapped->head);
        kept->mapped = NULL;
    }
    return LKS_OK;
}

static lks_status share_codes(const calculator *state, const memo *kept, const operand *coded,
                              buffer *valid, vector *result, lks_error *error)
{
    size_t count = state->count;
    shared_retain(&kept->mapped->head);
    result->dictionary = kept->mapped;
    TRY(vector_reserve(result, count, error));
    memcpy(vector_codes(result), vector_codes(coded->values), count * sizeof(uint32_t));
    TRY(calculator_bitmap(state, NULL, valid, error));
    if (kept->maps_to_nulls)
        bitmap_gather(valid->data, 0, kept->mapped->entries.validity.data, 0, vector_codes(result),
                      count);
    operand_keep_valid(coded, valid->data, count);
    return vector_commit_valid(result, count, valid->data, error);
}

/* Leaves the result empty if the dictionary cannot serve. */
static lks_status run_on_entries(calculator *state, const bound_expression *node,
                                 operand *arguments, operand *coded, vector *result,
                                 lks_error *error)
{
    if (type_is_nested(node->type->type) || node->type->type == TYPE_NULL ||
        (node->function->takes_nulls && coded->values->null_count > 0))
        return LKS_OK;
    memo *kept;
    TRY(calculator_memo(state, node, &kept, error));
    if (kept->source != coded->values->dictionary)
        TRY(map_entries(state, node, arguments, coded, kept, error));
    buffer valid = {0};
    lks_status status =
        kept->mapped ? share_codes(state, kept, coded, &valid, result, error) : LKS_OK;
    buffer_free(&valid);
    return status;
}

lks_status calculate_call(calculator *state, const bound_expression *node, operand *arguments,
                          const uint8_t *needed, operand *result, lks_error *error)
{
    operand *varying = NULL;
    size_t varying_count = 0;
    bool are_fixed = true; /* the constants, from one batch to the next */
    for (size_t i = 0; i < node->argument_count; i++) {
        varying = arguments[i].is_constant ? varying : &arguments[i];
        varying_count += !arguments[i].is_constant;
        are_fixed &= !arguments[i].is_constant || node->arguments[i]->kind == BOUND_CONSTANT;
    }
    TRY(operand_start(state, result, node->type, error));
    kernel_call call = {node, arguments, state->count, .result = &result->owned, .error = error};
    if (!varying) {
        result->is_constant = true;
        call.count = 1;
        if (needed && result->owned.kernels->count_bits(needed, 0, state->count) == 0)
            return vector_append_nulls(call.result, 1, error);
        return run_on(state, &call, NULL);
    }
    if (varying_count == 1 && are_fixed && varying->values->dictionary)
        TRY(run_on_entries(state, node, arguments, varying, call.result, error));
    if (call.result->length > 0)
        return LKS_OK;
    for (size_t i = 0; i < node->argument_count; i++)
        TRY(operand_flatten(state, &arguments[i], error));
    return run_on(state, &call, needed);
}
