/* The `metaData` and `protocol` actions of a write that makes a table, or changes its columns. */
#include "table/delta/write/write_definition.h"

#include "expr/function/json_text.h"

#include <inttypes.h>

#define LAST_COLUMN_ID "delta.columnMapping.maxColumnId"

typedef struct redefiner {
    const write_intent *intent;
    const log_head *head;
    arena *memory;
    write_definition *result;
    schema_text schema;
    text_builder text;
    lks_error *error;
} redefiner;

/* The result borrows nothing, and its strings end in NUL. */
static lks_status parse(redefiner *self, lks_str text, const json **result)
{
    json_reader reader = {0};
    const json *root = NULL;
    lks_status status = json_parse(&reader, text, NULL, &root, self->error);
    if (status == LKS_OK)
        status = json_keep(root, self->memory, result, self->error);
    json_reader_free(&reader);
    return status;
}

static lks_status take_text(redefiner *self, const json **result)
{
    lks_str text = {self->text.data, self->text.size};
    self->text.size = 0;
    return self->text.failed ? FAIL_MEMORY(self->error) : parse(self, text, result);
}

bool keys_are_the_tables(const field *keys, const json *metadata)
{
    const json *name = json_first(json_get(metadata, "partitionColumns"));
    for (size_t i = 0; i < keys->child_count; i++, name = name->next) {
        if (!name || !names_match_any_case(name->text.data, keys->children[i].name))
            return false;
    }
    return !name;
}

static void add_member(text_builder *text, const json *member)
{
    json_add_string(text, member->key);
    text_add_string(text, ":");
    json_add_compact(text, member);
    text_add_string(text, ",");
}

/* Takes back the comma after the last item, if there was one. */
static void close_with(text_builder *text, const char *end)
{
    text->size -= !text->failed && text->data[text->size - 1] == ',';
    text_add_string(text, end);
}

static void add_properties(redefiner *self)
{
    const write_intent *intent = self->intent;
    const json *old = self->head->metadata;
    text_builder *text = &self->text;
    text_add_string(text, "\"configuration\":{");
    for (const json *entry = json_first(json_get(old, "configuration")); entry;
         entry = entry->next) {
        if (!self->schema.uuid || !str_is(entry->key, LAST_COLUMN_ID))
            add_member(text, entry);
    }
    if (self->schema.uuid)
        text_format(text, "\"" LAST_COLUMN_ID "\":\"%" PRId64 "\"", self->schema.last_column_id);
    for (size_t i = 0; !old && i < intent->property_count; i++) {
        bool is_repeated = false;
        for (size_t later = i + 1; later < intent->property_count; later++)
            is_repeated |= strcmp(intent->properties[i].key, intent->properties[later].key) == 0;
        if (!is_repeated)
            add_member(text, &(json){JSON_STRING, str_of(intent->properties[i].key),
                                     .text = str_of(intent->properties[i].value)});
    }
    close_with(text, "}");
}

/* The keys are spelled as the schema spells them. */
static lks_status add_keys(redefiner *self, const field *schema)
{
    const field *keys = &self->intent->keys;
    text_add_string(&self->text, "\"partitionColumns\":[");
    for (size_t i = 0; i < keys->child_count; i++) {
        const field *column = NULL;
        if (schema)
            TRY(field_find_child(schema, keys->children[i].name, &column, self->error));
        json_add_string(&self->text, str_of(column ? column->name : keys->children[i].name));
        text_add_string(&self->text, ",");
    }
    close_with(&self->text, "],");
    return LKS_OK;
}

static lks_status make_metadata(redefiner *self, const field *kept_schema)
{
    const json *old = self->head->metadata;
    text_builder *text = &self->text;
    text_add_string(text, "{");
    if (!old)
        text_format(text,
                    "\"id\":\"%s\",\"format\":{\"provider\":\"parquet\",\"options\":{}},"
                    "\"createdTime\":%" PRId64 ",",
                    self->intent->uuid, self->intent->created_millis);
    for (const json *member = json_first(old); member; member = member->next) {
        if (!str_is(member->key, "schemaString") && !str_is(member->key, "partitionColumns") &&
            !str_is(member->key, "configuration"))
            add_member(text, member);
    }
    add_member(text, &(json){JSON_STRING, str_of("schemaString"),
                             .text = {self->schema.text.data, self->schema.text.size}});
    TRY(add_keys(self, kept_schema));
    add_properties(self);
    text_add_string(text, "}");
    self->result->changes_metadata = true;
    return take_text(self, &self->result->metadata);
}

static int64_t version_of(const json *protocol, const char *key)
{
    int64_t version = 0;
    json_to_integer(json_get(protocol, key), &version);
    return version;
}

/* Adds what the old protocol lists, or implies by its version, and then what is new. */
static void add_features(redefiner *self, bool is_for_writers)
{
    static const struct {
        const char *name;
        int64_t since;
    } IMPLIED[] = {{"appendOnly", 2},       {"invariants", 2},     {"checkConstraints", 3},
                   {"generatedColumns", 4}, {"changeDataFeed", 4}, {"identityColumns", 6}};
    const json *old = self->head->protocol;
    const json *listed = json_get(old, is_for_writers ? "writerFeatures" : "readerFeatures");
    const json *properties = json_get(self->result->metadata, "configuration");
    text_builder *text = &self->text;
    text_format(text, ",\"%sFeatures\":[", is_for_writers ? "writer" : "reader");
    for (const json *feature = json_first(listed); feature; feature = feature->next) {
        json_add_compact(text, feature);
        text_add_string(text, ",");
    }
    int64_t writer_version = version_of(old, "minWriterVersion");
    for (size_t i = 0; is_for_writers && writer_version < 7 && i < COUNT_OF(IMPLIED); i++) {
        if (writer_version >= IMPLIED[i].since)
            text_format(text, "\"%s\",", IMPLIED[i].name);
    }
    const struct {
        const char *name;
        bool is_needed;
    } needs[] = {
        {"columnMapping", version_of(old, "minReaderVersion") == 2},
        {"timestampNtz", self->schema.has_local_time},
        {"variantType", self->schema.has_variant},
        {"invariants", !old && is_for_writers && self->schema.has_not_null},
        {"appendOnly", !old && is_for_writers && json_get(properties, "delta.appendOnly")}};
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (needs[i].is_needed && !features_have(listed, needs[i].name))
            text_format(text, "\"%s\",", needs[i].name);
    }
    close_with(text, "]");
}

static lks_status make_protocol(redefiner *self)
{
    const json *old = self->head->protocol, *listed = json_get(old, "readerFeatures");
    bool has_variants =
        features_have(listed, "variantType") || features_have(listed, "variantType-preview");
    bool needs_features = (self->schema.has_local_time && !features_have(listed, "timestampNtz")) ||
                          (self->schema.has_variant && !has_variants);
    if (old && !needs_features)
        return LKS_OK;
    text_format(&self->text, "{\"minReaderVersion\":%d,\"minWriterVersion\":%d",
                needs_features ? 3 : 1, needs_features ? 7 : 2);
    if (needs_features) {
        add_features(self, false);
        add_features(self, true);
    }
    text_add_string(&self->text, "}");
    self->result->changes_protocol = true;
    return take_text(self, &self->result->protocol);
}

static int64_t largest_id(const field *column)
{
    int64_t largest = column->has_id ? column->id : 0;
    for (size_t i = 0; i < column->child_count; i++)
        largest = MAX(largest, largest_id(&column->children[i]));
    return largest;
}

/* Ids of columns that were dropped must not come back either. */
static void prepare_mapping(redefiner *self, const table_definition *old)
{
    lks_str last = json_get_string(json_get(self->head->metadata, "configuration"), LAST_COLUMN_ID);
    int64_t recorded = 0;
    if (last.size > 0)
        json_to_integer(&(json){JSON_NUMBER, .text = last}, &recorded);
    self->schema.uuid = self->intent->uuid;
    self->schema.last_column_id = MAX(MIN(recorded, INT32_MAX), largest_id(old->schema));
}

static bool allows_not_null(const json *protocol)
{
    int64_t version = version_of(protocol, "minWriterVersion");
    return !protocol || (version >= 2 && version < 7) ||
           features_have(json_get(protocol, "writerFeatures"), "invariants");
}

static lks_status redefine(redefiner *self)
{
    const write_intent *intent = self->intent;
    const log_head *head = self->head;
    bool starts_anew = !head->metadata || intent->schema_mode == LKS_SCHEMA_REPLACE;
    bool repartitions =
        intent->may_repartition && !keys_are_the_tables(&intent->keys, head->metadata);
    if (!starts_anew && !repartitions && intent->schema_mode == LKS_SCHEMA_SAME)
        return LKS_OK;
    table_definition old = {0};
    const json *old_schema = NULL;
    if (head->metadata)
        TRY(definition_read(head->protocol, head->metadata, DEFINED_FOR_REWRITING, self->memory,
                            &old, self->error));
    if (old.maps_columns)
        prepare_mapping(self, &old);
    if (!starts_anew)
        TRY(parse(self, json_get_string(head->metadata, "schemaString"), &old_schema));
    self->schema.keeps_not_null = starts_anew && allows_not_null(head->protocol);
    bool adds_columns = starts_anew || intent->schema_mode == LKS_SCHEMA_MERGE;
    TRY(schema_text_merge(&self->schema, old_schema,
                          adds_columns ? &intent->columns : &(field){.type = TYPE_STRUCT},
                          self->error));
    if (!self->schema.has_new_columns && !repartitions)
        return LKS_OK;
    self->result->outdates_files = head->metadata && (starts_anew || repartitions);
    TRY(make_metadata(self, starts_anew ? NULL : old.schema));
    return make_protocol(self);
}

lks_status redefine_table(const write_intent *intent, const log_head *head, arena *memory,
                          write_definition *result, lks_error *error)
{
    *result = (write_definition){.protocol = head->protocol, .metadata = head->metadata};
    redefiner self = {intent, head, memory, result, .schema.memory = memory, .error = error};
    lks_status status = redefine(&self);
    text_free(&self.schema.text);
    text_free(&self.text);
    return status;
}
