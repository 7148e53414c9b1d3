#include "table/iceberg/values.h"

#include "column/value_text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const value NO_VALUE = {.kind = VALUE_NULL};

static value integer_value(int128 number)
{
    return (value){.kind = VALUE_INTEGER, .integer = number};
}

/* An int32 for a timestamp is a date, from before the column was promoted. */
static value from_integer(const field *column, int128 number, bool is_int32)
{
    if (column->type == TYPE_TIMESTAMP && is_int32)
        number *= (int128)SECONDS_PER_DAY * units_per_second(column->unit);
    bool fits = field_width(column) == sizeof(int64_t) ? number == (int64_t)number
                : column->type == TYPE_BOOL            ? number == 0 || number == 1
                                                       : number == (int32_t)number;
    return fits ? integer_value(number) : NO_VALUE;
}

static value decimal_from_binary(lks_bytes bytes)
{
    if (bytes.size == 0 || bytes.size > sizeof(int128))
        return NO_VALUE;
    uint128 number = bytes.data[0] & 0x80 ? ~(uint128)0 : 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | bytes.data[i];
    return integer_value((int128)number);
}

lks_bytes decimal_to_binary(int128 number, uint8_t bytes[16])
{
    size_t first = 16;
    for (bool is_done = false; !is_done; number >>= 8) {
        bytes[--first] = (uint8_t)number;
        is_done = number >= INT8_MIN && number <= INT8_MAX;
    }
    return (lks_bytes){bytes + first, 16 - first};
}

static value real_from_binary(lks_bytes bytes)
{
    float narrow = 0;
    value result = {.kind = VALUE_REAL};
    if (bytes.size != sizeof narrow && bytes.size != sizeof result.real)
        return NO_VALUE;
    memcpy(bytes.size == sizeof narrow ? (void *)&narrow : &result.real, bytes.data, bytes.size);
    result.real = bytes.size == sizeof narrow ? narrow : result.real;
    return result;
}

value value_from_binary(const field *column, lks_bytes bytes)
{
    value_kind kind = value_kind_of(column->type);
    if (kind == VALUE_BYTES)
        return (value){.kind = kind, .bytes = bytes};
    if (kind == VALUE_REAL)
        return real_from_binary(bytes);
    if (column->type == TYPE_DECIMAL128)
        return decimal_from_binary(bytes);
    if (column->type == TYPE_BOOL)
        return bytes.size == 1 ? integer_value(bytes.data[0] != 0) : NO_VALUE;
    if (kind == VALUE_INTEGER && bytes.size == sizeof(int32_t))
        return from_integer(column, (int32_t)load_u32(bytes.data), true);
    if (kind == VALUE_INTEGER && bytes.size == sizeof(int64_t))
        return from_integer(column, (int64_t)load_u64(bytes.data), false);
    return NO_VALUE;
}

value value_from_avro(const field *column, const value *stored, bool is_int32)
{
    if (column->type == TYPE_DECIMAL128)
        return stored->kind == VALUE_BYTES ? decimal_from_binary(stored->bytes) : NO_VALUE;
    if (stored->kind != value_kind_of(column->type))
        return NO_VALUE;
    if (stored->kind == VALUE_INTEGER)
        return from_integer(column, stored->integer, is_int32);
    return stored->kind == VALUE_BYTES && !value_fits(column, stored) ? NO_VALUE : *stored;
}

void value_add_key(text_builder *key, const value *scalar)
{
    uint8_t head[1 + sizeof(int128)] = {(uint8_t)scalar->kind};
    size_t size = scalar->kind == VALUE_NULL ? 0 : sizeof(uint64_t);
    if (scalar->kind == VALUE_INTEGER) {
        if (scalar->integer != (int64_t)scalar->integer) {
            head[0] = VALUE_WIDE;
            size = sizeof(int128);
        }
        memcpy(head + 1, &scalar->integer, sizeof(int128));
    } else if (scalar->kind == VALUE_REAL) {
        memcpy(head + 1, &(double){isnan(scalar->real) ? NAN : scalar->real}, size);
    } else if (scalar->kind == VALUE_BYTES) {
        store_u64(head + 1, scalar->bytes.size);
    }
    text_add(key, head, 1 + size);
    if (scalar->kind == VALUE_BYTES && scalar->bytes.size > 0)
        text_add(key, scalar->bytes.data, scalar->bytes.size);
}

typedef struct default_reader {
    const field_rules *rules;
    arena *memory;
    lks_error *error;
} default_reader;

static lks_status fail_default(const default_reader *reader, const field *column, const json *given)
{
    return FAIL(reader->error, LKS_ERROR_CORRUPT, "the default %.*s of \"%s\" is not a %s",
                STR_SHOWN(given->text), column->name, field_type_name(column).text);
}

static bool decode_hex(lks_str text, uint8_t *bytes)
{
    for (size_t i = 0; i + 1 < text.size; i += 2) {
        if (!isxdigit((unsigned char)text.data[i]) || !isxdigit((unsigned char)text.data[i + 1]))
            return false;
        bytes[i / 2] = (uint8_t)strtol((char[]){text.data[i], text.data[i + 1], '\0'}, NULL, 16);
    }
    return text.size % 2 == 0;
}

static lks_status read_scalar(const default_reader *reader, const field *column, const json *given,
                              value *result)
{
    lks_str text = given->text;
    if (given->kind == JSON_OBJECT || given->kind == JSON_ARRAY || column->type == TYPE_NULL)
        return fail_default(reader, column, given);
    if (column->type == TYPE_BINARY || column->type == TYPE_FIXED_BINARY) {
        uint8_t *bytes = arena_array(reader->memory, text.size / 2, 1);
        TRY_ALLOC(bytes, reader->error);
        if (!decode_hex(text, bytes))
            return fail_default(reader, column, given);
        text = (lks_str){(const char *)bytes, text.size / 2};
    }
    lks_status status = value_parse(column, text, reader->memory, result, reader->error);
    return status == LKS_ERROR_SCHEMA ? fail_default(reader, column, given) : status;
}

static lks_status read_nested(const default_reader *reader, const field *column, const json *given,
                              nested_value *result);

static nested_value own_default(const field_rules *rules, int32_t id)
{
    for (size_t i = rules->count; i-- > 0;) {
        if (rules->items[i].id == id && rules->items[i].initial.is_valid)
            return rules->items[i].initial;
    }
    return (nested_value){0};
}

static lks_status read_struct(const default_reader *reader, const field *column, const json *given,
                              nested_value *result)
{
    result->count = column->child_count;
    TRY_ALLOC(result->items = ARENA_NEW(reader->memory, nested_value, result->count),
              reader->error);
    for (size_t i = 0; i < result->count; i++) {
        char key[16];
        (void)snprintf(key, sizeof key, "%d", (int)column->children[i].id);
        const json *member = json_get(given, key);
        if (member)
            TRY(read_nested(reader, &column->children[i], member, &result->items[i]));
        else
            result->items[i] = own_default(reader->rules, column->children[i].id);
    }
    return LKS_OK;
}

static lks_status read_map(const default_reader *reader, const field *column, const json *given,
                           nested_value *result)
{
    const json *key = json_first(json_get(given, "keys"));
    const json *item = json_first(json_get(given, "values"));
    for (; key && key->kind != JSON_NULL && item; key = key->next, item = item->next) {
        nested_value entry = {true, .items = ARENA_NEW(reader->memory, nested_value, 2),
                              .count = 2};
        TRY_ALLOC(entry.items, reader->error);
        TRY(read_nested(reader, &column->children->children[0], key, &entry.items[0]));
        TRY(read_nested(reader, &column->children->children[1], item, &entry.items[1]));
        TRY_PUSH(reader->memory, result->items, result->count, entry, reader->error);
    }
    return key || item ? fail_default(reader, column, given) : LKS_OK;
}

static lks_status read_nested(const default_reader *reader, const field *column, const json *given,
                              nested_value *result)
{
    *result = (nested_value){.is_valid = given->kind != JSON_NULL};
    if (!result->is_valid)
        return LKS_OK;
    if (!type_is_nested(column->type))
        return read_scalar(reader, column, given, &result->scalar);
    if (given->kind != (column->type == TYPE_LIST ? JSON_ARRAY : JSON_OBJECT) || column->is_variant)
        return fail_default(reader, column, given);
    if (column->type != TYPE_LIST)
        return (column->type == TYPE_MAP ? read_map : read_struct)(reader, column, given, result);
    for (const json *element = given->first; element; element = element->next) {
        nested_value item;
        TRY(read_nested(reader, column->children, element, &item));
        TRY_PUSH(reader->memory, result->items, result->count, item, reader->error);
    }
    return LKS_OK;
}

lks_status value_from_json(const field *column, const json *given, const field_rules *rules,
                           arena *memory, nested_value *result, lks_error *error)
{
    return read_nested(&(default_reader){rules, memory, error}, column, given, result);
}
