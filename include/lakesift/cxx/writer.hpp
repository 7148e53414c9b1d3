/* Writing structs, or a query's result. The calls are those of lakesift/row_writer.h. */
#ifndef LAKESIFT_CXX_WRITER_HPP
#define LAKESIFT_CXX_WRITER_HPP

#include "lakesift/cxx/query.hpp"

namespace lakesift
{
namespace detail
{

template <class Range, class T, class = void> constexpr bool is_array_of = false;
template <class Range, class T>
inline constexpr bool
    is_array_of<Range, T, std::void_t<decltype(std::data(std::declval<Range &>()))>> =
        std::is_same_v<std::decay_t<decltype(*std::data(std::declval<Range &>()))>, T>;

} // namespace detail

/* Nothing is visible before `commit` or `finish`, and the destructor discards what is not. So an
 * exception leaves the destination as it was. */
template <class T> class writer
{
    using codec = detail::codec<T>;
    using stored = typename codec::stored;

  public:
    explicit writer(const c_string &uri, const lks_write_options &options = {})
        : handle_(open(lks_row_writer_open, uri.get(), codec::type(), nullptr, &options))
    {
    }

    void add(const T &row)
    {
        detail::keeper memory;
        stored converted{};
        codec::store(row, converted, memory);
        add_stored(&converted, 1, 0);
    }

    /* If a row does not fit its columns, those before it have been added. */
    template <class Range> void add_all(Range &&range)
    {
        using item = decltype(*std::begin(range));
        using category =
            typename std::iterator_traits<decltype(std::begin(range))>::iterator_category;
        if constexpr (codec::is_plain && detail::is_array_of<Range, T>)
            add_stored(std::data(range), std::size(range), 0);
        else if constexpr (std::is_lvalue_reference_v<item> &&
                           std::is_same_v<std::decay_t<item>, T> &&
                           std::is_base_of_v<std::forward_iterator_tag, category>)
            add_in_blocks<256>(range);
        else /* each row is gone by the next */
            add_in_blocks<1>(range);
    }

    void end_row_group()
    {
        call(lks_row_writer_end_row_group, get());
    }
    void set_metadata(const c_string &key, const c_string &value)
    {
        call(lks_row_writer_set_metadata, get(), key.get(), value.get());
    }
    void commit()
    {
        call(lks_row_writer_commit, get());
    }
    void finish()
    {
        call(lks_row_writer_finish, get());
    }

    std::uint64_t count() const noexcept
    {
        return lks_row_writer_count(get());
    }
    lks_row_writer *get() const noexcept
    {
        return handle_.get();
    }

  private:
    /* The library numbers the rows of each call from 0. */
    void add_stored(const stored *first, std::size_t size, std::size_t before)
    {
        lks_error failure;
        if (lks_status status = lks_row_writer_add(get(), first, codec::type(), size, &failure))
            throw error(status, (before ? "after " + std::to_string(before) + " rows, " : "") +
                                    failure.message);
    }

    template <std::size_t Size, class Range> void add_in_blocks(Range &range)
    {
        auto block = std::make_unique<stored[]>(Size);
        detail::keeper memory;
        std::size_t done = 0, waiting = 0;
        for (auto &&each : range) {
            const T &row = each;
            try {
                codec::store(row, block[waiting], memory);
            } catch (...) {
                add_stored(block.get(), waiting, done);
                throw;
            }
            if (++waiting == Size) {
                add_stored(block.get(), Size, done);
                done += std::exchange(waiting, 0);
                memory.clear();
            }
        }
        add_stored(block.get(), waiting, done);
    }

    owned<lks_row_writer> handle_;
};

/* Writes a whole file or folder from a range of mapped structs, such as a vector or a cursor. */
template <class Range, class T = std::decay_t<decltype(*std::begin(std::declval<Range &>()))>>
void write(const c_string &uri, Range &&range, const lks_write_options &options = {})
{
    writer<T> output(uri, options);
    output.add_all(range);
    output.finish();
}

/* Copies a query's result, with no structs between. */
inline lks_write_stats write(const c_string &uri, const query &source,
                             const lks_write_options &options = {})
{
    lks_write_stats written{};
    call(lks_write, uri.get(), source.arrow().get(), &options, &written);
    return written;
}

} // namespace lakesift

#endif
