/* The grammar of filters, from the loosest binding to the tightest: OR, AND, NOT, IS TRUE, tests.
 */
#include "column/value_public.h"
#include "expr/term.h"

typedef lks_status (*parse_step)(parser *input, const lks_filter **result);

static lks_status new_node(parser *input, const lks_filter *node, const lks_filter **result)
{
    if (++input->node_count > MAX_FILTER_NODES)
        return FAIL_AT(input, input->tokens.current.begin, LKS_ERROR_LIMIT,
                       "the filter has more than %d parts; use IN for a list of values",
                       MAX_FILTER_NODES);
    *result = arena_copy(input->tokens.memory, node, sizeof *node);
    TRY_ALLOC(*result, input->error);
    return LKS_OK;
}

static lks_status new_parent(parser *input, lks_filter_kind kind, const lks_filter *const *children,
                             size_t count, const lks_filter **result)
{
    lks_filter node = {.kind = kind, .child_count = count};
    node.children =
        arena_copy(input->tokens.memory, (const void *)children, count * sizeof(void *));
    TRY_ALLOC(node.children, input->error);
    return new_node(input, &node, result);
}

static lks_status wrap(parser *input, lks_filter_kind kind, const lks_filter **node)
{
    return new_parent(input, kind, node, 1, node);
}

static lks_status new_constant(parser *input, bool truth, const lks_filter **result)
{
    return new_node(input, &(lks_filter){.kind = truth ? LKS_FILTER_AND : LKS_FILTER_OR}, result);
}

/* A leaf that is being read. */
typedef struct leaf {
    lks_filter node;
    struct lks_filter_source source;
    lks_value *values;
    uint32_t *values_at;
} leaf;

static leaf start_leaf(lks_filter_kind kind, const term *subject)
{
    return (leaf){{.kind = kind, .column = subject->column, .ignore_case = subject->ignore_case},
                  .source.column_at = subject->at};
}

static lks_status add_value(parser *input, leaf *test, const term *item)
{
    size_t count = test->node.value_count;
    if (count == MAX_FILTER_VALUES)
        return FAIL_AT(input, item->at, LKS_ERROR_LIMIT, "the list has more than %d values",
                       MAX_FILTER_VALUES);
    TRY_PUSH(input->tokens.memory, test->values_at, count, item->at, input->error);
    TRY_PUSH(input->tokens.memory, test->values, test->node.value_count, item->literal,
             input->error);
    test->node.ignore_case |= item->ignore_case;
    return LKS_OK;
}

static lks_status finish_leaf(parser *input, leaf *test, const lks_filter **result)
{
    test->source.text = input->tokens.text;
    test->source.values_at = test->values_at;
    test->node.values = test->values;
    test->node.source = arena_copy(input->tokens.memory, &test->source, sizeof test->source);
    TRY_ALLOC(test->node.source, input->error);
    return new_node(input, &test->node, result);
}

static lks_status compare_constants(parser *input, const term *left, lks_filter_kind kind,
                                    const term *right, const lks_filter **result)
{
    if (left->literal.kind == LKS_VALUE_NULL || right->literal.kind == LKS_VALUE_NULL)
        return new_node(input, &(lks_filter){.kind = LKS_FILTER_NULL}, result);
    int order;
    if (left->ignore_case || right->ignore_case ||
        !literals_compare(&left->literal, &right->literal, &order))
        return FAIL_AT(input, left->at, LKS_ERROR_QUERY,
                       "%s cannot be compared with %s; a column's name takes double quotes",
                       public_value_excerpt(&left->literal).text,
                       public_value_excerpt(&right->literal).text);
    return new_constant(input, comparison_orders(kind) & order_bit(order), result);
}

static lks_status new_comparison(parser *input, const term *left, lks_filter_kind kind,
                                 const term *right, const lks_filter **result)
{
    static const lks_filter_kind mirrored[] = {
        [LKS_FILTER_EQ] = LKS_FILTER_EQ, [LKS_FILTER_NE] = LKS_FILTER_NE,
        [LKS_FILTER_LT] = LKS_FILTER_GT, [LKS_FILTER_LE] = LKS_FILTER_GE,
        [LKS_FILTER_GT] = LKS_FILTER_LT, [LKS_FILTER_GE] = LKS_FILTER_LE};
    if (!left->is_column)
        return right->is_column ? new_comparison(input, right, mirrored[kind], left, result)
                                : compare_constants(input, left, kind, right, result);
    leaf test = start_leaf(kind, left);
    if (right->is_column) {
        test.node.other = right->column;
        test.node.ignore_case |= right->ignore_case;
        test.source.other_at = right->at;
    } else {
        TRY(add_value(input, &test, right));
    }
    return finish_leaf(input, &test, result);
}

static lks_status parse_between(parser *input, const term *subject, const lks_filter **result)
{
    term low, high;
    TRY(parse_term(input, &low));
    TRY(lexer_expect(&input->tokens, "AND", input->error));
    TRY(parse_term(input, &high));
    const lks_filter *ends[2];
    low.ignore_case = high.ignore_case = low.ignore_case || high.ignore_case;
    TRY(new_comparison(input, subject, LKS_FILTER_GE, &low, &ends[0]));
    TRY(new_comparison(input, subject, LKS_FILTER_LE, &high, &ends[1]));
    return new_parent(input, LKS_FILTER_AND, ends, 2, result);
}

/* The items of IN. Those that the leaf cannot hold, such as columns, become equalities. */
typedef struct in_list {
    const term *subject;
    leaf test;
    const lks_filter **others;
    size_t other_count;
} in_list;

static lks_status add_item(parser *input, in_list *list, const term *item)
{
    if (!item->is_column && item->literal.kind == LKS_VALUE_LIST) {
        term part = *item;
        for (size_t i = 0; i < item->literal.as.list.count; i++) {
            part.literal = item->literal.as.list.items[i];
            TRY(add_item(input, list, &part));
        }
        return LKS_OK;
    }
    if (list->subject->is_column && !item->is_column)
        return add_value(input, &list->test, item);
    const lks_filter *equality = NULL;
    TRY(new_comparison(input, list->subject, LKS_FILTER_EQ, item, &equality));
    TRY_PUSH(input->tokens.memory, list->others, list->other_count, equality, input->error);
    return LKS_OK;
}

static lks_status parse_items(parser *input, in_list *list)
{
    lexer *tokens = &input->tokens;
    term item;
    if (lexer_at(tokens, "?")) {
        TRY(parse_term(input, &item));
        return add_item(input, list, &item);
    }
    const char *closer = lexer_accept(tokens, "[") ? "]" : ")";
    if (*closer == ')')
        TRY(lexer_expect(tokens, "(", input->error));
    while (!lexer_at(tokens, closer)) {
        TRY(parse_term(input, &item));
        TRY(add_item(input, list, &item));
        if (!lexer_accept(tokens, ","))
            break;
    }
    return lexer_expect(tokens, closer, input->error);
}

static lks_status parse_in(parser *input, const term *subject, const lks_filter **result)
{
    in_list list = {subject, start_leaf(LKS_FILTER_IN, subject), NULL, 0};
    TRY(parse_items(input, &list));
    if (subject->is_column) {
        TRY(finish_leaf(input, &list.test, result));
        if (list.other_count == 0)
            return LKS_OK;
        TRY_PUSH(input->tokens.memory, list.others, list.other_count, *result, input->error);
    }
    lks_filter any = {LKS_FILTER_OR, .children = list.others, .child_count = list.other_count};
    return new_node(input, &any, result);
}

static lks_status parse_text_argument(parser *input, leaf *test)
{
    term item;
    TRY(parse_term(input, &item));
    if (item.is_column)
        return FAIL_AT(input, item.at, LKS_ERROR_QUERY, "expected a string in single quotes");
    return add_value(input, test, &item);
}

static lks_status require_column(parser *input, const term *subject)
{
    if (subject->is_column)
        return LKS_OK;
    return FAIL_AT(input, subject->at, LKS_ERROR_QUERY,
                   "expected a column, but found %s; a column's name takes double quotes",
                   public_value_excerpt(&subject->literal).text);
}

static lks_status parse_like(parser *input, const term *subject, const lks_filter **result)
{
    TRY(require_column(input, subject));
    leaf test = start_leaf(LKS_FILTER_LIKE, subject);
    test.node.ignore_case |= lexer_at(&input->tokens, "ILIKE");
    lexer_advance(&input->tokens);
    TRY(parse_text_argument(input, &test));
    if (lexer_accept(&input->tokens, "ESCAPE"))
        TRY(parse_text_argument(input, &test));
    return finish_leaf(input, &test, result);
}

static lks_status parse_starts_with(parser *input, const lks_filter **result)
{
    term subject;
    lexer_advance(&input->tokens);
    lexer_advance(&input->tokens);
    TRY(parse_term(input, &subject));
    TRY(require_column(input, &subject));
    leaf test = start_leaf(LKS_FILTER_STARTS_WITH, &subject);
    TRY(lexer_expect(&input->tokens, ",", input->error));
    TRY(parse_text_argument(input, &test));
    TRY(lexer_expect(&input->tokens, ")", input->error));
    return finish_leaf(input, &test, result);
}

static lks_status new_null_test(parser *input, const term *subject, const lks_filter **result)
{
    if (!subject->is_column)
        return new_constant(input, subject->literal.kind == LKS_VALUE_NULL, result);
    leaf test = start_leaf(LKS_FILTER_IS_NULL, subject);
    test.node.ignore_case = false;
    return finish_leaf(input, &test, result);
}

/* A boolean column or literal on its own. */
static lks_status new_truth_test(parser *input, const term *subject, const lks_filter **result)
{
    lks_value_kind kind = subject->literal.kind;
    if (!subject->is_column && kind != LKS_VALUE_BOOL && kind != LKS_VALUE_NULL)
        return lexer_expected(&input->tokens, "a comparison", input->error);
    term truth = {.at = subject->at, .literal = {LKS_VALUE_BOOL, .as.boolean = true}};
    return new_comparison(input, subject, LKS_FILTER_EQ, &truth, result);
}

static bool accept_comparison(lexer *tokens, lks_filter_kind *kind)
{
    for (*kind = LKS_FILTER_EQ; *kind <= LKS_FILTER_GE; (*kind)++) {
        if (lexer_accept(tokens, comparison_symbol(*kind)))
            return true;
    }
    *kind = lexer_at(tokens, "==") ? LKS_FILTER_EQ : LKS_FILTER_NE;
    return lexer_accept(tokens, "==") || lexer_accept(tokens, "<>");
}

/* Takes `IS word` or `IS NOT word`, or nothing. */
static bool accept_is(lexer *tokens, const char *word, bool *negated)
{
    lexer ahead = *tokens;
    if (!lexer_accept(&ahead, "IS"))
        return false;
    bool has_not = lexer_accept(&ahead, "NOT");
    if (!lexer_accept(&ahead, word))
        return false;
    *tokens = ahead;
    *negated = has_not;
    return true;
}

static lks_status parse_condition(parser *input, const term *subject, bool *negated,
                                  const lks_filter **result)
{
    lexer *tokens = &input->tokens;
    lks_filter_kind kind;
    if (accept_comparison(tokens, &kind)) {
        term right;
        TRY(parse_term(input, &right));
        return new_comparison(input, subject, kind, &right, result);
    }
    if (accept_is(tokens, "NULL", negated))
        return new_null_test(input, subject, result);
    *negated = lexer_accept(tokens, "NOT");
    if (lexer_accept(tokens, "BETWEEN"))
        return parse_between(input, subject, result);
    if (lexer_accept(tokens, "IN"))
        return parse_in(input, subject, result);
    if (lexer_at(tokens, "LIKE") || lexer_at(tokens, "ILIKE"))
        return parse_like(input, subject, result);
    if (*negated)
        return lexer_expected(tokens, "BETWEEN, IN, LIKE or ILIKE", input->error);
    return new_truth_test(input, subject, result);
}

/* Whether the parenthesis ahead holds only a column or a value, as in `(total) > 5`. */
static bool at_enclosed_term(lexer ahead)
{
    lexer_advance(&ahead);
    lexer_accept(&ahead, "-");
    do {
        if (ahead.current.kind == TOKEN_SYMBOL && !lexer_at(&ahead, "?"))
            return false;
        lexer_advance(&ahead);
    } while (lexer_accept(&ahead, "."));
    return lexer_at(&ahead, ")");
}

static lks_status parse_or(parser *input, const lks_filter **result);

static lks_status parse_test(parser *input, const lks_filter **result)
{
    lexer *tokens = &input->tokens;
    if (lexer_at(tokens, "(") && !at_enclosed_term(*tokens)) {
        TRY(parser_descend(input));
        lexer_advance(tokens);
        TRY(parse_or(input, result));
        input->depth--;
        return lexer_accept(tokens, ")") ? LKS_OK
                                         : lexer_expected(tokens, "AND, OR or \")\"", input->error);
    }
    if (lexer_at_call(tokens) && lexer_at(tokens, "starts_with"))
        return parse_starts_with(input, result);
    term subject;
    bool negated = false;
    TRY(parse_term(input, &subject));
    TRY(parse_condition(input, &subject, &negated, result));
    return negated ? wrap(input, LKS_FILTER_NOT, result) : LKS_OK;
}

static lks_status parse_is_true(parser *input, const lks_filter **result)
{
    TRY(parse_test(input, result));
    bool negated = false;
    if (accept_is(&input->tokens, "FALSE", &negated)) {
        TRY(wrap(input, LKS_FILTER_NOT, result));
    } else if (!accept_is(&input->tokens, "TRUE", &negated)) {
        if (!lexer_accept(&input->tokens, "IS"))
            return LKS_OK;
        lexer_accept(&input->tokens, "NOT");
        return lexer_expected(&input->tokens, "NULL after a column, or TRUE or FALSE",
                              input->error);
    }
    TRY(wrap(input, LKS_FILTER_IS_TRUE, result));
    return negated ? wrap(input, LKS_FILTER_NOT, result) : LKS_OK;
}

static lks_status parse_not(parser *input, const lks_filter **result)
{
    if (!lexer_accept(&input->tokens, "NOT"))
        return parse_is_true(input, result);
    TRY(parser_descend(input));
    TRY(parse_not(input, result));
    input->depth--;
    return wrap(input, LKS_FILTER_NOT, result);
}

static lks_status parse_chain(parser *input, lks_filter_kind kind, parse_step step,
                              const lks_filter **result)
{
    const char *word = kind == LKS_FILTER_AND ? "AND" : "OR";
    TRY(step(input, result));
    if (!lexer_at(&input->tokens, word))
        return LKS_OK;
    const lks_filter **parts = NULL;
    size_t count = 0;
    for (;;) {
        TRY_PUSH(input->tokens.memory, parts, count, *result, input->error);
        if (!lexer_accept(&input->tokens, word))
            return new_parent(input, kind, parts, count, result);
        TRY(step(input, result));
    }
}

static lks_status parse_and(parser *input, const lks_filter **result)
{
    return parse_chain(input, LKS_FILTER_AND, parse_not, result);
}

static lks_status parse_or(parser *input, const lks_filter **result)
{
    return parse_chain(input, LKS_FILTER_OR, parse_and, result);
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
                        const lks_filter **result, lks_error *error)
{
    parser input = {.options = options ? *options : (parse_options){0}, .error = error};
    lexer *tokens = &input.tokens;
    if (input.options.param_count > 0 && !input.options.params)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the filter's parameters are NULL");
    TRY(lexer_start(tokens, text, memory, error));
    tokens->text = arena_string(memory, text);
    TRY_ALLOC(tokens->text, error);
    if (tokens->current.kind == TOKEN_END)
        return FAIL(error, LKS_ERROR_QUERY, "the filter is empty; leave it out to get every row");
    skip_where(tokens);
    TRY(parse_or(&input, result));
    lexer_accept(tokens, ";");
    if (tokens->current.kind != TOKEN_END)
        return lexer_expected(tokens, "an operator, AND, OR or the end of the filter", error);
    if (input.params_used < input.options.param_count)
        return FAIL(error, LKS_ERROR_QUERY,
                    "the filter has %zu \"?\", but %zu parameters were given", input.params_used,
                    input.options.param_count);
    return LKS_OK;
}
