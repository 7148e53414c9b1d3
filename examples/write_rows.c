/* Writes structs to data/sales, in a folder for each year. */
#include <lakesift/lakesift.h>

#include <stdio.h>

typedef struct {
    int64_t id;
    const char *product;
    lks_decimal total;
    int32_t year;
} sale;

/* clang-format off */
LKS_MAPPING(sale,
    LKS_COLUMN(id, LKS_INDEXED),
    LKS_COLUMN_AS("product_name", product),
    LKS_COLUMN_AS("total_amount", total, LKS_DECIMAL(10, 2)),
    LKS_COLUMN(year, LKS_PARTITION));
/* clang-format on */

static lks_status write_sales(lks_row_writer *writer, lks_error *error)
{
    static const char *const products[] = {"tea", "coffee", "cocoa"};
    for (int id = 0; id < 12; id++) {
        sale row = {id, products[id % 3], {.low = 25050 * (uint64_t)id, .scale = 2}, 2023 + id % 2};
        if (lks_row_writer_add(writer, LKS_ROWS(sale, &row), 1, error))
            return error->status;
    }
    if (lks_row_writer_set_metadata(writer, "source", "the till", error))
        return error->status;
    return lks_row_writer_finish(writer, error);
}

int main(void)
{
    lks_error error;
    lks_row_writer *writer;
    lks_write_options options = {.mode = LKS_WRITE_OVERWRITE};
    bool failed =
        lks_row_writer_open(&writer, "data/sales", LKS_MAPPING_OF(sale), NULL, &options, &error) ||
        write_sales(writer, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else
        printf("wrote %d sales\n", (int)lks_row_writer_count(writer));
    lks_row_writer_close(writer);
    return failed;
}
