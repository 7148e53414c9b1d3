#include "upkeep/upkeep.h"

#include "index/index.h"
#include "lakesift/settings.h"
#include "table/delta/load.h"
#include "table/iceberg/iceberg.h"

enum { MOST_ATTEMPTS = 8 };

static const lks_upkeep_options DEFAULTS;

static lks_status check_is_whole_and_current(lks_table *table, const snapshot *state,
                                             lks_error *error)
{
    lks_object_info info;
    if (snapshot_is_iceberg(state)) /* whose metadata need not be in its folder */
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "%s is an Iceberg table, which lakesift only reads", table->uri);
    if (table_names_a_version(table))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "%s: it was opened at a version or a time, and only the latest can be changed",
                    table->uri);
    if (table->partition_names)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "%s is one partition of a Delta table; name the table, and the partition in "
                    "a filter",
                    table->uri);
    if (table->is_found_by_path && (state->root || (store_stat(table->source.store, table->path,
                                                               &info, NULL, NULL) == LKS_OK &&
                                                    !info.is_folder)))
        return LKS_OK;
    return FAIL(error, LKS_ERROR_ARGUMENT,
                "%s: only a folder, a Delta table or one file can be changed, not a glob or a list "
                "of files",
                table->uri);
}

/* Close the committer and release the snapshot even when this fails. */
static lks_status open_table(lks_table *table, replacing_reason reason, monitor *watch,
                             snapshot **state, committer **destination, lks_error *error)
{
    TRY(table_refresh(table, watch, error));
    TRY(table_snapshot(table, watch, state, error));
    TRY(check_is_whole_and_current(table, *state, error));
    write_target target = {table->source.context,
                           table->source.store,
                           table->path,
                           LKS_WRITE_APPEND,
                           (*state)->root != NULL,
                           reason,
                           .format = delta_snapshot_of(*state) ? FORMAT_DELTA : FORMAT_PARQUET};
    return committer_open(destination, &target, error);
}

/* If the erased values cannot be taken out of an index, all of it goes. */
static lks_status tend_indexes(lks_table *table, committer *destination, lks_error *error)
{
    lks_status status = table_refresh(table, NULL, error);
    if (status == LKS_OK)
        status = index_purge_stored(table, error);
    if (status != LKS_OK && destination->target.is_folder && !table->options.index_folder) {
        destination->target.replacing = REPLACING_NOTHING;
        status = committer_remove_indexes(destination, table->path, NULL, error);
    }
    return error_prefix(error, status,
                        "the change is committed, but an index may still have old values");
}

static lks_status take_and_commit(upkeep *self, snapshot *state, upkeep_step step, lks_error *error)
{
    query_run *run = self->run;
    removal *old = &self->old_rows;
    const field *declared;
    TRY(query_run_declared_keys(run, &declared, error));
    TRY(removal_choose_from(old, run->query->table, state, declared, error));
    TRY(step(self, error));
    TRY(monitor_check(old->watch, error));
    return removal_commit(old, true, error);
}

static lks_status attempt(query_run *run, replacing_reason reason, upkeep_step step,
                          const lks_upkeep_options *options, lks_write_stats *stats,
                          lks_error *error)
{
    lks_table *table = run->query->table;
    upkeep self = {run, options,
                   .old_rows = {NULL, run->spec.filter, run->spec.clock, run->setting.watch,
                                options->compression, options->dry_run, .is_active = true}};
    removal *old = &self.old_rows;
    snapshot *state = NULL;
    lks_status status = open_table(table, reason, old->watch, &state, &old->destination, error);
    if (status == LKS_OK)
        status = take_and_commit(&self, state, step, error);
    committer_roll_back(old->destination);
    if (status == LKS_OK) {
        *stats = old->totals;
        stats->version = old->destination->version;
        stats->app_version = -1;
    }
    if (status == LKS_OK && stats->files_removed > 0 && !options->dry_run)
        status = tend_indexes(table, old->destination, error);
    removal_free(old);
    committer_close(old->destination);
    shared_release(state ? &state->head : NULL);
    return status;
}

lks_status upkeep_run(lks_query *query, replacing_reason reason, upkeep_step step,
                      const lks_upkeep_options *options, lks_write_stats *stats, lks_error *error)
{
    lks_write_stats done = {.version = -1, .app_version = -1};
    query_run *run;
    TRY(CHECK_RESERVED(lks_upkeep_options, options, error));
    TRY(query_run_new(&run, query, error));
    const query_spec *spec = &run->spec;
    lks_status status = LKS_ERROR_CHANGED;
    if (spec->select.count + spec->group_by.count + spec->having.count > 0 || spec->distinct ||
        spec->limit != NO_LIMIT || spec->offset > 0)
        status = FAIL(error, LKS_ERROR_ARGUMENT,
                      "a query that changes its table cannot select, group or limit rows");
    for (int i = 0; i < MOST_ATTEMPTS && status == LKS_ERROR_CHANGED && done.files_removed == 0;
         i++)
        status = attempt(run, reason, step, options ? options : &DEFAULTS, &done, error);
    monitor_tell_warnings(run->setting.watch, query->on_warning, query->warning_argument);
    query_run_close(run);
    if (stats)
        *stats = done;
    return status;
}

static lks_status vacuum(lks_table *table, committer *destination,
                         const lks_upkeep_options *options, monitor *watch, lks_vacuum_stats *stats,
                         lks_error *error)
{
    if (options->older_than)
        TRY(lks_parse_span(options->older_than, &(uint64_t){0}, error));
    TRY(destination->operations->vacuum(destination, options, watch, stats, error));
    return options->dry_run ? LKS_OK : tend_indexes(table, destination, error);
}

lks_status lks_table_vacuum(lks_table *table, const lks_upkeep_options *options,
                            lks_vacuum_stats *stats, lks_error *error)
{
    TRY_GIVEN(table, error);
    TRY(CHECK_RESERVED(lks_upkeep_options, options, error));
    options = options ? options : &DEFAULTS;
    monitor watch;
    monitor_init(&watch);
    watch.on_progress = options->on_progress;
    watch.progress_argument = options->progress_argument;
    lks_vacuum_stats done = {0};
    snapshot *state = NULL;
    committer *destination = NULL;
    lks_status status = open_table(table, REPLACING_TO_VACUUM, &watch, &state, &destination, error);
    shared_release(state ? &state->head : NULL);
    if (status == LKS_OK)
        status = vacuum(table, destination, options, &watch, &done, error);
    committer_roll_back(destination);
    committer_close(destination);
    monitor_destroy(&watch);
    if (stats)
        *stats = done;
    return status;
}
