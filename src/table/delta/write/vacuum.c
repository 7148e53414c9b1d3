/* Removing the files that no retained version of a table needs.
 *
 * A file that the log has removed goes once its tombstone is older than the retention. One that the
 * log does not name may belong to a write that has yet to commit. Ours say who wrote them, and go
 * when that writer has left; another engine's go by their age, which must be a day at least.
 *
 * The folder is listed, and each writer looked for, before the log is read. So a writer that is
 * found to be gone cannot have committed anything that the snapshot lacks. */
#include "table/delta/write/commit.h"

#include "lakesift/settings.h"
#include "store/local.h"
#include "table/delta/actions.h"
#include "table/delta/deletion_vector.h"
#include "table/delta/delta.h"
#include "table/delta/write/log_lines.h"
#include "table/delta/write/reconcile.h"
#include "table/file_walk.h"

#define CHANGE_FOLDER "_change_data/"
#define HOUR_MILLIS (DAY_MILLIS / 24)

typedef enum { UNNAMED, EXPIRED, NEEDED } file_status; /* of several, the last stands */

typedef struct found_file {
    uint64_t size;
    int64_t modified_millis;
    bool is_ours, is_abandoned;
    file_status fate;
} found_file;

typedef struct vacuum {
    delta_committer *committer;
    lks_table *table;
    monitor *watch;
    arena memory, scratch;
    int64_t now_millis, retention;

    text_index paths; /* below the table's folder */
    found_file *files;
    path_list nested_tables;
    text_index needed_names; /* a file system may spell a folder otherwise than the log does */
    action_reader reader;
    path_speller speller;
    int64_t sound_checkpoint; /* the version of the one that the snapshot could read, or -1 */
    log_listing log;
    path_list obsolete, obsolete_log;
} vacuum;

/* A request that a killed writer had sent to a remote store may still be carried out. */
static bool has_left(const vacuum *self, const char *owner, const lks_object_info *info)
{
    int64_t age = self->now_millis - info->modified_micros / 1000;
    bool is_settled = !self->table->source.store->traits.may_act_after_failing ||
                      age >= MIN(self->retention, HOUR_MILLIS);
    return is_settled && owner_has_left(owner, info->modified_micros);
}

static lks_status note_file(void *argument, const char *path, const lks_object_info *info,
                            lks_error *error)
{
    vacuum *self = argument;
    const char *nested = strstr(path, "/" LOG_FOLDER);
    if (nested)
        return path_list_add(&self->nested_tables,
                             arena_copy(&self->memory, path, (size_t)(nested - path)),
                             &self->memory, error);
    if (info->is_folder || text_after(path, LOG_FOLDER "/"))
        return LKS_OK;
    const char *owner = delta_file_owner(path);
    found_file file = {info->size, info->modified_micros / 1000, owner != NULL,
                       .is_abandoned = owner ? has_left(self, owner, info)
                                             : local_upload_is_abandoned(path_name(path), info)};
    size_t count = self->paths.count;
    TRY_PUSH(&self->memory, self->files, count, file, error);
    return text_index_add(&self->paths, str_of(path), &self->memory, &(uint32_t){0}, error);
}

static lks_status set_fate(vacuum *self, const char *path, file_status fate, lks_error *error)
{
    const char *below = path ? path_below(self->table->path, path) : NULL;
    uint32_t number = below ? text_index_find(&self->paths, str_of(below)) : TEXT_NOT_FOUND;
    if (number != TEXT_NOT_FOUND)
        self->files[number].fate = MAX(self->files[number].fate, fate);
    if (number != TEXT_NOT_FOUND || !path || fate != NEEDED)
        return LKS_OK;
    return text_index_add(&self->needed_names, str_of(path_name(path)), &self->memory,
                          &(uint32_t){0}, error);
}

static lks_status note_action(void *argument, const reconciled_action *action, lks_error *error)
{
    vacuum *self = argument;
    int64_t removed_millis = 0;
    json_to_integer(json_get(action->members, "deletionTimestamp"), &removed_millis);
    bool is_needed =
        action->kind == ACTION_ADD || removed_millis > self->now_millis - self->retention;
    TRY(set_fate(self, action->path, is_needed ? NEEDED : EXPIRED, error));
    const json *descriptor = json_get(action->members, "deletionVector");
    if (json_get_string(descriptor, "storageType").size == 0)
        return LKS_OK;
    const deletions *deleted;
    const char *path;
    arena_reset(&self->scratch);
    TRY(deletion_vector_parse(descriptor, self->table, &self->scratch, &deleted, error));
    TRY(deletion_vector_file(deleted, &self->speller, &self->scratch, &path, error));
    return set_fate(self, path, is_needed ? NEEDED : EXPIRED, error);
}

/* Writers put files at the top, in partitions' folders, or under a random prefix of two letters. */
static bool looks_like_the_tables(vacuum *self, const char *path)
{
    const char *in_changes = text_after(path, CHANGE_FOLDER);
    const char *rest = in_changes ? in_changes : path, *name = path_name(rest);
    const char *extension = strrchr(name, '.');
    arena_reset(&self->scratch);
    const char *folder = path_folder(rest, &self->scratch);
    if (!folder || !extension || path_is_hidden(rest))
        return false;
    for (size_t i = 0; i < self->nested_tables.count; i++) {
        if (path_below(self->nested_tables.items[i], path))
            return false;
    }
    bool is_vector = text_after(name, "deletion_vector_") && strcmp(extension, ".bin") == 0;
    bool has_prefix = strlen(folder) == 2 && (is_vector || text_after(name, "part-"));
    return (is_vector || strcmp(extension, ".parquet") == 0) &&
           (!*folder || has_prefix || path_is_all_partitions(folder));
}

static bool must_go(vacuum *self, const char *path, const found_file *file)
{
    if (text_index_find(&self->needed_names, str_of(path_name(path))) != TEXT_NOT_FOUND)
        return false;
    if (file->fate != UNNAMED)
        return file->fate == EXPIRED;
    if (file->is_abandoned && !file->is_ours)
        return true; /* an unfinished upload */
    int64_t age = file->modified_millis > 0 ? self->now_millis - file->modified_millis : 0;
    bool is_left = file->is_ours ? file->is_abandoned : age > MAX(self->retention, DAY_MILLIS);
    return is_left && looks_like_the_tables(self, path);
}

static lks_status note_old_removal(void *argument, const json *action, lks_error *error)
{
    vacuum *self = argument;
    listed_file file = {0};
    if (action_kind_of(action->key) != ACTION_REMOVE)
        return LKS_OK;
    TRY(listed_file_set_path(&file, &self->reader, json_get_string(action, "path"), &self->memory,
                             error));
    return note_action(self, &(reconciled_action){ACTION_REMOVE, action, file.path}, error);
}

/* A checkpoint keeps tombstones only for the table's retention. The commits before it are read for
 * a longer one, or to account for an old file of an unusual name, such as Trino's. */
static bool needs_old_removals(vacuum *self)
{
    for (size_t i = 0; i < self->paths.count; i++) {
        const char *path = self->paths.texts[i].data;
        bool is_old = self->now_millis - self->files[i].modified_millis > self->retention;
        if (self->files[i].fate == UNNAMED && is_old && !path_is_hidden(path) &&
            !looks_like_the_tables(self, path))
            return true;
    }
    return self->retention > self->committer->settings.file_retention;
}

static lks_status note_old_removals(vacuum *self, lks_error *error)
{
    const log_files *commits = &self->log.commits;
    const log_file **old = NULL;
    size_t count = 0;
    for (size_t i = 0; i < commits->count && commits->items[i].version <= self->sound_checkpoint;
         i++)
        TRY_PUSH(&self->memory, old, count, &commits->items[i], error);
    return log_lines_visit(self->table, old, count,
                           &(action_visitor){note_old_removal, .argument = self}, error);
}

static lks_status judge_files(vacuum *self, lks_vacuum_stats *stats, lks_error *error)
{
    snapshot *state = NULL;
    TRY(delta_snapshot_open(self->table, NULL, self->watch, &state, error));
    if (!state)
        return FAIL(error, LKS_ERROR_CHANGED, "%s: its " LOG_FOLDER " is gone", self->table->uri);
    reconcile_request request = {delta_snapshot_of(state),
                                 {&ADD_WITHOUT_STATISTICS, &ACTION_COLUMNS[ACTION_REMOVE]},
                                 note_action,
                                 self,
                                 self->watch};
    lks_status status = reconcile_actions(&request, error);
    self->sound_checkpoint = delta_snapshot_of(state)->checkpoint_version;
    shared_release(&state->head);
    TRY(status);
    TRY(log_list(self->table, 0, self->watch, &self->log, error));
    if (needs_old_removals(self))
        TRY(note_old_removals(self, error));
    for (size_t i = 0; i < self->paths.count; i++) {
        const char *path = self->paths.texts[i].data;
        if (!must_go(self, path, &self->files[i]))
            continue;
        stats->bytes += self->files[i].size;
        TRY(path_list_add(&self->obsolete, path, &self->memory, error));
    }
    path_list_sort(self->obsolete);
    vacuum_count(self->obsolete, stats);
    return LKS_OK;
}

static lks_status note_leftover_in_log(void *argument, const char *name,
                                       const lks_object_info *info, lks_error *error)
{
    vacuum *self = argument;
    const char *creator = text_after(name, CREATION_MARK);
    if (creator ? !owner_has_left(creator, info->modified_micros)
                : !local_upload_is_abandoned(name, info))
        return LKS_OK;
    return path_list_add(&self->obsolete_log, arena_string(&self->memory, name), &self->memory,
                         error);
}

/* The version of the newest checkpoint that is as old as the log's retention, or -1. Only commits
 * that are all so old count, whatever a later one's file says. */
static int64_t find_oldest_kept(const vacuum *self)
{
    const table_settings *settings = &self->committer->settings;
    const log_files *commits = &self->log.commits;
    int64_t cutoff = self->now_millis - MAX(settings->log_retention, self->retention), version = -1;
    if (!settings->cleans_log || settings->log_retention < 0)
        return -1;
    for (size_t i = 0; i < commits->count; i++) {
        int64_t millis = commits->items[i].info.modified_micros / 1000;
        if (millis <= 0 || millis > cutoff)
            break;
        version = commits->items[i].version;
    }
    size_t position = self->log.checkpoints.count;
    log_files parts =
        log_previous_checkpoint(&self->log, MIN(version, self->sound_checkpoint), &position);
    return parts.count > 0 ? parts.items->version : -1;
}

static lks_status judge_log(vacuum *self, const char *folder, lks_error *error)
{
    lks_list_request request = {folder, .on_entry = note_leftover_in_log, .argument = self};
    TRY(store_list(self->table->source.store, &request, self->watch, error));
    int64_t oldest = find_oldest_kept(self);
    const log_files *kinds[] = {&self->log.checksums, &self->log.compactions, &self->log.commits,
                                &self->log.checkpoints};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        for (size_t i = 0; i < kinds[kind]->count && kinds[kind]->items[i].version < oldest; i++)
            TRY(path_list_add(&self->obsolete_log, path_name(kinds[kind]->items[i].path),
                              &self->memory, error));
    }
    return LKS_OK;
}

static lks_status choose_retention(vacuum *self, const lks_upkeep_options *options,
                                   lks_error *error)
{
    int64_t own = self->committer->settings.file_retention;
    uint64_t asked = (uint64_t)own;
    if (options->older_than)
        TRY(lks_parse_span(options->older_than, &asked, error));
    self->retention = (int64_t)asked;
    if (own < 0 && !(options->older_than && options->force))
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "%s: its " FILE_RETENTION
                    " is not a span that lakesift can read; give one, and "
                    "force it",
                    self->table->uri);
    if (self->retention >= own || options->force)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_ARGUMENT,
                "%s: the table keeps removed files for %.4g hours, for older versions and for "
                "queries that are running; to keep them only for %s, force it",
                self->table->uri, (double)own / HOUR_MILLIS, options->older_than);
}

static lks_status run(vacuum *self, const lks_upkeep_options *options, lks_vacuum_stats *stats,
                      lks_error *error)
{
    const file_source *source = &self->table->source;
    const char *log_folder = path_join(self->table->path, LOG_FOLDER, &self->memory);
    TRY_ALLOC(log_folder, error);
    TRY(choose_retention(self, options, error));
    TRY(walk_files(source->store, self->table->path, note_file, self, self->watch, error));
    TRY(judge_files(self, stats, error));
    TRY(judge_log(self, log_folder, error));
    stats->log_files = self->obsolete_log.count;
    if (options->dry_run)
        return LKS_OK;
    TRY(monitor_check(self->watch, error));
    TRY(remove_files_below(source->context, source->store, self->table->path, self->obsolete,
                           error));
    return remove_files_below(source->context, source->store, log_folder, self->obsolete_log,
                              error);
}

lks_status delta_vacuum(committer *base, const lks_upkeep_options *options, monitor *watch,
                        lks_vacuum_stats *stats, lks_error *error)
{
    delta_committer *owner = delta_committer_of(base);
    vacuum self = {owner, owner->table, watch, .now_millis = os_wall_micros() / 1000,
                   .reader.table = owner->table};
    lks_status status = run(&self, options, stats, error);
    text_index_free(&self.paths);
    text_index_free(&self.needed_names);
    action_reader_free(&self.reader);
    path_speller_free(&self.speller);
    log_listing_free(&self.log);
    arena_free(&self.scratch);
    arena_free(&self.memory);
    return status;
}
