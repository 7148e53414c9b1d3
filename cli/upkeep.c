/* The commands that keep a table: delete, compact and vacuum. */
#include "command.h"

#include "report.h"

/* clang-format off */
#define DRY_RUN {"dry-run", NULL, "say what would go, and change nothing", false}
#define NEW_CODEC {"compression", "CODEC", "of the new files (that of the old)", false}
/* clang-format on */

static const option delete_options[] = {DRY_RUN, NEW_CODEC, {0}};

static const option compact_options[] = {
    {"order-by", "LIST", "sort each partition's merged rows, such as by \"ts DESC, id\"", true},
    {"file-size", "SIZE", "the size to aim at (128MiB); files below half of it are merged", false},
    DRY_RUN,
    NEW_CODEC,
    {0},
};

static const option vacuum_options[] = {
    {"older-than", "SPAN", "such as \"30 days\" or 12h (the table's retention, or a week)", false},
    {"force", NULL, "allow a span below the table's retention", false},
    DRY_RUN,
    {0},
};

static lks_upkeep_options common_upkeep(const invocation *call)
{
    return (lks_upkeep_options){.dry_run = option_text(call, "dry-run") != NULL,
                                .compression = option_text(call, "compression"),
                                .older_than = option_text(call, "older-than"),
                                .force = option_text(call, "force") != NULL,
                                .on_progress = progress_of_query};
}

static lks_status run_delete(invocation *call, lks_error *error)
{
    if (!option_text(call, "where"))
        return FAIL_USAGE(error, "delete needs --where EXPR; for every row, give --where true");
    lks_upkeep_options options = common_upkeep(call);
    lks_write_stats done;
    TRY(lks_query_delete(call->query, &options, &done, error));
    progress_stop();
    if (done.files_removed == 0) {
        note("no row matches, so nothing was deleted");
        return LKS_OK;
    }
    note("%s %s from %s%s, keeping %s in %s%s", options.dry_run ? "would delete" : "deleted",
         counted(done.rows_removed, "row").text, counted(done.files_removed, "file").text,
         in_partitions(done.partitions_changed).text, counted(done.rows, "row").text,
         counted(done.files, "new file").text, as_version(&done, options.dry_run).text);
    if (done.version >= 0 && !options.dry_run)
        note("older versions keep those rows until the table is vacuumed");
    return LKS_OK;
}

static lks_status run_compact(invocation *call, lks_error *error)
{
    lks_upkeep_options options = common_upkeep(call);
    lks_write_stats done;
    TRY(option_bytes(call, "file-size", &options.file_size, error));
    TRY(lks_query_compact(call->query, &options, &done, error));
    progress_stop();
    if (done.files_removed == 0)
        note("no partition has two small files to merge, so nothing was changed");
    else if (options.dry_run)
        note("would merge %s%s", counted(done.files_removed, "file").text,
             in_partitions(done.partitions_changed).text);
    else
        note("merged %s%s into %s of %s%s", counted(done.files_removed, "file").text,
             in_partitions(done.partitions_changed).text, counted(done.files, "file").text,
             counted(done.rows, "row").text, as_version(&done, false).text);
    return LKS_OK;
}

static lks_status run_vacuum(invocation *call, lks_error *error)
{
    lks_upkeep_options options = common_upkeep(call);
    lks_vacuum_stats done;
    TRY(lks_table_vacuum(call->table, &options, &done, error));
    progress_stop();
    note("%s %s (%s)%s, and %s of the log; no current row goes",
         options.dry_run ? "would remove" : "removed", counted(done.files, "file").text,
         counted(done.bytes, "byte").text, in_partitions(done.partitions).text,
         counted(done.log_files, "file").text);
    return LKS_OK;
}

const command delete_command = {
    .name = "delete",
    .summary = "delete the rows that pass a filter",
    .examples = "  lakesift delete sales/ --where \"customer_id = 42\" --dry-run\n"
                "  lakesift delete logs/ --where \"day < ?\" --param 2024-01-01\n",
    .options = {delete_options, filter_options},
    .cleans_up = true,
    .run = run_delete,
};

const command compact_command = {
    .name = "compact",
    .summary = "merge a table's small files",
    .examples = "  lakesift compact logs/\n"
                "  lakesift compact logs/ --where \"day = '2024-03-09'\" --order-by ts\n",
    .options = {compact_options, filter_options},
    .cleans_up = true,
    .run = run_compact,
};

const command vacuum_command = {
    .name = "vacuum",
    .summary = "remove files that a table no longer needs",
    .examples = "  lakesift vacuum sales/ --dry-run\n"
                "  lakesift vacuum sales/ --older-than 0 --force\n",
    .options = {vacuum_options},
    .cleans_up = true,
    .run = run_vacuum,
};
