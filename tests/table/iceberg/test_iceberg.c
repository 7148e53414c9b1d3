/* The table in tests/data/iceberg, which table_with_everything in iceberg_tables.py wrote: through
 * the C interface, and with the Nth allocation or call to the store failing, for every N. */
#include "lakesift/delta.h"
#include "lakesift/query.h"
#include "support/check.h"
#include "support/counting_store.h"
#include "support/failing_malloc.h"

enum { LIVE_ROWS = 4, ALL_ROWS = 8 };

static lks_status count_rows(lks_table_options options, size_t threads, const char *where,
                             uint64_t *count, lks_error *error)
{
    lks_status status =
        lks_context_open(&options.context, &(lks_context_options){.threads = threads}, error);
    if (status != LKS_OK)
        return status;
    lks_table *table = NULL;
    status = lks_table_open(&table, TABLE_PATH, &options, error);
    if (status == LKS_OK) {
        lks_query *query = lks_query_new(table);
        lks_query_use_stage(query, LKS_STAGE_VALUE_INDEX, false);
        lks_query_where_text(query, where);
        status = lks_query_count(query, count, error);
        lks_query_free(query);
        lks_table_close(table);
    }
    assert_int_equal(lks_context_memory_used(options.context), 0);
    lks_context_close(options.context);
    return status;
}

static void a_snapshot_is_opened_by_id_time_or_branch(void **state)
{
    (void)state;
    lks_error error;
    const struct {
        lks_table_options options;
        uint64_t rows;
    } cases[] = {{{0}, LIVE_ROWS},
                 {{.ref = "main"}, LIVE_ROWS},
                 {{.has_version = true, .version = 1}, ALL_ROWS},
                 {{.as_of = "1970-01-01 00:00:02"}, LIVE_ROWS + 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t count = 0;
        CHECK_OK(count_rows(cases[i].options, 2, "tag = 'x'", &count, &error));
        assert_int_equal(count, cases[i].rows);
    }
    lks_table *table = NULL;
    CHECK_OK(lks_table_open(&table, TABLE_PATH "/metadata/v3.metadata.json", NULL, &error));
    assert_int_equal(lks_table_version(table), 3);
    lks_table_close(table);
}

static void a_catalog_needs_a_url_and_one_name(void **state)
{
    (void)state;
    lks_error error;
    lks_table *table = NULL;
    lks_rest_catalog catalog = {0};
    const lks_table_options options = {.catalog = &catalog};
    CHECK_FAILS(lks_table_open(&table, "a.b", &options, &error), LKS_ERROR_ARGUMENT, "URL");
    CHECK_FAILS(lks_table_open_files(&table, &(const char *){"a.b"}, 1, &options, &error),
                LKS_ERROR_ARGUMENT, "one table");
    catalog.reserved[0] = &catalog;
    assert_int_not_equal(lks_table_open(&table, "a.b", &options, &error), LKS_OK);
    CHECK_CONTAINS(error.message, "lks_rest_catalog");
}

static void a_file_that_is_ruled_out_costs_no_read_of_its_deletes(void **state)
{
    (void)state;
    lks_error error;
    uint64_t count = 0;
    lks_store *store = counting_store_new(NULL, false);
    CHECK_OK(count_rows((lks_table_options){.store = store}, 1, "id = 3", &count, &error));
    assert_int_equal(count, 1);
    assert_int_equal(counted_calls(store, CALL_OPEN, ".puffin"), 0);
    assert_int_equal(counted_calls(store, CALL_OPEN, "0002.parquet"), 0);
    counting_store_reset(store);
    CHECK_OK(count_rows((lks_table_options){.store = store}, 1, "id = 99", &count, &error));
    assert_int_equal(counted_calls(store, CALL_OPEN, "0003-m0.avro"), 0);
    assert_int_equal(counted_calls(store, CALL_OPEN, "snap-3.avro"), 1);
    lks_store_close(store);
}

static void any_allocation_may_fail(void **state)
{
    (void)state;
#ifdef _WIN32
    skip(); /* Avro C is linked in, so its allocations would fail too, and it does not check them */
#endif
    lks_error error;
    long failures = 0;
    for (long nth = 1; allocations_left <= 0; nth++) {
        uint64_t count = 0;
        allocations_left = nth;
        lks_status status = count_rows((lks_table_options){0}, 1, "id != 0", &count, &error);
        if (status == LKS_OK)
            assert_int_equal(count, LIVE_ROWS);
        else
            CHECK_FAILS(status, LKS_ERROR_MEMORY, "memory");
        failures += status != LKS_OK;
    }
    allocations_left = -1;
    assert_true(failures > 50);
}

static void any_read_may_fail(void **state)
{
    (void)state;
    lks_error error;
    lks_store *store = counting_store_new(NULL, false);
    for (size_t nth = 1;; nth++) {
        uint64_t count = 0;
        counting_store_reset(store);
        counting_store_fail(store, nth, LKS_ERROR_IO);
        lks_status status =
            count_rows((lks_table_options){.store = store}, 2, "id != 0", &count, &error);
        assert_int_equal(counted_open_now(store), 0);
        if (!counting_store_has_failed(store)) {
            CHECK_OK(status);
            assert_true(nth > 20);
            break;
        }
        CHECK_FAILS(status, LKS_ERROR_IO, "injected failure");
    }
    lks_store_close(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_is_opened_by_id_time_or_branch),
        cmocka_unit_test(a_catalog_needs_a_url_and_one_name),
        cmocka_unit_test(a_file_that_is_ruled_out_costs_no_read_of_its_deletes),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(any_read_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
