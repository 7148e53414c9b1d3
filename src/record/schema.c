/* Public fields, and the columns that C types are written as. */
#include "record/schema.h"

#include "column/wide.h"

/* Where several public types share an internal one, the first is the usual. */
static const type_id internal_types[] = {
    [LKS_TYPE_DEFAULT] = TYPE_CONFLICT,   [LKS_TYPE_NULL] = TYPE_NULL,
    [LKS_TYPE_BOOL] = TYPE_BOOL,          [LKS_TYPE_INT8] = TYPE_INT8,
    [LKS_TYPE_INT16] = TYPE_INT16,        [LKS_TYPE_INT32] = TYPE_INT32,
    [LKS_TYPE_INT64] = TYPE_INT64,        [LKS_TYPE_UINT8] = TYPE_UINT8,
    [LKS_TYPE_UINT16] = TYPE_UINT16,      [LKS_TYPE_UINT32] = TYPE_UINT32,
    [LKS_TYPE_UINT64] = TYPE_UINT64,      [LKS_TYPE_FLOAT16] = TYPE_FLOAT16,
    [LKS_TYPE_FLOAT] = TYPE_FLOAT32,      [LKS_TYPE_DOUBLE] = TYPE_FLOAT64,
    [LKS_TYPE_DECIMAL] = TYPE_DECIMAL128, [LKS_TYPE_DATE] = TYPE_DATE,
    [LKS_TYPE_TIME] = TYPE_TIME64,        [LKS_TYPE_TIMESTAMP] = TYPE_TIMESTAMP,
    [LKS_TYPE_DURATION] = TYPE_DURATION,  [LKS_TYPE_INTERVAL] = TYPE_INTERVAL,
    [LKS_TYPE_STRING] = TYPE_STRING,      [LKS_TYPE_JSON] = TYPE_STRING,
    [LKS_TYPE_BINARY] = TYPE_BINARY,      [LKS_TYPE_FIXED_BINARY] = TYPE_FIXED_BINARY,
    [LKS_TYPE_UUID] = TYPE_UUID,          [LKS_TYPE_STRUCT] = TYPE_STRUCT,
    [LKS_TYPE_LIST] = TYPE_LIST,          [LKS_TYPE_MAP] = TYPE_MAP,
};

static const time_unit internal_units[] = {[LKS_SECONDS] = UNIT_SECOND,
                                           [LKS_MILLIS] = UNIT_MILLI,
                                           [LKS_MICROS] = UNIT_MICRO,
                                           [LKS_NANOS] = UNIT_NANO};

static bool has_unit(lks_type_id id)
{
    return id == LKS_TYPE_TIME || id == LKS_TYPE_TIMESTAMP || id == LKS_TYPE_DURATION;
}

static lks_column_type column_type_of(const field *column)
{
    type_id usual = column->type == TYPE_DECIMAL256 ? TYPE_DECIMAL128
                    : column->type == TYPE_TIME32   ? TYPE_TIME64
                                                    : column->type;
    lks_column_type type = {.is_local = usual == TYPE_TIMESTAMP && !column->timezone};
    while (internal_types[type.id] != usual)
        type.id++;
    while (has_unit(type.id) && internal_units[type.unit] != column->unit)
        type.unit++;
    if (usual == TYPE_STRING && column->is_json)
        type.id = LKS_TYPE_JSON;
    if (usual == TYPE_FIXED_BINARY)
        type.byte_width = column->byte_width;
    if (usual == TYPE_DECIMAL128) {
        type.precision = column->precision;
        type.scale = column->scale;
    }
    return type;
}

lks_status field_describe(const field *column, arena *memory, lks_field *result, lks_error *error)
{
    lks_field *children = NULL;
    if (column->child_count > 0)
        TRY_ALLOC(children = ARENA_NEW(memory, lks_field, column->child_count), error);
    for (size_t i = 0; i < column->child_count; i++)
        TRY(field_describe(&column->children[i], memory, &children[i], error));
    *result = (lks_field){.name = column->name,
                          .type = column_type_of(column),
                          .nullable = column->nullable || column->type == TYPE_NULL,
                          .children = children,
                          .child_count = column->child_count};
    return LKS_OK;
}

static lks_status check_column_type(lks_column_type type, lks_error *error)
{
    if (type.id == LKS_TYPE_DEFAULT || (size_t)type.id >= COUNT_OF(internal_types))
        return FAIL(error, LKS_ERROR_ARGUMENT, "the column's type is missing or unknown");
    if ((size_t)type.unit >= COUNT_OF(internal_units))
        return FAIL(error, LKS_ERROR_ARGUMENT, "the time unit is unknown");
    if (type.id == LKS_TYPE_FIXED_BINARY && type.byte_width < 1)
        return FAIL(error, LKS_ERROR_ARGUMENT, "fixed binary needs a byte_width");
    if (type.id == LKS_TYPE_DECIMAL &&
        (type.precision < 1 || type.precision > MAX_DECIMAL256_DIGITS || type.scale < 0 ||
         type.scale > type.precision))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a decimal needs a precision from 1 to %d and a scale from 0 to that, as in "
                    "LKS_DECIMAL(10, 2)",
                    MAX_DECIMAL256_DIGITS);
    return LKS_OK;
}

lks_status field_set_type(field *column, lks_column_type type, lks_error *error)
{
    TRY(check_column_type(type, error));
    column->type = internal_types[type.id];
    column->is_json = type.id == LKS_TYPE_JSON;
    column->nullable |= type.id == LKS_TYPE_NULL;
    column->precision = type.precision;
    column->scale = type.scale;
    column->byte_width = type.byte_width;
    column->unit = internal_units[type.unit];
    column->timezone = type.id == LKS_TYPE_TIMESTAMP && !type.is_local ? "UTC" : NULL;
    if (type.id == LKS_TYPE_DECIMAL && type.precision > MAX_DECIMAL128_DIGITS)
        column->type = TYPE_DECIMAL256;
    if (type.id == LKS_TYPE_TIME && column->unit <= UNIT_MILLI)
        column->type = TYPE_TIME32;
    return LKS_OK;
}

lks_column_type column_type_of_kind(lks_c_kind kind)
{
    static const lks_type_id ids[] = {
        [LKS_C_BOOL] = LKS_TYPE_BOOL,           [LKS_C_INT8] = LKS_TYPE_INT8,
        [LKS_C_INT16] = LKS_TYPE_INT16,         [LKS_C_INT32] = LKS_TYPE_INT32,
        [LKS_C_INT64] = LKS_TYPE_INT64,         [LKS_C_UINT8] = LKS_TYPE_UINT8,
        [LKS_C_UINT16] = LKS_TYPE_UINT16,       [LKS_C_UINT32] = LKS_TYPE_UINT32,
        [LKS_C_UINT64] = LKS_TYPE_UINT64,       [LKS_C_FLOAT] = LKS_TYPE_FLOAT,
        [LKS_C_DOUBLE] = LKS_TYPE_DOUBLE,       [LKS_C_DECIMAL] = LKS_TYPE_DECIMAL,
        [LKS_C_DATE] = LKS_TYPE_DATE,           [LKS_C_TIME] = LKS_TYPE_TIME,
        [LKS_C_TIMESTAMP] = LKS_TYPE_TIMESTAMP, [LKS_C_DURATION] = LKS_TYPE_DURATION,
        [LKS_C_UUID] = LKS_TYPE_UUID,           [LKS_C_STR] = LKS_TYPE_STRING,
        [LKS_C_CSTR] = LKS_TYPE_STRING,         [LKS_C_BYTES] = LKS_TYPE_BINARY};
    return (lks_column_type){.id = ids[kind]};
}

static lks_status start_column(const schema_maker *maker, const char *name, field *column)
{
    if (!name)
        return FAIL(maker->error, LKS_ERROR_ARGUMENT, "a field has no name");
    *column = (field){.name = arena_string(maker->memory, name)};
    TRY_ALLOC(column->name, maker->error);
    return LKS_OK;
}

static lks_status add_children(const schema_maker *maker, size_t count, field *column)
{
    TRY_ALLOC(column->children = ARENA_NEW(maker->memory, field, count), maker->error);
    column->child_count = count;
    return LKS_OK;
}

static lks_status check_distinct_names(const field *column, lks_error *error)
{
    for (size_t i = 0; i < column->child_count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(column->children[earlier].name, column->children[i].name) == 0)
                return FAIL(error, LKS_ERROR_ARGUMENT, "two columns are called \"%s\"",
                            column->children[i].name);
        }
    }
    return LKS_OK;
}

static lks_status check_children(const field *column, lks_error *error)
{
    size_t count = column->child_count;
    const field *first = column->children;
    if (column->type == TYPE_STRUCT && count > 0)
        return check_distinct_names(column, error);
    if (column->type == TYPE_STRUCT)
        return FAIL(error, LKS_ERROR_ARGUMENT, "there must be at least one field");
    if (column->type == TYPE_LIST && count != 1)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a list has one child");
    if (column->type == TYPE_MAP &&
        (count != 1 || first->child_count != 2 || first->nullable || first->children[0].nullable))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "a map is a list of structs of a key and a value, of which only the value may "
                    "be nullable");
    if (!type_is_nested(column->type) && count > 0)
        return FAIL(error, LKS_ERROR_ARGUMENT, "only a struct, list or map has children");
    return LKS_OK;
}

static lks_status set_c_type(const schema_maker *maker, const lks_c_type *type,
                             const lks_c_type *outer, lks_column_type stored, size_t depth,
                             field *column);

static lks_status set_member(const schema_maker *maker, const lks_member *member, size_t depth,
                             field *column)
{
    TRY(start_column(maker, member_column(member), column));
    lks_status status = set_c_type(maker, member_type(member, &(lks_c_type){0}), NULL,
                                   member->stored, depth, column);
    if (status == LKS_ERROR_LIMIT)
        return status;
    return error_prefix(maker->error, status, "member \"%s\"", member->name);
}

static lks_status set_struct(const schema_maker *maker, const lks_c_type *type, size_t depth,
                             field *column)
{
    column->type = TYPE_STRUCT;
    TRY(add_children(maker, type->member_count, column));
    for (size_t i = 0; i < type->member_count; i++)
        TRY(set_member(maker, &type->members[i], depth + 1, &column->children[i]));
    return check_children(column, maker->error);
}

static lks_status set_list(const schema_maker *maker, const lks_c_type *item,
                           lks_column_type stored, size_t depth, field *column)
{
    TRY(add_children(maker, 1, column));
    TRY(set_c_type(maker, item, NULL, stored, depth + 1, column->children));
    bool is_map = stored.id == LKS_TYPE_MAP && column->children->type == TYPE_STRUCT;
    column->type = is_map ? TYPE_MAP : TYPE_LIST;
    column->children->name = is_map ? "entries" : "element";
    return check_children(column, maker->error);
}

static lks_status set_c_type(const schema_maker *maker, const lks_c_type *type,
                             const lks_c_type *outer, lks_column_type stored, size_t depth,
                             field *column)
{
    type = registry_resolve(maker->registry, type, outer);
    TRY(c_type_check(type, depth, maker->error));
    if (stored.id == LKS_TYPE_DEFAULT)
        stored = registry_stored_type(maker->registry, type);
    column->nullable |= type->kind == LKS_C_OPTIONAL || type->kind == LKS_C_CSTR;
    const lks_c_type *inner = lks_type_ref_get(type->inner);
    switch (type->kind) {
    case LKS_C_OPTIONAL:
    case LKS_C_CUSTOM:
        return set_c_type(maker, inner, type, stored, depth + 1, column);
    case LKS_C_CHARS:
        return set_c_type(maker, c_type_of_kind(LKS_C_STR), type, stored, depth + 1, column);
    case LKS_C_LIST:
        return set_list(maker, inner, stored, depth, column);
    case LKS_C_STRUCT:
        return set_struct(maker, type, depth, column);
    default:
        TRY(field_set_type(column, stored.id ? stored : column_type_of_kind(type->kind),
                           maker->error));
        return check_children(column, maker->error);
    }
}

lks_status field_from_member(const schema_maker *maker, const lks_member *member, field *result)
{
    return set_member(maker, member, 0, result);
}

lks_status schema_from_mapping(const schema_maker *maker, const lks_mapping *mapping, field *result)
{
    TRY(mapping_check(mapping, maker->error));
    *result = (field){.name = ""};
    return set_struct(maker, mapping, 0, result);
}

static lks_status set_field(const schema_maker *maker, const lks_field *given, size_t depth,
                            field *column)
{
    TRY(CHECK_RESERVED(lks_field, given, maker->error));
    TRY(CHECK_RESERVED(lks_column_type, &given->type, maker->error));
    column->nullable = given->nullable;
    if (given->c_type)
        return set_c_type(maker, given->c_type, NULL, given->type, depth, column);
    if (depth > MAX_SCHEMA_DEPTH)
        return FAIL(maker->error, LKS_ERROR_LIMIT, "fields are nested more than %d deep",
                    MAX_SCHEMA_DEPTH);
    TRY(field_set_type(column, given->type, maker->error));
    if (given->child_count > 0 && given->children)
        TRY(add_children(maker, given->child_count, column));
    for (size_t i = 0; i < column->child_count; i++) {
        const lks_field *child = &given->children[i];
        bool needs_name = child->name || column->type == TYPE_STRUCT;
        TRY(start_column(maker, needs_name ? child->name : "element", &column->children[i]));
        lks_status status = set_field(maker, child, depth + 1, &column->children[i]);
        TRY(depth > 0 ? status : error_prefix(maker->error, status, "column \"%s\"", child->name));
    }
    return check_children(column, maker->error);
}

lks_status schema_from_fields(const schema_maker *maker, const lks_field *fields, size_t count,
                              field *result)
{
    lks_field root = {.type.id = LKS_TYPE_STRUCT, .children = fields, .child_count = count};
    *result = (field){.name = ""};
    return set_field(maker, &root, 0, result);
}
