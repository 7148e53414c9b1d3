/* The JSON of a commit. Its actions on files are written once, and the rest for each attempt. */
#include "table/delta/write/commit.h"

#include "expr/function/json_text.h"
#include "store/resolve_uri.h"
#include "table/delta/commit_metrics.h"
#include "table/delta/write/reconcile.h"
#include "table/partition.h"

#include <assert.h>
#include <inttypes.h>

typedef struct describer {
    delta_committer *self;
    const table_change *change;
    text_builder *text;
    int64_t now_millis;
    const char *changes_data; /* "true" or "false" */
    text_index siblings;
    const json **sibling_values; /* their `partitionValues`, by number */
    size_t removed_count;
} describer;

static void add_member_of(text_builder *text, const json *action, const char *key)
{
    const json *member = json_get(action, key);
    if (!member)
        return;
    text_format(text, ",\"%s\":", key);
    json_add_compact(text, member);
}

/* A descriptor from a checkpoint has nulls for what is absent. */
static void add_descriptor(text_builder *text, const json *descriptor)
{
    text_add_string(text, ",\"deletionVector\":{\"storageType\":");
    json_add_string(text, json_get_string(descriptor, "storageType"));
    for (const json *member = descriptor->first; member; member = member->next) {
        if (member->kind == JSON_NULL || str_is(member->key, "storageType"))
            continue;
        text_add_string(text, ",");
        json_add_string(text, member->key);
        text_add_string(text, ":");
        json_add_compact(text, member);
    }
    text_add_string(text, "}");
}

/* Readers find the `add` by the very text of its path and deletion vector. */
static lks_status add_remove(void *argument, const reconciled_action *add, lks_error *error)
{
    static const char *const REPEATED[] = {"path", "partitionValues", "size",
                                           "tags", "baseRowId",       "defaultRowCommitVersion"};
    describer *state = argument;
    if (!path_list_has(state->change->removed, add->path))
        return LKS_OK;
    const json *values = json_get(add->members, "partitionValues");
    const json *descriptor = json_get(add->members, "deletionVector");
    state->removed_count++;
    text_format(state->text,
                "{\"remove\":{\"deletionTimestamp\":%" PRId64
                ",\"dataChange\":%s,\"extendedFileMetadata\":%s",
                state->now_millis, state->changes_data, values ? "true" : "false");
    for (size_t i = 0; i < COUNT_OF(REPEATED); i++)
        add_member_of(state->text, add->members, REPEATED[i]);
    if (json_get_string(descriptor, "storageType").size > 0)
        add_descriptor(state->text, descriptor);
    text_add_string(state->text, "}}\n");
    uint32_t number = text_index_find(&state->siblings, str_of(add->path));
    if (number == TEXT_NOT_FOUND || !values)
        return LKS_OK;
    return json_keep(values, &state->self->current.memory, &state->sibling_values[number], error);
}

static lks_status add_removes(describer *state, lks_error *error)
{
    delta_commit *commit = &state->self->current;
    for (size_t i = 0; i < commit->file_count; i++) {
        const char *sibling = commit->files[i].place.sibling;
        if (sibling)
            TRY(text_index_add(&state->siblings, str_of(sibling), NULL, &(uint32_t){0}, error));
    }
    state->sibling_values = ARENA_NEW(&commit->memory, const json *, state->siblings.count);
    TRY_ALLOC(state->sibling_values, error);
    reconcile_request request = {delta_snapshot_of(state->change->base),
                                 {&ADD_WITHOUT_STATISTICS},
                                 add_remove,
                                 .argument = state};
    TRY(reconcile_actions(&request, error));
    assert(state->removed_count == state->change->removed.count);
    return LKS_OK;
}

/* A folder's name spells a value as the log does, but that the log has a `T` in an instant. */
static lks_status add_partition_values(describer *state, const char *folder, lks_error *error)
{
    const table_definition *table = &state->self->definition.table;
    text_add_string(state->text, "{");
    for (size_t i = 0; i < table->partition_count; i++) {
        const field *key = table->partition_columns[i];
        size_t size = strcspn(folder, "/");
        partition_name name;
        TRY(partition_name_split((lks_str){folder, size}, &state->self->current.memory, &name,
                                 error));
        folder += size + (folder[size] == '/');
        if (!name.text.data && !key->nullable)
            return FAIL(error, LKS_ERROR_SCHEMA, "\"%s\" is not nullable, but holds a null",
                        key->name);
        char *space = key->timezone && name.text.data ? strchr(name.text.data, ' ') : NULL;
        if (space)
            *space = 'T';
        json_add_string(state->text, str_of(field_stored_name(key)));
        text_add_string(state->text, ":");
        json_add_compact(state->text,
                         &(json){name.text.data ? JSON_STRING : JSON_NULL, .text = name.text});
        text_add(state->text, ",", i + 1 < table->partition_count);
    }
    text_add_string(state->text, "}");
    return LKS_OK;
}

static lks_status add_add(describer *state, const added_file *file, lks_error *error)
{
    text_builder *text = state->text;
    assert(file->statistics);
    text_add_string(text, "{\"add\":{\"path\":\"");
    uri_encode(text, path_below(state->self->table->path, file->path), "/=");
    text_add_string(text, "\",\"partitionValues\":");
    if (file->place.sibling) {
        const json *values =
            state->sibling_values[text_index_find(&state->siblings, str_of(file->place.sibling))];
        json_add_compact(text, values ? values : &(json){.kind = JSON_OBJECT});
    } else {
        TRY(add_partition_values(state, file->place.folder, error));
    }
    text_format(
        text, ",\"size\":%" PRIu64 ",\"modificationTime\":%" PRId64 ",\"dataChange\":%s,\"stats\":",
        file->size, state->now_millis, state->changes_data);
    json_add_string(text, str_of(file->statistics));
    text_add_string(text, "}}\n");
    return LKS_OK;
}

lks_status commit_describe_files(delta_committer *self, const table_change *change,
                                 lks_error *error)
{
    delta_commit *commit = &self->current;
    describer state = {self, change, &commit->file_actions, os_wall_micros() / 1000,
                       .changes_data =
                           self->base.target.replacing == REPLACING_TO_COMPACT ? "false" : "true"};
    text_add_string(state.text, "");
    lks_status status = change->removed.count > 0 ? add_removes(&state, error) : LKS_OK;
    for (size_t i = 0; i < commit->file_count && status == LKS_OK; i++)
        status = add_add(&state, &commit->files[i], error);
    text_index_free(&state.siblings);
    return status == LKS_OK && state.text->failed ? FAIL_MEMORY(error) : status;
}

/* Spark's parameters are all strings, and its lists are JSON within those. */
static void add_list_parameter(text_builder *text, const char *key, const json *list)
{
    text_builder inner = {0};
    json_add_compact(&inner, list ? list : &(json){.kind = JSON_ARRAY});
    text_format(text, "\"%s\":", key);
    json_add_string(text, str_of(text_view(&inner)));
    text->failed |= inner.failed;
    text_free(&inner);
}

static void add_operation(const delta_committer *self, const table_change *change,
                          text_builder *text)
{
    const write_target *target = &self->base.target;
    json filter = {JSON_STRING, .text = str_of(change->filter_text ? change->filter_text : "")};
    json filters = {JSON_ARRAY, .first = change->filter_text ? &filter : NULL};
    bool is_write = target->replacing < REPLACING_TO_DELETE;
    bool only_creates = !head_has_table(&self->head) && self->current.file_count == 0;
    text_format(text, ",\"operation\":\"%s\",\"operationParameters\":{",
                only_creates                               ? "CREATE TABLE"
                : is_write                                 ? "WRITE"
                : target->replacing == REPLACING_TO_DELETE ? "DELETE"
                                                           : "OPTIMIZE");
    if (is_write) {
        text_format(text, "\"mode\":\"%s\",",
                    commit_is_append(self)             ? "Append"
                    : target->mode == LKS_WRITE_CREATE ? "ErrorIfExists"
                                                       : "Overwrite");
        if (target->replacing == REPLACING_PARTITIONS)
            text_add_string(text, "\"partitionOverwriteMode\":\"dynamic\",");
        add_list_parameter(text, "partitionBy",
                           json_get(self->definition.metadata, "partitionColumns"));
    }
    text_add(text, ",", is_write && change->filter_text);
    if (!is_write || change->filter_text)
        add_list_parameter(text, "predicate", &filters);
    text_add_string(text, "}");
}

static void add_metrics(const delta_commit *commit, const table_change *change, text_builder *text)
{
    uint64_t bytes = 0, rows[2] = {0};
    for (size_t i = 0; i < commit->file_count; i++) {
        bytes += commit->files[i].size;
        rows[commit->files[i].place.sibling != NULL] += commit->files[i].row_count;
    }
    text_format(text,
                ",\"operationMetrics\":{\"numAddedFiles\":\"%zu\",\"numRemovedFiles\":\"%zu\","
                "\"numOutputRows\":\"%" PRIu64 "\",\"numCopiedRows\":\"%" PRIu64
                "\",\"numDeletedRows\":\"%" PRIu64 "\",\"numOutputBytes\":\"%" PRIu64 "\"}",
                commit->file_count, change->removed.count, rows[0], rows[1], change->rows_removed,
                bytes);
}

static void add_commit_info(const delta_committer *self, const table_change *change, int64_t now,
                            text_builder *text)
{
    const log_head *head = &self->head;
    text_add_string(text, "{\"commitInfo\":{");
    if (self->settings.stamps_commits) {
        now = MAX(now, MIN(head->stamp_millis, INT64_MAX - 1) + 1);
        text_format(text, "\"inCommitTimestamp\":%" PRId64 ",", now);
    }
    text_format(text, "\"timestamp\":%" PRId64, now);
    add_operation(self, change, text);
    if (head_has_table(head))
        text_format(text, ",\"readVersion\":%" PRId64,
                    change->base ? change->base->version : head->version);
    text_format(text, ",\"isBlindAppend\":%s", commit_is_append(self) ? "true" : "false");
    add_metrics(&self->current, change, text);
    text_format(text, ",\"engineInfo\":\"" OWN_ENGINE LKS_VERSION "\",\"txnId\":\"%s\"}}\n",
                self->current.id);
}

static void add_action(text_builder *text, const char *kind, const json *action)
{
    text_format(text, "{\"%s\":", kind);
    json_add_compact(text, action);
    text_add_string(text, "}\n");
}

void commit_add_text(const delta_committer *self, const table_change *change, text_builder *text)
{
    int64_t now = os_wall_micros() / 1000;
    add_commit_info(self, change, now, text);
    if (self->definition.changes_protocol)
        add_action(text, "protocol", self->definition.protocol);
    if (self->definition.changes_metadata)
        add_action(text, "metaData", self->definition.metadata);
    if (self->current.has_app_version) {
        text_add_string(text, "{\"txn\":{\"appId\":");
        json_add_string(text, str_of(self->app_id));
        text_format(text, ",\"version\":%" PRId64 ",\"lastUpdated\":%" PRId64 "}}\n",
                    self->base.next_app_version, now);
    }
    text_add(text, text_view(&self->current.file_actions), self->current.file_actions.size);
}
