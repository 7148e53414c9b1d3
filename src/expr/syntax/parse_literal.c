/* Literals, parameters, and the types that they may be given. */
#include "column/numeral.h"
#include "column/value_public.h"
#include "expr/syntax/parser.h"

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

/* `2024-03-09` would otherwise be worked out as 2012. */
static bool is_bare_date(const char *at)
{
    static const char digits[] = "0123456789";
    if (strspn(at, digits) != 4 || (at[4] != '-' && at[4] != '/'))
        return false;
    size_t month = strspn(at + 5, digits);
    return month >= 1 && month <= 2 && at[5 + month] == at[4] && ascii_is_digit(at[6 + month]);
}

static lks_status parse_number(parser *input, expression *node)
{
    lexer *tokens = &input->tokens;
    bool negative = lexer_accept(tokens, "-");
    lks_str spelling = lexer_spelling(tokens);
    if (is_bare_date(spelling.data))
        return FAIL_AT(input, parser_offset(input) + 4, LKS_ERROR_QUERY,
                       "put dates and times in quotes, as in '2024-03-09'");
    lexer_advance(tokens);

    text_reader digits = text_reader_of(spelling);
    numeral number;
    numeral_take(&digits, &number);
    number.negative = negative;
    node->is_float =
        memchr(spelling.data, 'e', spelling.size) || memchr(spelling.data, 'E', spelling.size);
    if (number_to_literal(&number, &node->literal))
        return LKS_OK;
    /* As a string it keeps every digit until it meets its column. */
    const char *text = arena_format(tokens->memory, "%s%.*s", negative ? "-" : "",
                                    (int)spelling.size, spelling.data);
    TRY_ALLOC(text, input->error);
    node->literal = (lks_value){LKS_VALUE_STRING, .as.string = {text, strlen(text)}};
    node->is_float = true;
    return LKS_OK;
}

static lks_status parse_parameter(parser *input, expression *node)
{
    if (input->params_used == input->options.param_count)
        return FAIL_AT(input, node->offset, LKS_ERROR_QUERY,
                       "there is no parameter for this \"?\": %zu given", input->params_used);
    return public_value_copy(&node->literal, &input->options.params[input->params_used++],
                             input->tokens.memory, input->error);
}

static lks_status decode_hex(parser *input, expression *result)
{
    static const char digits[] = "0123456789abcdef";
    lks_str text = result->literal.as.string;
    uint8_t *bytes = ARENA_NEW(input->tokens.memory, uint8_t, text.size / 2 + 1);
    TRY_ALLOC(bytes, input->error);
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = strchr(digits, ascii_lower(text.data[i]));
        if (!digit || text.size % 2)
            return FAIL_AT(input, result->offset, LKS_ERROR_QUERY,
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
    } types[] = {{"date", TYPE_DATE},          {"time", TYPE_TIME64}, {"timestamp", TYPE_TIMESTAMP},
                 {"datetime", TYPE_TIMESTAMP}, {"uuid", TYPE_UUID},   {"x", TYPE_BINARY}};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (lexer_at(tokens, types[i].word))
            return types[i].type;
    }
    return TYPE_NULL;
}

/* Gives a string the type that is written with it. One that is too fine or too far for that kind of
 * literal stays a string, which its column then reads exactly. */
static lks_status convert_string(parser *input, type_id type, expression *result)
{
    if (type == TYPE_BINARY)
        return decode_hex(input, result);
    lks_str text = result->literal.as.string;
    field column = {.type = type, .unit = UNIT_NANO};
    uint8_t scratch[16];
    value scalar;
    placement place = value_place_text(&column, text, scratch, &scalar);
    if (place == PLACE_INVALID || (type == TYPE_DATE && place == PLACE_AFTER))
        return error_point_at(input->error,
                              fail_unsuitable_literal(&result->literal, &column, input->error),
                              input->tokens.text, result->offset);
    if (place != PLACE_EXACT) {
        column.unit = UNIT_MICRO;
        place = value_place_text(&column, text, scratch, &scalar);
    }
    if (place == PLACE_EXACT)
        value_to_public(&column, &scalar, &result->literal);
    int128 nanos;
    bool has_offset;
    if (result->literal.kind == LKS_VALUE_TIMESTAMP &&
        calendar_parse_timestamp(text, &nanos, &(bool){false}, &has_offset) && !has_offset)
        result->literal.kind = LKS_VALUE_LOCAL_TIMESTAMP;
    return LKS_OK;
}

static lks_status parse_string(parser *input, expression *node)
{
    node->literal.kind = LKS_VALUE_STRING;
    return lexer_string(&input->tokens, &node->literal.as.string, input->error);
}

lks_status parse_literal(parser *input, expression *node, bool *found)
{
    lexer *tokens = &input->tokens;
    *node = (expression){EXPRESSION_LITERAL, parser_offset(input), .literal = {0}};
    *found = true;
    if (tokens->current.kind == TOKEN_STRING)
        return parse_string(input, node);
    if (tokens->current.kind == TOKEN_NUMBER ||
        (lexer_at(tokens, "-") && lexer_next(tokens).current.kind == TOKEN_NUMBER))
        return parse_number(input, node);
    if (!input->options.macro_arguments && lexer_accept(tokens, "?"))
        return parse_parameter(input, node);
    if (lexer_at(tokens, "TRUE") || lexer_at(tokens, "FALSE")) {
        node->literal = (lks_value){LKS_VALUE_BOOL, .as.boolean = lexer_at(tokens, "TRUE")};
        lexer_advance(tokens);
        return LKS_OK;
    }
    type_id type = literal_type(tokens);
    if (type != TYPE_NULL && lexer_next(tokens).current.kind == TOKEN_STRING) {
        lexer_advance(tokens);
        TRY(parse_string(input, node));
        return convert_string(input, type, node);
    }
    *found = lexer_accept(tokens, "NULL");
    return LKS_OK;
}

/* Takes `(10, 2)` after DECIMAL. */
static lks_status parse_digits(parser *input, const field **type)
{
    lexer *tokens = &input->tokens;
    uint32_t at = parser_offset(input);
    uint64_t precision;
    uint64_t scale = 0;
    TRY(lexer_count(tokens, &precision, input->error));
    if (lexer_accept(tokens, ","))
        TRY(lexer_count(tokens, &scale, input->error));
    if (precision < 1 || precision > MAX_DECIMAL128_DIGITS || scale > precision)
        return FAIL_AT(input, at, LKS_ERROR_QUERY,
                       "a decimal has 1 to 38 digits, and no more than that after its point");
    field decimal = {.type = TYPE_DECIMAL128, .precision = (int)precision, .scale = (int)scale};
    TRY_ALLOC(*type = arena_copy(tokens->memory, &decimal, sizeof decimal), input->error);
    return lexer_expect(tokens, ")", input->error);
}

static lks_status parse_type(parser *input, const field **type)
{
    lexer *tokens = &input->tokens;
    *type = sql_type_named(lexer_spelling(tokens));
    if (!*type)
        return lexer_expected(tokens, "a type, such as BIGINT, DOUBLE, VARCHAR, DATE or TIMESTAMP",
                              input->error);
    lexer_advance(tokens);
    if ((*type)->type == TYPE_FLOAT64)
        lexer_accept(tokens, "PRECISION");
    if ((*type)->type == TYPE_TIMESTAMP && lexer_accept_words(tokens, "WITH TIME ZONE"))
        *type = sql_type_named((lks_str){"timestamptz", strlen("timestamptz")});
    else if ((*type)->type == TYPE_TIMESTAMP)
        lexer_accept_words(tokens, "WITHOUT TIME ZONE");
    if (type_is_decimal((*type)->type) && lexer_accept(tokens, "("))
        return parse_digits(input, type);
    if ((*type)->type != TYPE_STRING || !lexer_accept(tokens, "("))
        return LKS_OK;
    uint64_t ignored; /* as in DuckDB */
    TRY(lexer_count(tokens, &ignored, input->error));
    return lexer_expect(tokens, ")", input->error);
}

lks_status parse_cast(parser *input, bool is_try, const expression **operand)
{
    expression cast = {EXPRESSION_CAST, (*operand)->offset, .arguments = operand,
                       .argument_count = 1, .is_try = is_try};
    TRY(parse_type(input, &cast.type));
    /* A time in a string becomes a literal, which keeps the digits that the type would not. */
    bool is_time = cast.type->type == TYPE_TIMESTAMP || cast.type->type == TYPE_TIME64;
    expression literal = **operand;
    if (is_try || !is_time || cast.type->unit != UNIT_MICRO || literal.kind != EXPRESSION_LITERAL ||
        literal.literal.kind != LKS_VALUE_STRING)
        return parser_make(input, &cast, operand);
    TRY(convert_string(input, cast.type->type, &literal));
    if (literal.literal.kind == LKS_VALUE_TIMESTAMP && !cast.type->timezone)
        return parser_make(input, &cast, operand); /* which drops the offset, as for a column */
    TRY(parser_make(input, &literal, operand));
    bool is_instant = cast.type->timezone && literal.literal.kind != LKS_VALUE_STRING;
    return is_instant ? parser_make(input, &cast, operand) : LKS_OK;
}
