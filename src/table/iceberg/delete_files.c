#include "table/iceberg/delete_files.h"

#include "table/iceberg/values.h"

#include <inttypes.h>
#include <stdlib.h>

/* What a key takes in a text_index, besides its bytes. */
enum { BYTES_PER_KEY = 48 };

/* A scan of some columns of one file, on the caller's behalf. */
typedef struct side_scan {
    const delete_reader *reader;
    const iceberg_schema *schema;
    column_set columns;
    const predicate *filter;
    arena memory;
    lks_status (*on_batch)(struct side_scan *self, const batch *rows, lks_error *error);
    uint64_t row_count;

    delete_set *filling;
    const delete_set *probed;
    int64_t sequence;
    text_builder key;
    row_ranges *rows;
    arena *rows_memory;
} side_scan;

static void side_scan_free(side_scan *self)
{
    text_free(&self->key);
    arena_free(&self->memory);
}

static lks_status take_batch(void *argument, batch *rows, lks_error *error)
{
    side_scan *self = argument;
    size_t count = rows->row_count;
    TRY(self->on_batch(self, rows, error));
    self->row_count += count;
    return LKS_OK;
}

/* The query's figures get its reading, but not its rows. */
static lks_status side_scan_run(side_scan *self, const scan_file *file, monitor *watch,
                                lks_error *error)
{
    scan_output *outputs = ARENA_NEW(&self->memory, scan_output, self->columns.count);
    TRY_ALLOC(outputs, error);
    for (size_t i = 0; i < self->columns.count; i++)
        outputs[i].slot = i;
    monitor own;
    monitor_init(&own);
    own.outer = watch;
    scan_request request = {self->reader->table->state.source,
                            file,
                            1,
                            &self->schema->root,
                            &self->columns,
                            self->filter,
                            outputs,
                            self->columns.count,
                            .limit = NO_LIMIT,
                            .disabled_stages = self->reader->disabled_stages,
                            .watch = &own};
    request.source.rules = &self->schema->rules;
    self->row_count = 0;
    lks_status status = scan_in_order(&request, take_batch, self, error);
    monitor_count_io(watch, own.stats.requests, own.stats.bytes_read, own.stats.files_opened);
    monitor_destroy(&own);
    return status;
}

static lks_status add_columns(side_scan *self, const int32_t *ids, size_t count, lks_error *error)
{
    for (size_t i = 0; i < count; i++) {
        column_ref column = {0};
        if (self->schema)
            TRY(iceberg_schema_find(self->schema, ids[i], &self->memory, &column, error));
        if (column.depth == 0 || type_is_nested(column_ref_field(&column)->type))
            return FAIL(error, LKS_ERROR_CORRUPT,
                        "an equality delete is by field %d, which is nested or in no schema",
                        (int)ids[i]);
        TRY(column_set_add(&self->columns, column, &self->memory, &(size_t){0}, error));
    }
    return LKS_OK;
}

/* A column that has been dropped still counts, so the schema may be an older one. */
static lks_status use_key_columns(side_scan *self, const delete_set *set, lks_error *error)
{
    TRY(iceberg_schema_with(self->reader->table, set->ids, set->id_count, &self->memory,
                            &self->schema, error));
    return add_columns(self, set->ids, set->id_count, error);
}

static lks_status charge(delete_set *set, lks_error *error)
{
    size_t size = set->memory.size + set->count * BYTES_PER_KEY;
    TRY(memory_charge(set->pool, size - set->charged, error));
    set->charged = size;
    return LKS_OK;
}

/* Adds one row, wherever it lies. */
static lks_status add_row(row_ranges *rows, uint64_t row, arena *memory, lks_error *error)
{
    return row_ranges_append(rows, row, row + 1, memory, error);
}

static lks_status take_positions(side_scan *self, const batch *rows, lks_error *error)
{
    delete_set *set = self->filling;
    uint32_t number = TEXT_NOT_FOUND;
    for (size_t row = 0; row < rows->row_count; row++) {
        value path = vector_get(&rows->columns[0], row),
              position = vector_get(&rows->columns[1], row);
        if (path.kind == VALUE_NULL || position.kind == VALUE_NULL || position.integer < 0)
            return FAIL(error, LKS_ERROR_CORRUPT,
                        "a position delete lacks its path or its position");
        lks_str key = {(const char *)path.bytes.data, path.bytes.size};
        if (number == TEXT_NOT_FOUND || !str_equal(key, set->keys.texts[number]))
            TRY(text_index_add(&set->keys, key, &set->memory, &number, error));
        if (number == set->count)
            TRY_PUSH(&set->memory, set->positions, set->count, (row_ranges){0}, error);
        TRY(add_row(&set->positions[number], (uint64_t)position.integer, &set->memory, error));
    }
    return charge(set, error);
}

static lks_status make_key(side_scan *self, const batch *rows, size_t column_count, size_t row,
                           lks_str *key, lks_error *error)
{
    self->key.size = 0;
    for (size_t i = 0; i < column_count; i++) {
        value scalar = vector_get(&rows->columns[i], row);
        value_add_key(&self->key, &scalar);
    }
    *key = (lks_str){self->key.data, self->key.size};
    return self->key.failed ? FAIL_MEMORY(error) : LKS_OK;
}

static lks_status widen_range(delete_set *set, value first, lks_error *error)
{
    set->has_null |= first.kind == VALUE_NULL;
    if (first.kind == VALUE_NULL)
        return LKS_OK;
    if (set->lowest.kind == VALUE_NULL || value_compare(&first, &set->lowest) < 0) {
        set->lowest = first;
        TRY(value_keep(&set->lowest, &set->memory, error));
    }
    if (set->highest.kind == VALUE_NULL || value_compare(&first, &set->highest) > 0) {
        set->highest = first;
        TRY(value_keep(&set->highest, &set->memory, error));
    }
    return LKS_OK;
}

static lks_status take_keys(side_scan *self, const batch *rows, lks_error *error)
{
    delete_set *set = self->filling;
    for (size_t row = 0; row < rows->row_count; row++) {
        lks_str key;
        uint32_t number = 0;
        TRY(make_key(self, rows, rows->column_count, row, &key, error));
        TRY(text_index_add(&set->keys, key, &set->memory, &number, error));
        if (number == set->count) {
            TRY_PUSH(&set->memory, set->sequences, set->count, self->sequence, error);
            TRY(widen_range(set, vector_get(rows->columns, row), error));
        }
        set->sequences[number] = MAX(set->sequences[number], self->sequence);
    }
    return charge(set, error);
}

/* A column that it lacked would read as nulls, and so delete the wrong rows. */
static lks_status check_has_keys(const side_scan *self, const scan_file *file, monitor *watch,
                                 lks_error *error)
{
    const file_source *source = &self->reader->table->state.source;
    file_schema own;
    TRY(scan_file_schema(source, file, watch, &own, error));
    size_t found = 0;
    while (found < self->filling->id_count && field_find_by_id(own.root, self->filling->ids[found]))
        found++;
    shared_release(own.holder);
    if (found == self->filling->id_count)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_CORRUPT, "%s%s: it deletes by field %d, which it lacks",
                source->store->label, file->path, (int)self->filling->ids[found]);
}

static lks_status read_delete_file(side_scan *self, const manifest_entry *entry, monitor *watch,
                                   lks_error *error)
{
    const iceberg_snapshot *table = self->reader->table;
    scan_file file = {.size = entry->size, .row_count = COUNT_UNKNOWN};
    TRY(manifest_entry_locate(table, entry, &self->memory, &file.path, error));
    if (entry->content == CONTENT_EQUALITY)
        TRY(check_has_keys(self, &file, watch, error));
    self->sequence = entry->sequence;
    TRY(side_scan_run(self, &file, watch, error));
    if (self->row_count == (uint64_t)entry->row_count)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_CORRUPT,
                "%s%s: it has %" PRIu64 " rows, but its manifest says %" PRId64,
                table->location.store->label, file.path, self->row_count, entry->row_count);
}

static lks_status fill_positions(side_scan *self, const manifest_entry *entry, monitor *watch,
                                 lks_error *error)
{
    static const int32_t IDS[] = {DELETED_PATH_ID, DELETED_POSITION_ID};
    static const field COLUMNS[] = {
        {"file_path", TYPE_STRING, true, .has_id = true, .id = DELETED_PATH_ID},
        {"pos", TYPE_INT64, true, .has_id = true, .id = DELETED_POSITION_ID}};
    static const iceberg_schema SCHEMA = {
        .root = {"", TYPE_STRUCT, .children = (field *)COLUMNS, .child_count = COUNT_OF(COLUMNS)}};
    self->schema = &SCHEMA;
    self->on_batch = take_positions;
    TRY(add_columns(self, IDS, COUNT_OF(IDS), error));
    return read_delete_file(self, entry, watch, error);
}

static lks_status fill_keys(side_scan *self, const manifest_entry *const *entries, size_t count,
                            monitor *watch, lks_error *error)
{
    delete_set *set = self->filling;
    const delete_details *details = entries[0]->deletes;
    set->id_count = details->equality_count;
    set->ids = arena_copy(&set->memory, details->equality_ids, set->id_count * sizeof *set->ids);
    TRY_ALLOC(set->ids, error);
    self->on_batch = take_keys;
    TRY(use_key_columns(self, set, error));
    for (size_t i = 0; i < count; i++)
        TRY(read_delete_file(self, entries[i], watch, error));
    return LKS_OK;
}

static void destroy_set(shared *head)
{
    delete_set *set = CONTAINER_OF(head, delete_set, head);
    memory_refund(set->pool, set->charged);
    text_index_free(&set->keys);
    arena_free(&set->memory);
    free(set);
}

lks_status delete_set_read(const delete_reader *reader, const manifest_entry *const *entries,
                           size_t count, monitor *watch, delete_set **result, lks_error *error)
{
    delete_set *set = calloc(1, sizeof *set);
    TRY_ALLOC(set, error);
    shared_init(&set->head, destroy_set);
    set->pool = reader->table->state.source.context->memory;
    side_scan work = {reader, .filling = set};
    lks_status status = entries[0]->content == CONTENT_EQUALITY
                            ? fill_keys(&work, entries, count, watch, error)
                            : fill_positions(&work, entries[0], watch, error);
    side_scan_free(&work);
    if (status == LKS_OK)
        *result = set;
    else
        destroy_set(&set->head);
    return status;
}

lks_status positions_add_rows(const delete_set *set, lks_str recorded_path, arena *memory,
                              row_ranges *rows, lks_error *error)
{
    uint32_t number = text_index_find(&set->keys, recorded_path);
    return number == TEXT_NOT_FOUND
               ? LKS_OK
               : row_ranges_append_all(rows, &set->positions[number], memory, error);
}

static lks_status probe_keys(side_scan *self, const batch *rows, lks_error *error)
{
    size_t key_count = rows->column_count - 1;
    const uint64_t *numbers = (const uint64_t *)rows->columns[key_count].values.data;
    for (size_t row = 0; row < rows->row_count; row++) {
        lks_str key;
        TRY(make_key(self, rows, key_count, row, &key, error));
        uint32_t number = text_index_find(&self->probed->keys, key);
        if (number != TEXT_NOT_FOUND && self->probed->sequences[number] > self->sequence)
            TRY(add_row(self->rows, numbers[row], self->rows_memory, error));
    }
    return LKS_OK;
}

/* The range of the deleted keys lets the funnel pass over most of a sorted file. */
static lks_status filter_by_range(side_scan *self, lks_error *error)
{
    const delete_set *set = self->probed;
    const field *first = column_ref_field(self->columns.items);
    const predicate *ends[2];
    if (set->has_null || type_is_float(first->type))
        return LKS_OK;
    TRY(predicate_compare(0, first, LKS_FILTER_GE, &set->lowest, &self->memory, &ends[0], error));
    TRY(predicate_compare(0, first, LKS_FILTER_LE, &set->highest, &self->memory, &ends[1], error));
    return predicate_combine(PREDICATE_AND, ends, COUNT_OF(ends), &self->memory, &self->filter,
                             error);
}

static lks_status probe_file(side_scan *self, const scan_file *data, monitor *watch,
                             lks_error *error)
{
    static const field row_number = {"", TYPE_UINT64, .origin = ORIGIN_ROW_NUMBER};
    TRY(use_key_columns(self, self->probed, error));
    TRY(column_set_add(&self->columns, (column_ref){&(const field *){&row_number}, 1},
                       &self->memory, &(size_t){0}, error));
    TRY(filter_by_range(self, error));
    return side_scan_run(self, data, watch, error);
}

lks_status equality_add_rows(const delete_reader *reader, const delete_set *set,
                             const scan_file *data, int64_t sequence, arena *memory, monitor *watch,
                             row_ranges *rows, lks_error *error)
{
    side_scan work = {reader,       .on_batch = probe_keys, .probed = set, .sequence = sequence,
                      .rows = rows, .rows_memory = memory};
    lks_status status = set->count > 0 ? probe_file(&work, data, watch, error) : LKS_OK;
    side_scan_free(&work);
    return status;
}
