/* The C types that columns are read into and written from, and the ways to add one's own. The
 * macros that define or check types need C11; C++ has lakesift/lakesift.hpp. */
#ifndef LAKESIFT_TYPES_H
#define LAKESIFT_TYPES_H

#include "lakesift/field.h"
#include "lakesift/filter.h"
#include "lakesift/macros.h"

#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments here are types, names and list items */

/* NUL-terminated UTF-8, or NULL for null. A `char *` or `const char *` member is one too. */
typedef const char *lks_cstr;

/* Borrows NUL-terminated text. */
LKS_INLINE_ lks_str lks_str_of(const char *text)
{
    lks_str result = {text, strlen(text)};
    return result;
}

LKS_INLINE_ bool lks_str_equals(lks_str text, const char *other)
{
    return text.size == strlen(other) && (!text.size || !memcmp(text.data, other, text.size));
}

/* Initialisers: `sale row = {.product = LKS_STR("tea"), .note = LKS_SOME(LKS_STR("gift"))}`. */
/* clang-format off */
#define LKS_STR(literal) {"" literal, sizeof(literal) - 1}
#define LKS_SOME(...) {__VA_ARGS__, true}
#define LKS_NONE {.has_value = false}
/* clang-format on */

/* The two arguments of printf's `%.*s`. */
#define LKS_STR_ARGS(text) (int)(text).size, (text).data

typedef enum lks_c_kind {
    LKS_C_BOOL = 1,
    LKS_C_INT8,
    LKS_C_INT16,
    LKS_C_INT32,
    LKS_C_INT64,
    LKS_C_UINT8,
    LKS_C_UINT16,
    LKS_C_UINT32,
    LKS_C_UINT64,
    LKS_C_FLOAT,
    LKS_C_DOUBLE,
    LKS_C_DECIMAL,
    LKS_C_DATE,
    LKS_C_TIME,
    LKS_C_TIMESTAMP,
    LKS_C_DURATION,
    LKS_C_UUID,
    LKS_C_STR,
    LKS_C_CSTR,
    LKS_C_BYTES,
    LKS_C_OPTIONAL, /* struct { inner value; bool has_value; } */
    LKS_C_LIST,     /* struct { const inner *items; size_t count; } */
    LKS_C_STRUCT,
    LKS_C_CUSTOM, /* converted to and from `inner` */
    LKS_C_CHARS   /* char[size]: UTF-8, and NULs after it */
} lks_c_kind;

/* Names a type. Set `type`; the macros, whose tables are constant, set `get`. */
typedef struct lks_type_ref {
    const lks_c_type *type;
    const lks_c_type *(*get)(void);
} lks_type_ref;

LKS_INLINE_ const lks_c_type *lks_type_ref_get(lks_type_ref reference)
{
    return reference.get ? reference.get() : reference.type;
}

/* One call of a converter. Only the library makes one, and later versions may add members. */
typedef struct lks_conversion {
    const lks_field *column;
    void *argument;   /* the type's */
    lks_error *error; /* give the cause alone, with lks_error_set */
} lks_conversion;

/* Memory for what converted values point to, which lives as long as the rows' strings do. It is
 * aligned to 16 bytes. NULL when out of memory. */
LKS_API void *lks_conversion_allocate(lks_conversion *call, size_t size);

/* Converts an array of values. Nulls are left out, unless the stored type is itself nullable. It
 * may be called from several threads at once. */
typedef lks_status (*lks_converter)(const void *from, void *to, size_t count, lks_conversion *call);

/* A member of a struct, and its column. */
typedef struct lks_member {
    const char *name;
    const char *column; /* NULL is `name`; either matches in any letter case */
    size_t offset;
    lks_type_ref type;
    lks_column_type stored; /* of the member or, in a list, its items */
    bool is_partition, indexed, allow_missing, ignore_case;
    const lks_collation *collation;
    size_t size; /* needed only if the type is the built-in "char[]" */
    void *reserved[1];
} lks_member;

/* Describes a C type. It is plain data, which the macros fill in, or a program at run time. */
struct lks_c_type {
    const char *name; /* identifies the type, together with its size */
    lks_c_kind kind;
    size_t size, alignment;
    lks_type_ref inner;
    const lks_member *members;
    size_t member_count;
    lks_converter read, write; /* of a custom type; with neither, it is laid out as `inner` is */
    void *argument;
    lks_column_type stored; /* of a custom type; optional */
    bool has_c_name;        /* `name` is the type's name in C, as it is when a macro defines it */
    void *reserved[4];
};

/* The built-in type of this name, such as "int32_t", "lks_opt_str" or "lks_list_double", or NULL.
 */
LKS_API const lks_c_type *lks_builtin_type(const char *name);

/* The description of a type whose name is one word: built in, or defined by a macro. */
#define LKS_C_TYPE(type) (lks_type_of_##type())

/* LKS_ROWS(type, array): two arguments, an array and its type, where the compiler checks that they
 * agree. LKS_ROWS(type, array, mapping) gives another mapping of `type`, such as a renamed one. */
#define LKS_ROWS(type, ...) LKS_WITH_MAPPING_(LKS_ROWS_, type, __VA_ARGS__)

/* The same for a call that allocates: LKS_INTO(type, result) takes the address of a `type *`. */
#define LKS_INTO(type, ...) LKS_WITH_MAPPING_(LKS_INTO_, type, __VA_ARGS__)

/* `mapping` if it describes the same C type as `usual`, and otherwise one that every call refuses.
 */
LKS_API const lks_c_type *lks_mapping_checked(const lks_c_type *mapping, const lks_c_type *usual);

#define LKS_ROWS_(type, array) _Generic((array), type * : (array), const type * : (array))
#define LKS_INTO_(type, result) _Generic((result), type * * : (void **)(result))
#define LKS_WITH_MAPPING_(check, type, ...) \
    LKS_THIRD_(__VA_ARGS__, LKS_GIVEN_MAPPING_, LKS_OWN_MAPPING_, unused)(check, type, __VA_ARGS__)
#define LKS_OWN_MAPPING_(check, type, rows) check(type, rows), lks_type_of_##type()
#define LKS_GIVEN_MAPPING_(check, type, rows, mapping) \
    check(type, rows), lks_mapping_checked((mapping), lks_type_of_##type())

/* Holds the text that a converter makes of a literal. */
typedef struct lks_value_room {
    char text[256];
} lks_value_room;

/* `*item`, which is of any type but a struct or a list, as the value that it is stored as. The
 * result borrows from what `item` points to and from `room`, but not from `item` itself. On a
 * failure it is LKS_VALUE_INVALID. */
LKS_API lks_value lks_value_of(const lks_c_type *type, const void *item, lks_value_room *room);

#define LKS_DEFINE_TYPE_(c_name, traits, ...)                                    \
    enum { lks_traits_##c_name = (traits) | LKS_IS_TYPE_ };                      \
    LKS_INLINE_ const lks_c_type *lks_type_of_##c_name(void)                     \
    {                                                                            \
        static const lks_c_type lks_described_ = {.name = #c_name,               \
                                                  .has_c_name = true,            \
                                                  .size = sizeof(c_name),        \
                                                  .alignment = _Alignof(c_name), \
                                                  __VA_ARGS__};                  \
        return &lks_described_;                                                  \
    }                                                                            \
    struct lks_c_type

#define LKS_OPTIONAL_STRUCT_(name, type) \
    typedef struct name {                \
        type value;                      \
        bool has_value;                  \
    } name

#define LKS_LIST_STRUCT_(name, type) \
    typedef struct name {            \
        const type *items;           \
        size_t count;                \
    } name

/* Defines `name` as `struct { type value; bool has_value; }`. A null is read as a zero value. */
#define LKS_OPTIONAL_TYPE(name, type)                                                    \
    LKS_OPTIONAL_STRUCT_(name, type);                                                    \
    LKS_DEFINE_TYPE_(name, lks_traits_##type | LKS_IS_NULLABLE_, .kind = LKS_C_OPTIONAL, \
                     .inner.get = lks_type_of_##type)

/* Defines `name` as `struct { const type *items; size_t count; }`. */
#define LKS_LIST_TYPE(name, type)                                             \
    LKS_LIST_STRUCT_(name, type);                                             \
    LKS_DEFINE_TYPE_(name, LKS_HOLDS_ &lks_traits_##type, .kind = LKS_C_LIST, \
                     .inner.get = lks_type_of_##type)

/* Defines `name` as `char[size]`, for a nullable or a list of it. A member needs no such name. */
#define LKS_CHARS_TYPE(name, size) \
    typedef char name[size];       \
    LKS_DEFINE_TYPE_(name, LKS_TEXT_TRAITS_, .kind = LKS_C_CHARS)

/* LKS_SAME_LAYOUT(type, stored_type, flags...): `type` is `stored_type` under another name, such
 * as a struct around it, and needs no conversion. The flags are those that give a column type. */
#define LKS_SAME_LAYOUT(type, ...) LKS_SAME_LAYOUT_(type, __VA_ARGS__, LKS_NO_FLAG_)
#define LKS_SAME_LAYOUT_(type, stored_type, ...)                                         \
    _Static_assert(sizeof(type) == sizeof(stored_type), "the two types differ in size"); \
    LKS_DEFINE_TYPE_(type, LKS_CHECKED_TRAITS_(lks_traits_##stored_type, __VA_ARGS__),   \
                     .kind = LKS_C_CUSTOM, .inner.get = lks_type_of_##stored_type,       \
                     LKS_EACH_(LKS_FLAG_SET_, , __VA_ARGS__))

/* LKS_CUSTOM_TYPE(type, stored_type, read, write, flags...): `type` goes through converters, of
 * which one may be NULL.
 *
 *     lks_status read(const stored_type *from, type *to, size_t count, lks_conversion *call);
 *     lks_status write(const type *from, stored_type *to, size_t count, lks_conversion *call);
 */
#define LKS_CUSTOM_TYPE(type, stored_type, reader, ...) \
    LKS_CUSTOM_TYPE_(type, stored_type, reader, __VA_ARGS__, LKS_NO_FLAG_)
#define LKS_CUSTOM_TYPE_(type, stored_type, reader, writer, ...)                       \
    LKS_CONVERTER_(lks_read_##type##_, stored_type, type, reader)                      \
    LKS_CONVERTER_(lks_write_##type##_, type, stored_type, writer)                     \
    LKS_DEFINE_TYPE_(type, LKS_CHECKED_TRAITS_(lks_traits_##stored_type, __VA_ARGS__), \
                     .kind = LKS_C_CUSTOM, .inner.get = lks_type_of_##stored_type,     \
                     .read = lks_read_##type##_, .write = lks_write_##type##_,         \
                     LKS_EACH_(LKS_FLAG_SET_, , __VA_ARGS__))

#define LKS_CONVERTER_(name, from_type, to_type, function)                                        \
    LKS_INLINE_ lks_status name(const void *lks_from_, void *lks_to_, size_t lks_count_,          \
                                lks_conversion *lks_call_)                                        \
    {                                                                                             \
        typedef lks_status (*lks_typed_)(const from_type *, to_type *, size_t, lks_conversion *); \
        lks_typed_ lks_convert_ = _Generic((function), lks_typed_ : (function), void * : NULL);   \
        if (!lks_convert_)                                                                        \
            return lks_error_set(lks_call_->error, LKS_ERROR_ARGUMENT,                            \
                                 "there is no converter from " #from_type " to " #to_type);       \
        return lks_convert_(lks_from_, lks_to_, lks_count_, lks_call_);                           \
    }

/* Flags that give the column's type. A decimal is also read at that scale. Writing one, or reading
 * it from a folder's name, needs LKS_DECIMAL; the rest have defaults. */
#define LKS_DECIMAL(digits, decimals)                                                   \
    (LKS_HOLDS_DECIMAL_, LKS_DECIMAL_needs_a_decimal_member, decimal(digits, decimals), \
     .stored = {.id = LKS_TYPE_DECIMAL, .precision = (digits), .scale = (decimals)}, )
#define LKS_TIMESTAMP(time_unit)                                                         \
    (LKS_HOLDS_TIMESTAMP_, LKS_TIMESTAMP_needs_a_timestamp_member, timestamp(time_unit), \
     .stored = {.id = LKS_TYPE_TIMESTAMP, .unit = (time_unit)}, )
#define LKS_LOCAL_TIMESTAMP(time_unit)                                   \
    (LKS_HOLDS_TIMESTAMP_, LKS_LOCAL_TIMESTAMP_needs_a_timestamp_member, \
     local_timestamp(time_unit),                                         \
     .stored = {.id = LKS_TYPE_TIMESTAMP, .unit = (time_unit), .is_local = true}, )
#define LKS_TIME(time_unit)                                          \
    (LKS_HOLDS_TIME_, LKS_TIME_needs_a_time_member, time(time_unit), \
     .stored = {.id = LKS_TYPE_TIME, .unit = (time_unit)}, )
#define LKS_DURATION(time_unit)                                                      \
    (LKS_HOLDS_DURATION_, LKS_DURATION_needs_a_duration_member, duration(time_unit), \
     .stored = {.id = LKS_TYPE_DURATION, .unit = (time_unit)}, )

/* Any lks_column_type: LKS_STORED_AS(LKS_TYPE_FIXED_BINARY, .byte_width = 20). */
#define LKS_STORED_AS(...)                                                   \
    (LKS_ANYTHING_, any, stored_as(LKS_CXX_COLUMN_TYPE_(.id = __VA_ARGS__)), \
     .stored = {.id = __VA_ARGS__}, )

/* A flag is the traits of which it needs one, the complaint otherwise, the call that sets it in
 * C++, and initialisers. Anything that is not in parentheses is a misspelling. */
#define LKS_NO_FLAG_ (LKS_ANYTHING_, any, unchanged(), )
#define LKS_FLAG_SET_(unused, flag) LKS_IF_ENCLOSED_(flag, LKS_FLAG_SETS_, LKS_NOTHING_)(flag)
#define LKS_FLAG_SETS_(flag) LKS_FLAG_SETTINGS_ flag
#define LKS_FLAG_SETTINGS_(needed, complaint, call, ...) __VA_ARGS__
#define LKS_NOTHING_(...)
#define LKS_FLAG_CHECK_(traits, flag) \
    LKS_IF_ENCLOSED_(flag, LKS_FLAG_SUITS_, LKS_NO_SUCH_FLAG_)(traits, flag)
#define LKS_FLAG_SUITS_(traits, flag) +LKS_CALL_(LKS_FLAG_NEEDS_, traits, LKS_UNWRAP_ flag)
#define LKS_FLAG_NEEDS_(traits, needed, complaint, ...) LKS_REQUIRE_((traits) & (needed), complaint)
#define LKS_NO_SUCH_FLAG_(unused, word) \
    LKS_COMPLAIN_(word is not a flag : check its spelling and its arguments)
#define LKS_CHECKED_TRAITS_(traits, ...) \
    (int)(traits LKS_EACH_(LKS_FLAG_CHECK_, traits, __VA_ARGS__))

#define LKS_NUMBER_TRAITS_ (LKS_TAKES_INTEGER_ | LKS_TAKES_REAL_)
#define LKS_TEXT_TRAITS_ (LKS_IS_TEXT_ | LKS_TAKES_STRING_)
#define LKS_DATE_TRAITS_ (LKS_TAKES_DATE_ | LKS_TAKES_STRING_)
#define LKS_TIME_TRAITS_ (LKS_HOLDS_TIME_ | LKS_TAKES_TIME_ | LKS_TAKES_STRING_)

/* X(type, short name, traits). Each has the forms lks_opt_NAME and lks_list_NAME. */
#define LKS_FUNDAMENTAL_TYPES_(X)                       \
    X(bool, bool, LKS_TAKES_BOOL_ | LKS_TAKES_INTEGER_) \
    X(int8_t, int8, LKS_TAKES_INTEGER_)                 \
    X(int16_t, int16, LKS_TAKES_INTEGER_)               \
    X(int32_t, int32, LKS_TAKES_INTEGER_)               \
    X(int64_t, int64, LKS_TAKES_INTEGER_)               \
    X(uint8_t, uint8, LKS_TAKES_INTEGER_)               \
    X(uint16_t, uint16, LKS_TAKES_INTEGER_)             \
    X(uint32_t, uint32, LKS_TAKES_INTEGER_)             \
    X(uint64_t, uint64, LKS_TAKES_INTEGER_)             \
    X(float, float, LKS_NUMBER_TRAITS_)                 \
    X(double, double, LKS_NUMBER_TRAITS_)

#define LKS_LIBRARY_TYPES_(X)                                                                   \
    X(lks_str, str, LKS_TEXT_TRAITS_)                                                           \
    X(lks_bytes, bytes, LKS_TEXT_TRAITS_ | LKS_TAKES_BYTES_)                                    \
    X(lks_decimal, decimal,                                                                     \
      LKS_HOLDS_DECIMAL_ | LKS_TAKES_DECIMAL_ | LKS_TAKES_INTEGER_ | LKS_TAKES_STRING_)         \
    X(lks_date, date, LKS_DATE_TRAITS_)                                                         \
    X(lks_ymd, ymd, LKS_DATE_TRAITS_)                                                           \
    X(lks_time, time, LKS_TIME_TRAITS_)                                                         \
    X(lks_hms, hms, LKS_TIME_TRAITS_)                                                           \
    X(lks_timestamp, timestamp, LKS_HOLDS_TIMESTAMP_ | LKS_TAKES_TIMESTAMP_ | LKS_DATE_TRAITS_) \
    X(lks_duration, duration, LKS_HOLDS_DURATION_ | LKS_TAKES_DURATION_ | LKS_TAKES_STRING_)    \
    X(lks_uuid, uuid, LKS_TAKES_UUID_ | LKS_TAKES_STRING_)

#define LKS_ALIAS_(alias, name, traits)                     \
    enum { lks_traits_##alias = (traits) | LKS_IS_TYPE_ };  \
    LKS_INLINE_ const lks_c_type *lks_type_of_##alias(void) \
    {                                                       \
        return lks_builtin_type(name);                      \
    }

#define LKS_DECLARE_BUILTIN_(type, name, traits)                              \
    LKS_OPTIONAL_STRUCT_(lks_opt_##name, type);                               \
    LKS_LIST_STRUCT_(lks_list_##name, type);                                  \
    LKS_ALIAS_(lks_opt_##name, "lks_opt_" #name, (traits) | LKS_IS_NULLABLE_) \
    LKS_ALIAS_(lks_list_##name, "lks_list_" #name, LKS_HOLDS_ &(traits))      \
    enum { lks_traits_##type = (traits) | LKS_IS_TYPE_ };                     \
    LKS_INLINE_ const lks_c_type *lks_type_of_##type(void)                    \
    {                                                                         \
        return lks_builtin_type(#type);                                       \
    }

LKS_FUNDAMENTAL_TYPES_(LKS_DECLARE_BUILTIN_)
LKS_LIBRARY_TYPES_(LKS_DECLARE_BUILTIN_)
LKS_ALIAS_(lks_cstr, "lks_cstr", LKS_TEXT_TRAITS_ | LKS_IS_NULLABLE_)
LKS_ALIAS_(lks_chars_, "char[]", LKS_TEXT_TRAITS_)
LKS_ALIAS_(_Bool, "bool", LKS_TAKES_BOOL_ | LKS_TAKES_INTEGER_)
LKS_ALIAS_(char, (char)-1 < 0 ? "int8_t" : "uint8_t", LKS_TAKES_INTEGER_)
LKS_ALIAS_(int, "int32_t", LKS_TAKES_INTEGER_)
LKS_ALIAS_(long, sizeof(long) == 8 ? "int64_t" : "int32_t", LKS_TAKES_INTEGER_)
LKS_ALIAS_(lks_ulong_, sizeof(long) == 8 ? "uint64_t" : "uint32_t", LKS_TAKES_INTEGER_)

/* The types of the caller's that LKS_COLUMN and typed filters recognise. Define it before including
 * lakesift, as in `#define LKS_USER_TYPES(X) X(usd) X(address)`, and declare each typedef before
 * the first LKS_MAPPING. */
#ifndef LKS_USER_TYPES
#define LKS_USER_TYPES(X)
#endif

/* The cases of a _Generic on a member's address, which choose `prefix` joined to its type. */
/* clang-format off */
#define LKS_FUNDAMENTAL_CASES_(prefix)                                              \
    _Bool *: prefix##bool, char *: prefix##char, signed char *: prefix##int8_t,     \
    short *: prefix##int16_t, int *: prefix##int32_t, long *: prefix##long,         \
    long long *: prefix##int64_t, unsigned char *: prefix##uint8_t,                 \
    unsigned short *: prefix##uint16_t, unsigned *: prefix##uint32_t,               \
    unsigned long *: prefix##lks_ulong_, unsigned long long *: prefix##uint64_t,    \
    float *: prefix##float, double *: prefix##double, char **: prefix##lks_cstr,    \
    const char **: prefix##lks_cstr,
#define LKS_TYPE_CASE_(type) type *: lks_type_of_##type,
#define LKS_TRAITS_CASE_(type) type *: lks_traits_##type,
/* clang-format on */
#define LKS_FORM_TYPES_(type, name, traits) \
    LKS_TYPE_CASE_(lks_opt_##name) LKS_TYPE_CASE_(lks_list_##name)
#define LKS_FORM_TRAITS_(type, name, traits) \
    LKS_TRAITS_CASE_(lks_opt_##name) LKS_TRAITS_CASE_(lks_list_##name)
#define LKS_ALL_TYPES_(type, name, traits) LKS_TYPE_CASE_(type) LKS_FORM_TYPES_(type, name, )
#define LKS_ALL_TRAITS_(type, name, traits) LKS_TRAITS_CASE_(type) LKS_FORM_TRAITS_(type, name, )

#define LKS_TYPE_CASES_                  \
    LKS_FUNDAMENTAL_CASES_(lks_type_of_) \
    LKS_FUNDAMENTAL_TYPES_(LKS_FORM_TYPES_) LKS_LIBRARY_TYPES_(LKS_ALL_TYPES_)
#define LKS_TRAITS_CASES_               \
    LKS_FUNDAMENTAL_CASES_(lks_traits_) \
    LKS_FUNDAMENTAL_TYPES_(LKS_FORM_TRAITS_) LKS_LIBRARY_TYPES_(LKS_ALL_TRAITS_)

/* The name that identifies a type: a built-in type's own under any alias, and otherwise as spelled.
 * Without _Generic an alias cannot be seen through, so only the built-in names are known. */
#if defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#define LKS_NAME_OF_(type) lks_name_of_(_Generic((type *)0, LKS_TYPE_CASES_ default : NULL), #type)
#else
#define LKS_NAME_OF_(type) (lks_builtin_type(#type) ? #type : NULL)
#endif

LKS_INLINE_ const char *lks_name_of_(const lks_c_type *(*builtin)(void), const char *spelling)
{
    return builtin ? builtin()->name : spelling;
}

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
