/* The commands that run a query and print its answer. */
#include "command.h"

static lks_status run_query(invocation *call, lks_error *error)
{
    struct ArrowArrayStream rows;
    TRY(lks_query_arrow(call->query, &rows, error));
    return print_result(call, &rows, error);
}

const command query_command = {
    .name = "query",
    .summary = "print the rows that match",
    .examples =
        "  lakesift query sales/ --where \"year = 2024 AND region IN ('eu', 'us')\" --limit 10\n"
        "  lakesift query sales/ --where \"product = ?\" --param \"$name\" --select id,total\n"
        "  lakesift query logs/ --group-by \"date(ts)\" --select \"date(ts), count(*)\"\n"
        "  lakesift query sales/ --order-by \"total DESC\" --limit 100 --format excel > top.csv\n",
    .options = {filter_options, query_options},
    .run = run_query,
};

static lks_status run_count(invocation *call, lks_error *error)
{
    uint64_t count;
    TRY(lks_query_count(call->query, &count, error));
    return output_format_text(error, "%" PRIu64 "\n", count);
}

const command count_command = {
    .name = "count",
    .summary = "print the number of rows that match",
    .examples = "  lakesift count sales/ --where \"total > 1000\"\n"
                "  lakesift count sales/ --select customer_id --distinct\n",
    .options = {filter_options, query_options},
    .run = run_count,
};

static lks_status run_explain(invocation *call, lks_error *error)
{
    char *text;
    TRY(lks_query_explain(call->query, &text, error));
    lks_status status = output_prose(text, error);
    lks_free(text);
    return status;
}

const command explain_command = {
    .name = "explain",
    .summary = "run a query and show what each stage kept, and why",
    .examples = "  lakesift explain sales/ --where \"year = 2024 AND total > 1000\" --select id\n"
                "  lakesift explain events.parquet --where \"id = 7\" --disable-stage page_index\n",
    .options = {filter_options, query_options},
    .run = run_explain,
};
