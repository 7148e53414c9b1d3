/* The metadata file: which snapshot is wanted, and its schema and partition specs. */
#include "table/iceberg/state.h"

#include "text/calendar.h"

#include <inttypes.h>
#include <xxhash.h>

enum { NEWEST_FORMAT = 3, FIRST_PARTITION_ID = 1000, NANOS_PER_MILLI = 1000 * 1000 };

static lks_status fail_damaged(const char *problem, lks_error *error)
{
    return FAIL(error, LKS_ERROR_CORRUPT, "the metadata is damaged: %s", problem);
}

static lks_status check_format(const json *metadata, lks_error *error)
{
    int64_t version = 0;
    if (!json_to_integer(json_get(metadata, "format-version"), &version) || version < 1)
        return FAIL(error, LKS_ERROR_CORRUPT, "it is not the metadata of an Iceberg table");
    if (json_get(metadata, "view-uuid"))
        return FAIL(error, LKS_ERROR_UNSUPPORTED, "it is an Iceberg view, and not a table");
    if (version > NEWEST_FORMAT)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "the table has format version %" PRId64 ", and lakesift reads up to %d",
                    version, NEWEST_FORMAT);
    return LKS_OK;
}

/* The element of `list` whose member `key` is `wanted`, or NULL. */
static const json *find_numbered(const json *list, const char *key, int64_t wanted)
{
    for (const json *item = json_first(list); item; item = item->next) {
        int64_t number = 0;
        if (json_to_integer(json_get(item, key), &number) && number == wanted)
            return item;
    }
    return NULL;
}

/* The log says what was current at each time, which after a rollback the snapshots do not. */
static lks_status find_as_of(const json *metadata, const char *text, const json **id,
                             lks_error *error)
{
    int128 nanos = 0;
    if (!calendar_parse_instant((lks_str){text, strlen(text)}, &nanos, &(bool){false}))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "as_of \"%s\" is not a time such as 2024-03-09 14:05:00", text);
    *id = NULL;
    for (const json *at = json_first(json_get(metadata, "snapshot-log")); at; at = at->next) {
        int64_t millis = 0;
        if (!json_to_integer(json_get(at, "timestamp-ms"), &millis))
            return fail_damaged("an entry of its snapshot log has no time", error);
        *id = (int128)millis * NANOS_PER_MILLI <= nanos ? json_get(at, "snapshot-id") : *id;
    }
    if (!*id)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "its log has no snapshot as early as %s", text);
    return LKS_OK;
}

/* `*id` stays NULL if the main branch has no snapshot yet. */
static lks_status find_ref(const json *metadata, const char *name, const json **id, bool *is_fixed,
                           lks_error *error)
{
    const json *ref = json_get(json_get(metadata, "refs"), name);
    const json *current = json_get(metadata, "current-snapshot-id");
    bool is_main = strcmp(name, "main") == 0;
    if (!ref && !is_main)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "the table has no branch or tag \"%s\"", name);
    *id = ref ? json_get(ref, "snapshot-id") : current;
    *is_fixed = str_is(json_get_string(ref, "type"), "tag");
    if (ref && (!*id || (is_main && current && !str_equal(current->text, (*id)->text))))
        return fail_damaged("a branch or tag has no snapshot, or `main` is not current", error);
    if (!ref && current && str_is(current->text, "-1")) /* Java's way to say none */
        *id = NULL;
    return LKS_OK;
}

/* `*is_fixed` says that the options name no branch, and so ask for the snapshot's own schema. */
static lks_status choose_snapshot(iceberg_snapshot *self, bool *is_fixed, lks_error *error)
{
    const lks_table_options *options = &self->table->options;
    if (options->as_of && (options->has_version || options->ref))
        return FAIL(error, LKS_ERROR_ARGUMENT, "give as_of without a version or a ref");
    const json *named = NULL;
    int64_t id = options->version;
    *is_fixed = true;
    if (options->as_of)
        TRY(find_as_of(self->metadata, options->as_of, &named, error));
    else if (options->ref || !options->has_version)
        TRY(find_ref(self->metadata, options->ref ? options->ref : "main", &named, is_fixed,
                     error));
    if (options->ref && options->has_version && *is_fixed)
        return FAIL(error, LKS_ERROR_ARGUMENT, "give only one of a version and a tag");
    named = options->has_version ? NULL : named;
    self->stays |= *is_fixed || options->has_version;
    if (!named && !options->has_version)
        return LKS_OK;
    if (named && !json_to_integer(named, &id))
        return fail_damaged("a snapshot's id is not a number", error);
    self->state.has_version = true;
    self->state.version = id;
    self->current = find_numbered(json_get(self->metadata, "snapshots"), "snapshot-id", id);
    bool was_asked_for = *is_fixed || options->has_version;
    if (!self->current)
        return FAIL(error, was_asked_for ? LKS_ERROR_NOT_FOUND : LKS_ERROR_CORRUPT,
                    "it has no snapshot %" PRId64 "%s", id,
                    was_asked_for ? ", which may have expired; `history` lists the snapshots" : "");
    if (json_get(self->current, "key-id"))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "the table is encrypted, and lakesift lacks Iceberg's encryption");
    return LKS_OK;
}

static lks_status read_name_mapping(iceberg_snapshot *self, lks_error *error)
{
    lks_str text =
        json_get_string(json_get(self->metadata, "properties"), "schema.name-mapping.default");
    if (text.size == 0)
        return LKS_OK;
    TRY(error_prefix(error,
                     json_parse(&self->mapping_reader, text, NULL, &self->name_mapping, error),
                     "its name mapping"));
    return self->name_mapping->kind == JSON_ARRAY
               ? LKS_OK
               : fail_damaged("its name mapping is not a list", error);
}

/* A branch has the table's current schema, and a fixed snapshot the one that it was written with.
 */
static lks_status read_schema(iceberg_snapshot *self, bool is_fixed, lks_error *error)
{
    const json *all = json_get(self->metadata, "schemas");
    const json *definition = json_get(self->metadata, "schema");
    int32_t id = 0;
    if (all && ((is_fixed && json_get_id(self->current, "schema-id", &id)) ||
                json_get_id(self->metadata, "current-schema-id", &id)))
        definition = find_numbered(all, "schema-id", id);
    if (!definition)
        return fail_damaged("its schema is missing", error);
    json_get_id(definition, "schema-id", &self->schema_id);
    self->layout = XXH3_64bits(definition->text.data, definition->text.size);
    TRY(read_name_mapping(self, error));
    return iceberg_schema_parse(definition, self->name_mapping, &self->memory, &self->schema,
                                error);
}

lks_status iceberg_schema_with(const iceberg_snapshot *self, const int32_t *ids, size_t count,
                               arena *memory, const iceberg_schema **result, lks_error *error)
{
    size_t found = 0;
    while (found < count && field_find_by_id(&self->schema.root, ids[found]))
        found++;
    *result = found == count ? &self->schema : NULL;
    const json *newest = NULL;
    for (const json *at = json_first(json_get(self->metadata, "schemas")); at && !*result;
         at = at->next) {
        for (found = 0; found < count && iceberg_schema_defines(at, ids[found]);)
            found++;
        newest = found == count ? at : newest;
    }
    if (!newest)
        return LKS_OK;
    iceberg_schema *other = ARENA_NEW(memory, iceberg_schema, 1);
    TRY_ALLOC(*result = other, error);
    return iceberg_schema_parse(newest, self->name_mapping, memory, other, error);
}

/* Specs share a key if they have the same field. Version 1 could give one id to different ones. */
static lks_status place_key(iceberg_snapshot *self, lks_str name, partition_field *own,
                            lks_error *error)
{
    field *keys = &self->keys;
    for (const partition_spec *spec = self->specs; spec < self->specs + self->spec_count; spec++) {
        for (const partition_field *other = spec->fields; other < spec->fields + spec->count;
             other++) {
            own->key = other->key;
            if (other->source_id == own->source_id && other->kind == own->kind &&
                other->parameter == own->parameter && other->source)
                return LKS_OK;
        }
    }
    field key = own->type;
    key.origin = ORIGIN_PARTITION;
    key.partition_index = own->key = keys->child_count;
    TRY_ALLOC(key.name = arena_copy(&self->memory, name.data, name.size), error);
    for (size_t i = 0; i < keys->child_count; i++) {
        if (strcmp(keys->children[i].name, key.name) == 0)
            TRY_ALLOC(key.name = arena_format(&self->memory, "%s_%d", key.name, (int)own->id),
                      error);
    }
    TRY_PUSH(&self->memory, keys->children, keys->child_count, key, error);
    return LKS_OK;
}

static lks_status read_partition_field(iceberg_snapshot *self, const json *given,
                                       partition_field *result, lks_error *error)
{
    lks_str transform = json_get_string(given, "transform");
    if (!transform.data)
        return fail_damaged("a partition field has no transform", error);
    json_get_id(given, "field-id", &result->id);
    const iceberg_schema *schema = NULL;
    if (json_get_id(given, "source-id", &result->source_id))
        TRY(iceberg_schema_with(self, &result->source_id, 1, &self->memory, &schema, error));
    transform_parse(transform, schema ? field_find_by_id(&schema->root, result->source_id) : NULL,
                    result);
    return result->source ? place_key(self, json_get_string(given, "name"), result, error) : LKS_OK;
}

static lks_status read_spec(iceberg_snapshot *self, int32_t id, const json *fields,
                            lks_error *error)
{
    if (!fields || fields->kind != JSON_ARRAY)
        return fail_damaged("a partition spec has no list of fields", error);
    partition_spec spec = {id, ARENA_NEW(&self->memory, partition_field, json_count(fields)), 0};
    TRY_ALLOC(spec.fields, error);
    for (const json *given = fields->first; given; given = given->next, spec.count++) {
        spec.fields[spec.count].id = FIRST_PARTITION_ID + (int32_t)spec.count;
        TRY(read_partition_field(self, given, &spec.fields[spec.count], error));
    }
    TRY_PUSH(&self->memory, self->specs, self->spec_count, spec, error);
    return LKS_OK;
}

static lks_status read_specs(iceberg_snapshot *self, lks_error *error)
{
    const json *all = json_get(self->metadata, "partition-specs");
    self->keys = (field){.name = "", .type = TYPE_STRUCT};
    if (!all)
        return read_spec(self, 0, json_get(self->metadata, "partition-spec"), error);
    for (const json *spec = all->first; spec; spec = spec->next) {
        int32_t id = 0;
        if (!json_get_id(spec, "spec-id", &id))
            return fail_damaged("a partition spec has no id", error);
        TRY(read_spec(self, id, json_get(spec, "fields"), error));
    }
    return LKS_OK;
}

/* Manifests and their lists are written beside the metadata file, so the newest shows where that
 * was. */
static lks_str newest_manifest_path(const json *metadata)
{
    lks_str path = {0};
    int64_t newest = INT64_MIN;
    for (const json *at = json_first(json_get(metadata, "snapshots")); at; at = at->next) {
        int64_t millis = 0;
        json_to_integer(json_get(at, "timestamp-ms"), &millis);
        const json *own = json_get(at, "manifest-list");
        own = own ? own : json_first(json_get(at, "manifests"));
        if (own && millis >= newest) {
            path = own->text;
            newest = millis;
        }
    }
    return path;
}

static lks_status read_identity(iceberg_snapshot *self, const char *folder, lks_error *error)
{
    snapshot *state = &self->state;
    TRY(location_init(&self->location, state->source.store,
                      json_get_string(self->metadata, "location"), folder,
                      newest_manifest_path(self->metadata), &self->memory, error));
    state->root = self->location.root ? self->location.root : folder ? folder : self->table->path;
    lks_str uuid = json_get_string(self->metadata, "table-uuid");
    if (uuid.data)
        TRY_ALLOC(state->table_id = arena_copy(&self->memory, uuid.data, uuid.size), error);
    return LKS_OK;
}

lks_status iceberg_read_metadata(iceberg_snapshot *self, const char *folder, lks_error *error)
{
    bool is_fixed = false;
    TRY(json_parse(&self->reader, self->text, NULL, &self->metadata, error));
    TRY(check_format(self->metadata, error));
    TRY(choose_snapshot(self, &is_fixed, error));
    TRY(read_schema(self, is_fixed, error));
    TRY(read_specs(self, error));
    return read_identity(self, folder, error);
}

int64_t iceberg_summary_count(const json *entry, const char *key)
{
    int64_t count = COUNT_UNKNOWN;
    json digits = {JSON_NUMBER, .text = json_get_string(json_get(entry, "summary"), key)};
    if (digits.text.size > 0)
        json_to_integer(&digits, &count);
    return MAX(count, COUNT_UNKNOWN);
}
