#include "column/cast.h"
#include "column/value_text.h"
#include "support/check.h"

static lks_error error;
static arena memory;
static lks_context *context;

static const field *type_of(const char *name)
{
    field *column = ARENA_NEW(&memory, field, 1);
    column->name = "x";
    CHECK_OK(field_parse_type(column, (lks_str){name, strlen(name)}, &memory, &error));
    return column;
}

static lks_status parse(const field *column, const char *text, value *result)
{
    return value_parse(column, (lks_str){text, strlen(text)}, &memory, result, &error);
}

/* Casts a vector of a null and copies of `scalar`, onto one that has a row already. */
static lks_status cast_as_vector(const value *scalar, const field *from, const field *to,
                                 value *result)
{
    enum { COPIES = 1030 };
    vector source;
    vector target;
    CHECK_OK(vector_init(&source, from, context, &error));
    CHECK_OK(vector_init(&target, to, context, &error));
    CHECK_OK(vector_append_nulls(&source, 1, &error));
    CHECK_OK(vector_append_repeated(&source, scalar, COPIES, &error));
    CHECK_OK(vector_append_nulls(&target, 1, &error));
    lks_status status = vector_append_cast(&target, &source, &error);
    if (status == LKS_OK) {
        assert_int_equal(target.length, COPIES + 2);
        assert_int_equal(target.null_count, 2);
        assert_int_equal(vector_get(&target, 1).kind, VALUE_NULL);
        *result = vector_get(&target, COPIES + 1);
        CHECK_OK(value_keep(result, &memory, &error));
    }
    vector_free(&source);
    vector_free(&target);
    return status;
}

/* `expected` is NULL when the value does not fit. */
static void check_cast(const field *from, const char *text, const field *to, const char *expected)
{
    value given;
    value wanted;
    value alone;
    value in_vector;
    CHECK_OK(parse(from, text, &given));
    bool fits = value_cast(&given, from, to, &alone);
    if (fits != (expected != NULL))
        fail_msg("%s from %s to %s", text, field_type_name(from).text, field_type_name(to).text);
    if (!expected) {
        CHECK_FAILS(cast_as_vector(&given, from, to, &in_vector), LKS_ERROR_SCHEMA, "does not fit");
        return;
    }
    CHECK_OK(parse(to, expected, &wanted));
    CHECK_OK(cast_as_vector(&given, from, to, &in_vector));
    assert_int_equal(value_compare(&alone, &wanted), 0);
    assert_int_equal(value_compare(&in_vector, &wanted), 0);
}

/* The parser, which shares no code with the casts, says which type holds which number. */
static void a_number_converts_wherever_it_could_be_written(void **state)
{
    (void)state;
    static const char *const types[] = {
        "int8",   "int16",  "int32",        "int64",         "uint8",          "uint16",
        "uint32", "uint64", "decimal(4,2)", "decimal(18,0)", "decimal(38,10)", "decimal(60,25)"};
    static const char *const numbers[] = {"0",
                                          "-1",
                                          "0.5",
                                          "-99.99",
                                          "100",
                                          "127",
                                          "128",
                                          "-128",
                                          "-129",
                                          "255",
                                          "256",
                                          "65535",
                                          "2147483648",
                                          "-2147483649",
                                          "4294967295",
                                          "999999999999999999",
                                          "9223372036854775807",
                                          "9223372036854775808",
                                          "-9223372036854775808",
                                          "18446744073709551615",
                                          "18446744073709551616"};
    for (size_t pair = 0; pair < COUNT_OF(types) * COUNT_OF(types); pair++) {
        const field *from = type_of(types[pair / COUNT_OF(types)]);
        const field *to = type_of(types[pair % COUNT_OF(types)]);
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            value ignored;
            if (parse(from, numbers[i], &ignored) == LKS_OK)
                check_cast(from, numbers[i], to,
                           parse(to, numbers[i], &ignored) == LKS_OK ? numbers[i] : NULL);
        }
    }
}

static void floats_times_and_bytes_convert_only_exactly(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"int64", "9007199254740992", "float64", "9007199254740992"},
        {"int64", "9007199254740993", "float64", NULL},
        {"int64", "-9223372036854775808", "float64", "-9223372036854775808"},
        {"uint64", "18446744073709551615", "float64", NULL},
        {"int32", "16777217", "float32", NULL},
        {"float32", "0.1", "float64", "0.10000000149011612"},
        {"float64", "0.1", "float32", NULL},
        {"float64", "1e300", "float32", NULL},
        {"float64", "NaN", "float16", "NaN"},
        {"float16", "0.5", "float32", "0.5"},
        {"float64", "-3", "int8", "-3"},
        {"float64", "2.5", "int64", NULL},
        {"float64", "NaN", "int64", NULL},
        {"float64", "1e300", "decimal(76,0)", NULL},
        {"float64", "-0.375", "decimal(5,3)", "-0.375"},
        {"decimal(5,2)", "0.25", "float64", "0.25"},
        {"decimal(5,2)", "0.10", "float64", NULL},
        {"date", "1969-12-31", "timestamp(us)", "1969-12-31 00:00:00"},
        {"date", "9999-12-31", "timestamp(ns)", NULL},
        {"timestamp(s)", "2024-02-29 00:00:00", "date", "2024-02-29"},
        {"timestamp(s)", "2024-02-29 00:00:01", "date", NULL},
        {"timestamp(ms)", "1960-01-01 00:00:00.001", "timestamp(ns)", "1960-01-01 00:00:00.001"},
        {"timestamp(ms)", "2300-01-01", "timestamp(ns)", NULL},
        {"timestamp(ns)", "1969-01-01 00:00:00.0015", "timestamp(ms)", NULL},
        {"time(ms)", "23:59:59.999", "time(ns)", "23:59:59.999"},
        {"time(us)", "10:00:00.5", "time(ms)", "10:00:00.5"},
        {"string", "São", "binary", "São"},
        {"binary", "São", "string", "São"},
        {"binary", "S\xe3o", "string", NULL},
        {"binary(2)", "ab", "string", "ab"},
        {"binary", "ab", "binary(2)", "ab"},
        {"binary", "abc", "binary(2)", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_cast(type_of(cases[i][0]), cases[i][1], type_of(cases[i][2]), cases[i][3]);
}

static void types_of_different_meaning_do_not_convert(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {{"int64", "string"}, {"bool", "int8"},
                                           {"int32", "date"},   {"time(us)", "timestamp(us)"},
                                           {"uuid", "string"},  {"binary(4)", "binary(5)"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_false(cast_is_possible(type_of(pairs[i][0]), type_of(pairs[i][1])));
        assert_false(cast_is_possible(type_of(pairs[i][1]), type_of(pairs[i][0])));
        assert_true(cast_is_possible(&(field){.type = TYPE_NULL}, type_of(pairs[i][0])));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_converts_wherever_it_could_be_written),
        cmocka_unit_test(floats_times_and_bytes_convert_only_exactly),
        cmocka_unit_test(types_of_different_meaning_do_not_convert),
    };
    if (lks_context_open(&context, NULL, &error) != LKS_OK)
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    lks_context_close(context);
    arena_free(&memory);
    return failed;
}
