#include "text/calendar.h"
#include "text/reader.h"

enum { MAX_YEAR_DIGITS = 12 };

/* One of a date's three parts: a number, or a month's name. */
typedef struct date_part {
    int64_t number;
    int digits; /* 0 for a name */
} date_part;

typedef enum { DATE_INVALID, DATE_AMBIGUOUS, DATE_VALID } date_reading;

static bool take_month_name(text_reader *input, int64_t *month)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    lks_str word = text_take_letters(input);
    for (size_t i = 0; word.size >= 3 && i < COUNT_OF(names); i++) {
        size_t same = 0;
        while (same < word.size && ascii_lower(word.data[same]) == names[i][same])
            same++;
        *month = (int64_t)i + 1;
        if (same == word.size)
            return true;
    }
    return false;
}

static bool take_date_part(text_reader *input, date_part *part)
{
    part->digits = text_take_digits(input, MAX_YEAR_DIGITS, &part->number);
    if (part->digits == 0)
        return take_month_name(input, &part->number);
    text_reader ahead = *input;
    lks_str suffix = text_take_letters(&ahead);
    if (part->digits <= 2 && (ascii_equals(suffix, "st") || ascii_equals(suffix, "nd") ||
                              ascii_equals(suffix, "rd") || ascii_equals(suffix, "th")))
        *input = ahead;
    return true;
}

static bool take_separator(text_reader *input)
{
    const char *before = input->at;
    text_take(input, "-/.,");
    text_skip_spaces(input);
    return input->at != before;
}

static date_reading make_date(int64_t year, int64_t month, int64_t day, int64_t *days)
{
    if (month < 1 || month > 12 || day < 1 || day > 31)
        return DATE_INVALID;
    *days = days_from_civil((civil_date){year, (int)month, (int)day});
    return civil_from_days(*days).day == day ? DATE_VALID : DATE_INVALID;
}

/* With the year last, a name, dots or a number above 12 must tell the day from the month. */
static date_reading make_year_last(const date_part parts[3], bool dotted, int64_t *days)
{
    int64_t first = parts[0].number, second = parts[1].number, year = parts[2].number;
    if (parts[2].digits != 4 || (parts[0].digits == 0 && parts[1].digits == 0))
        return DATE_INVALID;
    if (parts[0].digits == 0)
        return make_date(year, first, second, days);
    if (parts[1].digits == 0 || dotted || first > 12 || first == second)
        return make_date(year, second, first, days);
    if (second > 12)
        return make_date(year, first, second, days);
    return first && second ? DATE_AMBIGUOUS : DATE_INVALID;
}

static date_reading take_date(text_reader *input, int64_t *days)
{
    char sign = text_take(input, "+-");
    date_part parts[3];
    if (!take_date_part(input, &parts[0]))
        return DATE_INVALID;
    int64_t first = parts[0].number;
    char next = text_peek(input);
    if (!sign && parts[0].digits == 8 && next != '-')
        return make_date(first / 10000, first / 100 % 100, first % 100, days);
    for (int i = 1; i < 3; i++) {
        if (!take_separator(input) || !take_date_part(input, &parts[i]))
            return DATE_INVALID;
    }
    if (parts[0].digits < 4)
        return sign ? DATE_INVALID : make_year_last(parts, next == '.', days);
    if (parts[2].digits == 0)
        return DATE_INVALID;
    return make_date(sign == '-' ? -first : first, parts[1].number, parts[2].number, days);
}

static bool take_fraction(text_reader *input, int64_t *nanos, bool *inexact)
{
    *nanos = 0;
    if (!text_take(input, ".,"))
        return true;
    int digits = text_take_digits(input, 9, nanos);
    for (int i = digits; i < 9; i++)
        *nanos *= 10;
    while (ascii_is_digit(text_peek(input)))
        *inexact |= *input->at++ != '0';
    return digits > 0;
}

/* Applies `am` or `pm`, if one comes next. */
static bool take_half_of_day(text_reader *input, int64_t *hour)
{
    text_reader ahead = *input;
    text_skip_spaces(&ahead);
    lks_str word = text_take_letters(&ahead);
    bool afternoon = ascii_equals(word, "pm");
    if (!afternoon && !ascii_equals(word, "am"))
        return true;
    *input = ahead;
    bool valid = *hour >= 1 && *hour <= 12;
    *hour = *hour % 12 + (afternoon ? 12 : 0);
    return valid;
}

static bool take_time(text_reader *input, int64_t *nanos, bool *inexact)
{
    int64_t hour, minute, second = 0, fraction = 0;
    if (text_take_digits(input, 2, &hour) == 0)
        return false;
    bool colons = text_take(input, ":");
    if (text_take_digits(input, 2, &minute) != 2)
        return false;
    if (colons ? text_take(input, ":") != '\0' : ascii_is_digit(text_peek(input))) {
        if (text_take_digits(input, 2, &second) != 2 || !take_fraction(input, &fraction, inexact))
            return false;
    }
    if (!take_half_of_day(input, &hour))
        return false;
    *nanos = ((hour * 60 + minute) * 60 + second) * NANOS_PER_SECOND + fraction;
    return minute < 60 && second < 60 && *nanos <= NANOS_PER_DAY;
}

/* Takes the rest of the text: nothing, a name of UTC, or an offset from it. */
static bool take_zone(text_reader *input, int64_t *seconds)
{
    text_skip_spaces(input);
    lks_str name = text_take_letters(input);
    if (name.size && !ascii_equals(name, "z") && !ascii_equals(name, "utc") &&
        !ascii_equals(name, "gmt"))
        return false;
    char sign = text_take(input, "+-");
    int64_t parts[3] = {0};
    if (sign && text_take_digits(input, 2, &parts[0]) == 0)
        return false;
    for (int i = 1; sign && i < 3 && input->at < input->end; i++) {
        text_take(input, ":");
        if (text_take_digits(input, 2, &parts[i]) != 2 || parts[i] > 59)
            return false;
    }
    *seconds = ((parts[0] * 60 + parts[1]) * 60 + parts[2]) * (sign == '-' ? -1 : 1);
    return parts[0] < 24 && input->at == input->end;
}

static bool report_inexact(bool dropped, bool *inexact)
{
    if (inexact)
        *inexact = dropped;
    return inexact || !dropped;
}

static bool parse_timestamp(lks_str text, bool heeds_offset, int128 *nanos, bool *inexact,
                            bool *has_offset)
{
    *has_offset = false;
    text_reader input = text_reader_of(text);
    int64_t days, time = 0, offset = 0;
    bool dropped = false;
    if (take_date(&input, &days) != DATE_VALID)
        return false;
    if (input.at < input.end) {
        if (!text_take(&input, "Tt ,_"))
            return false;
        text_skip_spaces(&input);
        if (!take_time(&input, &time, &dropped))
            return false;
        *has_offset = input.at < input.end;
        if (!take_zone(&input, &offset))
            return false;
    }
    *nanos = (int128)days * NANOS_PER_DAY + time -
             (int128)(heeds_offset ? offset : 0) * NANOS_PER_SECOND;
    return report_inexact(dropped, inexact);
}

bool calendar_parse_instant(lks_str text, int128 *nanos, bool *inexact)
{
    return parse_timestamp(text, true, nanos, inexact, &(bool){false});
}

bool calendar_parse_timestamp(lks_str text, int128 *nanos, bool *inexact, bool *has_offset)
{
    return parse_timestamp(text, true, nanos, inexact, has_offset);
}

bool calendar_parse_local(lks_str text, int128 *nanos, bool *inexact)
{
    return parse_timestamp(text, false, nanos, inexact, &(bool){false});
}

bool calendar_is_ambiguous(lks_str text)
{
    text_reader input = text_reader_of(text);
    int64_t days;
    return take_date(&input, &days) == DATE_AMBIGUOUS;
}

bool calendar_parse_time(lks_str text, int128 *nanos, bool *inexact)
{
    text_reader input = text_reader_of(text);
    int64_t time, offset;
    bool dropped = false;
    if (!take_time(&input, &time, &dropped) || !take_zone(&input, &offset) || offset != 0)
        return false;
    *nanos = time;
    return report_inexact(dropped, inexact);
}
