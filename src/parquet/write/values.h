/* A leaf's values in their physical type, with no gaps for nulls, and its levels. */
#ifndef LKS_PARQUET_WRITE_VALUES_H
#define LKS_PARQUET_WRITE_VALUES_H

#include "parquet/write/plan.h"
#include "parquet/write/sink.h"

typedef struct leaf_values {
    const leaf_plan *leaf;
    size_t count;
    sink bytes;
    sink offsets; /* of BYTE_ARRAY: `count + 1` uint32, once there is a value */

    /* From an Arrow dictionary: a uint32 below `hint_limit` for each value, such that values with
     * the same hint are equal. They are of no use unless every value has one. */
    sink hints;
    size_t hint_limit;
} leaf_values;

/* Consecutive values, or consecutive levels. */
typedef struct span {
    size_t first, count;
} span;

leaf_values leaf_values_new(const leaf_plan *leaf, memory_pool *memory);
void leaf_values_free(leaf_values *values);

/* Converts and adds rows of a vector that is not coded: all of `rows`, or the `rows.count` that
 * `picks` lists, counting from `rows.first`. Any rows between picks hold no bytes. */
lks_status leaf_values_add(leaf_values *values, const vector *from, span rows,
                           const uint32_t *picks, lks_error *error);

/* Fails if the values are of a string and one is not UTF-8. */
lks_status leaf_values_check_text(const leaf_values *values, span some, const kernels *tier,
                                  lks_error *error);

static inline const uint32_t *leaf_offsets(const leaf_values *values)
{
    return (const uint32_t *)values->offsets.bytes.data;
}

/* The bytes of some values, which lie together. */
static inline lks_bytes leaf_bytes(const leaf_values *values, span some)
{
    size_t width = values->leaf->width;
    if (some.count == 0)
        return (lks_bytes){(const uint8_t *)"", 0};
    if (width > 0)
        return (lks_bytes){values->bytes.bytes.data + some.first * width, some.count * width};
    const uint32_t *offsets = leaf_offsets(values) + some.first;
    return (lks_bytes){values->bytes.bytes.data + offsets[0], offsets[some.count] - offsets[0]};
}

static inline lks_bytes leaf_value_at(const leaf_values *values, size_t index)
{
    return leaf_bytes(values, (span){index, 1});
}

/* The size of some values in the plain encoding, a boolean taking a byte. */
static inline size_t leaf_plain_size(const leaf_values *values, span some)
{
    return leaf_bytes(values, some).size + (values->leaf->width == 0 ? 4 * some.count : 0);
}

/* A little-endian number of 1, 2, 4 or 8 bytes. */
ALWAYS_INLINE uint64_t load_number(const uint8_t *from, size_t width)
{
    if (width >= 4)
        return width == 8 ? load_u64(from) : load_u32(from);
    return width == 2 ? (uint64_t)(from[0] | from[1] << 8) : from[0];
}

/* How many bytes two values start with alike. Reads the slack. */
static inline uint32_t shared_prefix(lks_bytes a, lks_bytes b)
{
    size_t most = MIN(a.size, b.size);
    size_t at = 0;
    for (; at < most; at += 8) {
        uint64_t differences = load_u64(a.data + at) ^ load_u64(b.data + at);
        if (differences != 0) {
            at += (size_t)__builtin_ctzll(differences) / 8;
            break;
        }
    }
    return (uint32_t)MIN(at, most);
}

/* All of one leaf in a row group. */
typedef struct leaf_data {
    leaf_values values;
    size_t row_count, level_count;
    sink definitions, repetitions; /* a byte for each level; the latter only within lists */
    sink scratch;
} leaf_data;

leaf_data leaf_data_new(const leaf_plan *leaf, memory_pool *memory);
void leaf_data_free(leaf_data *data);

/* Adds the leaf's share of some rows of its top-level column. */
lks_status leaf_data_add(leaf_data *data, const vector *column, span rows, lks_error *error);

/* The bytes of its values and levels. */
size_t leaf_data_size(const leaf_data *data);

/* Makes room for `row_count` rows like those so far, but for no more than `most` bytes a part. */
void leaf_data_expect(leaf_data *data, size_t row_count, size_t most);

size_t count_levels(const uint8_t *levels, size_t count, uint8_t wanted);

#endif
