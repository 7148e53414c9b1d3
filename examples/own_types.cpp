/* A program's own types as members: an enum, a converted type, std::chrono and a nested struct. */
#include <lakesift/lakesift.hpp>

#include <iostream>

namespace hotels
{

enum class meals : std::uint8_t { none, breakfast, all };

struct cents {
    std::int64_t count;
};

struct address {
    std::string city;
    char country[3];
};

struct stay {
    std::chrono::time_point<std::chrono::system_clock, std::chrono::seconds> arrival;
    std::chrono::hours length;
    meals board;
    cents price;
    std::optional<address> place;
};

} // namespace hotels

template <> struct lakesift::converter<hotels::cents> {
    using stored = lks_decimal;
    static constexpr lks_column_type column = lakesift::decimal_type(12, 2);

    static hotels::cents read(lks_decimal from)
    {
        hotels::cents amount{};
        lakesift::call(lks_decimal_to_int, from, 2, &amount.count);
        return amount;
    }
    static lks_decimal write(hotels::cents from)
    {
        return lks_decimal_from_int(from.count, 2);
    }
};

namespace hotels
{

using lakesift::column;

constexpr auto lakesift_mapping(lakesift::tag<address>)
{
    return lakesift::mapping("address", column("city", &address::city),
                             column("country", &address::country));
}

constexpr auto lakesift_mapping(lakesift::tag<stay>)
{
    return lakesift::mapping("stay", column("arrival", &stay::arrival),
                             column("length", &stay::length), column("board", &stay::board),
                             column("price", &stay::price), column("place", &stay::place));
}

static void write_stays(const char *path)
{
    using namespace std::chrono;
    lks_write_options options{};
    options.mode = LKS_WRITE_OVERWRITE;
    lakesift::writer<stay> output(path, options);
    const time_point<system_clock, seconds> spring(seconds(1710000000));
    output.add({spring, hours(48), meals::breakfast, {15900}, address{"Oslo", "NO"}});
    output.add({spring + hours(72), hours(24), meals::none, {7950}, address{"Bergen", "NO"}});
    output.add({spring + hours(96), hours(24), meals::all, {5000}, std::nullopt});
    output.finish();
}

static void print_cheap_stay(const char *path)
{
    using lakesift::member;
    auto cheap =
        lakesift::table(path)
            .query()
            .where(member<&stay::price> < cents{10000} && member<&stay::board> != meals::all)
            .where(member<&stay::place, &address::country> == "NO")
            .single<stay>();
    std::cout << cheap.place->city << ": " << cheap.length.count() << " hours for "
              << cheap.price.count << " cents\n";
}

} // namespace hotels

int main()
{
    try {
        hotels::write_stays("data/stays.parquet");
        hotels::print_cheap_stay("data/stays.parquet");
    } catch (const std::exception &failure) {
        std::cerr << failure.what() << '\n';
        return 1;
    }
}
