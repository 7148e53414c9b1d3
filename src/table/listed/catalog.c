/* A snapshot made from the caller's list of files. */
#include "lakesift/catalog.h"

#include "column/arrow/import.h"
#include "column/cast.h"
#include "store/resolve.h"
#include "table/listed/listed.h"
#include "table/listed/path.h"
#include "table/table.h"

static lks_status refresh(snapshot *self, monitor *watch, snapshot **result, lks_error *error)
{
    (void)watch;
    (void)error;
    shared_retain(&self->head);
    *result = self;
    return LKS_OK;
}

static const snapshot_operations OPERATIONS = {.choose_files = listed_choose_files,
                                               .describe_files = listed_describe_files,
                                               .refresh = refresh};

/* Accepts NULL. */
static const vector *child_named(const vector *parent, const char *name)
{
    const field *child = NULL;
    if (!parent || parent->field->type != TYPE_STRUCT ||
        field_find_child(parent->field, name, &child, NULL) != LKS_OK || !child)
        return NULL;
    return &parent->children[child - parent->field->children];
}

/* Null if the list has no such value, or it does not convert to `type`. */
static value value_as(const vector *values, size_t row, const field *type)
{
    value result = {0};
    if (!values || type_is_nested(values->field->type) || !vector_is_valid(values, row) ||
        !cast_is_possible(values->field, type))
        return result;
    value given = vector_get(values, row);
    return value_cast(&given, values->field, type, &result) ? result : (value){0};
}

static int64_t count_at(const vector *values, size_t row)
{
    value count = value_as(values, row, &(field){.type = TYPE_INT64});
    return count.kind == VALUE_INTEGER && count.integer >= 0 ? (int64_t)count.integer
                                                             : COUNT_UNKNOWN;
}

/* The vectors from a group, such as `min`, down to a column's own. */
typedef struct nested_column {
    const vector *levels[MAX_SCHEMA_DEPTH + 1];
    size_t depth;
} nested_column;

static void find_bounds(const vector *list, const char *group, const column_ref *column,
                        nested_column *found)
{
    found->levels[0] = child_named(list, group);
    for (size_t level = 0; level < column->depth; level++)
        found->levels[level + 1] = child_named(found->levels[level], column->path[level]->name);
    found->depth = column->depth;
}

/* The column's own vector, or NULL if it or a struct above it is absent from this row. */
static const vector *leaf_at(const nested_column *column, size_t row)
{
    for (size_t level = 0; level <= column->depth; level++) {
        if (!column->levels[level] || !vector_is_valid(column->levels[level], row))
            return NULL;
    }
    return column->levels[column->depth];
}

static lks_status read_column(const file_set *files, statistics_work *work, size_t index,
                              lks_error *error)
{
    const column_ref *column = &work->request.columns[index];
    const field *type = column_ref_field(column);
    nested_column min, max, nulls;
    find_bounds(&files->rows, "min", column, &min);
    find_bounds(&files->rows, "max", column, &max);
    find_bounds(&files->rows, "null_count", column, &nulls);
    for (size_t place = 0; place < work->request.file_count; place++) {
        size_t row = statistics_file_index(&work->request, place);
        file_bounds *cell = statistics_cell(work->result, place, index);
        TRY(file_bounds_set(cell, false, value_as(leaf_at(&min, row), row, type),
                            &work->workers->texts, error));
        TRY(file_bounds_set(cell, true, value_as(leaf_at(&max, row), row, type),
                            &work->workers->texts, error));
        cell->null_count = count_at(leaf_at(&nulls, row), row);
        cell->has_null_count = cell->null_count != COUNT_UNKNOWN;
    }
    return LKS_OK;
}

static lks_status read_statistics(file_set *files, statistics_work *work, lks_error *error)
{
    const vector *counts = child_named(&files->rows, "row_count");
    for (size_t place = 0; place < work->request.file_count; place++)
        *statistics_row_count(work->result, place) =
            count_at(counts, statistics_file_index(&work->request, place));
    for (size_t i = 0; i < work->request.column_count; i++)
        TRY(read_column(files, work, i, error));
    return LKS_OK;
}

static lks_status fail_stream(struct ArrowArrayStream *stream, lks_error *error)
{
    const char *cause = stream->get_last_error(stream);
    return FAIL(error, LKS_ERROR_IO, "it cannot be read: %s", cause ? cause : "no cause given");
}

static lks_status check_column(const field *column, lks_error *error)
{
    static const char *const COUNTS[] = {"size", "row_count", "deleted_count"};
    static const char *const GROUPS[] = {"partition", "min", "max", "null_count"};
    const char *wanted = NULL;
    bool is_integer = type_is_signed(column->type) || type_is_unsigned(column->type);
    if (names_match_any_case(column->name, "path") && column->type != TYPE_STRING)
        wanted = "a string";
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++)
        wanted =
            names_match_any_case(column->name, COUNTS[i]) && !is_integer ? "an integer" : wanted;
    for (size_t i = 0; i < COUNT_OF(GROUPS); i++) {
        if (names_match_any_case(column->name, GROUPS[i]) && column->type != TYPE_STRUCT)
            wanted = "a struct";
    }
    if (wanted && column->type != TYPE_NULL)
        return FAIL(error, LKS_ERROR_ARGUMENT, "column \"%s\" must be %s, not %s", column->name,
                    wanted, field_type_name(column).text);
    return LKS_OK;
}

static lks_status import_schema(struct ArrowArrayStream *stream, arena *memory, field *columns,
                                arrow_layout *layout, lks_error *error)
{
    struct ArrowSchema schema = {0};
    if (stream->get_schema(stream, &schema) != 0)
        return fail_stream(stream, error);
    lks_status status = arrow_import_schema(&schema, memory, columns, layout, error);
    schema.release(&schema);
    TRY(status);
    for (size_t i = 0; i < columns->child_count; i++)
        TRY(check_column(&columns->children[i], error));
    return LKS_OK;
}

static lks_status import_list(struct ArrowArrayStream *stream, file_set *files, lks_error *error)
{
    field *columns = ARENA_NEW(&files->memory, field, 1);
    TRY_ALLOC(columns, error);
    arrow_layout layout;
    TRY(import_schema(stream, &files->memory, columns, &layout, error));
    TRY(vector_init(&files->rows, columns, files->source.context, error));
    for (;;) {
        struct ArrowArray array = {0};
        if (stream->get_next(stream, &array) != 0)
            return fail_stream(stream, error);
        if (!array.release)
            return LKS_OK;
        lks_status status = arrow_import_check(columns, &layout, &array, error);
        if (status == LKS_OK)
            status = arrow_import_append(
                &files->rows, (arrow_slice){&layout, &array, 0, (size_t)array.length}, error);
        array.release(&array);
        TRY(status);
    }
}

static bool has_child(const field *parent, const char *name)
{
    for (size_t i = 0; parent && i < parent->child_count; i++) {
        if (names_match_any_case(parent->children[i].name, name))
            return true;
    }
    return false;
}

/* The declared data columns, if any, and then the partition columns. */
static lks_status make_schema(listed_snapshot *self, const field *declared, const field *partitions,
                              lks_error *error)
{
    size_t data_count = declared ? declared->child_count : 0;
    self->partition_count = partitions ? partitions->child_count : 0;
    field *schema = ARENA_NEW(&self->memory, field, 1 + data_count + self->partition_count);
    TRY_ALLOC(schema, error);
    *schema = (field){.name = "", .type = TYPE_STRUCT, .children = schema + 1};
    for (size_t i = 0; i < data_count; i++) {
        if (!has_child(partitions, declared->children[i].name))
            schema->children[schema->child_count++] = declared->children[i];
    }
    for (size_t i = 0; i < self->partition_count; i++) {
        field column = partitions->children[i];
        if (type_is_nested(column.type))
            return FAIL(error, LKS_ERROR_ARGUMENT, "partition column \"%s\" is nested",
                        column.name);
        column.nullable = true;
        column.origin = ORIGIN_PARTITION;
        column.partition_index = i;
        schema->children[schema->child_count++] = column;
    }
    self->state.schema = schema;
    self->state.schema_is_complete = declared != NULL;
    return LKS_OK;
}

static void add_to_key(text_builder *key, const value *scalar)
{
    text_add(key, &scalar->kind, sizeof scalar->kind);
    if (scalar->kind == VALUE_BYTES) {
        text_add(key, &scalar->bytes.size, sizeof scalar->bytes.size);
        text_add(key, scalar->bytes.data, scalar->bytes.size);
    } else if (scalar->kind == VALUE_WIDE) {
        text_add(key, &scalar->wide, sizeof scalar->wide);
    } else if (scalar->kind == VALUE_REAL) {
        text_add(key, &scalar->real, sizeof scalar->real);
    } else if (scalar->kind == VALUE_INTEGER) {
        text_add(key, &scalar->integer, sizeof scalar->integer);
    }
}

typedef struct catalog_reader {
    listed_snapshot *table;
    file_set *files;
    const vector *paths, *sizes, *deleted_counts, *partitions;
    text_builder key;
    value *values;
    size_t value_count;
} catalog_reader;

static value partition_value(const catalog_reader *self, size_t column, size_t row)
{
    if (!vector_is_valid(self->partitions, row))
        return (value){0};
    return vector_get(&self->partitions->children[column], row);
}

static lks_status add_with_partition(catalog_reader *self, listed_file file, size_t row,
                                     lks_error *error)
{
    size_t width = self->table->partition_count, known = self->files->partitions.count;
    self->key.size = 0;
    for (size_t i = 0; i < width; i++) {
        value scalar = partition_value(self, i, row);
        add_to_key(&self->key, &scalar);
    }
    if (self->key.failed)
        return FAIL_MEMORY(error);
    TRY(file_set_add(self->files, file, (lks_str){self->key.data, self->key.size}, error));
    for (size_t i = 0; i < width && self->files->partitions.count > known; i++)
        TRY_PUSH(&self->table->memory, self->values, self->value_count,
                 partition_value(self, i, row), error);
    return LKS_OK;
}

static lks_status add_file(catalog_reader *self, size_t row, lks_error *error)
{
    value path = vector_get(self->paths, row);
    if (path.kind == VALUE_NULL || path.bytes.size == 0)
        return FAIL(error, LKS_ERROR_ARGUMENT, "it has no path");
    if (count_at(self->deleted_counts, row) > 0)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "its file has deleted rows, and a list cannot say which they are");
    int64_t size = count_at(self->sizes, row);
    listed_file file = {.size = (uint64_t)MAX(size, 0)};
    TRY(path_resolve(self->files->source.store, self->table->state.root,
                     (lks_str){(const char *)path.bytes.data, path.bytes.size}, URI_AS_TYPED,
                     &self->files->memory, &file.path, error));
    return add_with_partition(self, file, row, error);
}

static lks_status read_list(catalog_reader *self, const field *declared, lks_error *error)
{
    const vector *list = &self->files->rows;
    self->paths = child_named(list, "path");
    self->sizes = child_named(list, "size");
    self->deleted_counts = child_named(list, "deleted_count");
    self->partitions = child_named(list, "partition");
    if (!self->paths)
        return FAIL(error, LKS_ERROR_ARGUMENT, "it has no column \"path\"");
    TRY(make_schema(self->table, declared, self->partitions ? self->partitions->field : NULL,
                    error));
    for (size_t row = 0; row < list->length; row++)
        TRY(error_prefix(error, add_file(self, row, error), "row %zu", row));
    self->table->layers[LAYER_BASE].partition_values =
        self->values ? self->values : ARENA_NEW(&self->table->memory, value, 0);
    TRY_ALLOC(self->table->layers[LAYER_BASE].partition_values, error);
    return file_set_charge(self->files, error);
}

static lks_status fill(listed_snapshot *self, const lks_table *table,
                       struct ArrowArrayStream *stream, lks_error *error)
{
    TRY(file_set_new(&self->layers[LAYER_BASE].files, &table->source, error));
    catalog_reader reader = {.table = self, .files = self->layers[LAYER_BASE].files};
    reader.files->read_statistics = read_statistics;
    TRY(import_list(stream, reader.files, error));
    lks_status status = read_list(&reader, table->declared_schema, error);
    text_free(&reader.key);
    return status;
}

static lks_status open_snapshot(lks_table *table, void *stream, monitor *watch, snapshot **result,
                                lks_error *error)
{
    (void)watch;
    if (table_names_a_version(table))
        return FAIL(error, LKS_ERROR_ARGUMENT, "a list of files has no versions");
    listed_snapshot *self =
        listed_snapshot_new(sizeof *self, &OPERATIONS, &table->source, table->path);
    TRY_ALLOC(self, error);
    store_revalidate_versions(table->source.store, NULL);
    lks_status status = fill(self, table, stream, error);
    if (status == LKS_OK)
        *result = &self->state;
    else
        shared_release(&self->state.head);
    return error_prefix(error, status, "the list of files");
}

lks_status lks_table_open_catalog(lks_table **table, const char *uri,
                                  struct ArrowArrayStream *files, const lks_table_options *options,
                                  lks_error *error)
{
    if (!table && files && files->release)
        files->release(files);
    TRY_GIVEN(table, error);
    *table = NULL;
    if (!files || !files->release)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the list of files is missing or released");
    lks_status status = table_open_with(table, uri, options, open_snapshot, files, error);
    files->release(files);
    return status;
}
