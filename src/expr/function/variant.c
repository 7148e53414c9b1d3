/* An encoded container's offsets may overlap, so that a few bytes stand for a vast value, and so
 * the values that are written are counted against the bytes that hold them. */
#include "expr/function/variant.h"

#include "expr/function/cast.h"
#include "expr/function/json_text.h"
#include "text/utf8.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_VARIANT_DEPTH = 400, MAX_REPEATED_VALUES = 100000 };

/* In a table of several files, a member that one file shreds may be encoded in another. */
static lks_status find_member(variant_reader *reader, const variant *object, lks_str name,
                              variant *member)
{
    variant_layout layout;
    TRY(variant_open(reader, object, VARIANT_OBJECT, &layout));
    for (size_t i = 0;
         variant_is_shredded_as(object, TYPE_STRUCT) && i < object->typed->child_count; i++) {
        if (str_is(name, object->typed->children[i].field->name))
            *member = variant_in(&object->typed->children[i], object->row);
    }
    for (size_t i = 0; i < layout.count && variant_is_missing(member); i++) {
        lks_bytes key;
        TRY(variant_encoded_key(reader, &layout, i, &key));
        if (bytes_equal(key, (lks_bytes){(const uint8_t *)name.data, name.size}))
            TRY(variant_encoded_child(reader, &layout, i, member));
    }
    return LKS_OK;
}

static lks_status find_item(variant_reader *reader, const variant *array, int64_t index,
                            variant *item)
{
    variant_layout layout;
    TRY(variant_open_array(reader, array, &layout));
    uint64_t place = (uint64_t)index + (index < 0 ? layout.count : 0);
    return place < layout.count ? variant_array_item(reader, array, &layout, (size_t)place, item)
                                : LKS_OK;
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

static lks_status add_string(variant_reader *reader, lks_bytes string, bool is_bare,
                             text_builder *text)
{
    if (utf8_valid_prefix(string) < string.size)
        return variant_fail(reader, "the variant has a string that is not UTF-8");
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
        TRY(variant_read_scalar(reader, part->encoded, &decoded, &scalar));
    if (type->type == TYPE_STRING)
        return add_string(reader, scalar.bytes, is_bare, text);
    if (type->type > TYPE_DECIMAL256) {
        reader->scratch.size = 0;
        cast_to_text(&reader->scratch, type, &scalar);
        lks_bytes written = {(const uint8_t *)text_view(&reader->scratch), reader->scratch.size};
        return reader->scratch.failed ? LKS_ERROR_MEMORY
                                      : add_string(reader, written, is_bare, text);
    }
    bool is_quoted = reader->is_strict && scalar.kind == VALUE_REAL && !isfinite(scalar.real);
    text_add(text, "\"", is_quoted);
    if (scalar.kind == VALUE_NULL)
        text_add_string(text, "null");
    else if (scalar.kind == VALUE_REAL)
        json_add_real(text, scalar.real);
    else
        cast_to_text(text, type, &scalar);
    text_add(text, "\"", is_quoted);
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

static lks_status add_items(writer *out, const variant *array, const variant_layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        variant item;
        text_add(out->text, ",", i > 0);
        TRY(variant_array_item(out->reader, array, layout, i, &item));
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
static lks_status merge_members(writer *out, const variant_layout *layout,
                                const vector *const *shredded, size_t row)
{
    for (size_t next = 0, written = 0; next < layout->count || *shredded; written++) {
        value key = {.kind = VALUE_BYTES};
        value name = {VALUE_BYTES, .bytes = bytes_of(*shredded ? (*shredded)->field->name : "")};
        variant member;
        if (next < layout->count)
            TRY(variant_encoded_key(out->reader, layout, next, &key.bytes));
        int order = !*shredded ? 1 : next == layout->count ? -1 : value_compare(&name, &key);
        if (order > 0)
            TRY(variant_encoded_child(out->reader, layout, next, &member));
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

static lks_status add_members(writer *out, const variant *object, const variant_layout *layout)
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
    bool is_object =
        variant_is_shredded_as(part, TYPE_STRUCT) || variant_is_encoded_as(part, VARIANT_OBJECT);
    variant_layout layout;
    TRY(is_object ? variant_open(reader, part, VARIANT_OBJECT, &layout)
                  : variant_open_array(reader, part, &layout));
    if (!is_object && !variant_is_shredded_as(part, TYPE_LIST) &&
        !variant_is_encoded_as(part, VARIANT_ARRAY))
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
