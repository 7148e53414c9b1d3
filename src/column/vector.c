#include "column/vector.h"

#include <stdlib.h>

static bool has_offsets(const vector *values)
{
    type_id type = values->field->type;
    return !values->dictionary && (type_is_variable(type) || type == TYPE_LIST || type == TYPE_MAP);
}

/* The bytes of `values->values` that hold `rows` rows. */
static size_t values_size(const vector *values, size_t rows)
{
    if (values->dictionary || has_offsets(values))
        return (rows + 1) * sizeof(int32_t);
    return values->field->type == TYPE_BOOL ? bitmap_size(rows) : rows * field_width(values->field);
}

static lks_status start_offsets(vector *values, lks_error *error)
{
    if (!has_offsets(values))
        return LKS_OK;
    TRY(buffer_reserve(&values->values, values->memory, sizeof(int32_t), 0, error));
    vector_offsets(values)[0] = 0;
    return LKS_OK;
}

static lks_status init_in(vector *values, const field *column, memory_pool *memory,
                          const kernels *tier, lks_error *error)
{
    *values = (vector){.field = column, .memory = memory, .kernels = tier};
    if (column->child_count > 0)
        TRY_ALLOC(values->children = calloc(column->child_count, sizeof(vector)), error);
    values->child_count = column->child_count;
    for (size_t i = 0; i < column->child_count; i++)
        TRY(init_in(&values->children[i], &column->children[i], memory, tier, error));
    return start_offsets(values, error);
}

lks_status vector_init(vector *values, const field *column, lks_context *context, lks_error *error)
{
    const kernels *tier = kernels_for(cpu_tier_choose(context->portable_kernels));
    return init_in(values, column, context->memory, tier, error);
}

static void drop_dictionary(vector *values)
{
    if (values->dictionary)
        shared_release(&values->dictionary->head);
    values->dictionary = NULL;
}

void vector_free(vector *values)
{
    for (size_t i = 0; i < values->child_count; i++)
        vector_free(&values->children[i]);
    free(values->children);
    buffer_free(&values->validity);
    buffer_free(&values->values);
    buffer_free(&values->bytes);
    drop_dictionary(values);
    *values = (vector){0};
}

void vector_clear(vector *values)
{
    for (size_t i = 0; i < values->child_count; i++)
        vector_clear(&values->children[i]);
    drop_dictionary(values);
    values->length = values->null_count = 0;
    if (values->values.pool && has_offsets(values))
        vector_offsets(values)[0] = 0;
}

static lks_status fail_too_large(const vector *values, lks_error *error)
{
    return FAIL(error, LKS_ERROR_LIMIT, "one batch of \"%s\" would pass %zu bytes or items",
                values->field->name, VECTOR_MAX_SIZE);
}

lks_status vector_reserve(vector *values, size_t rows, lks_error *error)
{
    if (rows > VECTOR_MAX_SIZE - values->length)
        return fail_too_large(values, error);
    size_t size = values_size(values, values->length + rows);
    if (values->values.data && size <= values->values.capacity)
        return LKS_OK;
    if (values->size_limit && size > values->size_limit)
        return fail_too_large(values, error);
    return buffer_grow(&values->values, values->memory, size, values_size(values, values->length),
                       error);
}

lks_status vector_reserve_bytes(vector *values, size_t size, lks_error *error)
{
    size_t used = (size_t)vector_offsets(values)[values->length];
    return vector_grow_bytes(values, used, size, error);
}

lks_status vector_grow_bytes(vector *values, size_t used, size_t more, lks_error *error)
{
    if (more > VECTOR_MAX_SIZE - used || (values->size_limit && used + more > values->size_limit))
        return fail_too_large(values, error);
    return buffer_reserve(&values->bytes, values->memory, used + more, used, error);
}

lks_status vector_reserve_validity(vector *values, size_t rows, lks_error *error)
{
    size_t keep = values->null_count > 0 ? divide_up(values->length, 8) : 0;
    TRY(buffer_reserve(&values->validity, values->memory, bitmap_size(values->length + rows), keep,
                       error));
    if (values->null_count == 0)
        bitmap_fill(values->validity.data, 0, values->length, true);
    return LKS_OK;
}

lks_status vector_commit(vector *values, size_t rows, const uint8_t *validity, size_t first,
                         lks_error *error)
{
    size_t nulls = validity ? rows - values->kernels->count_bits(validity, first, rows) : 0;
    if (values->field->type == TYPE_NULL) {
        nulls = rows;
    } else if (nulls > 0 || values->null_count > 0) {
        TRY(vector_reserve_validity(values, rows, error));
        if (nulls > 0)
            bitmap_copy(values->validity.data, values->length, validity, first, rows);
        else
            bitmap_fill(values->validity.data, values->length, rows, true);
    }
    values->length += rows;
    values->null_count += nulls;
    return LKS_OK;
}

lks_status vector_flatten(vector *values, lks_error *error)
{
    if (!values->dictionary)
        return LKS_OK;
    vector plain;
    lks_status status = init_in(&plain, values->field, values->memory, values->kernels, error);
    plain.size_limit = values->size_limit;
    if (status == LKS_OK)
        status = vector_append_range(&plain, values, 0, values->length, error);
    vector_free(status == LKS_OK ? values : &plain);
    if (status == LKS_OK)
        *values = plain;
    return status;
}

value vector_get(const vector *values, size_t row)
{
    if (!vector_is_valid(values, row))
        return (value){.kind = VALUE_NULL};
    if (values->dictionary)
        return vector_get(&values->dictionary->entries, vector_codes(values)[row]);
    if (type_is_variable(values->field->type))
        return (value){.kind = VALUE_BYTES, .bytes = vector_bytes_at(values, row)};
    if (values->field->type == TYPE_BOOL)
        return (value){.kind = VALUE_INTEGER, .integer = bit_get(values->values.data, row)};
    return value_load(values->field, values->values.data + row * field_width(values->field));
}

size_t vector_memory(const vector *values)
{
    size_t size = values->validity.capacity + values->values.capacity + values->bytes.capacity;
    for (size_t i = 0; i < values->child_count; i++)
        size += vector_memory(&values->children[i]);
    return size;
}

void vector_shrink(vector *values)
{
    buffer_shrink(&values->values, values_size(values, values->length));
    buffer_shrink(&values->validity, bitmap_size(values->length));
    if (values->bytes.data)
        buffer_shrink(&values->bytes,
                      values->dictionary ? 0 : (size_t)vector_offsets(values)[values->length]);
    for (size_t i = 0; i < values->child_count; i++)
        vector_shrink(&values->children[i]);
}

static void destroy_dictionary(shared *head)
{
    dictionary *codes = CONTAINER_OF(head, dictionary, head);
    vector_free(&codes->entries);
    free(codes);
}

lks_status dictionary_new(dictionary **result, const field *column, lks_context *context,
                          lks_error *error)
{
    TRY_ALLOC(*result = malloc(sizeof **result), error);
    shared_init(&(*result)->head, destroy_dictionary);
    lks_status status = vector_init(&(*result)->entries, column, context, error);
    if (status != LKS_OK) {
        destroy_dictionary(&(*result)->head);
        *result = NULL;
    }
    return status;
}

lks_status batch_init(batch *rows, const field *fields, size_t count, lks_context *context,
                      lks_error *error)
{
    *rows = (batch){0};
    if (count > 0)
        TRY_ALLOC(rows->columns = calloc(count, sizeof(vector)), error);
    rows->column_count = count;
    for (size_t i = 0; i < count; i++)
        TRY(vector_init(&rows->columns[i], &fields[i], context, error));
    return LKS_OK;
}

void batch_clear(batch *rows)
{
    for (size_t i = 0; i < rows->column_count; i++)
        vector_clear(&rows->columns[i]);
    rows->row_count = 0;
}

void batch_free(batch *rows)
{
    for (size_t i = 0; i < rows->column_count; i++)
        vector_free(&rows->columns[i]);
    free(rows->columns);
    *rows = (batch){0};
}

size_t batch_memory(const batch *rows)
{
    size_t size = 0;
    for (size_t i = 0; i < rows->column_count; i++)
        size += sizeof(vector) + vector_memory(&rows->columns[i]);
    return size;
}
