/* Builds a table whose schema is known only at run time, saves it to a buffer and loads it back. */
#include <lakesift/lakesift.h>

#include <stdio.h>

static lks_status save_cities(void **data, size_t *size, lks_error *error)
{
    const lks_field fields[] = {
        {.name = "city", .type = {.id = LKS_TYPE_STRING}},
        {.name = "founded", .type = {.id = LKS_TYPE_DATE}, .nullable = true},
    };
    const lks_value rome[] = {LKS_VALUE("Rome"), lks_value_null()};
    const lks_value brasilia[] = {LKS_VALUE("Brasilia"), LKS_VALUE("1960-04-21")};
    lks_dataset *cities;
    bool failed = lks_dataset_new(&cities, fields, 2, NULL, error) ||
                  lks_dataset_add(cities, rome, 2, error) ||
                  lks_dataset_insert(cities, 0, brasilia, 2, error) ||
                  lks_dataset_set_metadata(cities, "subject", "capitals", error) ||
                  lks_dataset_save_memory(cities, data, size, NULL, error);
    lks_dataset_free(cities);
    return failed ? error->status : LKS_OK;
}

static lks_status print_dated_city(lks_table *table, lks_error *error)
{
    lks_query *query = lks_query_new(table);
    lks_query_where_text(query, "founded IS NOT NULL");
    lks_dataset *cities;
    const lks_value *row;
    uint64_t total;
    bool failed = lks_dataset_load(&cities, query, NULL, error) ||
                  lks_dataset_source_row_count(cities, &total, error) ||
                  lks_dataset_get(cities, 0, &row, error);
    if (!failed)
        printf("%d of %d %s: %.*s\n", (int)lks_dataset_row_count(cities), (int)total,
               lks_dataset_metadata(cities, "subject"), LKS_STR_ARGS(row[0].as.string));
    lks_dataset_free(cities);
    lks_query_free(query);
    return failed ? error->status : LKS_OK;
}

int main(void)
{
    lks_error error;
    void *data = NULL;
    size_t size;
    lks_table *table = NULL;
    bool failed = save_cities(&data, &size, &error) ||
                  lks_table_open_memory(&table, data, size, NULL, &error) ||
                  print_dated_city(table, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    lks_table_close(table);
    lks_free(data);
    return failed;
}
