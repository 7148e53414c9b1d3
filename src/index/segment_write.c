/* A segment's values are a scan, sorted and written. The sort spills if it must. */
#include "index/maintain.h"
#include "operator/sort.h"
#include "table/partition.h"
#include "writer/writer.h"

#include <inttypes.h>

/* A look-up reads the page index of one row group, and one page of each column. */
enum { PAGE_ROWS = 4096, ROW_GROUP_ROWS = 64 * PAGE_ROWS };

typedef struct segment_writer {
    index_call *call;
    scan_file *files;
    segment_file *entries;
    size_t count;
    field fields[SEGMENT_COLUMNS];
    lks_writer *writer;
} segment_writer;

static lks_status copy_batches(segment_writer *task, row_source *source, lks_error *error)
{
    for (;;) {
        batch rows = {0};
        lks_status status = source->next(source, &rows, error);
        size_t count = status == LKS_OK ? rows.row_count : 0;
        for (size_t i = 0; i < count; i++)
            task->entries[((const uint32_t *)rows.columns[SEGMENT_FILE].values.data)[i]].rows++;
        task->call->stats.rows += count;
        if (count > 0)
            status = writer_write_batch(task->writer, &rows, error);
        batch_free(&rows);
        if (status != LKS_OK || count == 0)
            return status;
        TRY(monitor_check(task->call->scope.watch, error));
    }
}

static lks_status write_sorted(segment_writer *task, lks_error *error)
{
    const index_scope *scope = &task->call->scope;
    field file = task->fields[SEGMENT_FILE], row = task->fields[SEGMENT_ROW];
    file.origin = ORIGIN_FILE_INDEX;
    row.origin = ORIGIN_ROW_NUMBER;
    column_ref columns[] = {
        task->call->column, {(const field *[]){&file}, 1}, {(const field *[]){&row}, 1}};
    scan_output outputs[] = {{SEGMENT_VALUE, false}, {SEGMENT_FILE, false}, {SEGMENT_ROW, false}};
    scan_request request = {.source = scope->state->source,
                            .files = task->files,
                            .file_count = task->count,
                            .schema = scope->schema,
                            .columns = &(column_set){columns, SEGMENT_COLUMNS},
                            .outputs = outputs,
                            .output_count = SEGMENT_COLUMNS,
                            .limit = NO_LIMIT,
                            .watch = scope->watch};
    operator_setting setting = {scope->table->source.context, scope->watch, scope->memory};
    sort_key key = {.column = SEGMENT_VALUE};
    scan_source scanned = {0};
    TRY(scan_source_open(&scanned, &request, error));
    row_source *source = &scanned.source;
    lks_status status = source_sort(&source, (row_order){&key, 1}, NO_LIMIT, &setting, error);
    if (status == LKS_OK)
        status = copy_batches(task, source, error);
    source_close(source);
    return status;
}

static lks_status write_values(segment_writer *task, lks_store *store, const char *path,
                               lks_error *error)
{
    const field *column = column_ref_field(&task->call->column);
    segment_fields(column, task->fields);
    field schema = {"", TYPE_STRUCT, .children = task->fields, .child_count = SEGMENT_COLUMNS};
    /* A dictionary would have to be read whole for the sake of one page. */
    bool has_deltas = type_is_variable(column->type) ||
                      (value_kind_of(column->type) == VALUE_INTEGER && column->type != TYPE_BOOL &&
                       !type_is_decimal(column->type));
    lks_key_value encodings[] = {
        {"value", has_deltas ? "delta" : "plain"}, {"file", "delta"}, {"row", "delta"}};
    lks_write_options options = {.context = task->call->scope.table->source.context,
                                 .store = store,
                                 .row_group_rows = ROW_GROUP_ROWS,
                                 .page_rows = PAGE_ROWS,
                                 .encodings = encodings,
                                 .encoding_count = COUNT_OF(encodings)};
    TRY(writer_open(&task->writer, path, &schema, &options, error));
    lks_status status = write_sorted(task, error);
    if (status == LKS_OK)
        status = lks_writer_finish(task->writer, error);
    lks_writer_close(task->writer);
    return status;
}

lks_status segment_write(index_call *call, const index_folder *folder, const segment_prefix *prefix,
                         const size_t *numbers, size_t count, lks_error *error)
{
    arena *memory = call->scope.memory;
    uint64_t unique;
    TRY(os_random(&unique, sizeof unique, error));
    const char *name = arena_format(memory, "%s%016" PRIx64 "%s", prefix->text, unique,
                                    segment_tag_of(&call->scope).text);
    const char *stem = name ? path_join(folder->path, name, memory) : NULL;
    const char *values_path = stem ? arena_format(memory, "%s" VALUES_SUFFIX, stem) : NULL;
    const char *files_path = stem ? arena_format(memory, "%s" FILES_SUFFIX, stem) : NULL;
    segment_writer task = {call, ARENA_NEW(memory, scan_file, count),
                           ARENA_NEW(memory, segment_file, count), .count = count};
    if (!values_path || !files_path || !task.files || !task.entries)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        const file_identity *identity = &call->files.identities[numbers[i]];
        task.files[i] = call->files.items[numbers[i]];
        task.files[i].deleted = NULL;
        task.entries[i] = (segment_file){identity->content, identity->schema, 0, i};
    }

    lks_store *store = folder->store;
    lks_object_info values = {0};
    TRY(write_values(&task, store, values_path, error));
    lks_status status = store_stat(store, values_path, &values, call->scope.watch, error);
    if (status == LKS_OK)
        status = segment_publish(store, files_path, digest_of_column(&call->scope, call->column),
                                 &values, task.entries, count, error);
    if (status != LKS_OK)
        store->operations.remove(store->self, values_path, &(lks_error){0});
    call->stats.bytes += values.size + SEGMENT_HEADER_SIZE + count * sizeof(segment_file);
    return status;
}
