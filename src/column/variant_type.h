/* The types of variants. One is a struct of `metadata` and `value`, and of `typed_value` if it is
 * shredded. Each file shreds as it likes, so a table's type may be unshredded where a file's is
 * not.
 */
#ifndef LKS_COLUMN_VARIANT_TYPE_H
#define LKS_COLUMN_VARIANT_TYPE_H

#include "column/field.h"

/* Whether the type is a struct of that shape. */
bool field_is_variant(const field *type);

/* A struct's child of exactly that name, or NULL. */
const field *variant_field(const field *group, const char *name);

/* Gives a struct the two fields of an unshredded variant, in that order. */
lks_status variant_make_unshredded(field *type, arena *memory, lks_error *error);

/* Whether `wanted` has the fields of an unshredded variant, and `stored` keeps values elsewhere. */
bool variant_needs_unshredding(const field *stored, const field *wanted);

/* Whether the type, or one within it, is an unshredded variant. */
bool field_holds_unshredded(const field *type);

/* Whether merging two variants' fields by name would change a value or a key, or fail. */
bool variant_shreddings_clash(const field *a, const field *b);

#endif
