#include "parquet/schema_element.h"

static void read_parameter(thrift *in, thrift_field member, schema_element *element)
{
    bool is_first = member.id == 1;
    if (element->logical == LOGICAL_DECIMAL) {
        *(is_first ? &element->scale : &element->precision) =
            (int32_t)thrift_integer(in, member.type);
    } else if (element->logical == LOGICAL_INTEGER && is_first) {
        element->bits = (int32_t)thrift_integer(in, member.type);
    } else if (element->logical == LOGICAL_INTEGER) {
        element->is_signed = thrift_bool(in, member.type);
    } else if (is_first) {
        element->is_utc = thrift_bool(in, member.type);
    } else {
        int unit = thrift_union_id(in, member.type);
        element->unit = unit >= UNIT_MILLI && unit <= UNIT_NANO ? (time_unit)unit : UNIT_SECOND;
    }
}

static void read_logical_type(thrift *in, schema_element *element)
{
    const uint8_t *start = in->at;
    for (thrift_field choice = {0}; thrift_next_field(in, &choice);) {
        logical_type kind = element->logical = (logical_type)choice.id;
        bool has_parameters = kind == LOGICAL_DECIMAL || kind == LOGICAL_INTEGER ||
                              kind == LOGICAL_TIME || kind == LOGICAL_TIMESTAMP;
        if (!thrift_enter(in, choice.type))
            continue;
        for (thrift_field member = {0}; thrift_next_field(in, &member);) {
            if (has_parameters && (member.id == 1 || member.id == 2))
                read_parameter(in, member, element);
            else
                thrift_skip(in, member.type);
        }
    }
    element->encoded_logical = (lks_bytes){start, (size_t)(in->at - start)};
}

static void apply_converted_type(schema_element *element, int64_t converted)
{
    static const logical_type logical[] = {[CONVERTED_UTF8] = LOGICAL_STRING,
                                           [CONVERTED_MAP] = LOGICAL_MAP,
                                           [CONVERTED_MAP_KEY_VALUE] = LOGICAL_MAP,
                                           [CONVERTED_LIST] = LOGICAL_LIST,
                                           [CONVERTED_ENUM] = LOGICAL_ENUM,
                                           [CONVERTED_DECIMAL] = LOGICAL_DECIMAL,
                                           [CONVERTED_DATE] = LOGICAL_DATE,
                                           [CONVERTED_TIME_MILLIS] = LOGICAL_TIME,
                                           [CONVERTED_TIME_MICROS] = LOGICAL_TIME,
                                           [CONVERTED_TIMESTAMP_MILLIS] = LOGICAL_TIMESTAMP,
                                           [CONVERTED_TIMESTAMP_MICROS] = LOGICAL_TIMESTAMP,
                                           [CONVERTED_JSON] = LOGICAL_JSON,
                                           [CONVERTED_BSON] = LOGICAL_BSON,
                                           [CONVERTED_INTERVAL] = LOGICAL_INTERVAL};
    if (converted >= CONVERTED_UINT_8 && converted <= CONVERTED_INT_64) {
        element->logical = LOGICAL_INTEGER;
        element->is_signed = converted >= CONVERTED_INT_8;
        element->bits = 8 << (converted - CONVERTED_UINT_8) % 4;
    } else if (converted >= 0 && converted <= CONVERTED_INTERVAL) {
        bool is_millis =
            converted == CONVERTED_TIME_MILLIS || converted == CONVERTED_TIMESTAMP_MILLIS;
        element->logical = logical[converted];
        element->unit = is_millis ? UNIT_MILLI : UNIT_MICRO;
        element->is_utc = true;
    }
}

void schema_element_read(thrift *in, schema_element *element)
{
    int64_t converted = CONVERTED_NONE;
    *element = (schema_element){.name = {in->at, 0}};
    for (thrift_field member = {0}; thrift_next_field(in, &member);) {
        switch (member.id) {
        case 1:
            element->has_physical = true;
            element->physical = (physical_type)thrift_integer(in, member.type);
            break;
        case 2:
            element->length = (int32_t)thrift_optional_integer(in, member.type, 0);
            break;
        case 3:
            element->repetition = (repetition)thrift_integer(in, member.type);
            break;
        case 4:
            element->name = thrift_binary(in, member.type);
            break;
        case 5:
            element->child_count = thrift_count(in, member.type, INT32_MAX);
            break;
        case 6:
            converted = thrift_integer(in, member.type);
            break;
        case 7:
            element->scale = (int32_t)thrift_integer(in, member.type);
            break;
        case 8:
            element->precision = (int32_t)thrift_integer(in, member.type);
            break;
        case 9:
            element->has_id = thrift_is_integer(member.type);
            element->id = (int32_t)thrift_optional_integer(in, member.type, 0);
            break;
        case 10:
            if (thrift_enter(in, member.type))
                read_logical_type(in, element);
            break;
        default:
            thrift_skip(in, member.type);
        }
    }
    element->converted = (converted_type)converted;
    if (element->logical == LOGICAL_NONE || element->logical == LOGICAL_NULL)
        apply_converted_type(element,
                             element->logical == LOGICAL_NULL && converted != CONVERTED_INTERVAL
                                 ? CONVERTED_NONE
                                 : converted);
}

static type_id integer_type(const schema_element *element)
{
    bool is_wide = element->physical == PHYSICAL_INT64;
    if (!is_wide && element->physical != PHYSICAL_INT32)
        return TYPE_CONFLICT;
    int rank = is_wide ? 3 : 2;
    if (!is_wide && (element->bits == 8 || element->bits == 16))
        rank = element->bits / 16;
    return (type_id)((element->is_signed ? TYPE_INT8 : TYPE_UINT8) + rank);
}

static type_id decimal_type(const schema_element *element)
{
    bool is_integer = element->physical == PHYSICAL_INT32 || element->physical == PHYSICAL_INT64;
    if (!is_integer && element->physical != PHYSICAL_BYTE_ARRAY &&
        element->physical != PHYSICAL_FIXED)
        return TYPE_CONFLICT;
    if (element->precision < 1 || element->precision > (is_integer ? 38 : 76) ||
        element->scale < 0 || element->scale > 76)
        return TYPE_CONFLICT;
    return element->precision > 38 ? TYPE_DECIMAL256 : TYPE_DECIMAL128;
}

static type_id when(bool fits, type_id type)
{
    return fits ? type : TYPE_CONFLICT;
}

/* TYPE_CONFLICT when the annotation is absent, unknown, or not meant for the physical type. */
static type_id annotated_type(const schema_element *element)
{
    physical_type physical = element->physical;
    int32_t fixed_length = physical == PHYSICAL_FIXED ? element->length : 0;
    switch (element->logical) {
    case LOGICAL_STRING:
    case LOGICAL_ENUM:
    case LOGICAL_JSON:
        return when(physical == PHYSICAL_BYTE_ARRAY, TYPE_STRING);
    case LOGICAL_INTEGER:
        return integer_type(element);
    case LOGICAL_DECIMAL:
        return decimal_type(element);
    case LOGICAL_DATE:
        return when(physical == PHYSICAL_INT32, TYPE_DATE);
    case LOGICAL_TIME:
        if (element->unit == UNIT_MILLI)
            return when(physical == PHYSICAL_INT32, TYPE_TIME32);
        return when(physical == PHYSICAL_INT64 && element->unit != UNIT_SECOND, TYPE_TIME64);
    case LOGICAL_TIMESTAMP:
        return when(physical == PHYSICAL_INT64 && element->unit != UNIT_SECOND, TYPE_TIMESTAMP);
    case LOGICAL_INTERVAL:
        return when(fixed_length == 12, TYPE_INTERVAL);
    case LOGICAL_UUID:
        return when(fixed_length == 16, TYPE_UUID);
    case LOGICAL_FLOAT16:
        return when(fixed_length == 2, TYPE_FLOAT16);
    default:
        return when(element->logical == LOGICAL_NULL, TYPE_NULL);
    }
}

static void set_parameters(const schema_element *element, field *column)
{
    if (type_is_decimal(column->type)) {
        column->precision = element->precision;
        column->scale = element->scale;
    } else if (element->physical == PHYSICAL_INT96) {
        column->unit = UNIT_MICRO;
        column->takes_any_zone = true;
    } else if (column->type >= TYPE_TIME32 && column->type <= TYPE_TIMESTAMP) {
        column->unit = element->unit;
        column->timezone = column->type == TYPE_TIMESTAMP && element->is_utc ? "UTC" : NULL;
    } else if (column->type == TYPE_FIXED_BINARY) {
        column->byte_width = element->length;
    }
    column->is_json = column->type == TYPE_STRING && element->logical == LOGICAL_JSON;
    column->nullable |= column->type == TYPE_NULL;
}

lks_status schema_element_type(const schema_element *element, field *column, parquet_leaf *leaf,
                               lks_error *error)
{
    static const struct {
        type_id type;
        size_t width;
    } plain[] = {{TYPE_BOOL, 0},    {TYPE_INT32, 4},   {TYPE_INT64, 8},  {TYPE_TIMESTAMP, 12},
                 {TYPE_FLOAT32, 4}, {TYPE_FLOAT64, 8}, {TYPE_BINARY, 0}, {TYPE_FIXED_BINARY, 0}};
    bool is_fixed = element->physical == PHYSICAL_FIXED;
    if ((size_t)element->physical >= COUNT_OF(plain) || (is_fixed && element->length < 1))
        return FAIL_CORRUPT(error, "column \"%s\" has no valid physical type", leaf->path);
    if (is_fixed && element->length > MAX_FIXED_WIDTH)
        return FAIL(error, LKS_ERROR_LIMIT,
                    "column \"%s\" has fixed-length values of %d bytes; the limit is %d",
                    leaf->path, element->length, MAX_FIXED_WIDTH);

    type_id annotated = annotated_type(element);
    column->type = annotated == TYPE_CONFLICT ? plain[element->physical].type : annotated;
    set_parameters(element, column);
    leaf->field = column;
    leaf->physical = element->physical;
    leaf->width = is_fixed ? (size_t)element->length : plain[element->physical].width;
    if (annotated == TYPE_CONFLICT)
        leaf->has_order = element->logical == LOGICAL_NONE && element->physical != PHYSICAL_INT96;
    else
        leaf->has_order = annotated != TYPE_INTERVAL && annotated != TYPE_NULL;
    return LKS_OK;
}

/* Whether the element has a logical type that is read as the bare physical type or struct. */
static bool is_uninterpreted(const schema_element *element, const field *column)
{
    if (element->logical == LOGICAL_NONE)
        return false;
    if (type_is_nested(column->type))
        return column->type == TYPE_STRUCT && element->logical >= LOGICAL_VARIANT;
    return element->physical != PHYSICAL_INT96 && annotated_type(element) == TYPE_CONFLICT;
}

lks_status schema_element_annotation(const schema_element *element, parquet_node *node,
                                     arena *memory, lks_error *error)
{
    bool is_opaque = is_uninterpreted(element, node->field);
    bool is_utc_time = element->logical == LOGICAL_TIME && element->is_utc;
    if (!is_opaque && !is_utc_time && element->logical != LOGICAL_ENUM)
        return LKS_OK;
    annotation *kept = ARENA_NEW(memory, annotation, 1);
    TRY_ALLOC(node->annotation = kept, error);
    *kept = (annotation){.logical = element->logical,
                         .converted = element->converted,
                         .is_opaque = is_opaque,
                         .is_utc = is_utc_time && !is_opaque,
                         .precision = element->precision,
                         .scale = element->scale};
    lks_bytes encoded = element->encoded_logical;
    if (element->logical == LOGICAL_BSON) { /* a file may have only one of its two forms */
        static const uint8_t bson[] = {LOGICAL_BSON << 4 | THRIFT_STRUCT, THRIFT_STOP, THRIFT_STOP};
        encoded = (lks_bytes){bson, sizeof bson};
        kept->converted = CONVERTED_BSON;
    }
    if (!is_opaque || encoded.size == 0)
        return LKS_OK;
    kept->encoded = (lks_bytes){arena_copy(memory, encoded.data, encoded.size), encoded.size};
    TRY_ALLOC(kept->encoded.data, error);
    return LKS_OK;
}
