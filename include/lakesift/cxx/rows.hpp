/* A query's rows, as a range to go through once or as an array. */
#ifndef LAKESIFT_CXX_ROWS_HPP
#define LAKESIFT_CXX_ROWS_HPP

#include "lakesift/cxx/mapping.hpp"

#include <iterator>

namespace lakesift
{

/* A cursor, which may outlive its query and table. One row is reused, so its strings and vectors
 * keep their memory, and its views last until the next. A failure is thrown by `begin` or `++`. */
template <class T> class rows
{
    using codec = detail::codec<T>;
    using stored = typename codec::stored;

  public:
    class iterator
    {
      public:
        using iterator_category = std::input_iterator_tag;
        using value_type = T;
        using difference_type = std::ptrdiff_t;
        using pointer = T *;
        using reference = T &;

        /* What `*it++` needs: the row from before the step. */
        struct earlier {
            T row;
            T &operator*()
            {
                return row;
            }
        };

        iterator() = default;
        T &operator*() const
        {
            if constexpr (codec::is_plain)
                return *at_;
            else
                return source_->current_;
        }
        T *operator->() const
        {
            return std::addressof(**this);
        }
        iterator &operator++()
        {
            at_ = source_->arrive(at_ + 1);
            return *this;
        }
        earlier operator++(int)
        {
            earlier before{**this};
            ++*this;
            return before;
        }
        friend bool operator==(const iterator &a, const iterator &b)
        {
            return a.at_ == b.at_;
        }
        friend bool operator!=(const iterator &a, const iterator &b)
        {
            return a.at_ != b.at_;
        }

      private:
        friend rows;
        iterator(rows *source, stored *at) : source_(source), at_(at)
        {
        }

        rows *source_ = nullptr;
        stored *at_ = nullptr; /* null at the end */
    };

    rows(lks_query *query, const lks_read_options &options)
    {
        lks_rows *handle = nullptr;
        call(lks_query_rows_with, query, &handle, codec::type(), &options);
        handle_.reset(handle);
    }

    /* Starts at the first row that no earlier iterator has reached. */
    iterator begin()
    {
        return {this, arrive(next_)};
    }
    iterator end() const noexcept
    {
        return {};
    }

    /* The rest of the rows. */
    std::vector<T> to_vector()
    {
        static_assert(!codec::borrows, "the rows would outlive their text: use std::string and "
                                       "std::vector members, or array()");
        std::vector<T> all;
        for (; next_ != end_ || read_more(); next_++) {
            T row{};
            codec::load(*next_, row);
            all.push_back(std::move(row));
        }
        return all;
    }

    lks_rows *get() const noexcept
    {
        return handle_.get();
    }

  private:
    /* A block stays in the nearest cache. */
    static constexpr std::size_t capacity = sizeof(stored) < 1024 ? 16384 / sizeof(stored) : 16;

    bool read_more()
    {
        std::size_t count = 0;
        next_ = end_ = block_.get();
        call(lks_rows_read, get(), next_, codec::type(), capacity, &count);
        end_ += count;
        return count > 0;
    }

    stored *arrive(stored *place)
    {
        if (place == end_) {
            if (!read_more())
                return nullptr;
            place = next_;
        }
        next_ = place + 1;
        if constexpr (!codec::is_plain)
            codec::load(*place, current_);
        return place;
    }

    owned<lks_rows> handle_;
    std::unique_ptr<stored[]> block_ = std::make_unique<stored[]>(capacity);
    stored *next_ = nullptr, *end_ = nullptr;
    T current_{};
};

namespace detail
{

struct array_closer {
    void operator()(void *first) const
    {
        lks_array_free(first);
    }
};

} // namespace detail

/* Rows of C types, which all threads fill in place. It owns what they point to. Members that are
 * not mapped are zero. */
template <class T> class array
{
  public:
    array(lks_query *query, const lks_read_options &options)
    {
        void *first = nullptr;
        call(lks_query_array_with, query, &first, c_type<T>(), &count_, &options);
        first_.reset(first);
    }

    T *data() noexcept
    {
        return static_cast<T *>(first_.get());
    }
    const T *data() const noexcept
    {
        return static_cast<const T *>(first_.get());
    }
    std::size_t size() const noexcept
    {
        return first_ ? count_ : 0;
    }
    bool empty() const noexcept
    {
        return !first_;
    }
    T *begin() noexcept
    {
        return data();
    }
    T *end() noexcept
    {
        return data() + size();
    }
    const T *begin() const noexcept
    {
        return data();
    }
    const T *end() const noexcept
    {
        return data() + size();
    }
    T &operator[](std::size_t index) noexcept
    {
        return data()[index];
    }
    const T &operator[](std::size_t index) const noexcept
    {
        return data()[index];
    }

  private:
    std::unique_ptr<void, detail::array_closer> first_;
    std::size_t count_ = 0;
};

} // namespace lakesift

#endif
