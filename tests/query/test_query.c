#include "support/check.h"
#include "support/counting_store.h"
#include "support/orders.h"

#include "query/run.h"

#include <stdlib.h>

static int64_t numbers[ORDER_COUNT];

static size_t read_all(lks_query *query)
{
    lks_error error;
    size_t count = 0;
    CHECK_OK(query_numbers(query, numbers, &count, &error));
    return count;
}

static void a_builders_failure_is_reported_by_every_run(void **state)
{
    lks_error error;
    uint64_t count;
    lks_query *query = orders_query(*state, 1, 0);
    lks_query_where_text(query, "id >");
    lks_query_select(query, NULL);
    CHECK_FAILS(lks_query_count(query, &count, &error), LKS_ERROR_QUERY, "expected");
    CHECK_FAILS(lks_query_count(query, &count, &error), LKS_ERROR_QUERY, "expected");
    lks_query_free(query);

    lks_query_limit(NULL, 1);
    CHECK_FAILS(lks_query_count(NULL, &count, &error), LKS_ERROR_MEMORY, "memory");
}

static void a_stream_outlives_its_query_and_ignores_later_builders(void **state)
{
    lks_error error;
    struct ArrowArrayStream stream;
    size_t count = 0;
    lks_query *query = orders_query(*state, 2, 0);
    lks_query_where_text(query, "id >= 19990");
    lks_query_where_text(query, "id < 20010");
    CHECK_OK(lks_query_start(query, &stream, &error));
    lks_query_where_text(query, "FALSE");
    lks_query_free(query);
    CHECK_OK(stream_numbers(&stream, numbers, &count, &error));
    assert_int_equal(count, 20);
    assert_int_equal(numbers[19], 20009);
}

static bool refuse(void *argument, const lks_stats *stats)
{
    (void)stats;
    ++*(int *)argument;
    return false;
}

static bool dawdle(void *argument, const lks_value *values)
{
    (void)values;
    int64_t until = os_monotonic_nanos() + *(const int64_t *)argument;
    while (os_monotonic_nanos() < until)
        continue;
    return true;
}

static void cancelling_a_deadline_and_progress_stop_a_run(void **state)
{
    lks_error error;
    size_t count = 0;
    struct ArrowArrayStream stream;
    lks_query *query = orders_query(*state, 2, 0);
    CHECK_OK(lks_query_arrow(query, &stream, &error));
    lks_query_cancel(query);
    CHECK_FAILS(stream_numbers(&stream, numbers, &count, &error), LKS_ERROR_CANCELLED, "cancel");
    lks_query_free(query);

    query = orders_query(*state, 2, 0);
    lks_query_timeout(query, 0);
    assert_int_equal(query_numbers(query, numbers, &count, &error), LKS_ERROR_DEADLINE);
    lks_query_free(query);

    int calls = 0;
    int64_t nanos_per_row = 10000;
    const lks_filter slow = {
        .kind = LKS_FILTER_CALLBACK,
        .callback = {(const char *[]){"score"}, 1, dawdle, NULL, &nanos_per_row}};
    query = orders_query(*state, 1, 0);
    lks_query_where(query, &slow);
    lks_query_order_by(query, "note");
    lks_query_on_progress(query, refuse, &calls);
    assert_int_equal(query_numbers(query, numbers, &count, &error), LKS_ERROR_CANCELLED);
    assert_int_equal(calls, 1);
    lks_query_free(query);
}

static void picks_tell_no_row_from_an_error(void **state)
{
    static const struct {
        const char *where;
        lks_pick pick;
        lks_status status;
        int64_t id; /* -1 is no row */
    } cases[] = {{"kind = 'kind3'", LKS_PICK_FIRST, LKS_OK, 3},
                 {"kind = 'kind3'", LKS_PICK_LAST, LKS_OK, ORDER_COUNT - 2},
                 {"score = 7919", LKS_PICK_LAST_OR_NONE, LKS_OK, 1},
                 {"score = 7919", LKS_PICK_SINGLE, LKS_OK, 1},
                 {"score < 2", LKS_PICK_SINGLE_OR_NONE, LKS_ERROR_QUERY, -1},
                 {"score < 0", LKS_PICK_FIRST, LKS_ERROR_NOT_FOUND, -1},
                 {"score < 0", LKS_PICK_LAST, LKS_ERROR_NOT_FOUND, -1},
                 {"score < 0", LKS_PICK_SINGLE, LKS_ERROR_NOT_FOUND, -1},
                 {"score < 0", LKS_PICK_FIRST_OR_NONE, LKS_OK, -1},
                 {"score < 0", LKS_PICK_LAST_OR_NONE, LKS_OK, -1},
                 {"TRUE", 0, LKS_ERROR_ARGUMENT, -1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        lks_error error;
        struct ArrowArrayStream stream;
        size_t count = 0;
        lks_query *query = orders_query(*state, 2, 0);
        lks_query_where_text(query, cases[i].where);
        assert_int_equal(lks_query_pick(query, cases[i].pick, &stream, &error), cases[i].status);
        if (cases[i].status == LKS_OK)
            CHECK_OK(stream_numbers(&stream, numbers, &count, &error));
        assert_int_equal(count, cases[i].id >= 0);
        assert_int_equal(count ? numbers[0] : -1, cases[i].id);
        lks_query_free(query);
    }
}

static void any_and_all_stop_at_the_deciding_row(void **state)
{
    lks_error error;
    lks_stats stats;
    bool answer;
    lks_query *query = orders_query(*state, 1, 0);
    CHECK_OK(lks_query_all_text(query, "id >= ?", &(lks_value){.kind = LKS_VALUE_INT}, 1, &answer,
                                &error));
    assert_true(answer);
    CHECK_OK(lks_query_all_text(query, "kind LIKE 'kind%'", NULL, 0, &answer, &error));
    assert_false(answer);
    lks_query_stats(query, &stats);
    assert_in_range(stats.rows_filtered, 0, ORDERS_PER_PART);

    lks_query_where_text(query, "note LIKE '%7'");
    CHECK_OK(lks_query_any(query, &answer, &error));
    assert_true(answer);
    lks_query_stats(query, &stats);
    assert_in_range(stats.rows_filtered, 1, ORDERS_PER_PART);

    lks_query_limit(query, 5);
    CHECK_FAILS(lks_query_all(query, &(lks_filter){0}, &answer, &error), LKS_ERROR_QUERY, "limit");
    lks_query_free(query);
}

static void an_aggregate_comes_as_a_value(void **state)
{
    lks_error error;
    lks_value *result;
    lks_query *query = orders_query(*state, 3, 0);
    CHECK_OK(lks_query_aggregate(query, "sum(score)", &result, &error));
    assert_int_equal(result->as.integer, (int64_t)ORDER_COUNT * (ORDER_COUNT - 1) / 2);
    lks_free(result);
    CHECK_OK(lks_query_aggregate(query, "max(note)", &result, &error));
    assert_string_equal(result->as.string.data, "note number 9999");
    lks_free(result);
    CHECK_FAILS(lks_query_aggregate(query, "id", &result, &error), LKS_ERROR_QUERY, "aggregate");
    lks_query_where_text(query, "id < 0");
    CHECK_OK(lks_query_aggregate(query, "avg(id)", &result, &error));
    assert_int_equal(result->kind, LKS_VALUE_NULL);
    lks_free(result);
    lks_query_free(query);
}

static void groups_come_in_the_order_of_their_first_rows(void **state)
{
    static const char *const keys[] = {"score", "note", "kind, note, date(ts)"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        lks_query *query = orders_query(*state, 4, 0);
        lks_query_select(query, "sum(id), min(note), count(DISTINCT kind), avg(score)");
        lks_query_group_by(query, keys[i]);
        lks_query_having(query, "max(id) >= 10");
        assert_int_equal(read_all(query), ORDER_COUNT - 10);
        for (int64_t row = 0; row < ORDER_COUNT - 10; row++)
            assert_int_equal(numbers[row], row + 10);
        lks_query_free(query);
    }
}

static void a_sort_gives_the_same_rows_in_memory_spilled_and_limited(void **state)
{
    static const uint64_t settings[][2] = {
        {0, UINT64_MAX}, {4 << 20, UINT64_MAX}, {0, 100}, {4 << 20, 40000}};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        lks_query *query = orders_query(*state, 2, settings[i][0]);
        lks_query_order_by(query, "kind DESC NULLS FIRST, score");
        lks_query_limit(query, settings[i][1]);
        size_t count = read_all(query);
        assert_int_equal(count, MIN(settings[i][1], ORDER_COUNT));
        for (size_t row = 0; row < count; row++) {
            assert_int_equal(numbers[row] % 5, 4 - row / (ORDER_COUNT / 5));
            assert_int_equal(order_score(numbers[row]) / 5, row % (ORDER_COUNT / 5));
        }
        lks_query_free(query);
    }
}

static void a_failing_store_gives_an_error_and_leaves_nothing_open(void **state)
{
    static const char *const orders[] = {"ts DESC", "count(*)"};
    lks_store *store = counting_store_new(*state, false);
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        for (size_t nth = 1, failed = true; failed; nth++) {
            lks_error error;
            size_t count = 0;
            counting_store_reset(store);
            lks_query *query = orders_query(store, 2, 0);
            lks_query_where_text(query, "part = 2 AND id > 52000");
            lks_query_select(query, i ? "max(id)" : "id, note");
            lks_query_order_by(query, orders[i]);
            lks_query_limit(query, 1);
            counting_store_fail(store, nth, LKS_ERROR_IO);
            lks_status status = query_numbers(query, numbers, &count, &error);
            failed = counting_store_has_failed(store);
            if (status == LKS_OK)
                assert_true(count == 1 && numbers[0] == ORDER_COUNT - 1);
            else
                CHECK_FAILS(status, LKS_ERROR_IO, "injected failure");
            lks_query_free(query);
            assert_int_equal(counted_open_now(store), 0);
        }
    }
    lks_store_close(store);
}

static void any_budget_gives_the_rows_or_its_own_error(void **state)
{
    for (uint64_t budget = 64 << 10; budget < 16 << 20; budget += budget / 2) {
        lks_error error;
        size_t count = 0;
        lks_query *query = orders_query(*state, 2, budget);
        lks_query_where_text(query, "part = 0");
        lks_query_select(query, "min(id), max(kind), count(DISTINCT score)");
        lks_query_group_by(query, "note");
        lks_status status = query_numbers(query, numbers, &count, &error);
        if (status != LKS_OK)
            CHECK_FAILS(status, LKS_ERROR_BUDGET, "memory limit");
        else
            assert_true(count == ORDERS_PER_PART && numbers[count - 1] == ORDERS_PER_PART - 1);
        lks_query_free(query);
    }
}

static void a_run_gives_wanted_columns_of_one_row_group_and_their_file(void **state)
{
    lks_error error;
    const wanted_column columns[] = {{.name = "ID"},
                                     {.name = "colour", .allow_missing = true},
                                     {.name = "kind", .collation = lks_collation_ignore_case()}};
    run_options options = {columns, COUNT_OF(columns), .one_row_group = true, .row_group = 5};
    lks_query *query = orders_query(*state, 2, 0);
    lks_query_where_text(query, "kind = 'KIND1'");
    query_run *run;
    CHECK_OK(query_run_open(&run, query, &options, &error));
    assert_int_equal(query_run_schema(run)->children[1].type, TYPE_NULL);
    batch rows;
    CHECK_OK(query_run_next(run, &rows, &error));
    assert_int_equal(vector_get(&rows.columns[0], 0).integer, 5 * ORDERS_PER_ROW_GROUP + 1);
    assert_int_equal(rows.columns[1].null_count, rows.row_count);
    CHECK_CONTAINS(query_run_file(run), "orders/part=1/");
    batch_free(&rows);
    query_run_close(run);

    options.row_group = ORDER_COUNT / ORDERS_PER_ROW_GROUP;
    CHECK_FAILS(query_run_open(&run, query, &options, &error), LKS_ERROR_NOT_FOUND, "it has 12");
    lks_query_free(query);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_builders_failure_is_reported_by_every_run),
        cmocka_unit_test(a_stream_outlives_its_query_and_ignores_later_builders),
        cmocka_unit_test(cancelling_a_deadline_and_progress_stop_a_run),
        cmocka_unit_test(picks_tell_no_row_from_an_error),
        cmocka_unit_test(any_and_all_stop_at_the_deciding_row),
        cmocka_unit_test(an_aggregate_comes_as_a_value),
        cmocka_unit_test(groups_come_in_the_order_of_their_first_rows),
        cmocka_unit_test(a_sort_gives_the_same_rows_in_memory_spilled_and_limited),
        cmocka_unit_test(a_failing_store_gives_an_error_and_leaves_nothing_open),
        cmocka_unit_test(any_budget_gives_the_rows_or_its_own_error),
        cmocka_unit_test(a_run_gives_wanted_columns_of_one_row_group_and_their_file)};
    return cmocka_run_group_tests(tests, orders_set_up, orders_tear_down);
}
