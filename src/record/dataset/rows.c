/* A DataSet's rows as dynamic values. */
#include "record/dataset/dataset.h"

#include "column/value_public.h"
#include "record/dataset/usual.h"

static lks_status append_value(vector *values, const lks_value *given, lks_error *error);

static lks_status append_struct(vector *values, lks_value_list parts, lks_error *error)
{
    if (parts.count != values->child_count)
        return FAIL(error, LKS_ERROR_SCHEMA, "%s takes %zu values, not %zu",
                    field_type_name(values->field).text, values->child_count, parts.count);
    for (size_t i = 0; i < parts.count; i++)
        TRY(error_prefix(error, append_value(&values->children[i], &parts.items[i], error),
                         "field \"%s\"", values->field->children[i].name));
    return vector_commit(values, 1, NULL, 0, error);
}

static lks_status append_list(vector *values, lks_value_list items, lks_error *error)
{
    for (size_t i = 0; i < items.count; i++)
        TRY(error_prefix(error, append_value(values->children, &items.items[i], error), "item %zu",
                         i));
    TRY(vector_reserve(values, 1, error));
    vector_offsets(values)[values->length + 1] = (int32_t)values->children->length;
    return vector_commit(values, 1, NULL, 0, error);
}

static lks_status append_value(vector *values, const lks_value *given, lks_error *error)
{
    const field *column = values->field;
    if (given->kind == LKS_VALUE_NULL && !column->nullable)
        return FAIL(error, LKS_ERROR_SCHEMA, "it is not nullable");
    if (given->kind == LKS_VALUE_NULL)
        return vector_append_nulls(values, 1, error);
    if ((given->kind == LKS_VALUE_LIST) != type_is_nested(column->type) ||
        column->type == TYPE_NULL)
        return FAIL(error, LKS_ERROR_SCHEMA, "%s does not fit %s", public_kind_name(given->kind),
                    field_type_name(column).text);
    if (column->type == TYPE_STRUCT)
        return append_struct(values, given->as.list, error);
    if (type_is_nested(column->type))
        return append_list(values, given->as.list, error);
    uint8_t scratch[16];
    value scalar;
    TRY(value_from_public(column, given, scratch, &scalar, error));
    return vector_append_repeated(values, &scalar, 1, error);
}

static lks_status append_row(batch *rows, const lks_value *values, size_t count, lks_error *error)
{
    if (count != rows->column_count)
        return FAIL(error, LKS_ERROR_SCHEMA, "the row has %zu values, but there are %zu columns",
                    count, rows->column_count);
    for (size_t i = 0; i < count; i++) {
        if (append_usual(&rows->columns[i], &values[i]))
            continue;
        lks_status status = append_value(&rows->columns[i], &values[i], error);
        if (status != LKS_OK)
            return error_prefix(error, status, "column \"%s\"", rows->columns[i].field->name);
    }
    rows->row_count++;
    return LKS_OK;
}

lks_status lks_dataset_add(lks_dataset *dataset, const lks_value *values, size_t count,
                           lks_error *error)
{
    TRY_GIVEN(dataset, error);
    TRY_GIVEN_ARRAY(values, count, error);
    size_t row_count = lks_dataset_row_count(dataset);
    batch *tail;
    TRY(dataset_tail(dataset, &tail, error));
    return dataset_undo_on_failure(dataset, row_count, append_row(tail, values, count, error));
}

static lks_status check_row(const lks_dataset *self, size_t row, lks_error *error)
{
    size_t count = lks_dataset_row_count(self);
    if (row >= count)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "there is no row %zu: the DataSet has %zu", row,
                    count);
    return LKS_OK;
}

static lks_status put_row(lks_dataset *self, size_t row, size_t removed, const lks_value *values,
                          size_t count, lks_error *error)
{
    TRY(check_row(self, row, error));
    batch added;
    lks_status status = dataset_new_batch(self, &added, error);
    if (status == LKS_OK)
        status = append_row(&added, values, count, error);
    if (status == LKS_OK)
        status = dataset_splice(self, row, removed, &added, error);
    batch_free(&added);
    return status;
}

lks_status lks_dataset_insert(lks_dataset *dataset, size_t row, const lks_value *values,
                              size_t count, lks_error *error)
{
    TRY_GIVEN(dataset, error);
    TRY_GIVEN_ARRAY(values, count, error);
    if (row == lks_dataset_row_count(dataset))
        return lks_dataset_add(dataset, values, count, error);
    return put_row(dataset, row, 0, values, count, error);
}

lks_status lks_dataset_replace(lks_dataset *dataset, size_t row, const lks_value *values,
                               size_t count, lks_error *error)
{
    TRY_GIVEN(dataset, error);
    TRY_GIVEN_ARRAY(values, count, error);
    return put_row(dataset, row, 1, values, count, error);
}

lks_status lks_dataset_remove(lks_dataset *dataset, size_t row, lks_error *error)
{
    TRY_GIVEN(dataset, error);
    TRY(check_row(dataset, row, error));
    return dataset_splice(dataset, row, 1, NULL, error);
}

lks_status lks_dataset_get(lks_dataset *dataset, size_t row, const lks_value **values,
                           lks_error *error)
{
    TRY_GIVEN(values, error);
    *values = NULL;
    TRY_GIVEN(dataset, error);
    TRY(check_row(dataset, row, error));
    arena_reset(&dataset->lent);
    const dataset_chunk *holder = &dataset->chunks[dataset_find_chunk(dataset, row)];
    lks_value *lent = ARENA_NEW(&dataset->lent, lks_value, holder->rows.column_count);
    TRY_ALLOC(lent, error);
    for (size_t i = 0; i < holder->rows.column_count; i++) {
        if (get_usual(&holder->rows.columns[i], row - holder->first_row, &dataset->lent, &lent[i]))
            continue;
        lks_value borrowed;
        TRY(vector_get_public(&holder->rows.columns[i], row - holder->first_row, &dataset->lent,
                              &borrowed, error));
        /* A copy, so that it can be added to the very vector that it came from. */
        TRY(public_value_copy(&lent[i], &borrowed, &dataset->lent, error));
    }
    *values = lent;
    return LKS_OK;
}
