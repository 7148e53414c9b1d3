#include "table/iceberg/entry_reader.h"

#include "column/value_text.h"
#include "table/iceberg/values.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

/* The specification's field ids. A metric is a list of keys and values, and each key's id is one
 * below its value's. */
enum {
    STATUS = 0,
    SEQUENCE = 3,
    PATH = 100,
    FORMAT = 101,
    PARTITION = 102,
    ROW_COUNT = 103,
    FILE_SIZE = 104,
    COLUMN_SIZES = 108,
    VALUE_COUNTS = 109,
    NULL_COUNTS = 110,
    VALUE_COUNT = 120,
    NULL_COUNT = 122,
    LOWER_BOUNDS = 125,
    LOWER_BOUND = 127,
    UPPER_BOUNDS = 128,
    UPPER_BOUND = 130,
    KEY_METADATA = 131,
    CONTENT = 134,
    EQUALITY_IDS = 135,
    NAN_COUNTS = 137,
    NAN_COUNT = 139,
    TARGET = 143,
    CONTENT_OFFSET = 144,
    CONTENT_SIZE = 145
};
enum { STATUS_EXISTING, STATUS_ADDED, STATUS_DELETED };
enum { ABSENT = -1 };

typedef struct column_metrics {
    value lower, upper;
    int64_t value_count, null_count, nan_count;
} column_metrics;

/* What the present record has said so far. */
typedef struct record {
    int64_t status, sequence, content, row_count, size, offset, content_size;
    value path, format, target, key_metadata;
    int32_t *equality_ids;
    size_t equality_count;
    int32_t key_id; /* of the last key of a metric */
    size_t key_item, column;
} record;

typedef struct reader {
    const manifest_ref *ref;
    const column_set *columns;
    manifest *list;
    field by_id; /* the columns, for `ids` */
    child_index ids;
    uint64_t id_bits; /* of their ids modulo 64, which rules out most keys at once */
    arena memory, scratch;
    text_builder key;

    record now;
    column_metrics *metrics; /* by column */
    value *partition;        /* by field of the spec */
} reader;

static void start_record(reader *self)
{
    arena_reset(&self->scratch);
    self->now =
        (record){ABSENT, ABSENT, CONTENT_DATA, ABSENT, ABSENT, ABSENT, .content_size = ABSENT};
    for (size_t i = 0; i < self->columns->count; i++)
        self->metrics[i] =
            (column_metrics){.value_count = ABSENT, .null_count = ABSENT, .nan_count = ABSENT};
    for (size_t i = 0; i < self->ref->spec->count; i++)
        self->partition[i].kind = VALUE_NULL;
}

static lks_status take_number(const value *scalar, int64_t *number, lks_error *error)
{
    if (scalar->kind != VALUE_INTEGER)
        return FAIL(error, LKS_ERROR_CORRUPT, "a field that must be a number is not");
    *number = (int64_t)scalar->integer;
    return LKS_OK;
}

static lks_status take_bytes(reader *self, const value *scalar, value *kept, lks_error *error)
{
    if (scalar->kind != VALUE_BYTES)
        return FAIL(error, LKS_ERROR_CORRUPT, "a field that must be text or bytes is not");
    *kept = *scalar;
    return value_keep(kept, &self->scratch, error);
}

static lks_status take_partition_value(reader *self, const record_field *owner, const value *stored,
                                       lks_error *error)
{
    const partition_spec *spec = self->ref->spec;
    size_t place = 0;
    while (place < spec->count && spec->fields[place].id != owner->id)
        place++;
    if (place == spec->count || spec->fields[place].kind == TRANSFORM_VOID)
        return LKS_OK;
    const partition_field *key = &spec->fields[place];
    value *kept = &self->partition[place];
    *kept = key->source ? value_from_avro(&key->type, stored, owner->is_int32) : *stored;
    /* Some writers give a UUID as its text. */
    if (kept->kind == VALUE_NULL && key->type.type == TYPE_UUID && stored->kind == VALUE_BYTES)
        return value_parse(&key->type,
                           (lks_str){(const char *)stored->bytes.data, stored->bytes.size},
                           &self->scratch, kept, error);
    if (kept->kind == VALUE_NULL)
        return FAIL(error, LKS_ERROR_CORRUPT, "a partition value of \"%s\" is not a %s",
                    key->source->name, field_type_name(&key->type).text);
    return value_keep(kept, &self->scratch, error);
}

static void take_key(reader *self, int32_t id, size_t item, const value *key)
{
    self->now.key_id = id;
    self->now.key_item = item;
    self->now.column = NO_CHILD;
    if (key->kind == VALUE_INTEGER && self->id_bits >> (key->integer & 63) & 1)
        self->now.column =
            child_index_first(&self->ids, (child_search){.id = (int32_t)key->integer});
}

static lks_status take_metric(reader *self, int32_t id, size_t item, const value *scalar,
                              lks_error *error)
{
    const record *now = &self->now;
    if (now->column == NO_CHILD || now->key_id != id - 1 || now->key_item != item)
        return LKS_OK;
    column_metrics *own = &self->metrics[now->column];
    if (id == LOWER_BOUND || id == UPPER_BOUND)
        return take_bytes(self, scalar, id == LOWER_BOUND ? &own->lower : &own->upper, error);
    return take_number(scalar,
                       id == VALUE_COUNT  ? &own->value_count
                       : id == NULL_COUNT ? &own->null_count
                                          : &own->nan_count,
                       error);
}

static lks_status take_equality_id(reader *self, const value *scalar, lks_error *error)
{
    int64_t id = 0;
    TRY(take_number(scalar, &id, error));
    TRY_PUSH(&self->list->memory, self->now.equality_ids, self->now.equality_count,
             id == (int32_t)id ? (int32_t)id : NO_FIELD_ID, error);
    return LKS_OK;
}

static lks_status on_value(void *argument, const record_field *owner, size_t item,
                           const value *scalar, lks_error *error)
{
    reader *self = argument;
    record *now = &self->now;
    if (owner->parent_id == PARTITION)
        return take_partition_value(self, owner, scalar, error);
    switch (owner->id) {
    case VALUE_COUNT - 1:
    case NULL_COUNT - 1:
    case NAN_COUNT - 1:
    case LOWER_BOUND - 1:
    case UPPER_BOUND - 1:
        take_key(self, owner->id, item, scalar);
        return LKS_OK;
    case VALUE_COUNT:
    case NULL_COUNT:
    case NAN_COUNT:
    case LOWER_BOUND:
    case UPPER_BOUND:
        return take_metric(self, owner->id, item, scalar, error);
    case STATUS:
        return take_number(scalar, &now->status, error);
    case SEQUENCE:
        return take_number(scalar, &now->sequence, error);
    case CONTENT:
        return take_number(scalar, &now->content, error);
    case ROW_COUNT:
        return take_number(scalar, &now->row_count, error);
    case FILE_SIZE:
        return take_number(scalar, &now->size, error);
    case CONTENT_OFFSET:
        return take_number(scalar, &now->offset, error);
    case CONTENT_SIZE:
        return take_number(scalar, &now->content_size, error);
    case PATH:
        return take_bytes(self, scalar, &now->path, error);
    case FORMAT:
        return take_bytes(self, scalar, &now->format, error);
    case TARGET:
        return take_bytes(self, scalar, &now->target, error);
    case KEY_METADATA:
        return take_bytes(self, scalar, &now->key_metadata, error);
    case EQUALITY_IDS:
        return take_equality_id(self, scalar, error);
    default:
        return LKS_OK;
    }
}

static lks_str text_of(const value *scalar)
{
    return (lks_str){(const char *)scalar->bytes.data, scalar->bytes.size};
}

static bool has_format(const record *now, const char *name)
{
    return now->format.bytes.size == strlen(name) &&
           strncasecmp(text_of(&now->format).data, name, strlen(name)) == 0;
}

static lks_status find_obstacle(reader *self, manifest_entry *entry, lks_error *error)
{
    const record *now = &self->now;
    if (now->key_metadata.bytes.size > 0)
        entry->obstacle = "it is encrypted, and lakesift lacks Iceberg's encryption";
    else if (entry->content != CONTENT_VECTOR && !has_format(now, "parquet"))
        TRY_ALLOC(entry->obstacle = arena_format(
                      &self->list->memory, "its format is %.*s, and lakesift reads only Parquet",
                      STR_SHOWN(text_of(&now->format))),
                  error);
    return LKS_OK;
}

/* Bounds that are cut short may be equal too, and are then no file's path. */
static bool names_one_file(const column_metrics *paths)
{
    size_t size = paths->lower.bytes.size, ending = strlen(".parquet");
    return size > ending && bytes_equal(paths->lower.bytes, paths->upper.bytes) &&
           memcmp(paths->lower.bytes.data + size - ending, ".parquet", ending) == 0;
}

static lks_status keep_delete_details(reader *self, manifest_entry *entry, lks_error *error)
{
    const record *now = &self->now;
    const column_metrics *paths = self->metrics;
    delete_details *details = ARENA_NEW(&self->list->memory, delete_details, 1);
    TRY_ALLOC(entry->deletes = details, error);
    *details = (delete_details){NULL, now->offset, now->content_size, now->equality_ids,
                                now->equality_count};
    if (entry->content == CONTENT_EQUALITY)
        return now->equality_count > 0
                   ? LKS_OK
                   : FAIL(error, LKS_ERROR_CORRUPT, "an equality delete file names no columns");
    if (has_format(now, "puffin")) {
        entry->content = CONTENT_VECTOR;
        if (now->target.kind == VALUE_NULL || now->offset < 0 || now->content_size < 0)
            return FAIL(error, LKS_ERROR_CORRUPT, "a deletion vector has no data file or no place");
    }
    const value *target =
        now->target.kind == VALUE_NULL && names_one_file(paths) ? &paths->lower : &now->target;
    return target->kind == VALUE_NULL
               ? LKS_OK
               : location_keep_path(text_of(target), &self->list->memory, &details->target, error);
}

static lks_status keep_partition(reader *self, uint32_t *number, lks_error *error)
{
    manifest *list = self->list;
    const partition_spec *spec = self->ref->spec;
    size_t known = list->partitions.count;
    self->key.size = 0;
    text_add(&self->key, &spec->id, sizeof spec->id);
    for (size_t i = 0; i < spec->count; i++)
        value_add_key(&self->key, &self->partition[i]);
    if (self->key.failed)
        return FAIL_MEMORY(error);
    TRY(text_index_add(&list->partitions, (lks_str){self->key.data, self->key.size}, &list->memory,
                       number, error));
    if (*number < known)
        return LKS_OK;
    value *values = arena_copy(&list->memory, self->partition, spec->count * sizeof *values);
    TRY_ALLOC(values, error);
    for (size_t i = 0; i < spec->count; i++)
        TRY(value_keep(&values[i], &list->memory, error));
    TRY_PUSH(&list->memory, list->values, known, values, error);
    return LKS_OK;
}

static value bound_of(const field *type, const value *stored)
{
    return stored->kind == VALUE_BYTES ? value_from_binary(type, stored->bytes) : *stored;
}

static bool is_nan(const value *bound)
{
    return bound->kind == VALUE_REAL && isnan(bound->real);
}

/* A maximum that a writer took from a Parquet footer may be a prefix that was never rounded up. The
 * counts of a field within a struct may leave out the rows where the struct is null. */
static lks_status keep_cell(reader *self, size_t column, file_bounds *cell, lks_error *error)
{
    const column_metrics *own = &self->metrics[column];
    const column_ref *path = &self->columns->items[column];
    const field *type = column_ref_field(path);
    bool counts_all =
        own->value_count == self->now.row_count || (own->value_count == ABSENT && path->depth == 1);
    *cell = (file_bounds){.null_count = own->null_count,
                          .has_null_count = counts_all,
                          .has_no_nans = own->nan_count == 0};
    value min = bound_of(type, &own->lower), max = bound_of(type, &own->upper);
    if (is_nan(&min) || is_nan(&max))
        return LKS_OK;
    cell->is_widened[1] = max.kind == VALUE_BYTES &&
                          (type_is_variable(type->type) || max.bytes.size != field_width(type));
    if (cell->is_widened[1])
        TRY(bound_above_prefix(type, &max, &self->scratch, error));
    TRY(file_bounds_set(cell, false, min, &self->list->memory, error));
    return file_bounds_set(cell, true, max, &self->list->memory, error);
}

static lks_status append_entry(reader *self, const manifest_entry *entry, lks_error *error)
{
    manifest *list = self->list;
    size_t used = list->count * sizeof *entry, row = list->column_count * sizeof(file_bounds);
    TRY(buffer_reserve(&list->entries, list->pool, used + sizeof *entry, used, error));
    TRY(buffer_reserve(&list->cells, list->pool, (list->count + 1) * row, list->count * row,
                       error));
    file_bounds *cells = (file_bounds *)(list->cells.data + list->count * row);
    for (size_t i = 0; i < list->column_count; i++)
        TRY(keep_cell(self, i, &cells[i], error));
    ((manifest_entry *)list->entries.data)[list->count++] = *entry;
    return LKS_OK;
}

static lks_status check_record(const reader *self, lks_error *error)
{
    const record *now = &self->now;
    if (now->content < CONTENT_DATA || now->content > CONTENT_EQUALITY ||
        now->status > STATUS_DELETED)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "an entry has the unknown status %" PRId64 " or content %" PRId64, now->status,
                    now->content);
    if (now->status < 0 || now->row_count < 0 || now->size < 0 || now->format.kind == VALUE_NULL)
        return FAIL(error, LKS_ERROR_CORRUPT, "an entry lacks its status, format, size or rows");
    if ((now->content != CONTENT_DATA) != self->ref->has_deletes)
        return FAIL(error, LKS_ERROR_CORRUPT, "it mixes data files and delete files");
    /* Only a new entry inherits, unless the manifest is older than sequence numbers. */
    if (now->sequence < 0 && now->status == STATUS_EXISTING && self->ref->sequence != 0)
        return FAIL(error, LKS_ERROR_CORRUPT, "an entry lacks its sequence number");
    return LKS_OK;
}

static lks_status keep_record(reader *self, lks_error *error)
{
    const record *now = &self->now;
    TRY(check_record(self, error));
    manifest_entry entry = {.size = (uint64_t)now->size,
                            .row_count = now->row_count,
                            .sequence = now->sequence < 0 ? self->ref->sequence : now->sequence,
                            .content = (file_content)now->content};
    TRY(location_keep_path(text_of(&now->path), &self->list->memory, &entry.path, error));
    if (entry.content != CONTENT_DATA)
        TRY(keep_delete_details(self, &entry, error));
    TRY(find_obstacle(self, &entry, error));
    TRY(keep_partition(self, &entry.partition, error));
    return append_entry(self, &entry, error);
}

static lks_status on_record_end(void *argument, lks_error *error)
{
    reader *self = argument;
    if (self->now.status != STATUS_DELETED)
        TRY(keep_record(self, error));
    start_record(self);
    return LKS_OK;
}

/* Metrics are most of a manifest's values. */
static bool is_unwanted(const void *argument, const record_field *owner)
{
    const reader *self = argument;
    int32_t list = owner->parent_id;
    bool is_metric = list == VALUE_COUNTS || list == NULL_COUNTS || list == NAN_COUNTS ||
                     list == LOWER_BOUNDS || list == UPPER_BOUNDS;
    return list == COLUMN_SIZES || (is_metric && self->columns->count == 0);
}

static lks_status prepare(reader *self, const container *file, lks_error *error)
{
    const partition_spec *spec = self->ref->spec;
    for (size_t i = 0; i < spec->count; i++) {
        if (spec->fields[i].kind != TRANSFORM_VOID &&
            !record_decoder_has_field(&file->decoder, PARTITION, spec->fields[i].id))
            return FAIL(error, LKS_ERROR_CORRUPT, "it lacks the partition field %d of its spec",
                        (int)spec->fields[i].id);
    }
    size_t count = self->columns->count;
    self->by_id = (field){.children = ARENA_NEW(&self->memory, field, count), .child_count = count};
    self->ids = (child_index){&self->by_id, KEY_ID, .memory = &self->memory};
    self->metrics = ARENA_NEW(&self->memory, column_metrics, count);
    self->partition = ARENA_NEW(&self->memory, value, spec->count);
    if (!self->by_id.children || !self->metrics || !self->partition)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        self->by_id.children[i] = *column_ref_field(&self->columns->items[i]);
        self->id_bits |= UINT64_C(1) << (self->by_id.children[i].id & 63);
    }
    start_record(self);
    return LKS_OK;
}

lks_status entries_read(container *file, const manifest_ref *ref, const column_set *columns,
                        monitor *watch, manifest *list, lks_error *error)
{
    reader self = {.ref = ref, .columns = columns, .list = list};
    record_decoder_ignore(&file->decoder, is_unwanted, &self);
    lks_status status = prepare(&self, file, error);
    if (status == LKS_OK)
        status =
            container_visit(file, &(record_visitor){on_value, on_record_end, &self}, watch, error);
    text_free(&self.key);
    arena_free(&self.scratch);
    arena_free(&self.memory);
    return status;
}
