#include "writer/metadata/footer_keys.h"

#include "base/bytes.h"
#include "parquet/arrow_metadata.h"

#include <stdlib.h>

#define SPARK_KEYS "org.apache.spark."

static const column_key *const rules[] = {&geo_key, &pandas_key, &spark_schema_key};

/* These say how a file was encoded, or in which calendar and zone its writer stored times. */
static const char *const storage_keys[] = {ARROW_SCHEMA_KEY,
                                           SPARK_KEYS "legacyDateTime",
                                           SPARK_KEYS "legacyINT96",
                                           SPARK_KEYS "timeZone",
                                           "writer.time.zone",
                                           "writer.date.proleptic",
                                           "writer.zone.conversion.legacy",
                                           "content_defined_chunking"};

/* These describe all the columns together, in terms that lakesift does not rewrite. */
static const char *const schema_key_prefixes[] = {
    "parquet.avro.schema", "avro.schema",  "parquet.proto.", "thrift.",          "pig.schema",
    "iceberg.schema",      "delta.schema", "huggingface",    "writer.model.name"};

/* Spark takes the files of its versions before 3 to be in its old calendar. It compares them as
 * text. */
static bool names_old_spark(metadata_entry entry)
{
    return bytes_are(entry.key, SPARK_KEYS "version") &&
           (entry.value.size == 0 || entry.value.data[0] < '3');
}

static bool stays_true(metadata_entry entry, const column_map *map)
{
    for (size_t i = 0; i < COUNT_OF(storage_keys); i++) {
        if (bytes_are(entry.key, storage_keys[i]))
            return false;
    }
    for (size_t i = 0; !map->is_identity && i < COUNT_OF(schema_key_prefixes); i++) {
        if (bytes_start_with(entry.key, schema_key_prefixes[i]))
            return false;
    }
    return !names_old_spark(entry);
}

void footer_keys_free(footer_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        free((void *)keys->items[i].entry.key.data);
    free(keys->items);
}

static lks_status store_entry(footer_key *key, metadata_entry entry, lks_error *error)
{
    uint8_t *bytes = malloc(entry.key.size + entry.value.size + 1);
    TRY_ALLOC(bytes, error);
    memcpy(bytes, entry.key.data, entry.key.size);
    memcpy(bytes + entry.key.size, entry.value.data, entry.value.size);
    free((void *)key->entry.key.data);
    key->entry =
        (metadata_entry){{bytes, entry.key.size}, {bytes + entry.key.size, entry.value.size}};
    return LKS_OK;
}

/* Files mostly have their keys in one order, so the search goes on from the last match. It looks
 * at the first `searched` keys. */
static lks_status find_or_add(footer_keys *keys, size_t searched, metadata_entry entry,
                              footer_key **found, lks_error *error)
{
    for (size_t tries = 0; tries < searched; tries++) {
        *found = &keys->items[keys->next++ % searched];
        if (bytes_equal((*found)->entry.key, entry.key))
            return LKS_OK;
    }
    footer_key *items = realloc(keys->items, (keys->count + 1) * sizeof *items);
    TRY_ALLOC(items, error);
    keys->items = items;
    *found = &items[keys->count];
    **found = (footer_key){0};
    TRY(store_entry(*found, entry, error));
    keys->count++;
    return LKS_OK;
}

lks_status footer_keys_set(footer_keys *keys, metadata_entry entry, lks_error *error)
{
    if (bytes_are(entry.key, ARROW_SCHEMA_KEY))
        return LKS_OK;
    footer_key *key;
    TRY(find_or_add(keys, keys->count, entry, &key, error));
    key->is_set = true;
    return store_entry(key, entry, error);
}

/* Gives the text of the latest document that was parsed. One that has not changed keeps its very
 * bytes. */
static lks_status print_if_changed(json_editor *editor, const json *document, lks_bytes *text,
                                   lks_error *error)
{
    return json_is_same(document, editor->original)
               ? LKS_OK
               : json_edit_print(editor, document, text, error);
}

/* `added` is the document whose text is `other`, if the key has a rule. */
static lks_status merge_value(footer_key *key, lks_bytes other, json *added, json_editor *editor,
                              lks_error *error)
{
    if (bytes_equal(key->entry.value, other))
        return LKS_OK;
    json *known = key->rule ? json_edit_parse(editor, key->entry.value) : NULL;
    if (editor->failed)
        return FAIL_MEMORY(error);
    if (!known || !key->rule->merge) {
        key->is_void |= !known || !json_is_same(known, added);
        return LKS_OK;
    }
    metadata_entry merged = key->entry;
    TRY(key->rule->merge(known, added, error));
    TRY(print_if_changed(editor, known, &merged.value, error));
    return store_entry(key, merged, error);
}

static lks_status add_value(footer_keys *keys, metadata_entry entry, const column_key *rule,
                            json *document, json_editor *editor, lks_error *error)
{
    footer_key *key;
    TRY(find_or_add(keys, rule ? keys->count : keys->earlier_count, entry, &key, error));
    if (key->is_set)
        return LKS_OK;
    if (key->source_count == 0 || !rule)
        key->rule = rule;
    key->source_count += key->last_source != keys->source_count;
    key->last_source = keys->source_count;
    return merge_value(key, entry.value, document, editor, error);
}

static const column_key *rule_for(lks_bytes key)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (bytes_are(key, rules[i]->name))
            return rules[i];
    }
    return NULL;
}

static lks_status add_entry(footer_keys *keys, source_kind kind, metadata_entry entry,
                            const column_map *map, json_editor *editor, lks_error *error)
{
    const column_key *rule = rule_for(entry.key);
    json *document = rule ? json_edit_parse(editor, entry.value) : NULL;
    bool is_adapted = document && rule->adapt(editor, document, map);
    if (editor->failed)
        return FAIL_MEMORY(error);
    if (is_adapted) {
        TRY(print_if_changed(editor, document, &entry.value, error));
        return add_value(keys, entry, rule, document, editor, error);
    }
    if (document || (rule && !map->is_identity) || !stays_true(entry, map) ||
        kind == SOURCE_LATER_SCHEMA)
        return LKS_OK;
    return kind == SOURCE_SCHEMA ? footer_keys_set(keys, entry, error)
                                 : add_value(keys, entry, NULL, NULL, editor, error);
}

lks_status footer_keys_add_source(footer_keys *keys, source_kind kind,
                                  const metadata_entry *entries, size_t count,
                                  const column_map *map, lks_error *error)
{
    if (kind != SOURCE_FILE && count == 0)
        return LKS_OK;
    keys->source_count++;
    keys->earlier_count = keys->count;
    keys->file_count += kind == SOURCE_FILE;
    json_editor editor = {0};
    lks_status status = LKS_OK;
    for (size_t i = 0; status == LKS_OK && i < count; i++)
        status = add_entry(keys, kind, entries[i], map, &editor, error);
    json_edit_free(&editor);
    return status;
}

static bool is_kept(const footer_keys *keys, const footer_key *key)
{
    return key->is_set || (!key->is_void && (key->rule || key->source_count >= keys->file_count));
}

void footer_keys_warn(const footer_keys *keys, monitor *watch)
{
    for (size_t i = 0; i < keys->count; i++) {
        const footer_key *key = &keys->items[i];
        lks_bytes name = key->entry.key;
        if (!is_kept(keys, key) && !bytes_start_with(name, SPARK_KEYS))
            monitor_remark(watch, TOPIC_WARNING,
                           "the footer key \"%.*s\" is not copied, since the files disagree on it",
                           (int)MIN(name.size, 100), name.data);
    }
}

lks_status footer_keys_list(const footer_keys *keys, file_facts facts, json_editor *editor,
                            metadata_entry **entries, size_t *count, lks_error *error)
{
    *count = 0;
    TRY_ALLOC(*entries = ARENA_NEW(&editor->memory, metadata_entry, keys->count), error);
    for (size_t i = 0; i < keys->count; i++) {
        const footer_key *key = &keys->items[i];
        if (!is_kept(keys, key))
            continue;
        metadata_entry *entry = &(*entries)[(*count)++];
        *entry = key->entry;
        if (key->is_set || !key->rule || !key->rule->finish)
            continue;
        json *document = json_edit_parse(editor, entry->value);
        if (!document || editor->failed)
            return FAIL_MEMORY(error);
        facts.all_had_key = key->source_count == keys->source_count;
        key->rule->finish(document, &facts);
        TRY(print_if_changed(editor, document, &entry->value, error));
    }
    return LKS_OK;
}
