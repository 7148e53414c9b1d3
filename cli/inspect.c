/* The commands that describe a table. */
#include "command.h"

#include "print/screen.h"

/* What a screenful of any view does without first. Where there is one file, that is its name. */
static const char *const spare_columns[] = {
    "file",       "deleted_rows", "uncompressed_size", "values", "footer_size",   "bloom_filter",
    "page_index", "crc",          "encodings",         "offset", "physical_type", "nulls",
    NULL};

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
    options.keeps_rows = call->action->lists_columns;
    options.spare = options.spare ? options.spare : spare_columns + 1;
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
    .lists_columns = true,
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

/* One of several views in the same output, with so many `later` ones. With no rows it is left out.
 */
static print_options section(lks_view view, size_t later, uint64_t *rows)
{
    return (print_options){.view = lks_view_name(view),
                           .follows_another = *rows > 0,
                           .is_silent_if_empty = true,
                           .row_count = rows,
                           .later_tables = later};
}

static lks_status print_section(const invocation *call, lks_view view, size_t later, uint64_t *rows,
                                lks_error *error)
{
    return print_view(call, view, section(view, later, rows), error);
}

/* The first chunks tell the most about a file: its columns, and how each is stored. */
static lks_status print_screenful_of_file(const invocation *call, uint64_t *rows, lks_error *error)
{
    print_options options = section(LKS_VIEW_CHUNKS, 0, rows);
    options.spare = spare_columns;
    TRY(print_view(call, LKS_VIEW_CHUNKS, options, error));
    screen_leave_out("--show row_groups,metadata,pages gives the other views");
    return LKS_OK;
}

static lks_status print_overview(const invocation *call, lks_error *error)
{
    uint64_t rows = 0;
    screen_use(1); /* for the line on other views */
    TRY(print_section(call, LKS_VIEW_PARTITIONS, 1, &rows, error));
    uint64_t partitions = rows;
    TRY(print_section(call, LKS_VIEW_FILES, 0, &rows, error));
    if (rows - partitions > 1) {
        note("(--show row_groups,chunks,pages,metadata gives the details of each file)");
        return LKS_OK;
    }
    if (screen_is_on())
        return print_screenful_of_file(call, &rows, error);
    TRY(print_section(call, LKS_VIEW_ROW_GROUPS, 0, &rows, error));
    TRY(print_section(call, LKS_VIEW_CHUNKS, 0, &rows, error));
    return print_section(call, LKS_VIEW_METADATA, 0, &rows, error);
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
        TRY(print_section(call, view, count - index - 1, &rows, error));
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
