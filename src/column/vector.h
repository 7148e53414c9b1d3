/* How rows are held in memory. A *field* is a named type (field.h), a *value* is one scalar
 * (value.h), a *vector* is a column of them, and a *batch* is a vector for each of some columns.
 *
 * Vectors have Arrow's layout and own their buffers, so a result is handed over without a copy.
 * They are built by appending: reserve room, write in place, then commit the rows. A *coded*
 * vector holds indexes into a shared dictionary, so that work on its values can be done once for
 * each entry. */
#ifndef LKS_COLUMN_VECTOR_H
#define LKS_COLUMN_VECTOR_H

#include "base/context.h"
#include "column/value.h"
#include "kernel/kernels.h"

/* Offsets are 32-bit: a vector that would pass this many bytes or items fails with
 * LKS_ERROR_LIMIT. */
#define VECTOR_MAX_SIZE ((size_t)INT32_MAX)

typedef struct dictionary dictionary;

/* A null slot holds zeros, no bytes, no items or code 0. A struct's children have a slot for each
 * of its own, which is null or empty where the struct is null. */
typedef struct vector {
    const field *field;
    memory_pool *memory;
    const kernels *kernels;
    size_t length, null_count;
    buffer validity; /* meaningful only when null_count > 0, and never for TYPE_NULL */
    buffer values;   /* fixed-width values, bits, `length + 1` int32 offsets, or uint32 codes */
    buffer bytes;    /* of strings and binary */
    struct vector *children;
    size_t child_count;
    size_t size_limit;      /* if not 0, growing a buffer past this many bytes is LKS_ERROR_LIMIT */
    dictionary *dictionary; /* when set, the vector is *coded*: values index its entries */
} vector;

/* At least one entry, none of them null or nested. They need not be distinct, or all in use. */
struct dictionary {
    shared head;
    vector entries;
};

/* An empty vector. `column` must outlive it. Free it even when this fails. */
lks_status vector_init(vector *values, const field *column, lks_context *context, lks_error *error);
void vector_free(vector *values); /* accepts a zeroed vector */

/* Empties the vector and keeps its memory. */
void vector_clear(vector *values);

/* Makes room for `rows` more in `values`, so that they can be written in place. */
lks_status vector_reserve(vector *values, size_t rows, lks_error *error);
/* Makes room for `size` more in `bytes`. */
lks_status vector_reserve_bytes(vector *values, size_t size, lks_error *error);
/* The same, while values are being written in place and `used` bytes are taken. */
lks_status vector_grow_bytes(vector *values, size_t used, size_t more, lks_error *error);
/* Makes `validity` meaningful for the present rows, with room for `rows` more. */
lks_status vector_reserve_validity(vector *values, size_t rows, lks_error *error);

/* Counts `rows` values written in place as part of the vector. `validity`, from bit `first`, says
 * which are valid; NULL is all of them. */
lks_status vector_commit(vector *values, size_t rows, const uint8_t *validity, size_t first,
                         lks_error *error);

/* These append plain values to a vector of the same type that is not coded; `from` may be. After a
 * failure the vector can only be cleared or freed. */
lks_status vector_append_range(vector *values, const vector *from, size_t first, size_t count,
                               lks_error *error);
lks_status vector_append_picks(vector *values, const vector *from, const uint32_t *picks,
                               size_t count, lks_error *error);
/* Like vector_append_picks, but `values` may be coded, and is so afterwards if both allow. */
lks_status vector_append_keeping_codes(vector *values, const vector *from, const uint32_t *picks,
                                       size_t count, lks_error *error);
lks_status vector_append_nulls(vector *values, size_t count, lks_error *error);
lks_status vector_append_repeated(vector *values, const value *scalar, size_t count,
                                  lks_error *error);

/* Writes values of `from`, which is neither coded nor nested, in place without committing them. */
lks_status vector_write_picks(vector *values, const vector *from, const uint32_t *picks,
                              size_t count, lks_error *error);

/* Commits `rows` rows, of which those set in `validity` take the `present` values written in place,
 * in order, and the others are null. There must be room for all `rows`. Not for nested types. */
lks_status vector_commit_spread(vector *values, size_t rows, size_t present,
                                const uint8_t *validity, lks_error *error);

/* Replaces codes by their values. Does nothing to a vector that is not coded. */
lks_status vector_flatten(vector *values, lks_error *error);

/* A row of a vector that is not nested. Bytes are borrowed from it. */
value vector_get(const vector *values, size_t row);

/* The memory that the vector holds, apart from its dictionary. */
size_t vector_memory(const vector *values);

/* Gives back spare capacity. */
void vector_shrink(vector *values);

static inline bool vector_is_valid(const vector *values, size_t row)
{
    if (values->null_count == 0)
        return true;
    return values->null_count < values->length && bit_get(values->validity.data, row);
}

/* Of a string, binary, list or map vector that is not coded. Always has the first offset, 0. */
static inline int32_t *vector_offsets(const vector *values)
{
    return (int32_t *)values->values.data;
}

static inline uint32_t *vector_codes(const vector *values)
{
    return (uint32_t *)values->values.data;
}

static inline lks_bytes vector_bytes_at(const vector *values, size_t row)
{
    const int32_t *offsets = vector_offsets(values);
    const uint8_t *bytes = values->bytes.data ? values->bytes.data : (const uint8_t *)"";
    return (lks_bytes){bytes + offsets[row], (size_t)(offsets[row + 1] - offsets[row])};
}

/* A dictionary with one reference and no entries yet. */
lks_status dictionary_new(dictionary **result, const field *column, lks_context *context,
                          lks_error *error);

/* Rows of several columns. With no columns it is just a count. A zeroed batch is empty. */
typedef struct batch {
    size_t row_count;
    vector *columns;
    size_t column_count;

    /* Set by a scan: the file's place in its list, and a row number such that the ranges
     * [first_row, first_row + row_count) of that file's batches ascend and do not overlap. */
    size_t file;
    uint64_t first_row;
} batch;

/* One empty vector for each of `fields`. Free it even when this fails. */
lks_status batch_init(batch *rows, const field *fields, size_t count, lks_context *context,
                      lks_error *error);
void batch_clear(batch *rows);
void batch_free(batch *rows);
size_t batch_memory(const batch *rows);

#endif
