/* Reading `ARROW:schema`. Few columns can gain from it, so the flatbuffer is read in place, and
 * only the base64 digits that hold the wanted bytes are decoded. */
#include "parquet/arrow_metadata.h"

enum { MAX_TIMEZONE_SIZE = 64 };

typedef struct message {
    lks_bytes digits;
    bool is_damaged; /* once set, nothing more is believed */
    arena *memory;
    const char *last_timezone;
} message;

/* A position in the decoded bytes. 0 is an absent table, string or vector. */
typedef uint64_t place;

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

static uint8_t byte_at(message *source, place at)
{
    uint64_t index = at / 3 * 4 + at % 3;
    unsigned pair = digit_at(source, index) << 6 | digit_at(source, index + 1);
    return (uint8_t)(pair >> (4 - at % 3 * 2));
}

static uint32_t number_at(message *source, place at, unsigned size)
{
    uint32_t number = 0;
    for (unsigned i = 0; i < size; i++)
        number |= (uint32_t)byte_at(source, at + i) << 8 * i;
    return source->is_damaged ? 0 : number;
}

static place follow(message *source, place at)
{
    return at ? at + number_at(source, at, 4) : 0;
}

static place member(message *source, place table, unsigned index)
{
    if (!table)
        return 0;
    int64_t vtable = (int64_t)table - (int32_t)number_at(source, table, 4);
    unsigned entry = 4 + 2 * index;
    source->is_damaged |= vtable < 0;
    if (source->is_damaged || entry + 2 > number_at(source, (place)vtable, 2))
        return 0;
    uint32_t offset = number_at(source, (place)vtable + entry, 2);
    return offset ? table + offset : 0;
}

/* The low byte of a member, which is all of any tag or unit. */
static unsigned small_member(message *source, place table, unsigned index, unsigned otherwise)
{
    place at = member(source, table, index);
    return at ? number_at(source, at, 1) : otherwise;
}

static place linked_member(message *source, place table, unsigned index)
{
    return follow(source, member(source, table, index));
}

static size_t length_of(message *source, place sequence)
{
    return sequence ? number_at(source, sequence, 4) : 0;
}

static bool has_name(message *source, place described, const char *name)
{
    place text = linked_member(source, described, IPC_FIELD_NAME);
    size_t size = strlen(name);
    if (length_of(source, text) != size)
        return false;
    for (size_t i = 0; i < size; i++) {
        if (byte_at(source, text + 4 + i) != (uint8_t)name[i])
            return false;
    }
    return !source->is_damaged;
}

static lks_status restore_timezone(message *source, place type, field *column, lks_error *error)
{
    place text = linked_member(source, type, IPC_TYPE_TIMEZONE);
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

static lks_status restore_leaf(message *source, place described, type_id wanted, field *column,
                               lks_error *error)
{
    place type = linked_member(source, described, IPC_FIELD_TYPE);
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
           column->type == TYPE_INT64 || (column->type == TYPE_TIMESTAMP && column->timezone);
}

/* Writers rename the items of lists and the entries of maps, so only `by_name` levels compare
 * names. The walk follows `parent`, so a message that loops cannot prolong it. */
static lks_status restore_children(message *source, place children, field *parent, bool by_name,
                                   lks_error *error)
{
    if (length_of(source, children) != parent->child_count)
        return LKS_OK;
    for (size_t i = 0; i < parent->child_count && !source->is_damaged; i++) {
        field *column = &parent->children[i];
        if (!may_gain(column))
            continue;
        place described = follow(source, children + 4 + 4 * i);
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

lks_status arrow_metadata_apply(lks_bytes encoded, field *root, arena *memory, lks_error *error)
{
    message source = {.digits = encoded, .memory = memory};
    /* The length follows a marker, except before Arrow 0.15. */
    place start = number_at(&source, 0, 4) == UINT32_MAX ? 8 : 4;
    place envelope = follow(&source, start);
    if (small_member(&source, envelope, IPC_MESSAGE_HEADER_TYPE, 0) != IPC_HEADER_IS_SCHEMA)
        return LKS_OK;
    place schema = linked_member(&source, envelope, IPC_MESSAGE_HEADER);
    return restore_children(&source, linked_member(&source, schema, IPC_SCHEMA_FIELDS), root, true,
                            error);
}
