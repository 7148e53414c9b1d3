/* A folder keeps no old versions, so all that there is to vacuum is what killed writes have left.
 * That goes as it would with any other write that removes files: by a new generation. */
#include "table/hive/commit.h"

static lks_status count_leftovers(hive_committer *self, path_list removed, monitor *watch,
                                  lks_vacuum_stats *stats, lks_error *error)
{
    arena *memory = &self->current.memory;
    path_list files = {0};
    for (size_t i = 0; i < removed.count; i++) {
        if (strstr(removed.items[i], LAKESIFT_FOLDER "/")) {
            stats->log_files++;
            continue;
        }
        const char *path = path_join(self->place.root, removed.items[i], memory);
        TRY_ALLOC(path, error);
        lks_object_info info;
        lks_status status = store_stat(self->place.store, path, &info, watch, error);
        if (status == LKS_ERROR_NOT_FOUND)
            continue;
        TRY(status);
        stats->bytes += info.size;
        TRY(path_list_add(&files, removed.items[i], memory, error));
    }
    path_list_sort(files);
    vacuum_count(files, stats);
    return LKS_OK;
}

lks_status hive_vacuum(committer *base, const lks_upkeep_options *options, monitor *watch,
                       lks_vacuum_stats *stats, lks_error *error)
{
    hive_committer *self = CONTAINER_OF(base, hive_committer, base);
    replacement leftovers = {0};
    TRY(replacement_confirm(self, &leftovers, error));
    TRY(count_leftovers(self, leftovers.removed, watch, stats, error));
    if (options->dry_run)
        return LKS_OK;
    if (leftovers.removed.count == 0)
        return generation_settle(&self->place, &self->first_journal, error);
    return base->operations->commit(base, &(table_change){0}, error);
}
