#include "table/delta/delta.h"

#include "store/resolve.h"
#include "table/delta/commit_time.h"
#include "table/delta/load.h"
#include "table/delta/partition_folder.h"

#include <inttypes.h>

static lks_status choose_version(const lks_table *table, const log_listing *listing, monitor *watch,
                                 int64_t *version, lks_error *error)
{
    const lks_table_options *options = &table->options;
    const char *label = table->source.store->label;
    if (listing->latest < 0 && listing->has_creation_mark)
        return FAIL(error, LKS_ERROR_NOT_FOUND,
                    "%s%s: there is no table yet, as the write that makes it has not committed",
                    label, table->path);
    if (listing->latest < 0)
        return FAIL(error, LKS_ERROR_CORRUPT, "%s%s: its " LOG_FOLDER " has no commits", label,
                    table->path);
    if (options->as_of)
        return commit_version_as_of(table, listing, options->as_of, watch, version, error);
    *version = options->has_version ? options->version : listing->latest;
    if (*version < 0 || *version > listing->latest)
        return FAIL(error, LKS_ERROR_NOT_FOUND,
                    "%s%s: there is no version %" PRId64 "; the latest is %" PRId64, label,
                    table->path, *version, listing->latest);
    return LKS_OK;
}

/* The table may have been made anew, with files of the same names and sizes, since another that
 * shares the store was opened. */
static void revalidate_cached_files(const lks_table *table, const log_listing *listing)
{
    const log_file *last = log_files_find(&listing->commits, listing->latest);
    arena memory = {0};
    store_revalidate_versions(table->source.store,
                              last ? arena_format(&memory, "%s %" PRId64 " %s", last->info.version,
                                                  last->info.modified_micros, last->path)
                                   : NULL);
    arena_free(&memory);
}

static lks_status load(lks_table *table, const log_listing *listing, const delta_snapshot *earlier,
                       int64_t version, monitor *watch, snapshot **result, lks_error *error)
{
    delta_snapshot *loaded = NULL;
    TRY(delta_load(table, listing, earlier, version, watch, &loaded, error));
    lks_status status = partition_folder_select(table, &loaded->listed, error);
    if (status == LKS_OK)
        *result = &loaded->listed.state;
    else
        shared_release(&loaded->listed.state.head);
    return status;
}

static lks_status list_and_load(lks_table *table, bool whole_log, log_listing *listing,
                                monitor *watch, snapshot **result, lks_error *error)
{
    int64_t version = table->options.has_version ? table->options.version : INT64_MAX;
    TRY(whole_log ? log_list(table, 0, watch, listing, error)
                  : log_list_recent(table, version, watch, listing, error));
    if (!listing->exists)
        return LKS_OK;
    revalidate_cached_files(table, listing);
    TRY(choose_version(table, listing, watch, &version, error));
    return load(table, listing, NULL, version, watch, result, error);
}

lks_status delta_snapshot_open(lks_table *table, void *unused, monitor *watch, snapshot **result,
                               lks_error *error)
{
    (void)unused;
    *result = NULL;
    if (table->options.has_version && table->options.as_of)
        return FAIL(error, LKS_ERROR_ARGUMENT, "give a version or as_of, not both");
    log_listing listing = {0};
    lks_status status =
        list_and_load(table, table->options.as_of != NULL, &listing, watch, result, error);
    log_listing_free(&listing);
    /* `_last_checkpoint` may be wrong, and a listing may have raced with a writer. */
    if (delta_may_go_around(status))
        status = list_and_load(table, true, &listing, watch, result, error);
    log_listing_free(&listing);
    return status;
}

/* Leaves `*result` NULL when the new commits alone do not lead to the latest version: the log was
 * cleaned past this snapshot, or the table was made anew. */
static lks_status advance(delta_snapshot *self, log_listing *listing, monitor *watch,
                          snapshot **result, lks_error *error)
{
    snapshot *state = &self->listed.state;
    TRY(log_list(self->table, state->version, watch, listing, error));
    if (!self->anchor[0] || strcmp(self->anchor, delta_anchor(listing, state->version)) != 0)
        return LKS_OK;
    if (listing->latest == state->version) {
        shared_retain(&state->head);
        *result = state;
        return LKS_OK;
    }
    lks_status status = load(self->table, listing, self, listing->latest, watch, result, error);
    return delta_may_go_around(status) ? LKS_OK : status;
}

static lks_status load_latest(delta_snapshot *self, monitor *watch, snapshot **result,
                              lks_error *error)
{
    lks_table *table = self->table;
    *result = NULL;
    const file_set *base = self->listed.layers[LAYER_BASE].files;
    if (base && base->has_lost_statistics &&
        delta_snapshot_open(table, NULL, watch, result, NULL) == LKS_OK && *result)
        return LKS_OK;
    log_listing listing = {0};
    lks_status status = advance(self, &listing, watch, result, error);
    log_listing_free(&listing);
    TRY(status);
    if (!*result)
        TRY(delta_snapshot_open(table, NULL, watch, result, error));
    if (!*result)
        return FAIL(error, LKS_ERROR_NOT_FOUND, "%s%s: its " LOG_FOLDER " is gone",
                    table->source.store->label, table->path);
    return LKS_OK;
}

lks_status delta_refresh(snapshot *state, monitor *watch, snapshot **result, lks_error *error)
{
    delta_snapshot *self = CONTAINER_OF(state, delta_snapshot, listed.state);
    lks_table *table = self->table;
    if (table->options.has_version || table->options.as_of) {
        shared_retain(&state->head);
        *result = state;
        return LKS_OK;
    }
    TRY(load_latest(self, watch, result, error));
    /* A table's files never change, but one made anew may have others of the same name and size. */
    if (strcmp(state->table_id, (*result)->table_id) != 0)
        cache_drop_owner(table->source.context->cache, table->source.cache_owner);
    return LKS_OK;
}
