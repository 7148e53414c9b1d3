/* Mappings from a struct's members to columns:
 *
 *     LKS_MAPPING(sale,
 *         LKS_COLUMN(id, LKS_INDEXED),
 *         LKS_COLUMN_AS("total_amount", total, LKS_DECIMAL(10, 2)),
 *         LKS_COLUMN(year, LKS_PARTITION));
 *
 * A mapping may be in a header. Members that it does not list are neither read nor written. */
#ifndef LAKESIFT_MAPPING_H
#define LAKESIFT_MAPPING_H

#include "lakesift/types.h"

/* A type of the kind LKS_C_STRUCT. */
typedef lks_c_type lks_mapping;

#ifdef __cplusplus
#define LKS_MAPPING(...) static_assert(false, "in C++, include <lakesift/lakesift.hpp> first")
#else
#define LKS_MAPPING(type, ...)                                                             \
    LKS_USER_TYPES(LKS_ANNOUNCE_)                                                          \
    enum { lks_traits_##type = LKS_IS_TYPE_ };                                             \
    LKS_INLINE_ const lks_c_type *lks_type_of_##type(void)                                 \
    {                                                                                      \
        typedef type lks_row_;                                                             \
        static const lks_member lks_members_[] = {__VA_ARGS__};                            \
        static const lks_c_type lks_described_ = {.name = #type,                           \
                                                  .has_c_name = true,                      \
                                                  .kind = LKS_C_STRUCT,                    \
                                                  .size = sizeof(lks_row_),                \
                                                  .alignment = _Alignof(lks_row_),         \
                                                  .members = lks_members_,                 \
                                                  .member_count = sizeof lks_members_ /    \
                                                                  sizeof lks_members_[0]}; \
        return &lks_described_;                                                            \
    }                                                                                      \
    struct lks_c_type
#endif

#define LKS_MAPPING_OF(type) (lks_type_of_##type())

/* LKS_COLUMN(member, flags...) and LKS_COLUMN_AS("column", member, flags...), for a member of a
 * built-in type, a `char` array or a type in LKS_USER_TYPES. */
#define LKS_COLUMN(...) LKS_INFERRED_COLUMN_(NULL, __VA_ARGS__, LKS_NO_FLAG_)
#define LKS_COLUMN_AS(column, ...) LKS_INFERRED_COLUMN_(column, __VA_ARGS__, LKS_NO_FLAG_)

/* LKS_TYPED_COLUMN(member, type, flags...) and LKS_TYPED_COLUMN_AS("column", member, type,
 * flags...), for a member of any type that has been defined by a macro. */
#define LKS_TYPED_COLUMN(member, ...) LKS_TYPED_COLUMN_(NULL, member, __VA_ARGS__, LKS_NO_FLAG_)
#define LKS_TYPED_COLUMN_AS(column, member, ...) \
    LKS_TYPED_COLUMN_(column, member, __VA_ARGS__, LKS_NO_FLAG_)

/* Flags, besides those in lakesift/types.h that give a column's type. */

/* A key of Hive folders, which is read as the member's type and written as a folder's name. */
#define LKS_PARTITION \
    (LKS_IS_SCALAR_, LKS_PARTITION_needs_a_scalar_member, partition(), .is_partition = true, )

/* Gets a value index when a query first filters on it, and a bloom filter when it is written. */
#define LKS_INDEXED \
    (LKS_IS_SCALAR_, LKS_INDEXED_needs_a_scalar_member, indexed(), .indexed = true, )

/* Null where a file lacks the column. */
#define LKS_ALLOW_MISSING                                                          \
    (LKS_IS_NULLABLE_, LKS_ALLOW_MISSING_needs_a_nullable_member, allow_missing(), \
     .allow_missing = true, )

/* Filters compare it in any letter case, or by the lks_collation at a constant address. */
#define LKS_IGNORE_CASE \
    (LKS_IS_TEXT_, LKS_IGNORE_CASE_needs_a_string_member, ignore_case(), .ignore_case = true, )
#define LKS_COLLATION(address)                                              \
    (LKS_IS_TEXT_, LKS_COLLATION_needs_a_string_member, collation(address), \
     .collation = (address), )

/* A copy of `mapping` in which each member named by a key has the column named by the value. Free
 * it with lks_free. It points into `mapping`, but not into `columns`. */
LKS_API lks_status lks_mapping_rename(lks_mapping **result, const lks_mapping *mapping,
                                      const lks_key_value *columns, size_t count, lks_error *error);

/* Writes a C header that defines the struct `name`, with a mapping that reads every column of the
 * table. Free `text` with lks_free. */
struct lks_table;
LKS_API lks_status lks_table_generate_header(struct lks_table *table, const char *name, char **text,
                                             lks_error *error);

/* The same for C++17, with members such as std::string. */
LKS_API lks_status lks_table_generate_cpp_header(struct lks_table *table, const char *name,
                                                 char **text, lks_error *error);

#define LKS_ANNOUNCE_(type) LKS_INLINE_ const lks_c_type *lks_type_of_##type(void);

/* The compiler's message quotes this name. */
struct lks_unknown_member_type_use_LKS_TYPED_COLUMN {
    char unused;
};

/* clang-format off */
#define LKS_INFERRED_COLUMN_(column, member, ...)                                             \
    LKS_MEMBER_(column, member,                                                               \
                _Generic(&((lks_row_ *)0)->member,                                            \
                         LKS_TYPE_CASES_ LKS_USER_TYPES(LKS_TYPE_CASE_)                       \
                         default: LKS_IF_CHARS_(lks_row_, member, lks_type_of_lks_chars_,     \
                             *(struct lks_unknown_member_type_use_LKS_TYPED_COLUMN *)0)),     \
                _Generic(&((lks_row_ *)0)->member, LKS_TRAITS_CASES_                          \
                         default: LKS_IF_CHARS_(lks_row_, member, lks_traits_lks_chars_,      \
                                                LKS_ANYTHING_)),                              \
                __VA_ARGS__)

#define LKS_IF_CHARS_(type, member, yes, no)                                                  \
    _Generic(&((type *)0)->member, char (*)[sizeof(((type *)0)->member)]: (yes), default: (no))

#define LKS_TYPED_COLUMN_(column, member, type, ...)                                          \
    LKS_MEMBER_(column, member, _Generic(&((lks_row_ *)0)->member, type *: lks_type_of_##type), \
                lks_traits_##type, __VA_ARGS__)

#define LKS_MEMBER_(column_name, member, getter, traits, ...)                                 \
    {.name = #member, .column = (column_name), .type.get = (getter),                          \
     .size = sizeof(((lks_row_ *)0)->member),                                                 \
     .offset = offsetof(lks_row_, member) LKS_EACH_(LKS_FLAG_CHECK_, traits, __VA_ARGS__),    \
     LKS_EACH_(LKS_FLAG_SET_, , __VA_ARGS__)}
/* clang-format on */

#endif
