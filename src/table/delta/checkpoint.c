#include "table/delta/checkpoint.h"

#include "column/json_rows.h"
#include "table/delta/deletion_vector.h"
#include "table/delta/partition_values.h"

#include <stdio.h>

#define SMALL_CHECKPOINT (2 * MIB)

#define LEAF(label, kind)                                 \
    {                                                     \
        .name = (label), .type = (kind), .nullable = true \
    }
#define GROUP(label, kind, members)                                                        \
    {                                                                                      \
        .name = (label), .type = (kind), .nullable = true, .children = (field *)(members), \
        .child_count = COUNT_OF(members)                                                   \
    }

/* The part of a checkpoint's schema that opening a table needs. */
static const field PAIR[] = {{.name = "key", .type = TYPE_STRING}, LEAF("value", TYPE_STRING)};
static const field ENTRY[] = {
    {.name = "key_value", .type = TYPE_STRUCT, .children = (field *)PAIR, .child_count = 2}};
static const field WORD[] = {LEAF("element", TYPE_STRING)};
static const field DESCRIPTOR[] = {
    LEAF("storageType", TYPE_STRING), LEAF("pathOrInlineDv", TYPE_STRING),
    LEAF("offset", TYPE_INT64), LEAF("sizeInBytes", TYPE_INT64), LEAF("cardinality", TYPE_INT64)};
static const field FORMAT[] = {LEAF("provider", TYPE_STRING)};
static const field METADATA[] = {
    LEAF("schemaString", TYPE_STRING),       LEAF("id", TYPE_STRING),
    LEAF("createdTime", TYPE_INT64),         GROUP("partitionColumns", TYPE_LIST, WORD),
    GROUP("configuration", TYPE_MAP, ENTRY), GROUP("format", TYPE_STRUCT, FORMAT)};
static const field PROTOCOL[] = {LEAF("minReaderVersion", TYPE_INT64),
                                 GROUP("readerFeatures", TYPE_LIST, WORD)};
static const field SIDECAR[] = {LEAF("path", TYPE_STRING), LEAF("sizeInBytes", TYPE_INT64)};

enum { ADD_PATH, ADD_PARTITION, ADD_SIZE, ADD_DELETIONS };
static const field ADD[] = {LEAF("path", TYPE_STRING), GROUP("partitionValues", TYPE_MAP, ENTRY),
                            LEAF("size", TYPE_INT64),
                            GROUP("deletionVector", TYPE_STRUCT, DESCRIPTOR)};

enum { COLUMN_PART, COLUMN_ADD, FIRST_RARE_COLUMN };
static const field COLUMNS[] = {{.name = "part", .type = TYPE_UINT32, .origin = ORIGIN_FILE_INDEX},
                                GROUP("add", TYPE_STRUCT, ADD),
                                GROUP("metaData", TYPE_STRUCT, METADATA),
                                GROUP("protocol", TYPE_STRUCT, PROTOCOL),
                                GROUP("sidecar", TYPE_STRUCT, SIDECAR)};

typedef struct checkpoint_reader {
    action_reader *reader;
    log_actions *actions;
    file_set *files;
    arena scratch;
    uint64_t part, row; /* of the next batch */
    size_t first_part;  /* of the present scan */
} checkpoint_reader;

static lks_str string_at(const vector *values, size_t row)
{
    lks_bytes bytes = vector_bytes_at(values, row);
    return (lks_str){(const char *)bytes.data, bytes.size};
}

static lks_status read_partition(text_builder *text, const vector *map, size_t row,
                                 lks_error *error)
{
    const vector *pair = map->children->children;
    const int32_t *offsets = vector_offsets(map);
    text->size = 0;
    for (size_t i = (size_t)offsets[row]; i < (size_t)offsets[row + 1]; i++)
        partition_text_add(text, string_at(&pair[0], i), string_at(&pair[1], i));
    return text->failed ? FAIL_MEMORY(error) : LKS_OK;
}

static lks_status add_file(checkpoint_reader *self, const vector *add, size_t row, lks_error *error)
{
    const lks_table *table = self->reader->table;
    arena *memory = &self->files->memory;
    listed_file file = {.part = self->part, .row = self->row + row};
    TRY(listed_file_set_path(&file, self->reader, string_at(&add[ADD_PATH], row), memory, error));
    int64_t size = ((const int64_t *)add[ADD_SIZE].values.data)[row];
    file.size = (uint64_t)MAX(size, 0);
    if (string_at(add[ADD_DELETIONS].children, row).size > 0) {
        const json *descriptor = NULL;
        arena_reset(&self->scratch);
        TRY(json_from_row(&add[ADD_DELETIONS], row, &self->scratch, &descriptor, error));
        TRY(deletion_vector_parse(descriptor, table, memory, &file.deleted, error));
    }
    text_builder *partition = &self->reader->partition;
    TRY(read_partition(partition, &add[ADD_PARTITION], row, error));
    return file_set_add(self->files, file, (lks_str){partition->data, partition->size}, error);
}

/* Some writers fill an absent struct with nulls, so its first member must be there too. */
static bool has_action(const vector *column, size_t row)
{
    return vector_is_valid(column, row) && vector_is_valid(column->children, row);
}

static lks_status add_rare_actions(checkpoint_reader *self, const vector *column, lks_error *error)
{
    lks_str kind = {column->field->name, strlen(column->field->name)};
    for (size_t row = 0; row < column->length && column->null_count < column->length; row++) {
        if (!has_action(column, row))
            continue;
        const json *action = NULL;
        arena_reset(&self->scratch);
        TRY(json_from_row(column, row, &self->scratch, &action, error));
        TRY(actions_add(self->reader, kind, action, self->actions, error));
    }
    return LKS_OK;
}

static lks_status add_batch(checkpoint_reader *self, const batch *rows, lks_error *error)
{
    const vector *add = &rows->columns[COLUMN_ADD];
    for (size_t row = 0; row < rows->row_count; row++) {
        if (has_action(add, row) ||
            (vector_is_valid(add, row) && vector_is_valid(&add->children[ADD_SIZE], row)))
            TRY(add_file(self, add->children, row, error));
    }
    for (size_t i = FIRST_RARE_COLUMN; i < rows->column_count; i++)
        TRY(add_rare_actions(self, &rows->columns[i], error));
    self->row += rows->row_count;
    return file_set_charge(self->files, error);
}

static lks_status take_batch(void *argument, batch *rows, lks_error *error)
{
    checkpoint_reader *self = argument;
    uint64_t part = self->first_part + (uint64_t)vector_get(&rows->columns[COLUMN_PART], 0).integer;
    self->row = part == self->part ? self->row : 0;
    self->part = part;
    return store_blame(self->files->source.store, self->files->parts[part].path,
                       add_batch(self, rows, error), error);
}

/* One request puts a small remote file in the store's cache, where the scans then find its footer,
 * its columns and later its statistics. Any failure is left for them to meet. */
static void fetch_ahead(const file_source *source, const scan_file *part, monitor *watch)
{
    if (!source->store->costs.has_latency || part->size == 0 || part->size > SMALL_CHECKPOINT)
        return;
    lks_object_info known = {.size = part->size};
    (void)snprintf(known.version, sizeof known.version, "%s", part->version ? part->version : "");
    buffer bytes = {0};
    (void)store_read_all(source->store, part->path, &known, source->context->memory, &bytes,
                         &(size_t){0}, watch, NULL);
    buffer_free(&bytes);
}

/* Reads the first `column_count` of COLUMNS from the set's parts in [first, end). */
static lks_status read_parts(checkpoint_reader *self, size_t first, size_t end, size_t column_count,
                             lks_error *error)
{
    if (first == end)
        return LKS_OK;
    if (end - first == 1)
        fetch_ahead(&self->files->source, &self->files->parts[first], self->reader->watch);
    const field *paths[COUNT_OF(COLUMNS)];
    column_ref references[COUNT_OF(COLUMNS)];
    scan_output outputs[COUNT_OF(COLUMNS)];
    for (size_t i = 0; i < column_count; i++) {
        paths[i] = &COLUMNS[i];
        references[i] = (column_ref){&paths[i], 1};
        outputs[i] = (scan_output){.slot = i};
    }
    scan_request request = {.source = self->files->source,
                            .files = self->files->parts + first,
                            .file_count = end - first,
                            .columns = &(column_set){references, .count = column_count},
                            .outputs = outputs,
                            .output_count = column_count,
                            .limit = NO_LIMIT,
                            .watch = self->reader->watch};
    self->first_part = first;
    return scan_in_order(&request, take_batch, self, error);
}

static lks_status add_part(file_set *files, scan_file part, lks_error *error)
{
    const char *version = part.version;
    part.path = arena_string(&files->memory, part.path);
    part.version = version ? arena_string(&files->memory, version) : NULL;
    if (!part.path || (version && !part.version))
        return FAIL_MEMORY(error);
    TRY_PUSH(&files->memory, files->parts, files->part_count, part, error);
    return LKS_OK;
}

/* A checkpoint's `remove` actions are tombstones for vacuuming, and hide nothing. */
static void drop_removes(log_actions *actions)
{
    actions->last = NULL;
    for (file_action **link = &actions->first; *link;) {
        if ((*link)->is_add) {
            actions->last = *link;
            link = &(*link)->next;
        } else {
            *link = (*link)->next;
        }
    }
}

static lks_status read_all(checkpoint_reader *self, log_files parts, lks_error *error)
{
    file_set *files = self->files;
    for (const log_file *part = parts.items; part < parts.items + parts.count; part++) {
        scan_file file = {.path = part->path,
                          .size = part->info.size,
                          .version = part->info.version[0] ? part->info.version : NULL,
                          .row_count = COUNT_UNKNOWN};
        TRY(part->is_json ? actions_read_file(self->reader, part, self->actions, error)
                          : add_part(files, file, error));
    }
    drop_removes(self->actions);
    size_t first_sidecar = files->part_count;
    TRY(read_parts(self, 0, first_sidecar, COUNT_OF(COLUMNS), error));
    for (size_t i = 0; i < self->actions->sidecar_count; i++)
        TRY(add_part(files, self->actions->sidecars[i], error));
    return read_parts(self, first_sidecar, files->part_count, FIRST_RARE_COLUMN, error);
}

lks_status checkpoint_read(action_reader *reader, log_files parts, file_set **files,
                           log_actions *actions, lks_error *error)
{
    TRY(file_set_new(files, &reader->table->source, error));
    (*files)->read_statistics = checkpoint_read_statistics;
    checkpoint_reader self = {.reader = reader, .actions = actions, .files = *files};
    lks_status status = read_all(&self, parts, error);
    arena_free(&self.scratch);
    return status;
}
