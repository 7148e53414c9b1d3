/* The public calls that read text. They use the readers of filters' literals. */
#include "record/convert.h"

#include "column/numeral.h"
#include "column/value_public.h"

#define EXAMPLE_DATE "2024-03-09"

static lks_status fail_text(const char *text, const char *what, const char *example,
                            lks_error *error)
{
    lks_value shown = {LKS_VALUE_STRING, .as.string = lks_str_of(text)};
    return FAIL(error, LKS_ERROR_SCHEMA, "%s is not %s%s; write one as %s",
                public_value_excerpt(&shown).text, what,
                calendar_is_ambiguous(shown.as.string) ? ": either number could be the month" : "",
                example);
}

static bool read_exactly(field type, lks_str text, uint8_t scratch[16], value *result)
{
    return value_place_text(&type, text, scratch, result) == PLACE_EXACT;
}

lks_status lks_parse_decimal(const char *text, lks_decimal *number, lks_error *error)
{
    TRY_GIVEN(text, error);
    TRY_GIVEN(number, error);
    text_reader input = text_reader_of(lks_str_of(text));
    numeral digits;
    if (numeral_take(&input, &digits) && input.at == input.end) {
        field type = {.type = TYPE_DECIMAL128,
                      .precision = MAX_DECIMAL128_DIGITS,
                      .scale = (int32_t)MIN(MAX(-digits.exponent, 0), MAX_DECIMAL256_DIGITS)};
        value unscaled;
        if (numeral_place(&digits, type.scale, &type, &unscaled) == PLACE_EXACT &&
            value_fits(&type, &unscaled)) {
            *number = decimal_of(unscaled.integer, type.scale);
            return LKS_OK;
        }
    }
    return fail_text(text, "a decimal of up to 38 digits", "-1234.50", error);
}

lks_status lks_parse_date(const char *text, lks_date *date, lks_error *error)
{
    TRY_GIVEN(text, error);
    TRY_GIVEN(date, error);
    value days;
    if (!read_exactly((field){.type = TYPE_DATE}, lks_str_of(text), (uint8_t[16]){0}, &days))
        return fail_text(text, "a date", EXAMPLE_DATE, error);
    date->days = (int32_t)days.integer;
    return LKS_OK;
}

lks_status lks_parse_time(const char *text, lks_time *elapsed, lks_error *error)
{
    TRY_GIVEN(text, error);
    TRY_GIVEN(elapsed, error);
    int128 nanos;
    if (!calendar_parse_time(lks_str_of(text), &nanos, NULL))
        return fail_text(text, "a time of day", "14:05:09.250", error);
    elapsed->nanos = (int64_t)nanos;
    return LKS_OK;
}

lks_status lks_parse_timestamp(const char *text, lks_timestamp *moment, lks_error *error)
{
    TRY_GIVEN(text, error);
    TRY_GIVEN(moment, error);
    int128 nanos;
    if (!calendar_parse_instant(lks_str_of(text), &nanos, NULL) ||
        !timestamp_of_nanos(nanos, moment))
        return fail_text(text, "a timestamp", EXAMPLE_DATE " 14:05:09.250", error);
    return LKS_OK;
}

/* A number of seconds with an `s` after it, which may be more nanoseconds than a column holds. */
static bool read_seconds(text_reader input, int128 *nanos)
{
    numeral digits;
    field type = {.type = TYPE_DECIMAL128, .precision = 30};
    value count;
    if (!numeral_take(&input, &digits) || !text_take(&input, "Ss") || input.at != input.end ||
        numeral_place(&digits, 9, &type, &count) != PLACE_EXACT || !value_fits(&type, &count))
        return false;
    *nanos = count.integer;
    return true;
}

/* ISO 8601, without its sign. A month has no one length, so it makes no duration. */
static bool read_iso_span(text_reader input, int128 *nanos)
{
    text_reader seconds = input;
    if (text_take(&seconds, "Pp") && text_take(&seconds, "Tt") && read_seconds(seconds, nanos))
        return true;
    uint8_t parts[16]; /* months, days and nanoseconds */
    if (!read_exactly((field){.type = TYPE_INTERVAL}, text_rest(input), parts, &(value){0}))
        return false;
    *nanos = (int128)(int32_t)load_u32(parts + 4) * NANOS_PER_DAY + (int64_t)load_u64(parts + 8);
    return load_u32(parts) == 0;
}

/* A number and a unit, such as `1.5 h`. A number alone would have no unit here. */
static bool read_amount(text_reader input, int128 *nanos)
{
    if (input.at == input.end || !ascii_is_letter(input.end[-1]))
        return false;
    for (time_unit unit = UNIT_SECOND; unit <= UNIT_NANO; unit++) {
        field type = {.type = TYPE_DURATION, .unit = unit};
        value count;
        if (read_exactly(type, text_rest(input), (uint8_t[16]){0}, &count)) {
            *nanos = count.integer * field_unit_nanos(&type);
            return true;
        }
    }
    return false;
}

lks_status lks_parse_duration(const char *text, lks_duration *span, lks_error *error)
{
    TRY_GIVEN(text, error);
    TRY_GIVEN(span, error);
    text_reader whole = text_reader_of(lks_str_of(text)), magnitude = whole;
    bool is_negative = text_take(&magnitude, "+-") == '-';
    int128 nanos = 0;
    bool is_iso = read_iso_span(magnitude, &nanos);
    lks_timestamp parts;
    if ((!is_iso && !read_amount(whole, &nanos)) ||
        !timestamp_of_nanos(is_iso && is_negative ? -nanos : nanos, &parts))
        return fail_text(text, "a duration", "90 seconds, 1.5 h or PT1H30M", error);
    *span = (lks_duration){parts.seconds, parts.nanos};
    return LKS_OK;
}

lks_status lks_parse_uuid(const char *text, lks_uuid *uuid, lks_error *error)
{
    TRY_GIVEN(text, error);
    TRY_GIVEN(uuid, error);
    if (!read_exactly((field){.type = TYPE_UUID}, lks_str_of(text), uuid->bytes, &(value){0}))
        return fail_text(text, "a UUID", "00112233-4455-6677-8899-aabbccddeeff", error);
    return LKS_OK;
}
