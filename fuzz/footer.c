/* The input is a footer. Every entry of it is parsed. */
#include "parquet/statistics.h"

#include "support.h"

static void parse_chunks(const parquet_footer *footer)
{
    for (size_t group = 0; group < footer->row_group_count; group++) {
        for (size_t leaf = 0; leaf < footer->schema->leaf_count; leaf++) {
            column_chunk chunk;
            REQUIRE(parquet_footer_chunk_size(footer, group, leaf) <= footer->data_end);
            if (parquet_footer_chunk(footer, group, leaf, &chunk, NULL) != LKS_OK)
                continue;
            arena memory = {0};
            bounds known =
                statistics_bounds(footer, &chunk, &chunk.statistics, chunk.value_count, &memory);
            REQUIRE(!known.min.kind || !known.max.kind ||
                    value_compare(&known.min, &known.max) <= 0);
            arena_free(&memory);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { DATA_SIZE = 1 << 14 }; /* so that the chunks' offsets can be valid */
    size_t file_size = DATA_SIZE + size + 8;
    uint8_t *file = calloc(1, file_size);
    REQUIRE(file);
    memcpy(file + DATA_SIZE, data, size);
    store_u32(file + file_size - 8, (uint32_t)size);
    store_u32(file + file_size - 4, load_u32("PAR1"));

    lks_context *context = fuzz_context(false);
    lks_store *store;
    store_object object;
    parquet_footer *footer;
    REQUIRE(lks_store_open_memory(&store, NULL) == LKS_OK);
    REQUIRE(lks_memory_store_put(store, "file", file, file_size, free, file, NULL) == LKS_OK);
    REQUIRE(store_object_open(&object, store, "file", NULL, NULL, NULL) == LKS_OK);
    if (parquet_footer_read(&object, context, (footer_options){0}, NULL, &footer, NULL) == LKS_OK) {
        parse_chunks(footer);
        shared_release(&footer->head);
    }
    store_object_close(&object);
    lks_store_close(store);
    lks_context_close(context);
    return 0;
}
