/* Writes a table's `schemaString`. What is there already is copied as it is, since it may hold
 * metadata that we know nothing of. */
#include "table/delta/write/write_definition.h"

#include "column/variant_type.h"
#include "expr/function/json_text.h"
#include "parquet/schema.h"

#include <inttypes.h>

enum { UINT64_DIGITS = 20, MOST_DECIMAL_DIGITS = 38 };

lks_status delta_type_for(const field *given, field *result, lks_error *error)
{
    static const type_id WIDER[TYPE_CONFLICT + 1] = {
        [TYPE_UINT8] = TYPE_INT16,         [TYPE_UINT16] = TYPE_INT32,
        [TYPE_UINT32] = TYPE_INT64,        [TYPE_UINT64] = TYPE_DECIMAL128,
        [TYPE_FLOAT16] = TYPE_FLOAT32,     [TYPE_DECIMAL256] = TYPE_DECIMAL128,
        [TYPE_FIXED_BINARY] = TYPE_BINARY, [TYPE_UUID] = TYPE_BINARY};
    type_id type = given->type;
    *result = (field){.name = given->name, .type = WIDER[type] ? WIDER[type] : type};
    if (result->type == TYPE_DECIMAL128) {
        result->precision = type == TYPE_UINT64 ? UINT64_DIGITS : given->precision;
        result->scale = type == TYPE_UINT64 ? 0 : given->scale;
    }
    if (type == TYPE_TIMESTAMP) {
        result->unit = UNIT_MICRO;
        result->timezone = given->timezone ? "UTC" : NULL;
    }
    if (given->annotation && given->annotation->is_opaque)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "\"%s\" has a logical type, such as GEOMETRY, that Delta lacks; leave it out, "
                    "or cast it",
                    given->name);
    if (type == TYPE_TIME32 || type == TYPE_TIME64 || type == TYPE_DURATION ||
        type == TYPE_INTERVAL || result->precision > MOST_DECIMAL_DIGITS)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "\"%s\" is %s, which Delta lacks; cast it to an integer or a string",
                    given->name, field_type_name(given).text);
    return LKS_OK;
}

static lks_status add_primitive(schema_text *self, const field *given, lks_error *error)
{
    static const char *const NAMES[TYPE_CONFLICT + 1] = {
        [TYPE_BOOL] = "boolean",   [TYPE_INT8] = "byte",    [TYPE_INT16] = "short",
        [TYPE_INT32] = "integer",  [TYPE_INT64] = "long",   [TYPE_FLOAT32] = "float",
        [TYPE_FLOAT64] = "double", [TYPE_DATE] = "date",    [TYPE_TIMESTAMP] = "timestamp",
        [TYPE_STRING] = "string",  [TYPE_BINARY] = "binary"};
    field type;
    TRY(delta_type_for(given, &type, error));
    if (type.type == TYPE_NULL)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "\"%s\" has the type null, which a Delta table cannot store; cast it to the "
                    "type that its values will have",
                    given->name);
    bool is_local = type.type == TYPE_TIMESTAMP && !type.timezone;
    self->has_local_time |= is_local;
    if (type.type == TYPE_DECIMAL128)
        text_format(&self->text, "\"decimal(%d,%d)\"", type.precision, type.scale);
    else
        text_format(&self->text, "\"%s%s\"", NAMES[type.type], is_local ? "_ntz" : "");
    return LKS_OK;
}

static void add_nullability(schema_text *self, const char *key, const field *given)
{
    bool is_nullable = given->nullable || !self->keeps_not_null;
    self->has_not_null |= !is_nullable;
    text_format(&self->text, ",\"%s\":%s", key, is_nullable ? "true" : "false");
}

static lks_status add_new_type(schema_text *self, const field *given, lks_error *error);

static lks_status add_new_field(schema_text *self, const field *given, lks_error *error)
{
    text_builder *text = &self->text;
    int64_t id = self->uuid ? ++self->last_column_id : 0;
    self->has_new_columns = true;
    text_add_string(text, "{\"name\":");
    json_add_string(text, str_of(given->name));
    text_add_string(text, ",\"type\":");
    TRY(add_new_type(self, given, error));
    add_nullability(self, "nullable", given);
    text_add_string(text, ",\"metadata\":{");
    if (self->uuid)
        text_format(text,
                    "\"delta.columnMapping.id\":%" PRId64
                    ",\"delta.columnMapping.physicalName\":\"col-%.28s%08" PRIx32 "\"",
                    id, self->uuid, (uint32_t)id);
    text_add_string(text, "}}");
    return LKS_OK;
}

static lks_status add_new_struct(schema_text *self, const field *given, lks_error *error)
{
    const annotation *logical = given->annotation;
    bool is_variant = given->is_variant || (logical && logical->logical == LOGICAL_VARIANT);
    if (is_variant && field_is_variant(given) && !variant_field(given, "typed_value")) {
        self->has_variant = true;
        text_add_string(&self->text, "\"variant\"");
        return LKS_OK;
    }
    if (is_variant || (logical && logical->is_opaque))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "\"%s\" is a shredded variant, or has another logical type that cannot be "
                    "written to Delta; read it unshredded, or leave it out",
                    given->name);
    return schema_text_merge(self, NULL, given, error);
}

static lks_status add_new_type(schema_text *self, const field *given, lks_error *error)
{
    text_builder *text = &self->text;
    if (!type_is_nested(given->type))
        return add_primitive(self, given, error);
    if (given->type == TYPE_STRUCT)
        return add_new_struct(self, given, error);
    const field *item = given->children;
    if (given->type == TYPE_MAP) {
        text_add_string(text, "{\"type\":\"map\",\"keyType\":");
        TRY(add_new_type(self, &item->children[0], error));
        item = &item->children[1];
    }
    text_add_string(text, given->type == TYPE_MAP ? ",\"valueType\":"
                                                  : "{\"type\":\"array\",\"elementType\":");
    TRY(add_new_type(self, item, error));
    add_nullability(self, given->type == TYPE_MAP ? "valueContainsNull" : "containsNull", item);
    text_add_string(text, "}");
    return LKS_OK;
}

/* The part of `given` that a member of a field or of a type describes, or NULL. */
static const field *described_by(const json *member, const field *given)
{
    if (given->type == TYPE_LIST && str_is(member->key, "elementType"))
        return given->children;
    if (given->type == TYPE_MAP && str_is(member->key, "keyType"))
        return &given->children->children[0];
    if (given->type == TYPE_MAP && str_is(member->key, "valueType"))
        return &given->children->children[1];
    return str_is(member->key, "type") ? given : NULL;
}

/* `old` is a field or a type, and `given` may be NULL. */
static lks_status add_merged(schema_text *self, const json *old, const field *given,
                             lks_error *error)
{
    if (!given || old->kind != JSON_OBJECT) {
        json_add_compact(&self->text, old);
        return LKS_OK;
    }
    if (given->type == TYPE_STRUCT && json_get(old, "fields"))
        return schema_text_merge(self, old, given, error);
    text_add_string(&self->text, "{");
    for (const json *member = old->first; member; member = member->next) {
        json_add_string(&self->text, member->key);
        text_add_string(&self->text, ":");
        TRY(add_merged(self, member, described_by(member, given), error));
        text_add(&self->text, ",", member->next != NULL);
    }
    text_add_string(&self->text, "}");
    return LKS_OK;
}

lks_status schema_text_merge(schema_text *self, const json *old, const field *columns,
                             lks_error *error)
{
    const field *indexed;
    bool *is_old = ARENA_NEW(self->memory, bool, columns->child_count);
    TRY_ALLOC(is_old, error);
    TRY(field_with_index(columns, self->memory, &indexed, error));
    const char *separator = "";
    text_add_string(&self->text, "{\"type\":\"struct\",\"fields\":[");
    for (const json *member = json_first(json_get(old, "fields")); member; member = member->next) {
        const char *name = json_get_string(member, "name").data;
        const field *given = NULL;
        TRY(field_find_child(indexed, name ? name : "", &given, error));
        if (given)
            is_old[given - columns->children] = true;
        text_add_string(&self->text, separator);
        TRY(add_merged(self, member, given, error));
        separator = ",";
    }
    for (size_t i = 0; i < columns->child_count; i++) {
        if (is_old[i])
            continue;
        text_add_string(&self->text, separator);
        TRY(add_new_field(self, &columns->children[i], error));
        separator = ",";
    }
    text_add_string(&self->text, "]}");
    return self->text.failed ? FAIL_MEMORY(error) : LKS_OK;
}
