/* The calls of lakesift/text.h. */
#include "record/fixture.h"

#include <math.h>

#define CHECK_TEXT(made, expected) assert_string_equal((made).text, expected)

/* Reads `given` as the type, and expects it to be written as `usual`. */
#define CHECK_READS(name, given, usual)                     \
    do {                                                    \
        lks_##name parsed;                                  \
        CHECK_OK(lks_parse_##name(given, &parsed, &error)); \
        CHECK_TEXT(lks_format_##name(parsed), usual);       \
    } while (0)
#define CHECK_REFUSES(name, given, words) \
    CHECK_FAILS(lks_parse_##name(given, &(lks_##name){0}, &error), LKS_ERROR_SCHEMA, words)

static lks_error error;

static lks_decimal decimal(const char *text)
{
    lks_decimal number;
    CHECK_OK(lks_parse_decimal(text, &number, &error));
    return number;
}

static lks_timestamp timestamp(const char *text)
{
    lks_timestamp moment;
    CHECK_OK(lks_parse_timestamp(text, &moment, &error));
    return moment;
}

#define NINES "99999999999999999999999999999999999999"

static void text_is_read_as_people_write_it(void **state)
{
    (void)state;
    CHECK_READS(decimal, " -12.50 ", "-12.50");
    CHECK_READS(decimal, "0.000", "0.000");
    CHECK_READS(decimal, "+1_000", "1000");
    CHECK_READS(decimal, "1.5e3", "1500");
    CHECK_READS(decimal, "-.5e-2", "-0.005");
    CHECK_READS(decimal, "-" NINES, "-" NINES);
    CHECK_READS(date, "Mar 9, 2024", "2024-03-09");
    CHECK_READS(date, "-0044-03-15", "-0044-03-15");
    CHECK_READS(time, "2:05 pm", "14:05:00");
    CHECK_READS(time, "23:59:59.0000001", "23:59:59.000000100");
    CHECK_READS(timestamp, "1970-01-01T00:59:59.75+01:00", "1969-12-31 23:59:59.750");
    CHECK_READS(timestamp, "10183-09-21", "+10183-09-21 00:00:00");
    CHECK_READS(duration, "1.5 h", "PT5400S");
    CHECK_READS(duration, "-250ms", "-PT0.250S");
    CHECK_READS(duration, "-P1DT1H30M", "-PT91800S");
    CHECK_READS(duration, "365000 days", "PT31536000000S");
    CHECK_READS(uuid, "{00112233445566778899AABBCCDDEEFF}", "00112233-4455-6677-8899-aabbccddeeff");
    CHECK_TEXT(lks_format_double(0.1), "0.1");
    CHECK_TEXT(lks_format_double(-1e21), "-1e21");
    CHECK_TEXT(lks_format_double(NAN), "NaN");
}

static void what_is_inexact_or_unclear_is_refused(void **state)
{
    (void)state;
    CHECK_REFUSES(decimal, "1,5", "'1,5' is not a decimal");
    CHECK_REFUSES(decimal, "NaN", "");
    CHECK_REFUSES(decimal, "", "");
    CHECK_REFUSES(decimal, "9" NINES, "38 digits");
    CHECK_REFUSES(decimal, "1e-999999999999", "");
    CHECK_REFUSES(date, "03/09/2024", "either number could be the month");
    CHECK_REFUSES(date, "2023-02-29", "write one as 2024-03-09");
    CHECK_REFUSES(date, "2024-03-09 12:00", "");
    CHECK_REFUSES(time, "12:00:00.0000000001", "");
    CHECK_REFUSES(timestamp, "999999999999-01-01", "");
    CHECK_REFUSES(duration, "90", "90 seconds");
    CHECK_REFUSES(duration, "P1M", "");
    CHECK_REFUSES(duration, "0.5 ns", "");
    CHECK_REFUSES(uuid, "0011", "");
}

static int64_t any_number(uint64_t *seed)
{
    uint64_t bits =
        (uint64_t)next_random(seed) << 33 ^ (uint64_t)next_random(seed) << 16 ^ next_random(seed);
    return (int64_t)bits >> next_random(seed) % 64;
}

static void whatever_is_written_reads_back(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        lks_decimal number = {(uint64_t)any_number(&seed), any_number(&seed) / 2,
                              (int32_t)(next_random(&seed) % 77)};
        lks_decimal read = decimal(lks_format_decimal(number).text);
        assert_true(read.low == number.low && read.high == number.high &&
                    read.scale == number.scale);

        lks_timestamp moment = {any_number(&seed), (int32_t)(next_random(&seed) % 1000000000)};
        lks_timestamp again = timestamp(lks_format_timestamp(moment).text);
        assert_true(again.seconds == moment.seconds && again.nanos == moment.nanos);

        lks_duration span;
        CHECK_OK(lks_parse_duration(
            lks_format_duration((lks_duration){moment.seconds, moment.nanos}).text, &span, &error));
        assert_true(span.seconds == moment.seconds && span.nanos == moment.nanos);

        lks_date date = {(int32_t)any_number(&seed)}, parsed, rebuilt;
        CHECK_OK(lks_parse_date(lks_format_date(date).text, &parsed, &error));
        CHECK_OK(lks_date_from_ymd(lks_date_to_ymd(date), &rebuilt, &error));
        assert_true(parsed.days == date.days && rebuilt.days == date.days);

        int64_t count = any_number(&seed), counted;
        lks_time_unit unit = (lks_time_unit)(i % 4);
        CHECK_OK(
            lks_timestamp_to_units(lks_timestamp_from_units(count, unit), unit, &counted, &error));
        assert_true(counted == count);
    }
    CHECK_TEXT(lks_format_decimal((lks_decimal){0, INT64_MIN, INT32_MIN}),
               "-170141183460469231731687303715884105728e2147483648");
}

static void decimals_convert_exactly_or_round_as_they_say(void **state)
{
    (void)state;
    int64_t cents;
    lks_decimal number;
    CHECK_TEXT(lks_format_decimal(lks_decimal_from_int(-1999, 2)), "-19.99");
    CHECK_OK(lks_decimal_to_int(decimal("-19.9"), 2, &cents, &error));
    assert_int_equal(cents, -1990);
    CHECK_FAILS(lks_decimal_to_int(decimal("19.999"), 2, &cents, &error), LKS_ERROR_SCHEMA,
                "19.999 would lose digits");
    CHECK_FAILS(lks_decimal_to_int(decimal("1e17"), 2, &cents, &error), LKS_ERROR_SCHEMA,
                "does not fit int64");
    CHECK_OK(lks_decimal_rescale(decimal("1.500"), 1, &number, &error));
    CHECK_TEXT(lks_format_decimal(number), "1.5");
    CHECK_FAILS(lks_decimal_rescale(decimal(NINES), 1, &number, &error), LKS_ERROR_SCHEMA,
                "too large");
    assert_true(lks_decimal_to_double(decimal("0.1")) == 0.1);
    assert_true(lks_decimal_to_double(decimal("-" NINES)) == -1e38);

    static const struct {
        double real;
        const char *rounded;
    } cases[] = {{1.005, "1.01"},  {-1.005, "-1.01"}, {1.00499, "1.00"},
                 {-0.004, "0.00"}, {1e-300, "0.00"},  {1e22, "10000000000000000000000.00"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        CHECK_OK(lks_decimal_from_double(cases[i].real, 2, &number, &error));
        CHECK_TEXT(lks_format_decimal(number), cases[i].rounded);
    }
    CHECK_FAILS(lks_decimal_from_double(NAN, 2, &number, &error), LKS_ERROR_SCHEMA, "NaN");
    CHECK_FAILS(lks_decimal_from_double(1e36, 2, &number, &error), LKS_ERROR_SCHEMA, "1e36");

    assert_int_equal(lks_decimal_compare(decimal("1.50"), decimal("1.5")), 0);
    assert_true(lks_decimal_compare(decimal("-2"), decimal("-1.99")) < 0);
    assert_true(lks_decimal_compare(decimal("1e-70"), decimal(NINES)) < 0);
    assert_true(lks_decimal_compare(decimal("-1e-70"), decimal("-" NINES)) > 0);
}

static void times_convert_between_their_forms_and_zones(void **state)
{
    (void)state;
    lks_date date;
    lks_time elapsed;
    lks_hms clock;
    CHECK_OK(lks_timestamp_split(timestamp("1969-12-31 23:59:58.5"), &date, &elapsed, &error));
    CHECK_OK(lks_time_to_hms(elapsed, &clock, &error));
    assert_true(date.days == -1 && clock.hour == 23 && clock.second == 58 &&
                clock.nanos == 500000000);
    CHECK_OK(lks_time_from_hms(clock, &elapsed, &error));
    CHECK_TEXT(lks_format_timestamp(lks_timestamp_join(date, elapsed)), "1969-12-31 23:59:58.500");
    CHECK_FAILS(lks_timestamp_split((lks_timestamp){INT64_MAX, 0}, &date, &elapsed, &error),
                LKS_ERROR_SCHEMA, "does not fit");
    CHECK_FAILS(lks_time_from_hms((lks_hms){24, 0, 1, 0}, &elapsed, &error), LKS_ERROR_SCHEMA,
                "24:00:01");

#ifndef _WIN32 /* where the build has no named zones */
    lks_timestamp moved;
    CHECK_OK(lks_timestamp_to_local(timestamp("2024-07-01 12:00"), "Europe/Paris", &moved, &error));
    CHECK_TEXT(lks_format_timestamp(moved), "2024-07-01 14:00:00");
    CHECK_OK(
        lks_timestamp_from_local(timestamp("2024-01-01 00:30"), "Europe/Paris", &moved, &error));
    CHECK_TEXT(lks_format_timestamp(moved), "2023-12-31 23:30:00");
    CHECK_FAILS(lks_timestamp_to_local(moved, "Mars/Olympus", &moved, &error), LKS_ERROR_QUERY,
                "Mars/Olympus");
    CHECK_FAILS(lks_timestamp_to_local((lks_timestamp){INT64_MAX, 0}, "Asia/Tokyo", &moved, &error),
                LKS_ERROR_SCHEMA, "does not fit");
#endif

    int64_t count;
    CHECK_OK(lks_duration_to_units(lks_duration_from_units(-1500, LKS_MILLIS), LKS_MICROS, &count,
                                   &error));
    assert_int_equal(count, -1500000);
    CHECK_FAILS(lks_duration_to_units((lks_duration){1, 5}, LKS_MICROS, &count, &error),
                LKS_ERROR_SCHEMA, "would lose digits");
    CHECK_FAILS(lks_timestamp_to_units(timestamp("9999-01-01"), LKS_NANOS, &count, &error),
                LKS_ERROR_SCHEMA, "coarser unit");
}

static void a_column_is_formatted_in_one_call(void **state)
{
    (void)state;
    const lks_column_type type = {.id = LKS_TYPE_TIMESTAMP, .unit = LKS_MILLIS};
    const int64_t values[] = {-1, 86400000};
    char *text = malloc(LENGTH(values) * lks_format_longest(&type) + LKS_FORMAT_SLACK);
    size_t ends[LENGTH(values)];
    lks_format_values(&type, 'T', values, LENGTH(values), text, ends);
    CHECK_STR(((lks_str){text, ends[0]}), "1969-12-31T23:59:59.999Z");
    CHECK_STR(((lks_str){text + ends[0], ends[1] - ends[0]}), "1970-01-02T00:00:00Z");
    free(text);
    assert_int_equal(lks_format_longest(&(lks_column_type){.id = LKS_TYPE_STRING}), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_read_as_people_write_it),
        cmocka_unit_test(what_is_inexact_or_unclear_is_refused),
        cmocka_unit_test(whatever_is_written_reads_back),
        cmocka_unit_test(decimals_convert_exactly_or_round_as_they_say),
        cmocka_unit_test(times_convert_between_their_forms_and_zones),
        cmocka_unit_test(a_column_is_formatted_in_one_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
