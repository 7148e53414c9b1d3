#include "record/fixture.h"

typedef struct {
    lks_str key;
    int64_t id;
} visit;
LKS_MAPPING(visit, LKS_COLUMN(key, LKS_PARTITION), LKS_COLUMN(id));

enum { LONGEST_VALUE = 255 - 4 }; /* after `key=` */

static lks_str repeated(char letter, size_t size)
{
    static char text[2][4096];
    return (lks_str){memset(text[letter == '/'], letter, size), size};
}

static uint64_t count_rows(const char *path)
{
    lks_error error;
    lks_query *query = query_with(path, NULL);
    uint64_t count;
    CHECK_OK(lks_query_count(query, &count, &error));
    lks_query_free(query);
    return count;
}

static void a_value_too_long_for_a_folder_is_refused_and_the_writer_carries_on(void **state)
{
    lks_error error;
    lks_row_writer *writer;
    const char *path = scratch_path(*state, "visits");
    CHECK_OK(lks_row_writer_open(&writer, path, LKS_MAPPING_OF(visit), NULL, NULL, &error));
    const lks_str too_long[] = {repeated('x', LONGEST_VALUE + 1), repeated('x', 4096),
                                repeated('/', LONGEST_VALUE / 3 + 1)};
    for (size_t i = 0; i < 3; i++) {
        const visit rows[] = {{repeated('x', LONGEST_VALUE), 1}, {too_long[i], 2}, {{"a", 1}, 3}};
        CHECK_FAILS(lks_row_writer_add(writer, LKS_ROWS(visit, rows), 3, &error), LKS_ERROR_SCHEMA,
                    "row 1: cannot partition by \"key\": the folder key=");
        assert_int_equal(lks_row_writer_count(writer), i + 1);
    }

    const lks_str keys[] = {repeated('/', LONGEST_VALUE / 3), too_long[0]};
    CHECK_FAILS(lks_row_writer_add_column(writer, "key", LKS_ROWS(lks_str, keys), 2, &error),
                LKS_ERROR_SCHEMA, "256 bytes");
    CHECK_OK(lks_row_writer_add_column(writer, "key", LKS_ROWS(lks_str, keys), 1, &error));
    CHECK_OK(lks_row_writer_add_column(writer, "id", LKS_ROWS(int64_t, &(int64_t){4}), 1, &error));
    CHECK_OK(lks_row_writer_finish(writer, &error));
    lks_row_writer_close(writer);
    assert_int_equal(count_rows(path), 4);
}

static void a_store_without_such_a_limit_takes_long_values(void **state)
{
    (void)state;
    lks_error error;
    lks_write_options options = {0};
    CHECK_OK(lks_store_open_memory(&options.store, &error));
    visit row = {repeated('x', 4096), 1};
    CHECK_OK(lks_write_rows("visits", LKS_ROWS(visit, &row), 1, &options, &error));
    lks_store_close(options.store);
}

static void the_call_after_a_failure_reports_it(void **state)
{
    lks_error error;
    lks_row_writer *writer;
    const char *path = scratch_path(*state, "visits");
    CHECK_OK(lks_row_writer_open(&writer, path, LKS_MAPPING_OF(visit), NULL, NULL, &error));
    scratch_write(*state, "visits/key=a", "in the way", 10);
    visit row = {{"a", 1}, 1};
    CHECK_OK(lks_row_writer_add(writer, LKS_ROWS(visit, &row), 1, &error));
    lks_status failure = lks_row_writer_commit(writer, &error);
    assert_int_not_equal(failure, LKS_OK);
    CHECK_FAILS(lks_row_writer_add(writer, LKS_ROWS(visit, &row), 1, &error), failure, "key=a");
    lks_row_writer_close(writer);
}

/* Past 64 open files, a row group is published at once, on a thread of its own. */
static void a_failure_in_the_background_is_reported_without_a_flush(void **state)
{
    lks_error error;
    lks_row_writer *writer;
    const char *path = scratch_path(*state, "visits");
    lks_write_options options = {0};
    CHECK_OK(lks_context_open(&options.context, &(lks_context_options){.threads = 4}, &error));
    CHECK_OK(lks_row_writer_open(&writer, path, LKS_MAPPING_OF(visit), NULL, &options, &error));
    scratch_write(*state, "visits/key=b", "in the way", 10);
    visit rows[70];
    for (size_t i = 0; i < LENGTH(rows); i++)
        rows[i] = (visit){i + 1 < LENGTH(rows) ? repeated('a', i) : (lks_str){"b", 1}, 1};
    CHECK_OK(lks_row_writer_add(writer, LKS_ROWS(visit, rows), LENGTH(rows), &error));
    lks_status status = lks_row_writer_end_row_group(writer, &error);
    for (uint64_t tries = 0; status == LKS_OK && tries < UINT32_MAX; tries++)
        status = lks_row_writer_add(writer, LKS_ROWS(visit, rows), 0, &error);
    assert_int_not_equal(status, LKS_OK);
    CHECK_CONTAINS(error.message, "key=b");
    lks_row_writer_close(writer);
    lks_context_close(options.context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_value_too_long_for_a_folder_is_refused_and_the_writer_carries_on),
        cmocka_unit_test(a_store_without_such_a_limit_takes_long_values),
        SCRATCH_TEST(the_call_after_a_failure_reports_it),
        SCRATCH_TEST(a_failure_in_the_background_is_reported_without_a_flush),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
