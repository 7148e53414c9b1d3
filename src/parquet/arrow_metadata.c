/* Reading `ARROW:schema`. Few columns can gain from it, so the flatbuffer is read in place, and
 * only the base64 digits that hold the wanted bytes are decoded. */
#include "parquet/arrow_metadata.h"

enum { MOST_EXPANSION = 16, MAX_TIMEZONE_SIZE = 64 };

typedef struct message {
    lks_bytes digits;
    bool is_damaged; /* once set, nothing more is believed */
    arena *memory;
    const char *last_timezone;
    size_t bytes_left; /* that may be copied out: links can make a small message say a lot */
} message;

/* A position in the decoded bytes. 0 is an absent table, string or vector. */
typedef uint64_t ipc_position;

static unsigned digit_at(message *source, uint64_t index)
{
    uint8_t digit = index < source->digits.size ? source->digits.data[index] : 0;
    if (digit >= 'A' && digit <= 'Z')
        return digit - 'A';
    if (digit >= 'a' && digit <= 'z')
        return digit - 'a' + 26;
    if (digit >= '0' && digit <= '9')
        return digit - '0' + 52;
    source->is_damaged |= digit != '+' && digit != '/';
    return digit == '+' ? 62 : 63;
}

static uint8_t byte_at(message *source, ipc_position at)
{
    uint64_t index = at / 3 * 4 + at % 3;
    unsigned pair = digit_at(source, index) << 6 | digit_at(source, index + 1);
    return (uint8_t)(pair >> (4 - at % 3 * 2));
}

static uint32_t number_at(message *source, ipc_position at, unsigned size)
{
    uint32_t number = 0;
    for (unsigned i = 0; i < size; i++)
        number |= (uint32_t)byte_at(source, at + i) << 8 * i;
    return source->is_damaged ? 0 : number;
}

static ipc_position follow(message *source, ipc_position at)
{
    return at ? at + number_at(source, at, 4) : 0;
}

static ipc_position member(message *source, ipc_position table, unsigned index)
{
    if (!table)
        return 0;
    int64_t vtable = (int64_t)table - (int32_t)number_at(source, table, 4);
    unsigned entry = 4 + 2 * index;
    source->is_damaged |= vtable < 0;
    if (source->is_damaged || entry + 2 > number_at(source, (ipc_position)vtable, 2))
        return 0;
    uint32_t offset = number_at(source, (ipc_position)vtable + entry, 2);
    return offset ? table + offset : 0;
}

/* The low byte of a member, which is all of any tag or unit. */
static unsigned small_member(message *source, ipc_position table, unsigned index,
                             unsigned otherwise)
{
    ipc_position at = member(source, table, index);
    return at ? number_at(source, at, 1) : otherwise;
}

static ipc_position linked_member(message *source, ipc_position table, unsigned index)
{
    return follow(source, member(source, table, index));
}

static size_t length_of(message *source, ipc_position sequence)
{
    return sequence ? number_at(source, sequence, 4) : 0;
}

static bool has_name(message *source, ipc_position described, const char *name)
{
    ipc_position text = linked_member(source, described, IPC_FIELD_NAME);
    size_t size = strlen(name);
    if (length_of(source, text) != size)
        return false;
    for (size_t i = 0; i < size; i++) {
        if (byte_at(source, text + 4 + i) != (uint8_t)name[i])
            return false;
    }
    return !source->is_damaged;
}

static lks_status restore_timezone(message *source, ipc_position type, field *column,
                                   lks_error *error)
{
    ipc_position text = linked_member(source, type, IPC_TYPE_TIMEZONE);
    size_t size = length_of(source, text);
    if (size == 0 || size > MAX_TIMEZONE_SIZE)
        return LKS_OK;

    char name[MAX_TIMEZONE_SIZE + 1] = {0};
    for (size_t i = 0; i < size; i++) {
        name[i] = (char)byte_at(source, text + 4 + i);
        if (source->is_damaged || name[i] <= ' ' || name[i] > '~')
            return LKS_OK;
    }
    if (!source->last_timezone || strcmp(source->last_timezone, name) != 0)
        source->last_timezone = arena_string(source->memory, name);
    TRY_ALLOC(source->last_timezone, error);
    column->timezone = source->last_timezone;
    return LKS_OK;
}

/* The type that a leaf should have, or TYPE_NULL if the tag adds nothing. arrow-rs stores times and
 * timestamps in seconds as bare integers. */
static type_id restored_type(const field *column, unsigned tag)
{
    if (column->type == TYPE_INT32)
        return tag == IPC_TIME ? TYPE_TIME32 : TYPE_NULL;
    if (tag == IPC_TIMESTAMP)
        return TYPE_TIMESTAMP;
    return column->type == TYPE_INT64 && tag == IPC_DURATION ? TYPE_DURATION : TYPE_NULL;
}

/* INT96 has neither a unit nor a zone of its own. One without a zone may still be an instant: that
 * is how pyarrow reads Spark's, and then writes them back. */
static lks_status restore_int96(message *source, ipc_position type, field *column, lks_error *error)
{
    unsigned unit = small_member(source, type, IPC_TYPE_UNIT, UNIT_SECOND);
    if (!type || source->is_damaged || unit > UNIT_NANO)
        return LKS_OK;
    column->unit = (time_unit)unit;
    column->timezone = NULL;
    return restore_timezone(source, type, column, error);
}

static lks_status restore_leaf(message *source, ipc_position described, type_id wanted,
                               field *column, lks_error *error)
{
    ipc_position type = linked_member(source, described, IPC_FIELD_TYPE);
    if (column->takes_any_zone)
        return restore_int96(source, type, column, error);
    if (column->type != wanted) {
        unsigned usual = wanted == TYPE_TIMESTAMP ? UNIT_SECOND : UNIT_MILLI;
        unsigned unit = small_member(source, type, IPC_TYPE_UNIT, usual);
        unsigned finest = wanted == TYPE_DURATION ? UNIT_NANO : UNIT_SECOND;
        if (!type || source->is_damaged || unit > finest)
            return LKS_OK;
        column->type = wanted;
        column->unit = (time_unit)unit;
    }
    return wanted == TYPE_TIMESTAMP ? restore_timezone(source, type, column, error) : LKS_OK;
}

static bool may_gain(const field *column)
{
    return type_is_nested(column->type) || column->type == TYPE_INT32 ||
           column->type == TYPE_INT64 || column->timezone || column->takes_any_zone;
}

/* Writers rename the items of lists and the entries of maps, so only `by_name` levels compare
 * names. The walk follows `parent`, so a message that loops cannot prolong it. */
static lks_status restore_children(message *source, ipc_position children, field *parent,
                                   bool by_name, lks_error *error)
{
    if (length_of(source, children) != parent->child_count)
        return LKS_OK;
    for (size_t i = 0; i < parent->child_count && !source->is_damaged; i++) {
        field *column = &parent->children[i];
        if (!may_gain(column))
            continue;
        ipc_position described = follow(source, children + 4 + 4 * i);
        unsigned tag = small_member(source, described, IPC_FIELD_TYPE_TAG, 0);
        bool is_nested = type_is_nested(column->type);
        type_id wanted = is_nested ? column->type : restored_type(column, tag);
        if (wanted == TYPE_NULL || (by_name && !has_name(source, described, column->name)))
            continue;
        if (!is_nested)
            TRY(restore_leaf(source, described, wanted, column, error));
        else if ((tag == IPC_STRUCT) == (wanted == TYPE_STRUCT))
            TRY(restore_children(source, linked_member(source, described, IPC_FIELD_CHILDREN),
                                 column, wanted == TYPE_STRUCT && parent->type != TYPE_MAP, error));
    }
    return LKS_OK;
}

static ipc_position find_fields(message *source)
{
    /* The length follows a marker, except before Arrow 0.15. */
    ipc_position start = number_at(source, 0, 4) == UINT32_MAX ? 8 : 4;
    ipc_position envelope = follow(source, start);
    if (small_member(source, envelope, IPC_MESSAGE_HEADER_TYPE, 0) != IPC_HEADER_IS_SCHEMA)
        return 0;
    ipc_position schema = linked_member(source, envelope, IPC_MESSAGE_HEADER);
    return linked_member(source, schema, IPC_SCHEMA_FIELDS);
}

lks_status arrow_metadata_apply(lks_bytes encoded, field *root, arena *memory, lks_error *error)
{
    message source = {.digits = encoded, .memory = memory};
    return restore_children(&source, find_fields(&source), root, true, error);
}

static bool may_copy(message *source, size_t size)
{
    source->is_damaged |= size > source->bytes_left;
    source->bytes_left -= MIN(size, source->bytes_left);
    return !source->is_damaged;
}

static lks_status copy_text(message *source, ipc_position text, lks_bytes *result, lks_error *error)
{
    size_t size = length_of(source, text);
    size = may_copy(source, size) ? size : 0;
    uint8_t *bytes = ARENA_NEW(source->memory, uint8_t, size + 1);
    TRY_ALLOC(bytes, error);
    for (size_t i = 0; i < size; i++)
        bytes[i] = byte_at(source, text + 4 + i);
    *result = (lks_bytes){bytes, size};
    return LKS_OK;
}

static lks_status describe_entries(message *source, ipc_position entries, arrow_description *result,
                                   lks_error *error)
{
    size_t count = length_of(source, entries);
    for (size_t i = 0; i < count && may_copy(source, sizeof(metadata_entry)); i++) {
        ipc_position pair = follow(source, entries + 4 + 4 * i);
        metadata_entry entry;
        TRY(copy_text(source, linked_member(source, pair, 0), &entry.key, error));
        TRY(copy_text(source, linked_member(source, pair, 1), &entry.value, error));
        TRY_PUSH(source->memory, result->entries, result->entry_count, entry, error);
    }
    return LKS_OK;
}

static void describe_layout(message *source, ipc_position described, const field *column,
                            arrow_description *result)
{
    unsigned tag = small_member(source, described, IPC_FIELD_TYPE_TAG, 0);
    ipc_position type = linked_member(source, described, IPC_FIELD_TYPE);
    bool is_list = column->type == TYPE_LIST;
    if (is_list && tag == IPC_FIXED_LIST) {
        ipc_position size = member(source, type, 0);
        result->kind = LAYOUT_FIXED_LIST;
        result->size = size ? number_at(source, size, 4) & INT32_MAX : 0;
    } else if (is_list || type_is_variable(column->type)) {
        if (tag >= IPC_LARGE_BINARY && tag <= IPC_LARGE_LIST)
            result->kind = LAYOUT_LARGE;
        else if (tag >= IPC_BINARY_VIEW && tag <= IPC_LARGE_LIST_VIEW)
            result->kind = LAYOUT_VIEW;
    } else if (tag == IPC_DATE && small_member(source, type, IPC_TYPE_UNIT, 1) == 1) {
        result->kind = LAYOUT_DATE64;
    } else if (tag == IPC_INT && column->type == TYPE_FIXED_BINARY && column->byte_width == 16) {
        result->kind = small_member(source, type, 1, 0) ? LAYOUT_INT128 : LAYOUT_UINT128;
    }
}

static void describe_dictionary(message *source, ipc_position coding, arrow_description *result)
{
    ipc_position index = linked_member(source, coding, IPC_DICTIONARY_INDEX);
    unsigned bits = small_member(source, index, 0, 32);
    bool is_signed = !index || small_member(source, index, 1, 0);
    int rank = (bits > 8) + (bits > 16) + (bits > 32);
    result->index_type = (type_id)((is_signed ? TYPE_INT8 : TYPE_UINT8) + rank);
    result->is_ordered = small_member(source, coding, IPC_DICTIONARY_IS_ORDERED, 0);
}

static lks_status describe_children(message *source, ipc_position children, const field *parent,
                                    bool by_name, arrow_description *result, lks_error *error)
{
    if (parent->child_count == 0 || length_of(source, children) != parent->child_count)
        return LKS_OK;
    result->children = ARENA_NEW(source->memory, arrow_description, parent->child_count);
    TRY_ALLOC(result->children, error);
    for (size_t i = 0; i < parent->child_count && !source->is_damaged; i++) {
        const field *column = &parent->children[i];
        arrow_description *own = &result->children[i];
        ipc_position described = follow(source, children + 4 + 4 * i);
        if (by_name && !has_name(source, described, column->name))
            continue;
        describe_layout(source, described, column, own);
        ipc_position coding = linked_member(source, described, IPC_FIELD_DICTIONARY);
        if (coding && type_is_variable(column->type))
            describe_dictionary(source, coding, own);
        TRY(describe_entries(source, linked_member(source, described, IPC_FIELD_METADATA), own,
                             error));
        TRY(describe_children(source, linked_member(source, described, IPC_FIELD_CHILDREN), column,
                              column->type == TYPE_STRUCT && parent->type != TYPE_MAP, own, error));
    }
    return LKS_OK;
}

lks_status arrow_metadata_describe(lks_bytes encoded, const field *root, arena *memory,
                                   arrow_description *result, lks_error *error)
{
    message source = {
        .digits = encoded, .memory = memory, .bytes_left = MOST_EXPANSION * encoded.size};
    *result = (arrow_description){0};
    TRY(describe_children(&source, find_fields(&source), root, true, result, error));
    if (source.is_damaged)
        *result = (arrow_description){0};
    return LKS_OK;
}
