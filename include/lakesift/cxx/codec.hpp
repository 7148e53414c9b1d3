/* The types that a member may have. The library reads and writes only C's layouts, so each type has
 * a *codec*, which names its *stored* form in C and copies between the two. A *plain* type is its
 * own stored form, and the library fills it in place. A codec has:
 *
 *     stored, type()   the C form, and its description
 *     core             the type within any optional
 *     traits           the flags and literals that suit it, as in lakesift/macros.h
 *     as_literal       the traits that a member needs to be compared with it, or 0
 *     borrows          whether it points into memory that the library owns
 *     load, store      the copies
 */
#ifndef LAKESIFT_CXX_CODEC_HPP
#define LAKESIFT_CXX_CODEC_HPP

#include "lakesift/cxx/handle.hpp"

#include <cstddef>
#include <cstring>
#include <optional>
#include <type_traits>
#include <vector>

namespace lakesift
{

/* Specialise it to use a type of your own as a member. `stored` is any type that a member may have.
 *
 *     template <> struct lakesift::converter<cents> {
 *         using stored = lks_decimal;
 *         static cents read(const lks_decimal &from);
 *         static lks_decimal write(const cents &from);
 *         static constexpr lks_column_type column = lakesift::decimal_type(12, 2); // optional
 *     };
 */
template <class T, class = void> struct converter {
};

constexpr lks_column_type column_type(lks_type_id id, lks_time_unit unit = LKS_MICROS)
{
    lks_column_type type{};
    type.id = id;
    type.unit = unit;
    return type;
}

constexpr lks_column_type decimal_type(int precision, int scale)
{
    lks_column_type type = column_type(LKS_TYPE_DECIMAL);
    type.precision = precision;
    type.scale = scale;
    return type;
}

namespace detail
{

/* Keeps what stored forms point to, until the library has copied them. */
class keeper
{
  public:
    template <class T> const T &keep(T item)
    {
        auto kept = std::make_shared<T>(std::move(item));
        items_.push_back(kept);
        return *kept;
    }
    template <class T> T *array(std::size_t count)
    {
        return keep(std::make_unique<T[]>(count)).get();
    }
    void clear()
    {
        items_.clear();
    }

  private:
    std::vector<std::shared_ptr<void>> items_;
};

template <class Stored>
lks_c_type describe(const char *name, lks_c_kind kind, const lks_c_type *inner = nullptr)
{
    lks_c_type type{};
    type.name = name;
    type.kind = kind;
    type.size = sizeof(Stored);
    type.alignment = alignof(Stored);
    type.inner.type = inner;
    return type;
}

template <class T, int Traits, int AsLiteral, bool Borrows = false> struct plain_codec {
    using stored = T;
    using core = T;
    static constexpr int traits = Traits, as_literal = AsLiteral;
    static constexpr bool is_plain = true, borrows = Borrows;

    static void load(const T &from, T &to)
    {
        std::memcpy(static_cast<void *>(&to), &from, sizeof to);
    }
    static void store(const T &from, T &to, keeper &)
    {
        load(from, to);
    }
};

template <class> constexpr bool never = false;

/* All but `type` compiles, so that no further error buries its one. */
template <class T, class = void> struct codec : plain_codec<T, LKS_ANYTHING_, LKS_TAKES_BOOL_> {
    static const lks_c_type *type()
    {
        static_assert(never<T>, "lakesift does not know this type: give a struct a "
                                "lakesift_mapping function, or specialise lakesift::converter");
        return nullptr;
    }
};

#define LKS_BUILTIN_TYPE_(name)                                        \
    static const lks_c_type *type()                                    \
    {                                                                  \
        static const lks_c_type *const found = lks_builtin_type(name); \
        return found;                                                  \
    }

template <class T> constexpr const char *integer_name()
{
    static_assert(sizeof(T) <= 8, "no column holds an integer of more than 64 bits");
    constexpr const char *names[2][4] = {{"uint8_t", "uint16_t", "uint32_t", "uint64_t"},
                                         {"int8_t", "int16_t", "int32_t", "int64_t"}};
    if constexpr (std::is_enum_v<T>)
        return integer_name<std::underlying_type_t<T>>();
    else
        return names[std::is_signed_v<T>][sizeof(T) == 8 ? 3 : sizeof(T) / 2];
}

template <class T, class = void> constexpr bool has_converter = false;
template <class T>
inline constexpr bool has_converter<T, std::void_t<typename converter<T>::stored>> = true;

template <class T>
constexpr bool is_integer = (std::is_integral_v<T> || std::is_enum_v<T>)&&!has_converter<T>;

template <class T>
struct codec<T, std::enable_if_t<is_integer<T>>>
    : plain_codec<T, LKS_TAKES_INTEGER_, LKS_TAKES_INTEGER_> {
    LKS_BUILTIN_TYPE_(integer_name<T>())
};

template <> struct codec<bool> : plain_codec<bool, LKS_TAKES_BOOL_, LKS_TAKES_BOOL_> {
    LKS_BUILTIN_TYPE_("bool")
};

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments here are types and names */
#define LKS_CODEC_(c_type, c_name, class_of_literal, does_borrow)                   \
    template <>                                                                     \
    struct codec<c_type>                                                            \
        : plain_codec<c_type, lks_traits_##c_name, class_of_literal, does_borrow> { \
        LKS_BUILTIN_TYPE_(#c_name)                                                  \
    };
#define LKS_BORROWS_(c_type) ((int{lks_traits_##c_type} & LKS_IS_TEXT_) != 0)
#define LKS_SCALAR_CODEC_(c_type, name, maker, class) \
    LKS_CODEC_(c_type, c_type, LKS_TAKES_##class##_, LKS_BORROWS_(c_type))
#define LKS_FORM_CODECS_(c_type, name, maker, class)                                       \
    LKS_CODEC_(lks_opt_##name, lks_opt_##name, LKS_TAKES_##class##_, LKS_BORROWS_(c_type)) \
    LKS_CODEC_(lks_list_##name, lks_list_##name, 0, true)
/* NOLINTEND(bugprone-macro-parentheses) */

LKS_SCALAR_CODEC_(float, float, double, REAL)
LKS_SCALAR_CODEC_(double, double, double, REAL)
LKS_CODEC_(const char *, lks_cstr, LKS_TAKES_STRING_, true)
LKS_CODEC_(char *, lks_cstr, LKS_TAKES_STRING_, true)
LKS_LIBRARY_LITERALS_(LKS_SCALAR_CODEC_)
LKS_LIBRARY_LITERALS_(LKS_FORM_CODECS_)
LKS_FUNDAMENTAL_LITERALS_(LKS_FORM_CODECS_)

template <std::size_t Size>
struct codec<char[Size]> : plain_codec<char[Size], LKS_TEXT_TRAITS_, LKS_TAKES_STRING_> {
    static const lks_c_type *type()
    {
        static const lks_c_type described = describe<char[Size]>("char[]", LKS_C_CHARS);
        return &described;
    }
};

/* The base of a type that is copied to and from `Stored`. */
template <class T, class Stored, bool Borrows> struct copied_codec : codec<Stored> {
    using core = T;
    static constexpr bool is_plain = false, borrows = Borrows;
};

template <> struct codec<std::string> : copied_codec<std::string, lks_str, false> {
    static void load(lks_str from, std::string &to)
    {
        if (from.size > to.size()) { /* either way takes fewer instructions than `assign` */
            to.clear();
            to.append(from.data, from.size);
        } else {
            to.erase(from.size);
            std::char_traits<char>::copy(to.data(), from.data, from.size);
        }
    }
    static void store(const std::string &from, lks_str &to, keeper &)
    {
        to = {from.data(), from.size()};
    }
};

template <> struct codec<std::string_view> : copied_codec<std::string_view, lks_str, true> {
    static void load(lks_str from, std::string_view &to)
    {
        to = {from.data, from.size};
    }
    static void store(std::string_view from, lks_str &to, keeper &)
    {
        to = {from.data(), from.size()};
    }
};

template <>
struct codec<std::vector<std::byte>> : copied_codec<std::vector<std::byte>, lks_bytes, false> {
    static void load(lks_bytes from, std::vector<std::byte> &to)
    {
        const auto *first = reinterpret_cast<const std::byte *>(from.data);
        to.assign(first, first + from.size);
    }
    static void store(const std::vector<std::byte> &from, lks_bytes &to, keeper &)
    {
        to = {reinterpret_cast<const std::uint8_t *>(from.data()), from.size()};
    }
};

/* The forms that LKS_OPTIONAL_TYPE and LKS_LIST_TYPE define in C. */
template <class T> struct c_optional {
    T value;
    bool has_value;
};

template <class T> struct c_list {
    const T *items;
    std::size_t count;
};

template <class T> struct optional_codec {
    using stored = c_optional<typename codec<T>::stored>;
    using core = typename codec<T>::core;
    static constexpr int traits = codec<T>::traits | LKS_IS_NULLABLE_;
    static constexpr int as_literal = codec<T>::as_literal;
    static constexpr bool is_plain = false, borrows = codec<T>::borrows;

    static const lks_c_type *type()
    {
        static const lks_c_type described =
            describe<stored>("an optional", LKS_C_OPTIONAL, codec<T>::type());
        return &described;
    }
};

template <class T> struct codec<c_optional<T>> : optional_codec<T> {
    using stored = typename optional_codec<T>::stored;
    static constexpr bool is_plain = codec<T>::is_plain;

    static void load(const stored &from, c_optional<T> &to)
    {
        to.has_value = from.has_value;
        codec<T>::load(from.value, to.value);
    }
    static void store(const c_optional<T> &from, stored &to, keeper &memory)
    {
        to.has_value = from.has_value;
        if (from.has_value)
            codec<T>::store(from.value, to.value, memory);
    }
};

template <class T> struct codec<std::optional<T>> : optional_codec<T> {
    using stored = typename optional_codec<T>::stored;

    static void load(const stored &from, std::optional<T> &to)
    {
        if (!from.has_value)
            to.reset();
        else
            codec<T>::load(from.value, to ? *to : to.emplace());
    }
    static void store(const std::optional<T> &from, stored &to, keeper &memory)
    {
        to.has_value = from.has_value();
        if (from)
            codec<T>::store(*from, to.value, memory);
    }
};

template <class T> struct list_type {
    static const lks_c_type *type()
    {
        static const lks_c_type described =
            describe<c_list<T>>("a list", LKS_C_LIST, codec<T>::type());
        return &described;
    }
};

template <class T>
struct codec<c_list<T>> : plain_codec<c_list<T>, codec<T>::traits & LKS_HOLDS_, 0, true>,
                          list_type<T> {
    static_assert(codec<T>::is_plain, "a C list holds only C types: use std::vector");
};

template <class T> struct codec<std::vector<T>> : list_type<T> {
    using item = typename codec<T>::stored;
    using stored = c_list<item>;
    using core = std::vector<T>;
    static constexpr int traits = codec<T>::traits & LKS_HOLDS_, as_literal = 0;
    static constexpr bool is_plain = false, borrows = codec<T>::borrows;

    static void load(stored from, std::vector<T> &to)
    {
        if constexpr (std::is_arithmetic_v<T>) {
            to.assign(from.items, from.items + from.count);
        } else {
            to.resize(from.count);
            for (std::size_t i = 0; i < from.count; i++)
                codec<T>::load(from.items[i], to[i]);
        }
    }
    static void store(const std::vector<T> &from, stored &to, keeper &memory)
    {
        if constexpr (codec<T>::is_plain && !std::is_same_v<T, bool>) {
            to = {from.data(), from.size()};
        } else {
            item *items = memory.array<item>(from.size());
            for (std::size_t i = 0; i < from.size(); i++)
                codec<T>::store(from[i], items[i], memory);
            to = {items, from.size()};
        }
    }
};

template <class Converter, class = void> constexpr lks_column_type column_of{};
template <class Converter>
inline constexpr lks_column_type column_of<Converter, std::void_t<decltype(Converter::column)>> =
    Converter::column;

template <class T>
struct codec<T, std::enable_if_t<has_converter<T>>> : codec<typename converter<T>::stored> {
    using between = typename converter<T>::stored;
    using stored = typename codec<between>::stored;
    using core = T;
    static constexpr bool is_plain = false;

    static const lks_c_type *type()
    {
        static const lks_c_type described = [] {
            lks_c_type made =
                describe<stored>("a converted type", LKS_C_CUSTOM, codec<between>::type());
            made.stored = column_of<converter<T>>;
            return made;
        }();
        return &described;
    }
    static void load(const stored &from, T &to)
    {
        between item{};
        codec<between>::load(from, item);
        to = converter<T>::read(std::move(item));
    }
    static void store(const T &from, stored &to, keeper &memory)
    {
        if constexpr (std::is_trivially_copyable_v<between>)
            codec<between>::store(converter<T>::write(from), to, memory);
        else
            codec<between>::store(memory.keep<between>(converter<T>::write(from)), to, memory);
    }
};

} // namespace detail
} // namespace lakesift

#endif
