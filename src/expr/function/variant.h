/* Following a path into a variant, and writing it as JSON. */
#ifndef LKS_EXPR_FUNCTION_VARIANT_H
#define LKS_EXPR_FUNCTION_VARIANT_H

#include "column/variant.h"
#include "expr/function/json_path.h"

/* The row that casts one to JSON. */
extern const struct function variant_cast_function;

/* Moves to the part that the path leads to, which may be missing. Only what is on the way is read.
 */
lks_status variant_follow(variant_reader *reader, const json_path *path, variant *part);

/* Writes it as JSON. With `is_bare`, a value that JSON has as a string is written as that string.
 */
lks_status variant_add_text(variant_reader *reader, const variant *part, bool is_bare,
                            text_builder *text);

#endif
