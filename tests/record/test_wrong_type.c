/* Rows are never looked at as a type that merely has their size. */
#include "record/fixture.h"

typedef struct sale {
    int64_t id;
    double price;
} sale;

typedef struct refund {
    double price;
    int64_t id;
} refund;

typedef struct {
    int64_t count;
} cents;

typedef int64_t identifier;

LKS_MAPPING(sale, LKS_COLUMN(id), LKS_COLUMN(price));
LKS_MAPPING(refund, LKS_COLUMN(price), LKS_COLUMN(id));
LKS_SAME_LAYOUT(cents, int64_t);
LKS_OPTIONAL_TYPE(maybe_id, int64_t);

static int set_up(void **state)
{
    lks_error error;
    const sale sales[] = {{1, 0.5}, {2, 1.5}, {3, 2.5}};
    scratch_set_up(state);
    WRITE("sales.parquet", sale, sales);
    return 0;
}

static lks_rows *open_rows(void **state, const lks_c_type *type, const char *column)
{
    lks_error error;
    lks_rows *rows;
    lks_query *query = query_of(state, "sales.parquet");
    CHECK_OK(
        lks_query_rows_with(query, &rows, type, &(lks_read_options){.column = column}, &error));
    lks_query_free(query);
    return rows;
}

#define CHECK_LOOP(looped, cursor, count, status, words)            \
    do {                                                            \
        lks_rows *opened = (cursor);                                \
        size_t seen = 0;                                            \
        LKS_FOR_EACH (looped, row, opened)                          \
            seen++;                                                 \
        assert_int_equal(seen, count);                              \
        CHECK_FAILS(lks_rows_close(opened, &error), status, words); \
    } while (0)

#define CHECK_READS(looped, cursor) CHECK_LOOP(looped, cursor, 3, LKS_OK, "")
#define CHECK_REFUSES(looped, cursor) \
    CHECK_LOOP(looped, cursor, 0, LKS_ERROR_ARGUMENT, "another type: " #looped)

static void a_loop_refuses_another_struct(void **state)
{
    lks_error error;
    lks_mapping *renamed;
    CHECK_OK(lks_mapping_rename(&renamed, LKS_MAPPING_OF(sale), &(lks_key_value){"id", "ID"}, 1,
                                &error));
    CHECK_REFUSES(refund, open_rows(state, LKS_MAPPING_OF(sale), NULL));
    CHECK_REFUSES(struct refund, open_rows(state, renamed, NULL));
    CHECK_REFUSES(lks_str, open_rows(state, LKS_MAPPING_OF(sale), NULL));
    CHECK_READS(sale, open_rows(state, renamed, NULL));
    CHECK_READS(struct sale, open_rows(state, LKS_MAPPING_OF(sale), NULL));
    lks_free(renamed);
}

static void a_loop_refuses_another_type_of_column(void **state)
{
    lks_error error;
    CHECK_REFUSES(double, open_rows(state, LKS_C_TYPE(int64_t), "id"));
    CHECK_REFUSES(uint64_t, open_rows(state, NULL, "id"));
    CHECK_REFUSES(cents, open_rows(state, LKS_C_TYPE(double), "price"));
    CHECK_REFUSES(double, open_rows(state, LKS_C_TYPE(cents), "id"));
    CHECK_REFUSES(sale, open_rows(state, LKS_C_TYPE(lks_opt_int64), "id"));
    CHECK_REFUSES(lks_opt_double, open_rows(state, LKS_C_TYPE(maybe_id), "id"));
    CHECK_READS(long long, open_rows(state, LKS_C_TYPE(int64_t), "id"));
    CHECK_READS(identifier, open_rows(state, LKS_C_TYPE(int64_t), "id"));
    CHECK_READS(cents, open_rows(state, LKS_C_TYPE(cents), "id"));
    CHECK_READS(int64_t, open_rows(state, LKS_C_TYPE(cents), "id"));
    CHECK_READS(lks_opt_int64, open_rows(state, LKS_C_TYPE(maybe_id), "id"));
}

static void a_second_loop_is_checked_too(void **state)
{
    lks_error error;
    lks_rows *rows = open_rows(state, LKS_MAPPING_OF(sale), NULL);
    assert_non_null(lks_rows_next(rows, sizeof(sale)));
    CHECK_REFUSES(refund, rows);
}

static void a_mapping_made_at_run_time_may_have_any_name(void **state)
{
    lks_error error;
    lks_mapping mapping = {.name = "a sale",
                           .kind = LKS_C_STRUCT,
                           .size = sizeof(sale),
                           .members = LKS_MAPPING_OF(sale)->members,
                           .member_count = 2};
    CHECK_READS(sale, open_rows(state, &mapping, NULL));
    CHECK_REFUSES(lks_str, open_rows(state, &mapping, NULL));
}

static void a_filter_refuses_the_mapping_of_another_struct(void **state)
{
    lks_error error;
    uint64_t count;
    lks_query *query = query_of(state, "sales.parquet");
    lks_query_where(query, LKS_TEST(LKS_MAPPING_OF(refund), sale, id, LKS_FILTER_EQ, 2));
    CHECK_FAILS(lks_query_count(query, &count, &error), LKS_ERROR_ARGUMENT,
                "member of sale was given the mapping of refund");
    lks_query_free(query);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_refuses_another_struct),
        cmocka_unit_test(a_loop_refuses_another_type_of_column),
        cmocka_unit_test(a_second_loop_is_checked_too),
        cmocka_unit_test(a_mapping_made_at_run_time_may_have_any_name),
        cmocka_unit_test(a_filter_refuses_the_mapping_of_another_struct),
    };
    return cmocka_run_group_tests(tests, set_up, scratch_tear_down);
}
