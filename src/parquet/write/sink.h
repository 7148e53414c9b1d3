/* Growing bytes within the memory budget, and Thrift's compact protocol on top of them. */
#ifndef LKS_PARQUET_WRITE_SINK_H
#define LKS_PARQUET_WRITE_SINK_H

#include "base/memory.h"
#include "lakesift/value.h"
#include "parquet/format.h"

/* Zero it, then set `memory`. */
typedef struct sink {
    memory_pool *memory;
    buffer bytes;
    size_t size;
    lks_status failure; /* of an addition, kept for sink_check */
} sink;

/* Makes room for `more` bytes at sink_end, to be written in place. */
static inline lks_status sink_reserve(sink *out, size_t more, lks_error *error)
{
    return buffer_reserve(&out->bytes, out->memory, out->size + more, out->size, error);
}

static inline uint8_t *sink_end(const sink *out)
{
    return out->bytes.data + out->size;
}

static inline void sink_set_end(sink *out, const uint8_t *end)
{
    out->size = (size_t)(end - out->bytes.data);
}

static inline lks_bytes sink_view(const sink *out)
{
    return (lks_bytes){out->bytes.data, out->size};
}

void sink_add(sink *out, const void *data, size_t size);
lks_status sink_check(const sink *out, lks_error *error);
void sink_free(sink *out); /* leaves it empty and ready */

enum { MAX_VARINT_SIZE = 10 };

static inline uint8_t *put_varint(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

static inline uint64_t zigzag_encode(int64_t number)
{
    return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

/* Zero it and set `out`, and it is inside a struct, which put_end closes. Fields must come in
 * ascending order of id. */
typedef struct thrift_writer {
    sink *out;
    int last_ids[8];
    size_t depth;
} thrift_writer;

/* In place of a field's id, for an item of a list. */
enum { LIST_ITEM = 0 };

void put_bool(thrift_writer *writer, int id, bool flag);
void put_byte(thrift_writer *writer, int id, uint8_t number);
void put_i32(thrift_writer *writer, int id, int64_t number);
void put_i64(thrift_writer *writer, int id, uint64_t number);
void put_binary(thrift_writer *writer, int id, lks_bytes bytes);
void put_string(thrift_writer *writer, int id, const char *text);
void put_list(thrift_writer *writer, int id, thrift_type items, size_t count);
void put_struct(thrift_writer *writer, int id);
void put_end(thrift_writer *writer);

/* A union whose member `choice` is an empty struct. */
void put_choice(thrift_writer *writer, int id, int choice);

/* A value that another thrift_writer has already encoded. */
void put_encoded(thrift_writer *writer, int id, thrift_type type, lks_bytes encoded);

#endif
