#include "expr/syntax/lexer.h"

#include "column/value_public.h"
#include "text/reader.h"
#include "text/utf8.h"

#include <stdio.h>
#include <utf8proc.h>

enum { SHOWN_BEFORE = 40, SHOWN_AFTER = 30, SHOWN_TOKEN = 40 };

/* Decodes the character at `text`, and returns its size. */
static size_t character_at(const char *text, int32_t *code)
{
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text, -1, code);
    return (size_t)MAX(size, 1);
}

static bool is_curly_quote(int32_t code)
{
    return code >= 0x2018 && code <= 0x201f;
}

/* Word processors turn a hyphen into one of these. */
static bool is_dash(int32_t code)
{
    return code == 0x2212 || (code >= 0x2010 && code <= 0x2015);
}

/* Pasted text may have no-break spaces, zero-width spaces or a byte order mark. */
static bool is_space(int32_t code)
{
    if (code < 0x80)
        return ascii_is_space((char)code);
    return code == 0xfeff || code == 0x200b || utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

static bool is_name_character(int32_t code)
{
    if (code < 0x80)
        return ascii_is_letter((char)code) || ascii_is_digit((char)code) || code == '_';
    return !is_space(code) && !is_curly_quote(code) && !is_dash(code);
}

static const char *skip_while(const char *at, bool (*belongs)(int32_t code))
{
    for (;;) {
        int32_t code = (uint8_t)*at;
        size_t size = code < 0x80 ? 1 : character_at(at, &code);
        if (!belongs(code))
            return at;
        at += size;
    }
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        at = skip_while(at, is_space);
        const char *comment_end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
        if (comment_end)
            at = comment_end + 2;
        else if (at[0] == '-' && at[1] == '-')
            at += strcspn(at, "\r\n");
        else
            return at;
    }
}

/* Returns NULL when the quote is not closed. */
static const char *skip_quoted(const char *at)
{
    char quote = *at;
    do
        at = strchr(at + 1, quote);
    while (at && *++at == quote);
    return at;
}

static const char *skip_digits(const char *at)
{
    while (ascii_is_digit(*at))
        at += at[1] == '_' && ascii_is_digit(at[2]) ? 2 : 1;
    return at;
}

static const char *skip_number(const char *at)
{
    at = skip_digits(at);
    if (*at == '.')
        at = skip_digits(at + 1);
    if (ascii_lower(*at) != 'e')
        return at;
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    return ascii_is_digit(*exponent) ? exponent + strspn(exponent, "0123456789") : at;
}

static size_t symbol_size(const char *at)
{
    static const char *const longer[] = {"->>", "<=", ">=", "<>", "!=", "==", "::", "&&",
                                         "||",  "->", "//", "**", "<<", ">>", "!~"};
    for (size_t i = 0; i < COUNT_OF(longer); i++) {
        if (at[0] == longer[i][0] && strncmp(at, longer[i], strlen(longer[i])) == 0)
            return strlen(longer[i]);
    }
    return strchr("()[],.?*+-/%<>=;:^&|~#", *at) != NULL;
}

static token_kind read_token(const char *at, const char **end)
{
    *end = at;
    if (!*at)
        return TOKEN_END;
    if (strchr("'\"`", *at)) {
        const char *closed = skip_quoted(at);
        *end = closed ? closed : at + strlen(at);
        return !closed ? TOKEN_BAD : *at == '\'' ? TOKEN_STRING : TOKEN_QUOTED;
    }
    if (ascii_is_digit(*at) || (*at == '.' && ascii_is_digit(at[1]))) {
        const char *number_end = skip_number(at);
        *end = skip_while(number_end, is_name_character);
        return *end == number_end ? TOKEN_NUMBER : TOKEN_BAD;
    }
    *end = skip_while(at, is_name_character);
    if (*end != at)
        return TOKEN_WORD;
    int32_t code;
    size_t size = symbol_size(at);
    *end = at + (size ? size : character_at(at, &code));
    return size ? TOKEN_SYMBOL : TOKEN_BAD;
}

void lexer_advance(lexer *tokens)
{
    tokens->previous_end = tokens->current.end;
    const char *begin = skip_blanks(tokens->text + tokens->current.end), *end;
    token_kind kind = read_token(begin, &end);
    tokens->current = (token){kind, (size_t)(begin - tokens->text), (size_t)(end - tokens->text)};
}

lexer lexer_next(const lexer *tokens)
{
    lexer ahead = *tokens;
    lexer_advance(&ahead);
    return ahead;
}

lks_status lexer_start(lexer *tokens, const char *text, arena *memory, lks_error *error)
{
    *tokens = (lexer){.text = "", .memory = memory};
    if (!text)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the text of an expression is NULL");
    size_t size = strnlen(text, MAX_EXPRESSION_SIZE + 1);
    if (size > MAX_EXPRESSION_SIZE)
        return FAIL(error, LKS_ERROR_LIMIT,
                    "the expression is longer than %d MiB; pass long lists as parameters",
                    MAX_EXPRESSION_SIZE >> 20);
    size_t valid = utf8_valid_prefix((lks_bytes){(const uint8_t *)text, size});
    if (valid < size)
        return FAIL(error, LKS_ERROR_QUERY,
                    "the expression is not UTF-8 at byte %zu; write binary values as X'00ff'",
                    valid + 1);
    tokens->text = text;
    lexer_advance(tokens);
    return LKS_OK;
}

lks_str lexer_spelling(const lexer *tokens)
{
    return (lks_str){tokens->text + tokens->current.begin,
                     tokens->current.end - tokens->current.begin};
}

bool lexer_at(const lexer *tokens, const char *spelling)
{
    return (tokens->current.kind == TOKEN_WORD || tokens->current.kind == TOKEN_SYMBOL) &&
           ascii_equals(lexer_spelling(tokens), spelling);
}

bool lexer_accept(lexer *tokens, const char *spelling)
{
    bool found = lexer_at(tokens, spelling);
    if (found)
        lexer_advance(tokens);
    return found;
}

bool lexer_accept_words(lexer *tokens, const char *words)
{
    lexer ahead = *tokens;
    for (size_t size; *words; words += size + (words[size] == ' ')) {
        char word[16] = {0};
        size = strcspn(words, " ");
        if (!lexer_accept(&ahead, memcpy(word, words, MIN(size, sizeof word - 1))))
            return false;
    }
    *tokens = ahead;
    return true;
}

bool lexer_accept_distinct(lexer *tokens)
{
    lexer ahead = *tokens;
    if (!lexer_accept(&ahead, "distinct") || ahead.current.kind == TOKEN_END ||
        lexer_at(&ahead, ")") || lexer_at(&ahead, ".") || lexer_at(&ahead, ","))
        return false;
    *tokens = ahead;
    return true;
}

lks_status lexer_expect(lexer *tokens, const char *spelling, lks_error *error)
{
    if (lexer_accept(tokens, spelling))
        return LKS_OK;
    char quoted[32];
    (void)snprintf(quoted, sizeof quoted, "\"%s\"", spelling);
    return lexer_expected(tokens, quoted, error);
}

bool lexer_at_call(const lexer *tokens)
{
    return tokens->current.kind == TOKEN_WORD &&
           *skip_blanks(tokens->text + tokens->current.end) == '(';
}

bool lexer_at_subquery(const lexer *tokens)
{
    enum { MOST_TOKENS = 256 };
    lexer ahead = *tokens;
    for (int depth = 0, seen = 0; depth >= 0 && seen < MOST_TOKENS; seen++) {
        lexer_advance(&ahead);
        if (!lexer_accept_words(&ahead, "DISTINCT FROM") && lexer_at(&ahead, "FROM") && depth == 0)
            return true;
        depth += lexer_at(&ahead, "(") - lexer_at(&ahead, ")");
    }
    return false;
}

static bool is_reserved(lks_str word)
{
    static const char *const words[] = {"and", "or", "not",     "null", "true", "false",
                                        "is",  "in", "between", "like", "ilike"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (ascii_equals(word, words[i]))
            return true;
    }
    return false;
}

/* Takes the current token, without its quotes if it has any. */
static lks_status take_text(lexer *tokens, lks_str *result, lks_error *error)
{
    lks_str spelling = lexer_spelling(tokens);
    char *copy = arena_copy(tokens->memory, spelling.data, spelling.size);
    TRY_ALLOC(copy, error);
    size_t size = spelling.size;
    if (tokens->current.kind != TOKEN_WORD) {
        size = 0;
        for (size_t i = 1; i + 1 < spelling.size; i += spelling.data[i] == *spelling.data ? 2 : 1)
            copy[size++] = spelling.data[i];
        copy[size] = '\0';
    }
    *result = (lks_str){copy, size};
    lexer_advance(tokens);
    return LKS_OK;
}

static lks_status take_name(lexer *tokens, bool any_word, const char **name, lks_error *error)
{
    bool bare =
        tokens->current.kind == TOKEN_WORD && (any_word || !is_reserved(lexer_spelling(tokens)));
    if (!bare && tokens->current.kind != TOKEN_QUOTED)
        return lexer_expected(tokens, "a column", error);
    lks_str text;
    TRY(take_text(tokens, &text, error));
    *name = text.data;
    return LKS_OK;
}

lks_status lexer_name(lexer *tokens, const char **name, lks_error *error)
{
    return take_name(tokens, false, name, error);
}

lks_status lexer_path(lexer *tokens, lks_operand *column, lks_error *error)
{
    const char **path = NULL;
    size_t depth = 0;
    do {
        const char *name = NULL;
        TRY(take_name(tokens, depth > 0, &name, error));
        TRY_PUSH(tokens->memory, path, depth, name, error);
    } while (lexer_accept(tokens, "."));
    *column = (lks_operand){.path = path, .depth = depth};
    return LKS_OK;
}

lks_status lexer_string(lexer *tokens, lks_str *string, lks_error *error)
{
    if (tokens->current.kind != TOKEN_STRING)
        return lexer_expected(tokens, "a string in single quotes", error);
    return take_text(tokens, string, error);
}

lks_status lexer_count(lexer *tokens, uint64_t *count, lks_error *error)
{
    lks_str digits = lexer_spelling(tokens);
    bool is_valid = tokens->current.kind == TOKEN_NUMBER;
    *count = 0;
    for (size_t i = 0; is_valid && i < digits.size; i++)
        is_valid = digits.data[i] == '_' ||
                   (ascii_is_digit(digits.data[i]) && !MUL_OVERFLOWS(*count, 10U, count) &&
                    !ADD_OVERFLOWS(*count, digits.data[i] - '0', count));
    if (!is_valid)
        return lexer_expected(tokens, "a whole number", error);
    lexer_advance(tokens);
    return LKS_OK;
}

lks_period period_named(lks_str word)
{
    static const char *const short_names[][3] = {[LKS_PERIOD_MICROSECOND] = {"us", "usec"},
                                                 [LKS_PERIOD_MILLISECOND] = {"ms", "msec"},
                                                 [LKS_PERIOD_SECOND] = {"s", "sec"},
                                                 [LKS_PERIOD_MINUTE] = {"m", "min"},
                                                 [LKS_PERIOD_HOUR] = {"h", "hr"},
                                                 [LKS_PERIOD_DAY] = {"d"},
                                                 [LKS_PERIOD_WEEK] = {"w"},
                                                 [LKS_PERIOD_MONTH] = {"mon"},
                                                 [LKS_PERIOD_YEAR] = {"y", "yr"}};
    lks_str singular = word;
    singular.size -= word.size > 2 && ascii_lower(word.data[word.size - 1]) == 's';
    for (lks_period period = LKS_PERIOD_MICROSECOND; period <= LKS_PERIOD_YEAR; period++) {
        bool matches = ascii_equals(singular, period_name(period));
        for (const char *const *name = short_names[period]; *name; name++)
            matches |= ascii_equals(singular, *name);
        if (matches)
            return period;
    }
    return LKS_PERIOD_NONE;
}

bool lexer_accept_period(lexer *tokens, lks_period *period)
{
    lks_str word = lexer_spelling(tokens);
    if (tokens->current.kind == TOKEN_STRING || tokens->current.kind == TOKEN_QUOTED)
        word = text_rest(text_reader_of((lks_str){word.data + 1, word.size - 2}));
    *period = period_named(word);
    if (*period)
        lexer_advance(tokens);
    return *period != LKS_PERIOD_NONE;
}

/* What the writer of the current token probably meant. */
static const char *advice_on(const lexer *tokens)
{
    const char *at = tokens->text + tokens->current.begin;
    int32_t code;
    character_at(at, &code);
    if (is_curly_quote(code))
        return "; use straight quotes: 'text' or \"name\"";
    if (is_dash(code))
        return "; use a plain minus sign";
    if (tokens->current.kind == TOKEN_BAD && strchr("'\"`", *at))
        return ", whose quote is never closed; write a quote within quotes twice";
    if (tokens->current.kind == TOKEN_BAD && ascii_is_digit(*at))
        return "; put text in single quotes, and a name that starts with a digit in double quotes";
    if (*at == '&' || *at == '|' || (*at == '!' && at[1] != '='))
        return "; write AND, OR and NOT as words";
    if (*at && strchr("-/:", *at) && tokens->current.begin > 0 && ascii_is_digit(at[-1]))
        return "; put dates and times in quotes, as in '2024-03-09'";
    if (tokens->current.kind == TOKEN_SYMBOL && strchr("+-*/%", *at))
        return "; text goes in single quotes";
    return "";
}

lks_status lexer_expected(const lexer *tokens, const char *what, lks_error *error)
{
    lks_str found = lexer_spelling(tokens);
    size_t shown = 0;
    while (shown < MIN(found.size, SHOWN_TOKEN) && (uint8_t)found.data[shown] >= ' ')
        shown++;
    shown = utf8_valid_prefix((lks_bytes){(const uint8_t *)found.data, shown});
    if (tokens->current.kind == TOKEN_END)
        error_format(error, LKS_ERROR_QUERY, "expected %s, but the text ends", what);
    else
        error_format(error, LKS_ERROR_QUERY, "expected %s, but found %.*s%s%s", what, (int)shown,
                     found.data, shown < found.size ? "..." : "", advice_on(tokens));
    (void)error_point_at(error, LKS_ERROR_QUERY, tokens->text, tokens->current.begin);
    return LKS_ERROR_QUERY;
}

lks_status error_point_at(lks_error *error, lks_status status, const char *text, size_t offset)
{
    if (status == LKS_OK || status == LKS_ERROR_MEMORY || !error)
        return status;
    const char *last_line = strrchr(error->message, '\n');
    if (last_line && strcmp(last_line + strspn(last_line, "\n "), "^") == 0)
        return status;
    size_t first = offset > SHOWN_BEFORE ? offset - SHOWN_BEFORE : 0;
    size_t last = offset + strnlen(text + offset, SHOWN_AFTER);
    while (utf8_continues(text[first]))
        first++;
    while (utf8_continues(text[last]))
        last--;

    char line[SHOWN_BEFORE + SHOWN_AFTER + 1] = {0};
    int indent = first > 0 ? 3 : 0;
    for (size_t at = first, size; at < last; at += size) {
        int32_t code;
        size = character_at(text + at, &code);
        bool control = utf8proc_category(code) == UTF8PROC_CATEGORY_CC;
        strncat(line, control ? " " : text + at, size);
        if (at < offset)
            indent += control ? 1 : utf8proc_charwidth(code);
    }
    lks_error cause = *error;
    return FAIL(error, status, "%.800s\n    %s%s%s\n    %*s^", cause.message,
                first > 0 ? "..." : "", line, text[last] ? "..." : "", indent, "");
}

void text_add_name(text_builder *text, const char *name)
{
    lks_str whole = {name, strlen(name)};
    const char *end;
    bool is_keyword = is_reserved(whole) || ascii_equals(whole, "case") ||
                      ascii_equals(whole, "when") || ascii_equals(whole, "distinct") ||
                      ascii_equals(whole, "current_date") ||
                      ascii_equals(whole, "current_timestamp");
    if (read_token(name, &end) == TOKEN_WORD && !*end && !is_keyword)
        text_add_string(text, name);
    else
        text_add_quoted(text, whole, '"');
}
