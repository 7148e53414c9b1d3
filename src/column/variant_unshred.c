/* Encoding a shredded variant again. A container's values are written first, while an entry for
 * each waits on a stack in the reader's scratch. Once their sizes are known, the header is put in
 * front. Only an object's offsets must be in the order of its keys, and not its values, so the
 * members that were never shredded are copied as one block. Nesting is bounded by the schema's. */
#include "column/variant_convert.h"

#include <stdlib.h>

typedef struct container_entry {
    lks_bytes key;
    size_t id, offset;
} container_entry;

/* Where a container's bytes and its entries start. */
typedef struct open_variant {
    variant_reader *reader;
    text_builder *bytes;
    size_t first_byte, stack_size;
} open_variant;

static size_t size_so_far(const open_variant *self)
{
    return self->bytes->size - self->first_byte;
}

static void push_entry(const open_variant *self, container_entry added)
{
    text_add(&self->reader->scratch, &added, sizeof added);
}

static lks_status add_items(const open_variant *self, const variant *array,
                            const variant_layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        variant item;
        TRY(variant_array_item(self->reader, array, layout, i, &item));
        push_entry(self, (container_entry){.offset = size_so_far(self)});
        TRY(variant_unshred(self->reader, &item, self->bytes));
    }
    return LKS_OK;
}

static lks_status add_encoded_members(const open_variant *self, const variant_layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        lks_bytes key;
        variant member;
        TRY(variant_encoded_key(self->reader, layout, i, &key));
        TRY(variant_encoded_child(self->reader, layout, i, &member));
        size_t offset = (size_t)(member.encoded.data - layout->contents.data);
        push_entry(self, (container_entry){key, variant_key_id(layout, i), offset});
    }
    if (layout->count > 0)
        text_add(self->bytes, layout->contents.data, layout->contents.size);
    return LKS_OK;
}

static lks_status add_members(const open_variant *self, const variant *object,
                              const variant_layout *layout)
{
    TRY(add_encoded_members(self, layout));
    size_t id = SIZE_MAX;
    for (size_t i = 0; i < object->typed->child_count; i++) {
        const vector *group = &object->typed->children[i];
        variant member = variant_in(group, object->row);
        if (variant_is_missing(&member))
            continue;
        lks_bytes key = bytes_of(group->field->name);
        TRY(variant_find_key(self->reader, key, &id));
        push_entry(self, (container_entry){key, id, size_so_far(self)});
        TRY(variant_unshred(self->reader, &member, self->bytes));
    }
    return LKS_OK;
}

static int by_key_and_falling_offset(const void *a, const void *b)
{
    const container_entry *left = a;
    const container_entry *right = b;
    int order = value_compare(&(value){VALUE_BYTES, .bytes = left->key},
                              &(value){VALUE_BYTES, .bytes = right->key});
    return order ? order : (left->offset < right->offset) - (left->offset > right->offset);
}

/* Returns how many are left. Of a key that is both shredded and encoded, the shredded value counts.
 */
static size_t sort_members(container_entry *members, size_t count)
{
    qsort(members, count, sizeof *members, by_key_and_falling_offset);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || !bytes_equal(members[kept - 1].key, members[i].key))
            members[kept++] = members[i];
    }
    return kept;
}

static size_t width_of(size_t number)
{
    return (size_t)1 + (number > 0xff) + (number > 0xffff) + (number > 0xffffff);
}

static uint8_t *put_number(uint8_t *out, size_t number, size_t width)
{
    for (size_t i = 0; i < width; i++)
        *out++ = (uint8_t)(number >> 8 * i);
    return out;
}

/* Returns the room that it made before the container's values, or NULL. */
static uint8_t *make_room(const open_variant *self, size_t room)
{
    static const char filler[64];
    size_t size = size_so_far(self);
    for (size_t made = 0; made < room; made += sizeof filler)
        text_add(self->bytes, filler, MIN(sizeof filler, room - made));
    if (self->bytes->failed)
        return NULL;
    uint8_t *start = (uint8_t *)self->bytes->data + self->first_byte;
    memmove(start + room, start, size);
    return start;
}

static lks_status insert_header(const open_variant *self, bool is_object,
                                const container_entry *entries, size_t count)
{
    size_t size = size_so_far(self);
    size_t offset_width = width_of(size);
    size_t id_width = is_object;
    for (size_t i = 0; is_object && i < count; i++)
        id_width = MAX(id_width, width_of(entries[i].id));
    size_t is_large = count > UINT8_MAX;
    size_t count_width = is_large ? 4 : 1;
    uint8_t *out = make_room(self, 1 + count_width + count * id_width + (count + 1) * offset_width);
    if (!out)
        return LKS_ERROR_MEMORY;
    size_t header = (offset_width - 1) | (is_object ? (id_width - 1) | is_large << 2 : is_large)
                                             << 2;
    *out++ = (uint8_t)(header << 2 | (is_object ? VARIANT_OBJECT : VARIANT_ARRAY));
    out = put_number(out, count, count_width);
    for (size_t i = 0; i < count; i++)
        out = put_number(out, entries[i].id, id_width);
    for (size_t i = 0; i <= count; i++)
        out = put_number(out, i < count ? entries[i].offset : size, offset_width);
    return LKS_OK;
}

static lks_status close_container(const open_variant *self, bool is_object)
{
    text_builder *stack = &self->reader->scratch;
    if (stack->failed)
        return LKS_ERROR_MEMORY;
    size_t count = (stack->size - self->stack_size) / sizeof(container_entry);
    stack->size = self->stack_size;
    if (count == 0)
        return insert_header(self, is_object, NULL, 0);
    container_entry *entries = (void *)(stack->data + self->stack_size);
    return insert_header(self, is_object, entries,
                         is_object ? sort_members(entries, count) : count);
}

lks_status variant_unshred(variant_reader *reader, const variant *whole, text_builder *bytes)
{
    static const uint8_t null = VARIANT_PRIMITIVE;
    if (!whole->typed && (whole->encoded.size > 0 || !whole->encoded.data)) {
        lks_bytes encoded = whole->encoded.data ? whole->encoded : (lks_bytes){&null, 1};
        text_add(bytes, encoded.data, encoded.size);
        return LKS_OK;
    }
    bool is_object = variant_is_shredded_as(whole, TYPE_STRUCT);
    variant_layout layout;
    TRY(is_object ? variant_open(reader, whole, VARIANT_OBJECT, &layout)
                  : variant_open_array(reader, whole, &layout));
    if (!is_object && !variant_is_shredded_as(whole, TYPE_LIST))
        return variant_encode_scalar(reader, whole, bytes);
    const open_variant self = {reader, bytes, bytes->size, reader->scratch.size};
    TRY((is_object ? add_members : add_items)(&self, whole, &layout));
    return close_container(&self, is_object);
}
