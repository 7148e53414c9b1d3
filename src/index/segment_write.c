/* A segment's values are a scan of the files, sorted, or a scan of an older segment, which is in
 * order already. The sort spills if it must. */
#include "index/maintain.h"
#include "index/segment_search.h"
#include "operator/batches.h"
#include "operator/sort/sort.h"
#include "table/partition.h"
#include "writer/writer.h"

#include <inttypes.h>

/* A look-up reads the page index of one row group, and one page of each column. */
enum { PAGE_ROWS = 4096, ROW_GROUP_ROWS = 64 * PAGE_ROWS };

#define NOT_WANTED UINT32_MAX

typedef struct segment_writer {
    index_call *call;
    const segment_prefix *prefix;
    digest column;
    const field *type; /* of the values */

    const segment *old;    /* optional */
    uint32_t *new_numbers; /* by the old segment's, or NOT_WANTED */
    buffer picks;

    known_files files;
    segment_file *entries;
    field fields[SEGMENT_COLUMNS];
    lks_writer *writer;
} segment_writer;

/* Keeps the old segment's rows of the wanted files, under their new numbers. */
static lks_status renumber(segment_writer *task, batch *rows, lks_error *error)
{
    lks_context *context = task->call->scope.table->source.context;
    TRY(buffer_reserve(&task->picks, context->memory, rows->row_count * sizeof(uint32_t), 0,
                       error));
    uint32_t *picks = (uint32_t *)task->picks.data;
    uint32_t *numbers = (uint32_t *)rows->columns[SEGMENT_FILE].values.data;
    size_t count = 0;
    for (uint32_t row = 0; row < rows->row_count; row++) {
        if (numbers[row] >= task->old->file_count)
            return FAIL(error, LKS_ERROR_CORRUPT, "%s: it is damaged", task->old->values.path);
        numbers[row] = task->new_numbers[numbers[row]];
        picks[count] = row;
        count += numbers[row] != NOT_WANTED;
    }
    return batch_keep_picks(rows, picks, count, context, error);
}

static lks_status add_batch(segment_writer *task, batch *rows, lks_error *error)
{
    if (task->old)
        TRY(renumber(task, rows, error));
    for (size_t i = 0; i < rows->row_count; i++)
        task->entries[((const uint32_t *)rows->columns[SEGMENT_FILE].values.data)[i]].rows++;
    return writer_write_batch(task->writer, rows, error);
}

static lks_status copy_batches(segment_writer *task, row_source *source, lks_error *error)
{
    for (;;) {
        batch rows = {0};
        lks_status status = source->next(source, &rows, error);
        size_t count = status == LKS_OK ? rows.row_count : 0;
        if (count > 0)
            status = add_batch(task, &rows, error);
        batch_free(&rows);
        if (status != LKS_OK || count == 0)
            return status;
        TRY(monitor_check(task->call->scope.watch, error));
    }
}

static const scan_output all_outputs[] = {
    {SEGMENT_VALUE, false}, {SEGMENT_FILE, false}, {SEGMENT_ROW, false}};

static lks_status write_old_values(segment_writer *task, lks_error *error)
{
    const field *paths[] = {&task->fields[0], &task->fields[1], &task->fields[2]};
    column_ref columns[] = {{&paths[0], 1}, {&paths[1], 1}, {&paths[2], 1}};
    scan_request request = {.source =
                                source_of_segments(&task->call->scope, task->call->folder->store),
                            .files = &task->old->values,
                            .file_count = 1,
                            .columns = &(column_set){columns, .count = SEGMENT_COLUMNS},
                            .outputs = all_outputs,
                            .output_count = SEGMENT_COLUMNS,
                            .limit = NO_LIMIT,
                            .watch = task->call->scope.watch};
    scan_source scanned = {0};
    TRY(scan_source_open(&scanned, &request, error));
    lks_status status = copy_batches(task, &scanned.source, error);
    source_close(&scanned.source);
    buffer_free(&task->picks);
    return status;
}

static lks_status write_sorted(segment_writer *task, lks_error *error)
{
    const index_scope *scope = &task->call->scope;
    field file = task->fields[SEGMENT_FILE], row = task->fields[SEGMENT_ROW];
    file.origin = ORIGIN_FILE_INDEX;
    row.origin = ORIGIN_ROW_NUMBER;
    column_ref columns[] = {
        task->call->column, {(const field *[]){&file}, 1}, {(const field *[]){&row}, 1}};
    scan_request request = {.source = scope->state->source,
                            .files = task->files.items,
                            .file_count = task->files.count,
                            .schema = scope->schema,
                            .columns = &(column_set){columns, .count = SEGMENT_COLUMNS},
                            .outputs = all_outputs,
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
    const field *column = task->type;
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
    writer_limit_access(task->writer, &task->call->access);
    lks_status status = task->old ? write_old_values(task, error) : write_sorted(task, error);
    if (status == LKS_OK)
        status = lks_writer_finish(task->writer, error);
    lks_writer_close(task->writer);
    return status;
}

static lks_status choose_files(segment_writer *task, const size_t *numbers, size_t count,
                               lks_error *error)
{
    const known_files *all = &task->call->files;
    arena *memory = task->call->scope.memory;
    known_files *own = &task->files;
    *own = (known_files){ARENA_NEW(memory, scan_file, count),
                         ARENA_NEW(memory, file_identity, count), count};
    task->entries = ARENA_NEW(memory, segment_file, count);
    if (!own->items || !own->identities || !task->entries)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        own->items[i] = all->items[numbers[i]];
        own->identities[i] = all->identities[numbers[i]];
        own->identities[i].needs_check = true;
        task->entries[i] = (segment_file){stored_identity(own, i), own->identities[i].schema, 0, i};
    }
    return LKS_OK;
}

static lks_status do_nothing(void *argument, lks_error *error)
{
    (void)argument, (void)error;
    return LKS_OK;
}

/* An overwrite removes the old files, and then their indexes. So it either finds a segment that is
 * published, or has already done what this check finds. */
static lks_status check_files_are_current(const segment_writer *task, lks_error *error)
{
    const index_scope *scope = &task->call->scope;
    bool changed = false;
    lks_status status = check_files(scope, &task->files, do_nothing, NULL, &changed, error);
    if (changed || status == LKS_ERROR_NOT_FOUND)
        return FAIL(error, LKS_ERROR_CHANGED, "%s: a file changed while it was being indexed",
                    scope->table->uri);
    return status;
}

static lks_status publish(segment_writer *task, lks_object_info *values, lks_error *error)
{
    const index_call *call = task->call;
    arena *memory = call->scope.memory;
    uint64_t unique;
    TRY(os_random(&unique, sizeof unique, error));
    const char *name = arena_format(memory, "%s%016" PRIx64 "%s", task->prefix->text, unique,
                                    segment_tag_of(&call->scope).text);
    const char *stem = name ? path_join(call->folder->path, name, memory) : NULL;
    const char *values_path = stem ? arena_format(memory, "%s" VALUES_SUFFIX, stem) : NULL;
    const char *files_path = stem ? arena_format(memory, "%s" FILES_SUFFIX, stem) : NULL;
    if (!values_path || !files_path)
        return FAIL_MEMORY(error);

    lks_store *store = call->folder->store;
    lks_status status = write_values(task, store, values_path, error);
    bool is_written = status == LKS_OK;
    if (is_written)
        status = store_stat(store, values_path, values, call->scope.watch, error);
    if (status == LKS_OK)
        status = segment_publish(store, files_path, &call->access, task->column, values,
                                 task->entries, task->files.count, error);
    /* What is half written may be taken away: by an overwrite, or by another build of this column,
     * which then does the work. */
    if (status == LKS_OK || status == LKS_ERROR_NOT_FOUND) {
        lks_status check = check_files_are_current(task, error);
        status = check == LKS_OK && !is_written ? status : check;
    }
    if (status != LKS_OK) {
        (void)store_remove(store, values_path, NULL);
        (void)store_remove(store, files_path, NULL);
    }
    return status;
}

lks_status segment_write(index_call *call, const size_t *numbers, size_t count, lks_error *error)
{
    segment_writer task = {.call = call,
                           .prefix = &call->prefix,
                           .column = digest_of_column(&call->scope, call->column),
                           .type = column_ref_field(&call->column)};
    lks_object_info values = {0};
    TRY(choose_files(&task, numbers, count, error));
    TRY(publish(&task, &values, error));
    for (size_t i = 0; i < count; i++)
        call->stats.rows += task.entries[i].rows;
    call->stats.bytes += values.size + SEGMENT_HEADER_SIZE + count * sizeof(segment_file);
    return LKS_OK;
}

lks_status segment_copy(index_call *call, const segment_prefix *prefix, const segment *old,
                        const size_t *numbers, size_t count, lks_error *error)
{
    segment_writer task = {.call = call, .prefix = prefix, .column = old->column, .old = old};
    TRY(choose_files(&task, numbers, count, error));
    TRY_ALLOC(task.new_numbers = ARENA_NEW(call->scope.memory, uint32_t, old->file_count), error);
    for (size_t i = 0; i < old->file_count; i++)
        task.new_numbers[i] = NOT_WANTED;
    for (uint32_t i = 0; i < count; i++)
        task.new_numbers[segment_find_file(old, task.entries[i].identity)->number] = i;

    file_source source = source_of_segments(&call->scope, call->folder->store);
    file_schema own;
    TRY(scan_file_schema(&source, &old->values, call->scope.watch, &own, error));
    task.type = own.root->children;
    lks_status status = own.root->child_count == SEGMENT_COLUMNS && !type_is_nested(task.type->type)
                            ? publish(&task, &(lks_object_info){0}, error)
                            : FAIL(error, LKS_ERROR_CORRUPT, "%s: it is damaged", old->values.path);
    shared_release(own.holder);
    return status;
}
