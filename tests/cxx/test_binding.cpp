/* lakesift.hpp, as a C++ program uses it. */
#include "lakesift/lakesift.hpp"

#include <filesystem>
#include <list>
#include <sstream>

extern "C" {
#include "support/check.h"
#include "support/scratch.h"
}

using lakesift::column;
using lakesift::member;
using lakesift::parse;
using namespace std::chrono_literals;
using namespace std::string_literals;

#define CHECK_THROWS(action, expected, words)                                      \
    do {                                                                           \
        lks_error thrown{};                                                        \
        try {                                                                      \
            (void)(action);                                                        \
        } catch (const lakesift::error &failure) {                                 \
            (void)lks_error_set(&thrown, failure.status(), failure.what());        \
        }                                                                          \
        check_status(thrown.status, expected, words, &thrown, __FILE__, __LINE__); \
    } while (false)

namespace
{

enum class size : std::int16_t { small_one = -1, large_one = 300 };

struct code {
    std::string letters;
    bool operator==(const code &other) const
    {
        return letters == other.letters;
    }
};

} // namespace

/* Its stored form is a temporary, which has to last until the library has copied it. */
template <> struct lakesift::converter<code> {
    using stored = std::string;
    static code read(const std::string &from)
    {
        return {from.substr(std::strlen("the code is "))};
    }
    static std::string write(const code &from)
    {
        if (from.letters.empty())
            throw lakesift::error(LKS_ERROR_SCHEMA, "a code is empty");
        return "the code is " + from.letters;
    }
};

namespace
{

struct place {
    std::string city;
    std::optional<int> floor;
    bool operator==(const place &other) const
    {
        return city == other.city && floor == other.floor;
    }
};

constexpr auto lakesift_mapping(lakesift::tag<place>)
{
    return lakesift::mapping("place", column("city.name", &place::city),
                             column("floor", &place::floor));
}

using day = std::chrono::time_point<std::chrono::system_clock,
                                    std::chrono::duration<int, std::ratio<86400>>>;

struct keyed {
    long long id;
};

struct sale : keyed {
    std::string product;
    lks_decimal total;
    std::optional<std::string> note;
    std::optional<place> to;
    std::vector<std::optional<place>> stops;
    std::vector<std::vector<std::string>> words;
    std::vector<bool> checks;
    std::vector<std::byte> blob;
    std::chrono::system_clock::time_point at;
    std::chrono::minutes wait;
    day sold;
    size box;
    code tag;
    char currency[4];
    bool paid;
    int year;
    std::string unmapped = "left alone";

    bool operator==(const sale &b) const
    {
        return id == b.id && product == b.product && total == b.total && note == b.note &&
               to == b.to && stops == b.stops && words == b.words && checks == b.checks &&
               blob == b.blob && at == b.at && wait == b.wait && sold == b.sold && box == b.box &&
               tag == b.tag && paid == b.paid && std::string(currency) == b.currency &&
               year == b.year && unmapped == b.unmapped;
    }
};

constexpr auto lakesift_mapping(lakesift::tag<sale>)
{
    return lakesift::mapping(
        "sale", column("id", &sale::id), column("product name", &sale::product).ignore_case(),
        column("total", &sale::total).decimal(10, 2), column("note", &sale::note),
        column("to", &sale::to), column("stops", &sale::stops), column("words", &sale::words),
        column("checks", &sale::checks), column("blob", &sale::blob), column("at", &sale::at),
        column("wait", &sale::wait), column("sold", &sale::sold), column("box", &sale::box),
        column("tag", &sale::tag), column("currency", &sale::currency), column("paid", &sale::paid),
        column("year", &sale::year).partition());
}

constexpr auto id = lakesift::member_of<sale, &sale::id>;

constexpr int rows_written = 1500;

sale sale_number(int number)
{
    const auto count = static_cast<std::size_t>(number);
    sale row{};
    row.id = number;
    row.product = number % 3 ? "a product with a long name " + std::to_string(number % 3) : "Tea";
    row.total = lks_decimal_from_int(number - 100, 2);
    if (number % 4 == 0)
        row.note = "a\0b"s + std::string(count % 50, 'n');
    if (number % 5)
        row.to =
            place{number % 2 ? "Oslo" : "Rome", number % 7 ? std::optional(number) : std::nullopt};
    for (int stop = 0; stop < number % 4; stop++)
        row.stops.push_back(stop == number % 3 ? std::nullopt : row.to);
    row.words.assign(count % 3, std::vector<std::string>(count % 2 + 1, row.product));
    row.checks.assign(count % 11, number % 2);
    row.blob.assign(count % 5, std::byte{0xff});
    row.at += std::chrono::nanoseconds((number - 700) * 1000000007LL);
    row.wait = std::chrono::minutes(number - 5);
    row.sold += day::duration(number - 3);
    row.box = number % 2 ? size::small_one : size::large_one;
    row.tag = {std::to_string(number)};
    std::memcpy(row.currency, number % 2 ? "EUR" : "NO\0", 4);
    row.paid = number % 3 == 0;
    row.year = 2020 + number / 500;
    return row;
}

std::string path_of(void **state, const char *name)
{
    return scratch_path(static_cast<scratch *>(*state), name);
}

lakesift::query sales(void **state)
{
    return lakesift::table(path_of(state, "sales")).query();
}

int write_sales(void **state)
{
    *state = scratch_new();
    std::vector<sale> rows;
    rows.reserve(rows_written);
    for (int number = 0; number < rows_written; number++)
        rows.push_back(sale_number(number));
    lks_write_options options{};
    options.row_group_rows = 100;
    lakesift::write(path_of(state, "sales"), rows, options);
    return 0;
}

void every_kind_of_member_comes_back_as_it_was(void **state)
{
    int number = 0;
    for (const sale &row : sales(state).rows<sale>())
        assert_true(row == sale_number(number++));
    assert_int_equal(number, rows_written);

    const std::vector<sale> all = sales(state).to_vector<sale>();
    assert_int_equal(all.size(), rows_written);
    for (number = 0; number < rows_written; number++)
        assert_true(all[static_cast<std::size_t>(number)] == sale_number(number));
}

void a_cursor_goes_on_where_a_loop_left_it(void **state)
{
    auto rows = sales(state).rows<sale>();
    for (const sale &row : rows) {
        if (row.id == 9)
            break;
    }
    auto moved = std::move(rows);
    auto at = moved.begin();
    assert_int_equal((*at++).id, 10);
    assert_int_equal(at->id, 11);
    assert_int_equal(moved.to_vector().front().id, 12);
    assert_true(moved.begin() == moved.end());
}

void filters_answer_as_text_does(void **state)
{
    const sale model = sale_number(8);
    const std::pair<lakesift::filter, const char *> cases[] = {
        {id == 7, "id = 7"},
        {7 > id, "id < 7"},
        {id >= 1490U && member<&sale::year> != 2020, "id >= 1490"},
        {!(id <= 10 || id.between(20, 1400)), "id > 10 AND id NOT BETWEEN 20 AND 1400"},
        {id.in({1, 5, 9999}), "id IN (1, 5)"},
        {id.in(std::list<long>{3, 4}) || id.in(std::vector<int>()), "id IN (3, 4)"},
        {id < member<&sale::to, &place::floor> || id == member<&sale::to, &place::floor>,
         "id <= \"to\".floor"},
        {member<&sale::product> == "tea", "id % 3 = 0"},
        {member<&sale::product>.starts_with("a p"s), "id % 3 <> 0"},
        {member<&sale::product>.like("%2"), "id % 3 = 2"},
        {member<&sale::currency>.equals_ignore_case("eur"), "id % 2 = 1"},
        {member<&sale::currency> == model.currency, "id % 2 = 0"},
        {member<&sale::total> < "0.5" && member<&sale::total> >= parse<lks_decimal>("-0.1"),
         "id BETWEEN 90 AND 149"},
        {member<&sale::note> == model.note, "id % 100 = 8"},
        {member<&sale::note> == std::nullopt, "note IS NULL"},
        {member<&sale::to> != std::nullopt, "id % 5 <> 0"},
        {member<&sale::to, &place::floor>.is_null(), "id % 5 = 0 OR id % 7 = 0"},
        {member<&sale::to, &place::city> == "Oslo", "id % 5 <> 0 AND id % 2 = 1"},
        {member<&sale::blob> == model.blob, "id % 5 = 3"},
        {member<&sale::at> <= model.at, "id <= 8"},
        {member<&sale::wait> < 90s, "id <= 6"},
        {member<&sale::sold> == model.sold || member<&sale::sold> == lks_ymd{1970, 1, 1},
         "id IN (3, 8)"},
        {member<&sale::box> == size::large_one, "box = 300"},
        {member<&sale::tag>.in({code{"8"}, code{"9"}}), "id IN (8, 9)"},
        {member<&sale::paid> == true, "paid"}};
    for (const auto &[test, text] : cases) {
        const lakesift::filter copy = test;
        const std::vector<long long> expected =
            sales(state).where(text).column<long long>("id").to_vector();
        assert_false(expected.empty());
        if (sales(state).where(copy).column<long long>("id").to_vector() != expected)
            fail_msg("not the rows of %s", text);
    }
}

void filters_prune_and_may_be_long(void **state)
{
    lakesift::query one = sales(state).where(member<&sale::year> == 2021 && id == 777);
    assert_int_equal(one.single<sale>().id, 777);
    assert_int_equal(one.stats().files_opened, 1);
    assert_int_equal(one.stats().skipped[LKS_STAGE_STATISTICS].row_groups, 4);

    lakesift::filter even = id == 0;
    for (int number = 2; number < 5000; number += 2)
        even |= id == number;
    assert_int_equal(sales(state).where(lakesift::filter(even)).count(), rows_written / 2);
    assert_true(sales(state).where(even).all(member<&sale::box> == size::large_one));
}

void parameters_and_statements_take_any_member_type(void **state)
{
    const std::vector<int> some = {4, 8, 9};
    assert_int_equal(
        sales(state).where("id IN ? AND currency = ? AND wait < ?", some, "NO"s, 1h).count(), 2);
    const std::string statement =
        "SELECT max(id) FROM '" + path_of(state, "sales") + "' WHERE id < ?";
    assert_int_equal(lakesift::sql(statement, 50).column_at<int>(0).to_vector().at(0), 49);
}

void picks_tell_no_row_from_a_failure(void **state)
{
    assert_true(sales(state).first<sale>() == sale_number(0));
    assert_true(sales(state).last_or_none<sale>() == sale_number(rows_written - 1));
    assert_false(sales(state).where(id < 0).first_or_none<sale>().has_value());
    assert_false(sales(state).where(id < 0).any());
    CHECK_THROWS(sales(state).where(id < 0).last<sale>(), LKS_ERROR_NOT_FOUND, "");
    CHECK_THROWS(sales(state).single_or_none<sale>(), LKS_ERROR_QUERY, "");
}

struct view {
    std::int64_t id;
    lks_opt_str note;
};
LKS_MAPPING(view, LKS_COLUMN(id), LKS_COLUMN(note));

void c_structs_are_filled_in_place(void **state)
{
    const lakesift::array<view> all = sales(state).array<view>();
    assert_int_equal(all.size(), rows_written);
    assert_int_equal(all[8].note.value.size, 11);
    assert_true(sales(state).where(id < 0).array<view>().empty());
    assert_ptr_equal(lakesift::c_type<view>(), LKS_MAPPING_OF(view));

    lakesift::write(path_of(state, "views.parquet"), all);
    lakesift::write(path_of(state, "streamed.parquet"), sales(state).rows<view>());
    assert_int_equal(lakesift::write(path_of(state, "copied.parquet"), sales(state)).rows,
                     rows_written);
    for (const char *name : {"views.parquet", "streamed.parquet", "copied.parquet"}) {
        lakesift::table copy(std::filesystem::u8path(path_of(state, name)));
        assert_int_equal(copy.query().where(member<&view::note> == all[8].note).count(),
                         rows_written / 100);
        assert_int_equal(copy.row_group_count(), 1);
    }
}

void a_wrong_type_is_an_error_and_never_garbage(void **state)
{
    CHECK_THROWS(sales(state).column<double>("product name"), LKS_ERROR_SCHEMA,
                 "cannot be read as double");
    CHECK_THROWS(sales(state).column<std::int8_t>("id").to_vector(), LKS_ERROR_SCHEMA,
                 "128 does not fit");
    CHECK_THROWS(sales(state).column<std::string>("note").begin(), LKS_ERROR_SCHEMA,
                 "std::optional");
    CHECK_THROWS(sales(state).column<std::chrono::hours>("wait").begin(), LKS_ERROR_SCHEMA,
                 "does not fit");
    CHECK_THROWS(sales(state).column_at<int>(17), LKS_ERROR_SCHEMA, "no column at position 17");
    CHECK_THROWS(sales(state).select("nothing").count(), LKS_ERROR_QUERY, "nothing");
    CHECK_THROWS(lakesift::table(path_of(state, "absent")), LKS_ERROR_NOT_FOUND, "absent");
    CHECK_THROWS(sales(state).where("id > 0\0 AND id < 0"s), LKS_ERROR_ARGUMENT, "NUL");
    CHECK_THROWS((member<&sale::sold> == lks_ymd{2023, 2, 29}), LKS_ERROR_ARGUMENT,
                 "2023-02-29 is not a date");
}

void a_writer_that_is_not_finished_leaves_nothing(void **state)
{
    const std::string path = path_of(state, "unfinished");
    std::list<sale> rows(600, sale_number(1));
    {
        lakesift::writer<sale> output(path);
        rows.back().total.scale = 3;
        CHECK_THROWS(output.add_all(rows), LKS_ERROR_SCHEMA, "after 512 rows, row 87");
        rows.back().tag = {};
        CHECK_THROWS(output.add_all(rows), LKS_ERROR_SCHEMA, "a code is empty");
        output.add(rows.front());
        assert_int_equal(output.count(), 2 * 599 + 1);
    }
    CHECK_THROWS(lakesift::table(path).query().count(), LKS_ERROR_NOT_FOUND, "");
}

void other_calls_and_handles_are_within_reach(void **)
{
    lakesift::context shared;
    auto store = lakesift::open(lks_store_open_memory);
    lks_write_options writing{};
    writing.store = store.get();
    lakesift::write("a.parquet", std::vector<place>{{"Oslo", 3}}, writing);
    lks_table_options reading{};
    reading.store = store.get();
    reading.context = shared.get();
    lakesift::query all = lakesift::table("a.parquet", reading).query();
    assert_int_equal(
        lks_dataset_row_count(lakesift::open(lks_dataset_load, all.get(), nullptr).get()), 1);
    CHECK_CONTAINS(all.explain().c_str(), "a.parquet");
    all.cancel();
    CHECK_THROWS(all.count(), LKS_ERROR_CANCELLED, "");
}

void scalars_print_parse_and_compare(void **)
{
    std::ostringstream text;
    text << parse<lks_decimal>("-1.50") << ' ' << parse<lks_date>("9 March 2024") << ' '
         << parse<lks_duration>("90 s") << ' ' << lks_str_of("tea");
    assert_string_equal(text.str().c_str(), "-1.50 2024-03-09 PT90S tea");
    assert_true(parse<lks_decimal>("1.50") == parse<lks_decimal>("1.5"));
    assert_true(parse<lks_timestamp>("2024-03-09 14:00:00.5") >
                parse<lks_timestamp>("2024-03-09 15:00+01"));
    CHECK_THROWS(parse<lks_time>("25:00"), LKS_ERROR_SCHEMA, "not a time of day");
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_member_comes_back_as_it_was),
        cmocka_unit_test(a_cursor_goes_on_where_a_loop_left_it),
        cmocka_unit_test(filters_answer_as_text_does),
        cmocka_unit_test(filters_prune_and_may_be_long),
        cmocka_unit_test(parameters_and_statements_take_any_member_type),
        cmocka_unit_test(picks_tell_no_row_from_a_failure),
        cmocka_unit_test(c_structs_are_filled_in_place),
        cmocka_unit_test(a_wrong_type_is_an_error_and_never_garbage),
        cmocka_unit_test(a_writer_that_is_not_finished_leaves_nothing),
        cmocka_unit_test(other_calls_and_handles_are_within_reach),
        cmocka_unit_test(scalars_print_parse_and_compare),
    };
    return cmocka_run_group_tests(tests, write_sales, scratch_tear_down);
}
