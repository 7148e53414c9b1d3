#include "parquet/stored_time.h"

#include "column/cast.h"
#include "text/calendar.h"

enum { INT96_SIZE = 12, JULIAN_DAY_OF_1970 = 2440588, NANOS_PER_MICRO = 1000 };
enum { FIRST_GREGORIAN_DAY = -141427, FIRST_DAY_OF_1900 = -25567 };

static int64_t units_per_day(const field *column)
{
    return NANOS_PER_DAY / cast_nanos_per_unit(column);
}

static int64_t int96_days(const uint8_t *stored)
{
    return (int64_t)(int32_t)load_u32(stored + 8) - JULIAN_DAY_OF_1970;
}

static lks_status fail_int96(const uint8_t *stored, const field *target, bool is_too_fine,
                             lks_error *error)
{
    text_builder shown = {0};
    calendar_add_instant(&shown,
                         (int128)int96_days(stored) * NANOS_PER_DAY + (int64_t)load_u64(stored));
    error_format(error, LKS_ERROR_SCHEMA, "the INT96 value %s does not fit %s%s", text_view(&shown),
                 field_type_name(target).text,
                 is_too_fine ? "; read nanoseconds with the option int96_nanoseconds "
                               "(--int96-nanoseconds), or declare them in the table's schema"
                             : "");
    text_free(&shown);
    return LKS_ERROR_SCHEMA;
}

/* Microseconds wrap, since Spark's writer does: that is how its farthest years come back. */
ALWAYS_INLINE lks_status convert_int96(const field *target, int64_t nanos_per_unit, uint8_t *out,
                                       const uint8_t *stored, size_t count, lks_error *error)
{
    for (size_t i = 0; i < count; i++, stored += INT96_SIZE) {
        int64_t nanos = (int64_t)load_u64(stored);
        int64_t units = nanos / nanos_per_unit;
        int128 total = (int128)int96_days(stored) * (NANOS_PER_DAY / nanos_per_unit) + units;
        if (UNLIKELY(units * nanos_per_unit != nanos))
            return fail_int96(stored, target, true, error);
        if (UNLIKELY(nanos_per_unit != NANOS_PER_MICRO && total != (int64_t)total))
            return fail_int96(stored, target, false, error);
        store_u64(out + 8 * i, (uint64_t)total);
    }
    return LKS_OK;
}

static int64_t first_unchanged(const parquet_leaf *leaf, const field *column)
{
    int64_t day = leaf->calendar == CALENDAR_LEGACY ? FIRST_GREGORIAN_DAY : FIRST_DAY_OF_1900;
    return (int64_t)MAX((int128)day * units_per_day(column), INT64_MIN);
}

int64_t stored_times_agree_from(const parquet_leaf *leaf)
{
    return first_unchanged(leaf, leaf->field);
}

static lks_status fail_legacy(const char *what, lks_error *error)
{
    return FAIL(
        error, LKS_ERROR_UNSUPPORTED,
        "Spark's legacy calendar cannot be converted exactly for %s; have Spark rewrite the "
        "file with its rebase modes for writing set to CORRECTED",
        what);
}

static lks_status convert_legacy(const parquet_leaf *leaf, const field *target, int64_t *time,
                                 lks_error *error)
{
    if (leaf->calendar == CALENDAR_LEGACY_IN_ZONE)
        return fail_legacy("a timestamp before 1900, unless the file's time zone is UTC", error);
    int64_t days = floor_divide(*time, units_per_day(target));
    civil_date date = civil_from_julian_days(days);
    int64_t named = days_from_civil(date);
    if (civil_from_days(named).day != date.day)
        return fail_legacy("a 29 February that only the Julian calendar has", error);
    *time += (named - days) * units_per_day(target);
    return LKS_OK;
}

static lks_status convert_calendar(const parquet_leaf *leaf, const field *target, uint8_t *times,
                                   size_t count, lks_error *error)
{
    size_t width = field_width(target);
    int64_t unchanged = first_unchanged(leaf, target);
    for (size_t i = 0; i < count; i++, times += width) {
        int64_t time = width == 4 ? (int32_t)load_u32(times) : (int64_t)load_u64(times);
        if (LIKELY(time >= unchanged))
            continue;
        TRY(convert_legacy(leaf, target, &time, error));
        memcpy(times, &time, width);
    }
    return LKS_OK;
}

lks_status stored_times_convert(const parquet_leaf *leaf, const field *target, uint8_t *out,
                                const uint8_t *stored, size_t count, lks_error *error)
{
    if (leaf->physical != PHYSICAL_INT96)
        memcpy(out, stored, count * leaf->width);
    else if (target->unit == UNIT_MICRO)
        TRY(convert_int96(target, NANOS_PER_MICRO, out, stored, count, error));
    else if (target->unit == UNIT_NANO)
        TRY(convert_int96(target, 1, out, stored, count, error));
    else
        TRY(convert_int96(target, cast_nanos_per_unit(target), out, stored, count, error));
    return leaf->calendar == CALENDAR_GREGORIAN ? LKS_OK
                                                : convert_calendar(leaf, target, out, count, error);
}
