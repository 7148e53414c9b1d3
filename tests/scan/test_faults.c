/* Fails the Nth allocation, or the Nth call to the store, for every N. The linker sends the
 * library's allocations here; under AddressSanitizer a leak fails the test too. */
#include "lakesift/query.h"
#include "support/check.h"
#include "support/counting_store.h"
#include "support/failing_malloc.h"
#include "support/scratch.h"

#include <stdio.h>

typedef struct question {
    const char *where, *select, *group_by, *order_by;
    int64_t rows;
} question;

/* Each of the two files has the ids 0 to 119. */
static const question questions[] = {
    {"part = 2 AND id BETWEEN 30 AND 70 AND (text IN ('a', 'été') OR text IS NULL OR id > 0)", NULL,
     NULL, NULL, 41},
    {"text = 'no such text' OR id = 3", "id, who.city, _file", NULL, "part DESC", 2},
    {"id < 100", "part, count(*), max(text), sum(money)", "part", NULL, 2},
};

static lks_status count_streamed(lks_query *query, int64_t *rows, lks_error *error)
{
    struct ArrowArrayStream stream;
    lks_status status = lks_query_arrow(query, &stream, error);
    if (status != LKS_OK)
        return status;
    struct ArrowArray batch;
    int code;
    while ((code = stream.get_next(&stream, &batch)) == 0 && batch.release) {
        *rows += batch.length;
        batch.release(&batch);
    }
    status = code ? lks_stream_error(&stream, error) : LKS_OK;
    stream.release(&stream);
    return status;
}

/* The answer is right, or else an error; and nothing stays charged to the budget. */
static lks_status ask(lks_store *store, size_t threads, const question *asked, lks_error *error)
{
    lks_table_options options = {.store = store};
    lks_table *table = NULL;
    int64_t rows = 0;
    lks_status status = lks_context_open(
        &options.context, &(lks_context_options){.threads = threads, .memory_limit = 1 << 28},
        error);
    if (status != LKS_OK)
        return status;
    status = lks_table_open(&table, "table", &options, error);
    if (status == LKS_OK) {
        lks_query *query = lks_query_new(table);
        /* A stored index that cannot be read is rightly passed over. */
        lks_query_use_stage(query, LKS_STAGE_VALUE_INDEX, false);
        lks_query_where_text(query, asked->where);
        if (asked->select)
            lks_query_select(query, asked->select);
        if (asked->group_by)
            lks_query_group_by(query, asked->group_by);
        if (asked->order_by)
            lks_query_order_by(query, asked->order_by);
        status = count_streamed(query, &rows, error);
        lks_query_free(query);
        lks_table_close(table);
    }
    assert_true(status != LKS_OK || rows == asked->rows);
    assert_int_equal(lks_context_memory_used(options.context), 0);
    lks_context_close(options.context);
    return status;
}

static int set_up(void **state)
{
    static char bytes[1 << 16];
    FILE *file = fopen(SAMPLE_PATH, "rb");
    assert_non_null(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    assert_int_equal(fclose(file), 0);
    lks_store *store;
    lks_error error;
    CHECK_OK(lks_store_open_memory(&store, &error));
    store_put(store, "table/part=1/data.parquet", bytes, size);
    store_put(store, "table/part=2/data.parquet", bytes, size);
    *state = store;
    return 0;
}

static int tear_down(void **state)
{
    lks_store_close(*state);
    return 0;
}

static void any_allocation_may_fail(void **state)
{
    lks_error error;
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
        long failures = 0;
        for (long nth = 1; allocations_left <= 0; nth++) {
            allocations_left = nth;
            lks_status status = ask(*state, 1 + i % 2, &questions[i], &error);
            if (status != LKS_OK)
                CHECK_FAILS(status, LKS_ERROR_MEMORY, "memory");
            failures += status != LKS_OK;
        }
        allocations_left = -1;
        assert_true(failures > 50);
    }
}

static void fail_each_call(lks_store *inner, bool is_remote, const question *asked)
{
    lks_error error;
    enum { PROBING_CALLS = 8 };
    lks_store *store = counting_store_new(inner, is_remote);
    for (size_t nth = 1;; nth++) {
        counting_store_reset(store);
        counting_store_fail(store, nth, LKS_ERROR_IO);
        lks_status status = ask(store, 2, asked, &error);
        assert_int_equal(counted_open_now(store), 0);
        if (!counting_store_has_failed(store)) {
            CHECK_OK(status);
            assert_true(nth > 3);
            break;
        }
        /* A remote folder is probed for a Delta log while it is listed, and the listing decides. */
        if (is_remote && status == LKS_OK && nth <= PROBING_CALLS)
            continue;
        CHECK_FAILS(status, LKS_ERROR_IO, "injected failure");
        CHECK_CONTAINS(error.message, "table");
    }
    lks_store_close(store);
}

static void any_read_may_fail(void **state)
{
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
        fail_each_call(*state, false, &questions[i]);
        fail_each_call(*state, true, &questions[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(any_read_may_fail),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
