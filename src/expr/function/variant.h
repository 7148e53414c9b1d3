/* Parquet's variants, which a scan gives as structs. Each value is *encoded* in the bytes of a
 * field called `value`, with its keys in the row's `metadata`, or *shredded* into ordinary columns
 * under `typed_value`. An object may be both, with some of its members in each. */
#ifndef LKS_EXPR_FUNCTION_VARIANT_H
#define LKS_EXPR_FUNCTION_VARIANT_H

#include "expr/function/json_path.h"

/* Whether the type is a struct of that shape. */
bool field_is_variant(const field *type);

/* The row that casts one to JSON. */
extern const struct function variant_cast_function;

/* A value, or with neither part one that is missing. */
typedef struct variant {
    lks_bytes encoded;   /* `data` is NULL if there is none; other bytes may follow the value */
    const vector *typed; /* or NULL */
    size_t row;
    bool is_within_encoded; /* its bytes are among those of its container */
} variant;

/* Reads one row. Set `text_limit` and zero the rest. */
typedef struct variant_reader {
    size_t text_limit;
    lks_bytes metadata;
    const char *problem; /* why a call gave LKS_ERROR_CORRUPT or LKS_ERROR_LIMIT */
    text_builder scratch;
} variant_reader;

void variant_reader_free(variant_reader *reader);

/* The value in a row that is not null. */
lks_status variant_start(variant_reader *reader, const vector *rows, size_t row, variant *result);

/* Moves to the part that the path leads to, which may be missing. Only what is on the way is read.
 */
lks_status variant_follow(variant_reader *reader, const json_path *path, variant *part);

static inline bool variant_is_missing(const variant *part)
{
    return !part->encoded.data && !part->typed;
}

/* Or missing. */
static inline bool variant_is_null(const variant *part)
{
    return !part->typed && (!part->encoded.data || (part->encoded.size && !*part->encoded.data));
}

/* Writes it as JSON. With `is_bare`, a value that JSON has as a string is written as that string.
 */
lks_status variant_add_text(variant_reader *reader, const variant *part, bool is_bare,
                            text_builder *text);

#endif
