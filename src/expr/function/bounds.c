/* Passing bounds through an expression, which is how a computed value prunes. Where every argument
 * has one value, any node can simply be worked out. A monotone function is worked out twice, at the
 * ends of its arguments' ranges. */
#include "expr/function/function.h"
#include "expr/predicate/pair.h"
#include "expr/predicate/predicate.h"

#include <math.h>

static bool is_known(const value *bound)
{
    return bound->kind != VALUE_NULL;
}

/* Nulls aside. The two zeros are equal as bounds, but not to every function. */
static bool has_one_value(const bound_expression *node, const bounds *known)
{
    return node->kind == BOUND_CONSTANT ||
           (!type_is_nested(node->type->type) && bounds_are_one_value(known, node->type) &&
            (known->min.kind != VALUE_REAL || known->min.real != 0));
}

/* The node's value for those of its arguments, or false. */
static bool work_out(const bound_expression *node, const value *values, arena *memory,
                     value *result)
{
    size_t count = node->argument_count;
    bound_expression copy = *node;
    bound_expression *constants = ARENA_NEW(memory, bound_expression, count);
    const bound_expression **arguments = ARENA_NEW(memory, const bound_expression *, count);
    if (!constants || !arguments)
        return false;
    for (size_t i = 0; i < count; i++) {
        constants[i] =
            (bound_expression){BOUND_CONSTANT, node->arguments[i]->type, .constant = values[i]};
        arguments[i] = &constants[i];
    }
    copy.arguments = arguments;
    return bound_fold(&copy, memory, result, NULL) == LKS_OK;
}

static bounds bounds_of_test(const bound_expression *node, const bounds *arguments)
{
    verdict trues = predicate_test_bounds(node->if_true, arguments);
    verdict falses = predicate_test_bounds(node->if_false, arguments);
    bounds result = bounds_unknown();
    result.min = (value){VALUE_INTEGER, .integer = falses == MATCHES_NONE};
    result.max = (value){VALUE_INTEGER, .integer = trues != MATCHES_NONE};
    result.no_nulls = trues == MATCHES_ALL || falses == MATCHES_ALL;
    if (trues == MATCHES_NONE && falses == MATCHES_NONE)
        return bounds_of_constant(&(value){.kind = VALUE_NULL});
    return result;
}

/* One end of a monotone function's range, or null if that is unknown. */
static value find_end(const bound_expression *node, const bounds *arguments, const int *directions,
                      bool is_high, value *values, arena *memory)
{
    value end = {.kind = VALUE_NULL};
    for (size_t i = 0; i < node->argument_count; i++) {
        values[i] = (directions[i] > 0) == is_high ? arguments[i].max : arguments[i].min;
        if (!is_known(&values[i]))
            return end;
    }
    if (!work_out(node, values, memory, &end) || (end.kind == VALUE_REAL && isnan(end.real)))
        end.kind = VALUE_NULL;
    return end;
}

static bool is_finite(const value *bound)
{
    return bound->kind == VALUE_REAL && isfinite(bound->real);
}

static bounds bounds_of_call(const bound_expression *node, const bounds *arguments, value *values,
                             arena *memory)
{
    bounds result = bounds_unknown();
    int *directions = ARENA_NEW(memory, int, node->argument_count);
    if (!directions)
        return result;
    bool no_nulls = true;
    bool no_nans = true;
    size_t varying_count = 0;
    size_t varying = 0;
    for (size_t i = 0; i < node->argument_count; i++) {
        const bound_expression *argument = node->arguments[i];
        no_nulls &= arguments[i].no_nulls;
        no_nans &= !type_is_float(argument->type->type) || arguments[i].no_nans;
        if (has_one_value(argument, &arguments[i]))
            continue;
        directions[i] = node->function->direction ? node->function->direction(node, i) : 0;
        if (directions[i] == 0)
            return result;
        varying = i;
        varying_count++;
    }
    result.min = find_end(node, arguments, directions, false, values, memory);
    result.max = find_end(node, arguments, directions, true, values, memory);
    /* A function that works at both ends works between them, but a NaN is not between. */
    if (!is_known(&result.min) || !is_known(&result.max) || !no_nans)
        return result;
    result.no_nulls = no_nulls;
    result.no_nans = is_finite(&result.min) && is_finite(&result.max);
    if (varying_count == 1 && no_nulls) {
        const bounds *source = &arguments[varying];
        bool rises = directions[varying] > 0;
        result.min_is_exact = rises ? source->min_is_exact : source->max_is_exact;
        result.max_is_exact = rises ? source->max_is_exact : source->min_is_exact;
    }
    return result;
}

static bounds bounds_of_parent(const bound_expression *node, const bounds *arguments, arena *memory)
{
    value *values = ARENA_NEW(memory, value, node->argument_count);
    if (!values || type_is_nested(node->type->type))
        return bounds_unknown();
    bool is_strict = node->kind == BOUND_CALL && !node->function->takes_nulls;
    bool are_constant = true;
    for (size_t i = 0; i < node->argument_count; i++) {
        const bounds *known = &arguments[i];
        if (known->all_nulls && is_strict)
            return bounds_of_constant(&(value){.kind = VALUE_NULL});
        if (known->all_nulls)
            continue;
        values[i] = known->min;
        are_constant &= known->no_nulls && has_one_value(node->arguments[i], known);
    }
    value only;
    if (are_constant)
        return work_out(node, values, memory, &only) ? bounds_of_constant(&only) : bounds_unknown();
    if (is_strict && node->function->widen)
        return node->function->widen(node, arguments);
    return is_strict ? bounds_of_call(node, arguments, values, memory) : bounds_unknown();
}

static bounds find_bounds(const bound_expression *node, const bounds *inputs, arena *memory)
{
    if (node->kind == BOUND_INPUT)
        return inputs[node->input];
    if (node->kind == BOUND_CONSTANT)
        return bounds_of_constant(&node->constant);
    bounds *arguments = ARENA_NEW(memory, bounds, node->argument_count);
    if (!arguments)
        return bounds_unknown();
    for (size_t i = 0; i < node->argument_count; i++)
        arguments[i] = find_bounds(node->arguments[i], inputs, memory);
    return node->kind == BOUND_TEST ? bounds_of_test(node, arguments)
                                    : bounds_of_parent(node, arguments, memory);
}

bounds bound_bounds(const bound_expression *node, const bounds *inputs, arena *memory)
{
    arena scratch = {0};
    bounds result = find_bounds(node, inputs, &scratch);
    if (scratch.size > 0 && (value_keep(&result.min, memory, NULL) != LKS_OK ||
                             value_keep(&result.max, memory, NULL) != LKS_OK))
        result = bounds_unknown();
    arena_free(&scratch);
    return result;
}

const bound_expression *bound_find_opaque(const bound_expression *node)
{
    const function *row = node->function;
    for (size_t i = 0; i < node->argument_count; i++) {
        if (!node->arguments[i]->reads_input)
            continue;
        if (node->kind != BOUND_TEST &&
            !(row && (row->widen || (row->direction && row->direction(node, i)))))
            return node;
        const bound_expression *below = bound_find_opaque(node->arguments[i]);
        if (below)
            return below;
    }
    return NULL;
}
