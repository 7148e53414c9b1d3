#include "parquet/thrift.h"

enum { MAX_NESTING = 32 };

/* Skipping is most of the cost of a wide footer. These functions return the position after the
 * value, or NULL. They test it against `end` once per value, and lean on the slack in between. */
static const uint8_t *skip_struct(const uint8_t *at, const uint8_t *end, int depth);
static const uint8_t *skip_collection(const uint8_t *at, const uint8_t *end, unsigned type,
                                      int depth);

ALWAYS_INLINE const uint8_t *skip_varint(const uint8_t *at)
{
#pragma GCC unroll 9
    for (int size = 1; size < 10; size++) {
        if (at[size - 1] < 128)
            return at + size;
    }
    return at + 10;
}

ALWAYS_INLINE const uint8_t *skip_binary(const uint8_t *at, const uint8_t *end)
{
    if (LIKELY(*at < 64))
        return at + 1 + *at;
    thrift in = {at, MAX(at, end), false};
    thrift_binary(&in, THRIFT_BINARY);
    return in.failed ? NULL : in.at;
}

ALWAYS_INLINE const uint8_t *skip_value(const uint8_t *at, const uint8_t *end, unsigned type,
                                        size_t bool_size, int depth)
{
    if (type - THRIFT_I16 <= THRIFT_I64 - THRIFT_I16)
        return skip_varint(at);
    if (type == THRIFT_BINARY)
        return skip_binary(at, end);
    if (type == THRIFT_STRUCT)
        return skip_struct(at, end, depth + 1);
    if (type - THRIFT_LIST <= THRIFT_MAP - THRIFT_LIST)
        return skip_collection(at, end, type, depth + 1);
    if (type == THRIFT_TRUE || type == THRIFT_FALSE)
        return at + bool_size;
    if (type == THRIFT_BYTE || type == THRIFT_DOUBLE)
        return at + (type == THRIFT_BYTE ? 1 : 8);
    return type == THRIFT_UUID ? at + 16 : NULL;
}

static const uint8_t *skip_struct(const uint8_t *at, const uint8_t *end, int depth)
{
    while (at && at < end && depth <= MAX_NESTING) {
        unsigned header = *at++;
        if ((header & 15) == THRIFT_STOP)
            return at;
        if (UNLIKELY(header < 16))
            at = skip_varint(at);
        at = skip_value(at, end, header & 15, 0, depth);
    }
    return NULL;
}

static const uint8_t *skip_collection(const uint8_t *at, const uint8_t *end, unsigned type,
                                      int depth)
{
    if (at >= end || depth > MAX_NESTING)
        return NULL;
    uint64_t count = *at >> 4;
    unsigned types = (*at & 15U) * 0x11; /* those of even and odd elements */
    if (type == THRIFT_MAP || count == 15) {
        thrift in = {at + (type != THRIFT_MAP), end, false};
        count = thrift_varint(&in);
        if (type == THRIFT_MAP && count > 0) {
            types = thrift_byte(&in);
            count = 2 * MIN(count, UINT32_MAX);
        }
        at = in.failed ? NULL : in.at;
    } else {
        at++;
    }
    for (; count > 0 && at; count--)
        at = at < end ? skip_value(at, end, count % 2 ? types & 15 : types >> 4, 1, depth) : NULL;
    return at;
}

void thrift_skip(thrift *in, thrift_type type)
{
    const uint8_t *after = skip_value(in->at, in->end, type, 0, 0);
    if (after && after <= in->end)
        in->at = after;
    else
        thrift_fail(in);
}

bool thrift_bool(thrift *in, thrift_type type)
{
    if (!thrift_is_bool(type))
        thrift_fail(in);
    return type == THRIFT_TRUE;
}

size_t thrift_list(thrift *in, thrift_type type, thrift_type *element)
{
    uint8_t header = thrift_byte(in);
    uint64_t count = header >> 4 == 15 ? thrift_varint(in) : header >> 4;
    *element = header & 15;
    if (type == THRIFT_LIST && count <= (size_t)(in->end - in->at))
        return count;
    thrift_fail(in);
    return 0;
}

size_t thrift_struct_list(thrift *in, thrift_type type)
{
    thrift_type element;
    size_t count = thrift_list(in, type, &element);
    if (count == 0 || element == THRIFT_STRUCT)
        return count;
    thrift_fail(in);
    return 0;
}

bool thrift_enter(thrift *in, thrift_type type)
{
    if (type != THRIFT_STRUCT)
        thrift_skip(in, type);
    return type == THRIFT_STRUCT;
}

int thrift_union_id(thrift *in, thrift_type type)
{
    thrift_field member = {0};
    if (thrift_enter(in, type)) {
        while (thrift_next_field(in, &member))
            thrift_skip(in, member.type);
    }
    return member.id;
}
