/* The cursor over structs. Rows are converted just before the caller looks at them, so they never
 * leave the cache, and their strings are views into the batch. */
#include "record/source.h"

#include <stdlib.h>

#define LENT_BYTES (16 * KIB)

struct lks_rows {
    /* Rows that are converted for lks_rows_next, but not yet lent. */
    const uint8_t *next, *end;
    size_t row_size;
    uint8_t *lent;
    size_t lent_capacity;

    bound_run source;
    batch rows;
    size_t position; /* of the first row of `rows` that is not converted */
    bool is_at_end;
    struct_reader reader;
    lks_error failure;
};

static lks_status open_cursor(lks_rows *cursor, lks_query *query, const lks_c_type *type,
                              const lks_read_options *options, lks_error *error)
{
    TRY(bound_run_open(&cursor->source, query, type, options, (run_options){0}, error));
    cursor->row_size = cursor->source.root.size;
    cursor->lent_capacity = MAX(LENT_BYTES / cursor->row_size, 16);
    return LKS_OK;
}

lks_status lks_query_rows_with(lks_query *query, lks_rows **rows, const lks_c_type *type,
                               const lks_read_options *options, lks_error *error)
{
    TRY_GIVEN(rows, error);
    TRY_ALLOC(*rows = calloc(1, sizeof **rows), error);
    lks_status status = open_cursor(*rows, query, type, options, error);
    if (status != LKS_OK) {
        (*rows)->failure.status = status;
        status = lks_rows_close(*rows, NULL);
        *rows = NULL;
    }
    return status;
}

lks_status lks_query_rows(lks_query *query, lks_rows **rows, const lks_mapping *mapping,
                          lks_error *error)
{
    return lks_query_rows_with(query, rows, mapping, NULL, error);
}

lks_status lks_query_column(lks_query *query, lks_rows **rows, const char *column,
                            const lks_c_type *type, lks_error *error)
{
    TRY_GIVEN(rows, error);
    *rows = NULL;
    TRY_GIVEN(column, error);
    return lks_query_rows_with(query, rows, type, &(lks_read_options){.column = column}, error);
}

lks_status lks_query_column_at(lks_query *query, lks_rows **rows, size_t position,
                               const lks_c_type *type, lks_error *error)
{
    lks_read_options options = {.column = "", .first_column = position, .by_position = true};
    return lks_query_rows_with(query, rows, type, &options, error);
}

const lks_c_type *lks_rows_type(const lks_rows *rows)
{
    return rows ? rows->source.type : NULL;
}

/* Moves on to a batch that has rows left, unless there is none. */
static lks_status find_rows(lks_rows *cursor, size_t *left)
{
    if (cursor->position == cursor->rows.row_count && !cursor->is_at_end) {
        cursor->position = 0;
        TRY(bound_run_next(&cursor->source, &cursor->rows, &cursor->failure));
        cursor->is_at_end = cursor->rows.row_count == 0;
    }
    *left = cursor->rows.row_count - cursor->position;
    return LKS_OK;
}

static lks_status convert_rows(lks_rows *cursor, void *structs, size_t count)
{
    lks_status status = structs_read(&cursor->reader, &cursor->source.root, &cursor->rows,
                                     cursor->position, count, structs, &cursor->failure);
    cursor->position += count;
    return bound_run_blame(&cursor->source, status, &cursor->failure);
}

static lks_status fail_other_type(lks_rows *cursor, const char *asked)
{
    cursor->next = cursor->end;
    return FAIL(&cursor->failure, LKS_ERROR_ARGUMENT,
                "the cursor gives rows of %s, and was asked for another type%s%s",
                cursor->source.type->name, asked ? ": " : "", asked ? asked : "");
}

static lks_status fill_array(lks_rows *cursor, uint8_t *array, const lks_c_type *type,
                             size_t capacity, size_t *count)
{
    TRY(cursor->failure.status);
    if (!c_type_same(type, cursor->source.type))
        return fail_other_type(cursor, type ? type->name : NULL);
    if (cursor->next != cursor->end)
        cursor->position -= (size_t)(cursor->end - cursor->next) / cursor->row_size;
    cursor->next = cursor->end;
    region_reset(&cursor->reader.memory);
    while (*count < capacity) {
        size_t left;
        TRY(find_rows(cursor, &left));
        if (left == 0)
            break;
        size_t taken = MIN(left, capacity - *count);
        cursor->reader.copies = taken < capacity - *count; /* this batch will be gone */
        TRY(convert_rows(cursor, array + *count * cursor->row_size, taken));
        *count += taken;
    }
    return LKS_OK;
}

lks_status lks_rows_read(lks_rows *rows, void *array, const lks_c_type *type, size_t capacity,
                         size_t *count, lks_error *error)
{
    TRY_GIVEN(count, error);
    *count = 0;
    TRY_GIVEN(rows, error);
    TRY_GIVEN_ARRAY(array, capacity, error);
    if (fill_array(rows, array, type, capacity, count) == LKS_OK)
        return LKS_OK;
    *count = 0;
    rows->next = rows->end;
    return error_copy(error, &rows->failure);
}

static lks_status convert_more(lks_rows *cursor, size_t size)
{
    cursor->next = cursor->end;
    TRY(cursor->failure.status);
    if (size != cursor->row_size)
        return fail_other_type(cursor, NULL);
    if (!cursor->lent)
        TRY_ALLOC(cursor->lent = calloc(cursor->lent_capacity, size), &cursor->failure);
    size_t left;
    TRY(find_rows(cursor, &left));
    size_t count = MIN(left, cursor->lent_capacity);
    region_reset(&cursor->reader.memory);
    cursor->reader.copies = false;
    TRY(convert_rows(cursor, cursor->lent, count));
    cursor->next = cursor->lent;
    cursor->end = cursor->lent + count * size;
    return LKS_OK;
}

void lks_rows_expect(lks_rows *rows, const char *name)
{
    if (rows && name && !rows->failure.status && !c_type_may_be_called(rows->source.type, name))
        (void)fail_other_type(rows, name);
}

const void *lks_rows_next(lks_rows *rows, size_t size)
{
    if (UNLIKELY(!rows))
        return NULL;
    if (UNLIKELY(rows->next == rows->end || size != rows->row_size) &&
        (convert_more(rows, size) != LKS_OK || rows->next == rows->end))
        return NULL;
    rows->next += size;
    return rows->next - size;
}

lks_status lks_rows_close(lks_rows *rows, lks_error *error)
{
    if (!rows)
        return LKS_OK;
    lks_status status = rows->failure.status ? error_copy(error, &rows->failure) : LKS_OK;
    batch_free(&rows->rows);
    struct_reader_free(&rows->reader);
    bound_run_close(&rows->source);
    free(rows->lent);
    free(rows);
    return status;
}
