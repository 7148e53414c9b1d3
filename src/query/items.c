#include "query/items.h"

static lks_status parse_direction(lexer *tokens, item *result, lks_error *error)
{
    result->descending = lexer_accept(tokens, "desc") || lexer_accept(tokens, "descending");
    if (!result->descending && !lexer_accept(tokens, "asc"))
        lexer_accept(tokens, "ascending");
    if (!lexer_accept(tokens, "nulls"))
        return LKS_OK;
    result->nulls_first = lexer_accept(tokens, "first");
    if (result->nulls_first || lexer_accept(tokens, "last"))
        return LKS_OK;
    return lexer_expected(tokens, "FIRST or LAST", error);
}

static lks_status parse_exclusions(parser *input, item *result)
{
    lexer *tokens = &input->tokens;
    bool is_list = lexer_accept(tokens, "(");
    do {
        const expression *column;
        TRY(parse_primary(input, &column));
        if (column->kind != EXPRESSION_COLUMN)
            return FAIL_AT(input, column->offset, LKS_ERROR_QUERY, "expected a column");
        TRY_PUSH(tokens->memory, result->excluded, result->excluded_count, column, input->error);
    } while (is_list && lexer_accept(tokens, ","));
    return is_list ? lexer_expect(tokens, ")", input->error) : LKS_OK;
}

/* A key that is only a number or the word ALL stands for select items. */
static void note_reference(const lexer *start, const lexer *end, item *result)
{
    const lks_value *literal = &result->value->literal;
    if (start->current.end != end->previous_end)
        return;
    result->is_all = lexer_at(start, "ALL");
    if (start->current.kind == TOKEN_NUMBER && literal->kind == LKS_VALUE_INT)
        result->ordinal = literal->as.integer > 0 ? (size_t)literal->as.integer : SIZE_MAX;
}

static lks_status parse_position(parser *input, item *result)
{
    lexer *tokens = &input->tokens;
    uint32_t at = parser_offset(input);
    uint64_t position;
    TRY(lexer_count(tokens, &position, input->error));
    if (position == 0)
        return FAIL_AT(input, at, LKS_ERROR_QUERY, "columns are numbered from 1");
    result->position = position;
    return lexer_accept(tokens, "AS") ? lexer_name(tokens, &result->alias, input->error) : LKS_OK;
}

lks_status item_parse(parser *input, clause kind, item *result)
{
    lexer *tokens = &input->tokens;
    const lexer start = *tokens;
    *result = (item){.is_star = kind == CLAUSE_SELECT && lexer_accept(tokens, "*")};
    if (result->is_star)
        return lexer_accept(tokens, "EXCLUDE") ? parse_exclusions(input, result) : LKS_OK;
    if (kind == CLAUSE_SELECT && lexer_accept(tokens, "#"))
        return parse_position(input, result);
    TRY(parse_expression(input, &result->value));
    if (kind != CLAUSE_SELECT)
        note_reference(&start, tokens, result);
    if (kind == CLAUSE_ORDER_BY)
        return parse_direction(tokens, result, input->error);
    return lexer_accept(tokens, "AS") ? lexer_name(tokens, &result->alias, input->error) : LKS_OK;
}

static lks_status parse_list(const char *text, clause kind, arena *memory, item_list *list,
                             lks_error *error)
{
    parser input;
    lexer *tokens = &input.tokens;
    TRY(parser_start(&input, text, NULL, memory, error));
    do {
        item entry;
        TRY(item_parse(&input, kind, &entry));
        /* After a bare name, a word is more likely the rest of that name than an alias. */
        bool at_name = tokens->current.kind == TOKEN_WORD || tokens->current.kind == TOKEN_QUOTED;
        if (at_name && kind != CLAUSE_ORDER_BY && !entry.alias && entry.value &&
            entry.value->kind > EXPRESSION_COLUMN)
            TRY(lexer_name(tokens, &entry.alias, error));
        TRY_PUSH(memory, list->items, list->count, entry, error);
    } while (lexer_accept(tokens, ",") && tokens->current.kind != TOKEN_END);
    return parser_finish(&input,
                         kind == CLAUSE_ORDER_BY ? "ASC, DESC or a comma" : "AS or a comma");
}

/* Finds the column in text such as `unit price DESC`, if there is one. */
static lks_status find_column_with_direction(const char *text, const field *schema, arena *memory,
                                             const field **column, item *entry, lks_error *error)
{
    enum { MOST_WORDS = 4 }; /* DESC NULLS FIRST, and spaces at the end */
    char *name = arena_string(memory, text);
    TRY_ALLOC(name, error);
    for (int words = 0; !*column && words < MOST_WORDS && strchr(name, ' '); words++) {
        char *end = strrchr(name, ' ');
        while (end > name && end[-1] == ' ')
            end--;
        *end = '\0';
        lexer tokens;
        item directed = {0};
        const field *named;
        if (lexer_start(&tokens, text + (end - name), memory, NULL) == LKS_OK &&
            parse_direction(&tokens, &directed, NULL) == LKS_OK &&
            tokens.current.kind == TOKEN_END &&
            field_find_child(schema, name, &named, NULL) == LKS_OK && named) {
            *column = named;
            *entry = directed;
        }
    }
    return LKS_OK;
}

static bool starts_with_distinct(const char *text, arena *memory)
{
    lexer tokens;
    return lexer_start(&tokens, text, memory, NULL) == LKS_OK && lexer_accept_distinct(&tokens);
}

static lks_status parse_text(const char *text, clause kind, const field *schema, arena *memory,
                             item_list *list, lks_error *error)
{
    const field *column = NULL;
    item entry = {0};
    if (schema)
        TRY(field_find_child(schema, text, &column, error));
    if (schema && !column && kind == CLAUSE_ORDER_BY)
        TRY(find_column_with_direction(text, schema, memory, &column, &entry, error));
    if (column) {
        expression named = {EXPRESSION_COLUMN, .column = {.path = &column->name, .depth = 1}};
        TRY(expression_make(&named, memory, &entry.value, error));
        TRY_PUSH(memory, list->items, list->count, entry, error);
        return LKS_OK;
    }
    size_t first = list->count;
    lks_status status = parse_list(text, kind, memory, list, error);
    bool is_call = status == LKS_OK && list->count > first && list->items[first].value &&
                   list->items[first].value->kind == EXPRESSION_CALL &&
                   strcmp(list->items[first].value->name, "distinct") == 0;
    if ((status == LKS_ERROR_QUERY || is_call) && kind == CLAUSE_SELECT &&
        starts_with_distinct(text, memory))
        return FAIL(error, LKS_ERROR_QUERY,
                    "DISTINCT is not part of the select list; use the distinct option");
    /* Such text is more likely a misspelt name, like `unit prise`, than a list. */
    if (status == LKS_ERROR_QUERY && schema && kind != CLAUSE_ORDER_BY && *text &&
        !strpbrk(text, ",()\"'*+/[|:<=>#"))
        return fail_unknown_column(schema, text, error);
    return status;
}

lks_status items_parse(const text_list *texts, clause kind, const field *schema, arena *memory,
                       item_list *list, lks_error *error)
{
    *list = (item_list){0};
    for (size_t i = 0; i < texts->count; i++)
        TRY(parse_text(texts->items[i], kind, schema, memory, list, error));
    return LKS_OK;
}

lks_status item_resolve(item *entry, const field *schema, arena *memory, lks_error *error)
{
    const expression *written = entry->value;
    if (written && written->kind == EXPRESSION_COLUMN)
        TRY(expression_blame(
            written, operand_resolve(&written->column, schema, true, memory, &entry->column, error),
            error));
    if (entry->alias || entry->column.depth == 0) {
        entry->name = entry->alias ? entry->alias : expression_name(written, schema, memory);
    } else {
        entry->name = entry->column.path[0]->name;
        for (size_t i = 1; entry->name && i < entry->column.depth; i++)
            entry->name = arena_format(memory, "%s.%s", entry->name, entry->column.path[i]->name);
    }
    TRY_ALLOC(entry->name, error);
    return LKS_OK;
}
