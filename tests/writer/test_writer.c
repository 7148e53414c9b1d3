/* The writer's promises, against stores that fail or are looked at between any two steps. */
#include "support/check.h"
#include "support/counting_store.h"

#include "column/arrow/export.h"
#include "lakesift/query.h"
#include "store/store.h"
#include "writer/writer.h"

enum { OLD_ROWS = 10, NEW_ROWS = 25 };

static field columns[] = {{.name = "id", .type = TYPE_INT64},
                          {.name = "k", .type = TYPE_INT32, .nullable = true},
                          {.name = "text", .type = TYPE_STRING, .nullable = true}};
static const field schema = {
    .name = "", .type = TYPE_STRUCT, .children = columns, .child_count = 3};
static const char *const keys[] = {"k"};

typedef struct target {
    const char *path;
    size_t key_count;
    lks_write_mode mode;
} target;

static const target targets[] = {{"t.parquet", 0, LKS_WRITE_OVERWRITE},
                                 {"t/", 0, LKS_WRITE_OVERWRITE},
                                 {"t/", 0, LKS_WRITE_APPEND},
                                 {"t", 1, LKS_WRITE_OVERWRITE},
                                 {"t", 1, LKS_WRITE_APPEND}};

static uint64_t rows_afterwards(const target *where)
{
    return NEW_ROWS + (where->mode == LKS_WRITE_APPEND ? OLD_ROWS : 0);
}

static batch make_rows(lks_context *context, size_t count, size_t partitions)
{
    lks_error error;
    batch rows;
    CHECK_OK(batch_init(&rows, columns, COUNT_OF(columns), context, &error));
    for (size_t row = 0; row < count; row++) {
        lks_bytes text = {(const uint8_t *)"abcdefghijklmnopqrstuvwxyz", row % 27};
        value cells[] = {{.kind = VALUE_INTEGER, .integer = row},
                         {.kind = VALUE_INTEGER, .integer = row % partitions},
                         {.kind = row % 5 ? VALUE_BYTES : VALUE_NULL, .bytes = text}};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            CHECK_OK(vector_append_repeated(&rows.columns[i], &cells[i], 1, &error));
    }
    rows.row_count = count;
    return rows;
}

static lks_status write_with(const char *path, const lks_write_options *options, const batch *rows,
                             lks_error *error)
{
    lks_writer *writer;
    TRY(writer_open(&writer, path, &schema, options, error));
    lks_status status = writer_write_batch(writer, rows, error);
    if (status == LKS_OK)
        status = lks_writer_finish(writer, error);
    lks_writer_close(writer);
    return status;
}

static lks_status write_rows(lks_context *context, lks_store *store, const target *where,
                             size_t count, lks_error *error)
{
    lks_write_options options = {.context = context,
                                 .store = store,
                                 .mode = where->mode,
                                 .partition_by = keys,
                                 .partition_by_count = where->key_count,
                                 .row_group_rows = 4};
    batch rows = make_rows(context, count, 3);
    lks_status status = write_with(where->path, &options, &rows, error);
    batch_free(&rows);
    return status;
}

/* UINT64_MAX if the table cannot be read. */
static uint64_t count_rows(lks_store *store, const char *path, const char *filter)
{
    lks_table *table;
    if (lks_table_open(&table, path, &(lks_table_options){.store = store}, NULL) != LKS_OK)
        return UINT64_MAX;
    lks_query *query = lks_query_new(table);
    if (filter)
        lks_query_where_text(query, filter);
    uint64_t count;
    lks_status status = lks_query_count(query, &count, NULL);
    lks_query_free(query);
    lks_table_close(table);
    return status == LKS_OK ? count : UINT64_MAX;
}

static lks_store *new_store(void)
{
    lks_error error;
    lks_store *store;
    CHECK_OK(lks_store_open_memory(&store, &error));
    return store;
}

static lks_store *store_with_old_rows(lks_context *context, const target *where)
{
    lks_error error;
    lks_store *store = new_store();
    CHECK_OK(write_rows(context, store, where, OLD_ROWS, &error));
    return store;
}

static lks_status count_object(void *count, const char *name, const lks_object_info *info,
                               lks_error *error)
{
    (void)name, (void)info, (void)error;
    ++*(size_t *)count;
    return LKS_OK;
}

static size_t count_objects(lks_store *store)
{
    lks_error error;
    size_t count = 0;
    lks_list_request request = {
        .folder = "", .recursive = true, .on_entry = count_object, .argument = &count};
    CHECK_OK(store_list(store, &request, NULL, &error));
    return count;
}

/* Returns false once the write needs fewer calls than `nth`. */
static bool fail_one_call(lks_context *context, const target *where, size_t nth)
{
    lks_store *inner = store_with_old_rows(context, where);
    size_t objects = count_objects(inner);
    lks_store *store = counting_store_new(inner, false);
    counting_store_fail(store, nth, LKS_ERROR_IO);
    lks_error error;
    lks_status status = write_rows(context, store, where, NEW_ROWS, &error);
    if (status != LKS_OK)
        CHECK_CONTAINS(error.message, "injected failure");
    if (status == LKS_OK || strstr(error.message, "are committed")) {
        assert_int_equal(count_rows(inner, where->path, NULL), rows_afterwards(where));
    } else {
        assert_int_equal(count_rows(inner, where->path, NULL), OLD_ROWS);
        assert_int_equal(count_objects(inner), objects);
    }
    assert_int_equal(counted_open_now(store), 0);
    bool has_failed = counting_store_has_failed(store);
    lks_store_close(store);
    lks_store_close(inner);
    return has_failed;
}

static void a_failure_of_any_call_leaves_the_table_whole(void **state)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        size_t nth = 1;
        while (fail_one_call(*state, &targets[i], nth))
            nth++;
        assert_true(nth > 4);
    }
}

/* A store's operations get no argument but the wrapped store's own. */
static struct {
    mutex lock;
    lks_store *inner;
    const target *where;
    size_t steps, mixtures;
} onlooker;

static lks_status look(lks_status status)
{
    uint64_t count = count_rows(onlooker.inner, onlooker.where->path, NULL);
    onlooker.steps++;
    onlooker.mixtures += count != OLD_ROWS && count != rows_afterwards(onlooker.where);
    mutex_unlock(&onlooker.lock);
    return status;
}

static lks_status publish_and_look(void *self, void *upload, bool replace, lks_error *error)
{
    mutex_lock(&onlooker.lock);
    return look(onlooker.inner->operations.publish(self, upload, replace, error));
}

static lks_status remove_and_look(void *self, const char *path, lks_error *error)
{
    mutex_lock(&onlooker.lock);
    return look(onlooker.inner->operations.remove(self, path, error));
}

static void a_kill_after_any_step_would_leave_the_old_rows_or_the_new(void **state)
{
    lks_error error;
    mutex_init(&onlooker.lock);
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        onlooker.where = &targets[i];
        onlooker.inner = store_with_old_rows(*state, &targets[i]);
        lks_store_operations operations = onlooker.inner->operations;
        operations.publish = publish_and_look;
        operations.remove = remove_and_look;
        operations.destroy = NULL;
        lks_store *store;
        CHECK_OK(lks_store_open(&store, &operations, onlooker.inner->self, &error));
        CHECK_OK(write_rows(*state, store, &targets[i], NEW_ROWS, &error));
        lks_store_close(store);
        lks_store_close(onlooker.inner);
    }
    mutex_destroy(&onlooker.lock);
    assert_true(onlooker.steps > 20);
    assert_int_equal(onlooker.mixtures, 0);
}

/* These two make a store treat `_LAKESIFT` as `_lakesift`, and `k=1` as a spelling of `k=0`. */
static lks_status stat_any_case(void *self, const char *path, lks_object_info *info,
                                lks_error *error)
{
    return onlooker.inner->operations.stat(self, strstr(path, "_LAKESIFT") ? "t/_lakesift" : path,
                                           info, error);
}

static lks_status create_any_case(void *self, const char *path, void **upload, lks_error *error)
{
    char merged[256] = {0};
    memcpy(merged, path, MIN(strlen(path), sizeof merged - 1));
    if (strncmp(merged, "t/k=1/", 6) == 0)
        merged[4] = '0';
    return onlooker.inner->operations.create(self, merged, upload, error);
}

static void partitions_that_the_file_system_merges_are_refused(void **state)
{
    lks_error error;
    const target where = {"t", 1, LKS_WRITE_OVERWRITE};
    for (int merges = 0; merges <= 1; merges++) {
        onlooker.inner = new_store();
        lks_store_operations operations = onlooker.inner->operations;
        operations.stat = stat_any_case;
        operations.create = merges ? create_any_case : operations.create;
        operations.destroy = NULL;
        lks_store *store;
        CHECK_OK(lks_store_open(&store, &operations, onlooker.inner->self, &error));
        if (merges)
            CHECK_FAILS(write_rows(*state, store, &where, NEW_ROWS, &error), LKS_ERROR_UNSUPPORTED,
                        "cannot tell k=1");
        else
            CHECK_OK(write_rows(*state, store, &where, NEW_ROWS, &error));
        lks_store_close(store);
        lks_store_close(onlooker.inner);
    }
}

static void ten_thousand_partitions_fit_a_small_budget(void **state)
{
    lks_error error;
    lks_write_options options = {
        .store = new_store(), .partition_by = keys, .partition_by_count = 1, .compression = "none"};
    CHECK_OK(lks_context_open(&options.context, &(lks_context_options){.memory_limit = 16 * MIB},
                              &error));
    batch rows = make_rows(*state, 10000, 10000);
    CHECK_OK(write_with("t", &options, &rows, &error));
    assert_int_equal(lks_context_memory_used(options.context), 0);
    assert_int_equal(count_objects(options.store), 10000 + 1);
    assert_int_equal(count_rows(options.store, "t", "k = 9876 AND id = 9876"), 1);
    batch_free(&rows);
    lks_store_close(options.store);
    lks_context_close(options.context);
}

static void any_budget_gives_the_rows_or_a_clean_failure(void **state)
{
    batch rows = make_rows(*state, 20000, 3);
    size_t failures = 0;
    lks_error error;
    lks_status status = LKS_OK;
    for (size_t limit = 1000; limit < 8 * MIB; limit *= 3) {
        lks_write_options options = {.store = new_store(), .bloom = keys, .bloom_count = 1};
        CHECK_OK(lks_context_open(&options.context, &(lks_context_options){.memory_limit = limit},
                                  &error));
        status = write_with("t", &options, &rows, &error);
        assert_true(status == LKS_OK || status == LKS_ERROR_BUDGET);
        assert_int_equal(count_rows(options.store, "t", "text IS NULL"),
                         status == LKS_OK ? 4000 : UINT64_MAX);
        assert_int_equal(lks_context_memory_used(options.context), 0);
        failures += status != LKS_OK;
        lks_store_close(options.store);
        lks_context_close(options.context);
    }
    assert_true(failures > 0 && status == LKS_OK);
    batch_free(&rows);
}

static lks_bytes write_arrow_on(size_t threads, lks_store *store, const char *path)
{
    lks_error error;
    lks_write_options options = {.store = store, .row_group_rows = 70000, .sorted_by = "id"};
    lks_context_options settings = {.threads = threads, .portable_kernels = threads == 1};
    CHECK_OK(lks_context_open(&options.context, &settings, &error));
    struct ArrowSchema exported;
    CHECK_OK(arrow_export_schema(&schema, &exported, &error));
    lks_writer *writer;
    CHECK_OK(lks_writer_open(&writer, path, &exported, &options, &error));
    exported.release(&exported);
    for (size_t count = 1; count <= 200000; count *= 20) {
        batch rows = make_rows(options.context, count, 7);
        struct ArrowArray array;
        CHECK_OK(arrow_export_batch(&rows, &array, &error));
        CHECK_OK(lks_writer_write(writer, &array, &error));
        assert_null(array.release);
    }
    CHECK_OK(lks_writer_finish(writer, &error));
    CHECK_FAILS(lks_writer_commit(writer, &error), LKS_ERROR_ARGUMENT, "has finished");
    lks_writer_close(writer);
    lks_context_close(options.context);
    const void *data;
    size_t size;
    CHECK_OK(lks_memory_store_get(store, path, &data, &size, &error));
    return (lks_bytes){data, size};
}

static void the_bytes_are_the_same_on_any_threads_and_kernels(void **state)
{
    (void)state;
    lks_store *store = new_store();
    lks_bytes one = write_arrow_on(1, store, "one");
    lks_bytes four = write_arrow_on(4, store, "four");
    assert_int_equal(one.size, four.size);
    assert_memory_equal(one.data, four.data, one.size);
    assert_int_equal(count_rows(store, "four", "id = 0"), 5);
    lks_store_close(store);
}

static bool refuse(void *argument, const lks_write_stats *stats)
{
    (void)argument, (void)stats;
    return false;
}

static void a_failure_is_final_and_publishes_nothing(void **state)
{
    lks_error error;
    lks_write_options options = {.context = *state, .store = new_store(), .on_progress = refuse};
    batch rows = make_rows(*state, 10, 3);
    CHECK_FAILS(write_with("t", &options, &rows, &error), LKS_ERROR_CANCELLED, "cancelled");

    options.on_progress = NULL;
    vector_clear(&rows.columns[0]);
    CHECK_OK(vector_append_nulls(&rows.columns[0], rows.row_count, &error));
    lks_writer *writer;
    CHECK_OK(writer_open(&writer, "t/", &schema, &options, &error));
    CHECK_FAILS(writer_write_batch(writer, &rows, &error), LKS_ERROR_SCHEMA, "is not nullable");
    CHECK_FAILS(lks_writer_commit(writer, &error), LKS_ERROR_SCHEMA, "\"id\" is not nullable");
    CHECK_FAILS(lks_writer_finish(writer, &error), LKS_ERROR_SCHEMA, "\"id\" is not nullable");
    lks_writer_close(writer);
    assert_int_equal(count_objects(options.store), 0);
    batch_free(&rows);
    lks_store_close(options.store);
}

static int open_context(void **state)
{
    return lks_context_open((lks_context **)state, &(lks_context_options){.threads = 3}, NULL);
}

static int close_context(void **state)
{
    lks_context_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failure_of_any_call_leaves_the_table_whole),
        cmocka_unit_test(a_kill_after_any_step_would_leave_the_old_rows_or_the_new),
        cmocka_unit_test(partitions_that_the_file_system_merges_are_refused),
        cmocka_unit_test(ten_thousand_partitions_fit_a_small_budget),
        cmocka_unit_test(any_budget_gives_the_rows_or_a_clean_failure),
        cmocka_unit_test(the_bytes_are_the_same_on_any_threads_and_kernels),
        cmocka_unit_test(a_failure_is_final_and_publishes_nothing),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
