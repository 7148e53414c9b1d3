#include "support/check.h"
#include "support/counting_store.h"
#include "support/orders.h"

#include "base/util.h"
#include "lakesift/filter.h"
#include "lakesift/split.h"

#include <xxhash.h>

static int64_t numbers[ORDER_COUNT], expected[ORDER_COUNT];

static lks_split *split_orders(lks_store *store, const char *where, lks_split_options options,
                               size_t *count, size_t *row_count)
{
    lks_error error;
    lks_split *splits;
    lks_query *query = orders_query(store, 2, 0);
    lks_query_where_text(query, where);
    lks_query_select(query, "id, score AS points, part");
    *row_count = 0;
    CHECK_OK(query_numbers(query, expected, row_count, &error));
    CHECK_OK(lks_query_split(query, &options, &splits, count, &error));
    lks_query_free(query);
    return splits;
}

static void splits_in_turn_give_the_querys_rows_without_listing(void **state)
{
    static const struct {
        const char *where;
        lks_split_options options;
        size_t count;
    } cases[] = {{"TRUE", {.count = 5}, 5},
                 {"TRUE", {.bytes = 1}, ORDER_COUNT / ORDERS_PER_ROW_GROUP},
                 {"TRUE", {0}, 1},
                 {"part > 0 AND id < 30000 AND kind ILIKE 'KIND1'", {.count = 9}, 2},
                 {"part = 7 OR note = NULL", {.count = 3}, 1}};
    lks_table_options options = {.store = counting_store_new(*state, false)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t count, wanted, found = 0;
        lks_split *splits = split_orders(*state, cases[i].where, cases[i].options, &count, &wanted);
        assert_int_equal(count, cases[i].count);
        for (size_t s = 0; s < count; s++) {
            lks_error error;
            lks_query *part;
            size_t before = found;
            CHECK_OK(lks_split_open(&part, splits[s].blob, NULL, 0, &options, &error));
            CHECK_OK(query_numbers(part, numbers, &found, &error));
            assert_in_range(found - before, 0, splits[s].rows);
            assert_in_range(splits[s].bytes, 0, 2 * splits[0].bytes);
            lks_query_free(part);
        }
        assert_int_equal(found, wanted);
        assert_memory_equal(numbers, expected, wanted * sizeof *numbers);
        lks_free(splits);
    }
    assert_int_equal(counted_calls(options.store, CALL_LIST, ""), 0);
    lks_store_close(options.store);
}

static void a_split_reads_only_the_columns_chosen_later(void **state)
{
    lks_error error;
    lks_query *part;
    lks_stats stats;
    size_t count, wanted, found = 0;
    const lks_table_options options = {.store = *state};
    lks_split *splits = split_orders(*state, "part = 2", (lks_split_options){0}, &count, &wanted);
    CHECK_OK(lks_split_open(&part, splits->blob, (const char *[]){"part"}, 1, &options, &error));
    CHECK_OK(query_numbers(part, numbers, &found, &error));
    assert_true(found == ORDERS_PER_PART && numbers[0] == 2);
    lks_query_stats(part, &stats);
    assert_int_equal(stats.pages_read, 0);
    lks_query_free(part);

    CHECK_OK(lks_split_open(&part, splits->blob, (const char *[]){"score"}, 1, &options, &error));
    CHECK_FAILS(query_numbers(part, numbers, &found, &error), LKS_ERROR_QUERY, "no column");
    lks_query_free(part);
    CHECK_FAILS(lks_split_open(&part, splits->blob, NULL, 0, NULL, &error), LKS_ERROR_ARGUMENT,
                "store");
    lks_free(splits);
}

static bool pass(void *argument, const lks_value *values)
{
    (void)argument;
    return values != NULL;
}

static void callbacks_and_operators_refuse_to_be_split(void **state)
{
    lks_error error;
    lks_split *splits;
    size_t count;
    lks_query *query = orders_query(*state, 1, 0);
    lks_query_where(query,
                    &(lks_filter){.kind = LKS_FILTER_CALLBACK,
                                  .callback = {(const char *[]){"id"}, 1, pass, NULL, NULL}});
    CHECK_FAILS(lks_query_split(query, NULL, &splits, &count, &error), LKS_ERROR_QUERY, "callback");
    lks_query_order_by(query, "id");
    CHECK_FAILS(lks_query_split(query, NULL, &splits, &count, &error), LKS_ERROR_QUERY, "orders");
    lks_query_free(query);
}

/* With the checksum made right again, a change may give any rows or any error, but no crash. */
static void a_changed_blob_is_refused_or_harmless(void **state)
{
    lks_error error;
    lks_query *part;
    uint8_t bytes[1024];
    size_t count, wanted;
    lks_table_options options = {.store = *state};
    CHECK_OK(lks_context_open(&options.context, &(lks_context_options){.threads = 1}, &error));
    lks_split *splits = split_orders(*state, "id = 9", (lks_split_options){0}, &count, &wanted);
    const size_t size = splits->blob.size, body = size - sizeof(uint64_t);
    assert_in_range(size, 16, sizeof bytes);
    for (size_t at = 0; at < size; at++) {
        memcpy(bytes, splits->blob.data, size);
        assert_int_equal(lks_split_open(&part, (lks_bytes){bytes, at}, NULL, 0, &options, &error),
                         LKS_ERROR_CORRUPT);
        for (unsigned bit = 0; bit < 8; bit++) {
            memcpy(bytes, splits->blob.data, size);
            bytes[at] ^= 1 << bit;
            const lks_bytes blob = {bytes, size};
            assert_int_equal(lks_split_open(&part, blob, NULL, 0, &options, &error),
                             at / 4 == 1 ? LKS_ERROR_UNSUPPORTED : LKS_ERROR_CORRUPT);
            store_u64(bytes + body, XXH3_64bits(bytes, body));
            char *text = NULL;
            if (lks_split_open(&part, blob, NULL, 0, &options, &error) == LKS_OK)
                (void)lks_query_explain(part, &text, &error);
            lks_free(text);
            lks_query_free(part);
        }
    }
    lks_context_close(options.context);
    lks_free(splits);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_in_turn_give_the_querys_rows_without_listing),
        cmocka_unit_test(a_split_reads_only_the_columns_chosen_later),
        cmocka_unit_test(callbacks_and_operators_refuse_to_be_split),
        cmocka_unit_test(a_changed_blob_is_refused_or_harmless)};
    return cmocka_run_group_tests(tests, orders_set_up, orders_tear_down);
}
