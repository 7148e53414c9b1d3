/* The input is an Iceberg table at /t: files, each as `#FILE name`, a line break and its bytes. The
 * table lives in memory, so its paths lead nowhere else. */
#include "lakesift/catalog.h"
#include "lakesift/delta.h"
#include "lakesift/query.h"
#include "support.h"

#include <stdio.h>

#define MARK "#FILE "

static void put_files(lks_store *store, const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size;
    for (const uint8_t *at = memmem(data, size, MARK, strlen(MARK)); at;) {
        const uint8_t *name = at + strlen(MARK), *line = memchr(name, '\n', (size_t)(end - name));
        if (!line)
            return;
        at = memmem(line, (size_t)(end - line), MARK, strlen(MARK));
        char path[80];
        (void)snprintf(path, sizeof path, "t/%.*s", (int)(line - name), (const char *)name);
        (void)lks_memory_store_put(store, path, line + 1, (size_t)((at ? at : end) - line - 1),
                                   NULL, NULL, NULL);
    }
}

static void drain(lks_status status, struct ArrowArrayStream *stream)
{
    if (status != LKS_OK)
        return;
    struct ArrowArray array;
    while (stream->get_next(stream, &array) == 0 && array.release)
        array.release(&array);
    stream->release(stream);
}

static void look_at(lks_table *table)
{
    struct ArrowArrayStream stream;
    drain(lks_table_files(table, NULL, &stream, NULL), &stream);
    drain(lks_table_files(table, "id IN (1, 7) OR tag = 'x'", &stream, NULL), &stream);
    drain(lks_table_history(table, 0, &stream, NULL), &stream);
    lks_query *query = lks_query_new(table);
    drain(lks_query_arrow(query, &stream, NULL), &stream);
    lks_query_free(query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    lks_table_options options = {.context = fuzz_context(false)};
    REQUIRE(lks_store_open_memory(&options.store, NULL) == LKS_OK);
    put_files(options.store, data, size);
    for (int round = 0; round < 2; round++) {
        lks_table *table = NULL;
        options.as_of = round ? "1970-01-01 00:00:02" : NULL;
        if (lks_table_open(&table, "t", &options, NULL) == LKS_OK)
            look_at(table);
        lks_table_close(table);
    }
    lks_store_close(options.store);
    lks_context_close(options.context);
    return 0;
}
