/* The input is a whole Parquet file, which is read in full and through filters. */
#include "lakesift/query.h"

#include "support.h"

/* A few bytes can rightly stand for billions of rows. */
enum { MOST_ROWS = 20000 };

/* Touches what a consumer would, so that a bad offset or length is caught. */
static void check_array(const struct ArrowSchema *type, const struct ArrowArray *array)
{
    bool is_list = type->format[0] == '+' && type->format[1] != 's';
    if (is_list || array->n_buffers == 3) {
        const int32_t *offsets = array->buffers[1];
        for (int64_t i = 0; i < array->length; i++)
            REQUIRE(offsets[i] >= 0 && offsets[i] <= offsets[i + 1]);
        int32_t end = offsets[array->length];
        REQUIRE(!is_list || end == array->children[0]->length);
        if (!is_list && end > 0)
            (void)((const volatile char *)array->buffers[2])[end - 1];
    }
    for (int64_t i = 0; i < array->n_children; i++) {
        REQUIRE(is_list || array->children[i]->length == array->length);
        check_array(type->children[i], array->children[i]);
    }
}

static void run(lks_table *table, const char *where, uint64_t offset)
{
    lks_query *query = lks_query_new(table);
    if (where)
        lks_query_where_text(query, where);
    lks_query_offset(query, offset);
    lks_query_limit(query, MOST_ROWS);
    lks_query_timeout(query, 1000);
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    if (lks_query_arrow(query, &stream, NULL) == LKS_OK) {
        REQUIRE(stream.get_schema(&stream, &schema) == 0);
        for (struct ArrowArray rows; stream.get_next(&stream, &rows) == 0 && rows.release;
             rows.release(&rows))
            check_array(&schema, &rows);
        schema.release(&schema);
        stream.release(&stream);
    }
    lks_query_free(query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    lks_table_options options = {.context = fuzz_context(size % 2)};
    lks_table *table;
    if (lks_table_open_memory(&table, data, size, &options, NULL) == LKS_OK) {
        run(table, NULL, size % 3);
        run(table, "id IN (1, 2, 7, 10, 11, 25, 200)", 0);
        run(table, "id > 3 AND (text = 'a' OR text IS NULL)", 1);
        lks_table_close(table);
    }
    REQUIRE(lks_context_memory_used(options.context) == 0);
    lks_context_close(options.context);
    return 0;
}
