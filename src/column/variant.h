/* Parquet's variants, which a scan gives as structs. Each value is *encoded* in the bytes of a
 * field called `value`, with its keys in the row's `metadata`, or *shredded* into ordinary columns
 * under `typed_value`. An object may be both, with some of its members in each. */
#ifndef LKS_COLUMN_VARIANT_H
#define LKS_COLUMN_VARIANT_H

#include "base/bytes.h"
#include "column/variant_type.h"
#include "column/vector.h"

/* The basic types of encoded values. */
enum { VARIANT_PRIMITIVE, VARIANT_SHORT_STRING, VARIANT_OBJECT, VARIANT_ARRAY };

/* A value, or with neither part one that is missing. */
typedef struct variant {
    lks_bytes encoded;   /* `data` is NULL if there is none; other bytes may follow the value */
    const vector *typed; /* or NULL */
    size_t row;
    bool is_within_encoded; /* its bytes are among those of its container */
} variant;

/* Reads one row. The first two members are for writing JSON; zero the rest. */
typedef struct variant_reader {
    size_t text_limit;
    bool is_strict; /* NaN and infinities become strings */
    lks_bytes metadata;
    const char *problem; /* why a call gave LKS_ERROR_CORRUPT or LKS_ERROR_LIMIT */
    text_builder scratch;
} variant_reader;

void variant_reader_free(variant_reader *reader);

/* The value in a row that is not null. */
lks_status variant_start(variant_reader *reader, const vector *rows, size_t row, variant *result);

/* The value that a struct of `value` and `typed_value` has in a row. */
variant variant_in(const vector *group, size_t row);

/* Returns LKS_ERROR_CORRUPT. */
lks_status variant_fail(variant_reader *reader, const char *problem);

static inline bool variant_is_missing(const variant *part)
{
    return !part->encoded.data && !part->typed;
}

/* Or missing. */
static inline bool variant_is_null(const variant *part)
{
    return !part->typed && (!part->encoded.data || (part->encoded.size && !*part->encoded.data));
}

static inline bool variant_is_encoded_as(const variant *part, int basic_type)
{
    return part->encoded.size > 0 && (*part->encoded.data & 3) == basic_type;
}

static inline bool variant_is_shredded_as(const variant *part, type_id type)
{
    return part->typed && part->typed->field->type == type;
}

/* Of an encoded object or array, or of the metadata's keys. */
typedef struct variant_layout {
    size_t count, id_width, offset_width;
    const uint8_t *ids, *offsets;
    lks_bytes contents;
} variant_layout;

/* Leaves the layout empty unless the encoded part is of that basic type. */
lks_status variant_open(variant_reader *reader, const variant *part, int basic_type,
                        variant_layout *layout);
lks_status variant_encoded_child(variant_reader *reader, const variant_layout *layout, size_t index,
                                 variant *child);
lks_status variant_encoded_key(variant_reader *reader, const variant_layout *object, size_t index,
                               lks_bytes *key);
size_t variant_key_id(const variant_layout *object, size_t index);

/* Finds the number of a key in the metadata. The search starts after `*id`, and wraps round. */
lks_status variant_find_key(variant_reader *reader, lks_bytes name, size_t *id);

/* Also counts the items of a shredded array. */
lks_status variant_open_array(variant_reader *reader, const variant *array, variant_layout *layout);

/* An item cannot be missing, so one that seems to be is null. */
lks_status variant_array_item(variant_reader *reader, const variant *array,
                              const variant_layout *layout, size_t index, variant *item);

/* From and to the encoding of a value that is no container. */
lks_status variant_read_scalar(variant_reader *reader, lks_bytes encoded, field *type,
                               value *scalar);
lks_status variant_encode_scalar(variant_reader *reader, const variant *part, text_builder *bytes);

#endif
