#include "table/iceberg/iceberg.h"

#include "lakesift/delta.h"
#include "store/resolve.h"
#include "table/iceberg/inflate.h"
#include "table/iceberg/rest.h"
#include "table/iceberg/state.h"
#include "table/paths.h"

#include <stdlib.h>

#define GZIP_MAGIC "\x1f\x8b"

static void destroy(shared *head)
{
    iceberg_snapshot *self = CONTAINER_OF(head, iceberg_snapshot, state.head);
    memory_refund(self->state.source.context->memory, self->charged);
    rest_catalog_release(self->catalog);
    json_reader_free(&self->reader);
    json_reader_free(&self->mapping_reader);
    arena_free(&self->memory);
    free(self);
}

static lks_status refresh(snapshot *state, monitor *watch, snapshot **result, lks_error *error)
{
    const iceberg_snapshot *self = iceberg_snapshot_of(state);
    if (self->stays) {
        shared_retain(&state->head);
        *result = state;
        return LKS_OK;
    }
    TRY(self->catalog ? rest_catalog_snapshot(self->table, self->catalog, watch, result, error)
                      : iceberg_snapshot_open(self->table, watch, result, error));
    if (!state->table_id || !(*result)->table_id ||
        strcmp(state->table_id, (*result)->table_id) == 0)
        return LKS_OK;
    shared_release(&(*result)->head);
    return FAIL(error, LKS_ERROR_NOT_FOUND,
                "%s: the table was dropped, and another has taken its place; open that anew",
                self->table->uri);
}

static const snapshot_operations OPERATIONS = {.choose_files = iceberg_choose_files,
                                               .refresh = refresh,
                                               .describe_files = iceberg_describe_files,
                                               .history = iceberg_history};

bool snapshot_is_iceberg(const snapshot *state)
{
    return state->operations == &OPERATIONS;
}

int32_t lks_table_schema_id(lks_table *table)
{
    if (!table)
        return -1;
    mutex_lock(&table->lock);
    snapshot *state = table->current;
    int32_t id = snapshot_is_iceberg(state) ? iceberg_snapshot_of(state)->schema_id : -1;
    mutex_unlock(&table->lock);
    return id;
}

static lks_status load(iceberg_snapshot *self, lks_str text, const char *file, monitor *watch,
                       lks_error *error)
{
    const file_source *source = &self->state.source;
    const char *folder = NULL;
    self->origin = self->table->uri;
    if (file) {
        TRY_ALLOC(folder = path_folder(file, &self->memory), error);
        self->origin = arena_format(&self->memory, "%s%s", source->store->label, file);
        TRY_ALLOC(self->origin, error);
    }
    self->text = (lks_str){arena_copy(&self->memory, text.data, text.size), text.size};
    TRY_ALLOC(self->text.data, error);
    TRY(error_prefix(error, iceberg_read_metadata(self, folder, error), "%s", self->origin));
    store_revalidate_versions(source->store, self->state.table_id);
    TRY(iceberg_read_manifest_list(self, watch, error));
    size_t size = self->memory.size + self->reader.nodes.size;
    TRY(memory_charge(source->context->memory, size, error));
    self->charged = size;
    return LKS_OK;
}

lks_status iceberg_snapshot_new(lks_table *table, lks_str text, const char *file,
                                rest_catalog *catalog, monitor *watch, snapshot **result,
                                lks_error *error)
{
    iceberg_snapshot *self = calloc(1, sizeof *self);
    TRY_ALLOC(self, error);
    self->state = (snapshot){.operations = &OPERATIONS,
                             .source = table->source,
                             .schema = &self->schema.root,
                             .schema_is_complete = true,
                             .hidden_keys = &self->keys,
                             .prunes_by_bounds = true,
                             .files_are_immutable = true};
    shared_init(&self->state.head, destroy);
    self->state.source.matching = MATCH_BY_ID;
    self->state.source.rules = &self->schema.rules;
    self->table = table;
    self->catalog = rest_catalog_retain(catalog);
    self->stays = !catalog && iceberg_is_metadata_file(table->path);
    lks_status status = load(self, text, file, watch, error);
    if (status == LKS_OK)
        *result = &self->state;
    else
        destroy(&self->state.head);
    return status;
}

static lks_status open_file(lks_table *table, const char *path, monitor *watch, snapshot **result,
                            lks_error *error)
{
    lks_store *store = table->source.store;
    inflater unpacker = {.pool = table->source.context->memory};
    buffer stored = {0};
    size_t size = 0;
    lks_status status =
        store_read_all(store, path, NULL, unpacker.pool, &stored, &size, watch, error);
    lks_bytes bytes = {stored.data, size};
    if (status == LKS_OK && bytes_start_with(bytes, GZIP_MAGIC)) {
        status = store_blame(store, path, inflater_run(&unpacker, PACKED_GZIP, bytes, &size, error),
                             error);
        bytes = (lks_bytes){unpacker.output.data, size};
    }
    if (status == LKS_OK)
        status = iceberg_snapshot_new(table, (lks_str){(const char *)bytes.data, bytes.size}, path,
                                      NULL, watch, result, error);
    inflater_free(&unpacker);
    buffer_free(&stored);
    return status;
}

lks_status iceberg_has_version_hint(const lks_table *table, monitor *watch, bool *has_hint,
                                    lks_error *error)
{
    arena memory = {0};
    const char *hint = NULL;
    lks_status status =
        iceberg_read_hint(table->source.store, table->path, watch, &memory, &hint, error);
    /* Some gateways answer for any name. A listing will still show the table, if it is one. */
    *has_hint = hint && (*hint || table->source.store->traits.has_folders);
    arena_free(&memory);
    return status == LKS_ERROR_DENIED ? LKS_OK : status;
}

static lks_status open_by_hint(lks_table *table, monitor *watch, arena *memory, snapshot **result,
                               lks_error *error)
{
    const char *hint = NULL, *path = NULL;
    TRY(iceberg_read_hint(table->source.store, table->path, watch, memory, &hint, error));
    if (!hint)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "%s: its version hint is gone", table->uri);
    TRY(iceberg_follow_hint(table->source.store, table->path, hint, watch, memory, &path, error));
    return open_file(table, path, watch, result, error);
}

lks_status iceberg_snapshot_open(lks_table *table, monitor *watch, snapshot **result,
                                 lks_error *error)
{
    if (iceberg_is_metadata_file(table->path))
        return open_file(table, table->path, watch, result, error);
    arena memory = {0};
    lks_status status = open_by_hint(table, watch, &memory, result, error);
    arena_free(&memory);
    return status;
}
