/* Operators. parse_binding takes an operand, and then each operator that binds tightly enough. */
#include "expr/syntax/parser.h"

lks_status parser_make(parser *input, expression *model, const expression **result)
{
    model->text = input->options.macro_arguments ? NULL : input->tokens.text;
    input->node_count += model->kind > EXPRESSION_COLUMN;
    if (input->node_count > MAX_TREE_NODES)
        return FAIL_AT(input, parser_offset(input), LKS_ERROR_LIMIT,
                       "the expression has more than %d parts; use IN for a list of values",
                       MAX_TREE_NODES);
    return expression_blame(
        model, expression_make(model, input->tokens.memory, result, input->error), input->error);
}

lks_status parser_make_call(parser *input, uint32_t offset, const char *name,
                            const expression *const *arguments, size_t count,
                            const expression **result)
{
    expression call = {EXPRESSION_CALL, offset, .arguments = arguments, .argument_count = count,
                       .name = name};
    return parser_make(input, &call, result);
}

lks_status parser_make_string(parser *input, uint32_t offset, const char *text,
                              const expression **result)
{
    lks_value string = {LKS_VALUE_STRING, .as.string = {text, strlen(text)}};
    return parser_make(input, &(expression){EXPRESSION_LITERAL, offset, .literal = string}, result);
}

static const expression *without_collation(const expression *node, bool *ignore_case)
{
    if (node->kind != EXPRESSION_CALL || strcmp(node->name, NOCASE_CALL) != 0)
        return node;
    *ignore_case = true;
    return node->arguments[0];
}

lks_status parser_make_test(parser *input, expression *model, const expression **result)
{
    const expression *bare[3];
    expression test = *model;
    for (size_t i = 0; i < test.argument_count; i++)
        bare[i] = without_collation(model->arguments[i], &test.ignore_case);
    test.arguments = bare;
    test.ignore_case &= test.kind != EXPRESSION_IS_NULL;
    return parser_make(input, &test, result);
}

static lks_status make_parent(parser *input, expression_kind kind, const expression *const *parts,
                              size_t count, const expression **result)
{
    expression node = {kind, count ? parts[0]->offset : 0, .arguments = parts,
                       .argument_count = count};
    return (kind >= EXPRESSION_COMPARE ? parser_make_test : parser_make)(input, &node, result);
}

static lks_status wrap(parser *input, expression_kind kind, const expression **node)
{
    return make_parent(input, kind, node, 1, node);
}

static lks_status make_comparison(parser *input, const expression *left, unsigned orders,
                                  const expression *right, const expression **result)
{
    const expression *parts[] = {left, right};
    expression node = {EXPRESSION_COMPARE, left->offset, .arguments = parts, .argument_count = 2,
                       .orders = orders};
    return parser_make_test(input, &node, result);
}

/* What stands within an operator's own brackets. */
static lks_status parse_enclosed(parser *input, const expression **result)
{
    input->depth++;
    TRY(parse_expression(input, result));
    input->depth--;
    return LKS_OK;
}

/* The items of IN. Those that are not literals become equalities. */
typedef struct in_list {
    const expression *subject;
    lks_value *values;
    uint32_t *offsets;
    size_t value_count;
    bool ignore_case;
    const expression **others;
    size_t other_count;
} in_list;

static lks_status add_value(parser *input, in_list *list, const lks_value *literal, uint32_t offset)
{
    size_t count = list->value_count;
    if (literal->kind == LKS_VALUE_LIST) {
        for (size_t i = 0; i < literal->as.list.count; i++)
            TRY(add_value(input, list, &literal->as.list.items[i], offset));
        return LKS_OK;
    }
    if (count == MAX_LIST_VALUES)
        return FAIL_AT(input, offset, LKS_ERROR_LIMIT, "the list has more than %d values",
                       MAX_LIST_VALUES);
    TRY_PUSH(input->tokens.memory, list->offsets, count, offset, input->error);
    TRY_PUSH(input->tokens.memory, list->values, list->value_count, *literal, input->error);
    return LKS_OK;
}

/* A list may have millions of literals, so they get no nodes. */
static lks_status parse_item(parser *input, in_list *list, const char *closer)
{
    const parser before = *input;
    expression literal;
    bool is_literal;
    TRY(parse_literal(input, &literal, &is_literal));
    if (is_literal && (lexer_at(&input->tokens, ",") || lexer_at(&input->tokens, closer)))
        return add_value(input, list, &literal.literal, literal.offset);
    *input = before;
    const expression *item;
    TRY(parse_enclosed(input, &item));
    bool ignore_case = false;
    const expression *bare = without_collation(item, &ignore_case);
    if (bare->kind == EXPRESSION_LITERAL) {
        list->ignore_case |= ignore_case;
        return add_value(input, list, &bare->literal, bare->offset);
    }
    TRY(make_comparison(input, list->subject, ORDER_EQUAL, item, &item));
    TRY_PUSH(input->tokens.memory, list->others, list->other_count, item, input->error);
    return LKS_OK;
}

static lks_status parse_items(parser *input, in_list *list)
{
    lexer *tokens = &input->tokens;
    const char *closer = lexer_at(tokens, "[") ? "]" : ")";
    lexer_advance(tokens);
    while (!lexer_at(tokens, closer)) {
        TRY(parse_item(input, list, closer));
        if (!lexer_accept(tokens, ","))
            break;
    }
    return lexer_expect(tokens, closer, input->error);
}

static lks_status parse_in(parser *input, const expression **node)
{
    lexer *tokens = &input->tokens;
    in_list list = {.subject = *node};
    if (lexer_at(tokens, "(") || lexer_at(tokens, "[")) {
        TRY(parse_items(input, &list));
    } else {
        const expression *parts[] = {NULL, *node};
        if (tokens->current.kind == TOKEN_STRING || tokens->current.kind == TOKEN_NUMBER)
            return lexer_expect(tokens, "(", input->error);
        TRY(parse_binding(input, BINDS_OTHER, &parts[0]));
        if (parts[0]->kind != EXPRESSION_LITERAL)
            return parser_make_call(input, (*node)->offset, "contains", parts, 2, node);
        TRY(add_value(input, &list, &parts[0]->literal, parts[0]->offset));
    }
    expression test = {EXPRESSION_IN,
                       (*node)->offset,
                       .arguments = node,
                       1,
                       .ignore_case = list.ignore_case,
                       .values = list.values,
                       .value_offsets = list.offsets,
                       .value_count = list.value_count};
    if (list.value_count > 0 || list.other_count == 0) {
        TRY(parser_make_test(input, &test, node));
        TRY_PUSH(tokens->memory, list.others, list.other_count, *node, input->error);
    }
    *node = list.others[0];
    return list.other_count > 1
               ? make_parent(input, EXPRESSION_OR, list.others, list.other_count, node)
               : LKS_OK;
}

/* BETWEEN, IN, LIKE or ILIKE, after its subject and any NOT. */
static lks_status parse_test(parser *input, const expression **node)
{
    lexer *tokens = &input->tokens;
    if (lexer_accept(tokens, "IN"))
        return parse_in(input, node);
    const expression *parts[3] = {*node};
    bool is_between = lexer_at(tokens, "BETWEEN");
    expression test = {is_between ? EXPRESSION_BETWEEN : EXPRESSION_LIKE, (*node)->offset,
                       .arguments = parts, .argument_count = 2,
                       .ignore_case = lexer_at(tokens, "ILIKE")};
    if (!is_between && !test.ignore_case && !lexer_at(tokens, "LIKE"))
        return lexer_expected(tokens, "BETWEEN, IN, LIKE or ILIKE", input->error);
    lexer_advance(tokens);
    TRY(parse_binding(input, BINDS_OTHER, &parts[1]));
    if (is_between)
        TRY(lexer_expect(tokens, "AND", input->error));
    if (is_between || lexer_accept(tokens, "ESCAPE"))
        TRY(parse_binding(input, BINDS_OTHER, &parts[test.argument_count++]));
    return parser_make_test(input, &test, node);
}

/* `a IS NOT DISTINCT FROM b`, spelled out in the tests that prune. */
static lks_status parse_sameness(parser *input, const expression **node)
{
    const expression *sides[] = {*node, NULL};
    const expression *cases[2];
    TRY(parse_binding(input, BINDS_TEST, &sides[1]));
    TRY(make_comparison(input, sides[0], ORDER_EQUAL, sides[1], &cases[0]));
    TRY(wrap(input, EXPRESSION_IS_TRUE, &cases[0]));
    TRY(wrap(input, EXPRESSION_IS_NULL, &sides[0]));
    TRY(wrap(input, EXPRESSION_IS_NULL, &sides[1]));
    TRY(make_parent(input, EXPRESSION_AND, sides, 2, &cases[1]));
    return make_parent(input, EXPRESSION_OR, cases, 2, node);
}

static lks_status parse_is(parser *input, const expression **node)
{
    lexer *tokens = &input->tokens;
    bool negated = lexer_accept(tokens, "NOT");
    if (lexer_accept(tokens, "NULL")) {
        TRY(wrap(input, EXPRESSION_IS_NULL, node));
    } else if (lexer_accept_words(tokens, "DISTINCT FROM")) {
        TRY(parse_sameness(input, node));
        negated = !negated;
    } else {
        if (lexer_accept(tokens, "FALSE"))
            TRY(wrap(input, EXPRESSION_NOT, node));
        else if (!lexer_accept(tokens, "TRUE"))
            return lexer_expected(tokens, "NULL, TRUE, FALSE or DISTINCT FROM", input->error);
        TRY(wrap(input, EXPRESSION_IS_TRUE, node));
    }
    return negated ? wrap(input, EXPRESSION_NOT, node) : LKS_OK;
}

/* The orders that the comparison ahead accepts, or 0. */
static unsigned comparison_at(const lexer *tokens)
{
    for (unsigned orders = 1; orders < ORDER_ANY; orders++) {
        if (lexer_at(tokens, comparison_symbol(orders)))
            return orders;
    }
    if (lexer_at(tokens, "<>"))
        return ORDER_LESS | ORDER_GREATER;
    return lexer_at(tokens, "==") ? ORDER_EQUAL : 0;
}

static lks_status parse_comparison(parser *input, const expression **node)
{
    unsigned orders = comparison_at(&input->tokens);
    const expression *right;
    lexer_advance(&input->tokens);
    if (lexer_at(&input->tokens, "ANY") && lexer_at_call(&input->tokens))
        return FAIL_AT(input, parser_offset(input), LKS_ERROR_UNSUPPORTED,
                       "there is no ANY; write x IN (1, 2), or x IN tags");
    TRY(parse_binding(input, BINDS_TEST, &right));
    if (comparison_at(&input->tokens))
        return FAIL_AT(input, parser_offset(input), LKS_ERROR_QUERY,
                       "comparisons cannot be chained; join them, and write AND, OR and NOT as "
                       "words");
    return make_comparison(input, *node, orders, right, node);
}

static lks_status parse_chain(parser *input, precedence binds, const expression **node)
{
    const expression **parts = NULL;
    size_t count = 0;
    for (;;) {
        TRY_PUSH(input->tokens.memory, parts, count, *node, input->error);
        if (count > MAX_TREE_NODES ||
            !lexer_accept(&input->tokens, binds == BINDS_AND ? "AND" : "OR"))
            return make_parent(input, binds == BINDS_AND ? EXPRESSION_AND : EXPRESSION_OR, parts,
                               count, node);
        TRY(parse_binding(input, binds + 1, node));
    }
}

/* `[i]` or `[from:to]`, after its bracket. */
static lks_status parse_subscript(parser *input, const expression **node)
{
    static const expression first = {.literal = {LKS_VALUE_INT, .as.integer = 1}};
    static const expression last = {.literal = {LKS_VALUE_INT, .as.integer = -1}};
    lexer *tokens = &input->tokens;
    const expression *parts[] = {*node, &first, &last};
    if (!lexer_at(tokens, ":"))
        TRY(parse_enclosed(input, &parts[1]));
    bool is_slice = lexer_accept(tokens, ":");
    if (is_slice && !lexer_at(tokens, "]"))
        TRY(parse_enclosed(input, &parts[2]));
    TRY(lexer_expect(tokens, "]", input->error));
    return parser_make_call(input, (*node)->offset, is_slice ? "array_slice" : "array_extract",
                            parts, 2 + is_slice, node);
}

/* What binds tightest: a cast, a subscript, a field or a collation. */
static lks_status parse_suffix(parser *input, const expression **node)
{
    lexer *tokens = &input->tokens;
    if (lexer_accept(tokens, "::"))
        return parse_cast(input, false, node);
    if (lexer_accept(tokens, "["))
        return parse_subscript(input, node);
    if (lexer_accept(tokens, "COLLATE")) {
        TRY(lexer_expect(tokens, "NOCASE", input->error));
        return parser_make_call(input, (*node)->offset, NOCASE_CALL, node, 1, node);
    }
    lexer_advance(tokens);
    const expression *parts[] = {*node, NULL};
    uint32_t at = parser_offset(input);
    const char *name;
    TRY(lexer_name(tokens, &name, input->error));
    TRY(parser_make_string(input, at, name, &parts[1]));
    return parser_make_call(input, at, "struct_extract", parts, 2, node);
}

static lks_status parse_infix(parser *input, precedence binds, const expression **node)
{
    lexer *tokens = &input->tokens;
    uint32_t at = parser_offset(input);
    const expression *parts[] = {*node, *node};
    if (binds == BINDS_ZONE) {
        TRY(lexer_expect(tokens, "AT", input->error));
        TRY(lexer_expect(tokens, "TIME", input->error));
        TRY(lexer_expect(tokens, "ZONE", input->error));
        TRY(parse_binding(input, BINDS_SIGN, &parts[0]));
        return parser_make_call(input, at, "timezone", parts, 2, node);
    }
    const char *symbol = infix_named(lexer_spelling(tokens))->symbol;
    lexer_advance(tokens);
    TRY(parse_binding(input, binds + 1, &parts[1]));
    return parser_make_call(input, at, symbol, parts, 2, node);
}

/* Whether an operator comes next, and how tightly it binds. */
static bool operator_at(const lexer *tokens, precedence *binds)
{
    static const struct {
        const char *spelling;
        precedence binds;
    } forms[] = {{"AND", BINDS_AND},   {"OR", BINDS_OR},        {"IS", BINDS_IS},
                 {"NOT", BINDS_TEST},  {"BETWEEN", BINDS_TEST}, {"IN", BINDS_TEST},
                 {"LIKE", BINDS_TEST}, {"ILIKE", BINDS_TEST},   {"::", BINDS_ATOM},
                 {"[", BINDS_ATOM},    {".", BINDS_ATOM},       {"COLLATE", BINDS_ATOM}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        *binds = forms[i].binds;
        if (lexer_at(tokens, forms[i].spelling))
            return true;
    }
    *binds = BINDS_ZONE;
    if (tokens->current.kind != TOKEN_SYMBOL) {
        lexer ahead = *tokens;
        return lexer_accept_words(&ahead, "AT TIME");
    }
    const infix *symbol = infix_named(lexer_spelling(tokens));
    *binds = symbol ? symbol->binds : BINDS_COMPARISON;
    return symbol || comparison_at(tokens);
}

/* Kept out of line, as is parse_prefixed, so that the frames of a deep expression stay small. */
__attribute__((noinline)) static lks_status parse_operator(parser *input, precedence binds,
                                                           const expression **node)
{
    if (binds <= BINDS_AND)
        return parse_chain(input, binds, node);
    if (binds == BINDS_COMPARISON)
        return parse_comparison(input, node);
    if (binds == BINDS_ATOM)
        return parse_suffix(input, node);
    if (lexer_accept(&input->tokens, "IS"))
        return parse_is(input, node);
    if (binds != BINDS_TEST)
        return parse_infix(input, binds, node);
    bool negated = lexer_accept(&input->tokens, "NOT");
    TRY(parse_test(input, node));
    return negated ? wrap(input, EXPRESSION_NOT, node) : LKS_OK;
}

/* Anything that holds an expression comes through here, so this is where nesting is counted. */
__attribute__((noinline)) static lks_status parse_prefixed(parser *input, const expression **result)
{
    lexer *tokens = &input->tokens;
    uint32_t at = parser_offset(input);
    if (input->depth > MAX_NESTING)
        return FAIL_AT(input, at, LKS_ERROR_LIMIT,
                       "the expression is nested more than %d levels deep", MAX_NESTING);
    if (lexer_at(tokens, "SELECT") && input->depth > 0 && lexer_at_subquery(tokens))
        return FAIL_AT(input, at, LKS_ERROR_UNSUPPORTED,
                       "there are no subqueries" ADVICE_ON_ENGINES);
    if (lexer_accept(tokens, "NOT")) {
        TRY(parse_binding(input, BINDS_NOT, result));
        return wrap(input, EXPRESSION_NOT, result);
    }
    if (lexer_accept(tokens, "+"))
        return parse_binding(input, BINDS_SIGN, result);
    if (!lexer_at(tokens, "-") || lexer_next(tokens).current.kind == TOKEN_NUMBER)
        return parse_primary(input, result);
    lexer_advance(tokens);
    TRY(parse_binding(input, BINDS_SIGN, result));
    return parser_make_call(input, at, "-", result, 1, result);
}

lks_status parse_binding(parser *input, precedence least, const expression **result)
{
    input->depth++;
    TRY(parse_prefixed(input, result));
    input->depth--;
    for (precedence binds; operator_at(&input->tokens, &binds) && binds >= least;)
        TRY(parse_operator(input, binds, result));
    return LKS_OK;
}

lks_status parser_start(parser *input, const char *text, const parse_options *options,
                        arena *memory, lks_error *error)
{
    *input =
        (parser){.options = options ? *options : (parse_options){0}, .depth = -1, .error = error};
    if (input->options.param_count > 0 && !input->options.params)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the parameters are NULL");
    TRY(lexer_start(&input->tokens, text, memory, error));
    TRY_ALLOC(input->tokens.text = arena_string(memory, text), error);
    return LKS_OK;
}

lks_status parser_finish(parser *input, const char *expected)
{
    lexer_accept(&input->tokens, ";");
    if (input->tokens.current.kind != TOKEN_END)
        return lexer_expected(&input->tokens, expected, input->error);
    if (input->params_used < input->options.param_count)
        return FAIL(input->error, LKS_ERROR_QUERY,
                    "the text has %zu \"?\", but %zu parameters were given", input->params_used,
                    input->options.param_count);
    return LKS_OK;
}

/* A filter that was cut out of a statement may still have its first word. */
static void skip_where(lexer *tokens)
{
    lexer ahead = *tokens;
    const char *name;
    if (!lexer_accept(&ahead, "WHERE"))
        return;
    lexer after = ahead;
    if (lexer_at(&ahead, "(") || lexer_name(&after, &name, NULL) == LKS_OK)
        *tokens = ahead;
}

lks_status filter_parse(const char *text, const parse_options *options, arena *memory,
                        const expression **result, lks_error *error)
{
    parser input;
    TRY(parser_start(&input, text, options, memory, error));
    if (input.tokens.current.kind == TOKEN_END)
        return FAIL(error, LKS_ERROR_QUERY, "the filter is empty; leave it out to get every row");
    skip_where(&input.tokens);
    TRY(parse_expression(&input, result));
    return parser_finish(&input, "an operator, AND, OR or the end of the filter");
}
