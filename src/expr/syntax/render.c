/* From a tree back to text, for splits, for `explain` and for the names of result columns. */
#include "column/value_public.h"
#include "expr/syntax/parser.h"

typedef struct renderer {
    text_builder *text;
    arena *memory; /* set when the text is a name */
    const field *schema;
} renderer;

static bool ignores_case(const expression *test)
{
    return test->ignore_case || test->collation == lks_collation_ignore_case();
}

bool expression_is_serializable(const expression *node)
{
    if (node->kind == EXPRESSION_CALLBACK || (node->collation && !ignores_case(node)))
        return false;
    for (size_t i = 0; i < node->argument_count; i++) {
        if (!expression_is_serializable(node->arguments[i]))
            return false;
    }
    return true;
}

static void add_column_name(const renderer *out, const lks_operand *column)
{
    column_ref found = {0};
    if (out->schema)
        (void)operand_resolve(column, out->schema, true, out->memory, &found, NULL);
    if (found.depth == 0 && column->depth == 0)
        text_add_string(out->text, column->name);
    for (size_t i = 0; i < MAX(found.depth, column->depth); i++) {
        text_add(out->text, ".", i > 0);
        text_add_string(out->text, found.depth ? found.path[i]->name : column->path[i]);
    }
}

static void add_column(text_builder *text, const lks_operand *column)
{
    text_add_string(text, column->allow_missing ? "if_present(" : "");
    if (column->depth == 0 && strpbrk(column->name, ".\"`")) {
        /* Only binding can tell whether this is one column's name, or a path. */
        text_add_string(text, "column(");
        text_add_quoted(text, (lks_str){column->name, strlen(column->name)}, '\'');
        text_add_string(text, ")");
    } else if (column->depth == 0) {
        text_add_name(text, column->name);
    }
    for (size_t i = 0; i < column->depth; i++) {
        text_add(text, ".", i > 0);
        text_add_name(text, column->path[i]);
    }
    text_add(text, ")", column->allow_missing);
}

/* A number with too many digits for a decimal is held as the string that spells it. */
static bool is_long_number(const expression *node)
{
    return node->kind == EXPRESSION_LITERAL && node->is_float &&
           node->literal.kind == LKS_VALUE_STRING;
}

/* A test takes a literal by its value alone, but elsewhere a float must come back as one. */
static void add_typed_literal(text_builder *text, const lks_value *literal, bool is_float)
{
    size_t start = text->size;
    if (literal->kind == LKS_VALUE_LIST) {
        text_add_string(text, "[");
        for (size_t i = 0; i < literal->as.list.count; i++) {
            text_add_string(text, i ? ", " : "");
            add_typed_literal(text, &literal->as.list.items[i], false);
        }
        text_add_string(text, "]");
        return;
    }
    public_value_add_text(text, literal);
    if (text->failed || !(is_float || literal->kind == LKS_VALUE_DOUBLE))
        return;
    if (text->data[start] == '\'')
        text_add_string(text, "::DOUBLE");
    else if (!strpbrk(text->data + start, "eE"))
        text_add_string(text, "e0");
}

static const infix *infix_of(const expression *call)
{
    return call->argument_count == 2 ? infix_named((lks_str){call->name, strlen(call->name)})
                                     : NULL;
}

static precedence precedence_of(const expression *node)
{
    switch (node->kind) {
    case EXPRESSION_CALL:
        if (infix_of(node))
            return infix_of(node)->binds;
        return strcmp(node->name, "-") == 0 ? BINDS_SIGN : BINDS_ATOM;
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        if (node->argument_count == 0)
            return BINDS_ATOM;
        return node->kind == EXPRESSION_AND ? BINDS_AND : BINDS_OR;
    case EXPRESSION_NOT:
        return BINDS_NOT;
    case EXPRESSION_IS_TRUE:
    case EXPRESSION_IS_NULL:
        return BINDS_IS;
    case EXPRESSION_COMPARE:
    case EXPRESSION_BETWEEN:
    case EXPRESSION_IN:
    case EXPRESSION_LIKE:
        return BINDS_COMPARISON;
    default:
        return BINDS_ATOM;
    }
}

static void add_node(const renderer *out, const expression *node, precedence place);

static void add_after(const renderer *out, const char *words, const expression *node,
                      precedence place)
{
    text_add_string(out->text, words);
    add_node(out, node, place);
}

static void add_test_argument(const renderer *out, const char *words, const expression *test,
                              size_t index)
{
    const expression *node = test->arguments[index];
    bool has_collation = index == 0 && (ignores_case(test) || test->collation);
    text_add_string(out->text, words);
    if (node->kind == EXPRESSION_LITERAL && !is_long_number(node))
        public_value_add_text(out->text, &node->literal);
    else
        add_node(out, node, has_collation ? BINDS_ATOM : BINDS_OTHER);
    if (has_collation && !ignores_case(test))
        text_format(out->text, " COLLATE %s", test->collation->name);
    else if (has_collation && test->kind != EXPRESSION_LIKE)
        text_add_string(out->text, " COLLATE NOCASE");
}

static void add_test(const renderer *out, const expression *test)
{
    add_test_argument(out, test->kind == EXPRESSION_STARTS_WITH ? "starts_with(" : "", test, 0);
    switch (test->kind) {
    case EXPRESSION_BETWEEN:
        add_test_argument(out, " BETWEEN ", test, 1);
        add_test_argument(out, " AND ", test, 2);
        break;
    case EXPRESSION_IN:
        text_add_string(out->text, " IN ");
        public_value_add_text(
            out->text, &(lks_value){LKS_VALUE_LIST, .as.list = {test->values, test->value_count}});
        break;
    case EXPRESSION_IS_NULL:
        text_add_string(out->text, " IS NULL");
        break;
    case EXPRESSION_LIKE:
        add_test_argument(out, ignores_case(test) ? " ILIKE " : " LIKE ", test, 1);
        if (test->argument_count > 2)
            add_test_argument(out, " ESCAPE ", test, 2);
        break;
    case EXPRESSION_STARTS_WITH:
        add_test_argument(out, ", ", test, 1);
        text_add_string(out->text, ")");
        break;
    default:
        text_format(out->text, " %s", comparison_symbol(test->orders));
        add_test_argument(out, " ", test, 1);
    }
}

static void add_list(const renderer *out, const expression *node, size_t count, const char *between,
                     precedence place)
{
    for (size_t i = 0; i < count; i++)
        add_after(out, i ? between : "", node->arguments[i], place);
}

static void add_call(const renderer *out, const expression *call)
{
    const expression *const *parts = call->arguments;
    size_t count = call->argument_count - call->has_filter;
    const infix *symbol = infix_of(call);
    if (symbol) {
        add_node(out, parts[0], symbol->binds);
        text_format(out->text, " %s ", symbol->symbol);
        add_node(out, parts[1], symbol->binds + 1);
    } else if (strcmp(call->name, "-") == 0) {
        add_after(out, parts[0]->kind == EXPRESSION_LITERAL ? "- " : "-", parts[0], BINDS_ATOM);
    } else if (strcmp(call->name, NOCASE_CALL) == 0) {
        add_node(out, parts[0], BINDS_ATOM);
        text_add_string(out->text, " COLLATE NOCASE");
    } else if (strcmp(call->name, "array_extract") == 0 && call->argument_count == 2) {
        add_node(out, parts[0], BINDS_ATOM);
        add_after(out, "[", parts[1], BINDS_OR);
        text_add_string(out->text, "]");
    } else {
        text_format(out->text, "%s(%s", call->name, call->is_distinct ? "DISTINCT " : "");
        text_add(out->text, "*", count == 0 && strcmp(call->name, "count") == 0);
        add_list(out, call, count, ", ", BINDS_OR);
        if (call->has_filter)
            add_after(out, ") FILTER (WHERE ", parts[count], BINDS_OR);
        text_add_string(out->text, ")");
    }
}

static void add_cast(const renderer *out, const expression *cast)
{
    add_after(out, cast->is_try ? "TRY_CAST(" : "CAST(", cast->arguments[0], BINDS_OR);
    text_format(out->text, " AS %s", sql_type_name(cast->type));
    if (type_is_decimal(cast->type->type))
        text_format(out->text, "(%d, %d)", cast->type->precision, cast->type->scale);
    text_add_string(out->text, ")");
}

static void add_case(const renderer *out, const expression *node)
{
    text_add_string(out->text, "CASE");
    for (size_t i = 0; i < node->argument_count; i++) {
        const char *word = i % 2 ? " THEN " : i + 1 < node->argument_count ? " WHEN " : " ELSE ";
        add_after(out, word, node->arguments[i], BINDS_OR);
    }
    text_add_string(out->text, " END");
}

static void add_node(const renderer *out, const expression *node, precedence place)
{
    precedence own = precedence_of(node);
    bool is_and = node->kind == EXPRESSION_AND;
    text_add(out->text, "(", own < place);
    switch (node->kind) {
    case EXPRESSION_LITERAL:
        if (is_long_number(node))
            text_add(out->text, node->literal.as.string.data, node->literal.as.string.size);
        else
            add_typed_literal(out->text, &node->literal, node->is_float);
        break;
    case EXPRESSION_COLUMN:
        if (out->memory)
            add_column_name(out, &node->column);
        else
            add_column(out->text, &node->column);
        break;
    case EXPRESSION_CALL:
        add_call(out, node);
        break;
    case EXPRESSION_CAST:
        add_cast(out, node);
        break;
    case EXPRESSION_CASE:
        add_case(out, node);
        break;
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        if (node->argument_count == 0)
            text_add_string(out->text, is_and ? "TRUE" : "FALSE");
        add_list(out, node, node->argument_count, is_and ? " AND " : " OR ", own);
        break;
    case EXPRESSION_NOT:
        add_after(out, "NOT ", node->arguments[0], own);
        break;
    case EXPRESSION_IS_TRUE:
        add_node(out, node->arguments[0], BINDS_COMPARISON);
        text_add_string(out->text, " IS TRUE");
        break;
    case EXPRESSION_CALLBACK:
        text_add_string(out->text, "callback(");
        add_list(out, node, node->argument_count, ", ", BINDS_OR);
        text_add_string(out->text, ")");
        break;
    default:
        add_test(out, node);
    }
    text_add(out->text, ")", own < place);
}

void expression_render(text_builder *text, const expression *node)
{
    add_node(&(renderer){.text = text}, node ? node : &(expression){.kind = EXPRESSION_AND},
             BINDS_OR);
}

const char *expression_name(const expression *node, const field *schema, arena *memory)
{
    text_builder text = {0};
    add_node(&(renderer){&text, memory, schema}, node, BINDS_OR);
    const char *name = text.failed ? NULL : arena_string(memory, text_view(&text));
    text_free(&text);
    return name;
}
