#include "table/delta/write/commit.h"

#include "table/delta/write/checkpoint_file.h"
#include "table/delta/write/file_statistics.h"
#include "table/file_walk.h"

#include <assert.h>
#include <inttypes.h>

#define FILE_PREFIX "part-"

enum { TIME_DIGITS = 16, MOST_FAILED_REQUESTS = 3 };

static lks_status blame(const delta_committer *self, lks_status status, lks_error *error)
{
    return store_blame(self->base.target.store, self->base.target.path, status, error);
}

const char *delta_file_owner(const char *path)
{
    const char *time = text_after(path_name(path), FILE_PREFIX);
    if (!time || strspn(time, "0123456789") != TIME_DIGITS || time[TIME_DIGITS] != '-')
        return NULL;
    const char *owner = time + TIME_DIGITS + 1;
    return strspn(owner, "0123456789abcdef") == OWNER_ID_DIGITS ? owner : NULL;
}

static lks_status begin(delta_committer *self, lks_error *error)
{
    delta_commit *commit = &self->current;
    if (commit->has_begun)
        return LKS_OK;
    commit->has_begun = true;
    commit->in_doubt_version = commit->examined_version = self->head.own_version = -1;
    commit->micros = self->last_micros = MAX(os_wall_micros(), self->last_micros + 1);
    self->head.own_id = commit->id;
    TRY(owner_id_new(&commit->owner, error));
    return uuid_text_new(commit->id, error);
}

static lks_status mark_creation(delta_committer *self, lks_error *error)
{
    delta_commit *commit = &self->current;
    const char *name =
        arena_format(&commit->memory, LOG_FOLDER "/" CREATION_MARK "%s", commit->owner.text);
    TRY_ALLOC(name, error);
    TRY_ALLOC(commit->creation_mark = path_join(self->table->path, name, &commit->memory), error);
    return store_write_all(self->base.target.store, commit->creation_mark, (lks_bytes){0}, true,
                           NULL, error);
}

/* Names sort by time, so a table's rows come in the order of their commits. */
lks_status delta_add_file(committer *base, file_place place, const char **path, size_t *number,
                          lks_error *error)
{
    delta_committer *self = delta_committer_of(base);
    delta_commit *commit = &self->current;
    arena *memory = &commit->memory;
    TRY(begin(self, error));
    if (!head_has_table(&self->head) && !commit->creation_mark)
        TRY(mark_creation(self, error));
    *number = commit->file_count;
    const char *name =
        arena_format(memory, "%s%s" FILE_PREFIX "%016" PRId64 "-%s-%07zu.parquet", place.folder,
                     *place.folder ? "/" : "", commit->micros, commit->owner.text, *number);
    added_file added = {.path = name ? path_join(self->table->path, name, memory) : NULL,
                        .place = {arena_string(memory, place.folder), place.sibling}};
    if (!added.path || !added.place.folder)
        return FAIL_MEMORY(error);
    TRY_PUSH(memory, commit->files, commit->file_count, added, error);
    commit->moves_rows |= place.sibling != NULL;
    *path = added.path;
    return LKS_OK;
}

lks_status delta_note_file(committer *base, const written_file *file, lks_error *error)
{
    delta_committer *self = delta_committer_of(base);
    assert(file->number < self->current.file_count);
    added_file *added = &self->current.files[file->number];
    text_builder text = {0};
    file_statistics_add_json(&text, file, &self->settings);
    added->size = file->size;
    added->row_count = file->row_count;
    added->statistics = text.failed ? NULL : arena_string(&self->current.memory, text.data);
    text_free(&text);
    TRY_ALLOC(added->statistics, error);
    return LKS_OK;
}

static void end(delta_committer *self)
{
    delta_commit *commit = &self->current;
    text_free(&commit->file_actions);
    text_index_free(&commit->rival_files);
    arena_free(&commit->memory);
    *commit = (delta_commit){0};
    self->head.own_id = NULL;
}

/* The mark goes only after the files that it keeps from being read. */
static lks_status undo(delta_committer *self)
{
    const write_target *target = &self->base.target;
    delta_commit *commit = &self->current;
    path_list files = {0};
    for (size_t i = 0; i < commit->file_count; i++)
        TRY(path_list_add(&files, path_below(self->table->path, commit->files[i].path),
                          &commit->memory, NULL));
    TRY(remove_files_below(target->context, target->store, self->table->path, files, NULL));
    if (commit->creation_mark)
        TRY(store_remove(target->store, commit->creation_mark, NULL));
    if (head_has_table(&self->head))
        return LKS_OK;
    remove_empty_folder(target->store, path_join(target->path, LOG_FOLDER, &commit->memory));
    if (self->was_absent)
        remove_empty_folder(target->store, target->path);
    return LKS_OK;
}

void delta_roll_back(committer *base)
{
    delta_committer *self = delta_committer_of(base);
    if (self->current.has_begun && self->current.in_doubt_version < 0)
        (void)undo(self);
    end(self);
}

static lks_status fail_changed(const delta_committer *self, lks_status status, lks_error *error)
{
    bool is_misfit = status == LKS_ERROR_SCHEMA || status == LKS_ERROR_CHANGED;
    if (!is_misfit)
        return status;
    if (error)
        error->status = LKS_ERROR_CHANGED;
    return error_prefix(error, LKS_ERROR_CHANGED,
                        "another write has %s it during this one, which was not committed",
                        self->table_id ? "changed" : "made");
}

/* The files are written, so the table must still store its columns as it did. */
static lks_status check_definition(delta_committer *self, lks_error *error)
{
    if (!self->brings_rows || self->redefinitions == self->head.redefinitions)
        return LKS_OK;
    lks_status status = write_definition_make(&self->intent, &self->head, &self->base.memory,
                                              &self->definition, error);
    if (status == LKS_OK)
        status = write_definition_check_still_holds(&self->written_under, &self->definition, error);
    self->redefinitions = self->head.redefinitions;
    return fail_changed(self, status, error);
}

static lks_status check_same_table(const delta_committer *self, const table_change *change,
                                   lks_error *error)
{
    const char *now = head_table_id(&self->head);
    const char *then = change->base ? change->base->table_id : self->table_id;
    if ((then && (!now || strcmp(then, now) != 0)) ||
        (change->base && change->base->version > self->head.version))
        return FAIL(
            error, LKS_ERROR_CHANGED,
            "the table was removed or made anew during this write, which was not committed");
    if (now && self->base.target.mode == LKS_WRITE_CREATE && !self->has_committed)
        return FAIL(error, LKS_ERROR_EXISTS,
                    "another write has made it meanwhile; ask to overwrite or append");
    return LKS_OK;
}

static lks_status check_may_commit(delta_committer *self, const table_change *change,
                                   lks_error *error)
{
    TRY(check_same_table(self, change, error));
    TRY(delta_check_settings(self, error));
    TRY(check_definition(self, error));
    return commit_is_append(self) ? LKS_OK : rivals_check(self, change, error);
}

/* A vacuum takes a file that no commit has named for a week for that of a dead writer. */
static lks_status check_files_are_there(const delta_committer *self, lks_error *error)
{
    const delta_commit *commit = &self->current;
    bool is_old = os_wall_micros() - commit->micros > OWNER_PATIENCE_MICROS / 2;
    for (size_t i = 0; is_old && i < commit->file_count; i++)
        TRY(store_stat(self->base.target.store, commit->files[i].path, &(lks_object_info){0}, NULL,
                       error));
    return LKS_OK;
}

static bool is_repeat(delta_committer *self)
{
    const app_transaction *known =
        self->app_id ? head_find_transaction(&self->head, str_of(self->app_id)) : NULL;
    self->base.app_version = known ? known->version : -1;
    return self->current.has_app_version && known && known->version >= self->base.next_app_version;
}

/* Whatever else it returns, the version may have been published: see `in_doubt_version`. */
static lks_status publish(delta_committer *self, const table_change *change, lks_error *error)
{
    delta_commit *commit = &self->current;
    lks_store *store = self->base.target.store;
    int64_t version = self->head.version + 1;
    text_builder text = {0};
    commit_add_text(self, change, &text);
    const char *path = log_path(self->table, version, "json", &commit->memory);
    lks_status status = FAIL_MEMORY(error);
    if (path && !text.failed) {
        status = store_write_all(store, path, (lks_bytes){(const uint8_t *)text.data, text.size},
                                 false, &self->base.access, error);
        /* A remote store that says EXISTS may have repeated a request whose reply it lost. */
        bool is_refused = status == LKS_ERROR_DENIED || status == LKS_ERROR_UNSUPPORTED ||
                          (status == LKS_ERROR_EXISTS && !store->traits.may_act_after_failing);
        commit->in_doubt_version = is_refused ? commit->in_doubt_version : version;
    }
    if (status == LKS_OK) {
        if (head_take_own(&self->head, (lks_str){text.data, text.size}, !change->is_last, NULL))
            self->head.knows_totals = false;
        self->head.own_version = version;
    }
    text_free(&text);
    return status;
}

/* A remote store may yet carry out a request that it has not refused, until its version is taken.
 */
static lks_status catch_up(delta_committer *self, lks_error *error)
{
    delta_commit *commit = &self->current;
    log_head *head = &self->head;
    uint64_t redefinitions = head->redefinitions;
    lks_status status = head_advance(head, error);
    if (commit->in_doubt_version < 0)
        return status;
    if (status != LKS_OK)
        status = head_advance(head, error);
    bool is_taken = head->version >= commit->in_doubt_version;
    bool may_have_skipped = is_taken && head->redefinitions != redefinitions;
    if (status == LKS_OK && head->own_version < 0 && may_have_skipped)
        status = head_look_for_own(head, commit->in_doubt_version, error);
    if (head->own_version >= 0)
        return LKS_OK;
    TRY(status);
    if (is_taken || !self->base.target.store->traits.may_act_after_failing)
        commit->in_doubt_version = -1;
    return LKS_OK;
}

/* Each lost race is another writer's success, so only failures are counted. Succeeds without an
 * `own_version` if the table has the commit's `app_version` already. */
static lks_status race(delta_committer *self, const table_change *change, lks_error *error)
{
    lks_error failure = {0};
    for (int failures = 0;;) {
        int64_t tried = self->head.version + 1;
        TRY(catch_up(self, error));
        if (self->head.own_version >= 0)
            return LKS_OK;
        bool was_beaten = self->head.version >= tried;
        bool may_pass = self->current.in_doubt_version >= 0 && ++failures < MOST_FAILED_REQUESTS;
        if (failure.status != LKS_OK && !was_beaten && !may_pass)
            return error_copy(error, &failure);
        if (is_repeat(self))
            return LKS_OK;
        TRY(blame(self, check_may_commit(self, change, error), error));
        if (!self->current.file_actions.data)
            TRY(commit_describe_files(self, change, error));
        failure.status = publish(self, change, &failure);
        if (failure.status == LKS_OK)
            return LKS_OK;
    }
}

static void warn(const delta_committer *self, const char *what, const lks_error *cause)
{
    lks_error warning;
    error_format(&warning, cause->status, "the rows are committed, but %s: %s", what,
                 cause->message);
    if (self->on_warning)
        self->on_warning(self->warning_argument, warning.message);
}

/* One that its writer missed, by a kill or for lack of the habit, is made up for. */
static bool checkpoint_is_due(delta_committer *self)
{
    log_head *head = &self->head;
    int64_t interval = self->settings.checkpoint_interval;
    if (head->version % interval == 0)
        return head->version > 0;
    if (head->version - head->checkpoint_version >= 2 * interval)
        head->checkpoint_version = log_read_hint(self->table, NULL);
    return head->version - head->checkpoint_version >= 2 * interval;
}

static lks_status make_checkpoint(delta_committer *self, lks_error *error)
{
    delta_snapshot *state = NULL;
    self->head.checkpoint_version = self->head.version;
    TRY(head_snapshot(&self->head, &state, error));
    head_count_files(&self->head, state);
    lks_status status = checkpoint_write(state, &self->settings, &self->base.access, error);
    shared_release(&state->listed.state.head);
    return status;
}

/* None of this is needed for the commit to stand. */
static void follow_up(delta_committer *self)
{
    log_head *head = &self->head;
    lks_error cause;
    if (self->current.creation_mark)
        (void)store_remove(self->base.target.store, self->current.creation_mark, NULL);
    if (head->version != head->own_version ||
        settings_read(head->protocol, head->metadata, &self->settings, NULL) != LKS_OK)
        return;
    if (checkpoint_is_due(self) && make_checkpoint(self, &cause) != LKS_OK)
        warn(self, "no checkpoint could be written", &cause);
    (void)head_write_checksum(head, self->settings.stamps_commits, &self->base.access, NULL);
}

static lks_status check_app_version(const delta_committer *self, lks_error *error)
{
    if (!self->has_used_app_version || self->base.next_app_version > self->used_app_version)
        return LKS_OK;
    return FAIL(error, LKS_ERROR_ARGUMENT,
                "each commit needs a higher app_version than the last, which was %" PRId64,
                self->used_app_version);
}

static bool has_work(const delta_committer *self, const table_change *change)
{
    return self->current.file_count > 0 || change->removed.count > 0 ||
           (!self->has_committed && self->definition.changes_metadata);
}

/* From now on the table has the columns that the first commit gave it. */
static void settle_intent(delta_committer *self)
{
    self->intent.schema_mode =
        self->intent.schema_mode == LKS_SCHEMA_MERGE ? LKS_SCHEMA_MERGE : LKS_SCHEMA_SAME;
    self->intent.may_repartition = false;
    self->intent.may_lack_columns = true;
    self->redefinitions = self->head.redefinitions - 1;
}

lks_status delta_commit_change(committer *base, const table_change *change, lks_error *error)
{
    delta_committer *self = delta_committer_of(base);
    if (!has_work(self, change))
        return LKS_OK;
    TRY(check_app_version(self, error));
    TRY(begin(self, error));
    TRY(check_files_are_there(self, error));
    self->current.has_app_version =
        self->app_id && self->current.file_count + change->removed.count > 0;
    self->has_used_app_version |= self->current.has_app_version;
    lks_status status = race(self, change, error);
    if (self->current.in_doubt_version >= 0)
        status = error_prefix(error, status, "the new rows may or may not be committed");
    TRY(status);
    if (self->head.own_version >= 0) {
        follow_up(self);
        if (self->current.has_app_version)
            base->app_version = base->next_app_version;
        end(self);
    } else {
        base->repeats++;
        delta_roll_back(base);
    }
    if (!self->has_committed)
        settle_intent(self);
    base->version = self->head.own_version >= 0 ? self->head.own_version : self->head.version;
    self->table_id = head_table_id(&self->head);
    self->has_committed = true;
    self->used_app_version = base->next_app_version;
    return LKS_OK;
}
