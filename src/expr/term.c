#include "expr/term.h"

#include "column/numeral.h"
#include "column/value_public.h"

lks_status parser_descend(parser *input)
{
    if (++input->depth <= MAX_FILTER_DEPTH)
        return LKS_OK;
    return FAIL_AT(input, input->tokens.current.begin, LKS_ERROR_LIMIT,
                   "the filter is nested more than %d levels deep", MAX_FILTER_DEPTH);
}

/* Returns false for a number with more digits than a literal's decimal holds. */
static bool number_to_literal(const numeral *number, lks_value *result)
{
    enum { LARGEST_SCALE = 10000 };
    if (number->digit_count > MAX_DECIMAL128_DIGITS || number->exponent > LARGEST_SCALE ||
        number->exponent < -LARGEST_SCALE)
        return false;
    int128 unscaled = 0;
    for (int i = 0; i < number->digit_count; i++)
        unscaled = unscaled * 10 + (number->digits[i] - '0');
    unscaled = number->negative ? -unscaled : unscaled;
    bool small = number->exponent == 0 && unscaled == (int64_t)unscaled;
    field type = {.type = small ? TYPE_INT64 : TYPE_DECIMAL128, .scale = (int)-number->exponent};
    return value_to_public(&type, &(value){.kind = VALUE_INTEGER, .integer = unscaled}, result);
}

static lks_status parse_number(parser *input, lks_value *result)
{
    lexer *tokens = &input->tokens;
    bool negative = lexer_accept(tokens, "-");
    if (!negative)
        lexer_accept(tokens, "+");
    if (tokens->current.kind != TOKEN_NUMBER)
        return lexer_expected(tokens, "a number", input->error);
    lks_str spelling = lexer_spelling(tokens);
    lexer_advance(tokens);

    text_reader digits = text_reader_of(spelling);
    numeral number;
    numeral_take(&digits, &number);
    number.negative = negative;
    if (number_to_literal(&number, result))
        return LKS_OK;
    /* As a string it keeps every digit until it meets its column. */
    const char *text = arena_format(tokens->memory, "%s%.*s", negative ? "-" : "",
                                    (int)spelling.size, spelling.data);
    TRY_ALLOC(text, input->error);
    *result = (lks_value){LKS_VALUE_STRING, .as.string = {text, strlen(text)}};
    return LKS_OK;
}

static lks_status parse_parameter(parser *input, size_t at, lks_value *result)
{
    if (input->params_used == input->options.param_count)
        return FAIL_AT(input, at, LKS_ERROR_QUERY,
                       "there is no parameter for this \"?\": %zu given", input->params_used);
    return public_value_copy(result, &input->options.params[input->params_used++],
                             input->tokens.memory, input->error);
}

static lks_status decode_hex(parser *input, term *result)
{
    static const char digits[] = "0123456789abcdef";
    lks_str text = result->literal.as.string;
    uint8_t *bytes = ARENA_NEW(input->tokens.memory, uint8_t, text.size / 2 + 1);
    TRY_ALLOC(bytes, input->error);
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = strchr(digits, ascii_lower(text.data[i]));
        if (!digit || text.size % 2)
            return FAIL_AT(input, result->at, LKS_ERROR_QUERY,
                           "binary takes two hexadecimal digits for each byte, as in X'00ff'");
        bytes[i / 2] = (uint8_t)(bytes[i / 2] << 4 | (digit - digits));
    }
    result->literal = (lks_value){LKS_VALUE_BYTES, .as.bytes = {bytes, text.size / 2}};
    return LKS_OK;
}

/* The type that the current word names for a literal, or TYPE_NULL. */
static type_id literal_type(const lexer *tokens)
{
    static const struct {
        const char *word;
        type_id type;
    } types[] = {{"date", TYPE_DATE},           {"time", TYPE_TIME64},
                 {"timestamp", TYPE_TIMESTAMP}, {"timestamptz", TYPE_TIMESTAMP},
                 {"datetime", TYPE_TIMESTAMP},  {"uuid", TYPE_UUID},
                 {"interval", TYPE_DURATION},   {"x", TYPE_BINARY}};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (lexer_at(tokens, types[i].word))
            return types[i].type;
    }
    return TYPE_NULL;
}

/* Gives a string the type that is written with it. One that is too fine or too far for that kind of
 * literal stays a string, which its column then reads exactly. */
static lks_status convert_string(parser *input, type_id type, term *result)
{
    if (type == TYPE_BINARY)
        return decode_hex(input, result);
    if (type == TYPE_DURATION)
        return LKS_OK;
    lks_str text = result->literal.as.string;
    field column = {.type = type, .unit = UNIT_NANO};
    uint8_t scratch[16];
    value scalar;
    placement place = value_place_text(&column, text, scratch, &scalar);
    if (place == PLACE_INVALID || (type == TYPE_DATE && place == PLACE_AFTER))
        return error_point_at(input->error,
                              fail_unsuitable_literal(&result->literal, &column, input->error),
                              input->tokens.text, result->at);
    if (place != PLACE_EXACT) {
        column.unit = UNIT_MICRO;
        place = value_place_text(&column, text, scratch, &scalar);
    }
    if (place == PLACE_EXACT)
        value_to_public(&column, &scalar, &result->literal);
    return LKS_OK;
}

static lks_status parse_string(parser *input, term *result)
{
    result->literal.kind = LKS_VALUE_STRING;
    return lexer_string(&input->tokens, &result->literal.as.string, input->error);
}

static lks_status truncate_column(parser *input, lks_period period, term *result)
{
    lks_period inner = result->column.truncate;
    if (!result->is_column)
        return FAIL_AT(input, result->at, LKS_ERROR_QUERY, "expected a date or timestamp column");
    if (MIN(inner, period) > LKS_PERIOD_DAY &&
        (inner == LKS_PERIOD_WEEK) != (period == LKS_PERIOD_WEEK))
        return FAIL_AT(input, result->at, LKS_ERROR_QUERY,
                       "a column cannot be truncated both to weeks and to longer periods");
    result->column.truncate = MAX(inner, period);
    return LKS_OK;
}

static lks_status cast_term(parser *input, type_id type, term *result)
{
    if (!result->is_column && result->literal.kind == LKS_VALUE_STRING)
        return convert_string(input, type, result);
    if (type == TYPE_DATE)
        return truncate_column(input, LKS_PERIOD_DAY, result);
    return FAIL_AT(input, result->at, LKS_ERROR_QUERY,
                   "only a string can be cast, or a column to DATE");
}

static lks_status parse_cast_type(parser *input, term *result)
{
    type_id type = literal_type(&input->tokens);
    if (type == TYPE_NULL || type == TYPE_BINARY)
        return lexer_expected(&input->tokens, "DATE, TIME, TIMESTAMP or UUID", input->error);
    lexer_advance(&input->tokens);
    return cast_term(input, type, result);
}

static lks_status parse_arguments(parser *input, const lexer *name, term *result)
{
    lexer *tokens = &input->tokens;
    if (lexer_at(name, "date")) {
        TRY(parse_term(input, result));
        return cast_term(input, TYPE_DATE, result);
    }
    if (lexer_at(name, "date_trunc")) {
        lks_period period;
        TRY(lexer_period(tokens, &period, input->error));
        TRY(lexer_expect(tokens, ",", input->error));
        TRY(parse_term(input, result));
        return truncate_column(input, period, result);
    }
    if (lexer_at(name, "cast")) {
        TRY(parse_term(input, result));
        TRY(lexer_expect(tokens, "AS", input->error));
        return parse_cast_type(input, result);
    }
    if (lexer_at(name, "if_present")) {
        TRY(parse_term(input, result));
        result->column.allow_missing = true;
        return LKS_OK;
    }
    if (lexer_at(name, "column")) {
        TRY(parse_term(input, result));
        if (result->literal.kind != LKS_VALUE_STRING)
            return FAIL_AT(input, result->at, LKS_ERROR_QUERY, "expected a name as a string");
        *result = (term){true, .at = result->at, .column.name = result->literal.as.string.data};
        return LKS_OK;
    }
    lks_str word = lexer_spelling(name);
    bool changes_case = lexer_at(name, "lower") || lexer_at(name, "upper");
    return FAIL_AT(input, name->current.begin, LKS_ERROR_QUERY, "a filter has no function %.*s; %s",
                   (int)MIN(word.size, 64), word.data,
                   changes_case ? "use ILIKE or COLLATE NOCASE to ignore case"
                                : "it has date, date_trunc and starts_with");
}

/* Lets the caller's hook take a call, and says in `result->is_column` whether it did. */
static lks_status offer_call(parser *input, term *result)
{
    const char *name = NULL;
    if (input->options.on_call)
        TRY(input->options.on_call(input->options.argument, &input->tokens, &name, input->error));
    if (!name)
        return LKS_OK;
    const char **path = ARENA_NEW(input->tokens.memory, const char *, 1);
    TRY_ALLOC(path, input->error);
    path[0] = arena_string(input->tokens.memory, name);
    TRY_ALLOC(path[0], input->error);
    result->is_column = true;
    result->column = (lks_operand){.path = path, .depth = 1};
    return LKS_OK;
}

static lks_status parse_call(parser *input, term *result)
{
    TRY(offer_call(input, result));
    if (result->is_column)
        return LKS_OK;
    lexer name = input->tokens;
    lexer_advance(&input->tokens);
    lexer_advance(&input->tokens);
    TRY(parser_descend(input));
    TRY(parse_arguments(input, &name, result));
    input->depth--;
    return lexer_expect(&input->tokens, ")", input->error);
}

static lks_status parse_word(parser *input, term *result)
{
    lexer *tokens = &input->tokens;
    if (lexer_accept(tokens, "NULL"))
        return LKS_OK;
    if (lexer_at(tokens, "TRUE") || lexer_at(tokens, "FALSE")) {
        result->literal = (lks_value){LKS_VALUE_BOOL, .as.boolean = lexer_at(tokens, "TRUE")};
        lexer_advance(tokens);
        return LKS_OK;
    }
    if (lexer_at_call(tokens))
        return parse_call(input, result);
    type_id type = literal_type(tokens);
    lexer ahead = *tokens;
    if (type != TYPE_NULL)
        lexer_advance(&ahead);
    if (ahead.current.kind == TOKEN_STRING) {
        *tokens = ahead;
        TRY(parse_string(input, result));
        return convert_string(input, type, result);
    }
    result->is_column = true;
    return lexer_path(tokens, &result->column, input->error);
}

static lks_status parse_bare_term(parser *input, term *result)
{
    lexer *tokens = &input->tokens;
    token_kind kind = tokens->current.kind;
    *result = (term){.at = (uint32_t)tokens->current.begin};
    if (kind == TOKEN_WORD || kind == TOKEN_QUOTED)
        return parse_word(input, result);
    if (kind == TOKEN_STRING)
        return parse_string(input, result);
    if (kind == TOKEN_NUMBER || lexer_at(tokens, "-") || lexer_at(tokens, "+"))
        return parse_number(input, &result->literal);
    if (lexer_accept(tokens, "?"))
        return parse_parameter(input, result->at, &result->literal);
    if (!lexer_accept(tokens, "("))
        return lexer_expected(tokens, "a column or a value", input->error);
    TRY(parser_descend(input));
    TRY(parse_term(input, result));
    input->depth--;
    return lexer_expect(tokens, ")", input->error);
}

lks_status parse_term(parser *input, term *result)
{
    TRY(parse_bare_term(input, result));
    if (lexer_accept(&input->tokens, "::"))
        TRY(parse_cast_type(input, result));
    if (lexer_accept(&input->tokens, "COLLATE")) {
        result->ignore_case = true;
        return lexer_expect(&input->tokens, "NOCASE", input->error);
    }
    return LKS_OK;
}

bool literals_compare(const lks_value *a, const lks_value *b, int *order)
{
    static const field types[] = {
        [LKS_VALUE_BOOL] = {.type = TYPE_BOOL},
        [LKS_VALUE_INT] = {.type = TYPE_DECIMAL256, .scale = MAX_DECIMAL128_DIGITS},
        [LKS_VALUE_STRING] = {.type = TYPE_BINARY},
        [LKS_VALUE_BYTES] = {.type = TYPE_BINARY},
        [LKS_VALUE_DATE] = {.type = TYPE_TIMESTAMP, .unit = UNIT_MICRO},
        [LKS_VALUE_TIME] = {.type = TYPE_TIME64, .unit = UNIT_NANO},
        [LKS_VALUE_TIMESTAMP] = {.type = TYPE_TIMESTAMP, .unit = UNIT_MICRO},
        [LKS_VALUE_UUID] = {.type = TYPE_UUID},
        [LKS_VALUE_LIST] = {.type = TYPE_NULL}};
    lks_value_kind kind = a->kind == LKS_VALUE_STRING ? b->kind : a->kind;
    const field *type =
        &types[kind >= LKS_VALUE_INT && kind <= LKS_VALUE_DECIMAL ? LKS_VALUE_INT : kind];
    uint8_t scratch[2][16];
    value left, right;
    if (value_place_public(type, a, scratch[0], &left) != PLACE_EXACT ||
        value_place_public(type, b, scratch[1], &right) != PLACE_EXACT)
        return false;
    *order = value_compare(&left, &right);
    return true;
}

static const char *advice_on_literal(const lks_value *literal, type_id type)
{
    bool is_string = literal->kind == LKS_VALUE_STRING;
    if (literal->kind == LKS_VALUE_LIST)
        return "; a list goes with IN";
    if ((type == TYPE_DATE || type == TYPE_TIMESTAMP) && is_string &&
        calendar_is_ambiguous(literal->as.string))
        return ": either number could be the month; write it as 'YYYY-MM-DD'";
    switch (type) {
    case TYPE_DATE:
        return "; write a date as '2024-03-09'";
    case TYPE_TIMESTAMP:
        return "; write a timestamp as '2024-03-09 14:05:00', with +01:00 or the like if not UTC";
    case TYPE_TIME32:
    case TYPE_TIME64:
        return "; write a time as '14:05:00'";
    case TYPE_DURATION:
        return "; write a duration as '90 seconds' or '1.5 h'";
    case TYPE_STRING:
        return "; put text in single quotes";
    case TYPE_BOOL:
        return "; write TRUE or FALSE";
    default:
        return type_is_number(type) && is_string ? "; write a number as 1234.5" : "";
    }
}

lks_status fail_unsuitable_literal(const lks_value *literal, const field *column, lks_error *error)
{
    const char *advice = advice_on_literal(literal, column->type);
    type_name type = field_type_name(column);
    if (!column->name)
        return FAIL(error, LKS_ERROR_QUERY, "%s is not a valid %.*s%s",
                    public_value_excerpt(literal).text, (int)strcspn(type.text, "("), type.text,
                    advice);
    return FAIL(error, LKS_ERROR_QUERY, "column \"%s\" is %s, and cannot be compared with %s%s",
                column->name, type.text, public_value_excerpt(literal).text, advice);
}
