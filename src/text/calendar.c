#include "text/calendar.h"

#include "text/print.h"

/* Counted from March, a year has its leap day last, and its months a regular pattern of lengths. */
enum { DAYS_PER_ERA = 146097, DAYS_BEFORE_1970 = 719468 };

static int64_t days_before_year(int64_t year_of_era)
{
    return year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + year_of_era / 400;
}

static int days_before_month(int month_from_march)
{
    return (153 * month_from_march + 2) / 5;
}

int64_t days_from_civil(civil_date date)
{
    int64_t year = date.year - (date.month <= 2);
    int64_t era = floor_divide(year, 400);
    return era * DAYS_PER_ERA + days_before_year(year - era * 400) +
           days_before_month((date.month + 9) % 12) + date.day - 1 - DAYS_BEFORE_1970;
}

static civil_date date_from_march(int64_t year, int day)
{
    int month = (5 * day + 2) / 153;
    return (civil_date){year + (month >= 10), (month + 2) % 12 + 1,
                        day - days_before_month(month) + 1};
}

civil_date civil_from_days(int64_t days)
{
    int64_t era = floor_divide(days + DAYS_BEFORE_1970, DAYS_PER_ERA);
    int64_t day_of_era = days + DAYS_BEFORE_1970 - era * DAYS_PER_ERA;
    int64_t year = day_of_era / 365;
    year -= days_before_year(year) > day_of_era;
    return date_from_march(era * 400 + year, (int)(day_of_era - days_before_year(year)));
}

civil_date civil_from_julian_days(int64_t days)
{
    enum { DAYS_PER_FOUR_YEARS = 1461, JULIAN_DAYS_BEFORE_1970 = DAYS_BEFORE_1970 + 2 };
    days += JULIAN_DAYS_BEFORE_1970;
    int64_t year = floor_divide(4 * days + 3, DAYS_PER_FOUR_YEARS);
    return date_from_march(year, (int)(days - floor_divide(year * DAYS_PER_FOUR_YEARS, 4)));
}

static const struct {
    const char *name;
    int64_t nanos;
    int months;
} periods[] = {
    [LKS_PERIOD_NONE] = {"", 0, 0},
    [LKS_PERIOD_MICROSECOND] = {"microsecond", 1000, 0},
    [LKS_PERIOD_MILLISECOND] = {"millisecond", 1000000, 0},
    [LKS_PERIOD_SECOND] = {"second", NANOS_PER_SECOND, 0},
    [LKS_PERIOD_MINUTE] = {"minute", NANOS_PER_DAY / 24 / 60, 0},
    [LKS_PERIOD_HOUR] = {"hour", NANOS_PER_DAY / 24, 0},
    [LKS_PERIOD_DAY] = {"day", NANOS_PER_DAY, 0},
    [LKS_PERIOD_WEEK] = {"week", 0, 0},
    [LKS_PERIOD_MONTH] = {"month", 0, 1},
    [LKS_PERIOD_QUARTER] = {"quarter", 0, 3},
    [LKS_PERIOD_YEAR] = {"year", 0, 12},
};

int64_t period_nanos(lks_period period)
{
    return periods[period].nanos;
}

const char *period_name(lks_period period)
{
    return periods[period].name;
}

/* The first day of the period that comes `later` periods after the one that holds `days`. */
static int64_t period_day(lks_period period, int64_t days, int later)
{
    enum { FIRST_MONDAY = 4 };
    if (period == LKS_PERIOD_WEEK)
        return (floor_divide(days - FIRST_MONDAY, 7) + later) * 7 + FIRST_MONDAY;
    int months = periods[period].months;
    if (months == 0)
        return days + later;
    civil_date date = civil_from_days(days);
    int month = ((date.month - 1) / months + later) * months;
    return days_from_civil((civil_date){date.year + month / 12, month % 12 + 1, 1});
}

int64_t period_first_day(lks_period period, int64_t days)
{
    return period_day(period, days, 0);
}

int64_t period_next_day(lks_period period, int64_t days)
{
    return period_day(period, days, 1);
}

int64_t nanos_in_unit(lks_time_unit unit)
{
    static const int32_t sizes[] = {[LKS_SECONDS] = NANOS_PER_SECOND,
                                    [LKS_MILLIS] = 1000000,
                                    [LKS_MICROS] = 1000,
                                    [LKS_NANOS] = 1};
    return (size_t)unit < COUNT_OF(sizes) ? sizes[unit] : 0;
}

/* SQL has no plus before a year. */
void calendar_add_date(text_builder *text, int64_t days)
{
    char room[PRINT_ROOM];
    const char *end = print_date(room, days), *start = room + (*room == '+');
    text_add(text, start, (size_t)(end - start));
}

void calendar_add_time(text_builder *text, int128 nanos)
{
    uint128 size = nanos < 0 ? -(uint128)nanos : (uint128)nanos;
    uint64_t seconds = (uint64_t)(size / NANOS_PER_SECOND);
    char room[PRINT_ROOM];
    room[0] = '-';
    const char *end = print_clock(room + (nanos < 0), seconds,
                                  (uint32_t)(size - (uint128)seconds * NANOS_PER_SECOND));
    text_add(text, room, (size_t)(end - room));
}

void calendar_add_instant(text_builder *text, int128 nanos)
{
    int128 days = floor_divide_wide(nanos, NANOS_PER_DAY);
    calendar_add_date(text, (int64_t)days);
    text_add(text, " ", 1);
    calendar_add_time(text, nanos - days * NANOS_PER_DAY);
}
