/* The library's scalar types as text, on streams and in comparisons. See lakesift/text.h. */
#ifndef LAKESIFT_CXX_TEXT_HPP
#define LAKESIFT_CXX_TEXT_HPP

#include "lakesift/cxx/handle.hpp"

#include <cstring>
#include <iosfwd>
#include <type_traits>

namespace lakesift
{
namespace detail
{

template <class T> struct text_calls {
};

#define LKS_TEXT_CALLS_(name)                                 \
    template <> struct text_calls<lks_##name> {               \
        using is_scalar = bool;                               \
        static lks_text format(lks_##name item)               \
        {                                                     \
            return lks_format_##name(item);                   \
        }                                                     \
        static void parse(const char *text, lks_##name *item) \
        {                                                     \
            call(lks_parse_##name, text, item);               \
        }                                                     \
    };
LKS_TEXT_CALLS_(decimal)
LKS_TEXT_CALLS_(date)
LKS_TEXT_CALLS_(time)
LKS_TEXT_CALLS_(timestamp)
LKS_TEXT_CALLS_(duration)
LKS_TEXT_CALLS_(uuid)
#undef LKS_TEXT_CALLS_

template <class T> using if_scalar = typename text_calls<T>::is_scalar;

template <class T> int order(T a, T b)
{
    return (b < a) - (a < b);
}
inline int compare(lks_decimal a, lks_decimal b)
{
    return lks_decimal_compare(a, b);
}
inline int compare(lks_date a, lks_date b)
{
    return order(a.days, b.days);
}
inline int compare(lks_time a, lks_time b)
{
    return order(a.nanos, b.nanos);
}
inline int compare(lks_uuid a, lks_uuid b)
{
    return std::memcmp(a.bytes, b.bytes, sizeof a.bytes);
}
template <class T> int compare(T a, T b)
{
    return order(std::pair(a.seconds, a.nanos), std::pair(b.seconds, b.nanos));
}

} // namespace detail

template <class T, detail::if_scalar<T> = true> std::string to_string(const T &item)
{
    return detail::text_calls<T>::format(item).text;
}

/* As in parse<lks_decimal>("19.99"). */
template <class T, detail::if_scalar<T> = true> T parse(const c_string &text)
{
    T item{};
    detail::text_calls<T>::parse(text.get(), &item);
    return item;
}

} // namespace lakesift

/* The types are C's, so lookup finds their operators only here. A program's own are preferred. */

template <class Traits, class T, lakesift::detail::if_scalar<T> = true>
std::basic_ostream<char, Traits> &operator<<(std::basic_ostream<char, Traits> &stream,
                                             const T &item)
{
    return stream << lakesift::to_string(item);
}

template <class Traits>
std::basic_ostream<char, Traits> &operator<<(std::basic_ostream<char, Traits> &stream, lks_str text)
{
    return stream << std::basic_string_view<char, Traits>(text.data, text.size);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator */
#define LKS_SCALAR_OPERATOR_(symbol)                          \
    template <class T, lakesift::detail::if_scalar<T> = true> \
    bool operator symbol(const T &a, const T &b)              \
    {                                                         \
        return lakesift::detail::compare(a, b) symbol 0;      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
LKS_SCALAR_OPERATOR_(==)
LKS_SCALAR_OPERATOR_(!=)
LKS_SCALAR_OPERATOR_(<)
LKS_SCALAR_OPERATOR_(<=)
LKS_SCALAR_OPERATOR_(>)
LKS_SCALAR_OPERATOR_(>=)
#undef LKS_SCALAR_OPERATOR_

#endif
