#include "expr/function/cast.h"

#include "column/numeral.h"
#include "column/value_text.h"
#include "column/wide.h"
#include "expr/syntax/lexer.h"

#include <inttypes.h>
#include <math.h>

enum { DAYS_PER_MONTH = 30 };

bool interval_add(calendar_interval *span, double amount, lks_period period)
{
    static const int months[] = {
        [LKS_PERIOD_MONTH] = 1, [LKS_PERIOD_QUARTER] = 3, [LKS_PERIOD_YEAR] = 12};
    if (!(fabs(amount) < 0x1p62))
        return false;
    if (period < LKS_PERIOD_DAY) {
        /* A fraction counts to the microsecond. */
        int64_t fraction =
            1000 * llround((amount - trunc(amount)) * ((double)period_nanos(period) / 1000));
        int128 nanos = (int128)(int64_t)amount * period_nanos(period) + fraction + span->nanos;
        span->nanos = (int64_t)nanos;
        return nanos == span->nanos;
    }
    amount *= period == LKS_PERIOD_WEEK ? 7 : MAX(months[period], 1);
    int32_t *whole = period >= LKS_PERIOD_MONTH ? &span->months : &span->days;
    double fraction = amount - trunc(amount);
    if (fabs(amount) > INT32_MAX || ADD_OVERFLOWS(*whole, (int32_t)amount, whole))
        return false;
    return period >= LKS_PERIOD_MONTH
               ? interval_add(span, fraction * DAYS_PER_MONTH, LKS_PERIOD_DAY)
               : interval_add(span, fraction * 24, LKS_PERIOD_HOUR);
}

/* Takes `90 seconds`, `1.5h` or `02:30:00`. */
static bool take_interval_part(text_reader *input, calendar_interval *span)
{
    static const field nanos = {.type = TYPE_DURATION, .unit = UNIT_NANO};
    const char *start = input->at;
    numeral number;
    if (!numeral_take(input, &number) || number.kind != NUMERAL_FINITE)
        return false;
    double amount = numeral_to_real(&number, TYPE_FLOAT64);
    bool fits = true;
    if (text_peek(input) == ':') {
        double sign = number.negative ? -1 : 1;
        fits = interval_add(span, amount, LKS_PERIOD_HOUR);
        for (lks_period unit = LKS_PERIOD_MINUTE;
             unit >= LKS_PERIOD_SECOND && text_take(input, ":"); unit--)
            fits = fits && ascii_is_digit(text_peek(input)) && numeral_take(input, &number) &&
                   interval_add(span, sign * numeral_to_real(&number, TYPE_FLOAT64), unit);
        return fits;
    }
    text_skip_spaces(input);
    lks_str word = text_take_letters(input);
    lks_period period = period_named(word);
    uint8_t scratch[16];
    value exact;
    if (word.size > 0 && period < LKS_PERIOD_DAY &&
        value_place_text(&nanos, (lks_str){start, (size_t)(input->at - start)}, scratch, &exact) ==
            PLACE_EXACT)
        return !ADD_OVERFLOWS(span->nanos, exact.integer, &span->nanos);
    return period != LKS_PERIOD_NONE && interval_add(span, amount, period);
}

static bool parse_interval(lks_str text, calendar_interval *span)
{
    text_reader input = text_reader_of(text);
    *span = (calendar_interval){0};
    do {
        if (!take_interval_part(&input, span))
            return false;
        text_take(&input, ",");
        text_skip_spaces(&input);
    } while (input.at < input.end);
    return true;
}

static cast_outcome give_exact(int256 number, const field *to, value *result)
{
    return place_integer(number, false, to, result) == PLACE_EXACT && value_fits(to, result)
               ? CAST_DONE
               : CAST_OUT_OF_RANGE;
}

static int scale_of(const field *type)
{
    return type_is_decimal(type->type) ? type->scale : 0;
}

static cast_outcome give_scaled(int256 number, int scale, const field *to, value *result)
{
    int dropped = scale - scale_of(to);
    bool inexact;
    if (dropped <= 0)
        return wide_scale_up(number, -dropped, &number) ? give_exact(number, to, result)
                                                        : CAST_OUT_OF_RANGE;
    number = wide_scale_down(number, dropped - 1, &inexact);
    if (!wide_add(number, wide_from(number.high < 0 ? -5 : 5), &number))
        return CAST_OUT_OF_RANGE;
    return give_exact(wide_scale_down(number, 1, &inexact), to, result);
}

static cast_outcome give_real(double real, const field *to, value *result)
{
    if (!type_is_float(to->type)) {
        real = type_is_decimal(to->type) ? round(real * pow(10, to->scale)) : nearbyint(real);
        return fabs(real) < 0x1p127 ? give_exact(wide_from((int128)real), to, result)
                                    : CAST_OUT_OF_RANGE;
    }
    *result = (value){VALUE_REAL, .real = to->type == TYPE_FLOAT64 ? real : (float)real};
    return isinf(result->real) && !isinf(real) ? CAST_OUT_OF_RANGE : CAST_DONE;
}

static cast_outcome cast_number(const field *from, const value *number, const field *to,
                                value *result)
{
    if (to->type == TYPE_BOOL) {
        bool is_zero = number->kind == VALUE_REAL
                           ? number->real == 0
                           : wide_compare(wide_of_value(number), wide_from(0)) == 0;
        *result = (value){VALUE_INTEGER, .integer = !is_zero};
        return CAST_DONE;
    }
    if (number->kind == VALUE_REAL)
        return give_real(number->real, to, result);
    if (type_is_float(to->type))
        return give_real(wide_to_double(wide_of_value(number), scale_of(from)), to, result);
    return give_scaled(wide_of_value(number), scale_of(from), to, result);
}

static cast_outcome give_nanos(int128 nanos, const field *to, uint8_t scratch[16], value *result)
{
    int128 days = floor_divide_wide(nanos, NANOS_PER_DAY);
    if (to->type == TYPE_INTERVAL) {
        calendar_interval span = {0, (int32_t)(nanos / NANOS_PER_DAY),
                                  (int64_t)(nanos % NANOS_PER_DAY)};
        *result = (value){VALUE_BYTES, .bytes = {memcpy(scratch, &span, sizeof span), sizeof span}};
        return interval_nanos(span) == nanos ? CAST_DONE : CAST_OUT_OF_RANGE;
    }
    if (to->type == TYPE_DATE)
        return give_exact(wide_from(days), to, result);
    if (to->type == TYPE_TIME64)
        return give_exact(wide_from((nanos - days * NANOS_PER_DAY) / field_unit_nanos(to)), to,
                          result);
    return give_exact(wide_from(divide_rounding(nanos, field_unit_nanos(to))), to, result);
}

static cast_outcome parse_number(lks_str text, const field *to, value *result)
{
    static const field widest = {.type = TYPE_DECIMAL256};
    text_reader input = text_reader_of(text);
    numeral number;
    if (!numeral_take(&input, &number) || input.at < input.end)
        return CAST_INVALID;
    if (type_is_float(to->type)) {
        *result = (value){VALUE_REAL, .real = numeral_to_real(&number, to->type)};
        return CAST_DONE;
    }
    if (number.kind != NUMERAL_FINITE)
        return CAST_INVALID;
    /* One more digit of its size decides the rounding. */
    bool is_negative = number.negative;
    value size;
    number.negative = false;
    if (numeral_place(&number, scale_of(to) + 1, &widest, &size) == PLACE_ABOVE)
        return CAST_OUT_OF_RANGE;
    return give_scaled(is_negative ? wide_negate(size.wide) : size.wide, scale_of(to) + 1, to,
                       result);
}

static cast_outcome parse_boolean(lks_str text, value *result)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *result = (value){VALUE_INTEGER, .integer = i % 2};
        if (ascii_equals(text_rest(text_reader_of(text)), words[i]))
            return CAST_DONE;
    }
    return CAST_INVALID;
}

static cast_outcome parse_text(lks_str text, const field *to, uint8_t scratch[16], value *result)
{
    int128 nanos;
    bool inexact;
    calendar_interval span;
    if (to->type <= TYPE_DECIMAL256)
        return to->type == TYPE_BOOL ? parse_boolean(text, result) : parse_number(text, to, result);
    if (to->type == TYPE_INTERVAL && parse_interval(text, &span)) {
        *result = (value){VALUE_BYTES, .bytes = {memcpy(scratch, &span, sizeof span), sizeof span}};
        return CAST_DONE;
    }
    if (to->type == TYPE_DURATION && parse_interval(text, &span))
        return give_nanos(interval_nanos(span), to, scratch, result);
    if (to->type > TYPE_TIMESTAMP)
        return value_place_text(to, text, scratch, result) == PLACE_EXACT && value_fits(to, result)
                   ? CAST_DONE
                   : CAST_INVALID;
    if (!(to->type == TYPE_TIME64 && calendar_parse_time(text, &nanos, &inexact)) &&
        !(to->timezone ? calendar_parse_instant : calendar_parse_local)(text, &nanos, &inexact))
        return CAST_INVALID;
    int64_t unit = field_unit_nanos(to);
    return give_nanos(floor_divide_wide(nanos, unit) * unit, to, scratch, result);
}

cast_outcome cast_value(const field *from, const value *scalar, const field *to,
                        uint8_t scratch[16], value *result)
{
    if (from->type == TYPE_STRING)
        return parse_text((lks_str){(const char *)scalar->bytes.data, scalar->bytes.size}, to,
                          scratch, result);
    if (from->type <= TYPE_DECIMAL256)
        return cast_number(from, scalar, to, result);
    if (from->type <= TYPE_DURATION)
        return give_nanos(scalar->integer * field_unit_nanos(from), to, scratch, result);
    if (from->type == TYPE_INTERVAL) {
        calendar_interval span;
        memcpy(&span, scalar->bytes.data, sizeof span);
        return give_nanos(interval_nanos(span), to, scratch, result);
    }
    *result = *scalar;
    return to->type == TYPE_BINARY || scalar->bytes.size == field_width(to) ? CAST_DONE
                                                                            : CAST_INVALID;
}

static void drop_last_zeros(text_builder *text, size_t start)
{
    if (text->failed || !memchr(text->data + start, '.', text->size - start))
        return;
    while (text->data[text->size - 1] == '0')
        text->size--;
    text->size -= text->data[text->size - 1] == '.';
    text->data[text->size] = '\0';
}

static void add_interval(text_builder *text, calendar_interval span)
{
    static const char *const units[] = {"year", "month", "day"};
    const int amounts[] = {span.months / 12, span.months % 12, span.days};
    size_t start = text->size;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (amounts[i] != 0)
            text_format(text, "%s%d %s%s", text->size > start ? " " : "", amounts[i], units[i],
                        amounts[i] == 1 || amounts[i] == -1 ? "" : "s");
    }
    if (span.nanos == 0 && text->size > start)
        return;
    uint64_t nanos = span.nanos < 0 ? -(uint64_t)span.nanos : (uint64_t)span.nanos;
    uint64_t seconds = nanos / NANOS_PER_SECOND;
    text_format(text, "%s%s%02" PRIu64 ":%02d:%02d.%09d", text->size > start ? " " : "",
                span.nanos < 0 ? "-" : "", seconds / 3600, (int)(seconds / 60 % 60),
                (int)(seconds % 60), (int)(nanos % NANOS_PER_SECOND));
    drop_last_zeros(text, start);
}

static void add_escaped(text_builder *text, lks_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = bytes.data[i];
        if (byte >= ' ' && byte <= '~' && !strchr("\\'\"", byte))
            text_add(text, &byte, 1);
        else
            text_format(text, "\\x%02X", byte);
    }
}

void cast_to_text(text_builder *text, const field *from, const value *scalar)
{
    size_t start = text->size;
    calendar_interval span;
    value as_interval = *scalar;
    uint8_t scratch[16];
    if (scalar->kind == VALUE_REAL && !isfinite(scalar->real)) {
        text_add_string(text, isnan(scalar->real) ? "nan" : scalar->real < 0 ? "-inf" : "inf");
    } else if (from->type == TYPE_BOOL) {
        text_add_string(text, scalar->integer ? "true" : "false");
    } else if (from->type == TYPE_BINARY || from->type == TYPE_FIXED_BINARY) {
        add_escaped(text, scalar->bytes);
    } else if (from->type == TYPE_INTERVAL ||
               (from->type == TYPE_DURATION &&
                cast_value(from, scalar, &(field){.type = TYPE_INTERVAL}, scratch, &as_interval) ==
                    CAST_DONE)) {
        memcpy(&span, as_interval.bytes.data, sizeof span);
        add_interval(text, span);
    } else {
        value_add_text(text, from, scalar);
        if (from->type >= TYPE_TIME32 && from->type <= TYPE_TIMESTAMP)
            drop_last_zeros(text, start);
        text_add_string(text, from->type == TYPE_TIMESTAMP && from->timezone ? "+00" : "");
    }
}
