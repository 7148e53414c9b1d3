/* What operators stand between: columns, calls, CASE and intervals. SQL's special spellings of
 * calls, such as `extract(year FROM ts)`, become ordinary ones. A word such as CASE or INTERVAL is
 * still a column's name where nothing that follows could make it more. */
#include "column/value_public.h"
#include "expr/syntax/parser.h"
#include "text/reader.h"

typedef struct argument_list {
    const expression **items;
    size_t count;
} argument_list;

static lks_status add_argument(parser *input, argument_list *list, const expression *argument)
{
    if (list->count == MAX_TREE_NODES)
        return FAIL_AT(input, argument->offset, LKS_ERROR_LIMIT,
                       "a call has more than %d arguments", MAX_TREE_NODES);
    TRY_PUSH(input->tokens.memory, list->items, list->count, argument, input->error);
    return LKS_OK;
}

static lks_status parse_argument(parser *input, argument_list *list)
{
    const expression *argument;
    TRY(parse_expression(input, &argument));
    return add_argument(input, list, argument);
}

/* Up to the closer, and that too. */
static lks_status parse_arguments(parser *input, argument_list *list, const char *closer)
{
    while (!lexer_at(&input->tokens, closer)) {
        TRY(parse_argument(input, list));
        if (!lexer_accept(&input->tokens, ","))
            break;
    }
    return lexer_expect(&input->tokens, closer, input->error);
}

static lks_status take_lower_case(parser *input, const char **word)
{
    lks_str spelling = lexer_spelling(&input->tokens);
    char *copy = arena_copy(input->tokens.memory, spelling.data, spelling.size);
    TRY_ALLOC(copy, input->error);
    for (size_t i = 0; i < spelling.size; i++)
        copy[i] = ascii_lower(copy[i]);
    lexer_advance(&input->tokens);
    *word = copy;
    return LKS_OK;
}

/* The `month` of date_trunc or extract, which needs no quotes. */
static lks_status parse_unit(parser *input, argument_list *list)
{
    uint32_t at = parser_offset(input);
    lks_period period;
    const char *word;
    if (lexer_accept_period(&input->tokens, &period))
        word = period_name(period);
    else if (input->tokens.current.kind == TOKEN_WORD)
        TRY(take_lower_case(input, &word));
    else
        return parse_argument(input, list);
    const expression *unit;
    TRY(parser_make_string(input, at, word, &unit));
    return add_argument(input, list, unit);
}

static void swap_first_two(argument_list *list)
{
    const expression *first = list->items[0];
    list->items[0] = list->items[1];
    list->items[1] = first;
}

/* trim([LEADING | TRAILING | BOTH] [characters] FROM text), or only its first argument. */
static lks_status parse_trim(parser *input, expression *call, argument_list *list)
{
    lexer *tokens = &input->tokens;
    if (lexer_next(tokens).current.kind != TOKEN_SYMBOL) {
        if (lexer_accept(tokens, "LEADING"))
            call->name = "ltrim";
        else if (lexer_accept(tokens, "TRAILING"))
            call->name = "rtrim";
        else if (!lexer_at(tokens, "FROM"))
            lexer_accept(tokens, "BOTH");
        lexer_accept(tokens, "FROM");
    }
    TRY(parse_argument(input, list));
    if (lexer_accept(tokens, "FROM")) {
        TRY(parse_argument(input, list));
        swap_first_two(list);
    }
    return LKS_OK;
}

/* Takes the first arguments of a call that has words among them, if it is one. */
static lks_status parse_worded_arguments(parser *input, const lexer *name, expression *call,
                                         argument_list *list)
{
    lexer *tokens = &input->tokens;
    if (lexer_at(name, "extract")) {
        call->name = "date_part";
        TRY(parse_unit(input, list));
        TRY(lexer_expect(tokens, "FROM", input->error));
        return parse_argument(input, list);
    }
    if (lexer_at(name, "date_trunc"))
        return parse_unit(input, list);
    if (lexer_at(name, "trim"))
        return parse_trim(input, call, list);
    if (lexer_at(name, "position")) {
        const expression *needle;
        call->name = "strpos";
        TRY(parse_binding(input, BINDS_OTHER, &needle));
        TRY(lexer_expect(tokens, "IN", input->error));
        TRY(parse_argument(input, list));
        return add_argument(input, list, needle);
    }
    if (!lexer_at(name, "substring"))
        return LKS_OK;
    TRY(parse_argument(input, list));
    if (!lexer_accept(tokens, "FROM"))
        return LKS_OK;
    TRY(parse_argument(input, list));
    return lexer_accept(tokens, "FOR") ? parse_argument(input, list) : LKS_OK;
}

/* The calls that say how to find a column. */
static lks_status make_column(parser *input, const expression *call, const expression **result)
{
    const expression *only = call->argument_count == 1 ? call->arguments[0] : call;
    expression column = *only;
    if (strcmp(call->name, "if_present") == 0) {
        if (only->kind != EXPRESSION_COLUMN)
            return FAIL_AT(input, only->offset, LKS_ERROR_QUERY, "expected a column");
        column.column.allow_missing = true;
        return parser_make(input, &column, result);
    }
    if (only->kind != EXPRESSION_LITERAL || only->literal.kind != LKS_VALUE_STRING)
        return FAIL_AT(input, only->offset, LKS_ERROR_QUERY, "expected a name as a string");
    column.kind = EXPRESSION_COLUMN;
    column.column = (lks_operand){.name = only->literal.as.string.data};
    return parser_make(input, &column, result);
}

/* `percentile_cont(0.9) WITHIN GROUP (ORDER BY x)`, from its bracket, is `quantile_cont(x, 0.9)`.
 */
static lks_status parse_percentile(parser *input, expression *call, argument_list *list)
{
    lexer *tokens = &input->tokens;
    bool is_continuous = strcmp(call->name, "percentile_cont") == 0;
    if (list->count != 1 || (!is_continuous && strcmp(call->name, "percentile_disc") != 0))
        return FAIL_AT(
            input, call->offset, LKS_ERROR_QUERY,
            "WITHIN GROUP follows only percentile_cont or percentile_disc of a fraction");
    call->name = is_continuous ? "quantile_cont" : "quantile_disc";
    TRY(lexer_expect(tokens, "(", input->error));
    if (!lexer_accept_words(tokens, "ORDER BY"))
        return lexer_expected(tokens, "ORDER BY", input->error);
    TRY(parse_argument(input, list));
    swap_first_two(list);
    lexer_accept(tokens, "ASC");
    return lexer_expect(tokens, ")", input->error);
}

/* What may follow the arguments of an aggregate. */
static lks_status parse_call_suffix(parser *input, expression *call, argument_list *list)
{
    lexer *tokens = &input->tokens;
    if (lexer_accept_words(tokens, "WITHIN GROUP"))
        TRY(parse_percentile(input, call, list));
    if (lexer_at(tokens, "FILTER") && lexer_at_call(tokens)) {
        lexer_advance(tokens);
        lexer_advance(tokens);
        lexer_accept(tokens, "WHERE");
        TRY(parse_argument(input, list));
        TRY(lexer_expect(tokens, ")", input->error));
        call->has_filter = true;
    }
    if (lexer_at(tokens, "OVER") && lexer_at_call(tokens))
        return FAIL_AT(input, parser_offset(input), LKS_ERROR_UNSUPPORTED,
                       "there are no window functions" ADVICE_ON_ENGINES);
    return LKS_OK;
}

static lks_status parse_call(parser *input, const expression **result)
{
    lexer *tokens = &input->tokens;
    const lexer name = *tokens;
    expression call = {EXPRESSION_CALL, parser_offset(input), .name = NULL};
    argument_list list = {0};
    TRY(take_lower_case(input, &call.name));
    lexer_advance(tokens);
    if (lexer_at(&name, "cast") || lexer_at(&name, "try_cast")) {
        TRY(parse_expression(input, result));
        TRY(lexer_expect(tokens, "AS", input->error));
        TRY(parse_cast(input, lexer_at(&name, "try_cast"), result));
        return lexer_expect(tokens, ")", input->error);
    }
    call.is_distinct = lexer_accept_distinct(tokens);
    if (lexer_at(&name, "count") && !call.is_distinct)
        lexer_accept(tokens, "*");
    TRY(parse_worded_arguments(input, &name, &call, &list));
    if (list.count > 0 && !lexer_at(tokens, ")"))
        TRY(lexer_expect(tokens, ",", input->error));
    TRY(parse_arguments(input, &list, ")"));
    if (lexer_at(&name, "count") && list.count == 1 && !call.is_distinct &&
        list.items[0]->kind == EXPRESSION_LITERAL && list.items[0]->literal.kind == LKS_VALUE_INT)
        list.count = 0;
    if (lexer_at(&name, "mean"))
        call.name = "avg";
    TRY(parse_call_suffix(input, &call, &list));
    call.arguments = list.items;
    call.argument_count = list.count;
    if (lexer_at(&name, "if_present") || lexer_at(&name, "column"))
        return make_column(input, &call, result);
    if (!lexer_at(&name, "starts_with") || list.count != 2 || call.has_filter || call.is_distinct ||
        list.items[1]->kind == EXPRESSION_COLUMN)
        return parser_make(input, &call, result);
    call.kind = EXPRESSION_STARTS_WITH;
    return parser_make_test(input, &call, result);
}

static lks_status parse_case(parser *input, const expression **result)
{
    lexer *tokens = &input->tokens;
    uint32_t at = parser_offset(input);
    const expression *pair[2] = {NULL};
    argument_list list = {0};
    lexer_advance(tokens);
    if (!lexer_at(tokens, "WHEN"))
        TRY(parse_expression(input, &pair[0]));
    TRY(lexer_expect(tokens, "WHEN", input->error));
    do {
        TRY(parse_expression(input, &pair[1]));
        expression equal = {EXPRESSION_COMPARE, pair[1]->offset, .arguments = pair,
                            .argument_count = 2, .orders = ORDER_EQUAL};
        if (pair[0])
            TRY(parser_make_test(input, &equal, &pair[1]));
        TRY(add_argument(input, &list, pair[1]));
        TRY(lexer_expect(tokens, "THEN", input->error));
        TRY(parse_argument(input, &list));
    } while (lexer_accept(tokens, "WHEN"));
    if (lexer_accept(tokens, "ELSE"))
        TRY(parse_argument(input, &list));
    TRY(lexer_expect(tokens, "END", input->error));
    return parser_make(
        input,
        &(expression){EXPRESSION_CASE, at, .arguments = list.items, .argument_count = list.count},
        result);
}

/* A string after the name of its type. */
static lks_status parse_typed_string(parser *input, const expression **result)
{
    lexer type = input->tokens;
    while (input->tokens.current.kind != TOKEN_STRING)
        lexer_advance(&input->tokens);
    TRY(parse_primary(input, result));
    lexer after = input->tokens;
    input->tokens = type;
    TRY(parse_cast(input, false, result));
    input->tokens = after;
    return LKS_OK;
}

/* INTERVAL '1 day 2 hours', or INTERVAL 3 DAY, which is to_days(3). */
static lks_status parse_interval(parser *input, const expression **result)
{
    lexer *tokens = &input->tokens;
    uint32_t at = parser_offset(input);
    lexer amount = lexer_next(tokens);
    lexer unit = lexer_next(&amount);
    lks_period period;
    if (amount.current.kind == TOKEN_STRING &&
        (unit.current.kind != TOKEN_WORD || !lexer_accept_period(&unit, &period)))
        return parse_typed_string(input, result);
    lexer_advance(tokens);
    TRY(parse_primary(input, result));
    if (!lexer_accept_period(tokens, &period))
        return lexer_expected(tokens, "a unit, such as DAY or MINUTE", input->error);
    const char *name = arena_format(tokens->memory, "to_%ss", period_name(period));
    TRY_ALLOC(name, input->error);
    return parser_make_call(input, at, name, result, 1, result);
}

static lks_status parse_column(parser *input, const expression **result)
{
    expression node = {EXPRESSION_COLUMN, parser_offset(input), .column = {0}};
    const char *table = input->options.table_name;
    TRY(lexer_path(&input->tokens, &node.column, input->error));
    if (table && node.column.depth > 1 && names_match_any_case(node.column.path[0], table)) {
        node.column.path++;
        node.column.depth--;
    }
    return parser_make(input, &node, result);
}

/* Whether an operand starts here, rather than what could follow one. */
static bool at_operand(const lexer *tokens)
{
    static const char *const followers[] = {
        "and",    "or",        "not",        "is",    "in",    "between", "like",
        "ilike",  "collate",   "as",         "asc",   "desc",  "nulls",   "then",
        "end",    "else",      "from",       "group", "order", "having",  "limit",
        "offset", "ascending", "descending", "escape"};
    for (size_t i = 0; i < COUNT_OF(followers); i++) {
        if (lexer_at(tokens, followers[i]))
            return false;
    }
    return tokens->current.kind != TOKEN_END &&
           (tokens->current.kind != TOKEN_SYMBOL || lexer_at(tokens, "(") || lexer_at(tokens, "?"));
}

static lks_status parse_word(parser *input, const expression **result)
{
    static const char *const clocks[] = {"current_date", "current_timestamp"};
    lexer *tokens = &input->tokens;
    uint32_t at = parser_offset(input);
    const lexer next = lexer_next(tokens);
    if (lexer_at(tokens, "CASE") && at_operand(&next))
        return parse_case(input, result);
    if (lexer_at(tokens, "INTERVAL") && next.current.kind != TOKEN_WORD && at_operand(&next))
        return parse_interval(input, result);
    lexer string = next;
    (void)(lexer_accept_words(&string, "WITH TIME ZONE") ||
           lexer_accept_words(&string, "WITHOUT TIME ZONE"));
    if (string.current.kind == TOKEN_STRING && sql_type_named(lexer_spelling(tokens)))
        return parse_typed_string(input, result);
    if (lexer_at(&next, "("))
        return parse_call(input, result);
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        if (lexer_accept(tokens, clocks[i]))
            return parser_make_call(input, at, clocks[i], NULL, 0, result);
    }
    return parse_column(input, result);
}

/* Kept out of line, so that the frames of nested parentheses stay small. */
__attribute__((noinline)) static lks_status parse_unenclosed(parser *input,
                                                             const expression **result)
{
    lexer *tokens = &input->tokens;
    expression literal;
    bool is_literal;
    TRY(parse_literal(input, &literal, &is_literal));
    if (is_literal)
        return parser_make(input, &literal, result);
    if (tokens->current.kind == TOKEN_WORD)
        return parse_word(input, result);
    if (tokens->current.kind == TOKEN_QUOTED)
        return parse_column(input, result);
    if (lexer_accept(tokens, "?")) {
        uint64_t number;
        TRY(lexer_count(tokens, &number, input->error));
        *result = input->options.macro_arguments[number - 1];
        return LKS_OK;
    }
    if (!lexer_accept(tokens, "["))
        return lexer_expected(tokens, "a column or a value", input->error);
    argument_list items = {0};
    TRY(parse_arguments(input, &items, "]"));
    return parser_make_call(input, literal.offset, "list_value", items.items, items.count, result);
}

lks_status parse_primary(parser *input, const expression **result)
{
    lexer *tokens = &input->tokens;
    if (!lexer_accept(tokens, "("))
        return parse_unenclosed(input, result);
    TRY(parse_expression(input, result));
    return lexer_accept(tokens, ")")
               ? LKS_OK
               : lexer_expected(tokens, "an operator, AND, OR or \")\"", input->error);
}
