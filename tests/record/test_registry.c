/* Custom types, and the registry's choices for mappings, single columns and the DataSet. */
#define LKS_USER_TYPES(X) X(usd) X(cents) X(opt_cents)
#include "record/fixture.h"

typedef struct {
    float amount;
} usd;
LKS_SAME_LAYOUT(usd, float);
LKS_OPTIONAL_TYPE(opt_usd, usd);
LKS_LIST_TYPE(usd_list, usd);

typedef struct {
    int64_t count;
} cents;

static _Atomic size_t calls, converted;

static lks_status read_cents(const lks_decimal *from, cents *to, size_t count, lks_conversion *call)
{
    int64_t factor = call->argument ? *(const int64_t *)call->argument : 1;
    for (size_t i = 0; i < count; i++)
        to[i].count = (int64_t)from[i].low * factor;
    calls++;
    converted += count;
    return LKS_OK;
}

static lks_status write_cents(const cents *from, lks_decimal *to, size_t count,
                              lks_conversion *call)
{
    for (size_t i = 0; i < count; i++) {
        if (from[i].count <= 0)
            return lks_error_set(call->error, LKS_ERROR_OVERFLOW, "nothing is free");
        to[i] = (lks_decimal){(uint64_t)from[i].count, 0, 2};
    }
    return LKS_OK;
}

LKS_CUSTOM_TYPE(cents, lks_decimal, read_cents, write_cents, LKS_DECIMAL(12, 2));
LKS_OPTIONAL_TYPE(opt_cents, cents);
LKS_LIST_TYPE(cents_list, opt_cents);

typedef struct {
    usd price;
    usd_list history;
    opt_cents tip;
    cents_list fees;
    lks_opt_date day;
    lks_timestamp at;
} bill;
LKS_MAPPING(bill, LKS_COLUMN(price), LKS_TYPED_COLUMN(history, usd_list), LKS_COLUMN(tip),
            LKS_TYPED_COLUMN(fees, cents_list), LKS_COLUMN(day), LKS_COLUMN(at));

enum { ROWS = 1000 };
static const usd prices[] = {{1.5f}, {2.5f}};
static const opt_cents fees[] = {LKS_NONE, LKS_SOME({99})};
static bill bills[ROWS];

static int write_bills(void **state)
{
    lks_error error;
    for (int i = 0; i < ROWS; i++)
        bills[i] =
            (bill){{(float)i}, {prices, 2}, {{i % 2 * i}, i % 2}, {fees, 2}, {{59}, true}, {i, 0}};
    *state = scratch_new();
    WRITE("bills.parquet", bill, bills);
    return 0;
}

static void converters_run_on_batches_and_see_no_nulls(void **state)
{
    lks_error error;
    bill *rows;
    size_t count;
    calls = converted = 0;
    CHECK_OK(read_all(query_of(state, "bills.parquet"), LKS_INTO(bill, &rows), &count, &error));
    assert_int_equal(converted, ROWS / 2 + ROWS);
    assert_true(calls < ROWS / 20);
    for (int i = 0; i < ROWS; i++) {
        assert_true(rows[i].price.amount == (float)i && rows[i].history.items[1].amount == 2.5f);
        assert_true(rows[i].tip.has_value == i % 2 && rows[i].tip.value.count == i % 2 * i);
        assert_true(!rows[i].fees.items[0].has_value && rows[i].fees.items[1].value.count == 99);
    }
    lks_array_free(rows);
}

static void custom_members_filter_as_they_are_stored(void **state)
{
    lks_error error;
    uint64_t count;
    lks_query *query = query_of(state, "bills.parquet");
    lks_query_where(query, LKS_AND(LKS_LT(bill, price, 10.5), LKS_GT(bill, tip, "0.04")));
    CHECK_OK(lks_query_count(query, &count, &error));
    assert_int_equal(count, 3);
    lks_query_free(query);
}

static void a_converters_failure_names_the_row_and_the_member(void **state)
{
    lks_error error;
    const bill rows[] = {bills[1], {.tip = LKS_SOME({0})}};
    CHECK_FAILS(
        lks_write_rows(scratch_path(*state, "x.parquet"), LKS_ROWS(bill, rows), 2, NULL, &error),
        LKS_ERROR_OVERFLOW, "row 1: member \"tip\", column \"tip\": nothing is free");
}

typedef struct {
    const char *text;
} label;

static lks_status read_labels(const float *from, label *to, size_t count, lks_conversion *call)
{
    for (size_t i = 0; i < count; i++) {
        char *text = lks_conversion_allocate(call, 32);
        if (!text)
            return lks_error_set(call->error, LKS_ERROR_MEMORY, "out of memory");
        (void)snprintf(text, 32, "%s %d", call->column->name, (int)from[i]);
        to[i].text = text;
    }
    return LKS_OK;
}

LKS_CUSTOM_TYPE(label, float, read_labels, NULL);

static void what_a_converter_allocates_lives_with_the_rows(void **state)
{
    lks_error error;
    label *labels;
    size_t count;
    lks_query *query = query_of(state, "bills.parquet");
    CHECK_OK(lks_query_array_with(query, LKS_INTO(label, &labels), &count,
                                  &(lks_read_options){.column = "price"}, &error));
    lks_query_free(query);
    assert_string_equal(labels[999].text, "price 999");
    lks_array_free(labels);
}

static const lks_c_type *choose_by_path(void *argument, const lks_field *column, const char *path)
{
    bool is_chosen = column->type.id == LKS_TYPE_FLOAT && strcmp(path, argument) == 0;
    return is_chosen ? LKS_C_TYPE(usd) : NULL;
}

static void check_column_type(void **state, const lks_registry *registry, const char *column,
                              const lks_c_type *type)
{
    lks_error error;
    lks_rows *rows;
    size_t count;
    _Alignas(16) char value[64];
    lks_query *query = query_of(state, "bills.parquet");
    lks_read_options options = {.registry = registry, .column = column};
    CHECK_OK(lks_query_rows_with(query, &rows, NULL, &options, &error));
    CHECK_OK(lks_rows_read(rows, value, type, 1, &count, &error));
    CHECK_OK(lks_rows_close(rows, &error));
    lks_query_free(query);
}

static void a_column_is_read_as_the_nearest_registry_says(void **state)
{
    lks_error error;
    lks_registry *common, *own;
    CHECK_OK(lks_registry_open(&common, NULL, &error));
    CHECK_OK(lks_registry_open(&own, common, &error));
    CHECK_OK(lks_registry_read_as(common, LKS_TYPE_DATE, LKS_C_TYPE(lks_ymd), &error));
    CHECK_OK(lks_registry_read_as(common, LKS_TYPE_FLOAT, LKS_C_TYPE(double), &error));
    CHECK_OK(lks_registry_read_as(own, LKS_TYPE_DECIMAL, LKS_C_TYPE(cents), &error));
    CHECK_OK(lks_registry_read_by(own, choose_by_path, "history.element", &error));

    check_column_type(state, NULL, "day", LKS_C_TYPE(lks_opt_date));
    check_column_type(state, own, "day", LKS_C_TYPE(lks_opt_ymd));
    check_column_type(state, own, "price", LKS_C_TYPE(double));
    check_column_type(state, own, "history", LKS_C_TYPE(usd_list));
    check_column_type(state, common, "history", LKS_C_TYPE(lks_list_double));
    check_column_type(state, own, "fees", LKS_C_TYPE(cents_list));

    lks_dataset *dataset;
    void *days;
    lks_query *query = query_of(state, "bills.parquet");
    CHECK_OK(lks_dataset_load(&dataset, query, own, &error));
    CHECK_OK(lks_dataset_array(dataset, "DAY", &days, NULL, &error));
    assert_ptr_equal(lks_array_type(days), LKS_C_TYPE(lks_opt_ymd));
    lks_ymd day = ((lks_opt_ymd *)days)[999].value;
    assert_true(day.year == 1970 && day.month == 3 && day.day == 1);
    lks_array_free(days);
    lks_dataset_free(dataset);
    lks_query_free(query);
    lks_registry_close(own);
    lks_registry_close(common);
}

static void the_registrys_struct_is_laid_out_as_the_compilers(void **state)
{
    typedef struct {
        lks_opt_date day;
        lks_timestamp at;
        float price;
    } expected;
    lks_error error;
    void *rows;
    size_t count;
    lks_query *query = query_of(state, "bills.parquet");
    lks_query_select(query, "day, at, price");
    CHECK_OK(read_all(query, &rows, NULL, &count, &error));
    assert_int_equal(lks_array_type(rows)->size, sizeof(expected));
    assert_string_equal(lks_array_type(rows)->members[2].name, "price");
    assert_true(((expected *)rows)[7].at.seconds == 7 && ((expected *)rows)[7].price == 7);
    lks_array_free(rows);
}

static void the_registry_decides_what_a_type_is_written_as(void **state)
{
    lks_error error;
    lks_registry *registry;
    lks_row_writer *writer;
    lks_column_type millis = {.id = LKS_TYPE_TIMESTAMP, .unit = LKS_MILLIS, .is_local = true};
    CHECK_OK(lks_registry_open(&registry, NULL, &error));
    CHECK_OK(lks_registry_write_as(registry, LKS_C_TYPE(lks_timestamp), millis, &error));
    CHECK_OK(lks_registry_write_as(registry, LKS_C_TYPE(usd),
                                   (lks_column_type){.id = LKS_TYPE_DOUBLE}, &error));
    CHECK_OK(lks_row_writer_open(&writer, scratch_path(*state, "other.parquet"),
                                 LKS_MAPPING_OF(bill), registry, NULL, &error));
    CHECK_OK(lks_row_writer_add(writer, LKS_ROWS(bill, bills), ROWS, &error));
    CHECK_OK(lks_row_writer_finish(writer, &error));
    lks_row_writer_close(writer);
    char *header = header_of(state, "other.parquet");
    CHECK_CONTAINS(header, "double price;");
    CHECK_CONTAINS(header, "lks_list_double history;");
    CHECK_CONTAINS(header, "LKS_COLUMN(tip, LKS_DECIMAL(12, 2))");
    CHECK_CONTAINS(header, "LKS_COLUMN(at, LKS_LOCAL_TIMESTAMP(LKS_MILLIS))");
    lks_free(header);

    lks_dataset *dataset;
    lks_field field = {.name = "price", .c_type = LKS_C_TYPE(opt_usd)};
    CHECK_OK(lks_dataset_new(&dataset, &field, 1, registry, &error));
    field = *lks_dataset_fields(dataset);
    assert_true(field.nullable && field.type.id == LKS_TYPE_DOUBLE);
    lks_dataset_free(dataset);
    lks_registry_close(registry);
}

static void a_reader_can_replace_a_types_converters(void **state)
{
    lks_error error;
    lks_registry *registry;
    int64_t factor = 100;
    lks_c_type inflated = *LKS_C_TYPE(cents);
    inflated.argument = &factor;
    CHECK_OK(lks_registry_open(&registry, NULL, &error));
    CHECK_OK(lks_registry_replace(registry, &inflated, &error));
    bill *row;
    lks_query *query = query_of(state, "bills.parquet");
    CHECK_OK(lks_query_pick_row(query, LKS_PICK_LAST, LKS_INTO(bill, &row),
                                &(lks_read_options){.registry = registry}, &error));
    assert_int_equal(row->tip.value.count, 99900);
    lks_array_free(row);
    lks_query_free(query);
    lks_registry_close(registry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(converters_run_on_batches_and_see_no_nulls),
        cmocka_unit_test(custom_members_filter_as_they_are_stored),
        cmocka_unit_test(a_converters_failure_names_the_row_and_the_member),
        cmocka_unit_test(what_a_converter_allocates_lives_with_the_rows),
        cmocka_unit_test(a_column_is_read_as_the_nearest_registry_says),
        cmocka_unit_test(the_registrys_struct_is_laid_out_as_the_compilers),
        cmocka_unit_test(the_registry_decides_what_a_type_is_written_as),
        cmocka_unit_test(a_reader_can_replace_a_types_converters),
    };
    return cmocka_run_group_tests(tests, write_bills, scratch_tear_down);
}
