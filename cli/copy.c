/* The command that writes a query's result as Parquet. */
#include "command.h"

#include "pipe_store.h"
#include "report.h"

static const option copy_options[] = {
    {"mode", "MODE", "if DEST exists: error (the default), overwrite, append or replace-partitions",
     false},
    {"overwrite", NULL, "the same as --mode overwrite", false},
    {"append", NULL, "the same as --mode append", false},
    {"replace-where", "EXPR", "replace the rows that pass this filter, as all new ones must",
     false},
    {"dry-run", NULL, "say what would go, and change nothing", false},
    {"table-format", "FORMAT", "for a new DEST: parquet (the default) or delta", false},
    {"schema-mode", "MODE", "if Delta's columns differ: same (the default), merge or replace",
     false},
    {"table-property", "KEY=VALUE", "of a new Delta table; may repeat", true},
    {"app-id", "TEXT", "with --app-version, commit to Delta only once for each version", false},
    {"app-version", "N", "such as the number of a batch", false},
    {"partition-by", "LIST", "make Hive folders of these columns (those that DEST has)", true},
    {"no-partitions", NULL, "make no Hive folders, even if DEST has them", false},
    {"compression", "CODEC", "zstd (the default), snappy, lz4, gzip, brotli or none", false},
    {"compression-level", "N", "higher is smaller and slower", false},
    {"bloom", "LIST", "give these columns bloom filters", true},
    {"file-size", "SIZE", "about where a folder's files end (256MiB in Delta, else never)", false},
    {"row-group-rows", "N", "the most rows in a row group (1048576)", false},
    {"row-group-bytes", "SIZE", "the most input in a row group (48MiB)", false},
    {"page-rows", "N", "the most rows in a page (16384)", false},
    {"encoding", "COLUMN=NAME",
     "compact, plain, dictionary, delta, delta_length, byte_stream_split", true},
    {"metadata", "KEY=VALUE", "an entry for each file's footer; may repeat", true},
    {0},
};

static lks_status choose_mode(const invocation *call, lks_write_mode *mode, lks_error *error)
{
    static const char *const names[] = {"error", "overwrite", "append", "replace-partitions", NULL};
    const char *text = option_text(call, "mode");
    bool overwrites = option_text(call, "overwrite") != NULL;
    bool appends = option_text(call, "append") != NULL;
    if ((text != NULL) + overwrites + appends > 1)
        return FAIL_USAGE(error, "give only one of --mode, --overwrite and --append");
    size_t chosen = appends      ? LKS_WRITE_APPEND
                    : overwrites ? LKS_WRITE_OVERWRITE
                                 : LKS_WRITE_CREATE;
    if (text)
        TRY(parse_choice("mode", text, names, &chosen, error));
    *mode = (lks_write_mode)chosen;
    return LKS_OK;
}

/* The values of every --order-by, as one list. */
static lks_status join_order(invocation *call, const char **order, lks_error *error)
{
    size_t position = 0;
    for (const char *keys; (keys = option_next(call, "order-by", &position));) {
        size_t size = (*order ? strlen(*order) : 0) + strlen(keys) + 2;
        char *joined = invocation_allocate(call, size, 1);
        if (!joined)
            return FAIL_MEMORY(error);
        (void)snprintf(joined, size, "%s%s%s", *order ? *order : "", *order ? "," : "", keys);
        *order = joined;
    }
    return LKS_OK;
}

/* zstd's quickest levels are negative. */
static lks_status read_level(const invocation *call, int *level, lks_error *error)
{
    const char *text = option_text(call, "compression-level");
    if (!text)
        return LKS_OK;
    char *end;
    long number = strtol(text, &end, 10);
    if (end == text || end[strspn(end, " ")] != '\0' || number != (int)number)
        return FAIL_USAGE(error, "--compression-level needs a whole number, not \"%s\"", text);
    *level = (int)number;
    return LKS_OK;
}

static lks_status read_table_options(invocation *call, lks_write_options *options, lks_error *error)
{
    static const char *const formats[] = {"parquet", "delta", NULL};
    static const char *const schema_modes[] = {"same", "merge", "replace", NULL};
    const char *format = option_text(call, "table-format");
    const char *schema_mode = option_text(call, "schema-mode");
    size_t chosen = 0;
    if (schema_mode)
        TRY(parse_choice("schema-mode", schema_mode, schema_modes, &chosen, error));
    options->schema_mode = (lks_schema_mode)chosen;
    if (format)
        TRY(parse_choice("table-format", format, formats, &chosen, error));
    options->table_format = format ? formats[chosen] : NULL;
    options->replace_where = option_text(call, "replace-where");
    options->time_zone = call->table_options.time_zone;
    options->dry_run = option_text(call, "dry-run") != NULL;
    options->app_id = option_text(call, "app-id");
    if (!options->app_id != !option_text(call, "app-version"))
        return FAIL_USAGE(error, "give both --app-id and --app-version, or neither");
    uint64_t version = 0;
    TRY(option_number(call, "app-version", &version, error));
    options->app_version = (int64_t)version;
    TRY(option_bytes(call, "file-size", &options->file_size, error));
    return option_pairs(call, "table-property", &options->table_properties,
                        &options->table_property_count, error);
}

static lks_status read_options(invocation *call, lks_write_options *options, lks_error *error)
{
    TRY(choose_mode(call, &options->mode, error));
    TRY(read_table_options(call, options, error));
    bool is_flat = option_text(call, "no-partitions") != NULL;
    if (is_flat && option_text(call, "partition-by"))
        return FAIL_USAGE(error, "give only one of --partition-by and --no-partitions");
    if (is_flat || option_text(call, "partition-by"))
        TRY(option_list(call, "partition-by", &options->partition_by, &options->partition_by_count,
                        error));
    TRY(option_list(call, "bloom", &options->bloom, &options->bloom_count, error));
    TRY(read_level(call, &options->compression_level, error));
    TRY(option_number(call, "row-group-rows", &options->row_group_rows, error));
    TRY(option_bytes(call, "row-group-bytes", &options->row_group_bytes, error));
    TRY(option_number(call, "page-rows", &options->page_rows, error));
    TRY(option_pairs(call, "encoding", &options->encodings, &options->encoding_count, error));
    TRY(option_pairs(call, "metadata", &options->metadata, &options->metadata_count, error));
    options->compression = option_text(call, "compression");
    return join_order(call, &options->sorted_by, error);
}

/* The bar follows the query. Both it and the writer move it, so they must say the same. */
static bool show_progress(void *query, const lks_write_stats *written)
{
    (void)written;
    lks_stats stats;
    lks_query_stats(query, &stats);
    return progress_of_query(NULL, &stats);
}

static void report(const lks_write_options *options, const lks_write_stats *done)
{
    if (done->repeats > 0) {
        note("wrote nothing, since the table has version %" PRId64 " of \"%s\" already",
             done->app_version, options->app_id);
        return;
    }
    if (options->dry_run)
        note("would write %s", counted(done->rows, "row").text);
    else
        note("wrote %s in %s (%" PRIu64 " bytes)%s", counted(done->rows, "row").text,
             counted(done->files, "file").text, done->bytes, as_version(done, false).text);
    if (done->files_removed > 0 || options->dry_run)
        note("%s %s from %s%s", options->dry_run ? "would remove" : "removed",
             counted(done->rows_removed, "row").text, counted(done->files_removed, "file").text,
             in_partitions(done->partitions_changed).text);
}

static lks_status run_copy(invocation *call, lks_error *error)
{
    lks_write_options options = {.context = call->table_options.context,
                                 .storage_options = call->table_options.storage_options,
                                 .storage_option_count = call->table_options.storage_option_count,
                                 .on_progress = show_progress,
                                 .progress_argument = call->query,
                                 .on_warning = note_warning};
    TRY(read_options(call, &options, error));
    if (call->format == FORMAT_CSV || call->format == FORMAT_EXCEL)
        note(
            "lakesift: warning: copy always writes Parquet; for CSV, redirect the output of query");

    struct ArrowArrayStream rows;
    TRY(lks_query_arrow(call->query, &rows, error));
    lks_write_stats written;
    lks_status status = strcmp(call->destination, "-") == 0
                            ? write_to_pipe(&rows, &options, &written, error)
                            : lks_write(call->destination, &rows, &options, &written, error);
    if (status != LKS_OK && lks_stream_error(&rows, NULL) != LKS_OK)
        status = lks_stream_error(&rows, error);
    rows.release(&rows);
    TRY(status);
    progress_stop();
    report(&options, &written);
    return LKS_OK;
}

const command copy_command = {
    .name = "copy",
    .summary = "write a query's result as Parquet, or to a Delta table",
    .examples = "  lakesift copy sales/ eu.parquet --where \"region = 'eu'\"\n"
                "  lakesift copy events.parquet events/ --partition-by kind --bloom trace_id\n"
                "  lakesift copy logs/ logs/ --order-by ts --overwrite\n"
                "  lakesift copy sales/ sales-delta/ --table-format delta --partition-by year\n"
                "  lakesift copy today.parquet logs/ --mode replace-partitions\n",
    .options = {copy_options, filter_options, query_options},
    .has_destination = true,
    .cleans_up = true,
    .run = run_copy,
};
