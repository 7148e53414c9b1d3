/* Values of up to eight bytes as unsigned words, which are equal and ordered as the values are. */
#ifndef LKS_OPERATOR_WORDS_H
#define LKS_OPERATOR_WORDS_H

#include "column/vector.h"

#include <math.h>

#define SIGN_BIT ((uint64_t)1 << 63)

/* Operators work on this many rows at a time, so that their scratch stays in the first cache. */
enum { BLOCK_ROWS = 1024 };

/* Arrays larger than this miss the cache, so a block's accesses are fetched ahead. */
enum { CACHED_BYTES = 256 << 10 };

/* The integer type that holds a date or time; other types as they are. */
static inline type_id storage_type(type_id type)
{
    if (type == TYPE_DATE || type == TYPE_TIME32)
        return TYPE_INT32;
    if (type == TYPE_TIME64 || type == TYPE_TIMESTAMP || type == TYPE_DURATION)
        return TYPE_INT64;
    return type;
}

static inline bool type_fits_word(type_id type)
{
    return storage_type(type) <= TYPE_FLOAT64;
}

/* Runs `body(type, ...)` with the type a constant for the common storage types. */
#define SPECIALISE_BY_TYPE(type, body, ...)     \
    do {                                        \
        if ((type) == TYPE_INT64)               \
            body(TYPE_INT64, __VA_ARGS__);      \
        else if ((type) == TYPE_INT32)          \
            body(TYPE_INT32, __VA_ARGS__);      \
        else if ((type) == TYPE_INT16)          \
            body(TYPE_INT16, __VA_ARGS__);      \
        else if ((type) == TYPE_FLOAT64)        \
            body(TYPE_FLOAT64, __VA_ARGS__);    \
        else if ((type) == TYPE_DECIMAL128)     \
            body(TYPE_DECIMAL128, __VA_ARGS__); \
        else                                    \
            body((type), __VA_ARGS__);          \
    } while (0)

/* Compiles the inline function `name` for AVX2 too, as `name`_avx2. */
#ifdef __x86_64__
#define ALSO_FOR_AVX2(result, name, parameters, arguments) \
    TARGET_AVX2 static result name##_avx2 parameters       \
    {                                                      \
        return name arguments;                             \
    }
#define CALL_FOR_TIER(loops, name, ...) \
    (tier_has_avx2((loops)->tier) ? name##_avx2(__VA_ARGS__) : name(__VA_ARGS__))
#else
#define ALSO_FOR_AVX2(result, name, parameters, arguments)
#define CALL_FOR_TIER(loops, name, ...) name(__VA_ARGS__)
#endif

/* Of a boolean or an integer. A uint64 wraps. */
ALWAYS_INLINE int64_t integer_at(type_id storage, const void *data, size_t row)
{
    switch (storage) {
    case TYPE_BOOL:
        return bit_get(data, row);
    case TYPE_INT8:
        return ((const int8_t *)data)[row];
    case TYPE_INT16:
        return ((const int16_t *)data)[row];
    case TYPE_INT32:
        return ((const int32_t *)data)[row];
    case TYPE_UINT8:
        return ((const uint8_t *)data)[row];
    case TYPE_UINT16:
        return ((const uint16_t *)data)[row];
    case TYPE_UINT32:
        return ((const uint32_t *)data)[row];
    case TYPE_INT64:
    case TYPE_UINT64:
        return ((const int64_t *)data)[row];
    default:
        return 0;
    }
}

ALWAYS_INLINE double real_at(type_id storage, const void *data, size_t row)
{
    if (storage == TYPE_FLOAT64)
        return ((const double *)data)[row];
    if (storage == TYPE_FLOAT32)
        return ((const float *)data)[row];
    return half_to_double(((const uint16_t *)data)[row]);
}

ALWAYS_INLINE uint64_t word_at(type_id storage, const void *data, size_t row)
{
    if (storage == TYPE_UINT64)
        return (uint64_t)integer_at(storage, data, row);
    if (!type_is_float(storage))
        return (uint64_t)integer_at(storage, data, row) ^ SIGN_BIT;
    double real = real_at(storage, data, row) + 0.0; /* makes -0.0 into 0.0 */
    uint64_t bits = load_u64(&real);
    return isnan(real) ? UINT64_MAX : bits ^ ((uint64_t)((int64_t)bits >> 63) | SIGN_BIT);
}

/* The words of `count` rows from `first`, of a vector that is not coded. */
void words_load(uint64_t *words, const vector *values, size_t first, size_t count);

value word_to_value(type_id type, uint64_t word);

/* The bytes of a row that is not a word: a string's, or a wide value's as they are stored. */
static inline lks_bytes stored_bytes_at(const vector *values, size_t width, size_t row)
{
    return width ? (lks_bytes){values->values.data + row * width, width}
                 : vector_bytes_at(values, row);
}

/* Up to eight leading bytes, the first one lowest. They lie in a buffer, which has slack. */
static inline uint64_t leading_bytes(const uint8_t *data, size_t size)
{
    return size ? load_u64(data) & UINT64_MAX >> (64 - 8 * MIN(size, 8)) : 0;
}

/* A one-to-one scrambling. */
static inline uint64_t word_mix(uint64_t word)
{
    word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
    return (word ^ word >> 29) * 0xbf58476d1ce4e5b9;
}

#endif
