#include "expr/syntax/tree.h"

#include "expr/syntax/lexer.h"
#include "text/reader.h"

unsigned comparison_orders(lks_filter_kind kind)
{
    static const unsigned orders[] = {
        [LKS_FILTER_EQ] = ORDER_EQUAL,   [LKS_FILTER_NE] = ORDER_LESS | ORDER_GREATER,
        [LKS_FILTER_LT] = ORDER_LESS,    [LKS_FILTER_LE] = ORDER_LESS | ORDER_EQUAL,
        [LKS_FILTER_GT] = ORDER_GREATER, [LKS_FILTER_GE] = ORDER_GREATER | ORDER_EQUAL};
    return orders[kind];
}

const char *comparison_symbol(unsigned orders)
{
    static const char *const symbols[] = {NULL, "<", "=", "<=", ">", "!=", ">="};
    return symbols[orders];
}

const infix *infix_named(lks_str symbol)
{
    static const infix operators[] = {
        {"+", BINDS_SUM},      {"-", BINDS_SUM},     {"*", BINDS_PRODUCT}, {"/", BINDS_PRODUCT},
        {"//", BINDS_PRODUCT}, {"%", BINDS_PRODUCT}, {"^", BINDS_POWER},   {"**", BINDS_POWER},
        {"||", BINDS_OTHER},   {"&", BINDS_OTHER},   {"|", BINDS_OTHER},   {"<<", BINDS_OTHER},
        {">>", BINDS_OTHER},   {"->", BINDS_OTHER},  {"->>", BINDS_OTHER}, {"~", BINDS_OTHER},
        {"!~", BINDS_OTHER}};
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (ascii_equals(symbol, operators[i].symbol))
            return &operators[i];
    }
    return NULL;
}

/* The first name is the usual one. */
static const struct {
    const char *names[6];
    field type;
} sql_types[] = {
    {{"BOOLEAN", "bool"}, {.type = TYPE_BOOL}},
    {{"TINYINT", "int1"}, {.type = TYPE_INT8}},
    {{"SMALLINT", "int2", "int16", "short"}, {.type = TYPE_INT16}},
    {{"INTEGER", "int", "int4", "int32", "signed"}, {.type = TYPE_INT32}},
    {{"BIGINT", "int8", "int64", "long"}, {.type = TYPE_INT64}},
    {{"UTINYINT", "uint8"}, {.type = TYPE_UINT8}},
    {{"USMALLINT", "uint16"}, {.type = TYPE_UINT16}},
    {{"UINTEGER", "uint32"}, {.type = TYPE_UINT32}},
    {{"UBIGINT", "uint64"}, {.type = TYPE_UINT64}},
    {{"FLOAT", "real", "float4", "float32"}, {.type = TYPE_FLOAT32}},
    {{"DOUBLE", "float8", "float64"}, {.type = TYPE_FLOAT64}},
    {{"DECIMAL", "numeric"}, {.type = TYPE_DECIMAL128, .precision = 18, .scale = 3}},
    {{"HUGEINT", "int128"}, {.type = TYPE_DECIMAL128, .precision = 38}},
    {{"DATE"}, {.type = TYPE_DATE}},
    {{"TIME"}, {.type = TYPE_TIME64, .unit = UNIT_MICRO}},
    {{"TIMESTAMP", "datetime", "timestamp_us"}, {.type = TYPE_TIMESTAMP, .unit = UNIT_MICRO}},
    {{"TIMESTAMP_S"}, {.type = TYPE_TIMESTAMP, .unit = UNIT_SECOND}},
    {{"TIMESTAMP_MS"}, {.type = TYPE_TIMESTAMP, .unit = UNIT_MILLI}},
    {{"TIMESTAMP_NS"}, {.type = TYPE_TIMESTAMP, .unit = UNIT_NANO}},
    {{"TIMESTAMPTZ"}, {.type = TYPE_TIMESTAMP, .unit = UNIT_MICRO, .timezone = "UTC"}},
    {{"INTERVAL"}, {.type = TYPE_INTERVAL}},
    {{"VARCHAR", "text", "string", "char"}, {.type = TYPE_STRING}},
    {{"JSON"}, {.type = TYPE_STRING, .is_json = true}},
    {{"BLOB", "bytea", "binary", "varbinary"}, {.type = TYPE_BINARY}},
    {{"UUID"}, {.type = TYPE_UUID}}};

const field *sql_type_named(lks_str name)
{
    for (size_t i = 0; i < COUNT_OF(sql_types); i++) {
        for (const char *const *each = sql_types[i].names; *each; each++) {
            if (ascii_equals(name, *each))
                return &sql_types[i].type;
        }
    }
    return NULL;
}

const char *sql_type_name(const field *type)
{
    for (size_t i = 0; i < COUNT_OF(sql_types); i++) {
        if (type == &sql_types[i].type && !type_is_decimal(type->type))
            return sql_types[i].names[0];
    }
    return "DECIMAL";
}

lks_status expression_make(const expression *model, arena *memory, const expression **result,
                           lks_error *error)
{
    size_t count = model->argument_count;
    uint64_t size = model->kind > EXPRESSION_COLUMN;
    uint32_t depth = 0;
    for (size_t i = 0; i < count; i++) {
        size += model->arguments[i]->size;
        depth = MAX(depth, model->arguments[i]->depth + 1);
    }
    if (size > MAX_TREE_NODES || count > MAX_TREE_NODES)
        return FAIL(error, LKS_ERROR_LIMIT,
                    "the expression has more than %d parts; use IN for a list of values",
                    MAX_TREE_NODES);
    if (depth > MAX_TREE_DEPTH)
        return FAIL(error, LKS_ERROR_LIMIT, "the expression is nested too deeply");
    expression *node = arena_copy(memory, model, sizeof *node);
    TRY_ALLOC(node, error);
    node->size = (uint32_t)size;
    node->depth = depth;
    if (count > 0)
        TRY_ALLOC(node->arguments =
                      arena_copy(memory, (const void *)model->arguments, count * sizeof(void *)),
                  error);
    *result = node;
    return LKS_OK;
}

lks_status filter_and(const expression *a, const expression *b, arena *memory,
                      const expression **result, lks_error *error)
{
    if (!a || !b) {
        *result = a ? a : b;
        return LKS_OK;
    }
    size_t count = a->kind == EXPRESSION_AND ? a->argument_count : 1;
    const expression **parts = ARENA_NEW(memory, const expression *, count + 1);
    TRY_ALLOC(parts, error);
    for (size_t i = 0; i < count; i++)
        parts[i] = a->kind == EXPRESSION_AND ? a->arguments[i] : a;
    parts[count] = b;
    return expression_make(
        &(expression){EXPRESSION_AND, .arguments = parts, .argument_count = count + 1}, memory,
        result, error);
}

lks_status filter_not_true(const expression *filter, arena *memory, const expression **result,
                           lks_error *error)
{
    expression parent = {EXPRESSION_IS_TRUE, .arguments = &filter, .argument_count = 1};
    if (!filter)
        return expression_make(&(expression){.kind = EXPRESSION_OR}, memory, result, error);
    TRY(expression_make(&parent, memory, &filter, error));
    parent.kind = EXPRESSION_NOT;
    return expression_make(&parent, memory, result, error);
}

lks_status expression_visit_columns(const expression *node, operand_visitor visit, void *argument,
                                    lks_error *error)
{
    if (node && node->kind == EXPRESSION_COLUMN)
        return visit(argument, &node->column, error);
    for (size_t i = 0; node && i < node->argument_count; i++)
        TRY(expression_visit_columns(node->arguments[i], visit, argument, error));
    return LKS_OK;
}

lks_status expression_blame(const expression *node, lks_status status, lks_error *error)
{
    return node && node->text ? error_point_at(error, status, node->text, node->offset) : status;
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
