/* The commands that read a table's log and list of files. */
#include "command.h"

static lks_status run_history(invocation *call, lks_error *error)
{
    uint64_t limit = 0;
    TRY(option_number(call, "limit", &limit, error));
    if (limit == 0 && option_text(call, "limit"))
        return FAIL_USAGE(error, "--limit must be at least 1");
    struct ArrowArrayStream commits;
    lks_status status = lks_table_history(call->table, limit, &commits, error);
    if (status == LKS_ERROR_ARGUMENT) /* which is no fault in the command */
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "only a Delta table or an Iceberg table has a history, and this is neither");
    TRY(status);
    return print_result(call, &commits, error);
}

static const option history_options[] = {
    {"limit", "N", "list at most this many commits", false},
    {0},
};

const command history_command = {
    .name = "history",
    .summary = "list a Delta or Iceberg table's commits, the newest first",
    .examples = "  lakesift history orders/ --limit 10\n"
                "  lakesift history orders/ --as-of \"2024-06-01 12:00\"\n",
    .options = {history_options},
    .run = run_history,
};

static lks_status run_files(invocation *call, lks_error *error)
{
    struct ArrowArrayStream files;
    lks_inspect_options scope = {.where = option_text(call, "where"), .on_warning = note_warning};
    TRY(lks_table_files_with(call->table, &scope, &files, error));
    return print_result(call, &files, error);
}

static const option files_options[] = {FILE_FILTER, {0}};

const command files_command = {
    .name = "files",
    .summary = "list the files, with what the table knows of each",
    .examples = "  lakesift files orders/ --where \"day = 17\" --format jsonl\n",
    .options = {files_options},
    .run = run_files,
};
