/* From an Arrow schema to a tree of columns. */
#include "print/escape.h"

lks_status scratch_reserve(scratch *bytes, size_t size, lks_error *error)
{
    if (bytes->data && size <= bytes->capacity)
        return LKS_OK;
    size_t capacity = MAX(size, bytes->capacity + bytes->capacity / 2);
    char *grown = realloc(bytes->data, capacity + PUT_SLACK);
    if (!grown)
        return FAIL_MEMORY(error);
    *bytes = (scratch){grown, capacity};
    return LKS_OK;
}

/* Arrow's format strings. `?` stands for a time unit, and what follows a `:` is read apart. */
static const struct {
    const char *format;
    column_kind kind;
    lks_type_id id;
    size_t width;
} known_types[] = {
    {"n", KIND_NULL, LKS_TYPE_DEFAULT, 0},        {"b", KIND_BOOL, LKS_TYPE_DEFAULT, 0},
    {"c", KIND_EXACT, LKS_TYPE_INT8, 1},          {"s", KIND_EXACT, LKS_TYPE_INT16, 2},
    {"i", KIND_EXACT, LKS_TYPE_INT32, 4},         {"l", KIND_EXACT, LKS_TYPE_INT64, 8},
    {"C", KIND_EXACT, LKS_TYPE_UINT8, 1},         {"S", KIND_EXACT, LKS_TYPE_UINT16, 2},
    {"I", KIND_EXACT, LKS_TYPE_UINT32, 4},        {"L", KIND_EXACT, LKS_TYPE_UINT64, 8},
    {"e", KIND_FLOAT, LKS_TYPE_FLOAT16, 2},       {"f", KIND_FLOAT, LKS_TYPE_FLOAT, 4},
    {"g", KIND_FLOAT, LKS_TYPE_DOUBLE, 8},        {"d:", KIND_EXACT, LKS_TYPE_DECIMAL, 16},
    {"tdD", KIND_MOMENT, LKS_TYPE_DATE, 4},       {"tts", KIND_MOMENT, LKS_TYPE_TIME, 4},
    {"ttm", KIND_MOMENT, LKS_TYPE_TIME, 4},       {"tt?", KIND_MOMENT, LKS_TYPE_TIME, 8},
    {"ts?:", KIND_MOMENT, LKS_TYPE_TIMESTAMP, 8}, {"tD?", KIND_WORD, LKS_TYPE_DURATION, 8},
    {"tin", KIND_WORD, LKS_TYPE_INTERVAL, 16},    {"u", KIND_STRING, LKS_TYPE_DEFAULT, 0},
    {"z", KIND_BINARY, LKS_TYPE_DEFAULT, 0},      {"w:", KIND_BINARY, LKS_TYPE_DEFAULT, 0},
    {"+s", KIND_STRUCT, LKS_TYPE_DEFAULT, 0},     {"+l", KIND_LIST, LKS_TYPE_DEFAULT, 0},
    {"+m", KIND_MAP, LKS_TYPE_DEFAULT, 0},
};

static bool matches_format(const char *format, const char *pattern)
{
    for (; *pattern && *format; pattern++, format++) {
        if (*pattern != *format && *pattern != '?')
            return false;
    }
    return *pattern == '\0' && (*format == '\0' || pattern[-1] == ':');
}

static lks_str next_metadata_text(const char **position)
{
    int32_t size;
    memcpy(&size, *position, sizeof size);
    lks_str text = {*position + sizeof size, (size_t)size};
    *position = text.data + text.size;
    return text;
}

static bool is_text(lks_str text, const char *word)
{
    return text.size == strlen(word) && memcmp(text.data, word, text.size) == 0;
}

static bool has_metadata(const struct ArrowSchema *schema, const char *name, const char *text)
{
    int32_t count = 0;
    if (schema->metadata)
        memcpy(&count, schema->metadata, sizeof count);
    for (const char *position = count ? schema->metadata + sizeof count : NULL; count > 0;
         count--) {
        lks_str key = next_metadata_text(&position), value = next_metadata_text(&position);
        if (is_text(key, name) && is_text(value, text))
            return true;
    }
    return false;
}

static void read_parameters(column *type, const struct ArrowSchema *schema)
{
    const char *format = schema->format;
    if (format[0] == 't') {
        char unit = format[2];
        type->stored.unit = unit == 'm'   ? LKS_MILLIS
                            : unit == 'u' ? LKS_MICROS
                            : unit == 'n' ? LKS_NANOS
                                          : LKS_SECONDS;
        /* A spreadsheet takes no zone. */
        type->stored.is_local =
            format[1] == 's' && (format[4] == '\0' || type->format == FORMAT_EXCEL);
    } else if (format[0] == 'd') {
        char *rest;
        type->stored.scale = (int)strtol(strchr(format, ',') + 1, &rest, 10);
        if (strcmp(rest, ",256") == 0)
            type->width = type->stored.byte_width = 32;
    } else if (format[0] == 'u') {
        type->is_variant = has_metadata(schema, "lakesift:variant", "");
    } else if (format[0] == 'w') {
        type->width = strtoul(format + 2, NULL, 10);
        type->is_fixed = true;
        if (type->width == sizeof(lks_uuid) &&
            has_metadata(schema, "ARROW:extension:name", "arrow.uuid")) {
            type->kind = KIND_WORD;
            type->stored.id = LKS_TYPE_UUID;
        }
    }
}

static lks_status read_type(column *type, const struct ArrowSchema *schema, lks_error *error)
{
    for (size_t index = 0; index < COUNT_OF(known_types) && !schema->dictionary; index++) {
        if (!matches_format(schema->format, known_types[index].format))
            continue;
        type->kind = known_types[index].kind;
        type->stored.id = known_types[index].id;
        type->width = known_types[index].width;
        read_parameters(type, schema);
        type->longest = lks_format_longest(&type->stored);
        return LKS_OK;
    }
    return FAIL(error, LKS_ERROR_UNSUPPORTED, "cannot print column \"%s\" of Arrow type \"%s\"",
                type->name, schema->format);
}

enum { SUFFIX_ROOM = 24 };

typedef struct json_key {
    const char *name;
    size_t place;
} json_key;

static int by_name(const void *a, const void *b)
{
    return strcmp(((const json_key *)a)->name, ((const json_key *)b)->name);
}

static int by_name_and_place(const void *a, const void *b)
{
    const json_key *left = a, *right = b;
    int order = by_name(a, b);
    return order ? order : (left->place > right->place) - (left->place < right->place);
}

/* A JSON reader keeps one value for a key. So a repeated `v` becomes `v_1`, or the next such name
 * that no sibling has. */
static lks_status number_repeated_keys(column *parent, lks_error *error)
{
    size_t count = parent->child_count, longest = 0;
    for (size_t index = 0; index < count; index++)
        longest = MAX(longest, strlen(parent->children[index].name));
    json_key *keys = malloc(count * sizeof *keys + longest + SUFFIX_ROOM);
    if (!keys)
        return FAIL_MEMORY(error);
    for (size_t index = 0; index < count; index++)
        keys[index] = (json_key){parent->children[index].name, index};
    qsort(keys, count, sizeof *keys, by_name_and_place);
    char *numbered = (char *)(keys + count);
    for (size_t index = 1; index < count; index++) {
        if (by_name(&keys[index - 1], &keys[index]) != 0)
            continue;
        size_t suffix = parent->children[keys[index - 1].place].key_suffix;
        do
            (void)snprintf(numbered, longest + SUFFIX_ROOM, "%s_%zu", keys[index].name, ++suffix);
        while (bsearch(&(json_key){.name = numbered}, keys, count, sizeof *keys, by_name));
        parent->children[keys[index].place].key_suffix = suffix;
    }
    free(keys);
    return LKS_OK;
}

static lks_status make_label(column *type, bool is_first, const char *view, lks_error *error)
{
    size_t name_size = strlen(type->name), view_size = view ? strlen(view) + 16 : 0;
    TRY(scratch_reserve(&type->label,
                        name_size * ESCAPE_GROWTH + ESCAPE_EXTRA + SUFFIX_ROOM + view_size, error));
    char *out = type->label.data;
    if (!is_first)
        *out++ = ',';
    if (type->format == FORMAT_JSONL) {
        if (is_first && view)
            out += snprintf(out, view_size, "\"view\":\"%s\",", view);
        out = escape_json_string(out, type->name, name_size);
        if (type->key_suffix) /* it goes before the closing quote */
            out += snprintf(out - 1, SUFFIX_ROOM, "_%zu\"", type->key_suffix) - 1;
        out = PUT_LITERAL(out, ":");
    }
    type->label_size = (size_t)(out - type->label.data);
    return LKS_OK;
}

static lks_status open_children(column *parent, const struct ArrowSchema *schema,
                                const print_options *options, lks_error *error)
{
    static const print_options nested = {.format = FORMAT_JSONL};
    if (schema->n_children == 0)
        return LKS_OK;
    parent->children = calloc((size_t)schema->n_children, sizeof *parent->children);
    if (!parent->children)
        return FAIL_MEMORY(error);
    parent->child_count = (size_t)schema->n_children;

    for (size_t index = 0; index < parent->child_count; index++) {
        const char *name = schema->children[index]->name;
        parent->children[index].name = name ? name : "";
    }
    if (options->format == FORMAT_JSONL)
        TRY(number_repeated_keys(parent, error));

    for (size_t index = 0; index < parent->child_count; index++) {
        const struct ArrowSchema *part = schema->children[index];
        column *child = &parent->children[index];
        child->format = options->format;
        TRY(read_type(child, part, error));
        TRY(make_label(child, index == 0, options->view, error));
        TRY(open_children(child, part, &nested, error));
    }
    return LKS_OK;
}

lks_status column_open(column *root, const struct ArrowSchema *schema, const print_options *options,
                       lks_error *error)
{
    *root = (column){.name = "", .kind = KIND_STRUCT, .format = options->format};
    return open_children(root, schema, options, error);
}

static void free_own_scratch(column *type)
{
    free(type->text.data);
    free(type->offsets.data);
    free(type->item_ends.data);
    type->text = type->offsets = type->item_ends = (scratch){0};
}

void column_free_scratch(column *tree)
{
    for (size_t index = 0; index < tree->child_count; index++)
        column_free_scratch(&tree->children[index]);
    free_own_scratch(tree);
}

void column_free(column *tree)
{
    for (size_t index = 0; index < tree->child_count; index++)
        column_free(&tree->children[index]);
    free(tree->children);
    free(tree->label.data);
    free_own_scratch(tree);
    *tree = (column){0};
}
