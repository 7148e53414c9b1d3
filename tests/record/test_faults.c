/* Fails the Nth allocation, for every N, while structs are read and written. Each call must give
 * the right answer or LKS_ERROR_MEMORY; under AddressSanitizer a leak fails the test too. */
#include "record/fixture.h"
#include "support/failing_malloc.h"

typedef struct {
    lks_str city;
    lks_opt_int32 floor;
} address;
LKS_MAPPING(address, LKS_COLUMN(city), LKS_COLUMN(floor));
LKS_LIST_TYPE(addresses, address);

typedef struct {
    int64_t id;
    const char *name;
    lks_ymd born;
    addresses homes;
    int32_t part;
} person;
LKS_MAPPING(person, LKS_COLUMN(id, LKS_INDEXED), LKS_COLUMN(name), LKS_COLUMN(born),
            LKS_TYPED_COLUMN(homes, addresses), LKS_COLUMN(part, LKS_PARTITION));

static const address homes[] = {{LKS_STR("Oslo"), LKS_SOME(3)}, {LKS_STR("Lima"), LKS_NONE}};
static const person people[] = {{0, "Ann", {1990, 1, 31}, {homes, 2}, 1},
                                {1, NULL, {2000, 2, 29}, {homes, 0}, 1},
                                {2, "Bo", {1969, 12, 31}, {homes + 1, 1}, 2}};

typedef struct setting {
    lks_table_options table;
    lks_write_options write;
    lks_table *people;
} setting;

typedef lks_status (*task)(const setting *given, lks_query *query, lks_error *error);

static void check_person(const person *row)
{
    assert_in_range(row->id, 0, LENGTH(people) - 1);
    const person *expected = &people[row->id];
    assert_string_equal(row->name ? row->name : "none", expected->name ? expected->name : "none");
    assert_int_equal(row->born.day, expected->born.day);
    assert_int_equal(row->part, expected->part);
    assert_int_equal(row->homes.count, expected->homes.count);
    for (size_t i = 0; i < row->homes.count; i++)
        CHECK_STR(row->homes.items[i].city, expected->homes.items[i].city.data);
}

static lks_status read_by_cursor(const setting *given, lks_query *query, lks_error *error)
{
    (void)given;
    lks_rows *rows;
    lks_query_where(query, LKS_OR(LKS_IN(person, id, 0, 1), LKS_STARTS_WITH(person, name, "B")));
    lks_status status = lks_query_rows(query, &rows, LKS_MAPPING_OF(person), error);
    if (status != LKS_OK)
        return status;
    person first;
    size_t count;
    if (lks_rows_read(rows, LKS_ROWS(person, &first), 1, &count, error) == LKS_OK)
        check_person(&first);
    LKS_FOR_EACH (person, row, rows) {
        check_person(row);
        count++;
    }
    status = lks_rows_close(rows, error);
    assert_true(status != LKS_OK || count == LENGTH(people));
    return status;
}

static lks_status read_array(const setting *given, lks_query *query, lks_error *error)
{
    (void)given;
    person *rows;
    size_t count;
    lks_status status = lks_query_array(query, LKS_INTO(person, &rows), &count, error);
    assert_int_equal(count, status == LKS_OK ? LENGTH(people) : 0);
    for (size_t i = 0; i < count; i++)
        check_person(&rows[i]);
    lks_array_free(rows);
    return status;
}

/* Whatever a failed attempt has stored, the rows stay the same. */
static lks_status store_and_use_index(const setting *given, lks_query *query, lks_error *error)
{
    lks_status status = lks_table_store_index(given->people, "id", NULL, NULL, error);
    lks_status reading = read_by_cursor(given, query, status == LKS_OK ? error : &(lks_error){0});
    assert_true(status == LKS_OK || reading == LKS_OK);
    return status == LKS_OK ? reading : status;
}

/* Reads back what a write has left at "copy": all the rows, or after a failure perhaps nothing. */
static lks_status check_copy(const setting *given, lks_status status)
{
    long left = atomic_exchange(&allocations_left, -1);
    lks_error error;
    lks_table *table;
    if (lks_table_open(&table, "copy", &given->table, &error) == LKS_OK) {
        lks_query *query = lks_query_new(table);
        lks_status reading = read_array(given, query, &error);
        if (status == LKS_OK || reading != LKS_ERROR_NOT_FOUND)
            CHECK_OK(reading);
        lks_query_free(query);
        lks_table_close(table);
    } else {
        assert_int_not_equal(status, LKS_OK);
    }
    allocations_left = left;
    return status;
}

static lks_status write_structs(const setting *given, lks_query *query, lks_error *error)
{
    (void)query;
    return check_copy(given, lks_write_rows("copy", LKS_ROWS(person, people), LENGTH(people),
                                            &given->write, error));
}

static lks_status edit_dataset(const setting *given, lks_query *query, lks_error *error)
{
    lks_dataset *rows;
    const lks_value *values;
    bool failed = lks_dataset_load(&rows, query, NULL, error) ||
                  lks_dataset_get(rows, 0, &values, error) ||
                  lks_dataset_insert(rows, 2, values, lks_dataset_column_count(rows), error) ||
                  lks_dataset_remove(rows, 0, error) || lks_dataset_remove(rows, 2, error) ||
                  lks_dataset_add_rows(rows, LKS_ROWS(person, &people[2]), 1, error) ||
                  lks_dataset_set_metadata(rows, "subject", "people", error) ||
                  lks_dataset_save(rows, "copy", &given->write, error);
    lks_dataset_free(rows);
    return check_copy(given, failed ? error->status : LKS_OK);
}

static lks_status run_once(task run, long nth, lks_error *failure)
{
    static const char *const keys[] = {"part"};
    lks_error error;
    lks_context *context;
    lks_store *store;
    CHECK_OK(lks_context_open(&context, &(lks_context_options){.threads = 1}, &error));
    CHECK_OK(lks_store_open_memory(&store, &error));
    setting given = {
        .table = {.context = context, .store = store},
        .write = {
            .context = context, .store = store, .partition_by = keys, .partition_by_count = 1}};
    CHECK_OK(
        lks_write_rows("people", LKS_ROWS(person, people), LENGTH(people), &given.write, &error));
    CHECK_OK(lks_table_open(&given.people, "people", &given.table, &error));
    lks_query *query = lks_query_new(given.people);

    allocations_left = nth;
    lks_status status = run(&given, query, failure);
    long left = atomic_exchange(&allocations_left, -1);
    lks_query_free(query);
    lks_table_close(given.people);
    lks_store_close(store);
    assert_int_equal(lks_context_memory_used(context), 0);
    lks_context_close(context);
    allocations_left = left;
    return status;
}

static void fail_each_allocation(void **state)
{
    lks_error error;
    long failures = 0;
    allocations_left = -1;
    for (long nth = 1; allocations_left <= 0; nth++) {
        lks_status status = run_once(*(task *)*state, nth, &error);
        if (status != LKS_OK)
            CHECK_FAILS(status, LKS_ERROR_MEMORY, "memory");
        failures += status != LKS_OK;
    }
    allocations_left = -1;
    assert_true(failures > 10);
}

#define FAULT_TEST(run) \
    ((struct CMUnitTest){#run, fail_each_allocation, .initial_state = &(task){run}})

int main(void)
{
    const struct CMUnitTest tests[] = {FAULT_TEST(read_by_cursor), FAULT_TEST(read_array),
                                       FAULT_TEST(write_structs), FAULT_TEST(edit_dataset),
                                       FAULT_TEST(store_and_use_index)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
