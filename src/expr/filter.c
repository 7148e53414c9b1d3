#include "expr/filter.h"

#include "column/value_public.h"

/* Each level of a filter's text gives at most this many levels of nodes. */
enum { MAX_TREE_DEPTH = 5 * (MAX_FILTER_DEPTH + 2) };

static const struct {
    const char *symbol;
    unsigned orders;
} comparisons[] = {
    [LKS_FILTER_EQ] = {"=", ORDER_EQUAL},   [LKS_FILTER_NE] = {"!=", ORDER_LESS | ORDER_GREATER},
    [LKS_FILTER_LT] = {"<", ORDER_LESS},    [LKS_FILTER_LE] = {"<=", ORDER_LESS | ORDER_EQUAL},
    [LKS_FILTER_GT] = {">", ORDER_GREATER}, [LKS_FILTER_GE] = {">=", ORDER_GREATER | ORDER_EQUAL}};

unsigned comparison_orders(lks_filter_kind kind)
{
    return comparisons[kind].orders;
}

const char *comparison_symbol(lks_filter_kind kind)
{
    return comparisons[kind].symbol;
}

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

typedef struct copier {
    arena *memory;
    size_t node_count;
    const char *text, *text_copy; /* the latest source, which many leaves share */
    lks_error *error;
} copier;

static lks_status copy_names(copier *state, const char *const **names, size_t count)
{
    const char **copies = count ? ARENA_NEW(state->memory, const char *, count) : NULL;
    if (count)
        TRY_ALLOC(copies, state->error);
    for (size_t i = 0; i < count; i++) {
        if (!*names || !(*names)[i])
            return FAIL(state->error, LKS_ERROR_ARGUMENT, "a column's name in a filter is NULL");
        copies[i] = arena_string(state->memory, (*names)[i]);
        TRY_ALLOC(copies[i], state->error);
    }
    *names = copies;
    return LKS_OK;
}

static lks_status copy_operand(copier *state, lks_operand *column)
{
    TRY(CHECK_RESERVED(lks_operand, column, state->error));
    if ((unsigned)column->truncate > LKS_PERIOD_YEAR)
        return FAIL(state->error, LKS_ERROR_ARGUMENT, "a filter has an unknown period");
    if (column->name) {
        column->name = arena_string(state->memory, column->name);
        TRY_ALLOC(column->name, state->error);
    }
    if (column->partition_type) {
        column->partition_type = arena_string(state->memory, column->partition_type);
        TRY_ALLOC(column->partition_type, state->error);
    }
    return copy_names(state, &column->path, column->depth);
}

static lks_status copy_values(copier *state, lks_filter *node)
{
    if (node->value_count > MAX_FILTER_VALUES)
        return FAIL(state->error, LKS_ERROR_LIMIT, "a list has more than %d values",
                    MAX_FILTER_VALUES);
    lks_value list = {LKS_VALUE_LIST, .as.list = {node->values ? node->values : node->inline_values,
                                                  node->value_count}};
    lks_value copy;
    TRY(public_value_copy(&copy, &list, state->memory, state->error));
    node->values = copy.as.list.items;
    memset(node->inline_values, 0, sizeof node->inline_values);
    return LKS_OK;
}

static lks_status copy_source(copier *state, lks_filter *node)
{
    struct lks_filter_source *source = arena_copy(state->memory, node->source, sizeof *source);
    TRY_ALLOC(source, state->error);
    if (source->text != state->text) {
        state->text = source->text;
        state->text_copy = arena_string(state->memory, source->text);
        TRY_ALLOC(state->text_copy, state->error);
    }
    source->text = state->text_copy;
    if (node->value_count > 0) {
        source->values_at =
            arena_copy(state->memory, source->values_at, node->value_count * sizeof(uint32_t));
        TRY_ALLOC(source->values_at, state->error);
    }
    node->source = source;
    return LKS_OK;
}

static lks_status check_node(copier *state, const lks_filter *node, int depth)
{
    if (!node)
        return FAIL(state->error, LKS_ERROR_MEMORY,
                    "a filter is NULL, as from a builder that ran out of memory");
    if (node->problem)
        return FAIL(state->error, LKS_ERROR_ARGUMENT, "%s", node->problem);
    TRY(CHECK_RESERVED(lks_filter, node, state->error));
    TRY(CHECK_RESERVED(lks_collation, node->collation, state->error));
    if (depth > MAX_TREE_DEPTH || ++state->node_count > MAX_FILTER_NODES)
        return FAIL(state->error, LKS_ERROR_LIMIT,
                    "the filter is nested too deeply, or has more than %d parts", MAX_FILTER_NODES);
    const char *problem = shape_problem(node);
    return problem ? FAIL(state->error, LKS_ERROR_ARGUMENT, "%s", problem) : LKS_OK;
}

static lks_status copy_node(copier *state, const lks_filter *from, int depth,
                            const lks_filter **result)
{
    TRY(check_node(state, from, depth));
    lks_filter *node = arena_copy(state->memory, from, sizeof *node);
    TRY_ALLOC(node, state->error);
    TRY(copy_operand(state, &node->column));
    TRY(copy_operand(state, &node->other));
    TRY(copy_values(state, node));
    TRY(copy_names(state, &node->callback.columns, node->callback.column_count));
    if (node->source)
        TRY(copy_source(state, node));

    const lks_filter **children = ARENA_NEW(state->memory, const lks_filter *, node->child_count);
    TRY_ALLOC(children, state->error);
    for (size_t i = 0; i < node->child_count; i++)
        TRY(copy_node(state, from->children ? from->children[i] : NULL, depth + 1, &children[i]));
    node->children = children;
    *result = node;
    return LKS_OK;
}

lks_status filter_copy(const lks_filter *filter, arena *memory, const lks_filter **result,
                       lks_error *error)
{
    return copy_node(&(copier){.memory = memory, .error = error}, filter, 0, result);
}

/* A node over `first` and then, if there is one, `last`. */
static lks_status new_parent(lks_filter_kind kind, const lks_filter *const *first, size_t count,
                             const lks_filter *last, arena *memory, const lks_filter **result,
                             lks_error *error)
{
    lks_filter *node = ARENA_NEW(memory, lks_filter, 1);
    const lks_filter **children = ARENA_NEW(memory, const lks_filter *, count + 1);
    if (!node || !children)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        children[i] = first[i];
    children[count] = last;
    *node = (lks_filter){kind, .children = children, .child_count = count + (last != NULL)};
    *result = node;
    return LKS_OK;
}

lks_status filter_and(const lks_filter *a, const lks_filter *b, arena *memory,
                      const lks_filter **result, lks_error *error)
{
    if (!a || !b) {
        *result = a ? a : b;
        return LKS_OK;
    }
    if (a->kind == LKS_FILTER_AND)
        return new_parent(LKS_FILTER_AND, a->children, a->child_count, b, memory, result, error);
    return new_parent(LKS_FILTER_AND, &a, 1, b, memory, result, error);
}

lks_status filter_not(const lks_filter *filter, arena *memory, const lks_filter **result,
                      lks_error *error)
{
    return new_parent(filter ? LKS_FILTER_NOT : LKS_FILTER_OR, NULL, 0, filter, memory, result,
                      error);
}

lks_status filter_not_true(const lks_filter *filter, arena *memory, const lks_filter **result,
                           lks_error *error)
{
    if (filter)
        TRY(new_parent(LKS_FILTER_IS_TRUE, NULL, 0, filter, memory, &filter, error));
    return filter_not(filter, memory, result, error);
}

lks_status filter_visit_columns(const lks_filter *filter, operand_visitor visit, void *argument,
                                lks_error *error)
{
    if (!filter)
        return LKS_OK;
    if (operand_is_set(&filter->column))
        TRY(visit(argument, &filter->column, error));
    if (operand_is_set(&filter->other))
        TRY(visit(argument, &filter->other, error));
    for (size_t i = 0; i < filter->callback.column_count; i++)
        TRY(visit(argument, &(lks_operand){.name = filter->callback.columns[i]}, error));
    for (size_t i = 0; i < filter->child_count; i++)
        TRY(filter_visit_columns(filter->children[i], visit, argument, error));
    return LKS_OK;
}

lks_status operand_split(const lks_operand *column, const field *schema, arena *memory,
                         lks_operand *result, lks_error *error)
{
    *result = *column;
    if (column->depth > 0)
        return LKS_OK;
    const field *whole = NULL;
    if (schema)
        TRY(field_find_child(schema, column->name, &whole, error));

    lexer tokens;
    lks_operand parsed;
    lks_status status = whole ? LKS_ERROR_QUERY : lexer_start(&tokens, column->name, memory, NULL);
    if (status == LKS_OK)
        status = lexer_path(&tokens, &parsed, NULL);
    if (status == LKS_ERROR_MEMORY)
        return FAIL_MEMORY(error);
    bool is_path = status == LKS_OK && !column->name[tokens.previous_end];
    result->path = is_path ? parsed.path
                           : arena_copy(memory, (const void *)&column->name, sizeof column->name);
    result->depth = is_path ? parsed.depth : 1;
    TRY_ALLOC(result->path, error);
    return LKS_OK;
}

lks_status operand_resolve(const lks_operand *column, const field *schema, bool allow_unknown,
                           arena *memory, column_ref *result, lks_error *error)
{
    lks_operand named;
    TRY(operand_split(column, schema, memory, &named, error));
    const field **path = ARENA_NEW(memory, const field *, named.depth);
    TRY_ALLOC(path, error);
    *result = (column_ref){path, 0};
    child_index *index = NULL;
    for (size_t i = 0; i < named.depth; i++) {
        const field *parent = i ? path[i - 1] : schema;
        if (parent->type == TYPE_CONFLICT)
            return field_check_readable(parent, error);
        if (i > 0 && parent->type != TYPE_STRUCT && parent->type != TYPE_NULL)
            return FAIL(error, LKS_ERROR_QUERY, "column \"%s\" is %s, so it has no field \"%s\"",
                        parent->name, field_type_name(parent).text, named.path[i]);
        TRY(field_find_on_path(parent, &index, named.path[i], &path[i], error));
        if (!path[i])
            return allow_unknown ? LKS_OK : fail_unknown_column(parent, named.path[i], error);
    }
    result->depth = named.depth;
    return LKS_OK;
}
