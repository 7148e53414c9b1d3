#include "table/delta/actions.h"

#include "table/delta/conversion.h"
#include "table/delta/deletion_vector.h"
#include "table/delta/partition_values.h"
#include "table/listed/path.h"

#include <stdlib.h>

void action_reader_free(action_reader *reader)
{
    arena_free(&reader->added);
    arena_free(&reader->passing);
    json_reader_free(&reader->json);
    buffer_free(&reader->bytes);
    text_free(&reader->partition);
    path_speller_free(&reader->speller);
}

/* Cuts a query and a password out of a URI. Secret keys often hold a `/` that is not escaped. */
static void drop_secrets(char *uri)
{
    uri[strcspn(uri, "?")] = '\0';
    char *authority = strstr(uri, "://");
    char *colon = authority ? strpbrk(authority + strlen("://"), ":/@") : NULL;
    char *at = colon && *colon == ':' ? strrchr(colon, '@') : NULL;
    if (at)
        memmove(colon, at, strlen(at) + 1);
}

/* A file elsewhere is refused only if a query comes to it: it may have been removed since. */
lks_status listed_file_set_path(listed_file *file, action_reader *reader, lks_str given,
                                arena *memory, lks_error *error)
{
    const lks_table *table = reader->table;
    lks_status status = path_resolve(table->source.store, table->path, given, URI_ENCODED, memory,
                                     &file->path, error);
    if (status == LKS_OK)
        return path_respell(&reader->speller, table, memory, &file->path, error);
    if (status != LKS_ERROR_DENIED)
        return status;
    char *uri = arena_copy(memory, given.data, given.size);
    TRY_ALLOC(uri, error);
    drop_secrets(uri);
    file->path = uri;
    file->is_foreign = true;
    return LKS_OK;
}

static lks_status keep(lks_str text, arena *memory, lks_str *result, lks_error *error)
{
    *result = (lks_str){arena_copy(memory, text.data, text.size), text.size};
    TRY_ALLOC(result->data, error);
    return LKS_OK;
}

static lks_status read_partition(action_reader *reader, const json *values, lks_str *result,
                                 lks_error *error)
{
    if (values && values->kind != JSON_OBJECT)
        return FAIL(error, LKS_ERROR_CORRUPT, "a file's partition values are damaged");
    reader->partition.size = 0;
    for (const json *entry = json_first(values); entry; entry = entry->next)
        partition_text_add(&reader->partition, entry->key, entry->text);
    if (reader->partition.failed)
        return FAIL_MEMORY(error);
    return keep((lks_str){reader->partition.data, reader->partition.size}, &reader->passing, result,
                error);
}

static void link_action(log_actions *actions, file_action *action)
{
    if (actions->is_newest_first && actions->first) {
        action->next = actions->first;
        actions->first = action;
    } else {
        *(actions->last ? &actions->last->next : &actions->first) = action;
        actions->last = action;
    }
}

static lks_status add_file_action(action_reader *reader, const json *given, bool is_add,
                                  log_actions *actions, lks_error *error)
{
    file_action *action = ARENA_NEW(&reader->passing, file_action, 1);
    TRY_ALLOC(action, error);
    action->is_add = is_add;
    const json *changes_data = json_get(given, "dataChange");
    action->only_rearranges = changes_data && str_is(changes_data->text, "false");
    listed_file *file = &action->file;
    arena *memory = is_add ? &reader->added : &reader->passing;
    TRY(listed_file_set_path(file, reader, json_get_string(given, "path"), memory, error));
    TRY(keep(json_get_string(given, "stats"), memory, &file->json, error));
    int64_t size = 0;
    json_to_integer(json_get(given, "size"), &size);
    file->size = (uint64_t)MAX(size, 0);
    json_to_integer(json_get(given, "modificationTime"), &action->modified_millis);
    const json *descriptor = json_get(given, "deletionVector");
    if (descriptor)
        TRY(deletion_vector_parse(descriptor, reader->table, memory, &file->deleted, error));
    if (is_add)
        TRY(read_partition(reader, json_get(given, "partitionValues"), &action->partition, error));
    link_action(actions, action);
    return LKS_OK;
}

/* A sidecar is always in the table's own folder, whatever else its path says. */
static lks_status add_sidecar(action_reader *reader, const json *given, log_actions *actions,
                              lks_error *error)
{
    const char *under = LOG_FOLDER "/_sidecars";
    const char *folder =
        path_in_folder(reader->table->path, (lks_str){under, strlen(under)}, &reader->passing);
    TRY_ALLOC(folder, error);
    lks_str name = json_get_string(given, "path");
    for (size_t end = name.size; end > 0; end--) {
        if (name.data[end - 1] == '/') {
            name = (lks_str){name.data + end, name.size - end};
            break;
        }
    }
    int64_t size = 0;
    json_to_integer(json_get(given, "sizeInBytes"), &size);
    scan_file file = {.size = (uint64_t)MAX(size, 0), .row_count = COUNT_UNKNOWN};
    TRY(path_resolve(reader->table->source.store, folder, name, URI_ENCODED, &reader->passing,
                     &file.path, error));
    TRY_PUSH(&reader->passing, actions->sidecars, actions->sidecar_count, file, error);
    return LKS_OK;
}

static lks_status keep_member(const json *object, const char *key, json_kind kind, arena *memory,
                              const char **text, lks_error *error)
{
    const json *member = json_get(object, key);
    if (!member || member->kind != kind)
        return LKS_OK;
    *text = arena_copy(memory, member->text.data, member->text.size);
    TRY_ALLOC(*text, error);
    return LKS_OK;
}

static lks_status add_commit_info(arena *memory, const json *info, log_actions *actions,
                                  lks_error *error)
{
    actions->is_append =
        str_is(json_get_string(json_get(info, "operationParameters"), "mode"), "Append") ||
        str_is(json_get_string(json_get(info, "operationParameters"), "outputMode"), "Append");
    actions->adopts_files |= commit_adopts_files(info);
    /* Written last, it would be the first to be lost. */
    if (actions->line_count == 0 && !actions->is_newest_first)
        actions->promised = commit_metrics_read(info);
    actions->has_timestamp |=
        json_to_integer(json_get(info, "inCommitTimestamp"), &actions->timestamp_millis);
    TRY(keep_member(info, "operation", JSON_STRING, memory, &actions->operation, error));
    return keep_member(info, "operationParameters", JSON_OBJECT, memory, &actions->parameters,
                       error);
}

lks_status actions_add(action_reader *reader, lks_str kind, const json *action,
                       log_actions *actions, lks_error *error)
{
    if (action->kind == JSON_NULL)
        return LKS_OK;
    if (str_is(kind, "add") || str_is(kind, "remove"))
        return add_file_action(reader, action, str_is(kind, "add"), actions, error);
    if (str_is(kind, "commitInfo"))
        return add_commit_info(&reader->passing, action, actions, error);
    if (str_is(kind, "metaData") && !(actions->is_newest_first && actions->metadata))
        return json_keep(action, &reader->passing, &actions->metadata, error);
    if (str_is(kind, "protocol") && !(actions->is_newest_first && actions->protocol))
        return json_keep(action, &reader->passing, &actions->protocol, error);
    if (str_is(kind, "sidecar"))
        return add_sidecar(reader, action, actions, error);
    actions->change_file_count += str_is(kind, "cdc");
    return LKS_OK;
}

bool action_member_is_dispensable(lks_str kind, lks_str member)
{
    return str_is(kind, "commitInfo") || str_is(member, "stats") || str_is(member, "tags") ||
           str_is(member, "description");
}

typedef struct line_reader {
    action_reader *reader;
    log_actions *actions;
} line_reader;

static lks_status add_line(void *argument, const json *line, lks_error *error)
{
    const line_reader *self = argument;
    if (line->kind != JSON_OBJECT)
        return FAIL(error, LKS_ERROR_CORRUPT, "a line is not a JSON object");
    for (const json *action = line->first; action; action = action->next)
        TRY(actions_add(self->reader, action->key, action, self->actions, error));
    self->actions->line_count++;
    return LKS_OK;
}

lks_status actions_read_file(action_reader *reader, const log_file *file, log_actions *actions,
                             lks_error *error)
{
    const file_source *source = &reader->table->source;
    size_t size = 0;
    TRY(store_read_all(source->store, file->path, &file->info, source->context->memory,
                       &reader->bytes, &size, reader->watch, error));
    /* Order means nothing in a reconciled compaction, but some are just their commits' lines,
     * newest first, which is how delta-kernel reads them. */
    actions->is_newest_first = file->last_version > file->version;
    lks_str text = {(const char *)reader->bytes.data, size};
    lks_status status = json_parse_each(&reader->json, text, action_member_is_dispensable, add_line,
                                        &(line_reader){reader, actions}, error);
    if (status == LKS_OK)
        status = commit_metrics_verify(actions, &reader->json, error);
    return store_blame(source->store, file->path, status, error);
}

lks_status log_reading_init(log_reading *reading, const lks_table *table, const log_route *route,
                            monitor *watch, lks_error *error)
{
    *reading = (log_reading){.table = table, .route = route};
    size_t width = store_parallelism(table->source.store, table->source.context);
    reading->readers = calloc(width, sizeof *reading->readers);
    reading->actions = calloc(route->count + 1, sizeof *reading->actions);
    if (!reading->readers || !reading->actions)
        return FAIL_MEMORY(error);
    reading->width = width;
    for (size_t i = 0; i < width; i++)
        reading->readers[i] = (action_reader){.table = table, .watch = watch};
    return LKS_OK;
}

void log_reading_free(log_reading *reading)
{
    for (size_t i = 0; i < reading->width; i++)
        action_reader_free(&reading->readers[i]);
    free(reading->readers);
    free(reading->actions);
}

lks_status log_read_step(void *reading, size_t step, size_t worker, lks_error *error)
{
    const log_reading *self = reading;
    log_actions actions = {0};
    TRY(actions_read_file(&self->readers[worker], self->route->steps[step], &actions, error));
    self->actions[step] = actions;
    return LKS_OK;
}
