#include "table/iceberg/schema.h"

#include "base/text_index.h"
#include "column/value_text.h"
#include "column/variant_type.h"
#include "table/iceberg/values.h"
#include "table/listed/statistics.h"

#include <stdio.h>

typedef struct iceberg_schema_reader {
    iceberg_schema *result;
    arena *memory;
    text_index ids; /* numbers each field, and so its rule */
    lks_error *error;
} iceberg_schema_reader;

bool json_get_id(const json *object, const char *key, int32_t *id)
{
    int64_t number = 0;
    if (!json_to_integer(json_get(object, key), &number) || number < 0 || number > INT32_MAX)
        return false;
    *id = (int32_t)number;
    return true;
}

static lks_status fail_schema(const iceberg_schema_reader *reader, const char *problem)
{
    return FAIL(reader->error, LKS_ERROR_CORRUPT, "the schema is damaged: %s", problem);
}

static lks_str key_of(const int32_t *id)
{
    return (lks_str){(const char *)id, sizeof *id};
}

static field_rule *rule_of(const iceberg_schema_reader *reader, int32_t id)
{
    uint32_t number = text_index_find(&reader->ids, key_of(&id));
    return number == TEXT_NOT_FOUND ? NULL : &reader->result->rules.items[number];
}

static lks_status read_id(iceberg_schema_reader *reader, const json *object, const char *key,
                          field *column)
{
    field_rules *rules = &reader->result->rules;
    column->nullable = true;
    column->has_id = json_get_id(object, key, &column->id);
    if (!column->has_id || rule_of(reader, column->id))
        return fail_schema(reader, "a field has no id, or another's");
    TRY(text_index_add(&reader->ids, key_of(&column->id), NULL, &(uint32_t){0}, reader->error));
    TRY_PUSH(reader->memory, rules->items, rules->count, (field_rule){.id = column->id},
             reader->error);
    return LKS_OK;
}

static bool read_plain_type(lks_str name, field *column)
{
    static const struct {
        const char *name;
        type_id type;
        time_unit unit;
    } TYPES[] = {{"unknown", .type = TYPE_NULL},
                 {"boolean", .type = TYPE_BOOL},
                 {"int", .type = TYPE_INT32},
                 {"long", .type = TYPE_INT64},
                 {"float", .type = TYPE_FLOAT32},
                 {"double", .type = TYPE_FLOAT64},
                 {"date", .type = TYPE_DATE},
                 {"string", .type = TYPE_STRING},
                 {"uuid", .type = TYPE_UUID},
                 {"binary", .type = TYPE_BINARY},
                 {"time", TYPE_TIME64, UNIT_MICRO},
                 {"timestamp", TYPE_TIMESTAMP, UNIT_MICRO},
                 {"timestamptz", TYPE_TIMESTAMP, UNIT_MICRO},
                 {"timestamp_ns", TYPE_TIMESTAMP, UNIT_NANO},
                 {"timestamptz_ns", TYPE_TIMESTAMP, UNIT_NANO}};
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (!str_is(name, TYPES[i].name))
            continue;
        column->type = TYPES[i].type;
        column->unit = TYPES[i].unit;
        column->timezone = str_starts_with(name, "timestamptz") ? "UTC" : NULL;
        return true;
    }
    return false;
}

static bool read_fixed(lks_str name, field *column)
{
    int64_t width = 0;
    size_t at = strlen("fixed");
    for (; at < name.size && width <= INT32_MAX && name.data[at] != ']'; at++) {
        if (name.data[at] >= '0' && name.data[at] <= '9')
            width = width * 10 + name.data[at] - '0';
        else if (name.data[at] != ' ' && name.data[at] != '[')
            return false;
    }
    column->type = TYPE_FIXED_BINARY;
    column->byte_width = (int32_t)width;
    return at + 1 == name.size && width > 0 && width <= INT32_MAX;
}

static lks_status read_primitive(iceberg_schema_reader *reader, lks_str name, field *column)
{
    iceberg_schema *result = reader->result;
    if (str_starts_with(name, "geometry") || str_starts_with(name, "geography")) {
        column->type = TYPE_BINARY;
        TRY_PUSH(reader->memory, result->spatial_ids, result->spatial_count, column->id,
                 reader->error);
        return LKS_OK;
    }
    if (str_is(name, "variant"))
        return variant_make_unshredded(column, reader->memory, reader->error);
    bool is_known = str_starts_with(name, "decimal")
                        ? field_parse_type(column, name, reader->memory, NULL) == LKS_OK &&
                              column->type == TYPE_DECIMAL128
                    : str_starts_with(name, "fixed") ? read_fixed(name, column)
                                                     : read_plain_type(name, column);
    if (!is_known)
        return FAIL(reader->error, LKS_ERROR_UNSUPPORTED,
                    "column \"%s\" has the unknown type \"%.*s\"", column->name, STR_SHOWN(name));
    return LKS_OK;
}

static lks_status make_parent(const iceberg_schema_reader *reader, field *column, type_id type,
                              size_t count)
{
    column->type = type;
    column->child_count = count;
    TRY_ALLOC(column->children = ARENA_NEW(reader->memory, field, count), reader->error);
    return LKS_OK;
}

static lks_status read_type(iceberg_schema_reader *reader, const json *type, int depth,
                            field *column);

static lks_status read_member(iceberg_schema_reader *reader, const json *member, int depth,
                              field *column)
{
    lks_str name = json_get_string(member, "name");
    if (!name.data || memchr(name.data, '\0', name.size))
        return fail_schema(reader, "a field has no name");
    TRY_ALLOC(column->name = arena_copy(reader->memory, name.data, name.size), reader->error);
    TRY(read_id(reader, member, "id", column));
    TRY(read_type(reader, json_get(member, "type"), depth, column));
    const json *initial = json_get(member, "initial-default");
    if (!initial)
        return LKS_OK;
    nested_value constant;
    TRY(value_from_json(column, initial, &reader->result->rules, reader->memory, &constant,
                        reader->error));
    rule_of(reader, column->id)->initial = constant;
    return LKS_OK;
}

static lks_status read_struct(iceberg_schema_reader *reader, const json *type, int depth,
                              field *column)
{
    const json *members = json_get(type, "fields");
    if (!members || members->kind != JSON_ARRAY)
        return fail_schema(reader, "a struct has no list of fields");
    TRY(make_parent(reader, column, TYPE_STRUCT, json_count(members)));
    field *child = column->children;
    for (const json *member = members->first; member; member = member->next)
        TRY(read_member(reader, member, depth + 1, child++));
    return LKS_OK;
}

/* An element, a key or a value. */
static lks_status read_part(iceberg_schema_reader *reader, const json *type, const char *name,
                            int depth, field *part)
{
    char id_key[16];
    (void)snprintf(id_key, sizeof id_key, "%s-id", name);
    part->name = name;
    TRY(read_id(reader, type, id_key, part));
    return read_type(reader, json_get(type, name), depth, part);
}

static lks_status read_map(iceberg_schema_reader *reader, const json *type, int depth,
                           field *column)
{
    TRY(make_parent(reader, column, TYPE_MAP, 1));
    field *entry = column->children;
    entry->name = "key_value";
    TRY(make_parent(reader, entry, TYPE_STRUCT, 2));
    TRY(read_part(reader, type, "key", depth + 2, &entry->children[0]));
    entry->children[0].nullable = false;
    return read_part(reader, type, "value", depth + 2, &entry->children[1]);
}

static lks_status read_type(iceberg_schema_reader *reader, const json *type, int depth,
                            field *column)
{
    if (depth >= MAX_SCHEMA_DEPTH)
        return FAIL(reader->error, LKS_ERROR_LIMIT, "the schema is nested more than %d deep",
                    MAX_SCHEMA_DEPTH);
    if (!type)
        return fail_schema(reader, "a field has no type");
    lks_str name = type->kind == JSON_STRING ? type->text : json_get_string(type, "type");
    if (str_is(name, "struct"))
        return read_struct(reader, type, depth, column);
    if (str_is(name, "map"))
        return read_map(reader, type, depth, column);
    if (!str_is(name, "list"))
        return read_primitive(reader, name, column);
    TRY(make_parent(reader, column, TYPE_LIST, 1));
    return read_part(reader, type, "element", depth + 1, column->children);
}

/* Fields never move between structs, so the mapping's nesting adds nothing to their ids. */
static lks_status read_mapping(iceberg_schema_reader *reader, const json *entries)
{
    for (const json *entry = json_first(entries); entry; entry = entry->next) {
        int32_t id = 0;
        field_rule *rule = json_get_id(entry, "field-id", &id) ? rule_of(reader, id) : NULL;
        for (const json *name = json_first(json_get(entry, "names")); rule && name;
             name = name->next) {
            const char *copy = arena_copy(reader->memory, name->text.data, name->text.size);
            TRY_ALLOC(copy, reader->error);
            TRY_PUSH(reader->memory, rule->names, rule->name_count, copy, reader->error);
        }
        TRY(read_mapping(reader, json_get(entry, "fields")));
    }
    return LKS_OK;
}

lks_status iceberg_schema_parse(const json *definition, const json *name_mapping, arena *memory,
                                iceberg_schema *result, lks_error *error)
{
    *result = (iceberg_schema){.root.name = "", .rules.maps_names = name_mapping != NULL};
    iceberg_schema_reader reader = {result, memory, .error = error};
    lks_status status = read_struct(&reader, definition, 0, &result->root);
    if (status == LKS_OK)
        status = read_mapping(&reader, name_mapping);
    text_index_free(&reader.ids);
    field_rules_sort(&result->rules);
    return status;
}

bool iceberg_schema_defines(const json *definition, int32_t id)
{
    for (const json *member = json_first(json_get(definition, "fields")); member;
         member = member->next) {
        int32_t own = 0;
        if ((json_get_id(member, "id", &own) && own == id) ||
            iceberg_schema_defines(json_get(member, "type"), id))
            return true;
    }
    return false;
}

/* Returns the depth. */
static size_t find_path(const field *parent, int32_t id, const field **path)
{
    for (size_t i = 0; parent->type == TYPE_STRUCT && i < parent->child_count; i++) {
        const field *child = *path = &parent->children[i];
        if (child->has_id && child->id == id)
            return 1;
        size_t below = find_path(child, id, path + 1);
        if (below > 0)
            return below + 1;
    }
    return 0;
}

lks_status iceberg_schema_find(const iceberg_schema *schema, int32_t id, arena *memory,
                               column_ref *column, lks_error *error)
{
    const field *path[MAX_SCHEMA_DEPTH + 1];
    column->depth = find_path(&schema->root, id, path);
    column->path = arena_copy(memory, (const void *)path, column->depth * sizeof(void *));
    TRY_ALLOC(column->path, error);
    return LKS_OK;
}

bool iceberg_schema_has_bounds(const iceberg_schema *schema, const column_ref *column)
{
    const field *leaf = column_ref_field(column);
    for (size_t i = 0; i < schema->spatial_count; i++) {
        if (schema->spatial_ids[i] == leaf->id)
            return false;
    }
    return leaf->has_id && column_has_statistics(column);
}
