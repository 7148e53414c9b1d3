/* The options that commands share, and the table and query that they describe. */
#include "command.h"

#include "terminal.h"

#include <errno.h>

const option common_options[] = {
    {"format", "FORMAT", "table (on a terminal), jsonl (in a pipe), csv or excel", false},
    {"full", NULL, "on a terminal, show everything rather than a screenful", false},
    {"table-version", "N", "open this Delta version or Iceberg snapshot id", false},
    {"as-of", "TIME", "open the version in force at this time (UTC)", false},
    {"ref", "NAME", "open this branch or tag of an Iceberg table", false},
    {"catalog", "URL", "an Iceberg REST catalog; URI is then NAMESPACE.TABLE", false},
    {"catalog-option", "KEY=VALUE", "such as token or warehouse; may repeat", true},
    {"time-zone", "NAME", "of times in the query, such as Europe/Paris (UTC)", false},
    {"partition-types", "LIST", "such as \"year:int32, region:string\"", false},
    {"ignore-case", NULL, "match partition values in any letter case", false},
    {"int96-nanoseconds", NULL, "read INT96 timestamps as nanoseconds", false},
    {"index-folder", "PATH", "where indexes are stored (_lakesift/ in the table)", false},
    {"storage-option", "KEY=VALUE", "a setting for the object store; may repeat", true},
    {"threads", "N", "the default is one per core", false},
    {"memory-limit", "SIZE", "such as 500MB; the default is a quarter of memory", false},
    {"no-progress", NULL, "never draw a progress bar", false},
    {0},
};

const option filter_options[] = {
    {"where", "EXPR", "an SQL filter; repeated ones are ANDed", true},
    {"param", "VALUE", "the value of the next ? in the filter; may repeat", true},
    {"index", "LIST", "build value indexes in memory for these columns", true},
    {"disable-stage", "LIST", "do without these skipping stages, or \"all\"", true},
    {"timeout", "SECONDS", "fail once the query has taken this long", false},
    {"stats", NULL, "report what was read and skipped, on stderr", false},
    {0},
};

const option query_options[] = {
    {"select", "LIST", "such as \"id, who.city, sum(price) AS total\"", true},
    {"distinct", NULL, "give each different row once", false},
    {"group-by", "LIST", "such as \"region, date(ts)\"", true},
    {"having", "EXPR", "a filter on the groups", true},
    {"order-by", "LIST", "such as \"ts DESC, id\"", true},
    {"limit", "N", "give at most this many rows", false},
    {"offset", "N", "leave out this many rows first", false},
    {0},
};

static lks_status choose_format(invocation *call, lks_error *error)
{
    static const char *const names[] = {"table", "jsonl", "csv", "excel", NULL};
    size_t chosen =
        terminal_kind(STANDARD_OUTPUT) == CHANNEL_TERMINAL ? FORMAT_TABLE : FORMAT_JSONL;
    const char *text = option_text(call, "format");
    if (text)
        TRY(parse_choice("format", text, names, &chosen, error));
    call->format = (output_format)chosen;
    return LKS_OK;
}

static lks_status open_context(invocation *call, lks_error *error)
{
    lks_context_options options = {0};
    uint64_t threads = 0;
    TRY(option_number(call, "threads", &threads, error));
    TRY(option_bytes(call, "memory-limit", &options.memory_limit, error));
    options.threads = threads;
    call->memory_limit = options.memory_limit;
    return lks_context_open(&call->table_options.context, &options, error);
}

static lks_status read_catalog_options(invocation *call, lks_error *error)
{
    lks_rest_catalog *catalog = &call->catalog;
    catalog->uri = option_text(call, "catalog");
    call->table_options.catalog = catalog->uri ? catalog : NULL;
    if (!catalog->uri && option_text(call, "catalog-option"))
        return FAIL_USAGE(error, "--catalog-option needs --catalog");
    return option_pairs(call, "catalog-option", &catalog->properties, &catalog->property_count,
                        error);
}

static lks_status read_table_options(invocation *call, lks_error *error)
{
    lks_table_options *options = &call->table_options;
    TRY(option_signed(call, "table-version", &options->version, error));
    options->has_version = option_text(call, "table-version") != NULL;
    options->as_of = option_text(call, "as-of");
    options->ref = option_text(call, "ref");
    options->time_zone = option_text(call, "time-zone");
    options->partition_types = option_text(call, "partition-types");
    options->ignore_case = option_text(call, "ignore-case") != NULL;
    options->int96_nanoseconds = option_text(call, "int96-nanoseconds") != NULL;
    options->index_folder = option_text(call, "index-folder");
    TRY(read_catalog_options(call, error));
    TRY(option_list(call, "index", &options->index_columns, &options->index_column_count, error));
    return option_pairs(call, "storage-option", &options->storage_options,
                        &options->storage_option_count, error);
}

/* Parquet's footer comes last, so all of the input must be in memory. */
static lks_status read_standard_input(uint64_t limit, char **data, size_t *size, lks_error *error)
{
    for (size_t capacity = 1 << 20; !feof(stdin); capacity *= 2) {
        char *grown = realloc(*data, capacity);
        if (!grown)
            return FAIL_MEMORY(error);
        *data = grown;
        *size +=
            fread(grown + *size, 1, (limit ? MIN(capacity, limit + 1) : capacity) - *size, stdin);
        if (limit && *size > limit)
            return FAIL(error, LKS_ERROR_BUDGET,
                        "standard input does not fit the memory limit; save it as a file first");
        if (ferror(stdin))
            return FAIL(error, LKS_ERROR_IO, "cannot read standard input: %s", strerror(errno));
    }
    return LKS_OK;
}

static lks_status open_standard_input(invocation *call, lks_error *error)
{
    static const char path[] = "<stdin>";
    lks_table_options options = call->table_options;
    TRY(lks_store_open_memory(&options.store, error));

    char *data = NULL;
    size_t size = 0;
    lks_status status = read_standard_input(call->memory_limit, &data, &size, error);
    if (status == LKS_OK)
        status = lks_memory_store_put(options.store, path, data, size, free, data, error);
    else
        free(data);
    if (status == LKS_OK)
        status = lks_table_open(&call->table, path, &options, error);
    lks_store_close(options.store);
    return status;
}

static lks_status open_files(invocation *call, lks_error *error)
{
    lks_error cause;
    lks_status status = lks_table_open_files(&call->table, call->uris, call->uri_count,
                                             &call->table_options, &cause);
    if (status == LKS_OK)
        return LKS_OK;
    bool may_be_a_value = status == LKS_ERROR_NOT_FOUND && call->setting_count > 0;
    return FAIL(error, status, "%s%s", cause.message,
                may_be_a_value ? "; if it is part of an option's value, put that in quotes" : "");
}

static lks_status take_table_from_statement(invocation *call, lks_error *error)
{
    char *uri;
    TRY(lks_sql_table(call->statement, &uri, error));
    char *kept = invocation_allocate(call, strlen(uri), 1);
    if (kept)
        call->uris[0] = memcpy(kept, uri, strlen(uri) + 1);
    lks_free(uri);
    return kept ? LKS_OK : FAIL_MEMORY(error);
}

static lks_status open_table(invocation *call, lks_error *error)
{
    if (call->statement)
        TRY(take_table_from_statement(call, error));
    if (call->uri_count > 1)
        return open_files(call, error);
    if (strcmp(call->uris[0], "-") == 0)
        return open_standard_input(call, error);
    return lks_table_open(&call->table, call->uris[0], &call->table_options, error);
}

static void add_each(invocation *call, const char *name, void (*add)(lks_query *, const char *))
{
    size_t position = 0;
    for (const char *text; (text = option_next(call, name, &position));)
        add(call->query, text);
}

static lks_status set_number(invocation *call, const char *name, void (*set)(lks_query *, uint64_t),
                             lks_error *error)
{
    uint64_t number = 0;
    TRY(option_number(call, name, &number, error));
    if (option_text(call, name))
        set(call->query, number);
    return LKS_OK;
}

/* A parameter belongs to the filter before it. It is a string, which takes its column's type. */
static lks_status add_filters(invocation *call, lks_error *error)
{
    lks_value *params = invocation_allocate(call, call->setting_count, sizeof *params);
    if (!params)
        return FAIL_MEMORY(error);

    const char *filter = NULL;
    size_t count = 0;
    for (size_t index = 0; index < call->setting_count; index++) {
        const char *name = call->settings[index].key->name, *text = call->settings[index].value;
        if (strcmp(name, "param") == 0)
            params[count++] = (lks_value){LKS_VALUE_STRING, .as.string = {text, strlen(text)}};
        if (strcmp(name, "where") != 0)
            continue;
        if (filter) {
            lks_query_where_params(call->query, filter, params, count);
            count = 0;
        }
        filter = text;
    }
    if (call->statement)
        lks_query_sql(call->query, call->statement, params, count);
    else if (filter)
        lks_query_where_params(call->query, filter, params, count);
    else if (count > 0)
        return FAIL_USAGE(error, "--param needs a --where with a ? in it");
    return LKS_OK;
}

static lks_status disable_stages(invocation *call, lks_error *error)
{
    const char *const *names;
    size_t count, ignored;
    TRY(option_list(call, "disable-stage", &names, &count, error));
    for (size_t index = 0; index < count; index++) {
        lks_stage first = LKS_STAGE_PARTITIONS, last = LKS_STAGE_COUNT - 1;
        if (parse_choice("", names[index], (const char *[]){"all", NULL}, &ignored, error)) {
            TRY(lks_parse_stage(names[index], &first, error));
            last = first;
        }
        for (lks_stage stage = first; stage <= last; stage++)
            lks_query_use_stage(call->query, stage, false);
    }
    return LKS_OK;
}

static lks_status set_timeout(invocation *call, lks_error *error)
{
    const char *text = option_text(call, "timeout");
    if (!text)
        return LKS_OK;
    char *end;
    double seconds = strtod(text, &end);
    if (!(seconds > 0 && seconds < 1e9) || end[strspn(end, " sS")] != '\0')
        return FAIL_USAGE(error, "--timeout needs a number of seconds, not \"%s\"", text);
    lks_query_timeout(call->query, (uint64_t)MAX(seconds * 1000, 1));
    return LKS_OK;
}

static lks_status build_query(invocation *call, lks_error *error)
{
    call->query = lks_query_new(call->table);
    if (!call->query)
        return FAIL_MEMORY(error);
    lks_query_on_progress(call->query, progress_of_query, NULL);
    TRY(add_filters(call, error));
    add_each(call, "select", lks_query_select);
    add_each(call, "group-by", lks_query_group_by);
    add_each(call, "having", lks_query_having);
    add_each(call, "order-by", lks_query_order_by);
    if (option_text(call, "distinct"))
        lks_query_distinct(call->query);
    TRY(set_number(call, "limit", lks_query_limit, error));
    TRY(set_number(call, "offset", lks_query_offset, error));
    TRY(disable_stages(call, error));
    return set_timeout(call, error);
}

lks_status invocation_open(invocation *call, lks_error *error)
{
    TRY(choose_format(call, error));
    TRY(read_table_options(call, error));
    TRY(open_context(call, error));
    TRY(open_table(call, error));
    bool has_query = call->statement || command_takes(call->action, filter_options);
    return has_query ? build_query(call, error) : LKS_OK;
}

void invocation_close(invocation *call)
{
    if (call->query)
        lks_query_free(call->query);
    if (call->table)
        lks_table_close(call->table);
    if (call->table_options.context)
        lks_context_close(call->table_options.context);
    for (size_t index = 0; index < call->allocation_count; index++)
        free(call->allocations[index]);
    free((void *)call->allocations);
}

/* A second query counts, so that the first keeps its warnings. */
static bool count_result(void *argument, uint64_t *count)
{
    invocation *call = argument;
    lks_query *shown = call->query;
    lks_error ignored;
    bool is_counted = build_query(call, &ignored) == LKS_OK &&
                      lks_query_count(call->query, count, &ignored) == LKS_OK;
    if (call->query != shown)
        lks_query_free(call->query);
    call->query = shown;
    return is_counted;
}

lks_status print_result(invocation *call, struct ArrowArrayStream *stream, lks_error *error)
{
    /* Each thread holds a batch and its text, which the library's budget does not see. */
    enum { LIMIT_PER_THREAD = 24 << 20 };
    print_options options = {.format = call->format,
                             .threads = lks_context_threads(call->table_options.context),
                             .keeps_rows = call->action->lists_columns ||
                                           option_text(call, "limit") ||
                                           lks_query_has_limit(call->query),
                             .reads_all = option_text(call, "stats") != NULL};
    if (call->statement || command_takes(call->action, query_options)) {
        options.count_rows = count_result;
        options.argument = call;
    }
    if (call->memory_limit)
        options.threads = MIN(options.threads, call->memory_limit / LIMIT_PER_THREAD);
    return print_stream(stream, &options, error);
}
