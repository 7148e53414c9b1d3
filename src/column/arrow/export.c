#include "column/arrow/export.h"

#include <stdlib.h>

/* One allocation, which goes on with the pointers to the children, the metadata, the name and the
 * format. */
typedef struct schema_node {
    shared *attachment;
    struct ArrowSchema children[];
} schema_node;

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    }
    if (schema->dictionary && schema->dictionary->release)
        schema->dictionary->release(schema->dictionary);
    free(schema->dictionary);
    shared_release(((schema_node *)schema->private_data)->attachment);
    free(schema->private_data);
    schema->release = NULL;
}

void arrow_schema_attach(struct ArrowSchema *schema, shared *item)
{
    shared_retain(item);
    ((schema_node *)schema->private_data)->attachment = item;
}

shared *arrow_schema_attachment(const struct ArrowSchema *schema)
{
    return schema->release == release_schema ? ((schema_node *)schema->private_data)->attachment
                                             : NULL;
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

static void add_extension(text_builder *text, const char *name, bool is_variant)
{
    text_add(text, &(int32_t){2 + is_variant}, sizeof(int32_t));
    if (is_variant) {
        add_sized(text, "lakesift:variant");
        add_sized(text, "");
    }
    add_sized(text, "ARROW:extension:name");
    add_sized(text, name);
    add_sized(text, "ARROW:extension:metadata");
    add_sized(text, "");
}

static lks_status describe(const field *column, struct ArrowSchema *result, lks_error *error)
{
    const char *extension = column->is_json ? "arrow.json" : NULL;
    extension = column->type == TYPE_UUID ? "arrow.uuid" : extension;
    text_builder text = {0};
    text_add(&text, &(schema_node){0}, sizeof(schema_node));
    for (size_t i = 0; i < column->child_count; i++)
        text_add(&text, &(struct ArrowSchema){0}, sizeof(struct ArrowSchema));
    for (size_t i = 0; i < column->child_count; i++)
        text_add(&text, (const void *)&(void *){NULL}, sizeof(void *));
    size_t metadata_at = text.size;
    if (extension)
        add_extension(&text, extension, column->is_variant);
    size_t name_at = text.size;
    text_add_string(&text, column->name ? column->name : "");
    text_add(&text, "", 1);
    size_t format_at = text.size;
    add_format(&text, column);

    char *block;
    TRY(text_finish(&text, &block, error));
    struct ArrowSchema *children = ((schema_node *)block)->children;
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

static lks_status describe_as_dictionary(const field *column, struct ArrowSchema *result,
                                         lks_error *error)
{
    field codes = {.name = column->name, .type = TYPE_INT32, .nullable = column->nullable};
    result->release(result);
    TRY(arrow_export_schema(&codes, result, error));
    TRY_ALLOC(result->dictionary = calloc(1, sizeof *result), error);
    return arrow_export_schema(&(field){.type = column->type}, result->dictionary, error);
}

lks_status arrow_export_schema_as(const field *schema, string_export strings,
                                  struct ArrowSchema *result, lks_error *error)
{
    TRY(arrow_export_schema(schema, result, error));
    lks_status status = LKS_OK;
    for (size_t i = 0; status == LKS_OK && i < schema->child_count; i++) {
        const field *column = &schema->children[i];
        if (type_is_variable(column->type) && strings == EXPORT_VIEWS)
            result->children[i]->format = column->type == TYPE_STRING ? "vu" : "vz";
        if (type_is_variable(column->type) && strings == EXPORT_DICTIONARIES)
            status = describe_as_dictionary(column, result->children[i], error);
    }
    if (status != LKS_OK)
        release_schema(result);
    return status;
}

/* Each node is an allocation of its own, since a consumer may move a child out and keep it. */
typedef struct array_node {
    buffer owned[3];
    const void *buffers[4];
    int64_t bytes_size; /* the last buffer of views */
    struct ArrowArray dictionary;
    struct ArrowArray children[];
} array_node;

static void release_array(struct ArrowArray *array)
{
    array_node *node = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++) {
        if (node->children[i].release)
            node->children[i].release(&node->children[i]);
    }
    if (node->dictionary.release)
        node->dictionary.release(&node->dictionary);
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

typedef struct string_view {
    int32_t size;
    uint8_t start[12]; /* all of a short string; else four bytes, a buffer's number and an offset */
} string_view;

static string_view view_at(const vector *strings, size_t row)
{
    const int32_t *offsets = vector_offsets(strings);
    string_view view = {.size = offsets[row + 1] - offsets[row]};
    if (view.size > (int32_t)sizeof view.start) {
        store_u32(view.start, load_u32(strings->bytes.data + offsets[row]));
        store_u32(view.start + 8, (uint32_t)offsets[row]);
    } else if (view.size > 0) {
        const uint8_t *bytes = strings->bytes.data + offsets[row];
        size_t bits = 8 * (size_t)view.size;
        store_u64(view.start, load_u64(bytes) & low_bits(bits));
        store_u32(view.start + 8, load_u32(bytes + 8) & (uint32_t)low_bits(bits - MIN(bits, 64)));
    }
    return view;
}

/* Replaces offsets or codes by views. Those of a coded vector point into a copy of its dictionary's
 * bytes, unless that has more entries than the vector has rows. */
static lks_status make_views(vector *values, int64_t *bytes_size, lks_error *error)
{
    if (values->dictionary && values->dictionary->entries.length > values->length)
        TRY(vector_flatten(values, error));
    const vector *strings = values->dictionary ? &values->dictionary->entries : values;
    *bytes_size = vector_offsets(strings)[strings->length];
    if (values->dictionary && *bytes_size > 0) {
        TRY(buffer_reserve(&values->bytes, values->memory, (size_t)*bytes_size, 0, error));
        memcpy(values->bytes.data, strings->bytes.data, (size_t)*bytes_size);
    }
    buffer views = {0};
    TRY(buffer_reserve(&views, values->memory, values->length * sizeof(string_view), 0, error));
    for (size_t row = 0; row < values->length; row++)
        ((string_view *)views.data)[row] =
            view_at(strings, values->dictionary ? vector_codes(values)[row] : row);
    buffer_free(&values->values);
    values->values = views;
    return LKS_OK;
}

static lks_status export_vector(vector *values, string_export own, string_export of_children,
                                struct ArrowArray *result, lks_error *error);

static lks_status export_parts(vector *values, string_export own, string_export of_children,
                               struct ArrowArray *result, lks_error *error)
{
    array_node *node = result->private_data;
    if (own == EXPORT_VIEWS) {
        TRY(make_views(values, &node->bytes_size, error));
        node->buffers[result->n_buffers++] = &node->bytes_size;
    } else if (own == EXPORT_DICTIONARIES) {
        result->n_buffers--;
        result->dictionary = &node->dictionary;
        TRY(export_vector(&values->dictionary->entries, EXPORT_PLAIN, EXPORT_PLAIN,
                          &node->dictionary, error));
    } else {
        TRY(vector_flatten(values, error));
    }
    move_buffers(values, node);
    for (size_t i = 0; i < values->child_count; i++) {
        vector *child = &values->children[i];
        result->children[i] = &node->children[i];
        TRY(export_vector(child, type_is_variable(child->field->type) ? of_children : EXPORT_PLAIN,
                          EXPORT_PLAIN, &node->children[i], error));
    }
    return LKS_OK;
}

static lks_status export_vector(vector *values, string_export own, string_export of_children,
                                struct ArrowArray *result, lks_error *error)
{
    size_t count = values->child_count;
    array_node *node = calloc(1, sizeof *node + count * (sizeof *result + sizeof(void *)));
    TRY_ALLOC(node, error);
    *result = (struct ArrowArray){.length = (int64_t)values->length,
                                  .null_count = (int64_t)values->null_count,
                                  .n_buffers = buffer_count(values->field->type),
                                  .n_children = (int64_t)count,
                                  .buffers = node->buffers,
                                  .children = (struct ArrowArray **)(node->children + count),
                                  .release = release_array,
                                  .private_data = node};
    lks_status status = export_parts(values, own, of_children, result, error);
    if (status != LKS_OK)
        release_array(result);
    return status;
}

lks_status arrow_export_batch_as(batch *rows, string_export strings, struct ArrowArray *result,
                                 lks_error *error)
{
    vector whole = {.field = &(field){.type = TYPE_STRUCT},
                    .length = rows->row_count,
                    .children = rows->columns,
                    .child_count = rows->column_count};
    lks_status status = export_vector(&whole, EXPORT_PLAIN, strings, result, error);
    batch_free(rows);
    return status;
}

lks_status arrow_export_batch(batch *rows, struct ArrowArray *result, lks_error *error)
{
    return arrow_export_batch_as(rows, EXPORT_PLAIN, result, error);
}
