/* What a Delta table asks of its store. No data file exists, so every answer is from the log. */
#include "base/os.h"
#include "base/util.h"
#include "lakesift/catalog.h"
#include "lakesift/delta.h"
#include "lakesift/query.h"
#include "support/check.h"
#include "support/counting_store.h"
#include "support/scratch.h"

#include <stdio.h>

#define DEFINITION                                                                    \
    "{\"protocol\":{\"minReaderVersion\":1}}\n"                                       \
    "{\"metaData\":{\"schemaString\":\"{\\\"type\\\":\\\"struct\\\",\\\"fields\\\":[" \
    "{\\\"name\\\":\\\"id\\\",\\\"type\\\":\\\"long\\\"},"                            \
    "{\\\"name\\\":\\\"p\\\",\\\"type\\\":\\\"long\\\"}]}\",\"partitionColumns\":[\"p\"]}}\n"
#define CHECKPOINT "checkpoint.00000000-0000-0000-0000-000000000000.json"

typedef struct fixture {
    lks_store *memory;
    lks_table_options options; /* with a counting store, which is remote */
} fixture;

static int set_up(void **state)
{
    fixture *self = *state = test_calloc(1, sizeof *self);
    lks_error error;
    CHECK_OK(lks_store_open_memory(&self->memory, &error));
    self->options.store = counting_store_new(self->memory, true);
    return 0;
}

static int tear_down(void **state)
{
    fixture *self = *state;
    assert_int_equal(counted_open_now(self->options.store), 0);
    lks_store_close(self->options.store);
    lks_store_close(self->memory);
    test_free(self);
    return 0;
}

static void put(const fixture *self, int version, const char *suffix, const char *text)
{
    char path[128];
    (void)snprintf(path, sizeof path, "t/_delta_log/%020d.%s", version, suffix);
    store_put(self->memory, path, text, strlen(text));
}

/* Commit N adds a file of ten rows, whose ids are all N. */
static void commit(const fixture *self, int first, int last)
{
    for (int version = first; version <= last; version++) {
        char text[1024];
        (void)snprintf(text, sizeof text,
                       "%s{\"add\":{\"path\":\"%d.parquet\",\"partitionValues\":{\"p\":\"%d\"},"
                       "\"stats\":\"{\\\"numRecords\\\":10,\\\"minValues\\\":{\\\"id\\\":%d},"
                       "\\\"maxValues\\\":{\\\"id\\\":%d},\\\"nullCount\\\":{\\\"id\\\":0}}\"}}",
                       version ? "" : DEFINITION, version, version % 2, version, version);
        put(self, version, "json", text);
    }
}

static lks_status count(lks_table *table, const char *where, uint64_t *rows, lks_error *error)
{
    lks_query *query = lks_query_new(table);
    lks_query_where_text(query, where);
    lks_status status = lks_query_count(query, rows, error);
    lks_query_free(query);
    return status;
}

static void check_count(lks_table *table, const char *where, uint64_t expected)
{
    lks_error error;
    uint64_t rows = 0;
    CHECK_OK(count(table, where, &rows, &error));
    assert_int_equal(rows, expected);
}

static void a_short_remote_log_takes_one_listing_and_a_read_for_each_commit(void **state)
{
    const fixture *self = *state;
    lks_store *store = self->options.store;
    lks_error error;
    lks_table *table = NULL;
    commit(self, 0, 9);
    CHECK_OK(lks_table_open(&table, "t", &self->options, &error));
    check_count(table, "p = 1 AND id > 4", 30);
    assert_int_equal(counted_calls(store, CALL_LIST, "t/_delta_log"), 1);
    assert_int_equal(counted_calls(store, CALL_READ, ""), 10);

    counting_store_reset(store);
    commit(self, 10, 11);
    CHECK_OK(lks_table_refresh(table, &error));
    assert_int_equal(lks_table_version(table), 11);
    check_count(table, "p = 1 AND id > 4", 40);
    assert_int_equal(counted_calls(store, CALL_LIST, ""), 1);
    assert_int_equal(counted_calls(store, CALL_READ, ""), 2);
    lks_table_close(table);
}

static void a_long_remote_log_is_entered_at_its_last_checkpoint(void **state)
{
    const fixture *self = *state;
    const char *hint = "{\"version\":1100}";
    lks_error error;
    lks_table *table = NULL;
    commit(self, 0, 1102);
    put(self, 1100, CHECKPOINT, DEFINITION);
    store_put(self->memory, "t/_delta_log/_last_checkpoint", hint, strlen(hint));
    CHECK_OK(lks_table_open(&table, "t", &self->options, &error));
    assert_int_equal(counted_calls(self->options.store, CALL_READ, ".json"), 3);
    /* Bounds also need the first commit, once. */
    check_count(table, "id > 0", 20);
    check_count(table, "id > 1101", 10);
    assert_int_equal(counted_calls(self->options.store, CALL_READ, ".json"), 4);
    assert_int_equal(counted_calls(self->options.store, CALL_READ, "_last_checkpoint"), 1);
    lks_table_close(table);
}

static void a_remote_table_cannot_name_a_local_file_or_another_host(void **state)
{
    const fixture *self = *state;
    const char *const paths[] = {"file:///data/a.parquet", "file:/data/a.parquet",
                                 "https://example.invalid/a.parquet"};
    commit(self, 0, 0);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char text[128];
        (void)snprintf(text, sizeof text, "{\"add\":{\"path\":\"%s\"}}", paths[i]);
        put(self, 1, "json", text);
        lks_error error;
        lks_table *table = NULL;
        CHECK_OK(lks_table_open(&table, "t", &self->options, &error));
        CHECK_FAILS(count(table, "id > 0", &(uint64_t){0}, &error), LKS_ERROR_DENIED, paths[i]);
        assert_int_equal(counted_calls(self->options.store, CALL_OPEN, "a.parquet"), 0);
        lks_table_close(table);
    }
}

static lks_status open_and_look(const fixture *self, lks_error *error)
{
    lks_table *table = NULL;
    struct ArrowArrayStream stream;
    lks_status status = lks_table_open(&table, "t", &self->options, error);
    if (status == LKS_OK)
        status = lks_table_refresh(table, error);
    uint64_t rows = 0;
    if (status == LKS_OK)
        status = count(table, "id >= 0", &rows, error);
    if (status == LKS_OK) {
        assert_int_equal(rows, 30);
        status = lks_table_history(table, 0, &stream, error);
    }
    if (status == LKS_OK)
        stream.release(&stream);
    lks_table_close(table);
    return status;
}

static void a_failure_of_any_call_is_reported_and_never_gives_a_partial_table(void **state)
{
    const fixture *self = *state;
    lks_error error;
    commit(self, 0, 3);
    put(self, 0, CHECKPOINT, DEFINITION);
    for (size_t nth = 1;; nth++) {
        counting_store_reset(self->options.store);
        counting_store_fail(self->options.store, nth, LKS_ERROR_UNAVAILABLE);
        lks_status status = open_and_look(self, &error);
        if (!counting_store_has_failed(self->options.store)) {
            CHECK_OK(status);
            assert_true(nth > 10);
            return;
        }
        if (status != LKS_OK)
            CHECK_FAILS(status, LKS_ERROR_UNAVAILABLE, "injected failure");
    }
}

static void streams_outlive_their_table_and_a_file_list_opens_as_one(void **state)
{
    const fixture *self = *state;
    lks_error error;
    lks_table *table = NULL;
    struct ArrowArrayStream files, history;
    struct ArrowArray commits;
    commit(self, 0, 5);
    CHECK_OK(lks_table_open(&table, "t", &self->options, &error));
    CHECK_OK(lks_table_files(table, "id >= 2", &files, &error));
    CHECK_OK(lks_table_history(table, 4, &history, &error));
    lks_table_close(table);
    assert_int_equal(history.get_next(&history, &commits), 0);
    history.release(&history);
    assert_int_equal(commits.length, 4);
    commits.release(&commits);

    CHECK_OK(lks_table_open_catalog(&table, "t", &files, &self->options, &error));
    assert_null(files.release);
    CHECK_OK(lks_table_files(table, "p = 1", &files, &error));
    assert_int_equal(files.get_next(&files, &commits), 0);
    assert_int_equal(commits.length, 2);
    commits.release(&commits);
    files.release(&files);
    lks_table_close(table);
}

enum { LAST_VERSION = 40, LAST_ROW_COUNT = 10 * (LAST_VERSION + 1) };

typedef struct counter {
    thread worker;
    lks_table *table;
    uint64_t rows;
} counter;

/* Stops early unless every count is of one whole version, and none goes backwards. */
static void *count_until_the_last_version(void *argument)
{
    counter *self = argument;
    for (uint64_t rows = 0; rows < LAST_ROW_COUNT; self->rows = rows) {
        if (count(self->table, "id >= 0", &rows, NULL) != LKS_OK || rows % 10 != 0 ||
            rows < self->rows)
            break;
    }
    return NULL;
}

static void queries_run_while_the_table_is_refreshed(void **state)
{
    const fixture *self = *state;
    lks_error error;
    lks_table *table = NULL;
    commit(self, 0, 0);
    CHECK_OK(lks_table_open(&table, "t", &self->options, &error));
    counter readers[2] = {{.table = table}, {.table = table}};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        assert_true(thread_start(&readers[i].worker, count_until_the_last_version, &readers[i]));
    for (int version = 1; version <= LAST_VERSION; version++) {
        commit(self, version, version);
        CHECK_OK(lks_table_refresh(table, &error));
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        thread_join(readers[i].worker);
        assert_int_equal(readers[i].rows, LAST_ROW_COUNT);
    }
    lks_table_close(table);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_short_remote_log_takes_one_listing_and_a_read_for_each_commit),
        TEST(a_long_remote_log_is_entered_at_its_last_checkpoint),
        TEST(a_remote_table_cannot_name_a_local_file_or_another_host),
        TEST(a_failure_of_any_call_is_reported_and_never_gives_a_partial_table),
        TEST(streams_outlive_their_table_and_a_file_list_opens_as_one),
        TEST(queries_run_while_the_table_is_refreshed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
