#include "writer/folder_names.h"

#include "store/local.h"
#include "table/partition.h"
#include "text/utf8.h"
#include "writer/state.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    LONGEST_LOCAL_NAME = 255,
    LONGEST_LOCAL_PATH = 4095,
    LONGEST_CLOUD_PATH = 1024,
    FILE_NAME_ROOM = 80,
    ESCAPED_SIZE = 3,       /* of a byte, at most */
    LONGEST_FIXED_TEXT = 96 /* of a value that is not bytes, escapes included */
};

/* In bytes. A store of the caller's own has no limits that we know. */
typedef struct name_limits {
    size_t name; /* of one folder */
    size_t path; /* of all the folders of a partition */
    bool refuses_empty;
} name_limits;

static name_limits limits_of(const committer *destination)
{
    const write_target *place = &destination->target;
    bool is_local = store_is_local(place->store);
    if (!is_local && !*place->store->label)
        return (name_limits){SIZE_MAX, SIZE_MAX, destination->has_log};
    size_t path = is_local ? LONGEST_LOCAL_PATH : LONGEST_CLOUD_PATH;
    path -= MIN(path, strlen(place->path) + FILE_NAME_ROOM);
    return (name_limits){is_local ? MIN(LONGEST_LOCAL_NAME, path) : path, path,
                         destination->has_log};
}

lks_status folder_name_of_row(text_builder *folder, const batch *keys, size_t row, lks_error *error)
{
    folder->size = 0;
    for (size_t i = 0; i < keys->column_count; i++) {
        text_add_string(folder, i > 0 ? "/" : "");
        value key = vector_get(&keys->columns[i], row);
        partition_add_folder_name(folder, keys->columns[i].field, &key);
    }
    return folder->failed ? FAIL_MEMORY(error) : LKS_OK;
}

static lks_status check_reads_back(lks_str text, const field *key, const value *wanted,
                                   arena *memory, lks_error *error)
{
    partition_name name;
    value found = {.kind = VALUE_NULL};
    TRY(partition_name_split(text, memory, &name, error));
    if (name.key && name.text.data)
        TRY(partition_value_parse(name.text, key, memory, &found, error));
    if (!name.key || found.kind != wanted->kind ||
        (found.kind != VALUE_NULL && value_compare(&found, wanted) != 0))
        return FAIL(error, LKS_ERROR_SCHEMA, "the folder %s would not read back as its value",
                    text.data);
    return LKS_OK;
}

static lks_status fail_too_long(const text_builder *name, size_t room, lks_error *error)
{
    enum { SHOWN_SIZE = 80 };
    size_t shown =
        utf8_valid_prefix((lks_bytes){(const uint8_t *)name->data, MIN(name->size, SHOWN_SIZE)});
    return FAIL(error, LKS_ERROR_SCHEMA,
                "the folder %.*s%s would have a name of %zu bytes, where the store has room for "
                "%zu; shorten the value, or partition by another column",
                (int)shown, name->data, shown < name->size ? "..." : "", name->size, room);
}

/* Takes the folder's name out of the room that is `left`. */
static lks_status check_value(const vector *column, size_t row, name_limits *left, lks_error *error)
{
    text_builder name = {0};
    arena memory = {0};
    value key = vector_get(column, row);
    if (left->refuses_empty && key.kind == VALUE_BYTES && key.bytes.size == 0)
        return FAIL(error, LKS_ERROR_SCHEMA,
                    "cannot partition by \"%s\": Delta reads an empty value as null; make it null, "
                    "or give it other text",
                    column->field->name);
    partition_add_folder_name(&name, column->field, &key);
    size_t room = MIN(left->name, left->path);
    lks_status status = name.failed        ? FAIL_MEMORY(error)
                        : name.size > room ? fail_too_long(&name, room, error)
                                           : check_reads_back((lks_str){name.data, name.size},
                                                              column->field, &key, &memory, error);
    left->path -= MIN(left->path, name.size + 1);
    text_free(&name);
    arena_free(&memory);
    return error_prefix(error, status, "cannot partition by \"%s\"", column->field->name);
}

lks_status folder_check_row(const lks_writer *writer, const batch *keys, size_t row,
                            lks_error *error)
{
    name_limits left = limits_of(writer->destination);
    for (size_t i = 0; i < keys->column_count; i++)
        TRY(check_value(&keys->columns[i], row, &left, error));
    return LKS_OK;
}

bool writer_is_partitioned_by(const lks_writer *writer, size_t column)
{
    return writer->given.children[column].origin == ORIGIN_PARTITION;
}

/* A row surely fits if none of its strings is this long. With 0, every row must be looked at. */
static size_t size_needing_check(const lks_writer *writer)
{
    name_limits limits = limits_of(writer->destination);
    size_t room = MIN(limits.name, limits.path / writer->written.key_count), result = SIZE_MAX;
    for (size_t i = 0; i < writer->written.key_count; i++) {
        const field *key = &writer->schema.children[writer->key_columns[i]];
        size_t around = ESCAPED_SIZE * strlen(key->name) + strlen("=/");
        if (around + MAX(LONGEST_FIXED_TEXT, ESCAPED_SIZE * field_width(key)) > room)
            return 0;
        result = MIN(result, (room - around) / ESCAPED_SIZE);
    }
    return result;
}

/* With `minds_empty`, a string of no bytes counts as the longest of all. */
static size_t longest_string(const vector *column, size_t first, size_t end, bool minds_empty)
{
    const int32_t *offsets = vector_offsets(column);
    int32_t longest = 0, shortest = INT32_MAX;
    for (size_t row = first; row < end; row++) {
        longest = MAX(longest, offsets[row + 1] - offsets[row]);
        shortest = MIN(shortest, offsets[row + 1] - offsets[row]);
    }
    return minds_empty && shortest == 0 ? SIZE_MAX : (size_t)longest;
}

/* Booleans, integers, strings and binary always read back. Dates, decimals and the like may not. */
static lks_status check_values_read_back(folder_checker *checker, const vector *column,
                                         size_t first, size_t end, lks_error *error)
{
    type_id type = column->field->type;
    if (type == TYPE_BOOL || (type >= TYPE_INT8 && type <= TYPE_UINT64))
        return LKS_OK;
    size_t width = field_width(column->field);
    for (size_t row = first; row < end; row++) {
        uint64_t seed = (uintptr_t)column->field;
        uint64_t hash = XXH3_64bits_withSeed(column->values.data + row * width, width, seed) | 1;
        uint64_t *slot = &checker->passed[(hash >> 1) % COUNT_OF(checker->passed)];
        if (*slot == hash || !vector_is_valid(column, row))
            continue;
        TRY(check_value(column, row, &(name_limits){SIZE_MAX, SIZE_MAX, false}, error));
        *slot = hash;
    }
    return LKS_OK;
}

static lks_status check_each_row(const lks_writer *writer, const batch *rows, size_t first,
                                 size_t end, lks_error *error)
{
    for (size_t row = first; row < end; row++) {
        name_limits left = limits_of(writer->destination);
        for (size_t i = 0; i < writer->written.key_count; i++) {
            const vector *column = &rows->columns[writer->key_columns[i]];
            if (row < column->length)
                TRY(check_value(column, row, &left, error));
        }
    }
    return LKS_OK;
}

lks_status folder_check_rows(folder_checker *checker, const lks_writer *writer, const batch *rows,
                             size_t first, size_t count, lks_error *error)
{
    if (writer->written.key_count == 0)
        return LKS_OK;
    if (!checker->has_started)
        checker->size_needing_check = size_needing_check(writer);
    checker->has_started = true;
    size_t longest = 0;
    for (size_t i = 0; i < writer->written.key_count; i++) {
        const vector *column = &rows->columns[writer->key_columns[i]];
        size_t end = MIN(first + count, column->length);
        if (type_is_variable(column->field->type))
            longest =
                MAX(longest, longest_string(column, first, end, writer->destination->has_log));
        else
            TRY(check_values_read_back(checker, column, first, end, error));
    }
    return longest < checker->size_needing_check
               ? LKS_OK
               : check_each_row(writer, rows, first, first + count, error);
}
