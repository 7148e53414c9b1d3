#ifndef LKS_PARQUET_PAGE_HEADER_H
#define LKS_PARQUET_PAGE_HEADER_H

#include "lakesift/value.h"
#include "parquet/format.h"

typedef struct page_header {
    page_type type;
    size_t header_size, stored_size, uncompressed_size;
    bool has_crc;
    uint32_t crc;
    size_t value_count; /* nulls included */
    encoding values;
    encoding definitions, repetitions;         /* of version 1 */
    size_t definitions_size, repetitions_size; /* of version 2 */
    bool is_compressed;
    lks_bytes statistics; /* their struct, within the bytes that were parsed; or none */
} page_header;

/* False when `bytes`, which have slack, do not start with a whole and valid header. */
bool page_header_parse(lks_bytes bytes, page_header *header);

static inline bool page_holds_data(const page_header *header)
{
    return header->type == PAGE_DATA || header->type == PAGE_DATA_V2;
}

static inline bool encoding_uses_dictionary(encoding kind)
{
    return kind == ENCODING_PLAIN_DICTIONARY || kind == ENCODING_RLE_DICTIONARY;
}

#endif
