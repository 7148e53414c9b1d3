#include "record/fixture.h"

typedef struct {
    lks_list_str tags;
    lks_opt_int64 id;
    lks_decimal price;
    lks_timestamp at;
    lks_time opens;
    lks_ymd day;
    int32_t small;
} entry;
LKS_MAPPING(entry, LKS_COLUMN(tags), LKS_COLUMN(id), LKS_COLUMN(price, LKS_DECIMAL(4, 2)),
            LKS_COLUMN(at), LKS_COLUMN(opens), LKS_COLUMN(day),
            LKS_COLUMN(small, LKS_STORED_AS(LKS_TYPE_INT8)));

static const lks_str tags[] = {LKS_STR("a"), LKS_STR("é"), LKS_STR("\xc3"), LKS_STR("\xa9")};
static const entry good = {
    .tags = {tags, 2}, .id = LKS_SOME(1), .price = {7, 0, 0}, .day = {2024, 2, 29}};

static void refuse(lks_row_writer *writer, entry bad, const char *words)
{
    lks_error error;
    bad.id.has_value = false;
    const entry rows[] = {good, bad, good};
    uint64_t before = lks_row_writer_count(writer);
    CHECK_FAILS(lks_row_writer_add(writer, LKS_ROWS(entry, rows), 3, &error), LKS_ERROR_SCHEMA,
                words);
    CHECK_CONTAINS(error.message, "row 1: member");
    assert_int_equal(lks_row_writer_count(writer), before + 1);
}

#define REFUSE(member, words, ...)  \
    do {                            \
        entry bad = good;           \
        bad.member = __VA_ARGS__;   \
        refuse(writer, bad, words); \
    } while (0)

static void a_refused_row_leaves_nothing_and_the_writer_carries_on(void **state)
{
    lks_error error;
    lks_row_writer *writer;
    CHECK_OK(lks_row_writer_open(&writer, scratch_path(*state, "a.parquet"), LKS_MAPPING_OF(entry),
                                 NULL, NULL, &error));
    REFUSE(tags, "not UTF-8", (lks_list_str){tags, 4});
    REFUSE(price, "100.00 does not fit decimal(4,2)", (lks_decimal){10000, 0, 2});
    REFUSE(price, "-100 does not fit", (lks_decimal){(uint64_t)-100, -1, 0});
    REFUSE(price, "0.001 does not fit", (lks_decimal){1, 0, 3});
    REFUSE(price, "scale", (lks_decimal){1, 0, INT32_MIN});
    REFUSE(at, "finer unit", (lks_timestamp){0, 1});
    REFUSE(at, "does not fit timestamp", (lks_timestamp){INT64_MAX / 1000, 0});
    REFUSE(at, "nanos must be", (lks_timestamp){0, -1000});
    REFUSE(opens, "not a time of day", (lks_time){-1000});
    REFUSE(day, "2023-02-29 is not a date", (lks_ymd){2023, 2, 29});
    REFUSE(small, "128 does not fit int8", 128);
    CHECK_OK(lks_row_writer_finish(writer, &error));
    CHECK_FAILS(lks_row_writer_add(writer, LKS_ROWS(entry, &good), 1, &error), LKS_ERROR_ARGUMENT,
                "finished");
    lks_row_writer_close(writer);

    entry *rows;
    size_t count;
    CHECK_OK(read_all(query_of(state, "a.parquet"), LKS_INTO(entry, &rows), &count, &error));
    assert_int_equal(count, 11);
    for (size_t i = 0; i < count; i++) {
        assert_true(rows[i].tags.count == 2 && rows[i].id.has_value && rows[i].price.low == 700);
        CHECK_STR(rows[i].tags.items[1], "é");
    }
    lks_array_free(rows);
}

typedef struct {
    lks_decimal price;
} undeclared;
LKS_MAPPING(undeclared, LKS_COLUMN(price));

static void a_decimal_needs_its_precision_to_be_written(void **state)
{
    lks_error error;
    CHECK_FAILS(lks_write_rows(scratch_path(*state, "a.parquet"), NULL, LKS_MAPPING_OF(undeclared),
                               0, NULL, &error),
                LKS_ERROR_ARGUMENT, "LKS_DECIMAL(10, 2)");
}

typedef struct {
    int64_t id;
} only_id;
LKS_MAPPING(only_id, LKS_COLUMN(id));

static void columns_and_rows_go_into_chosen_row_groups_in_memory(void **state)
{
    (void)state;
    lks_error error;
    lks_row_writer *writer;
    lks_write_options options = {0};
    const lks_field fields[] = {{.name = "id", .type.id = LKS_TYPE_INT64},
                                {.name = "name", .type.id = LKS_TYPE_STRING, .nullable = true}};
    const int32_t ids[] = {1, 2, 3};
    const lks_opt_int32 gaps[] = {LKS_SOME(1), LKS_NONE};
    const lks_cstr names[] = {"one", NULL, "three"};
    CHECK_OK(lks_store_open_memory(&options.store, &error));
    CHECK_OK(lks_row_writer_open_fields(&writer, "a.parquet", fields, 2, NULL, &options, &error));
    CHECK_OK(lks_row_writer_add(writer, LKS_ROWS(only_id, &(only_id){0}), 1, &error));
    CHECK_OK(lks_row_writer_end_row_group(writer, &error));
    CHECK_FAILS(lks_row_writer_add_column(writer, "id", LKS_ROWS(lks_opt_int32, gaps), 2, &error),
                LKS_ERROR_SCHEMA, "not nullable");
    CHECK_OK(lks_row_writer_add_column(writer, "ID", LKS_ROWS(int32_t, ids), 3, &error));
    CHECK_FAILS(lks_row_writer_finish(writer, &error), LKS_ERROR_ARGUMENT,
                "\"id\" has 4 values, but column \"name\" has 1");
    CHECK_OK(lks_row_writer_add_column(writer, "name", LKS_ROWS(lks_cstr, names), 3, &error));
    CHECK_OK(lks_row_writer_set_metadata(writer, "by", "columns", &error));
    CHECK_OK(lks_row_writer_finish(writer, &error));
    lks_row_writer_close(writer);

    lks_query *query = query_with("a.parquet", &(lks_table_options){.store = options.store});
    lks_cstr *found;
    size_t count;
    lks_read_options second = {.column = "name", .has_row_group = true, .row_group = 1};
    CHECK_OK(lks_query_array_with(query, LKS_INTO(lks_cstr, &found), &count, &second, &error));
    assert_true(count == 3 && !found[1] && strcmp(found[2], "three") == 0);
    lks_array_free((void *)found);

    lks_rows *rows;
    int64_t sum = 0;
    CHECK_OK(lks_query_column(query, &rows, "id", LKS_C_TYPE(int64_t), &error));
    LKS_FOR_EACH (int64_t, id, rows)
        sum = 10 * sum + *id;
    CHECK_OK(lks_rows_close(rows, &error));
    assert_int_equal(sum, 123);

    lks_dataset *dataset;
    CHECK_OK(lks_dataset_load(&dataset, query, NULL, &error));
    assert_string_equal(lks_dataset_metadata(dataset, "by"), "columns");
    lks_dataset_free(dataset);
    lks_query_free(query);
    lks_store_close(options.store);
}

static void only_committed_rows_are_visible(void **state)
{
    lks_error error;
    lks_row_writer *writer;
    lks_write_options options = {.mode = LKS_WRITE_APPEND};
    CHECK_OK(lks_row_writer_open(&writer, scratch_path(*state, "log"), LKS_MAPPING_OF(only_id),
                                 NULL, &options, &error));
    for (int64_t id = 0; id < 5; id++) {
        CHECK_OK(lks_row_writer_add(writer, LKS_ROWS(only_id, &(only_id){id}), 1, &error));
        if (id % 2)
            CHECK_OK(lks_row_writer_commit(writer, &error));
    }
    lks_row_writer_close(writer);
    only_id *rows;
    size_t count;
    CHECK_OK(read_all(query_of(state, "log"), LKS_INTO(only_id, &rows), &count, &error));
    assert_int_equal(count, 4);
    lks_array_free(rows);
}

typedef struct {
    lks_str text;
} line;
LKS_MAPPING(line, LKS_COLUMN(text));

static void more_rows_than_the_memory_limit_can_be_written_and_collected(void **state)
{
    enum { LINES = 30000, WIDTH = 1000, LIMIT = 24 << 20 };
    static char letters[LINES + WIDTH];
    static line lines[LINES];
    lks_error error;
    lks_context *context;
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof letters; i++)
        letters[i] = (char)('a' + next_random(&seed) % 26);
    for (size_t i = 0; i < LINES; i++)
        lines[i].text = (lks_str){letters + i, WIDTH - i % 100};
    const char *path = scratch_path(*state, "a.parquet");
    CHECK_OK(lks_context_open(&context, &(lks_context_options){.threads = 2, .memory_limit = LIMIT},
                              &error));
    CHECK_OK(lks_write_rows(path, LKS_ROWS(line, lines), LINES,
                            &(lks_write_options){.context = context, .compression = "lz4"},
                            &error));
    line *found;
    size_t count;
    CHECK_OK(read_all(query_with(path, &(lks_table_options){.context = context}),
                      LKS_INTO(line, &found), &count, &error));
    assert_true(lks_context_memory_used(context) < LIMIT / 8);
    lks_context_close(context);
    assert_int_equal(count, LINES);
    for (size_t i = 0; i < LINES; i++)
        assert_true(found[i].text.size == lines[i].text.size &&
                    memcmp(found[i].text.data, letters + i, found[i].text.size) == 0);
    lks_array_free(found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_refused_row_leaves_nothing_and_the_writer_carries_on),
        SCRATCH_TEST(a_decimal_needs_its_precision_to_be_written),
        cmocka_unit_test(columns_and_rows_go_into_chosen_row_groups_in_memory),
        SCRATCH_TEST(only_committed_rows_are_visible),
        SCRATCH_TEST(more_rows_than_the_memory_limit_can_be_written_and_collected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
