/* Statuses as exceptions, and the C library's handles as owners. */
#ifndef LAKESIFT_CXX_HANDLE_HPP
#define LAKESIFT_CXX_HANDLE_HPP

#if __cplusplus < 201703L
#error "lakesift.hpp needs C++17 or later"
#endif

#include "lakesift/lakesift.h"

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace lakesift
{

/* Every failure of the library. `what()` names the file, the column and the cause. */
class error : public std::runtime_error
{
  public:
    error(lks_status code, const std::string &message) : runtime_error(message), status_(code)
    {
    }
    lks_status status() const noexcept
    {
        return status_;
    }
    bool is_retryable() const noexcept
    {
        return lks_status_is_retryable(status_);
    }

  private:
    lks_status status_;
};

/* Makes any C call whose last argument is an lks_error, which is left out here. */
template <class Function, class... Arguments> void call(Function function, Arguments &&...arguments)
{
    lks_error failure;
    if (lks_status status = function(std::forward<Arguments>(arguments)..., &failure))
        throw error(status, failure.message);
}

namespace detail
{

struct closer {
    void operator()(char *text) const
    {
        lks_free(text);
    }
    void operator()(lks_context *handle) const
    {
        lks_context_close(handle);
    }
    void operator()(lks_dataset *handle) const
    {
        lks_dataset_free(handle);
    }
    void operator()(lks_filter *handle) const
    {
        lks_filter_free(handle);
    }
    void operator()(lks_query *handle) const
    {
        lks_query_free(handle);
    }
    void operator()(lks_registry *handle) const
    {
        lks_registry_close(handle);
    }
    void operator()(lks_row_writer *handle) const
    {
        lks_row_writer_close(handle);
    }
    void operator()(lks_rows *handle) const
    {
        (void)lks_rows_close(handle, nullptr);
    }
    void operator()(lks_store *handle) const
    {
        lks_store_close(handle);
    }
    void operator()(lks_table *handle) const
    {
        lks_table_close(handle);
    }
    void operator()(lks_writer *handle) const
    {
        lks_writer_close(handle);
    }
};

} // namespace detail

/* Owns any handle of the C library, or text that it allocated. */
template <class Handle> using owned = std::unique_ptr<Handle, detail::closer>;

/* Makes a C call whose first argument receives a handle: open(lks_store_open_memory). */
template <class Handle, class... Parameters, class... Arguments>
owned<Handle> open(lks_status (*function)(Handle **, Parameters...), Arguments &&...arguments)
{
    Handle *handle = nullptr;
    call(function, &handle, std::forward<Arguments>(arguments)...);
    return owned<Handle>(handle);
}

/* An argument that is text or a path. C would end it at a NUL, so one that holds any is refused. */
class c_string
{
  public:
    c_string(std::string text) : text_(std::move(text))
    {
        if (text_.find('\0') != std::string::npos)
            throw error(LKS_ERROR_ARGUMENT, "a name, a path or a query's text holds a NUL");
    }
    c_string(std::string_view text) : c_string(std::string(text))
    {
    }
    c_string(const char *text)
        : text_(text ? text : throw error(LKS_ERROR_ARGUMENT, "a string is a null pointer"))
    {
    }
    template <class Path, class Text = decltype(std::declval<const Path &>().u8string())>
    c_string(const Path &path) : c_string(bytes_of(path.u8string()))
    {
    }

    const char *get() const noexcept
    {
        return text_.c_str();
    }

  private:
    template <class Text> static std::string bytes_of(const Text &text)
    {
        return {text.begin(), text.end()};
    }

    std::string text_;
};

/* Owns an Arrow stream until a consumer takes it over through `get()`. */
class arrow_stream
{
  public:
    arrow_stream() = default;
    arrow_stream(arrow_stream &&other) noexcept : stream_(std::exchange(other.stream_, {}))
    {
    }
    arrow_stream &operator=(arrow_stream other) noexcept
    {
        std::swap(stream_, other.stream_);
        return *this;
    }
    ~arrow_stream()
    {
        if (stream_.release)
            stream_.release(&stream_);
    }

    ArrowArrayStream *get() noexcept
    {
        return &stream_;
    }

  private:
    ArrowArrayStream stream_{};
};

} // namespace lakesift

#endif
