/* A split runs as a query on a table of its own, whose one snapshot is the blob's files. */
#include "column/value_text.h"
#include "column/wide.h"
#include "parquet/thrift.h"
#include "query/query.h"
#include "query/split_format.h"

#include <stdlib.h>
#include <xxhash.h>

typedef struct split_snapshot {
    snapshot base;
    arena memory;
    field schema;
    size_t partition_count;
    field_rules rules;
    file_list files;
} split_snapshot;

typedef struct split_reader {
    thrift in; /* its failure is the blob's */
    split_snapshot *state;
    uint64_t flags, disabled_stages, strings, now_micros;
    const char *time_zone, *uri, *path, *filter;
    text_list select, keep;
} split_reader;

static uint64_t read_number(split_reader *reader, uint64_t largest)
{
    uint64_t number = thrift_varint(&reader->in);
    if (number <= largest)
        return number;
    thrift_fail(&reader->in);
    return 0;
}

/* Of things that each take at least `size` bytes. */
static size_t read_count(split_reader *reader, size_t size)
{
    return read_number(reader, (size_t)(reader->in.end - reader->in.at) / size);
}

static lks_status read_text(split_reader *reader, const char **text, lks_error *error)
{
    lks_bytes bytes = thrift_binary(&reader->in, THRIFT_BINARY);
    if (memchr(bytes.data, '\0', bytes.size))
        thrift_fail(&reader->in);
    TRY_ALLOC(*text = arena_copy(&reader->state->memory, bytes.data, bytes.size), error);
    return LKS_OK;
}

static lks_status read_texts(split_reader *reader, text_list *texts, lks_error *error)
{
    texts->count = read_count(reader, 1);
    TRY_ALLOC(texts->items = ARENA_NEW(&reader->state->memory, const char *, texts->count), error);
    for (size_t i = 0; i < texts->count; i++)
        TRY(read_text(reader, &texts->items[i], error));
    return LKS_OK;
}

static bool type_makes_sense(const field *column)
{
    size_t children = column->child_count;
    switch (column->type) {
    case TYPE_STRUCT:
        return true;
    case TYPE_LIST:
        return children == 1;
    case TYPE_MAP:
        return children == 1 && column->children->type == TYPE_STRUCT &&
               column->children->child_count == 2;
    case TYPE_DECIMAL128:
    case TYPE_DECIMAL256:
        return children == 0 && column->precision > 0 && column->scale <= column->precision &&
               (column->type == TYPE_DECIMAL256 || column->precision <= MAX_DECIMAL128_DIGITS);
    case TYPE_FIXED_BINARY:
        return children == 0 && column->byte_width > 0;
    case TYPE_TIME32:
    case TYPE_TIME64:
        return children == 0 && (column->unit <= UNIT_MILLI) == (column->type == TYPE_TIME32);
    default:
        return children == 0;
    }
}

static lks_status read_value(split_reader *reader, const field *column, value *result,
                             lks_error *error)
{
    if (!read_number(reader, value_kind_of(column->type) != VALUE_NULL))
        return LKS_OK;
    lks_bytes text = thrift_binary(&reader->in, THRIFT_BINARY);
    lks_status status = value_parse(column, (lks_str){(const char *)text.data, text.size},
                                    &reader->state->memory, result, error);
    if (status != LKS_OK)
        thrift_fail(&reader->in);
    return status == LKS_ERROR_MEMORY ? status : LKS_OK;
}

static lks_status read_nested_value(split_reader *reader, const field *column, nested_value *result,
                                    lks_error *error)
{
    if (!type_is_nested(column->type)) {
        TRY(read_value(reader, column, &result->scalar, error));
        result->is_valid = result->scalar.kind != VALUE_NULL;
        return LKS_OK;
    }
    result->is_valid = read_number(reader, 1);
    result->count = result->is_valid ? read_count(reader, 1) : 0;
    bool is_struct = column->type == TYPE_STRUCT;
    if (result->is_valid && is_struct && result->count != column->child_count)
        thrift_fail(&reader->in);
    TRY_ALLOC(result->items = ARENA_NEW(&reader->state->memory, nested_value, result->count),
              error);
    for (size_t i = 0; i < result->count && !reader->in.failed; i++)
        TRY(read_nested_value(reader, &column->children[is_struct ? i : 0], &result->items[i],
                              error));
    return LKS_OK;
}

static lks_status read_rule(split_reader *reader, const field *column, lks_error *error)
{
    field_rules *rules = &reader->state->rules;
    text_list names = {0};
    TRY(read_texts(reader, &names, error));
    field_rule rule = {column->id, names.items, .name_count = names.count};
    TRY(read_nested_value(reader, column, &rule.initial, error));
    TRY_PUSH(&reader->state->memory, rules->items, rules->count, rule, error);
    return LKS_OK;
}

static lks_status read_field(split_reader *reader, size_t depth, field *column, lks_error *error)
{
    enum { SMALLEST_FIELD = 9 };
    TRY(read_text(reader, &column->name, error));
    column->type = (type_id)read_number(reader, TYPE_CONFLICT);
    uint64_t flags = read_number(reader, FIELD_FLAGS);
    column->nullable = flags & FIELD_NULLABLE;
    column->is_json = flags & FIELD_JSON;
    column->has_id = flags & FIELD_HAS_ID;
    column->in_some_files = flags & FIELD_IN_SOME_FILES;
    column->unit = (time_unit)read_number(reader, UNIT_NANO);
    column->precision = (int32_t)read_number(reader, MAX_DECIMAL256_DIGITS);
    column->scale = (int32_t)read_number(reader, MAX_DECIMAL256_DIGITS);
    column->byte_width = (int32_t)read_number(reader, INT32_MAX);
    column->id = (int32_t)read_number(reader, UINT32_MAX);
    if (flags & FIELD_HAS_TIMEZONE)
        TRY(read_text(reader, &column->timezone, error));
    if (flags & FIELD_HAS_STORED_NAME)
        TRY(read_text(reader, &column->stored_name, error));
    if (column->type == TYPE_CONFLICT)
        TRY(read_text(reader, &column->conflict, error));
    if (flags & FIELD_PARTITION) {
        column->origin = ORIGIN_PARTITION;
        column->partition_index = reader->state->partition_count++;
    }
    if (depth > MAX_SCHEMA_DEPTH ||
        (flags & FIELD_PARTITION && (depth != 1 || column->type >= TYPE_STRUCT)))
        thrift_fail(&reader->in);
    column->child_count = read_count(reader, SMALLEST_FIELD);
    column->children = ARENA_NEW(&reader->state->memory, field, column->child_count);
    TRY_ALLOC(column->children, error);
    for (size_t i = 0; i < column->child_count && !reader->in.failed; i++)
        TRY(read_field(reader, depth + 1, &column->children[i], error));
    if (!type_makes_sense(column))
        thrift_fail(&reader->in);
    return flags & FIELD_HAS_RULE && !reader->in.failed ? read_rule(reader, column, error) : LKS_OK;
}

static lks_status read_partition_values(split_reader *reader, scan_file *file, lks_error *error)
{
    split_snapshot *state = reader->state;
    value *values = ARENA_NEW(&state->memory, value, state->partition_count);
    TRY_ALLOC(file->partition_values = values, error);
    for (size_t i = 0; i < state->schema.child_count; i++) {
        const field *key = &state->schema.children[i];
        if (key->origin == ORIGIN_PARTITION)
            TRY(read_value(reader, key, &values[key->partition_index], error));
    }
    return LKS_OK;
}

static lks_status read_constants(split_reader *reader, scan_file *file, lks_error *error)
{
    size_t count = read_count(reader, 2);
    field_constants *constants = field_constants_new(count, &reader->state->memory);
    TRY_ALLOC(file->constants = constants, error);
    for (; constants->count < count && !reader->in.failed; constants->count++) {
        struct field_constant *item = &constants->items[constants->count];
        item->id = (int32_t)read_number(reader, UINT32_MAX);
        const field *column = field_find_by_id(&reader->state->schema, item->id);
        if (column)
            TRY(read_value(reader, column, &item->scalar, error));
        else
            thrift_fail(&reader->in);
    }
    return LKS_OK;
}

static lks_status read_rows(split_reader *reader, scan_file *file, lks_error *error)
{
    arena *memory = &reader->state->memory;
    row_ranges *rows = ARENA_NEW(memory, row_ranges, 1);
    TRY_ALLOC(file->only_rows = rows, error);
    uint64_t end = 0;
    for (size_t left = read_count(reader, 2); left > 0 && !reader->in.failed; left--) {
        uint64_t begin = end + read_number(reader, INT64_MAX - end);
        end = begin + read_number(reader, INT64_MAX - begin);
        if (begin < end)
            TRY(row_ranges_append(rows, begin, end, memory, error));
    }
    return LKS_OK;
}

static lks_status read_file(split_reader *reader, const char *previous, scan_file *file,
                            lks_error *error)
{
    enum { LONGEST_PATH = 1 << 15 };
    const char *rest;
    int common = (int)read_number(reader, MIN(strlen(previous), LONGEST_PATH));
    TRY(read_text(reader, &rest, error));
    TRY_ALLOC(file->path = arena_format(&reader->state->memory, "%.*s%s", common, previous, rest),
              error);
    file->size = read_number(reader, INT64_MAX);
    TRY(read_text(reader, &file->version, error));
    if (strlen(file->version) >= LKS_TOKEN_SIZE)
        thrift_fail(&reader->in);
    if (!*file->version)
        file->version = NULL;
    file->row_count = (int64_t)read_number(reader, INT64_MAX) - 1;
    TRY(read_partition_values(reader, file, error));
    if (reader->flags & SPLIT_HAS_RULES)
        TRY(read_constants(reader, file, error));
    return read_rows(reader, file, error);
}

static lks_status read_body(split_reader *reader, lks_error *error)
{
    split_snapshot *state = reader->state;
    reader->flags = read_number(reader, SPLIT_FLAGS);
    reader->disabled_stages = read_number(reader, STAGE_BIT(LKS_STAGE_COUNT) - 1);
    reader->strings = read_number(reader, LKS_STRINGS_DICTIONARY);
    uint64_t version_plus_one = read_number(reader, UINT64_MAX);
    state->base.has_version = version_plus_one != 0;
    state->base.version = (int64_t)(version_plus_one - 1);
    reader->now_micros = read_number(reader, INT64_MAX);
    TRY(read_text(reader, &reader->time_zone, error));
    TRY(read_text(reader, &reader->uri, error));
    TRY(read_text(reader, &reader->path, error));
    TRY(read_text(reader, &reader->filter, error));
    TRY(read_texts(reader, &reader->select, error));
    TRY(read_texts(reader, &reader->keep, error));
    TRY(read_field(reader, 0, &state->schema, error));
    state->rules.maps_names = reader->flags & SPLIT_MAPS_NAMES;
    field_rules_sort(&state->rules);
    for (const char *previous = ""; reader->in.at < reader->in.end;) {
        scan_file file = {0};
        TRY(read_file(reader, previous, &file, error));
        TRY_PUSH(&state->memory, state->files.items, state->files.count, file, error);
        previous = file.path;
    }
    if (reader->in.failed || state->schema.type != TYPE_STRUCT)
        return FAIL_CORRUPT(error, "the split is malformed");
    return LKS_OK;
}

static lks_status read_blob(split_reader *reader, lks_bytes blob, lks_error *error)
{
    if (!blob.data || blob.size < SPLIT_HEADER_SIZE + SPLIT_CHECKSUM_SIZE ||
        memcmp(blob.data, SPLIT_MAGIC, strlen(SPLIT_MAGIC)) != 0)
        return FAIL_CORRUPT(error, "these bytes are not a split");
    uint32_t version = load_u32(blob.data + strlen(SPLIT_MAGIC));
    if (version != SPLIT_VERSION)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "the split has format version %u, but this lakesift reads version %d; run the "
                    "same release everywhere",
                    version, SPLIT_VERSION);
    size_t size = blob.size - SPLIT_CHECKSUM_SIZE;
    if (XXH3_64bits(blob.data, size) != load_u64(blob.data + size))
        return FAIL_CORRUPT(error, "the split is damaged or cut short");
    reader->in = thrift_over((lks_bytes){blob.data + SPLIT_HEADER_SIZE, size - SPLIT_HEADER_SIZE});
    return read_body(reader, error);
}

static lks_status choose_files(snapshot *self, const file_choice *choice, arena *memory,
                               file_list *files, lks_error *error)
{
    const file_list *all = &CONTAINER_OF(self, split_snapshot, base)->files;
    *files = (file_list){ARENA_NEW(memory, scan_file, all->count), all->count};
    TRY_ALLOC(files->items, error);
    for (size_t i = 0; i < all->count; i++)
        files->items[i] = all->items[i];
    monitor_add(choice->watch, &(lks_stats){.total.files = all->count});
    return LKS_OK;
}

static lks_status stay(snapshot *self, monitor *watch, snapshot **result, lks_error *error)
{
    (void)watch;
    (void)error;
    shared_retain(&self->head);
    *result = self;
    return LKS_OK;
}

static void destroy_snapshot(shared *head)
{
    split_snapshot *state = CONTAINER_OF(head, split_snapshot, base.head);
    arena_free(&state->memory);
    free(state);
}

static lks_status open_snapshot(lks_table *table, void *argument, monitor *watch, snapshot **result,
                                lks_error *error)
{
    static const snapshot_operations operations = {.choose_files = choose_files, .refresh = stay};
    const split_reader *reader = argument;
    snapshot *base = &reader->state->base;
    base->operations = &operations;
    base->source = table->source;
    base->source.matching = reader->flags & SPLIT_MATCHES_BY_ID ? MATCH_BY_ID : MATCH_BY_NAME;
    base->source.rules = &reader->state->rules;
    base->schema = &reader->state->schema;
    base->schema_is_complete = true;
    return stay(base, watch, result, error);
}

static lks_status open_table(split_reader *reader, const lks_table_options *given,
                             lks_table **table, lks_error *error)
{
    lks_table_options options = {.context = given->context,
                                 .store = given->store,
                                 .storage_options = given->storage_options,
                                 .storage_option_count = given->storage_option_count,
                                 .ignore_case = reader->flags & SPLIT_IGNORES_CASE,
                                 .time_zone = reader->time_zone};
    if (reader->flags & SPLIT_NEEDS_STORE && !options.store)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "the split's files are in memory or in a store of the caller's own, which must "
                    "be given in the options");
    return table_open_with(table, options.store ? reader->path : reader->uri, &options,
                           open_snapshot, reader, error);
}

static lks_status build_query(const split_reader *reader, const text_list *columns,
                              lks_query *query, lks_error *error)
{
    const text_list *keep = columns ? columns : &reader->keep;
    TRY_ALLOC(query, error);
    lks_query_where_text(query, reader->filter);
    for (size_t i = 0; i < reader->select.count; i++)
        lks_query_select(query, reader->select.items[i]);
    for (size_t i = 0; i < keep->count; i++)
        query_add_text(query, &query->spec.keep, keep->items[i], "a split's column list");
    query->spec.keeps_some = columns || reader->flags & SPLIT_KEEPS_SOME;
    /* The row ranges already hold what indexes said, and looking for them would list a folder. */
    query->spec.disabled_stages =
        (unsigned)reader->disabled_stages | STAGE_BIT(LKS_STAGE_VALUE_INDEX);
    query->spec.clock.now_micros = (int64_t)reader->now_micros;
    query->spec.strings = (lks_string_layout)reader->strings;
    return query->failure.status == LKS_OK ? LKS_OK : error_copy(error, &query->failure);
}

lks_status lks_split_open(lks_query **query, lks_bytes blob, const char *const *columns,
                          size_t column_count, const lks_table_options *options, lks_error *error)
{
    TRY_GIVEN(query, error);
    *query = NULL;
    TRY(CHECK_RESERVED(lks_table_options, options, error));
    split_reader reader = {.state = calloc(1, sizeof(split_snapshot))};
    TRY_ALLOC(reader.state, error);
    shared_init(&reader.state->base.head, destroy_snapshot);
    const text_list keep = {(const char **)columns, column_count};
    lks_table *table = NULL;
    lks_status status = read_blob(&reader, blob, error);
    if (status == LKS_OK)
        status = open_table(&reader, options ? options : &(lks_table_options){0}, &table, error);
    if (status == LKS_OK) {
        *query = lks_query_new(table);
        lks_table_close(table);
        status = build_query(&reader, columns ? &keep : NULL, *query, error);
    }
    shared_release(&reader.state->base.head);
    if (status != LKS_OK) {
        lks_query_free(*query);
        *query = NULL;
    }
    return status;
}
