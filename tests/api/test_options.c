/* What a caller sets in a public struct is honoured or refused, and never ignored. */
#include "record/fixture.h"

typedef struct {
    int64_t id;
    lks_str name;
} item;

LKS_MAPPING(item, LKS_COLUMN(id), LKS_COLUMN(name));

static const item items[] = {{1, LKS_STR("one")}, {2, LKS_STR("two")}};

/* A newer program may use the first reserved slot, or only the last. */
#define FOR_EACH_SLOT(owner)                                                          \
    for (size_t slot = 0; memset((owner).reserved, 0, sizeof(owner).reserved),        \
                slot < LENGTH((owner).reserved) && ((owner).reserved[slot] = &error); \
         slot++)

#define CHECK_TOO_NEW(call, type)                                   \
    do {                                                            \
        CHECK_FAILS(call, LKS_ERROR_ARGUMENT, type " uses");        \
        CHECK_CONTAINS(error.message, "is older than the program"); \
    } while (0)

static lks_table *open_items(void **state)
{
    lks_error error;
    lks_table *table;
    WRITE("items.parquet", item, items);
    CHECK_OK(lks_table_open(&table, scratch_path(*state, "items.parquet"), NULL, &error));
    return table;
}

static lks_status count_where(lks_table *table, const lks_filter *filter, lks_error *error)
{
    uint64_t count;
    lks_query *query = lks_query_new(table);
    lks_query_where(query, filter);
    lks_status status = lks_query_count(query, &count, error);
    lks_query_free(query);
    return status;
}

static void count_release(void *count)
{
    ++*(size_t *)count;
}

static void newer_options_for_opening_are_refused(void **state)
{
    lks_error error;
    const char *path = scratch_path(*state, "items.parquet");
    lks_table_close(open_items(state));

    lks_context *context;
    lks_context_options for_context = {0};
    FOR_EACH_SLOT (for_context)
        CHECK_TOO_NEW(lks_context_open(&context, &for_context, &error), "lks_context_options");

    lks_table *table;
    lks_query *query;
    lks_table_options options = {0};
    FOR_EACH_SLOT (options) {
        CHECK_TOO_NEW(lks_table_open(&table, path, &options, &error), "lks_table_options");
        CHECK_TOO_NEW(lks_table_open_files(&table, &path, 1, &options, &error),
                      "lks_table_options");
        CHECK_TOO_NEW(lks_table_open_memory(&table, "PAR1", 4, &options, &error),
                      "lks_table_options");
        CHECK_TOO_NEW(lks_split_open(&query, (lks_bytes){0}, NULL, 0, &options, &error),
                      "lks_table_options");
    }

    size_t released = 0;
    lks_store *store, *local;
    lks_store_options for_store = {.credentials_argument = &released,
                                   .release_credentials = count_release};
    FOR_EACH_SLOT (for_store)
        CHECK_TOO_NEW(lks_store_open_uri(&store, NULL, path, &for_store, &error),
                      "lks_store_options");

    void *self;
    CHECK_OK(lks_store_open_local(&local, &error));
    lks_store_operations operations = *lks_store_implementation(local, &self);
    operations.destroy = count_release;
    FOR_EACH_SLOT (operations)
        CHECK_TOO_NEW(lks_store_open(&store, &operations, &released, &error),
                      "lks_store_operations");
    assert_int_equal(released, LENGTH(for_store.reserved) + LENGTH(operations.reserved));
    lks_store_close(local);
}

static void newer_options_for_reading_are_refused(void **state)
{
    lks_error error;
    lks_table *table = open_items(state);
    lks_query *query = lks_query_new(table);
    size_t count;

    lks_rows *rows;
    item *array;
    lks_read_options reading = {0};
    FOR_EACH_SLOT (reading) {
        CHECK_TOO_NEW(lks_query_rows_with(query, &rows, LKS_MAPPING_OF(item), &reading, &error),
                      "lks_read_options");
        CHECK_TOO_NEW(lks_query_array_with(query, LKS_INTO(item, &array), &count, &reading, &error),
                      "lks_read_options");
        CHECK_TOO_NEW(
            lks_query_pick_row(query, LKS_PICK_FIRST, LKS_INTO(item, &array), &reading, &error),
            "lks_read_options");
    }

    lks_split *splits;
    lks_split_options splitting = {0};
    FOR_EACH_SLOT (splitting)
        CHECK_TOO_NEW(lks_query_split(query, &splitting, &splits, &count, &error),
                      "lks_split_options");

    struct ArrowArrayStream stream;
    lks_inspect_options inspecting = {0};
    FOR_EACH_SLOT (inspecting)
        CHECK_TOO_NEW(lks_table_inspect(table, LKS_VIEW_FILES, &inspecting, &stream, &error),
                      "lks_inspect_options");

    lks_index_options indexing = {0};
    FOR_EACH_SLOT (indexing) {
        CHECK_TOO_NEW(lks_table_build_index(table, "id", &indexing, NULL, &error),
                      "lks_index_options");
        CHECK_TOO_NEW(lks_table_store_index(table, "id", &indexing, NULL, &error),
                      "lks_index_options");
    }
    lks_query_free(query);
    lks_table_close(table);
}

static void newer_options_for_writing_are_refused(void **state)
{
    lks_error error;
    const char *path = scratch_path(*state, "new.parquet");
    lks_dataset *dataset;
    CHECK_OK(lks_dataset_new(&dataset, &(lks_field){.name = "id", .type.id = LKS_TYPE_INT64}, 1,
                             NULL, &error));
    struct ArrowArrayStream stream;
    CHECK_OK(lks_dataset_arrow(dataset, &stream, &error));
    void *data;
    size_t size;
    lks_write_options options = {0};
    FOR_EACH_SLOT (options) {
        CHECK_TOO_NEW(lks_write(path, &stream, &options, NULL, &error), "lks_write_options");
        CHECK_TOO_NEW(lks_write_rows(path, LKS_ROWS(item, items), 2, &options, &error),
                      "lks_write_options");
        CHECK_TOO_NEW(lks_dataset_save(dataset, path, &options, &error), "lks_write_options");
        CHECK_TOO_NEW(lks_dataset_save_memory(dataset, &data, &size, &options, &error),
                      "lks_write_options");
    }
    stream.release(&stream);
    lks_dataset_free(dataset);
}

static void newer_filters_are_refused(void **state)
{
    lks_error error;
    lks_table *table = open_items(state);
    lks_collation collation = *lks_collation_ignore_case();
    lks_filter test = {LKS_FILTER_EQ, .column.name = "name", .other.name = "name",
                       .collation = &collation};
    const lks_filter *filter = LKS_NOT(&test);
    FOR_EACH_SLOT (test)
        CHECK_TOO_NEW(count_where(table, filter, &error), "lks_filter");
    FOR_EACH_SLOT (test.column)
        CHECK_TOO_NEW(count_where(table, filter, &error), "lks_operand");
    FOR_EACH_SLOT (test.other)
        CHECK_TOO_NEW(count_where(table, filter, &error), "lks_operand");
    FOR_EACH_SLOT (collation) {
        CHECK_TOO_NEW(count_where(table, filter, &error), "lks_collation");
        CHECK_TOO_NEW(lks_table_build_index(table, "name",
                                            &(lks_index_options){.collation = &collation}, NULL,
                                            &error),
                      "lks_collation");
    }
    lks_member_test typed = {0};
    FOR_EACH_SLOT (typed) {
        filter = lks_member_filter(&typed, LKS_MAPPING_OF(item), 0, sizeof(int64_t),
                                   LKS_FILTER_IS_NULL, NULL, 0);
        CHECK_TOO_NEW(count_where(table, filter, &error), "lks_member_test");
    }
    lks_table_close(table);
}

static void check_mapping_is_too_new(void **state, lks_table *table, const lks_mapping *mapping,
                                     const char *type)
{
    lks_error error;
    void *array;
    size_t count;
    CHECK_FAILS(read_all(lks_query_new(table), &array, mapping, &count, &error), LKS_ERROR_ARGUMENT,
                type);
    CHECK_FAILS(
        lks_write_rows(scratch_path(*state, "new.parquet"), items, mapping, 1, NULL, &error),
        LKS_ERROR_ARGUMENT, type);
    CHECK_FAILS(count_where(table, LKS_TEST(mapping, item, id, LKS_FILTER_EQ, 1), &error),
                LKS_ERROR_ARGUMENT, type);
}

static void newer_types_are_refused(void **state)
{
    lks_error error;
    lks_table *table = open_items(state);
    lks_collation collation = *lks_collation_ignore_case();
    lks_member members[] = {LKS_MAPPING_OF(item)->members[0], LKS_MAPPING_OF(item)->members[1]};
    lks_mapping mapping = *LKS_MAPPING_OF(item);
    mapping.members = members;
    members[1].collation = &collation;
    FOR_EACH_SLOT (mapping)
        check_mapping_is_too_new(state, table, &mapping, "lks_c_type uses");
    FOR_EACH_SLOT (members[1])
        check_mapping_is_too_new(state, table, &mapping, "lks_member uses");
    FOR_EACH_SLOT (members[1].stored)
        check_mapping_is_too_new(state, table, &mapping, "lks_column_type uses");
    FOR_EACH_SLOT (collation)
        check_mapping_is_too_new(state, table, &mapping, "lks_collation uses");
    lks_table_close(table);

    lks_dataset *dataset;
    lks_registry *registry;
    lks_field element = {.type.id = LKS_TYPE_INT32};
    lks_field list = {
        .name = "list", .type.id = LKS_TYPE_LIST, .children = &element, .child_count = 1};
    CHECK_OK(lks_registry_open(&registry, NULL, &error));
    FOR_EACH_SLOT (element)
        CHECK_TOO_NEW(lks_dataset_new(&dataset, &list, 1, NULL, &error), "lks_field");
    FOR_EACH_SLOT (element.type) {
        CHECK_TOO_NEW(lks_dataset_new(&dataset, &list, 1, NULL, &error), "lks_column_type");
        CHECK_TOO_NEW(lks_registry_write_as(registry, LKS_C_TYPE(int64_t), element.type, &error),
                      "lks_column_type");
    }
    lks_registry_close(registry);
}

static void a_value_without_its_flag_is_refused(void **state)
{
    lks_error error;
    lks_table *table = open_items(state), *other;
    const char *path = scratch_path(*state, "items.parquet");
    const lks_table_options at_version = {.version = 3};
    CHECK_FAILS(lks_table_open(&other, path, &at_version, &error), LKS_ERROR_ARGUMENT,
                "has_version");
    CHECK_FAILS(lks_table_open_files(&other, &path, 1, &at_version, &error), LKS_ERROR_ARGUMENT,
                "has_version");

    lks_rows *rows;
    item *array;
    size_t count;
    lks_query *query = lks_query_new(table);
    const lks_read_options one_group = {.row_group = 1};
    CHECK_FAILS(lks_query_rows_with(query, &rows, LKS_MAPPING_OF(item), &one_group, &error),
                LKS_ERROR_ARGUMENT, "has_row_group");
    CHECK_FAILS(lks_query_array_with(query, LKS_INTO(item, &array), &count, &one_group, &error),
                LKS_ERROR_ARGUMENT, "has_row_group");
    CHECK_FAILS(
        lks_query_pick_row(query, LKS_PICK_FIRST, LKS_INTO(item, &array), &one_group, &error),
        LKS_ERROR_ARGUMENT, "has_row_group");
    lks_query_free(query);
    lks_table_close(table);
}

static void a_catalog_has_no_versions(void **state)
{
    lks_error error;
    lks_table *table = open_items(state), *other;
    const lks_table_options cases[] = {{.has_version = true}, {.as_of = "2024-01-01"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct ArrowArrayStream files;
        CHECK_OK(lks_table_files(table, NULL, &files, &error));
        CHECK_FAILS(
            lks_table_open_catalog(&other, scratch_path(*state, ""), &files, &cases[i], &error),
            LKS_ERROR_ARGUMENT, "has no versions");
    }
    lks_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(newer_options_for_opening_are_refused),
        SCRATCH_TEST(newer_options_for_reading_are_refused),
        SCRATCH_TEST(newer_options_for_writing_are_refused),
        SCRATCH_TEST(newer_filters_are_refused),
        SCRATCH_TEST(newer_types_are_refused),
        SCRATCH_TEST(a_value_without_its_flag_is_refused),
        SCRATCH_TEST(a_catalog_has_no_versions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
