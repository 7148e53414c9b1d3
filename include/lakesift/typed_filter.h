/* Filters on a mapped struct's members, which fail to compile on a wrong member or literal:
 *
 *     lks_query_where(query, LKS_AND(LKS_EQ(sale, year, 2024), LKS_GT(sale, total, "19.99")));
 *
 * Each is a `const lks_filter *` that lives until the end of the enclosing block. It takes the
 * column's name and flags from the mapping. A member may be nested, as in `address.city`. A custom
 * type compares as the type that it is stored as. A literal may be of the member's own type,
 * and is evaluated once. */
#ifndef LAKESIFT_TYPED_FILTER_H
#define LAKESIFT_TYPED_FILTER_H

#include "lakesift/mapping.h"
#include "lakesift/text.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments here are types, names and list items */

#define LKS_EQ(type, member, value) LKS_TEST_(type, member, LKS_FILTER_EQ, value)
#define LKS_NE(type, member, value) LKS_TEST_(type, member, LKS_FILTER_NE, value)
#define LKS_LT(type, member, value) LKS_TEST_(type, member, LKS_FILTER_LT, value)
#define LKS_LE(type, member, value) LKS_TEST_(type, member, LKS_FILTER_LE, value)
#define LKS_GT(type, member, value) LKS_TEST_(type, member, LKS_FILTER_GT, value)
#define LKS_GE(type, member, value) LKS_TEST_(type, member, LKS_FILTER_GE, value)

/* Both ends are included. */
#define LKS_BETWEEN(type, member, low, high) LKS_TEST_(type, member, LKS_FILTER_BETWEEN, low, high)

/* Up to 16 literals, or any number of lks_value, whose kinds the query checks. */
#define LKS_IN(type, member, ...) LKS_TEST_(type, member, LKS_FILTER_IN, __VA_ARGS__)
#define LKS_IN_VALUES(type, member, values, count) \
    LKS_LEAF_(lks_type_of_##type(), type, member, LKS_FILTER_IN, values, count)

#define LKS_STARTS_WITH(type, member, prefix) \
    (LKS_NEEDS_TEXT_(type, member), LKS_TEST_(type, member, LKS_FILTER_STARTS_WITH, prefix))
#define LKS_LIKE(type, member, pattern) \
    (LKS_NEEDS_TEXT_(type, member), LKS_TEST_(type, member, LKS_FILTER_LIKE, pattern))
#define LKS_EQ_IGNORE_CASE(type, member, text) \
    (LKS_NEEDS_TEXT_(type, member), lks_in_any_case_(LKS_TEST_(type, member, LKS_FILTER_EQ, text)))

#define LKS_IS_NULL(type, member) \
    LKS_LEAF_(lks_type_of_##type(), type, member, LKS_FILTER_IS_NULL, NULL, 0)
#define LKS_IS_NOT_NULL(type, member) LKS_NOT(LKS_IS_NULL(type, member))

#define LKS_AND(...) LKS_BRANCH_(LKS_FILTER_AND, __VA_ARGS__)
#define LKS_OR(...) LKS_BRANCH_(LKS_FILTER_OR, __VA_ARGS__)
#define LKS_NOT(filter) LKS_BRANCH_(LKS_FILTER_NOT, filter)

/* A test of any lks_filter_kind under another mapping of `type`, such as a renamed one. */
#define LKS_TEST(mapping, type, member, kind, ...)                                         \
    LKS_LEAF_(mapping, type, member, kind,                                                 \
              ((const lks_value[]){LKS_EACH_(LKS_LITERAL_, (type, member), __VA_ARGS__)}), \
              0 LKS_EACH_(LKS_ONE_MORE_, , __VA_ARGS__))

/* The lks_value of a number, a string, one of the library's scalar types or its nullable form. It
 * borrows text. */
/* clang-format off */
#define LKS_VALUE(x) _Generic((x), LKS_VALUE_CASES_ LKS_NUMBER_CASES_)(x)

#define LKS_NUMBER_CASES_                                                                       \
    _Bool: lks_value_bool, char: lks_value_int, signed char: lks_value_int,                     \
    short: lks_value_int, int: lks_value_int, long: lks_value_int, long long: lks_value_int,    \
    unsigned char: lks_value_int, unsigned short: lks_value_int, unsigned: lks_value_uint,      \
    unsigned long: lks_value_uint, unsigned long long: lks_value_uint,                          \
    float: lks_value_double, double: lks_value_double

/* X(type, short name, its maker, the class of literal that it is). */
#define LKS_FUNDAMENTAL_LITERALS_(X)                                                            \
    X(bool, bool, bool, BOOL) X(int8_t, int8, int, INTEGER) X(int16_t, int16, int, INTEGER)     \
    X(int32_t, int32, int, INTEGER) X(int64_t, int64, int, INTEGER)                             \
    X(uint8_t, uint8, int, INTEGER) X(uint16_t, uint16, int, INTEGER)                           \
    X(uint32_t, uint32, uint, INTEGER) X(uint64_t, uint64, uint, INTEGER)                       \
    X(float, float, double, REAL) X(double, double, double, REAL)
#define LKS_LIBRARY_LITERALS_(X)                                                                \
    X(lks_str, str, str, STRING) X(lks_bytes, bytes, bytes, BYTES)                              \
    X(lks_decimal, decimal, decimal, DECIMAL) X(lks_date, date, date, DATE)                     \
    X(lks_ymd, ymd, ymd, DATE) X(lks_time, time, time, TIME) X(lks_hms, hms, hms, TIME)         \
    X(lks_timestamp, timestamp, timestamp, TIMESTAMP)                                           \
    X(lks_duration, duration, duration, DURATION) X(lks_uuid, uuid, uuid, UUID)

#define LKS_PLAIN_MAKER_(type, name, maker, class) type: lks_value_##maker,
#define LKS_OPTIONAL_MAKER_(type, name, maker, class) lks_opt_##name: lks_value_opt_##name,
#define LKS_VALUE_CASES_                                                                        \
    char *: lks_value_cstr, const char *: lks_value_cstr,                                       \
    LKS_LIBRARY_LITERALS_(LKS_PLAIN_MAKER_) LKS_LIBRARY_LITERALS_(LKS_OPTIONAL_MAKER_)          \
    LKS_FUNDAMENTAL_LITERALS_(LKS_OPTIONAL_MAKER_)

/* The traits that a member needs, all of them, to be compared with `x`. */
#define LKS_PLAIN_CLASS_(type, name, maker, class) type: LKS_TAKES_##class##_,
#define LKS_OPTIONAL_CLASS_(type, name, maker, class) lks_opt_##name: LKS_TAKES_##class##_,
#define LKS_USER_CLASS_(type)                                                                   \
    type: lks_traits_##type & LKS_IS_SCALAR_ ? lks_traits_##type & LKS_IS_SCALAR_ : -1,
#define LKS_LITERAL_CLASS_(x)                                                                   \
    _Generic((x), _Bool: LKS_TAKES_BOOL_, float: LKS_TAKES_REAL_, double: LKS_TAKES_REAL_,      \
             char *: LKS_TAKES_STRING_, const char *: LKS_TAKES_STRING_,                        \
             LKS_LIBRARY_LITERALS_(LKS_PLAIN_CLASS_) LKS_LIBRARY_LITERALS_(LKS_OPTIONAL_CLASS_) \
             LKS_FUNDAMENTAL_LITERALS_(LKS_OPTIONAL_CLASS_) LKS_USER_TYPES(LKS_USER_CLASS_)     \
             default: LKS_TAKES_INTEGER_)

/* LKS_VALUE, which also takes the types in LKS_USER_TYPES. Every branch of a _Generic must compile,
 * so each of the two ways gets `x` if that suits it, and otherwise 0. */
#define LKS_LITERAL_VALUE_(x)                                                                   \
    LKS_IF_USER_(x,                                                                             \
        lks_value_of(_Generic((x), LKS_USER_TYPES(LKS_USER_GETTER_) default: lks_type_of_int)(), \
                     (__typeof__(LKS_IF_USER_(x, x, 0))[]){LKS_IF_USER_(x, x, 0)},              \
                     &(lks_value_room){{0}}),                                                   \
        LKS_VALUE(LKS_IF_USER_(x, 0, x)))
#define LKS_IF_USER_(x, yes, no)                                                                \
    _Generic(_Generic((x), LKS_USER_TYPES(LKS_USER_MARK_) default: 0), char *: (yes), default: (no))
#define LKS_USER_MARK_(type) type: (char *)0,
#define LKS_USER_GETTER_(type) type: lks_type_of_##type,

#define LKS_TRAITS_(type, member)                                                               \
    _Generic(&((type *)0)->member, LKS_TRAITS_CASES_ LKS_USER_TYPES(LKS_TRAITS_CASE_)           \
             default: LKS_IF_CHARS_(type, member, lks_traits_lks_chars_, 0))
/* clang-format on */

#define LKS_VALUE_MAKER_(name, type, value_kind, member) \
    LKS_INLINE_ lks_value lks_value_##name(type content) \
    {                                                    \
        lks_value result;                                \
        memset(&result, 0, sizeof result);               \
        result.kind = value_kind;                        \
        result.as.member = content;                      \
        return result;                                   \
    }

/* lks_value_bool, lks_value_int and so on. */
LKS_VALUE_MAKER_(bool, bool, LKS_VALUE_BOOL, boolean)
LKS_VALUE_MAKER_(int, int64_t, LKS_VALUE_INT, integer)
LKS_VALUE_MAKER_(uint, uint64_t, LKS_VALUE_UINT, unsigned_integer)
LKS_VALUE_MAKER_(double, double, LKS_VALUE_DOUBLE, real)
LKS_VALUE_MAKER_(decimal, lks_decimal, LKS_VALUE_DECIMAL, decimal)
LKS_VALUE_MAKER_(str, lks_str, LKS_VALUE_STRING, string)
LKS_VALUE_MAKER_(bytes, lks_bytes, LKS_VALUE_BYTES, bytes)
LKS_VALUE_MAKER_(date, lks_date, LKS_VALUE_DATE, date)
LKS_VALUE_MAKER_(time, lks_time, LKS_VALUE_TIME, time)
LKS_VALUE_MAKER_(timestamp, lks_timestamp, LKS_VALUE_TIMESTAMP, timestamp)
LKS_VALUE_MAKER_(duration, lks_duration, LKS_VALUE_DURATION, duration)
LKS_VALUE_MAKER_(uuid, lks_uuid, LKS_VALUE_UUID, uuid)

LKS_INLINE_ lks_value lks_value_null(void)
{
    lks_value result;
    memset(&result, 0, sizeof result);
    return result;
}

/* NULL gives null. */
LKS_INLINE_ lks_value lks_value_cstr(const char *text)
{
    return text ? lks_value_str(lks_str_of(text)) : lks_value_null();
}

/* A call that is given the result fails with `problem`, which is borrowed. */
LKS_INLINE_ lks_value lks_value_invalid(const char *problem)
{
    lks_value result = lks_value_cstr(problem);
    result.kind = LKS_VALUE_INVALID;
    return result;
}

LKS_INLINE_ lks_value lks_value_ymd(lks_ymd given)
{
    lks_date date;
    return lks_date_from_ymd(given, &date, NULL) == LKS_OK
               ? lks_value_date(date)
               : lks_value_invalid("an lks_ymd is not a date");
}

LKS_INLINE_ lks_value lks_value_hms(lks_hms given)
{
    lks_time elapsed;
    return lks_time_from_hms(given, &elapsed, NULL) == LKS_OK
               ? lks_value_time(elapsed)
               : lks_value_invalid("an lks_hms is not a time of day");
}

#define LKS_DEFINE_OPTIONAL_MAKER_(type, name, maker, class)                            \
    LKS_INLINE_ lks_value lks_value_opt_##name(lks_opt_##name content)                  \
    {                                                                                   \
        return content.has_value ? lks_value_##maker(content.value) : lks_value_null(); \
    }

/* lks_value_opt_int32, lks_value_opt_str and so on. */
LKS_FUNDAMENTAL_LITERALS_(LKS_DEFINE_OPTIONAL_MAKER_)
LKS_LIBRARY_LITERALS_(LKS_DEFINE_OPTIONAL_MAKER_)

/* The items of a list, or a struct's values in field order. */
LKS_INLINE_ lks_value lks_value_items(const lks_value *items, size_t count)
{
    lks_value result = lks_value_null();
    result.kind = LKS_VALUE_LIST;
    result.as.list.items = items;
    result.as.list.count = count;
    return result;
}

enum { LKS_MAX_MEMBER_DEPTH = 16 };

/* A filter on a member, with room for what it points to. */
typedef struct lks_member_test {
    const char *spelling; /* optional: the member as it was written, such as "home.city" */
    lks_filter filter;
    const char *path[LKS_MAX_MEMBER_DEPTH];
    char text[128];
    const char *type_name; /* optional: the struct that the member was found in */
    void *reserved[2];
} lks_member_test;

/* Fills `test` for the member of `size` bytes at `offset`, and returns its filter. The query
 * reports a member that `mapping` lacks, and a mapping of another struct. */
LKS_API lks_filter *lks_member_filter(lks_member_test *test, const lks_mapping *mapping,
                                      size_t offset, size_t size, lks_filter_kind kind,
                                      const lks_value *values, size_t count);

LKS_INLINE_ lks_filter *lks_in_any_case_(lks_filter *filter)
{
    filter->ignore_case = true;
    filter->collation = NULL;
    return filter;
}

/* In C17, `true` and `false` are integers. */
LKS_INLINE_ lks_value lks_literal_(size_t traits, lks_value literal)
{
    bool is_bit = literal.kind == LKS_VALUE_INT && (uint64_t)literal.as.integer <= 1;
    return (traits & LKS_TAKES_BOOL_) && is_bit ? lks_value_bool(literal.as.integer != 0) : literal;
}

#define LKS_TEST_(type, member, kind, ...) \
    LKS_TEST(lks_type_of_##type(), type, member, kind, __VA_ARGS__)

#define LKS_LEAF_(mapping, type, member, kind, values, count)                                 \
    lks_member_filter(&(lks_member_test){.spelling = #member, .type_name = #type}, (mapping), \
                      offsetof(type, member), sizeof(((type *)0)->member), (kind), (values),  \
                      (count))

#define LKS_ONE_MORE_(unused, item) +1
#define LKS_LITERAL_(place, x) LKS_CHECKED_LITERAL_(LKS_TRAITS_ place, x),
#define LKS_CHECKED_LITERAL_(traits, x)                                                    \
    lks_literal_((traits) + LKS_REQUIRE_(traits, add_the_members_type_to_LKS_USER_TYPES) + \
                     LKS_REQUIRE_(!(~(traits)&LKS_LITERAL_CLASS_(x)),                      \
                                  the_literal_does_not_suit_the_member),                   \
                 LKS_LITERAL_VALUE_(x))

#define LKS_NEEDS_TEXT_(type, member) \
    (void)LKS_REQUIRE_(LKS_TRAITS_(type, member) & LKS_IS_TEXT_, this_filter_needs_a_string_member)

/* The list of children ends with an address that no filter has. NULL, from a builder that ran out
 * of memory, must not end it. */
#define LKS_BRANCH_(branch_kind, ...)                 \
    lks_branch_(&(lks_filter){.kind = (branch_kind)}, \
                (const lks_filter *const[]){__VA_ARGS__, lks_last_child_()})

LKS_INLINE_ const lks_filter *lks_last_child_(void)
{
    static const uint64_t marker = 0;
    return (const lks_filter *)(const void *)&marker;
}

LKS_INLINE_ const lks_filter *lks_branch_(lks_filter *branch, const lks_filter *const *children)
{
    branch->children = children;
    while (children[branch->child_count] != lks_last_child_())
        branch->child_count++;
    return branch;
}

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
