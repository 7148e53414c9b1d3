/* Opening and refreshing stop when they are told to, however slow the store is. */
#include "base/os.h"
#include "support/check.h"
#include "support/orders.h"
#include "table/table.h"

enum { AMPLE_MS = 600000 };

static lks_error error;

/* A memory store whose listings can be held up. */
static struct {
    const lks_store_operations *inner;
    atomic_bool is_held;
    atomic_int listings, milliseconds_each;
} slow;

static void pause_for(int64_t milliseconds)
{
    mutex lock;
    condition never;
    mutex_init(&lock);
    condition_init(&never);
    mutex_lock(&lock);
    for (int64_t end = os_monotonic_nanos() + milliseconds * 1000000; os_monotonic_nanos() < end;)
        condition_wait_for(&never, &lock, 1);
    mutex_unlock(&lock);
    condition_destroy(&never);
    mutex_destroy(&lock);
}

static lks_status list_slowly(void *self, const lks_list_request *request, lks_error *cause)
{
    slow.listings++;
    pause_for(slow.milliseconds_each);
    while (slow.is_held)
        pause_for(1);
    return slow.inner->list(self, request, cause);
}

static lks_status open_slow(lks_store *inner, lks_table_options options, lks_table **table)
{
    void *self;
    slow.inner = lks_store_implementation(inner, &self);
    lks_store_operations operations = *slow.inner;
    operations.list = list_slowly;
    operations.destroy = NULL;
    slow.listings = 0;
    CHECK_OK(lks_store_open(&options.store, &operations, self, &error));
    lks_status status = lks_table_open(table, "orders", &options, &error);
    lks_store_close(options.store);
    return status;
}

static lks_status count_within(lks_table *table, uint64_t milliseconds)
{
    lks_query *query = lks_query_new(table);
    uint64_t count = 0;
    lks_query_timeout(query, milliseconds);
    lks_status status = lks_query_count(query, &count, &error);
    lks_query_free(query);
    assert_true(status != LKS_OK || count == ORDER_COUNT);
    return status;
}

static void a_deadline_ends_a_refresh_and_leaves_the_table_whole(void **state)
{
    lks_table *table;
    slow.milliseconds_each = 0;
    CHECK_OK(open_slow(*state, (lks_table_options){.max_age_ms = 1}, &table));
    assert_true(slow.listings > 1);
    pause_for(2);
    slow.listings = 0;
    slow.milliseconds_each = 30;
    CHECK_FAILS(count_within(table, 20), LKS_ERROR_DEADLINE, "deadline");
    assert_true(slow.listings <= 1);
    slow.milliseconds_each = 0;
    CHECK_OK(count_within(table, AMPLE_MS));
    lks_table_close(table);
}

static void *refresh(void *table)
{
    return lks_table_refresh(table, NULL) == LKS_OK ? table : NULL;
}

static void a_deadline_ends_the_wait_for_another_thread(void **state)
{
    lks_table *table;
    thread other;
    slow.milliseconds_each = 0;
    CHECK_OK(open_slow(*state, (lks_table_options){.max_age_ms = 1}, &table));
    pause_for(2);
    slow.listings = 0;
    slow.is_held = true;
    assert_true(thread_start(&other, refresh, table));
    while (slow.listings == 0)
        pause_for(1);
    lks_status status = count_within(table, 10);
    slow.is_held = false;
    thread_join(other);
    CHECK_FAILS(status, LKS_ERROR_DEADLINE, "deadline");
    CHECK_OK(count_within(table, AMPLE_MS));
    lks_table_close(table);
}

/* A pause of the machine's may bring a report before the first listing. */
static bool go_on_if(void *may_go_on, const lks_stats *stats)
{
    return *(const bool *)may_go_on || stats->requests == 0 || slow.listings == 0;
}

static void the_callback_cancels_opening_and_refreshing(void **state)
{
    lks_table *table;
    bool may_go_on = false;
    lks_table_options options = {.on_progress = go_on_if, .progress_argument = &may_go_on};
    slow.milliseconds_each = 60;
    CHECK_FAILS(open_slow(*state, options, &table), LKS_ERROR_CANCELLED, "orders: ");
    assert_null(table);
    assert_int_equal(slow.listings, 1);

    may_go_on = true;
    CHECK_OK(open_slow(*state, options, &table));
    may_go_on = false;
    CHECK_FAILS(lks_table_refresh(table, &error), LKS_ERROR_CANCELLED, "cancelled");
    CHECK_OK(count_within(table, AMPLE_MS));
    lks_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deadline_ends_a_refresh_and_leaves_the_table_whole),
        cmocka_unit_test(a_deadline_ends_the_wait_for_another_thread),
        cmocka_unit_test(the_callback_cancels_opening_and_refreshing)};
    return cmocka_run_group_tests(tests, orders_set_up, orders_tear_down);
}
