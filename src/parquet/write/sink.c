#include "parquet/write/sink.h"

#include <assert.h>

enum { FIRST_CAPACITY = 120 };

void sink_add(sink *out, const void *data, size_t size)
{
    if (size == 0 || out->failure != LKS_OK)
        return;
    out->failure = sink_reserve(out, out->bytes.data ? size : MAX(size, FIRST_CAPACITY), NULL);
    if (out->failure != LKS_OK)
        return;
    memcpy(sink_end(out), data, size);
    out->size += size;
}

lks_status sink_check(const sink *out, lks_error *error)
{
    if (out->failure == LKS_ERROR_BUDGET)
        return FAIL(error, LKS_ERROR_BUDGET, "the memory limit of %.1f MiB is too small",
                    (double)memory_budget(out->memory) / MIB);
    return out->failure == LKS_OK ? LKS_OK : FAIL_MEMORY(error);
}

void sink_free(sink *out)
{
    buffer_free(&out->bytes);
    *out = (sink){.memory = out->memory};
}

static void add_byte(thrift_writer *writer, unsigned byte)
{
    sink_add(writer->out, &(uint8_t){(uint8_t)byte}, 1);
}

static void add_varint(thrift_writer *writer, uint64_t number)
{
    uint8_t bytes[MAX_VARINT_SIZE];
    sink_add(writer->out, bytes, (size_t)(put_varint(bytes, number) - bytes));
}

static void add_header(thrift_writer *writer, int id, thrift_type type)
{
    if (id == LIST_ITEM)
        return;
    int step = id - writer->last_ids[writer->depth];
    assert(step > 0);
    add_byte(writer, (step <= 15 ? (unsigned)step << 4 : 0) | type);
    if (step > 15)
        add_varint(writer, zigzag_encode(id));
    writer->last_ids[writer->depth] = id;
}

void put_bool(thrift_writer *writer, int id, bool flag)
{
    thrift_type type = flag ? THRIFT_TRUE : THRIFT_FALSE;
    if (id == LIST_ITEM)
        add_byte(writer, type);
    else
        add_header(writer, id, type);
}

void put_byte(thrift_writer *writer, int id, uint8_t number)
{
    add_header(writer, id, THRIFT_BYTE);
    add_byte(writer, number);
}

void put_i32(thrift_writer *writer, int id, int64_t number)
{
    add_header(writer, id, THRIFT_I32);
    add_varint(writer, zigzag_encode((int32_t)number));
}

void put_i64(thrift_writer *writer, int id, uint64_t number)
{
    add_header(writer, id, THRIFT_I64);
    add_varint(writer, zigzag_encode((int64_t)number));
}

void put_binary(thrift_writer *writer, int id, lks_bytes bytes)
{
    add_header(writer, id, THRIFT_BINARY);
    add_varint(writer, bytes.size);
    sink_add(writer->out, bytes.data, bytes.size);
}

void put_string(thrift_writer *writer, int id, const char *text)
{
    put_binary(writer, id, (lks_bytes){(const uint8_t *)text, strlen(text)});
}

void put_list(thrift_writer *writer, int id, thrift_type items, size_t count)
{
    add_header(writer, id, THRIFT_LIST);
    add_byte(writer, (unsigned)MIN(count, 15) << 4 | items);
    if (count >= 15)
        add_varint(writer, count);
}

void put_struct(thrift_writer *writer, int id)
{
    add_header(writer, id, THRIFT_STRUCT);
    assert(writer->depth + 1 < COUNT_OF(writer->last_ids));
    writer->last_ids[++writer->depth] = 0;
}

void put_end(thrift_writer *writer)
{
    add_byte(writer, THRIFT_STOP);
    writer->depth -= writer->depth > 0;
}

void put_choice(thrift_writer *writer, int id, int choice)
{
    put_struct(writer, id);
    put_struct(writer, choice);
    put_end(writer);
    put_end(writer);
}

void put_encoded(thrift_writer *writer, int id, thrift_type type, lks_bytes encoded)
{
    add_header(writer, id, type);
    sink_add(writer->out, encoded.data, encoded.size);
}
