#include "table/partition.h"

#include "column/names.h"
#include "column/value_text.h"
#include "kernel/kernels.h"
#include "text/utf8.h"

#include <ctype.h>
#include <strings.h>

#define SPACES " \t\r\n"

bool partition_type_is_supported(const field *column)
{
    return value_kind_of(column->type) != VALUE_NULL && column->type != TYPE_INTERVAL;
}

static bool is_utf8(lks_str text)
{
    return utf8_is_valid((lks_bytes){(const uint8_t *)text.data, text.size});
}

/* Hive's set, and what Windows forbids in a name or drops from its end. */
static bool needs_escape(uint8_t byte, bool is_last, bool is_text)
{
    if (byte >= 0x80)
        return !is_text;
    return byte < ' ' || byte == 0x7f || strchr("\"#%'*/:=?\\{}[]^<>|", byte) ||
           (is_last && (byte == '.' || byte == ' '));
}

static void add_escaped(text_builder *path, lks_str text, bool escapes_first)
{
    bool is_text = is_utf8(text);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if ((i == 0 && escapes_first) || needs_escape(byte, i + 1 == text.size, is_text))
            text_format(path, "%%%02X", byte);
        else
            text_add(path, &byte, 1);
    }
}

static bool is_null_marker(lks_str text)
{
    return text.size == strlen(HIVE_NULL) && memcmp(text.data, HIVE_NULL, text.size) == 0;
}

void partition_add_folder_name(text_builder *path, const field *column, const value *scalar)
{
    /* pyarrow skips every folder that starts like a hidden one, even `_key=value`. */
    add_escaped(path, (lks_str){column->name, strlen(column->name)},
                column->name[0] == '_' || column->name[0] == '.');
    text_add_string(path, "=");
    if (scalar->kind == VALUE_NULL) {
        text_add_string(path, HIVE_NULL);
        return;
    }
    text_builder plain = {0};
    value_add_text(&plain, column, scalar);
    /* Spark reads a time that names no zone in its own. */
    if (column->type == TYPE_TIMESTAMP && column->timezone)
        text_add_string(&plain, "Z");
    lks_str text = {text_view(&plain), plain.failed ? 0 : plain.size};
    add_escaped(path, text, is_null_marker(text));
    path->failed |= plain.failed;
    text_free(&plain);
}

static int hex_digit(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

/* `data` is NULL when out of memory. */
static lks_str percent_decode(lks_str text, arena *memory)
{
    char *decoded = arena_copy(memory, text.data, text.size);
    size_t size = 0;
    for (size_t i = 0; decoded && i < text.size; i++) {
        char next = text.data[i];
        if (next == '%' && i + 2 < text.size && isxdigit((uint8_t)text.data[i + 1]) &&
            isxdigit((uint8_t)text.data[i + 2])) {
            next = (char)(hex_digit(text.data[i + 1]) << 4 | hex_digit(text.data[i + 2]));
            i += 2;
        }
        decoded[size++] = next;
    }
    if (decoded)
        decoded[size] = '\0';
    return (lks_str){decoded, size};
}

lks_status partition_name_split(lks_str name, arena *memory, partition_name *result,
                                lks_error *error)
{
    const char *equals = memchr(name.data, '=', name.size);
    *result = (partition_name){0};
    if (!equals || equals == name.data)
        return LKS_OK;
    lks_str raw_key = {name.data, (size_t)(equals - name.data)};
    lks_str key = percent_decode(raw_key, memory);
    TRY_ALLOC(result->key = key.data, error);
    if (strlen(key.data) != key.size || !is_utf8(key))
        TRY_ALLOC(result->key = arena_copy(memory, raw_key.data, raw_key.size), error);

    lks_str text = {equals + 1, name.size - raw_key.size - 1};
    if (!is_null_marker(text)) {
        result->text = percent_decode(text, memory);
        TRY_ALLOC(result->text.data, error);
    }
    return LKS_OK;
}

bool partition_text_may_be_null(lks_str text)
{
    return text.size == strlen("NULL") && strncasecmp(text.data, "NULL", text.size) == 0;
}

lks_status partition_value_parse(lks_str text, const field *column, arena *memory, value *result,
                                 lks_error *error)
{
    *result = (value){.kind = VALUE_NULL};
    if (!text.data ||
        ((text.size == 0 || partition_text_may_be_null(text)) && !type_is_variable(column->type) &&
         (text.size == 0 || column->type != TYPE_FIXED_BINARY)))
        return LKS_OK;
    return value_parse(column, text, memory, result, error);
}

static bool is_value_of(type_id type, lks_str text)
{
    uint8_t scratch[16];
    value parsed;
    return value_place_text(&(field){.type = type}, text, scratch, &parsed) == PLACE_EXACT;
}

type_id partition_text_type(lks_str text)
{
    enum { SHORTEST_CODE = 4, SAFE_DIGITS = 18 };
    static const char digits[] = "0123456789";
    size_t sign = text.data[0] == '-';
    size_t count = strspn(text.data + sign, digits);
    bool is_code = count >= SHORTEST_CODE && text.data[sign] == '0';
    if (count > 0 && sign + count == text.size && !is_code &&
        (count <= SAFE_DIGITS || is_value_of(TYPE_INT64, text)))
        return TYPE_INT64;
    if (text.size == 10 && strspn(text.data, digits) == 4 && text.data[4] == '-' &&
        strspn(text.data + 5, digits) == 2 && text.data[7] == '-' &&
        strspn(text.data + 8, digits) == 2 && is_value_of(TYPE_DATE, text))
        return TYPE_DATE;
    return is_utf8(text) ? TYPE_STRING : TYPE_BINARY;
}

static lks_str trimmed(const char *start, const char *end)
{
    while (start < end && strchr(SPACES, *start))
        start++;
    while (end > start && strchr(SPACES, end[-1]))
        end--;
    return (lks_str){start, (size_t)(end - start)};
}

/* The comma that ends an item, outside any brackets. */
static const char *end_of_type(const char *text)
{
    for (int depth = 0; *text && (depth > 0 || *text != ','); text++)
        depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    return text;
}

static lks_status parse_quoted_name(const char **text, arena *memory, const char **name,
                                    lks_error *error)
{
    char *copy = arena_string(memory, *text);
    TRY_ALLOC(*name = copy, error);
    const char *at = *text + 1;
    for (; *at && (*at != '"' || at[1] == '"'); at += 1 + (*at == '"'))
        *copy++ = *at;
    *copy = '\0';
    if (!*at)
        return FAIL(error, LKS_ERROR_ARGUMENT, "a quote is not closed");
    *text = at + 1;
    return LKS_OK;
}

/* A name ends at `:` or `=` or, in an item with neither, at a space, as in SQL. */
static lks_status parse_name(const char **text, arena *memory, const char **name, lks_error *error)
{
    if (**text == '"')
        return parse_quoted_name(text, memory, name, error);
    size_t size = strcspn(*text, ":=,(");
    if ((*text)[size] != ':' && (*text)[size] != '=')
        size = strcspn(*text, SPACES ",");
    lks_str plain = trimmed(*text, *text + size);
    *text += size;
    TRY_ALLOC(*name = arena_copy(memory, plain.data, plain.size), error);
    return LKS_OK;
}

static lks_status parse_item(const char **text, arena *memory, field *column, lks_error *error)
{
    TRY(parse_name(text, memory, &column->name, error));
    *text += strspn(*text, SPACES);
    *text += **text == ':' || **text == '=';
    const char *end = end_of_type(*text);
    lks_str type = trimmed(*text, end);
    *text = end;
    if (!*column->name || type.size == 0)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "each needs a name and a type, as in \"year:int32, region:string\"");
    lks_status status = field_parse_type(column, type, memory, error);
    if (status == LKS_OK && !partition_type_is_supported(column))
        status = FAIL(error, LKS_ERROR_ARGUMENT, "a folder's name cannot hold %s",
                      field_type_name(column).text);
    return error_prefix(error, status, "\"%s\"", column->name);
}

static lks_status parse_items(const char *text, arena *memory, field *list, lks_error *error)
{
    while (*(text += strspn(text, SPACES ","))) {
        field column = {.nullable = true, .origin = ORIGIN_PARTITION};
        column.partition_index = list->child_count;
        TRY(parse_item(&text, memory, &column, error));
        for (size_t i = 0; i < list->child_count; i++) {
            if (names_match_any_case(list->children[i].name, column.name))
                return FAIL(error, LKS_ERROR_ARGUMENT, "\"%s\" is there twice", column.name);
        }
        TRY_PUSH(memory, list->children, list->child_count, column, error);
    }
    return LKS_OK;
}

lks_status partition_types_parse(const char *text, arena *memory, const field **columns,
                                 lks_error *error)
{
    field *list = ARENA_NEW(memory, field, 1);
    TRY_ALLOC(*columns = list, error);
    *list = (field){.name = "", .type = TYPE_STRUCT};
    return error_prefix(error, parse_items(text, memory, list, error), "partition types");
}

void partition_types_add(text_builder *text, const field *columns, const char *separator)
{
    for (size_t i = 0; columns && i < columns->child_count; i++) {
        text_format(text, "%s\"", i > 0 ? separator : "");
        for (const char *at = columns->children[i].name; *at; at++)
            text_add(text, *at == '"' ? "\"\"" : at, 1 + (*at == '"'));
        text_add_string(text, "\":");
        field_add_type_name(text, &columns->children[i]);
    }
}
