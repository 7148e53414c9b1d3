/* Descriptions of C types: the built-in ones, checking the caller's, and the registry's choices. */
#ifndef LKS_RECORD_C_TYPE_H
#define LKS_RECORD_C_TYPE_H

#include "column/field.h"
#include "lakesift/mapping.h"
#include "lakesift/registry.h"

/* An optional and a custom type each add a level to those of the column. */
enum { MAX_TYPE_DEPTH = 3 * MAX_SCHEMA_DEPTH };

static inline bool c_kind_is_scalar(lks_c_kind kind)
{
    return kind >= LKS_C_BOOL && kind <= LKS_C_BYTES;
}

static inline bool c_kind_is_text(lks_c_kind kind)
{
    return kind >= LKS_C_STR && kind <= LKS_C_BYTES;
}

static inline const char *member_column(const lks_member *member)
{
    return member->column ? member->column : member->name;
}

/* The built-in type of a scalar kind. */
const lks_c_type *c_type_of_kind(lks_c_kind kind);

/* A member's type. That of a char array gets its size from the member, and is made in `room`. */
const lks_c_type *member_type(const lks_member *member, lks_c_type *room);

/* A char array as the custom type, stored as lks_str, that it behaves as. */
lks_c_type c_type_of_chars(const lks_c_type *chars);

/* The built-in optional or list of `inner`, or NULL. */
const lks_c_type *c_type_builtin_form(lks_c_kind form, const lks_c_type *inner);

/* Whether rows of one may be stored as the other. Addresses differ between translation units. */
bool c_type_same(const lks_c_type *a, const lks_c_type *b);

/* Whether the C type that a program spells so may be `type`. The name of a type that was described
 * at run time proves nothing, unless the spelling is a built-in type's. */
bool c_type_may_be_called(const lks_c_type *type, const char *spelling);

/* Checks one level of a description, which a program may have filled in at run time. */
lks_status c_type_check(const lks_c_type *type, size_t depth, lks_error *error);

/* As c_type_check, for a type that must be a struct. */
lks_status mapping_check(const lks_mapping *mapping, lks_error *error);

/* Whether a checked type can hold a null. */
bool c_type_is_nullable(const lks_c_type *type);

/* A struct that is nothing but `member`, so that one column can be handled as rows. */
lks_mapping mapping_of_one(const lks_member *member);

/* The next three accept a NULL registry. */

/* `type`, or what replaces it. `outer` is the custom type that is stored as it, if any. */
const lks_c_type *registry_resolve(const lks_registry *registry, const lks_c_type *type,
                                   const lks_c_type *outer);

/* What `type` itself is written as, which may be LKS_TYPE_DEFAULT. */
lks_column_type registry_stored_type(const lks_registry *registry, const lks_c_type *type);

/* The C type that the caller chose for a column, or NULL. */
const lks_c_type *registry_chosen_type(const lks_registry *registry, const lks_field *column,
                                       const char *path);

#endif
