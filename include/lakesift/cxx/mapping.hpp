/* Mappings from member pointers. A struct has one if argument-dependent lookup finds
 *
 *     constexpr auto lakesift_mapping(lakesift::tag<sale>);
 *
 * in its namespace, or as a friend. A struct of plain members is plain. The stored form of any
 * other is a C struct of its members' stored forms. */
#ifndef LAKESIFT_CXX_MAPPING_HPP
#define LAKESIFT_CXX_MAPPING_HPP

#include "lakesift/cxx/codec.hpp"

#include <initializer_list>

namespace lakesift
{

template <class T> struct tag {
};

/* A member and its column. Each call sets the flag of that name in lakesift/mapping.h. */
template <class Owner, class Member> struct column {
    using member_type = Member;
    Member Owner::*pointer;
    lks_member described{};

    constexpr column(const char *name, Member Owner::*member) : column(name, member, name)
    {
    }
    constexpr column(const char *name, Member Owner::*member, const char *member_name)
        : pointer(member)
    {
        described.name = member_name;
        described.column = name;
    }

    constexpr column partition() const
    {
        static_assert(has(LKS_IS_SCALAR_), "partition() needs a scalar member");
        return with(&lks_member::is_partition, true);
    }
    constexpr column indexed() const
    {
        static_assert(has(LKS_IS_SCALAR_), "indexed() needs a scalar member");
        return with(&lks_member::indexed, true);
    }
    constexpr column allow_missing() const
    {
        static_assert(has(LKS_IS_NULLABLE_), "allow_missing() needs a std::optional member");
        return with(&lks_member::allow_missing, true);
    }
    constexpr column ignore_case() const
    {
        static_assert(has(LKS_IS_TEXT_), "ignore_case() needs a string member");
        return with(&lks_member::ignore_case, true);
    }
    constexpr column collation(const lks_collation *order) const
    {
        static_assert(has(LKS_IS_TEXT_), "collation() needs a string member");
        return with(&lks_member::collation, order);
    }
    constexpr column decimal(int precision, int scale) const
    {
        static_assert(has(LKS_HOLDS_DECIMAL_), "decimal() needs a decimal member");
        return stored_as(decimal_type(precision, scale));
    }
    constexpr column timestamp(lks_time_unit unit) const
    {
        static_assert(has(LKS_HOLDS_TIMESTAMP_), "timestamp() needs a timestamp member");
        return stored_as(column_type(LKS_TYPE_TIMESTAMP, unit));
    }
    constexpr column local_timestamp(lks_time_unit unit) const
    {
        column result = timestamp(unit);
        result.described.stored.is_local = true;
        return result;
    }
    constexpr column time(lks_time_unit unit) const
    {
        static_assert(has(LKS_HOLDS_TIME_), "time() needs a time member");
        return stored_as(column_type(LKS_TYPE_TIME, unit));
    }
    constexpr column duration(lks_time_unit unit) const
    {
        static_assert(has(LKS_HOLDS_DURATION_), "duration() needs a duration member");
        return stored_as(column_type(LKS_TYPE_DURATION, unit));
    }
    constexpr column stored_as(lks_column_type type) const
    {
        return with(&lks_member::stored, type);
    }
    constexpr column stored_as(lks_type_id id, int byte_width = 0) const
    {
        lks_column_type type = column_type(id);
        type.byte_width = byte_width;
        return stored_as(type);
    }
    constexpr column unchanged() const
    {
        return *this;
    }

  private:
    static constexpr bool has(int traits)
    {
        return (detail::codec<Member>::traits & traits) != 0;
    }

    template <class T> constexpr column with(T lks_member::*setting, T value) const
    {
        column result = *this;
        result.described.*setting = value;
        return result;
    }
};

namespace detail
{

/* A tuple without recursion, which a thousand columns would take too deep. */
template <std::size_t Index, class T> struct slot {
    T item;
};
template <class Indexes, class... T> struct slots;
template <std::size_t... Index, class... T>
struct slots<std::index_sequence<Index...>, T...> : slot<Index, T>... {
};

template <std::size_t Index, class T> constexpr T &at(slot<Index, T> &place)
{
    return place.item;
}
template <std::size_t Index, class T> constexpr const T &at(const slot<Index, T> &place)
{
    return place.item;
}

/* The place of the first that is `wanted`, or how many there are. Compilers limit folds too. */
constexpr std::size_t find(std::initializer_list<bool> answers, bool wanted)
{
    std::size_t place = 0;
    while (place < answers.size() && answers.begin()[place] != wanted)
        place++;
    return place;
}

} // namespace detail

/* `name` is the struct's, for messages. Members that are not listed are neither read nor written.
 */
template <class... Columns> struct mapping {
    static_assert(sizeof...(Columns) > 0, "a mapping needs a column");
    const char *name;
    detail::slots<std::index_sequence_for<Columns...>, Columns...> columns;

    constexpr explicit mapping(const char *struct_name, Columns... each)
        : name(struct_name), columns{{each}...}
    {
    }
};

namespace detail
{

template <class T, class = void> constexpr bool is_mapped = false;
template <class T>
inline constexpr bool is_mapped<T, std::void_t<decltype(lakesift_mapping(tag<T>{}))>> = true;

template <class T> inline constexpr auto mapping_for = lakesift_mapping(tag<T>{});

template <class A, class B> constexpr bool is_same_member(A a, B b)
{
    if constexpr (std::is_same_v<A, B>)
        return a == b;
    else
        return false;
}

template <class T, class Columns> struct struct_codec;
template <class T, std::size_t... Index, class... Column>
struct struct_codec<T, slots<std::index_sequence<Index...>, Column...>> {
    static constexpr std::size_t count = sizeof...(Column);
    template <class C> using part = codec<typename C::member_type>;

    static constexpr int traits = LKS_IS_TYPE_, as_literal = 0;
    static constexpr bool is_plain =
        std::is_trivially_copyable_v<T> && find({part<Column>::is_plain...}, false) == count;
    static constexpr bool borrows = find({part<Column>::borrows...}, true) < count;
    using core = T;
    using stored =
        std::conditional_t<is_plain, T,
                           slots<std::index_sequence<Index...>, typename part<Column>::stored...>>;

    template <std::size_t Which>
    static constexpr auto pointer = at<Which>(mapping_for<T>.columns).pointer;

    /* Which column has this member; `count` if none. */
    template <class Pointer> static constexpr std::size_t index_of(Pointer member)
    {
        return find({is_same_member(pointer<Index>, member)...}, true);
    }

    template <std::size_t Which, class Stored> static auto &within(Stored &row)
    {
        if constexpr (is_plain)
            return row.*pointer<Which>;
        else
            return at<Which>(row);
    }

    static void load(const stored &from, T &to)
    {
        (void)std::initializer_list<bool>{
            (part<Column>::load(within<Index>(from), to.*pointer<Index>), true)...};
    }
    static void store(const T &from, stored &to, keeper &memory)
    {
        (void)std::initializer_list<bool>{
            (part<Column>::store(from.*pointer<Index>, within<Index>(to), memory), true)...};
    }

    static const lks_c_type *type()
    {
        static const stored sample{};
        static const lks_member members[] = {placed(at<Index>(mapping_for<T>.columns).described,
                                                    part<Column>::type(), &sample,
                                                    &within<Index>(sample))...};
        static const lks_c_type described = [] {
            lks_c_type made = describe<stored>(mapping_for<T>.name, LKS_C_STRUCT);
            made.members = members;
            made.member_count = count;
            return made;
        }();
        return &described;
    }

  private:
    static lks_member placed(lks_member member, const lks_c_type *held, const void *row,
                             const void *place)
    {
        member.type.type = held;
        member.offset = static_cast<std::size_t>(static_cast<const char *>(place) -
                                                 static_cast<const char *>(row));
        return member;
    }
};

template <class T>
struct codec<T, std::enable_if_t<is_mapped<T> && !has_converter<T>>>
    : struct_codec<T, decltype(lakesift_mapping(tag<T>{}).columns)> {
};

} // namespace detail

/* The description of `T` for calls of the C library, which work on its members in place. */
template <class T> const lks_c_type *c_type()
{
    static_assert(detail::codec<T>::is_plain, "C takes only structs whose members are C types");
    return detail::codec<T>::type();
}

} // namespace lakesift

#endif
