#include "column/field.h"

#include "text/utf8.h"

#include <stdio.h>

static const struct {
    const char *name;
    uint8_t width;
} types[] = {
    [TYPE_NULL] = {"null", 0},
    [TYPE_BOOL] = {"bool", 0},
    [TYPE_INT8] = {"int8", 1},
    [TYPE_INT16] = {"int16", 2},
    [TYPE_INT32] = {"int32", 4},
    [TYPE_INT64] = {"int64", 8},
    [TYPE_UINT8] = {"uint8", 1},
    [TYPE_UINT16] = {"uint16", 2},
    [TYPE_UINT32] = {"uint32", 4},
    [TYPE_UINT64] = {"uint64", 8},
    [TYPE_FLOAT16] = {"float16", 2},
    [TYPE_FLOAT32] = {"float32", 4},
    [TYPE_FLOAT64] = {"float64", 8},
    [TYPE_DECIMAL128] = {"decimal", 16},
    [TYPE_DECIMAL256] = {"decimal", 32},
    [TYPE_DATE] = {"date", 4},
    [TYPE_TIME32] = {"time", 4},
    [TYPE_TIME64] = {"time", 8},
    [TYPE_TIMESTAMP] = {"timestamp", 8},
    [TYPE_DURATION] = {"duration", 8},
    [TYPE_INTERVAL] = {"interval", 16},
    [TYPE_STRING] = {"string", 0},
    [TYPE_BINARY] = {"binary", 0},
    [TYPE_FIXED_BINARY] = {"binary", 0},
    [TYPE_UUID] = {"uuid", 16},
    [TYPE_STRUCT] = {"struct", 0},
    [TYPE_LIST] = {"list", 0},
    [TYPE_MAP] = {"map", 0},
    [TYPE_CONFLICT] = {"conflicting", 0},
};

size_t field_width(const field *column)
{
    return column->type == TYPE_FIXED_BINARY ? (size_t)column->byte_width
                                             : types[column->type].width;
}

int64_t units_per_second(time_unit unit)
{
    static const int64_t counts[] = {1, 1000, 1000000, 1000000000};
    return counts[unit];
}

static bool has_unit(type_id type)
{
    return type >= TYPE_TIME32 && type <= TYPE_DURATION;
}

static bool same_children(const field *a, const field *b, bool compare_names)
{
    if (a->child_count != b->child_count)
        return false;
    for (size_t i = 0; i < a->child_count; i++) {
        if ((compare_names && strcmp(a->children[i].name, b->children[i].name) != 0) ||
            !field_same_type(&a->children[i], &b->children[i]))
            return false;
    }
    return true;
}

bool field_same_type(const field *a, const field *b)
{
    if (a->type != b->type || (has_unit(a->type) && a->unit != b->unit))
        return false;
    switch (a->type) {
    case TYPE_DECIMAL128:
    case TYPE_DECIMAL256:
        return a->precision == b->precision && a->scale == b->scale;
    case TYPE_TIMESTAMP:
        return !a->timezone == !b->timezone;
    case TYPE_FIXED_BINARY:
        return a->byte_width == b->byte_width;
    case TYPE_MAP:
        return same_children(a->children, b->children, false);
    default:
        return same_children(a, b, a->type == TYPE_STRUCT);
    }
}

lks_status field_copy(field *to, const field *from, arena *memory, lks_error *error)
{
    const field *children = from->children;
    *to = *from;
    to->index = NULL;
    const char **texts[] = {&to->name, &to->timezone, &to->stored_name, &to->conflict};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (*texts[i])
            TRY_ALLOC(*texts[i] = arena_string(memory, *texts[i]), error);
    }
    if (to->child_count > 0)
        TRY_ALLOC(to->children = ARENA_NEW(memory, field, to->child_count), error);
    for (size_t i = 0; i < to->child_count; i++)
        TRY(field_copy(&to->children[i], &children[i], memory, error));
    return LKS_OK;
}

static void add_children(text_builder *text, const field *parent, bool with_names)
{
    text_add_string(text, "<");
    for (size_t i = 0; i < parent->child_count; i++) {
        text_add_string(text, i > 0 ? ", " : "");
        if (with_names)
            text_format(text, "%s: ", parent->children[i].name);
        field_add_type_name(text, &parent->children[i]);
    }
    text_add_string(text, ">");
}

void field_add_type_name(text_builder *text, const field *column)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    text_add_string(text, column->is_json ? "json" : types[column->type].name);
    if (type_is_decimal(column->type))
        text_format(text, "(%d,%d)", column->precision, column->scale);
    else if (column->type == TYPE_FIXED_BINARY)
        text_format(text, "(%d)", column->byte_width);
    else if (column->type == TYPE_TIMESTAMP && column->timezone)
        text_format(text, "(%s,%s)", units[column->unit], column->timezone);
    else if (has_unit(column->type))
        text_format(text, "(%s)", units[column->unit]);
    else if (column->type == TYPE_MAP)
        add_children(text, column->children, false);
    else if (type_is_nested(column->type))
        add_children(text, column, column->type == TYPE_STRUCT);
}

type_name field_type_name(const field *column)
{
    text_builder text = {0};
    field_add_type_name(&text, column);
    type_name name;
    size_t size = MIN(text.size, sizeof name.text - 4);
    while (size < text.size && utf8_continues(text.data[size]) && size > 0)
        size--;
    (void)snprintf(name.text, sizeof name.text, "%.*s%s", (int)size, text_view(&text),
                   size < text.size ? "..." : "");
    text_free(&text);
    return name;
}

lks_status field_check_readable(const field *column, lks_error *error)
{
    if (column->type == TYPE_CONFLICT)
        return FAIL(error, LKS_ERROR_SCHEMA, "%s", column->conflict);
    for (size_t i = 0; i < column->child_count; i++)
        TRY(field_check_readable(&column->children[i], error));
    return LKS_OK;
}
