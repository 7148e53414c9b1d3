/* How members find their columns, and what happens when the two differ. */
#include "record/fixture.h"
#include "support/counting_store.h"

typedef struct {
    int64_t id;
    lks_opt_int32 amount;
    float ratio;
    lks_decimal price;
    lks_date day;
    lks_bytes raw;
} stored;
LKS_MAPPING(stored, LKS_COLUMN_AS("ID", id), LKS_COLUMN(amount), LKS_COLUMN(ratio),
            LKS_COLUMN(price, LKS_DECIMAL(10, 2)), LKS_COLUMN(day), LKS_COLUMN(raw));

static const stored stored_rows[] = {
    {1, LKS_SOME(5), 0.5f, {1200, 0, 2}, {-1}, {(const uint8_t *)"ok", 2}},
    {300, LKS_NONE, 0.1f, {1999, 0, 2}, {19000}, {(const uint8_t *)"\xff", 1}},
};

typedef struct {
    lks_timestamp day;
    lks_decimal price, id;
    double ratio;
    lks_opt_uint8 amount;
} widened;
LKS_MAPPING(widened, LKS_COLUMN(day), LKS_COLUMN(price, LKS_DECIMAL(12, 4)), LKS_COLUMN(id),
            LKS_COLUMN_AS("RATIO", ratio), LKS_COLUMN(amount));

static void members_match_in_any_case_and_order_and_convert_losslessly(void **state)
{
    lks_error error;
    widened *rows;
    size_t count;
    WRITE("a.parquet", stored, stored_rows);
    CHECK_OK(read_all(query_of(state, "a.parquet"), LKS_INTO(widened, &rows), &count, &error));
    assert_true(rows[0].day.seconds == -86400 && rows[1].id.low == 300 && rows[1].id.scale == 0);
    assert_true(rows[1].price.low == 199900 && rows[1].price.scale == 4);
    assert_true(rows[1].ratio == (double)0.1f);
    assert_true(rows[0].amount.value == 5 && !rows[1].amount.has_value);
    lks_array_free(rows);
}

/* Reads a table through a mapping, made at run time, of the one member "m". */
static lks_status read_as(void **state, const char *table, const char *column,
                          const char *type_name, lks_error *error)
{
    const lks_c_type *type = lks_builtin_type(type_name);
    lks_member member = {.name = "m", .column = column, .type.type = type};
    lks_mapping mapping = {.name = "one",
                           .kind = LKS_C_STRUCT,
                           .size = type->size,
                           .members = &member,
                           .member_count = 1};
    void *rows;
    size_t count;
    lks_status status = read_all(query_of(state, table), &rows, &mapping, &count, error);
    lks_array_free(rows);
    return status;
}

static void a_misfit_names_the_file_the_member_and_the_column(void **state)
{
    static const char *const cases[][3] = {
        {"id", "int8_t", "300 does not fit int8"},
        {"amount", "int32_t", "null"},
        {"price", "int64_t", "19.99 does not fit"},
        {"price", "double", "19.99 does not fit"},
        {"ratio", "int32_t", "does not fit"},
        {"raw", "lks_str", "not UTF-8"},
        {"day", "int32_t", "date cannot be read as int32_t"},
        {"id", "lks_str", "int64 cannot be read as lks_str"},
        {"id", "bool", "cannot be read as bool"},
        {"id", "lks_list_int64", "cannot be read as lks_list_int64"},
        {"amuont", "lks_opt_int32", "did you mean \"amount\""},
    };
    lks_error error;
    WRITE("a.parquet", stored, stored_rows);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char place[64];
        (void)snprintf(place, sizeof place, "a.parquet: member \"m\", column \"%s\"", cases[i][0]);
        CHECK_FAILS(read_as(state, "a.parquet", cases[i][0], cases[i][1], &error), LKS_ERROR_SCHEMA,
                    cases[i][2]);
        CHECK_CONTAINS(error.message, place);
    }
    CHECK_OK(read_as(state, "a.parquet", "id", "int16_t", &error));
}

typedef struct {
    int32_t id;
} bare;
LKS_MAPPING(bare, LKS_COLUMN(id));

typedef struct {
    int64_t id;
    lks_opt_int32 amount;
    const char *nowhere;
} tolerant;
LKS_MAPPING(tolerant, LKS_COLUMN(id), LKS_COLUMN(amount, LKS_ALLOW_MISSING),
            LKS_COLUMN(nowhere, LKS_ALLOW_MISSING));

static void a_column_that_one_file_lacks_needs_allow_missing(void **state)
{
    lks_error error;
    const bare later[] = {{7}};
    WRITE("t/a.parquet", stored, stored_rows);
    WRITE("t/b.parquet", bare, later);
    CHECK_FAILS(read_as(state, "t", "amount", "lks_opt_int32", &error), LKS_ERROR_SCHEMA,
                "b.parquet: member \"m\", column \"amount\": the column is missing");

    tolerant *rows;
    size_t count;
    lks_query *query = query_of(state, "t");
    lks_query_where(query, LKS_IS_NULL(tolerant, nowhere));
    CHECK_OK(read_all(query, LKS_INTO(tolerant, &rows), &count, &error));
    assert_true(count == 3 && rows[0].amount.value == 5 && rows[2].id == 7);
    assert_true(!rows[2].amount.has_value && !rows[0].nowhere);
    lks_array_free(rows);
}

typedef struct {
    int32_t month;
    lks_date day;
    lks_timestamp at;
    bool open;
    double rate;
    lks_decimal fee;
    lks_uuid shop;
    lks_opt_str code;
    int32_t id;
} keyed;
LKS_MAPPING(keyed, LKS_COLUMN(month, LKS_PARTITION), LKS_COLUMN(day, LKS_PARTITION),
            LKS_COLUMN(at, LKS_PARTITION), LKS_COLUMN(open, LKS_PARTITION),
            LKS_COLUMN(rate, LKS_PARTITION), LKS_COLUMN(fee, LKS_PARTITION, LKS_DECIMAL(5, 2)),
            LKS_COLUMN(shop, LKS_PARTITION), LKS_COLUMN(code, LKS_PARTITION), LKS_COLUMN(id));

static void check_keyed(void **state, const char *table, keyed *copy)
{
    lks_error error;
    keyed *row;
    lks_query *query = query_of(state, table);
    CHECK_OK(lks_query_single(query, LKS_INTO(keyed, &row), &error));
    lks_query_free(query);
    assert_true(row->month == 6 && row->day.days == 20064 && row->at.seconds == 20064 * 86400LL);
    assert_true(row->open && row->rate == 0.25 && row->fee.low == 150 && row->id == 7);
    assert_true(row->shop.bytes[0] == 0x12 && row->shop.bytes[15] == 0xff);
    CHECK_STR(row->code.value, "06");
    *copy = *row;
    copy->code.value = lks_str_of("06");
    lks_array_free(row);
}

static void folder_names_become_the_members_types_and_back(void **state)
{
    lks_error error;
    const bare rows[] = {{7}};
    WRITE("t/Month=06/day=2024-12-07/at=2024-12-07/open=true/rate=0.25/fee=1.5/"
          "shop=12345678-0000-0000-0000-0000000000ff/code=06/a.parquet",
          bare, rows);
    uint64_t count;
    lks_query *query = query_of(state, "t");
    lks_query_where(query, LKS_AND(LKS_EQ(keyed, open, true), LKS_GT(keyed, rate, 0.125),
                                   LKS_LT(keyed, fee, 2), LKS_STARTS_WITH(keyed, code, "0"),
                                   LKS_LT(keyed, at, "2024-12-07 00:00:01")));
    CHECK_OK(lks_query_count(query, &count, &error));
    assert_int_equal(count, 1);
    lks_query_free(query);

    keyed again[1];
    check_keyed(state, "t", again);
    WRITE("u", keyed, again);
    check_keyed(state, "u", again);
}

typedef struct {
    lks_str month;
    int32_t code;
} crossed;
LKS_MAPPING(crossed, LKS_COLUMN(month, LKS_PARTITION), LKS_COLUMN(code, LKS_PARTITION));

static void a_partition_that_the_table_declares_otherwise_still_converts(void **state)
{
    lks_error error;
    const bare rows[] = {{7}, {8}};
    WRITE("t/month=6/code=06/a.parquet", bare, rows);
    lks_table_options options = {.partition_types = "month:int32, code:string"};
    crossed *found;
    size_t count;
    CHECK_OK(read_all(query_with(scratch_path(*state, "t"), &options), LKS_INTO(crossed, &found),
                      &count, &error));
    CHECK_STR(found[1].month, "6");
    assert_int_equal(found[1].code, 6);
    lks_array_free(found);
}

typedef struct {
    int32_t id, year;
} yearly;
LKS_MAPPING(yearly, LKS_COLUMN(id), LKS_COLUMN(year, LKS_PARTITION));

static void a_partition_member_reads_a_file_that_stores_the_column(void **state)
{
    lks_error error;
    const yearly rows[] = {{1, 2024}};
    const char *none[1];
    lks_write_options options = {.partition_by = none};
    CHECK_OK(lks_write_rows(scratch_path(*state, "t/flat.parquet"), LKS_ROWS(yearly, rows), 1,
                            &options, &error));
    for (size_t i = 0; i < 2; i++) {
        yearly *found;
        size_t count;
        CHECK_OK(read_all(query_of(state, i ? "t" : "t/flat.parquet"), LKS_INTO(yearly, &found),
                          &count, &error));
        assert_int_equal(found->year, 2024);
        lks_array_free(found);
    }
}

typedef struct {
    lks_opt_int32 year;
} maybe_yearly;
LKS_MAPPING(maybe_yearly, LKS_COLUMN(year, LKS_PARTITION));

static void a_null_or_absent_key_needs_a_nullable_member(void **state)
{
    lks_error error;
    const bare rows[] = {{7}};
    WRITE("t/a.parquet", bare, rows);
    WRITE("t/year=2024/a.parquet", bare, rows);
    WRITE("t/year=__HIVE_DEFAULT_PARTITION__/a.parquet", bare, rows);
    maybe_yearly *found;
    size_t count;
    CHECK_OK(read_all(query_of(state, "t"), LKS_INTO(maybe_yearly, &found), &count, &error));
    assert_true(!found[0].year.has_value && found[1].year.value == 2024 &&
                !found[2].year.has_value);
    lks_array_free(found);
    yearly *strict;
    CHECK_FAILS(read_all(query_of(state, "t"), LKS_INTO(yearly, &strict), &count, &error),
                LKS_ERROR_SCHEMA, "t/a.parquet: member \"year\"");
}

static lks_status read_three_ways(lks_query *query, lks_error *error)
{
    stored *array;
    lks_dataset *dataset;
    lks_rows *rows;
    size_t count;
    if (lks_query_array(query, LKS_INTO(stored, &array), &count, error))
        return error->status;
    lks_array_free(array);
    if (lks_dataset_load(&dataset, query, NULL, error))
        return error->status;
    count += lks_dataset_row_count(dataset);
    lks_dataset_free(dataset);
    if (lks_query_rows(query, &rows, LKS_MAPPING_OF(stored), error))
        return error->status;
    while (lks_rows_next(rows, sizeof(stored)))
        count++;
    lks_status status = lks_rows_close(rows, error);
    assert_true(status != LKS_OK || count == 12);
    return status;
}

static void a_failed_read_is_never_a_short_answer(void **state)
{
    lks_error error;
    WRITE("t/a.parquet", stored, stored_rows);
    WRITE("t/b.parquet", stored, stored_rows);
    lks_table_options options = {.store = counting_store_new(NULL, false)};
    size_t failures = 0;
    for (size_t nth = 1; nth == 1 || counting_store_has_failed(options.store); nth++) {
        counting_store_reset(options.store);
        lks_query *query = query_with(scratch_path(*state, "t"), &options);
        counting_store_fail(options.store, nth, LKS_ERROR_IO);
        if (read_three_ways(query, &error) != LKS_OK) {
            CHECK_CONTAINS(error.message, "injected failure");
            failures++;
        }
        lks_query_free(query);
    }
    assert_true(failures >= 6);
    assert_int_equal(counted_open_now(options.store), 0);
    lks_store_close(options.store);
}

typedef struct {
    int32_t small;
    lks_bytes bulk;
} parts;
LKS_MAPPING(parts, LKS_COLUMN(small), LKS_COLUMN(bulk));

typedef struct {
    parts inner;
    lks_bytes bulk;
} whole;
LKS_MAPPING(whole, LKS_TYPED_COLUMN(inner, parts), LKS_COLUMN(bulk));

typedef struct {
    int32_t small;
    lks_opt_str absent;
} small_part;
LKS_MAPPING(small_part, LKS_COLUMN(small), LKS_COLUMN(absent, LKS_ALLOW_MISSING));

typedef struct {
    small_part inner;
    int32_t flat;
} projection;
LKS_MAPPING(projection, LKS_TYPED_COLUMN(inner, small_part), LKS_COLUMN_AS("inner.small", flat));

static void a_smaller_struct_reads_fewer_bytes(void **state)
{
    static uint8_t noise[1 << 19];
    lks_error error;
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)next_random(&seed);
    const whole rows[] = {{{42, {noise, sizeof noise}}, {noise, sizeof noise}}};
    WRITE("a.parquet", whole, rows);

    lks_table_options options = {.store = counting_store_new(NULL, false)};
    projection *found;
    size_t count;
    CHECK_OK(read_all(query_with(scratch_path(*state, "a.parquet"), &options),
                      LKS_INTO(projection, &found), &count, &error));
    assert_true(found->inner.small == 42 && found->flat == 42 && !found->inner.absent.has_value);
    assert_true(counted_bytes(options.store, "") < sizeof noise / 2);
    lks_array_free(found);
    lks_store_close(options.store);
}

static void columns_can_be_renamed_at_run_time(void **state)
{
    lks_error error;
    lks_mapping *renamed;
    WRITE("a.parquet", stored, stored_rows);
    CHECK_FAILS(
        lks_mapping_rename(&renamed, LKS_MAPPING_OF(bare), &(lks_key_value){"di", "x"}, 1, &error),
        LKS_ERROR_ARGUMENT, "no member \"di\"");
    CHECK_OK(lks_mapping_rename(&renamed, LKS_MAPPING_OF(bare), &(lks_key_value){"id", "amount"}, 1,
                                &error));
    lks_query *query = query_of(state, "a.parquet");
    lks_query_where(query, LKS_TEST(renamed, bare, id, LKS_FILTER_GT, 1));
    void *rows;
    size_t count;
    CHECK_OK(read_all(query, &rows, renamed, &count, &error));
    assert_true(count == 1 && ((bare *)rows)->id == 5);
    lks_array_free(rows);
    lks_free(renamed);
}

static void a_wrong_description_is_refused(void **state)
{
    lks_error error;
    void *rows;
    size_t count;
    WRITE("a.parquet", stored, stored_rows);
    lks_query *query = query_of(state, "a.parquet");
    lks_member member = {.name = "id", .offset = 4, .type.type = LKS_C_TYPE(int64_t)};
    lks_mapping mapping = {
        .name = "row", .kind = LKS_C_STRUCT, .size = 8, .members = &member, .member_count = 1};
    CHECK_FAILS(lks_query_array(query, &rows, &mapping, &count, &error), LKS_ERROR_ARGUMENT,
                "outside");
    member.offset = 0;
    member.allow_missing = true;
    CHECK_FAILS(lks_query_array(query, &rows, &mapping, &count, &error), LKS_ERROR_ARGUMENT,
                "nullable");
    member.type.type = &mapping;
    CHECK_FAILS(lks_query_array(query, &rows, &mapping, &count, &error), LKS_ERROR_LIMIT, "itself");
    CHECK_FAILS(lks_query_array(query, &rows, LKS_C_TYPE(double), &count, &error),
                LKS_ERROR_ARGUMENT, "not a struct");
    lks_query_free(query);
    CHECK_FAILS(lks_query_array(NULL, &rows, LKS_MAPPING_OF(bare), &count, &error),
                LKS_ERROR_MEMORY, "");
}

typedef struct {
    int32_t number;
    float share;
} early;
LKS_MAPPING(early, LKS_COLUMN(number), LKS_COLUMN(share));

typedef struct {
    int64_t number;
    double share;
} late;
LKS_MAPPING(late, LKS_COLUMN(number), LKS_COLUMN(share));

static void the_first_rows_need_no_footer_of_a_later_file(void **state)
{
    lks_error error;
    for (int32_t i = 0; i < 20; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "t/%02d.parquet", i);
        WRITE(name, early, ((early[]){{2 * i, 0.1f}, {2 * i + 1, 0.5f}}));
    }
    WRITE("t/wide.parquet", late, ((late[]){{INT64_MAX, 0.1}}));
    static const struct {
        const char *where;
        size_t limit;
        int64_t last;
        bool opens_all;
    } cases[] = {{"TRUE", 2, 1, false},
                 {"number > 0", 1, 1, false},
                 {"TRUE", 3, 2, true},
                 {"number > 39", 1, INT64_MAX, true},
                 {"share = 0.1", 1, INT64_MAX, true}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        lks_store *store = counting_store_new(NULL, false);
        lks_query *query =
            query_with(scratch_path(*state, "t"), &(lks_table_options){.store = store});
        lks_query_where_text(query, cases[i].where);
        late *rows;
        size_t count;
        if (cases[i].limit == 1) {
            CHECK_OK(lks_query_first(query, LKS_INTO(late, &rows), &error));
            assert_int_equal(rows->number, cases[i].last);
            lks_array_free(rows);
        }
        lks_query_limit(query, cases[i].limit);
        CHECK_OK(read_all(query, LKS_INTO(late, &rows), &count, &error));
        assert_int_equal(count, cases[i].limit);
        assert_int_equal(rows[count - 1].number, cases[i].last);
        assert_int_equal(counted_calls(store, CALL_OPEN, "wide") > 0, cases[i].opens_all);
        lks_array_free(rows);
        lks_store_close(store);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(members_match_in_any_case_and_order_and_convert_losslessly),
        SCRATCH_TEST(a_misfit_names_the_file_the_member_and_the_column),
        SCRATCH_TEST(a_column_that_one_file_lacks_needs_allow_missing),
        SCRATCH_TEST(folder_names_become_the_members_types_and_back),
        SCRATCH_TEST(a_partition_that_the_table_declares_otherwise_still_converts),
        SCRATCH_TEST(a_partition_member_reads_a_file_that_stores_the_column),
        SCRATCH_TEST(a_null_or_absent_key_needs_a_nullable_member),
        SCRATCH_TEST(a_failed_read_is_never_a_short_answer),
        SCRATCH_TEST(a_smaller_struct_reads_fewer_bytes),
        SCRATCH_TEST(the_first_rows_need_no_footer_of_a_later_file),
        SCRATCH_TEST(columns_can_be_renamed_at_run_time),
        SCRATCH_TEST(a_wrong_description_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
