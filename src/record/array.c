#include "record/array.h"

#include "query/query.h"
#include "record/source.h"

#include <stdlib.h>

/* The rows that one thread converts at a time. */
enum { SLICE_ROWS = 8192 };

enum { LARGEST_GROWTH = 64 };

#define WORTH_TAKING (64 * KIB)

/* Strings that a batch has given up. The entry lies in the array's contents. */
typedef struct taken_buffer {
    buffer bytes;
    struct taken_buffer *earlier;
} taken_buffer;

/* Lies just before the rows. */
typedef struct array_header {
    _Alignas(16) size_t size; /* of the whole block */
    const lks_c_type *type;
    arena types;
    region contents;
    taken_buffer *taken;
} array_header;

static uint8_t *rows_of(array_header *header)
{
    return (uint8_t *)(header + 1);
}

lks_status array_reserve(array_builder *array, size_t rows, lks_error *error)
{
    if (rows <= array->capacity)
        return LKS_OK;
    size_t size;
    if (MUL_OVERFLOWS(rows, array->root->size, &size) ||
        ADD_OVERFLOWS(size, sizeof(array_header), &size))
        return FAIL_MEMORY(error);
    array_header *header = block_allocate(size);
    TRY_ALLOC(header, error);
    header->size = size;
    if (array->header) {
        memcpy(rows_of(header), rows_of(array->header), array->count * array->root->size);
        block_free(array->header, array->header->size);
    }
    array->header = header;
    array->capacity = rows;
    return LKS_OK;
}

/* Whether a member's views can point at a column's bytes as they are. */
static bool is_plain_view(const binding *member)
{
    lks_c_kind kind = (member->kind == LKS_C_OPTIONAL ? member->children : member)->kind;
    return (kind == LKS_C_STR && member->column->type == TYPE_STRING) ||
           (kind == LKS_C_BYTES && type_is_variable(member->column->type));
}

/* Rows share one copy of a dictionary of strings, if they outnumber its entries. */
static lks_status keep_dictionary(const vector *values, region *memory, const uint8_t **kept,
                                  lks_error *error)
{
    const vector *entries = &values->dictionary->entries;
    if (entries->length > values->length)
        return LKS_OK;
    size_t size = (size_t)vector_offsets(entries)[entries->length];
    uint8_t *copy = region_take(memory, 1, size);
    TRY_ALLOC(copy, error);
    *kept = size > 0 ? memcpy(copy, entries->bytes.data, size) : copy;
    return LKS_OK;
}

/* Takes over a vector's bytes, if they are many, and leaves it borrowing them. */
static lks_status take_bytes(array_builder *array, vector *values, const uint8_t **kept,
                             lks_error *error)
{
    size_t size = (size_t)vector_offsets(values)[values->length];
    if (size < WORTH_TAKING || !values->bytes.pool)
        return LKS_OK;
    taken_buffer *taken = region_take(&array->readers->memory, 1, sizeof *taken);
    TRY_ALLOC(taken, error);
    buffer_shrink(&values->bytes, size);
    *taken = (taken_buffer){values->bytes, array->taken};
    array->taken = taken;
    values->bytes.pool = NULL;
    *kept = values->bytes.data;
    return LKS_OK;
}

static lks_status keep_bytes(array_builder *array, const batch *rows, const uint8_t **kept,
                             lks_error *error)
{
    for (size_t i = 0; i < array->root->child_count; i++) {
        const binding *member = &array->root->children[i];
        size_t index = member->column_index;
        if (!is_plain_view(member))
            continue;
        if (rows->columns[index].dictionary)
            TRY(keep_dictionary(&rows->columns[index], &array->readers->memory, &kept[index],
                                error));
        else if (array->takes_buffers)
            TRY(take_bytes(array, &rows->columns[index], &kept[index], error));
    }
    return LKS_OK;
}

static void free_taken(taken_buffer *taken)
{
    for (; taken; taken = taken->earlier)
        buffer_free(&taken->bytes);
}

typedef struct slicing {
    array_builder *array;
    const batch *rows;
    const uint8_t *const *kept_bytes;
} slicing;

static lks_status convert_slice(void *argument, size_t index, size_t worker, lks_error *error)
{
    const slicing *work = argument;
    array_builder *array = work->array;
    struct_reader *reader = &array->readers[worker];
    reader->copies = true;
    reader->kept_bytes = work->kept_bytes;
    size_t first = index * SLICE_ROWS;
    return structs_read(reader, array->root, work->rows, first,
                        MIN(work->rows->row_count - first, (size_t)SLICE_ROWS),
                        rows_of(array->header) + (array->count + first) * array->root->size, error);
}

lks_status array_append(array_builder *array, const batch *rows, lks_error *error)
{
    size_t width = array->context->thread_count;
    if (!array->readers)
        TRY_ALLOC(array->readers = calloc(width, sizeof *array->readers), error);
    TRY(array_reserve(array, array->count + rows->row_count, error));
    const uint8_t **kept = (const uint8_t **)calloc(rows->column_count, sizeof *kept);
    TRY_ALLOC(kept, error);
    lks_status status = keep_bytes(array, rows, kept, error);
    if (status == LKS_OK)
        status = parallel_for(array->context->threads, divide_up(rows->row_count, SLICE_ROWS),
                              width, convert_slice, &(slicing){array, rows, kept}, NULL, error);
    free((void *)kept);
    array->count += rows->row_count;
    return status;
}

void *array_finish(array_builder *array, const lks_c_type *type, arena *memory)
{
    if (array->count == 0)
        return NULL;
    array_header *header = array->header;
    array->header = NULL;
    header->type = type;
    header->taken = array->taken;
    array->taken = NULL;
    arena_absorb(&header->types, memory);
    for (size_t i = 0; i < array->context->thread_count; i++)
        region_absorb(&header->contents, &array->readers[i].memory);
    return rows_of(header);
}

void array_builder_free(array_builder *array)
{
    free_taken(array->taken);
    for (size_t i = 0; array->readers && i < array->context->thread_count; i++)
        struct_reader_free(&array->readers[i]);
    free(array->readers);
    if (array->header)
        block_free(array->header, array->header->size);
}

void lks_array_free(void *array)
{
    if (!array)
        return;
    array_header *header = (array_header *)array - 1;
    free_taken(header->taken);
    arena_free(&header->types);
    region_free(&header->contents);
    block_free(header, header->size);
}

const lks_c_type *lks_array_type(const void *array)
{
    return array ? ((const array_header *)array - 1)->type : NULL;
}

/* Growing means copying, while pages that are never touched cost nothing. So an array that outgrows
 * its first batch asks for all that the scan's progress suggests, and settles for less. */
static void make_room(array_builder *array, size_t rows, monitor *watch)
{
    if (array->count == 0 || rows <= array->capacity)
        return;
    lks_stats stats;
    monitor_read(watch, &stats);
    double share = (double)MAX(stats.work_done, 1) / (double)MAX(stats.work_total, 1);
    double likely = 1.25 * (double)stats.rows_matched / share;
    size_t wanted = MAX((size_t)MIN(likely, (double)rows * LARGEST_GROWTH), 2 * rows);
    while (wanted > rows && array_reserve(array, wanted, NULL) != LKS_OK)
        wanted = rows + (wanted - rows) / 4;
}

static lks_status append_all(bound_run *source, array_builder *array, lks_error *error)
{
    batch rows = {0};
    lks_status status = bound_run_next(source, &rows, error);
    while (status == LKS_OK && rows.row_count > 0) {
        make_room(array, array->count + rows.row_count, query_run_monitor(source->run));
        status = bound_run_blame(source, array_append(array, &rows, error), error);
        if (status == LKS_OK)
            status = bound_run_next(source, &rows, error);
    }
    batch_free(&rows);
    return status;
}

static lks_status collect_run(lks_query *query, run_options run, void **result,
                              const lks_c_type *type, size_t *count,
                              const lks_read_options *options, lks_error *error)
{
    bound_run source;
    lks_status status = bound_run_open(&source, query, type, options, run, error);
    array_builder array = {.root = &source.root, .context = source.context, .takes_buffers = true};
    if (status == LKS_OK)
        status = append_all(&source, &array, error);
    *result = status == LKS_OK ? array_finish(&array, source.type, &source.memory) : NULL;
    *count = *result ? array.count : 0;
    array_builder_free(&array);
    bound_run_close(&source);
    return status;
}

/* How many of the table's first rows settle the result, or NO_LIMIT if it may depend on any. */
static uint64_t rows_that_suffice(const query_spec *spec, lks_pick pick)
{
    if (pick > LKS_PICK_FIRST_OR_NONE || spec->select.count || spec->group_by.count ||
        spec->having.count || spec->order_by.count || spec->distinct)
        return NO_LIMIT;
    return pick ? MIN(spec->limit, 1) : spec->limit;
}

/* Given a type, the rows do not depend on the schemas of later files. So a few rows are sought in
 * the first file, before the footers of all the others are read. */
static lks_status collect(lks_query *query, lks_pick pick, void **result, const lks_c_type *type,
                          size_t *count, const lks_read_options *options, lks_error *error)
{
    run_options run = {.pick = pick};
    bool left_files_out = false;
    uint64_t enough = query ? rows_that_suffice(&query->spec, pick) : NO_LIMIT;
    if (type && enough != NO_LIMIT &&
        !(options && (options->has_row_group || options->by_position)))
        run.left_files_out = &left_files_out;
    lks_status status = collect_run(query, run, result, type, count, options, error);
    bool may_change = status == LKS_OK
                          ? *count < enough
                          : status == LKS_ERROR_NOT_FOUND || status == LKS_ERROR_SCHEMA ||
                                status == LKS_ERROR_QUERY;
    if (!left_files_out || !may_change)
        return status;
    lks_array_free(*result);
    return collect_run(query, (run_options){.pick = pick}, result, type, count, options, error);
}

lks_status lks_query_array_with(lks_query *query, void **array, const lks_c_type *type,
                                size_t *count, const lks_read_options *options, lks_error *error)
{
    TRY_GIVEN(array, error);
    TRY_GIVEN(count, error);
    return collect(query, 0, array, type, count, options, error);
}

lks_status lks_query_array(lks_query *query, void **array, const lks_c_type *type, size_t *count,
                           lks_error *error)
{
    TRY_GIVEN(array, error);
    TRY_GIVEN(count, error);
    return collect(query, 0, array, type, count, NULL, error);
}

lks_status lks_query_pick_row(lks_query *query, lks_pick pick, void **row, const lks_c_type *type,
                              const lks_read_options *options, lks_error *error)
{
    TRY_GIVEN(row, error);
    size_t count;
    *row = NULL;
    if (pick < LKS_PICK_FIRST || pick > LKS_PICK_SINGLE_OR_NONE)
        return FAIL(error, LKS_ERROR_ARGUMENT, "%d is not an lks_pick", (int)pick);
    return collect(query, pick, row, type, &count, options, error);
}
