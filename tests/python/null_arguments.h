/* For the program that test_null_arguments.py writes: a valid argument of each kind, and a way to
 * run each case in a process of its own. The arguments are a Delta table, a folder and a URL. */
#include <lakesift/lakesift.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *table_path, *folder, *url;
static lks_error error;

static void require(bool condition, const char *text)
{
    if (!condition) {
        printf("not so: %s (%s)\n", text, error.message);
        exit(1);
    }
}

#define REQUIRE(condition) require((condition), #condition)

typedef struct {
    int64_t id;
} row;

LKS_MAPPING(row, LKS_COLUMN(id));

static row one_row = {1};
static const lks_value one = {LKS_VALUE_INT, .as.integer = 1};
static const lks_field id_field = {.name = "id", .type.id = LKS_TYPE_INT64, .nullable = true};
static const char *const id_names[] = {"id"};

/* Defines a_NAME(), which makes a fresh `result` by calls that must succeed. */
#define MAKER(name, type, calls)    \
    static type *a_##name(void)     \
    {                               \
        type *result;               \
        REQUIRE((calls) == LKS_OK); \
        return result;              \
    }

static const char *a_destination(void)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%d/", folder, (int)getpid());
    return path;
}

MAKER(context, lks_context, lks_context_open(&result, NULL, &error))
MAKER(table, lks_table, lks_table_open(&result, table_path, NULL, &error))
MAKER(table_with_index, lks_table,
      lks_table_open(&result, table_path, NULL, &error) ||
          lks_table_store_index(result, "id", NULL, NULL, &error))
MAKER(registry, lks_registry, lks_registry_open(&result, NULL, &error))
MAKER(local_store, lks_store, lks_store_open_local(&result, &error))
MAKER(store, lks_store,
      lks_store_open_memory(&result, &error) ||
          lks_memory_store_put(result, "id", "x", 1, NULL, NULL, &error))
MAKER(dataset, lks_dataset,
      lks_dataset_new(&result, &id_field, 1, NULL, &error) ||
          lks_dataset_add(result, &one, 1, &error) ||
          lks_dataset_set_metadata(result, "id", "x", &error))
MAKER(row_writer, lks_row_writer,
      lks_row_writer_open(&result, a_destination(), LKS_MAPPING_OF(row), NULL, NULL, &error))

static lks_query *query; /* the latest, which reports what a builder made of its arguments */

static lks_query *a_query(void)
{
    return query = lks_query_new(a_table());
}

static lks_status query_status(void)
{
    return lks_query_count(query, &(uint64_t){0}, &error);
}

static lks_status filter_status(const lks_filter *filter)
{
    lks_query_where(a_query(), filter);
    return query_status();
}

MAKER(cursor, lks_rows, lks_query_rows(a_query(), &result, LKS_MAPPING_OF(row), &error))
MAKER(struct_array, row, lks_query_first(a_query(), LKS_INTO(row, &result), &error))
MAKER(split, lks_split, lks_query_split(a_query(), NULL, &result, &(size_t){0}, &error))
MAKER(stream, struct ArrowArrayStream,
      lks_query_arrow(a_query(), result = malloc(sizeof *result), &error))
MAKER(file_list, struct ArrowArrayStream,
      lks_table_files(a_table(), NULL, result = malloc(sizeof *result), &error))
MAKER(schema, struct ArrowSchema,
      lks_query_schema(a_query(), result = malloc(sizeof *result), &error))
MAKER(writer, lks_writer, lks_writer_open(&result, a_destination(), a_schema(), NULL, &error))

static const lks_write_options with_id = {.table_format = "delta", .app_id = "id"};
MAKER(writer_with_id, lks_writer,
      lks_writer_open(&result, a_destination(), a_schema(), &with_id, &error))
MAKER(row_writer_with_id, lks_row_writer,
      lks_row_writer_open(&result, a_destination(), LKS_MAPPING_OF(row), NULL, &with_id, &error))

static struct ArrowArray *a_batch(void)
{
    static struct ArrowArray batch;
    struct ArrowArrayStream *stream = a_stream();
    REQUIRE(stream->get_next(stream, &batch) == 0);
    return &batch;
}

static lks_bytes a_file(void)
{
    void *data;
    size_t size;
    REQUIRE(lks_dataset_save_memory(a_dataset(), &data, &size, NULL, &error) == LKS_OK);
    return (lks_bytes){data, size};
}

static const char *const *a_path_list(void)
{
    static char path[4096];
    static const char *const list[] = {path};
    snprintf(path, sizeof path, "%s/%d.parquet", folder, (int)getpid());
    REQUIRE(lks_dataset_save(a_dataset(), path, NULL, &error) == LKS_OK);
    return list;
}

static bool pass_row(void *argument, const lks_value *values)
{
    return true;
}

static lks_status find_nothing(void *argument, const char *name, lks_store_options *options,
                               lks_error *error)
{
    return LKS_OK;
}

static bool carry_on(void *argument, const lks_stats *stats)
{
    return true;
}

static const lks_c_type *choose_nothing(void *argument, const lks_field *column, const char *path)
{
    return NULL;
}

static void ignore(void *argument)
{
}

static void ignore_text(void *argument, const char *text)
{
}

/* Credentials and conversions exist only within a callback, so their cases run there. */
static void (*current_case)(void);
static lks_credentials *credentials;
static lks_conversion *conversion;

static lks_status run_with_credentials(void *argument, lks_credentials *given, lks_error *failure)
{
    credentials = given;
    current_case();
    _exit(0);
}

static lks_credentials *some_credentials(void)
{
    if (credentials)
        return credentials;
    lks_store_options asking = {.get_credentials = run_with_credentials};
    lks_table_options options = {0};
    char *path;
    REQUIRE(lks_store_open_uri(&options.store, &path, url, &asking, &error) == LKS_OK);
    lks_table_open(&(lks_table *){0}, path, &options, &error);
    exit(1);
}

static lks_status run_with_conversion(const void *from, void *to, size_t count,
                                      lks_conversion *call)
{
    conversion = call;
    current_case();
    _exit(0);
}

static lks_conversion *a_conversion(void)
{
    if (conversion)
        return conversion;
    lks_c_type converted = {"converted", LKS_C_CUSTOM,          8,
                            8,           {LKS_C_TYPE(int64_t)}, .read = run_with_conversion};
    lks_query_array_with(a_query(), &(void *){0}, &converted, &(size_t){0},
                         &(lks_read_options){.column = "id"}, &error);
    exit(1);
}

static int run_case(void (*body)(void), const char *name)
{
    int status = 0;
    if (fork() == 0) {
        current_case = body;
        body();
        _exit(0);
    }
    wait(&status);
    if (status != 0)
        printf("%s %s\n", WIFSIGNALED(status) ? "CRASHED" : "FAILED", name);
    fflush(stdout);
    return status != 0;
}
