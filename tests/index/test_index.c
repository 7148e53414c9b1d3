/* Built filters and indexes through the public calls, on four files of 1,000 rows. `n` runs from 0
 * to 3,999 in steps that skip across the files, and `name` is "item<n>", every other one in
 * capitals.
 */
#include "index/identity.h"
#include "lakesift/index.h"
#include "lakesift/query.h"
#include "support/check.h"
#include "support/counting_store.h"
#include "writer/writer.h"

#include <stdio.h>

enum { FILES = 4, ROWS = 1000, THREADS = 4 };

typedef struct fixture {
    lks_store *store;
    lks_table *table;
} fixture;

static void write_file(lks_store *store, int file)
{
    field columns[] = {{.name = "n", .type = TYPE_INT64}, {.name = "name", .type = TYPE_STRING}};
    field schema = {"", TYPE_STRUCT, .children = columns, .child_count = 2};
    char text[32];
    lks_writer *writer;
    lks_error error;
    batch rows;
    (void)snprintf(text, sizeof text, "t/%d.parquet", file);
    lks_write_options options = {.store = store, .page_rows = 100, .mode = LKS_WRITE_OVERWRITE};
    CHECK_OK(writer_open(&writer, text, &schema, &options, &error));
    CHECK_OK(batch_init(&rows, columns, 2, writer_context(writer), &error));
    for (; rows.row_count < ROWS; rows.row_count++) {
        int n = (int)rows.row_count * FILES + file;
        int size = snprintf(text, sizeof text, "%s%d", n % 2 ? "ITEM" : "item", n);
        value cells[] = {{VALUE_INTEGER, .integer = n},
                         {VALUE_BYTES, .bytes = {(const uint8_t *)text, (size_t)size}}};
        for (size_t i = 0; i < 2; i++)
            CHECK_OK(vector_append_repeated(&rows.columns[i], &cells[i], 1, &error));
    }
    CHECK_OK(writer_write_batch(writer, &rows, &error));
    batch_free(&rows);
    CHECK_OK(lks_writer_finish(writer, &error));
    lks_writer_close(writer);
}

static int set_up(void **state)
{
    static fixture shared_state;
    lks_store *memory;
    lks_error error;
    CHECK_OK(lks_store_open_memory(&memory, &error));
    shared_state.store = counting_store_new(memory, false);
    lks_store_close(memory);
    for (int file = 0; file < FILES; file++)
        write_file(shared_state.store, file);
    CHECK_OK(lks_table_open(&shared_state.table, "t",
                            &(lks_table_options){.store = shared_state.store}, &error));
    *state = &shared_state;
    return 0;
}

static int tear_down(void **state)
{
    fixture *given = *state;
    lks_table_close(given->table);
    lks_store_close(given->store);
    return 0;
}

static lks_status try_count(lks_table *table, const lks_filter *filter, uint64_t *count,
                            lks_stats *stats, lks_error *error)
{
    lks_query *query = lks_query_new(table);
    lks_query_where(query, filter);
    lks_status status = lks_query_count(query, count, error);
    lks_query_stats(query, stats);
    lks_query_free(query);
    return status;
}

/* Frees the filter. */
static lks_stats check_count(lks_table *table, lks_filter *filter, uint64_t expected)
{
    uint64_t count;
    lks_stats stats;
    lks_error error;
    CHECK_OK(try_count(table, filter, &count, &stats, &error));
    lks_filter_free(filter);
    assert_int_equal(count, expected);
    return stats;
}

#define INT(number) (&(lks_value){LKS_VALUE_INT, .as.integer = (number)})
#define TEXT(text) (&(lks_value){LKS_VALUE_STRING, .as.string = {(text), sizeof(text) - 1}})

static void built_filters_mean_what_their_text_does(void **state)
{
    lks_table *table = ((fixture *)*state)->table;
    check_count(table, lks_filter_between("N", INT(10), TEXT("19")), 10);
    check_count(table, lks_filter_in("n", (lks_value[]){*INT(1), *INT(-1)}, 2), 1);
    check_count(table, lks_filter_not(lks_filter_is_null("n")), 4000);
    check_count(table, lks_filter_like("name", "item_"), 5);
    check_count(table, lks_filter_starts_with("name", "item_"), 0);
    check_count(table, lks_filter_ignore_case(lks_filter_starts_with("name", "Item399")), 11);
    check_count(table, lks_filter_compare_columns("n", LKS_FILTER_LE, "n"), 4000);
    lks_filter *chain = lks_filter_compare("n", LKS_FILTER_EQ, INT(0));
    for (int n = 2; n < 6000; n += 2) {
        lks_filter *next = lks_filter_compare("n", LKS_FILTER_EQ, INT(n));
        chain = n % 4 ? lks_filter_or(chain, next) : lks_filter_or(next, chain);
    }
    check_count(table, lks_filter_and(chain, lks_filter_compare("n", LKS_FILTER_LT, INT(100))), 50);
}

static void a_misbuilt_filter_fails_its_query(void **state)
{
    lks_table *table = ((fixture *)*state)->table;
    uint64_t count;
    lks_stats stats;
    lks_error error;
    lks_filter *wrong = lks_filter_not(lks_filter_compare("n", LKS_FILTER_IN, INT(1)));
    CHECK_FAILS(try_count(table, wrong, &count, &stats, &error), LKS_ERROR_ARGUMENT,
                "takes one of");
    CHECK_FAILS(try_count(table, lks_filter_and(wrong, NULL), &count, &stats, &error),
                LKS_ERROR_MEMORY, "");
    lks_filter loop = {LKS_FILTER_NOT, .child_count = 1};
    loop.children = (const lks_filter *[]){&loop};
    CHECK_FAILS(try_count(table, &loop, &count, &stats, &error), LKS_ERROR_LIMIT, "too deeply");
}

static bool is_small_and_lower(void *argument, const lks_value *values)
{
    (void)argument;
    return values[0].as.integer < 100 && values[1].as.string.data[0] == 'i';
}

static lks_verdict may_be_small(void *argument, const lks_bounds *known)
{
    (void)argument;
    return known[0].min.kind == LKS_VALUE_INT && known[0].min.as.integer >= 100 ? LKS_MATCHES_NONE
                                                                                : LKS_MATCHES_SOME;
}

static void a_callback_filters_and_its_bounds_prune(void **state)
{
    lks_table *table = ((fixture *)*state)->table;
    lks_filter_callback callback = {(const char *[]){"n", "name"}, 2,
                                    .test_row = is_small_and_lower};
    assert_int_equal(check_count(table, lks_filter_call(&callback), 50).rows_filtered, 4000);
    callback.test_bounds = may_be_small;
    assert_int_equal(check_count(table, lks_filter_call(&callback), 50).rows_filtered, 400);
    check_count(table, lks_filter_not(lks_filter_call(&callback)), 3950);
}

/* Orders names by their number alone. */
static int compare_numbers(void *argument, lks_bytes a, lks_bytes b)
{
    (void)argument;
    return a.size != b.size ? (int)a.size - (int)b.size
                            : memcmp(a.data + 4, b.data + 4, a.size - 4);
}

static void an_index_follows_the_callers_comparer(void **state)
{
    lks_table *table = ((fixture *)*state)->table;
    static const lks_collation by_number = {"by_number", 1, .compare = compare_numbers};
    lks_filter below = {LKS_FILTER_LT, .column.name = "name", .values = TEXT("....100"),
                        .value_count = 1, .collation = &by_number};
    uint64_t count;
    lks_stats stats;
    lks_index_stats built;
    lks_error error;
    CHECK_OK(try_count(table, &below, &count, &stats, &error));
    assert_true(count == 100 && stats.rows_filtered == 4000);
    CHECK_OK(lks_table_build_index(table, "name", &(lks_index_options){.collation = &by_number},
                                   &built, &error));
    assert_true(built.files == FILES && built.files_read == FILES && built.rows == 4000);
    CHECK_OK(try_count(table, &below, &count, &stats, &error));
    assert_true(count == 100 && stats.bytes_read == 0);
    check_count(table, lks_filter_compare("name", LKS_FILTER_LT, TEXT("....100")), 0);
}

static void a_stored_index_spares_the_other_files_their_footers(void **state)
{
    fixture *given = *state;
    lks_table *later;
    lks_error error;
    CHECK_OK(lks_table_store_index(given->table, "n", NULL, NULL, &error));
    counting_store_reset(given->store);
    CHECK_OK(lks_table_open(&later, "t", &(lks_table_options){.store = given->store}, &error));
    check_count(later, lks_filter_compare("n", LKS_FILTER_EQ, INT(2002)), 1);
    assert_int_equal(counted_calls(given->store, CALL_OPEN, "t/3.parquet"), 0);
    assert_int_equal(counted_calls(given->store, CALL_CREATE, ""), 0);
    lks_table_close(later);
}

static void a_failing_store_never_gives_a_wrong_count(void **state)
{
    fixture *given = *state;
    lks_filter some = {LKS_FILTER_LT, .column = {"n", .indexed = true}, .values = INT(7),
                       .value_count = 1};
    bool has_failed = true;
    for (size_t nth = 1; has_failed; nth++) {
        lks_table *table;
        uint64_t count;
        lks_stats stats;
        lks_error error;
        counting_store_reset(given->store);
        CHECK_OK(lks_table_open(&table, "t", &(lks_table_options){.store = given->store}, &error));
        (void)lks_table_remove_index(table, "n", NULL);
        counting_store_fail(given->store, nth, LKS_ERROR_IO);
        (void)lks_table_store_index(table, "n", NULL, NULL, NULL);
        lks_status status = try_count(table, &some, &count, &stats, &error);
        assert_true(status == LKS_ERROR_IO || (status == LKS_OK && count == 7));
        has_failed = counting_store_has_failed(given->store);
        lks_table_close(table);
        assert_int_equal(counted_open_now(given->store), 0);
    }
}

typedef struct lookup_run {
    lks_table *table;
    atomic_int right_answers;
} lookup_run;

static void *look_up_and_refresh(void *argument)
{
    lookup_run *lookups = argument;
    lks_table *table = lookups->table;
    lks_filter one = {LKS_FILTER_EQ, .column = {"n", .indexed = true}, .value_count = 1};
    for (int n = 0; n < 100; n++) {
        uint64_t count;
        lks_stats stats;
        one.inline_values[0] = *INT(n);
        if (try_count(table, &one, &count, &stats, NULL) != LKS_OK || count != 1 ||
            (n % 10 == 0 && lks_table_refresh(table, NULL) != LKS_OK))
            break;
        lookups->right_answers++;
    }
    return NULL;
}

static void threads_share_indexes_across_refreshes(void **state)
{
    lks_table *table = ((fixture *)*state)->table;
    lookup_run lookups = {.table = table};
    thread threads[THREADS];
    lks_error error;
    for (size_t i = 0; i < THREADS; i++)
        assert_true(thread_start(&threads[i], look_up_and_refresh, &lookups));
    CHECK_OK(lks_table_store_index(table, "n", NULL, NULL, &error));
    CHECK_OK(lks_table_remove_index(table, "n", &error));
    for (size_t i = 0; i < THREADS; i++)
        thread_join(threads[i]);
    assert_int_equal(lookups.right_answers, THREADS * 100);
}

static lks_status expect_thread(void *argument, lks_error *error)
{
    return thread_is_self(*(thread *)argument) ? LKS_OK
                                               : FAIL(error, LKS_ERROR_QUERY, "on a worker");
}

/* Only the caller's thread calls `on_progress`, which is how a long build of an index is stopped.
 */
static void indexes_are_consulted_on_the_callers_thread_while_files_are_checked(void **state)
{
    (void)state;
    enum { MANY = 100 };
    scan_file items[MANY];
    file_identity identities[MANY];
    for (size_t i = 0; i < MANY; i++) {
        items[i] = (scan_file){.path = "absent.parquet", .version = "1"};
        identities[i] = (file_identity){.needs_check = true};
    }
    known_files files = {.items = items, .identities = identities, .count = MANY};
    snapshot table = {0};
    thread caller = thread_self();
    lks_error error;
    CHECK_OK(lks_context_open(&table.source.context, &(lks_context_options){.threads = 4}, &error));
    CHECK_OK(lks_store_open_local(&table.source.store, &error));
    for (int round = 0; round < 2000; round++) {
        arena memory = {0};
        bool changed = false;
        CHECK_OK(check_files(&(index_scope){.state = &table, .memory = &memory}, &files,
                             expect_thread, &caller, &changed, &error));
        assert_true(changed);
        arena_free(&memory);
    }
    lks_store_close(table.source.store);
    lks_context_close(table.source.context);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(built_filters_mean_what_their_text_does),
        TEST(a_misbuilt_filter_fails_its_query),
        TEST(a_callback_filters_and_its_bounds_prune),
        TEST(an_index_follows_the_callers_comparer),
        TEST(a_stored_index_spares_the_other_files_their_footers),
        TEST(a_failing_store_never_gives_a_wrong_count),
        TEST(threads_share_indexes_across_refreshes),
        cmocka_unit_test(indexes_are_consulted_on_the_callers_thread_while_files_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
