/* A snapshot's list of manifests. */
#include "table/iceberg/avro_file.h"
#include "table/iceberg/state.h"
#include "table/iceberg/values.h"

#include <inttypes.h>
#include <math.h>

/* The specification's field ids. */
enum {
    PATH = 500,
    LENGTH = 501,
    SPEC_ID = 502,
    ADDED_FILES = 504,
    EXISTING_FILES = 505,
    CONTAINS_NULL = 509,
    LOWER_BOUND = 510,
    UPPER_BOUND = 511,
    ADDED_ROWS = 512,
    EXISTING_ROWS = 513,
    SEQUENCE = 515,
    CONTENT = 517,
    CONTAINS_NAN = 518,
    KEY_METADATA = 519,
    FIELD_COUNT = KEY_METADATA - PATH + 1
};

enum { MAX_SUMMARIES = 1000 };

typedef struct raw_summary {
    value lower, upper;
    bool no_nulls, no_nans;
} raw_summary;

typedef struct manifest_list_reader {
    iceberg_snapshot *table;
    value fields[FIELD_COUNT]; /* of the present record */
    raw_summary *summaries;
    size_t summary_count;
    arena scratch;
} manifest_list_reader;

static lks_status note_summary(manifest_list_reader *self, int32_t id, size_t item,
                               const value *scalar, lks_error *error)
{
    if (item >= MAX_SUMMARIES)
        return FAIL(error, LKS_ERROR_LIMIT, "a manifest has more than %d partition fields",
                    MAX_SUMMARIES);
    while (self->summary_count <= item)
        TRY_PUSH(&self->scratch, self->summaries, self->summary_count, (raw_summary){0}, error);
    raw_summary *summary = &self->summaries[item];
    bool is_false = scalar->kind == VALUE_INTEGER && scalar->integer == 0;
    if (id == CONTAINS_NULL || id == CONTAINS_NAN) {
        *(id == CONTAINS_NULL ? &summary->no_nulls : &summary->no_nans) = is_false;
        return LKS_OK;
    }
    value *bound = id == LOWER_BOUND ? &summary->lower : &summary->upper;
    *bound = *scalar;
    return value_keep(bound, &self->table->memory, error);
}

static lks_status on_value(void *argument, const record_field *owner, size_t item,
                           const value *scalar, lks_error *error)
{
    manifest_list_reader *self = argument;
    int32_t id = owner->id;
    if (id < PATH || id > KEY_METADATA)
        return LKS_OK;
    if ((id >= CONTAINS_NULL && id <= UPPER_BOUND) || id == CONTAINS_NAN)
        return note_summary(self, id, item, scalar, error);
    self->fields[id - PATH] = *scalar;
    return value_keep(&self->fields[id - PATH], &self->scratch, error);
}

static int64_t number_of(const manifest_list_reader *self, int id, int64_t otherwise)
{
    const value *number = &self->fields[id - PATH];
    return number->kind == VALUE_INTEGER ? (int64_t)number->integer : otherwise;
}

static lks_str text_of(const manifest_list_reader *self, int id)
{
    const value *text = &self->fields[id - PATH];
    return text->kind == VALUE_BYTES ? (lks_str){(const char *)text->bytes.data, text->bytes.size}
                                     : (lks_str){0};
}

static int64_t live_count(const manifest_list_reader *self, int added_id, int existing_id)
{
    int64_t added = number_of(self, added_id, COUNT_UNKNOWN), sum = 0;
    int64_t existing = number_of(self, existing_id, COUNT_UNKNOWN);
    return added < 0 || existing < 0 || ADD_OVERFLOWS(added, existing, &sum) ? COUNT_UNKNOWN : sum;
}

static lks_status find_spec(const iceberg_snapshot *table, int64_t id, const partition_spec **spec,
                            lks_error *error)
{
    for (size_t i = 0; i < table->spec_count; i++) {
        *spec = &table->specs[i];
        if ((*spec)->id == id)
            return LKS_OK;
    }
    return FAIL(error, LKS_ERROR_CORRUPT, "a manifest has no partition spec that the table knows");
}

static bounds summary_bounds(const raw_summary *raw, const partition_field *key)
{
    bounds known = bounds_unknown();
    known.no_nulls = raw->no_nulls;
    known.no_nans = raw->no_nans;
    if (!key->source || raw->lower.kind != VALUE_BYTES || raw->upper.kind != VALUE_BYTES)
        return known;
    value min = value_from_binary(&key->type, raw->lower.bytes);
    value max = value_from_binary(&key->type, raw->upper.bytes);
    if (min.kind != VALUE_NULL && max.kind != VALUE_NULL && value_compare(&min, &max) <= 0 &&
        (max.kind != VALUE_REAL || !isnan(max.real))) {
        known.min = min;
        known.max = max;
    }
    return known;
}

static lks_status keep_summaries(manifest_list_reader *self, manifest_ref *ref, lks_error *error)
{
    if (self->summary_count != ref->spec->count)
        return LKS_OK;
    bounds *summaries = ARENA_NEW(&self->table->memory, bounds, self->summary_count);
    TRY_ALLOC(ref->summaries = summaries, error);
    for (size_t i = 0; i < self->summary_count; i++)
        summaries[i] = summary_bounds(&self->summaries[i], &ref->spec->fields[i]);
    return LKS_OK;
}

static lks_status on_record_end(void *argument, lks_error *error)
{
    manifest_list_reader *self = argument;
    iceberg_snapshot *table = self->table;
    int64_t content = number_of(self, CONTENT, 0);
    if (content != 0 && content != 1)
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "a manifest has the unknown content %" PRId64,
                    content);
    if (text_of(self, KEY_METADATA).size > 0)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "a manifest is encrypted, and lakesift lacks Iceberg's encryption");
    manifest_ref ref = {.size = (uint64_t)MAX(number_of(self, LENGTH, 0), 0),
                        .has_deletes = content == 1,
                        .sequence = number_of(self, SEQUENCE, 0),
                        .file_count = live_count(self, ADDED_FILES, EXISTING_FILES),
                        .row_count = live_count(self, ADDED_ROWS, EXISTING_ROWS)};
    TRY(location_keep_path(text_of(self, PATH), &table->memory, &ref.path, error));
    TRY(find_spec(table, number_of(self, SPEC_ID, -1), &ref.spec, error));
    TRY(keep_summaries(self, &ref, error));
    TRY_PUSH(&table->memory, table->manifests, table->manifest_count, ref, error);
    arena_reset(&self->scratch);
    *self = (manifest_list_reader){table, .scratch = self->scratch};
    return LKS_OK;
}

/* An Avro file that is cut between two blocks is still valid. Only the summary can show that. */
static lks_status check_total(const iceberg_snapshot *self, bool of_deletes, lks_error *error)
{
    const char *key = of_deletes ? "total-delete-files" : "total-data-files";
    int64_t claimed = iceberg_summary_count(self->current, key);
    int128 found = 0;
    for (size_t i = 0; i < self->manifest_count; i++) {
        const manifest_ref *ref = &self->manifests[i];
        if (ref->has_deletes == of_deletes)
            found += ref->file_count < 0 ? INT64_MAX : ref->file_count;
    }
    if (found >= claimed)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_CORRUPT,
                "it is cut short: it counts %" PRId64 " files, and the snapshot's %s is %" PRId64,
                (int64_t)found, key, claimed);
}

static lks_status open_recorded(iceberg_snapshot *self, const json *given, container *file,
                                monitor *watch, manifest_ref *ref, const char **path,
                                lks_error *error)
{
    lks_status status = location_keep_path(given->text, &self->memory, &ref->path, error);
    if (status == LKS_OK)
        status = location_resolve(&self->location, ref->path, &self->memory, path, error);
    TRY(error_prefix(error, status, "%s", self->origin));
    return container_open(file, self->location.store, *path, watch, error);
}

static lks_status read_list(iceberg_snapshot *self, const json *given, container *file,
                            monitor *watch, lks_error *error)
{
    const char *path = NULL;
    TRY(open_recorded(self, given, file, watch, &(manifest_ref){0}, &path, error));
    manifest_list_reader reader = {.table = self};
    lks_status status =
        container_visit(file, &(record_visitor){on_value, on_record_end, &reader}, watch, error);
    arena_free(&reader.scratch);
    if (status == LKS_OK)
        status = check_total(self, false, error);
    if (status == LKS_OK)
        status = check_total(self, true, error);
    return store_blame(self->location.store, path, status, error);
}

/* Version 1 may name the manifests in the snapshot itself. Then only they know their specs. */
static lks_status read_named(iceberg_snapshot *self, const json *names, container *file,
                             monitor *watch, lks_error *error)
{
    if (!names || names->kind != JSON_ARRAY)
        return FAIL(error, LKS_ERROR_CORRUPT, "%s: its snapshot has no manifest list",
                    self->origin);
    for (const json *name = names->first; name; name = name->next) {
        manifest_ref ref = {.file_count = COUNT_UNKNOWN, .row_count = COUNT_UNKNOWN};
        const char *path = NULL;
        TRY(open_recorded(self, name, file, watch, &ref, &path, error));
        int64_t spec_id = 0;
        if (file->spec_id.size > 0 &&
            !json_to_integer(&(json){JSON_NUMBER, .text = file->spec_id}, &spec_id))
            spec_id = -1;
        TRY(store_blame(self->location.store, path, find_spec(self, spec_id, &ref.spec, error),
                        error));
        TRY_PUSH(&self->memory, self->manifests, self->manifest_count, ref, error);
    }
    return LKS_OK;
}

lks_status iceberg_read_manifest_list(iceberg_snapshot *self, monitor *watch, lks_error *error)
{
    if (!self->current)
        return LKS_OK;
    container file = container_new(self->state.source.context->memory);
    const json *list = json_get(self->current, "manifest-list");
    lks_status status =
        list ? read_list(self, list, &file, watch, error)
             : read_named(self, json_get(self->current, "manifests"), &file, watch, error);
    container_free(&file);
    return status;
}
