#include "support/check.h"
#include "support/orders.h"

#include "base/os.h"
#include "base/util.h"

#include <stdio.h>

static int64_t numbers[ORDER_COUNT];

/* An event loop's wake-ups, and a gate that a store's reads wait at. */
typedef struct event_loop {
    mutex lock;
    condition changed;
    size_t wake_ups;
    bool is_open;
    lks_store_operations inner;
} event_loop;

static event_loop loop;

static void wake(void *argument)
{
    event_loop *self = argument;
    mutex_lock(&self->lock);
    self->wake_ups++;
    condition_broadcast(&self->changed);
    mutex_unlock(&self->lock);
}

static void await_wake_up(void)
{
    mutex_lock(&loop.lock);
    while (loop.wake_ups == 0)
        condition_wait(&loop.changed, &loop.lock);
    size_t wake_ups = loop.wake_ups;
    loop.wake_ups = 0;
    mutex_unlock(&loop.lock);
    assert_int_equal(wake_ups, 1);
}

static void set_gate(bool is_open)
{
    mutex_lock(&loop.lock);
    loop.is_open = is_open;
    condition_broadcast(&loop.changed);
    mutex_unlock(&loop.lock);
}

static void read_at_gate(void *self, void *object, lks_read_request *request)
{
    mutex_lock(&loop.lock);
    while (!loop.is_open)
        condition_wait(&loop.changed, &loop.lock);
    mutex_unlock(&loop.lock);
    loop.inner.read(self, object, request);
}

static lks_store *gated_store(lks_store *inner)
{
    lks_error error;
    void *self;
    lks_store *store;
    lks_store_operations operations = loop.inner = *lks_store_implementation(inner, &self);
    operations.read = read_at_gate;
    operations.destroy = NULL;
    CHECK_OK(lks_store_open(&store, &operations, self, &error));
    loop.wake_ups = 0;
    set_gate(true);
    return store;
}

/* The gate is shut during each try, so a try that read or waited would never return. */
static lks_status poll_numbers(lks_query *query, size_t *count, lks_error *failure)
{
    struct ArrowArrayStream stream;
    set_gate(false);
    lks_status status = lks_query_start(query, &stream, failure);
    while (status == LKS_OK) {
        struct ArrowArray rows;
        bool ready;
        set_gate(false);
        status = lks_stream_try_next(&stream, &rows, &ready, wake, &loop, failure);
        set_gate(true);
        if (status == LKS_OK && !ready)
            await_wake_up();
        else if (status == LKS_OK && rows.release)
            take_numbers(&rows, numbers, count);
        else
            break;
    }
    stream.release(&stream);
    return status;
}

static void batches_come_without_blocking_on_any_number_of_threads(void **state)
{
    lks_store *store = gated_store(*state);
    for (size_t run = 0; run < 8; run++) {
        lks_error error;
        size_t count = 0;
        bool is_sorted = run % 2;
        lks_query *query = orders_query(store, run / 2 % 2 + 1, 0);
        lks_query_batch_rows(query, run < 4 ? 0 : 777);
        lks_query_select(query, "id");
        if (is_sorted)
            lks_query_order_by(query, "ts DESC");
        CHECK_OK(poll_numbers(query, &count, &error));
        assert_int_equal(count, ORDER_COUNT);
        for (size_t row = 0; row < count; row++)
            assert_int_equal(numbers[row], is_sorted ? count - 1 - row : row);
        lks_query_free(query);
    }
    lks_store_close(store);
}

static void a_mistake_in_a_started_query_comes_from_a_try(void **state)
{
    lks_error error;
    size_t count = 0;
    lks_store *store = gated_store(*state);
    lks_query *query = orders_query(store, 1, 0);
    lks_query_select(query, "scor");
    CHECK_FAILS(poll_numbers(query, &count, &error), LKS_ERROR_QUERY, "did you mean \"score\"");
    lks_query_free(query);
    lks_store_close(store);
}

static void a_pending_try_may_be_followed_by_any_other_call(void **state)
{
    for (size_t run = 0; run < 12; run++) {
        lks_error error;
        struct ArrowArrayStream stream;
        struct ArrowArray rows;
        struct ArrowSchema schema;
        bool ready;
        size_t count = 0;
        lks_query *query = orders_query(*state, 2, 0);
        lks_query_where_text(query, "part = 1");
        if (run % 2)
            lks_query_order_by(query, "score");
        CHECK_OK(run % 4 < 2 ? lks_query_start(query, &stream, &error)
                             : lks_query_arrow(query, &stream, &error));
        lks_query_free(query);
        CHECK_OK(lks_stream_try_next(&stream, &rows, &ready, wake, &loop, &error));
        if (ready)
            take_numbers(&rows, numbers, &count);
        if (run < 4) {
            stream.release(&stream);
            continue;
        }
        if (run < 8) {
            assert_int_equal(stream.get_schema(&stream, &schema), 0);
            schema.release(&schema);
        }
        CHECK_OK(stream_numbers(&stream, numbers, &count, &error));
        assert_int_equal(count, ORDERS_PER_PART);
    }
}

static lks_str string_at(const struct ArrowArray *column, int64_t row)
{
    if (column->dictionary)
        return string_at(column->dictionary, ((const int32_t *)column->buffers[1])[row]);
    const int32_t *numbers_there = column->buffers[1];
    const char *bytes = column->buffers[2];
    if (column->n_buffers == 3)
        return (lks_str){bytes + numbers_there[row],
                         (size_t)(numbers_there[row + 1] - numbers_there[row])};
    const int32_t *view = numbers_there + 4 * row;
    if (view[0] <= 12)
        return (lks_str){(const char *)(view + 1), (size_t)view[0]};
    assert_true(view[2] == 0 && view[3] + view[0] <= *(const int64_t *)column->buffers[3]);
    assert_memory_equal(view + 1, bytes + view[3], 4);
    return (lks_str){bytes + view[3], (size_t)view[0]};
}

static void check_string(const struct ArrowArray *column, int64_t row, const char *stem,
                         int64_t number)
{
    char expected[32];
    lks_str actual = string_at(column, row);
    assert_int_equal(actual.size, snprintf(expected, sizeof expected, "%s%d", stem, (int)number));
    assert_memory_equal(actual.data, expected, actual.size);
}

static void check_strings(const struct ArrowArray *rows)
{
    const struct ArrowArray *kinds = rows->children[1];
    for (int64_t row = 0; row < rows->length; row++) {
        int64_t id = ((const int64_t *)rows->children[0]->buffers[1])[row];
        bool has_kind =
            !kinds->null_count || ((const uint8_t *)kinds->buffers[0])[row / 8] >> row % 8 & 1;
        assert_int_equal(has_kind, id % 5 != 4);
        if (has_kind)
            check_string(kinds, row, "kind", id % 5);
        check_string(rows->children[2], row, "note number ", order_score(id));
    }
    assert_true(!kinds->dictionary || kinds->dictionary->length <= 4);
}

static void strings_leave_in_the_layout_asked_for(void **state)
{
    static const char *const formats[] = {"u", "vu", "i"};
    static const char *const filters[] = {"id < 6000", "kind IS NULL AND id < 99", "score < 3"};
    for (size_t run = 0; run < COUNT_OF(formats) * COUNT_OF(filters); run++) {
        lks_error error;
        struct ArrowArrayStream stream;
        struct ArrowSchema schema;
        struct ArrowArray rows;
        lks_query *query = orders_query(*state, 2, 0);
        lks_query_select(query, "id, kind, note");
        lks_query_where_text(query, filters[run / 3]);
        lks_query_string_layout(query, (lks_string_layout)(run % 3));
        CHECK_OK(lks_query_schema(query, &schema, &error));
        assert_string_equal(schema.children[1]->format, formats[run % 3]);
        assert_int_equal(schema.children[1]->dictionary != NULL, run % 3 == LKS_STRINGS_DICTIONARY);
        schema.release(&schema);
        CHECK_OK(lks_query_arrow(query, &stream, &error));
        size_t batches = 0;
        for (; stream.get_next(&stream, &rows) == 0 && rows.release; batches++) {
            check_strings(&rows);
            rows.release(&rows);
        }
        CHECK_OK(lks_stream_error(&stream, &error));
        assert_true(batches > 0);
        stream.release(&stream);
        lks_query_free(query);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_come_without_blocking_on_any_number_of_threads),
        cmocka_unit_test(a_mistake_in_a_started_query_comes_from_a_try),
        cmocka_unit_test(a_pending_try_may_be_followed_by_any_other_call),
        cmocka_unit_test(strings_leave_in_the_layout_asked_for)};
    mutex_init(&loop.lock);
    condition_init(&loop.changed);
    return cmocka_run_group_tests(tests, orders_set_up, orders_tear_down);
}
