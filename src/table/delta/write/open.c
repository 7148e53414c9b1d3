/* Opening a Delta table for writing: all that is checked before a byte is written. */
#include "table/delta/write/commit.h"

#include "table/file_walk.h"
#include "table/hive/file_kind.h"

#include <inttypes.h>
#include <stdio.h>

static lks_status blame(const delta_committer *self, lks_status status, lks_error *error)
{
    return store_blame(self->base.target.store, self->base.target.path, status, error);
}

lks_status uuid_text_new(char text[UUID_TEXT_SIZE], lks_error *error)
{
    uint32_t bits[4];
    TRY(os_random(bits, sizeof bits, error));
    (void)snprintf(text, UUID_TEXT_SIZE, "%08x-%04x-4%03x-%04x-%04x%08x", bits[0], bits[1] >> 16,
                   bits[1] & 0xfff, 0x8000 | bits[2] >> 18, bits[2] & 0xffff, bits[3]);
    return LKS_OK;
}

static lks_status fail_change_feed(lks_error *error)
{
    return FAIL(error, LKS_ERROR_UNSUPPORTED,
                "removing some of a file's rows needs the writer feature \"changeDataFeed\" here, "
                "which lakesift lacks; it can remove only whole files and partitions");
}

lks_status delta_check_settings(delta_committer *self, lks_error *error)
{
    const log_head *head = &self->head;
    replacing_reason replacing = self->base.target.replacing;
    if (!head_has_table(head))
        return LKS_OK;
    TRY(settings_read(head->protocol, head->metadata, &self->settings, error));
    if (replacing >= REPLACING_TO_COMPACT || commit_is_append(self))
        return LKS_OK;
    if (self->settings.is_append_only && self->base.target.mode != LKS_WRITE_CREATE)
        return FAIL(error, LKS_ERROR_DENIED,
                    "the table is append-only (delta.appendOnly), so no row can be removed");
    return self->settings.has_change_feed && self->current.moves_rows ? fail_change_feed(error)
                                                                      : LKS_OK;
}

static lks_status keep_columns(delta_committer *self, const written_columns *columns,
                               lks_error *error)
{
    write_intent *intent = &self->intent;
    field keys = {"", TYPE_STRUCT, .children = columns->keys, .child_count = columns->key_count};
    TRY(field_copy(&intent->columns, columns->all, &self->base.memory, error));
    return field_copy(&intent->keys, &keys, &self->base.memory, error);
}

static lks_status accept(committer *base, written_columns *columns, lks_error *error)
{
    delta_committer *self = delta_committer_of(base);
    TRY(keep_columns(self, columns, error));
    lks_status status =
        write_definition_make(&self->intent, &self->head, &base->memory, &self->definition, error);
    TRY(blame(self, status, error));
    self->brings_rows = true;
    self->written_under = self->definition;
    self->redefinitions = self->head.redefinitions;
    self->settings = self->definition.settings;
    self->intent.may_lack_columns |= head_has_table(&self->head);
    base->compression = self->settings.compression;
    columns->conformed = self->definition.conformed;
    columns->table_schema = self->definition.table.schema;
    columns->rules = self->definition.rules;
    columns->rule_count = self->definition.rule_count;
    return LKS_OK;
}

static lks_status define_rewrite(committer *base, snapshot *state, arena *memory,
                                 const field **columns, lks_error *error)
{
    delta_committer *self = delta_committer_of(base);
    const delta_snapshot *old = delta_snapshot_of(state);
    if (self->settings.has_change_feed && base->target.replacing != REPLACING_TO_COMPACT)
        return blame(self, fail_change_feed(error), error);
    table_definition definition;
    TRY(definition_read(old->protocol, old->metadata, DEFINED_FOR_REWRITING, memory, &definition,
                        error));
    field *stored = ARENA_NEW(memory, field, 1);
    TRY_ALLOC(*columns = stored, error);
    *stored = (field){.name = "", .type = TYPE_STRUCT};
    for (size_t i = 0; i < definition.schema->child_count; i++) {
        field column = definition.schema->children[i];
        if (column.origin == ORIGIN_DATA && column.type != TYPE_NULL)
            TRY_PUSH(memory, stored->children, stored->child_count, column, error);
    }
    return LKS_OK;
}

static void destroy(committer *base)
{
    delta_committer *self = delta_committer_of(base);
    head_free(&self->head);
    lks_table_close(self->table);
}

static lks_status open_no_snapshot(lks_table *table, void *unused, monitor *watch,
                                   snapshot **result, lks_error *error)
{
    (void)table, (void)unused, (void)watch, (void)result, (void)error;
    return LKS_OK;
}

static lks_status keep_properties(delta_committer *self, const lks_write_options *options,
                                  lks_error *error)
{
    arena *memory = &self->base.memory;
    TRY_GIVEN_ARRAY(options->table_properties, options->table_property_count, error);
    lks_key_value *kept = ARENA_NEW(memory, lks_key_value, options->table_property_count);
    TRY_ALLOC(self->intent.properties = kept, error);
    for (size_t i = 0; i < options->table_property_count; i++) {
        lks_key_value given = options->table_properties[i];
        TRY(settings_check_property(given, error));
        TRY_ALLOC(kept[i].key = arena_string(memory, given.key), error);
        TRY_ALLOC(kept[i].value = arena_string(memory, given.value), error);
    }
    self->intent.property_count = options->table_property_count;
    return LKS_OK;
}

static lks_status keep_options(delta_committer *self, const lks_write_options *options,
                               lks_error *error)
{
    write_intent *intent = &self->intent;
    intent->schema_mode = options->schema_mode;
    intent->may_lack_columns = options->schema_mode == LKS_SCHEMA_MERGE;
    intent->may_repartition = self->base.target.mode == LKS_WRITE_OVERWRITE;
    /* Readers believe the bounds of a file that is younger than its table. */
    intent->created_millis = os_wall_micros() / 1000 - 1;
    TRY(uuid_text_new(intent->uuid, error));
    if (options->schema_mode == LKS_SCHEMA_REPLACE && self->base.target.mode == LKS_WRITE_APPEND)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "only an overwrite of the whole table can replace its schema");
    if (options->app_id)
        TRY_ALLOC(self->app_id = arena_string(&self->base.memory, options->app_id), error);
    self->base.next_app_version = options->app_version;
    self->head.needs_transactions = self->base.has_app_id = options->app_id != NULL;
    self->on_warning = options->on_warning;
    self->warning_argument = options->warning_argument;
    return keep_properties(self, options, error);
}

static lks_status refuse_plain_file(void *argument, const char *path, const lks_object_info *info,
                                    lks_error *error)
{
    (void)argument;
    if (strstr(path, "/" LOG_FOLDER) && path[0] != '_' && path[0] != '.')
        return FAIL(error, LKS_ERROR_EXISTS,
                    "it holds another Delta table (%s); write to a folder of its own", path);
    if (info->is_folder || file_kind_of(path) != FILE_PARQUET || path_is_hidden(path) ||
        delta_file_owner(path))
        return LKS_OK;
    return FAIL(error, LKS_ERROR_EXISTS,
                "it holds Parquet files, such as %s, which a new Delta table would hide; write to "
                "another folder",
                path);
}

/* Another engine may have been making the table just then. */
static lks_status check_may_create(delta_committer *self, lks_error *error)
{
    const write_target *target = &self->base.target;
    lks_error cause;
    lks_status status =
        walk_files(target->store, target->path, refuse_plain_file, NULL, NULL, &cause);
    if (status == LKS_OK)
        return LKS_OK;
    TRY(head_advance(&self->head, error));
    return head_has_table(&self->head) ? LKS_OK : error_copy(error, &cause);
}

static lks_status read_keys(delta_committer *self, lks_error *error)
{
    arena *memory = &self->base.memory;
    table_definition definition;
    TRY(definition_read(self->head.protocol, self->head.metadata, DEFINED_FOR_READING, memory,
                        &definition, error));
    self->keys = (field){.name = "", .type = TYPE_STRUCT};
    for (size_t i = 0; i < definition.partition_count; i++)
        TRY_PUSH(memory, self->keys.children, self->keys.child_count,
                 *definition.partition_columns[i], error);
    self->base.keys = &self->keys;
    return LKS_OK;
}

/* New files in a private table are private. Elsewhere the umask decides. */
static lks_status follow_access(delta_committer *self, lks_error *error)
{
    const char *path = log_path(self->table, self->head.version, "json", &self->base.memory);
    store_access *access = &self->base.access;
    TRY_ALLOC(path, error);
    lks_status status = store_access_narrow(access, self->base.target.store, NULL, path, error);
    access->is_limited &= !(access->mode & READABLE_BY_OTHERS);
    return status;
}

static lks_status open_existing(delta_committer *self, lks_error *error)
{
    committer *base = &self->base;
    const app_transaction *known =
        self->app_id ? head_find_transaction(&self->head, str_of(self->app_id)) : NULL;
    base->version = self->head.version;
    base->app_version = known ? known->version : -1;
    self->table_id = head_table_id(&self->head);
    if (base->target.mode == LKS_WRITE_CREATE &&
        !(known && known->version >= base->next_app_version))
        return FAIL(error, LKS_ERROR_EXISTS,
                    "it is a Delta table already; ask to overwrite or append");
    TRY(read_keys(self, error));
    TRY(delta_check_settings(self, error));
    base->compression = self->settings.compression;
    return follow_access(self, error);
}

lks_status delta_committer_open(committer **result, const write_target *target, bool exists,
                                lks_error *error)
{
    static const committer_operations operations = {.accept = accept,
                                                    .define_rewrite = define_rewrite,
                                                    .add_file = delta_add_file,
                                                    .note_file = delta_note_file,
                                                    .commit = delta_commit_change,
                                                    .roll_back = delta_roll_back,
                                                    .vacuum = delta_vacuum,
                                                    .destroy = destroy};
    committer *base = *result = committer_new(sizeof(delta_committer), target);
    TRY_ALLOC(base, error);
    delta_committer *self = delta_committer_of(base);
    base->operations = &operations;
    base->has_log = base->has_data = true;
    self->was_absent = !exists;
    TRY(keep_options(self, target->options ? target->options : &(lks_write_options){0}, error));
    TRY(table_open_with(&self->table, target->path,
                        &(lks_table_options){.context = target->context, .store = target->store},
                        open_no_snapshot, NULL, error));
    self->head.table = self->table;
    TRY(head_load(&self->head, error));
    if (!head_has_table(&self->head) && exists)
        TRY(check_may_create(self, error));
    return !head_has_table(&self->head) ? LKS_OK : blame(self, open_existing(self, error), error);
}
