/* A SELECT statement. Its clauses are parsed here, and given to a query's builders as the texts
 * that a caller could have written, with parameters filled in and the table's alias taken out. */
#include "column/value_public.h"
#include "query/items.h"
#include "text/reader.h"

#include <stdlib.h>

typedef struct statement {
    parser input;
    lks_query *query; /* NULL when only the table is wanted */
    const char *uri;
    size_t from_end; /* where the FROM clause ends in the text */
} statement;

static bool at_clause(const lexer *tokens)
{
    static const char *const words[] = {
        "select",    "from",    "where",   "group",  "having", "order", "limit", "offset", "union",
        "intersect", "except",  "qualify", "window", "join",   "left",  "right", "inner",  "full",
        "cross",     "natural", "using",   "semi",   "anti",   "asof",  "fetch"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (lexer_at(tokens, words[i]))
            return true;
    }
    return false;
}

/* Takes a name that stands after an item or a table, with or without AS. */
static lks_status accept_alias(parser *input, const char **alias)
{
    lexer *tokens = &input->tokens;
    bool at_name = tokens->current.kind == TOKEN_QUOTED ||
                   (tokens->current.kind == TOKEN_WORD && !at_clause(tokens));
    return lexer_accept(tokens, "AS") || at_name ? lexer_name(tokens, alias, input->error) : LKS_OK;
}

static lks_status fail_unsupported(parser *input, const char *what)
{
    return FAIL_AT(input, parser_offset(input), LKS_ERROR_UNSUPPORTED,
                   "there are no %s" ADVICE_ON_ENGINES, what);
}

/* Names what a statement has that one SELECT of one table cannot. */
static lks_status refuse_others(parser *input)
{
    static const struct {
        const char *word, *what;
    } forms[] = {{"with", "subqueries or WITH clauses"},
                 {"union", "unions"},
                 {"intersect", "set operations"},
                 {"except", "set operations"},
                 {"qualify", "window functions"},
                 {"window", "window functions"},
                 {"using", "samples"}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (lexer_at(&input->tokens, forms[i].word))
            return fail_unsupported(input, forms[i].what);
    }
    return LKS_OK;
}

static lks_status parse_table(statement *self)
{
    static const char *const readers[] = {"read_parquet", "parquet_scan", "delta_scan",
                                          "iceberg_scan"};
    static const char *const joins[] = {",",     "join",    "left", "right", "inner", "full",
                                        "cross", "natural", "semi", "anti",  "asof"};
    parser *input = &self->input;
    lexer *tokens = &input->tokens;
    bool is_call = false;
    lks_str uri;
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        is_call = is_call || (lexer_at_call(tokens) && lexer_accept(tokens, readers[i]) &&
                              lexer_accept(tokens, "("));
    if (lexer_at(tokens, "("))
        return fail_unsupported(input, "subqueries");
    if (tokens->current.kind == TOKEN_QUOTED) {
        TRY(lexer_name(tokens, &self->uri, input->error));
    } else if (tokens->current.kind == TOKEN_STRING) {
        TRY(lexer_string(tokens, &uri, input->error));
        self->uri = uri.data;
    } else {
        return lexer_expected(tokens, "a path or a URI in single quotes", input->error);
    }
    if (is_call)
        TRY(lexer_expect(tokens, ")", input->error));
    TRY(accept_alias(input, &input->options.table_name));
    for (size_t i = 0; i < COUNT_OF(joins); i++) {
        if (lexer_at(tokens, joins[i]))
            return fail_unsupported(input, "joins");
    }
    self->from_end = tokens->previous_end;
    return LKS_OK;
}

static lks_status refuse_subqueries(parser input)
{
    lexer *tokens = &input.tokens;
    while (tokens->current.kind != TOKEN_END && tokens->current.kind != TOKEN_BAD) {
        bool opens = lexer_at(tokens, "(");
        lexer_advance(tokens);
        if (opens && (lexer_at(tokens, "SELECT") || lexer_at(tokens, "FROM")))
            return fail_unsupported(&input, "subqueries");
    }
    return LKS_OK;
}

/* The select list may use the table's alias, so FROM is read first. */
static lks_status find_table(statement *self)
{
    parser *input = &self->input;
    lexer *tokens = &input->tokens;
    const lexer start = *tokens;
    TRY(refuse_others(input));
    TRY(refuse_subqueries(*input));
    if (!lexer_at(tokens, "FROM"))
        TRY(lexer_expect(tokens, "SELECT", input->error));
    for (int depth = 0; depth > 0 || !lexer_accept(tokens, "FROM");) {
        if (tokens->current.kind == TOKEN_END || tokens->current.kind == TOKEN_BAD)
            return lexer_expected(tokens, "FROM and a table", input->error);
        depth += lexer_at(tokens, "(") - lexer_at(tokens, ")");
        lexer ahead = *tokens;
        bool is_sameness = lexer_accept_words(&ahead, "IS DISTINCT FROM") ||
                           lexer_accept_words(&ahead, "IS NOT DISTINCT FROM");
        *tokens = is_sameness ? ahead : lexer_next(tokens);
    }
    TRY(parse_table(self));
    *tokens = start;
    return LKS_OK;
}

static void skip_table(statement *self)
{
    while (self->input.tokens.previous_end < self->from_end)
        lexer_advance(&self->input.tokens);
}

/* The space keeps the builder from taking it for the name of a column, such as "count(*)". */
static void render_item(text_builder *text, const item *entry, clause kind)
{
    /* A key that was a parameter must not come back as a position. */
    bool needs_brackets =
        kind != CLAUSE_SELECT && entry->value->kind == EXPRESSION_LITERAL && !entry->ordinal;
    text_add_string(text, entry->is_star ? " *" : needs_brackets ? " (" : " ");
    if (entry->position)
        text_format(text, "#%zu", entry->position);
    if (entry->value)
        expression_render(text, entry->value);
    text_add(text, ")", needs_brackets);
    for (size_t i = 0; i < entry->excluded_count; i++) {
        text_add_string(text, i == 0 ? " EXCLUDE (" : ", ");
        expression_render(text, entry->excluded[i]);
        text_add(text, ")", i + 1 == entry->excluded_count);
    }
    if (entry->alias) {
        text_add_string(text, " AS ");
        text_add_name(text, entry->alias);
    }
    if (kind == CLAUSE_ORDER_BY)
        text_format(text, "%s%s", entry->descending ? " DESC" : "",
                    entry->nulls_first ? " NULLS FIRST" : "");
}

static lks_status add_text(const statement *self, text_builder *text, text_list *list)
{
    bool has_failed = text->failed;
    if (!has_failed)
        query_add_text(self->query, list, text_view(text), "sql");
    text_free(text);
    return has_failed ? FAIL_MEMORY(self->input.error) : self->query->failure.status;
}

/* A list may end with a comma. Words such as `offset` and `left` may also start an item. */
static bool at_end_of_list(const lexer *tokens)
{
    lexer ahead = *tokens;
    return tokens->current.kind == TOKEN_END || lexer_at(tokens, "FROM") ||
           lexer_at(tokens, "WHERE") || lexer_at(tokens, "HAVING") ||
           lexer_accept_words(&ahead, "GROUP BY") || lexer_accept_words(&ahead, "ORDER BY");
}

/* Moves to the star of `t.*`. */
static void skip_table_before_star(parser *input)
{
    lexer ahead = input->tokens;
    const char *table = input->options.table_name;
    const char *name;
    if (table && lexer_name(&ahead, &name, NULL) == LKS_OK &&
        ascii_equals((lks_str){name, strlen(name)}, table) && lexer_accept(&ahead, ".") &&
        lexer_at(&ahead, "*"))
        input->tokens = ahead;
}

static lks_status parse_items(statement *self, clause kind, text_list *list)
{
    parser *input = &self->input;
    lexer *tokens = &input->tokens;
    do {
        item entry;
        lexer ahead = *tokens;
        if (kind == CLAUSE_SELECT && lexer_at(tokens, "ON") && lexer_at_call(tokens))
            return fail_unsupported(input, "DISTINCT ON clauses");
        if (lexer_accept_words(&ahead, "GROUPING SETS") ||
            (lexer_at_call(tokens) && (lexer_at(tokens, "ROLLUP") || lexer_at(tokens, "CUBE"))))
            return fail_unsupported(input, "grouping sets");
        skip_table_before_star(input);
        TRY(item_parse(input, kind, &entry));
        if (kind == CLAUSE_SELECT && !entry.is_star && !entry.alias)
            TRY(accept_alias(input, &entry.alias));
        text_builder text = {0};
        render_item(&text, &entry, kind);
        TRY(add_text(self, &text, list));
    } while (lexer_accept(tokens, ",") && !at_end_of_list(tokens));
    return LKS_OK;
}

static lks_status parse_count(parser *input, uint64_t *count)
{
    uint32_t at = parser_offset(input);
    expression number;
    bool is_literal;
    TRY(parse_literal(input, &number, &is_literal));
    uint8_t scratch[16];
    value rows;
    /* The command line's parameters are strings. */
    if (!is_literal || number.literal.kind == LKS_VALUE_NULL ||
        value_place_public(&(field){.type = TYPE_INT64}, &number.literal, scratch, &rows) !=
            PLACE_EXACT ||
        rows.integer < 0)
        return FAIL_AT(input, at, LKS_ERROR_QUERY, "expected a number of rows");
    *count = (uint64_t)rows.integer;
    return LKS_OK;
}

static lks_status parse_conditions(statement *self)
{
    parser *input = &self->input;
    query_spec *spec = &self->query->spec;
    const expression *test;
    if (lexer_accept(&input->tokens, "WHERE")) {
        TRY(parse_expression(input, &test));
        TRY(filter_and(spec->filter, test, &self->query->memory, &spec->filter, input->error));
    }
    if (lexer_accept_words(&input->tokens, "GROUP BY"))
        TRY(parse_items(self, CLAUSE_GROUP_BY, &spec->group_by));
    if (!lexer_accept(&input->tokens, "HAVING"))
        return LKS_OK;
    TRY(parse_expression(input, &test));
    text_builder text = {0};
    expression_render(&text, test);
    return add_text(self, &text, &spec->having);
}

static lks_status parse_offset(parser *input, query_spec *spec)
{
    TRY(parse_count(input, &spec->offset));
    (void)(lexer_accept(&input->tokens, "ROWS") || lexer_accept(&input->tokens, "ROW"));
    return LKS_OK;
}

/* LIMIT, or the standard's FETCH FIRST, with an OFFSET before or after it. */
static lks_status parse_limits(parser *input, query_spec *spec)
{
    lexer *tokens = &input->tokens;
    bool has_offset = lexer_accept(tokens, "OFFSET");
    if (has_offset)
        TRY(parse_offset(input, spec));
    if (lexer_accept_words(tokens, "FETCH FIRST") || lexer_accept_words(tokens, "FETCH NEXT")) {
        TRY(parse_count(input, &spec->limit));
        if (!lexer_accept_words(tokens, "ROWS ONLY") && !lexer_accept_words(tokens, "ROW ONLY"))
            return lexer_expected(tokens, "ROWS ONLY", input->error);
    } else if (lexer_accept(tokens, "LIMIT") && !lexer_accept(tokens, "ALL")) {
        TRY(parse_count(input, &spec->limit));
    }
    return !has_offset && lexer_accept(tokens, "OFFSET") ? parse_offset(input, spec) : LKS_OK;
}

static lks_status parse_statement(statement *self)
{
    parser *input = &self->input;
    lexer *tokens = &input->tokens;
    query_spec *spec = &self->query->spec;
    TRY(find_table(self));
    if (lexer_at(tokens, "FROM"))
        skip_table(self);
    if (lexer_accept(tokens, "SELECT")) {
        spec->distinct |= !lexer_accept(tokens, "ALL") && lexer_accept_distinct(tokens);
        TRY(parse_items(self, CLAUSE_SELECT, &spec->select));
    }
    if (tokens->previous_end < self->from_end && !lexer_at(tokens, "FROM"))
        return lexer_expected(tokens, "a comma or FROM", input->error);
    skip_table(self);
    TRY(parse_conditions(self));
    if (lexer_accept_words(tokens, "ORDER BY"))
        TRY(parse_items(self, CLAUSE_ORDER_BY, &spec->order_by));
    TRY(parse_limits(input, spec));
    TRY(refuse_others(input));
    return parser_finish(input, "an operator, the next clause or the end of the statement");
}

void lks_query_sql(lks_query *query, const char *text, const lks_value *params, size_t param_count)
{
    if (!query || query->failure.status != LKS_OK)
        return;
    statement self = {.query = query};
    const parse_options options = {.params = params, .param_count = param_count};
    if (parser_start(&self.input, text, &options, &query->memory, &query->failure) == LKS_OK)
        (void)parse_statement(&self);
}

lks_status lks_sql_table(const char *text, char **uri, lks_error *error)
{
    TRY_GIVEN(uri, error);
    arena memory = {0};
    statement self = {0};
    lks_status status = parser_start(&self.input, text, NULL, &memory, error);
    if (status == LKS_OK)
        status = find_table(&self);
    *uri = status == LKS_OK ? strdup(self.uri) : NULL;
    arena_free(&memory);
    return status == LKS_OK && !*uri ? FAIL_MEMORY(error) : status;
}
