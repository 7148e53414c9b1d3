/* Dates, times and spans as ISO 8601 text. */
#include "text/print_runs.h"

#include "text/calendar.h"

typedef struct {
    int64_t whole;
    uint32_t rest;
} quotient;

/* Rounds down. */
static inline quotient divide(int64_t number, int64_t divisor)
{
    int64_t rest = number % divisor;
    return (quotient){number / divisor - (rest < 0), (uint32_t)(rest < 0 ? rest + divisor : rest)};
}

/* Seconds and nanoseconds. Constant divisors are several times faster. */
static inline quotient split_seconds(int64_t units, int64_t per_second)
{
    quotient parts = per_second == 1000000            ? divide(units, 1000000)
                     : per_second == NANOS_PER_SECOND ? divide(units, NANOS_PER_SECOND)
                     : per_second == 1000             ? divide(units, 1000)
                                                      : (quotient){units, 0};
    parts.rest *= per_second == 1000000 ? 1000 : per_second == 1000 ? 1000000 : 1;
    return parts;
}

/* A year outside 0 to 9999 has a sign. */
static char *put_far_year(char *out, int64_t year)
{
    *out++ = year < 0 ? '-' : '+';
    uint64_t size = magnitude_of(year);
    return size < 10000 ? put_padded(out, (uint32_t)size, 4) : put_unsigned(out, size);
}

/* "-MM-DD" or ":MM:SS". */
static inline char *put_two_pairs(char *out, char separator, uint32_t first, uint32_t second)
{
    uint64_t digits = four_digits[first * 100 + second] | (uint32_t)ZERO_DIGITS;
    uint64_t text = (uint64_t)separator * 0x01000001 | (digits & 0xffff) << 8 | digits >> 16 << 32;
    memcpy(out, &text, sizeof text);
    return out + strlen("-MM-DD");
}

/* Years are counted from March, so that a leap day comes last, in cycles of 400. */
static inline char *put_date(char *out, int64_t days)
{
    enum { CYCLE_DAYS = 146097, FOUR_YEARS = 1461, MARCH_OF_YEAR_ZERO = -719468, NEAR = 1 << 29 };
    days -= MARCH_OF_YEAR_ZERO;
    quotient cycles = {0, (uint32_t)days};
    if (__builtin_expect(days < 0 || days >= NEAR, 0))
        cycles = divide(days, CYCLE_DAYS);
    uint32_t quarters = 4 * cycles.rest + 3, century = quarters / CYCLE_DAYS;
    quarters = quarters % CYCLE_DAYS | 3;
    uint32_t fifths = 5 * (quarters % FOUR_YEARS / 4) + 2;
    uint32_t month = fifths / 153 + 3, day = fifths % 153 / 5 + 1;
    bool is_next_year = month > 12;
    int64_t year = cycles.whole * 400 + (century * 100 + quarters / FOUR_YEARS + is_next_year);
    month -= 12 * is_next_year;

    out = year >= 0 && year <= 9999 ? put_last_digits(out, (uint64_t)four_digits[year] << 32, 4)
                                    : put_far_year(out, year);
    return put_two_pairs(out, '-', month, day);
}

/* None, 3, 6 or 9 digits: the fewest that are exact. */
static inline char *put_fraction(char *out, uint32_t nanos)
{
    if (nanos == 0)
        return out;
    out[0] = '.';
    out[1] = (char)('0' + nanos / EIGHT_DIGITS);
    put_padded(out + 2, nanos % EIGHT_DIGITS, 8);
    return out + (nanos % 1000 ? 10 : nanos % 1000000 ? 7 : 4);
}

static inline char *put_clock(char *out, uint32_t seconds, uint32_t nanos)
{
    uint32_t minutes = seconds / 60;
    out = put_last_digits(out, (uint64_t)four_digits[minutes / 60] << 32, 2);
    return put_fraction(put_two_pairs(out, ':', minutes % 60, seconds % 60), nanos);
}

char *print_date(char *out, int64_t days)
{
    return put_date(out, days);
}

/* The hours beyond two digits go before the clock. */
char *print_clock(char *out, uint64_t seconds, uint32_t nanos)
{
    enum { HUNDRED_HOURS = 360000 };
    if (seconds >= HUNDRED_HOURS)
        out = put_unsigned(out, seconds / HUNDRED_HOURS);
    return put_clock(out, (uint32_t)(seconds % HUNDRED_HOURS), nanos);
}

char *print_duration(char *out, int128 nanos)
{
    uint128 size = nanos < 0 ? -(uint128)nanos : (uint128)nanos;
    out = PUT_LITERAL(put_sign(out, nanos < 0), "PT");
    out = put_unsigned(out, (uint64_t)(size / NANOS_PER_SECOND));
    return PUT_LITERAL(put_fraction(out, (uint32_t)(size % NANOS_PER_SECOND)), "S");
}

/* Without a sign, and with as many whole seconds as it takes. */
static char *put_seconds(char *out, int64_t units, int64_t per_second)
{
    uint64_t size = magnitude_of(units), unit = (uint64_t)per_second;
    return put_fraction(put_unsigned(out, size / unit),
                        (uint32_t)(size % unit * (NANOS_PER_SECOND / unit)));
}

static char *put_duration(char *out, int64_t units, int64_t per_second)
{
    out = PUT_LITERAL(put_sign(out, units < 0), "PT");
    return PUT_LITERAL(put_seconds(out, units, per_second), "S");
}

/* A file may hold a time that is not within the day. It is shown as the span that it is. */
static char *put_time(char *out, int64_t units, int64_t per_second)
{
    quotient seconds = split_seconds(units, per_second);
    if (seconds.whole < 0 || seconds.whole > SECONDS_PER_DAY)
        return put_duration(out, units, per_second);
    return put_clock(out, (uint32_t)seconds.whole, seconds.rest);
}

/* Timestamps mostly come in order, so the last one's date is kept. */
ALWAYS_INLINE void put_moments(int64_t per_second, const run_style *style, const uint8_t *values,
                               size_t count, char *text, size_t *ends)
{
    const char separator = style->separator;
    const bool has_zone = style->has_zone;
    enum { SHORT_DATE = sizeof "2000-01-01" - 1 };
    const char *date = text;
    char *out = text;
    int64_t units, midnight = 0;
    for (size_t row = 0, date_size = 0; row < count; row++) {
        memcpy(&units, values + row * sizeof units, sizeof units);
        quotient seconds = split_seconds(units, per_second);
        uint64_t clock = (uint64_t)seconds.whole - (uint64_t)midnight;
        if (clock < SECONDS_PER_DAY && date_size == SHORT_DATE) {
            memcpy(out, date, SHORT_DATE);
        } else {
            quotient days = divide(seconds.whole, SECONDS_PER_DAY);
            clock = days.rest;
            midnight = (int64_t)((uint64_t)seconds.whole - clock);
            date_size = (size_t)(put_date(out, days.whole) - out);
            date = out;
        }
        out[date_size] = separator;
        out = put_clock(out + date_size + 1, (uint32_t)clock, seconds.rest);
        *out = 'Z';
        out += has_zone;
        ends[row] = (size_t)(out - text);
    }
}

void print_timestamps(const run_style *style, const uint8_t *values, size_t count, char *text,
                      size_t *ends)
{
    if (style->per_second == 1000000)
        put_moments(1000000, style, values, count, text, ends);
    else
        put_moments(style->per_second, style, values, count, text, ends);
}

static char *put_interval(char *out, calendar_interval span)
{
    out = put_signed(PUT_LITERAL(out, "P"), span.months);
    out = put_signed(PUT_LITERAL(out, "M"), span.days);
    out = put_sign(PUT_LITERAL(out, "DT"), span.nanos < 0);
    return PUT_LITERAL(put_seconds(out, span.nanos, NANOS_PER_SECOND), "S");
}

DEFINE_PRINTER(print_dates, int32_t, put_date(out, value))
DEFINE_PRINTER(print_time32s, int32_t, put_time(out, value, style->per_second))
DEFINE_PRINTER(print_time64s, int64_t, put_time(out, value, style->per_second))
DEFINE_PRINTER(print_durations, int64_t, put_duration(out, value, style->per_second))
DEFINE_PRINTER(print_intervals, calendar_interval, put_interval(out, value))
