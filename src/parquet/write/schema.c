/* The footer's schema elements. */
#include "parquet/write/file_writer.h"

#include "parquet/schema.h"

static annotation annotated(logical_type logical, converted_type converted)
{
    return (annotation){.logical = logical, .converted = converted};
}

static annotation integer_annotation(const field *column)
{
    /* Some readers know only the bare form of these. */
    if (column->type == TYPE_INT32 || column->type == TYPE_INT64)
        return annotated(LOGICAL_NONE, CONVERTED_NONE);
    int converted = type_is_signed(column->type)
                        ? CONVERTED_INT_8 + (int)(column->type - TYPE_INT8)
                        : CONVERTED_UINT_8 + (int)(column->type - TYPE_UINT8);
    return annotated(LOGICAL_INTEGER, (converted_type)converted);
}

/* The converted types imply UTC, but the format wants them on local times too. */
static annotation temporal_annotation(const field *column)
{
    bool is_time = column->type != TYPE_TIMESTAMP;
    annotation result = {is_time ? LOGICAL_TIME : LOGICAL_TIMESTAMP, CONVERTED_NONE,
                         .is_utc = !is_time && column->timezone};
    if (column->unit == UNIT_MILLI)
        result.converted = is_time ? CONVERTED_TIME_MILLIS : CONVERTED_TIMESTAMP_MILLIS;
    else if (column->unit == UNIT_MICRO)
        result.converted = is_time ? CONVERTED_TIME_MICROS : CONVERTED_TIMESTAMP_MICROS;
    return result;
}

static annotation implied_annotation(const field *column)
{
    switch (column->type) {
    case TYPE_NULL:
        return annotated(LOGICAL_NULL, CONVERTED_NONE);
    case TYPE_FLOAT16:
        return annotated(LOGICAL_FLOAT16, CONVERTED_NONE);
    case TYPE_DECIMAL128:
    case TYPE_DECIMAL256:
        return (annotation){LOGICAL_DECIMAL, CONVERTED_DECIMAL, .precision = column->precision,
                            .scale = column->scale};
    case TYPE_DATE:
        return annotated(LOGICAL_DATE, CONVERTED_DATE);
    case TYPE_TIME32:
    case TYPE_TIME64:
    case TYPE_TIMESTAMP:
        return temporal_annotation(column);
    case TYPE_INTERVAL:
        return annotated(LOGICAL_NONE, CONVERTED_INTERVAL);
    case TYPE_STRING:
        return column->is_json ? annotated(LOGICAL_JSON, CONVERTED_JSON)
                               : annotated(LOGICAL_STRING, CONVERTED_UTF8);
    case TYPE_UUID:
        return annotated(LOGICAL_UUID, CONVERTED_NONE);
    case TYPE_LIST:
        return annotated(LOGICAL_LIST, CONVERTED_LIST);
    case TYPE_MAP:
        return annotated(LOGICAL_MAP, CONVERTED_MAP);
    default:
        return type_is_signed(column->type) || type_is_unsigned(column->type)
                   ? integer_annotation(column)
                   : annotated(LOGICAL_NONE, CONVERTED_NONE);
    }
}

static annotation annotation_of(const field *column)
{
    const annotation *given = column->annotation;
    if (given && given->is_opaque)
        return *given;
    /* A declared schema may have had the values converted to another type. */
    annotation implied = implied_annotation(column);
    if (given && given->logical == LOGICAL_TIME && implied.logical == LOGICAL_TIME)
        implied.is_utc = given->is_utc;
    if (given && given->logical == LOGICAL_ENUM && implied.logical == LOGICAL_STRING)
        return annotated(LOGICAL_ENUM, CONVERTED_ENUM);
    return implied;
}

static void put_logical_type(thrift_writer *writer, int id, const annotation *types,
                             const field *column)
{
    logical_type logical = types->logical;
    put_struct(writer, id);
    put_struct(writer, (int)logical);
    if (logical == LOGICAL_DECIMAL) {
        put_i32(writer, 1, column->scale);
        put_i32(writer, 2, column->precision);
    } else if (logical == LOGICAL_TIME || logical == LOGICAL_TIMESTAMP) {
        put_bool(writer, 1, types->is_utc);
        put_choice(writer, 2, (int)column->unit);
    } else if (logical == LOGICAL_INTEGER) {
        put_byte(writer, 1, (uint8_t)(8 * field_width(column)));
        put_bool(writer, 2, type_is_signed(column->type));
    }
    put_end(writer);
    put_end(writer);
}

static void put_element(thrift_writer *writer, const field *column, repetition kind)
{
    put_struct(writer, LIST_ITEM);
    if (!type_is_nested(column->type)) {
        leaf_plan leaf = leaf_plan_of(column);
        put_i32(writer, 1, leaf.physical);
        if (leaf.physical == PHYSICAL_FIXED)
            put_i32(writer, 2, (int64_t)leaf.width);
    }
    put_i32(writer, 3, kind);
    put_string(writer, 4, field_stored_name(column));
    if (type_is_nested(column->type))
        put_i32(writer, 5, (int64_t)column->child_count);
    annotation types = annotation_of(column);
    if (types.converted != CONVERTED_NONE)
        put_i32(writer, 6, types.converted);
    if (types.logical == LOGICAL_DECIMAL) {
        put_i32(writer, 7, types.scale);
        put_i32(writer, 8, types.precision);
    }
    if (column->has_id)
        put_i32(writer, 9, column->id);
    if (types.encoded.size > 0)
        put_encoded(writer, 10, THRIFT_STRUCT, types.encoded);
    else if (types.logical != LOGICAL_NONE && !types.is_opaque)
        put_logical_type(writer, 10, &types, column);
    put_end(writer);
}

static void put_subtree(thrift_writer *writer, const field *column, bool repeats)
{
    repetition kind = column->nullable ? REPETITION_OPTIONAL : REPETITION_REQUIRED;
    put_element(writer, column, repeats ? REPETITION_REPEATED : kind);
    if (column->type == TYPE_LIST)
        put_element(writer, &(field){.name = "list", .type = TYPE_STRUCT, .child_count = 1},
                    REPETITION_REPEATED);
    for (size_t i = 0; i < column->child_count; i++)
        put_subtree(writer, &column->children[i], column->type == TYPE_MAP);
}

static size_t count_elements(const field *column)
{
    size_t count = column->type == TYPE_LIST ? 2 : 1;
    for (size_t i = 0; i < column->child_count; i++)
        count += count_elements(&column->children[i]);
    return count;
}

void put_schema(thrift_writer *writer, int id, const write_plan *plan)
{
    size_t count = 1;
    for (size_t i = 0; i < plan->column_count; i++)
        count += count_elements(&plan->stored.children[plan->columns[i].index]);
    put_list(writer, id, THRIFT_STRUCT, count);
    put_struct(writer, LIST_ITEM);
    put_string(writer, 4, "schema");
    put_i32(writer, 5, (int64_t)plan->column_count);
    put_end(writer);
    for (size_t i = 0; i < plan->column_count; i++)
        put_subtree(writer, &plan->stored.children[plan->columns[i].index], false);
}
