#include "support/check.h"
#include "support/scratch.h"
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

typedef struct recorder {
    lks_context *context;
    lks_store *store;
    const char *root;
    const field *lists[2];
    atomic_int accepted[2];
} recorder;

static lks_status write_record(recorder *the, const field *list, bool replace, lks_error *cause)
{
    return partition_record_write(the->context, the->store, the->root, list->children,
                                  list->child_count, replace, cause);
}

static lks_status race_to_record(void *argument, size_t index, size_t worker, lks_error *cause)
{
    (void)worker;
    recorder *the = argument;
    lks_status status = write_record(the, the->lists[index % 2], false, cause);
    the->accepted[index % 2] += status == LKS_OK;
    return status == LKS_ERROR_SCHEMA ? LKS_OK : status;
}

static void the_first_record_stands_until_it_is_replaced(void **state)
{
    recorder the = {.root = scratch_path(*state, "table"),
                    .lists = {types_of("\"a \"\"b\"\",\n\":timestamp(us,UTC), c:decimal(5,1)"),
                              types_of("c:string")}};
    CHECK_OK(lks_context_open(&the.context, &(lks_context_options){.threads = 4}, &error));
    CHECK_OK(lks_store_open_local(&the.store, &error));
    CHECK_OK(parallel_for(the.context->threads, 8, 4, race_to_record, &the, NULL, &error));
    int winner = the.accepted[1] > 0;
    assert_int_equal(the.accepted[winner], 4);
    assert_int_equal(the.accepted[!winner], 0);
    CHECK_FAILS(write_record(&the, the.lists[!winner], false, &error), LKS_ERROR_SCHEMA,
                "is partitioned by");

    const field *read;
    CHECK_OK(write_record(&the, the.lists[0], true, &error));
    CHECK_OK(partition_record_read(the.context, the.store, the.root, NULL, &memory, &read, &error));
    assert_true(field_same_type(read, the.lists[0]));
    CHECK_OK(write_record(&the, &(field){0}, true, &error));
    CHECK_OK(partition_record_read(the.context, the.store, the.root, NULL, &memory, &read, &error));
    assert_null(read);

    scratch_write(*state, "table/_lakesift/partitions-2-0=year", "", 0);
    CHECK_FAILS(
        partition_record_read(the.context, the.store, the.root, NULL, &memory, &read, &error),
        LKS_ERROR_UNSUPPORTED, "newer lakesift");
    lks_store_close(the.store);
    lks_context_close(the.context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_value_is_one_harmless_name_that_reads_back),
        cmocka_unit_test(types_may_be_listed_as_people_type_them),
        SCRATCH_TEST(the_first_record_stands_until_it_is_replaced),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failed;
}
