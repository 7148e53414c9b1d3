/* lakesift's side of bench/structs.py. */
#include "rows.h"

enum { BATCH_ROWS = 1024, EDITS = 1000 };

/* An order whose decimals go through converters. */
typedef struct {
    int64_t count;
} cents;

static lks_status read_cents(const lks_decimal *from, cents *to, size_t count, lks_conversion *call)
{
    (void)call;
    for (size_t i = 0; i < count; i++)
        to[i].count = (int64_t)from[i].low;
    return LKS_OK;
}

static lks_decimal decimal_of(cents amount)
{
    return (lks_decimal){(uint64_t)amount.count, amount.count < 0 ? -1 : 0, 2};
}

static lks_status write_cents(const cents *from, lks_decimal *to, size_t count,
                              lks_conversion *call)
{
    (void)call;
    for (size_t i = 0; i < count; i++)
        to[i] = decimal_of(from[i]);
    return LKS_OK;
}

LKS_CUSTOM_TYPE(cents, lks_decimal, read_cents, write_cents, LKS_DECIMAL(15, 2));

typedef struct {
    int64_t order_key, part_key;
    cents quantity, price, discount;
    lks_str flag;
    lks_date ship_date;
    lks_str ship_mode, comment;
} custom_order;

LKS_MAPPING(custom_order, LKS_COLUMN(order_key), LKS_COLUMN(part_key),
            LKS_TYPED_COLUMN(quantity, cents), LKS_TYPED_COLUMN(price, cents),
            LKS_TYPED_COLUMN(discount, cents), LKS_COLUMN(flag), LKS_COLUMN(ship_date),
            LKS_COLUMN(ship_mode), LKS_COLUMN(comment));

static lks_error error;

/* A whole table, as Arrow, as structs or as a DataSet. */
static struct ArrowSchema schema;
static struct ArrowArray *batches;
static size_t batch_count;
static void *structs;
static size_t struct_count;
static lks_dataset *dataset;

static void check(lks_status status)
{
    require(status == LKS_OK, error.message);
}

static bool is_custom(const job *work)
{
    return strstr(work->mode, "custom") != NULL;
}

static const lks_mapping *mapping_of(const job *work)
{
    if (is_custom(work))
        return LKS_MAPPING_OF(custom_order);
    return work->is_orders ? LKS_MAPPING_OF(order) : LKS_MAPPING_OF(event);
}

static void take_structs(job *work, const void *rows, size_t count)
{
    if (!work->checks || !is_custom(work)) {
        take_rows(work, rows, count);
        return;
    }
    for (const custom_order *row = rows; count > 0; row++, count--)
        take_rows(work,
                  &(order){row->order_key, row->part_key, decimal_of(row->quantity),
                           decimal_of(row->price), decimal_of(row->discount), row->flag,
                           row->ship_date, row->ship_mode, row->comment},
                  1);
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

static void load_arrow(job *work)
{
    scan_arrow(work, true);
}

static void collect_arrow(job *work)
{
    load_arrow(work);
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
        take_structs(work, batch, count);
    }
    check(lks_rows_close(rows, &error));
    lks_query_free(query);
}

static void loop_structs(job *work)
{
    lks_rows *rows;
    lks_query *query = open_query(work);
    check(lks_query_rows(query, &rows, mapping_of(work), &error));
    size_t size = work->row_size;
    for (const void *row; (row = lks_rows_next(rows, size));) {
        look_at(row);
        if (work->checks)
            take_rows(work, row, 1);
        else
            work->row_count++;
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
    take_structs(work, structs, struct_count);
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

static void load_dataset(job *work)
{
    lks_query *query = open_query(work);
    check(lks_dataset_load(&dataset, query, NULL, &error));
    lks_query_free(query);
}

static void take_dataset(job *work)
{
    void *rows = NULL;
    if (work->checks)
        check(lks_dataset_array(dataset, NULL, &rows, mapping_of(work), &error));
    take_rows(work, rows, lks_dataset_row_count(dataset));
    lks_array_free(rows);
}

static void collect_dataset(job *work)
{
    load_dataset(work);
    take_dataset(work);
    lks_dataset_free(dataset);
}

static void take_values(job *work, const lks_value *row)
{
    if (work->is_orders)
        take_rows(work,
                  &(order){row[0].as.integer, row[1].as.integer, row[2].as.decimal,
                           row[3].as.decimal, row[4].as.decimal, row[5].as.string, row[6].as.date,
                           row[7].as.string, row[8].as.string},
                  1);
    else
        take_rows(work,
                  &(event){row[0].as.timestamp,
                           row[1].as.integer,
                           row[2].as.string,
                           (int32_t)row[3].as.integer,
                           {row[4].as.real, row[4].kind != LKS_VALUE_NULL}},
                  1);
}

static void get_values(job *work)
{
    load_dataset(work);
    for (size_t i = 0, count = lks_dataset_row_count(dataset); i < count; i++) {
        const lks_value *row;
        check(lks_dataset_get(dataset, i, &row, &error));
        take_values(work, row);
    }
    lks_dataset_free(dataset);
}

/* Each round of edits leaves the rows as they were. */
static void edit_dataset(job *work)
{
    load_dataset(work);
    size_t columns = lks_dataset_column_count(dataset);
    for (uint64_t round = 0; round < EDITS; round++) {
        size_t at = round * 2654435761u % lks_dataset_row_count(dataset);
        const lks_value *row;
        check(lks_dataset_get(dataset, at, &row, &error));
        check(lks_dataset_insert(dataset, at, row, columns, &error));
        check(lks_dataset_get(dataset, at + 1, &row, &error));
        check(lks_dataset_replace(dataset, at, row, columns, &error));
        check(lks_dataset_remove(dataset, at + 1, &error));
    }
    take_dataset(work);
    lks_dataset_free(dataset);
}

static void save_dataset(job *work)
{
    check(lks_dataset_save(dataset, work->destination, &write_options, &error));
    work->row_count = lks_dataset_row_count(dataset);
}

static void add_order(lks_dataset *target, const order *row)
{
    lks_value values[] = {
        LKS_VALUE(row->order_key), LKS_VALUE(row->part_key),  LKS_VALUE(row->quantity),
        LKS_VALUE(row->price),     LKS_VALUE(row->discount),  LKS_VALUE(row->flag),
        LKS_VALUE(row->ship_date), LKS_VALUE(row->ship_mode), LKS_VALUE(row->comment)};
    check(lks_dataset_add(target, values, sizeof values / sizeof *values, &error));
}

static void add_event(lks_dataset *target, const event *row)
{
    lks_value values[] = {LKS_VALUE(row->ts), LKS_VALUE(row->user_id), LKS_VALUE(row->kind),
                          LKS_VALUE(row->status),
                          row->value.has_value ? LKS_VALUE(row->value.value) : lks_value_null()};
    check(lks_dataset_add(target, values, sizeof values / sizeof *values, &error));
}

static void load_both(job *work)
{
    load_structs(work);
    load_dataset(work);
}

static void add_values(job *work)
{
    lks_dataset *filled;
    check(lks_dataset_new(&filled, lks_dataset_fields(dataset), lks_dataset_column_count(dataset),
                          NULL, &error));
    for (size_t i = 0; i < struct_count; i++) {
        if (work->is_orders)
            add_order(filled, (const order *)structs + i);
        else
            add_event(filled, (const event *)structs + i);
    }
    check(lks_dataset_save(filled, work->destination, &write_options, &error));
    work->row_count = lks_dataset_row_count(filled);
    lks_dataset_free(filled);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(job *);
        void (*prepare)(job *); /* not timed */
    } modes[] = {
        {"stream-arrow", stream_arrow, NULL},      {"stream", stream_structs, NULL},
        {"stream-custom", stream_structs, NULL},   {"loop", loop_structs, NULL},
        {"collect-arrow", collect_arrow, NULL},    {"collect", collect_structs, NULL},
        {"collect-custom", collect_structs, NULL}, {"write-arrow", write_arrow, load_arrow},
        {"write", write_structs, load_structs},    {"write-custom", write_structs, load_structs},
        {"dataset-load", collect_dataset, NULL},   {"dataset-get", get_values, NULL},
        {"dataset-edit", edit_dataset, NULL},      {"dataset-save", save_dataset, load_dataset},
        {"dataset-add", add_values, load_both},
    };
    job work = job_from(count, arguments);
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(work.mode, modes[i].name) != 0)
            continue;
        if (modes[i].prepare)
            modes[i].prepare(&work);
        measure(&work, arguments[4], modes[i].run);
        return 0;
    }
    require(false, "unknown mode");
}
