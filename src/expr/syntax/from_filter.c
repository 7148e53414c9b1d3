/* From a caller's lks_filter, which may be malformed, to an expression. */
#include "column/value_public.h"
#include "expr/syntax/tree.h"

typedef struct converter {
    arena *memory;
    size_t node_count;
    lks_error *error;
} converter;

static bool operand_is_set(const lks_operand *column)
{
    return column->name || column->depth > 0;
}

/* What is wrong with a node's own members, or NULL. */
static const char *shape_problem(const lks_filter *node)
{
    size_t values = node->value_count;
    if (!node->values && values > COUNT_OF(node->inline_values))
        return "a filter has more values than it holds";
    if (node->collation && (!node->collation->compare || !node->collation->name))
        return "a collation needs a name and a comparer";
    if (node->kind >= LKS_FILTER_EQ && node->kind <= LKS_FILTER_STARTS_WITH &&
        !operand_is_set(&node->column))
        return "a filter names no column";
    if (kind_is_comparison(node->kind))
        return values + operand_is_set(&node->other) == 1
                   ? NULL
                   : "a comparison takes one value, or another column";
    switch (node->kind) {
    case LKS_FILTER_NOT:
    case LKS_FILTER_IS_TRUE:
        return node->child_count == 1 ? NULL : "NOT and IS TRUE take one filter";
    case LKS_FILTER_BETWEEN:
        return values == 2 ? NULL : "BETWEEN takes two values";
    case LKS_FILTER_LIKE:
        return values == 1 || values == 2 ? NULL : "LIKE takes a pattern, and perhaps an escape";
    case LKS_FILTER_STARTS_WITH:
        return values == 1 ? NULL : "starts-with takes one value";
    case LKS_FILTER_CALLBACK:
        return node->callback.test_row ? NULL : "a callback filter needs `test_row`";
    default:
        return (unsigned)node->kind <= LKS_FILTER_IS_TRUE ? NULL : "a filter is of an unknown kind";
    }
}

static lks_status check_node(converter *state, const lks_filter *node, int depth)
{
    if (!node)
        return FAIL(state->error, LKS_ERROR_MEMORY,
                    "a filter is NULL, as from a builder that ran out of memory");
    if (node->problem)
        return FAIL(state->error, LKS_ERROR_ARGUMENT, "%s", node->problem);
    TRY(CHECK_RESERVED(lks_filter, node, state->error));
    TRY(CHECK_RESERVED(lks_collation, node->collation, state->error));
    TRY(CHECK_RESERVED(lks_operand, &node->column, state->error));
    TRY(CHECK_RESERVED(lks_operand, &node->other, state->error));
    if (depth > MAX_TREE_DEPTH || ++state->node_count > MAX_TREE_NODES)
        return FAIL(state->error, LKS_ERROR_LIMIT,
                    "the filter is nested too deeply, or has more than %d parts", MAX_TREE_NODES);
    if (node->value_count > MAX_LIST_VALUES)
        return FAIL(state->error, LKS_ERROR_LIMIT, "a list has more than %d values",
                    MAX_LIST_VALUES);
    const char *problem = shape_problem(node);
    return problem ? FAIL(state->error, LKS_ERROR_ARGUMENT, "%s", problem) : LKS_OK;
}

static lks_status make(const converter *state, const expression *model, const expression **result)
{
    return expression_make(model, state->memory, result, state->error);
}

static lks_status copy_name(const converter *state, const char *const *names, size_t index,
                            const char **copy)
{
    if (!names || !names[index])
        return FAIL(state->error, LKS_ERROR_ARGUMENT, "a column's name in a filter is NULL");
    TRY_ALLOC(*copy = arena_string(state->memory, names[index]), state->error);
    return LKS_OK;
}

static lks_status convert_truncation(const converter *state, lks_period period,
                                     const expression **column)
{
    if ((unsigned)period > LKS_PERIOD_YEAR)
        return FAIL(state->error, LKS_ERROR_ARGUMENT, "a filter has an unknown period");
    lks_value unit = {LKS_VALUE_STRING,
                      .as.string = {period_name(period), strlen(period_name(period))}};
    const expression *parts[] = {NULL, *column};
    TRY(make(state, &(expression){EXPRESSION_LITERAL, .literal = unit}, &parts[0]));
    expression call = {EXPRESSION_CALL, .arguments = parts, .argument_count = 2,
                       .name = "date_trunc"};
    return make(state, &call, column);
}

static lks_status convert_operand(const converter *state, const lks_operand *given,
                                  const expression **result)
{
    expression node = {EXPRESSION_COLUMN, .column = *given};
    const char **path = ARENA_NEW(state->memory, const char *, given->depth);
    TRY_ALLOC(path, state->error);
    for (size_t i = 0; i < given->depth; i++)
        TRY(copy_name(state, given->path, i, &path[i]));
    if (given->name)
        TRY(copy_name(state, &given->name, 0, &node.column.name));
    if (given->partition_type)
        TRY(copy_name(state, &given->partition_type, 0, &node.column.partition_type));
    node.column.path = path;
    node.column.truncate = LKS_PERIOD_NONE;
    TRY(make(state, &node, result));
    return given->truncate ? convert_truncation(state, given->truncate, result) : LKS_OK;
}

static lks_status convert_callback(const converter *state, const lks_filter_callback *callback,
                                   const expression **result)
{
    size_t count = callback->column_count;
    if (count == 0)
        return FAIL(state->error, LKS_ERROR_ARGUMENT, "a callback filter names no column");
    const expression **columns = ARENA_NEW(state->memory, const expression *, count);
    TRY_ALLOC(columns, state->error);
    for (size_t i = 0; i < count; i++) {
        expression column = {.kind = EXPRESSION_COLUMN, .column = {0}};
        TRY(copy_name(state, callback->columns, i, &column.column.name));
        TRY(make(state, &column, &columns[i]));
    }
    expression node = {EXPRESSION_CALLBACK, .arguments = columns, .argument_count = count,
                       .callback = *callback};
    node.callback.columns = NULL;
    return make(state, &node, result);
}

/* Kept out of line, so that the frames of a deep filter stay small. */
__attribute__((noinline)) static lks_status
convert_test(const converter *state, const lks_filter *test, const expression **result)
{
    static const expression_kind kinds[] = {[LKS_FILTER_BETWEEN] = EXPRESSION_BETWEEN,
                                            [LKS_FILTER_IN] = EXPRESSION_IN,
                                            [LKS_FILTER_IS_NULL] = EXPRESSION_IS_NULL,
                                            [LKS_FILTER_LIKE] = EXPRESSION_LIKE,
                                            [LKS_FILTER_STARTS_WITH] = EXPRESSION_STARTS_WITH};
    if (test->kind == LKS_FILTER_CALLBACK)
        return convert_callback(state, &test->callback, result);
    if (test->kind == LKS_FILTER_NULL)
        return make(state, &(expression){EXPRESSION_LITERAL, .literal = {0}}, result);
    lks_value given = {LKS_VALUE_LIST,
                       .as.list = {test->values ? test->values : test->inline_values,
                                   test->kind == LKS_FILTER_IS_NULL ? 0 : test->value_count}};
    lks_value copy;
    TRY(public_value_copy(&copy, &given, state->memory, state->error));
    const expression *parts[3];
    expression node = {kinds[test->kind], .arguments = parts, .argument_count = 1,
                       .ignore_case = test->ignore_case, .collation = test->collation};
    TRY(convert_operand(state, &test->column, &parts[0]));
    if (test->kind == LKS_FILTER_IN) {
        node.values = copy.as.list.items;
        node.value_offsets = NULL;
        node.value_count = copy.as.list.count;
        return make(state, &node, result);
    }
    for (size_t i = 0; i < copy.as.list.count; i++)
        TRY(make(state, &(expression){EXPRESSION_LITERAL, .literal = copy.as.list.items[i]},
                 &parts[node.argument_count++]));
    if (kind_is_comparison(test->kind)) {
        node.kind = EXPRESSION_COMPARE;
        node.orders = comparison_orders(test->kind);
        if (node.argument_count == 1)
            TRY(convert_operand(state, &test->other, &parts[node.argument_count++]));
    }
    return make(state, &node, result);
}

static lks_status convert(converter *state, const lks_filter *filter, int depth,
                          const expression **result)
{
    TRY(check_node(state, filter, depth));
    if (filter->kind > LKS_FILTER_NOT && filter->kind != LKS_FILTER_IS_TRUE)
        return convert_test(state, filter, result);
    size_t count = MIN(filter->child_count, (size_t)MAX_TREE_NODES);
    const expression **parts = ARENA_NEW(state->memory, const expression *, count);
    TRY_ALLOC(parts, state->error);
    for (size_t i = 0; i < count; i++)
        TRY(convert(state, filter->children ? filter->children[i] : NULL, depth + 1, &parts[i]));
    expression_kind kind = filter->kind == LKS_FILTER_AND   ? EXPRESSION_AND
                           : filter->kind == LKS_FILTER_OR  ? EXPRESSION_OR
                           : filter->kind == LKS_FILTER_NOT ? EXPRESSION_NOT
                                                            : EXPRESSION_IS_TRUE;
    return make(state, &(expression){kind, .arguments = parts, .argument_count = count}, result);
}

lks_status expression_of_filter(const lks_filter *filter, arena *memory, const expression **result,
                                lks_error *error)
{
    return convert(&(converter){.memory = memory, .error = error}, filter, 0, result);
}
