/* The C++ side of bench/structs.py. Its modes are those of ours.c, with C's structs (`-cxx`), with
 * std::string_view and std::optional (`-views`), or with std::string (`-strings`). */
#include <lakesift/lakesift.hpp>

#include "rows.h"

template <class Text> struct order_of {
    std::int64_t order_key, part_key;
    lks_decimal quantity, price, discount;
    Text flag;
    lks_date ship_date;
    Text ship_mode, comment;
};

template <class Text> struct event_of {
    lks_timestamp ts;
    std::int64_t user_id;
    Text kind;
    std::int32_t status;
    std::optional<double> value;
};

template <class Text> constexpr auto lakesift_mapping(lakesift::tag<order_of<Text>>)
{
    using lakesift::column;
    using row = order_of<Text>;
    return lakesift::mapping(
        "order", column("order_key", &row::order_key), column("part_key", &row::part_key),
        column("quantity", &row::quantity).decimal(15, 2),
        column("price", &row::price).decimal(15, 2),
        column("discount", &row::discount).decimal(15, 2), column("flag", &row::flag),
        column("ship_date", &row::ship_date), column("ship_mode", &row::ship_mode),
        column("comment", &row::comment));
}

template <class Text> constexpr auto lakesift_mapping(lakesift::tag<event_of<Text>>)
{
    using lakesift::column;
    using row = event_of<Text>;
    return lakesift::mapping("event", column("ts", &row::ts).local_timestamp(LKS_MICROS),
                             column("user_id", &row::user_id), column("kind", &row::kind),
                             column("status", &row::status), column("value", &row::value));
}

static lks_str in_c(std::string_view text)
{
    return {text.data(), text.size()};
}
static order in_c(const order &row)
{
    return row;
}
static event in_c(const event &row)
{
    return row;
}

template <class Text> static order in_c(const order_of<Text> &row)
{
    return {row.order_key,  row.part_key,  row.quantity,        row.price,        row.discount,
            in_c(row.flag), row.ship_date, in_c(row.ship_mode), in_c(row.comment)};
}

template <class Text> static event in_c(const event_of<Text> &row)
{
    return {row.ts,
            row.user_id,
            in_c(row.kind),
            row.status,
            {row.value.value_or(0), row.value.has_value()}};
}

static std::uint64_t mix_row(std::uint64_t sum, const order &row)
{
    return mix_order(sum, &row);
}

static std::uint64_t mix_row(std::uint64_t sum, const event &row)
{
    return mix_event(sum, &row);
}

static lakesift::query open_query(const job *work)
{
    return lakesift::table(work->path).query().select(work->columns);
}

template <class Row> static void loop(job *work)
{
    for (const Row &row : open_query(work).rows<Row>()) {
        look_at(&row);
        if (work->checks)
            work->checksum = mix_row(work->checksum, in_c(row));
        work->row_count++;
    }
}

template <class Row> static void collect(job *work)
{
    lakesift::array<Row> rows = open_query(work).array<Row>();
    take_rows(work, rows.data(), rows.size());
}

/* The rows that are written, and what they point to. */
template <class Row> static std::vector<Row> loaded;
template <class Row> static std::optional<lakesift::array<Row>> owner;

template <class Row> static void write(job *work)
{
    lks_write_options options{};
    options.mode = LKS_WRITE_OVERWRITE;
    options.compression = "snappy";
    lakesift::write(work->destination, loaded<Row>, options);
    work->row_count = loaded<Row>.size();
}

template <class Plain, template <class> class Own> static void run(job *work, const char *repeat)
{
    const std::string_view mode = work->mode;
    if (mode == "write-cxx") {
        owner<Plain> = open_query(work).array<Plain>();
        loaded<Plain>.assign(owner<Plain>->begin(), owner<Plain>->end());
    } else if (mode == "write-strings") {
        loaded<Own<std::string>> = open_query(work).to_vector<Own<std::string>>();
    }
    const std::pair<std::string_view, void (*)(job *)> modes[] = {
        {"loop-cxx", loop<Plain>},
        {"loop-views", loop<Own<std::string_view>>},
        {"loop-strings", loop<Own<std::string>>},
        {"collect-cxx", collect<Plain>},
        {"write-cxx", write<Plain>},
        {"write-strings", write<Own<std::string>>}};
    for (const auto &[name, action] : modes) {
        if (name == mode)
            return measure(work, repeat, action);
    }
    require(false, "unknown mode");
}

int main(int count, char **arguments)
{
    try {
        job work = job_from(count, arguments);
        (work.is_orders ? run<order, order_of> : run<event, event_of>)(&work, arguments[4]);
    } catch (const std::exception &failure) {
        require(false, failure.what());
    }
}
