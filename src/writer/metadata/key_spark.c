/* Spark's schema, which Spark reads in place of the file's own. A column that it leaves out would
 * be hidden, and one of another type would fail, so it is kept only if it fits every column. */
#include "writer/metadata/column_keys.h"

#include <assert.h>

static const struct {
    const char *prefix;
    type_id type;
} primitives[] = {
    {"boolean", TYPE_BOOL},
    {"byte", TYPE_INT8},
    {"short", TYPE_INT16},
    {"integer", TYPE_INT32},
    {"long", TYPE_INT64},
    {"float", TYPE_FLOAT32},
    {"double", TYPE_FLOAT64},
    {"date", TYPE_DATE},
    {"string", TYPE_STRING},
    {"char(", TYPE_STRING},
    {"varchar(", TYPE_STRING},
    {"binary", TYPE_BINARY},
    {"geometry", TYPE_BINARY},
    {"geography", TYPE_BINARY},
    {"variant", TYPE_STRUCT},
    {"void", TYPE_NULL},
    {"time(", TYPE_TIME64},
    {"interval year", TYPE_INT32},
    {"interval month", TYPE_INT32},
    {"interval day", TYPE_INT64},
    {"interval hour", TYPE_INT64},
    {"interval minute", TYPE_INT64},
    {"interval second", TYPE_INT64},
};

static bool primitive_fits(lks_str name, const field *column)
{
    if (column->type == TYPE_TIMESTAMP)
        return column->unit != UNIT_NANO &&
               str_is(name, column->timezone ? "timestamp" : "timestamp_ntz");
    if (type_is_decimal(column->type))
        return str_is(name, field_type_name(column).text);
    for (size_t i = 0; i < COUNT_OF(primitives); i++) {
        if (primitives[i].type == column->type && str_starts_with(name, primitives[i].prefix))
            return true;
    }
    return false;
}

static bool type_fits(const json *type, const field *column);

static bool members_fit(const json *type, const field *parent)
{
    const json *member = json_first(json_get(type, "fields"));
    for (size_t i = 0; i < parent->child_count; i++, member = member->next) {
        if (!member || !str_is(json_get_string(member, "name"), parent->children[i].name) ||
            !type_fits(json_get(member, "type"), &parent->children[i]))
            return false;
    }
    return !member;
}

static bool type_fits(const json *type, const field *column)
{
    if (type && type->kind == JSON_STRING)
        return primitive_fits(type->text, column);
    lks_str kind = json_get_string(type, "type");
    if (str_is(kind, "udt"))
        return type_fits(json_get(type, "sqlType"), column);
    if (column->type == TYPE_LIST)
        return type_fits(json_get(type, "elementType"), column->children);
    if (column->type == TYPE_MAP)
        return type_fits(json_get(type, "keyType"), &column->children->children[0]) &&
               type_fits(json_get(type, "valueType"), &column->children->children[1]);
    return column->type == TYPE_STRUCT && members_fit(type, column);
}

static bool adapt_spark_schema(json_editor *editor, json *document, const column_map *map)
{
    json *fields = json_member(document, "fields");
    json_cursor given = json_cursor_over(fields, "name");
    json *kept = NULL, **end = &kept;
    for (size_t i = 0; i < map->stored->child_count; i++) {
        const field *column = &map->stored->children[i];
        if (column->origin == ORIGIN_PARTITION)
            continue;
        json *entry = json_cursor_find(&given, map->names[i]);
        if (!entry || !type_fits(json_get(entry, "type"), column))
            return false;
        entry = *end = json_edit_copy(editor, entry);
        end = &entry->next;
        if (editor->failed)
            return false;
        json_set_string(json_member(entry, "name"), column->name);
        json *nullable = json_member(entry, "nullable");
        if (column->nullable && nullable && nullable->kind == JSON_BOOL)
            nullable->text = (lks_str){"true", strlen("true")};
    }
    assert(fields); /* a file has at least one column, and it was found there */
    fields->first = kept;
    return true;
}

const column_key spark_schema_key = {.name = "org.apache.spark.sql.parquet.row.metadata",
                                     .adapt = adapt_spark_schema};
