/* The public conversions of decimals, dates and times. Each goes through a type that is wide enough
 * for any argument, and then checks that the result fits. */
#include "record/convert.h"

#include "column/numeral.h"
#include "text/time_zone.h"

#include <math.h>

static int256 unscaled_of(lks_decimal number)
{
    return wide_from((int128)((uint128)(uint64_t)number.high << 64 | number.low));
}

lks_decimal decimal_of(int128 unscaled, int32_t scale)
{
    return (lks_decimal){(uint64_t)unscaled, (int64_t)(unscaled >> 64), scale};
}

lks_decimal lks_decimal_from_int(int64_t count, int32_t scale)
{
    return decimal_of(count, scale);
}

static lks_status rescale(lks_decimal number, int32_t scale, int128 *result, lks_error *error)
{
    int256 moved;
    if (wide_rescale(unscaled_of(number), number.scale, scale, &moved) &&
        wide_narrow(moved, result))
        return LKS_OK;
    return FAIL(error, LKS_ERROR_SCHEMA, "%s %s at the scale %d", lks_format_decimal(number).text,
                scale < number.scale ? "would lose digits" : "is too large", scale);
}

lks_status lks_decimal_rescale(lks_decimal number, int32_t scale, lks_decimal *result,
                               lks_error *error)
{
    TRY_GIVEN(result, error);
    int128 unscaled;
    TRY(rescale(number, scale, &unscaled, error));
    *result = decimal_of(unscaled, scale);
    return LKS_OK;
}

lks_status lks_decimal_to_int(lks_decimal number, int32_t scale, int64_t *count, lks_error *error)
{
    TRY_GIVEN(count, error);
    int128 unscaled;
    TRY(rescale(number, scale, &unscaled, error));
    if (unscaled != (int64_t)unscaled)
        return FAIL(error, LKS_ERROR_SCHEMA, "%s at the scale %d does not fit int64",
                    lks_format_decimal(number).text, scale);
    *count = (int64_t)unscaled;
    return LKS_OK;
}

double lks_decimal_to_double(lks_decimal number)
{
    return wide_to_double(unscaled_of(number), number.scale);
}

/* The magnitude is cut one digit further on, and that digit decides the rounding. */
lks_status lks_decimal_from_double(double real, int32_t scale, lks_decimal *number,
                                   lks_error *error)
{
    TRY_GIVEN(number, error);
    numeral digits;
    numeral_of_double(&digits, fabs(real));
    value tenths;
    placement place =
        numeral_place(&digits, (int64_t)scale + 1, &(field){.type = TYPE_DECIMAL256}, &tenths);
    int256 size;
    if ((place == PLACE_EXACT || place == PLACE_AFTER) &&
        wide_add(tenths.wide, wide_from(5), &size)) {
        size = wide_scale_down(size, 1, &(bool){false});
        if (wide_fits_digits(size, MAX_DECIMAL128_DIGITS)) {
            *number = decimal_of(real < 0 ? -(int128)size.low : (int128)size.low, scale);
            return LKS_OK;
        }
    }
    return FAIL(error, LKS_ERROR_SCHEMA, "%s does not fit a decimal of the scale %d",
                lks_format_double(real).text, scale);
}

int lks_decimal_compare(lks_decimal a, lks_decimal b)
{
    if (a.scale > b.scale)
        return -lks_decimal_compare(b, a);
    int256 moved;
    if (!wide_rescale(unscaled_of(a), a.scale, b.scale, &moved))
        return a.high < 0 ? -1 : 1; /* its size is beyond that of any 128 bits */
    return wide_compare(moved, unscaled_of(b));
}

lks_ymd lks_date_to_ymd(lks_date date)
{
    civil_date civil = civil_from_days(date.days);
    return (lks_ymd){(int32_t)civil.year, (uint8_t)civil.month, (uint8_t)civil.day};
}

lks_status lks_date_from_ymd(lks_ymd given, lks_date *date, lks_error *error)
{
    TRY_GIVEN(date, error);
    if (given.month >= 1 && given.month <= 12 && given.day >= 1 && given.day <= 31) {
        int64_t days = days_from_civil((civil_date){given.year, given.month, given.day});
        date->days = (int32_t)days;
        if (date->days == days && (given.day <= 28 || civil_from_days(days).day == given.day))
            return LKS_OK;
    }
    return FAIL(error, LKS_ERROR_SCHEMA, "%04d-%02d-%02d is not a date", given.year, given.month,
                given.day);
}

static lks_status check_time_of_day(int64_t nanos, lks_error *error)
{
    if (nanos >= 0 && nanos <= NANOS_PER_DAY)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_SCHEMA, "%lld ns after midnight is not a time of day",
                (long long)nanos);
}

lks_status lks_time_to_hms(lks_time elapsed, lks_hms *result, lks_error *error)
{
    TRY_GIVEN(result, error);
    TRY(check_time_of_day(elapsed.nanos, error));
    int64_t seconds = elapsed.nanos / NANOS_PER_SECOND;
    *result = (lks_hms){(uint8_t)(seconds / 3600), (uint8_t)(seconds / 60 % 60),
                        (uint8_t)(seconds % 60), (int32_t)(elapsed.nanos % NANOS_PER_SECOND)};
    return LKS_OK;
}

lks_status lks_time_from_hms(lks_hms given, lks_time *elapsed, lks_error *error)
{
    TRY_GIVEN(elapsed, error);
    int64_t seconds = (given.hour * 60 + given.minute) * 60 + given.second;
    elapsed->nanos = seconds * NANOS_PER_SECOND + given.nanos;
    if (given.minute > 59 || given.second > 59 || (uint32_t)given.nanos >= NANOS_PER_SECOND ||
        elapsed->nanos > NANOS_PER_DAY)
        return FAIL(error, LKS_ERROR_SCHEMA, "%02d:%02d:%02d.%09d is not a time of day", given.hour,
                    given.minute, given.second, given.nanos);
    return LKS_OK;
}

bool timestamp_of_nanos(int128 nanos, lks_timestamp *moment)
{
    int128 seconds = floor_divide_wide(nanos, NANOS_PER_SECOND);
    *moment = (lks_timestamp){(int64_t)seconds, (int32_t)(nanos - seconds * NANOS_PER_SECOND)};
    return seconds == moment->seconds;
}

lks_timestamp lks_timestamp_join(lks_date date, lks_time elapsed)
{
    lks_timestamp moment;
    timestamp_of_nanos((int128)date.days * NANOS_PER_DAY + elapsed.nanos, &moment);
    return moment;
}

lks_status lks_timestamp_split(lks_timestamp moment, lks_date *date, lks_time *elapsed,
                               lks_error *error)
{
    TRY_GIVEN(date, error);
    TRY_GIVEN(elapsed, error);
    int128 nanos = join_nanos(moment.seconds, moment.nanos);
    int128 days = floor_divide_wide(nanos, NANOS_PER_DAY);
    if (days != (int32_t)days)
        return FAIL(error, LKS_ERROR_SCHEMA, "the day of %s does not fit lks_date",
                    lks_format_timestamp(moment).text);
    date->days = (int32_t)days;
    elapsed->nanos = (int64_t)(nanos - days * NANOS_PER_DAY);
    return LKS_OK;
}

static lks_status move_timestamp(lks_timestamp moment, const char *name, bool is_local,
                                 lks_timestamp *result, lks_error *error)
{
    const time_zone *zone;
    TRY(time_zone_find(lks_str_of(name), &zone, error));
    int128 nanos = join_nanos(moment.seconds, moment.nanos);
    int64_t offset = time_zone_offset_nanos(zone, nanos, is_local);
    if (timestamp_of_nanos(is_local ? nanos - offset : nanos + offset, result))
        return LKS_OK;
    return FAIL(error, LKS_ERROR_SCHEMA, "%s in %s does not fit lks_timestamp",
                lks_format_timestamp(moment).text, time_zone_name(zone));
}

lks_status lks_timestamp_to_local(lks_timestamp instant, const char *zone, lks_timestamp *local,
                                  lks_error *error)
{
    TRY_GIVEN(zone, error);
    TRY_GIVEN(local, error);
    return move_timestamp(instant, zone, false, local, error);
}

lks_status lks_timestamp_from_local(lks_timestamp local, const char *zone, lks_timestamp *instant,
                                    lks_error *error)
{
    TRY_GIVEN(zone, error);
    TRY_GIVEN(instant, error);
    return move_timestamp(local, zone, true, instant, error);
}

lks_timestamp lks_timestamp_from_units(int64_t count, lks_time_unit unit)
{
    int64_t tick = nanos_in_unit(unit);
    if (tick == 0)
        return (lks_timestamp){0};
    int64_t per_second = NANOS_PER_SECOND / tick, rest = count % per_second;
    return (lks_timestamp){floor_divide(count, per_second),
                           (int32_t)((rest < 0 ? rest + per_second : rest) * tick)};
}

lks_duration lks_duration_from_units(int64_t count, lks_time_unit unit)
{
    lks_timestamp parts = lks_timestamp_from_units(count, unit);
    return (lks_duration){parts.seconds, parts.nanos};
}

/* What keeps the time from being a count of the unit, or NULL. */
static const char *count_units(int64_t seconds, int32_t nanos, lks_time_unit unit, int64_t *count)
{
    int32_t tick = (int32_t)nanos_in_unit(unit);
    if (tick == 0)
        return "cannot be counted in an unknown unit";
    int128 total = (int128)seconds * (NANOS_PER_SECOND / tick) + nanos / tick;
    *count = (int64_t)total;
    if (nanos % tick != 0)
        return "would lose digits; use a finer unit";
    return total == *count ? NULL : "does not fit 64 bits; use a coarser unit";
}

lks_status lks_timestamp_to_units(lks_timestamp moment, lks_time_unit unit, int64_t *count,
                                  lks_error *error)
{
    TRY_GIVEN(count, error);
    const char *problem = count_units(moment.seconds, moment.nanos, unit, count);
    return problem
               ? FAIL(error, LKS_ERROR_SCHEMA, "%s %s", lks_format_timestamp(moment).text, problem)
               : LKS_OK;
}

lks_status lks_duration_to_units(lks_duration span, lks_time_unit unit, int64_t *count,
                                 lks_error *error)
{
    TRY_GIVEN(count, error);
    const char *problem = count_units(span.seconds, span.nanos, unit, count);
    return problem ? FAIL(error, LKS_ERROR_SCHEMA, "%s %s", lks_format_duration(span).text, problem)
                   : LKS_OK;
}
