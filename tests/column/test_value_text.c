#include "column/value_public.h"
#include "column/wide.h"
#include "support/check.h"

static lks_str str_of(const char *text)
{
    return (lks_str){text, strlen(text)};
}

/* Reads `text` as `type`, and writes it again. NULL expects it to be refused. */
static void check_reading(const char *type, const char *text, const char *expected)
{
    arena memory = {0};
    field column = {.name = "x"};
    lks_error error;
    value scalar;
    CHECK_OK(field_parse_type(&column, str_of(type), &memory, &error));
    lks_status status = value_parse(&column, str_of(text), &memory, &scalar, &error);
    if (status != (expected ? LKS_OK : LKS_ERROR_SCHEMA))
        fail_msg("%s as %s gives %s", text, type, lks_status_name(status));
    text_builder written = {0};
    if (expected) {
        value_add_text(&written, &column, &scalar);
        assert_string_equal(text_view(&written), expected);
    }
    text_free(&written);
    arena_free(&memory);
}

static void values_are_read_exactly_or_refused(void **unused)
{
    (void)unused;
    static const char *const cases[][3] = {
        {"int8", " -128 ", "-128"},
        {"int8", "128", NULL},
        {"INT", "06", "6"},
        {"bigint", "1.5e3", "1500"},
        {"bigint", "1.5", NULL},
        {"bigint", "1,000", NULL},
        {"bigint", "", NULL},
        {"uint64", "18446744073709551615", "18446744073709551615"},
        {"uint64", "-1", NULL},
        {"bool", "TRUE", "true"},
        {"decimal(5, 2)", "-.05", "-0.05"},
        {"decimal(5,2)", "1000", NULL},
        {"decimal(5,2)", "1.001", NULL},
        {"decimal(5,2)", "1e999999999999", NULL},
        {"decimal(50,1)", "-1234567890123456789012345678901234567890123456789.5",
         "-1234567890123456789012345678901234567890123456789.5"},
        {"double", "0.1", "0.1"},
        {"double", "1e23", "1e+23"},
        {"double", "5e-324", "5e-324"},
        {"double", "100", "100.0"},
        {"double", "-0", "-0.0"},
        {"double", "-inf", "-Infinity"},
        {"float", "16777217", "16777216.0"},
        {"float16", "0.1", "0.1"},
        {"time(ms)", "2:05 pm", "14:05:00"},
        {"time(ms)", "12:00:00.25 AM", "00:00:00.250"},
        {"time(ms)", "00:00:00.0001", NULL},
        {"timestamp", "1969-12-31T23:59:59.9995Z", "1969-12-31 23:59:59.999500"},
        {"timestamp(s,UTC)", "2024-01-01 00:30:00 +0200", "2023-12-31 22:30:00"},
        {"timestamp", "2024-01-01 00:30:00 CET", NULL},
        {"timestamp(ns)", "2300-01-01", NULL},
        {"duration(ms)", "1.5 h", "5400000"},
        {"interval", "P1Y2WT1M0.5S", "P12M14DT60.5S"},
        {"uuid", "{00112233-4455-6677-8899-AABBCCDDEEFF}", "00112233-4455-6677-8899-aabbccddeeff"},
        {"binary(2)", "abc", NULL},
        {"string", "\xff", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_reading(cases[i][0], cases[i][1], cases[i][2]);
}

static void dates_are_read_as_people_write_them(void **unused)
{
    (void)unused;
    static const char *const same[] = {"2024-03-25",
                                       "2024-3-25",
                                       "2024/03/25",
                                       "2024.03.25",
                                       "20240325",
                                       "25 March 2024",
                                       "25-MAR-2024",
                                       "Mar 25th, 2024",
                                       "25/03/2024",
                                       "3/25/2024",
                                       "2024-03-25 0:00",
                                       "25.3.2024",
                                       "2024-03-25T00:00:00.000Z"};
    for (size_t i = 0; i < COUNT_OF(same); i++)
        check_reading("date", same[i], "2024-03-25");
    static const char *const refused[] = {"03/09/2024", "2023-02-29", "2024-13-01",
                                          "25/03/24",   "2024-03",    "2024-03-25 10:00"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        check_reading("date", refused[i], NULL);
    check_reading("date", "-0001-12-31", "-0001-12-31");
    assert_true(calendar_is_ambiguous(str_of("03/09/2024")));
}

static void each_day_follows_the_one_before(void **unused)
{
    (void)unused;
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    civil_date date = {-430, 1, 1};
    for (int64_t day = -6 * 146097; date.year < 2500; day++) {
        civil_date found = civil_from_days(day);
        assert_true(found.year == date.year && found.month == date.month && found.day == date.day);
        assert_true(days_from_civil(date) == day);
        bool is_leap = date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
        if (date.day++ == lengths[date.month - 1] + (date.month == 2 && is_leap))
            date = (civil_date){date.year + date.month / 12, date.month % 12 + 1, 1};
    }
}

static void wide_arithmetic_reports_overflow(void **unused)
{
    (void)unused;
    int256 big, result;
    assert_true(wide_scale_up(wide_from(-5), 76, &big));
    assert_false(wide_add(big, big, &result));
    assert_false(wide_multiply(big, 2, &result));
    assert_false(wide_fits_digits(big, 76));
    assert_true(wide_to_double(big, 70) == -5e6);
    assert_true(wide_rescale(big, 76, 0, &result) && wide_compare(result, wide_from(-5)) == 0);
    assert_false(wide_rescale(wide_from(15), 1, 0, &result));
}

static void a_double_counts_as_its_shortest_decimal(void **unused)
{
    (void)unused;
    field price = {"price", TYPE_DECIMAL128, .precision = 10, .scale = 2};
    uint8_t scratch[16];
    value scalar;
    lks_error error;
    CHECK_OK(value_from_public(&price, &(lks_value){LKS_VALUE_DOUBLE, .as.real = 19.99}, scratch,
                               &scalar, &error));
    assert_true(scalar.integer == 1999);
    CHECK_FAILS(value_from_public(&price, &(lks_value){LKS_VALUE_DOUBLE, .as.real = 0.001}, scratch,
                                  &scalar, &error),
                LKS_ERROR_SCHEMA, "0.001 does not fit decimal(10,2)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_exactly_or_refused),
        cmocka_unit_test(dates_are_read_as_people_write_them),
        cmocka_unit_test(each_day_follows_the_one_before),
        cmocka_unit_test(wide_arithmetic_reports_overflow),
        cmocka_unit_test(a_double_counts_as_its_shortest_decimal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
