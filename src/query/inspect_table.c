/* The views of a table's columns and partitions, and of its damaged files. */
#include "query/inspect.h"

#include "column/value_text.h"
#include "table/partition.h"

#include <inttypes.h>
#include <stdlib.h>

static void add_notes(text_builder *notes, const field *column, bool is_top)
{
    const char *joint = notes->size ? "; " : "";
    if (column->type == TYPE_CONFLICT)
        text_format(notes, "%s%s", joint, column->conflict);
    else if (column->origin == ORIGIN_PARTITION)
        text_add_string(notes, "partition");
    else if (column->in_some_files && is_top)
        text_add_string(notes, "only in some files");
    else if (column->in_some_files)
        text_format(notes, "%sfield %s only in some files", joint, column->name);
    for (size_t index = 0; index < column->child_count; index++)
        add_notes(notes, &column->children[index], false);
}

static lks_status describe_columns(inspection *look, arena *scratch, report *out, lks_error *error)
{
    const field *schema;
    TRY(table_files_schema(&look->chosen, SCHEMA_OF_CHOSEN, &look->watch, scratch, &schema, error));
    for (size_t index = 0; index < schema->child_count; index++) {
        const field *column = &schema->children[index];
        text_builder text = {0};
        report_text(out, column->name);
        field_add_type_name(&text, column);
        report_built(out, &text);
        report_number(out, column->nullable);
        add_notes(&text, column, true);
        report_built(out, &text);
        TRY(report_end_row(out, error));
    }
    return LKS_OK;
}

static const field column_columns[] = {TEXT_COLUMN("name"), TEXT_COLUMN("type"),
                                       FLAG_COLUMN("nullable"), TEXT_COLUMN("note")};
const view columns_view = {"columns", column_columns, COUNT_OF(column_columns),
                           .describe_table = describe_columns};

typedef struct placed_file {
    const value *values;
    size_t value_count;
    uint64_t size;
} placed_file;

/* Nulls come last. */
static int compare_places(const void *left, const void *right)
{
    const placed_file *a = left, *b = right;
    for (size_t key = 0; key < a->value_count; key++) {
        const value *x = &a->values[key], *y = &b->values[key];
        int order = x->kind == VALUE_NULL || y->kind == VALUE_NULL
                        ? (x->kind == VALUE_NULL) - (y->kind == VALUE_NULL)
                        : value_compare(x, y);
        if (order != 0)
            return order;
    }
    return 0;
}

static lks_status place_files(inspection *look, size_t key_count, placed_file *places,
                              lks_error *error)
{
    const file_list *files = &look->chosen.files;
    for (size_t index = 0; index < files->count; index++) {
        const scan_file *file = &files->items[index];
        lks_object_info info = {.size = file->size};
        if (info.size == 0)
            TRY(store_stat(look->chosen.state->source.store, file->path, &info, &look->watch,
                           error));
        places[index] = (placed_file){file->partition_values, key_count, info.size};
    }
    qsort(places, files->count, sizeof *places, compare_places);
    return LKS_OK;
}

static void report_partition(report *out, const field *schema, const value *values)
{
    text_builder text = {0};
    for (size_t index = 0; index < schema->child_count; index++) {
        const field *key = &schema->children[index];
        if (key->origin != ORIGIN_PARTITION)
            continue;
        text_format(&text, "%s%s=", text.size ? "/" : "", key->name);
        if (values[key->partition_index].kind == VALUE_NULL)
            text_add_string(&text, HIVE_NULL);
        else
            value_add_display(&text, key, &values[key->partition_index]);
    }
    report_built(out, &text);
}

static lks_status describe_partitions(inspection *look, arena *scratch, report *out,
                                      lks_error *error)
{
    const field *schema = snapshot_partition_keys(look->chosen.state);
    size_t key_count = 0, count = look->chosen.files.count;
    for (size_t index = 0; index < schema->child_count; index++)
        key_count += schema->children[index].origin == ORIGIN_PARTITION;
    if (key_count == 0)
        return LKS_OK;

    placed_file *places = ARENA_NEW(scratch, placed_file, count);
    TRY_ALLOC(places, error);
    TRY(place_files(look, key_count, places, error));
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint64_t size = 0;
        for (; end < count && compare_places(&places[first], &places[end]) == 0; end++)
            size += places[end].size;
        report_partition(out, schema, places[first].values);
        report_number(out, end - first);
        report_number(out, size);
        TRY(report_end_row(out, error));
    }
    return LKS_OK;
}

static const field partition_columns[] = {TEXT_COLUMN("partition"), NUMBER_COLUMN("files"),
                                          NUMBER_COLUMN("size")};
const view partitions_view = {"partitions", partition_columns, COUNT_OF(partition_columns),
                              .describe_table = describe_partitions};

static lks_status count_rows(void *total, size_t worker, batch *rows, lks_error *error)
{
    (void)worker;
    (void)error;
    *(_Atomic uint64_t *)total += rows->row_count;
    return LKS_OK;
}

static lks_status scan_all_columns(scan_request request, const field *schema, arena *scratch,
                                   lks_error *error)
{
    size_t count = schema->child_count;
    const field **paths = ARENA_NEW(scratch, const field *, count);
    column_set columns = {ARENA_NEW(scratch, column_ref, count), .count = count};
    scan_output *outputs = ARENA_NEW(scratch, scan_output, count);
    if (!paths || !columns.items || !outputs)
        return FAIL_MEMORY(error);
    for (size_t index = 0; index < count; index++) {
        paths[index] = &schema->children[index];
        columns.items[index] = (column_ref){&paths[index], 1};
        outputs[index] = (scan_output){.slot = index, .allow_codes = true};
    }
    request.columns = &columns;
    request.outputs = outputs;
    request.output_count = count;

    _Atomic uint64_t rows = 0;
    TRY(scan_each(&request, count_rows, (void *)&rows, error));
    const scan_file *file = request.files;
    uint64_t deleted = 0;
    TRY(scan_file_deleted_count(file, request.watch, &deleted, error));
    uint64_t found = rows + deleted;
    if (file->row_count != COUNT_UNKNOWN && found != (uint64_t)file->row_count)
        return FAIL(error, LKS_ERROR_CORRUPT,
                    "it has %" PRIu64 " rows, but the table records %" PRId64, found,
                    file->row_count);
    return LKS_OK;
}

/* A table that declares its columns must be able to read the file as those. */
static lks_status read_whole_file(inspection *look, const scan_file *file, lks_error *error)
{
    const snapshot *state = look->chosen.state;
    scan_request request = {.source = state->source,
                            .files = file,
                            .file_count = 1,
                            .limit = NO_LIMIT,
                            .watch = &look->watch};
    file_schema own = {.root = state->schema};
    if (!state->schema_is_complete)
        TRY(scan_file_schema(&state->source, file, &look->watch, &own, error));

    arena scratch = {0};
    lks_status status = scan_all_columns(request, own.root, &scratch, error);
    arena_free(&scratch);
    shared_release(own.holder);
    return status;
}

/* The library's messages start with the file's name, which has a column of its own here. */
static const char *without_name(const char *message, const lks_store *store, const char *path)
{
    const char *parts[] = {store->label, path, ": "}, *rest = message;
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        if (strncmp(rest, parts[index], strlen(parts[index])) != 0)
            return message;
        rest += strlen(parts[index]);
    }
    return rest;
}

static lks_status describe_problem(inspection *look, const scan_file *file, report *out,
                                   lks_error *error)
{
    lks_error problem;
    lks_status status = read_whole_file(look, file, &problem);
    if (status == LKS_OK)
        return LKS_OK;
    if (status == LKS_ERROR_MEMORY || status == LKS_ERROR_BUDGET || status == LKS_ERROR_CANCELLED)
        return error_copy(error, &problem);

    const file_source *source = &look->chosen.state->source;
    report_file(out, source, file);
    report_text(out, lks_status_name(status));
    report_text(out, without_name(problem.message, source->store, file->path));
    return report_end_row(out, error);
}

static const field problem_columns[] = {TEXT_COLUMN("file"), TEXT_COLUMN("status"),
                                        TEXT_COLUMN("problem")};
const view problems_view = {"problems", problem_columns, COUNT_OF(problem_columns),
                            .describe_file = describe_problem};
