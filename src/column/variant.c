/* An encoded value starts with a byte whose low two bits give its basic type. A container then has
 * a count, an object's key numbers, and offsets into the bytes of its values. Nothing in them is
 * trusted. */
#include "column/variant.h"

enum {
    PRIMITIVE_TRUE = 1,
    PRIMITIVE_FALSE,
    PRIMITIVE_DECIMAL4 = 8,
    PRIMITIVE_DECIMAL8,
    PRIMITIVE_DECIMAL16
};
enum { LONGEST_SHORT_STRING = 63 };

lks_status variant_fail(variant_reader *reader, const char *problem)
{
    reader->problem = problem;
    return LKS_ERROR_CORRUPT;
}

static lks_status fail_cut(variant_reader *reader)
{
    return variant_fail(reader, "the variant is cut short, or an offset in it is wrong");
}

static lks_status fail_unknown_key(variant_reader *reader)
{
    return variant_fail(reader, "the variant has a key that its metadata lacks");
}

static lks_bytes bytes_at(const vector *values, size_t row)
{
    return values->dictionary
               ? vector_bytes_at(&values->dictionary->entries, vector_codes(values)[row])
               : vector_bytes_at(values, row);
}

/* The first letters tell the three fields of a group apart. */
variant variant_in(const vector *group, size_t row)
{
    variant result = {.row = row};
    for (size_t i = 0; i < group->child_count && vector_is_valid(group, row); i++) {
        const vector *child = &group->children[i];
        if (*child->field->name == 'v' && vector_is_valid(child, row))
            result.encoded = bytes_at(child, row);
        else if (*child->field->name == 't' && vector_is_valid(child, row))
            result.typed = child;
    }
    return result;
}

lks_status variant_start(variant_reader *reader, const vector *rows, size_t row, variant *result)
{
    const field *metadata = variant_field(rows->field, "metadata");
    reader->metadata = bytes_at(&rows->children[metadata - rows->field->children], row);
    *result = variant_in(rows, row);
    if (!variant_is_missing(result) &&
        (!reader->metadata.size || (*reader->metadata.data & 15) != 1))
        return variant_fail(reader, "the variant's metadata is not of version 1");
    return LKS_OK;
}

void variant_reader_free(variant_reader *reader)
{
    text_free(&reader->scratch);
}

static uint64_t load_number(const uint8_t *bytes, size_t width)
{
    uint64_t number = 0;
    for (size_t i = 0; i < width; i++)
        number |= (uint64_t)bytes[i] << 8 * i;
    return number;
}

/* `bytes` has its first byte, and the widths of ids and offsets are set. */
static lks_status read_layout(variant_reader *reader, lks_bytes bytes, size_t count_width,
                              variant_layout *layout)
{
    if (bytes.size <= count_width)
        return fail_cut(reader);
    uint64_t count = load_number(bytes.data + 1, count_width);
    uint64_t start =
        1 + count_width + count * layout->id_width + (count + 1) * layout->offset_width;
    if (start > bytes.size)
        return fail_cut(reader);
    layout->count = (size_t)count;
    layout->ids = bytes.data + 1 + count_width;
    layout->offsets = layout->ids + count * layout->id_width;
    uint64_t size = load_number(bytes.data + start - layout->offset_width, layout->offset_width);
    if (size > bytes.size - start)
        return fail_cut(reader);
    layout->contents = (lks_bytes){bytes.data + start, (size_t)size};
    return LKS_OK;
}

static size_t offset_at(const variant_layout *layout, size_t index)
{
    return (size_t)load_number(layout->offsets + index * layout->offset_width,
                               layout->offset_width);
}

lks_status variant_open(variant_reader *reader, const variant *part, int basic_type,
                        variant_layout *layout)
{
    *layout = (variant_layout){0};
    if (part->encoded.data && part->encoded.size == 0)
        return fail_cut(reader);
    if (part->typed && part->encoded.data &&
        !(variant_is_shredded_as(part, TYPE_STRUCT) && variant_is_encoded_as(part, VARIANT_OBJECT)))
        return variant_fail(reader, "a value of the variant is both shredded and encoded");
    if (!variant_is_encoded_as(part, basic_type))
        return LKS_OK;
    size_t header = *part->encoded.data >> 2;
    layout->offset_width = (header & 3) + 1;
    layout->id_width = basic_type == VARIANT_OBJECT ? (header >> 2 & 3) + 1 : 0;
    bool is_large = header & (basic_type == VARIANT_OBJECT ? 16 : 4);
    return read_layout(reader, part->encoded, is_large ? 4 : 1, layout);
}

lks_status variant_encoded_child(variant_reader *reader, const variant_layout *layout, size_t index,
                                 variant *child)
{
    size_t offset = offset_at(layout, index);
    if (offset >= layout->contents.size)
        return fail_cut(reader);
    *child = (variant){{layout->contents.data + offset, layout->contents.size - offset},
                       .is_within_encoded = true};
    return LKS_OK;
}

static lks_status open_keys(variant_reader *reader, variant_layout *keys)
{
    *keys = (variant_layout){.offset_width = (size_t)(*reader->metadata.data >> 6) + 1};
    return read_layout(reader, reader->metadata, keys->offset_width, keys);
}

static lks_status key_at(variant_reader *reader, const variant_layout *keys, size_t id,
                         lks_bytes *key)
{
    if (id >= keys->count)
        return fail_unknown_key(reader);
    size_t first = offset_at(keys, id);
    size_t end = offset_at(keys, id + 1);
    if (first > end || end > keys->contents.size)
        return fail_cut(reader);
    *key = (lks_bytes){keys->contents.data + first, end - first};
    return LKS_OK;
}

size_t variant_key_id(const variant_layout *object, size_t index)
{
    return (size_t)load_number(object->ids + index * object->id_width, object->id_width);
}

lks_status variant_encoded_key(variant_reader *reader, const variant_layout *object, size_t index,
                               lks_bytes *key)
{
    variant_layout keys;
    TRY(open_keys(reader, &keys));
    return key_at(reader, &keys, variant_key_id(object, index), key);
}

lks_status variant_find_key(variant_reader *reader, lks_bytes name, size_t *id)
{
    variant_layout keys;
    TRY(open_keys(reader, &keys));
    for (size_t tried = 0; tried < keys.count; tried++) {
        lks_bytes key;
        *id = *id + 1 < keys.count ? *id + 1 : 0;
        TRY(key_at(reader, &keys, *id, &key));
        if (bytes_equal(key, name))
            return LKS_OK;
    }
    return fail_unknown_key(reader);
}

lks_status variant_open_array(variant_reader *reader, const variant *array, variant_layout *layout)
{
    TRY(variant_open(reader, array, VARIANT_ARRAY, layout));
    if (variant_is_shredded_as(array, TYPE_LIST)) {
        const int32_t *offsets = vector_offsets(array->typed) + array->row;
        layout->count = (size_t)(offsets[1] - offsets[0]);
    }
    return LKS_OK;
}

lks_status variant_array_item(variant_reader *reader, const variant *array,
                              const variant_layout *layout, size_t index, variant *item)
{
    static const uint8_t null = 0;
    if (!array->typed)
        return variant_encoded_child(reader, layout, index, item);
    *item = variant_in(array->typed->children,
                       (size_t)vector_offsets(array->typed)[array->row] + index);
    if (variant_is_missing(item))
        item->encoded = (lks_bytes){&null, 1};
    return LKS_OK;
}

/* By its number in the specification. A decimal starts with its scale, and `width` is that of the
 * size of a string or binary. */
typedef struct primitive {
    type_id type;
    uint8_t width;
    time_unit unit;
    bool is_instant;
} primitive;

static const primitive primitives[] = {{.type = TYPE_NULL},
                                       {.type = TYPE_BOOL},
                                       {.type = TYPE_BOOL},
                                       {TYPE_INT8, .width = 1},
                                       {TYPE_INT16, .width = 2},
                                       {TYPE_INT32, .width = 4},
                                       {TYPE_INT64, .width = 8},
                                       {TYPE_FLOAT64, .width = 8},
                                       {TYPE_DECIMAL128, .width = 1 + 4},
                                       {TYPE_DECIMAL128, .width = 1 + 8},
                                       {TYPE_DECIMAL128, .width = 1 + 16},
                                       {TYPE_DATE, .width = 4},
                                       {TYPE_TIMESTAMP, 8, UNIT_MICRO, true},
                                       {TYPE_TIMESTAMP, 8, UNIT_MICRO, false},
                                       {TYPE_FLOAT32, .width = 4},
                                       {TYPE_BINARY, .width = 4},
                                       {TYPE_STRING, .width = 4},
                                       {TYPE_TIME64, 8, UNIT_MICRO, false},
                                       {TYPE_TIMESTAMP, 8, UNIT_NANO, true},
                                       {TYPE_TIMESTAMP, 8, UNIT_NANO, false},
                                       {TYPE_UUID, .width = 16}};

static lks_status read_decimal(variant_reader *reader, const uint8_t *stored, size_t width,
                               field *type, value *scalar)
{
    uint8_t widened[sizeof(int128)];
    memset(widened, stored[width - 1] & 0x80 ? UINT8_MAX : 0, sizeof widened);
    memcpy(widened, stored + 1, width - 1);
    type->precision = 38;
    type->scale = *stored;
    *scalar = value_load(type, widened);
    return type->scale <= type->precision
               ? LKS_OK
               : variant_fail(reader, "the variant has a decimal with a scale above 38");
}

lks_status variant_read_scalar(variant_reader *reader, lks_bytes encoded, field *type,
                               value *scalar)
{
    size_t header = *encoded.data >> 2;
    bool is_short = (*encoded.data & 3) == VARIANT_SHORT_STRING;
    if (!is_short && header >= COUNT_OF(primitives))
        return variant_fail(reader, "the variant has a value of an unknown type");
    primitive kind = is_short ? (primitive){.type = TYPE_STRING} : primitives[header];
    const uint8_t *stored = encoded.data + 1;
    if (encoded.size <= kind.width)
        return fail_cut(reader);
    *type =
        (field){.type = kind.type, .unit = kind.unit, .timezone = kind.is_instant ? "UTC" : NULL};
    if (kind.type == TYPE_DECIMAL128)
        return read_decimal(reader, stored, kind.width, type, scalar);
    if (type_is_variable(kind.type)) {
        size_t size = is_short ? header : load_u32(stored);
        *scalar = (value){.kind = VALUE_BYTES, .bytes = {stored + kind.width, size}};
        return size < encoded.size - kind.width ? LKS_OK : fail_cut(reader);
    }
    *scalar = kind.width > 0
                  ? value_load(type, stored)
                  : (value){.kind = value_kind_of(kind.type), .integer = header == PRIMITIVE_TRUE};
    return LKS_OK;
}

static size_t decimal_number(const field *type, int128 unscaled)
{
    if (type->precision <= 9 && unscaled >= INT32_MIN && unscaled <= INT32_MAX)
        return PRIMITIVE_DECIMAL4;
    bool fits_eight = type->precision <= 18 && unscaled >= INT64_MIN && unscaled <= INT64_MAX;
    return fits_eight ? PRIMITIVE_DECIMAL8 : PRIMITIVE_DECIMAL16;
}

/* Its place in `primitives`, or past them if it has none. */
static size_t primitive_number(const field *type, const value *scalar)
{
    if (type->type == TYPE_BOOL)
        return scalar->integer ? PRIMITIVE_TRUE : PRIMITIVE_FALSE;
    if (type->type == TYPE_DECIMAL128)
        return decimal_number(type, scalar->integer);
    bool has_unit = type->type == TYPE_TIMESTAMP || type->type == TYPE_TIME64;
    for (size_t number = 0; number < COUNT_OF(primitives); number++) {
        const primitive *kind = &primitives[number];
        if (kind->type == type->type &&
            (!has_unit || (kind->unit == type->unit && kind->is_instant == !!type->timezone)))
            return number;
    }
    return COUNT_OF(primitives);
}

lks_status variant_encode_scalar(variant_reader *reader, const variant *part, text_builder *bytes)
{
    const field *type = part->typed->field;
    value scalar = vector_get(part->typed, part->row);
    size_t number = primitive_number(type, &scalar);
    if (number == COUNT_OF(primitives))
        return variant_fail(reader, "the variant is shredded as a type that variants do not have");
    uint8_t head[2 + sizeof(int128)] = {(uint8_t)(number << 2)};
    size_t width = primitives[number].width;
    if (type->type == TYPE_STRING && scalar.bytes.size <= LONGEST_SHORT_STRING) {
        head[0] = (uint8_t)(scalar.bytes.size << 2 | VARIANT_SHORT_STRING);
        width = 0;
    } else if (type_is_variable(type->type)) {
        memcpy(head + 1, &(uint32_t){(uint32_t)scalar.bytes.size}, width);
    } else if (type->type == TYPE_DECIMAL128) {
        head[1] = (uint8_t)type->scale;
        memcpy(head + 2, &scalar.integer, width - 1);
    } else if (width > 0) {
        memcpy(head + 1, part->typed->values.data + part->row * width, width);
    }
    text_add(bytes, head, 1 + width);
    if (type_is_variable(type->type))
        text_add(bytes, scalar.bytes.data, scalar.bytes.size);
    return LKS_OK;
}
