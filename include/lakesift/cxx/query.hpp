/* Contexts, tables and queries. Each call is its namesake in lakesift/table.h, lakesift/query.h or
 * lakesift/record.h. */
#ifndef LAKESIFT_CXX_QUERY_HPP
#define LAKESIFT_CXX_QUERY_HPP

#include "lakesift/cxx/filter.hpp"
#include "lakesift/cxx/rows.hpp"

namespace lakesift
{

/* Threads, caches and a memory budget that tables share: give `get()` to their options. */
class context
{
  public:
    explicit context(const lks_context_options &options = {})
        : handle_(open(lks_context_open, &options))
    {
    }

    std::size_t threads() const noexcept
    {
        return lks_context_threads(get());
    }
    std::uint64_t memory_used() const noexcept
    {
        return lks_context_memory_used(get());
    }
    lks_context *get() const noexcept
    {
        return handle_.get();
    }

  private:
    owned<lks_context> handle_;
};

/* Defines a builder. On a temporary it returns the query itself, so that a chain can be kept. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration */
#define LKS_BUILDER_(prefix, signature, ...) \
    prefix query &signature &                \
    {                                        \
        __VA_ARGS__;                         \
        return *this;                        \
    }                                        \
    prefix query signature &&                \
    {                                        \
        __VA_ARGS__;                         \
        return std::move(*this);             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Builders add to it, and their mistakes are thrown by the call that runs it. It may be run any
 * number of times, and keeps its table alive. */
class query
{
  public:
    explicit query(lks_table *source) : handle_(lks_query_new(source))
    {
    }

    /* clang-format off */
    LKS_BUILDER_(, where(const filter &test), lks_query_where(get(), test.get()))
    /* Each `?` takes the next parameter, which may be of any type that a member may have. */
    LKS_BUILDER_(template <class... Parameter>,
                 where(const c_string &text, const Parameter &...parameters),
                 add_text(lks_query_where_params, text, detail::literals(parameters...)))
    LKS_BUILDER_(template <class... Parameter>,
                 sql(const c_string &statement, const Parameter &...parameters),
                 add_text(lks_query_sql, statement, detail::literals(parameters...)))
    LKS_BUILDER_(, select(const c_string &list), lks_query_select(get(), list.get()))
    LKS_BUILDER_(, group_by(const c_string &list), lks_query_group_by(get(), list.get()))
    LKS_BUILDER_(, having(const c_string &text), lks_query_having(get(), text.get()))
    LKS_BUILDER_(, order_by(const c_string &list), lks_query_order_by(get(), list.get()))
    LKS_BUILDER_(, distinct(), lks_query_distinct(get()))
    LKS_BUILDER_(, limit(std::uint64_t most), lks_query_limit(get(), most))
    LKS_BUILDER_(, offset(std::uint64_t skipped), lks_query_offset(get(), skipped))
    LKS_BUILDER_(, timeout_ms(std::uint64_t span), lks_query_timeout(get(), span))
    /* clang-format on */

    template <class T> lakesift::rows<T> rows(const lks_read_options &options = {}) const
    {
        return {get(), options};
    }
    template <class T> std::vector<T> to_vector(const lks_read_options &options = {}) const
    {
        return rows<T>(options).to_vector();
    }
    template <class T> lakesift::array<T> array(const lks_read_options &options = {}) const
    {
        return {get(), options};
    }

    /* The values of one column, by its name or by its position from 0. */
    template <class T> lakesift::rows<T> column(const c_string &name) const
    {
        lks_read_options options{};
        options.column = name.get();
        return rows<T>(options);
    }
    template <class T> lakesift::rows<T> column_at(std::size_t position) const
    {
        lks_read_options options{};
        options.column = "";
        options.by_position = true;
        options.first_column = position;
        return rows<T>(options);
    }

    /* With no row the plain forms throw LKS_ERROR_NOT_FOUND. `single` throws on a second row. */
    template <class T> T first() const
    {
        return *pick<T>(LKS_PICK_FIRST);
    }
    template <class T> T last() const
    {
        return *pick<T>(LKS_PICK_LAST);
    }
    template <class T> T single() const
    {
        return *pick<T>(LKS_PICK_SINGLE);
    }
    template <class T> std::optional<T> first_or_none() const
    {
        return pick<T>(LKS_PICK_FIRST_OR_NONE);
    }
    template <class T> std::optional<T> last_or_none() const
    {
        return pick<T>(LKS_PICK_LAST_OR_NONE);
    }
    template <class T> std::optional<T> single_or_none() const
    {
        return pick<T>(LKS_PICK_SINGLE_OR_NONE);
    }

    std::uint64_t count() const
    {
        return answer<std::uint64_t>(lks_query_count);
    }
    bool any() const
    {
        return answer<bool>(lks_query_any);
    }
    bool all(const filter &test) const
    {
        return answer<bool>(lks_query_all, test.get());
    }
    std::string explain() const
    {
        return owned<char>(answer<char *>(lks_query_explain)).get();
    }

    arrow_stream arrow() const
    {
        arrow_stream stream;
        call(lks_query_arrow, get(), stream.get());
        return stream;
    }

    /* These two are of the latest run. */
    lks_stats stats() const noexcept
    {
        lks_stats figures{};
        lks_query_stats(get(), &figures);
        return figures;
    }
    std::vector<std::string> warnings() const
    {
        std::vector<std::string> texts;
        while (const char *text = lks_query_warning(get(), texts.size()))
            texts.emplace_back(text);
        return texts;
    }

    /* It may be called from any thread. */
    void cancel() const noexcept
    {
        lks_query_cancel(get());
    }
    lks_query *get() const noexcept
    {
        return handle_.get();
    }

  private:
    template <class Builder>
    void add_text(Builder add, const c_string &text, const detail::literals &values)
    {
        add(get(), text.get(), values.data(), values.size());
    }

    template <class T, class Function, class... Arguments>
    T answer(Function function, Arguments... arguments) const
    {
        T result{};
        call(function, get(), arguments..., &result);
        return result;
    }

    template <class T> std::optional<T> pick(lks_pick which) const
    {
        using codec = detail::codec<T>;
        static_assert(!codec::borrows,
                      "the row would outlive its text: use std::string and std::vector members");
        void *found = nullptr;
        call(lks_query_pick_row, get(), which, &found, codec::type(), nullptr);
        std::unique_ptr<void, detail::array_closer> owner(found);
        if (!found)
            return std::nullopt;
        T row{};
        codec::load(*static_cast<const typename codec::stored *>(found), row);
        return row;
    }

    owned<lks_query> handle_;
};

#undef LKS_BUILDER_

/* It may be used from many threads at once. */
class table
{
  public:
    explicit table(const c_string &uri, const lks_table_options &options = {})
        : handle_(open(lks_table_open, uri.get(), &options))
    {
    }

    /* Takes over a table that any other C call opened: table(open(lks_table_open_memory, ...)). */
    explicit table(owned<lks_table> handle) noexcept : handle_(std::move(handle))
    {
    }

    lakesift::query query() const
    {
        return lakesift::query(get());
    }
    void refresh() const
    {
        call(lks_table_refresh, get());
    }
    std::int64_t version() const noexcept
    {
        return lks_table_version(get());
    }
    std::size_t row_group_count() const
    {
        std::size_t count = 0;
        call(lks_table_row_group_count, get(), &count);
        return count;
    }
    lks_table *get() const noexcept
    {
        return handle_.get();
    }

  private:
    owned<lks_table> handle_;
};

/* One SELECT of the table that it names. To give that table options, use query::sql. */
template <class... Parameter> query sql(const c_string &statement, const Parameter &...parameters)
{
    char *uri = nullptr;
    call(lks_sql_table, statement.get(), &uri);
    owned<char> owner(uri);
    return table(uri).query().sql(statement, parameters...);
}

} // namespace lakesift

#endif
