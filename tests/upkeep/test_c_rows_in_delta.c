/* Structs and DataSets in a Delta table whose types and partitions are not quite their own. */
#include "support/check.h"

#include "lakesift/lakesift.h"

typedef struct reading {
    uint64_t serial;
    uint8_t zone;
    const char *site;
    float level;
} reading;
LKS_MAPPING(reading, LKS_COLUMN(serial), LKS_COLUMN(zone), LKS_COLUMN(site), LKS_COLUMN(level));

static const reading READINGS[] = {{UINT64_MAX, 255, "a/b", 1}, {2, 0, NULL, 2}, {3, 255, "c", 3}};

static int make_table(void **state)
{
    static const char *const keys[] = {"zone", "site"};
    lks_error error;
    lks_store *store;
    CHECK_OK(lks_store_open_memory(&store, &error));
    lks_write_options options = {.store = *state = store,
                                 .partition_by = keys,
                                 .partition_by_count = 2,
                                 .table_format = "delta"};
    CHECK_OK(lks_write_rows("t", LKS_ROWS(reading, READINGS), 3, &options, &error));
    return 0;
}

static int drop_table(void **state)
{
    lks_store_close(*state);
    return 0;
}

static lks_dataset *load(lks_store *store, const char *filter)
{
    lks_error error;
    lks_table *table;
    lks_dataset *rows;
    CHECK_OK(lks_table_open(&table, "t", &(lks_table_options){.store = store}, &error));
    lks_query *query = lks_query_new(table);
    lks_query_where_text(query, filter);
    CHECK_OK(lks_dataset_load(&rows, query, NULL, &error));
    lks_query_free(query);
    lks_table_close(table);
    return rows;
}

static size_t count(lks_store *store, const char *filter)
{
    lks_dataset *rows = load(store, filter);
    size_t found = lks_dataset_row_count(rows);
    lks_dataset_free(rows);
    return found;
}

static void a_service_carries_on_after_a_row_that_delta_cannot_place(void **state)
{
    lks_error error;
    lks_row_writer *writer;
    lks_write_options options = {.store = *state, .mode = LKS_WRITE_APPEND};
    const reading unplaced = {4, 1, "", 4};
    CHECK_OK(lks_row_writer_open(&writer, "t", LKS_MAPPING_OF(reading), NULL, &options, &error));
    CHECK_FAILS(lks_row_writer_add(writer, LKS_ROWS(reading, &unplaced), 1, &error),
                LKS_ERROR_SCHEMA, "empty value");
    CHECK_OK(lks_row_writer_add(writer, LKS_ROWS(reading, READINGS), 2, &error));
    CHECK_OK(lks_row_writer_finish(writer, &error));
    lks_row_writer_close(writer);
    assert_int_equal(count(*state, "true"), 5);
    assert_int_equal(count(*state, "serial = 18446744073709551615 AND zone = 255 AND site = 'a/b'"),
                     2);
    assert_int_equal(count(*state, "site IS NULL AND zone = 0"), 2);
}

static void a_dataset_replaces_the_rows_that_it_was_loaded_from(void **state)
{
    lks_error error;
    lks_dataset *rows = load(*state, "zone = 255 AND level > 2");
    lks_write_options options = {.store = *state, .replace_where = "zone = 0"};
    CHECK_FAILS(lks_dataset_save(rows, "t", &options, &error), LKS_ERROR_SCHEMA, "zone = 255");
    options.replace_where = "zone = 255";
    CHECK_OK(lks_dataset_save(rows, "t", &options, &error));
    assert_int_equal(count(*state, "true"), 2);

    CHECK_OK(lks_dataset_merge(rows, rows, &error));
    options = (lks_write_options){.store = *state, .mode = LKS_WRITE_REPLACE_PARTITIONS};
    CHECK_OK(lks_dataset_save(rows, "t", &options, &error));
    assert_int_equal(count(*state, "serial = 3"), 2);
    assert_int_equal(count(*state, "true"), 3);
    lks_dataset_free(rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_service_carries_on_after_a_row_that_delta_cannot_place,
                                        make_table, drop_table),
        cmocka_unit_test_setup_teardown(a_dataset_replaces_the_rows_that_it_was_loaded_from,
                                        make_table, drop_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
