/* Seeded rows of every kind of member, written once and read in every way. */
#include "record/fixture.h"

typedef struct {
    lks_str city;
    lks_opt_int32 floor;
} address;
LKS_MAPPING(address, LKS_COLUMN(city), LKS_COLUMN(floor));
LKS_OPTIONAL_TYPE(opt_address, address);
LKS_LIST_TYPE(addresses, opt_address);
LKS_OPTIONAL_TYPE(opt_addresses, addresses);
LKS_LIST_TYPE(matrix, lks_list_double);

typedef struct {
    bool flag;
    signed char tiny;
    unsigned short port;
    int32_t id;
    unsigned long long huge;
    float ratio;
    lks_opt_double score;
    lks_opt_bool maybe;
    lks_opt_decimal price;
    lks_date day;
    lks_ymd birthday;
    lks_opt_hms opens;
    lks_time elapsed;
    lks_opt_timestamp at;
    lks_duration took;
    lks_uuid key;
    lks_str name;
    lks_opt_str colour;
    const char *nickname;
    lks_opt_bytes digest;
    lks_list_str tags;
    matrix grid;
    opt_address home;
    opt_addresses visited;
    int unmapped;
} everything;

LKS_MAPPING(everything, LKS_COLUMN(flag), LKS_COLUMN(tiny), LKS_COLUMN(port), LKS_COLUMN(id),
            LKS_COLUMN(huge), LKS_COLUMN(ratio), LKS_COLUMN(score), LKS_COLUMN(maybe),
            LKS_COLUMN(price, LKS_DECIMAL(30, 4)), LKS_COLUMN(day), LKS_COLUMN(birthday),
            LKS_COLUMN(opens, LKS_TIME(LKS_MILLIS)), LKS_COLUMN(elapsed, LKS_TIME(LKS_NANOS)),
            LKS_COLUMN(at), LKS_COLUMN(took, LKS_DURATION(LKS_NANOS)), LKS_COLUMN(key),
            LKS_COLUMN(name), LKS_COLUMN(colour), LKS_COLUMN(nickname),
            LKS_COLUMN(digest, LKS_STORED_AS(LKS_TYPE_FIXED_BINARY, .byte_width = 3)),
            LKS_COLUMN(tags), LKS_TYPED_COLUMN(grid, matrix), LKS_TYPED_COLUMN(home, opt_address),
            LKS_TYPED_COLUMN(visited, opt_addresses));

enum { ROWS = 21000, POOL = 1000 };

static const char *const colours[] = {"red", "", "grün", "a rather long name for a colour"};
static char letters[ROWS + 64];
static double numbers[POOL];
static lks_str words[POOL];
static lks_list_double lines[POOL];
static opt_address places[POOL];
static everything written[ROWS];

static opt_address some_address(uint64_t *seed)
{
    uint32_t draw = next_random(seed);
    lks_opt_int32 floor = {draw & 8 ? (int32_t)draw : 0, draw & 8};
    return draw % 3 ? (opt_address){{words[draw % POOL], floor}, true} : (opt_address)LKS_NONE;
}

static void fill_scalars(everything *row, int32_t id, uint64_t *seed)
{
    uint32_t draw = next_random(seed);
    int32_t either_sign = (int32_t)draw - (1 << 30);
    *row = (everything){.flag = draw & 1,
                        .tiny = (signed char)draw,
                        .port = (unsigned short)draw,
                        .id = id,
                        .huge = *seed,
                        .ratio = (float)either_sign / 7,
                        .day = {either_sign % 100000},
                        .birthday = {1900 + id % 200, 1 + draw % 12, 1 + draw % 28},
                        .elapsed = {(int64_t)draw * 40000},
                        .took = {either_sign, id}};
    memcpy(row->key.bytes + id % 8, seed, sizeof *seed);
    if (draw % 5)
        row->score = (lks_opt_double)LKS_SOME(either_sign / 3.0);
    if (draw % 7 < 3)
        row->maybe = (lks_opt_bool)LKS_SOME((draw & 64) != 0);
    if (id / 700 % 3)
        row->price = (lks_opt_decimal)LKS_SOME({draw % 9, either_sign % 3, 4});
    if (draw % 11)
        row->opens = (lks_opt_hms)LKS_SOME({draw % 24, draw % 60, id % 60, id % 1000 * 1000000});
    if (draw % 13)
        row->at = (lks_opt_timestamp)LKS_SOME({either_sign, (int32_t)(draw % 1000000) * 1000});
}

static void fill_views(everything *row, uint64_t *seed)
{
    uint32_t draw = next_random(seed);
    size_t longest = row->id % 997 == 0 ? 600 : 4;
    row->name = (lks_str){letters + row->id, draw % 40};
    row->nickname = draw % 3 ? colours[draw % 4] : NULL;
    row->tags = (lks_list_str){words + draw % 400, draw % longest};
    row->grid = (matrix){lines + draw % 400, draw / 8 % longest};
    row->home = some_address(seed);
    if (draw % 5)
        row->colour = (lks_opt_str)LKS_SOME(lks_str_of(colours[draw / 16 % 4]));
    if (draw % 7)
        row->digest = (lks_opt_bytes)LKS_SOME({(const uint8_t *)letters + draw % 5, 3});
    if (draw % 11)
        row->visited = (opt_addresses)LKS_SOME({places + draw % 400, draw / 64 % longest});
}

static int write_everything(void **state)
{
    lks_error error;
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof letters; i++)
        letters[i] = (char)('a' + next_random(&seed) % 26);
    for (size_t i = 0; i < POOL; i++) {
        numbers[i] = next_random(&seed) / 9.0;
        words[i] = (lks_str){letters + i, i % 9};
        lines[i] = (lks_list_double){numbers + i / 2, i % 5};
    }
    for (size_t i = 0; i < POOL; i++)
        places[i] = some_address(&seed);
    for (int32_t i = 0; i < ROWS; i++) {
        fill_scalars(&written[i], i, &seed);
        fill_views(&written[i], &seed);
    }
    *state = scratch_new();
    lks_write_options options = {.row_group_rows = 9000, .page_rows = 700};
    CHECK_OK(lks_write_rows(scratch_path(*state, "all.parquet"), LKS_ROWS(everything, written),
                            ROWS, &options, &error));
    return 0;
}

static bool same_bytes(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return a_size == b_size && (a_size == 0 || memcmp(a, b, a_size) == 0);
}

#define SAME(member) (a->member == b->member)
#define SAME_TEXT(member) same_bytes(a->member.data, a->member.size, b->member.data, b->member.size)

static bool same_address(const opt_address *a, const opt_address *b)
{
    return SAME(has_value) && SAME_TEXT(value.city) && SAME(value.floor.has_value) &&
           SAME(value.floor.value);
}

static void check_lists(const everything *a, const everything *b)
{
    assert_true(SAME(tags.count) && SAME(grid.count) && SAME(visited.has_value) &&
                SAME(visited.value.count));
    bool same = same_address(&a->home, &b->home);
    for (size_t i = 0; i < a->tags.count; i++)
        same &= SAME_TEXT(tags.items[i]);
    for (size_t i = 0; i < a->grid.count; i++)
        same &= same_bytes(a->grid.items[i].items, a->grid.items[i].count * sizeof(double),
                           b->grid.items[i].items, b->grid.items[i].count * sizeof(double));
    for (size_t i = 0; i < a->visited.value.count; i++)
        same &= same_address(&a->visited.value.items[i], &b->visited.value.items[i]);
    assert_true(same);
}

static void check_row(const everything *a, size_t id)
{
    const everything *b = &written[id];
    assert_true(SAME(flag) && SAME(tiny) && SAME(port) && SAME(id) && SAME(huge) && SAME(ratio));
    assert_true(SAME(score.has_value) && SAME(score.value) && SAME(maybe.has_value) &&
                SAME(maybe.value));
    assert_true(SAME(price.has_value) && SAME(price.value.low) && SAME(price.value.high));
    assert_true(!a->price.has_value || a->price.value.scale == 4);
    assert_true(SAME(day.days) && SAME(birthday.year) && SAME(birthday.month) &&
                SAME(birthday.day));
    assert_true(SAME(opens.has_value) && SAME(opens.value.hour) && SAME(opens.value.minute) &&
                SAME(opens.value.second) && SAME(opens.value.nanos) && SAME(elapsed.nanos));
    assert_true(SAME(at.has_value) && SAME(at.value.seconds) && SAME(at.value.nanos));
    assert_true(SAME(took.seconds) && SAME(took.nanos) && !memcmp(&a->key, &b->key, sizeof a->key));
    assert_true(SAME_TEXT(name) && SAME(colour.has_value) && SAME_TEXT(colour.value));
    assert_true(SAME(digest.has_value) && SAME_TEXT(digest.value));
    assert_true(b->nickname ? strcmp(a->nickname, b->nickname) == 0 : !a->nickname);
    check_lists(a, b);
}

static void an_array_outlives_its_table(void **state)
{
    lks_error error;
    everything *rows;
    size_t count;
    CHECK_OK(read_all(query_of(state, "all.parquet"), LKS_INTO(everything, &rows), &count, &error));
    assert_int_equal(count, ROWS);
    for (size_t i = 0; i < count; i++) {
        check_row(&rows[i], i);
        assert_int_equal(rows[i].unmapped, 0);
    }
    lks_array_free(rows);
}

static void a_few_filtered_rows_keep_their_strings(void **state)
{
    lks_error error;
    lks_query *query = query_of(state, "all.parquet");
    lks_query_where(query, LKS_IN(everything, id, 0, 997, 9001, 20999));
    everything *rows;
    size_t count;
    CHECK_OK(read_all(query, LKS_INTO(everything, &rows), &count, &error));
    assert_int_equal(count, 4);
    for (size_t i = 0; i < count; i++)
        check_row(&rows[i], (size_t[]){0, 997, 9001, 20999}[i]);
    lks_array_free(rows);
}

static lks_rows *open_cursor(void **state)
{
    lks_error error;
    lks_rows *rows;
    lks_query *query = query_of(state, "all.parquet");
    CHECK_OK(lks_query_rows(query, &rows, LKS_MAPPING_OF(everything), &error));
    lks_query_free(query);
    return rows;
}

static void a_cursor_lends_each_row(void **state)
{
    lks_error error;
    lks_rows *rows = open_cursor(state);
    size_t count = 0;
    LKS_FOR_EACH (everything, row, rows)
        check_row(row, count++);
    CHECK_OK(lks_rows_close(rows, &error));
    assert_int_equal(count, ROWS);
}

static void reads_span_batches_and_leave_unmapped_members_alone(void **state)
{
    static everything batch[5000];
    lks_error error;
    lks_rows *rows = open_cursor(state);
    for (size_t i = 0; i < LENGTH(batch); i++)
        batch[i].unmapped = 7;
    for (size_t done = 0, round = 0, count; done < ROWS; done += count, round++) {
        check_row(lks_rows_next(rows, sizeof(everything)), done++);
        size_t wanted = (size_t[]){1, 5000, 257, 4999}[round % 4];
        CHECK_OK(lks_rows_read(rows, LKS_ROWS(everything, batch), wanted, &count, &error));
        assert_int_equal(count, wanted < ROWS - done ? wanted : ROWS - done);
        for (size_t i = 0; i < count; i++) {
            check_row(&batch[i], done + i);
            assert_int_equal(batch[i].unmapped, 7);
        }
    }
    assert_null(lks_rows_next(rows, sizeof(everything)));
    CHECK_OK(lks_rows_close(rows, &error));
}

static void a_cursor_refuses_another_type(void **state)
{
    lks_error error;
    address other;
    size_t count;
    lks_rows *rows = open_cursor(state);
    CHECK_FAILS(lks_rows_read(rows, LKS_ROWS(address, &other), 1, &count, &error),
                LKS_ERROR_ARGUMENT, "rows of everything");
    assert_int_equal(lks_rows_close(rows, NULL), LKS_ERROR_ARGUMENT);
    rows = open_cursor(state);
    assert_null(lks_rows_next(rows, sizeof other));
    CHECK_FAILS(lks_rows_close(rows, &error), LKS_ERROR_ARGUMENT, "another type");
}

static void one_row_group_can_be_chosen(void **state)
{
    lks_error error;
    everything *rows;
    size_t count;
    lks_query *query = query_of(state, "all.parquet");
    lks_read_options options = {.has_row_group = true, .row_group = 2};
    CHECK_OK(lks_query_array_with(query, LKS_INTO(everything, &rows), &count, &options, &error));
    assert_int_equal(count, ROWS - 18000);
    check_row(rows, 18000);
    lks_array_free(rows);
    options.row_group = 3;
    CHECK_FAILS(lks_query_array_with(query, LKS_INTO(everything, &rows), &count, &options, &error),
                LKS_ERROR_NOT_FOUND, "row group");
    lks_query_free(query);
}

static void rows_survive_a_dataset_and_its_dynamic_values(void **state)
{
    lks_error error;
    lks_dataset *loaded, *copy;
    lks_query *query = query_of(state, "all.parquet");
    CHECK_OK(lks_dataset_load(&loaded, query, NULL, &error));
    lks_query_free(query);
    size_t columns = lks_dataset_column_count(loaded);
    CHECK_OK(lks_dataset_new(&copy, lks_dataset_fields(loaded), columns, NULL, &error));
    for (size_t i = 0; i < 2000; i++) {
        const lks_value *values;
        CHECK_OK(lks_dataset_get(loaded, i, &values, &error));
        CHECK_OK(lks_dataset_add(copy, values, columns, &error));
    }
    CHECK_OK(lks_dataset_add_rows(copy, LKS_ROWS(everything, written + 2000), ROWS - 2000, &error));
    CHECK_OK(lks_dataset_merge(copy, loaded, &error));
    everything *rows;
    CHECK_OK(lks_dataset_array(copy, NULL, LKS_INTO(everything, &rows), &error));
    assert_int_equal(lks_dataset_row_count(copy), 2 * ROWS);
    lks_dataset_free(copy);
    lks_dataset_free(loaded);
    for (size_t i = 0; i < 2 * ROWS; i++)
        check_row(&rows[i], i % ROWS);
    lks_array_free(rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_outlives_its_table),
        cmocka_unit_test(a_few_filtered_rows_keep_their_strings),
        cmocka_unit_test(a_cursor_lends_each_row),
        cmocka_unit_test(reads_span_batches_and_leave_unmapped_members_alone),
        cmocka_unit_test(a_cursor_refuses_another_type),
        cmocka_unit_test(one_row_group_can_be_chosen),
        cmocka_unit_test(rows_survive_a_dataset_and_its_dynamic_values),
    };
    return cmocka_run_group_tests(tests, write_everything, scratch_tear_down);
}
