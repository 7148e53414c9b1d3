/* Any table's list of files, as an Arrow stream. */
#include "lakesift/catalog.h"

#include "column/arrow/stream.h"
#include "column/value_text.h"
#include "column/wide.h"
#include "expr/syntax/parser.h"
#include "store/resolve.h"
#include "table/call.h"
#include "table/listed/statistics.h"
#include "table/table.h"
#include "text/utf8.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { FILES_PER_BATCH = 8192, MAX_LISTED_COLUMNS = 128 };
enum { COLUMN_PATH, COLUMN_SIZE, COLUMN_ROWS, COLUMN_DELETED, PLAIN_COLUMNS, MOST_COLUMNS = 9 };
typedef enum { GROUP_MIN, GROUP_MAX, GROUP_NULLS, GROUP_COUNT } bounds_group;
static const char *const GROUPS[GROUP_COUNT] = {"min", "max", "null_count"};

typedef struct file_stream {
    batch_source source;
    arena memory, scratch;
    table_files chosen; /* with a reference to the table */
    size_t position;
    size_t first_group; /* the column of `min`, or the count of columns */
    bool has_partition, has_widened;

    uint64_t *deleted_counts; /* by file */

    /* Of a snapshot that knows its files' bounds. */
    column_set columns;
    bool is_widened[GROUP_MAX + 1][MAX_LISTED_COLUMNS]; /* of the latest row's bounds */
    described_files described;
} file_stream;

static void destroy(batch_source *source)
{
    file_stream *self = CONTAINER_OF(source, file_stream, source);
    lks_table *table = self->chosen.table;
    arena_free(&self->memory);
    arena_free(&self->scratch);
    table_files_release(&self->chosen);
    lks_table_close(table);
    free(self);
}

static lks_status find_columns(file_stream *self, const field *parent, const field **path,
                               size_t depth, lks_error *error)
{
    for (size_t i = 0; i < parent->child_count && self->columns.count < MAX_LISTED_COLUMNS; i++) {
        path[depth] = &parent->children[i];
        column_ref column = {path, depth + 1};
        size_t slot = 0;
        if (path[depth]->type == TYPE_STRUCT && depth + 1 < MAX_SCHEMA_DEPTH)
            TRY(find_columns(self, path[depth], path, depth + 1, error));
        else if (column_has_statistics(&column))
            TRY(column_set_add(&self->columns, column, &self->memory, &slot, error));
    }
    return LKS_OK;
}

/* Gives `mirror` the columns from `*next` on that lie under `parent`, which is at `depth`. */
static lks_status add_mirror(file_stream *self, const field *parent, size_t depth, size_t *next,
                             bounds_group group, field *mirror, lks_error *error)
{
    while (*next < self->columns.count) {
        const column_ref *column = &self->columns.items[*next];
        if (depth > 0 && (column->depth <= depth || column->path[depth - 1] != parent))
            break;
        const field *source = column->path[depth];
        field child = {.name = source->name, .type = TYPE_STRUCT};
        if (depth + 1 < column->depth) {
            TRY(add_mirror(self, source, depth + 1, next, group, &child, error));
        } else {
            child =
                group == GROUP_NULLS ? (field){.name = source->name, .type = TYPE_INT64} : *source;
            ++*next;
        }
        child.nullable = true;
        TRY_PUSH(&self->memory, mirror->children, mirror->child_count, child, error);
    }
    return LKS_OK;
}

/* Writers record the bounds of other types exactly. */
static bool may_be_widened(const column_set *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        type_id type = column_ref_field(&columns->items[i])->type;
        if (type == TYPE_STRING || type == TYPE_TIMESTAMP || type == TYPE_FLOAT64 ||
            type == TYPE_DECIMAL128 || type == TYPE_BINARY)
            return true;
    }
    return false;
}

static lks_status make_schema(file_stream *self, lks_error *error)
{
    static const field BOUND_NAME = {.name = "element", .type = TYPE_STRING};
    field *schema = ARENA_NEW(&self->memory, field, 1 + MOST_COLUMNS);
    TRY_ALLOC(schema, error);
    field *columns = schema + 1;
    columns[COLUMN_PATH] = (field){.name = "path", .type = TYPE_STRING};
    columns[COLUMN_SIZE] = (field){.name = "size", .type = TYPE_INT64, .nullable = true};
    columns[COLUMN_ROWS] = (field){.name = "row_count", .type = TYPE_INT64, .nullable = true};
    columns[COLUMN_DELETED] = (field){.name = "deleted_count", .type = TYPE_INT64};
    size_t count = PLAIN_COLUMNS;

    const field *table = self->chosen.state->schema;
    const field *keys = snapshot_partition_keys(self->chosen.state);
    field partition = {.name = "partition", .type = TYPE_STRUCT};
    for (size_t i = 0; keys && i < keys->child_count; i++) {
        if (keys->children[i].origin == ORIGIN_PARTITION)
            TRY_PUSH(&self->memory, partition.children, partition.child_count, keys->children[i],
                     error);
    }
    if ((self->has_partition = partition.child_count > 0))
        columns[count++] = partition;
    if ((self->has_widened = may_be_widened(&self->columns)))
        columns[count++] = (field){.name = "widened",
                                   .type = TYPE_LIST,
                                   .children = (field *)&BOUND_NAME,
                                   .child_count = 1};
    self->first_group = count;
    for (bounds_group group = 0; group < GROUP_COUNT && self->columns.count > 0; group++) {
        columns[count] = (field){.name = GROUPS[group], .type = TYPE_STRUCT};
        TRY(add_mirror(self, table, 0, &(size_t){0}, group, &columns[count++], error));
    }
    *schema = (field){.name = "", .type = TYPE_STRUCT, .children = columns, .child_count = count};
    self->source.schema = schema;
    return LKS_OK;
}

static lks_status describe_files(file_stream *self, const table_request *request, lks_error *error)
{
    snapshot *state = self->chosen.state;
    file_choice choice;
    const field *path[MAX_SCHEMA_DEPTH];
    TRY(file_choice_bind(self->chosen.table, state, request, &self->memory, &choice, error));
    TRY(find_columns(self, state->schema, path, 0, error));
    TRY(state->operations->describe_files(state, &choice, &self->columns, &self->memory,
                                          &self->described, error));
    self->chosen.files = self->described.files;
    return LKS_OK;
}

typedef struct deletion_tally {
    file_stream *stream;
    monitor *watch;
} deletion_tally;

static lks_status count_deleted(void *argument, size_t index, size_t worker, lks_error *error)
{
    (void)worker;
    const deletion_tally *tally = argument;
    const table_files *chosen = &tally->stream->chosen;
    const scan_file *file = &chosen->files.items[index];
    return scan_file_deleted_count(file, tally->watch, &tally->stream->deleted_counts[index],
                                   error);
}

static lks_status count_all_deleted(file_stream *self, monitor *watch, lks_error *error)
{
    const file_source *source = &self->chosen.state->source;
    const file_list *files = &self->chosen.files;
    TRY_ALLOC(self->deleted_counts = ARENA_NEW(&self->memory, uint64_t, files->count), error);
    bool must_read = false;
    for (size_t i = 0; i < files->count; i++) {
        self->deleted_counts[i] = files->items[i].deleted ? files->items[i].deleted->count : 0;
        must_read |= self->deleted_counts[i] == DELETIONS_UNCOUNTED;
    }
    return parallel_for(source->context->threads, must_read ? files->count : 0, scan_width(source),
                        count_deleted, &(deletion_tally){self, watch}, watch, error);
}

static lks_status plan(file_stream *self, const char *where, monitor *watch, lks_error *error)
{
    lks_table *table = self->chosen.table;
    table_request request = {.clock = query_clock_now(table->zone), .watch = watch};
    if (where)
        TRY(filter_parse(where, NULL, &self->memory, &request.filter, error));
    TRY(table_snapshot(table, watch, &self->chosen.state, error));
    if (self->chosen.state->operations->describe_files) {
        TRY(describe_files(self, &request, error));
    } else {
        table_files_release(&self->chosen);
        lks_status status =
            table_choose_files(table, &request, &self->memory, &self->chosen, error);
        self->chosen.table = table;
        TRY(status);
    }
    TRY(count_all_deleted(self, watch, error));
    return make_schema(self, error);
}

static const char *public_path(file_stream *self, const char *path)
{
    const char *root = self->chosen.state->root;
    size_t size = root ? strlen(root) : 0;
    if (root && strncmp(path, root, size) == 0) {
        if (size == 0 || root[size - 1] == '/')
            return path + size;
        if (path[size] == '/')
            return path + size + 1;
    }
    const lks_store *store = self->chosen.state->source.store;
    return store->traits.is_named_by_uri ? store_public_uri(store, path, &self->scratch) : path;
}

static lks_status append_count(vector *values, int64_t count, lks_error *error)
{
    value scalar = {.kind = count < 0 ? VALUE_NULL : VALUE_INTEGER, .integer = count};
    return vector_append_repeated(values, &scalar, 1, error);
}

/* An open-ended maximum is not UTF-8. The least string above all that it allows takes its place. */
static lks_status close_maximum(value *max, arena *memory, lks_error *error)
{
    size_t size = max->bytes.size - 1, last = size;
    while (last > 0 && utf8_continues(max->bytes.data[--last]))
        ;
    utf8proc_int32_t letter = -1;
    utf8proc_iterate(max->bytes.data + last, (utf8proc_ssize_t)(size - last), &letter);
    if (letter < 0 || !utf8proc_codepoint_valid(letter + 1)) {
        *max = (value){0};
        return LKS_OK;
    }
    uint8_t *text = arena_array(memory, last + 4, 1);
    TRY_ALLOC(text, error);
    memcpy(text, max->bytes.data, last);
    max->bytes = (lks_bytes){text, last + (size_t)utf8proc_encode_char(letter + 1, text + last)};
    return LKS_OK;
}

/* A bound that was widened may have left its type's range. */
static bool fits(const vector *values, const value *bound)
{
    const field *column = values->field;
    if (column->type == TYPE_STRING && bound->kind == VALUE_BYTES)
        return values->kernels->is_utf8(bound->bytes.data, bound->bytes.size);
    if (bound->kind != VALUE_INTEGER)
        return true;
    value lowest, highest;
    value_limits(column, &lowest, &highest);
    return bound->integer >= lowest.integer && bound->integer <= highest.integer &&
           (column->type != TYPE_DECIMAL128 ||
            wide_fits_digits(wide_from(bound->integer), column->precision));
}

static lks_status append_bound(file_stream *self, bounds_group group, size_t column, vector *values,
                               lks_error *error)
{
    const field *type = column_ref_field(&self->columns.items[column]);
    const scan_file *file = &self->chosen.files.items[self->position];
    const file_bounds *cell =
        self->described.cell_of(self->described.argument, self->position, column);
    bounds known = file_bounds_expand(cell, type, file->row_count, file->deleted);
    if (group == GROUP_NULLS)
        return append_count(values, known.no_nulls ? 0 : known.null_count, error);
    value bound = group == GROUP_MIN ? known.min : known.max;
    bool is_open_ended = type->type == TYPE_STRING && bound.kind == VALUE_BYTES &&
                         bound.bytes.size > 0 &&
                         bound.bytes.data[bound.bytes.size - 1] == OPEN_ENDED;
    if (is_open_ended)
        TRY(close_maximum(&bound, &self->scratch, error));
    if (!fits(values, &bound))
        bound.kind = VALUE_NULL;
    self->is_widened[group][column] =
        bound.kind != VALUE_NULL && (is_open_ended || cell->is_widened[group == GROUP_MAX]);
    return vector_append_repeated(values, &bound, 1, error);
}

static lks_status append_bounds(file_stream *self, bounds_group group, size_t *next, vector *mirror,
                                lks_error *error)
{
    for (size_t i = 0; i < mirror->field->child_count; i++) {
        vector *child = &mirror->children[i];
        if (child->field->type == TYPE_STRUCT)
            TRY(append_bounds(self, group, next, child, error));
        else
            TRY(append_bound(self, group, (*next)++, child, error));
    }
    return vector_commit(mirror, 1, NULL, 0, error);
}

static lks_status append_bound_name(file_stream *self, bounds_group group, const column_ref *column,
                                    vector *names, lks_error *error)
{
    const char *name = GROUPS[group];
    for (size_t i = 0; i < column->depth; i++)
        TRY_ALLOC(name = arena_format(&self->scratch, "%s.%s", name, column->path[i]->name), error);
    value text = {.kind = VALUE_BYTES, .bytes = {(const uint8_t *)name, strlen(name)}};
    return vector_append_repeated(names, &text, 1, error);
}

static lks_status append_widened(file_stream *self, vector *lists, lks_error *error)
{
    for (bounds_group group = GROUP_MIN; group <= GROUP_MAX; group++) {
        for (size_t i = 0; i < self->columns.count; i++) {
            if (self->is_widened[group][i])
                TRY(append_bound_name(self, group, &self->columns.items[i], lists->children,
                                      error));
        }
    }
    TRY(vector_reserve(lists, 1, error));
    vector_offsets(lists)[lists->length + 1] = (int32_t)lists->children->length;
    return vector_commit(lists, 1, NULL, 0, error);
}

static lks_status append_partition(const scan_file *file, vector *partition, lks_error *error)
{
    for (size_t i = 0; i < partition->field->child_count; i++) {
        vector *child = &partition->children[i];
        TRY(vector_append_repeated(child, &file->partition_values[child->field->partition_index], 1,
                                   error));
    }
    return vector_commit(partition, 1, NULL, 0, error);
}

static lks_status append_file(file_stream *self, batch *rows, lks_error *error)
{
    arena_reset(&self->scratch);
    scan_file file = self->chosen.files.items[self->position];
    const char *path = public_path(self, file.path);
    TRY_ALLOC(path, error);
    value text = {.kind = VALUE_BYTES, .bytes = {(const uint8_t *)path, strlen(path)}};
    vector *columns = rows->columns;
    TRY(vector_append_repeated(&columns[COLUMN_PATH], &text, 1, error));
    TRY(append_count(&columns[COLUMN_SIZE], file.size ? (int64_t)file.size : COUNT_UNKNOWN, error));
    TRY(append_count(&columns[COLUMN_ROWS], file.row_count, error));
    TRY(append_count(&columns[COLUMN_DELETED], (int64_t)self->deleted_counts[self->position],
                     error));
    if (self->has_partition)
        TRY(append_partition(&file, &columns[PLAIN_COLUMNS], error));
    for (size_t i = self->first_group; i < rows->column_count; i++)
        TRY(append_bounds(self, (bounds_group)(i - self->first_group), &(size_t){0}, &columns[i],
                          error));
    return self->has_widened ? append_widened(self, &columns[self->first_group - 1], error)
                             : LKS_OK;
}

static lks_status next_batch(batch_source *source, batch *rows, lks_error *error)
{
    file_stream *self = CONTAINER_OF(source, file_stream, source);
    TRY(batch_init(rows, source->schema->children, source->schema->child_count,
                   self->chosen.state->source.context, error));
    for (; self->position < self->chosen.files.count && rows->row_count < FILES_PER_BATCH;
         self->position++, rows->row_count++)
        TRY(append_file(self, rows, error));
    return LKS_OK;
}

lks_status lks_table_files_with(lks_table *table, const lks_inspect_options *options,
                                struct ArrowArrayStream *stream, lks_error *error)
{
    TRY_GIVEN(stream, error);
    stream->release = NULL;
    TRY_GIVEN(table, error);
    TRY(CHECK_RESERVED(lks_inspect_options, options, error));
    lks_inspect_options given = options ? *options : (lks_inspect_options){0};
    context_enter(table->source.context);
    file_stream *self = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    self->source = (batch_source){.next = next_batch, .destroy = destroy};
    self->chosen.table = table_retain(table);
    table_call call;
    monitor *watch = table_call_begin(&call, table, &given);
    lks_status status = table_call_end(&call, plan(self, given.where, watch, error), error);
    if (status == LKS_OK)
        arrow_stream_open(stream, &self->source);
    else
        destroy(&self->source);
    return status;
}

lks_status lks_table_files(lks_table *table, const char *where, struct ArrowArrayStream *stream,
                           lks_error *error)
{
    return lks_table_files_with(table, &(lks_inspect_options){.where = where}, stream, error);
}
