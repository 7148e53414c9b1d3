#include "support/check.h"
#include "table/partition.h"

static lks_error error;
static arena memory;

static const field *types_of(const char *text)
{
    const field *columns;
    CHECK_OK(partition_types_parse(text, &memory, &columns, &error));
    return columns;
}

static void check_round_trip(const field *column, value given)
{
    text_builder name = {0};
    partition_add_folder_name(&name, column, &given);
    assert_null(strpbrk(name.data, "/\\:*?\"<>|\n"));
    assert_null(strchr("._", name.data[0]));
    assert_null(strchr(". ", name.data[name.size - 1]));
    partition_name parts;
    value read;
    CHECK_OK(partition_name_split((lks_str){name.data, name.size}, &memory, &parts, &error));
    CHECK_OK(partition_value_parse(parts.text, column, &memory, &read, &error));
    assert_string_equal(parts.key, column->name);
    assert_int_equal(read.kind, given.kind);
    assert_int_equal(value_compare(&read, &given), 0);
    text_free(&name);
}

static void any_value_is_one_harmless_name_that_reads_back(void **state)
{
    (void)state;
    static const char *const texts[] = {"",      "..",  "../x", "a\\b:c", "50%25",  "a+b c ",
                                        "x=y\n", "São", "%",    "\xff\1", HIVE_NULL};
    const field *columns = types_of("k:binary, \"_a=b/c\":binary, \"..\":binary");
    for (size_t i = 0; i < columns->child_count; i++) {
        check_round_trip(&columns->children[i], (value){.kind = VALUE_NULL});
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            check_round_trip(&columns->children[i],
                             (value){.kind = VALUE_BYTES,
                                     .bytes = {(const uint8_t *)texts[j], strlen(texts[j])}});
    }
    columns = types_of("t:timestamp(ns,UTC), d:date, n:decimal(10,2), c:time(us)");
    for (size_t i = 0; i < columns->child_count; i++)
        check_round_trip(&columns->children[i], (value){.kind = VALUE_INTEGER, .integer = 12345});
}

static void types_may_be_listed_as_people_type_them(void **state)
{
    (void)state;
    static const char *const lists[] = {"year:int32,price:decimal(10,2)",
                                        " year : INT32 , price = Decimal(10, 2), ",
                                        "year int32, \"price\" decimal(10,2)"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        assert_string_equal(field_type_name(types_of(lists[i])).text,
                            "struct<year: int32, price: decimal(10,2)>");
    static const char *const faults[][2] = {{"year", "a name and a type"},
                                            {"year:whole", "\"year\""},
                                            {"a:int8, A:int8", "twice"},
                                            {"\"a:int8", "not closed"}};
    const field *columns;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        CHECK_FAILS(partition_types_parse(faults[i][0], &memory, &columns, &error),
                    LKS_ERROR_ARGUMENT, faults[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_value_is_one_harmless_name_that_reads_back),
        cmocka_unit_test(types_may_be_listed_as_people_type_them),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failed;
}
