/* Queries data/sales, which write_rows makes, into structs. */
#include <lakesift/lakesift.h>

#include <stdio.h>

/* clang-format off */
typedef struct { int64_t id; lks_str product; lks_decimal total; lks_opt_str note; int32_t year; } sale;

LKS_MAPPING(sale,
    LKS_COLUMN(id, LKS_INDEXED),
    LKS_COLUMN_AS("product_name", product),
    LKS_COLUMN_AS("total_amount", total, LKS_DECIMAL(10, 2)),
    LKS_COLUMN(note, LKS_ALLOW_MISSING),
    LKS_COLUMN(year, LKS_PARTITION));
/* clang-format on */

typedef struct {
    int64_t sales;
    lks_decimal revenue;
} totals;

LKS_MAPPING(totals, LKS_COLUMN(sales), LKS_COLUMN(revenue));

static int report(const lks_error *error)
{
    fprintf(stderr, "%s\n", error->message);
    return 1;
}

static lks_status print_sales(lks_query *query, lks_error *error)
{
    lks_rows *rows;
    if (lks_query_rows(query, &rows, LKS_MAPPING_OF(sale), error))
        return error->status;
    LKS_FOR_EACH (sale, row, rows)
        printf("%d: %.*s in %d\n", (int)row->id, LKS_STR_ARGS(row->product), row->year);
    return lks_rows_close(rows, error);
}

static lks_status print_totals(lks_query *query, lks_error *error)
{
    totals *sum;
    lks_query_select(query, "count(*) AS sales, sum(total_amount) AS revenue");
    if (lks_query_single(query, LKS_INTO(totals, &sum), error))
        return error->status;
    printf("%d sales for %d cents\n", (int)sum->sales, (int)sum->revenue.low);
    lks_array_free(sum);
    return LKS_OK;
}

int main(void)
{
    lks_error error;
    lks_table *table;
    if (lks_table_open(&table, "data/sales", NULL, &error))
        return report(&error);

    lks_query *query = lks_query_new(table);
    lks_query_where(query, LKS_EQ(sale, year, 2024));   /* checked by the compiler */
    lks_query_where_text(query, "total_amount > 1000"); /* repeated calls are ANDed */

    bool failed = print_sales(query, &error) || print_totals(query, &error);
    lks_query_free(query);
    lks_table_close(table);
    return failed ? report(&error) : 0;
}
