/* The C macros that define mappings, as C++ needs them, so that one header serves both languages.
 */
#ifndef LAKESIFT_CXX_MACROS_HPP
#define LAKESIFT_CXX_MACROS_HPP

#include "lakesift/cxx/mapping.hpp"

#undef LKS_MAPPING
#undef LKS_INFERRED_COLUMN_
#undef LKS_TYPED_COLUMN_
#undef LKS_OPTIONAL_TYPE
#undef LKS_LIST_TYPE
#undef LKS_CHARS_TYPE
#undef LKS_SAME_LAYOUT
#undef LKS_CUSTOM_TYPE

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments here are types, names and list items */

#define LKS_MAPPING(row, ...)                                                           \
    extern "C++" [[maybe_unused]] constexpr auto lakesift_mapping(::lakesift::tag<row>) \
    {                                                                                   \
        using lks_row_ = row;                                                           \
        return ::lakesift::mapping(#row, __VA_ARGS__);                                  \
    }                                                                                   \
    LKS_INLINE_ const lks_c_type *lks_type_of_##row()                                   \
    {                                                                                   \
        return ::lakesift::detail::codec<row>::type();                                  \
    }                                                                                   \
    static_assert(true)

#define LKS_INFERRED_COLUMN_(name, member, ...)                                                \
    ::lakesift::column(::lakesift::detail::name_or(name, #member), &lks_row_::member, #member) \
        LKS_EACH_(LKS_FLAG_CALL_, , __VA_ARGS__)
#define LKS_TYPED_COLUMN_(name, member, type, ...) LKS_INFERRED_COLUMN_(name, member, __VA_ARGS__)

#define LKS_FLAG_CALL_(unused, flag) \
    LKS_IF_ENCLOSED_(flag, LKS_FLAG_CALLS_, LKS_NO_SUCH_FLAG_)(, flag)
#define LKS_FLAG_CALLS_(unused, flag) LKS_CALL_OF_FLAG_ flag
#define LKS_CALL_OF_FLAG_(needed, complaint, call, ...) .call

/* C++17 has no designated initialisers, so each becomes an assignment. */
#define LKS_CXX_COLUMN_TYPE_(...)                                        \
    [] {                                                                 \
        lks_column_type lks_type_{};                                     \
        LKS_EACH_(LKS_ASSIGN_, lks_type_, __VA_ARGS__) return lks_type_; \
    }()
#define LKS_ASSIGN_(target, initialiser) target initialiser;

#define LKS_OPTIONAL_TYPE(name, type) using name = ::lakesift::detail::c_optional<type>
#define LKS_LIST_TYPE(name, type) using name = ::lakesift::detail::c_list<type>
#define LKS_CHARS_TYPE(name, size) using name = char[size]
#define LKS_SAME_LAYOUT(...) static_assert(false, "in C++, specialise lakesift::converter")
#define LKS_CUSTOM_TYPE(...) LKS_SAME_LAYOUT()

/* NOLINTEND(bugprone-macro-parentheses) */

namespace lakesift::detail
{

constexpr const char *name_or(const char *name, const char *usual)
{
    return name ? name : usual;
}

} // namespace lakesift::detail

#endif
