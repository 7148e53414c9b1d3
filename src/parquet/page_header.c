#include "parquet/page_header.h"

#include "parquet/thrift.h"

enum { DATA_HEADER = 5, DICTIONARY_HEADER = 7, DATA_HEADER_V2 = 8 };

static void read_details(thrift *in, int kind, page_header *header)
{
    bool is_v2 = kind == DATA_HEADER_V2;
    for (thrift_field member = {0}; thrift_next_field(in, &member);) {
        const uint8_t *start = in->at;
        if (member.id == 1)
            header->value_count = thrift_count(in, member.type, INT32_MAX);
        else if (member.id == (is_v2 ? 4 : 2))
            header->values = (encoding)thrift_integer(in, member.type);
        else if (kind == DATA_HEADER && (member.id == 3 || member.id == 4))
            *(member.id == 3 ? &header->definitions : &header->repetitions) =
                (encoding)thrift_integer(in, member.type);
        else if (is_v2 && (member.id == 5 || member.id == 6))
            *(member.id == 5 ? &header->definitions_size : &header->repetitions_size) =
                thrift_count(in, member.type, INT32_MAX);
        else if (is_v2 && member.id == 7)
            header->is_compressed = thrift_bool(in, member.type);
        else
            thrift_skip(in, member.type);
        if (member.id == (is_v2 ? 8 : 5) && member.type == THRIFT_STRUCT)
            header->statistics = (lks_bytes){start, (size_t)(in->at - start)};
    }
}

/* The field that a page of this type must have, besides its type and sizes. */
static int details_of(page_type type)
{
    static const int ids[] = {DATA_HEADER, 1, DICTIONARY_HEADER, DATA_HEADER_V2};
    return (size_t)type < COUNT_OF(ids) ? ids[type] : 1;
}

bool page_header_parse(lks_bytes bytes, page_header *header)
{
    thrift in = thrift_over(bytes);
    unsigned seen = 0;
    *header = (page_header){.is_compressed = true};
    for (thrift_field member = {0}; thrift_next_field(&in, &member);) {
        seen |= member.id >= 0 && member.id < 16 ? 1U << member.id : 0;
        if (member.id == 1) {
            header->type = (page_type)thrift_integer(&in, member.type);
        } else if (member.id == 2 || member.id == 3) {
            *(member.id == 2 ? &header->uncompressed_size : &header->stored_size) =
                thrift_count(&in, member.type, INT32_MAX);
        } else if (member.id == 4 && thrift_is_integer(member.type)) {
            header->has_crc = true;
            header->crc = (uint32_t)thrift_integer(&in, member.type);
        } else if (member.id == details_of(header->type) && member.type == THRIFT_STRUCT) {
            read_details(&in, member.id, header);
        } else {
            thrift_skip(&in, member.type);
        }
    }
    header->header_size = (size_t)(in.at - bytes.data);
    unsigned required = 1U << 1 | 1U << 2 | 1U << 3 | 1U << details_of(header->type);
    size_t levels_size = header->definitions_size + header->repetitions_size;
    return !in.failed && (seen & required) == required &&
           levels_size <= MIN(header->stored_size, header->uncompressed_size);
}
