/* The commands that run a query and print its answer. */
#include "command.h"

#include "terminal.h"

static lks_status start_rows(invocation *call, struct ArrowArrayStream *rows, lks_error *error)
{
    static const char *const picks[] = {"first",  "first-or-none",  "last", "last-or-none",
                                        "single", "single-or-none", NULL};
    const char *pick = option_text(call, "pick");
    if (!pick)
        return lks_query_arrow(call->query, rows, error);
    size_t chosen;
    TRY(parse_choice("pick", pick, picks, &chosen, error));
    return lks_query_pick(call->query, (lks_pick)(LKS_PICK_FIRST + chosen), rows, error);
}

static lks_status run_query(invocation *call, lks_error *error)
{
    struct ArrowArrayStream rows;
    TRY(start_rows(call, &rows, error));
    lks_status status = lks_stream_variants_as_json(&rows, error);
    if (status == LKS_OK)
        return print_result(call, &rows, error);
    rows.release(&rows);
    return status;
}

static const option pick_options[] = {
    {"pick", "WHICH", "one row: first, last or single (each may end in -or-none)", false},
    {0},
};

const command query_command = {
    .name = "query",
    .summary = "print the rows that match",
    .examples =
        "  lakesift query sales/ --where \"year = 2024 AND region IN ('eu', 'us')\" --limit 10\n"
        "  lakesift query sales/ --where \"product = ?\" --param \"$name\" --select id,total\n"
        "  lakesift query logs/ --group-by \"date(ts)\" --select \"date(ts), count(*)\"\n"
        "  lakesift query sales/ --order-by \"total DESC\" --limit 100 --format excel > top.csv\n",
    .options = {filter_options, query_options, pick_options},
    .run = run_query,
};

static const option statement_options[] = {
    {"param", "VALUE", "the value of the next ? in the statement; may repeat", true},
    {0},
};

const command sql_command = {
    .name = "sql",
    .summary = "print the result of one SELECT of one table",
    .examples = "  lakesift sql \"SELECT region, sum(total) FROM 'sales/' GROUP BY ALL\"\n"
                "  lakesift sql \"FROM 'sales/' WHERE product = ? LIMIT 10\" --param \"$name\"\n",
    .options = {statement_options, RUN_OPTIONS},
    .has_statement = true,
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

static lks_status run_any(invocation *call, lks_error *error)
{
    bool answer;
    TRY(lks_query_any(call->query, &answer, error));
    return output_text(answer ? "true\n" : "false\n", error);
}

const command any_command = {
    .name = "any",
    .summary = "print whether any row matches",
    .examples = "  lakesift any sales/ --where \"total < 0\"\n",
    .options = {filter_options, query_options},
    .run = run_any,
};

static lks_status run_all(invocation *call, lks_error *error)
{
    const char *condition = option_text(call, "condition");
    if (!condition)
        return FAIL_USAGE(error, "all needs a --condition to test the rows with");
    bool answer;
    TRY(lks_query_all_text(call->query, condition, NULL, 0, &answer, error));
    return output_text(answer ? "true\n" : "false\n", error);
}

static const option all_options[] = {
    {"condition", "EXPR", "what must be true, and not false or null, of each row", false},
    {0},
};

const command all_command = {
    .name = "all",
    .summary = "print whether a condition holds for every row that matches",
    .examples = "  lakesift all sales/ --where \"year = 2024\" --condition \"total >= 0\"\n",
    .options = {all_options, filter_options},
    .run = run_all,
};

static lks_status run_describe(invocation *call, lks_error *error)
{
    const char *where = option_text(call, "where");
    call->query = lks_query_new(call->table);
    lks_query_on_progress(call->query, progress_of_query, NULL);
    if (where)
        lks_query_where_text(call->query, where);
    struct ArrowArrayStream columns;
    TRY(lks_query_describe(call->query, &columns, error));
    return print_result(call, &columns, error);
}

static const option describe_options[] = {
    {"where", "EXPR", "only the rows that match this filter", false},
    {0},
};

const command describe_command = {
    .name = "describe",
    .summary = "print each column's count, nulls, distinct values, bounds, mean and quartiles",
    .examples = "  lakesift describe sales/ --where \"year = 2024\"\n",
    .options = {describe_options},
    .lists_columns = true,
    .run = run_describe,
};

/* The bar of `#` that ends a line of the funnel, which is empty for any other line. */
static size_t bar_length(const char *line, size_t size)
{
    size_t length = 0;
    while (length < size && line[size - length - 1] == '#')
        length++;
    bool follows_figures = size > length + 1 && strncmp(line + size - length - 2, "  ", 2) == 0;
    return follows_figures && *line != ' ' ? length : 0;
}

/* Scales the funnel's bars down, in place, if the first and longest would wrap. */
static void fit_bars(char *text, size_t width)
{
    size_t longest = 0, room = 0;
    char *out = text;
    for (const char *line = text; *line;) {
        size_t size = strcspn(line, "\n"), bar = bar_length(line, size);
        if (bar > 0 && longest == 0) {
            longest = bar;
            room = MIN(width - MIN(width, size - bar), bar);
        }
        size_t kept = bar ? size - bar + MIN(bar, (bar * room + longest - 1) / longest) : size;
        bool has_end = line[size] == '\n';
        out = (char *)memmove(out, line, kept) + kept;
        line += size + has_end;
        if (has_end)
            *out++ = '\n';
    }
    *out = '\0';
}

static lks_status run_explain(invocation *call, lks_error *error)
{
    char *text;
    TRY(lks_query_explain(call->query, &text, error));
    size_t width = terminal_size(STANDARD_OUTPUT).width;
    if (width > 0)
        fit_bars(text, width);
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
