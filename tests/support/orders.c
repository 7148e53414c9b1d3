#include "support/orders.h"

#include "column/arrow/export.h"
#include "lakesift/write.h"
#include "support/check.h"

#include <stdio.h>

static value number_value(int64_t number)
{
    return (value){.kind = VALUE_INTEGER, .integer = number};
}

static value text_value(char text[32], const char *stem, int64_t number)
{
    int size = snprintf(text, 32, "%s%d", stem, (int)number);
    return (value){.kind = VALUE_BYTES, .bytes = {(const uint8_t *)text, (size_t)size}};
}

static void add_order(batch *rows, int64_t id)
{
    lks_error error;
    char kind[32], note[32];
    const value values[] = {number_value(id),
                            id % 5 == 4 ? (value){0} : text_value(kind, "kind", id % 5),
                            number_value(order_score(id)),
                            text_value(note, "note number ", order_score(id)),
                            number_value(id * 60000),
                            number_value(id / ORDERS_PER_PART)};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        CHECK_OK(values[i].kind == VALUE_NULL
                     ? vector_append_nulls(&rows->columns[i], 1, &error)
                     : vector_append_repeated(&rows->columns[i], &values[i], 1, &error));
    rows->row_count++;
}

int orders_set_up(void **state)
{
    field columns[] = {{.name = "id", .type = TYPE_INT64},
                       {.name = "kind", .type = TYPE_STRING, .nullable = true},
                       {.name = "score", .type = TYPE_INT64},
                       {.name = "note", .type = TYPE_STRING},
                       {.name = "ts", .type = TYPE_TIMESTAMP, .unit = UNIT_MILLI},
                       {.name = "part", .type = TYPE_INT64}};
    const field root = {.type = TYPE_STRUCT, .children = columns, .child_count = COUNT_OF(columns)};
    lks_error error;
    lks_write_options options = {.compression = "none",
                                 .row_group_rows = ORDERS_PER_ROW_GROUP,
                                 .page_rows = 500,
                                 .partition_by = (const char *[]){"part"},
                                 .partition_by_count = 1};
    CHECK_OK(lks_context_open(&options.context, NULL, &error));
    CHECK_OK(lks_store_open_memory(&options.store, &error));
    batch rows;
    CHECK_OK(batch_init(&rows, columns, COUNT_OF(columns), options.context, &error));
    for (int64_t id = 0; id < ORDER_COUNT; id++)
        add_order(&rows, id);

    struct ArrowSchema schema;
    struct ArrowArray array;
    lks_writer *writer;
    CHECK_OK(arrow_export_schema(&root, &schema, &error));
    CHECK_OK(arrow_export_batch(&rows, &array, &error));
    CHECK_OK(lks_writer_open(&writer, "orders", &schema, &options, &error));
    CHECK_OK(lks_writer_write(writer, &array, &error));
    CHECK_OK(lks_writer_finish(writer, &error));
    lks_writer_close(writer);
    schema.release(&schema);
    lks_context_close(options.context);
    *state = options.store;
    return 0;
}

int orders_tear_down(void **state)
{
    lks_store_close(*state);
    return 0;
}

lks_query *orders_query(lks_store *store, size_t threads, uint64_t memory_limit)
{
    lks_error error;
    lks_table_options options = {.store = store};
    const lks_context_options limits = {.threads = threads, .memory_limit = memory_limit};
    lks_table *table;
    CHECK_OK(lks_context_open(&options.context, &limits, &error));
    CHECK_OK(lks_table_open(&table, "orders", &options, &error));
    lks_query *query = lks_query_new(table);
    assert_non_null(query);
    lks_table_close(table);
    lks_context_close(options.context);
    return query;
}

void take_numbers(struct ArrowArray *rows, int64_t *numbers, size_t *count)
{
    assert_in_range(rows->length, 1, ORDER_COUNT - *count);
    memcpy(numbers + *count, rows->children[0]->buffers[1], (size_t)rows->length * sizeof *numbers);
    *count += (size_t)rows->length;
    rows->release(rows);
}

lks_status stream_numbers(struct ArrowArrayStream *stream, int64_t *numbers, size_t *count,
                          lks_error *error)
{
    struct ArrowArray rows;
    while (stream->get_next(stream, &rows) == 0 && rows.release)
        take_numbers(&rows, numbers, count);
    lks_status status = lks_stream_error(stream, error);
    stream->release(stream);
    return status;
}

lks_status query_numbers(lks_query *query, int64_t *numbers, size_t *count, lks_error *error)
{
    struct ArrowArrayStream stream;
    TRY(lks_query_arrow(query, &stream, error));
    return stream_numbers(&stream, numbers, count, error);
}
