/* Char arrays, literals of every member type, columns by position, and other mappings of a struct.
 */
#define LKS_USER_TYPES(X) X(cents) X(opt_cents) X(initials)
#include "record/fixture.h"

typedef struct {
    int64_t count;
} cents;
typedef struct {
    char first, last;
} initials;

static lks_status read_cents(const lks_decimal *from, cents *to, size_t count, lks_conversion *call)
{
    for (size_t i = 0; i < count; i++) {
        if (lks_decimal_to_int(from[i], 2, &to[i].count, call->error))
            return LKS_ERROR_SCHEMA;
    }
    return LKS_OK;
}

static lks_status write_cents(const cents *from, lks_decimal *to, size_t count,
                              lks_conversion *call)
{
    for (size_t i = 0; i < count; i++) {
        if (from[i].count < 0)
            return lks_error_set(call->error, LKS_ERROR_SCHEMA, "a price is negative");
        to[i] = lks_decimal_from_int(from[i].count, 2);
    }
    return LKS_OK;
}

static lks_status write_initials(const initials *from, lks_str *to, size_t count,
                                 lks_conversion *call)
{
    for (size_t i = 0; i < count; i++) {
        char *text = lks_conversion_allocate(call, 4);
        to[i] = (lks_str){memcpy(text, (char[]){from[i].first, '.', from[i].last, '.'}, 4), 4};
    }
    return LKS_OK;
}

LKS_CUSTOM_TYPE(cents, lks_decimal, read_cents, write_cents, LKS_DECIMAL(12, 2));
LKS_OPTIONAL_TYPE(opt_cents, cents);
LKS_CUSTOM_TYPE(initials, lks_str, NULL, write_initials);
LKS_CHARS_TYPE(short_name, 6);
LKS_OPTIONAL_TYPE(opt_short_name, short_name);

typedef struct {
    int32_t id;
    char name[12];
    opt_short_name alias;
    lks_ymd day;
    lks_hms start;
    lks_duration length;
    lks_opt_int32 seats;
    opt_cents price;
    initials host;
    char room[3];
} event;
LKS_MAPPING(event, LKS_COLUMN(id), LKS_COLUMN(name, LKS_IGNORE_CASE),
            LKS_TYPED_COLUMN(alias, opt_short_name), LKS_COLUMN(day), LKS_COLUMN(start),
            LKS_COLUMN(length), LKS_COLUMN(seats), LKS_COLUMN(price), LKS_COLUMN(host),
            LKS_COLUMN(room, LKS_PARTITION));

enum { ROWS = 600 };

static event event_number(int id)
{
    event row = {.id = id,
                 .alias = {"héé", id % 2},
                 .day = {2024, 2, (uint8_t)(1 + id % 29)},
                 .start = {(uint8_t)(id % 24), 30, 0, 0},
                 .length = {id - 10, 500000000},
                 .seats = {id % 10, id % 10 != 0},
                 .price = {{id}, id % 3 != 0},
                 .host = {'A', (char)('A' + id % 20)},
                 .room = {'r', (char)('0' + id / 200)}};
    (void)snprintf(row.name, sizeof row.name, "Event %d", id % 1000);
    return row;
}

static lks_error error;

static int write_events(void **state)
{
    static event rows[ROWS];
    for (int id = 0; id < ROWS; id++)
        rows[id] = event_number(id);
    *state = scratch_new();
    CHECK_OK(lks_write_rows(scratch_path(*state, "t"), LKS_ROWS(event, rows), ROWS,
                            &(lks_write_options){.row_group_rows = 60}, &error));
    return 0;
}

static lks_status count_where(void **state, const lks_filter *filter, uint64_t *count)
{
    lks_query *query = query_of(state, "t");
    lks_query_where(query, filter);
    lks_status status = lks_query_count(query, count, &error);
    lks_query_free(query);
    return status;
}

typedef struct {
    char name[10];
    opt_short_name alias;
    char room[3];
} names;
LKS_MAPPING(names, LKS_COLUMN(name), LKS_TYPED_COLUMN(alias, opt_short_name),
            LKS_COLUMN(room, LKS_PARTITION));

typedef struct {
    char name[9];
} tight;
LKS_MAPPING(tight, LKS_COLUMN(name));

static void char_arrays_always_end_in_a_nul_and_are_never_cut(void **state)
{
    names *rows;
    size_t count;
    CHECK_OK(read_all(query_of(state, "t"), LKS_INTO(names, &rows), &count, &error));
    assert_int_equal(count, ROWS);
    for (int id = 0; id < ROWS; id++) {
        event written = event_number(id);
        assert_memory_equal(rows[id].name, written.name, sizeof rows->name);
        assert_string_equal(rows[id].alias.value, id % 2 ? "héé" : "");
        assert_string_equal(rows[id].room, written.room);
    }
    lks_array_free(rows);

    tight *none;
    CHECK_FAILS(read_all(query_of(state, "t"), LKS_INTO(tight, &none), &count, &error),
                LKS_ERROR_SCHEMA,
                "member \"name\", column \"name\": a value of 9 bytes does not fit char[9]");

    tight full[1];
    memcpy(full->name, "nine byte", sizeof full->name);
    WRITE("full.parquet", tight, full);
    lks_query *query = query_of(state, "full.parquet");
    lks_query_where(query, LKS_EQ(tight, name, "nine byte"));
    CHECK_OK(lks_query_count(query, &(uint64_t){0}, &error));
    lks_stats stats;
    lks_query_stats(query, &stats);
    assert_int_equal(stats.rows_matched, 1);
    lks_query_free(query);
}

static void a_value_of_any_member_is_a_literal(void **state)
{
    const event row = event_number(31), empty = event_number(30);
    const struct {
        const lks_filter *filter;
        uint64_t rows;
    } cases[] = {{LKS_EQ(event, name, row.name), 1},
                 {LKS_STARTS_WITH(event, name, "EVENT 59"), 11},
                 {LKS_EQ(event, room, row.room), 200},
                 {LKS_EQ(event, day, row.day), 21},
                 {LKS_LT(event, start, row.start), 175},
                 {LKS_LT(event, length, row.length), 31},
                 {LKS_IN(event, length, row.length, empty.length, "-9.5 s"), 3},
                 {LKS_GT(event, length, ((lks_duration){588, 499999999})), 2},
                 {LKS_EQ(event, seats, row.seats), 60},
                 {LKS_NE(event, seats, empty.seats), 0},
                 {LKS_BETWEEN(event, price, ((cents){28}), row.price), 3},
                 {LKS_EQ(event, price, empty.price), 0},
                 {LKS_IN(event, host, row.host, empty.host), 60}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        uint64_t count;
        lks_filter *copy = lks_filter_copy(LKS_NOT(LKS_NOT(LKS_AND(cases[i].filter))));
        CHECK_OK(count_where(state, copy, &count));
        lks_filter_free(copy);
        if (count != cases[i].rows)
            fail_msg("case %zu has %d rows", i, (int)count);
    }
}

static void a_literal_that_cannot_be_converted_fails_the_query(void **state)
{
    uint64_t count;
    CHECK_FAILS(count_where(state, LKS_EQ(event, day, ((lks_ymd){2023, 2, 29})), &count),
                LKS_ERROR_ARGUMENT, "not a date");
    CHECK_FAILS(count_where(state, LKS_EQ(event, start, ((lks_hms){1, 60, 0, 0})), &count),
                LKS_ERROR_ARGUMENT, "not a time of day");
    CHECK_FAILS(count_where(state, LKS_EQ(event, price, ((cents){-1})), &count), LKS_ERROR_ARGUMENT,
                "a price is negative");

    cents prices[] = {{1}, {2}}, *next = prices;
    CHECK_OK(count_where(state, LKS_EQ(event, price, *next++), &count));
    assert_ptr_equal(next, prices + 1);

    lks_filter loop = {.kind = LKS_FILTER_AND, .child_count = 2};
    loop.children = (const lks_filter *[]){&loop, &loop};
    lks_filter *copy = lks_filter_copy(&loop);
    CHECK_FAILS(count_where(state, copy, &count), LKS_ERROR_ARGUMENT, "nested too deeply");
    lks_filter_free(copy);
}

static void the_row_groups_that_are_counted_can_each_be_read(void **state)
{
    lks_table *table;
    size_t groups, total = 0, count;
    CHECK_OK(lks_table_open(&table, scratch_path(*state, "t"), NULL, &error));
    CHECK_OK(lks_table_row_group_count(table, &groups, &error));
    assert_int_equal(groups, 12);
    lks_query *query = lks_query_new(table);
    lks_read_options options = {.has_row_group = true};
    names *rows;
    for (; options.row_group < groups; options.row_group++, total += count) {
        CHECK_OK(lks_query_array_with(query, LKS_INTO(names, &rows), &count, &options, &error));
        lks_array_free(rows);
    }
    assert_int_equal(total, ROWS);
    CHECK_FAILS(lks_query_array_with(query, LKS_INTO(names, &rows), &count, &options, &error),
                LKS_ERROR_NOT_FOUND, "it has 12");
    lks_query_free(query);
    lks_table_close(table);
}

typedef struct {
    lks_str label;
    int64_t number;
} pair;
LKS_MAPPING(pair, LKS_COLUMN(label), LKS_COLUMN(number));

static void columns_are_chosen_by_position(void **state)
{
    lks_query *query = query_of(state, "t");
    lks_rows *rows;
    CHECK_OK(lks_query_column_at(query, &rows, 9, LKS_C_TYPE(lks_str), &error));
    CHECK_STR(*(const lks_str *)lks_rows_next(rows, sizeof(lks_str)), "r0");
    CHECK_OK(lks_rows_close(rows, &error));
    CHECK_OK(lks_query_column_at(query, &rows, 0, NULL, &error));
    assert_ptr_equal(lks_rows_type(rows), LKS_C_TYPE(int32_t));
    CHECK_OK(lks_rows_close(rows, &error));
    CHECK_FAILS(lks_query_column_at(query, &rows, 10, NULL, &error), LKS_ERROR_SCHEMA,
                "no column at position 10: the result has 10");
    CHECK_FAILS(lks_query_column_at(query, &rows, 1, LKS_C_TYPE(double), &error), LKS_ERROR_SCHEMA,
                "column \"name\": string cannot be read");

    pair *last;
    lks_read_options options = {.first_column = 1};
    lks_query_select(query, "#4, #2, id * 2");
    CHECK_FAILS(lks_query_pick_row(query, LKS_PICK_LAST, LKS_INTO(pair, &last), &options, &error),
                LKS_ERROR_ARGUMENT, "by_position");
    options.by_position = true;
    CHECK_OK(lks_query_pick_row(query, LKS_PICK_LAST, LKS_INTO(pair, &last), &options, &error));
    CHECK_STR(last->label, "Event 599");
    assert_int_equal(last->number, 1198);
    lks_array_free(last);
    lks_query_free(query);
}

static void rows_go_through_a_renamed_mapping_of_their_own_struct_only(void **state)
{
    lks_mapping *renamed;
    const lks_key_value columns[] = {{"label", "name"}, {"number", "id"}};
    CHECK_OK(lks_mapping_rename(&renamed, LKS_MAPPING_OF(pair), columns, 2, &error));
    pair *rows;
    size_t count;
    CHECK_OK(read_all(query_of(state, "t"), LKS_INTO(pair, &rows, renamed), &count, &error));
    const char *path = scratch_path(*state, "renamed.parquet");
    CHECK_FAILS(
        lks_write_rows(path, LKS_ROWS(pair, rows, LKS_MAPPING_OF(tight)), count, NULL, &error),
        LKS_ERROR_ARGUMENT, "another struct");
    CHECK_OK(lks_write_rows(path, LKS_ROWS(pair, rows, renamed), count, NULL, &error));
    lks_array_free(rows);
    char *header = header_of(state, "renamed.parquet");
    CHECK_CONTAINS(header, "lks_str name;\n    int64_t id;");
    lks_free(header);
    CHECK_FAILS(read_all(query_of(state, "t"), LKS_INTO(pair, &rows, NULL), &count, &error),
                LKS_ERROR_ARGUMENT, "NULL");
    lks_free(renamed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(char_arrays_always_end_in_a_nul_and_are_never_cut),
        cmocka_unit_test(a_value_of_any_member_is_a_literal),
        cmocka_unit_test(a_literal_that_cannot_be_converted_fails_the_query),
        cmocka_unit_test(the_row_groups_that_are_counted_can_each_be_read),
        cmocka_unit_test(columns_are_chosen_by_position),
        cmocka_unit_test(rows_go_through_a_renamed_mapping_of_their_own_struct_only),
    };
    return cmocka_run_group_tests(tests, write_events, scratch_tear_down);
}
