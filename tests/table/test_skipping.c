/* What a query asks of its store: nothing about what it has ruled out. */
#include "lakesift/inspect.h"
#include "support/check.h"
#include "support/counting_store.h"
#include "support/orders.h"
#include "table/table.h"

#include <stdio.h>

#define DECLARED "year:int32, region:string"

static lks_error error;
static int64_t numbers[ORDER_COUNT];

/* Adds "t/year=Y/region=R/f.parquet", each a copy of the orders of one part. */
static int set_up(void **state)
{
    orders_set_up(state);
    lks_table *table;
    table_files chosen;
    arena memory = {0};
    const void *data;
    size_t size;
    CHECK_OK(lks_table_open(&table, "orders", &(lks_table_options){.store = *state}, &error));
    CHECK_OK(table_choose_files(table, &(table_request){0}, &memory, &chosen, &error));
    CHECK_OK(lks_memory_store_get(*state, chosen.files.items[0].path, &data, &size, &error));
    CHECK_OK(lks_memory_store_put(*state, "one.parquet", data, size, NULL, NULL, &error));
    for (int i = 0; i < 9; i++) {
        const char *path =
            arena_format(&memory, "t/year=%d/region=%c/f.parquet", 2023 + i / 3, "abc"[i % 3]);
        CHECK_OK(lks_memory_store_put(*state, path, data, size, NULL, NULL, &error));
    }
    table_files_release(&chosen);
    lks_table_close(table);
    arena_free(&memory);
    return 0;
}

static lks_status count_rows(lks_table *table, const char *where, uint64_t *count, lks_error *cause)
{
    lks_query *query = lks_query_new(table);
    lks_query_where_text(query, where);
    lks_status status = lks_query_count(query, count, cause);
    lks_query_free(query);
    return status;
}

static lks_status open_and_count(lks_store *store, const char *path, const char *types,
                                 const char *where, uint64_t *count)
{
    lks_table *table;
    lks_table_options options = {.store = store, .partition_types = types};
    TRY(lks_table_open(&table, path, &options, &error));
    lks_status status = count_rows(table, where, count, &error);
    lks_table_close(table);
    return status;
}

static void ruled_out_files_are_not_opened(void **state)
{
    static const struct {
        const char *where, *opened; /* a mark for each file, in path order */
        uint64_t rows;
    } cases[] = {
        {"year = 2024 AND id = 7", "...xxx...", 3},
        {"(year = 2023 OR region = 'c') AND id = 7", "xxx..x..x", 5},
        {"NOT (year < 2025 OR region IN ('a') OR id > 0)", ".......xx", 2},
        {"(year = 2023 AND id = 1) OR (region = 'b' AND id = 2)", "xxx.x..x.", 6},
        {"region ILIKE 'B' AND id < 2", ".x..x..x.", 6},
        {"_file LIKE '%2025/region=a/%' AND id = 7", "......x..", 1},
        {"year % 2 = 0 AND upper(region) <> 'B' AND id = 7", "...x.x...", 2},
        {"year = 1999", "x........", 0}, /* for the schema */
    };
    for (size_t run = 0; run < 4 * COUNT_OF(cases); run++) {
        lks_store *store = counting_store_new(*state, run & 1);
        uint64_t count;
        CHECK_OK(
            open_and_count(store, "t", run & 2 ? DECLARED : NULL, cases[run / 4].where, &count));
        char opened[10] = {0};
        for (int i = 0; i < 9; i++) {
            char folder[32];
            (void)snprintf(folder, sizeof folder, "%d/region=%c", 2023 + i / 3, "abc"[i % 3]);
            opened[i] = counted_calls(store, CALL_OPEN, folder) > 0 ? 'x' : '.';
        }
        assert_string_equal(opened, cases[run / 4].opened);
        assert_int_equal(count, cases[run / 4].rows);
        assert_int_equal(counted_open_now(store), 0);
        lks_store_close(store);
    }
}

static void with_declared_types_ruled_out_folders_are_not_listed(void **state)
{
    lks_store *store = counting_store_new(*state, false);
    uint64_t count;
    CHECK_OK(open_and_count(store, "t", DECLARED, "year = 2024 AND region > 'a'", &count));
    assert_int_equal(count, 2 * ORDERS_PER_PART);
    assert_int_equal(counted_calls(store, CALL_LIST, "year="), 3);
    assert_int_equal(counted_calls(store, CALL_LIST, "year=2024"), 3);
    assert_int_equal(counted_calls(store, CALL_LIST, "region=a"), 0);

    CHECK_OK(open_and_count(store, "orders", NULL, "part = 1", &count));
    assert_int_equal(count, ORDERS_PER_PART);
    assert_int_equal(counted_calls(store, CALL_LIST, "part="), 1);
    lks_store_close(store);
}

static void a_remote_store_is_listed_in_few_requests(void **state)
{
    lks_store *store = counting_store_new(*state, true);
    uint64_t count;
    CHECK_OK(open_and_count(store, "t", NULL, "region = 'a'", &count));
    assert_int_equal(counted_calls(store, CALL_LIST, "year="), 0);
    CHECK_OK(open_and_count(store, "t", DECLARED, "year = 2024", &count));
    assert_int_equal(counted_calls(store, CALL_LIST, "year="), 1);
    assert_int_equal(count, 3 * ORDERS_PER_PART);
    lks_store_close(store);
}

static const struct ArrowArray *column_called(const struct ArrowSchema *schema,
                                              const struct ArrowArray *rows, const char *name)
{
    int64_t index = 0;
    while (strcmp(schema->children[index]->name, name) != 0)
        index++;
    return rows->children[index];
}

static int64_t number_at(const struct ArrowArray *column, int64_t row)
{
    return ((const int64_t *)column->buffers[1])[row];
}

static bool text_is(const struct ArrowArray *column, int64_t row, const char *text)
{
    const int32_t *offsets = column->buffers[1];
    size_t size = (size_t)(offsets[row + 1] - offsets[row]);
    return size == strlen(text) &&
           memcmp((const char *)column->buffers[2] + offsets[row], text, size) == 0;
}

/* How many pages of a column, in one row group of one.parquet, the counting store has read from. */
static int pages_touched(lks_store *plain, lks_store *counting, int row_group, const char *column)
{
    lks_table *table;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray rows;
    CHECK_OK(lks_table_open(&table, "one.parquet", &(lks_table_options){.store = plain}, &error));
    CHECK_OK(lks_table_inspect(table, LKS_VIEW_PAGES, NULL, &stream, &error));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    int touched = 0;
    int seen = 0;
    for (; stream.get_next(&stream, &rows) == 0 && rows.release; rows.release(&rows)) {
        for (int64_t i = 0; i < rows.length; i++) {
            if (number_at(column_called(&schema, &rows, "row_group"), i) != row_group ||
                !text_is(column_called(&schema, &rows, "column"), i, column))
                continue;
            seen++;
            touched += counted_read_touches(
                counting, "one.parquet",
                (uint64_t)number_at(column_called(&schema, &rows, "offset"), i),
                (uint64_t)number_at(column_called(&schema, &rows, "size"), i));
        }
    }
    assert_true(seen >= 10);
    schema.release(&schema);
    stream.release(&stream);
    lks_table_close(table);
    return touched;
}

static lks_store *select_scores(lks_store *plain, const char *where, bool uses_page_index)
{
    lks_store *store = counting_store_new(plain, false);
    lks_table *table;
    size_t count = 0;
    CHECK_OK(lks_table_open(&table, "one.parquet", &(lks_table_options){.store = store}, &error));
    lks_query *query = lks_query_new(table);
    lks_query_select(query, "score");
    lks_query_where_text(query, where);
    lks_query_use_stage(query, LKS_STAGE_PAGE_INDEX, uses_page_index);
    CHECK_OK(query_numbers(query, numbers, &count, &error));
    assert_int_equal(count, 1);
    assert_int_equal(numbers[0], order_score(7250));
    lks_query_free(query);
    lks_table_close(table);
    return store;
}

static void ruled_out_row_groups_pages_and_columns_are_not_read(void **state)
{
    lks_store *store = select_scores(*state, "id = 7250", true);
    assert_int_equal(pages_touched(*state, store, 0, "id"), 0);
    assert_int_equal(pages_touched(*state, store, 2, "score"), 0);
    assert_int_equal(pages_touched(*state, store, 1, "note"), 0);
    assert_int_equal(pages_touched(*state, store, 1, "ts"), 0);
    assert_int_equal(pages_touched(*state, store, 1, "id"), 1);
    assert_int_equal(pages_touched(*state, store, 1, "score"), 1);
    lks_store_close(store);

    store = select_scores(*state, "id = 7250", false);
    assert_int_equal(pages_touched(*state, store, 1, "id"), 10);
    lks_store_close(store);
}

static void monotone_expressions_read_one_page(void **state)
{
    static const struct {
        const char *where, *column;
    } cases[] = {
        {"id + 1 = 7251", "id"},
        {"100 - id * 2 = -14400", "id"},
        {"id::double / 8 = 906.25", "id"},
        {"ts + INTERVAL 10 MINUTE = '1970-01-06 01:00'", "ts"},
        {"epoch(ts) = 7250 * 60", "ts"},
        {"date_diff('minute', TIMESTAMP '1970-01-06', ts) = 50", "ts"},
        {"time_bucket(INTERVAL 1 MINUTE, ts) = '1970-01-06 00:50'", "ts"},
    };
    for (size_t run = 0; run < 2 * COUNT_OF(cases); run++) {
        bool uses_page_index = run & 1;
        const char *column = cases[run / 2].column;
        lks_store *store = select_scores(*state, cases[run / 2].where, uses_page_index);
        assert_int_equal(pages_touched(*state, store, 0, column), 0);
        assert_int_equal(pages_touched(*state, store, 1, column), uses_page_index ? 1 : 10);
        assert_int_equal(pages_touched(*state, store, 2, column), 0);
        lks_store_close(store);
    }
}

static void a_filter_that_metadata_proves_reads_no_column(void **state)
{
    lks_store *store = counting_store_new(*state, false);
    uint64_t count;
    CHECK_OK(open_and_count(store, "one.parquet", NULL, "id >= 5000", &count));
    assert_int_equal(count, ORDERS_PER_PART - 5000);
    assert_int_equal(pages_touched(*state, store, 1, "id"), 0);
    lks_store_close(store);
}

static void any_failure_of_the_store_is_reported_and_leaks_nothing(void **state)
{
    for (int run = 0; run < 4; run++) {
        lks_store *store = counting_store_new(*state, run & 1);
        size_t nth = 0;
        do {
            uint64_t count = 0;
            counting_store_fail(store, ++nth, LKS_ERROR_IO);
            lks_status status = open_and_count(store, "t", run & 2 ? DECLARED : NULL,
                                               "year = 2024 AND id = 7", &count);
            if (status == LKS_OK)
                assert_int_equal(count, 3);
            else
                CHECK_FAILS(status, LKS_ERROR_IO, "injected failure");
            assert_int_equal(counted_open_now(store), 0);
        } while (counting_store_has_failed(store));
        assert_true(nth > 8);
        lks_store_close(store);
    }
}

static lks_status count_or_refresh(void *table, size_t index, size_t worker, lks_error *cause)
{
    (void)worker;
    static const char *const filters[] = {"year = 2023", "region = 'b'", "year = 2025",
                                          "region = 'c'"};
    if (index % 5 == 4)
        return lks_table_refresh(table, cause);
    uint64_t count;
    TRY(count_rows(table, filters[index % 5], &count, cause));
    return count == 3 * ORDERS_PER_PART ? LKS_OK : FAIL(cause, LKS_ERROR_CORRUPT, "a wrong count");
}

static void threads_may_explore_and_refresh_one_table(void **state)
{
    lks_table *table;
    lks_context *callers;
    CHECK_OK(lks_context_open(&callers, &(lks_context_options){.threads = 4}, &error));
    lks_table_options options = {.store = *state, .partition_types = DECLARED};
    CHECK_OK(lks_table_open(&table, "t", &options, &error));
    CHECK_OK(parallel_for(callers->threads, 200, 4, count_or_refresh, table, NULL, &error));
    lks_table_close(table);
    lks_context_close(callers);
}

static void an_old_snapshot_is_refreshed_only_when_asked(void **state)
{
    const void *data;
    size_t size;
    CHECK_OK(lks_memory_store_get(*state, "one.parquet", &data, &size, &error));
    CHECK_OK(lks_memory_store_put(*state, "grows/a.parquet", data, size, NULL, NULL, &error));
    lks_table *fixed;
    lks_table *ageing;
    CHECK_OK(lks_table_open(&fixed, "grows", &(lks_table_options){.store = *state}, &error));
    CHECK_OK(lks_table_open(&ageing, "grows",
                            &(lks_table_options){.store = *state, .max_age_ms = 1}, &error));
    CHECK_OK(lks_memory_store_put(*state, "grows/b.parquet", data, size, NULL, NULL, &error));
    for (int64_t end = os_monotonic_nanos() + 2000000; os_monotonic_nanos() < end;)
        continue;
    uint64_t count;
    CHECK_OK(count_rows(fixed, "id = 1", &count, &error));
    assert_int_equal(count, 1);
    CHECK_OK(count_rows(ageing, "id = 1", &count, &error));
    assert_int_equal(count, 2);
    CHECK_OK(lks_table_refresh(fixed, &error));
    CHECK_OK(count_rows(fixed, "id = 1", &count, &error));
    assert_int_equal(count, 2);
    lks_table_close(fixed);
    lks_table_close(ageing);
}

static void a_remote_folder_that_went_before_it_was_listed_is_noticed(void **state)
{
    const void *data;
    size_t size;
    lks_store *store = counting_store_new(*state, true);
    lks_table *table;
    CHECK_OK(lks_memory_store_get(*state, "one.parquet", &data, &size, &error));
    CHECK_OK(lks_memory_store_put(*state, "moved/year=1/f.pq", data, size, NULL, NULL, &error));
    lks_table_options options = {.store = store, .partition_types = DECLARED};
    CHECK_OK(lks_table_open(&table, "moved", &options, &error));
    CHECK_OK(lks_memory_store_put(*state, "moved/year=2/f.pq", data, size, NULL, NULL, &error));
    CHECK_OK(store->operations.remove(store->self, "moved/year=1/f.pq", &error));
    uint64_t count;
    CHECK_OK(count_rows(table, "id = 1", &count, &error));
    assert_int_equal(count, 1);
    lks_table_close(table);
    lks_store_close(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ruled_out_files_are_not_opened),
        cmocka_unit_test(with_declared_types_ruled_out_folders_are_not_listed),
        cmocka_unit_test(a_remote_store_is_listed_in_few_requests),
        cmocka_unit_test(ruled_out_row_groups_pages_and_columns_are_not_read),
        cmocka_unit_test(monotone_expressions_read_one_page),
        cmocka_unit_test(a_filter_that_metadata_proves_reads_no_column),
        cmocka_unit_test(any_failure_of_the_store_is_reported_and_leaks_nothing),
        cmocka_unit_test(threads_may_explore_and_refresh_one_table),
        cmocka_unit_test(a_remote_folder_that_went_before_it_was_listed_is_noticed),
        cmocka_unit_test(an_old_snapshot_is_refreshed_only_when_asked),
    };
    return cmocka_run_group_tests(tests, set_up, orders_tear_down);
}
