/* The commands that describe a table. */
#include "command.h"

static lks_status print_view(const invocation *call, lks_view view, print_options options,
                             lks_error *error)
{
    lks_inspect_options scope = {.where = option_text(call, "where"),
                                 .on_progress = progress_of_query};
    if (!options.view || view == LKS_VIEW_FILES) /* once is enough */
        scope.on_warning = note_warning;
    struct ArrowArrayStream rows;
    TRY(lks_table_inspect(call->table, view, &scope, &rows, error));
    options.format = call->format;
    return print_stream(&rows, &options, error);
}

static lks_status run_schema(invocation *call, lks_error *error)
{
    return print_view(call, LKS_VIEW_COLUMNS, (print_options){0}, error);
}

static const option schema_options[] = {FILE_FILTER, {0}};

const command schema_command = {
    .name = "schema",
    .summary = "list the columns and their types",
    .examples = "  lakesift schema sales/\n"
                "  lakesift schema s3://lake/orders --table-version 12 --format jsonl\n",
    .options = {schema_options},
    .run = run_schema,
};

static lks_status verify(const invocation *call, lks_error *error)
{
    uint64_t bad = 0;
    print_options options = {.row_count = &bad, .is_silent_if_empty = true, .keeps_all = true};
    lks_status status = print_view(call, LKS_VIEW_PROBLEMS, options, error);
    /* A reader that has left early, such as `head`, must not turn the verdict into success. */
    if (bad > 0 && (status == LKS_OK || status == LKS_ERROR_CANCELLED))
        return FAIL(error, LKS_ERROR_CORRUPT, "%s %s bad", count_figure(bad).text,
                    bad == 1 ? "file is" : "files are");
    if (status == LKS_OK)
        note("Every file was read in full, and none is bad.");
    return status;
}

static lks_status parse_view(const char *name, lks_view *view, lks_error *error)
{
    const char *names[LKS_VIEW_PROBLEMS + 1] = {0};
    for (lks_view each = 0; each < LKS_VIEW_PROBLEMS; each++)
        names[each] = lks_view_name(each);
    size_t chosen;
    TRY(parse_choice("show", name, names, &chosen, error));
    *view = (lks_view)chosen;
    return LKS_OK;
}

/* One of several views in the same output. One with no rows is left out. */
static lks_status print_section(const invocation *call, lks_view view, uint64_t *rows,
                                lks_error *error)
{
    print_options options = {.view = lks_view_name(view),
                             .follows_another = *rows > 0,
                             .is_silent_if_empty = true,
                             .row_count = rows};
    return print_view(call, view, options, error);
}

static lks_status print_overview(const invocation *call, lks_error *error)
{
    uint64_t rows = 0;
    TRY(print_section(call, LKS_VIEW_PARTITIONS, &rows, error));
    uint64_t partitions = rows;
    TRY(print_section(call, LKS_VIEW_FILES, &rows, error));
    if (rows - partitions > 1) {
        note("(--show row_groups,chunks,pages,metadata gives the details of each file)");
        return LKS_OK;
    }
    TRY(print_section(call, LKS_VIEW_ROW_GROUPS, &rows, error));
    TRY(print_section(call, LKS_VIEW_CHUNKS, &rows, error));
    return print_section(call, LKS_VIEW_METADATA, &rows, error);
}

static lks_status run_inspect(invocation *call, lks_error *error)
{
    const char *const *names;
    size_t count;
    TRY(option_list(call, "show", &names, &count, error));
    if (option_text(call, "verify"))
        return count ? FAIL_USAGE(error, "give --verify or --show, not both") : verify(call, error);

    lks_view view = LKS_VIEW_FILES;
    for (size_t index = 0; index < count; index++)
        TRY(parse_view(names[index], &view, error));
    bool is_csv = call->format == FORMAT_CSV || call->format == FORMAT_EXCEL;
    if (is_csv && count > 1)
        return FAIL_USAGE(error, "CSV holds one view; --show one, or use --format jsonl");
    if (is_csv || count == 1)
        return print_view(call, view, (print_options){0}, error);

    uint64_t rows = 0;
    for (size_t index = 0; index < count; index++) {
        TRY(parse_view(names[index], &view, error));
        TRY(print_section(call, view, &rows, error));
    }
    return count ? LKS_OK : print_overview(call, error);
}

static const option inspect_options[] = {
    {"show", "LIST", "partitions, files, row_groups, chunks, pages, metadata", true},
    {"verify", NULL, "read everything, list each bad file, and exit 1 if any", false},
    FILE_FILTER,
    {0},
};

const command inspect_command = {
    .name = "inspect",
    .summary = "show how the table is stored, or check it for damage",
    .examples = "  lakesift inspect events.parquet\n"
                "  lakesift inspect sales/ --where \"year = 2024\" --show chunks --format csv\n"
                "  lakesift inspect sales/ --verify\n",
    .options = {inspect_options},
    .run = run_inspect,
};
