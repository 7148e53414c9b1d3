/* The input is tried as a page header, a bloom filter's header, and each half of a page index. */
#include "parquet/page_header.h"
#include "parquet/bloom.h"
#include "parquet/page_index.h"

#include "support.h"

static void parse_as_index(lks_bytes bytes)
{
    static const page_location pages[] = {{.first_row = 0}, {.first_row = 5}, {.first_row = 8}};
    field text = {.type = TYPE_STRING};
    parquet_leaf leaf = {
        .field = &text, .physical = PHYSICAL_BYTE_ARRAY, .max_definition = 1, .has_order = true};
    column_chunk chunk = {.leaf = &leaf, .row_count = 1000, .pages = {4, 1 << 20}};
    arena memory = {0};
    page_table table;
    bounds *known;
    REQUIRE(page_table_parse(bytes, &chunk, &memory, &table, NULL) == LKS_OK);
    REQUIRE(table.count == 0 || page_table_find(&table, 999) == table.count - 1);
    REQUIRE(page_bounds_parse(bytes, &(parquet_footer){.created_by = ""}, &chunk,
                              &(page_table){pages, 2}, &memory, &known, NULL) == LKS_OK);
    arena_free(&memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *copy = with_slack(data, size);
    lks_bytes bytes = {copy, size};
    page_header header;
    size_t header_size;
    size_t blocks;
    REQUIRE(!page_header_parse(bytes, &header) || header.header_size <= size);
    REQUIRE(!bloom_header_parse(bytes, &header_size, &blocks) || header_size <= size);
    parse_as_index(bytes);
    free(copy);
    return 0;
}
