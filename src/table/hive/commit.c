#include "table/hive/commit.h"

#include "store/local.h"

#include <assert.h>
#include <inttypes.h>

enum { MOST_ATTEMPTS = 8, MOST_GENERATIONS_LOST = 64 };

static hive_committer *hive_of(committer *base)
{
    return CONTAINER_OF(base, hive_committer, base);
}

static lks_status blame(const hive_committer *self, lks_status status, lks_error *error)
{
    return store_blame(self->place.store, self->place.root, status, error);
}

static lks_status load_journal(hive_committer *self, journal *now, lks_error *error)
{
    return journal_load(now, &self->place, &self->current.memory, error);
}

static lks_status fail_lost(const hive_committer *self, lks_error *error)
{
    if (self->claims && self->base.target.mode == LKS_WRITE_CREATE)
        return blame(self,
                     FAIL(error, LKS_ERROR_EXISTS,
                          "another write has made it meanwhile; ask to overwrite or append"),
                     error);
    return blame(self,
                 FAIL(error, LKS_ERROR_CHANGED,
                      "another write changed it during this one, which was not committed"),
                 error);
}

/* Offers a generation that changes no file, and reloads `now`. Settling needs the right to delete,
 * which an appender may lack, and is then left to the next writer. */
static lks_status offer_keys(hive_committer *self, journal *now, const field *keys,
                             lks_error *error)
{
    TRY(generation_settle(&self->place, now, error));
    TRY(generation_offer(&self->place, now, &(generation){.winner = "", .keys = keys}, error));
    TRY(load_journal(self, now, error));
    (void)generation_settle(&self->place, now, NULL);
    return load_journal(self, now, error);
}

static bool is_being_repartitioned(const journal *now)
{
    for (size_t i = 0; i < now->entry_count; i++) {
        if (now->entries[i].repartitions && now->entries[i].number > now->generation)
            return true;
    }
    return false;
}

/* An append and a write that changes the keys cannot both stand. Once the append can be seen, it
 * takes the generation that the other wants, which holds nobody up if that one is dead. It looks
 * twice, since a listing that takes time can miss a write that commits and settles meanwhile. */
static lks_status guard_keys(hive_committer *self, journal *now, lks_error *error)
{
    if (!self->brings_rows)
        return LKS_OK;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        self->has_seen_record |= now->keys != NULL;
        if (now->keys)
            TRY(blame(self, preflight_check_recorded_keys(self, now->keys, error), error));
        else if (now->generation != self->first_journal.generation)
            TRY(blame(self, preflight_check_still_suits(self, error), error));
        self->first_journal.generation = now->generation;
        if (!is_being_repartitioned(now))
            return LKS_OK;
        TRY(offer_keys(self, now, now->keys, error));
    }
    return fail_lost(self, error);
}

/* Among appenders that find no table, the first one's keys stand. */
static lks_status record_first_keys(hive_committer *self, lks_error *error)
{
    journal now;
    TRY(load_journal(self, &now, error));
    if (!now.keys) {
        TRY(blame(self, preflight_check_still_suits(self, error), error));
        TRY(offer_keys(self, &now, &self->keys, error));
    }
    self->needs_record = false;
    return LKS_OK;
}

static lks_status announce(hive_committer *self, lks_error *error)
{
    hive_commit *commit = &self->current;
    const char *name = arena_format(&commit->memory, JOURNAL_PENDING "%s%s", commit->owner.text,
                                    self->replaces_some ? JOURNAL_REPLACES : "");
    if (name && self->claims)
        name = arena_format(&commit->memory, "%s%s%" PRIu64, name,
                            self->repartitions ? JOURNAL_REPARTITIONS : JOURNAL_CLAIMS,
                            self->first_journal.generation + 1);
    TRY(journal_put(&self->place, commit->pending = name, error));

    journal now;
    TRY(load_journal(self, &now, error));
    for (size_t i = 0; i < now.entry_count; i++) {
        if (now.entries[i].kind == ENTRY_CLOCK)
            self->last_micros = MAX(self->last_micros, now.entries[i].number);
    }
    if (self->claims)
        return now.generation == self->first_journal.generation ? LKS_OK : fail_lost(self, error);
    /* The folder may have been emptied under a writer that lives long. */
    if (self->has_seen_record && !now.keys) {
        TRY(record_first_keys(self, error));
        TRY(load_journal(self, &now, error));
    }
    return guard_keys(self, &now, error);
}

static lks_status begin(hive_committer *self, lks_error *error)
{
    hive_commit *commit = &self->current;
    commit->has_begun = true;
    bool has_many = self->keys.child_count > 0 || self->base.target.may_split;
    commit->kind = self->claims || self->replaces_some ? FILE_OF_CLAIM
                   : has_many                          ? FILE_OF_APPEND
                                                       : FILE_ALONE;
    TRY(owner_id_new(&commit->owner, error));
    if (self->needs_record)
        TRY(record_first_keys(self, error));
    if (commit->kind != FILE_ALONE)
        TRY(announce(self, error));
    self->last_micros = MAX((uint64_t)os_wall_micros(), self->last_micros + 1);
    commit->micros = self->last_micros;
    return LKS_OK;
}

static lks_status add_file(committer *base, file_place place, const char **path, size_t *number,
                           lks_error *error)
{
    hive_committer *self = hive_of(base);
    hive_commit *commit = &self->current;
    if (!commit->has_begun)
        TRY(begin(self, error));
    assert(commit->kind != FILE_ALONE || commit->files.count == 0);
    arena *memory = &commit->memory;
    *number = commit->files.count;
    const char *name = journal_name_file(commit->kind, commit->micros, &commit->owner,
                                         commit->files.count, memory);
    TRY_ALLOC(name = name ? path_join(place.folder, name, memory) : NULL, error);
    TRY_ALLOC(*path = path_join(self->place.root, name, memory), error);
    return path_list_add(&commit->files, name, memory, error);
}

static lks_status load_and_guard_keys(hive_committer *self, journal *now, lks_error *error)
{
    TRY(load_journal(self, now, error));
    return guard_keys(self, now, error);
}

/* A folder may be converted to a managed table while a writer has it open. A remote store is spared
 * the requests at the first commit, since opening has just made them. */
static lks_status check_still_plain(const hive_committer *self, lks_error *error)
{
    const journal_place *place = &self->place;
    if (place->store->costs.has_latency && !self->has_committed)
        return LKS_OK;
    managed_check check = {place->context, place->store, MANAGED_FOR_WRITING, NULL};
    return managed_check_folder(&check, place->root, error);
}

static lks_status before_publishing(committer *base, lks_error *error)
{
    hive_committer *self = hive_of(base);
    hive_commit *commit = &self->current;
    if (commit->kind == FILE_ALONE) {
        TRY(check_still_plain(self, error));
        return load_and_guard_keys(self, &(journal){0}, error);
    }
    if (commit->kind != FILE_OF_APPEND || commit->tick)
        return LKS_OK;
    commit->tick = arena_format(&commit->memory, JOURNAL_CLOCK "%016" PRIu64 "-%.*s",
                                MAX((uint64_t)os_wall_micros(), commit->micros),
                                OWNER_RANDOM_DIGITS, commit->owner.text);
    return journal_put(&self->place, commit->tick, error);
}

/* The file is published, and so committed, unless it proves to have the wrong keys. An overwrite
 * that has replaced it saw it in time. */
static lks_status commit_alone(hive_committer *self, lks_error *error)
{
    journal now = {0};
    lks_status status = load_and_guard_keys(self, &now, error);
    if (status == LKS_OK && !store_is_local(self->place.store))
        status = load_and_guard_keys(self, &now, error);
    if (status != LKS_ERROR_SCHEMA)
        return LKS_OK;
    const char *name = self->current.files.items[0];
    const char *path = path_join(self->place.root, name, &self->current.memory);
    lks_object_info info;
    bool is_replaced =
        path_list_has(now.replaced, name) ||
        (path && store_stat(self->place.store, path, &info, NULL, NULL) == LKS_ERROR_NOT_FOUND);
    return is_replaced ? LKS_OK : status;
}

/* An overwrite clears away a write that it takes for dead. */
static lks_status check_still_pending(hive_committer *self, const journal *now, lks_error *error)
{
    const char *name = self->current.pending;
    const char *path = path_join(LAKESIFT_FOLDER, name, &self->current.memory);
    TRY_ALLOC(path, error);
    bool is_pending = journal_find(now, name) && !path_list_has(now->replaced, path);
    return is_pending ? LKS_OK : fail_lost(self, error);
}

static lks_status fail_in_doubt(hive_committer *self, lks_status status, lks_error *error)
{
    self->current.is_in_doubt = true;
    return error_prefix(error, status, "the new rows may or may not be committed");
}

/* `status` is that of the step which commits, and which has not been seen to take effect. A remote
 * store may yet carry out a request that it has not refused. */
static lks_status fail_step(hive_committer *self, lks_status status, lks_error *error)
{
    bool is_refused = status == LKS_ERROR_DENIED || status == LKS_ERROR_UNSUPPORTED;
    return self->place.store->traits.may_act_after_failing && !is_refused
               ? fail_in_doubt(self, status, error)
               : status;
}

static lks_status load_outcome(hive_committer *self, journal *now, lks_error *error)
{
    lks_status status = load_journal(self, now, error);
    if (status != LKS_OK)
        status = load_journal(self, now, error);
    return status == LKS_OK ? LKS_OK : fail_in_doubt(self, status, error);
}

/* Commits by making the generation after that of `now`, and reloads `now`. */
static lks_status make_generation(hive_committer *self, journal *now, const generation *next,
                                  lks_error *error)
{
    TRY(check_still_pending(self, now, error));
    TRY(generation_settle(&self->place, now, error));
    uint64_t base = now->generation;
    lks_error cause;
    lks_status status = generation_offer(&self->place, now, next, &cause);
    if (status != LKS_OK)
        status = generation_offer(&self->place, now, next, &cause);
    TRY(load_outcome(self, now, error));
    const journal_entry *own = journal_find(now, next->winner);
    if (!own || !journal_is_unfinished(now, own))
        return LKS_OK;
    if (now->generation == base && status != LKS_OK)
        return fail_step(self, error_copy(error, &cause), error);
    if (!now->is_unsettled)
        (void)generation_settle(&self->place, now, NULL);
    return fail_lost(self, error);
}

static lks_status clear_away(hive_committer *self, const journal *now, path_list indexed_folders,
                             lks_error *error)
{
    TRY(error_prefix(error, generation_settle(&self->place, now, error),
                     "the new rows are committed, but other engines may still see old ones"));
    for (size_t i = 0; i < indexed_folders.count; i++) {
        const char *folder = indexed_folders.items[i];
        bool is_above =
            strcmp(folder, self->place.root) != 0 && !path_below(self->place.root, folder);
        lks_status status =
            committer_remove_indexes(&self->base, folder, is_above ? "" : NULL, error);
        /* Credentials may cover the partition alone. */
        TRY(error_prefix(error, is_above && status == LKS_ERROR_DENIED ? LKS_OK : status,
                         "the new rows are committed, but an index still has the old values"));
    }
    return LKS_OK;
}

static lks_status commit_claim(hive_committer *self, lks_error *error)
{
    replacement old = {0};
    bool overwrites = self->base.target.mode == LKS_WRITE_OVERWRITE;
    lks_status status =
        overwrites || self->repartitions ? replacement_confirm(self, &old, error) : LKS_OK;
    TRY(status == LKS_ERROR_CHANGED && !overwrites ? fail_lost(self, error) : status);
    journal now;
    TRY(load_journal(self, &now, error));
    if (now.generation != self->first_journal.generation)
        return fail_lost(self, error);
    generation next = {self->current.pending, &self->keys, old.removed};
    TRY(make_generation(self, &now, &next, error));
    self->current.has_begun = self->claims = false;
    self->has_seen_record = self->keys.child_count > 0;
    self->first_journal.generation++;
    return clear_away(self, &now, old.indexed_folders, error);
}

/* No file goes without a new generation. So if this write makes the next one, all that it has
 * confirmed still holds. */
static lks_status try_replacement(hive_committer *self, const table_change *change, bool *has_lost,
                                  lks_error *error)
{
    journal before, now;
    replacement old = {0};
    TRY(load_and_guard_keys(self, &before, error));
    TRY(check_still_pending(self, &before, error));
    TRY(replacement_confirm(self, &old, error));
    TRY(replacement_check_rivals(self, change, &before, error));
    TRY(load_journal(self, &now, error));
    generation next = {self->current.pending, now.keys, old.removed};
    lks_status status = now.generation == before.generation
                            ? make_generation(self, &now, &next, error)
                            : fail_lost(self, error);
    *has_lost = status == LKS_ERROR_CHANGED && !self->current.is_in_doubt;
    TRY(status);
    self->current.has_begun = false;
    self->replaces_some = self->base.target.replacing != REPLACING_MATCHES;
    return clear_away(self, &now, old.indexed_folders, error);
}

static lks_status commit_replacement(hive_committer *self, const table_change *change,
                                     lks_error *error)
{
    lks_status status = replacement_take(self, change, error);
    bool has_lost = status == LKS_OK;
    for (int attempt = 0; has_lost && attempt < MOST_GENERATIONS_LOST; attempt++) {
        has_lost = false;
        status = try_replacement(self, change, &has_lost, error);
    }
    return status;
}

static lks_status withdraw_pending(hive_committer *self, lks_error *error)
{
    const char *name = self->current.pending;
    lks_error cause;
    if (journal_remove(&self->place, name, &cause) == LKS_OK)
        return LKS_OK;
    lks_status status = journal_remove(&self->place, name, &cause);
    if (status == LKS_ERROR_DENIED) {
        const char *done =
            arena_format(&self->current.memory, JOURNAL_DONE "%s", self->current.owner.text);
        status = journal_put(&self->place, done, &cause);
    }
    if (status == LKS_OK)
        return LKS_OK;
    journal now;
    TRY(load_outcome(self, &now, error));
    const journal_entry *own = journal_find(&now, name);
    return own && own->kind == ENTRY_PENDING ? fail_step(self, error_copy(error, &cause), error)
                                             : LKS_OK;
}

/* Stops at a failure, as for one who may not delete: a `done` entry must outlast its pending one.
 * The tick before this append's stays, for a reader whose listing is under way. */
static lks_status tidy_journal(const hive_committer *self, const journal *now)
{
    static const journal_entry_kind order[] = {ENTRY_CLOCK, ENTRY_ENDED, ENTRY_DONE};
    for (size_t step = 0; step < COUNT_OF(order); step++) {
        for (size_t i = 0; i < now->entry_count; i++) {
            const journal_entry *entry = &now->entries[i];
            if (entry->kind == order[step] &&
                (entry->kind != ENTRY_CLOCK || entry->number < now->clock))
                TRY(journal_remove(&self->place, entry->name, NULL));
        }
    }
    return LKS_OK;
}

/* An append that has been pending for so long that an overwrite may be clearing it away commits as
 * that overwrite would, so that only one of them can. */
static lks_status commit_append(hive_committer *self, lks_error *error)
{
    journal now;
    TRY(load_and_guard_keys(self, &now, error));
    TRY(check_still_pending(self, &now, error));
    int64_t since = journal_find(&now, self->current.pending)->modified_micros;
    if (since > 0 && os_wall_micros() - since > OWNER_PATIENCE_MICROS / 2) {
        generation next = {.winner = self->current.pending, .keys = now.keys};
        TRY(make_generation(self, &now, &next, error));
        (void)generation_settle(&self->place, &now, NULL);
    } else {
        TRY(withdraw_pending(self, error));
    }
    (void)tidy_journal(self, &now);
    return LKS_OK;
}

/* Stops at a failure: for as long as the pending entry stays, readers pass over what is left. */
static lks_status undo(hive_committer *self)
{
    hive_commit *commit = &self->current;
    const journal_place *place = &self->place;
    TRY(remove_files_below(place->context, place->store, place->root, commit->files, NULL));
    if (commit->tick)
        TRY(journal_remove(place, commit->tick, NULL));
    if (commit->pending)
        TRY(journal_remove(place, commit->pending, NULL));
    remove_empty_folder(place->store, path_join(place->root, LAKESIFT_FOLDER, &commit->memory));
    if (self->was_absent && !self->base.has_data)
        remove_empty_folder(place->store, place->root);
    return LKS_OK;
}

static void roll_back(committer *base)
{
    hive_committer *self = hive_of(base);
    if (self->current.has_begun && !self->current.is_in_doubt)
        (void)undo(self);
    arena_free(&self->current.memory);
    self->current = (hive_commit){0};
}

static lks_status commit_files(committer *base, const table_change *change, lks_error *error)
{
    static lks_status (*const steps[])(hive_committer *,
                                       lks_error *) = {[FILE_OF_CLAIM] = commit_claim,
                                                       [FILE_OF_APPEND] = commit_append,
                                                       [FILE_ALONE] = commit_alone};
    hive_committer *self = hive_of(base);
    bool removes = change->removed.count > 0 || base->target.replacing == REPLACING_TO_VACUUM;
    if (!self->current.has_begun && !removes)
        return LKS_OK;
    if (!self->current.has_begun)
        TRY(begin(self, error));
    TRY(check_folder_spelling(self, error));
    if (self->current.kind != FILE_ALONE)
        TRY(check_still_plain(self, error));
    TRY(self->replaces_some ? commit_replacement(self, change, error)
                            : steps[self->current.kind](self, error));
    if (self->accepted)
        (void)journal_put(&self->place, self->accepted, NULL);
    self->accepted = NULL;
    base->has_data = self->has_committed = true;
    arena_free(&self->current.memory);
    self->current = (hive_commit){0};
    return LKS_OK;
}

lks_status hive_committer_open(hive_committer *self, bool exists, lks_error *error)
{
    static const committer_operations operations = {.accept = preflight_accept,
                                                    .note_source = replacement_note_source,
                                                    .add_file = add_file,
                                                    .before_publishing = before_publishing,
                                                    .list_replaced = replacement_list,
                                                    .commit = commit_files,
                                                    .roll_back = roll_back,
                                                    .vacuum = hive_vacuum};
    const write_target *target = &self->base.target;
    self->base.operations = &operations;
    self->place = (journal_place){target->context, target->store, target->path, NULL};
    self->was_absent = !exists;
    self->claims = target->mode != LKS_WRITE_APPEND;
    self->replaces_some = target->replacing != REPLACING_NOTHING;
    if (!exists)
        return LKS_OK;
    return target->mode == LKS_WRITE_OVERWRITE ? replacement_preflight(self, error)
                                               : preflight_folder(self, error);
}
