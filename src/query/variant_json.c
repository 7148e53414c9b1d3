#include "query/variant_json.h"

#include "column/variant_convert.h"
#include "expr/function/function.h"
#include "expr/function/variant.h"

/* A struct that only has the shape of a variant may hold any bytes. */
static bool is_declared_variant(const field *type)
{
    return type->is_variant && field_is_variant(type);
}

static bool holds_variant(const field *type)
{
    for (size_t i = 0; i < type->child_count; i++) {
        if (holds_variant(&type->children[i]))
            return true;
    }
    return is_declared_variant(type);
}

/* Arrow allows no null among a map's keys, and a variant may be one. */
static void replace_variants(field *type)
{
    if (is_declared_variant(type))
        *type =
            (field){type->name, TYPE_STRING, .nullable = true, .is_json = true, .is_variant = true};
    if (type->type == TYPE_MAP)
        replace_variants(&type->children->children[1]);
    for (size_t i = 0; type->type != TYPE_MAP && i < type->child_count; i++)
        replace_variants(&type->children[i]);
}

lks_status variant_json_schema(const field *schema, arena *memory, const field **result,
                               lks_error *error)
{
    *result = NULL;
    if (!holds_variant(schema))
        return LKS_OK;
    field *changed = ARENA_NEW(memory, field, 1);
    TRY_ALLOC(changed, error);
    TRY(field_copy(changed, schema, memory, error));
    replace_variants(changed);
    *result = changed;
    return LKS_OK;
}

static lks_status write_json(variant_reader *reader, const variant *whole, text_builder *text)
{
    reader->text_limit = MAX_MADE_TEXT;
    reader->is_strict = true;
    return variant_is_null(whole) ? LKS_OK : variant_add_text(reader, whole, false, text);
}

lks_status variant_json_batch(batch *rows, const field *schema, lks_context *context,
                              lks_error *error)
{
    for (size_t i = 0; i < rows->column_count; i++) {
        const field *wanted = &schema->children[i];
        vector from = rows->columns[i];
        if (!type_is_nested(from.field->type) || field_same_type(from.field, wanted))
            continue;
        lks_status status = vector_init(&rows->columns[i], wanted, context, error);
        if (status == LKS_OK)
            status = variant_convert(&rows->columns[i], &from, write_json, error);
        vector_free(&from);
        if (status != LKS_OK)
            return error_prefix(error, status, "column \"%s\"", wanted->name);
    }
    return LKS_OK;
}
