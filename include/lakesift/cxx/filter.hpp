/* Filters on members, which fail to compile on a member that is not mapped or a literal that does
 * not suit it:
 *
 *     member<&sale::year> == 2024 && member<&sale::buyer, &person::city>.starts_with("Os")
 *
 * They are the typed filters of lakesift/typed_filter.h, and so have SQL's rules for null. */
#ifndef LAKESIFT_CXX_FILTER_HPP
#define LAKESIFT_CXX_FILTER_HPP

#include "lakesift/cxx/mapping.hpp"

#include <iterator>

namespace lakesift
{

/* Owns its literals, so it may be kept, copied and returned. */
class filter
{
  public:
    /* Copies any filter of the C library. */
    explicit filter(const lks_filter *from) : handle_(lks_filter_copy(from))
    {
    }
    filter(const filter &other) : filter(other.get())
    {
    }
    filter(filter &&) noexcept = default;
    filter &operator=(filter other) noexcept
    {
        handle_ = std::move(other.handle_);
        return *this;
    }

    filter &operator&=(filter other)
    {
        return adopt(lks_filter_and(handle_.release(), other.handle_.release()));
    }
    filter &operator|=(filter other)
    {
        return adopt(lks_filter_or(handle_.release(), other.handle_.release()));
    }
    friend filter operator&&(filter a, filter b)
    {
        return std::move(a &= std::move(b));
    }
    friend filter operator||(filter a, filter b)
    {
        return std::move(a |= std::move(b));
    }
    friend filter operator!(filter a)
    {
        return std::move(a.adopt(lks_filter_not(a.handle_.release())));
    }

    const lks_filter *get() const noexcept
    {
        return handle_.get();
    }

  private:
    filter &adopt(lks_filter *made)
    {
        handle_.reset(made);
        return *this;
    }

    owned<lks_filter> handle_;
};

namespace detail
{

template <class T> constexpr bool is_list = false;
template <class T> inline constexpr bool is_list<std::vector<T>> = !std::is_same_v<T, std::byte>;

/* The lks_value of each item, which must outlive it. */
class literals
{
  public:
    template <class... Item> explicit literals(const Item &...items)
    {
        (add(items), ...);
    }

    template <class Item> void add(const Item &item)
    {
        values_.push_back(value_of(item));
    }
    const lks_value *data() const noexcept
    {
        return values_.data();
    }
    std::size_t size() const noexcept
    {
        return values_.size();
    }

  private:
    template <class Item> lks_value value_of(const Item &item)
    {
        if constexpr (std::is_same_v<Item, lks_value>) {
            return item;
        } else if constexpr (std::is_same_v<Item, std::nullopt_t> || std::is_null_pointer_v<Item>) {
            return lks_value_null();
        } else if constexpr (std::is_same_v<std::remove_extent_t<Item>, char> &&
                             std::is_array_v<Item>) {
            std::string_view all(item, sizeof item);
            return value_of(all.substr(0, all.find('\0')));
        } else if constexpr (is_list<Item>) {
            lks_value *items = memory_.array<lks_value>(item.size());
            for (std::size_t i = 0; i < item.size(); i++)
                items[i] = value_of<typename Item::value_type>(item[i]);
            return lks_value_items(items, item.size());
        } else {
            typename codec<Item>::stored stored{};
            codec<Item>::store(item, stored, memory_);
            lks_value_room room;
            lks_value result = lks_value_of(codec<Item>::type(), &stored, &room);
            if (result.kind == LKS_VALUE_INVALID)
                throw error(LKS_ERROR_ARGUMENT,
                            std::string(result.as.string.data, result.as.string.size));
            if (result.kind == LKS_VALUE_STRING && result.as.string.data == room.text)
                result.as.string.data = memory_.keep(room).text;
            return result;
        }
    }

    std::vector<lks_value> values_;
    keeper memory_;
};

template <class Pointer> struct pointee;
template <class Owner, class Member> struct pointee<Member Owner::*> {
    using owner = Owner;
    using type = Member;
};

/* Where a member lies within the stored form of `Owner`, which may be an optional of a struct. */
template <class Owner, auto First, auto... Rest> struct route {
    using core = typename codec<Owner>::core;
    using held = typename pointee<decltype(First)>::type;

    static auto *sample()
    {
        if constexpr (sizeof...(Rest) == 0)
            return static_cast<held *>(nullptr);
        else
            return route<held, Rest...>::sample();
    }

    /* Adds to `spelling` the way to it as C would write it, and returns its offset. */
    static std::size_t follow(std::string &spelling)
    {
        static_assert(
            is_mapped<core>,
            "a filter needs a struct that has a mapping; for an inherited member, use member_of");
        constexpr std::size_t index = codec<core>::index_of(First);
        static_assert(index < codec<core>::count,
                      "the filter is on a member that its struct's mapping lacks");
        const lks_member &described = codec<core>::type()->members[index];
        spelling += described.name;
        if constexpr (sizeof...(Rest) == 0) {
            return described.offset;
        } else {
            spelling += codec<held>::traits & LKS_IS_NULLABLE_ ? ".value." : ".";
            return described.offset + route<held, Rest...>::follow(spelling);
        }
    }
};

template <class Owner, auto... Pointers> class member_operand;
template <class T> constexpr bool is_operand = false;
template <class Owner, auto... Pointers>
inline constexpr bool is_operand<member_operand<Owner, Pointers...>> = true;

template <class Owner, auto... Pointers> class member_operand
{
  public:
    using type = std::remove_pointer_t<decltype(route<Owner, Pointers...>::sample())>;

    /* Both ends are included. */
    template <class Low, class High> filter between(const Low &low, const High &high) const
    {
        return test(LKS_FILTER_BETWEEN, checked(low, high));
    }
    template <class Range> filter in(const Range &range) const
    {
        using item = std::decay_t<decltype(*std::begin(range))>;
        require_suitable<item>();
        const std::vector<item> items(std::begin(range), std::end(range));
        literals values;
        for (const item &each : items)
            values.add(each);
        return test(LKS_FILTER_IN, values);
    }
    template <class Item> filter in(std::initializer_list<Item> items) const
    {
        return in<decltype(items)>(items);
    }

    filter starts_with(std::string_view prefix) const
    {
        return text_test(LKS_FILTER_STARTS_WITH, prefix);
    }
    filter like(std::string_view pattern) const
    {
        return text_test(LKS_FILTER_LIKE, pattern);
    }
    filter equals_ignore_case(std::string_view text) const
    {
        return text_test(LKS_FILTER_EQ, text, true);
    }
    filter is_null() const
    {
        return test(LKS_FILTER_IS_NULL, literals());
    }
    filter is_not_null() const
    {
        return !is_null();
    }

    /* `other` is a literal, or another member. */
    template <lks_filter_kind Kind, class Other>
    filter compare([[maybe_unused]] const Other &other) const
    {
        if constexpr (std::is_same_v<Other, std::nullopt_t>) {
            static_assert(Kind == LKS_FILTER_EQ || Kind == LKS_FILTER_NE,
                          "std::nullopt takes only == and !=");
            return Kind == LKS_FILTER_EQ ? is_null() : is_not_null();
        } else if constexpr (is_operand<Other>) {
            static_assert(takes<type, typename Other::type> || takes<typename Other::type, type>,
                          "the two members cannot be compared");
            lks_member_test left{}, right{};
            lks_filter *made = aim(left, Kind, literals());
            const lks_filter *second = other.aim(right, Kind, literals());
            made->other = second->column;
            return filter(second->problem ? second : made);
        } else {
            return test(Kind, checked(other));
        }
    }

  private:
    template <class, auto...> friend class member_operand;

    template <class A, class B>
    static constexpr bool are_other_enums =
        std::is_enum_v<A> &&std::is_enum_v<B> && !std::is_same_v<A, B>;
    template <class Member, class Item>
    static constexpr bool
        takes = (codec<Member>::traits & codec<Item>::as_literal) != 0 &&
                !are_other_enums<typename codec<Member>::core, typename codec<Item>::core>;

    template <class Item> static constexpr void require_suitable()
    {
        static_assert(takes<type, Item>, "the literal does not suit the member");
    }
    template <class... Item> static literals checked(const Item &...items)
    {
        (require_suitable<Item>(), ...);
        return literals(items...);
    }

    static lks_filter *aim(lks_member_test &room, lks_filter_kind kind, const literals &values)
    {
        std::string spelling;
        std::size_t offset = route<Owner, Pointers...>::follow(spelling);
        room.spelling = spelling.c_str();
        lks_filter *made = lks_member_filter(&room, codec<Owner>::type(), offset,
                                             sizeof(typename codec<type>::stored), kind,
                                             values.data(), values.size());
        room.spelling = nullptr;
        return made;
    }
    static filter test(lks_filter_kind kind, const literals &values, bool ignores_case = false)
    {
        lks_member_test room{};
        lks_filter *made = aim(room, kind, values);
        return filter(ignores_case ? lks_in_any_case_(made) : made);
    }
    static filter text_test(lks_filter_kind kind, std::string_view text, bool ignores_case = false)
    {
        static_assert((codec<type>::traits & LKS_IS_TEXT_) != 0,
                      "this filter needs a string member");
        return test(kind, literals(text), ignores_case);
    }
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator */
#define LKS_COMPARISON_(symbol, kind, mirrored)                                                \
    template <class A, class B, std::enable_if_t<is_operand<A> || is_operand<B>, bool> = true> \
    filter operator symbol(const A &a, const B &b)                                             \
    {                                                                                          \
        if constexpr (is_operand<A>)                                                           \
            return a.template compare<kind>(b);                                                \
        else                                                                                   \
            return b.template compare<mirrored>(a);                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

LKS_COMPARISON_(==, LKS_FILTER_EQ, LKS_FILTER_EQ)
LKS_COMPARISON_(!=, LKS_FILTER_NE, LKS_FILTER_NE)
LKS_COMPARISON_(<, LKS_FILTER_LT, LKS_FILTER_GT)
LKS_COMPARISON_(<=, LKS_FILTER_LE, LKS_FILTER_GE)
LKS_COMPARISON_(>, LKS_FILTER_GT, LKS_FILTER_LT)
LKS_COMPARISON_(>=, LKS_FILTER_GE, LKS_FILTER_LE)

} // namespace detail

/* A member of `Owner` or, with more pointers, one within it. The second form takes the struct from
 * its first pointer, which for an inherited member is the base. */
template <class Owner, auto... Pointers>
inline constexpr detail::member_operand<Owner, Pointers...> member_of{};
template <auto First, auto... Rest>
inline constexpr detail::member_operand<typename detail::pointee<decltype(First)>::owner, First,
                                        Rest...>
    member{};

} // namespace lakesift

#endif
