/* What a writer learns from the files behind a query's schema, and how long that link lasts. */
#include "support/check.h"

#include "lakesift/dataset.h"
#include "lakesift/query.h"
#include "parquet/schema.h"
#include "writer/writer.h"

static const annotation geometry = {.logical = LOGICAL_GEOMETRY,
                                    .converted = CONVERTED_NONE,
                                    .is_opaque = true,
                                    .encoded = {(const uint8_t *)"\x0c\x22\x18\x09"
                                                                 "EPSG:3857\0\0",
                                                15}};

static int write_source(void **state)
{
    static const lks_key_value keys[] = {{"owner", "the-owner"},
                                         {"org.apache.spark.legacyDateTime", ""}};
    field column = {.name = "g", .type = TYPE_BINARY, .nullable = true, .annotation = &geometry};
    field schema = {.name = "", .type = TYPE_STRUCT, .children = &column, .child_count = 1};
    lks_error error;
    lks_writer *writer;
    CHECK_OK(lks_store_open_memory((lks_store **)state, &error));
    lks_write_options options = {.store = *state, .metadata = keys, .metadata_count = 2};
    CHECK_OK(writer_open(&writer, "source.parquet", &schema, &options, &error));
    batch rows;
    CHECK_OK(batch_init(&rows, &column, 1, writer_context(writer), &error));
    CHECK_OK(vector_append_nulls(rows.columns, rows.row_count = 3, &error));
    CHECK_OK(writer_write_batch(writer, &rows, &error));
    batch_free(&rows);
    CHECK_OK(lks_writer_finish(writer, &error));
    lks_writer_close(writer);
    return 0;
}

static int close_store(void **state)
{
    lks_store_close(*state);
    return 0;
}

static lks_query *query_source(lks_store *store)
{
    lks_error error;
    lks_table *table;
    CHECK_OK(
        lks_table_open(&table, "source.parquet", &(lks_table_options){.store = store}, &error));
    lks_query *query = lks_query_new(table);
    lks_table_close(table);
    return query;
}

static bool file_mentions(lks_store *store, const char *path, const char *text)
{
    lks_error error;
    const void *data;
    size_t size;
    CHECK_OK(lks_memory_store_get(store, path, &data, &size, &error));
    for (size_t at = 0; at + strlen(text) <= size; at++) {
        if (memcmp((const char *)data + at, text, strlen(text)) == 0)
            return true;
    }
    return false;
}

static void a_querys_stream_is_written_with_its_types_and_keys(void **state)
{
    lks_error error;
    struct ArrowArrayStream rows;
    lks_query *query = query_source(*state);
    CHECK_OK(lks_query_start(query, &rows, &error));
    lks_query_free(query);
    CHECK_OK(lks_write("copy.parquet", &rows, &(lks_write_options){.store = *state}, NULL, &error));
    rows.release(&rows);
    assert_true(file_mentions(*state, "copy.parquet", "EPSG:3857"));
    assert_true(file_mentions(*state, "copy.parquet", "the-owner"));
    assert_false(file_mentions(*state, "copy.parquet", "legacyDateTime"));
}

static void a_schema_may_outlive_its_table(void **state)
{
    lks_error error;
    struct ArrowSchema schema;
    lks_query *query = query_source(*state);
    CHECK_OK(lks_query_schema(query, &schema, &error));
    lks_query_free(query);
    lks_writer *writer;
    CHECK_OK(lks_writer_open(&writer, "empty.parquet", &schema,
                             &(lks_write_options){.store = *state}, &error));
    schema.release(&schema);
    CHECK_OK(lks_writer_finish(writer, &error));
    lks_writer_close(writer);
    assert_false(file_mentions(*state, "empty.parquet", "the-owner"));
}

static void a_dataset_saves_only_the_keys_that_stay_true(void **state)
{
    lks_error error;
    lks_dataset *rows;
    lks_query *query = query_source(*state);
    CHECK_OK(lks_dataset_load(&rows, query, NULL, &error));
    lks_query_free(query);
    CHECK_OK(
        lks_dataset_save(rows, "saved.parquet", &(lks_write_options){.store = *state}, &error));
    lks_dataset_free(rows);
    assert_true(file_mentions(*state, "saved.parquet", "the-owner"));
    assert_false(file_mentions(*state, "saved.parquet", "legacyDateTime"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_querys_stream_is_written_with_its_types_and_keys),
        cmocka_unit_test(a_schema_may_outlive_its_table),
        cmocka_unit_test(a_dataset_saves_only_the_keys_that_stay_true),
    };
    return cmocka_run_group_tests(tests, write_source, close_store);
}
