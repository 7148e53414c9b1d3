/* A checkpoint holds statistics as JSON in `add.stats`, or typed in `add.stats_parsed`, or both.
 * They are most of its bytes, so they are read only for the files and columns that a query needs.
 */
#include "table/delta/checkpoint.h"

#include "table/delta/conversion.h"
#include "table/delta/log_bounds.h"

enum { OUTPUT_JSON, OUTPUT_MODIFIED, OUTPUT_ROW_COUNT, FIRST_BOUND_OUTPUT };
enum { BOUND_MIN, BOUND_MAX, BOUND_NULLS, OUTPUTS_PER_COLUMN };

typedef struct statistics_scan {
    file_set *files;
    statistics_work *work;
    monitor uncounted; /* a checkpoint's row groups and pages are not the query's */
    arena memory;
    column_set columns;
    scan_file *parts;
    size_t part_count;
    batch rows;
    size_t first_entry; /* of `rows` */
} statistics_scan;

/* Adds the column `add.<names>.<path of column>`, a chain of structs that ends in `leaf`. */
static lks_status add_column(statistics_scan *self, const char *group, const char *member,
                             const column_ref *column, const field *leaf, lks_error *error)
{
    size_t depth = 0, most = 3 + (column ? column->depth : 0);
    field *chain = ARENA_NEW(&self->memory, field, most);
    const field **path = ARENA_NEW(&self->memory, const field *, most);
    if (!chain || !path)
        return FAIL_MEMORY(error);
    chain[depth++].name = "add";
    chain[depth++].name = group;
    if (member)
        chain[depth++].name = member;
    for (size_t level = 0; column && level < column->depth; level++) {
        const field *step = column->path[level];
        chain[depth++].name = field_stored_name(step);
    }
    for (size_t level = 0; level < depth; level++) {
        field link = {.type = TYPE_STRUCT, .children = &chain[level + 1], .child_count = 1};
        link = level + 1 < depth ? link : *leaf;
        link.name = chain[level].name;
        link.stored_name = NULL;
        link.nullable = true;
        chain[level] = link;
        path[level] = &chain[level];
    }
    size_t slot = 0;
    return column_set_add(&self->columns, (column_ref){path, depth}, &self->memory, &slot, error);
}

static lks_status add_columns(statistics_scan *self, lks_error *error)
{
    const field count = {.type = TYPE_INT64};
    TRY(add_column(self, "stats", NULL, NULL, &(field){.type = TYPE_STRING}, error));
    TRY(add_column(self, "modificationTime", NULL, NULL, &count, error));
    TRY(add_column(self, "stats_parsed", "numRecords", NULL, &count, error));
    for (size_t i = 0; i < self->work->request.column_count; i++) {
        const column_ref *column = &self->work->request.columns[i];
        TRY(add_column(self, "stats_parsed", "minValues", column, column_ref_field(column), error));
        TRY(add_column(self, "stats_parsed", "maxValues", column, column_ref_field(column), error));
        TRY(add_column(self, "stats_parsed", "nullCount", column, &count, error));
    }
    return LKS_OK;
}

/* Narrows the scan to the rows of the wanted files, which then arrive in the request's order. */
static lks_status choose_rows(statistics_scan *self, lks_error *error)
{
    const statistics_request *request = &self->work->request;
    self->parts = ARENA_NEW(&self->memory, scan_file, self->files->part_count);
    row_ranges *rows = ARENA_NEW(&self->memory, row_ranges, self->files->part_count);
    if (!self->parts || !rows)
        return FAIL_MEMORY(error);
    for (size_t place = 0; place < request->file_count; place++) {
        const listed_file *file = file_set_at(self->files, statistics_file_index(request, place));
        if (rows[file->part].count == 0) {
            self->parts[self->part_count] = self->files->parts[file->part];
            self->parts[self->part_count++].only_rows = &rows[file->part];
        }
        TRY(row_ranges_append(&rows[file->part], file->row, file->row + 1, &self->memory, error));
    }
    return LKS_OK;
}

static lks_status fill_entry(const statistics_scan *self, statistics_work *work, size_t row,
                             statistics_worker *worker, lks_error *error)
{
    const vector *outputs = self->rows.columns;
    size_t entry = self->first_entry + row;
    if (self->rows.column_count == OUTPUT_ROW_COUNT ||
        !vector_is_valid(&outputs[OUTPUT_ROW_COUNT], row)) {
        lks_bytes text = vector_bytes_at(&outputs[OUTPUT_JSON], row);
        return log_bounds_parse(work, entry, (lks_str){(const char *)text.data, text.size}, worker,
                                error);
    }
    int64_t row_count = (int64_t)vector_get(&outputs[OUTPUT_ROW_COUNT], row).integer;
    *statistics_row_count(work->result, entry) = MAX(row_count, COUNT_UNKNOWN);
    for (size_t i = 0; i < work->request.column_count; i++) {
        const vector *typed = &outputs[FIRST_BOUND_OUTPUT + i * OUTPUTS_PER_COLUMN];
        const field *column = typed[BOUND_MIN].field;
        file_bounds *cell = statistics_cell(work->result, entry, i);
        TRY(log_bounds_set(cell, column, false, vector_get(&typed[BOUND_MIN], row), &worker->texts,
                           error));
        TRY(log_bounds_set(cell, column, true, vector_get(&typed[BOUND_MAX], row), &worker->texts,
                           error));
        value nulls = vector_get(&typed[BOUND_NULLS], row);
        cell->has_null_count = nulls.kind != VALUE_NULL;
        cell->null_count = cell->has_null_count ? (int64_t)nulls.integer : 0;
    }
    return LKS_OK;
}

static lks_status read_row(const void *argument, statistics_work *work, size_t row,
                           statistics_worker *worker, lks_error *error)
{
    const statistics_scan *self = argument;
    TRY(fill_entry(self, work, row, worker, error));
    size_t entry = self->first_entry + row;
    value modified = vector_get(&self->rows.columns[OUTPUT_MODIFIED], row);
    int64_t modified_millis = modified.kind == VALUE_INTEGER ? (int64_t)modified.integer : 0;
    return distrust_if_adopted(
        file_set_origin(self->files),
        file_set_at(self->files, statistics_file_index(&work->request, entry)),
        window_holds(self->files->written, modified_millis), work, entry, error);
}

static lks_status read_batches(statistics_scan *self, scan *running, lks_error *error)
{
    const statistics_request *request = &self->work->request;
    for (self->first_entry = 0; self->first_entry < request->file_count;) {
        batch_free(&self->rows);
        TRY(scan_next(running, &self->rows, error));
        size_t count = self->rows.row_count;
        if (count == 0 || count > request->file_count - self->first_entry)
            return store_blame(self->files->source.store, self->parts->path,
                               FAIL(error, LKS_ERROR_CORRUPT, "the checkpoint has changed"), error);
        TRY(statistics_read_each(self->work, count, read_row, self, error));
        self->first_entry += count;
    }
    return LKS_OK;
}

static lks_status run_scan(statistics_scan *self, size_t column_count, lks_error *error)
{
    scan_output *outputs = ARENA_NEW(&self->memory, scan_output, column_count);
    TRY_ALLOC(outputs, error);
    for (size_t i = 0; i < column_count; i++)
        outputs[i].slot = i;
    scan_request request = {.source = self->files->source,
                            .files = self->parts,
                            .file_count = self->part_count,
                            .columns = &(column_set){self->columns.items, .count = column_count},
                            .outputs = outputs,
                            .output_count = column_count,
                            .limit = NO_LIMIT,
                            .watch = &self->uncounted};
    scan *running = NULL;
    TRY(scan_open(&running, &request, error));
    lks_status status = read_batches(self, running, error);
    batch_free(&self->rows);
    scan_close(running);
    return status;
}

static lks_status read_either_form(statistics_scan *self, lks_error *error)
{
    TRY(table_origin_prepare(file_set_origin(self->files), &self->work->request, error));
    TRY(add_columns(self, error));
    TRY(choose_rows(self, error));
    lks_status status = run_scan(self, self->columns.count, error);
    /* The typed form is of no use if a column has been given another type since. */
    if (status == LKS_ERROR_SCHEMA)
        status = run_scan(self, OUTPUT_ROW_COUNT, error);
    /* The log may be cleaned while a table is open. Its files can still be read, unpruned. */
    if (status == LKS_ERROR_NOT_FOUND || status == LKS_ERROR_CHANGED) {
        self->files->has_lost_statistics = true;
        monitor_remark(self->work->request.watch, LKS_STAGE_FILE_STATISTICS,
                       "the checkpoint that held them is gone; refresh the table");
        return LKS_OK;
    }
    return status;
}

lks_status checkpoint_read_statistics(file_set *files, statistics_work *work, lks_error *error)
{
    statistics_scan self = {.files = files, .work = work};
    monitor_init(&self.uncounted);
    self.uncounted.outer = work->request.watch;
    lks_status status = read_either_form(&self, error);
    monitor_destroy(&self.uncounted);
    arena_free(&self.memory);
    return status;
}
