#include "record/fixture.h"

static const lks_field item = {.type.id = LKS_TYPE_INT16};
static const lks_field fields[] = {
    {.name = "name", .type.id = LKS_TYPE_STRING, .nullable = true},
    {.name = "digits", .type.id = LKS_TYPE_LIST, .children = &item, .child_count = 1},
    {.name = "id", .type.id = LKS_TYPE_INT32},
};

/* The row that goes with an id. */
typedef struct sample {
    char name[16];
    lks_value digits[3], values[3];
} sample;

static const lks_value *row_for(int id, sample *row)
{
    (void)snprintf(row->name, sizeof row->name, "row %d", id);
    for (int i = 0; i < 3; i++)
        row->digits[i] = LKS_VALUE(id % 10 + i);
    row->values[0] = id % 4 ? LKS_VALUE(row->name) : lks_value_null();
    row->values[1] = lks_value_items(row->digits, (size_t)id % 3);
    row->values[2] = LKS_VALUE(id);
    return row->values;
}

static lks_dataset *new_dataset(int rows)
{
    lks_error error;
    lks_dataset *dataset;
    sample row;
    CHECK_OK(lks_dataset_new(&dataset, fields, 3, NULL, &error));
    for (int id = 0; id < rows; id++)
        CHECK_OK(lks_dataset_add(dataset, row_for(id, &row), 3, &error));
    return dataset;
}

static void check_row(lks_dataset *dataset, size_t index, int id)
{
    lks_error error;
    sample row;
    const lks_value *values, *expected = row_for(id, &row);
    CHECK_OK(lks_dataset_get(dataset, index, &values, &error));
    assert_int_equal(values[2].as.integer, id);
    assert_int_equal(values[0].kind, expected[0].kind);
    assert_true(id % 4 == 0 || lks_str_equals(values[0].as.string, row.name));
    assert_int_equal(values[1].as.list.count, id % 3);
    for (int i = 0; i < id % 3; i++)
        assert_int_equal(values[1].as.list.items[i].as.integer, id % 10 + i);
}

static void random_changes_agree_with_a_plain_array(void **state)
{
    (void)state;
    static int model[8000];
    lks_error error;
    sample row;
    uint64_t seed = 1;
    size_t count = 3000;
    lks_dataset *dataset = new_dataset((int)count);
    for (size_t i = 0; i < count; i++)
        model[i] = (int)i;
    for (int id = 3000; count > 0; id++) {
        uint32_t action = id < 7000 ? next_random(&seed) % 4 : 3;
        size_t at = action == 0 ? next_random(&seed) % 20 : next_random(&seed) % count;
        if (action < 2) {
            at += action;
            CHECK_OK(lks_dataset_insert(dataset, at, row_for(id, &row), 3, &error));
            memmove(model + at + 1, model + at, (count++ - at) * sizeof *model);
            model[at] = id;
        } else if (action == 2) {
            CHECK_OK(lks_dataset_replace(dataset, at, row_for(id, &row), 3, &error));
            model[at] = id;
        } else {
            CHECK_OK(lks_dataset_remove(dataset, at, &error));
            memmove(model + at, model + at + 1, (--count - at) * sizeof *model);
        }
        assert_int_equal(lks_dataset_row_count(dataset), count);
        for (size_t i = 0; id % 1000 == 0 && i < count; i++)
            check_row(dataset, i, model[i]);
    }
    lks_dataset_free(dataset);
}

static void a_refused_row_changes_nothing(void **state)
{
    (void)state;
    const lks_value digits[] = {LKS_VALUE(1), LKS_VALUE(40000)}, none = lks_value_null();
    const lks_value list = lks_value_items(digits, 1), name = LKS_VALUE("x");
    const struct {
        lks_value values[3];
        const char *words;
    } cases[] = {
        {{none, list, none}, "column \"id\": it is not nullable"},
        {{name, list, LKS_VALUE(1.5)}, "column \"id\""},
        {{name, list, LKS_VALUE("seven")}, "column \"id\""},
        {{name, lks_value_items(digits, 2), digits[0]}, "column \"digits\": item 1"},
        {{name, digits[0], digits[0]}, "does not fit list<int16>"},
        {{LKS_VALUE("\xff"), list, digits[0]}, "column \"name\""},
        {{list, list, digits[0]}, "does not fit string"},
    };
    for (int rows = 0; rows <= 3; rows += 3) {
        lks_error error;
        sample row;
        lks_dataset *dataset = new_dataset(rows);
        for (size_t i = 0; i < LENGTH(cases); i++) {
            const lks_value *values = cases[i].values;
            CHECK_FAILS(lks_dataset_add(dataset, values, 3, &error), LKS_ERROR_SCHEMA,
                        cases[i].words);
            CHECK_FAILS(lks_dataset_insert(dataset, 0, values, 3, &error), LKS_ERROR_SCHEMA, "");
            assert_int_not_equal(lks_dataset_replace(dataset, 1, values, 3, &error), LKS_OK);
        }
        CHECK_FAILS(lks_dataset_add(dataset, digits, 2, &error), LKS_ERROR_SCHEMA, "3 columns");
        CHECK_FAILS(lks_dataset_remove(dataset, 3, &error), LKS_ERROR_NOT_FOUND, "no row 3");
        CHECK_OK(lks_dataset_add(dataset, row_for(rows, &row), 3, &error));
        assert_int_equal(lks_dataset_row_count(dataset), rows + 1);
        for (int id = 0; id <= rows; id++)
            check_row(dataset, (size_t)id, id);
        lks_dataset_free(dataset);
    }
}

static lks_value decimal_value(int64_t low, int64_t high, int32_t scale)
{
    return LKS_VALUE(((lks_decimal){(uint64_t)low, high, scale}));
}

static lks_value moment_value(int64_t seconds, int32_t nanos)
{
    return LKS_VALUE(((lks_timestamp){seconds, nanos}));
}

static void check_same_value(lks_value found, lks_value given)
{
    assert_int_equal(found.kind, given.kind);
    if (given.kind == LKS_VALUE_STRING)
        CHECK_STR(found.as.string, given.as.string.data);
    else if (given.kind == LKS_VALUE_DECIMAL)
        assert_memory_equal(&found.as, &given.as, offsetof(lks_decimal, scale) + sizeof(int32_t));
    else if (given.kind == LKS_VALUE_TIMESTAMP)
        assert_memory_equal(&found.as, &given.as, offsetof(lks_timestamp, nanos) + sizeof(int32_t));
    else if (given.kind != LKS_VALUE_NULL)
        assert_memory_equal(&found.as, &given.as, given.kind == LKS_VALUE_DATE ? 4 : 8);
}

static void values_at_the_edge_of_their_column_fit_or_are_refused(void **state)
{
    (void)state;
    const lks_column_type money = {.id = LKS_TYPE_DECIMAL, .precision = 4, .scale = 2};
    const lks_column_type millis = {.id = LKS_TYPE_TIMESTAMP, .unit = LKS_MILLIS};
    const lks_column_type text = {.id = LKS_TYPE_STRING};
    const struct {
        lks_column_type type;
        lks_value fit, misfit;
    } cases[] = {
        {{.id = LKS_TYPE_INT32}, LKS_VALUE(INT32_MIN), LKS_VALUE((int64_t)INT32_MAX + 1)},
        {{.id = LKS_TYPE_INT64}, LKS_VALUE(INT64_MIN), LKS_VALUE(UINT64_MAX)},
        {{.id = LKS_TYPE_DOUBLE}, LKS_VALUE(-0.0), LKS_VALUE("x")},
        {{.id = LKS_TYPE_DATE}, LKS_VALUE(((lks_date){-1})), moment_value(1, 0)},
        {money, decimal_value(9999, 0, 2), decimal_value(10000, 0, 2)},
        {money, decimal_value(-9999, -1, 2), decimal_value(-10000, -1, 2)},
        {money, decimal_value(1, 0, 2), decimal_value(1, 1, 2)},
        {money, decimal_value(0, 0, 2), decimal_value(1, 0, 3)},
        {millis, moment_value(-1, 999000000), moment_value(-1, 999000001)},
        {millis, moment_value(INT64_MAX / 1000, 807000000),
         moment_value(INT64_MAX / 1000, 808000000)},
        {text, LKS_VALUE("short"), LKS_VALUE("sh\xffrt")},
        {text, LKS_VALUE("rather longer"), LKS_VALUE("rather longer\xc3")},
        {text, LKS_VALUE("\xc3\xa9"), LKS_VALUE(1.5)},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        lks_error error;
        lks_dataset *dataset;
        const lks_value kept[] = {cases[i].fit, lks_value_null()}, *found;
        lks_field column = {.name = "x", .type = cases[i].type, .nullable = true};
        CHECK_OK(lks_dataset_new(&dataset, &column, 1, NULL, &error));
        for (size_t row = 0; row < 5000; row++) {
            CHECK_OK(lks_dataset_add(dataset, &kept[row == 5], 1, &error));
            assert_int_equal(lks_dataset_add(dataset, &cases[i].misfit, 1, &error),
                             LKS_ERROR_SCHEMA);
        }
        for (size_t row = 0; row < 5000; row++) {
            CHECK_OK(lks_dataset_get(dataset, row, &found, &error));
            check_same_value(*found, kept[row == 5]);
        }
        lks_dataset_free(dataset);
    }
}

static void a_lent_row_can_be_added_again(void **state)
{
    (void)state;
    lks_error error;
    lks_dataset *dataset = new_dataset(2);
    for (size_t last = 1; last < 300; last++) {
        const lks_value *values;
        CHECK_OK(lks_dataset_get(dataset, last, &values, &error));
        CHECK_OK(lks_dataset_add(dataset, values, 3, &error));
    }
    check_row(dataset, 300, 1);
    lks_dataset_free(dataset);
}

static void merging_needs_the_same_columns(void **state)
{
    (void)state;
    lks_error error;
    lks_dataset *dataset = new_dataset(5), *other = new_dataset(3);
    CHECK_OK(lks_dataset_merge(dataset, other, &error));
    CHECK_OK(lks_dataset_merge(dataset, dataset, &error));
    lks_dataset_free(other);
    assert_int_equal(lks_dataset_row_count(dataset), 16);
    for (int i = 0; i < 16; i++)
        check_row(dataset, (size_t)i, i % 8 % 5);

    lks_field changed[] = {fields[0], fields[1], fields[2]};
    changed[0].nullable = false;
    CHECK_OK(lks_dataset_new(&other, changed, 3, NULL, &error));
    CHECK_FAILS(lks_dataset_merge(other, dataset, &error), LKS_ERROR_SCHEMA, "not nullable");
    assert_int_equal(lks_dataset_row_count(other), 0);
    lks_dataset_free(other);
    changed[2].type.id = LKS_TYPE_DATE;
    CHECK_OK(lks_dataset_new(&other, changed, 3, NULL, &error));
    CHECK_FAILS(lks_dataset_merge(dataset, other, &error), LKS_ERROR_SCHEMA, "\"id\", date");
    lks_dataset_free(other);
    lks_dataset_free(dataset);
}

static void wrong_fields_are_refused(void **state)
{
    (void)state;
    const struct {
        lks_field field;
        const char *words;
    } cases[] = {
        {{.type.id = LKS_TYPE_BOOL}, "no name"},
        {{.name = "x"}, "type is missing"},
        {{.name = "x", .type.id = LKS_TYPE_DECIMAL}, "precision"},
        {{.name = "x", .type.id = LKS_TYPE_LIST}, "one child"},
        {{.name = "x", .type.id = LKS_TYPE_MAP, .children = &item, .child_count = 1}, "a map is"},
        {{.name = "name", .type.id = LKS_TYPE_BOOL}, "two columns"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        lks_error error;
        lks_dataset *dataset;
        const lks_field both[] = {fields[0], cases[i].field};
        CHECK_FAILS(lks_dataset_new(&dataset, both, 2, NULL, &error), LKS_ERROR_ARGUMENT,
                    cases[i].words);
    }
}

static lks_dataset *load(void **state, const char *table, const char *where)
{
    lks_error error;
    lks_dataset *dataset;
    lks_query *query = query_of(state, table);
    lks_query_where_text(query, where);
    CHECK_OK(lks_dataset_load(&dataset, query, NULL, &error));
    lks_query_free(query);
    return dataset;
}

static void metadata_and_the_sources_count_survive_loading_and_saving(void **state)
{
    lks_error error;
    sample row;
    lks_dataset *dataset = new_dataset(3000);
    CHECK_OK(lks_dataset_set_metadata(dataset, "owner", "first", &error));
    CHECK_OK(lks_dataset_set_metadata(dataset, "gone", "", &error));
    CHECK_OK(lks_dataset_set_metadata(dataset, "owner", "second", &error));
    CHECK_OK(lks_dataset_set_metadata(dataset, "gone", NULL, &error));
    CHECK_OK(lks_dataset_save(dataset, scratch_path(*state, "t/a.parquet"), NULL, &error));
    lks_dataset_free(dataset);

    dataset = load(state, "t/a.parquet", "id >= 1000");
    CHECK_OK(lks_dataset_add(dataset, row_for(5, &row), 3, &error));
    CHECK_OK(lks_dataset_remove(dataset, 0, &error));
    CHECK_OK(lks_dataset_save(dataset, scratch_path(*state, "t/a.parquet"),
                              &(lks_write_options){.mode = LKS_WRITE_OVERWRITE}, &error));
    uint64_t total;
    CHECK_OK(lks_dataset_source_row_count(dataset, &total, &error));
    assert_int_equal(total, 3000);
    lks_dataset_free(dataset);

    size_t entries, column;
    dataset = load(state, "t", "id < 1002");
    CHECK_OK(lks_dataset_source_row_count(dataset, &total, &error));
    CHECK_OK(lks_dataset_find_column(dataset, "ID", &column, &error));
    assert_true(total == 2000 && lks_dataset_row_count(dataset) == 2 && column == 2);
    check_row(dataset, 0, 1001);
    check_row(dataset, 1, 5);
    assert_string_equal(lks_dataset_metadata_entries(dataset, &entries)->value, "second");
    assert_int_equal(entries, 1);
    lks_dataset_free(dataset);
}

static void an_arrow_stream_outlives_the_dataset(void **state)
{
    lks_error error;
    struct ArrowArrayStream stream;
    lks_dataset *dataset = new_dataset(3000);
    CHECK_OK(lks_dataset_remove(dataset, 0, &error));
    CHECK_OK(lks_dataset_arrow(dataset, &stream, &error));
    lks_dataset_free(dataset);
    CHECK_OK(lks_write(scratch_path(*state, "a.parquet"), &stream, NULL, NULL, &error));
    stream.release(&stream);
    dataset = load(state, "a.parquet", "id >= 0");
    assert_int_equal(lks_dataset_row_count(dataset), 2999);
    for (int id = 1; id < 3000; id++)
        check_row(dataset, (size_t)id - 1, id);
    lks_dataset_free(dataset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes_agree_with_a_plain_array),
        cmocka_unit_test(a_refused_row_changes_nothing),
        cmocka_unit_test(values_at_the_edge_of_their_column_fit_or_are_refused),
        cmocka_unit_test(a_lent_row_can_be_added_again),
        cmocka_unit_test(merging_needs_the_same_columns),
        cmocka_unit_test(wrong_fields_are_refused),
        SCRATCH_TEST(metadata_and_the_sources_count_survive_loading_and_saving),
        SCRATCH_TEST(an_arrow_stream_outlives_the_dataset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
