/* Reading Thrift's compact protocol from bytes that have a buffer's slack. A failure is kept: all
 * later reads give zeros and every loop ends, so callers check `failed` once. */
#ifndef LKS_PARQUET_THRIFT_H
#define LKS_PARQUET_THRIFT_H

#include "base/error.h"
#include "base/util.h"
#include "lakesift/value.h"
#include "parquet/format.h"

#define FAIL_CORRUPT(error, ...) FAIL((error), LKS_ERROR_CORRUPT, __VA_ARGS__)

typedef struct thrift {
    const uint8_t *at, *end;
    bool failed;
} thrift;

typedef struct thrift_field {
    int id;
    thrift_type type;
} thrift_field;

static inline thrift thrift_over(lks_bytes bytes)
{
    return (thrift){bytes.data, bytes.data + bytes.size, false};
}

static inline void thrift_fail(thrift *in)
{
    in->failed = true;
    in->at = in->end;
}

/* An unsigned LEB128 number, as the encodings use too. */
static inline uint64_t thrift_varint(thrift *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        number |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return number;
    }
    thrift_fail(in);
    return 0;
}

static inline int64_t thrift_zigzag(thrift *in)
{
    uint64_t number = thrift_varint(in);
    return (int64_t)(number >> 1 ^ (0 - (number & 1)));
}

static inline uint8_t thrift_byte(thrift *in)
{
    if (in->at < in->end)
        return *in->at++;
    thrift_fail(in);
    return 0;
}

/* Steps to a struct's next field, starting from a zeroed one. False at the struct's end. */
static inline bool thrift_next_field(thrift *in, thrift_field *member)
{
    uint8_t header = thrift_byte(in);
    member->type = header & 15;
    if (member->type == THRIFT_STOP)
        return false;
    member->id = (int16_t)(header >> 4 ? member->id + (header >> 4) : thrift_zigzag(in));
    return true;
}

/* Skips a field's value. */
void thrift_skip(thrift *in, thrift_type type);

/* Thrift's own readers skip a field of an unexpected type, and writers have come to rely on it. So
 * test the type of a field that the values can be read without, and skip it on a mismatch. */
static inline bool thrift_is_integer(thrift_type type)
{
    return type >= THRIFT_BYTE && type <= THRIFT_I64;
}

static inline bool thrift_is_bool(thrift_type type)
{
    return type == THRIFT_TRUE || type == THRIFT_FALSE;
}

static inline bool thrift_is_struct_list(const thrift *in, thrift_type type)
{
    return type == THRIFT_LIST && in->at < in->end && (*in->at & 15) == THRIFT_STRUCT;
}

/* Each of these reads a field's value, or fails if it has another type. */
static inline int64_t thrift_integer(thrift *in, thrift_type type)
{
    if (type >= THRIFT_I16 && type <= THRIFT_I64)
        return thrift_zigzag(in);
    if (type != THRIFT_BYTE)
        thrift_fail(in);
    return (int8_t)thrift_byte(in);
}

/* Skips a field of another type, and gives `absent`. */
static inline int64_t thrift_optional_integer(thrift *in, thrift_type type, int64_t absent)
{
    if (LIKELY(thrift_is_integer(type)))
        return thrift_integer(in, type);
    thrift_skip(in, type);
    return absent;
}

/* An integer from 0 to `largest`. */
static inline uint64_t thrift_count(thrift *in, thrift_type type, uint64_t largest)
{
    int64_t number = thrift_integer(in, type);
    if (number >= 0 && (uint64_t)number <= largest)
        return (uint64_t)number;
    thrift_fail(in);
    return 0;
}

static inline lks_bytes thrift_binary(thrift *in, thrift_type type)
{
    uint64_t size = thrift_varint(in);
    if (type != THRIFT_BINARY || size > (size_t)(in->end - in->at)) {
        thrift_fail(in);
        size = 0;
    }
    in->at += size;
    return (lks_bytes){in->at - size, size};
}

bool thrift_bool(thrift *in, thrift_type type);

/* The number of elements, which is no more than the bytes left, and their type. */
size_t thrift_list(thrift *in, thrift_type type, thrift_type *element);
size_t thrift_struct_list(thrift *in, thrift_type type);

/* The id of the one field that a union has, whose value is skipped. */
int thrift_union_id(thrift *in, thrift_type type);

/* Whether a field is a struct, whose own fields come next. Anything else is skipped. */
bool thrift_enter(thrift *in, thrift_type type);

#endif
