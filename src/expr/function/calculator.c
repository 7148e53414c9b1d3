#include "expr/function/calculator_state.h"
#include "expr/predicate/predicate.h"

#include <stdlib.h>

lks_status calculator_new(calculator **result, lks_context *context, lks_error *error)
{
    TRY_ALLOC(*result = calloc(1, sizeof **result), error);
    (*result)->context = context;
    return LKS_OK;
}

void calculator_free(calculator *state)
{
    if (!state)
        return;
    for (memo *each = state->memos, *next; each; each = next) {
        next = each->next;
        operand_free(&each->values);
        shared_release(each->source ? &each->source->head : NULL);
        shared_release(each->mapped ? &each->mapped->head : NULL);
        free(each);
    }
    evaluator_free(state->tests);
    free(state);
}

void calculator_start(calculator *state, const vector *const *inputs, size_t count)
{
    state->inputs = inputs;
    state->count = count;
    for (memo *each = state->memos; each; each = each->next)
        operand_free(&each->values);
}

void calculator_start_batch(calculator *state, const batch *rows)
{
    calculator_start(state, NULL, rows->row_count);
    state->columns = rows->columns;
}

lks_status calculator_memo(calculator *state, const bound_expression *node, memo **result,
                           lks_error *error)
{
    memo **link = &state->memos;
    while (*link && (*link)->identity != node->identity)
        link = &(*link)->next;
    if (!*link)
        TRY_ALLOC(*link = calloc(1, sizeof **link), error);
    (*link)->identity = node->identity;
    *result = *link;
    return LKS_OK;
}

lks_status calculator_bitmap(const calculator *state, const uint8_t *model, buffer *bits,
                             lks_error *error)
{
    size_t size = bitmap_size(state->count);
    TRY(buffer_reserve(bits, state->context->memory, size, 0, error));
    if (model)
        memcpy(bits->data, model, size);
    else
        memset(bits->data, UINT8_MAX, size);
    return LKS_OK;
}

lks_status operand_start(const calculator *state, operand *result, const field *type,
                         lks_error *error)
{
    result->values = &result->owned;
    return vector_init(&result->owned, type, state->context, error);
}

lks_status operand_flatten(const calculator *state, operand *result, lks_error *error)
{
    const vector *coded = result->values;
    if (!coded->dictionary)
        return LKS_OK;
    if (coded == &result->owned)
        return vector_flatten(&result->owned, error);
    TRY(operand_start(state, result, coded->field, error));
    return vector_append_range(&result->owned, coded, 0, coded->length, error);
}

static lks_status repeat_row(vector *values, const vector *one, size_t count, lks_error *error)
{
    if (one->null_count > 0)
        return vector_append_nulls(values, count, error);
    if (!type_is_nested(one->field->type)) {
        value only = vector_get(one, 0);
        return vector_append_repeated(values, &only, count, error);
    }
    for (size_t i = 0; i < count; i++)
        TRY(vector_append_range(values, one, 0, 1, error));
    return LKS_OK;
}

/* Gives a constant a row for each. */
static lks_status operand_expand(const calculator *state, operand *result, lks_error *error)
{
    if (!result->is_constant)
        return LKS_OK;
    vector repeated;
    lks_status status = vector_init(&repeated, result->values->field, state->context, error);
    if (status == LKS_OK)
        status = repeat_row(&repeated, result->values, state->count, error);
    operand_free(result);
    *result = (operand){.values = &result->owned, .owned = repeated};
    return status;
}

void operand_keep_valid(const operand *from, uint8_t *bits, size_t count)
{
    if (from->values->null_count == from->values->length)
        memset(bits, 0, bitmap_size(count));
    else if (from->values->null_count > 0)
        bitmap_and(bits, from->values->validity.data, count);
}

lks_status vector_commit_valid(vector *values, size_t count, const uint8_t *valid, lks_error *error)
{
    size_t width = values->dictionary ? sizeof(uint32_t) : field_width(values->field);
    TRY(vector_commit(values, count, valid, 0, error));
    if (values->null_count > 0 && values->field->type == TYPE_BOOL && !values->dictionary)
        bitmap_and(values->values.data, valid, count);
    for (size_t first = 0; values->null_count > 0 && width > 0 && first < count; first += 64) {
        uint64_t nulls = ~load_u64(valid + first / 8) & low_bits(count - first);
        for (; nulls; nulls &= nulls - 1) {
            uint8_t *slot = values->values.data + (first + (size_t)__builtin_ctzll(nulls)) * width;
            if (width == sizeof(uint64_t))
                store_u64(slot, 0);
            else if (width == sizeof(uint32_t))
                store_u32(slot, 0);
            else
                memset(slot, 0, width);
        }
    }
    return LKS_OK;
}

static lks_status run_test(calculator *state, const bound_expression *node, operand *arguments,
                           buffer *known, operand *result, lks_error *error)
{
    const vector *by_slot[2];
    bool may_be_null = node->has_null_literal;
    size_t count = state->count;
    for (size_t i = 0; i < node->argument_count; i++) {
        TRY(operand_expand(state, &arguments[i], error));
        by_slot[i] = arguments[i].values;
        may_be_null |= by_slot[i]->null_count > 0;
    }
    if (!state->tests)
        TRY(evaluator_new(&state->tests, state->context, error));
    TRY(operand_start(state, result, node->type, error));
    TRY(vector_reserve(&result->owned, round_up(count, 64), error));
    uint8_t *trues = result->owned.values.data;
    TRY(predicate_test_rows(node->if_true, by_slot, count, state->tests, trues, error));
    if (may_be_null) {
        TRY(calculator_bitmap(state, NULL, known, error));
        TRY(predicate_test_rows(node->if_false, by_slot, count, state->tests, known->data, error));
        bitmap_or(known->data, trues, count);
    }
    return vector_commit(&result->owned, count, known->data, 0, error);
}

static lks_status calculate_from(calculator *state, const bound_expression *node,
                                 operand *arguments, const uint8_t *needed, operand *result,
                                 lks_error *error)
{
    if (node->kind >= BOUND_CASE)
        return calculate_choice(state, node, arguments, needed, result, error);
    for (size_t i = 0; i < node->argument_count; i++)
        TRY(calculate(state, node->arguments[i], needed, &arguments[i], error));
    if (node->kind == BOUND_CALL)
        return calculate_call(state, node, arguments, needed, result, error);
    buffer known = {0};
    lks_status status = run_test(state, node, arguments, &known, result, error);
    buffer_free(&known);
    return status;
}

static lks_status calculate_anew(calculator *state, const bound_expression *node,
                                 const uint8_t *needed, operand *result, lks_error *error)
{
    operand *arguments = calloc(node->argument_count + 1, sizeof *arguments);
    TRY_ALLOC(arguments, error);
    lks_status status = calculate_from(state, node, arguments, needed, result, error);
    for (size_t i = 0; i < node->argument_count; i++)
        vector_free(&arguments[i].owned);
    free(arguments);
    return status;
}

lks_status calculate(calculator *state, const bound_expression *node, const uint8_t *needed,
                     operand *result, lks_error *error)
{
    if (node->kind == BOUND_INPUT) {
        result->values = state->inputs ? state->inputs[node->input] : &state->columns[node->input];
        return LKS_OK;
    }
    if (node->kind == BOUND_CONSTANT) {
        result->is_constant = true;
        TRY(operand_start(state, result, node->type, error));
        return vector_append_repeated(&result->owned, &node->constant, 1, error);
    }
    memo *kept = NULL;
    if (node->is_shared)
        TRY(calculator_memo(state, node, &kept, error));
    /* Values for only some of the rows are of no use to another. */
    if (!kept || (needed && !kept->values.values))
        return calculate_anew(state, node, needed, result, error);
    lks_status status =
        kept->values.values ? LKS_OK : calculate_anew(state, node, NULL, &kept->values, error);
    if (status != LKS_OK)
        operand_free(&kept->values);
    result->values = kept->values.values;
    result->is_constant = kept->values.is_constant;
    return status;
}

lks_status calculate_column(calculator *state, const bound_expression *node, bool allow_codes,
                            operand *result, lks_error *error)
{
    TRY(calculate(state, node, NULL, result, error));
    TRY(operand_expand(state, result, error));
    return allow_codes ? LKS_OK : operand_flatten(state, result, error);
}

static lks_status find_matches(calculator *state, operand *answers, bool wanted, bool or_null,
                               uint8_t *matches, lks_error *error)
{
    TRY(operand_expand(state, answers, error));
    TRY(operand_flatten(state, answers, error));
    const vector *bits = answers->values;
    bool is_all_null = bits->null_count == bits->length;
    uint64_t flip = wanted ? 0 : UINT64_MAX;
    uint64_t if_null = or_null ? UINT64_MAX : 0;
    for (size_t at = 0; at < bitmap_size(state->count); at += 8) {
        uint64_t valid = is_all_null        ? 0
                         : bits->null_count ? load_u64(bits->validity.data + at)
                                            : UINT64_MAX;
        uint64_t word = is_all_null ? 0 : load_u64(bits->values.data + at) ^ flip;
        store_u64(matches + at, (word & valid) | (if_null & ~valid));
    }
    return LKS_OK;
}

lks_status calculate_matches(calculator *state, const bound_expression *node, const uint8_t *needed,
                             bool wanted, bool or_null, uint8_t *matches, lks_error *error)
{
    operand answers = {0};
    lks_status status = calculate(state, node, needed, &answers, error);
    if (status == LKS_OK)
        status = find_matches(state, &answers, wanted, or_null, matches, error);
    if (status == LKS_OK && needed)
        bitmap_and(matches, needed, state->count);
    operand_free(&answers);
    return status;
}

lks_status bound_fold(const bound_expression *node, arena *memory, value *result, lks_error *error)
{
    calculator *state;
    operand only = {0};
    TRY(calculator_new(&state, node->context, error));
    state->count = 1;
    lks_status status = calculate(state, node, NULL, &only, error);
    if (status == LKS_OK) {
        *result = vector_get(only.values, 0);
        status = value_keep(result, memory, error);
    }
    operand_free(&only);
    calculator_free(state);
    return status;
}
