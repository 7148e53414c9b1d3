/* Writes sales from structs that own their text, and queries them. */
#include <lakesift/lakesift.hpp>

#include <iostream>

struct sale {
    std::int64_t id;
    std::string product;
    lks_decimal total;
    std::optional<std::string> note;
    std::vector<std::string> tags;
    std::int32_t year;
};

constexpr auto lakesift_mapping(lakesift::tag<sale>)
{
    using lakesift::column;
    return lakesift::mapping("sale", column("id", &sale::id).indexed(),
                             column("product_name", &sale::product),
                             column("total_amount", &sale::total).decimal(10, 2),
                             column("note", &sale::note).allow_missing(),
                             column("tags", &sale::tags), column("year", &sale::year).partition());
}

struct totals {
    std::int64_t sales;
    lks_decimal revenue;
};

LKS_MAPPING(totals, LKS_COLUMN(sales), LKS_COLUMN(revenue)); /* C's macros serve too */

static void write_sales(const char *folder)
{
    const auto amount = lakesift::parse<lks_decimal>;
    const std::vector<sale> sales = {
        {1, "tea", amount("12.50"), std::nullopt, {}, 2023},
        {2, "cocoa", amount("1999.99"), "gift", {"dark", "fair"}, 2024},
        {3, "coffee", amount("8.00"), std::nullopt, {"ground"}, 2024},
        {4, "tea", amount("1200"), std::nullopt, {"green"}, 2024}};
    lks_write_options options{};
    options.mode = LKS_WRITE_OVERWRITE;
    lakesift::write(folder, sales, options);
}

static void print_large_sales(const char *folder)
{
    using lakesift::member;
    lakesift::query large = lakesift::table(folder).query().where(member<&sale::year> == 2024 &&
                                                                  member<&sale::total> > "1000");
    for (const sale &row : large.rows<sale>())
        std::cout << row.id << ": " << row.product << " for " << row.total << ", "
                  << row.note.value_or("no note") << ", " << row.tags.size() << " tags\n";

    auto sum = large.select("count(*) AS sales, sum(total_amount) AS revenue").single<totals>();
    std::cout << sum.sales << " sales for " << sum.revenue << '\n';
}

int main()
{
    try {
        write_sales("data/report");
        print_large_sales("data/report");
    } catch (const std::exception &failure) {
        std::cerr << failure.what() << '\n';
        return 1;
    }
}
