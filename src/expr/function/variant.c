/* An encoded value starts with a byte whose low two bits give its basic type. A container then has
 * a count, an object's key numbers, and offsets into the bytes of its values. Nothing in them is
 * trusted. Offsets may overlap, so that a few bytes stand for a vast value, and so the values
 * that are written are counted against the bytes that hold them. */
#include "expr/function/variant.h"

#include "column/value_text.h"
#include "expr/function/cast.h"
#include "expr/function/json_text.h"

#include <stdlib.h>

enum { PRIMITIVE, SHORT_STRING, OBJECT, ARRAY };
enum { PRIMITIVE_TRUE = 1, MAX_VARIANT_DEPTH = 400, MAX_REPEATED_VALUES = 100000 };

static const field *child_named(const field *group, const char *name)
{
    for (size_t i = 0; group->type == TYPE_STRUCT && i < group->child_count; i++) {
        if (strcmp(group->children[i].name, name) == 0)
            return &group->children[i];
    }
    return NULL;
}

/* Whether it has `value`, `typed_value` or both, and just `others` fields more. */
static bool is_value_group(const field *group, size_t others)
{
    const field *encoded = child_named(group, "value");
    const field *typed = child_named(group, "typed_value");
    if ((!encoded && !typed) || group->child_count != others + !!encoded + !!typed ||
        (encoded && encoded->type != TYPE_BINARY) || (typed && typed->type >= TYPE_MAP))
        return false;
    for (size_t i = 0; typed && i < typed->child_count; i++) {
        if (!is_value_group(&typed->children[i], 0))
            return false;
    }
    return true;
}

bool field_is_variant(const field *type)
{
    const field *metadata = child_named(type, "metadata");
    return metadata && metadata->type == TYPE_BINARY && is_value_group(type, 1);
}

static lks_status fail_corrupt(variant_reader *reader, const char *problem)
{
    reader->problem = problem;
    return LKS_ERROR_CORRUPT;
}

static lks_status fail_cut(variant_reader *reader)
{
    return fail_corrupt(reader, "the variant is cut short, or an offset in it is wrong");
}

static lks_bytes bytes_at(const vector *values, size_t row)
{
    return values->dictionary
               ? vector_bytes_at(&values->dictionary->entries, vector_codes(values)[row])
               : vector_bytes_at(values, row);
}

/* The first letters tell the three fields of a group apart. */
static variant variant_in(const vector *group, size_t row)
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
    const field *metadata = child_named(rows->field, "metadata");
    reader->metadata = bytes_at(&rows->children[metadata - rows->field->children], row);
    *result = variant_in(rows, row);
    if (!variant_is_missing(result) &&
        (!reader->metadata.size || (*reader->metadata.data & 15) != 1))
        return fail_corrupt(reader, "the variant's metadata is not of version 1");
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

/* The layout of an object, an array or the metadata's keys. */
typedef struct container {
    size_t count, id_width, offset_width;
    const uint8_t *ids, *offsets;
    lks_bytes contents;
} container;

/* `bytes` has its first byte, and the widths of ids and offsets are set. */
static lks_status read_layout(variant_reader *reader, lks_bytes bytes, size_t count_width,
                              container *layout)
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

static size_t offset_at(const container *layout, size_t index)
{
    return (size_t)load_number(layout->offsets + index * layout->offset_width,
                               layout->offset_width);
}

static bool is_encoded_as(const variant *part, int basic_type)
{
    return part->encoded.size > 0 && (*part->encoded.data & 3) == basic_type;
}

static bool is_shredded_as(const variant *part, type_id type)
{
    return part->typed && part->typed->field->type == type;
}

/* Leaves the layout empty unless the encoded part is of that basic type. */
static lks_status open_container(variant_reader *reader, const variant *part, int basic_type,
                                 container *layout)
{
    *layout = (container){0};
    if (part->encoded.data && part->encoded.size == 0)
        return fail_cut(reader);
    if (part->typed && part->encoded.data &&
        !(is_shredded_as(part, TYPE_STRUCT) && is_encoded_as(part, OBJECT)))
        return fail_corrupt(reader, "a value of the variant is both shredded and encoded");
    if (!is_encoded_as(part, basic_type))
        return LKS_OK;
    size_t header = *part->encoded.data >> 2;
    layout->offset_width = (header & 3) + 1;
    layout->id_width = basic_type == OBJECT ? (header >> 2 & 3) + 1 : 0;
    bool is_large = header & (basic_type == OBJECT ? 16 : 4);
    return read_layout(reader, part->encoded, is_large ? 4 : 1, layout);
}

static lks_status encoded_child(variant_reader *reader, const container *layout, size_t index,
                                variant *child)
{
    size_t offset = offset_at(layout, index);
    if (offset >= layout->contents.size)
        return fail_cut(reader);
    *child = (variant){{layout->contents.data + offset, layout->contents.size - offset},
                       .is_within_encoded = true};
    return LKS_OK;
}

static lks_status encoded_key(variant_reader *reader, const container *object, size_t index,
                              lks_bytes *key)
{
    container keys = {.offset_width = (size_t)(*reader->metadata.data >> 6) + 1};
    TRY(read_layout(reader, reader->metadata, keys.offset_width, &keys));
    size_t id = (size_t)load_number(object->ids + index * object->id_width, object->id_width);
    if (id >= keys.count)
        return fail_corrupt(reader, "the variant has a key that its metadata lacks");
    size_t first = offset_at(&keys, id);
    size_t end = offset_at(&keys, id + 1);
    if (first > end || end > keys.contents.size)
        return fail_cut(reader);
    *key = (lks_bytes){keys.contents.data + first, end - first};
    return LKS_OK;
}

/* In a table of several files, a member that one file shreds may be encoded in another. */
static lks_status find_member(variant_reader *reader, const variant *object, lks_str name,
                              variant *member)
{
    container layout;
    TRY(open_container(reader, object, OBJECT, &layout));
    for (size_t i = 0; is_shredded_as(object, TYPE_STRUCT) && i < object->typed->child_count; i++) {
        if (str_is(name, object->typed->children[i].field->name))
            *member = variant_in(&object->typed->children[i], object->row);
    }
    for (size_t i = 0; i < layout.count && variant_is_missing(member); i++) {
        lks_bytes key;
        TRY(encoded_key(reader, &layout, i, &key));
        if (bytes_equal(key, (lks_bytes){(const uint8_t *)name.data, name.size}))
            TRY(encoded_child(reader, &layout, i, member));
    }
    return LKS_OK;
}

/* Also counts the items of a shredded array. */
static lks_status open_array(variant_reader *reader, const variant *array, container *layout)
{
    TRY(open_container(reader, array, ARRAY, layout));
    if (is_shredded_as(array, TYPE_LIST)) {
        const int32_t *offsets = vector_offsets(array->typed) + array->row;
        layout->count = (size_t)(offsets[1] - offsets[0]);
    }
    return LKS_OK;
}

/* An item cannot be missing, so one that seems to be is null. */
static lks_status array_item(variant_reader *reader, const variant *array, const container *layout,
                             size_t index, variant *item)
{
    static const uint8_t null = 0;
    if (!array->typed)
        return encoded_child(reader, layout, index, item);
    *item = variant_in(array->typed->children,
                       (size_t)vector_offsets(array->typed)[array->row] + index);
    if (variant_is_missing(item))
        item->encoded = (lks_bytes){&null, 1};
    return LKS_OK;
}

static lks_status find_item(variant_reader *reader, const variant *array, int64_t index,
                            variant *item)
{
    container layout;
    TRY(open_array(reader, array, &layout));
    uint64_t place = (uint64_t)index + (index < 0 ? layout.count : 0);
    return place < layout.count ? array_item(reader, array, &layout, (size_t)place, item) : LKS_OK;
}

lks_status variant_follow(variant_reader *reader, const json_path *path, variant *part)
{
    for (size_t i = 0; i < path->count && !variant_is_missing(part); i++) {
        const json_step *step = &path->steps[i];
        const variant parent = *part;
        *part = (variant){0};
        if (step->has_key)
            TRY(find_member(reader, &parent, step->key, part));
        if (step->has_index && variant_is_missing(part))
            TRY(find_item(reader, &parent, step->index, part));
    }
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
               : fail_corrupt(reader, "the variant has a decimal with a scale above 38");
}

static lks_status read_scalar(variant_reader *reader, lks_bytes encoded, field *type, value *scalar)
{
    size_t header = *encoded.data >> 2;
    bool is_short = (*encoded.data & 3) == SHORT_STRING;
    if (!is_short && header >= COUNT_OF(primitives))
        return fail_corrupt(reader, "the variant has a value of an unknown type");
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

static lks_status add_string(variant_reader *reader, lks_bytes string, bool is_bare,
                             text_builder *text)
{
    if (utf8_valid_prefix(string) < string.size)
        return fail_corrupt(reader, "the variant has a string that is not UTF-8");
    if (is_bare)
        text_add(text, string.data, string.size);
    else
        json_add_string(text, (lks_str){(const char *)string.data, string.size});
    return LKS_OK;
}

static lks_status add_scalar(variant_reader *reader, const variant *part, bool is_bare,
                             text_builder *text)
{
    field decoded;
    const field *type = part->typed ? part->typed->field : &decoded;
    value scalar;
    if (part->typed)
        scalar = vector_get(part->typed, part->row);
    else
        TRY(read_scalar(reader, part->encoded, &decoded, &scalar));
    if (type->type == TYPE_STRING)
        return add_string(reader, scalar.bytes, is_bare, text);
    if (type->type > TYPE_DECIMAL256) {
        reader->scratch.size = 0;
        cast_to_text(&reader->scratch, type, &scalar);
        lks_bytes written = {(const uint8_t *)text_view(&reader->scratch), reader->scratch.size};
        return reader->scratch.failed ? LKS_ERROR_MEMORY
                                      : add_string(reader, written, is_bare, text);
    }
    if (scalar.kind == VALUE_NULL)
        text_add_string(text, "null");
    else if (scalar.kind == VALUE_REAL)
        json_add_real(text, scalar.real);
    else
        cast_to_text(text, type, &scalar);
    return LKS_OK;
}

/* Where text is going, and how many containers are open. */
typedef struct writer {
    variant_reader *reader;
    text_builder *text;
    size_t depth;
    bool is_bare;
    int64_t values_left;
} writer;

static lks_status add_value(writer *out, const variant *part);

static lks_status add_items(writer *out, const variant *array, const container *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        variant item;
        text_add(out->text, ",", i > 0);
        TRY(array_item(out->reader, array, layout, i, &item));
        TRY(add_value(out, &item));
    }
    return LKS_OK;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const vector *const *)a)->field->name,
                  (*(const vector *const *)b)->field->name);
}

/* Merges the encoded members with the shredded ones, which end in NULL, in the order of keys. */
static lks_status merge_members(writer *out, const container *layout, const vector *const *shredded,
                                size_t row)
{
    for (size_t next = 0, written = 0; next < layout->count || *shredded; written++) {
        value key = {.kind = VALUE_BYTES};
        value name = {VALUE_BYTES, .bytes = bytes_of(*shredded ? (*shredded)->field->name : "")};
        variant member;
        if (next < layout->count)
            TRY(encoded_key(out->reader, layout, next, &key.bytes));
        int order = !*shredded ? 1 : next == layout->count ? -1 : value_compare(&name, &key);
        if (order > 0)
            TRY(encoded_child(out->reader, layout, next, &member));
        else
            member = variant_in(*shredded++, row);
        next += order >= 0;
        text_add(out->text, ",", written > 0);
        TRY(add_string(out->reader, order > 0 ? key.bytes : name.bytes, false, out->text));
        text_add(out->text, ":", 1);
        TRY(add_value(out, &member));
    }
    return LKS_OK;
}

static lks_status add_members(writer *out, const variant *object, const container *layout)
{
    size_t fields = object->typed ? object->typed->child_count : 0;
    const vector **present = (const vector **)calloc(fields + 1, sizeof(void *));
    if (!present)
        return LKS_ERROR_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < fields; i++) {
        variant member = variant_in(&object->typed->children[i], object->row);
        if (!variant_is_missing(&member))
            present[count++] = &object->typed->children[i];
    }
    qsort((void *)present, count, sizeof(void *), compare_names);
    lks_status status = merge_members(out, layout, present, object->row);
    free((void *)present);
    return status;
}

/* Counts the value, and says which limit that passes, if any. */
static const char *passed_limit(writer *out, const variant *part)
{
    if (out->depth == 0 || !part->is_within_encoded)
        out->values_left += (int64_t)part->encoded.size + 1;
    if (--out->values_left < 0)
        return "the variant repeats more than 100,000 values through offsets that overlap";
    if (out->depth > MAX_VARIANT_DEPTH)
        return "the variant is nested more than 400 deep";
    return out->text->size > out->reader->text_limit ? "the variant's text would be too long"
                                                     : NULL;
}

static lks_status add_value(writer *out, const variant *part)
{
    variant_reader *reader = out->reader;
    reader->problem = passed_limit(out, part);
    if (reader->problem)
        return LKS_ERROR_LIMIT;
    bool is_object = is_shredded_as(part, TYPE_STRUCT) || is_encoded_as(part, OBJECT);
    container layout;
    TRY(is_object ? open_container(reader, part, OBJECT, &layout)
                  : open_array(reader, part, &layout));
    if (!is_object && !is_shredded_as(part, TYPE_LIST) && !is_encoded_as(part, ARRAY))
        return add_scalar(reader, part, out->is_bare && out->depth == 0, out->text);
    text_add(out->text, is_object ? "{" : "[", 1);
    out->depth++;
    TRY((is_object ? add_members : add_items)(out, part, &layout));
    out->depth--;
    text_add(out->text, is_object ? "}" : "]", 1);
    return LKS_OK;
}

lks_status variant_add_text(variant_reader *reader, const variant *part, bool is_bare,
                            text_builder *text)
{
    TRY(add_value(&(writer){reader, text, 0, is_bare, MAX_REPEATED_VALUES}, part));
    return text->failed ? LKS_ERROR_MEMORY : LKS_OK;
}
