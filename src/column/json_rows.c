#include "column/json_rows.h"

#include "column/value_text.h"

static lks_status convert_row(const vector *values, size_t row, lks_str key, arena *memory,
                              json **result, lks_error *error);

static lks_str string_at(const vector *values, size_t row)
{
    lks_bytes bytes = vector_bytes_at(values, row);
    return (lks_str){bytes.size ? (const char *)bytes.data : "", bytes.size};
}

static lks_status convert_scalar(const vector *values, size_t row, arena *memory, json *node,
                                 lks_error *error)
{
    type_id type = values->field->type;
    value scalar = vector_get(values, row);
    text_builder text = {0};
    value_add_text(&text, values->field, &scalar);
    node->kind = type == TYPE_BOOL ? JSON_BOOL : type_is_signed(type) ? JSON_NUMBER : JSON_STRING;
    node->text =
        (lks_str){text.failed ? NULL : arena_copy(memory, text.data, text.size), text.size};
    text_free(&text);
    TRY_ALLOC(node->text.data, error);
    return LKS_OK;
}

static lks_status convert_struct(const vector *values, size_t row, arena *memory, json **tail,
                                 lks_error *error)
{
    for (size_t i = 0; i < values->field->child_count; i++) {
        const char *name = values->field->children[i].name;
        lks_str key = {name, strlen(name)};
        TRY(convert_row(&values->children[i], row, key, memory, tail, error));
        tail = &(*tail)->next;
    }
    return LKS_OK;
}

static lks_status convert_items(const vector *values, size_t row, arena *memory, json **tail,
                                lks_error *error)
{
    bool is_map = values->field->type == TYPE_MAP;
    const vector *items = is_map ? &values->children->children[1] : values->children;
    const int32_t *offsets = vector_offsets(values);
    for (size_t i = (size_t)offsets[row]; i < (size_t)offsets[row + 1]; i++) {
        lks_str key = is_map ? string_at(&values->children->children[0], i) : (lks_str){0};
        TRY(convert_row(items, i, key, memory, tail, error));
        tail = &(*tail)->next;
    }
    return LKS_OK;
}

static lks_status convert_row(const vector *values, size_t row, lks_str key, arena *memory,
                              json **result, lks_error *error)
{
    json *node = *result = ARENA_NEW(memory, json, 1);
    TRY_ALLOC(node, error);
    node->key = key;
    if (!vector_is_valid(values, row))
        return LKS_OK;
    switch (values->field->type) {
    case TYPE_STRUCT:
        node->kind = JSON_OBJECT;
        return convert_struct(values, row, memory, &node->first, error);
    case TYPE_MAP:
    case TYPE_LIST:
        node->kind = values->field->type == TYPE_MAP ? JSON_OBJECT : JSON_ARRAY;
        return convert_items(values, row, memory, &node->first, error);
    case TYPE_STRING:
        node->kind = JSON_STRING;
        node->text = string_at(values, row);
        return LKS_OK;
    default:
        return convert_scalar(values, row, memory, node, error);
    }
}

lks_status json_from_row(const vector *values, size_t row, arena *memory, const json **result,
                         lks_error *error)
{
    json *node = NULL;
    TRY(convert_row(values, row, (lks_str){0}, memory, &node, error));
    *result = node;
    return LKS_OK;
}

static lks_status append_scalar(vector *values, const json *node, lks_error *error)
{
    uint8_t scratch[16];
    int64_t integer;
    value scalar = {.kind = VALUE_NULL};
    if (values->field->type == TYPE_INT64 && json_to_integer(node, &integer))
        scalar = (value){.kind = VALUE_INTEGER, .integer = integer};
    else if (value_place_text(values->field, node->text, scratch, &scalar) != PLACE_EXACT)
        return vector_append_nulls(values, 1, error);
    return vector_append_repeated(values, &scalar, 1, error);
}

static lks_status append_entry(vector *entries, const json *member, lks_error *error)
{
    TRY(append_scalar(&entries->children[0], &(json){JSON_STRING, .text = member->key}, error));
    TRY(vector_append_json(&entries->children[1], member, error));
    return vector_commit(entries, 1, NULL, 0, error);
}

lks_status vector_append_json(vector *values, const json *node, lks_error *error)
{
    const field *type = values->field;
    json_kind container = type->type == TYPE_LIST ? JSON_ARRAY : JSON_OBJECT;
    if (!node || node->kind == JSON_NULL ||
        (type_is_nested(type->type) ? node->kind != container : node->kind > JSON_STRING))
        return vector_append_nulls(values, 1, error);
    if (!type_is_nested(type->type))
        return append_scalar(values, node, error);
    if (type->type == TYPE_STRUCT) {
        for (size_t i = 0; i < type->child_count; i++)
            TRY(vector_append_json(&values->children[i], json_get(node, type->children[i].name),
                                   error));
        return vector_commit(values, 1, NULL, 0, error);
    }
    for (const json *item = node->first; item; item = item->next)
        TRY((type->type == TYPE_MAP ? append_entry : vector_append_json)(values->children, item,
                                                                         error));
    TRY(vector_reserve(values, 1, error));
    vector_offsets(values)[values->length + 1] = (int32_t)values->children->length;
    return vector_commit(values, 1, NULL, 0, error);
}
