/* Whether a write that removes rows may follow the commits that came after the state it read.
 *
 * An append is no obstacle: its rows stay, as if it had come later. Any other commit is one if it
 * has touched a file that this write removes, or has added one that this write would have taken. */
#include "table/delta/write/commit.h"

#include "table/delta/actions.h"

#include <inttypes.h>

enum { COMMITS_AT_ONCE = 256 };

static lks_status fail_conflict(const char *what, const char *path, lks_error *error)
{
    return FAIL(error, LKS_ERROR_CHANGED, "nothing was changed, since another write has %s: %s",
                what, path);
}

static lks_status examine(delta_committer *self, const table_change *change,
                          const log_actions *rival, lks_error *error)
{
    delta_commit *commit = &self->current;
    bool is_append = rival->is_append && !self->settings.is_serializable;
    for (const file_action *action = rival->first; action; action = action->next) {
        if (path_list_has(change->removed, action->file.path))
            return fail_conflict("removed or changed a file that this one saw", action->file.path,
                                 error);
        if (action->is_add && self->definition.outdates_files)
            return fail_conflict("added a file with the old columns", action->file.path, error);
        is_append &= action->is_add;
    }
    for (const file_action *action = rival->first; action && !is_append; action = action->next) {
        if (!action->is_add)
            continue;
        commit->has_rival_rows |= !action->only_rearranges;
        TRY(text_index_add(&commit->rival_files, str_of(action->file.path), &commit->memory,
                           &(uint32_t){0}, error));
    }
    return LKS_OK;
}

static lks_status examine_route(delta_committer *self, const table_change *change,
                                const lks_table *table, log_route route, lks_error *error)
{
    log_reading reading;
    lks_status status = log_reading_init(&reading, table, &route, NULL, error);
    if (status == LKS_OK)
        status = parallel_for(table->source.context->threads, route.count, reading.width,
                              log_read_step, &reading, NULL, error);
    for (size_t i = 0; i < route.count && status == LKS_OK; i++)
        status = examine(self, change, &reading.actions[i], error);
    log_reading_free(&reading);
    return status;
}

/* The base's own table spells paths as the change does. */
static lks_status examine_commits(delta_committer *self, const table_change *change, int64_t from,
                                  log_listing *listing, lks_error *error)
{
    const lks_table *table = change->base ? delta_snapshot_of(change->base)->table : self->table;
    log_route all;
    TRY(log_list_tail(table, from + 1, listing, error));
    if (log_find_route(listing, from, self->head.version, false, &listing->memory, &all, NULL))
        return FAIL(error, LKS_ERROR_CHANGED,
                    "nothing was changed, since the log no longer goes back to version %" PRId64,
                    from);
    for (size_t first = 0; first < all.count; first += COMMITS_AT_ONCE) {
        log_route some = {all.steps + first,
                          .count = MIN(all.count - first, (size_t)COMMITS_AT_ONCE)};
        TRY(examine_route(self, change, table, some, error));
    }
    return LKS_OK;
}

lks_status rivals_check(delta_committer *self, const table_change *change, lks_error *error)
{
    delta_commit *commit = &self->current;
    int64_t from = MAX(commit->examined_version, change->base ? change->base->version : -1);
    size_t known_count = commit->rival_files.count;
    if (from >= self->head.version)
        return LKS_OK;
    log_listing listing = {0};
    lks_status status = examine_commits(self, change, from, &listing, error);
    log_listing_free(&listing);
    TRY(status);
    commit->examined_version = self->head.version;
    if (!change->list_newcomers || !commit->has_rival_rows ||
        commit->rival_files.count == known_count)
        return LKS_OK;
    path_list newcomers = {0};
    TRY(change->list_newcomers(change->argument, &commit->memory, &newcomers, error));
    for (size_t i = 0; i < newcomers.count; i++) {
        if (text_index_find(&commit->rival_files, str_of(newcomers.items[i])) != TEXT_NOT_FOUND)
            return fail_conflict("replaced some of the same rows", newcomers.items[i], error);
    }
    return LKS_OK;
}
