/* Writing `ARROW:schema`. A flatbuffer's links point forwards, so each table is written before what
 * it links to, and the link is filled in then. */
#include "parquet/arrow_metadata.h"

#include "base/bytes.h"

enum { IPC_VERSION_5 = 4, MOST_MEMBERS = 7, PREFIX_SIZE = 8 };

/* Every member gets four bytes, which suits any narrower number too. */
typedef struct flatbuffer_table {
    size_t count;
    unsigned absent; /* a bit for each member that is left out */
    uint32_t members[MOST_MEMBERS];
    uint64_t wide_first; /* unless it is 0, the first member, which then lies after the others */
} flatbuffer_table;

static void add_u32(text_builder *out, uint32_t number)
{
    text_add(out, &number, sizeof number);
}

static void pad(text_builder *out, size_t unit)
{
    static const char zeros[8];
    text_add(out, zeros, round_up(out->size, unit) - out->size);
}

/* Points the link at `from` to what comes next. */
static void link_here(text_builder *out, size_t from)
{
    pad(out, 4);
    if (!out->failed)
        store_u32(out->data + from, (uint32_t)(out->size - from));
}

/* Returns the position of the first member. */
static size_t add_table(text_builder *out, size_t from, flatbuffer_table contents)
{
    uint16_t vtable[2 + MOST_MEMBERS] = {(uint16_t)(4 + 2 * contents.count),
                                         (uint16_t)(4 + 4 * contents.count)};
    for (size_t i = 0; i < contents.count; i++)
        vtable[2 + i] = contents.absent >> i & 1 ? 0 : (uint16_t)(4 + 4 * i);
    if (contents.wide_first) {
        vtable[2] = (uint16_t)round_up(vtable[1], 8);
        vtable[1] = vtable[2] + 8;
    }
    pad(out, 4);
    size_t start = out->size;
    text_add(out, vtable, vtable[0]);
    pad(out, contents.wide_first ? 8 : 4);
    link_here(out, from);
    add_u32(out, (uint32_t)(out->size - start));
    size_t members = out->size;
    text_add(out, contents.members, 4 * contents.count);
    if (contents.wide_first) {
        pad(out, 8);
        text_add(out, &contents.wide_first, 8);
    }
    return members;
}

static size_t member_at(size_t members, size_t index)
{
    return members + 4 * index;
}

/* Returns the position of the first link. */
static size_t add_links(text_builder *out, size_t from, size_t count)
{
    link_here(out, from);
    add_u32(out, (uint32_t)count);
    size_t links = out->size;
    for (size_t i = 0; i < count; i++)
        add_u32(out, 0);
    return links;
}

static void add_string(text_builder *out, size_t from, const void *text, size_t size)
{
    link_here(out, from);
    add_u32(out, (uint32_t)size);
    text_add(out, text, size);
    text_add(out, "", 1);
}

static void add_entry(text_builder *out, size_t from, metadata_entry entry)
{
    size_t members = add_table(out, from, (flatbuffer_table){.count = 2});
    add_string(out, member_at(members, 0), entry.key.data, entry.key.size);
    add_string(out, member_at(members, 1), entry.value.data, entry.value.size);
}

/* Other layouts read back as their plain type, which every reader can work with. */
static bool keeps_dictionary(const field *column, const arrow_layout *layout, bool is_allowed)
{
    return layout && layout->kind == LAYOUT_DICTIONARY && (is_allowed || layout->is_ordered) &&
           type_is_variable(column->type);
}

static bool is_large(const arrow_layout *layout)
{
    return layout && layout_of_values(layout)->kind == LAYOUT_LARGE;
}

static bool has_extension(const arrow_layout *layout)
{
    metadata_entry entry;
    for (size_t position = 0; layout && arrow_metadata_next(layout->metadata, &position, &entry);) {
        if (bytes_are(entry.key, ARROW_EXTENSION_NAME))
            return true;
    }
    return false;
}

/* An extension type must get back the very layout that it was defined on. */
static bool keeps_view(const field *column, const arrow_layout *layout)
{
    return has_extension(layout) && layout->kind == LAYOUT_VIEW && type_is_variable(column->type);
}

static bool keeps_layout(const field *column, const arrow_layout *layout, bool is_coded)
{
    if (is_coded)
        return layout->is_ordered || field_width(&(field){.type = layout->index_type}) == 4;
    return layout->kind <= LAYOUT_LARGE || layout_is_wide_integer(layout->kind) ||
           keeps_view(column, layout) || (layout->kind == LAYOUT_FIXED_LIST && layout->size > 0);
}

/* As arrow_metadata_next, but past the keys of an extension type whose layout is not kept. */
static bool next_kept_entry(const field *column, const arrow_layout *layout, bool is_coded,
                            size_t *position, metadata_entry *entry)
{
    while (layout && arrow_metadata_next(layout->metadata, position, entry)) {
        if (!bytes_start_with(entry->key, ARROW_EXTENSION) ||
            keeps_layout(column, layout, is_coded))
            return true;
    }
    return false;
}

static size_t count_kept_entries(const field *column, const arrow_layout *layout, bool is_coded)
{
    size_t count = 0;
    metadata_entry entry;
    for (size_t position = 0; next_kept_entry(column, layout, is_coded, &position, &entry);)
        count++;
    return count;
}

static const arrow_layout *layout_of_child(const arrow_layout *layout, size_t index)
{
    return layout ? &layout_of_values(layout)->children[index] : NULL;
}

static ipc_type describe_type(const field *column, const arrow_layout *layout,
                              flatbuffer_table *details)
{
    bool large = is_large(layout);
    uint32_t bits = (uint32_t)(8 * field_width(column));
    *details = (flatbuffer_table){0};
    if (layout && layout_is_wide_integer(layout->kind)) {
        *details = (flatbuffer_table){2, .members = {bits, layout->kind == LAYOUT_INT128}};
        return IPC_INT;
    }
    switch (column->type) {
    case TYPE_NULL:
        return IPC_NULL;
    case TYPE_BOOL:
        return IPC_BOOL;
    case TYPE_FLOAT16:
    case TYPE_FLOAT32:
    case TYPE_FLOAT64:
        *details = (flatbuffer_table){1, .members = {column->type - TYPE_FLOAT16}};
        return IPC_FLOAT;
    case TYPE_DECIMAL128:
    case TYPE_DECIMAL256:
        *details = (flatbuffer_table){
            3, .members = {(uint32_t)column->precision, (uint32_t)column->scale, bits}};
        return IPC_DECIMAL;
    case TYPE_DATE:
        *details = (flatbuffer_table){1, .members = {0}};
        return IPC_DATE;
    case TYPE_TIME32:
    case TYPE_TIME64:
        *details = (flatbuffer_table){2, .members = {column->unit, bits}};
        return IPC_TIME;
    case TYPE_TIMESTAMP:
        *details = (flatbuffer_table){column->timezone ? 2 : 1, .members = {column->unit}};
        return IPC_TIMESTAMP;
    case TYPE_DURATION:
        *details = (flatbuffer_table){1, .members = {column->unit}};
        return IPC_DURATION;
    case TYPE_INTERVAL:
        *details = (flatbuffer_table){1, .members = {2}};
        return IPC_INTERVAL;
    case TYPE_STRING:
        return keeps_view(column, layout) ? IPC_UTF8_VIEW : large ? IPC_LARGE_UTF8 : IPC_UTF8;
    case TYPE_BINARY:
        return keeps_view(column, layout) ? IPC_BINARY_VIEW : large ? IPC_LARGE_BINARY : IPC_BINARY;
    case TYPE_FIXED_BINARY:
    case TYPE_UUID:
        *details = (flatbuffer_table){1, .members = {bits / 8}};
        return IPC_FIXED_BINARY;
    case TYPE_STRUCT:
        return IPC_STRUCT;
    case TYPE_LIST:
        if (layout_fixed_items(layout) == 0)
            return large ? IPC_LARGE_LIST : IPC_LIST;
        *details = (flatbuffer_table){1, .members = {(uint32_t)layout_fixed_items(layout)}};
        return IPC_FIXED_LIST;
    case TYPE_MAP:
        return IPC_MAP;
    default:
        *details = (flatbuffer_table){2, .members = {bits, type_is_signed(column->type)}};
        return IPC_INT;
    }
}

static void add_fields(text_builder *out, size_t from, const field *parent,
                       const arrow_layout *layout, bool allows_dictionaries);

/* Unless it is ordered, the codes are 32-bit, as batches with narrow codes may together have more
 * entries. */
static void add_dictionary(text_builder *out, size_t from, const arrow_layout *layout)
{
    size_t bytes = layout->is_ordered ? field_width(&(field){.type = layout->index_type}) : 4;
    flatbuffer_table contents = {.count = 3,
                                 .wide_first = from}; /* an id that no other dictionary has */
    contents.members[IPC_DICTIONARY_IS_ORDERED] = layout->is_ordered;
    size_t members = add_table(out, from, contents);
    add_table(out, member_at(members, IPC_DICTIONARY_INDEX),
              (flatbuffer_table){
                  2, .members = {8 * (uint32_t)bytes, type_is_signed(layout->index_type)}});
}

static void add_field(text_builder *out, size_t from, const field *column,
                      const arrow_layout *layout, bool allows_dictionary)
{
    flatbuffer_table details;
    bool is_coded = keeps_dictionary(column, layout, allows_dictionary);
    size_t entry_count = count_kept_entries(column, layout, is_coded);
    flatbuffer_table contents = {.count = MOST_MEMBERS,
                                 .absent = (unsigned)!is_coded << IPC_FIELD_DICTIONARY |
                                           (unsigned)!entry_count << IPC_FIELD_METADATA};
    contents.members[IPC_FIELD_NULLABLE] = column->nullable;
    contents.members[IPC_FIELD_TYPE_TAG] = describe_type(column, layout, &details);
    size_t members = add_table(out, from, contents);

    add_string(out, member_at(members, IPC_FIELD_NAME), column->name, strlen(column->name));
    size_t type = add_table(out, member_at(members, IPC_FIELD_TYPE), details);
    if (column->type == TYPE_TIMESTAMP && column->timezone)
        add_string(out, member_at(type, IPC_TYPE_TIMEZONE), column->timezone,
                   strlen(column->timezone));
    if (is_coded)
        add_dictionary(out, member_at(members, IPC_FIELD_DICTIONARY), layout);
    /* Some of pyarrow's readers fail on a nested dictionary across row groups. */
    add_fields(out, member_at(members, IPC_FIELD_CHILDREN), column, layout, false);
    if (entry_count == 0)
        return;
    size_t link = add_links(out, member_at(members, IPC_FIELD_METADATA), entry_count);
    metadata_entry entry;
    for (size_t position = 0; next_kept_entry(column, layout, is_coded, &position, &entry);
         link += 4)
        add_entry(out, link, entry);
}

static void add_fields(text_builder *out, size_t from, const field *parent,
                       const arrow_layout *layout, bool allows_dictionaries)
{
    size_t count = 0;
    for (size_t i = 0; i < parent->child_count; i++)
        count += parent->children[i].origin != ORIGIN_PARTITION;
    size_t links = add_links(out, from, count);
    for (size_t i = 0, added = 0; i < parent->child_count; i++) {
        if (parent->children[i].origin != ORIGIN_PARTITION)
            add_field(out, member_at(links, added++), &parent->children[i],
                      layout_of_child(layout, i), allows_dictionaries);
    }
}

/* Whether Parquet's own types would lose anything about the children. */
static bool adds_anything(const field *parent, const arrow_layout *layout, bool allows_dictionaries)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const field *column = &parent->children[i];
        const arrow_layout *own = layout_of_child(layout, i);
        if (column->type == TYPE_DURATION || column->type == TYPE_DECIMAL256 ||
            (column->timezone && strcmp(column->timezone, "UTC") != 0) || is_large(own) ||
            (own && layout_is_wide_integer(own->kind)) || layout_fixed_items(own) > 0 ||
            keeps_dictionary(column, own, allows_dictionaries) ||
            count_kept_entries(column, own, false) > 0 || adds_anything(column, own, false))
            return true;
    }
    return false;
}

static void add_base64(text_builder *text, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t bits = 0;
        memcpy(&bits, bytes + at, count);
        bits = __builtin_bswap32(bits);
        char group[4] = {'=', '=', '=', '='};
        for (size_t i = 0; i <= count; i++)
            group[i] = digits[bits >> (26 - 6 * i) & 63];
        text_add(text, group, sizeof group);
    }
}

lks_status arrow_metadata_encode(const field *root, const arrow_layout *layout,
                                 bool allows_dictionaries, const metadata_entry *entries,
                                 size_t entry_count, text_builder *text, lks_error *error)
{
    if (!adds_anything(root, layout, allows_dictionaries))
        return LKS_OK;
    text_builder out = {0};
    text_add(&out, (uint32_t[]){UINT32_MAX, 0, 0}, PREFIX_SIZE + 4);
    size_t message = add_table(
        &out, PREFIX_SIZE, (flatbuffer_table){3, .members = {IPC_VERSION_5, IPC_HEADER_IS_SCHEMA}});
    size_t schema = add_table(&out, member_at(message, IPC_MESSAGE_HEADER),
                              (flatbuffer_table){.count = entry_count > 0 ? 3 : 2});
    add_fields(&out, member_at(schema, IPC_SCHEMA_FIELDS), root, layout, allows_dictionaries);
    /* pyarrow takes a table's metadata from here, and not from the footer, once this key exists. */
    size_t links =
        entry_count > 0 ? add_links(&out, member_at(schema, IPC_SCHEMA_METADATA), entry_count) : 0;
    for (size_t i = 0; i < entry_count; i++)
        add_entry(&out, member_at(links, i), entries[i]);
    pad(&out, 8);

    bool failed = out.failed;
    if (!failed) {
        store_u32(out.data + 4, (uint32_t)(out.size - PREFIX_SIZE));
        add_base64(text, (const uint8_t *)out.data, out.size);
    }
    text_free(&out);
    return failed || text->failed ? FAIL_MEMORY(error) : LKS_OK;
}
