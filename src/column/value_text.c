#include "column/numeral.h"
#include "text/utf8.h"

enum { UUID_SIZE = 16, INTERVAL_SIZE = 16, QUOTED_TEXT_LIMIT = 80 };

typedef struct interval_parts {
    int32_t months, days;
    int64_t nanos;
} interval_parts;

static placement place_bytes(const void *data, size_t size, value *result)
{
    *result = (value){.kind = VALUE_BYTES, .bytes = {size ? data : "", size}};
    return PLACE_EXACT;
}

static placement place_bool(text_reader input, value *result)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *result = (value){.kind = VALUE_INTEGER, .integer = i % 2};
        if (ascii_equals(text_rest(input), words[i]))
            return PLACE_EXACT;
    }
    return PLACE_INVALID;
}

static placement place_number(const field *column, text_reader input, value *result)
{
    numeral number;
    if (!numeral_take(&input, &number) || input.at != input.end)
        return PLACE_INVALID;
    if (!type_is_float(column->type))
        return numeral_place(&number, type_is_decimal(column->type) ? column->scale : 0, column,
                             result);
    *result = (value){.kind = VALUE_REAL, .real = numeral_to_real(&number, column->type)};
    return PLACE_EXACT;
}

/* The nanoseconds in a unit such as `ms` or `hours`, or 0. */
static int64_t nanos_of_unit(lks_str name)
{
    static const struct {
        const char *brief, *word;
        int64_t nanos;
    } units[] = {{"ns", "nanosecond", 1},
                 {"us", "microsecond", 1000},
                 {"ms", "millisecond", 1000000},
                 {"s", "second", NANOS_PER_SECOND},
                 {"min", "minute", NANOS_PER_DAY / 24 / 60},
                 {"h", "hour", NANOS_PER_DAY / 24},
                 {"d", "day", NANOS_PER_DAY}};
    lks_str singular = name;
    singular.size -= name.size > 0 && ascii_lower(name.data[name.size - 1]) == 's';
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (ascii_equals(name, units[i].brief) || ascii_equals(singular, units[i].word))
            return units[i].nanos;
    }
    return 0;
}

static placement place_duration(const field *column, text_reader input, value *result)
{
    enum { FINE_DIGITS = 30 };
    numeral number;
    if (!numeral_take(&input, &number))
        return PLACE_INVALID;
    if (input.at == input.end)
        return numeral_place(&number, 0, column, result);
    text_skip_spaces(&input);
    int64_t unit = nanos_of_unit(text_rest(input));
    value fine;
    if (unit == 0 || numeral_place(&number, FINE_DIGITS, &(field){.type = TYPE_DECIMAL256},
                                   &fine) != PLACE_EXACT)
        return PLACE_INVALID;

    bool inexact = false;
    int128 nanos;
    if (!wide_multiply(fine.wide, (uint64_t)unit, &fine.wide) ||
        !wide_narrow(wide_scale_down(fine.wide, FINE_DIGITS, &inexact), &nanos) ||
        !wide_fits_digits(wide_from(nanos), FINE_DIGITS))
        return number.negative ? PLACE_BELOW : PLACE_ABOVE;
    return place_nanos(nanos - (inexact && number.negative), inexact, column, result);
}

static placement place_moment(const field *column, lks_str text, value *result)
{
    int128 nanos;
    bool inexact;
    bool of_day = column->type == TYPE_TIME32 || column->type == TYPE_TIME64;
    if (of_day ? !calendar_parse_time(text, &nanos, &inexact)
               : !calendar_parse_instant(text, &nanos, &inexact))
        return PLACE_INVALID;
    return place_nanos(nanos, inexact, column, result);
}

static placement place_uuid(text_reader input, uint8_t scratch[UUID_SIZE], value *result)
{
    bool braced = text_take(&input, "{");
    for (int i = 0; i < 2 * UUID_SIZE; i++) {
        if (i >= 8 && i <= 20 && i % 4 == 0)
            text_take(&input, "-");
        char digit = ascii_lower(text_take(&input, "0123456789abcdefABCDEF"));
        if (!digit)
            return PLACE_INVALID;
        int nibble = ascii_is_digit(digit) ? digit - '0' : digit - 'a' + 10;
        scratch[i / 2] = (uint8_t)(i % 2 ? scratch[i / 2] | nibble : nibble << 4);
    }
    if ((braced && !text_take(&input, "}")) || input.at != input.end)
        return PLACE_INVALID;
    return place_bytes(scratch, UUID_SIZE, result);
}

/* Adds one part of an ISO 8601 duration, such as `3M`, to the months, days and nanoseconds. */
static bool take_interval_part(text_reader *input, bool in_time, int128 totals[3])
{
    static const struct {
        bool in_time;
        char letter;
        int total, scale, factor;
    } parts[] = {{false, 'y', 0, 0, 12}, {false, 'm', 0, 0, 1},   {false, 'w', 1, 0, 7},
                 {false, 'd', 1, 0, 1},  {true, 'h', 2, 9, 3600}, {true, 'm', 2, 9, 60},
                 {true, 's', 2, 9, 1}};
    numeral number;
    if (!numeral_take(input, &number))
        return false;
    char letter = ascii_lower(text_take(input, "YMWDHSymwdhs"));
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        value amount;
        if (parts[i].in_time == in_time && parts[i].letter == letter &&
            numeral_place(&number, parts[i].scale, &(field){.type = TYPE_INT64}, &amount) ==
                PLACE_EXACT) {
            totals[parts[i].total] += amount.integer * parts[i].factor;
            return true;
        }
    }
    return false;
}

static placement place_interval(text_reader input, uint8_t scratch[INTERVAL_SIZE], value *result)
{
    int128 totals[3] = {0};
    if (!text_take(&input, "Pp"))
        return PLACE_INVALID;
    bool in_time = false;
    do {
        in_time = in_time || text_take(&input, "Tt");
        if (!take_interval_part(&input, in_time, totals))
            return PLACE_INVALID;
    } while (input.at < input.end);
    interval_parts parts = {(int32_t)totals[0], (int32_t)totals[1], (int64_t)totals[2]};
    if (parts.months != totals[0] || parts.days != totals[1] || parts.nanos != totals[2])
        return PLACE_INVALID;
    memcpy(scratch, &parts, INTERVAL_SIZE);
    return place_bytes(scratch, INTERVAL_SIZE, result);
}

placement value_place_text(const field *column, lks_str text, uint8_t scratch[16], value *result)
{
    switch (column->type) {
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_FIXED_BINARY:
        return place_bytes(text.data, text.size, result);
    case TYPE_BOOL:
        return place_bool(text_reader_of(text), result);
    case TYPE_DATE:
    case TYPE_TIME32:
    case TYPE_TIME64:
    case TYPE_TIMESTAMP:
        return place_moment(column, text, result);
    case TYPE_DURATION:
        return place_duration(column, text_reader_of(text), result);
    case TYPE_UUID:
        return place_uuid(text_reader_of(text), scratch, result);
    case TYPE_INTERVAL:
        return place_interval(text_reader_of(text), scratch, result);
    default:
        return type_is_number(column->type) ? place_number(column, text_reader_of(text), result)
                                            : PLACE_INVALID;
    }
}

bool value_fits(const field *column, const value *scalar)
{
    if (type_is_decimal(column->type))
        return wide_fits_digits(wide_of_value(scalar), column->precision);
    if (column->type == TYPE_STRING)
        return utf8_valid_prefix(scalar->bytes) == scalar->bytes.size;
    if (scalar->kind == VALUE_BYTES && column->type != TYPE_BINARY)
        return scalar->bytes.size == field_width(column);
    return true;
}

lks_status value_parse(const field *column, lks_str text, arena *memory, value *result,
                       lks_error *error)
{
    uint8_t scratch[16];
    placement place = value_place_text(column, text, scratch, result);
    if (place == PLACE_EXACT && value_fits(column, result))
        return value_keep(result, memory, error);
    size_t shown = utf8_valid_prefix(
        (lks_bytes){(const uint8_t *)text.data, MIN(text.size, QUOTED_TEXT_LIMIT)});
    return FAIL(error, LKS_ERROR_SCHEMA, "\"%.*s%s\" %s %s", (int)shown, shown ? text.data : "",
                shown < text.size ? "..." : "",
                place == PLACE_INVALID ? "is not a valid" : "does not fit",
                field_type_name(column).text);
}

void text_add_hex(text_builder *text, lks_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        text_format(text, "%02x", bytes.data[i]);
}

static void add_uuid(text_builder *text, const uint8_t *bytes)
{
    char room[PRINT_ROOM];
    text_add(text, room, (size_t)(print_uuid(room, bytes) - room));
}

static void add_interval(text_builder *text, const uint8_t *bytes)
{
    interval_parts parts;
    memcpy(&parts, bytes, INTERVAL_SIZE);
    int scale = 9;
    for (; scale > 0 && parts.nanos % 10 == 0; scale--)
        parts.nanos /= 10;
    text_format(text, "P%dM%dDT", parts.months, parts.days);
    wide_add_text(text, wide_from(parts.nanos), scale);
    text_add(text, "S", 1);
}

static void add_integer(text_builder *text, const field *column, const value *scalar)
{
    switch (column->type) {
    case TYPE_BOOL:
        text_add_string(text, scalar->integer ? "true" : "false");
        break;
    case TYPE_DATE:
        calendar_add_date(text, (int64_t)scalar->integer);
        break;
    case TYPE_TIME32:
    case TYPE_TIME64:
        calendar_add_time(text, scalar->integer * field_unit_nanos(column));
        break;
    case TYPE_TIMESTAMP:
        calendar_add_instant(text, scalar->integer * field_unit_nanos(column));
        break;
    default:
        wide_add_text(text, wide_of_value(scalar),
                      type_is_decimal(column->type) ? column->scale : 0);
    }
}

void value_add_text(text_builder *text, const field *column, const value *scalar)
{
    if (scalar->kind == VALUE_NULL) {
        text_add_string(text, "NULL");
    } else if (scalar->kind == VALUE_REAL) {
        real_add_text(text, scalar->real, column->type, NOTATION_SQL);
    } else if (scalar->kind != VALUE_BYTES) {
        add_integer(text, column, scalar);
    } else if (column->type == TYPE_UUID && scalar->bytes.size == UUID_SIZE) {
        add_uuid(text, scalar->bytes.data);
    } else if (column->type == TYPE_INTERVAL && scalar->bytes.size == INTERVAL_SIZE) {
        add_interval(text, scalar->bytes.data);
    } else {
        text_add(text, scalar->bytes.data, scalar->bytes.size);
    }
}

/* Bounds may be cut short, so even those of a string or a UUID can be no such thing. */
static bool is_readable(const field *column, lks_bytes bytes)
{
    if (column->type == TYPE_STRING)
        return utf8_valid_prefix(bytes) == bytes.size;
    if (column->type == TYPE_UUID || column->type == TYPE_INTERVAL)
        return bytes.size == field_width(column);
    for (size_t i = 0; i < bytes.size; i++) {
        if (bytes.data[i] < ' ' || bytes.data[i] > '~' || bytes.data[i] == '\\')
            return false;
    }
    return true;
}

void value_add_display(text_builder *text, const field *column, const value *scalar)
{
    if (scalar->kind != VALUE_BYTES || is_readable(column, scalar->bytes)) {
        value_add_text(text, column, scalar);
        return;
    }
    text_add_string(text, "\\x");
    text_add_hex(text, scalar->bytes);
}
