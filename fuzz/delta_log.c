/* The input is a Delta log. Form feeds divide it into commits; one that starts with Parquet's magic
 * is a checkpoint instead. The table lives in memory, so its paths lead nowhere else. */
#include "lakesift/catalog.h"
#include "lakesift/delta.h"
#include "table/table.h"

#include <stdio.h>

enum { MAX_COMMITS = 8 };

/* Puts the next file of the log in the store, and returns how much of the input it took. */
static size_t put_log_file(lks_store *store, int version, const uint8_t *data, size_t size)
{
    bool is_checkpoint = size >= 4 && memcmp(data, "PAR1", 4) == 0;
    const uint8_t *end = is_checkpoint ? NULL : memchr(data, '\f', size);
    char path[80];
    (void)snprintf(path, sizeof path, "t/_delta_log/%020d.%s", version,
                   is_checkpoint ? "checkpoint.parquet" : "json");
    (void)lks_memory_store_put(store, path, data, end ? (size_t)(end - data) : size, NULL, NULL,
                               NULL);
    return end ? (size_t)(end - data) + 1 : size;
}

static void drain(struct ArrowArrayStream *stream)
{
    struct ArrowArray array;
    while (stream->get_next(stream, &array) == 0 && array.release)
        array.release(&array);
    stream->release(stream);
}

static void load_deletions(lks_table *table)
{
    arena memory = {0};
    table_files chosen = {0};
    table_request request = {.wants_row_counts = true};
    bool has_files = table_choose_files(table, &request, &memory, &chosen, NULL) == LKS_OK;
    for (size_t i = 0; has_files && i < chosen.files.count; i++) {
        const deletions *deleted = chosen.files.items[i].deleted;
        if (deleted)
            (void)deleted->load(deleted, &memory, NULL, &(row_ranges){0}, NULL);
    }
    table_files_release(&chosen);
    arena_free(&memory);
}

static void look_at(lks_table *table)
{
    struct ArrowArrayStream stream;
    if (lks_table_files(table, NULL, &stream, NULL) == LKS_OK)
        drain(&stream);
    if (lks_table_files(table, "id > 1 OR part IS NULL", &stream, NULL) == LKS_OK)
        drain(&stream);
    if (lks_table_history(table, 1, &stream, NULL) == LKS_OK)
        drain(&stream);
    load_deletions(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    lks_table_options options = {0};
    lks_context_options limits = {.threads = 1, .memory_limit = 256 * MIB};
    lks_table *table = NULL;
    if (lks_context_open(&options.context, &limits, NULL) == LKS_OK &&
        lks_store_open_memory(&options.store, NULL) == LKS_OK) {
        for (int version = 0; version < MAX_COMMITS && size > 0; version++) {
            size_t taken = put_log_file(options.store, version, data, size);
            data += taken;
            size -= taken;
            if ((table ? lks_table_refresh(table, NULL)
                       : lks_table_open(&table, "t", &options, NULL)) == LKS_OK)
                look_at(table);
        }
    }
    lks_table_close(table);
    lks_store_close(options.store);
    lks_context_close(options.context);
    return 0;
}
