/* DuckDB's side of bench/structs.py, through its C API's fastest calls: whole chunks, not values.
 */
#include "rows.h"

#include <duckdb.h>

/* Headers from before 1.0 lack it. */
duckdb_data_chunk duckdb_fetch_chunk(duckdb_result result);

enum { CHUNK_ROWS = 2048, MAX_COLUMNS = 9 };

static duckdb_connection connection;

/* A whole table as structs. Their strings point into the chunks. */
static duckdb_result result;
static duckdb_data_chunk *chunks;
static size_t chunk_count;
static void *structs;
static size_t struct_count;

static void execute(const char *sql)
{
    duckdb_result done;
    duckdb_state state = duckdb_query(connection, sql, &done);
    require(state == DuckDBSuccess, duckdb_result_error(&done));
    duckdb_destroy_result(&done);
}

static void start_scan(const job *work, bool streams)
{
    char sql[256];
    duckdb_prepared_statement statement;
    duckdb_pending_result pending;
    (void)snprintf(sql, sizeof sql, "SELECT %s FROM read_parquet(?)", work->columns);
    require(duckdb_prepare(connection, sql, &statement) == DuckDBSuccess, "cannot prepare");
    duckdb_bind_varchar(statement, 1, work->path);
    duckdb_state state = streams ? duckdb_pending_prepared_streaming(statement, &pending)
                                 : duckdb_pending_prepared(statement, &pending);
    require(state == DuckDBSuccess && duckdb_execute_pending(pending, &result) == DuckDBSuccess,
            "the scan failed");
    duckdb_destroy_pending(&pending);
    duckdb_destroy_prepare(&statement);
}

static lks_str text_at(const void *column, size_t row)
{
    const duckdb_string_t *text = (const duckdb_string_t *)column + row;
    uint32_t size = text->value.inlined.length;
    return (lks_str){size <= 12 ? text->value.inlined.inlined : text->value.pointer.ptr, size};
}

static lks_decimal decimal_at(const void *column, size_t row)
{
    int64_t cents = ((const int64_t *)column)[row];
    return (lks_decimal){(uint64_t)cents, cents >> 63, 2};
}

static void find_columns(duckdb_data_chunk chunk, void **data)
{
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(chunk); i++)
        data[i] = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, i));
}

static size_t fill_structs(const job *work, duckdb_data_chunk chunk, void *rows)
{
    void *data[MAX_COLUMNS];
    size_t count = duckdb_data_chunk_get_size(chunk);
    find_columns(chunk, data);
    for (size_t i = 0; work->is_orders && i < count; i++)
        ((order *)rows)[i] =
            (order){((int64_t *)data[0])[i],   ((int64_t *)data[1])[i], decimal_at(data[2], i),
                    decimal_at(data[3], i),    decimal_at(data[4], i),  text_at(data[5], i),
                    {((int32_t *)data[6])[i]}, text_at(data[7], i),     text_at(data[8], i)};
    const uint64_t *valid = duckdb_vector_get_validity(duckdb_data_chunk_get_vector(chunk, 4));
    for (size_t i = 0; !work->is_orders && i < count; i++) {
        int64_t micros = ((int64_t *)data[0])[i];
        ((event *)rows)[i] =
            (event){{micros / 1000000, (int32_t)(micros % 1000000 * 1000)},
                    ((int64_t *)data[1])[i],
                    text_at(data[2], i),
                    ((int32_t *)data[3])[i],
                    {((double *)data[4])[i], !valid || valid[i / 64] >> i % 64 & 1}};
    }
    return count;
}

static void stream_structs(job *work)
{
    static order batch[CHUNK_ROWS];
    start_scan(work, true);
    for (duckdb_data_chunk chunk; (chunk = duckdb_fetch_chunk(result));) {
        take_rows(work, batch, fill_structs(work, chunk, batch));
        duckdb_destroy_data_chunk(&chunk);
    }
    duckdb_destroy_result(&result);
}

static void load_structs(const job *work)
{
    start_scan(work, false);
    structs = malloc(duckdb_row_count(&result) * work->row_size);
    chunks = malloc((duckdb_result_chunk_count(result) + 1) * sizeof *chunks);
    require(structs && chunks, "out of memory");
    struct_count = 0;
    for (chunk_count = 0; (chunks[chunk_count] = duckdb_fetch_chunk(result)); chunk_count++)
        struct_count += fill_structs(work, chunks[chunk_count],
                                     (char *)structs + struct_count * work->row_size);
}

static void collect_structs(job *work)
{
    load_structs(work);
    take_rows(work, structs, struct_count);
    for (size_t i = 0; i < chunk_count; i++)
        duckdb_destroy_data_chunk(&chunks[i]);
    duckdb_destroy_result(&result);
    free(chunks);
    free(structs);
}

static void put_text(duckdb_vector column, size_t row, lks_str text)
{
    duckdb_vector_assign_string_element_len(column, row, text.data, text.size);
}

static void fill_chunk(const job *work, duckdb_data_chunk chunk, size_t first, size_t count)
{
    void *data[MAX_COLUMNS];
    duckdb_vector columns[MAX_COLUMNS];
    duckdb_data_chunk_reset(chunk);
    find_columns(chunk, data);
    for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(chunk); i++)
        columns[i] = duckdb_data_chunk_get_vector(chunk, i);
    for (size_t i = 0; work->is_orders && i < count; i++) {
        const order *row = (order *)structs + first + i;
        ((int64_t *)data[0])[i] = row->order_key;
        ((int64_t *)data[1])[i] = row->part_key;
        ((uint64_t *)data[2])[i] = row->quantity.low;
        ((uint64_t *)data[3])[i] = row->price.low;
        ((uint64_t *)data[4])[i] = row->discount.low;
        put_text(columns[5], i, row->flag);
        ((int32_t *)data[6])[i] = row->ship_date.days;
        put_text(columns[7], i, row->ship_mode);
        put_text(columns[8], i, row->comment);
    }
    if (!work->is_orders)
        duckdb_vector_ensure_validity_writable(columns[4]);
    uint64_t *valid = duckdb_vector_get_validity(columns[4]);
    for (size_t i = 0; !work->is_orders && i < count; i++) {
        const event *row = (event *)structs + first + i;
        ((int64_t *)data[0])[i] = row->ts.seconds * 1000000 + row->ts.nanos / 1000;
        ((int64_t *)data[1])[i] = row->user_id;
        put_text(columns[2], i, row->kind);
        ((int32_t *)data[3])[i] = row->status;
        ((double *)data[4])[i] = row->value.value;
        valid[i / 64] &= ~((uint64_t)!row->value.has_value << i % 64);
    }
    duckdb_data_chunk_set_size(chunk, count);
}

static void append_structs(const job *work)
{
    duckdb_appender appender;
    duckdb_logical_type types[MAX_COLUMNS];
    require(duckdb_appender_create(connection, NULL, "written", &appender) == DuckDBSuccess,
            "cannot append");
    idx_t column_count = duckdb_appender_column_count(appender);
    for (idx_t i = 0; i < column_count; i++)
        types[i] = duckdb_appender_column_type(appender, i);
    duckdb_data_chunk chunk = duckdb_create_data_chunk(types, column_count);
    for (size_t first = 0; first < struct_count; first += CHUNK_ROWS) {
        size_t left = struct_count - first;
        fill_chunk(work, chunk, first, left < CHUNK_ROWS ? left : CHUNK_ROWS);
        require(duckdb_append_data_chunk(appender, chunk) == DuckDBSuccess, "cannot append");
    }
    require(duckdb_appender_destroy(&appender) == DuckDBSuccess, "cannot append");
    duckdb_destroy_data_chunk(&chunk);
    for (idx_t i = 0; i < column_count; i++)
        duckdb_destroy_logical_type(&types[i]);
}

static void write_structs(job *work)
{
    execute(
        work->is_orders
            ? "CREATE TABLE written (order_key BIGINT, part_key BIGINT, quantity DECIMAL(15,2), "
              "price DECIMAL(15,2), discount DECIMAL(15,2), flag VARCHAR, ship_date DATE, "
              "ship_mode VARCHAR, comment VARCHAR)"
            : "CREATE TABLE written (ts TIMESTAMP, user_id BIGINT, kind VARCHAR, "
              "status INTEGER, value DOUBLE)");
    append_structs(work);
    duckdb_prepared_statement copy;
    require(duckdb_prepare(connection, "COPY written TO ? (FORMAT parquet, COMPRESSION snappy)",
                           &copy) == DuckDBSuccess,
            "cannot prepare");
    duckdb_bind_varchar(copy, 1, work->destination);
    require(duckdb_execute_prepared(copy, NULL) == DuckDBSuccess, "cannot write");
    duckdb_destroy_prepare(&copy);
    execute("DROP TABLE written");
    work->row_count = struct_count;
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "--version") == 0)
        return puts(duckdb_library_version()) < 0;
    job work = job_from(count, arguments);
    duckdb_database database;
    require(duckdb_open(NULL, &database) == DuckDBSuccess &&
                duckdb_connect(database, &connection) == DuckDBSuccess,
            "cannot start DuckDB");
    execute("SET autoinstall_known_extensions = false");
    if (work.destination)
        load_structs(&work);
    measure(&work, arguments[4],
            work.destination                   ? write_structs
            : strcmp(work.mode, "stream") == 0 ? stream_structs
                                               : collect_structs);
    return 0;
}
