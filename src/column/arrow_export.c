#include "column/arrow_export.h"

#include <stdlib.h>

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    }
    free(schema->private_data);
    schema->release = NULL;
}

static void add_format(text_builder *text, const field *column)
{
    static const char *const formats[] = {
        [TYPE_NULL] = "n",    [TYPE_BOOL] = "b",    [TYPE_INT8] = "c",       [TYPE_INT16] = "s",
        [TYPE_INT32] = "i",   [TYPE_INT64] = "l",   [TYPE_UINT8] = "C",      [TYPE_UINT16] = "S",
        [TYPE_UINT32] = "I",  [TYPE_UINT64] = "L",  [TYPE_FLOAT16] = "e",    [TYPE_FLOAT32] = "f",
        [TYPE_FLOAT64] = "g", [TYPE_DATE] = "tdD",  [TYPE_INTERVAL] = "tin", [TYPE_STRING] = "u",
        [TYPE_BINARY] = "z",  [TYPE_UUID] = "w:16", [TYPE_STRUCT] = "+s",    [TYPE_LIST] = "+l",
        [TYPE_MAP] = "+m",    [TYPE_CONFLICT] = "n"};
    char unit = "smun"[column->unit];
    if (formats[column->type])
        text_add_string(text, formats[column->type]);
    else if (type_is_decimal(column->type))
        text_format(text, "d:%d,%d%s", column->precision, column->scale,
                    column->type == TYPE_DECIMAL256 ? ",256" : "");
    else if (column->type == TYPE_FIXED_BINARY)
        text_format(text, "w:%d", column->byte_width);
    else if (column->type == TYPE_TIMESTAMP)
        text_format(text, "ts%c:%s", unit, column->timezone ? column->timezone : "");
    else
        text_format(text, "t%c%c", column->type == TYPE_DURATION ? 'D' : 't', unit);
}

static void add_sized(text_builder *text, const char *string)
{
    int32_t size = (int32_t)strlen(string);
    text_add(text, &size, sizeof size);
    text_add_string(text, string);
}

static void add_extension(text_builder *text, const char *name)
{
    text_add(text, &(int32_t){2}, sizeof(int32_t));
    add_sized(text, "ARROW:extension:name");
    add_sized(text, name);
    add_sized(text, "ARROW:extension:metadata");
    add_sized(text, "");
}

/* Lays out the children, then the name, format and metadata, in one allocation. */
static lks_status describe(const field *column, struct ArrowSchema *result, lks_error *error)
{
    const char *extension = column->is_json ? "arrow.json" : NULL;
    extension = column->type == TYPE_UUID ? "arrow.uuid" : extension;
    text_builder text = {0};
    for (size_t i = 0; i < column->child_count; i++)
        text_add(&text, &(struct ArrowSchema){0}, sizeof(struct ArrowSchema));
    for (size_t i = 0; i < column->child_count; i++)
        text_add(&text, (const void *)&(void *){NULL}, sizeof(void *));
    size_t metadata_at = text.size;
    if (extension)
        add_extension(&text, extension);
    size_t name_at = text.size;
    text_add_string(&text, column->name ? column->name : "");
    text_add(&text, "", 1);
    size_t format_at = text.size;
    add_format(&text, column);

    char *block;
    TRY(text_finish(&text, &block, error));
    struct ArrowSchema *children = (struct ArrowSchema *)block;
    *result =
        (struct ArrowSchema){.format = block + format_at,
                             .name = block + name_at,
                             .metadata = extension ? block + metadata_at : NULL,
                             .n_children = (int64_t)column->child_count,
                             .children = (struct ArrowSchema **)(children + column->child_count),
                             .release = release_schema,
                             .private_data = block};
    for (size_t i = 0; i < column->child_count; i++)
        result->children[i] = &children[i];
    return LKS_OK;
}

lks_status arrow_export_schema(const field *schema, struct ArrowSchema *result, lks_error *error)
{
    TRY(describe(schema, result, error));
    result->flags = schema->nullable || schema->type == TYPE_NULL ? ARROW_FLAG_NULLABLE : 0;
    for (size_t i = 0; i < schema->child_count; i++) {
        lks_status status = arrow_export_schema(&schema->children[i], result->children[i], error);
        if (status != LKS_OK) {
            release_schema(result);
            return status;
        }
    }
    if (schema->type == TYPE_MAP) /* Arrow allows neither null entries nor null keys */
        result->children[0]->flags = result->children[0]->children[0]->flags = 0;
    return LKS_OK;
}

/* Each node is an allocation of its own, since a consumer may move a child out and keep it. */
typedef struct array_node {
    buffer owned[3];
    const void *buffers[3];
    struct ArrowArray children[];
} array_node;

static void release_array(struct ArrowArray *array)
{
    array_node *node = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++) {
        if (node->children[i].release)
            node->children[i].release(&node->children[i]);
    }
    for (size_t i = 0; i < COUNT_OF(node->owned); i++)
        buffer_free(&node->owned[i]);
    free(node);
    array->release = NULL;
}

static int64_t buffer_count(type_id type)
{
    if (type == TYPE_NULL || type == TYPE_STRUCT)
        return type == TYPE_STRUCT;
    return type_is_variable(type) ? 3 : 2;
}

static void move_buffers(vector *values, array_node *node)
{
    static const int64_t nothing[1] = {0}; /* some consumers refuse a null pointer */
    buffer *sources[] = {&values->validity, &values->values, &values->bytes};
    for (size_t i = values->null_count > 0 ? 0 : 1; i < COUNT_OF(sources); i++) {
        node->owned[i] = *sources[i];
        *sources[i] = (buffer){0};
        buffer_leave_budget(&node->owned[i]);
        node->buffers[i] = node->owned[i].data ? (const void *)node->owned[i].data : nothing;
    }
}

static lks_status export_vector(vector *values, struct ArrowArray *result, lks_error *error)
{
    TRY(vector_flatten(values, error));
    size_t count = values->child_count;
    array_node *node = calloc(1, sizeof *node + count * (sizeof *result + sizeof(void *)));
    TRY_ALLOC(node, error);
    move_buffers(values, node);
    *result = (struct ArrowArray){.length = (int64_t)values->length,
                                  .null_count = (int64_t)values->null_count,
                                  .n_buffers = buffer_count(values->field->type),
                                  .n_children = (int64_t)count,
                                  .buffers = node->buffers,
                                  .children = (struct ArrowArray **)(node->children + count),
                                  .release = release_array,
                                  .private_data = node};
    for (size_t i = 0; i < count; i++) {
        result->children[i] = &node->children[i];
        lks_status status = export_vector(&values->children[i], &node->children[i], error);
        if (status != LKS_OK) {
            release_array(result);
            return status;
        }
    }
    return LKS_OK;
}

lks_status arrow_export_batch(batch *rows, struct ArrowArray *result, lks_error *error)
{
    vector whole = {.field = &(field){.type = TYPE_STRUCT},
                    .length = rows->row_count,
                    .children = rows->columns,
                    .child_count = rows->column_count};
    lks_status status = export_vector(&whole, result, error);
    batch_free(rows);
    return status;
}
