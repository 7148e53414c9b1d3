#include "operator/batches.h"

#include <stdlib.h>

lks_status batch_allocate(batch *rows, size_t count, lks_error *error)
{
    rows->columns = calloc(MAX(count, 1), sizeof *rows->columns);
    TRY_ALLOC(rows->columns, error);
    rows->column_count = count;
    return LKS_OK;
}

lks_status batch_init_like(batch *rows, const batch *model, lks_context *context, lks_error *error)
{
    *rows = (batch){.file = model->file, .first_row = model->first_row};
    TRY(batch_allocate(rows, model->column_count, error));
    for (size_t i = 0; i < model->column_count; i++) {
        if (model->columns[i].field)
            TRY(vector_init(&rows->columns[i], model->columns[i].field, context, error));
    }
    return LKS_OK;
}

const vector **batch_column_list(const batch *rows)
{
    const vector **columns =
        (const vector **)calloc(rows->column_count + 1, sizeof(const vector *));
    for (size_t i = 0; columns && i < rows->column_count; i++)
        columns[i] = rows->columns[i].field ? &rows->columns[i] : NULL;
    return columns;
}

lks_status batch_append_picks(batch *rows, const batch *from, const uint32_t *picks, size_t count,
                              lks_error *error)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        if (rows->columns[i].field)
            TRY(vector_append_picks(&rows->columns[i], &from->columns[i], picks, count, error));
    }
    rows->row_count += count;
    return LKS_OK;
}

lks_status batch_append_range(batch *rows, const batch *from, size_t first, size_t count,
                              lks_error *error)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        if (rows->columns[i].field)
            TRY(vector_append_range(&rows->columns[i], &from->columns[i], first, count, error));
    }
    rows->row_count += count;
    return LKS_OK;
}

lks_status batch_keep_picks(batch *rows, const uint32_t *picks, size_t count, lks_context *context,
                            lks_error *error)
{
    if (count == rows->row_count)
        return LKS_OK;
    batch all = batch_take(rows);
    lks_status status = batch_init_like(rows, &all, context, error);
    if (status == LKS_OK)
        status = batch_append_picks(rows, &all, picks, count, error);
    batch_free(&all);
    return status;
}

lks_status batch_keep_range(batch *rows, size_t first, size_t count, lks_context *context,
                            lks_error *error)
{
    if (count == rows->row_count)
        return LKS_OK;
    batch all = batch_take(rows);
    lks_status status = batch_init_like(rows, &all, context, error);
    if (status == LKS_OK)
        status = batch_append_range(rows, &all, first, count, error);
    batch_free(&all);
    return status;
}

lks_status batch_list_add(batch_list *list, batch *rows, lks_error *error)
{
    if (list->count == list->capacity) {
        size_t capacity = MAX(8, 2 * list->capacity);
        batch *items = realloc(list->items, capacity * sizeof *items);
        TRY_ALLOC(items, error);
        list->items = items;
        list->capacity = capacity;
    }
    list->rows += rows->row_count;
    list->bytes += batch_memory(rows);
    list->items[list->count++] = batch_take(rows);
    return LKS_OK;
}

void batch_list_free(batch_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        batch_free(&list->items[i]);
    free(list->items);
    *list = (batch_list){0};
}
