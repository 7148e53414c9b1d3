/* Typed filters, and the operators that give structs. */
#include "record/fixture.h"

static int compare_lengths(void *argument, lks_bytes a, lks_bytes b)
{
    (void)argument;
    return (a.size > b.size) - (a.size < b.size);
}

static const lks_collation by_length = {.name = "length", .version = 1, .compare = compare_lengths};

typedef struct {
    lks_str city;
} place;
LKS_MAPPING(place, LKS_COLUMN_AS("city.name", city));
LKS_OPTIONAL_TYPE(opt_place, place);

typedef struct {
    int64_t id;
    lks_str product;
    lks_decimal total;
    lks_opt_double weight;
    bool paid;
    lks_date day;
    opt_place to;
    lks_str region;
    int32_t year;
    int unmapped;
} sale;
LKS_MAPPING(sale, LKS_COLUMN(id), LKS_COLUMN_AS("product name", product),
            LKS_COLUMN(total, LKS_DECIMAL(10, 2)), LKS_COLUMN(weight), LKS_COLUMN(paid),
            LKS_COLUMN(day), LKS_TYPED_COLUMN(to, opt_place), LKS_COLUMN(region, LKS_PARTITION),
            LKS_COLUMN(year, LKS_PARTITION));

enum { ROWS = 2000 };

static int write_sales(void **state)
{
    static const char *const products[] = {"tea", "Tea", "teapot", "50%_off"};
    static sale rows[ROWS];
    lks_error error;
    for (int i = 0; i < ROWS; i++) {
        rows[i] = (sale){.id = i,
                         .product = lks_str_of(products[i % 4]),
                         .total = {i, 0, 2},
                         .weight = {i / 2.0, i % 10 != 0},
                         .paid = i % 3 == 0,
                         .day = {i},
                         .to = {{lks_str_of(i % 2 ? "Oslo" : "Rome")}, i % 5 != 0},
                         .region = lks_str_of(i < 1500 ? "EU" : "us"),
                         .year = 2021 + i / 500};
    }
    *state = scratch_new();
    lks_write_options options = {.row_group_rows = 100};
    CHECK_OK(
        lks_write_rows(scratch_path(*state, "t"), LKS_ROWS(sale, rows), ROWS, &options, &error));
    return 0;
}

static uint64_t count_and_free(lks_query *query, lks_stats *stats)
{
    lks_error error;
    uint64_t count;
    CHECK_OK(lks_query_count(query, &count, &error));
    lks_query_stats(query, stats);
    lks_query_free(query);
    return count;
}

static void check_like_text(void **state, const lks_filter *filter, const char *text, uint64_t rows)
{
    lks_stats typed_stats, text_stats;
    lks_query *typed = query_of(state, "t"), *written = query_of(state, "t");
    lks_query_where(typed, filter);
    lks_query_where_text(written, text);
    assert_int_equal(count_and_free(typed, &typed_stats), rows);
    assert_int_equal(count_and_free(written, &text_stats), rows);
    assert_memory_equal(typed_stats.skipped, text_stats.skipped, sizeof typed_stats.skipped);
}

static void typed_filters_answer_and_prune_as_text_does(void **state)
{
    check_like_text(state, LKS_EQ(sale, year, 2024), "year = 2024", 500);
    check_like_text(state, LKS_NE(sale, id, 5u), "id != 5", 1999);
    check_like_text(state, LKS_LT(sale, total, "1.5"), "total < 1.5", 150);
    check_like_text(state, LKS_LE(sale, total, ((lks_decimal){15, 0, 1})), "total <= 1.5", 151);
    check_like_text(state, LKS_GT(sale, weight, 990.25), "weight > 990.25", 18);
    check_like_text(state, LKS_GE(sale, day, (lks_date){1990}), "day >= '1975-06-14'", 10);
    check_like_text(state, LKS_BETWEEN(sale, day, "1970-01-02", "1970-01-04"),
                    "day BETWEEN '1970-01-02' AND '1970-01-04'", 3);
    check_like_text(state, LKS_IN(sale, id, 1, 700, -3), "id IN (1, 700, -3)", 2);
    check_like_text(state,
                    LKS_IN_VALUES(sale, id, ((lks_value[]){LKS_VALUE(1), LKS_VALUE(700)}), 2),
                    "id IN (1, 700)", 2);
    check_like_text(state, LKS_EQ(sale, paid, true), "paid", 667);
    check_like_text(state, LKS_STARTS_WITH(sale, product, "tea"), "\"product name\" LIKE 'tea%'",
                    1000);
    check_like_text(state, LKS_STARTS_WITH(sale, product, "5_"), "\"product name\" = '5_'", 0);
    check_like_text(state, LKS_LIKE(sale, product, "_ea"), "\"product name\" LIKE '_ea'", 1000);
    check_like_text(state, LKS_EQ_IGNORE_CASE(sale, region, "US"), "region ILIKE 'US'", 500);
    check_like_text(state, LKS_IS_NULL(sale, weight), "weight IS NULL", 200);
    check_like_text(state, LKS_IS_NOT_NULL(sale, to), "\"to\" IS NOT NULL", 1600);
    check_like_text(state, LKS_EQ(sale, to.value.city, "Oslo"), "\"to\".\"city.name\" = 'Oslo'",
                    800);
    check_like_text(state,
                    LKS_AND(LKS_OR(LKS_EQ(sale, year, 2021), LKS_GT(sale, id, 1949)),
                            LKS_NOT(LKS_LT(sale, weight, 200))),
                    "(year = 2021 OR id > 1949) AND NOT weight < 200", 135);
}

static void a_literal_is_evaluated_once(void **state)
{
    int id = 3;
    check_like_text(state, LKS_AND(LKS_EQ(sale, id, id++)), "id = 3", 1);
    assert_int_equal(id, 4);
}

static void the_query_reports_an_unmapped_member(void **state)
{
    lks_error error;
    uint64_t count;
    lks_query *query = query_of(state, "t");
    lks_query_where(query, LKS_NOT(LKS_EQ(sale, unmapped, 1)));
    assert_int_not_equal(lks_query_count(query, &count, &error), LKS_OK);
    CHECK_CONTAINS(error.message, "that its mapping lacks");
    lks_query_free(query);
}

typedef struct {
    lks_str region, product;
    int64_t id;
} collated;
LKS_MAPPING(collated, LKS_COLUMN(region, LKS_PARTITION, LKS_IGNORE_CASE),
            LKS_COLUMN_AS("product name", product, LKS_COLLATION(&by_length)),
            LKS_COLUMN(id, LKS_INDEXED));

static void flags_apply_to_typed_and_to_text_filters(void **state)
{
    lks_error error;
    lks_stats stats;
    lks_query *query = query_of(state, "t");
    lks_query_where(query,
                    LKS_AND(LKS_EQ(collated, region, "eu"), LKS_EQ(collated, product, "abc")));
    assert_int_equal(count_and_free(query, &stats), 750);

    collated *rows;
    size_t count;
    query = query_of(state, "t");
    lks_query_where_text(query, "region = 'eu' AND \"product name\" = 'abc'");
    CHECK_OK(read_all(query, LKS_INTO(collated, &rows), &count, &error));
    assert_int_equal(count, 750);
    CHECK_STR(rows->region, "EU");
    lks_array_free(rows);
}

static void first_last_and_single_tell_no_row_from_a_failure(void **state)
{
    lks_error error;
    sale *first, *last, *row;
    lks_query *query = query_of(state, "t");
    lks_query_where(query, LKS_BETWEEN(sale, id, 498, 1601));
    CHECK_OK(lks_query_first(query, LKS_INTO(sale, &first), &error));
    CHECK_OK(lks_query_last_or_none(query, LKS_INTO(sale, &last), &error));
    CHECK_FAILS(lks_query_single(query, LKS_INTO(sale, &row), &error), LKS_ERROR_QUERY,
                "more than");
    CHECK_FAILS(lks_query_single_or_none(query, LKS_INTO(sale, &row), &error), LKS_ERROR_QUERY, "");
    assert_null(row);

    lks_query_where(query, LKS_LT(sale, id, 0));
    CHECK_FAILS(lks_query_first(query, LKS_INTO(sale, &row), &error), LKS_ERROR_NOT_FOUND, "");
    CHECK_FAILS(lks_query_last(query, LKS_INTO(sale, &row), &error), LKS_ERROR_NOT_FOUND, "");
    CHECK_OK(lks_query_first_or_none(query, LKS_INTO(sale, &row), &error));
    assert_null(row);
    CHECK_OK(lks_query_single_or_none(query, LKS_INTO(sale, &row), &error));
    assert_null(row);
    lks_query_free(query);

    assert_true(first->id == 498 && last->id == 1601 && last->year == 2024);
    CHECK_STR(first->product, "teapot");
    CHECK_STR(last->region, "us");
    lks_array_free(first);
    lks_array_free(last);
}

typedef struct {
    lks_opt_double heaviest;
    int32_t sales, year;
    lks_decimal revenue;
} summary;
LKS_MAPPING(summary, LKS_COLUMN(heaviest), LKS_COLUMN(sales), LKS_COLUMN(year, LKS_PARTITION),
            LKS_COLUMN_AS("sum(total)", revenue));

static void groups_come_as_structs(void **state)
{
    lks_error error;
    summary *rows;
    size_t count;
    lks_query *query = query_of(state, "t");
    lks_query_select(query, "year, count(*) AS sales, sum(total), max(weight) AS heaviest");
    lks_query_group_by(query, "year");
    lks_query_order_by(query, "year DESC");
    CHECK_OK(read_all(query, LKS_INTO(summary, &rows), &count, &error));
    assert_true(count == 4 && rows[3].year == 2021 && rows[3].sales == 500);
    assert_true(rows[3].revenue.low == 124750 && rows[3].heaviest.value == 249.5);
    lks_array_free(rows);
}

typedef struct {
    lks_opt_str city;
} town;
LKS_MAPPING(town, LKS_COLUMN(city));
LKS_OPTIONAL_TYPE(opt_town, town);

typedef struct {
    town home;
    opt_town work;
} commuter;
LKS_MAPPING(commuter, LKS_TYPED_COLUMN(home, town), LKS_TYPED_COLUMN(work, opt_town));

static void is_null_tells_a_struct_from_its_only_member(void **state)
{
    lks_error error;
    const commuter commuters[] = {{.work.has_value = true}, {.work.has_value = false}};
    WRITE("commuters.parquet", commuter, commuters);
    const struct {
        const lks_filter *filter;
        uint64_t rows;
    } cases[] = {{LKS_IS_NULL(commuter, home), 0},
                 {LKS_IS_NULL(commuter, home.city), 2},
                 {LKS_IS_NULL(commuter, work), 1},
                 {LKS_IS_NULL(commuter, work.value), 1},
                 {LKS_IS_NULL(commuter, work.value.city), 2},
                 {LKS_IS_NULL(commuter, work.value.city.value), 2}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        lks_query *query = query_of(state, "commuters.parquet");
        lks_query_where(query, cases[i].filter);
        assert_int_equal(count_and_free(query, &(lks_stats){0}), cases[i].rows);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(typed_filters_answer_and_prune_as_text_does),
        cmocka_unit_test(a_literal_is_evaluated_once),
        cmocka_unit_test(the_query_reports_an_unmapped_member),
        cmocka_unit_test(flags_apply_to_typed_and_to_text_filters),
        cmocka_unit_test(first_last_and_single_tell_no_row_from_a_failure),
        cmocka_unit_test(is_null_tells_a_struct_from_its_only_member),
        cmocka_unit_test(groups_come_as_structs),
    };
    return cmocka_run_group_tests(tests, write_sales, scratch_tear_down);
}
