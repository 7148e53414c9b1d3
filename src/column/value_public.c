#include "column/value_public.h"

#include "column/numeral.h"
#include "text/utf8.h"

#include <math.h>

static lks_value public_bytes(const field *column, lks_bytes bytes)
{
    lks_value result = {.kind = LKS_VALUE_BYTES, .as.bytes = bytes};
    if (column->type == TYPE_STRING) {
        result = (lks_value){LKS_VALUE_STRING, .as.string = {(const char *)bytes.data, bytes.size}};
    } else if (column->type == TYPE_UUID && bytes.size == sizeof(lks_uuid)) {
        result.kind = LKS_VALUE_UUID;
        memcpy(result.as.uuid.bytes, bytes.data, sizeof(lks_uuid));
    }
    return result;
}

static lks_value public_integer(const field *column, int128 number)
{
    switch (column->type) {
    case TYPE_BOOL:
        return (lks_value){LKS_VALUE_BOOL, .as.boolean = number != 0};
    case TYPE_DECIMAL128:
    case TYPE_DECIMAL256:
        return (lks_value){
            LKS_VALUE_DECIMAL,
            .as.decimal = {(uint64_t)number, (int64_t)(number >> 64), column->scale}};
    case TYPE_DATE:
        return (lks_value){LKS_VALUE_DATE, .as.date = {(int32_t)number}};
    case TYPE_TIME32:
    case TYPE_TIME64:
        return (lks_value){LKS_VALUE_TIME,
                           .as.time = {(int64_t)(number * field_unit_nanos(column))}};
    case TYPE_TIMESTAMP: {
        int64_t units = units_per_second(column->unit);
        int64_t seconds = floor_divide((int64_t)number, units);
        int128 nanos = (number - (int128)seconds * units) * field_unit_nanos(column);
        return (lks_value){LKS_VALUE_TIMESTAMP, .as.timestamp = {seconds, (int32_t)nanos}};
    }
    default:
        if (type_is_unsigned(column->type))
            return (lks_value){LKS_VALUE_UINT, .as.unsigned_integer = (uint64_t)number};
        return (lks_value){LKS_VALUE_INT, .as.integer = (int64_t)number};
    }
}

bool value_to_public(const field *column, const value *scalar, lks_value *result)
{
    int128 number;
    *result = (lks_value){.kind = LKS_VALUE_NULL};
    if (scalar->kind == VALUE_REAL)
        *result = (lks_value){LKS_VALUE_DOUBLE, .as.real = scalar->real};
    else if (scalar->kind == VALUE_BYTES)
        *result = public_bytes(column, scalar->bytes);
    else if (scalar->kind != VALUE_NULL && wide_narrow(wide_of_value(scalar), &number))
        *result = public_integer(column, number);
    return scalar->kind == VALUE_NULL || result->kind != LKS_VALUE_NULL;
}

static lks_status spell_value(const field *column, const value *scalar, arena *memory,
                              lks_value *result, lks_error *error)
{
    text_builder text = {0};
    value_add_text(&text, column, scalar);
    const char *copy = text.failed ? NULL : arena_string(memory, text_view(&text));
    *result = (lks_value){LKS_VALUE_STRING, .as.string = {copy, text.size}};
    text_free(&text);
    TRY_ALLOC(copy, error);
    return LKS_OK;
}

lks_status vector_get_public(const vector *values, size_t row, arena *memory, lks_value *result,
                             lks_error *error)
{
    const field *column = values->field;
    *result = (lks_value){.kind = LKS_VALUE_NULL};
    if (!vector_is_valid(values, row))
        return LKS_OK;
    if (!type_is_nested(column->type)) {
        value scalar = vector_get(values, row);
        return value_to_public(column, &scalar, result)
                   ? LKS_OK
                   : spell_value(column, &scalar, memory, result, error);
    }
    bool is_struct = column->type == TYPE_STRUCT;
    size_t first = is_struct ? 0 : (size_t)vector_offsets(values)[row];
    size_t count =
        is_struct ? column->child_count : (size_t)vector_offsets(values)[row + 1] - first;
    lks_value *items = ARENA_NEW(memory, lks_value, count);
    TRY_ALLOC(items, error);
    for (size_t i = 0; i < count; i++)
        TRY(vector_get_public(&values->children[is_struct ? i : 0], is_struct ? row : first + i,
                              memory, &items[i], error));
    *result = (lks_value){LKS_VALUE_LIST, .as.list = {items, count}};
    return LKS_OK;
}

static int128 unscaled_of(lks_decimal decimal)
{
    return (int128)((uint128)(uint64_t)decimal.high << 64 | decimal.low);
}

static int128 nanos_of(lks_timestamp moment)
{
    return join_nanos(moment.seconds, moment.nanos);
}

static int128 nanos_in(lks_duration span)
{
    return join_nanos(span.seconds, span.nanos);
}

static void numeral_of_scaled(numeral *number, int128 unscaled, int scale)
{
    char reversed[MAX_DECIMAL128_DIGITS + 1];
    int count = 0;
    for (uint128 size = unscaled < 0 ? -(uint128)unscaled : (uint128)unscaled; size; size /= 10)
        reversed[count++] = (char)('0' + (int)(size % 10));
    number->kind = NUMERAL_FINITE;
    number->negative = unscaled < 0;
    number->digit_count = count;
    number->exponent = -(int64_t)scale;
    for (int i = 0; i < count; i++)
        number->digits[i] = reversed[count - 1 - i];
}

static placement place_numeral(const field *column, const numeral *number, value *result)
{
    if (!type_is_float(column->type))
        return numeral_place(number, type_is_decimal(column->type) ? column->scale : 0, column,
                             result);
    *result = (value){.kind = VALUE_REAL, .real = numeral_to_real(number, column->type)};
    return PLACE_EXACT;
}

static placement place_scaled(const field *column, int128 unscaled, int scale, value *result)
{
    if (column->type == TYPE_BOOL && scale == 0 && (unscaled == 0 || unscaled == 1))
        return place_integer(wide_from(unscaled), false, column, result);
    if (!type_is_number(column->type) && column->type != TYPE_DURATION)
        return PLACE_INVALID;
    if (!type_is_float(column->type) &&
        scale == (type_is_decimal(column->type) ? column->scale : 0))
        return place_integer(wide_from(unscaled), false, column, result);
    numeral number;
    numeral_of_scaled(&number, unscaled, scale);
    return place_numeral(column, &number, result);
}

/* Whether a double is an integer that is taken digit for digit. */
static bool is_whole(double real)
{
    return fabs(real) < 0x1p127 && real == trunc(real);
}

static placement place_real(const field *column, double real, value *result)
{
    if (type_is_float(column->type)) {
        if (column->type != TYPE_FLOAT64)
            real =
                column->type == TYPE_FLOAT32 ? (float)real : half_to_double(half_from_double(real));
        *result = (value){.kind = VALUE_REAL, .real = real};
        return PLACE_EXACT;
    }
    if (!type_is_number(column->type) && column->type != TYPE_DURATION)
        return PLACE_INVALID;
    if (is_whole(real))
        return place_scaled(column, (int128)real, 0, result);
    numeral number;
    numeral_of_double(&number, real);
    return place_numeral(column, &number, result);
}

static placement place_raw(const field *column, const void *data, size_t size, value *result)
{
    if (value_kind_of(column->type) != VALUE_BYTES)
        return PLACE_INVALID;
    *result = (value){.kind = VALUE_BYTES, .bytes = {size ? data : "", size}};
    return PLACE_EXACT;
}

static placement place_instant(const field *column, int128 nanos, value *result)
{
    if (column->type != TYPE_DATE && column->type != TYPE_TIMESTAMP)
        return PLACE_INVALID;
    return place_nanos(nanos, false, column, result);
}

placement value_place_public(const field *column, const lks_value *scalar, uint8_t scratch[16],
                             value *result)
{
    switch (scalar->kind) {
    case LKS_VALUE_BOOL:
        return column->type == TYPE_BOOL ? place_scaled(column, scalar->as.boolean, 0, result)
                                         : PLACE_INVALID;
    case LKS_VALUE_INT:
        return place_scaled(column, scalar->as.integer, 0, result);
    case LKS_VALUE_UINT:
        return place_scaled(column, scalar->as.unsigned_integer, 0, result);
    case LKS_VALUE_DOUBLE:
        return place_real(column, scalar->as.real, result);
    case LKS_VALUE_DECIMAL:
        return place_scaled(column, unscaled_of(scalar->as.decimal), scalar->as.decimal.scale,
                            result);
    case LKS_VALUE_STRING:
        return value_place_text(column, scalar->as.string, scratch, result);
    case LKS_VALUE_BYTES:
        return place_raw(column, scalar->as.bytes.data, scalar->as.bytes.size, result);
    case LKS_VALUE_UUID:
        return column->type == TYPE_STRING || column->type == TYPE_INTERVAL
                   ? PLACE_INVALID
                   : place_raw(column, scalar->as.uuid.bytes, sizeof(lks_uuid), result);
    case LKS_VALUE_DATE:
        return place_instant(column, (int128)scalar->as.date.days * NANOS_PER_DAY, result);
    case LKS_VALUE_TIMESTAMP:
    case LKS_VALUE_LOCAL_TIMESTAMP:
        return place_instant(column, nanos_of(scalar->as.timestamp), result);
    case LKS_VALUE_TIME:
        return column->type == TYPE_TIME32 || column->type == TYPE_TIME64
                   ? place_nanos(scalar->as.time.nanos, false, column, result)
                   : PLACE_INVALID;
    case LKS_VALUE_DURATION:
        return column->type == TYPE_DURATION
                   ? place_nanos(nanos_in(scalar->as.duration), false, column, result)
                   : PLACE_INVALID;
    default:
        return PLACE_INVALID;
    }
}

static lks_status fail_invalid(const lks_value *scalar, lks_error *error)
{
    lks_str cause = scalar->as.string;
    return FAIL(error, LKS_ERROR_ARGUMENT, "%.*s", cause.data ? (int)cause.size : 0,
                cause.data ? cause.data : "");
}

lks_status value_from_public(const field *column, const lks_value *scalar, uint8_t scratch[16],
                             value *result, lks_error *error)
{
    *result = (value){.kind = VALUE_NULL};
    if (scalar->kind == LKS_VALUE_NULL)
        return LKS_OK;
    if (scalar->kind == LKS_VALUE_INVALID)
        return fail_invalid(scalar, error);
    placement place = value_place_public(column, scalar, scratch, result);
    if (place == PLACE_EXACT && value_fits(column, result))
        return LKS_OK;
    literal_excerpt shown = public_value_excerpt(scalar);
    return FAIL(error, LKS_ERROR_SCHEMA, "%s %s %s", shown.text,
                place == PLACE_INVALID ? "is not a valid" : "does not fit",
                field_type_name(column).text);
}

static lks_status copy_value(lks_value *to, const lks_value *from, int depth, arena *memory,
                             lks_error *error)
{
    *to = *from;
    if (to->kind == LKS_VALUE_STRING || to->kind == LKS_VALUE_BYTES) {
        lks_bytes bytes = to->as.bytes; /* a string has the same layout */
        if (!bytes.data && bytes.size > 0)
            return FAIL(error, LKS_ERROR_ARGUMENT, "a value has a size but no data");
        to->as.bytes.data =
            arena_copy(memory, bytes.size ? (const void *)bytes.data : "", bytes.size);
        TRY_ALLOC(to->as.bytes.data, error);
    } else if (to->kind == LKS_VALUE_LIST) {
        lks_value_list list = to->as.list;
        if (depth > MAX_SCHEMA_DEPTH || (!list.items && list.count > 0))
            return FAIL(error, LKS_ERROR_ARGUMENT, "a list value is nested too deeply, or is NULL");
        lks_value *items = ARENA_NEW(memory, lks_value, list.count);
        TRY_ALLOC(items, error);
        for (size_t i = 0; i < list.count; i++)
            TRY(copy_value(&items[i], &list.items[i], depth + 1, memory, error));
        to->as.list.items = items;
    } else if (to->kind == LKS_VALUE_INVALID) {
        return fail_invalid(to, error);
    } else if ((unsigned)to->kind > LKS_VALUE_INVALID) {
        return FAIL(error, LKS_ERROR_ARGUMENT, "a value has the unknown kind %d", (int)to->kind);
    }
    return LKS_OK;
}

lks_status public_value_copy(lks_value *to, const lks_value *from, arena *memory, lks_error *error)
{
    return copy_value(to, from, 0, memory, error);
}

void text_add_quoted(text_builder *text, lks_str content, char quote)
{
    text_add(text, &quote, 1);
    for (size_t i = 0; i < content.size; i++) {
        text_add(text, &content.data[i], 1);
        text_add(text, &quote, content.data[i] == quote);
    }
    text_add(text, &quote, 1);
}

static void add_bytes_literal(text_builder *text, lks_bytes bytes)
{
    text_add_string(text, "X'");
    text_add_hex(text, bytes);
    text_add_string(text, "'");
}

static void add_string_literal(text_builder *text, const lks_value *scalar)
{
    lks_bytes bytes = scalar->as.bytes;
    if (bytes.size && (memchr(bytes.data, 0, bytes.size) || utf8_valid_prefix(bytes) < bytes.size))
        add_bytes_literal(text, bytes);
    else
        text_add_quoted(text, scalar->as.string, '\'');
}

static void add_real_literal(text_builder *text, double real)
{
    if (is_whole(real)) {
        wide_add_text(text, wide_from((int128)real), 0);
        return;
    }
    text_add(text, "'", !isfinite(real));
    value_add_text(text, &(field){.type = TYPE_FLOAT64},
                   &(value){.kind = VALUE_REAL, .real = real});
    text_add(text, "'", !isfinite(real));
}

static void add_typed_literal(text_builder *text, const lks_value *scalar)
{
    if (scalar->kind == LKS_VALUE_DATE) {
        text_add_string(text, "DATE '");
        calendar_add_date(text, scalar->as.date.days);
    } else if (scalar->kind == LKS_VALUE_TIME) {
        text_add_string(text, "TIME '");
        calendar_add_time(text, scalar->as.time.nanos);
    } else if (scalar->kind == LKS_VALUE_TIMESTAMP || scalar->kind == LKS_VALUE_LOCAL_TIMESTAMP) {
        text_add_string(text, "TIMESTAMP '");
        calendar_add_instant(text, nanos_of(scalar->as.timestamp));
        text_add(text, "Z", scalar->kind == LKS_VALUE_TIMESTAMP);
    } else {
        text_add_string(text, "UUID '");
        value_add_text(text, &(field){.type = TYPE_UUID},
                       &(value){VALUE_BYTES, .bytes = {scalar->as.uuid.bytes, sizeof(lks_uuid)}});
    }
    text_add_string(text, "'");
}

void public_value_add_text(text_builder *text, const lks_value *scalar)
{
    switch (scalar->kind) {
    case LKS_VALUE_NULL:
        text_add_string(text, "NULL");
        break;
    case LKS_VALUE_BOOL:
        text_add_string(text, scalar->as.boolean ? "TRUE" : "FALSE");
        break;
    case LKS_VALUE_INT:
        wide_add_text(text, wide_from(scalar->as.integer), 0);
        break;
    case LKS_VALUE_UINT:
        wide_add_text(text, wide_from(scalar->as.unsigned_integer), 0);
        break;
    case LKS_VALUE_DOUBLE:
        add_real_literal(text, scalar->as.real);
        break;
    case LKS_VALUE_DECIMAL:
        wide_add_text(text, wide_from(unscaled_of(scalar->as.decimal)), scalar->as.decimal.scale);
        break;
    case LKS_VALUE_STRING:
        add_string_literal(text, scalar);
        break;
    case LKS_VALUE_BYTES:
        add_bytes_literal(text, scalar->as.bytes);
        break;
    case LKS_VALUE_LIST:
        text_add_string(text, "(");
        for (size_t i = 0; i < scalar->as.list.count; i++) {
            text_add_string(text, i ? ", " : "");
            public_value_add_text(text, &scalar->as.list.items[i]);
        }
        text_add_string(text, ")");
        break;
    case LKS_VALUE_DURATION:
        text_add_string(text, "'");
        wide_add_text(text, wide_from(nanos_in(scalar->as.duration)), 9);
        text_add_string(text, " s'");
        break;
    default:
        add_typed_literal(text, scalar);
    }
}

literal_excerpt public_value_excerpt(const lks_value *scalar)
{
    text_builder text = {0};
    if (scalar->kind != LKS_VALUE_LIST)
        public_value_add_text(&text, scalar);
    const char *whole = text.size && !text.failed ? text.data : public_kind_name(scalar->kind);
    literal_excerpt result = {0};
    size_t size = strlen(whole), room = sizeof result.text - sizeof "...";
    size_t shown = utf8_valid_prefix((lks_bytes){(const uint8_t *)whole, MIN(size, room)});
    memcpy(result.text, whole, shown);
    if (shown < size)
        memcpy(result.text + shown, "...", sizeof "...");
    text_free(&text);
    return result;
}

const char *public_kind_name(lks_value_kind kind)
{
    static const char *const names[] = {"null",     "a boolean",   "a number",    "a number",
                                        "a number", "a number",    "a string",    "binary",
                                        "a date",   "a time",      "a timestamp", "a UUID",
                                        "a list",   "a timestamp", "a duration"};
    return (unsigned)kind < COUNT_OF(names) ? names[kind] : "an unknown value";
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
