#include "table/delta/definition.h"

#include "column/value_text.h"
#include "column/variant_type.h"

#include <inttypes.h>
#include <strings.h>

enum { NEWEST_READER_VERSION = 3, COLUMN_MAPPING_VERSION = 2 };

static const char *const READER_FEATURES[] = {"columnMapping",
                                              "deletionVectors",
                                              "timestampNtz",
                                              "v2Checkpoint",
                                              "typeWidening",
                                              "typeWidening-preview",
                                              "vacuumProtocolCheck",
                                              "variantShredding",
                                              "variantType",
                                              "variantType-preview",
                                              "variantShredding-preview"};

typedef enum { MAPPING_NONE, MAPPING_NAME, MAPPING_ID } mapping_mode;

typedef struct delta_schema_reader {
    arena *memory;
    definition_use use;
    mapping_mode mapping;
    lks_error *error;
} delta_schema_reader;

bool features_have(const json *features, const char *name)
{
    for (const json *at = json_first(features); at; at = at->next) {
        if (str_is(at->text, name))
            return true;
    }
    return false;
}

static lks_status check_protocol(const json *protocol, int64_t *version, lks_error *error)
{
    const json *features = json_get(protocol, "readerFeatures");
    if (!json_to_integer(json_get(protocol, "minReaderVersion"), version) ||
        (features && features->kind != JSON_ARRAY))
        return FAIL(error, LKS_ERROR_CORRUPT, "the log has no valid protocol action");
    if (*version > NEWEST_READER_VERSION)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "the table needs reader version %" PRId64 ", and lakesift reads up to %d",
                    *version, NEWEST_READER_VERSION);
    for (const json *feature = json_first(features); feature; feature = feature->next) {
        bool is_known = false;
        for (size_t i = 0; i < COUNT_OF(READER_FEATURES); i++)
            is_known |= str_is(feature->text, READER_FEATURES[i]);
        if (!is_known)
            return FAIL(error, LKS_ERROR_UNSUPPORTED,
                        "the table needs the reader feature \"%.*s\", which lakesift lacks",
                        STR_SHOWN(feature->text));
    }
    return LKS_OK;
}

static bool starts_with(lks_str text, const char *prefix)
{
    return text.size >= strlen(prefix) && strncasecmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool is_word(lks_str text, const char *word)
{
    return text.size == strlen(word) && starts_with(text, word);
}

static lks_status read_mapping_mode(const json *metadata, mapping_mode *mode, lks_error *error)
{
    lks_str name = json_get_string(json_get(metadata, "configuration"), "delta.columnMapping.mode");
    *mode = is_word(name, "name") ? MAPPING_NAME : is_word(name, "id") ? MAPPING_ID : MAPPING_NONE;
    if (name.data && *mode == MAPPING_NONE && !is_word(name, "none"))
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "the column mapping mode \"%.*s\" is unknown",
                    STR_SHOWN(name));
    return LKS_OK;
}

static bool read_plain_type(lks_str name, field *column)
{
    static const struct {
        const char *name;
        type_id type;
    } TYPES[] = {
        {"string", TYPE_STRING},  {"long", TYPE_INT64},          {"integer", TYPE_INT32},
        {"short", TYPE_INT16},    {"byte", TYPE_INT8},           {"float", TYPE_FLOAT32},
        {"double", TYPE_FLOAT64}, {"boolean", TYPE_BOOL},        {"binary", TYPE_BINARY},
        {"date", TYPE_DATE},      {"timestamp", TYPE_TIMESTAMP}, {"timestamp_ntz", TYPE_TIMESTAMP},
        {"void", TYPE_NULL}};
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (!str_is(name, TYPES[i].name))
            continue;
        column->type = TYPES[i].type;
        column->unit = column->type == TYPE_TIMESTAMP ? UNIT_MICRO : UNIT_SECOND;
        column->timezone = str_is(name, "timestamp") ? "UTC" : NULL;
        return true;
    }
    return false;
}

static bool read_primitive(const delta_schema_reader *reader, lks_str name, field *column)
{
    if (read_plain_type(name, column))
        return true;
    if (str_is(name, "decimal"))
        name = (lks_str){"decimal(10,0)", strlen("decimal(10,0)")};
    if (starts_with(name, "decimal("))
        return field_parse_type(column, name, reader->memory, NULL) == LKS_OK &&
               column->type == TYPE_DECIMAL128;
    if (starts_with(name, "varchar(") || starts_with(name, "char("))
        column->type = TYPE_STRING;
    else if (starts_with(name, "interval year") || starts_with(name, "interval month"))
        column->type = TYPE_INT32;
    else if (starts_with(name, "interval "))
        column->type = TYPE_INT64;
    return column->type != TYPE_NULL;
}

static lks_status fail_schema(const delta_schema_reader *reader, const char *problem)
{
    return FAIL(reader->error, LKS_ERROR_CORRUPT, "the schema is damaged: %s", problem);
}

/* Every field may be null, whatever the log says: files older than a column lack it. */
static lks_status add_children(const delta_schema_reader *reader, field *column, type_id type,
                               size_t count)
{
    column->type = type;
    column->children = ARENA_NEW(reader->memory, field, count);
    TRY_ALLOC(column->children, reader->error);
    column->child_count = count;
    for (size_t i = 0; i < count; i++)
        column->children[i].nullable = true;
    return LKS_OK;
}

/* The protocol asks for wider decimals than these, but its preview did not. */
static int integer_digits(type_id type)
{
    return type == TYPE_INT8 ? 3 : type == TYPE_INT16 ? 5 : type == TYPE_INT32 ? 10 : 19;
}

bool delta_type_widens(const field *from, const field *to)
{
    if (type_is_signed(from->type) && to->type == TYPE_DECIMAL128)
        return to->precision - to->scale >= integer_digits(from->type);
    if (type_is_signed(from->type))
        return to->type == TYPE_FLOAT64 ? from->type != TYPE_INT64
                                        : type_is_signed(to->type) && to->type >= from->type;
    if (from->type == TYPE_DECIMAL128 && to->type == TYPE_DECIMAL128)
        return to->scale >= from->scale &&
               to->precision - to->scale >= from->precision - from->scale;
    if (from->type == TYPE_DATE && to->type == TYPE_TIMESTAMP)
        return !to->timezone;
    return from->type == TYPE_NULL || field_same_type(from, to) ||
           (from->type == TYPE_FLOAT32 && to->type == TYPE_FLOAT64);
}

static lks_status check_type_changes(const delta_schema_reader *reader, const json *changes,
                                     const char *name)
{
    for (const json *change = json_first(changes); change; change = change->next) {
        lks_str from_name = json_get_string(change, "fromType");
        lks_str to_name = json_get_string(change, "toType");
        field from = {0}, to = {0};
        if (!read_primitive(reader, from_name, &from) || !read_primitive(reader, to_name, &to) ||
            !delta_type_widens(&from, &to))
            return FAIL(reader->error, LKS_ERROR_UNSUPPORTED,
                        "column \"%s\" was changed from %.*s to %.*s, which is not a widening",
                        name, STR_SHOWN(from_name), STR_SHOWN(to_name));
    }
    return LKS_OK;
}

static lks_status read_name(const delta_schema_reader *reader, lks_str text, const char **name)
{
    if (!text.data || memchr(text.data, '\0', text.size))
        return fail_schema(reader, "a column has no name, or no physical name");
    *name = arena_copy(reader->memory, text.data, text.size);
    TRY_ALLOC(*name, reader->error);
    return LKS_OK;
}

static lks_status read_mapping(const delta_schema_reader *reader, const json *metadata,
                               field *column)
{
    if (reader->mapping == MAPPING_NONE)
        return LKS_OK;
    TRY(read_name(reader, json_get_string(metadata, "delta.columnMapping.physicalName"),
                  &column->stored_name));
    if (reader->mapping == MAPPING_NAME && reader->use == DEFINED_FOR_READING)
        return LKS_OK;
    int64_t id = 0;
    if (!json_to_integer(json_get(metadata, "delta.columnMapping.id"), &id) || id != (int32_t)id)
        return fail_schema(reader, "a column has no id");
    column->has_id = true;
    column->id = (int32_t)id;
    return LKS_OK;
}

static void read_nullability(const delta_schema_reader *reader, const json *flag, field *column)
{
    if (reader->use == DEFINED_FOR_ADDING && flag && str_is(flag->text, "false"))
        column->nullable = false;
}

/* Spark needs both parts of a variant to be required. */
static lks_status read_variant(const delta_schema_reader *reader, field *column)
{
    TRY(variant_make_unshredded(column, reader->memory, reader->error));
    for (size_t i = 0; reader->use != DEFINED_FOR_READING && i < column->child_count; i++)
        column->children[i].nullable = false;
    return LKS_OK;
}

static lks_status read_type(const delta_schema_reader *reader, const json *type, int depth,
                            field *column);

static lks_status read_struct(const delta_schema_reader *reader, const json *type, int depth,
                              field *column)
{
    const json *members = json_get(type, "fields");
    if (!members || members->kind != JSON_ARRAY)
        return fail_schema(reader, "a struct has no list of fields");
    size_t count = 0;
    for (const json *member = members->first; member; member = member->next)
        count++;
    TRY(add_children(reader, column, TYPE_STRUCT, count));
    field *child = column->children;
    for (const json *member = members->first; member; member = member->next, child++) {
        const json *metadata = json_get(member, "metadata");
        TRY(read_name(reader, json_get_string(member, "name"), &child->name));
        TRY(read_mapping(reader, metadata, child));
        read_nullability(reader, json_get(member, "nullable"), child);
        TRY(check_type_changes(reader, json_get(metadata, "delta.typeChanges"), child->name));
        TRY(read_type(reader, json_get(member, "type"), depth + 1, child));
    }
    return LKS_OK;
}

static lks_status read_array(const delta_schema_reader *reader, const json *type, int depth,
                             field *column)
{
    TRY(add_children(reader, column, TYPE_LIST, 1));
    column->children->name = "element";
    read_nullability(reader, json_get(type, "containsNull"), column->children);
    return read_type(reader, json_get(type, "elementType"), depth + 1, column->children);
}

static lks_status read_map(const delta_schema_reader *reader, const json *type, int depth,
                           field *column)
{
    TRY(add_children(reader, column, TYPE_MAP, 1));
    field *entry = column->children;
    *entry = (field){.name = "key_value"};
    TRY(add_children(reader, entry, TYPE_STRUCT, 2));
    entry->children[0] = (field){.name = "key"};
    entry->children[1].name = "value";
    read_nullability(reader, json_get(type, "valueContainsNull"), &entry->children[1]);
    TRY(read_type(reader, json_get(type, "keyType"), depth + 2, &entry->children[0]));
    return read_type(reader, json_get(type, "valueType"), depth + 2, &entry->children[1]);
}

static lks_status read_type(const delta_schema_reader *reader, const json *type, int depth,
                            field *column)
{
    if (depth >= MAX_SCHEMA_DEPTH)
        return FAIL(reader->error, LKS_ERROR_LIMIT, "the schema is nested more than %d deep",
                    MAX_SCHEMA_DEPTH);
    if (!type)
        return fail_schema(reader, "a column has no type");
    lks_str name = type->kind == JSON_STRING ? type->text : json_get_string(type, "type");
    if (str_is(name, "struct"))
        return read_struct(reader, type, depth, column);
    if (str_is(name, "array"))
        return read_array(reader, type, depth, column);
    if (str_is(name, "map"))
        return read_map(reader, type, depth, column);
    if (str_is(name, "udt")) /* such as Spark's vectors, which are stored as an ordinary type */
        return read_type(reader, json_get(type, "sqlType"), depth + 1, column);
    if (str_is(name, "variant"))
        return read_variant(reader, column);
    if (!read_primitive(reader, name, column))
        return FAIL(reader->error, LKS_ERROR_UNSUPPORTED,
                    "column \"%s\" has the unknown type \"%.*s\"", column->name, STR_SHOWN(name));
    return LKS_OK;
}

static lks_status mark_partitions(const delta_schema_reader *reader, const json *names,
                                  field *schema, table_definition *result)
{
    if (names && names->kind != JSON_ARRAY)
        return fail_schema(reader, "its partition columns are not a list");
    for (const json *given = json_first(names); given; given = given->next) {
        const char *name = NULL;
        const field *found = NULL;
        TRY(read_name(reader, given->text, &name));
        TRY(field_find_child(schema, name, &found, reader->error));
        if (!found || found->origin != ORIGIN_DATA || type_is_nested(found->type))
            return FAIL(reader->error, LKS_ERROR_CORRUPT,
                        "the partition column \"%s\" is nested, repeated or not in the schema",
                        name);
        field *column = &schema->children[found - schema->children];
        column->origin = ORIGIN_PARTITION;
        column->partition_index = result->partition_count;
        TRY_PUSH(reader->memory, result->partition_columns, result->partition_count, found,
                 reader->error);
    }
    return LKS_OK;
}

static lks_status read_schema(const delta_schema_reader *reader, const json *metadata,
                              table_definition *result)
{
    lks_str text = json_get_string(metadata, "schemaString");
    if (!text.data)
        return FAIL(reader->error, LKS_ERROR_CORRUPT,
                    "the log has no metaData action with a schema");
    field *schema = ARENA_NEW(reader->memory, field, 1);
    TRY_ALLOC(schema, reader->error);
    schema->name = "";
    result->schema = schema;

    json_reader parser = {0};
    const json *root = NULL;
    lks_status status = json_parse(&parser, text, NULL, &root, reader->error);
    status = error_prefix(reader->error, status, "the schema");
    if (status == LKS_OK)
        status = read_struct(reader, root, 0, schema);
    json_reader_free(&parser);
    TRY(status);
    return mark_partitions(reader, json_get(metadata, "partitionColumns"), schema, result);
}

lks_status definition_read(const json *protocol, const json *metadata, definition_use use,
                           arena *memory, table_definition *result, lks_error *error)
{
    int64_t version = 0;
    TRY(check_protocol(protocol, &version, error));
    lks_str format = json_get_string(json_get(metadata, "format"), "provider");
    if (format.data && !is_word(format, "parquet"))
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "the table's files are \"%.*s\", not Parquet",
                    STR_SHOWN(format));

    delta_schema_reader reader = {.memory = memory, .use = use, .error = error};
    if (version == COLUMN_MAPPING_VERSION ||
        features_have(json_get(protocol, "readerFeatures"), "columnMapping"))
        TRY(read_mapping_mode(metadata, &reader.mapping, error));
    *result =
        (table_definition){.matching = reader.mapping == MAPPING_ID ? MATCH_BY_ID : MATCH_BY_NAME,
                           .maps_columns = reader.mapping != MAPPING_NONE};
    return read_schema(&reader, metadata, result);
}

static void use_nanoseconds(const field *parent)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        field *column = &parent->children[i];
        if (column->type == TYPE_TIMESTAMP && column->origin == ORIGIN_DATA)
            column->unit = UNIT_NANO;
        use_nanoseconds(column);
    }
}

void definition_use_nanoseconds(table_definition *definition)
{
    use_nanoseconds(definition->schema);
}
