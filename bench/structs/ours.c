/* lakesift's side of bench/structs.py. */
#include "rows.h"

enum { BATCH_ROWS = 1024 };

static lks_error error;

/* A whole table, as Arrow or as structs. */
static struct ArrowSchema schema;
static struct ArrowArray *batches;
static size_t batch_count;
static void *structs;
static size_t struct_count;

static void check(lks_status status)
{
    require(status == LKS_OK, error.message);
}

static const lks_mapping *mapping_of(const job *work)
{
    return work->is_orders ? LKS_MAPPING_OF(order) : LKS_MAPPING_OF(event);
}

static lks_query *open_query(const job *work)
{
    lks_table *table;
    check(lks_table_open(&table, work->path, NULL, &error));
    lks_query *query = lks_query_new(table);
    lks_table_close(table);
    lks_query_select(query, work->columns);
    return query;
}

static void scan_arrow(job *work, bool keeps)
{
    struct ArrowArrayStream stream;
    lks_query *query = open_query(work);
    check(lks_query_arrow(query, &stream, &error));
    for (;;) {
        struct ArrowArray batch;
        require(stream.get_next(&stream, &batch) == 0, "the scan failed");
        if (!batch.release)
            break;
        work->row_count += (uint64_t)batch.length;
        if (keeps) {
            struct ArrowArray *more = realloc(batches, (batch_count + 1) * sizeof batch);
            require(more, "out of memory");
            batches = more;
            batches[batch_count++] = batch;
        } else {
            batch.release(&batch);
        }
    }
    if (!schema.release)
        require(stream.get_schema(&stream, &schema) == 0, "no schema");
    stream.release(&stream);
    lks_query_free(query);
}

static void stream_arrow(job *work)
{
    scan_arrow(work, false);
}

static void collect_arrow(job *work)
{
    scan_arrow(work, true);
    for (; batch_count > 0; batch_count--)
        batches[batch_count - 1].release(&batches[batch_count - 1]);
}

static void stream_structs(job *work)
{
    static order batch[BATCH_ROWS];
    lks_rows *rows;
    lks_query *query = open_query(work);
    check(lks_query_rows(query, &rows, mapping_of(work), &error));
    for (size_t count = BATCH_ROWS; count == BATCH_ROWS;) {
        check(lks_rows_read(rows, batch, mapping_of(work), BATCH_ROWS, &count, &error));
        take_rows(work, batch, count);
    }
    check(lks_rows_close(rows, &error));
    lks_query_free(query);
}

static void load_structs(job *work)
{
    lks_query *query = open_query(work);
    check(lks_query_array(query, &structs, mapping_of(work), &struct_count, &error));
    lks_query_free(query);
}

static void collect_structs(job *work)
{
    load_structs(work);
    take_rows(work, structs, struct_count);
    lks_array_free(structs);
}

static const lks_write_options write_options = {.mode = LKS_WRITE_OVERWRITE,
                                                .compression = "snappy"};

static void keep_batch(struct ArrowArray *batch)
{
    batch->release = NULL;
}

static void write_arrow(job *work)
{
    lks_writer *writer;
    check(lks_writer_open(&writer, work->destination, &schema, &write_options, &error));
    for (size_t i = 0; i < batch_count; i++) {
        struct ArrowArray lent = batches[i];
        lent.release = keep_batch;
        work->row_count += (uint64_t)lent.length;
        check(lks_writer_write(writer, &lent, &error));
    }
    check(lks_writer_finish(writer, &error));
    lks_writer_close(writer);
}

static void write_structs(job *work)
{
    check(lks_write_rows(work->destination, structs, mapping_of(work), struct_count, &write_options,
                         &error));
    work->row_count = struct_count;
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(job *);
    } modes[] = {{"stream-arrow", stream_arrow},   {"stream", stream_structs},
                 {"collect-arrow", collect_arrow}, {"collect", collect_structs},
                 {"write-arrow", write_arrow},     {"write", write_structs}};
    job work = job_from(count, arguments);
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(work.mode, modes[i].name) != 0)
            continue;
        if (modes[i].run == write_arrow)
            scan_arrow(&work, true);
        if (modes[i].run == write_structs)
            load_structs(&work);
        measure(&work, arguments[4], modes[i].run);
        return 0;
    }
    require(false, "unknown mode");
}
