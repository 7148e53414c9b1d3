#include "query/items.h"

#include "column/calendar.h"

#include <stdlib.h>

static const struct {
    const char *name;
    aggregate_function function;
} aggregates[] = {{"count", AGGREGATE_COUNT}, {"sum", AGGREGATE_SUM}, {"avg", AGGREGATE_AVG},
                  {"mean", AGGREGATE_AVG},    {"min", AGGREGATE_MIN}, {"max", AGGREGATE_MAX}};

const char *aggregate_name(aggregate_function function)
{
    for (size_t i = 0; i < COUNT_OF(aggregates); i++) {
        if (aggregates[i].function == function)
            return aggregates[i].name;
    }
    return "count";
}

static aggregate_function aggregate_at(const lexer *tokens)
{
    for (size_t i = 0; i < COUNT_OF(aggregates); i++) {
        if (lexer_at(tokens, aggregates[i].name) && lexer_at_call(tokens))
            return aggregates[i].function;
    }
    return AGGREGATE_NONE;
}

bool lexer_at_aggregate(const lexer *tokens)
{
    return aggregate_at(tokens) != AGGREGATE_NONE;
}

static lks_status parse_operand(lexer *tokens, item *result, lks_error *error)
{
    if (!lexer_at_call(tokens))
        return lexer_path(tokens, &result->operand, error);
    lks_period period = LKS_PERIOD_DAY;
    result->as_date = lexer_accept(tokens, "date");
    if (!result->as_date && !lexer_accept(tokens, "date_trunc"))
        return lexer_expected(tokens,
                              result->function
                                  ? "a column, date or date_trunc"
                                  : "a column, count, sum, avg, min, max, date or date_trunc",
                              error);
    TRY(lexer_expect(tokens, "(", error));
    if (!result->as_date) {
        TRY(lexer_period(tokens, &period, error));
        TRY(lexer_expect(tokens, ",", error));
    }
    TRY(lexer_path(tokens, &result->operand, error));
    result->operand.truncate = period;
    return lexer_expect(tokens, ")", error);
}

/* Takes a whole number of up to nine digits, or returns 0. */
static size_t take_ordinal(lexer *tokens)
{
    const char *digits = tokens->text + tokens->current.begin;
    size_t size = tokens->current.end - tokens->current.begin;
    if (tokens->current.kind != TOKEN_NUMBER || size > 9 || strspn(digits, "0123456789") != size)
        return 0;
    size_t number = strtoul(digits, NULL, 10);
    if (number)
        lexer_advance(tokens);
    return number;
}

/* DISTINCT is a column's name when nothing follows it. */
static bool take_distinct(lexer *tokens)
{
    lexer ahead = *tokens;
    if (!lexer_accept(&ahead, "distinct") || lexer_at(&ahead, ")") || lexer_at(&ahead, "."))
        return false;
    *tokens = ahead;
    return true;
}

lks_status item_parse(lexer *tokens, item *result, lks_error *error)
{
    *result = (item){
        .function = aggregate_at(tokens), .text = tokens->text, .offset = tokens->current.begin};
    if (result->function == AGGREGATE_NONE)
        return parse_operand(tokens, result, error);
    lexer_advance(tokens);
    TRY(lexer_expect(tokens, "(", error));
    bool is_count = result->function == AGGREGATE_COUNT;
    if (is_count && (lexer_at(tokens, ")") || lexer_accept(tokens, "*") || take_ordinal(tokens))) {
        result->function = AGGREGATE_COUNT_ROWS;
        return lexer_expect(tokens, ")", error);
    }
    bool is_distinct = take_distinct(tokens),
         is_enclosed = is_distinct && lexer_accept(tokens, "(");
    if (is_distinct && !is_count)
        return item_blame(result, FAIL(error, LKS_ERROR_QUERY, "only count takes DISTINCT"), error);
    if (is_distinct)
        result->function = AGGREGATE_COUNT_DISTINCT;
    TRY(parse_operand(tokens, result, error));
    if (is_enclosed)
        TRY(lexer_expect(tokens, ")", error));
    return lexer_expect(tokens, ")", error);
}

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

static lks_status parse_entry(lexer *tokens, clause kind, item *result, lks_error *error)
{
    *result = (item){.text = tokens->text, .offset = tokens->current.begin};
    if (kind == CLAUSE_SELECT)
        result->is_star = lexer_accept(tokens, "*");
    else
        result->ordinal = take_ordinal(tokens);
    if (result->is_star)
        return LKS_OK;
    if (!result->ordinal)
        TRY(item_parse(tokens, result, error));
    if (kind == CLAUSE_ORDER_BY)
        return parse_direction(tokens, result, error);
    /* After a bare name, a word is more likely the rest of that name than an alias. */
    bool is_call = result->function || result->operand.truncate;
    bool at_name = tokens->current.kind == TOKEN_WORD || tokens->current.kind == TOKEN_QUOTED;
    if (lexer_accept(tokens, "as") || (is_call && at_name))
        return lexer_name(tokens, &result->alias, error);
    return LKS_OK;
}

static lks_status parse_list(const char *text, clause kind, arena *memory, item_list *list,
                             lks_error *error)
{
    lexer tokens;
    TRY(lexer_start(&tokens, text, memory, error));
    do {
        item entry;
        TRY(parse_entry(&tokens, kind, &entry, error));
        TRY_PUSH(memory, list->items, list->count, entry, error);
    } while (lexer_accept(&tokens, ",") && tokens.current.kind != TOKEN_END);
    if (tokens.current.kind == TOKEN_END)
        return LKS_OK;
    return lexer_expected(
        &tokens, kind == CLAUSE_ORDER_BY ? "ASC, DESC or a comma" : "AS or a comma", error);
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
    return lexer_start(&tokens, text, memory, NULL) == LKS_OK && take_distinct(&tokens) &&
           tokens.current.kind != TOKEN_END;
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
        entry.operand = (lks_operand){.path = &column->name, .depth = 1};
        TRY_PUSH(memory, list->items, list->count, entry, error);
        return LKS_OK;
    }
    lks_status status = parse_list(text, kind, memory, list, error);
    if (status == LKS_ERROR_QUERY && kind == CLAUSE_SELECT && starts_with_distinct(text, memory))
        return FAIL(error, status,
                    "DISTINCT is not part of the select list; use the distinct option");
    /* Such text is more likely a misspelt name, like `unit prise`, than a list. */
    if (status == LKS_ERROR_QUERY && schema && kind != CLAUSE_ORDER_BY && *text &&
        !strpbrk(text, ",()\"*+/"))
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

lks_status item_blame(const item *entry, lks_status status, lks_error *error)
{
    bool is_alone = !entry->text || !strpbrk(entry->text, ",(");
    return is_alone ? status : error_point_at(error, status, entry->text, entry->offset);
}

static const char *spell(const item *entry, arena *memory)
{
    if (entry->function == AGGREGATE_COUNT_ROWS)
        return "count(*)";
    const char *name = entry->column.path[0]->name;
    for (size_t i = 1; name && i < entry->column.depth; i++)
        name = arena_format(memory, "%s.%s", name, entry->column.path[i]->name);
    if (name && entry->as_date)
        name = arena_format(memory, "date(%s)", name);
    else if (name && entry->operand.truncate)
        name = arena_format(memory, "date_trunc('%s', %s)", period_name(entry->operand.truncate),
                            name);
    if (name && entry->function)
        name = arena_format(memory, "%s(%s%s)", aggregate_name(entry->function),
                            entry->function == AGGREGATE_COUNT_DISTINCT ? "DISTINCT " : "", name);
    return name;
}

lks_status item_resolve(item *entry, const field *schema, arena *memory, lks_error *error)
{
    if (entry->function != AGGREGATE_COUNT_ROWS && entry->column.depth == 0) {
        lks_operand plain = entry->operand;
        plain.truncate = LKS_PERIOD_NONE;
        TRY(item_blame(entry, operand_resolve(&plain, schema, false, memory, &entry->column, error),
                       error));
    }
    entry->name = entry->alias ? entry->alias : spell(entry, memory);
    TRY_ALLOC(entry->name, error);
    return LKS_OK;
}
