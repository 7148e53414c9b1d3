/* The command that stores value indexes. */
#include "command.h"

#include "lakesift/index.h"

static const option index_options[] = {
    {"column", "LIST", "the columns to index, such as customer_id or who.city", true},
    {"remove", NULL, "remove those indexes instead", false},
    {0},
};

static lks_status store_index(lks_table *table, const char *column, lks_error *error)
{
    lks_index_stats stats;
    lks_index_options options = {.on_progress = progress_of_query};
    TRY(lks_table_store_index(table, column, &options, &stats, error));
    note("indexed \"%s\": %" PRIu64 " rows in %" PRIu64 " files, of which %" PRIu64
         " had to be read; the index takes %" PRIu64 " bytes",
         column, stats.rows, stats.files, stats.files_read, stats.bytes);
    return LKS_OK;
}

static lks_status run_index(invocation *call, lks_error *error)
{
    const char *const *columns = NULL;
    size_t count = 0;
    TRY(option_list(call, "column", &columns, &count, error));
    if (count == 0)
        return FAIL_USAGE(error, "index needs --column NAME");
    for (size_t i = 0; i < count; i++)
        TRY(option_text(call, "remove") ? lks_table_remove_index(call->table, columns[i], error)
                                        : store_index(call->table, columns[i], error));
    return LKS_OK;
}

const command index_command = {
    .name = "index",
    .summary = "store a value index for later queries, or bring one up to date",
    .examples =
        "  lakesift index sales/ --column customer_id\n"
        "  lakesift index s3://lake/sales --column customer_id --index-folder ~/indexes/sales\n"
        "  lakesift index sales/ --column customer_id --remove\n",
    .options = {index_options},
    .cleans_up = true,
    .run = run_index,
};
