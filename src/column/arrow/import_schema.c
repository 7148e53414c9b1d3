/* From an ArrowSchema to a field and its layout. */
#include "column/arrow/import.h"

#include "base/bytes.h"
#include "column/arrow/export.h"

#include <stdlib.h>

static const struct {
    const char *format;
    type_id type;
    layout_kind kind;
} simple_formats[] = {
    {"n", TYPE_NULL, LAYOUT_PLAIN},        {"b", TYPE_BOOL, LAYOUT_PLAIN},
    {"c", TYPE_INT8, LAYOUT_PLAIN},        {"s", TYPE_INT16, LAYOUT_PLAIN},
    {"i", TYPE_INT32, LAYOUT_PLAIN},       {"l", TYPE_INT64, LAYOUT_PLAIN},
    {"C", TYPE_UINT8, LAYOUT_PLAIN},       {"S", TYPE_UINT16, LAYOUT_PLAIN},
    {"I", TYPE_UINT32, LAYOUT_PLAIN},      {"L", TYPE_UINT64, LAYOUT_PLAIN},
    {"e", TYPE_FLOAT16, LAYOUT_PLAIN},     {"f", TYPE_FLOAT32, LAYOUT_PLAIN},
    {"g", TYPE_FLOAT64, LAYOUT_PLAIN},     {"u", TYPE_STRING, LAYOUT_PLAIN},
    {"U", TYPE_STRING, LAYOUT_LARGE},      {"vu", TYPE_STRING, LAYOUT_VIEW},
    {"z", TYPE_BINARY, LAYOUT_PLAIN},      {"Z", TYPE_BINARY, LAYOUT_LARGE},
    {"vz", TYPE_BINARY, LAYOUT_VIEW},      {"tdD", TYPE_DATE, LAYOUT_PLAIN},
    {"tdm", TYPE_DATE, LAYOUT_DATE64},     {"tin", TYPE_INTERVAL, LAYOUT_PLAIN},
    {"tiM", TYPE_INTERVAL, LAYOUT_MONTHS}, {"tiD", TYPE_INTERVAL, LAYOUT_DAY_TIME},
    {"+s", TYPE_STRUCT, LAYOUT_PLAIN},     {"+m", TYPE_MAP, LAYOUT_PLAIN},
    {"+l", TYPE_LIST, LAYOUT_PLAIN},       {"+L", TYPE_LIST, LAYOUT_LARGE},
    {"+vl", TYPE_LIST, LAYOUT_VIEW},       {"+vL", TYPE_LIST, LAYOUT_LARGE_VIEW},
};

static bool parse_simple(const char *format, field *column, arrow_layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(simple_formats); i++) {
        if (strcmp(format, simple_formats[i].format) == 0) {
            column->type = simple_formats[i].type;
            layout->kind = simple_formats[i].kind;
            return true;
        }
    }
    return false;
}

/* Reads up to `most` numbers that commas part and that fill `text`. Returns how many, or 0. */
static size_t parse_numbers(const char *text, int32_t *numbers, size_t most)
{
    for (size_t count = 0; count < most; count++) {
        char *end;
        long long number = strtoll(text, &end, 10);
        if (end == text || number < INT32_MIN || number > INT32_MAX || (*end && *end != ','))
            return 0;
        numbers[count] = (int32_t)number;
        if (!*end)
            return count + 1;
        text = end + 1;
    }
    return 0;
}

static bool parse_decimal(const char *text, field *column, arrow_layout *layout)
{
    int32_t numbers[3] = {0, 0, 128};
    if (parse_numbers(text, numbers, 3) < 2)
        return false;
    int32_t bits = numbers[2];
    column->type = bits == 256 ? TYPE_DECIMAL256 : TYPE_DECIMAL128;
    column->precision = numbers[0];
    column->scale = numbers[1];
    if (bits == 32 || bits == 64) {
        layout->kind = LAYOUT_NARROW_DECIMAL;
        layout->size = (size_t)bits / 8;
    } else if (bits != 128 && bits != 256) {
        return false;
    }
    return column->precision >= 1 && column->precision <= (bits == 256 ? 76 : 38);
}

/* Leaves the time zone pointing into `format`. */
static bool parse_temporal(const char *format, field *column)
{
    static const char units[] = "smun";
    const char *unit = format[1] && format[2] ? strchr(units, format[2]) : NULL;
    if (!unit)
        return false;
    column->unit = (time_unit)(unit - units);
    if (format[1] == 's' && format[3] == ':') {
        column->type = TYPE_TIMESTAMP;
        column->timezone = format[4] ? format + 4 : NULL;
        return true;
    }
    type_id time = column->unit <= UNIT_MILLI ? TYPE_TIME32 : TYPE_TIME64;
    column->type = format[1] == 'D' ? TYPE_DURATION : time;
    return (format[1] == 'D' || format[1] == 't') && !format[3];
}

static bool parse_format(const char *format, field *column, arrow_layout *layout)
{
    int32_t size;
    if (parse_simple(format, column, layout))
        return true;
    if (strncmp(format, "d:", 2) == 0)
        return parse_decimal(format + 2, column, layout);
    if (strncmp(format, "w:", 2) == 0 && parse_numbers(format + 2, &size, 1) && size > 0) {
        column->type = TYPE_FIXED_BINARY;
        column->byte_width = size;
        return true;
    }
    if (strncmp(format, "+w:", 3) == 0 && parse_numbers(format + 3, &size, 1) && size >= 0) {
        column->type = TYPE_LIST;
        layout->kind = LAYOUT_FIXED_LIST;
        layout->size = (size_t)size;
        return true;
    }
    return format[0] == 't' && parse_temporal(format, column);
}

bool arrow_metadata_next(lks_bytes metadata, size_t *position, metadata_entry *entry)
{
    size_t at = MAX(*position, 4);
    if (at >= metadata.size)
        return false;
    entry->key = (lks_bytes){metadata.data + at + 4, load_u32(metadata.data + at)};
    at += 4 + entry->key.size;
    entry->value = (lks_bytes){metadata.data + at + 4, load_u32(metadata.data + at)};
    *position = at + 4 + entry->value.size;
    return true;
}

static lks_status copy_metadata(const char *metadata, arena *memory, lks_bytes *copy,
                                lks_error *error)
{
    *copy = (lks_bytes){0};
    if (!metadata)
        return LKS_OK;
    size_t size = 4;
    for (int64_t texts = 2 * (int64_t)(int32_t)load_u32(metadata); texts > 0; texts--) {
        if (load_u32(metadata + size) > INT32_MAX)
            return FAIL(error, LKS_ERROR_ARGUMENT, "the Arrow schema's metadata is malformed");
        size += 4 + (size_t)load_u32(metadata + size);
    }
    *copy = (lks_bytes){arena_copy(memory, metadata, size), size};
    TRY_ALLOC(copy->data, error);
    return LKS_OK;
}

static void apply_metadata(lks_bytes metadata, field *column)
{
    metadata_entry entry;
    for (size_t position = 0; arrow_metadata_next(metadata, &position, &entry);) {
        if (bytes_are(entry.key, "PARQUET:field_id") && entry.value.size < 12) {
            char digits[12] = {0};
            memcpy(digits, entry.value.data, entry.value.size);
            column->has_id = parse_numbers(digits, &column->id, 1) && column->id >= 0;
        } else if (bytes_are(entry.key, "ARROW:extension:name")) {
            column->is_json = column->type == TYPE_STRING && bytes_are(entry.value, "arrow.json");
            if (column->byte_width == 16 && bytes_are(entry.value, "arrow.uuid"))
                column->type = TYPE_UUID;
        }
    }
}

typedef struct importer {
    arena *memory;
    lks_error *error;
} importer;

static lks_status import_field(const importer *self, const struct ArrowSchema *schema, size_t depth,
                               field *column, arrow_layout *layout);

static lks_status fail_malformed(const importer *self, const char *part)
{
    return FAIL(self->error, LKS_ERROR_ARGUMENT, "the Arrow schema has malformed %s", part);
}

/* A dictionary or runs: `indexes` gives the integers, and `values` the field's type. */
static lks_status import_indirect(const importer *self, const struct ArrowSchema *indexes,
                                  const struct ArrowSchema *values, size_t depth, field *column,
                                  arrow_layout *layout)
{
    field index = {0};
    arrow_layout unused;
    if (!indexes || !indexes->format || !parse_simple(indexes->format, &index, &unused) ||
        !(type_is_signed(index.type) || type_is_unsigned(index.type)))
        return fail_malformed(self, "indexes");
    layout->index_type = index.type;
    layout->children = ARENA_NEW(self->memory, arrow_layout, 1);
    TRY_ALLOC(layout->children, self->error);
    return import_field(self, values, depth + 1, column, layout->children);
}

static lks_status import_children(const importer *self, const struct ArrowSchema *schema,
                                  size_t depth, field *column, arrow_layout *layout)
{
    if (column->type != TYPE_STRUCT && schema->n_children != 1)
        return fail_malformed(self, "children");
    column->child_count = (size_t)schema->n_children;
    column->children = ARENA_NEW(self->memory, field, column->child_count);
    layout->children = ARENA_NEW(self->memory, arrow_layout, column->child_count);
    TRY_ALLOC(column->children, self->error);
    TRY_ALLOC(layout->children, self->error);
    for (size_t i = 0; i < column->child_count; i++) {
        const struct ArrowSchema *child = schema->children[i];
        lks_status status =
            import_field(self, child, depth + 1, &column->children[i], &layout->children[i]);
        if (status != LKS_OK && depth == 0 && child && child->name)
            return error_prefix(self->error, status, "column \"%s\"", child->name);
        TRY(status);
    }
    if (column->type == TYPE_MAP &&
        (column->children->type != TYPE_STRUCT || column->children->child_count != 2))
        return fail_malformed(self, "map entries");
    return LKS_OK;
}

static lks_status import_type(const importer *self, const struct ArrowSchema *schema, size_t depth,
                              field *column, arrow_layout *layout)
{
    if (schema->dictionary) {
        layout->kind = LAYOUT_DICTIONARY;
        layout->is_ordered = schema->flags & ARROW_FLAG_DICTIONARY_ORDERED;
        return import_indirect(self, schema, schema->dictionary, depth, column, layout);
    }
    if (strcmp(schema->format, "+r") == 0 && schema->n_children == 2) {
        layout->kind = LAYOUT_RUN_ENDS;
        return import_indirect(self, schema->children[0], schema->children[1], depth, column,
                               layout);
    }
    if (!parse_format(schema->format, column, layout))
        return FAIL(self->error, LKS_ERROR_UNSUPPORTED,
                    "Parquet has no type for the Arrow format \"%.40s\"%s", schema->format,
                    strncmp(schema->format, "+u", 2) == 0 ? ", a union" : "");
    if (column->timezone) {
        column->timezone = arena_string(self->memory, column->timezone);
        TRY_ALLOC(column->timezone, self->error);
    }
    return type_is_nested(column->type) ? import_children(self, schema, depth, column, layout)
                                        : LKS_OK;
}

static lks_status import_field(const importer *self, const struct ArrowSchema *schema, size_t depth,
                               field *column, arrow_layout *layout)
{
    if (!schema || !schema->format || schema->n_children < 0 ||
        (schema->n_children > 0 && !schema->children))
        return fail_malformed(self, "fields");
    if (depth > MAX_SCHEMA_DEPTH)
        return FAIL(self->error, LKS_ERROR_LIMIT, "types are nested more than %d deep",
                    MAX_SCHEMA_DEPTH);
    *column = (field){0};
    *layout = (arrow_layout){.attachment = arrow_schema_attachment(schema)};
    TRY(import_type(self, schema, depth, column, layout));

    column->nullable = (schema->flags & ARROW_FLAG_NULLABLE) || column->type == TYPE_NULL;
    column->name = arena_string(self->memory, schema->name ? schema->name : "");
    TRY_ALLOC(column->name, self->error);
    TRY(copy_metadata(schema->metadata, self->memory, &layout->metadata, self->error));
    apply_metadata(layout->metadata, column);
    return LKS_OK;
}

lks_status arrow_import_schema(const struct ArrowSchema *schema, arena *memory, field *result,
                               arrow_layout *layout, lks_error *error)
{
    if (!schema || !schema->release)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the Arrow schema is missing or was released");
    arrow_layout unused;
    return import_field(&(importer){memory, error}, schema, 0, result, layout ? layout : &unused);
}
